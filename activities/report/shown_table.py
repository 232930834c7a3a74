"""A run's table as its report has it, and what the report must say that the table lacks."""

from longdive.activities.report.causes import record_causes
from longdive.activities.runtime.context import RunContext
from longdive.core.report.coverage import naming
from longdive.core.report.types import Claim
from longdive.core.table.cell_claims import without_failed
from longdive.core.table.plan import RowTask, row_of
from longdive.core.table.readings import FilledRow
from longdive.core.table.types import Table
from longdive.core.text.sanitize import one_line
from longdive.store.evidence_tables import current_table

_ROWS_NAMED = 5
_REASONS = 3


def reported_table(ctx: RunContext) -> tuple[Table | None, list[Claim]]:
    """None if there is nothing to show. The claims are those of the values that `strict` has dropped."""
    table = current_table(ctx.store.records, ctx.run_id)
    if not (table and (table.rows or table.left_out)):
        return None, []
    return without_failed(table, ctx.require_brief().language) if ctx.settings.strict else (table, [])


def own_documents(ctx: RunContext) -> set[str] | None:
    """The snapshots that the rows are about. None unless each row reads only documents of its own."""
    tasks = ctx.all(RowTask)
    are_own = tasks and all(task.documents or task.missing for task in tasks)
    return {id for task in tasks for id in task.documents} if are_own else None


def lost_rows(ctx: RunContext) -> dict[str, str]:
    """By the id of a `RowTask`, why it failed."""
    return {row: done.reason for row, done in _last_passes(ctx).items() if done.ending == "lost"}


def _last_passes(ctx: RunContext) -> dict[str, FilledRow]:
    """Each takes up what the one before it left undone."""
    return {done.row: done for done in sorted(ctx.all(FilledRow), key=lambda done: done.version)}


def row_gaps(ctx: RunContext, table: Table) -> list[str]:
    """A few lines, however many rows failed or were not finished."""
    brief, lost = ctx.require_brief(), lost_rows(ctx)
    asked_in, passes = brief.table.asked_in if brief.table else 0, _last_passes(ctx).values()
    if not table.quotes_only:
        lost |= {done.row: "" for done in passes if done.quotes is not None}
    finished = {done.row for done in passes if done.version >= asked_in and done.ending == "done"}
    failed = {row.label: lost[row_of(row.id)] for row in table.rows if row_of(row.id) in lost}
    unfinished = [r.label for r in table.rows if row_of(r.id) not in finished and row_of(r.id) not in lost]

    def line(key: str, names: list[str]) -> list[str]:
        return naming(brief.language, key, [one_line(name, 200) for name in names], _ROWS_NAMED)

    record_causes(ctx, *list(dict.fromkeys(failed.values()))[:_REASONS])
    return [*line("rows_lost", list(failed)), *line("rows_unfinished", unfinished)]
