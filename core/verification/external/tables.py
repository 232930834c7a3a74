"""Citations that stand apart from what they back: in a table's column of sources, or on a line of their own."""

import re
from collections.abc import Iterator
from itertools import pairwise

from longdive.core.report.strip_source_lists import is_source_title
from longdive.core.text.markdown import CELL_BORDER, LABEL, as_citations, blocks, mask, splice
from longdive.core.verification.statements import plain

_SHORT_TITLE = re.compile(
    r"refs?\.?|cites?|link|url|(?:data|key|supporting) sources?|sources? \w+|source\(s\)", re.I
)
_NUMBERS = re.compile(r"\s*\d{1,3}(?:\s?[,;–-]\s?\d{1,3})*\s*")
_LEAD = re.compile(r"(?:table )?(?:data|adapted|based|compiled|see)(?: \w+){0,2}\W*", re.IGNORECASE)
_NAME_WORDS = 12


def with_bracketed_columns(text: str) -> str:
    """In a column of sources, a number that stands alone is a citation."""
    numbers = [(start, end) for start, end in _source_cells(text) if _NUMBERS.fullmatch(text, start, end)]
    return splice(text, ((start, end, f" [{text[start:end].strip()}] ") for start, end in numbers))


def with_citations_in_place(body: str) -> str:
    """The name of a source is no claim, and "Source: [1]" under a block cites for that block."""
    names = [
        (start, end, f" {as_citations(labels)} ")
        for start, end in _source_cells(body)
        if (labels := LABEL.findall(body, start, end)) and len(body[start:end].split()) <= _NAME_WORDS
    ]
    body, edits = splice(body, names), []
    found = blocks(body)
    for above, block in pairwise(block for block in found if block.depth == 0):
        text = body[block.start : block.end]
        if block.kind != "paragraph" or not (labels := LABEL.findall(mask(body), block.start, block.end)):
            continue
        words = plain(text).strip(" .,;()")
        if any(map(str.isalnum, words)) and not (is_source_title(words) or _LEAD.fullmatch(words)):
            continue
        inside = [part for part in found if above.start <= part.start < above.end]
        backed = [part for part in inside if part.kind in ("tr", "paragraph")]
        for part in backed:
            own = body[part.start : part.end].rstrip().removesuffix("|").rstrip()
            edits.append((part.start + len(own), part.start + len(own), f" {as_citations(labels)}"))
        edits += [(block.start, block.end, "")] if backed else []
    return splice(body, edits)


def _source_cells(text: str) -> Iterator[tuple[int, int]]:
    columns: list[int] = []
    for block in blocks(text):
        if block.kind == "thead":
            titles = [plain(text[start:end]) for start, end in _cells(text, block.start, block.end)]
            columns = [
                n for n, t in enumerate(titles) if n and (is_source_title(t) or _SHORT_TITLE.fullmatch(t))
            ]
        elif block.kind == "tr":
            yield from (cell for n, cell in enumerate(_cells(text, block.start, block.end)) if n in columns)


def _cells(text: str, start: int, end: int) -> list[tuple[int, int]]:
    end = start + len(text[start:end].rstrip())
    borders = [start - 1, *(border.start() for border in CELL_BORDER.finditer(text, start, end)), end]
    cells = [(left + 1, right) for left, right in pairwise(borders)]
    return cells[not text[slice(*cells[0])].strip(" >") : -1 if cells[-1][0] == end else None]
