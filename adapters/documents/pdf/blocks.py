"""A page as paragraphs, headings, code and tables, in the order of reading."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from longdive.adapters.documents.lines import CAPTION, NUMBERED, SENTENCE_END, is_unfinished, stands_alone
from longdive.adapters.documents.pdf.columns import regions_of
from longdive.adapters.documents.pdf.figures import Drawing, drawings_of
from longdive.adapters.documents.pdf.grid import Table
from longdive.adapters.documents.pdf.page import Page, Phrase, Piece, Rect, Row, around, rect_of
from longdive.adapters.documents.pdf.phrases import BULLETS, joined, rows_of
from longdive.adapters.documents.pdf.right_to_left import is_right_to_left
from longdive.adapters.documents.pdf.ruled_tables import ruled_tables
from longdive.adapters.documents.pdf.tables import with_tables

BULLET = re.compile(rf"[{BULLETS}]\s*|[-+–] ")
_LABELLED = re.compile(r"\^\S+ |\[\w{1,8}\] |\((?:\d{1,2}|[a-z]|[ivx]{1,4})\) |[☐☑☒✓✗]|[*†‡]+ ")
_TRAILING_MARKS = re.compile(r"(?:[\"')”’\]\U000f0000-\U000fffff]|\^[\w,–-]+|\^\(\w+\))+$")

_Edges = tuple[float, float]  # Left and right.


class Style(NamedTuple):
    """Of the text that most of a document is set in."""

    size: float
    bold: bool
    fixed: bool

    @classmethod
    def of(cls, pages: Sequence[Page]) -> "Style":
        sizes, bold, fixed = Counter[float](), 0, 0
        for page in pages[:: len(pages) // 40 + 1]:
            for phrase in page.phrases:
                sizes[round(phrase.size, 1)] += (length := len(phrase.text))
                bold, fixed = bold + length * phrase.bold, fixed + length * phrase.fixed
        total = sizes.total()
        return cls(sizes.most_common(1)[0][0] if sizes else 10, bold > total / 2, fixed > total * 0.8)


@dataclass(eq=False)
class Text:
    kind: Literal["paragraph", "heading", "code", "aside"]
    lines: list[Piece]
    size: float
    bold: bool = False
    is_open: bool = False  # Its last line is full, so it may go on in the next column.
    is_indented: bool = False

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def rect(self) -> Rect:
        return around(line.rect for line in self.lines)


Block = Text | Table | Drawing


def ends_sentence(text: str) -> bool:
    return _TRAILING_MARKS.sub("", text[-30:]).endswith(SENTENCE_END)


def opens_block(text: str) -> bool:
    return bool(BULLET.match(text) or NUMBERED.match(text) or _LABELLED.match(text))


def blocks_of(page: Page, style: Style) -> list[Block]:
    drawings = drawings_of(page)
    taken = {label for drawing in drawings for label in drawing.labels}
    ruled: dict[Phrase, Table] = {}  # Each under a blank phrase that holds its place among the others.
    for table, frame, cells in ruled_tables(page, [phrase for phrase in page.phrases if phrase not in taken]):
        ruled[
            Phrase(
                [], "", frame.left, frame.right, cells[0].y, cells[0].size, min(cell.order for cell in cells)
            )
        ] = table
        taken.update(cells)
    blocks: list[Block] = []
    for region in regions_of([*(phrase for phrase in page.phrases if phrase not in taken), *ruled]):
        edges = min(phrase.left for phrase in region), max(phrase.right for phrase in region)
        for is_ruled, group in groupby(sorted(region, key=lambda phrase: phrase.y), ruled.__contains__):
            part = list(group)
            blocks += map(ruled.__getitem__, part) if is_ruled else _blocks(rows_of(part), edges, page, style)
    for drawing in drawings:
        _insert(drawing, blocks)
    asides = [Text("aside", [Piece(aside.text, page, rect_of(aside))], aside.size) for aside in page.asides]
    above = [aside for aside in asides if aside.rect.bottom < page.height / 5]
    return [*above, *blocks, *(aside for aside in asides if aside not in above)]


def _blocks(rows: list[Row], edges: _Edges, page: Page, style: Style) -> Iterator[Block]:
    for is_code, own in _with_code(rows, style):
        if is_code:
            yield _code(own, page)
            continue
        for part in with_tables(own, page):
            yield from [part] if isinstance(part, Table) else _paragraphs(_lines(part), edges, page)


def _insert(drawing: Drawing, blocks: list[Block]) -> None:
    """Before the text that stands under it."""
    rect = drawing.rect
    beside = [
        (index, block.text, block.rect)
        for index, block in enumerate(blocks)
        if isinstance(block, Text) and block.rect.left < rect.right and rect.left < block.rect.right
    ]
    captions = [
        (max(own.top - rect.bottom, rect.top - own.bottom + 5), text)
        for _, text, own in beside
        if CAPTION.match(text) and not text.lower().startswith("tab")
    ]
    if captions and min(captions)[0] < 60:
        drawing.caption = min(captions)[1]
    under = [(own.top, index) for index, _, own in beside if own.top >= rect.bottom - 5]
    blocks.insert(min(under)[1] if under else len(blocks), drawing)


def _with_code(rows: list[Row], style: Style) -> Iterator[tuple[bool, list[Row]]]:
    """Two lines or more in a fixed-width font are code, and keep their spacing."""
    fixed = [not style.fixed and all(phrase.fixed for phrase in row) for row in rows]
    start = 0
    is_code = [
        own and (any(fixed[max(n - 1, 0) : n]) or any(fixed[n + 1 : n + 2])) for n, own in enumerate(fixed)
    ]
    for index in range(1, len(rows) + 1):
        if index == len(rows) or is_code[index] != is_code[start]:
            yield is_code[start], rows[start:index]
            start = index


def _code(rows: Sequence[Row], page: Page) -> Text:
    runs = [run for row in rows for phrase in row for run in phrase.runs]
    margin = min(run.left for run in runs)
    pitch = sum(run.right - run.left for run in runs) / sum(len(run.text) or 1 for run in runs) or 1
    lines = []
    for row in rows:
        text = ""
        for phrase in row:
            text = (
                text.ljust(min(round((phrase.left - margin) / pitch), 200) - bool(text))
                + " " * bool(text)
                + phrase.text
            )
        lines.append(Piece(text, page, around(map(rect_of, row))))
    return Text("code", lines, rows[0][0].size)


def _lines(rows: Sequence[Row]) -> list[Phrase]:
    """Text that stands side by side without being a table, as a box in the margin does, follows the file's order."""
    lines: list[Phrase] = []
    start = 0
    while start < len(rows):
        orders = [phrase.order for phrase in rows[start]]
        end, first, last = start + 1, min(orders), max(orders)
        while end < len(rows) and first < min(phrase.order for phrase in rows[end]) < last:
            last = max(last, *(phrase.order for phrase in rows[end]))
            end += 1
        if end == start + 1:
            lines.append(joined(rows[start]))
        else:
            drawn = sorted(
                ((phrase, n) for n in range(start, end) for phrase in rows[n]), key=lambda pair: pair[0].order
            )
            groups = [[drawn[0][0]]]
            for (_, row), (phrase, next_row) in pairwise(drawn):
                if row != next_row:
                    groups.append([])
                groups[-1].append(phrase)
            lines += (joined(sorted(group, key=lambda phrase: phrase.left)) for group in groups)
        start = end
    return lines


def _paragraphs(lines: list[Phrase], edges: _Edges, page: Page) -> list[Text]:
    steps = sorted(
        (after.y - line.y) / after.size
        for line, after in pairwise(lines)
        if after.y - line.y > 0.8 * after.size and not after.text[:1].isupper()
    )
    spacing = min(steps[len(steps) // 3], 2.6) if steps else 1.35
    groups = [[lines[0]]]
    for index, line in enumerate(lines[1:], 1):
        near = lines[max(0, index - 4) : index + 3]
        if _goes_on(
            groups[-1], line, spacing, (min(p.left for p in near), max(p.right for p in near)), edges
        ):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [
        Text(
            "paragraph",
            [Piece(line.text, page, rect_of(line)) for line in group],
            group[0].size,
            all(line.bold for line in group),
            is_open=_room(group[-1], edges) < 0.15 * (edges[1] - edges[0]) and len(group[-1].text) > 20,
            is_indented=len(group) > 1 and group[0].left - group[1].left > 0.7 * group[0].size,
        )
        for group in groups
    ]


def _room(line: Phrase, edges: _Edges) -> float:
    return line.left - edges[0] if is_right_to_left(line.text) else edges[1] - line.right


def _goes_on(group: Sequence[Phrase], line: Phrase, spacing: float, near: _Edges, edges: _Edges) -> bool:
    """`near` has the margins of the lines around, which are narrower than the column's in an indented passage."""
    first, last, size, text = group[0], group[-1], line.size, line.text
    step = (line.y - last.y) / size
    if not 0.4 <= step <= spacing * 1.2 + 0.1 + 0.4 * (line.math or last.math):
        return False
    if line.left > last.right or line.right < last.left:
        return False
    is_ended = ends_sentence(last.text)
    runs_on = text[:1].islower() and not is_ended
    if abs(last.size - size) > 0.12 * size and not runs_on:
        return False
    is_long = len(last.text) > (20 if runs_on else 35)
    is_full = _room(last, near if is_long and not last.bold else edges) < _first_word(line) + size
    is_full = is_full and last.right - last.left > 8 * size
    is_hanging = opens_block(first.text) and line.left > first.left + 0.5 * size
    if opens_block(
        text
    ):  # Or it is a number or a dash that a sentence happens to have at the start of a line.
        is_inside = (is_hanging and len(group) > 1 and line.left - last.left < size) or not opens_block(
            first.text
        )
        return is_full and not is_ended and is_inside and text[0] not in BULLETS
    shown, prose = (last, line) if last.fixed else (line, last)
    is_command = shown.fixed and not prose.fixed and shown.left > prose.left + size
    if stands_alone(last.text, text) or (is_command and not is_full):
        return False
    if runs_on and (is_full or not last.bold or line.bold):
        return True
    if last.bold != line.bold and (last.bold or is_ended) and len(group) < 3:  # A heading ends or begins.
        return is_full and len(last.text) > 70 and not is_ended
    if (
        last.bold
        and not is_ended
        and abs(last.middle - line.middle) < size < size * abs(last.left - line.left)
    ):
        return len(group) < 3  # A centred title.
    is_indented = line.left - last.left > 0.7 * size and not is_right_to_left(text)
    if is_ended and is_indented and not (is_hanging and len(group) == 1):
        return False
    # A viewer's fonts may be narrower than those that the lines were broken with.
    is_cut = (
        is_long
        and not is_ended
        and (is_unfinished(last.text) or _room(last, edges) < 0.1 * (edges[1] - edges[0]))
    )
    return is_full or is_cut or (is_hanging and step < 1.5)


def _first_word(line: Phrase) -> float:
    """Its width. Chinese has no spaces, and may be broken anywhere."""
    word, space, _ = line.text.partition(" ")
    if not space and not word.isascii():
        return 2 * line.size
    return (line.right - line.left) * min(len(word), 15) / (len(line.text) or 1)
