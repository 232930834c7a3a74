"""A table as a sheet: each value alone in its cell, and what else must be known in the header or beside it."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal

from longdive.client.exports.sheets.types import Grid, Mark, Sheet, Slot, Typed, WrittenCell
from longdive.core.i18n import phrase
from longdive.core.table.cell_claims import is_dropped
from longdive.core.table.cell_text import sides, with_details
from longdive.core.table.types import Cell, Column, Table, Value
from longdive.core.table.values import shown_value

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
    columns = [Column(name=heading, given=True), *table.columns]
    return Grid(phrase(language, "table_heading"), columns, rows, notes, table.quotes_only)


def table_sheet(grid: Grid, language: str, lines: Sequence[Sequence[int]] = ()) -> Sheet:
    """`lines` has, by row and column, the line of the evidence that a cell links to."""
    parts: list[tuple[str, list[Slot]]] = []
    for index, column in enumerate(grid.columns):
        cells = [row[index] for row in grid.rows]
        links = [row[index] for row in lines] or [0] * len(cells)
        parts += _columns(grid, column, cells, links, language)
        if not index and any(grid.row_notes):
            name = f"{phrase(language, 'head_row')}: {phrase(language, 'head_note')}"
            parts.append((name, [Slot(note or None, "doubted" if note else "") for note in grid.row_notes]))
    header = _distinct([name for name, _ in parts])
    return Sheet(grid.title, header, list(zip(*(slots for _, slots in parts), strict=True)))


def value_slot(value: Value, column: Column, mark: Mark = "", line: int = 0) -> Slot:
    if isinstance(value, WrittenCell):
        is_amount = isinstance(value.typed, Decimal) and not str(value.value).isdigit()
        return Slot(value.typed, mark, line, is_amount=is_amount)
    typed = _typed(value, column)
    is_amount = isinstance(typed, Decimal) and not column.given and bool(value.unit or abs(typed) >= 10_000)
    return Slot(typed, mark, line, is_amount=is_amount)


def status_words(cell: Cell, language: str) -> str:
    if is_dropped(cell):
        return phrase(language, "cell_dropped")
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


def _columns(
    grid: Grid, column: Column, cells: Sequence[Cell], lines: Sequence[int], language: str
) -> Iterator[tuple[str, list[Slot]]]:
    """The values, then their units, dates and notes where the header cannot say them for all."""
    filled = [cell for cell in cells if cell.value is not None]
    # A written cell that stays text has its unit and its date in its own words.
    typed = [c for c in filled if not (isinstance(c, WrittenCell) and isinstance(c.typed, str))]
    units, dates = {cell.unit for cell in typed}, {cell.date for cell in typed}
    if len(typed) < len(filled):  # So the header speaks for none of them.
        dates.add("")
        units |= {""} if len(typed) * 2 < len(filled) else set()
    said = [words for some in (units, dates) if len(some) == 1 for words in some if words]
    said = [words for words in said if not _says(column.name, words)]
    shared = []  # The words that would be in every cell's note.
    if not column.given and filled:
        shared += [phrase(language, "computed")] if column.formula else []
        if grid.quotes_only or all(cell.verdict == "unchecked" for cell in filled):
            shared.append(phrase(language, "unchecked"))
        said += [phrase(language, "head_quote")] if grid.quotes_only else []
    name = f"{column.name} ({'; '.join([*said, *shared])})".strip() if said or shared else column.name
    marks: list[Mark] = ["" if column.given or (grid.quotes_only and c.value) else mark_of(c) for c in cells]
    yield name, [value_slot(c, column, mark, line) for c, mark, line in zip(cells, marks, lines, strict=True)]

    def beside(key: str) -> str:
        return ": ".join(filter(None, [column.name, phrase(language, key)]))

    if len(units) > 1:
        yield beside("head_unit"), [Slot(cell.unit or None) for cell in cells]
    if len(dates) > 1:
        yield beside("head_date"), [Slot(cell.date or None) for cell in cells]
    notes = [] if column.given else [_note(cell, shared, language) for cell in cells]
    if any(notes):
        slots = [Slot(note or None, mark if note else "") for note, mark in zip(notes, marks, strict=True)]
        yield beside("head_note"), slots


def _says(name: str, words: str) -> bool:
    """Whether a column's name already has this unit or date."""
    if len(words) == 1:
        return f"({words})" in name if words.isalnum() else words in name
    return re.search(rf"(?<![\w/]){re.escape(words)}(?![\w/])", name) is not None


def _note(cell: Cell, shared: Sequence[str], language: str) -> str:
    def verdict(value: Value) -> str:
        return phrase(language, value.verdict) if value.verdict and value.verdict != "supported" else ""

    if cell.status == "conflict":
        values = " / ".join(
            with_details(shown_value(side, language), [side.date, side.remark, verdict(side)])
            for side in sides(cell)
        )
        return f"{status_words(cell, language)}: {values}"
    words = ["" if cell.status == "found" else status_words(cell, language)]
    words += [verdict(cell)] if cell.value is not None else []
    return "; ".join(dict.fromkeys(word for word in [*words, cell.remark] if word and word not in shared))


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
