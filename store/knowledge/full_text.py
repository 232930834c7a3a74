"""Rows that have some terms, from either database's full-text index. Terms are words, never search syntax."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, text

from longdive.core.research.passage_scores import Candidate, is_prefix

_FIRST_LOOK = 150
_COLUMNS = "snapshot_id, start, stop, page, heading, body"
_VECTOR = "array_to_tsvector(array_remove(string_to_array(heading || ' ' || body, ' '), ''))"

_SQLITE_SCORES = """
    SELECT rowid AS id, -bm25({table}_fts, 2.0, 1.0) AS score
    FROM {table}_fts WHERE {table}_fts MATCH :match
"""
_SQLITE_WITHIN = "AND +rowid IN (SELECT id FROM passages WHERE snapshot_id IN :snapshots)"
# Postgres ranks without regard to how rare a term is, so BM25 is spelt out.
_POSTGRES_SCORES = f"""
    SELECT id, sum(rarity * uses / (uses + 0.3 + length(body) / 600.0)) AS score
    FROM unnest(CAST(:terms AS text[]), CAST(:patterns AS text[]), CAST(:rarities AS float[]))
         AS asked(term, pattern, rarity)
    JOIN {{table}} ON {_VECTOR} @@ CAST(pattern AS tsquery) {{within}},
    greatest(1, 2 * cardinality(array_positions(string_to_array(heading, ' '), term))
                + cardinality(array_positions(string_to_array(body, ' '), term))) AS uses
    GROUP BY id
"""
_SQLITE_COUNTS = """
    SELECT (SELECT count(*) FROM {table}_fts WHERE {table}_fts MATCH value) FROM json_each(:patterns) ORDER BY key
"""
_POSTGRES_COUNTS = f"""
    SELECT (SELECT count(*) FROM {{table}} WHERE {_VECTOR} @@ CAST(pattern AS tsquery))
    FROM unnest(CAST(:patterns AS text[])) WITH ORDINALITY AS asked(pattern, place) ORDER BY place
"""
_IS_HELD = """EXISTS (
    SELECT 1 FROM holdings CROSS JOIN documents
    WHERE holdings.snapshot_id = found.snapshot_id AND documents.key = document_key AND collection IN :collections
)"""
# Finding out whose a row is costs more than scoring it, so at first only the best of all are looked up.
_BEST_OF_ALL = f"""
    WITH best AS MATERIALIZED ({{scores}} ORDER BY score DESC, id LIMIT :look)
    SELECT {{columns}}, {_IS_HELD} AS is_held
    FROM best CROSS JOIN {{table}} AS found WHERE found.id = best.id ORDER BY score DESC, best.id
"""
_BEST_OF_EACH = """
    WITH scores AS MATERIALIZED ({scores}),
    placed AS (
        SELECT found.id, score, row_number() OVER (PARTITION BY snapshot_id ORDER BY score DESC, found.id) AS place
        FROM scores CROSS JOIN {table} AS found WHERE found.id = scores.id AND {condition}
    ),
    best AS MATERIALIZED (SELECT id, score FROM placed WHERE place <= :each ORDER BY score DESC, id LIMIT :look)
    SELECT {columns} FROM best CROSS JOIN {table} AS found WHERE found.id = best.id ORDER BY score DESC, best.id
"""


class FullText:
    """Terms come with their rarities, which SQLite works out for itself."""

    def __init__(self, db: Connection, collections: Sequence[str]) -> None:
        self._db, self._collections = db, list(collections)
        self._sqlite = db.dialect.name == "sqlite"

    def holders(self, table: str, terms: Sequence[str]) -> dict[str, int]:
        """How many rows have each term, in whichever collection."""
        if not terms:
            return {}
        patterns = list(map(self._pattern, terms))
        counts = (_SQLITE_COUNTS if self._sqlite else _POSTGRES_COUNTS).format(table=table)
        found = self._db.scalars(
            text(counts), {"patterns": json.dumps(patterns) if self._sqlite else patterns}
        )
        return dict(zip(terms, found, strict=True))

    def cards(self, terms: Mapping[str, float], most: int) -> Sequence[Row[Any]]:
        return self._best("cards", "snapshot_id, body, card", terms, most, most, 1)

    def passages(self, terms: Mapping[str, float], sources: int, each: int) -> list[Candidate]:
        """Enough to choose that many `sources` from, or `each` passages of one source."""
        look = max(_FIRST_LOOK, 4 * sources * each)
        rows = self._best("passages", _COLUMNS, terms, look, sources, each)
        return [Candidate._make(row[:6]) for row in rows]

    def passages_within(
        self, snapshots: Sequence[str], terms: Mapping[str, float], each: int
    ) -> list[Candidate]:
        if not (snapshots and terms):
            return []
        scores = (
            _SQLITE_SCORES.format(table="passages") + _SQLITE_WITHIN
            if self._sqlite
            else _POSTGRES_SCORES.format(table="passages", within="AND snapshot_id IN :snapshots")
        )
        query = _BEST_OF_EACH.format(scores=scores, table="passages", columns=_COLUMNS, condition="TRUE")
        values = self._asking(terms) | {"each": each, "look": each * len(snapshots)}
        return [Candidate._make(row) for row in self._rows(query, values, snapshots=list(snapshots))]

    def _best(
        self, table: str, columns: str, terms: Mapping[str, float], look: int, sources: int, each: int
    ) -> Sequence[Row[Any]]:
        if not terms:
            return []
        scores = (_SQLITE_SCORES if self._sqlite else _POSTGRES_SCORES).format(table=table, within="")
        parts = {"scores": scores, "table": table, "columns": columns, "condition": _IS_HELD}
        values = self._asking(terms) | {"look": look, "each": each}
        best = self._rows(_BEST_OF_ALL.format(**parts), values, collections=self._collections)
        rows = [row for row in best if row.is_held]
        # Other collections, or one long document, can fill the first look.
        if len(best) == look and (len(rows) < sources * each or len({row[0] for row in rows}) < sources):
            return self._rows(_BEST_OF_EACH.format(**parts), values, collections=self._collections)
        return rows

    def _rows(self, query: str, values: Mapping[str, object], **lists: list[str]) -> Sequence[Row[Any]]:
        statement = text(query).bindparams(*(bindparam(name, expanding=True) for name in lists))
        return self._db.execute(statement, {**values, **lists}).all()

    def _asking(self, terms: Mapping[str, float]) -> dict[str, object]:
        patterns = list(map(self._pattern, terms))
        if self._sqlite:
            return {"match": " OR ".join(patterns)}
        return {"terms": list(terms), "patterns": patterns, "rarities": list(terms.values())}

    def _pattern(self, term: str) -> str:
        return f'"{term}"{"*" * is_prefix(term)}' if self._sqlite else f"'{term}'{':*' * is_prefix(term)}"
