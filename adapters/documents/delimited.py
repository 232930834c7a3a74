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
    """An unclosed quote would swallow the rest of the file. It shows by swallowing a blank line added at the end."""
    lines = text.split("\n")
    line = 1
    try:
        reader = csv.reader(
            (f"{part}\n" for part in [*lines, ""]), delimiter=delimiter, skipinitialspace=True
        )
        for row in reader:
            if row and reader.line_num > len(lines):
                break
            yield row
            line = reader.line_num + 1
        else:
            return
    except csv.Error:
        pass
    longest = csv.field_size_limit()
    raise StepFailed(f"a quote on line {line} is not closed, or a value there is over {longest:,} characters")
