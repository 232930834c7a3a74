"""Tables made to fit the page: their type, their columns, what stays together, and pages turned for wide ones."""

import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import product
from math import ceil
from typing import NamedTuple

from longdive.client.exports.columns import Column, column_groups, column_widths, line_width, measure_column
from longdive.client.exports.nodes import Node

# In points, of A4 inside its margins.
UPRIGHT, TURNED = 459, 705
CELL_MARGIN = 5
_INDENT = 21
EVIDENCE = "evidence"  # The text of an evidence table's node. Each of its cells has its own citations.
_WHOLE_TABLE, _WHOLE_ROW = 330, 300  # The heights up to which each stays on one page.
_SLACK = 1.1  # Word cannot set a citation that is a hair too wide for its room beside its figure.
_CITATION_BESIDE = 3  # In ems: two bare numbers. Any longer, and all stand below their figures.
_LEAD_IN_CHARS, _SHARED_PAGE_CHARS = 300, 900
# A figure with its sign, currency or bound, and a few words at most for its unit.
_FIGURE = re.compile(
    r"[(<>≤≥≈~±+−–-]* ?(?:[A-Z]{0,3}[$€£¥₹]|[A-Z]{3} )? ?[(−-]?\.?\d[\d.,'’٫٬ \xa0\u202f]*(?:[–-]\d[\d.,]*)?[^\d]{0,14}"
)
_CURRENCY_AND_SCALE = re.compile(r"(?<=\([$€£¥₹]) ")  # No line ends in "($".
_DATE = re.compile(r"\d{4}-\d\d")
_AFTER_THE_VALUE = ("citation", "verdict")


class _Way(NamedTuple):
    size: float
    stacked: bool  # A figure's citations stand below it, and not beside it.
    comfort: float = 1  # From 0, where no word breaks, to 1, where its columns are easy to read.


_WAYS = _Way(9.5, False), _Way(8, False), _Way(9.5, True), _Way(8, True, 0.6)


def fit_tables(blocks: Sequence[Node], *, rtl: bool) -> list[Node]:
    """Blocks for turned pages are gathered in a node of the kind `turned`."""
    return _gather_turned(_fitted(blocks, UPRIGHT, rtl=rtl))


def _fitted(blocks: Sequence[Node], room: float, *, rtl: bool) -> list[Node]:
    """Only a table that is inside no other block can have a turned page."""
    fitted: list[Node] = []
    for block in blocks:
        if (
            fitted
            and fitted[-1].kind == "paragraph"
            and len(said := fitted[-1].words.strip()) <= _LEAD_IN_CHARS
        ):
            is_label = [node.kind for node in fitted[-1].children] == ["strong"]
            leads_in = is_label or (said.endswith((":", "：")) and block.kind != "paragraph")
            fitted[-1].keep |= leads_in or block.kind == "table"
        if block.kind == "item" and block.children[1:] and block.children[-1].kind == "quote":
            for part in block.children[:-1]:  # A finding of a check stays with its quote.
                part.keep = part.kind == "paragraph"
        if block.kind in ("list", "item", "quote", "background", "quoted"):
            block.children = _fitted(block.children, room - _INDENT * (block.kind != "list"), rtl=rtl)
        fitted += _parts(block, room, rtl=rtl) if block.kind == "table" else [block]
    return fitted


def _parts(table: Node, room: float, *, rtl: bool) -> list[Node]:
    """Set in the first way that is easy to read. A table that no way fits is split."""
    heads = table.number
    beside = [list(column) for column in zip(*(row.children for row in table.children), strict=False)]
    figures = {at for at, column in enumerate(beside) if _align(column, heads, is_first=not at, rtl=rtl)}
    below = [_stacked(column, heads) if at in figures else column for at, column in enumerate(beside)]

    @cache
    def measured(stacked: bool) -> list[Column]:
        cells = below if stacked else beside
        return [_measure(column, heads, is_figures=at in figures) for at, column in enumerate(cells)]

    cited = max((line_width(_parted(cell)[1]) for at in figures for cell in beside[at][heads:]), default=0)
    ways = [way for way in _WAYS if way.stacked or cited <= _CITATION_BESIDE]
    for width, way in product([room, TURNED] if room == UPRIGHT else [room], ways):
        columns = measured(way.stacked)
        least, easy = ([one[side] * way.size + 2 * CELL_MARGIN for one in columns] for side in (0, 1))
        if fits := sum(least) + way.comfort * (sum(easy) - sum(least)) <= width:
            break
    cells = below if way.stacked else beside
    for at in () if way.stacked or rtl else figures:
        _line_up(cells[at], heads, way.size)
    groups = [list(range(len(cells)))] if fits else column_groups(easy, width)
    if groups[1:] and table.text != EVIDENCE:
        _cite_in_each_part(list(zip(*cells, strict=True))[heads:], groups)
    return [
        _table([cells[at] for at in group], [columns[at] for at in group], heads, width, way.size)
        for group in groups
    ]


def _cite_in_each_part(rows: Sequence[Sequence[Node]], groups: Sequence[Sequence[int]]) -> None:
    """A cell may rest on a citation anywhere in its row."""
    for row in rows:
        cited = [[node for node in cell.children if node.kind == "citation"] for cell in row]
        for group in groups:
            if not any(cited[at] for at in group):
                row[group[-1]].children += deepcopy(
                    list({node.words: node for own in cited for node in own}.values())
                )


def _table(
    cells: Sequence[Sequence[Node]], columns: Sequence[Column], heads: int, room: float, size: float
) -> Node:
    """A cell's number is its width in twips, and a table's number is that of its header rows."""
    widths = column_widths(columns, (room - 2 * CELL_MARGIN * len(columns)) / size)
    rows, height = [], 0.0
    for first, *others in zip(*cells, strict=True):
        sized = list(zip([deepcopy(first), *others], widths, strict=True))
        lines = max(
            ceil(line_width(cell.children) / width) + sum(node.kind == "break" for node in cell.children)
            for cell, width in sized
        )
        height += (own := 1.35 * size * max(lines, 1) + 6)
        row = [replace(cell, number=round(20 * (width * size + 2 * CELL_MARGIN))) for cell, width in sized]
        rows.append(Node("row", row, keep=own <= _WHOLE_ROW))
    style = "turned" if room == TURNED else ""
    return Node("table", rows, style=style, number=heads, size=size, keep=height <= _WHOLE_TABLE)


def _parted(cell: Node) -> tuple[list[Node], list[Node], list[Node]]:
    """Its value, the citations after that, and the rest, which is most often a mark."""
    nodes = cell.children
    at = next((at for at, node in enumerate(nodes) if node.kind in _AFTER_THE_VALUE), len(nodes))
    end = next((end for end in range(at, len(nodes)) if nodes[end].kind != "citation"), len(nodes))
    return nodes[:at], nodes[at:end], nodes[end:]


def _is_figure(cell: Node) -> bool:
    value, _, rest = _parted(cell)
    words = "".join(node.words for node in value).strip()
    is_alone = all(node.kind in (*_AFTER_THE_VALUE, "break") for node in rest)
    return is_alone and bool(_FIGURE.fullmatch(words)) and not _DATE.match(words)


def _align(column: Sequence[Node], heads: int, *, is_first: bool, rtl: bool) -> bool:
    """Whether it holds figures. Digits line up on the right, which is where Arabic and Hebrew lines start."""
    # Words in italics, such as "not reported", stand in the place of a value.
    filled = [
        cell
        for cell in column[heads:]
        if any(map(str.isalnum, cell.words)) and cell.children[0].kind != "emph"
    ]
    figures = list(filter(_is_figure, filled))
    given = column[0].style
    is_figures = given == "right" or (not given and not is_first and len(figures) > 0.6 * len(filled))
    for cell in column:
        cell.style = given if given == "center" else "end" if is_figures and not rtl else "start"
        for citation in (node for node in cell.children if node.kind == "citation"):
            if (
                citation.children and citation.children[0].text == "\xa0"
            ):  # A narrow column may need to break there.
                citation.children[0].text = " "
    for node in (node for cell in column[:heads] for node in cell.walk() if node.kind == "text"):
        node.text = _CURRENCY_AND_SCALE.sub("\xa0", node.text)
    for cell in figures if is_figures else ():
        value, citations, marks = _parted(cell)
        cell.children = [*value, *citations, *[Node("break")] * bool(marks), *marks]
    return is_figures


def _measure(column: Sequence[Node], heads: int, *, is_figures: bool) -> Column:
    measured = measure_column(column[:heads], column[heads:])
    figures = [_parted(cell) for cell in column[heads:] if is_figures and _is_figure(cell)]
    values, citations = (max((line_width(parts[side]) for parts in figures), default=0) for side in (0, 1))
    if any(node.kind == "break" for value, _, _ in figures for node in value):
        return Column(*(max(width, values) for width in measured))
    named = measure_column(column[:heads], []).least
    return Column(*(max(width, max(values, named) + _SLACK * citations) for width in measured))


def _stacked(column: Sequence[Node], heads: int) -> list[Node]:
    """With the citations on a line below each figure."""
    cells = list(column[:heads])
    for cell in column[heads:]:
        value, citations, rest = _parted(cell)
        below = [*value, Node("break"), *citations, *rest]
        cells.append(replace(cell, children=below) if citations and _is_figure(cell) else cell)
    return cells


def _line_up(column: Sequence[Node], heads: int, size: float) -> None:
    """Each figure, and the header, gets as much room after it as the longest citations take."""
    figures = list(filter(_is_figure, column[heads:]))
    room = _SLACK * size * max((line_width(_parted(cell)[1]) for cell in figures), default=0)
    for cell in [*column[:heads], *figures]:
        cell.size = room
    for cell in figures:
        value, citations, rest = _parted(cell)
        cell.children = [*value, Node("tail", citations, size=room), *rest] if citations else cell.children


def _gather_turned(blocks: Sequence[Node]) -> list[Node]:
    """A wide table takes its heading along, and whatever little text would be alone on the page after it."""
    turned = [block.kind == "table" and block.style == "turned" for block in blocks]
    for at in [at for at, is_turned in enumerate(turned) if is_turned]:
        start = at
        while start and (
            blocks[start - 1].kind == "heading"
            or (blocks[start - 1].kind == "paragraph" and blocks[start - 1].keep)
        ):
            start -= 1
        end, length = at + 1, 0
        while end < len(blocks) and blocks[end].kind in ("paragraph", "list") and not blocks[end].keep:
            if (length := length + len(blocks[end].words)) > _SHARED_PAGE_CHARS:
                break
            end += 1
        turned[start:end] = [True] * (end - start)
    gathered: list[Node] = []
    for block, is_turned in zip(blocks, turned, strict=True):
        if is_turned and not (gathered and gathered[-1].kind == "turned"):
            gathered.append(Node("turned"))
        (gathered[-1].children if is_turned else gathered).append(block)
    return gathered
