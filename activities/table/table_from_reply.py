"""Turns the table that a planner proposes, or its changes after a steer, into a plan and rows."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdive.activities.reading.already_read import given_documents, usable, usable_documents
from longdive.activities.runtime.context import RunContext
from longdive.activities.table.columns_from_reply import NewColumn, make_columns, searches_of
from longdive.activities.table.rows import table_plan
from longdive.core.errors import UnusableReply
from longdive.core.i18n import phrase
from longdive.core.llm.reply_parsing import up_to
from longdive.core.table.assemble import assemble
from longdive.core.table.plan import GivenRow, RowTask, TablePlan, TableRequest, row_id
from longdive.core.table.readings import FilledRow
from longdive.core.table.row_tasks import named_rows
from longdive.core.table.types import MOST_COLUMNS, MOST_ROWS
from longdive.core.text.sanitize import one_line
from longdive.store.evidence_tables import current_table

ROWS_NAMED = 100  # By a planner, or to it.


class NewRow(BaseModel):
    name: str
    documents: list[int] = up_to(10)


class NewTable(BaseModel):
    row_heading: str = ""
    subject: str = ""
    columns: list[NewColumn] = up_to(MOST_COLUMNS)
    rows: list[NewRow] = up_to(ROWS_NAMED)


class TableChanges(NewTable):
    """It has only the columns that change, so no slip in copying the others can have them read again."""

    remove_columns: list[str] = up_to(MOST_COLUMNS)
    remove_rows: list[str] = up_to(300)


def new_table(ctx: RunContext, reply: NewTable, wanted: TableRequest, language: str) -> TablePlan:
    columns = make_columns(reply.columns, wanted.columns)
    return TablePlan(
        row_heading=wanted.row_heading or one_line(reply.row_heading, 60) or phrase(language, "table_row"),
        columns=columns,
        searches=searches_of(reply.columns, columns),
        subject=one_line(reply.subject, 80),
        quotes_only=not ctx.has_model("summarization"),
    )


def changed_table(ctx: RunContext, reply: TableChanges, version: int) -> tuple[TablePlan, list[RowTask]]:
    """The plan for this version of the brief, and the rows that it adds."""
    before = table_plan(ctx)
    plan, gone = before.model_copy(), _lower(reply.remove_columns)
    kept = [column for column in before.columns if column.name.casefold() not in gone]
    unchanged = [NewColumn(**column.model_dump()) for column in kept if not column.given]
    plan.columns = make_columns([*unchanged, *reply.columns], [column for column in kept if column.given])
    plan.searches = before.searches | searches_of(reply.columns, plan.columns)
    plan.row_heading = one_line(reply.row_heading, 60) or before.row_heading
    plan.subject = one_line(reply.subject, 80) or before.subject
    if {column.key for column in plan.asked} - {column.key for column in before.asked}:
        plan.asked_in = version

    tasks, named, gone = ctx.all(RowTask), names_in(reply.rows), _lower(reply.remove_rows)
    known = {name.casefold(): task.id for task in tasks for name in [*task.other_names, task.name]}
    whole = assemble(before.model_copy(update={"removed": []}), tasks, ctx.all(FilledRow))
    known = {row.name.casefold(): row.id for row in whole.rows} | known
    back = {known.get(name := row.name.casefold()) or row_id(name, {}) for row in named}
    removed = [id for id, name in row_names(ctx).items() if name.casefold() in gone]
    if before.discover:  # It may be yet to be found.
        removed += [known.get(name) or row_id(name, {}) for name in sorted(gone)]
    plan.removed = [id for id in dict.fromkeys([*before.removed, *removed]) if id not in back]
    if back.intersection(before.removed):  # It may have been stopped before its end.
        plan.asked_in = version
    new = rows_from(ctx, [row for row in named if row.name.casefold() not in known], reply.rows)
    if len({task.id for task in [*tasks, *new]}.difference(plan.removed)) > MOST_ROWS:
        raise UnusableReply(f"A table has at most {MOST_ROWS:,} rows. Add fewer.")
    return plan, new


def row_names(ctx: RunContext) -> dict[str, str]:
    """By id. A document that gives several rows is named as well as each of them."""
    table, removed = current_table(ctx.store.records, ctx.run_id), set(table_plan(ctx).removed)
    names = {task.id: task.name for task in ctx.all(RowTask) if task.id not in removed}
    return names | {row.id: row.name for row in (table.rows if table else [])}


def add_rows(ctx: RunContext, tasks: Sequence[RowTask]) -> None:
    """Those that the run has already stay as they are."""
    ctx.store.snapshots.hold(ctx.run_id, {id for task in tasks for id in task.documents})
    ctx.store.records.put_all(ctx.run_id, {task.id: task for task in tasks})


def rows_from(ctx: RunContext, given: Sequence[GivenRow], proposed: Sequence[NewRow]) -> list[RowTask]:
    """With the documents that they name, or that the planner chose for them."""
    documents = given_documents(ctx)
    chosen = {
        one_line(row.name, 200).casefold(): usable(ctx, documents.ids(row.documents)) for row in proposed
    }
    return named_rows(given, usable_documents(ctx), chosen, searches_web=ctx.run.searches_web)


def names_in(proposed: Sequence[NewRow]) -> list[GivenRow]:
    names = {name.casefold(): name for row in proposed if (name := one_line(row.name, 200))}
    return [GivenRow(name=name) for name in names.values()]


def _lower(names: Sequence[str]) -> set[str]:
    return {one_line(name).casefold() for name in names}
