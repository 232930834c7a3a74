"""Sums and differences of spans, and the text that they stand for."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter

from longdive.core.evidence import Note, Passage, Snapshot, Span
from longdive.core.reading.types import Spans
from longdive.core.text.name_keys import YEAR
from longdive.core.text.sentences import layout_of
from longdive.core.text.table_headers import cells_of, header_rows


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch made one."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            span = Span(joined[-1].start, max(joined.pop().end, span.end))
        joined.append(span)
    return joined


def union(groups: Iterable[Spans]) -> Spans:
    found: Spans = defaultdict(list)
    for group in groups:
        for id, spans in group.items():
            found[id] += spans
    return {id: merged(spans) for id, spans in found.items()}


def without(spans: Iterable[Span], taken: Iterable[Span]) -> list[Span]:
    left, holes = [], merged(taken)
    for start, end in merged(spans):
        for hole in holes:
            if hole.start < end and start < hole.end:
                left.append(Span(start, hole.start))
                start = hole.end
        left.append(Span(start, end))
    return [span for span in left if span.start < span.end]


def size(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)


def is_within(note: Note, spans: Spans) -> bool:
    return any(
        start < note.span.end and note.span.start < end for start, end in spans.get(note.snapshot_id, [])
    )


def tile(snapshot: Snapshot, span: Span) -> Span:
    """Sentences with the headings and white space before them, and after them if they are the last."""
    sentences = layout_of(snapshot).sentences
    first = bisect_left(sentences, span.start, key=itemgetter(0))
    end = len(snapshot.text) if span.end >= sentences[-1].end else span.end
    return Span(sentences[first - 1].end if first else 0, end)


def without_bare_heads(snapshot: Snapshot, pieces: Sequence[Span]) -> list[Span]:
    """Less a piece that only leads into the table of the next: its rows are shown under their header anyway."""
    layout = layout_of(snapshot)

    def is_bare_head(piece: Span, following: Span) -> bool:
        table = layout.table_at(following.start)
        if not table or piece.end <= table.start:
            return False
        body = max([table.start, piece.start, *(row.end for row in header_rows(snapshot, following))])
        lead, rows = Span(piece.start, table.start), Span(body, piece.end)
        has_values = any(any(cells_of(row)[1:]) for row in re.findall(r"\|.*\w.*", rows.cut(snapshot.text)))
        return not has_values and not re.search(r"\d|[.!?。]\s", YEAR.sub("", lead.cut(snapshot.text)))

    return [piece for piece, following in pairwise(pieces) if not is_bare_head(piece, following)] + [
        *pieces[-1:]
    ]


def passages_in(snapshot: Snapshot, spans: Sequence[Span]) -> list[Passage]:
    """The sentences that begin in the spans, as unbroken runs in the order of the text."""
    passages, found = layout_of(snapshot).passages, []
    for start, end in merged(spans):
        first = bisect_left(passages, start, key=lambda passage: passage.sentences[-1].start)
        for passage in passages[first : bisect_left(passages, end, key=lambda passage: passage.span.start)]:
            if sentences := [sentence for sentence in passage.sentences if start <= sentence.start < end]:
                found.append(passage.model_copy(update={"sentences": sentences}))
    return found
