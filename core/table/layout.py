"""How a table is set out, in a report and in a sheet: what a header or a row says once, and how numbers are written."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median_high

from longdive.core.i18n import phrase
from longdive.core.table.cell_text import sides, with_details
from longdive.core.table.cell_units import cell_unit, is_counted
from longdive.core.table.types import Cell, Column, Table, Value
from longdive.core.table.values import digits_of, rounded, scale_words, shown_value

_MOST_DECIMALS = 6
_LARGE = 10_000
_BRACKETS = re.compile(r"(.+?) ?\(([^()]+)\)")


@dataclass(frozen=True)
class ColumnLayout:
    column: Column
    name: str
    language: str
    unit: str = ""  # It and the date are those that the header says.
    date: str = ""
    has_units: bool = False  # They differ, so each value needs its own.
    power: int = 0  # Of ten: 6 if its numbers are shown in millions.
    decimals: int | None = None  # In that scale. With None, each number has its own.
    is_amount: bool = False  # Its thousands are set apart, unlike those of a year or an id.

    def header(self, *more: str) -> str:
        scale = scale_words(self.language).get(self.power, "").strip()
        unit = f"{self.unit} {scale}".strip()
        said = [words for words in (unit, self.date) if words and not _says(self.name, words)]
        said += [phrase(self.language, "computed")] if self.column.formula else []
        return f"{self.name} ({'; '.join([*said, *more])})".strip() if said or more else self.name

    def in_ones(self) -> "ColumnLayout":
        return replace(self, power=0, decimals=self.decimals and max(0, self.decimals - self.power))

    def figure(self, value: Value) -> str:
        """As it stands under the header."""
        if self.has_units:
            return self.in_full(value)
        if isinstance(value.value, str) and value.unit:  # A bound is in no column's scale.
            return shown_value(value, self.language).removesuffix(value.unit).rstrip()
        return self._number(value) or shown_value(value.model_copy(update={"unit": ""}), self.language)

    def in_full(self, value: Value) -> str:
        """With its scale and its unit."""
        if not (self.power and (number := self._number(value))):
            return shown_value(value, self.language)
        return f"{number}{scale_words(self.language)[self.power]} {value.unit}".rstrip()

    def details(self, value: Value, period: str) -> list[str]:
        """What neither the header nor the row's period says of it."""
        stem = value.unit.removesuffix("s")
        is_said = self.has_units or stem == self.unit.removesuffix("s") or stem in value.remark
        is_dated = value.date.casefold() not in (self.date.casefold(), period.casefold())
        return ["" if is_said else value.unit, value.date if is_dated else "", value.remark]

    def other_dates(self, cell: Cell) -> list[tuple[str, Value]]:
        """In words, the values that a cell has for other dates than its own."""
        others = [] if cell.status == "conflict" else [value for value in cell.values if value.date]
        also = phrase(self.language, "cell_also")
        return [(f"{also} {with_details(self.in_full(value), [value.date])}", value) for value in others]

    def _number(self, value: Value) -> str:
        if (number := _exact(value)) is None or self.decimals is None:
            return ""
        decimals = max(self.decimals, _decimals([value], self.power))  # It may be none of the column's own.
        return digits_of(f"{number.scaleb(-self.power):{',' * self.is_amount}.{decimals}f}", self.language)


@dataclass(frozen=True)
class Layout:
    columns: list[ColumnLayout]
    periods: list[str]  # For each row, the date that most of its dated cells have.
    dated: list[str]  # The names of the columns that those speak for.

    @property
    def period_place(self) -> int:
        """Among the columns: after the given ones that open the table."""
        return next((n for n, own in enumerate(self.columns) if not own.column.given), 0)


def table_layout(table: Table, language: str) -> Layout:
    rows = [[row.cells[column.name] for column in table.columns] for row in table.rows]
    return lay_out(table.columns, rows, language)


def lay_out(columns: Sequence[Column], rows: Sequence[Sequence[Cell]], language: str) -> Layout:
    values = [[side for row in rows for side in sides(row[n])] for n in range(len(columns))]
    laid = [_column(column, own, language) for column, own in zip(columns, values, strict=True)]
    for n, own in enumerate(laid):  # Amounts in one unit are read side by side, so they share a scale.
        power = own.power and min(other.power for other in laid if other.power and other.unit == own.unit)
        laid[n] = replace(
            own, power=power, decimals=None if own.decimals is None else _decimals(values[n], power)
        )
    in_headers = [own.date for own in laid if own.date]
    if in_headers[1:] and len(set(in_headers)) == 1:
        laid = [replace(own, date="") for own in laid]
    dated = [n for n, own in enumerate(laid) if not own.date and any(value.date for value in values[n])]
    periods = [_period([row[n].date for n in dated if row[n].value is not None]) for row in rows]
    return Layout(laid, periods, [laid[n].name for n in dated] if any(periods) else [])


def _column(column: Column, values: Sequence[Value], language: str) -> ColumnLayout:
    # A few words among figures say nothing against the figures' unit.
    measured = [value for value in values if value.unit or not isinstance(value.value, str)]
    units = Counter(value.unit for value in (measured if 2 * len(measured) >= len(values) else values))
    has_units = len(units) > 1 and not all(map(is_counted, filter(None, units)))
    unit = next((unit for unit, n in units.items() if 2 * n > units.total() and not has_units), "")
    dates = {value.date for value in values} if values[1:] else set()
    own = ColumnLayout(column, column.name, language, unit, dates.pop() if len(dates) == 1 else "", has_units)
    if not (numbers := [abs(n) for value in values if (n := _exact(value)) is not None]):
        return own
    is_amount = any(value.unit or value.working for value in values) or any(float(n) % 1 for n in numbers)
    # Ids are about as long as each other, and are not round.
    is_id = len({n.adjusted() for n in numbers}) == 1 and any(int(n) % 100 for n in numbers)
    own = replace(own, is_amount=is_amount or (max(numbers) >= _LARGE and not (column.given or is_id)))
    # A bound is a text, which no sheet can scale.
    may_scale = own.is_amount and len(numbers) == len(values) and not column.given
    power = _power(values, median_high(numbers), language) if may_scale else 0
    if column.kind == "number" and not column.given and (named := _BRACKETS.fullmatch(column.name)):
        # The header names the scale in which it shows the numbers, which need not be the one in the column's name.
        asked = cell_unit(named[2])
        if asked.scale != 1 or (power and asked.name == unit):
            own = replace(own, name=named[1], unit=unit if any(units) else asked.name)
    is_even = (power or not has_units) and _decimals(values, power) <= _MOST_DECIMALS and max(numbers) < 1e18
    return replace(own, power=power, decimals=_decimals(values, power)) if is_even else own


def _exact(value: Value) -> Decimal | None:
    held = value.value
    if isinstance(held, bool | str) or held is None or not math.isfinite(held):
        return None
    return Decimal(held if isinstance(held, int) else f"{held + 0:.15g}")


def _decimals(values: Sequence[Value], power: int) -> int:
    """As many as lose no quoted digit. The result of arithmetic is rounded."""

    def needed(value: Value, number: Decimal) -> int:
        if value.working and not power:
            number = Decimal(repr(rounded(float(number)))) if abs(number) < _LARGE else Decimal(0)
        return -int(number.scaleb(-power).normalize().as_tuple().exponent)

    return max([0, *(needed(value, number) for value in values if (number := _exact(value)))])


def _power(values: Sequence[Value], middle: Decimal, language: str) -> int:
    """The largest scale that needs at most two decimals, or else the smallest if it needs three."""
    powers = [power for power in scale_words(language) if middle >= max(10**power, 10**6)]
    fitting = [power for power in powers if _decimals(values, power) <= (3 if power == powers[0] else 2)]
    return max(fitting, default=0)


def _period(dates: Sequence[str]) -> str:
    stated = [date for date in dates if date]
    return next((date for date, n in Counter(stated).items() if 2 * n > len(stated)), "")


def _says(name: str, words: str) -> bool:
    """Whether a column's name already has this unit or date."""
    if len(words) == 1:
        return f"({words})" in name if words.isalnum() else words in name
    return re.search(rf"(?<![\w/]){re.escape(words)}(?![\w/])", name, re.IGNORECASE) is not None
