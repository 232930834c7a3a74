"""CSV and its kin. Values stay as they were written, so no date or decimal comma is guessed at."""

import csv
import re
from collections.abc import Iterator
from itertools import chain

from clevercsv import Detector

from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.sheets import sheet_of, write_sheet
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document

_STATED = re.compile(r'"?sep=([^"\w\n ])"?\n', re.IGNORECASE)  # Excel's way to name the delimiter.
# A name over numbers with decimal commas, which are saved without quotes where the delimiter is a semicolon.
_ONE_COLUMN = re.compile(r"[^,;|\t\n]+(?:\n-?[\d. ]*+(?:,\d++)?)*+")
_SAMPLE_CHARS = 20_000


def read(document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    write_sheet(sheet_of(rows_in(*with_delimiter(document.decode()))), builder)
    return [builder.finish()]


def with_delimiter(text: str) -> tuple[str, str]:
    """The text without any line that names its delimiter, and the delimiter."""
    if stated := _STATED.match(text):
        return text[stated.end() :], stated[1]
    if _ONE_COLUMN.fullmatch(text):
        return text, "\t"
    dialect = Detector().detect(text[:_SAMPLE_CHARS], delimiters="\t;|,")
    return text, (dialect and dialect.delimiter) or "\t"  # A single column has none.


def rows_in(text: str, delimiter: str) -> Iterator[list[str]]:
    """A quote that opens a value may be an inch mark or a quotation, which would swallow the rows under it."""
    lines, sign = text.split("\n"), re.escape(delimiter)
    quoted = rf' *"((?:[^"]++|"")*+)" *(?={sign}|\Z)'
    well_formed = re.compile(rf'(?:(?:{quoted}|(?! *")[^{sign}\n]*+)(?:{sign}|\Z))*+')
    value = re.compile(rf"{sign}(?:{quoted}|([^{sign}]*))")

    def by_itself(line: str) -> list[str]:
        return [inner.replace('""', '"') or bare for inner, bare in value.findall(delimiter + line)]

    start, width, records = 0, 0, _records(lines, 0, delimiter)
    while start < len(lines):
        row, end = next(records)
        taken = lines[start:end]
        is_sound = row is not None and ('"' not in taken[0] or well_formed.fullmatch("\n".join(taken)))
        if row is None or not is_sound or len(taken) > 1:
            are_rows = width > 1 and all(len(by_itself(line)) == width for line in taken if line)
            # Values between tabs are seldom quoted, so there the shape of the lines decides.
            if (are_rows and delimiter == "\t") or (row and not is_sound and (are_rows or len(taken) == 1)):
                row, end = by_itself(lines[start]), start + 1
                records = _records(lines, end, delimiter)
            elif row is None or not is_sound:
                raise StepFailed(
                    f"a quote on line {start + 1} is not closed, "
                    f"or a value there is over {csv.field_size_limit():,} characters"
                )
        yield row
        start, width = end, len(row) if len(row) > 1 else width


def _records(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[list[str] | None, int]]:
    """Each with the line after it. One whose quote is not closed is None: it swallows a line added at the end."""
    rest = chain((f"{lines[number]}\n" for number in range(start, len(lines))), ["\n"])
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            end = start + reader.line_num
            yield (row if end <= len(lines) else None), end
    except csv.Error:
        yield None, start + reader.line_num
