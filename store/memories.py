"""Long-term memory and its index, in the store or in a database of its own."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select

from longdive.core.config import Config
from longdive.core.errors import UsageError
from longdive.core.memory import (
    Kind,
    Memory,
    Scope,
    episode_without,
    merged,
    ranked,
    wording_key,
)
from longdive.core.text.words import TERMS_A_QUERY, keyword_terms, terms
from longdive.store.database import Database, to_json, upsert
from longdive.store.memory_tables import forgotten, memories, memory_terms, memory_versions
from longdive.store.migrations import migrate

_CANDIDATES = 300  # The best by relevance alone, which confidence and age then put in order.
_IDS_A_STATEMENT = 500


@contextmanager
def open_memories(config: Config, store: Database) -> Iterator["Memories"]:
    if not config.deployment.memory_url:
        yield Memories(store)
        return
    try:
        database = Database(config.memory_url)
    except UsageError as error:
        raise UsageError(str(error).replace("LONGDIVE_DATABASE_URL", "LONGDIVE_MEMORY_URL")) from None
    try:
        migrate(database)
        yield Memories(database)
    finally:
        database.close()


class Removal(NamedTuple):
    """The rows of some runs' memories, around a `forget`. Only its caller has them, and the store has no copy."""

    heads: list[dict[str, Any]]
    before: list[dict[str, Any]]  # Their versions.
    after: list[dict[str, Any]]


class Memories:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, scope: Scope, run_id: str, new: Sequence[Memory]) -> int:
        """Saves what a run leaves, and returns how many different memories that is."""
        by_id = dict(sorted({scope.id_of(memory): memory for memory in new}.items()))
        heads = [
            {
                "id": id,
                "namespace": scope.namespace,
                "kind": memory.kind,
                "saved_at": memory.saved_at.timestamp(),
            }
            for id, memory in by_id.items()
        ]
        said_by = {"run_id": run_id, "owner": scope.owner, "thread": scope.thread}
        versions = [
            {"memory_id": id, "body": to_json(memory.model_copy(update={"runs": [run_id]})), **said_by}
            for id, memory in by_id.items()
        ]
        index = [row for id, memory in by_id.items() for row in _index_rows(id, memory)]
        keys = [wording_key(scope.namespace, memory) for memory in by_id.values()]
        if by_id:
            with self.database.write() as db:
                db.execute(delete(forgotten).where(forgotten.c.key.in_(keys)))
                upsert(db, memories, heads)
                self.database.insert_new(db, memory_versions, versions)
                self.database.insert_new(db, memory_terms, index)
        return len(by_id)

    def retract(self, scope: Scope, outdated: Sequence[Memory]) -> None:
        """Removes the memories that say the same as these."""
        inside = memories.c.namespace == scope.namespace
        same = [memory for one in outdated for memory in self._with_same_wording(inside, one)]
        with self.database.write() as db:
            for memory in same:
                self._remove(db, memory)

    def forgotten(self, scope: Scope, candidates: Sequence[Memory]) -> list[Memory]:
        """Those of them that the user has forgotten, and that no new question has found since."""
        keys = [wording_key(scope.namespace, memory) for memory in candidates]
        known: set[str] = set()
        with self.database.read() as db:
            for start in range(0, len(keys), _IDS_A_STATEMENT):
                some = forgotten.c.key.in_(keys[start : start + _IDS_A_STATEMENT])
                known.update(db.scalars(select(forgotten.c.key).where(some)))
        return [memory for key, memory in zip(keys, candidates, strict=True) if key in known]

    def mark_forgotten(self, scope: Scope, others: Sequence[Memory]) -> None:
        with self.database.write() as db:
            self._mark(db, [(scope.namespace, memory) for memory in others])

    def recall(self, scope: Scope, question: str) -> tuple[list[Memory], list[Memory]]:
        """A namespace's preferences of this owner, newest first, and what fits the question, best first."""
        inside, preference = memories.c.namespace == scope.namespace, memories.c.kind == "preference"
        own = _has_version(memory_versions.c.owner == scope.owner)
        return self._newest(inside & preference & own, _CANDIDATES), self._best(
            inside & ~preference, question
        )

    def newest(self, scope: Scope, kind: Kind | None, limit: int) -> list[Memory]:
        visible = _visible(scope)
        return self._newest(visible & (memories.c.kind == kind) if kind else visible, limit)

    def search(self, scope: Scope, query: str, limit: int) -> list[Memory]:
        return self._best(_visible(scope), query)[:limit]

    def forget(self, scope: Scope, ids: Collection[str] | None) -> int:
        """Removes these memories, or none if one is unknown. None stands for all that this owner's runs left."""
        if ids is None:
            with self.database.write() as db:
                spaces = select(memories.c.id, memories.c.namespace).where(_has_version(_own(scope)))
                namespaces = {row.id: row.namespace for row in db.execute(spaces)}
                self._mark(db, [(namespaces[memory.id], memory) for memory in _load(db, list(namespaces))])
                return _drop_versions(db, _own(scope))
        self.forget_named(scope, ids)
        return len(set(ids))

    def forget_named(self, scope: Scope, ids: Collection[str]) -> Removal:
        named = []
        for id in dict.fromkeys(ids):
            if not (
                found := self._newest(_visible(scope) & (memories.c.id == (id if id.isalnum() else "")), 1)
            ):
                raise UsageError(f"There is no memory {id[:40]!r}. It may have been forgotten already.")
            named += found
        # A private run and a public one each keep their own copy of the same words.
        same = {m.id: m for one in named for m in [one, *self._with_same_wording(_visible(scope), one)]}
        of_their_runs = memory_versions.c.run_id.in_({run for memory in same.values() for run in memory.runs})
        touched = select(memories).where(_has_version(of_their_runs))
        with self.database.write() as db:
            heads = [row._asdict() for row in db.execute(touched)]
            before = _versions(db, heads)
            for memory in same.values():
                self._remove(db, memory, for_good=True)
            return Removal(heads, before, _versions(db, heads))

    def restore(self, removal: Removal, deleted_runs: Collection[str]) -> int:
        """Returns how many versions are back.

        An episode may tell of any memory of its run, so it stays cut if another has been forgotten since.
        """
        heads, stayed = {head["id"]: head for head in removal.heads}, {v["memory_id"] for v in removal.after}
        back = [v for v in removal.before if v not in removal.after and v["run_id"] not in deleted_runs]
        with self.database.write() as db:
            now = _versions(db, removal.heads)
            if any(version not in now for version in removal.after):
                back = [version for version in back if version["memory_id"] not in stayed]
            for version in back:
                head, memory = heads[version["memory_id"]], Memory.model_validate_json(version["body"])
                db.execute(delete(forgotten).where(forgotten.c.key == wording_key(head["namespace"], memory)))
                self.database.insert_new(db, memories, [head])
                upsert(db, memory_versions, [version])
                self.database.insert_new(db, memory_terms, _index_rows(head["id"], memory))
        return sum(version["memory_id"] not in stayed for version in back)

    def forget_run(self, scope: Scope, run_id: str) -> None:
        """What another run also found stays, as that run said it. Another home's run may have the same id."""
        with self.database.write() as db:
            _drop_versions(
                db, (memory_versions.c.run_id == run_id) & (memory_versions.c.owner == scope.owner)
            )

    def _with_same_wording(self, which: ColumnElement[bool], memory: Memory) -> list[Memory]:
        key = wording_key("", memory)
        return [other for other in self._best(which, memory.subject) if wording_key("", other) == key]

    def _remove(self, db: Connection, memory: Memory, *, for_good: bool = False) -> None:
        """Also from the episodes of the runs that found it. `for_good`, no refresh brings either back."""
        gone = delete(memories).where(memories.c.id == memory.id).returning(memories.c.namespace)
        if not (namespace := db.scalar(gone)):
            return
        of_its_runs = memory_versions.c.run_id.in_(memory.runs) & (memories.c.namespace == namespace)
        episodes = (
            select(memories.c.id).join(memory_versions).where(of_its_runs, memories.c.kind == "episode")
        )
        # A refresh repeats the question, and so the preference in it, under a run of its own.
        versions = select(memory_versions).where(memory_versions.c.memory_id.in_(episodes))
        rows = db.execute(versions).all()
        old = [Memory.model_validate_json(row.body) for row in rows]
        for row, episode in zip(rows, old, strict=True):
            rest = episode_without(episode, memory)
            upsert(db, memory_versions, [row._asdict() | {"body": to_json(rest)}])
            db.execute(delete(memory_terms).where(memory_terms.c.memory_id == row.memory_id))
            self.database.insert_new(db, memory_terms, _index_rows(row.memory_id, rest))
        if for_good:
            self._mark(db, [(namespace, one) for one in [memory, *old]])

    def _mark(self, db: Connection, gone: Sequence[tuple[str, Memory]]) -> None:
        keys = sorted({wording_key(namespace, memory) for namespace, memory in gone})
        self.database.insert_new(db, forgotten, [{"key": key} for key in keys])

    def _newest(self, which: ColumnElement[bool], limit: int) -> list[Memory]:
        query = select(memories.c.id).where(which).order_by(memories.c.saved_at.desc(), memories.c.id)
        with self.database.read() as db:
            return _load(db, db.scalars(query.limit(limit)).all())

    def _best(self, which: ColumnElement[bool], query: str) -> list[Memory]:
        matches = select(memory_terms.c.term, memories.c.id).join_from(memory_terms, memories)
        asked = keyword_terms(query, TERMS_A_QUERY)
        holders, relevance = defaultdict[str, list[str]](list), defaultdict[str, float](float)
        with self.database.read() as db:
            total = db.execute(select(func.count()).select_from(memories).where(which)).scalar_one()
            for term, id in db.execute(matches.where(which, memory_terms.c.term.in_(asked))):
                holders[term].append(id)
            for ids in holders.values():
                for id in ids:
                    relevance[id] += math.log(1 + total / len(ids))
            best = sorted(relevance, key=lambda id: (-relevance[id], id))[:_CANDIDATES]
            return ranked(_load(db, best), relevance)


def _index_rows(id: str, memory: Memory) -> list[dict[str, str]]:
    return [{"memory_id": id, "term": term} for term in set(terms(memory.subject))]


def _versions(db: Connection, heads: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    wanted = select(memory_versions).where(memory_versions.c.memory_id.in_([head["id"] for head in heads]))
    return [row._asdict() for row in db.execute(wanted)]


def _drop_versions(db: Connection, which: ColumnElement[bool]) -> int:
    dropped = delete(memory_versions).where(which).returning(memory_versions.c.memory_id)
    ids = sorted(set(db.scalars(dropped)))
    for start in range(0, len(ids), _IDS_A_STATEMENT):
        some = memories.c.id.in_(ids[start : start + _IDS_A_STATEMENT])
        db.execute(delete(memories).where(some & ~_has_version()))
    return len(ids)


def _has_version(*which: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(memory_versions.c.memory_id == memories.c.id, *which)


def _own(scope: Scope) -> ColumnElement[bool]:
    own = memory_versions.c.owner == scope.owner
    return own & (memory_versions.c.thread == scope.thread) if scope.thread else own


def _visible(scope: Scope) -> ColumnElement[bool]:
    """What the owner's runs left in any namespace, and what others share with them in this one."""
    shared = (memories.c.namespace == scope.namespace) & (memories.c.kind != "preference")
    return _has_version(_own(scope)) | (shared & _has_version(memory_versions.c.owner != scope.owner))


def _load(db: Connection, ids: Sequence[str]) -> list[Memory]:
    found = defaultdict[str, list[Memory]](list)
    for start in range(0, len(ids), _IDS_A_STATEMENT):
        some = memory_versions.c.memory_id.in_(ids[start : start + _IDS_A_STATEMENT])
        for id, body in db.execute(select(memory_versions.c.memory_id, memory_versions.c.body).where(some)):
            found[id].append(Memory.model_validate_json(body))
    return [merged(id, found[id]) for id in ids if id in found]
