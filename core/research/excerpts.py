"""Passages as a reader sees them: by source, with a number on every sentence."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple

from longdive.core.evidence import Origin, Passage, Sentence, Snapshot, Span
from longdive.core.reading.spans import size, tile, union
from longdive.core.reading.types import Spans
from longdive.core.report.read_by import ocr_pages_of
from longdive.core.sources.editions import Editions
from longdive.core.text.earlier_mail import QUOTED, is_earlier_mail
from longdive.core.text.sentences import layout_of
from longdive.core.text.table_headers import head_of

QUOTE_CHARS = 2500  # A longer run of sentences becomes several quotes.
QUOTES_A_POINT = 4  # Of that length. Short ones between skipped text may be more.
_PIECES_A_POINT = 12
_CELLS_A_ROW = 30
_FIGURE_ALONE = re.compile(r"(?=.*\d)(?!.*[^\W\d_]{3})[^|\n]{1,40}")


class Excerpt(NamedTuple):
    """A passage, or as much of one as stands under one header."""

    source: int
    snapshot: Snapshot
    heading: str
    # What the lines cannot be read without: a table's scale and header, or that they are outdated or scanned.
    header: str
    first: int
    lines: list[str]
    span: Span  # It touches the next excerpt's, unless text between them is skipped.

    @property
    def origin(self) -> Origin:
        return Origin(self.snapshot.id, self.span)


class Quotes(NamedTuple):
    snapshot: Snapshot
    spans: list[Span]
    cut_short: bool


class Excerpts:
    """The numbers do not depend on how many passages a prompt has room for."""

    def __init__(
        self, passages: Sequence[Passage], snapshots: Mapping[str, Snapshot], editions: Editions
    ) -> None:
        ids = dict.fromkeys(passage.snapshot_id for passage in passages)
        self.sources = {number: snapshots[id] for number, id in enumerate(ids, 1)}
        self.editions = editions
        numbers = {id: number for number, id in enumerate(ids, 1)}
        self._sentences: dict[int, tuple[Snapshot, Sentence]] = {}
        made: dict[int, list[Excerpt]] = {index: [] for index in range(len(passages))}
        for index, passage in sorted(
            enumerate(passages), key=lambda p: (numbers[p[1].snapshot_id], p[1].span)
        ):
            snapshot = snapshots[passage.snapshot_id]
            for (_, header), run in groupby(passage.sentences, key=partial(self._setting, snapshot)):
                first, rows = len(self._sentences) + 1, _as_rows(snapshot.text, run)
                sentences = [row[0]._replace(end=row[-1].end) for row in rows]
                self._sentences |= {n: (snapshot, sentence) for n, sentence in enumerate(sentences, first)}
                lines = [" | ".join(cell.span.cut(snapshot.text) for cell in row) for row in rows]
                span = tile(snapshot, Span(sentences[0].start, sentences[-1].end))
                made[index].append(
                    Excerpt(numbers[snapshot.id], snapshot, passage.heading, header, first, lines, span)
                )
        self.best_first = list(chain.from_iterable(made.values()))

    def _setting(self, snapshot: Snapshot, sentence: Sentence) -> tuple[Span | None, str]:
        span = sentence.span
        later = self.editions.superseded(snapshot.id, span)
        # A heading of the quoted mail's own may have taken the place of the one that says so.
        is_unsaid = is_earlier_mail(snapshot, span.start) and QUOTED not in layout_of(snapshot).path_at(
            span.start
        )
        lines = [
            f"(Not in the later edition of {later}:)" if later else "",
            f"({QUOTED}:)" if is_unsaid else "",
            "(Read by OCR:)" if ocr_pages_of(snapshot, span) else "",
            head_of(snapshot, span).text,
        ]
        return layout_of(snapshot).table_at(span.start), "\n".join(filter(None, lines))

    def quote(self, first: int, last: int) -> Quotes | None:
        """The text from one sentence to another, in pieces where the reader saw a gap or a second table."""
        if first not in self._sentences:
            return None
        snapshot, (start, end, table) = self._sentences[first]
        text, spans = snapshot.text, [Span(start, end)]
        for number in range(first + 1, min(last, len(self._sentences)) + 1):
            other, sentence = self._sentences[number]
            if other is not snapshot:
                return Quotes(snapshot, spans, cut_short=True)
            gap = text[spans[-1].end : sentence.start]
            if sentence.header and not table:  # The header was shown with the row.
                table, gap = sentence.header, gap.replace(sentence.header.cut(text), "", 1)
            goes_on = sentence.header in (None, table) and not any(map(str.isalnum, gap))
            if goes_on and sentence.end - spans[-1].start <= QUOTE_CHARS:
                spans[-1] = Span(spans[-1].start, sentence.end)
            elif len(spans) < _PIECES_A_POINT and size(spans) <= (QUOTES_A_POINT - 1) * QUOTE_CHARS:
                spans, table = [*spans, sentence.span], sentence.header
            else:
                return Quotes(snapshot, spans, cut_short=True)
        return Quotes(snapshot, spans, cut_short=False)


def _as_rows(text: str, sentences: Iterable[Sentence]) -> list[list[Sentence]]:
    """A figure on a line of its own is a cell of a flattened table. With a number before each, no row could be read."""
    rows: list[list[Sentence]] = []
    for sentence in sentences:
        is_cell = (
            rows
            and _FIGURE_ALONE.fullmatch(sentence.span.cut(text))
            and "\n" in text[rows[-1][-1].end : sentence.start]
        )
        if is_cell and not rows[-1][0].header and len(rows[-1]) < _CELLS_A_ROW:
            rows[-1].append(sentence)
        else:
            rows.append([sentence])
    return rows


def spans_of(excerpts: Sequence[Excerpt]) -> Spans:
    return union({excerpt.snapshot.id: [excerpt.span]} for excerpt in excerpts)
