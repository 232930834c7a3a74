"""Turns what a reader says of a cell into a typed value that its quotes bear out."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.i18n import phrase
from longdive.core.solve.quoted_values import ValueNotFound, find_value
from longdive.core.table.arithmetic import tidy
from longdive.core.table.types import Column, Scalar, Value

_LARGE, _VAST = 1e6, 1e18


class NoValue(ValueNotFound):
    """The reader only said that there is none, so there is nothing to mend."""


class Said(NamedTuple):
    value: str
    unit: str = ""
    working: str = ""  # Arithmetic over figures of the quotes, where the value itself is not printed.


class TypedValue(NamedTuple):
    value: Scalar
    unit: str = ""
    working: str = ""
    place: str = ""  # Its row and column, if it is from a table.
    remark: str = ""  # What code noticed that a user of the value must know.


def read_value(column: Column, said: Said, snapshot: Snapshot, spans: Sequence[Span]) -> TypedValue:
    """Raises ValueNotFound, whose message tells the reader what to mend."""
    if column.kind != "number":
        return TypedValue(said.value.lower() == "yes" if column.kind == "boolean" else said.value)
    faults = []
    for span in spans:
        try:
            found = find_value(said.value, snapshot, span)
        except ValueNotFound as error:
            faults.append(error)
        else:
            return TypedValue(found.number, said.unit, place=found.cell)
    raise faults[0]


def are_alike(column: Column, one: Value, other: Value) -> bool:
    """Whether two values say the same, though one may be rounded or in another unit."""
    return one.value == other.value


def shown_value(value: Value, language: str = "en") -> str:
    """For people, with its unit. It is empty where there is no value."""
    held = value.value
    if isinstance(held, bool):
        return phrase(language, "yes" if held else "no")
    if held is None:
        return ""
    if isinstance(held, str):
        text = held
    elif value.unit or value.working or held % 1 or (abs(held) >= _LARGE and held % 1000 == 0):
        text = _shown_number(held, language)
    else:  # It may be a year, a postcode or an id.
        text = str(int(held))
    return f"{text}{'' if value.unit.startswith('%') else ' '}{value.unit}" if value.unit else text


def _shown_number(number: float, language: str) -> str:
    exact, word = Decimal(repr(tidy(number))), ""
    for scale in (
        reversed(phrase(language, "scale_words").split(";")) if _LARGE <= abs(number) < _VAST else ()
    ):
        power, name = scale.split("=")
        scaled = exact.scaleb(-int(power)).normalize()
        if abs(scaled) >= 1 and (scaled * 100) % 1 == 0:
            exact, word = scaled, name
            break
    _, thousands, _, _, _, point, _ = phrase(language, "number_sample")
    digits = f"{exact:,f}" if 1e-9 <= abs(exact) < _VAST or not exact else f"{exact:e}"
    return digits.translate({ord(","): thousands, ord("."): point}) + word
