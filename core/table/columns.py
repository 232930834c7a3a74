"""Reads and checks the columns that a user or a model asks for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

from pydantic import ValidationError

from longdive.core.errors import UsageError
from longdive.core.table.types import MOST_COLUMNS, Column, ColumnKind
from longdive.core.text.sanitize import one_line

MOST_NAME_CHARS = 200
MOST_DESCRIPTION_CHARS = 2000
MOST_CHOICES = 100
_TYPES = "text, number, date, boolean or choice(a,b,…)"
_CHOICE = re.compile(r"choice\s*\((.*)\)", re.IGNORECASE)
# The choices end at the first bracket that a colon, or nothing, follows.
_PARTS = re.compile(
    r"([^:]*)(?::\s*(choice\s*\(.*?\)\s*(?=:|$)|[^:]*)(?::(.*))?)?", re.IGNORECASE | re.DOTALL
)

AskedColumn = str | Column | Mapping[str, object]


def parse_column(text: str) -> Column:
    """From `NAME:TYPE:DESCRIPTION`, of which only the name is needed."""
    name, kind, description = _PARTS.findall(text)[0]
    if kind.startswith("="):
        kind, description = "", text.partition(":")[2]
    return checked_column(Column(name=name, type=kind, description=description))


def checked_column(column: Column) -> Column:
    """In its one spelling. A description that starts with `=` becomes the formula."""
    name, description, formula = map(one_line, (column.name, column.description, column.formula))
    if not name:
        raise UsageError("A column has no name. Write it as NAME:TYPE:DESCRIPTION.")
    called = f"The column {one_line(name, 40)!r}"
    if len(name) > MOST_NAME_CHARS or len(column.unit) > MOST_NAME_CHARS:
        raise UsageError(
            f"{called} has a name or unit of over {MOST_NAME_CHARS} characters. Say the rest in its description."
        )
    if max(map(len, (description, formula, column.type))) > MOST_DESCRIPTION_CHARS:
        raise UsageError(
            f"{called} has a type or description of over {MOST_DESCRIPTION_CHARS:,} characters. Shorten it."
        )
    if description.startswith("=") and not formula:
        description, formula = "", description
    is_typed = column.type.strip() and "type" in column.model_fields_set
    try:
        kind = checked_type(column.type if is_typed or not formula else "number")
    except UsageError as error:
        raise UsageError(f"{called}: {error}") from None
    if formula and not (formula := formula.removeprefix("=").strip()):
        raise UsageError(f"{called} has an empty formula. Write one such as =[profit] / [revenue].")
    return Column(name=name, type=kind, description=description, formula=formula, unit=one_line(column.unit))


def checked_type(text: str) -> str:
    """Exactly `text`, `number`, `date`, `boolean` or `choice(a,b)`. With none given, it is text."""
    text = one_line(text) or "text"
    if listed := _CHOICE.fullmatch(text):
        choices = [choice for choice in map(str.strip, listed[1].split(",")) if choice]
        if twice := repeated(choices):
            raise UsageError(f"{one_line(twice, 40)!r} is among its choices twice.")
        if not 2 <= len(choices) <= MOST_CHOICES:
            raise UsageError(f"A choice needs 2 to {MOST_CHOICES} values, as in choice(low,high).")
        return f"choice({','.join(choices)})"
    if text.lower() not in set(get_args(ColumnKind)) - {"choice"}:
        raise UsageError(
            f"{one_line(text, 40)!r} is not a type. Write NAME:TYPE:DESCRIPTION, with {_TYPES} as the type."
        )
    return text.lower()


def asked_columns(columns: Sequence[AskedColumn] | str) -> list[Column]:
    columns = [columns] if isinstance(columns, str) else columns
    check_column_count(len(columns))
    asked = [parse_column(c) if isinstance(c, str) else checked_column(_as_column(c)) for c in columns]
    if twice := repeated(column.name for column in asked):
        raise UsageError(f"Two columns are named {one_line(twice, 40)!r}. Give each its own name.")
    return asked


def check_column_count(count: int) -> None:
    if count > MOST_COLUMNS:
        raise UsageError(
            f"A table has at most {MOST_COLUMNS} columns, and this one would have {count:,}. Leave some out."
        )


def repeated(names: Iterable[str]) -> str | None:
    """The first that has come before, in any case."""
    seen = set()
    for name in names:
        if name.casefold() in seen:
            return name
        seen.add(name.casefold())
    return None


def _as_column(column: Column | Mapping[str, object]) -> Column:
    try:
        return Column.model_validate(column, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
        cause = one_line(": ".join([*map(str, fault["loc"]), fault["msg"]]), 100)
        raise UsageError(
            f"A column is NAME:TYPE:DESCRIPTION, or has `name`, `type` and `description` ({cause})."
        ) from None
