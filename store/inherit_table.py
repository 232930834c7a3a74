"""What a later run takes over of an evidence table: a new version each row by itself, a follow-up the cells' notes."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from longdive.core.evidence import Note
from longdive.core.records import Record
from longdive.core.refresh.types import EARLIER, EarlierRow, EarlierTable
from longdive.core.research.types import SearchResults, StepSources
from longdive.core.runs import RunRecord
from longdive.core.table.assemble import cells_by_split
from longdive.core.table.candidates import MergedBatch, Rejected
from longdive.core.table.cell_text import sides, value_text
from longdive.core.table.figures import figures_of
from longdive.core.table.plan import RowTask, TablePlan, row_of
from longdive.core.table.readings import FilledRow, SplitCells
from longdive.core.table.types import Table
from longdive.core.text.sanitize import one_line
from longdive.core.urls import canonical_url
from longdive.core.verification.types import FAILED
from longdive.store import Store

R = TypeVar("R", bound=Record)

_QUERIES_A_ROW = 12


def copy_rows(
    store: Store, earlier: RunRecord, run: RunRecord, plan: TablePlan, notes: Mapping[str, Note]
) -> list[EarlierRow]:
    """A row that a steer took out comes without its cells, only so that it is not added again."""
    records, removed, rows = store.records, set(plan.removed), []
    passes, results, opened = (
        _by_row(records.all(earlier.id, FilledRow), "row"),
        _by_row(records.all(earlier.id, SearchResults), "topic_id"),
        _by_row(records.all(earlier.id, StepSources), "topic_id"),
    )
    before = {row.task.id: row for row in records.all(earlier.id, EarlierRow)}
    for task in records.all(earlier.id, RowTask):
        own = [] if task.id in removed else sorted(passes.get(task.id, []), key=lambda done: done.version)
        own = [done for done in own if done.split_by == plan.split_by and done.had_turn]
        cells, inherited = cells_by_split(plan, own), before.get(task.id, EarlierRow(task=task))
        values = [one for some in cells.values() for cell in some.values() for one in [cell, *cell.values]]
        task.evidence = [label for label in task.evidence if label not in plan.void]
        row = EarlierRow(
            task=task,
            splits=[SplitCells(split=split, cells=some) for split, some in cells.items() if own],
            notes=[notes[label] for label in dict.fromkeys(e for one in values for e in one.evidence)],
            is_done=bool(own) and own[-1].version >= plan.asked_in and own[-1].ending == "done",
            unjudged=next((done.unjudged for done in own if done.unjudged), ""),
        )
        if not task.documents:
            found = results.get(task.id, [])
            row.queries = list(dict.fromkeys([*inherited.queries, *(one.query for one in found)]))
            row.queries = row.queries[:_QUERIES_A_ROW]
            if task.values and run.searches_web and not earlier.searches_web:
                row.queries = [task.name]  # The others may hold columns of the user's file.
            seen = {hit.snapshot_id or canonical_url(hit.url) for one in found for hit in one.hits}
            seen |= {id for step in opened.get(task.id, []) for id in step.snapshot_ids}
            row.seen = sorted({*inherited.seen, *(seen if row.is_done else ())})
        rows.append(row)
    return rows


def _by_row(records: Sequence[R], field: str) -> dict[str, list[R]]:
    grouped: dict[str, list[R]] = {}
    for record in records:
        grouped.setdefault(row_of(getattr(record, field)), []).append(record)
    return grouped


def table_records(
    store: Store, run_id: str, table: Table, rows: Sequence[EarlierRow], plan: TablePlan
) -> dict[str, Record]:
    """By key. With the decisions on its candidates, so that none of them is put before a model again."""
    found: dict[str, Record] = {row.task.id: row for row in rows}
    found |= {f"{number:04}": batch for number, batch in enumerate(store.records.all(run_id, MergedBatch))}
    rejected = [one for one in store.records.all(run_id, Rejected) if not set(one.evidence) & set(plan.void)]
    return found | {EARLIER: EarlierTable(table=table, rejected=rejected)}


def listing_labels(store: Store, run_id: str) -> set[str]:
    """Of the notes that say why a row belongs, or why a candidate does not."""
    tasks, rejected = store.records.all(run_id, RowTask), store.records.all(run_id, Rejected)
    return {e for task in tasks for e in task.evidence} | {e for one in rejected for e in one.evidence}


def notes_of_table(
    store: Store, run: RunRecord, table: Table, notes: Mapping[str, Note], language: str
) -> list[Note]:
    """For a follow-up: the quotes of the values that have not failed, and what code says of the cells.

    The columns of the user's file are left out where a planner could make web searches of them.
    """
    columns = [column for column in table.columns if not (column.given and run.searches_web)]
    unquoted = [
        f"{one_line(row.name)} | {one_line(column.name)}: {value_text(cell, language)}"
        + (f" = {one_line(cell.working)}" if cell.working else "")
        for row in table.rows
        for column in columns
        if (column.given or column.formula) and sides(cell := row.cells[column.name])
        if cell.verdict not in FAILED
    ]
    snapshot, figures = figures_of(table.model_copy(update={"columns": columns}), language, unquoted)
    store.snapshots.add_pages(run.id, {snapshot.url: (snapshot, "")})
    for place, note in enumerate(figures):
        # Of the notes that fit a question equally, those on a whole column come first.
        note.point, note.confidence = one_line(note.quote), 1.0 if place <= len(columns) else 0.9
    values = (one for row in table.rows for cell in row.cells.values() for one in [cell, *cell.values])
    labels = [label for one in values if one.verdict not in FAILED for label in one.evidence]
    labels += [label for row in [*table.rows, *table.left_out] for label in row.evidence]
    return [*figures, *(notes[label] for label in dict.fromkeys(labels))]
