"""What each step of a run produced, by kind and key. The first write wins."""

import time
from typing import TypeVar

from sqlalchemy import Select, func, select

from longdive.core.records import Record
from longdive.store.database import Database, to_json
from longdive.store.runs import lock_run
from longdive.store.tables import records

R = TypeVar("R", bound=Record)


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database

    def put(self, run_id: str, key: str, record: R) -> R:
        """Returns what is stored under the key, so that every attempt goes on from the same value."""
        row = {"run_id": run_id, "kind": record.kind, "key": key, "created_at": time.time()}
        with self.database.write() as db:
            lock_run(db, run_id)
            self.database.insert_new(db, records, [{**row, "body": to_json(record)}])
            body = db.execute(_bodies(run_id, type(record)).where(records.c.key == key)).scalar_one()
        return type(record).model_validate_json(body)

    def get(self, run_id: str, key: str, kind: type[R]) -> R | None:
        found = self._load(kind, _bodies(run_id, kind).where(records.c.key == key))
        return found[0] if found else None

    def require(self, run_id: str, key: str, kind: type[R]) -> R:
        """For what an earlier step is known to have saved."""
        if record := self.get(run_id, key, kind):
            return record
        raise LookupError(f"Run {run_id} has no {kind.kind} record {key!r}.")

    def all(self, run_id: str, kind: type[R], prefix: str = "") -> list[R]:
        """Oldest first."""
        query = _bodies(run_id, kind).where(func.substr(records.c.key, 1, len(prefix)) == prefix)
        return self._load(kind, query.order_by(records.c.created_at, records.c.key))

    def _load(self, kind: type[R], query: Select[str]) -> list[R]:
        with self.database.read() as db:
            return [kind.model_validate_json(body) for body in db.scalars(query)]


def _bodies(run_id: str, kind: type[Record]) -> Select[str]:
    return select(records.c.body).where(records.c.run_id == run_id, records.c.kind == kind.kind)
