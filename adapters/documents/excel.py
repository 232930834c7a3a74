"""Excel: the tables and charts of each visible sheet, with the values that were last calculated.

The sheets' XML is read here, since openpyxl gives merged and hidden cells only with a whole workbook in memory,
and a formula or its value but not both.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from typing import NamedTuple
from zipfile import ZipFile

from lxml import etree
from openpyxl.formula.tokenizer import TokenizerError
from openpyxl.formula.translate import Translator, TranslatorError
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from longdive.adapters.documents import drawings, office, rich_text, sheets
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.markup import Element
from longdive.adapters.documents.number_formats import EPOCH, MAC_EPOCH, iso_date, shown
from longdive.adapters.documents.office import attribute, name_of
from longdive.adapters.documents.sheets import Area, Sheet
from longdive.core.evidence import Document

_ON = ("1", "true")
_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_FORMATS = {
    **BUILTIN_FORMATS,
    44: '"$"#,##0.00',  # openpyxl's lacks its semicolons.
    # Those of East Asian editions.
    **dict.fromkeys([*range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys(range(32, 36), "h:mm"),
}
_RANGE = re.compile(r"'?(.+?)'?!([$A-Z\d:]+)")


class _Style(NamedTuple):
    code: str = ""
    is_struck: bool = False
    is_bold: bool = False


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    with office.opened(document.data, "Excel", ".xlsx") as archive:
        _Workbook(archive, builder).write()
        return [office.finish_workbook(builder, office.describe(archive, document.url))]


def read_sheets(document: RawDocument, builder: SnapshotBuilder) -> list[Sheet]:
    with office.opened(document.data, "Excel", ".xlsx") as archive:
        return list(_Workbook(archive, builder).sheets.values())


def _has(font: Element | None, name: str) -> bool:
    found = None if font is None else font.find(f"{{*}}{name}")
    return found is not None and found.get("val", "1") in _ON


def _area(address: str) -> Area:
    left, top, right, bottom = range_boundaries(address)
    return Area(top or 1, left or 1, bottom or _LAST_ROW, right or _LAST_COLUMN)


class _Text(NamedTuple):
    """A run with a font of its own is live even in a cell that is struck out."""

    in_live_cell: str
    in_struck_cell: str = ""


def _text(item: Element) -> _Text:
    if len(item) == 1 and not len(item[0]):
        return _Text(unescape(item[0].text or ""))
    live, kept = [item.findtext("{*}t") or ""], []
    for run in item.iterchildren("{*}r"):
        font, text = run.find("{*}rPr"), run.findtext("{*}t") or ""
        if run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None:
            text = rich_text.raised(text)
        if not _has(font, "strike"):
            live.append(text)
            kept.append("" if font is None else text)
    return _Text(*(unescape(rich_text.plain("".join(parts))) for parts in (live, kept)))


def _streamed(data: bytes, *names: str) -> Iterator[Element]:
    tags = [f"{{*}}{name}" for name in names]
    for _, element in etree.iterparse(BytesIO(data), tag=tags, resolve_entities=False, remove_comments=True):
        yield element
        element.clear()


class _Workbook:
    def __init__(self, archive: ZipFile, builder: SnapshotBuilder) -> None:
        self.archive, self.builder = archive, builder
        name = dict(office.relations(archive, "").values())["officeDocument"]
        root, related = office.part(archive, name), office.relations(archive, name)
        self.parts: dict[str, str] = {}  # Of the visible sheets, by name.
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            if sheet.get("state", "visible") != "visible":
                sheets.leave_hidden_sheet(sheet.get("name", ""), builder)
            elif found := related.get(attribute(sheet, "id") or ""):
                self.parts[sheet.get("name", "")] = found.target
                data = archive.read(found.target)
                sheets.check_cell_count(data.count(b"</c>") + data.count(b":c>"))
        if name_of(root) != "workbook":
            raise ValueError("not a workbook")
        by_kind = dict(related.values())
        self.strings: list[_Text] = []
        if by_kind.get("sharedStrings") in archive.NameToInfo:
            self.strings = [_text(item) for item in _streamed(archive.read(by_kind["sharedStrings"]), "si")]
        self.styles = _styles(office.part(archive, by_kind.get("styles", "")))
        self.epoch = MAC_EPOCH if any(e.get("date1904") in _ON for e in root.iter("{*}workbookPr")) else EPOCH
        self.wants_calculation = any(e.get("fullCalcOnLoad") in _ON for e in root.iter("{*}calcPr"))
        self.sheets = {name: _SheetReader(self, name).read(part) for name, part in self.parts.items()}

    def write(self) -> None:
        for name, part in self.parts.items():
            before = self.builder.length
            sheets.write_sheet(self.sheets[name], self.builder)
            where = f' on the sheet "{name}"'
            for kind, target in office.relations(self.archive, part).values():
                if kind in ("oleObject", "package"):
                    drawings.leave_object_unread("", where, self.builder)
                elif kind == "drawing":
                    if self.builder.length == before:
                        self.builder.heading(name, 2)
                    self.write_drawings(target, where)

    def write_drawings(self, part: str, where: str) -> None:
        drawn = drawings.Drawings(self.archive, part, self.builder, where, cells=self.cells)
        root = office.part(self.archive, part)
        etree.strip_elements(root, "{*}Fallback")
        for element in root.iter("{*}p", *(f"{{*}}{kind}" for kind in drawings.KINDS)):
            if name_of(element) == "p":
                self.builder.paragraph(drawings.line_text(element))
            else:
                drawn.write(element)

    def cells(self, address: str) -> list[str]:
        match = _RANGE.fullmatch(address)
        if not match or not (sheet := self.sheets.get(match[1].replace("''", "'"))):
            return []
        top, left, bottom, right = _area(match[2])
        rows = [
            n for n in range(top, min(bottom, max(sheet.cells, default=0)) + 1) if n not in sheet.hidden_rows
        ]
        columns = [n for n in range(left, right + 1) if n not in sheet.hidden_columns]
        sheets.check_cell_count(len(rows) * len(columns))
        lines = [[sheet.cells.get(row, {}).get(column, "") for column in columns] for row in rows]
        return lines[0] if len(lines) == 1 else [" ".join(line).strip() for line in lines]


def _styles(root: Element) -> dict[str, _Style]:
    codes = _FORMATS | {
        int(form.get("numFmtId", 0)): form.get("formatCode", "") for form in root.iterfind("{*}numFmts/*")
    }
    fonts = dict(enumerate(root.iterfind("{*}fonts/*")))
    styles = {}
    for index, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
        font, code = fonts.get(int(style.get("fontId", 0))), codes.get(int(style.get("numFmtId", 0)), "")
        styles[str(index)] = _Style(code, _has(font, "strike"), _has(font, "b"))
    return styles


class _SheetReader:
    def __init__(self, book: _Workbook, name: str) -> None:
        self.book, self.sheet = book, Sheet(name)
        self.shared: dict[str | None, tuple[str, str]] = {}  # Formulas that were filled down, and from where.
        # Some scripts save 0 for every formula, and ask Excel to calculate when it opens the file.
        self.zeros: dict[tuple[int, int], str] = {}
        self.is_calculated = not book.wants_calculation

    def read(self, part: str) -> Sheet:
        archive, sheet, number = self.book.archive, self.sheet, 0
        for element in _streamed(archive.read(part), "row", "col", "mergeCell"):
            name = name_of(element)
            is_hidden = element.get("hidden") in _ON or "0" in (element.get("ht"), element.get("width"))
            if name == "mergeCell":
                sheet.merged.append(_area(element.get("ref", "")))
            elif name == "col" and is_hidden:
                last = min(int(element.get("max", 0)), _LAST_COLUMN)
                sheet.hidden_columns.update(range(max(int(element.get("min", 1)), 1), last + 1))
            elif name == "row":
                number = int(float(element.get("r", number + 1)))
                self.row(element, number)
                if is_hidden:
                    sheet.hidden_rows.add(number)
        if not self.is_calculated:
            for (row, column), formula in self.zeros.items():
                sheet.put(row, column, formula)
            sheet.unsaved_formulas += len(self.zeros)
        for kind, target in office.relations(archive, part).values():
            if kind == "table" and (table := office.part(archive, target)).get("headerRowCount") != "0":
                sheet.header_rows.add(_area(table.get("ref", "A1")).top)
        return sheet

    def row(self, row: Element, number: int) -> None:
        column, is_bold, plain = 0, True, _Style()
        for cell in row.iterchildren("{*}c"):
            address = cell.get("r")
            column = column_index_from_string(address.rstrip("0123456789")) if address else column + 1
            if len(cell):
                style = self.book.styles.get(cell.get("s", "0"), plain)
                self.sheet.put(number, column, self.value(cell, style, number, column))
                is_bold &= style.is_bold
        if is_bold:
            self.sheet.header_rows.add(number)

    def value(self, cell: Element, style: _Style, row: int, column: int) -> str:
        kind, saved, formula = cell.get("t", "n"), None, None
        for child in cell:
            name = name_of(child)
            if name == "is":
                return _text(child)[style.is_struck]
            if name == "v":
                saved = child.text or ""
            elif name == "f":
                formula = child
        if kind == "s" and saved:
            return self.book.strings[int(saved)][style.is_struck]
        if style.is_struck:
            return ""
        if formula is not None:
            if formula.text and formula.get("t") == "shared":
                self.shared[formula.get("si")] = f"={formula.text}", f"{get_column_letter(column)}{row}"
            if saved is None or (not saved and kind != "str"):
                self.sheet.unsaved_formulas += 1
                return self.formula(formula, row, column)
            if saved != "0":
                self.is_calculated = True
            elif not self.is_calculated:
                self.zeros[row, column] = self.formula(formula, row, column)
        if not saved or kind in ("str", "e", "inlineStr"):
            return str(unescape(saved or ""))
        if kind == "b":
            return str(saved in _ON)
        if kind == "d":
            return iso_date(datetime.fromisoformat(saved)) if "-" in saved else saved
        # An id of more digits than a float holds, as scripts write them.
        text = (
            saved
            if len(saved) > 15 and saved.isdecimal()
            else shown(float(saved), style.code, self.book.epoch)
        )
        self.sheet.hidden_values += not text
        return text

    def formula(self, formula: Element, row: int, column: int) -> str:
        if formula.text or formula.get("si") not in self.shared:
            return f"={formula.text or '?'}"
        try:
            first = Translator(*self.shared[formula.get("si")])
            return str(first.translate_formula(f"{get_column_letter(column)}{row}"))
        except (TokenizerError, TranslatorError):
            return "=?"
