"""How a refreshed table differs from the one that the earlier run published."""

from collections.abc import Iterator
from typing import NamedTuple

from longdive.core.table.cell_text import sides
from longdive.core.table.types import Cell, Column, Row, Table
from longdive.core.table.values import are_alike


class CellPair(NamedTuple):
    row: Row
    column: Column
    old: Cell
    new: Cell


def rows_only_in(table: Table, other: Table) -> list[Row]:
    """A steer that splits documents otherwise gives old ids to new rows, so the name counts too."""
    known = {(row.id, row.name) for row in other.rows}
    return [row for row in table.rows if (row.id, row.name) not in known]


def changed_cells(before: Table, now: Table) -> Iterator[CellPair]:
    """Of the rows that both have. A column that a steer has added was empty before."""
    was = {(row.id, row.name): row.cells for row in before.rows}
    for row in (row for row in now.rows if (row.id, row.name) in was):
        for column in now.columns:
            old, new = was[row.id, row.name].get(column.name), row.cells[column.name]
            if not _says_the_same(column, old, new) if old else sides(new):
                yield CellPair(row, column, old or Cell(), new)


def _says_the_same(column: Column, old: Cell, new: Cell) -> bool:
    before, now = sides(old), sides(new)
    if not (before or now):
        return old.status == new.status
    return len(before) == len(now) and all(
        any(one.value == other.value and are_alike(column, one, other) for other in now) for one in before
    )
