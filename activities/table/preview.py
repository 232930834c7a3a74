"""What the user is shown before most of a table is paid for: its first rows, and what the rest should cost."""

from collections.abc import Sequence

from longdive.activities.reading.already_read import given_documents
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.rows import table_plan
from longdive.core.budget import Spend, describe_cap, describe_usage, spend_cap
from longdive.core.table.cell_text import value_text
from longdive.core.table.plan import RowTask
from longdive.core.table.types import Cell, Column, Row
from longdive.core.table.values import shown_value
from longdive.core.text.sanitize import counted, one_line
from longdive.core.verification.types import FAILED
from longdive.store.evidence_tables import current_table

PREVIEW_ROWS = 3
_ROWS_SHOWN = 12  # A document can give many.
_ROWS_NAMED = 100
_OTHER_CHARS = 8000  # What instructions and judging add to the text of a row's documents.


@run_activity
def describe_preview(ctx: RunContext, request: ActivityInput) -> str:
    plan = table_plan(ctx)
    tasks = [task for task in ctx.all(RowTask) if task.id not in plan.removed]
    first, rest = tasks[:PREVIEW_ROWS], tasks[PREVIEW_ROWS:]
    table = current_table(ctx.store.records, ctx.run_id, [task.id for task in first])
    assert table
    columns = [column for column in table.columns if not column.given]
    lines = ["The first rows are filled.", "Columns:", *(f"- {_described(column)}" for column in columns)]
    lines += [f"Condition: {plan.condition}"] * bool(plan.condition)
    lines += [line for row in table.rows[:_ROWS_SHOWN] for line in _row(row, columns)]
    lines += [f"{row.label}: left out. {row.reason}".strip() for row in table.left_out[:_ROWS_SHOWN]]
    if plan.discover and rest:
        more = f"; and {len(rest) - _ROWS_NAMED:,} more" if rest[_ROWS_NAMED:] else ""
        lines.append(f"Other rows found: {'; '.join(task.name for task in rest[:_ROWS_NAMED])}{more}")
    lines.append("")  # Beside its grid, the web app shows only the last paragraph.
    lines.append(f"Spent: {describe_usage(ctx.store.ledger.usage([ctx.run_id])[ctx.run_id])}")
    return "\n".join([*lines, _cost_of_the_rest(ctx, first, rest) if rest else "No rows are left."])


def _described(column: Column) -> str:
    about = one_line(column.formula or column.description, 300)
    return f"{column.name} ({column.type}{f': {about}' if about else ''})"


def _row(row: Row, columns: Sequence[Column]) -> list[str]:
    return [row.label, *(f"- {column.name}: {_cell(row.cells[column.name])}" for column in columns)]


def _cell(cell: Cell) -> str:
    if cell.status == "conflict":
        return f"conflict ({' or '.join(one_line(shown_value(side), 60) for side in cell.values)})"
    if cell.value is None:
        return f"empty. {cell.reason}" if cell.reason else cell.status.replace("_", " ")
    failed = f" ⚠ {cell.verdict}: {cell.reason}" if cell.verdict in FAILED else ""
    return one_line(value_text(cell, "en"), 200) + failed


def _cost_of_the_rest(ctx: RunContext, first: Sequence[RowTask], rest: Sequence[RowTask]) -> str:
    """What the first rows cost, in proportion to the text that the others have to read."""
    lengths = {document.snapshot_id: document.chars for document in given_documents(ctx).documents}

    def size(tasks: Sequence[RowTask]) -> int:
        longest = ctx.settings.short_source_chars
        text = sum(min(lengths.get(id, 0), longest) for task in tasks for id in task.documents)
        return text + _OTHER_CHARS * len(tasks)

    calls = [one for one in ctx.store.ledger.attempts(ctx.run_id) if one.state == "answered"]
    own = [one for one in calls if any(task.id in one.key for task in first)]
    # A paid search is known by its query, and not by its row.
    own += [one for one in calls if one.is_search and one not in own and not table_plan(ctx).discover]
    more = sum((one.spend for one in own), Spend()).times(size(rest) / size(first))
    is_priced = all(one.cost_usd is not None for one in own)
    price = (
        f"${more.cost_usd:,.2f}" if is_priced else "an unknown cost (give --input-price and --output-price)"
    )
    what = counted(len(rest), "document" if table_plan(ctx).split_by else "row")
    line = f"The other {what} should take about {int(float(f'{more.tokens:.2g}')):,} tokens and {price}."
    if cap := (ctx.store.ledger.spent(ctx.run_id) + more).passes(spend_cap(ctx.settings)):
        line += (
            f" That is more than {describe_cap(cap, ctx.settings)} leaves, so the last rows would stay empty."
        )
    return line
