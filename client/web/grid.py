"""A table in the words that the grid shows. `grid.js` only sorts, filters and lays them out."""

from functools import lru_cache
from typing import Any, NamedTuple

from longdive.client.web.table_reader import Changes, task_of
from longdive.core.i18n import phrase
from longdive.core.table.arithmetic import amount_of
from longdive.core.table.cell_claims import is_dropped, why_empty
from longdive.core.table.layout import ColumnLayout, lay_out
from longdive.core.table.types import Cell, Column, Row, Scalar, Table, Value
from longdive.core.table.values import shown_value
from longdive.core.verification.types import FAILED


class ShownCell(NamedTuple):
    text: str = ""
    order: Scalar | None = None  # What it is sorted by.
    label: str = ""  # What it is, unless it is a supported value.
    tone: str = ""  # The class that colours the label.
    detail: str = ""
    needs_attention: bool = False
    measure: tuple[str, float] | None = None  # What its unit measures, and how large that unit is.


def grid_json(changes: Changes, *, finished: bool) -> dict[str, Any]:
    table, language = changes.table or Table(), changes.language
    computed = [column for column in table.columns if column.formula]
    cells = [[row.cells[column.name] for column in computed] for row in table.rows]
    layouts = {own.column.name: own for own in lay_out(computed, cells, language).columns}
    return {
        "cursor": changes.cursor,
        "tasks": changes.tasks,
        "heading": table.row_heading or phrase(language, "row_name"),
        "columns": [
            {
                "name": column.name,
                "kind": "text" if table.quotes_only else column.kind,
                "about": about(column),
            }
            for column in table.columns
        ],
        "quotesOnly": table.quotes_only,
        "condition": table.condition,
        "rows": [_row(table, row, layouts, language, finished=finished) for row in table.rows],
        "leftOut": [
            {"id": row.id, "task": task_of(row.id), "name": row.label, "reason": row.reason}
            for row in table.left_out
        ],
    }


def about(column: Column) -> str:
    return (
        f"= {column.formula}" if column.formula else "From your file" if column.given else column.description
    )


def is_waiting(row: Row, cell: Cell) -> bool:
    """An empty cell that was looked for says why. One of a column that a steer has just added does not."""
    return not row.filled or (cell.status == "not_read" and not cell.reason and not cell.verdict)


def shown_cell(column: Column, cell: Cell, language: str, *, quotes_only: bool) -> ShownCell:
    if cell.status == "conflict":
        sides = " ≠ ".join(shown_value(side, language) for side in cell.values)
        return ShownCell(sides, None, phrase(language, "cell_conflict"), "partial", needs_attention=True)
    if cell.value is None:
        if column.given:
            return ShownCell()
        is_open = cell.status != "not_reported"
        tone = "unsupported" if is_dropped(cell) else "unfinished" if is_open else "blank"
        return ShownCell("", None, phrase(language, why_empty(column, cell)), tone, cell.remark, is_open)
    shown = shown_side(cell, language)
    if column.given or cell.verdict == ("computed" if column.formula else "supported"):
        return shown._replace(label="")
    return shown._replace(label="best quote", tone="unchecked") if quotes_only else shown


def shown_side(value: Value, language: str) -> ShownCell:
    """A cell's own value, one side of a conflict, or a value for another date."""
    verdict = value.verdict or "unchecked"
    detail = " · ".join(filter(None, [value.date, value.remark]))
    text, label = shown_value(value, language), phrase(language, verdict)
    return ShownCell(text, value.value, label, verdict, detail, verdict in FAILED, _measure(value.unit))


@lru_cache(maxsize=1000)
def _measure(unit: str) -> tuple[str, float] | None:
    one = amount_of(1, unit) if unit else None
    return (str(sorted(one.dimensions)), one.size) if one and one.dimensions else None


def _evened(shown: ShownCell, cell: Cell, layout: ColumnLayout | None) -> ShownCell:
    """A formula's results have the same scale and decimals, as in the report."""
    if not layout or layout.has_units or isinstance(cell.value, bool | str | None):
        return shown
    if layout.power or not layout.decimals:
        return shown._replace(text=layout.in_full(cell))
    gap = "" if cell.unit.startswith("%") else " "
    return shown._replace(text=f"{layout.figure(cell)}{gap}{cell.unit}".rstrip())


def _row(
    table: Table, row: Row, layouts: dict[str, ColumnLayout], language: str, *, finished: bool
) -> dict[str, Any]:
    name = ShownCell(row.name, row.name)
    if not row.filled:
        label, tone = ("not reached", "unfinished") if finished else ("waiting", "queued")
        name = name._replace(label=label, tone=tone, needs_attention=finished)
    elif row.unconfirmed:
        name = name._replace(label=phrase(language, "row_unconfirmed"), tone="partial", needs_attention=True)
    waiting = ShownCell(label="waiting", tone="queued") if row.filled else ShownCell()
    cells = [
        waiting
        if not finished and is_waiting(row, cell) and not column.given
        else _evened(
            shown_cell(column, cell, language, quotes_only=table.quotes_only), cell, layouts.get(column.name)
        )
        for column, cell in ((column, row.cells[column.name]) for column in table.columns)
    ]
    return {"id": row.id, "task": task_of(row.id), "filled": row.filled, "cells": [name, *cells]}
