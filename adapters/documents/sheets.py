"""Cells as people lay them out, written as tables in which each row can be quoted alone."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.sheet_layout import Row, Table, line_of, spread, table_of, tables_in
from longdive.core.errors import StepFailed

MAX_CELLS = 2_000_000
_MAX_TITLE_CHARS = 120


class Area(NamedTuple):
    """Both ends are inside it."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Sheet:
    name: str = ""
    cells: dict[int, dict[int, str]] = field(default_factory=dict)  # The filled ones, by row and column.
    merged: list[Area] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    header_rows: set[int] = field(default_factory=set)  # Bold throughout, or marked as a table's header.
    hidden_values: int = 0  # Their number format shows nothing.
    unsaved_formulas: int = 0
    size: int = 0

    def put(self, row: int, column: int, text: str) -> None:
        if text and not text.isspace():
            self.cells.setdefault(row, {})[column] = text
            self.size += 1
            check_cell_count(self.size)


def check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise StepFailed(f"it has more than {MAX_CELLS:,} cells in one table; split it")


def sheet_of(given: Iterable[Sequence[str]], most_rows: int | None = None) -> Sheet:
    sheet = Sheet()
    for number, row in enumerate(given):
        if filled := {column: cell for column, cell in enumerate(row) if cell.strip()}:
            sheet.cells[number] = filled
            sheet.size += len(filled)
            check_cell_count(sheet.size)
            if len(sheet.cells) == most_rows:
                break
    return sheet


def write_sheet(sheet: Sheet, builder: SnapshotBuilder) -> None:
    """Under its name, if it has one."""
    say_what_is_missing(sheet, builder)
    if not (rows := visible_rows(sheet)):
        return
    builder.heading(sheet.name, 2)
    tables = list(tables_in(rows))
    titles = [_title(table) for table in tables]
    # A heading goes with every quote under it, so a table with no title would get its neighbour's.
    has_headings = len(tables) > 1 and all(titles)
    for table, title in zip(tables, titles, strict=True):
        _write(table, builder, title if has_headings else None)


def write_table(sheet: Sheet, builder: SnapshotBuilder) -> None:
    """For cells that are known to be one table, as on a slide."""
    if rows := visible_rows(sheet):
        _write(table_of(rows), builder)


def in_a_line(sheet: Sheet) -> str:
    """A table that lies in a cell of another, with each value after the name of its column."""
    if not (rows := visible_rows(sheet)):
        return ""
    titles, header, body = table_of(rows)
    lines = [
        ", ".join(f"{header[c]}: {cell}" if c in header else cell for c, cell in sorted(row.cells.items()))
        for row in body
    ]
    return f"({'; '.join([*map(line_of, titles), *(lines or [line_of(Row(header))])])})"


def leave_hidden_sheet(name: str, builder: SnapshotBuilder) -> None:
    builder.leave_unread(f'the sheet "{name}" is hidden, so it is left out; unhide it to have it read')


def say_what_is_missing(sheet: Sheet, builder: SnapshotBuilder) -> None:
    filled_columns = (
        {column for row in sheet.cells.values() for column in row} if sheet.hidden_columns else ()
    )
    counts = {
        "row": len(sheet.hidden_rows & sheet.cells.keys()),
        "column": len(sheet.hidden_columns.intersection(filled_columns)),
        "value": sheet.hidden_values,
    }
    if hidden := [_counted(count, f"hidden {noun}") for noun, count in counts.items() if count]:
        builder.leave_unread(
            f'the sheet "{sheet.name}" is read without its {" and ".join(hidden)}; unhide what should be read'
        )
    if sheet.unsaved_formulas:
        builder.leave_unread(
            f'the sheet "{sheet.name}" has {_counted(sheet.unsaved_formulas, "formula")} with no saved value; '
            "open the file in a spreadsheet program and save it"
        )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def visible_rows(sheet: Sheet) -> list[Row]:
    """A cell that is merged downward is in each of its rows. Hidden rows and columns leave no gap."""
    hidden = sorted(sheet.hidden_columns)
    numbers = sorted(sheet.cells.keys() - sheet.hidden_rows)
    rows = {
        number: Row(dict(sheet.cells[number]), stands_out=number in sheet.header_rows) for number in numbers
    }
    last_column, size = max(map(max, sheet.cells.values()), default=0), sheet.size
    for top, left, bottom, right in sheet.merged:
        if not (text := sheet.cells.get(top, {}).get(left)):
            continue
        covered = numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]
        right = min(right, last_column)
        check_cell_count(size := size + max(len(covered), 1) * (right - left + 1) - 1)
        shown = [column for column in range(left, right + 1) if column not in sheet.hidden_columns]
        for number in covered if shown else ():
            row = rows[number]
            for column in shown[1:]:  # A merge may cover old values, which no one sees.
                row.cells.pop(column, None)
            row.cells[shown[0]] = text
            row.is_merged_upward |= number > covered[0]
            if len(shown) > 1:
                row.spans[shown[0]] = shown[-1]

    def moved(column: int) -> int:
        return column - bisect_left(hidden, column)

    hidden_rows, previous = sorted(sheet.hidden_rows), None
    for number, row in rows.items():
        place = number - bisect_left(hidden_rows, number)
        row.follows_gap, previous = previous is not None and place > previous + 1, place
        if hidden:
            row.cells = {moved(c): cell for c, cell in row.cells.items() if c not in sheet.hidden_columns}
            row.spans = {moved(first): moved(last) for first, last in row.spans.items()}
    return [row for row in rows.values() if row.cells]


def _title(table: Table) -> Row | None:
    """Of the lines above a table, the first of those that stand closest to it."""
    opening = [row for index, row in enumerate(table.titles) if row.follows_gap or not index]
    return opening[-1] if opening and len(line_of(opening[-1])) <= _MAX_TITLE_CHARS else None


def _write(table: Table, builder: SnapshotBuilder, heading: Row | None = None) -> None:
    for row in table.titles:
        if row is heading:
            builder.heading(line_of(row), 3)
        else:
            builder.paragraph(line_of(row).lstrip("# "))
    filled = {column for row in table.body for column in row.cells}
    # A name that is merged over empty columns needs only one.
    named = {name for column, name in table.header.items() if column in filled}
    columns = sorted(filled | {column for column, name in table.header.items() if name not in named})
    check_cell_count(len(table.body) * len(columns) // 5)
    lines = [table.header]
    for row in table.body:
        # A merged value holds for each of its columns. A merged label, such as "Total", is said once.
        if row.spans and len(row.cells) > 1:
            row = Row(row.cells, {first: last for first, last in row.spans.items() if first != columns[0]})
            lines.append(spread(row))
        else:
            lines.append(row.cells)
    if len(table.body) + bool(table.header) > 1:
        builder.table([[line.get(column, "") for column in columns] for line in lines])
    else:
        only = table.body[0].cells if table.body else table.header
        builder.paragraph(", ".join(only[column] for column in sorted(only)).lstrip("# "))
