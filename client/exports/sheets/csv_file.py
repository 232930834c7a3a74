"""Tables as CSV that Excel opens with its accents, and in which no text is taken for a formula."""

import csv
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from io import StringIO

from longdive.client.exports.sheets.table_sheet import table_sheet
from longdive.client.exports.sheets.types import Grid, Typed
from longdive.core.text.sanitize import printable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")


def sheet_text(text: str) -> str:
    """Without control characters, and with one kind of line break."""
    if text.isprintable():
        return text
    return re.sub("\r\n?|[\x0b\x0c\x1c-\x1f\x85]", "\n", re.sub("[\ufffe\uffff]", "", printable(text)))


def looks_like_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None


def tables_csv(grids: Sequence[Grid], language: str) -> bytes:
    """Several follow each other, with an empty line between them. Each written one is then under its title."""
    lines: list[Sequence[Typed]] = []
    for grid in grids:
        sheet = table_sheet(grid, language)
        lines += [[]] if lines else []
        lines += [[grid.title]] if grids[1:] and grid.is_written else []
        lines += [sheet.header, *([slot.value for slot in row] for row in sheet.rows)]
    output, width = StringIO(), max(map(len, lines))
    csv.writer(output).writerows([*map(_field, line), *[""] * (width - len(line))] for line in lines)
    return output.getvalue().encode("utf-8-sig")


def _field(value: Typed) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "TRUE" if value else "FALSE"
        case Decimal():
            return f"{value:f}"
        case date():
            return value.isoformat()
    text = sheet_text(value)
    return f"'{text}" if looks_like_formula(text) else text
