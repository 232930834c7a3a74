"""Snapshots, the files that they came from, and which run read which."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache, cached
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, select

from longdive.core.evidence import Document, Place, Snapshot, Span, Unread
from longdive.store.database import Database, to_json
from longdive.store.originals import delete_unused, link_originals, places_within
from longdive.store.runs import lock_run
from longdive.store.tables import originals, origins, pages, snapshots, unread_parts

UNREAD = TypeAdapter(list[Unread])
CACHE_CHARS = 8_000_000
_HELD_CHARS = 30_000_000
_HELD_SNAPSHOTS = 64
_IDS_A_QUERY = 500
_BODIES_A_QUERY = 40


class StoredPage(NamedTuple):
    """What came of reading a URL. After a failure the snapshot is the search snippet, if there was one."""

    snapshot_id: str | None
    failure: str = ""


class Snapshots:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._cache: LRUCache[str, Snapshot] = LRUCache(CACHE_CHARS, lambda snapshot: len(snapshot.text))
        # Steps that run side by side on more sources than the cache holds share one copy of each.
        self._in_use: WeakValueDictionary[str, Snapshot] = WeakValueDictionary()
        self._cache_lock = threading.Lock()

    def add(self, db: Connection, new: Sequence[Snapshot]) -> None:
        """Saves snapshots in the transaction that also saves what refers to them."""
        rows = [{"id": snapshot.id, "body": to_json(snapshot)} for snapshot in new]
        self.database.insert_new(db, snapshots, sorted(rows, key=lambda row: row["id"]))
        lacking = [
            {"snapshot_id": s.id, "url": s.url, "body": UNREAD.dump_json(s.unread).decode()}
            for s in new
            if s.unread
        ]
        self.database.insert_new(db, unread_parts, sorted(lacking, key=lambda row: row["snapshot_id"]))
        files = {s.id: (s.original, s.places) for s in new if isinstance(s, Document) and s.original}
        link_originals(self.database, db, files)

    def original(self, snapshot_id: str) -> bytes | None:
        """The file that it was read from. An ordinary web page has none."""
        wanted = select(originals.c.data).join(origins).where(origins.c.snapshot_id == snapshot_id)
        with self.database.read() as db:
            data: bytes | None = db.scalar(wanted)
        return data

    def has_original(self, snapshot_id: str) -> bool:
        with self.database.read() as db:
            return bool(db.scalar(select(origins.c.original_id).where(origins.c.snapshot_id == snapshot_id)))

    def are_of_one_file(self, old: Snapshot, new: Snapshot) -> bool:
        """Whether both are known to have been read from the same bytes."""
        with self.database.read() as db:
            kept = db.scalar(select(origins.c.original_id).where(origins.c.snapshot_id == old.id))
        return bool(new.content_hash) and new.content_hash in (old.content_hash, kept)

    def unread(self, ids: Iterable[str]) -> dict[str, list[Unread]]:
        """What those of the snapshots lack that lack something, with none of them loaded."""
        wanted, found = list(ids), dict[str, list[Unread]]()
        with self.database.read() as db:
            for start in range(0, len(wanted), _IDS_A_QUERY):
                some = unread_parts.c.snapshot_id.in_(wanted[start : start + _IDS_A_QUERY])
                rows = db.execute(select(unread_parts).where(some))
                found |= {row.snapshot_id: UNREAD.validate_json(row.body) for row in rows}
        return found

    def places(self, snapshot_id: str, span: Span) -> list[Place]:
        """The lines and cells that the span touches. Empty where the reader knew no places."""
        with self.database.read() as db:
            packed = db.scalar(select(origins.c.places).where(origins.c.snapshot_id == snapshot_id))
        return places_within(packed, span) if packed else []

    def get(self, ids: Iterable[str]) -> dict[str, Snapshot]:
        """The snapshots that exist, in the order asked for."""
        with self._cache_lock:
            found = {id: self._cache.get(id) or self._in_use.get(id) for id in ids}
        missing = [id for id, snapshot in found.items() if snapshot is None]
        for start in range(0, len(missing), _BODIES_A_QUERY):
            with self.database.read() as db:
                wanted = snapshots.c.id.in_(missing[start : start + _BODIES_A_QUERY])
                rows = db.execute(select(snapshots).where(wanted)).all()
            for id, body in rows:
                found[id] = self._remember(id, Snapshot.model_validate_json(body))
        return {id: snapshot for id, snapshot in found.items() if snapshot}

    def on_demand(self, ids: Iterable[str]) -> "OnDemand":
        """By id, each loaded when it is asked for. They must exist."""

        def size(snapshot: Snapshot) -> int:
            return min(max(len(snapshot.text), _HELD_CHARS // _HELD_SNAPSHOTS), _HELD_CHARS)

        @cached(LRUCache(_HELD_CHARS, size), key=str)
        def load(id: str) -> Snapshot:
            return self.get([id])[id]

        return OnDemand(load, {id: id for id in ids})

    def add_pages(self, run_id: str, read: Mapping[str, tuple[Snapshot | None, str]]) -> None:
        """Records, by URL, the snapshot that a run read and why the page failed, if it did."""
        rows = [
            {"run_id": run_id, "key": _key(url), "snapshot_id": snapshot and snapshot.id, "failure": failure}
            for url, (snapshot, failure) in sorted(read.items())
        ]
        with self.database.write() as db:
            lock_run(db, run_id)
            self.add(db, [snapshot for snapshot, _ in read.values() if snapshot])
            self.database.insert_new(db, pages, rows)

    def hold(self, run_id: str, ids: Iterable[str]) -> None:
        """Keeps stored snapshots for as long as the run, whatever becomes of the files they came from."""
        wanted = sorted(ids)
        with self.database.write() as db:
            lock_run(db, run_id)
            for start in range(0, len(wanted), _IDS_A_QUERY):
                stored = select(snapshots.c.id).where(
                    snapshots.c.id.in_(wanted[start : start + _IDS_A_QUERY])
                )
                rows = [
                    {"run_id": run_id, "key": id, "snapshot_id": id, "failure": ""}
                    for id in db.scalars(stored)
                ]
                self.database.insert_new(db, pages, rows)

    def pages(self, run_id: str, urls: Iterable[str]) -> dict[str, StoredPage]:
        """Those of the URLs that the run has tried."""
        by_key = {_key(url): url for url in urls}
        with self.database.read() as db:
            rows = db.execute(select(pages).where(pages.c.run_id == run_id, pages.c.key.in_(by_key)))
            return {by_key[row.key]: StoredPage(row.snapshot_id, row.failure) for row in rows}

    def clear_cache(self) -> None:
        with self._cache_lock:
            self._cache.clear()
            self._in_use.clear()

    def _remember(self, id: str, snapshot: Snapshot) -> Snapshot:
        with self._cache_lock:
            snapshot = self._in_use.setdefault(id, snapshot)
            if len(snapshot.text) <= self._cache.maxsize:
                self._cache[id] = snapshot
        return snapshot


class OnDemand(Mapping[str, Snapshot]):
    """Snapshots under any keys, where there may be too many to hold at once. `ids` has each key's snapshot."""

    def __init__(self, load: Callable[[str], Snapshot], ids: Mapping[str, str]) -> None:
        self._load, self._ids = load, ids

    def __getitem__(self, key: str) -> Snapshot:
        return self._load(self._ids[key])

    def __contains__(self, key: object) -> bool:
        return key in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def under(self, ids: Mapping[str, str]) -> "OnDemand":
        """The same snapshots under other keys."""
        return OnDemand(self._load, ids)


def delete_snapshots(db: Connection, *conditions: ColumnElement[bool]) -> None:
    """With the originals that no other snapshot has."""
    released = db.scalars(select(origins.c.original_id).join(snapshots).where(*conditions).distinct()).all()
    db.execute(delete(snapshots).where(*conditions))
    delete_unused(db, released)


def _key(url: str) -> str:
    """A URL can be longer than Postgres will index."""
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:32]
