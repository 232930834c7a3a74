"""The order in which a page is read: its columns, and what runs across them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from longdive.adapters.documents.pdf.page import ASCENT, Phrase
from longdive.adapters.documents.pdf.phrases import rows_of
from longdive.adapters.documents.pdf.right_to_left import is_right_to_left

_MAX_DEPTH = 8
_GUTTERS_TRIED = 6


def regions_of(phrases: list[Phrase], depth: int = 0) -> list[list[Phrase]]:
    """Parts of a page, in order, each of which is read from top to bottom."""
    if depth < _MAX_DEPTH:
        for gutter in _gutters(phrases):
            for band in _bands(phrases, gutter):
                if sides := _as_columns(band, gutter):
                    inside, top = set(band), min(phrase.y for phrase in band)
                    rest = [phrase for phrase in phrases if phrase not in inside]
                    above, below = [p for p in rest if p.y <= top], [p for p in rest if p.y > top]
                    return [
                        region
                        for part in (above, *sides, below)
                        if part
                        for region in regions_of(part, depth + 1)
                    ]
    return [phrases] if phrases else []


def _is_prose(phrase: Phrase) -> bool:
    return phrase.right - phrase.left > 8 * phrase.size and sum(map(str.isalpha, phrase.text[:30])) > 8


def _gutters(phrases: Sequence[Phrase]) -> list[float]:
    """Just outside the edges that several lines of prose share, where there is text on the other side."""
    prose = [phrase for phrase in phrases if _is_prose(phrase)]
    if len(prose) < 3:
        return []
    first, last = min(phrase.right for phrase in phrases), max(phrase.left for phrase in phrases)
    margin = min(phrase.left for phrase in phrases) + 5 * prose[0].size
    edges = Counter(round(phrase.left) - 3.0 for phrase in prose if phrase.left > max(first, margin))
    edges += Counter(round(phrase.right) + 3.0 for phrase in prose if phrase.right < last)
    return [edge for edge, count in edges.most_common(_GUTTERS_TRIED) if count >= 2]


def _bands(phrases: Sequence[Phrase], gutter: float) -> Iterator[list[Phrase]]:
    """The stretches of the page in which nothing crosses the gutter."""
    band: list[Phrase] = []
    for row in rows_of(phrases):
        if any(phrase.left < gutter < phrase.right for phrase in row):
            yield from _pieces(band, gutter)
            band = []
        else:
            band += row
    yield from _pieces(band, gutter)


def _pieces(band: list[Phrase], gutter: float) -> Iterator[list[Phrase]]:
    """A wide table above or below the columns may have a gap just where they have theirs, so each part is tried."""
    if len(band) < 5:
        return
    yield band
    cuts = [
        n
        for n in range(1, len(band))
        if band[n].y - ASCENT * band[n].size - band[n - 1].y > 1.2 * band[n].size
    ]
    for cut in cuts[:4]:
        yield band[cut:]
    for cut in cuts[:-5:-1]:
        yield band[:cut]


def _as_columns(band: list[Phrase], gutter: float) -> list[list[Phrase]] | None:
    """Columns are drawn one after the other, and a table a row at a time."""
    left, right = [p for p in band if p.right <= gutter], [p for p in band if p.right > gutter]
    if len(left) < 2 or len(right) < 2:
        return None
    top, bottom = (
        edge(other(p.y for p in side) for side in (left, right)) for edge, other in ((max, min), (min, max))
    )
    if top >= bottom:
        return None
    sides = [phrase.right > gutter for phrase in sorted(band, key=lambda phrase: phrase.order)]
    crossings = sum(before != after for before, after in pairwise(sides))
    running = [_running_lines(side) for side in (left, right)]
    if crossings <= 1:
        is_columns = min(running) >= 1 or (max(running) >= 2 and not _rows_match(left, right))
    else:
        is_full = all(
            count >= max(4, 0.55 * len(side)) for count, side in zip(running, (left, right), strict=True)
        )
        is_alike = 0.75 < _width(left) / _width(right) < 1.33
        is_apart = crossings <= 4 and max(running) >= 8 and not _rows_match(left, right)
        is_columns = (is_full and is_alike and not _rows_start_together(left, right)) or is_apart
    if not is_columns:
        return None
    return [right, left] if is_right_to_left(" ".join(phrase.text for phrase in band[:20])) else [left, right]


def _width(side: Sequence[Phrase]) -> float:
    return max(phrase.right for phrase in side) - min(phrase.left for phrase in side) or 1


def _running_lines(side: Sequence[Phrase]) -> int:
    """Lines that fill their column, and whose sentence goes on in the next."""
    prose = [phrase for phrase in side if _is_prose(phrase)]
    if not prose:
        return 0
    width = sorted(phrase.right - phrase.left for phrase in prose)[len(prose) * 3 // 4]
    return sum(
        line.right - line.left > 0.75 * width
        and 0 < after.y - line.y < 2.1 * line.size
        and _goes_on(line, after)
        for line, after in pairwise(side)
        if _is_prose(line)
    )


def _goes_on(line: Phrase, after: Phrase) -> bool:
    first = after.text[:1]
    return line.text.endswith((",", "-")) or (first.isalpha() and not first.isupper())


def _rows_match(left: Sequence[Phrase], right: Sequence[Phrase]) -> bool:
    """Whether short cells on one side stand on the baselines of the other, as in a table."""
    for cells, other in (left, right), (right, left):
        baselines = {round(phrase.y) for phrase in other}
        short = [phrase for phrase in cells if not _is_prose(phrase)]
        if len(short) > 0.8 * len(cells) and sum(round(p.y) in baselines for p in short) > 0.8 * len(short):
            return True
    return False


def _rows_start_together(left: Sequence[Phrase], right: Sequence[Phrase]) -> bool:
    """Whether the paragraphs of both sides begin at the same heights, as the cells of a row do."""
    starts = [
        {round(after.y) for line, after in pairwise(side) if after.y - line.y > 1.6 * line.size}
        for side in (left, right)
    ]
    return len(starts[0] & starts[1]) >= max(2, 0.7 * len(starts[0] | starts[1]))
