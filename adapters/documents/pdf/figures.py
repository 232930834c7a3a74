"""The pictures and charts of a page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from longdive.adapters.documents.lines import CAPTION
from longdive.adapters.documents.pdf.page import Page, Phrase, Rect, around, clusters, rect_of

_SMALLEST = 0.015  # As a share of the page.
_REACH = 14.0
_MAX_MARKS = 1500
_LABEL_WORDS = 8


@dataclass(eq=False)
class Drawing:
    page: Page
    rect: Rect
    labels: list[Phrase] = field(default_factory=list)  # The ticks and names in a chart, which form no table.
    caption: str = ""


def drawings_of(page: Page) -> list[Drawing]:
    graphics, least = page.graphics, _SMALLEST * page.width * page.height
    pictures = [
        rect
        for rect in clusters(graphics.images[:_MAX_MARKS], 2)
        if rect.area > least and not _is_backdrop(rect, page)
    ]
    marks = [
        *_bars(graphics.boxes),
        *(shape for shape in graphics.shapes[:_MAX_MARKS] if not _is_backdrop(shape, page, 1)),
    ]
    charts: list[Rect] = []
    if marks:
        axes = [rule for rule in (*graphics.across, *graphics.down) if not _is_backdrop(rule, page)][
            :_MAX_MARKS
        ]
        for rect in clusters([*marks, *axes], _REACH):
            own = [mark for mark in marks if rect.touches(mark)]
            is_drawn = (
                own
                and around(own).area > 0.2 * rect.area
                and sum(max(mark.width, mark.height) > _REACH for mark in own) + len(own) // 25
            )
            if (
                is_drawn
                and rect.area > least
                and min(rect.width, rect.height) > 3 * _REACH
                and not _is_backdrop(rect, page)
            ):
                charts.append(rect)
    drawings = [Drawing(page, rect) for rect in pictures if not any(rect.touches(chart) for chart in charts)]
    free = list(page.phrases)
    for chart in clusters(charts, 0):
        chart = around([chart, *(rect for rect in pictures if rect.touches(chart))])
        near = Rect(
            chart.left - 2 * _REACH,
            chart.top - 0.7 * _REACH,
            chart.right + _REACH,
            chart.bottom + 1.5 * _REACH,
        )
        labels = [
            phrase
            for phrase in free
            if near.holds(phrase)
            and (chart.holds(phrase) or len(phrase.text) < 16)
            and not CAPTION.match(phrase.text)
        ]
        free = [phrase for phrase in free if phrase not in labels]
        drawings.append(Drawing(page, around([chart, *map(rect_of, labels)]), labels))
    return drawings


def _is_backdrop(rect: Rect, page: Page, lines: int = 3) -> bool:
    """Whether prose or a table is printed on it, so that it only decorates them."""
    if rect.height < 8 or rect.width < 60:
        return False
    inside = [phrase for phrase in page.phrases if rect.holds(phrase)]
    prose = sum(phrase.text.count(" ") >= _LABEL_WORDS for phrase in inside)
    return prose >= lines or sum(rect_of(phrase).area for phrase in inside) > 0.22 * rect.area


def _bars(boxes: Sequence[Rect]) -> Iterator[Rect]:
    """Boxes of one thickness on one base, with different lengths. A table's shaded cells have the same."""
    groups: defaultdict[tuple[bool, int, int], list[Rect]] = defaultdict(list)
    for box in set(boxes):
        groups[True, round(box.bottom), round(box.width)].append(box)
        groups[False, round(box.left), round(box.height)].append(box)
    for (is_upright, _, thickness), bars in groups.items():
        lengths = {round(bar.height if is_upright else bar.width) for bar in bars}
        places = {round(bar.left if is_upright else bar.top) for bar in bars}
        if len(lengths) < max(3, 0.7 * len(bars)) or len(places) < len(bars):
            continue
        steps = [later - place for place, later in pairwise(sorted(places))]
        if max(steps) <= max(4 * thickness, min(steps) + 2):  # Close together, or evenly apart.
            yield from bars
            yield around(bars)
