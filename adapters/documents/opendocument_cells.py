"""The cells of an OpenDocument table, in which one row or cell may stand for thousands that are like it."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import product

from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.number_formats import iso_date, shown
from longdive.adapters.documents.office import name_of
from longdive.adapters.documents.opendocument_styles import Styles
from longdive.adapters.documents.sheets import Area, Sheet, check_cell_count

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_LAST_COLUMN = 16_384
_GROUPS = re.compile(r"table-(?:header-)?(?:row|column)(?:s|-group)")

CellText = Callable[[Element, dict[str, str]], str]  # Of a cell, given its style.


def grid(table: Element, styles: Styles, text_of: CellText) -> Sheet:
    sheet, column_styles = Sheet(), list[str | None]()
    for column in _members(table, "table-column"):
        count = min(_count(column, "columns-repeated"), _LAST_COLUMN - len(column_styles))
        if _is_hidden(column):
            sheet.hidden_columns.update(range(len(column_styles), len(column_styles) + count))
        column_styles += [column.get(f"{_TABLE}default-cell-style-name")] * count
    top = 0
    for row in _members(table, "table-row"):
        height, left, is_bold, size = _count(row, "rows-repeated"), 0, True, sheet.size
        for cell in row:
            width = _count(cell, "columns-repeated")
            if name_of(cell) == "table-cell" and (len(cell) or len(cell.attrib) > (width > 1)):
                name = cell.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name")
                style = styles.of("table-cell", name or next(iter(column_styles[left : left + 1]), None))
                if (text := _value(cell, style, styles, text_of, sheet)).strip():
                    _put(sheet, cell, text, range(top, top + height), range(left, left + width))
                    is_bold &= style.get("font-weight") == "bold"
            left += width
        if sheet.size > size and is_bold:
            sheet.header_rows.add(top)
        if _is_hidden(row):
            sheet.hidden_rows.update(range(top, top + (height if sheet.size > size else min(height, 1000))))
        top += height
    return sheet


def _put(sheet: Sheet, cell: Element, text: str, rows: range, columns: range) -> None:
    check_cell_count(sheet.size + len(rows) * len(columns))
    for row, column in product(rows, columns):
        sheet.put(row, column, text)
    height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
    if height * width > 1:
        sheet.merged.append(Area(rows[0], columns[0], rows[0] + height - 1, columns[0] + width - 1))


def _members(parent: Element, name: str) -> Iterator[Element]:
    for child in parent:
        if name_of(child) == name:
            yield child
        elif _GROUPS.fullmatch(name_of(child)):
            yield from _members(child, name)


def _count(element: Element, name: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{name}", 1)), 1)


def _is_hidden(line: Element) -> bool:
    return line.get(f"{_TABLE}visibility", "visible") != "visible"


def _value(cell: Element, style: dict[str, str], styles: Styles, text_of: CellText, sheet: Sheet) -> str:
    """The text that is saved with a number is rounded, and has its writer's decimal mark."""
    kind, formula = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_TABLE}formula")
    text, has_text = text_of(cell, style), any("".join(line.itertext()) for line in cell.iterchildren("{*}p"))
    if formula and not kind and cell.find("{*}p") is None:
        sheet.unsaved_formulas += 1
        return re.sub(r"^\w+:|\[\.|(?<=:)\.|\]", "", formula)
    if has_text and (not text or text.startswith(("#", "Err:"))):  # Struck out, or an error.
        return text
    form = style.get("data-style-name")
    if kind in ("float", "percentage", "currency") and (saved := cell.get(f"{_OFFICE}value")):
        # The currency of the writer's own country may be named only in the text.
        sign = re.sub(r"[\d\s.,'’()+−-]", "", text) if kind == "currency" else ""
        currency = cell.get(f"{_OFFICE}currency", sign)
        unit = "0%" if kind == "percentage" else f'0 "{currency}"'
        text = shown(float(saved), styles.number_code(form, currency) or unit)
        sheet.hidden_values += not text
    elif kind == "date" and (styles.names_a_day(form) or not text):
        saved = cell.get(f"{_OFFICE}date-value", "")
        text = iso_date(datetime.fromisoformat(saved)) if re.match(r"(?!0000)\d{4}-", saved) else text
    elif kind == "boolean":
        text = str(cell.get(f"{_OFFICE}boolean-value") == "true")
    return text if text or has_text else cell.get(f"{_OFFICE}string-value", "")
