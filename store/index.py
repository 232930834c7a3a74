"""Named collections of the user's documents, searched by passage with BM25."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, delete, exists, func, select, text, update

from longdive.core.evidence import Hit, Reference, Snapshot, Span
from longdive.core.genres import genre_weight
from longdive.core.matching import Question, heading_terms
from longdive.core.sentences import place_of, split_passages
from longdive.core.text import is_unspaced, keywords, one_line, terms
from longdive.store.database import Database
from longdive.store.index_tables import documents, holdings, passages
from longdive.store.snapshots import Snapshots
from longdive.store.tables import pages, snapshots

SPANS_A_HIT = 4
_TERMS_A_QUERY = 64
_IDS_A_STATEMENT = 500

_SQLITE_SCORES = """
    SELECT rowid AS id, -bm25(passages_fts, 2.0, 1.0) AS score
    FROM passages_fts WHERE passages_fts MATCH :match
"""
# Postgres ranks without regard to how rare a term is, so BM25 is spelt out, with FTS5's constants.
_POSTGRES_SCORES = """
    SELECT id, sum(greatest(ln((total - holders + 0.5) / (holders + 0.5)), 1e-6)
                   * 2.2 * uses / (uses + 1.2 * (0.25 + 0.75 * size / mean_size))) AS score
    FROM (
        SELECT id, length(heading) + length(body) AS size, count(*) OVER (PARTITION BY term) AS holders,
               greatest(1, 2 * cardinality(array_positions(string_to_array(heading, ' '), term))
                           + cardinality(array_positions(string_to_array(body, ' '), term))) AS uses
        FROM unnest(CAST(:terms AS text[]), CAST(:patterns AS text[])) AS asked(term, pattern)
        JOIN passages ON array_to_tsvector(array_remove(string_to_array(heading || ' ' || body, ' '), ''))
                         @@ CAST(pattern AS tsquery)
    ) AS matches, (
        SELECT CAST(count(*) AS float) AS total,
               CAST(avg(length(heading) + length(body)) AS float) AS mean_size FROM passages
    ) AS corpus
    GROUP BY id
"""
_BEST_PASSAGES = """
    WITH scores AS MATERIALIZED ({scores}),
    placed AS (
        SELECT snapshot_id, start, stop, score,
               row_number() OVER (PARTITION BY snapshot_id ORDER BY score DESC, start) AS place
        FROM scores CROSS JOIN passages WHERE passages.id = scores.id
    ),
    best AS (
        SELECT snapshot_id, sum(CASE place WHEN 1 THEN score ELSE 0.08 * score END) AS total
        FROM placed WHERE place <= :spans
        GROUP BY snapshot_id
        HAVING EXISTS (
            SELECT 1 FROM holdings CROSS JOIN documents
            WHERE holdings.snapshot_id = placed.snapshot_id AND documents.key = document_key
                  AND collection IN :collections
        )
        ORDER BY total DESC, snapshot_id LIMIT :limit
    )
    SELECT snapshot_id, start, stop, total FROM best JOIN placed USING (snapshot_id)
    WHERE place <= :spans ORDER BY total DESC, snapshot_id, place
"""


class Document(NamedTuple):
    """A file as it was last read."""

    url: str
    size: int
    modified_ns: int
    content_hash: str


class Index:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._snapshots = Snapshots(database)

    def documents(self, collection: str) -> dict[str, Document]:
        """What a collection holds, by URL."""
        columns = [documents.c[name] for name in Document._fields]
        with self.database.read() as db:
            rows = db.execute(select(*columns).where(documents.c.collection == collection))
            return {row.url: Document(*row) for row in rows}

    def count_snapshots(self, collection: str) -> int:
        held = select(func.count()).select_from(holdings.join(documents))
        with self.database.read() as db:
            return db.execute(held.where(documents.c.collection == collection)).scalar_one()

    def used_snapshots(self) -> Select[Any]:
        """The ids of the snapshots that collections hold."""
        return select(holdings.c.snapshot_id)

    def put(self, collection: str, read: Sequence[tuple[Document, Sequence[Snapshot]]]) -> None:
        """Adds or replaces documents with their snapshots, all or none."""
        keyed = {_key(collection, document.url): (document, found) for document, found in read}
        rows = [{"key": key, "collection": collection, **doc._asdict()} for key, (doc, _) in keyed.items()]
        held = [
            {"document_key": key, "snapshot_id": s.id} for key, (_, found) in keyed.items() for s in found
        ]
        new = {snapshot.id: snapshot for _, found in read for snapshot in found}
        # Splitting and stemming are the slow part, so they are done before other writers have to wait.
        passage_rows = [row for id in sorted(new) for row in _passage_rows(new[id])]
        with self.database.write() as db:
            released = _remove(db, list(keyed))
            self._snapshots.add(db, list(new.values()))
            self.database.insert_new(db, documents, rows)
            self.database.insert_new(db, holdings, held)
            self.database.insert_new(db, passages, passage_rows)
            _sweep(db, released)

    def touch(self, collection: str, unchanged: Sequence[Document]) -> None:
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

    def search(self, collections: Sequence[str], query: str, limit: int) -> list[Hit]:
        """The best snapshots, each with its best passages. The query is words, never search syntax."""
        asked = list(dict.fromkeys(terms(" ".join(keywords(query)))))[:_TERMS_A_QUERY]
        if not asked or not collections:
            return []
        # A lone Han character is indexed only as part of a pair.
        starts = {term for term in asked if len(term) == 1 and is_unspaced(term)}
        values: dict[str, object] = {
            "collections": list(collections),
            "limit": 4 * limit,
            "spans": SPANS_A_HIT,
        }
        if self.database.sqlite:
            scores = _SQLITE_SCORES
            values["match"] = " OR ".join(f'"{term}"{"*" * (term in starts)}' for term in asked)
        else:
            scores = _POSTGRES_SCORES
            values |= {"terms": asked, "patterns": [f"'{term}'{':*' * (term in starts)}" for term in asked]}
        statement = text(_BEST_PASSAGES.format(scores=scores))
        spans: dict[str, list[Span]] = {}
        totals: dict[str, float] = {}
        with self.database.read() as db:
            for row in db.execute(statement.bindparams(bindparam("collections", expanding=True)), values):
                spans.setdefault(row.snapshot_id, []).append(Span(row.start, row.stop))
                totals[row.snapshot_id] = float(row.total)
        found = self._snapshots.get(spans)
        best = sorted(found.items(), key=lambda hit: -totals[hit[0]] * _weight(query, hit[1], spans[hit[0]]))
        return [
            Hit(
                **snapshot.model_dump(include=set(Reference.model_fields)),
                snippet=one_line(spans[id][0].cut(snapshot.text), 300),
                backend="documents",
                snapshot_id=id,
                spans=spans[id],
            )
            for id, snapshot in best[:limit]
        ]


def _weight(query: str, snapshot: Snapshot, spans: Sequence[Span]) -> float:
    """What BM25 cannot see: the kind of document, and a section that is headed by just what was asked."""
    asked = Question(query).terms
    has_entry = any(Question(place_of(snapshot, span.start).heading).terms == asked for span in spans)
    return math.sqrt(genre_weight(query, snapshot)) * (1.5 if has_entry else 1.0)


def _key(collection: str, url: str) -> str:
    return hashlib.sha256(f"{collection}\0{url}".encode(errors="replace")).hexdigest()[:32]


def _passage_rows(snapshot: Snapshot) -> Iterator[dict[str, Any]]:
    for passage in split_passages(snapshot):
        yield {
            "snapshot_id": snapshot.id,
            "start": passage.span.start,
            "stop": passage.span.end,
            "heading": " ".join(dict.fromkeys([*terms(snapshot.title), *heading_terms(passage.heading)])),
            "body": " ".join(terms(passage.span.cut(snapshot.text))),
        }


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
        db.execute(delete(passages).where(passages.c.snapshot_id.in_(unheld)))
        db.execute(delete(snapshots).where(snapshots.c.id.in_(unheld), ~read_by_a_run))


def _batches(ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (ids[first : first + _IDS_A_STATEMENT] for first in range(0, len(ids), _IDS_A_STATEMENT))
