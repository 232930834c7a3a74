"""The columns of a table, found from where its cells stand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from longdive.adapters.documents.pdf.page import Page, Phrase, Piece, Row, rect_of
from longdive.adapters.documents.pdf.phrases import phrase_of
from longdive.adapters.documents.pdf.right_to_left import is_right_to_left

_SCRIPT = re.compile(r"\^\S+")
_FIGURE = re.compile(r"(?:[A-Z]{1,3}(?=[$€£¥]))?[\W\d]*\d[\W\d]*(?:[a-zA-Z]{1,3}\W*)?|[$€£¥]? ?[—–-]+ ?%?")
_YEAR = r"(?:1[89]|20)\d\d"
_PERIOD = re.compile(
    rf"\(?{_YEAR}(?: ?[-–/] ?\d{{2,4}})?[)*A-Za-z]{{0,2}}(?: ?\(\w\))*|\d\d?[./]\d\d?[./]\d{{2,4}}|{_YEAR}-\d\d-\d\d"
)

Cell = list[Piece]  # Its lines.
Line = list[list[Phrase]]  # What stands in each column.


def is_figure(text: str) -> bool:
    return len(text) < 50 and _FIGURE.fullmatch(_SCRIPT.sub("", text).strip()) is not None


def is_period(text: str) -> bool:
    return _PERIOD.fullmatch(_SCRIPT.sub("", text).strip()) is not None


def has_values(row: Row) -> bool:
    """Whether a row has figures beside its label, other than years and dates, which may name columns."""
    return any(is_figure(cell.text) and not is_period(cell.text) for cell in row[1:] or ())


@dataclass(eq=False)
class Column:
    left: float
    right: float
    rows: set[int] = field(default_factory=set)  # That have a cell in it.

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


@dataclass(eq=False)
class Table:
    columns: list[Column]
    header: list[Cell]  # Each is empty if the table has none.
    rows: list[list[Cell]]
    page: Page  # On which it ends.


def table_of(columns: list[Column], names: Line, rows: Sequence[Line], page: Page) -> Table:
    sample = " ".join(phrase.text for row in (names, *rows[:3]) for cell in row for phrase in cell)
    step = -1 if is_right_to_left(sample) else 1
    header, *cells = (
        [[Piece(phrase.text, page, rect_of(phrase)) for phrase in cell] for cell in row[::step]]
        for row in (names, *rows)
    )
    return Table(columns, header, cells, page)


def is_ruled_off(above: Row, row: Row, page: Page) -> bool:
    return any(
        above[0].y < rule.top < row[0].y and rule.left <= row[0].middle and rule.right >= row[-1].middle
        for rule in page.graphics.across
    )


def touched(columns: Sequence[Column], cell: Phrase) -> list[int]:
    left, right = cell.left + 0.5, cell.right - 0.5
    return [index for index, column in enumerate(columns) if column.left < right and left < column.right]


def nearest(columns: Sequence[Column], cell: Phrase) -> int:
    return min(
        range(len(columns)),
        key=lambda n: max(columns[n].left - cell.right, cell.left - columns[n].right),
    )


def columns_of(rows: Sequence[Row]) -> list[Column]:
    """Narrow cells go first, so that one which spans several columns does not fuse them."""
    cells = [(cell, number) for number, row in enumerate(rows) if len(row) > 1 for cell in row]
    columns: list[Column] = []
    for cell, number in sorted(cells, key=lambda pair: pair[0].right - pair[0].left):
        own = [columns[index] for index in touched(columns, cell)]
        rows_in = {number}.union(*(column.rows for column in own)) if len(own) > 1 else None
        if rows_in is not None and len(rows_in - {number}) < sum(
            len(column.rows - {number}) for column in own
        ):
            continue
        if len(own) == 1:
            column = own[0]
            if number not in column.rows:
                column.left, column.right = min(column.left, cell.left), max(column.right, cell.right)
                column.rows.add(number)
            continue
        edges = [cell.left, cell.right, *(edge for column in own for edge in (column.left, column.right))]
        columns = [column for column in columns if column not in own]
        columns.append(Column(min(edges), max(edges), rows_in or {number}))
    if not columns:
        return []
    columns.sort(key=lambda column: column.left)
    return _labels_together(_closed_up(columns, rows[0][0].size), rows)


def _closed_up(columns: list[Column], size: float) -> list[Column]:
    """A dash may stand just beyond the figures of its column, under their closing brackets."""
    closed = columns[:1]
    for column in columns[1:]:
        if column.left - (last := closed[-1]).right < 0.6 * size and last.rows.isdisjoint(column.rows):
            closed[-1] = Column(last.left, column.right, last.rows | column.rows)
        else:
            closed.append(column)
    return closed


def _labels_together(columns: list[Column], rows: Sequence[Row]) -> list[Column]:
    """A label that is indented or centred is still in the first column."""
    while len(columns) > 2 and columns[0].rows.isdisjoint(columns[1].rows):
        first, second = columns[:2]
        if any(is_figure(rows[number][0].text) for number in second.rows):
            break
        columns[:2] = [Column(first.left, second.right, first.rows | second.rows)]
    return columns


def split_at_columns(columns: Sequence[Column], cell: Phrase) -> list[Phrase]:
    """Neighbouring cells can stand so close that they were taken for one."""
    if len(cell.runs) < 2 or len(touched(columns, cell)) < 2:
        return [cell]
    groups = [[cell.runs[0]]]
    for before, run in pairwise(cell.runs):
        gap = run.left - before.right
        is_wide = gap > 0.4 * cell.size or (
            gap > 0.1 * cell.size
            and is_figure(run.text)
            and run is cell.runs[-1]
            and run.text[-1] != ","
            and not is_period(run.text)
        )
        if is_wide and not run.script:
            so_far, rest = phrase_of(groups[-1]), phrase_of([run])
            if nearest(columns, so_far) < nearest(columns, rest) and (
                gap > 0.4 * cell.size or _lines_up(columns[nearest(columns, rest)], rest)
            ):
                groups.append([])
        groups[-1].append(run)
    return list(map(phrase_of, groups))


def _lines_up(column: Column, cell: Phrase) -> bool:
    return min(abs(column.right - cell.right), abs(column.left - cell.left)) < 1
