"""Tables and their evidence as an Excel workbook."""

import re
from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from io import BytesIO
from itertools import chain
from typing import Any

import xlsxwriter

from longdive.client.exports.sheets.csv_file import looks_like_formula, sheet_text
from longdive.client.exports.sheets.evidence_sheets import EvidenceSheets
from longdive.client.exports.sheets.table_sheet import table_sheet
from longdive.client.exports.sheets.types import Grid, Sheet, Slot
from longdive.core.errors import UsageError
from longdive.core.i18n import is_right_to_left, phrase
from longdive.core.report.types import Report
from longdive.core.text.languages import written_language
from longdive.core.text.sanitize import one_line

# Excel's limits. It counts text in UTF-16.
_MOST_LINES = 1_048_576
_MOST_UNITS = 32_767
_MOST_DIGITS = 15
_MOST_LINKS = 65_530
_MOST_URL_CHARS = 2000
_NAME_UNITS = 31
_FIRST_DAY = date(1900, 3, 1)

_NARROWEST, _UNWRAPPED, _WIDEST, _WIDEST_NAME, _WIDEST_HEADER = 12, 36, 64, 36, 30
_BUTTON = 2  # Of a filter, in letters.
_LINE_POINTS, _TALLEST_LINES = 15, 27
_A4, _WIDEST_PAGE = 9, 310
_WIDE = re.compile("[\u2e80-\ud7ff\uff00-\uff60]")
_MARKS: dict[str, dict[str, object]] = {
    "": {},
    "heading": {"bold": True, "bg_color": "#DDE6EE", "bottom": 1, "bottom_color": "#1F5A8C"},
    "empty": {"bg_color": "#F0F0F0", "font_color": "#5F5F5F"},
    "computed": {"italic": True},
    "doubted": {"bg_color": "#FFF0C2"},
    "unsupported": {"bg_color": "#FAD4D0"},
}


def tables_xlsx(
    report: Report,
    grids: Sequence[Grid],
    question: str,
    made: datetime,
    warn: Callable[[str], None],
    *,
    unfinished: bool,
    assumptions: str = "",
) -> bytes:
    """The first table, the evidence of all, the other tables, and the rest."""
    evidence, language = EvidenceSheets(report, grids), report.language
    lines, last = evidence.first_lines()
    if last > _MOST_LINES:
        raise UsageError(
            f"The quotes need {last:,} lines, which is more than a sheet holds. Export csv and json."
        )
    fixed = [phrase(language, f"sheet_{key}") for key in ("evidence", "rows", "about")]
    names = _sheet_names([grid.title for grid in grids], fixed, phrase(language, "table_heading"))
    first, *others = (
        table_sheet(grid, language, _links(own), scaled=True)._replace(name=name)
        for grid, own, name in zip(grids, lines, names, strict=True)
    )
    rows = evidence.rows(report.table) if report.table else None
    about = evidence.about(question, assumptions, names, unfinished=unfinished)
    output = BytesIO()
    with xlsxwriter.Workbook(output, {"constant_memory": True, "use_zip64": True}) as book:
        book.set_properties({"title": one_line(sheet_text(report.title), 255), "created": made})
        writer = _Writer(
            book, fixed[0], warn, rtl=is_right_to_left(written_language(language, report.labelled))
        )
        for sheet in filter(None, [first, evidence.cells(names), *others, rows, about]):
            writer.write(sheet)
    return output.getvalue()


class _Writer:
    def __init__(self, book: Any, evidence_name: str, warn: Callable[[str], None], *, rtl: bool) -> None:
        self._rtl = rtl
        self._book, self._evidence_name, self._warn = book, evidence_name, warn
        self._styles: dict[tuple[object, ...], Any] = {}

    def write(self, sheet: Sheet) -> None:
        page = self._book.add_worksheet(sheet.name)
        if self._rtl:
            page.right_to_left()
        widths, number, links = sheet.widths or _widths(sheet), 0, 0
        for index, width in enumerate(widths):
            page.set_column(index, index, width)
        for number, row in enumerate(chain([[Slot(name, "heading") for name in sheet.header]], sheet.rows)):
            tallest = 1
            for index, (slot, width) in enumerate(zip(row, widths, strict=True)):
                if slot.value in (None, "") and not slot.mark:
                    continue
                lines = _lines(slot, width - _BUTTON * (not number))
                # LibreOffice does not wrap a link, and openpyxl fills an empty cell with its link's target.
                if (
                    lines == 1
                    and slot.value not in (None, "")
                    and links < _MOST_LINKS
                    and (target := self._target(slot))
                ):
                    links += 1
                    page.write_url(number, index, target, string=" ")
                self._cell(page, number, index, slot)
                tallest = max(tallest, lines)
            if tallest > 1:  # Nor does it always fit a row to its text.
                page.set_row(number, _LINE_POINTS * min(tallest, _TALLEST_LINES))
        page.freeze_panes(1, sheet.frozen_columns)
        if sheet.has_filter:
            page.autofilter(0, 0, number, len(sheet.header) - 1)
        page.set_landscape()
        page.set_paper(_A4)
        page.set_margins(0.4, 0.4, 0.5, 0.6)
        page.set_footer("&L&A&R&P / &N")  # The sheet's name and the page.
        page.hide_gridlines(0)  # They are printed too.
        page.repeat_rows(0)
        if sheet.frozen_columns:
            page.repeat_columns(0, sheet.frozen_columns - 1)
        page.fit_to_pages(-(-sum(widths) // _WIDEST_PAGE), 0)

    def _target(self, slot: Slot) -> str:
        if not slot.url:
            return f"internal:'{self._evidence_name}'!A{slot.line}" if slot.line else ""
        # Escaping can make an address three times as long, and a character of another script nine times.
        is_plain = slot.url.isascii() and re.fullmatch(r"https?://[!#-;=?-Z_a-z~]+", slot.url)
        return slot.url if is_plain and len(slot.url) <= _MOST_URL_CHARS else ""

    def _cell(self, page: Any, row: int, column: int, slot: Slot) -> None:
        value = slot.value
        if (
            isinstance(value, Decimal)
            and len("".join(map(str, value.as_tuple().digits)).strip("0")) > _MOST_DIGITS
        ):
            value = f"{value:f}"  # As a number it would lose its last digits.
        elif isinstance(value, date) and value < _FIRST_DAY:
            value = value.isoformat()
        match value:
            case None | "":
                page.write_blank(row, column, None, self._style(slot))
            case bool():
                page.write_boolean(row, column, value, self._style(slot))
            case Decimal():
                page.write_number(row, column, float(value), self._style(slot, _number_format(slot, value)))
            case date():
                page.write_datetime(row, column, value, self._style(slot, "yyyy-mm-dd"))
            case str():
                text = sheet_text(value)
                if len(text) > _MOST_UNITS // 2 and text != (text := _cut(text, _MOST_UNITS)):
                    self._warn(
                        f"Text of over {_MOST_UNITS:,} characters is cut. The format json has all of it."
                    )
                page.write_string(row, column, text, self._style(slot, is_quoted=looks_like_formula(text)))

    def _style(self, slot: Slot, number_format: str = "", *, is_quoted: bool = False) -> Any:
        """Text that `is_quoted` stays text when someone edits its cell."""
        key = (slot.mark, number_format, is_quoted, bool(slot.url))
        if key not in self._styles:
            style = {
                "valign": "top",
                "text_wrap": not slot.url,
                "quote_prefix": is_quoted,
                **_MARKS[slot.mark],
            }
            style |= {"num_format": f"{number_format}_)"} if number_format else {}  # With a gap after it.
            style |= {"font_color": "#1F5A8C", "underline": 1} if slot.url else {}
            self._styles[key] = self._book.add_format(style)
        return self._styles[key]


def _number_format(slot: Slot, number: Decimal) -> str:
    """It shows its column's decimals, or else its own. One that was worked out shows two, or three digits."""
    decimals = max(0, -int(number.as_tuple().exponent))
    if slot.decimals is not None:
        decimals = slot.decimals
    elif slot.mark == "computed" or decimals > 8:
        decimals = min(decimals, max(2, 2 - number.adjusted()))
    if decimals > 12 or number.adjusted() > 20:
        return "0.00E+00"
    return (
        ("#,##0" if slot.is_amount else "0")
        + ("." + "0" * decimals if decimals else "")
        + "," * (slot.power // 3)
    )


def _letters(text: str) -> int:
    """How wide it is, with some room for capitals."""
    return (len(text) + (0 if text.isascii() else len(_WIDE.findall(text)))) * 11 // 10


def _lines(slot: Slot, width: int) -> int:
    """About how many it takes."""
    if not isinstance(slot.value, str) or slot.url:
        return 1
    if _letters(slot.value) <= width and "\n" not in slot.value:
        return 1
    # A line breaks between words, and a wide letter counts as two.
    text, letters = _WIDE.sub("xx", slot.value[: width * _TALLEST_LINES]), width * 10 // 11
    return len(re.findall(rf"(?m)^$|\S.{{0,{letters - 1}}}(?=\s|$)|\S{{{letters}}}", text))


def _widths(sheet: Sheet) -> list[int]:
    """A header may take three lines, and the longer a text is, the more lines it takes."""

    def width(slot: Slot) -> int:
        if isinstance(slot.value, Decimal):
            decimals = _number_format(slot, slot.value).strip("#,")
            return max(slot.value.adjusted() - slot.power, 0) * 4 // 3 + len(decimals) + 4
        letters = _letters(str(slot.value or "")) + (3 if isinstance(slot.value, date) else 1)
        return min(letters, max(_UNWRAPPED, int(3.5 * letters**0.5)))

    def of_header(name: str) -> int:
        word = max(map(_letters, name.split() or [""]))
        return min(max(word, _letters(name) // 3 + 1) + 1, _WIDEST_HEADER) + _BUTTON

    widths = [max(_NARROWEST, of_header(name)) for name in sheet.header]
    for row in sheet.rows:
        widths = [max(old, min(width(slot), _WIDEST)) for old, slot in zip(widths, row, strict=True)]
    return [min(widths[0], _WIDEST_NAME), *widths[1:]]


def _links(lines: list[list[int]]) -> list[list[int]]:
    """A row's name links to its first line, and so does each other cell to its own, unless they are too many."""
    fits = sum(map(len, lines)) <= _MOST_LINKS
    return [[next(filter(None, row), 0), *(line * fits for line in row[1:])] for row in lines]


def _sheet_names(titles: Sequence[str], taken: Sequence[str], otherwise: str) -> list[str]:
    names, used = [], {name.casefold() for name in [*taken, "History"]}  # Excel keeps that one for itself.
    for title in titles:
        words = one_line(re.sub(r"[\[\]:*?/\\]", " ", sheet_text(title.partition(" · ")[0])))
        words = words.lstrip("'=+-@ ").rstrip("' ") or otherwise
        name, number = _cut(words, _NAME_UNITS), 1
        while name.casefold() in used:
            number += 1
            name = f"{_cut(words, _NAME_UNITS - len(str(number)) - 1)} {number}"
        used.add(name.casefold())
        names.append(name)
    return names


def _cut(text: str, units: int) -> str:
    encoded = text.encode("utf-16-le")
    return text if len(encoded) <= 2 * units else encoded[: 2 * units - 2].decode("utf-16-le", "ignore") + "…"
