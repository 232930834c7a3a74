"""Makes named rows and typed columns of the list in a user's file."""

import math
import re
from collections.abc import Sequence
from itertools import count, pairwise

from pydantic import BaseModel

from longdive.core.errors import StepFailed
from longdive.core.table.given_values import decimal_marks, typed_column
from longdive.core.table.plan import GivenRow, TableRequest
from longdive.core.text.sanitize import one_line, printable

_COUNTER = re.compile(r"#|(?:s|sl|sr|lfd)?\W*(?:no|nr|n°|№|num|number)\.?|id|index|row|rank", re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|totale|totaal|合计|合計)?:?", re.IGNORECASE)


class RowList(BaseModel):
    """As the file has it. All its lines are equally long."""

    header: list[str]  # Empty if it has none.
    lines: list[list[str]]
    delimiter: str = ""  # Empty for a workbook.
    sheet: str = ""  # Its name, if the file has others.
    remarks: list[str] = []  # On what is left out.


def request_from(listed: RowList) -> TableRequest:
    """Raises StepFailed with the cause alone."""
    lines = [line for raw in listed.lines if any(line := [printable(cell).strip() for cell in raw])]
    header = listed.header or [""] * len(lines[0] if lines else ())
    marks = decimal_marks(zip(*lines, strict=True), listed.delimiter)
    if len(lines) > 2 and _is_a_total(lines, marks):
        lines.pop()
    if not lines:
        raise StepFailed("it has a header and no rows")
    cells = list(zip(*lines, strict=True))
    naming = _naming_column(header, cells)
    # Lines that were numbered ahead, and never filled.
    lines = [line for line in lines if any(line[naming:])]
    if nameless := next((line for line in lines if not line[naming]), None):
        others = one_line(", ".join(filter(None, nameless)), 60)
        where = repr(one_line(header[naming], 40)) if header[naming] else "the first column"
        raise StepFailed(f"the row with {others!r} has no name in {where}; name it or delete it")
    request, names = TableRequest(row_heading=header[naming]), _own_names(header, naming)
    request.rows = [GivenRow(name=one_line(line[naming])) for line in lines]
    for at, texts in enumerate(zip(*lines, strict=True)):
        # Neither an empty column with no name nor a program's numbering of the lines is the user's.
        if at != naming and (header[at] or (at > naming and any(texts))):
            column, values = typed_column(names[at], texts, marks)
            request.columns.append(column)
            for row, text in zip(request.rows, texts, strict=True):
                if text:
                    row.values[column.name] = values[text]
    return request


def _naming_column(header: Sequence[str], cells: Sequence[Sequence[str]]) -> int:
    """The first, unless it only numbers the lines and a column of words follows."""
    if not any(cells[0]):
        return next(at for at, texts in enumerate(cells) if any(texts))
    texts = [text.removesuffix(".") for text in cells[0] if text]
    if not all(text.isdecimal() and len(text) < 20 for text in texts):
        return 0
    numbers = list(map(int, texts))
    counts_up = numbers[0] <= 1 and all(one < later for one, later in pairwise(numbers))
    if not (counts_up or _COUNTER.fullmatch(header[0])):
        return 0
    return next((at for at, texts in enumerate(cells) if _are_words(texts)), 0)


def _are_words(texts: Sequence[str]) -> bool:
    return any(map(str.isalpha, "".join(texts))) and typed_column("", texts)[0].type == "text"


def _is_a_total(lines: Sequence[Sequence[str]], marks: str) -> bool:
    """Whether the last line adds up the others. Its name alone could be a company's."""
    if not _TOTAL.fullmatch(lines[-1][0]):
        return False
    for texts in zip(*lines, strict=True):
        column, values = typed_column("", texts, marks)
        if column.type == "number" and texts[-1]:
            *parts, whole = (float(values[text]) for text in texts if text)
            if len(parts) > 1 and math.isclose(sum(parts), whole):
                return True
    return False


def _own_names(header: Sequence[str], naming: int) -> dict[int, str]:
    """By column. A blank heading gets its number, and one that has come before gets "(2)"."""
    names = {naming: header[naming]}
    headed, taken = {name.casefold() for name in header}, {header[naming].casefold()}
    for at, heading in enumerate(header):
        if at not in names:
            name = first = heading or f"Column {at + 1}"
            numbers = count(2)
            while name.casefold() in taken or (name != heading and name.casefold() in headed):
                name = f"{first} ({next(numbers)})"
            names[at] = name
            taken.add(name.casefold())
    return names
