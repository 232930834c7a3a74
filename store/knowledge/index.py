"""Named collections of the user's documents, searched by passage with BM25."""

import hashlib
import math
from bisect import insort
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, delete, exists, func, select, update

from longdive.core.evidence import Hit, Reference, Snapshot, Span
from longdive.core.knowledge import Description, Extract, KnowledgeBase, Match
from longdive.core.no_model.query_match import Question
from longdive.core.no_model.release_notes import genre_weight
from longdive.core.research.document_choice import Choice
from longdive.core.research.passage_scores import where_it_matches
from longdive.core.text.numbered_items import find_items, normal_label
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import place_of
from longdive.core.text.words import terms
from longdive.store.database import Database, to_json
from longdive.store.knowledge.entries import entries_of, renew_outdated
from longdive.store.knowledge.index_tables import (
    cards,
    descriptions,
    documents,
    held_by,
    holdings,
    items,
    knowledge_bases,
    outdated,
    passages,
)
from longdive.store.knowledge.later_editions import later_edition
from longdive.store.knowledge.search import Found, find_passages
from longdive.store.knowledge.vectors import Vectors
from longdive.store.snapshots import Snapshots, delete_snapshots
from longdive.store.tables import pages, snapshots

_SPANS_SCORED = 4
_LEADING_SPANS = 20  # Of a search. A hit has those that are its own, or else its best.
_ENTRY_WEIGHT = 1.5
_IDS_A_STATEMENT = 500
_SNAPSHOTS_AT_ONCE = 40


class IndexedFile(NamedTuple):
    """A file as it was last read."""

    url: str
    size: int
    modified_ns: int
    content_hash: str
    reader: str = ""  # What read it. A file is read again when that has changed.


class Index:
    def __init__(self, database: Database, snapshots: Snapshots) -> None:
        self.database = database
        self.vectors = Vectors(database)
        self._snapshots = snapshots

    def names(self) -> list[str]:
        """The collections. One that is not kept exists for as long as it holds a document."""
        with self.database.read() as db:
            return sorted(db.scalars(select(documents.c.collection).union(select(knowledge_bases))))

    def keep(self, collection: str) -> None:
        """From now on it exists even while it holds nothing."""
        with self.database.write() as db:
            self.database.insert_new(db, knowledge_bases, [{"name": collection}])

    def is_kept(self, collection: str) -> bool:
        with self.database.read() as db:
            return db.scalar(_kept(collection)) is not None

    def release(self, collection: str) -> None:
        with self.database.write() as db:
            db.execute(delete(knowledge_bases).where(knowledge_bases.c.name == collection))

    def describe(self, collection: str) -> KnowledgeBase:
        files = select(func.count()).where(documents.c.collection == collection)
        held = select(func.count()).where(passages.c.snapshot_id.in_(held_by([collection])))
        with self.database.read() as db:
            return KnowledgeBase(
                name=collection, files=db.execute(files).scalar_one(), passages=db.execute(held).scalar_one()
            )

    def documents(self, collection: str) -> dict[str, IndexedFile]:
        """What a collection holds, by URL."""
        columns = [documents.c[name] for name in IndexedFile._fields]
        with self.database.read() as db:
            rows = db.execute(select(*columns).where(documents.c.collection == collection))
            return {row.url: IndexedFile(*row) for row in rows}

    def holds(self, collection: str, snapshot_id: str) -> bool:
        with self.database.read() as db:
            return bool(
                db.scalar(held_by([collection]).where(holdings.c.snapshot_id == snapshot_id).limit(1))
            )

    def document(self, collection: str, url: str) -> IndexedFile | None:
        with self.database.read() as db:
            return _document(db, collection, url)

    def descriptions(self, collections: Sequence[str]) -> list[Description]:
        """Of all that the collections hold, in the order of their URLs."""
        return self._describe([held_by(collections)])

    def describe_snapshots(self, ids: Sequence[str]) -> list[Description]:
        held = select(holdings.c.snapshot_id)
        return self._describe([held.where(holdings.c.snapshot_id.in_(some)) for some in _batches(ids)])

    def _describe(self, held: Sequence[Select[Any]]) -> list[Description]:
        own = descriptions.c.snapshot_id == holdings.c.snapshot_id
        queries = [some.outerjoin(descriptions, own).add_columns(descriptions.c.body) for some in held]
        with self.database.read() as db:
            saved = {row.snapshot_id: row.body for query in queries for row in db.execute(query)}
        found = [Description.model_validate_json(body) for body in saved.values() if body]
        for some in _batches([id for id, body in saved.items() if not body], _SNAPSHOTS_AT_ONCE):
            found += (new := list(map(Description.of, self._snapshots.get(some).values())))
            with self.database.write() as db:
                kept = set(db.scalars(select(snapshots.c.id).where(snapshots.c.id.in_(some))))
                rows = [
                    {"snapshot_id": d.snapshot_id, "body": to_json(d)} for d in new if d.snapshot_id in kept
                ]
                self.database.insert_new(db, descriptions, rows)
        return sorted(found, key=lambda description: (description.url, description.snapshot_id))

    def matches(self, collections: Sequence[str], query: str, sources: int) -> list[Match]:
        """The best passages of about so many snapshots, with no snapshot loaded."""
        return self._find(collections, query, sources, _SPANS_SCORED).matches

    def used_snapshots(self) -> Select[Any]:
        """The ids of the snapshots that collections hold."""
        return select(holdings.c.snapshot_id)

    def put(
        self,
        collection: str,
        read: Sequence[tuple[IndexedFile, Sequence[Snapshot]]],
        if_still: Mapping[str, IndexedFile | None] | None = None,
    ) -> bool:
        """Adds or replaces documents with their snapshots, all or none.

        With `if_still`, none unless the collection is still kept and has just that at each of those URLs.
        """
        keyed = {_key(collection, document.url): (document, found) for document, found in read}
        rows = [{"key": key, "collection": collection, **doc._asdict()} for key, (doc, _) in keyed.items()]
        held = [
            {"document_key": key, "snapshot_id": s.id} for key, (_, found) in keyed.items() for s in found
        ]
        new = {snapshot.id: snapshot for _, found in read for snapshot in found}
        # Splitting and stemming are the slow part, so they are done before other writers have to wait.
        entries = [entries_of(new[id]) for id in sorted(new)]
        item_rows = [
            {"snapshot_id": id, "label": label, "start": span.start, "stop": span.end}
            for id in sorted(new)
            for label, span in find_items(new[id].text)
        ]
        with self.database.write() as db:
            if if_still and not (
                db.scalar(_kept(collection).with_for_update())
                and all(_document(db, collection, url) == file for url, file in if_still.items())
            ):
                return False
            released = _remove(db, list(keyed))
            self._snapshots.add(db, list(new.values()))
            self.database.insert_new(db, documents, rows)
            self.database.insert_new(db, holdings, held)
            self.database.insert_new(db, passages, [row for one in entries for row in one.passages])
            self.database.insert_new(db, cards, [one.card for one in entries])
            self.database.insert_new(db, items, item_rows)
            _sweep(db, released)
        return True

    def touch(self, collection: str, unchanged: Sequence[IndexedFile]) -> None:
        """Records new times for documents whose content is as it was."""
        with self.database.write() as db:
            for document in unchanged:
                row = documents.c.key == _key(collection, document.url)
                db.execute(update(documents).where(row).values(modified_ns=document.modified_ns))

    def forget(self, collection: str, urls: Sequence[str]) -> None:
        """Removes documents. A snapshot that a run read stays, though no search finds it."""
        for some in _batches(urls):
            with self.database.write() as db:
                _sweep(db, _remove(db, [_key(collection, url) for url in some]))

    def items(self, collections: Sequence[str], label: str, limit: int = 10) -> list[Extract]:
        """Where the documents state a numbered item, such as "Theorem 2.1". Empty if that is no label."""
        wanted = select(items).where(
            items.c.label == (normal_label(label) or ""), items.c.snapshot_id.in_(held_by(collections))
        )
        with self.database.read() as db:
            rows = db.execute(wanted.order_by(items.c.snapshot_id, items.c.start).limit(limit)).all()
        found = self._snapshots.get(row.snapshot_id for row in rows)
        return [
            Extract.cut(found[row.snapshot_id], Span(row.start, row.stop))
            for row in rows
            if row.snapshot_id in found
        ]

    def passages(
        self, collections: Sequence[str], query: str, limit: int, near: Sequence[Match] = ()
    ) -> list[Extract]:
        """The best passages. `near` holds those that an embedding model found."""
        found = self._find(collections, query, sources=1, each=limit, near=near)
        best = self._best(query, found, [(match, [match.span]) for match in found.matches], limit)
        headers, extracts = self._table_headers([match for match, _, _ in best]), []
        for (match, snapshot, _), header in zip(best, headers, strict=True):
            naming = found.choices.get(match.snapshot_id, Choice()).naming
            weights = {term: rare * (1.01 - naming.get(term, 0)) for term, rare in found.rarities.items()}
            offset = where_it_matches(snapshot, match.span, weights)
            extracts.append(Extract.found(snapshot, match, offset, header))
        return extracts

    def search(
        self, collections: Sequence[str], query: str, limit: int, near: Sequence[Match] = ()
    ) -> list[Hit]:
        """The best snapshots with their best passages, then their later editions. `near` is as for `passages`."""
        spans: dict[str, list[Span]] = {}
        totals: dict[str, float] = {}
        found = self._find(collections, query, limit, _SPANS_SCORED, near)
        counts = Counter[str]()
        for place, (id, span, score) in enumerate(found.matches):
            if counts[id] < _SPANS_SCORED:
                totals[id] = totals[id] + 0.08 * score if counts[id] else score
            if place < _LEADING_SPANS or not counts[id]:
                spans.setdefault(id, []).append(span)
            counts[id] += 1
        best = self._best(
            query, found, [(Match(id, own[0], totals[id]), own) for id, own in spans.items()], limit
        )
        leading = {match.snapshot_id: (match, snapshot, own) for match, snapshot, own in best}
        for match, snapshot, _ in best:
            if later := later_edition(
                self.database, self._snapshots, collections, match.snapshot_id, snapshot
            ):
                opening, edition = later
                own = spans.get(opening.snapshot_id, [opening.span])
                leading.setdefault(opening.snapshot_id, (opening._replace(span=own[0]), edition, own))
        headers = self._table_headers([match for match, _, _ in leading.values()])
        return [
            Hit(
                **snapshot.model_dump(include=set(Reference.model_fields)),
                snippet=one_line(f"{header} {one_line(match.span.cut(snapshot.text), 300)}"),
                backend="documents",
                snapshot_id=match.snapshot_id,
                spans=own,
            )
            for (match, snapshot, own), header in zip(leading.values(), headers, strict=True)
        ]

    def latest_edition(self, collections: Sequence[str], old: Snapshot) -> tuple[Snapshot, list[Span]] | None:
        renew_outdated(self.database, self._snapshots, collections)
        later = later_edition(self.database, self._snapshots, collections, old.id, old)
        return (later[1], [later[0].span]) if later else None

    def _find(
        self, collections: Sequence[str], query: str, sources: int, each: int, near: Sequence[Match] = ()
    ) -> Found:
        renew_outdated(self.database, self._snapshots, collections)
        return find_passages(self.database, collections, query, sources=sources, each=each, near=near)

    def _table_headers(self, matches: Sequence[Match]) -> list[str]:
        header = select(passages.c.table_header)
        with self.database.read() as db:
            return [
                db.scalar(header.where(passages.c.snapshot_id == id, passages.c.start == span.start)) or ""
                for id, span, _ in matches
            ]

    def _best(
        self, query: str, found: Found, candidates: Sequence[tuple[Match, list[Span]]], limit: int
    ) -> list[tuple[Match, Snapshot, list[Span]]]:
        """Weighs the leading candidates by what only their snapshots show. None is loaded that cannot get in."""
        asked, loaded = Question(query).terms, dict[str, Snapshot]()
        best: list[tuple[Match, Snapshot, list[Span]]] = []
        for match, spans in sorted(candidates, key=lambda candidate: -candidate[0].score)[: 4 * limit]:
            most = match.score * (_ENTRY_WEIGHT if match.snapshot_id in found.headed else 1.0)
            if len(best) >= limit and most <= best[limit - 1][0].score:
                continue
            loaded |= self._snapshots.get([match.snapshot_id])
            if snapshot := loaded.get(match.snapshot_id):
                score = match.score * _weight(query, asked, snapshot, spans if most > match.score else [])
                insort(best, (match._replace(score=score), snapshot, spans), key=lambda one: -one[0].score)
        return best[:limit]


def _weight(query: str, asked: frozenset[str], snapshot: Snapshot, spans: Sequence[Span]) -> float:
    """What BM25 cannot see: the kind of document, and a section that is headed by just what was asked."""
    headings = {place_of(snapshot, span.start).heading for span in spans}
    has_entry = any(asked <= set(terms(heading)) and Question(heading).terms == asked for heading in headings)
    return math.sqrt(genre_weight(query, snapshot)) * (_ENTRY_WEIGHT if has_entry else 1.0)


def _key(collection: str, url: str) -> str:
    return hashlib.sha256(f"{collection}\0{url}".encode(errors="replace")).hexdigest()[:32]


def _kept(collection: str) -> Select[Any]:
    return select(knowledge_bases).where(knowledge_bases.c.name == collection)


def _document(db: Connection, collection: str, url: str) -> IndexedFile | None:
    columns = [documents.c[name] for name in IndexedFile._fields]
    row = db.execute(select(*columns).where(documents.c.key == _key(collection, url))).first()
    return IndexedFile(*row) if row else None


def _remove(db: Connection, keys: Sequence[str]) -> list[str]:
    """Deletes documents, and returns the snapshots that they held."""
    released: list[str] = []
    for some in _batches(keys):
        released += db.scalars(select(holdings.c.snapshot_id).where(holdings.c.document_key.in_(some)))
        db.execute(delete(documents).where(documents.c.key.in_(some)))
    return released


def _sweep(db: Connection, released: Sequence[str]) -> None:
    for some in _batches(released):
        held = exists().where(holdings.c.snapshot_id == snapshots.c.id)
        unheld = list(db.scalars(select(snapshots.c.id).where(snapshots.c.id.in_(some), ~held)))
        read_by_a_run = exists().where(pages.c.snapshot_id == snapshots.c.id)
        for table in passages, cards, items, outdated:
            db.execute(delete(table).where(table.c.snapshot_id.in_(unheld)))
        delete_snapshots(db, snapshots.c.id.in_(unheld), ~read_by_a_run)


def _batches(ids: Sequence[str], size: int = _IDS_A_STATEMENT) -> Iterator[Sequence[str]]:
    return (ids[first : first + size] for first in range(0, len(ids), size))
