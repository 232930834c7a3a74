"""Calculated columns."""

from collections.abc import Sequence

from longdive.core.table.types import Cell, Column


def with_calculated(columns: Sequence[Column], cells: dict[str, Cell]) -> dict[str, Cell]:
    return cells
