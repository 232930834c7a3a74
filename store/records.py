"""What each step of a run produced, by kind and key. The first write wins."""

import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from pydantic import BaseModel
from sqlalchemy import Select, bindparam, select

from longdive.core.records import Record
from longdive.store.database import Database, to_json
from longdive.store.runs import lock_run
from longdive.store.tables import records

R = TypeVar("R", bound=Record)
P = TypeVar("P", bound=BaseModel)

_OF_KIND = select(records.c.body).where(
    records.c.run_id == bindparam("run_id"), records.c.kind == bindparam("kind")
)
_ONE = _OF_KIND.where(records.c.key == bindparam("key"))
_PREFIXED = _OF_KIND.where(records.c.key >= bindparam("prefix"), records.c.key < bindparam("last")).order_by(
    records.c.created_at, records.c.key
)


class Saved(NamedTuple):
    kind: str
    key: str
    at: float


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database

    def put(self, run_id: str, key: str, record: R) -> R:
        """Returns what is stored under the key, so that every attempt goes on from the same value."""
        row = {"run_id": run_id, "kind": record.kind, "key": key, "created_at": time.time()}
        with self.database.write() as db:
            lock_run(db, run_id)
            self.database.insert_new(db, records, [{**row, "body": to_json(record)}])
            body = db.execute(_ONE, row).scalar_one()
        return type(record).model_validate_json(body)

    def put_all(self, run_id: str, new: Mapping[str, Record]) -> None:
        """By key, all or none. They are listed in this order."""
        now = time.time()
        rows = [
            {
                "run_id": run_id,
                "kind": one.kind,
                "key": key,
                "created_at": now + n * 1e-6,
                "body": to_json(one),
            }
            for n, (key, one) in enumerate(new.items())
        ]
        with self.database.write() as db:
            lock_run(db, run_id)
            self.database.insert_new(db, records, rows)

    def get(self, run_id: str, key: str, kind: type[R]) -> R | None:
        found = self._load(kind, _ONE, run_id=run_id, key=key)
        return found[0] if found else None

    def part(self, run_id: str, key: str, kind: type[Record], fields: type[P]) -> P | None:
        """Of a record that may be large, only the fields that this model has."""
        with self.database.read() as db:
            body = db.scalar(_ONE, {"run_id": run_id, "kind": kind.kind, "key": key})
        return fields.model_validate_json(body) if body else None

    def require(self, run_id: str, key: str, kind: type[R]) -> R:
        """For what an earlier step is known to have saved."""
        if record := self.get(run_id, key, kind):
            return record
        raise LookupError(f"Run {run_id} has no {kind.kind} record {key!r}.")

    def all(self, run_id: str, kind: type[R], prefix: str = "") -> list[R]:
        """Oldest first."""
        return self._load(kind, _PREFIXED, run_id=run_id, prefix=prefix, last=prefix + chr(sys.maxunicode))

    def keys(self, run_id: str, kind: type[Record]) -> list[str]:
        """Oldest first."""
        query = _OF_KIND.with_only_columns(records.c.key).order_by(records.c.created_at)
        with self.database.read() as db:
            return list(db.scalars(query, {"run_id": run_id, "kind": kind.kind}))

    def listed(self, run_id: str, kinds: Sequence[type[Record]]) -> list[Saved]:
        """Which of these kinds there are, oldest first."""
        query = select(records.c.kind, records.c.key, records.c.created_at).where(
            records.c.run_id == run_id, records.c.kind.in_([kind.kind for kind in kinds])
        )
        with self.database.read() as db:
            return sorted(map(Saved._make, db.execute(query)), key=lambda one: (one.at, one.key))

    def _load(self, kind: type[R], query: Select[str], **values: object) -> list[R]:
        with self.database.read() as db:
            return [
                kind.model_validate_json(body) for body in db.scalars(query, {**values, "kind": kind.kind})
            ]
