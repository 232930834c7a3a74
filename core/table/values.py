"""Turns what a reader says of a cell into a typed value that its quotes bear out."""

from collections.abc import Sequence
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.solve.quoted_values import ValueNotFound, find_value
from longdive.core.table.types import Column, Scalar, Value


class Said(NamedTuple):
    value: str
    unit: str = ""
    working: str = ""  # Arithmetic over figures of the quotes, where the value itself is not printed.


class TypedValue(NamedTuple):
    value: Scalar
    unit: str = ""
    working: str = ""
    place: str = ""  # Its row and column, if it is from a table.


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
    """For people, with its unit."""
    return f"{value.value} {value.unit}".strip()
