"""CSV and its kin. Values stay as they were written, so no date or decimal comma is guessed at."""

import csv
import re
from collections.abc import Iterator

from clevercsv import Detector

from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.sheets import write_rows
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document

_STATED = re.compile(r'"?sep=([^"\w\n ])"?\n', re.IGNORECASE)  # Excel's way to name the delimiter.
_SAMPLE_CHARS = 20_000


def read(document: RawDocument) -> list[Document]:
    text, builder = document.decode(), SnapshotBuilder(document.url)
    if stated := _STATED.match(text):
        text, delimiter = text[stated.end() :], stated[1]
    else:
        dialect = Detector().detect(text[:_SAMPLE_CHARS], delimiters="\t;|,")
        delimiter = (dialect and dialect.delimiter) or "\t"  # A single column has none.
    write_rows(_rows(text, delimiter), builder)
    return [builder.finish()]


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    """A quote that opens a value may be an inch mark or a quotation, which would swallow the rows under it."""
    lines = text.split("\n")
    sign = re.escape(delimiter)
    quoted = rf' *"((?:[^"]|"")*+)" *(?={sign}|\Z)'
    well_formed = re.compile(rf'(?:(?:{quoted}|(?! *")[^{sign}\n]*+)(?:{sign}|\Z))*+')
    value = re.compile(rf"{sign}(?:{quoted}|([^{sign}]*))")

    def by_itself(line: str) -> list[str]:
        return [inner.replace('""', '"') or bare for inner, bare in value.findall(f"{delimiter}{line}")]

    start, width = 0, 0
    while start < len(lines):
        if '"' not in lines[start]:
            row, end = [cell.lstrip(" ") for cell in lines[start].split(delimiter)], start + 1
        else:
            row, end = _quoted_row(lines, start, delimiter)
            taken = lines[start:end]
            is_sound = row and well_formed.fullmatch("\n".join(taken))
            fits = width > 1 and all(len(by_itself(line)) == width for line in taken if line)
            if (fits and delimiter == "\t") or (row and not is_sound and (fits or len(taken) == 1)):
                row, end = by_itself(lines[start]), start + 1
            elif not is_sound:
                raise StepFailed(
                    f"a quote on line {start + 1} is not closed, "
                    f"or a value there is over {csv.field_size_limit():,} characters"
                )
        yield row
        start, width = end, len(row) if len(row) > 1 else width


def _quoted_row(lines: list[str], start: int, delimiter: str) -> tuple[list[str], int]:
    """With the line after it. The row is empty if a quote is not closed, which swallows a line added at the end."""
    rest = (f"{lines[n] if n < len(lines) else ''}\n" for n in range(start, len(lines) + 1))
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
    try:
        row = next(reader)
    except csv.Error:
        row = []
    end = start + reader.line_num
    return (row if end <= len(lines) else []), end
