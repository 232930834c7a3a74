"""What a table's rows cannot be read without: its header, and the words that give its scale and period.

These are found in the saved text when they are needed, so snapshots and notes of any age have them.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.markdown import CELL_BORDER
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import TextStructure, layout_of, line_at, widened
from longdive.core.text.table_periods import YEAR_DIGITS, Periods
from longdive.core.text.table_scales import multiplies, names_a_unit, scale_words

_NEAR_CHARS = 600  # How far from its table a caption or a note may stand.
_FOR_ALL_CHARS = 50_000  # The same for a sentence such as "All amounts are in euros."
_STRETCH_CHARS = 10_000
_HEADER_ROWS = 4
_LABEL_CHARS = 80
_NOTE_CHARS = 200  # A longer paragraph under a table is the text going on, unless it opens as a note.

_CAPTION = re.compile(r"(?:table|tab\.|tabelle|tableau|tabla|exhibit|таблица|表) ?[A-Z]?\d", re.IGNORECASE)
_OF_A_PICTURE = re.compile(r"(?:figure|fig\.|chart|abbildung) ?\d+", re.IGNORECASE)
_NOTE = re.compile(
    r"[*†^(]|(?:notes?|sources?|nb|anmerkung|quelle|nota|fuente|примечание)\b|[注※]|.*\babove\b",
    re.IGNORECASE,
)
_FOR_ALL = re.compile(
    r"\b(?:all (?:\w+ )?(?:figures|amounts|values|numbers|tables)|(?:following|these|both) tables|tables below|"
    r"alle (?:angaben|beträge|werte)|tous les montants)\b",
    re.IGNORECASE,
)
# Their full stop is taken for a sentence's end.
_ABBREVIATED = re.compile(r"\b(?:mio|mrd|tsd|тыс|млн|млрд)\.$", re.IGNORECASE)
_LONE_CELL = re.compile(r"^\|[ |]*+([^|\n]++)\|(?:\1\||[ |])*+$", re.MULTILINE)
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*(?: ?[a-z]{1,2})?")
_PERIOD = re.compile(r"\(?(?:1[89]|20)\d\d(?:[-–/]\d{2,4}){0,2}[)*]?|\d\d?[./]\d\d?[./]\d{4}")


class TableHead(NamedTuple):
    scale: tuple[str, ...] = ()  # With the period, if only other rows give that.
    header: tuple[str, ...] = ()  # Its rows.
    label: str = ""  # For a later piece of a long row: the row's first cell.

    @property
    def scale_line(self) -> str:
        return " ".join(f"({words})" for words in self.scale)

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.scale_line, *self.header, self.label]))


def header_rows(snapshot: Snapshot, rows: Span) -> list[Span]:
    """Those above these rows, in the table that they begin in."""
    table = layout_of(snapshot).table_at(rows.start)
    return [row for row in _table(snapshot, table).header if row.end <= rows.start] if table else []


def head_of(snapshot: Snapshot, rows: Span) -> TableHead:
    """Of the table that these rows begin in. A piece of a row gets the header of its own columns."""
    text = snapshot.text
    if not (table := layout_of(snapshot).table_at(rows.start)):
        return TableHead()
    line = line_at(text, rows.start)
    header = [row.cut(text) for row in header_rows(snapshot, rows)]
    found = _table(snapshot, table)
    scale = (*found.scale_at(rows.start), *(found.periods.around(rows) if found.periods else ()))
    if rows.start <= line.start and rows.end >= line.end:
        return TableHead(scale, tuple(header))

    def column(offset: int) -> int:
        return len(CELL_BORDER.findall(text, line.start, offset + 1)) - 1

    # The whole rows that follow a piece need every column.
    first, last = (column(rows.start), column(rows.end - 2)) if rows.end <= line.end else (0, None)
    keep = slice(max(first, 1), None if last is None else last + 1)
    header = [_row([cells[0], *cells[keep]]) for cells in map(cells_of, header)]
    skipped = ["…"] * (column(rows.start) - 1) if last is None else []
    label = _row([cells_of(line.cut(text))[0][:_LABEL_CHARS], *skipped]) if column(rows.start) else ""
    return TableHead(scale, tuple(header), label)


def table_header(snapshot: Snapshot, span: Span) -> str:
    """The lines to put above a quote so that its rows can be read. What the quote itself has is left out."""
    text = snapshot.text
    if not text.startswith("|", line_at(text, span.start).start) and "|" not in span.cut(text):
        return ""
    tables, quote = layout_of(snapshot).tables, " ".join(span.cut(text).split())
    touched = tables[
        bisect_right(tables, span.start, key=itemgetter(1)) : bisect_left(tables, span.end, key=itemgetter(0))
    ]
    blocks = []
    for table in reversed(touched):  # The header that the quote begins under goes next to it.
        if table.start < span.start:
            blocks.append(head_of(snapshot, span).text)
            continue
        found = _table(snapshot, table)
        scale = found.scale_at(min(table.end, span.end) - 1)
        if unsaid := tuple(words for words in scale if words not in quote):
            which = tuple(row.cut(text) for row in found.header) if len(touched) > 1 else ()
            blocks.append(TableHead(unsaid, which).text)
    return "\n\n".join(filter(None, blocks))


def headed(snapshot: Snapshot, span: Span, text: str) -> str:
    """`text`, which stands for this span, under the header of the span's table."""
    header = table_header(snapshot, span)
    return f"{header}\n{text}" if header else text


def headed_context(snapshot: Snapshot, span: Span, chars: int) -> tuple[str, str]:
    """The text before and after a quote, where the first opens with the header of any rows."""
    text, wide = snapshot.text, widened(snapshot, span, chars)
    before = headed(snapshot, wide, text[wide.start : span.start])
    after = text[span.end : wide.end]
    # A row keeps a line of its own.
    opens_row = before.strip() and text.startswith("|", span.start)
    ends_row = after.strip() and text.endswith("|", 0, span.end)
    return before.strip() + ("\n" if opens_row else ""), ("\n" if ends_row else "") + after.strip()


def quote_lines(quote: str) -> list[str]:
    """A quote on one line, but for a line to each row."""
    return [line for part in re.split(r"\n(?=\|)|(?<=\|)\n", quote) if (line := one_line(part))]


def cells_of(row: str) -> list[str]:
    return [cell.strip() for cell in CELL_BORDER.split(row.strip().removeprefix("|").removesuffix("|"))]


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


class _Table(NamedTuple):
    header: list[Span]
    scale: tuple[str, ...]
    parts: list[tuple[int, tuple[str, ...]]]  # Where a row of one cell opens a part, and the scale it gives.
    periods: Periods | None

    def scale_at(self, offset: int) -> tuple[str, ...]:
        index = bisect_right(self.parts, offset, key=itemgetter(0))
        own = self.parts[index - 1][1] if index else ()
        return own if any(map(multiplies, own)) else tuple(dict.fromkeys([*self.scale, *own]))


_found: WeakKeyDictionary[TextStructure, dict[Span, _Table]] = WeakKeyDictionary()
_for_all: WeakKeyDictionary[TextStructure, dict[int, list[Span]]] = WeakKeyDictionary()


def _table(snapshot: Snapshot, table: Span) -> _Table:
    known = _found.setdefault(layout_of(snapshot), {})
    if table not in known:
        known[table] = _Reader(snapshot, table).read()
    return known[table]


class _Reader:
    def __init__(self, snapshot: Snapshot, table: Span) -> None:
        self.snapshot, self.table = snapshot, table
        self.text, self.layout = snapshot.text, layout_of(snapshot)
        self.path = self.layout.path_at(table.start)

    def read(self) -> _Table:
        header = self.header()
        start = header[-1].end if header else self.table.start
        lone = list(_LONE_CELL.finditer(self.text, start, self.table.end))
        # A sheet keeps its notes in rows of one cell: straight under the header, or at the end.
        inside, end = list[str](), self.table.end
        while lone and lone[-1].end() >= end - 1:
            end = lone[-1].start()
            inside.insert(0, lone.pop()[1])
        opens = lone and not self.text[start : lone[0].start()].strip("|-: \n")
        if opens and not any(scale_words(row[1]) for row in lone[1:]):
            inside.insert(0, lone.pop(0)[1])
        scale: list[str] = []
        for sentences in self.places(inside):
            scale += [words for sentence in sentences for words in scale_words(sentence)]
            if any(map(multiplies, scale)):
                break
        parts = [(row.start(), tuple(scale_words(row[1]))) for row in lone]
        is_dated = any(YEAR_DIGITS.search(row.cut(self.text)) for row in header)
        periods = None if is_dated else Periods.of(self.text, Span(start, self.table.end))
        return _Table(header, tuple(dict.fromkeys(scale)), parts, periods)

    def header(self) -> list[Span]:
        """The row above the rule, and those under it that go on naming the columns."""
        lines, start = list[Span](), self.table.start
        while start < self.table.end and len(lines) < 3 * _HEADER_ROWS:
            lines.append(line := line_at(self.text, start))
            start = self.text.find("\n", line.end) + 1 or self.table.end
        if len(lines) < 3 or lines[1].cut(self.text).strip("|-: "):
            return []
        del lines[1]
        rows, count = [cells_of(line.cut(self.text)) for line in lines], 1
        while count < min(_HEADER_ROWS, len(rows) - 1) and _names_columns(*rows[count - 1 :]):
            count += 1
        return [line for line, row in zip(lines[:count], rows, strict=False) if any(row)]

    def places(self, inside: Sequence[str]) -> Iterator[Sequence[str]]:
        """Where the scale may be given, nearest first: a table's own words overrule a chapter's."""
        above, below = self.beside(-1), self.beside(1)
        yield [
            *(above[-1] if above else []),
            *inside,
            *(below[0] if below and self.is_note(below[0]) else []),
        ]
        yield from reversed(above[:-1])
        yield from ([heading] for heading in reversed(self.path[-1:]))
        for index, block in enumerate(below):
            if self.is_note(block) or (not index and sum(map(len, block)) < _NOTE_CHARS):
                yield block
        yield from ([heading] for heading in reversed(self.path[:-1]))
        for words in reversed(self.for_all_above()):
            path = self.layout.path_at(words.start)
            if path == self.path[: len(path)] and not self.layout.table_at(words.start):
                yield [self.said(index) for index in self.layout.overlapping(words)]
        yield [self.snapshot.title]

    def for_all_above(self) -> list[Span]:
        """The text is searched a stretch at a time, and each only once for all its tables."""
        start, known = self.table.start, _for_all.setdefault(self.layout, {})
        reach = max(0, start - _FOR_ALL_CHARS)
        stretches = range(reach - reach % _STRETCH_CHARS, start, _STRETCH_CHARS)
        for first in stretches:
            if first not in known:
                found = _FOR_ALL.finditer(self.text, first, first + _STRETCH_CHARS + _LABEL_CHARS)
                known[first] = [
                    Span(*words.span()) for words in found if words.start() < first + _STRETCH_CHARS
                ]
        return [
            words
            for first in stretches
            for words in known[first]
            if reach <= words.start and words.end <= start
        ]

    def said(self, index: int) -> str:
        return self.layout.sentences[index].span.cut(self.text)

    @staticmethod
    def is_note(block: Sequence[str]) -> bool:
        return bool(_NOTE.match(block[0]) or _CAPTION.match(block[0]))

    def beside(self, side: int) -> list[list[str]]:
        """The paragraphs before (-1) or after (1) the table that are its own, each as its sentences."""
        blocks, reaches_table = self.paragraphs(self.table, side)
        if not reaches_table:
            return blocks
        # Between two tables, notes belong to the first and the lead-in to the second.
        notes = 0
        for index, block in enumerate(blocks):
            if _CAPTION.match(block[0]):
                is_of_first = not index and self.captions_are_below
            else:
                opens = not index and len(blocks) > 1 and not block[-1].endswith((":", "："))
                is_bare_scale = block[0].startswith("(") and index == len(blocks) - 1
                is_of_first = (opens and block[-1].endswith(".")) or (
                    self.is_note(block) and not is_bare_scale
                )
            if not is_of_first:
                break
            notes += 1
        return blocks[:notes] if side > 0 else blocks[notes:]

    @cached_property
    def captions_are_below(self) -> bool:
        tables = [table for table in self.layout.tables if self.layout.path_at(table.start) == self.path]
        above, below = self.paragraphs(tables[0], -1)[0], self.paragraphs(tables[-1], 1)[0]
        return bool(below and _CAPTION.match(below[0][0])) and not any(_CAPTION.match(b[0]) for b in above)

    def paragraphs(self, table: Span, side: int) -> tuple[list[list[str]], bool]:
        """Those near a table and in its section, in the order of the text, and whether another table follows."""
        layout, rows = self.layout, self.layout.overlapping(table)
        index, near, reaches_table = rows.stop if side > 0 else rows.start - 1, [], False
        while 0 <= index < len(layout.sentences):
            start, end, _ = layout.sentences[index]
            if layout.path_at(start) != self.path or layout.is_code(start):
                break
            reaches_table = layout.table_at(start) is not None
            if reaches_table or max(start - table.end, table.start - end) > _NEAR_CHARS:
                break
            near.append(index)
            index += side
        blocks: list[list[str]] = []
        for index in sorted(near):
            gap = self.text[layout.sentences[index - 1].end : layout.sentences[index].start]
            if not blocks or "\n" in gap:
                blocks.append([])
            is_cut = bool(blocks[-1]) and _ABBREVIATED.search(blocks[-1][-1]) is not None
            blocks[-1].append(f"{blocks[-1].pop()} {self.said(index)}" if is_cut else self.said(index))
        of_pictures = {index for index, block in enumerate(blocks) if _OF_A_PICTURE.match(block[0])}
        of_pictures |= {index + 1 for index in of_pictures if _OF_A_PICTURE.fullmatch(blocks[index][0])}
        return [block for index, block in enumerate(blocks) if index not in of_pictures], reaches_table


def _names_columns(above: Sequence[str], row: Sequence[str], *below: Sequence[str]) -> bool:
    """Whether a row is a further header: it has no figures, and fills in what the row above leaves open."""
    names = [cell for cell in row[1:] if any(map(str.isalnum, cell)) or names_a_unit(cell)]
    if (
        not names
        or any(map(_is_figure, row[1:]))
        or not any(map(_is_figure, (c for r in below for c in r[1:])))
    ):
        return False
    if all(map(names_a_unit, names)):
        return True
    if not any(
        above
    ):  # A table with its labels at the left, where the first row may be a fact like any other.
        return all(map(_PERIOD.fullmatch, names))
    is_grouped = any(not cell or cell == left for left, cell in pairwise(above))
    return row[0] in ("", above[0]) or (is_grouped and len(names) > len(row[1:]) / 2)


def _is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell[:60])) and not _PERIOD.fullmatch(cell) and not names_a_unit(cell)
