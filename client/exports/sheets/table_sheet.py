"""A table as a sheet: each value alone in its cell, and what else must be known in the header or beside it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import zip_longest

from longdive.client.exports.sheets.types import Grid, Mark, Sheet, Slot, Typed, WrittenCell
from longdive.core.i18n import phrase
from longdive.core.table.cell_claims import own_reason, why_empty
from longdive.core.table.cell_text import sides, with_details
from longdive.core.table.layout import ColumnLayout, lay_out
from longdive.core.table.types import Cell, Column, Table, Value
from longdive.core.verification.types import FAILED

_DOUBTED = ("partial", "unsupported", "unchecked")


def evidence_grid(table: Table, language: str, *, unfinished: bool) -> Grid:
    heading = table.row_heading or phrase(language, "row_name")
    heading += f" ({phrase(language, 'run_unfinished')})" if unfinished else ""
    notes = [
        phrase(language, "row_unconfirmed" if row.filled else "row_unfinished")
        if row.unconfirmed or not row.filled
        else ""
        for row in table.rows
    ]
    rows = [
        [Cell(value=row.name, status="found"), *(row.cells[column.name] for column in table.columns)]
        for row in table.rows
    ]
    columns, labels = [Column(name=heading, given=True), *table.columns], [row.label for row in table.rows]
    return Grid(phrase(language, "table_heading"), columns, rows, labels, notes, table.quotes_only)


def table_sheet(
    grid: Grid, language: str, lines: Sequence[Sequence[int]] = (), *, scaled: bool = False
) -> Sheet:
    """The values side by side, then the units that differ, then each row's notes.

    `lines` has, by row and column, the line of the evidence that a cell links to. With `scaled`, a header may name
    the scale in which a format shows its numbers.
    """
    layout = lay_out(grid.columns, [list(map(_as_read, row)) for row in grid.rows], language)
    parts: list[tuple[str, list[Slot]]] = []
    units: list[tuple[str, list[Slot]]] = []
    notes: list[dict[str, list[str]]] = [{} for _ in grid.rows]
    # A format can only divide by thousands.
    for index, own in enumerate(c if scaled and not c.power % 3 else c.in_ones() for c in layout.columns):
        column, cells = own.column, [row[index] for row in grid.rows]
        shared = _shared_words(grid, column, cells, language)
        slots = []
        for number, cell in enumerate(cells):
            mark = "" if column.given or (grid.quotes_only and cell.value) else mark_of(cell)
            slot = value_slot(cell, column, mark, lines[number][index] if lines else 0)
            if not grid.is_written:
                slot = slot._replace(is_amount=own.is_amount, decimals=own.decimals, power=own.power)
            slots.append(slot)
            if not column.given and (note := _note(own, cell, layout.periods[number], shared)):
                notes[number].setdefault(note, []).append(own.name)
        parts.append((own.header(*shared), slots))
        if own.has_units:
            units.append((_of(own.name, "head_unit", language), [Slot(cell.unit or None) for cell in cells]))
    if layout.dated:
        only = "" if layout.dated[1:] else layout.dated[0]
        periods = _of(only, "head_period", language), [Slot(period or None) for period in layout.periods]
        parts.insert(len(parts) if only else max(1, layout.period_place), periods)
    parts += units
    said = [
        "\n".join(filter(None, [of_row, *(f"{', '.join(names)}: {note}" for note, names in own.items())]))
        for of_row, own in zip_longest(grid.row_notes, notes)
    ]
    if any(said):
        parts.append((phrase(language, "head_notes"), [Slot(note or None) for note in said]))
    header = _distinct([name for name, _ in parts])
    return Sheet(grid.title, header, list(zip(*(slots for _, slots in parts), strict=True)))


def value_slot(value: Value, column: Column, mark: Mark = "", line: int = 0) -> Slot:
    if isinstance(value, WrittenCell):
        is_amount = isinstance(value.typed, Decimal) and not str(value.value).isdigit()
        return Slot(value.typed, mark, line, is_amount=is_amount)
    typed = _typed(value, column)
    is_amount = isinstance(typed, Decimal) and bool(value.unit or abs(typed) >= 10_000)
    return Slot(typed, mark or ("computed" if value.working else ""), line, is_amount=is_amount)


def status_words(column: Column, cell: Cell, language: str) -> str:
    if not sides(cell):
        return phrase(language, why_empty(column, cell))
    return phrase(language, "computed" if cell.status == "computed" else f"cell_{cell.status}")


def mark_of(value: Value) -> Mark:
    status = value.status if isinstance(value, Cell) else "found"
    if value.verdict == "unsupported":
        return "unsupported"
    if status == "conflict" or (value.verdict in _DOUBTED and value.value is not None):
        return "doubted"
    return "computed" if status == "computed" else "" if status == "found" else "empty"


def _typed(value: Value, column: Column) -> Typed:
    given = value.value
    if given is None or isinstance(given, bool):
        return given
    if isinstance(given, int):
        return Decimal(given)
    if isinstance(given, float):
        # A float's last digits are noise, as in 0.1 + 0.2.
        return Decimal(f"{given + 0:.15g}") if math.isfinite(given) else str(given)
    if column.kind == "date" and given.count("-") == 2:
        with suppress(ValueError):
            return date.fromisoformat(given)
    return given


def _as_read(cell: Cell) -> Cell:
    """A written number is a number to the layout, and not its words."""
    is_number = isinstance(cell, WrittenCell) and isinstance(cell.typed, Decimal)
    return cell.model_copy(update={"value": 0}) if is_number else cell


def _of(name: str, key: str, language: str) -> str:
    return ": ".join(filter(None, [name, phrase(language, key)]))


def _shared_words(grid: Grid, column: Column, cells: Sequence[Cell], language: str) -> list[str]:
    """Those that would be in the note of each of its cells."""
    verdicts = {cell.verdict for cell in cells if cell.value is not None}
    if column.given or not verdicts:
        return []
    keys = ["head_quote", "unchecked"] if grid.quotes_only else ["unchecked"] * (verdicts == {"unchecked"})
    return [phrase(language, key) for key in keys]


def _note(layout: ColumnLayout, cell: Cell, period: str, shared: Sequence[str]) -> str:
    column, language = layout.column, layout.language

    def verdict(value: Value) -> str:
        words = (
            phrase(language, value.verdict) if value.verdict not in (None, "supported", "computed") else ""
        )
        reason = value.reason if value.verdict in FAILED else ""
        return "" if words in shared else with_details(words, [reason])

    status = status_words(column, cell, language)
    if cell.status == "conflict":
        values = (with_details(layout.in_full(v), [v.date, v.remark, verdict(v)]) for v in sides(cell))
        return f"{status}: {' / '.join(values)}"
    if cell.value is None:
        return "" if cell.status == "found" else with_details(status, [own_reason(column, cell), cell.remark])
    words = [status if cell.status == "computed" and not column.formula else "", verdict(cell)]
    words += [*layout.details(cell, period), *(also for also, _ in layout.other_dates(cell))]
    return "; ".join(filter(None, words))


def _distinct(names: Sequence[str]) -> list[str]:
    """A program finds a column by its name."""
    found: list[str] = []
    for name in names:
        own, number = name, 1
        while own and own in found:
            number += 1
            own = f"{name} ({number})"
        found.append(own)
    return found
