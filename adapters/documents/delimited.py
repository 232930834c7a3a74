"""CSV and its kin. Values stay as they were written, so no date or decimal comma is guessed at."""

import csv
import re
from collections import Counter
from io import StringIO

from longdive.adapters.documents.draft import Document, Draft
from longdive.adapters.documents.sheets import write_rows
from longdive.core.errors import LocalError
from longdive.core.evidence import Snapshot

_STATED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # Excel's way to name the delimiter.
_SAMPLE_CHARS = 50_000


def read(document: Document) -> list[Snapshot]:
    text, draft = document.decode(), Draft(document.url)
    if stated := _STATED.match(text):
        text, delimiter = text[stated.end() :], stated[1]
    else:
        # Ties go to the earlier, since a comma is the likeliest to stand inside values.
        delimiter = max("\t;|,", key=lambda delimiter: _regularity(text[:_SAMPLE_CHARS], delimiter))
    try:
        write_rows(csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True), draft)
    except (csv.Error, ValueError):
        raise LocalError(
            f"a value is longer than {csv.field_size_limit():,} characters; look for an unclosed quote"
        ) from None
    return [draft.finish()]


def _regularity(sample: str, delimiter: str) -> float:
    """The share of rows that the delimiter cuts into the usual number of cells."""
    widths = [len(row) for row in csv.reader(StringIO(sample), delimiter=delimiter) if row]
    counts = Counter(width for width in widths if width > 1)
    return max(counts.values(), default=0) / max(len(widths), 1)
