"""A snapshot's text by page. A text with no pages is cut into parts, which stand in for them."""

from itertools import pairwise

from longdive.core.evidence import Snapshot, Span

PART_CHARS = 40_000
_BREAKS = ("\n#", "\n\n", "\n", " ")


def has_pages(snapshot: Snapshot) -> bool:
    return any(mark.page for mark in snapshot.marks)


def page_spans(snapshot: Snapshot) -> dict[int, list[Span]]:
    """Counted from 1. A page has several spans where a paragraph runs on past its footnotes, and may have none."""
    if not has_pages(snapshot):
        return {number: [span] for number, span in enumerate(_parts(snapshot.text), 1)}
    starts = sorted((mark.offset, mark.page) for mark in snapshot.marks if mark.page)
    starts[0] = 0, starts[0][1]
    wordless = [figure.page for figure in snapshot.figures] + [part.page or 0 for part in snapshot.unread]
    last = max([*(page for _, page in starts), *wordless])
    pages: dict[int, list[Span]] = {number: [] for number in range(1, last + 1)}
    for (start, page), (end, _) in pairwise([*starts, (len(snapshot.text), 0)]):
        pages[page] += [Span(start, end)] if start < end else []
    return pages


def pages_touched(pages: dict[int, list[Span]], span: Span) -> list[int]:
    return [number for number, spans in pages.items() if any(touches(span, own) for own in spans)]


def touches(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def _parts(text: str) -> list[Span]:
    """Each ends before a heading if it can, and else with a block, a line or a word."""
    cuts = [0]
    while len(text) - (start := cuts[-1]) > PART_CHARS * 1.25:
        breaks = (text.rfind(mark, start + PART_CHARS // 2, start + PART_CHARS) for mark in _BREAKS)
        cuts.append(next((found + 1 for found in breaks if found >= 0), start + PART_CHARS))
    return [Span(*ends) for ends in pairwise([*cuts, len(text)])]
