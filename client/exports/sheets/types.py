"""A table of either kind, and the sheets that are made of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from longdive.core.table.types import Cell, Column

Typed = bool | Decimal | date | str | None
Mark = Literal["", "empty", "computed", "doubted", "unsupported", "heading"]


class WrittenCell(Cell):
    """One of a table that a model wrote. Its `value` is its words."""

    typed: Typed = None


@dataclass
class Grid:
    """The first column names the rows."""

    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    labels: list[str]  # Of its rows.
    row_notes: list[str] = field(default_factory=list)
    quotes_only: bool = False
    is_written: bool = False  # By a model, in the report's text.


class Slot(NamedTuple):
    """A cell of a sheet."""

    value: Typed = None
    mark: Mark = ""
    line: int = 0  # Of the sheet of evidence, counted from 1.
    url: str = ""
    is_amount: bool = False  # Its thousands are set apart, unlike those of a year or an id.
    decimals: int | None = None  # That it shows. With None, those that it has.
    power: int = 0  # Of ten, in which it is shown.


class Sheet(NamedTuple):
    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[Slot]]
    widths: Sequence[int] = ()  # In letters. With none, they fit the rows.
    frozen_columns: int = 1
    has_filter: bool = True
