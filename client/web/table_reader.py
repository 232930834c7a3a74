"""Reads a run's table from the store: all of it, the rows that have changed, or the evidence of one cell."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache
from pydantic import BaseModel

from longdive.client.output_files.claims import load_report
from longdive.client.status import surroundings_of
from longdive.core.report.citations import build_report
from longdive.core.report.types import Evidence, Report, Source, Surroundings
from longdive.core.research.types import Brief, PublishedReport
from longdive.core.table.formulas import inputs_of
from longdive.core.table.plan import RowTask
from longdive.core.table.types import Column, Row, Table
from longdive.store import Store
from longdive.store.evidence_tables import current_table

_CELLS_KEPT = 120_000
_PASSAGE_CHARS = 200


class RunTable(NamedTuple):
    table: Table
    language: str


class Changes(NamedTuple):
    table: Table | None
    language: str
    cursor: str  # To ask with for the next changes.
    tasks: list[str] | None  # Those whose rows the table has. None if it has all.


class CellEvidence(BaseModel):
    row: Row  # With only the cells of `columns`.
    columns: list[Column]  # The cell's own, then those that it is calculated from.
    left_out: bool
    condition: str
    quotes_only: bool
    language: str
    sources: list[Source]  # They are numbered for this answer alone.
    evidence: list[Evidence]
    surroundings: dict[str, Surroundings]


def task_of(row_id: str) -> str:
    """The rows that one document gives are numbered after a dot."""
    return row_id.partition(".")[0]


class TableReader:
    """A published table never changes, and is stored with all of its report, so the last ones read are kept."""

    def __init__(self) -> None:
        self._published: LRUCache[object, RunTable] = LRUCache(_CELLS_KEPT, _size)
        self._lock = threading.Lock()

    def read(self, store: Store, run_id: str, tasks: Sequence[str] | None = None) -> RunTable | None:
        if not store.records.keys(run_id, PublishedReport):
            table = current_table(store.records, run_id, tasks and list(dict.fromkeys(tasks)))
            return RunTable(table, store.records.all(run_id, Brief)[-1].language) if table else None
        found = self._of_report(store, run_id)
        if not found or tasks is None:
            return found
        some = {
            part: [row for row in getattr(found.table, part) if task_of(row.id) in tasks]
            for part in ("rows", "left_out")
        }
        return RunTable(found.table.model_copy(update=some), found.language)

    def changes(self, store: Store, run_id: str, cursor: str) -> Changes:
        """Events name the rows that were filled. A new plan, new rows or the report may change all."""
        kinds = Brief, RowTask, PublishedReport
        shape = "-".join(str(len(store.records.keys(run_id, kind))) for kind in kinds)
        known, _, seen = cursor.partition(":")
        after = int(seen) if known == shape else 0
        # Read before the table, so that a row which is filled meanwhile comes again and is never missed.
        events = store.events.after(run_id, after, kinds=["row"])
        tasks = list(dict.fromkeys(event.data["row"] for event in events)) if known == shape else None
        table, language = self.read(store, run_id, tasks) or (None, "en")
        return Changes(table, language, f"{shape}:{events[-1].number if events else after}", tasks)

    def evidence(self, store: Store, run_id: str, row_id: str, column: str | None) -> CellEvidence | None:
        table, language = self.read(store, run_id, [task_of(row_id)]) or (Table(), "en")
        row = next((row for row in [*table.rows, *table.left_out] if row.id == row_id), None)
        if not row or (column is not None and column not in row.cells):
            return None
        columns = [one for one in table.columns if one.name == column]
        for one in columns:
            columns += [used for used in inputs_of(one, table.columns) if used not in columns]
        cells = {one.name: row.cells[one.name] for one in columns}
        values = [value for cell in cells.values() for value in [cell, *cell.values]]
        labels = [label for value in values for label in value.evidence] if cells else row.evidence
        notes = {note.label: note for note in store.notes.get(run_id, labels)}
        cited = build_report(
            title="",
            body=" ".join(f"[{label}]" for label in labels),
            notes=notes,
            snapshots=store.snapshots.get(note.snapshot_id for note in notes.values()),
            language=language,
        )
        return CellEvidence(
            row=row.model_copy(update={"cells": cells}),
            columns=columns,
            left_out=row in table.left_out,
            condition=table.condition,
            quotes_only=table.quotes_only,
            language=language,
            sources=cited.sources,
            evidence=cited.evidence,
            surroundings=surroundings_of(store, cited.evidence, _PASSAGE_CHARS),
        )

    def report(self, store: Store, run_id: str) -> Report | None:
        """For a page, whose grid asks for the table next."""
        key, report = _key(store, run_id), load_report(store, run_id)
        if report and report.table:
            with self._lock:
                self._published[key] = RunTable(report.table, report.language)
        return report

    def _of_report(self, store: Store, run_id: str) -> RunTable | None:
        key = _key(store, run_id)
        with self._lock:
            kept = self._published.get(key)
        if not kept and (report := self.report(store, run_id)) and report.table:
            return RunTable(report.table, report.language)
        return kept


def _key(store: Store, run_id: str) -> object:
    """An id is free again once its run is deleted."""
    return run_id, store.runs.get(run_id).created_at


def _size(found: RunTable) -> int:
    cells = len(found.table.rows) * len(found.table.columns) + len(found.table.left_out)
    return min(max(cells, _CELLS_KEPT // 20), _CELLS_KEPT)
