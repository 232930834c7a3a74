"""Takes out page numbers, and the lines that come back at the top or the foot of page after page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from longdive.adapters.documents.pdf.page import Page, Row
from longdive.adapters.documents.pdf.phrases import joined, rows_of
from longdive.core.text.table_scales import multiplies, scale_words

_LINES_AN_EDGE = 3
_NUMBER = re.compile(r"\d{1,6}")
_PAGE_NUMBER = re.compile(
    r"[-–—\s]*(?:(?:page|seite|p\.) ?)?(?:(?:[A-Z]-)?\d{1,4}|[ivx]{1,6})(?: ?(?:/|of|von) ?\d{1,4})?[-–—\s]*",
    re.IGNORECASE,
)
_AT_AN_END = re.compile(r"^\d{1,4}(?= |$)|(?<= )\d{1,4}$")


class _Edge(NamedTuple):
    page: Page
    row: Row
    text: str
    is_top: bool
    is_apart: bool  # From the next line towards the middle of the page.
    is_large: bool  # A title is no running head, though the heads repeat its words.

    def shapes(self) -> set[tuple[object, ...]]:
        """A number may differ from page to page only by counting along with them."""
        text, number = self.text, self.page.number
        counted = {
            (text[: n.start()] + text[n.end() :], int(n[0]) - number) for n in _NUMBER.finditer(text[:200])
        }
        shapes: set[tuple[object, ...]] = {(text,), *counted}
        if self.is_apart:  # A book's head names the chapter, and only its page number runs on.
            shapes |= {(round(self.row[0].y / 4), int(n[0]) - number) for n in _AT_AN_END.finditer(text)}
        return {((self.is_top, self.is_large), *shape) for shape in shapes}


def remove_running_heads(pages: Sequence[Page], body_size: float) -> list[tuple[int, Row]]:
    """A line without a page number is kept where it first stands, and wherever it gives the scale of figures.

    It returns those with a number, each with its page.
    """
    edges = [[list(_edges(page, is_top, body_size)) for is_top in (True, False)] for page in pages]
    pages_with: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    for edge in (edge for sides in edges for side in sides for edge in side):
        for shape in edge.shapes():
            pages_with[shape].append(edge.page.number)
    often = max(min(3, len(pages)), 2)
    seen, numbered = Counter[str](), []
    for side in (side for sides in edges for side in sides):
        running: list[tuple[_Edge, bool]] = []
        for edge in side:
            shapes = [shape for shape in edge.shapes() if _recurs(pages_with[shape], often)]
            is_numbered = any(len(shape) > 2 for shape in shapes)
            is_usual = any(len(pages_with[shape]) >= max(3, 0.4 * len(pages)) for shape in shapes)
            if not running and edge.is_apart and _is_page_number(edge):
                is_numbered = True
            elif not shapes or (edge.is_large and not is_usual):
                break
            running.append((edge, is_numbered))
        # Lines that run on into the page are part of it, such as the header of a long table.
        while running and not (running[-1][0].is_apart or (running[-1][1] and len(running[-1][0].row) == 1)):
            running.pop()
        for edge, is_numbered in running:
            edge.page.phrases = [phrase for phrase in edge.page.phrases if phrase not in edge.row]
            is_first = not seen[words := _NUMBER.sub("", edge.text)] and not is_numbered
            if is_first or any(map(multiplies, scale_words(edge.text))):
                edge.page.asides.append(joined(edge.row))
            seen[words] += 1
            numbered += [(edge.page.number, edge.row)] if is_numbered else []
    return numbered


def _recurs(numbers: Sequence[int], often: int) -> bool:
    """On pages that follow each other, or on every second one."""
    return any(
        later - first <= 2 * (often - 1) for first, later in zip(numbers, numbers[often - 1 :], strict=False)
    )


def _is_page_number(edge: _Edge) -> bool:
    row, page = edge.row, edge.page
    is_in_margin = row[0].y < 0.1 * page.height if edge.is_top else row[0].y > 0.88 * page.height
    number = _NUMBER.search(edge.text)
    return (
        is_in_margin
        and bool(_PAGE_NUMBER.fullmatch(edge.text))
        and (not number or int(number[0]) <= page.number + 1)
    )


def _edges(page: Page, is_top: bool, body_size: float) -> Iterator[_Edge]:
    """From the edge inwards, and never all of a page."""
    rows = rows_of(page.phrases)[:: 1 if is_top else -1]
    for row, inner in pairwise(rows[: _LINES_AN_EDGE + 1]):
        is_apart = abs(inner[0].y - row[0].y) > 1.75 * min(row[0].size, inner[0].size)
        if is_top and row[0].y > 0.2 * page.height:
            return
        if _is_table_row(row, inner):
            return
        text = " ".join(phrase.text for phrase in row)
        is_large = row[0].size > 1.15 * body_size and not _PAGE_NUMBER.fullmatch(text)
        yield _Edge(page, row, text, is_top, is_apart, is_large)


def _is_table_row(row: Row, inner: Row) -> bool:
    """A header that is printed on each page may leave the column of labels unnamed."""
    if len(row) > 3 or len(row) == 3 == len(inner):
        return True
    return (
        1 < len(row) == len(inner) - 1
        and abs(inner[0].y - row[0].y) < 3 * row[0].size
        and all(a.left < b.right and b.left < a.right for a, b in zip(row, inner[1:], strict=True))
    )
