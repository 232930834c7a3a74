"""Finds the list in a user's file of rows: its sheet, its header and its lines."""

import re
from importlib import import_module
from itertools import islice

from longdive.adapters.documents import delimited
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.formats import TEXT, format_of
from longdive.adapters.documents.sheet_layout import NOTE, Row, column_kind, kind_of, table_of
from longdive.adapters.documents.sheets import Sheet, say_what_is_missing, sheet_of, visible_rows
from longdive.core.errors import StepFailed
from longdive.core.table.headings import is_heading
from longdive.core.table.row_list import RowList
from longdive.core.table.types import MOST_ROWS
from longdive.core.text.sanitize import one_line

_WORKBOOKS = ("excel", "excel_97", "opendocument")
_MOST_LINES = MOST_ROWS + 100  # With titles, headers and notes.
_LINES_TO_THE_HEADER = 4
_WORDS_OF_A_SENTENCE = 6
_FENCE = re.compile(r"^```\w*$\n?", re.MULTILINE)  # Round a list that was copied from a chat.
_VALUE = re.compile(r"[A-Z]{0,4}[\d./-]{4,}|\d+|\w+://\S+")  # An id, a date or an address.


def read_row_list(data: bytes, url: str, question: str) -> RowList:
    """The question helps to tell whether the first line is a header."""
    if not data.strip():
        raise StepFailed("it is empty")
    document, builder, form = RawDocument(data, url), SnapshotBuilder(url), format_of(data, url)
    delimiter = ""
    if form.module in _WORKBOOKS:
        sheets: list[Sheet] = [*import_module(f"{__package__}.{form.module}").read_sheets(document, builder)]
    elif form is TEXT or form.module == "delimited":
        text, delimiter = delimited.with_delimiter(_FENCE.sub("", document.decode()))
        delimiter = "\t" if delimiter == "," and _has_commas_in_names(text, question) else delimiter
        sheets = [sheet_of(delimited.rows_in(text, delimiter), most_rows=_MOST_LINES + 1)]
    else:
        raise StepFailed("it is not a CSV, TSV, Excel or OpenDocument sheet; save it as one of those")
    filled = [(sheet, rows) for sheet in sheets if (rows := visible_rows(sheet))]
    if not filled:
        raise StepFailed(builder.unread[0].reason if builder.unread else "it is empty")
    sheet, rows = next((one for one in filled if not _is_a_cover(one[1])), filled[0])
    if len(rows) > _MOST_LINES:
        raise StepFailed(f"it has more than {MOST_ROWS:,} rows, which is the most for a table; split it")
    say_what_is_missing(sheet, missing := SnapshotBuilder(url))
    if sheet.unsaved_formulas:
        raise StepFailed(missing.unread[-1].reason)
    header, body = _header_and_body(rows, question)
    columns = sorted({column for cells in (header, *(row.cells for row in body)) for column in cells})
    return RowList(
        header=[one_line(header.get(column, "")) for column in columns] if header else [],
        lines=[[row.cells.get(column, "") for column in columns] for row in body],
        delimiter=delimiter,
        sheet=sheet.name if len(filled) > 1 else "",
        remarks=[part.reason for part in missing.unread],
    )


def _has_commas_in_names(text: str, question: str) -> bool:
    """As in a typed list, where nobody puts quotes round `Acme, Inc.`."""
    if re.search(r",\S|, *$", text, re.MULTILINE):
        return False
    lines = list(islice(filter(str.strip, text.split("\n")), _MOST_LINES))
    if any("," in line and is_heading(line.partition(",")[0], question) for line in lines[:3]):
        return False
    return is_heading(lines[0], question) or any("," not in line for line in lines[1:] or lines)


def _is_a_cover(rows: list[Row]) -> bool:
    """A sheet with only a title, or with instructions."""
    lines = [" ".join(row.cells.values()).strip() for row in rows if len(row.cells) == 1]
    sentences = [line for line in lines if line[-1:] in ".:!" and len(line.split()) >= _WORDS_OF_A_SENTENCE]
    return (
        len(rows) == 1
        or len(sentences) * 2 >= len(rows)
        or (len(lines) == len(rows) == 2 and bool(sentences))
    )


def _header_and_body(rows: list[Row], question: str) -> tuple[dict[int, str], list[Row]]:
    """Where nothing shows that a line is a header, it is a row, since a row too many loses nothing."""
    rows = rows[_count_titles(rows, question) :]
    is_wide = sum(len(row.cells) > 1 for row in rows) * 2 > len(rows)
    titles, header, body = table_of(rows)
    if len(header) > 1 and not _holds_values(header, body):
        own = rows[len(titles)]
        names_columns = any(
            is_heading(cell, question) or column_kind(body, column) in ("figure", "period")
            for column, cell in header.items()
        )
        # In a list where some names have a remark, the first of those only looks like a header.
        is_a_list = _heading_at(titles, question) is not None or (len(titles) > 1 and not is_wide)
        if own.follows_gap or own.stands_out or names_columns or not is_a_list:
            return header, _without_notes([row for row in body if row.cells != own.cells])
    if (at := _heading_at(rows, question)) is not None:
        return rows[at].cells, _without_notes(rows[at + 1 :])
    if is_wide:
        return {}, _without_notes(rows[len(titles) :])
    has_title = [row.follows_gap for row in rows].count(True) == 1 and len(rows) > 2 and rows[1].follows_gap
    return (rows[0].cells, rows[1:]) if has_title else ({}, _without_notes(rows))


def _count_titles(rows: list[Row], question: str) -> int:
    """Of the lines that an empty one parts from a wider header. A comma may have cut a title in two."""
    for at, row in enumerate(rows[:_LINES_TO_THE_HEADER]):
        is_wider = row.follows_gap and all(len(title.cells) < len(row.cells) for title in rows[:at])
        if is_wider and any(is_heading(cell, question) for cell in row.cells.values()):
            return at
    return 0


def _holds_values(header: dict[int, str], body: list[Row]) -> bool:
    return any(
        kind_of(cell) == column_kind(body, column) in ("figure", "period") or "://" in cell
        for column, cell in header.items()
    )


def _heading_at(rows: list[Row], question: str) -> int | None:
    """Of the line that says what a list of names is a list of."""
    names = [one_line(row.cells[min(row.cells)]) for row in rows]
    for at, name in enumerate(names[:_LINES_TO_THE_HEADER]):
        below = rows[at + 1 :]
        is_bold = rows[at].stands_out and below and not any(row.stands_out for row in below)
        is_over_values = below and not _VALUE.fullmatch(name) and all(map(_VALUE.fullmatch, names[at + 1 :]))
        is_on_top = at < 2 or rows[at].follows_gap
        if is_on_top and (is_bold or (is_over_values and not at) or is_heading(name, question, names)):
            is_title = below and below[0].follows_gap and is_heading(names[at + 1], question, names)
            return at + 1 if is_title else at
    return None


def _without_notes(body: list[Row]) -> list[Row]:
    """Those that stand apart under the list, such as `Source: …`."""
    for at, row in enumerate(body):
        is_note = (
            row.follows_gap and NOTE.match(text := row.cells[min(row.cells)]) and re.search("[:*†]", text)
        )
        if at and is_note and all(len(under.cells) == 1 for under in body[at:]) and len(body) - at <= 5:
            return body[:at]
    return body
