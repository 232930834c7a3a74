"""What a revision does to an evidence table: rows and columns to add or remove, and cells to read again."""

from collections.abc import Iterator, Sequence

from longdive.activities.reading.already_read import usable_documents
from longdive.activities.report.findings import barred_sources
from longdive.activities.revise.earlier import EarlierReport
from longdive.activities.revise.plan_prompt import (
    PlanPrompt,
    RedoCells,
    RevisionPlanReplyWithTable,
    TableEdits,
)
from longdive.activities.runtime.context import RunContext
from longdive.activities.table.columns_from_reply import NewColumn
from longdive.activities.table.plan import with_discovery
from longdive.activities.table.rows import open_rows
from longdive.activities.table.table_from_reply import NewRow, changed_table, row_names
from longdive.core.errors import UnusableReply
from longdive.core.revise.plan import RevisionPlan
from longdive.core.revise.sections import TABLE_PLACE
from longdive.core.table.assemble import cells_by_split, cites_any
from longdive.core.table.cell_text import sides
from longdive.core.table.formulas import inputs_of
from longdive.core.table.plan import RowTask, TablePlan, row_of
from longdive.core.table.readings import FilledRow
from longdive.core.table.row_tasks import rows_of_documents
from longdive.core.table.types import MOST_ROWS, Column
from longdive.core.text.sanitize import one_line

_NO_CONDITION = "none"


def edit_table(
    ctx: RunContext,
    earlier: EarlierReport,
    shown: PlanPrompt,
    reply: RevisionPlanReplyWithTable,
    plan: RevisionPlan,
) -> None:
    asked, brief, edits = earlier.request, plan.brief, reply.table.model_copy(deep=True)
    is_open = earlier.may_change(TABLE_PLACE) or bool(asked.rows or asked.columns)
    if not is_open:
        if edits != TableEdits():
            plan.not_followed.append("The table is not among the sections that you named, so it stays.")
        edits = TableEdits()
    if not shown.steers:
        _add_asked(ctx, earlier, edits)
    table, plan.rows = changed_table(ctx, edits, brief.version)
    brief.table = table
    if condition := one_line(edits.condition, 500):
        condition = "" if condition.casefold() == _NO_CONDITION else condition
        table.asked_in = table.asked_in if condition == table.condition else brief.version
        table.condition = condition
    if table.per_document:
        plan.rows = _of_documents(ctx, table, plan.rows, all_new=edits.add_new_documents)
    if earlier.run.tabulates and (things := one_line(edits.discover, 400)):
        table.discover, plan.discovers = things, True
        with_discovery(ctx, brief, f"revision{brief.version - 1}", reply.topics)

    redo: dict[str, set[str]] = {}
    for row, key in [*_to_redo(ctx, table, edits.redo), *(_void(ctx, shown, plan, table) if is_open else [])]:
        redo.setdefault(row, set()).add(key)
    busy = set(open_rows(ctx)) if shown.steers else set()  # They are yet to be read, under the new brief.
    plan.redo = {row: sorted(keys) for row, keys in redo.items() if row not in {*table.removed, *busy}}


def _add_asked(ctx: RunContext, earlier: EarlierReport, edits: TableEdits) -> None:
    """A named row or column is added if it is new, and else read again. The planner may complete it or remove it."""
    assert earlier.brief.table
    known = {name.casefold() for name in row_names(ctx).values()}
    columns = {column.name.casefold(): column for column in earlier.brief.table.columns}
    gone = {one_line(name).casefold() for name in [*edits.remove_rows, *edits.remove_columns]}
    proposed, again = {one_line(new.name).casefold(): new for new in edits.columns}, RedoCells()
    for own in earlier.request.columns:
        name, is_bare = own.name.casefold(), own == Column(name=own.name)
        if name in gone or (is_bare and name in proposed):
            continue
        if name in columns and (is_bare or own == columns[name]):
            again.columns.append(own.name)
            continue
        new = proposed.get(name, NewColumn(name=own.name))
        formula = own.formula or (new.formula if own.kind == "number" else "")
        said = {"description": own.description or new.description, "unit": own.unit or new.unit}
        proposed[name] = new.model_copy(
            update={"name": own.name, "type": own.type, "formula": formula, **said}
        )
    edits.columns, listed = list(proposed.values()), {one_line(row.name).casefold() for row in edits.rows}
    for row in earlier.request.rows:
        if row.casefold() in known - gone:
            again.rows.append(row)
        elif row.casefold() not in listed | gone:
            edits.rows.append(NewRow(name=row))
    if again.rows or again.columns:
        edits.redo.append(again)


def _of_documents(ctx: RunContext, table: TablePlan, rows: list[RowTask], *, all_new: bool) -> list[RowTask]:
    """A document's row is the one that a new table would give it, so that a refresh does not add it again."""
    known = set(ctx.store.records.keys(ctx.run_id, RowTask))
    by_url = {task.document: task for task in rows_of_documents(usable_documents(ctx))}
    wanted = [*(by_url.get(task.document, task) for task in rows), *(by_url.values() if all_new else [])]
    new = list({task.id: task for task in wanted if task.id not in known}.values())
    if len(known.difference(table.removed)) + len(new) > MOST_ROWS:
        raise UnusableReply(f"A table has at most {MOST_ROWS:,} rows. Add fewer.")
    return new


def _to_redo(ctx: RunContext, table: TablePlan, wanted: Sequence[RedoCells]) -> Iterator[tuple[str, str]]:
    """Each as the ids of its row and its column. A calculated column stands for its inputs."""
    names = row_names(ctx) if wanted else {}
    by_name = {column.name.casefold(): column for column in [*table.columns, *table.asked]}

    def read_for(name: str) -> list[Column]:
        if not (column := by_name.get(one_line(name).casefold())):
            raise UnusableReply(f"`redo` names a column that the table lacks: {one_line(name, 80)}.")
        inputs = inputs_of(column, table.columns)
        return [one for part in inputs for one in read_for(part.name)] if column.formula else [column]

    for cells in wanted:
        named = {one_line(name).casefold() for name in cells.rows}
        if unknown := named - {name.casefold() for name in names.values()}:
            raise UnusableReply(f"`redo` names a row that the table lacks: {one_line(min(unknown), 80)}.")
        columns = [column for name in cells.columns for column in read_for(name)] or table.asked
        for row in {row_of(id) for id, name in names.items() if not named or name.casefold() in named}:
            found = cells_by_split(table, ctx.all(FilledRow, f"{row}/")) if cells.only_empty else {}
            parts = [found[""] | own for split, own in found.items() if split or len(found) == 1]
            for column in columns:
                is_filled = parts and all(column.key in own and sides(own[column.key]) for own in parts)
                yield from [] if column.given or is_filled else [(row, column.key)]


def _void(ctx: RunContext, shown: PlanPrompt, plan: RevisionPlan, table: TablePlan) -> list[tuple[str, str]]:
    """Empties the cells that rest on a source which is barred now. A document's own row goes with it."""
    limits, findings, cells = plan.brief.limits, shown.findings, []
    if limits == ctx.require_brief().limits and not limits.dropped:
        return []
    gone = [task.id for task in ctx.all(RowTask) if table.per_document and limits.drops(task.document)]
    table.removed = list(dict.fromkeys([*table.removed, *gone]))
    barred = barred_sources(ctx, findings.snapshots, limits)
    void = {label for label, note in findings.by_label.items() if note.snapshot_id in barred}
    table.void = sorted(void)
    for done in ctx.all(FilledRow):
        for key, cell in (pair for part in done.splits for pair in part.cells.items()):
            if cites_any(cell, void):
                cells.append((done.row, key))
    return cells
