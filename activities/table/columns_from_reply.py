"""Turns the columns that a planner proposes into a table's."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdive.core.errors import UnusableReply, UsageError
from longdive.core.table.columns import checked_type
from longdive.core.table.formulas import check_formulas
from longdive.core.table.plan import CONDITION
from longdive.core.table.types import MOST_COLUMNS, Column
from longdive.core.text.sanitize import one_line


class NewColumn(BaseModel):
    name: str
    type: str = "text"
    description: str = ""
    formula: str = ""
    unit: str = ""
    search: str = ""


def make_columns(proposed: Sequence[NewColumn], fixed: Sequence[Column]) -> list[Column]:
    """`fixed` are the user's. A model may say how one is calculated, and add only the inputs that this needs."""
    try:
        new = {column.name.casefold(): column for column in map(_column, proposed) if column.name}
        new.pop(CONDITION.casefold(), None)
        columns = [_completed(column, new.pop(column.name.casefold(), None)) for column in fixed]
        formulas = " ".join(column.formula for column in columns).casefold()
        is_open = all(column.given for column in fixed)
        columns += [column for name, column in new.items() if is_open or f"[{name}]" in formulas]
        check_formulas(columns)
    except UsageError as error:
        raise UnusableReply(str(error)) from None
    if all(column.given for column in columns) or len(columns) > MOST_COLUMNS:
        raise UnusableReply(f"Give from 1 to {MOST_COLUMNS - sum(c.given for c in fixed)} `columns` to fill.")
    return columns


def searches_of(proposed: Sequence[NewColumn], columns: Sequence[Column]) -> dict[str, str]:
    said = {_name(new).casefold(): one_line(new.search, 150) for new in proposed}
    return {column.name: words for column in columns if (words := said.get(column.name.casefold()))}


def _name(new: NewColumn) -> str:
    return one_line(new.name, 200)


def _column(new: NewColumn) -> Column:
    formula = one_line(new.formula, 2000).lstrip("= ")
    return Column(
        name=_name(new),
        type="number" if formula else checked_type(new.type or "text"),
        description=one_line(new.description, 2000),
        formula=formula,
        unit=one_line(new.unit, 30) if formula else "",
    )


def _completed(own: Column, proposed: Column | None) -> Column:
    if own.given or not proposed:
        return own
    formula = own.formula or (proposed.formula if own.kind == "number" else "")
    description = own.description or proposed.description
    unit = own.unit or (proposed.unit if formula else "")
    return own.model_copy(update={"formula": formula, "description": description, "unit": unit})
