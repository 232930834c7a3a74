"""Finds the content of a page that does not mark it.

Trafilatura only chooses. The copy that it makes loses words, exponents and merged cells, so the text is taken from
the page itself: each run of text between two blocks is kept whole or left out whole.
"""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lxml import etree

from longdive.adapters.documents import web_charts
from longdive.adapters.documents.markup import BLOCKS, HEADINGS, MAX_CELL_CHARS, Element, text_of
from longdive.core.evidence import Span

_NOT_A_LETTER = re.compile(r"[\W_]+")
_PIECE = 20  # Letters that seldom come together twice by chance.
_LONG = 60
_UNSHOWN = ("title", "noscript")
_WHOLES = ("table", "ul", "ol", "dl", "pre")


@dataclass
class _Run:
    """The texts and tails that make one paragraph, item or cell."""

    block: Element
    slots: list[tuple[Element, str]] = field(default_factory=list)
    charts: list[Element] = field(default_factory=list)
    letters: str = ""
    is_kept: bool = False


def guess_content(html: str, root: Element) -> Element | None:
    """Empties what surrounds the content. None, with nothing changed, when no content is found."""
    extracted = _extractor()(html, include_comments=False, include_links=True)
    if extracted is None:
        return None
    runs = list(_runs(root))
    _choose(runs, extracted.body)
    if sum(len(run.letters) for run in runs if run.is_kept) < len(_letters(text_of(extracted.body))) / 2:
        return _from_scripts(extracted.body)
    kept = [index for index, run in enumerate(runs) if run.is_kept]
    if not kept:
        return None
    _keep_whole(runs, kept[0], kept[-1])
    _keep_between(runs)
    for index, run in enumerate(runs):
        if not run.is_kept:
            for element, side in run.slots:
                setattr(element, side, None)
                if side == "text" and element.tag == "math":
                    element.attrib.clear()
        if not kept[0] <= index <= kept[-1] + 1:
            for chart in run.charts:
                chart.attrib.clear()
    return root


@cache
def _extractor() -> Callable[..., Any]:
    # It reports flaws of pages as warnings, and makes urllib3 warn of a proxy feature that is never used here.
    logging.getLogger("trafilatura").propagate = False
    warnings.filterwarnings("ignore", message="SOCKS support in urllib3")
    from trafilatura import bare_extraction

    return bare_extraction


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text)


def _runs(root: Element) -> Iterator[_Run]:
    blocks, run = [root], _Run(root)
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if element.tag in BLOCKS or element.tag in _UNSHOWN:
            yield _finished(run)
            if event == "start":
                blocks.append(element)
            else:
                blocks.pop()
            run = _Run(blocks[-1])
        elif element.tag == "br" and event == "start":
            yield _finished(run)
            run = _Run(blocks[-1])
        elif event == "start" and element.get(web_charts.MARK) is not None:
            run.charts.append(element)
        run.slots.append((element, "text" if event == "start" else "tail"))
    yield _finished(run)


def _finished(run: _Run) -> _Run:
    if run.block.tag not in _UNSHOWN:
        run.letters = _letters("".join(getattr(element, side) or "" for element, side in run.slots))
    return run


def _choose(runs: list[_Run], extracted: Element) -> None:
    """A long run is known by its letters. A short one may be in a menu too, so it must also be in its place."""
    chosen = _letters(text_of(extracted))
    found = _find_long(runs, chosen)
    first, last = min(found, default=-1), max(found, default=len(runs))
    texts = {*map(_letters, extracted.itertext()), *(_letters(text_of(part)) for part in extracted.iter())}
    for index, run in enumerate(runs):
        if index in found or (first < index < last and 0 < len(run.letters) < _LONG and run.letters in texts):
            run.is_kept = True
    if found:
        _extend(runs[last + 1 :], chosen[found[last].end :], 1)
        _extend(runs[:first][::-1], chosen[: max(found[first].start, 0)][::-1], -1)


def _find_long(runs: list[_Run], chosen: str) -> dict[int, Span]:
    """Where the long runs lie in the chosen letters. A teaser may repeat a paragraph, and only one can have it."""
    long = {index: run for index, run in enumerate(runs) if len(run.letters) >= _LONG}
    pieces = {
        index: {at: run.letters[at : at + _PIECE] for at in range(0, len(run.letters) - _PIECE + 1, _PIECE)}
        for index, run in long.items()
    }
    places: dict[str, list[int]] = {piece: [] for cut in pieces.values() for piece in cut.values()}
    for start in range(len(chosen) - _PIECE, -1, -1):
        if (piece := chosen[start : start + _PIECE]) in places:
            places[piece].append(start)
    company: Counter[Element | None] = Counter()
    for index, run in long.items():
        company[run.block.getparent()] += sum(bool(places[piece]) for piece in pieces[index].values())
    taken, found = bytearray(len(chosen)), {}
    for index in sorted(long, key=lambda index: -company[long[index].block.getparent()]):
        starts = {}
        for at, piece in pieces[index].items():
            while places[piece] and taken[places[piece][-1] + _PIECE // 2]:
                places[piece].pop()
            if places[piece]:
                starts[at] = places[piece][-1]
        if len(starts) * 2 >= len(pieces[index]):
            for start in starts.values():
                taken[start : start + _PIECE] = b"\1" * _PIECE
            low, high = min(starts), max(starts)
            found[index] = Span(starts[low] - low, starts[high] - high + len(long[index].letters))
    return found


def _extend(runs: list[_Run], letters: str, direction: int) -> None:
    """Keeps the runs that spell these letters, going outward from the content."""
    at = 0
    for run in runs:
        # A longer run may be looked for past words that the page does not have in this order.
        reach = len(run.letters) + (_LONG * 5 if len(run.letters) >= _PIECE else 0)
        if run.letters and (start := letters.find(run.letters[::direction], at, at + reach)) >= 0:
            run.is_kept, at = True, start + len(run.letters)


def _keep_whole(runs: list[_Run], first: int, last: int) -> None:
    """A list with an item missing would read as complete, and a table amid the content is part of it."""
    wholes: dict[Element, list[int]] = {}
    for index, run in enumerate(runs):
        whole = run.block if run.block.tag in _WHOLES else next(run.block.iterancestors(*_WHOLES), None)
        if whole is not None:
            wholes.setdefault(whole, []).append(index)
    for whole, parts in wholes.items():
        is_amid = first < parts[0] < last and not _is_a_link(whole)
        if (is_amid or any(runs[index].is_kept for index in parts)) and not _lays_out(whole):
            for index in parts:
                runs[index].is_kept = True


def _lays_out(whole: Element) -> bool:
    return any(len(text_of(cell)) > MAX_CELL_CHARS for cell in whole.iter("td"))


def _keep_between(runs: list[_Run]) -> None:
    """The headings of what is kept, and the prose that stands among it."""
    filled = [run for run in runs if run.letters]
    kept = [index for index, run in enumerate(filled) if run.is_kept]
    parents = {filled[index].block.getparent() for index in kept}
    for index in range(kept[-1] - 1, -1, -1):
        run = filled[index]
        if run.is_kept:
            continue
        if run.block.tag in HEADINGS[1:]:
            run.is_kept = filled[index + 1].is_kept and not _is_a_link(run.block)
        elif run.block.tag == "p" and index > kept[0] and run.block.getparent() in parents:
            run.is_kept = not _is_a_link(run.block)


def _is_a_link(block: Element) -> bool:
    """Whether most of it leads to other pages."""
    links = [*block.iterancestors("a"), *block.iter("a")]
    linked = sum(len(_letters(text_of(link))) for link in links if not link.get("href", "#").startswith("#"))
    return linked > len(_letters(text_of(block))) / 2


def _from_scripts(extracted: Element) -> Element:
    """Some pages hold their article only as data for a script, where trafilatura finds it as plain paragraphs."""
    for element in extracted.iter("lb", "item", "head", "row"):
        element.tag = "p"
    return extracted
