"""Excel: each visible sheet as a table under its name, with the values that Excel last calculated."""

import re
import warnings
from contextlib import closing
from datetime import datetime, time
from io import BytesIO
from typing import Any

from openpyxl import load_workbook

from longdive.adapters.documents import office
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.sheets import write_rows
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document

_LITERAL = re.compile(r'"[^"]*"|\\.')
_CURRENCY = re.compile(r"\[\$([^\]-]*)|([$€£¥])")

# It warns of each feature that it would lose on saving.
warnings.filterwarnings("ignore", module="openpyxl")


def read(document: RawDocument) -> list[Document]:
    builder, has_values = SnapshotBuilder(document.url), False
    with office.opened(document.data, "Excel", ".xlsx") as archive:
        about = office.describe(archive, document.url)
        book = load_workbook(BytesIO(document.data), read_only=True, data_only=True, keep_links=False)
        with closing(book):
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs state a wrong size.
                    builder.heading(sheet.title, 2)
                    before = builder.length
                    write_rows(([_shown(cell) for cell in row] for row in sheet.rows), builder)
                    has_values |= builder.length > before
    if not has_values:
        raise StepFailed("its sheets are empty")
    about.title = about.title or builder.file_name
    return [builder.finish(about)]


def _shown(cell: Any) -> str:
    """A value with the percent sign or currency that its format gives it, and all its digits."""
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    form = cell.number_format or ""
    if "%" in form:
        return f"{value * (100 if '%' in _LITERAL.sub('', form) else 1):.15g}%"
    if re.fullmatch("00+", form) and isinstance(value, int):
        return str(value).zfill(len(form))
    currency = _CURRENCY.search(form)
    return f"{currency[1] or currency[2] or '' if currency else ''}{value:.15g}"
