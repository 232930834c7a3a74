"""Excel's format of 1997 to 2003, read as today's is."""

import struct
from collections.abc import Iterator
from io import StringIO
from itertools import pairwise
from typing import Any

import xlrd
from xlrd.compdoc import CompDocError

from longdive.adapters.documents import office, rich_text, sheets
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.number_formats import EPOCH, MAC_EPOCH, shown
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

_CHART_START = b"\x09\x08\x10\x00\x00\x06\x20\x00"  # xlrd passes over charts without a word.
_SUPERSCRIPT = 1
_SAVED_BY_SCRIPT = b"\x5c\x00\x70\x00None "  # By xlwt, which gives each formula an empty text as its value.
_DAMAGE = (xlrd.XLRDError, CompDocError, struct.error, AssertionError, AttributeError, *office.DAMAGE)


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    for sheet in read_sheets(document, builder):
        sheets.write_sheet(sheet, builder)
    if _CHART_START in document.data:
        builder.leave_unread("its charts are not read, only its cells; save it as .xlsx")
    return [office.finish_workbook(builder, Reference(url=document.url))]


def read_sheets(document: RawDocument, builder: SnapshotBuilder) -> Iterator[sheets.Sheet]:
    is_by_script = _SAVED_BY_SCRIPT in document.data
    try:
        with xlrd.open_workbook(
            file_contents=document.data,
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
            logfile=StringIO(),
        ) as book:
            for index in range(book.nsheets):
                source = book.sheet_by_index(index)
                if source.visibility:
                    sheets.leave_hidden_sheet(source.name, builder)
                else:
                    yield _sheet(book, source, is_by_script=is_by_script)
                book.unload_sheet(index)
    except _DAMAGE as error:
        if "encrypted" in str(error) or office.is_encrypted(document.data):
            raise StepFailed(office.ENCRYPTED) from None
        raise StepFailed("it is damaged, or was not saved by Excel as .xls") from None


def _sheet(book: Any, source: Any, *, is_by_script: bool) -> sheets.Sheet:
    sheet = sheets.Sheet(
        source.name,
        merged=[
            sheets.Area(top, left, below - 1, past - 1) for top, below, left, past in source.merged_cells
        ],
        hidden_rows={number for number, row in source.rowinfo_map.items() if row.hidden},
        hidden_columns={number for number, column in source.colinfo_map.items() if column.hidden},
    )
    for row in range(source.nrows):
        is_bold = True
        for column, cell in enumerate(source.row(row)):
            if cell.ctype in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                continue
            style = book.xf_list[cell.xf_index]
            font = book.font_list[style.font_index]
            is_bold &= font.weight > 400
            if runs := source.rich_text_runlist_map.get((row, column)):
                text = _live_text(book, cell.value, [(0, style.font_index), *runs])
            elif font.struck_out:
                continue
            elif cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                form = book.format_map.get(style.format_key)
                code = (form and form.format_str) or ("yyyy-mm-dd" if cell.ctype == xlrd.XL_CELL_DATE else "")
                text = shown(cell.value, code, MAC_EPOCH if book.datemode else EPOCH)
                sheet.hidden_values += not text
            elif cell.ctype == xlrd.XL_CELL_ERROR:
                text = xlrd.error_text_from_code.get(cell.value, "#N/A")
            else:
                text = str(bool(cell.value)) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
                sheet.unsaved_formulas += is_by_script and not text
            sheet.put(row, column, text)
        if is_bold:
            sheet.header_rows.add(row)
    return sheet


def _live_text(book: Any, text: str, runs: list[tuple[int, int]]) -> str:
    """Each run is where it starts, and its font."""
    parts = []
    for (start, index), (end, _) in pairwise([*runs, (len(text), 0)]):
        if not (font := book.font_list[index]).struck_out:
            parts.append(
                rich_text.raised(text[start:end]) if font.escapement == _SUPERSCRIPT else text[start:end]
            )
    return rich_text.plain("".join(parts))
