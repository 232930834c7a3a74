"""Cuts sources into parts that fit a prompt, and puts the most useful first."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter

from longdive.core.evidence import Snapshot, Span
from longdive.core.knowledge import Match
from longdive.core.reading.spans import size
from longdive.core.reading.types import Spans
from longdive.core.settings import Settings
from longdive.core.text.sentences import layout_of

_SOURCES_A_PART = 8
_MATCHES_A_PIECE = 5
CUT_MOVES_BY = 0.08  # Of a part's size, at most, to fall on a heading or a page.


def parts_at_once(settings: Settings) -> int:
    """For one researcher."""
    return 2 * settings.max_concurrent_research_units


def cut_evenly(span: Span, chars: int) -> list[Span]:
    length = span.end - span.start
    count = max(1, math.ceil(length / chars))
    return [Span(*ends) for ends in pairwise(span.start + length * n // count for n in range(count + 1))]


def most_useful_first(pieces: Sequence[tuple[str, Span]], matches: Iterable[Match]) -> list[tuple[str, Span]]:
    """By the best matches in each piece. Those with none keep their order, and come last."""
    by_source: dict[str, list[Match]] = {}
    for match in matches:
        by_source.setdefault(match.snapshot_id, []).append(match)

    def worth(piece: tuple[str, Span]) -> float:
        id, (start, end) = piece
        scores = sorted((m.score for m in by_source.get(id, []) if start <= m.span.start < end), reverse=True)
        return sum(score / rank for rank, score in enumerate(scores[:_MATCHES_A_PIECE], 1))

    return sorted(pieces, key=worth, reverse=True)


def pack(pieces: Iterable[tuple[str, Span]], chars: int) -> list[Spans]:
    """Small neighbours share a part."""
    parts: list[Spans] = []
    for id, span in pieces:
        last = parts[-1] if parts else {}
        used = sum(map(size, last.values()))
        if not last or used + size([span]) > chars or len({*last, id}) > _SOURCES_A_PART:
            parts.append({})
        parts[-1].setdefault(id, []).append(span)
    return parts


def at_a_break(snapshot: Snapshot, offset: int, reach: int) -> int:
    """Where to cut instead: at the nearest heading, else page, else paragraph, so that a table stays in one piece."""
    layout, text = layout_of(snapshot), snapshot.text
    if not 0 < offset < len(text):
        return offset
    low, high = max(1, offset - reach), offset + reach
    headings = layout.headings[bisect_left(layout.headings, low, key=itemgetter(0)) :]
    sentences = layout.sentences[bisect_left(layout.sentences, low, key=itemgetter(0)) :]
    breaks: list[Iterable[int]] = [
        (start for start, _ in headings),
        (mark.offset for mark in snapshot.marks if mark.page),
        (sentence.start for sentence in sentences if text.endswith("\n\n", 0, sentence.start)),
    ]
    for offsets in breaks:
        if near := [start for start in offsets if low <= start <= high]:
            return min(near, key=lambda start: abs(start - offset))
    return offset


def shares_read(lengths: Mapping[str, int], shown: Spans) -> dict[str, float]:
    """From 0 to 1, rounded so that neither end is given for a source that was read in part."""
    shares = {id: size(shown.get(id, [])) / chars if chars else 1 for id, chars in lengths.items()}
    return {id: min(max(round(s, 3), 0.001), 0.999) if 0 < s < 1 else min(s, 1.0) for id, s in shares.items()}
