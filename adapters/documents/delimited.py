"""CSV and its kin. Values stay as they were written, so no date or decimal comma is guessed at."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO

from longdive.adapters.documents.draft import Document, Draft
from longdive.adapters.documents.sheets import write_rows
from longdive.core.errors import LocalError
from longdive.core.evidence import Snapshot

_STATED = re.compile(r'"?sep=([^"\w\n ])"?\n', re.IGNORECASE)  # Excel's way to name the delimiter.
_SAMPLE_CHARS = 50_000


def read(document: Document) -> list[Snapshot]:
    text, draft = document.decode(), Draft(document.url)
    if stated := _STATED.match(text):
        text, delimiter = text[stated.end() :], stated[1]
    else:
        # Ties go to the earlier, since a comma is the likeliest to stand inside values.
        delimiter = max("\t;|,", key=lambda delimiter: _regularity(text[:_SAMPLE_CHARS], delimiter))
    write_rows(_rows(text, delimiter), draft)
    return [draft.finish()]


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
    raise LocalError(f"a quote on line {line} is not closed, or a value there is over {longest:,} characters")


def _regularity(sample: str, delimiter: str) -> float:
    """The share of rows that the delimiter cuts into the usual number of cells."""
    widths = [len(row) for row in csv.reader(StringIO(sample), delimiter=delimiter) if row]
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values(), default=0) / max(len(widths), 1)
