"""Draws data as an SVG chart. Its text may come from a model or a page, and stays text."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import groupby
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from longdive.core.text.sanitize import one_line

MAX_POINTS = 5000
# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_WIDTH, _LEFT, _RIGHT, _PLOT_HEIGHT = 720, 84, 690, 290
_LARGEST = 1e150  # Differences of larger values could overflow.
_MARKED_POINTS = 40
_LETTER_WIDTH = 6.8
_HEADING = 'font-size="16" font-weight="bold"'


class Chart(BaseModel):
    title: str
    kind: Literal["line", "bar", "scatter", "stem"] = "line"
    x_label: str = ""
    y_label: str = ""
    x: list[float | str] = Field(min_length=1, max_length=MAX_POINTS)
    series: dict[str, list[float | None]] = Field(min_length=1, max_length=len(_COLORS))

    @model_validator(mode="after")
    def _drawable(self) -> Self:
        """A value that is not finite leaves a gap."""
        if any(len(values) != len(self.x) for values in self.series.values()):
            raise ValueError("Every series needs one value for each x.")
        if not all(isinstance(x, str) or abs(x) < _LARGEST for x in self.x):
            raise ValueError("Every x must be finite.")
        for values in self.series.values():
            values[:] = [y if y is not None and abs(y) < _LARGEST else None for y in values]
        if all(y is None for values in self.series.values() for y in values):
            raise ValueError("There is no finite value to draw.")
        return self


class _Axis(NamedTuple):
    place: Callable[[float], float]
    ticks: list[tuple[float, str]]  # Where, and what it says.


def draw(chart: Chart) -> str:
    legend = list(_legend(chart))
    top = 52 + (legend[-1][1] + 22 if legend else 0)
    bottom = top + _PLOT_HEIGHT
    values = [y for series in chart.series.values() for y in series if y is not None]
    up = _numeric_axis([*values, 0] if chart.kind in ("bar", "stem") else values, bottom, top)
    xs, across = _across(chart)

    parts = [_text(_WIDTH / 2, 28, _cut(chart.title, 680 * 12 / 16), _HEADING)]
    for (left, down, name), color in zip(legend, _COLORS, strict=False):
        parts.append(f'<rect x="{left:.1f}" y="{46 + down}" width="11" height="11" fill="{color}"/>')
        parts.append(_text(left + 16, 56 + down, name, anchor="start"))
    for y, label in up.ticks:
        parts += [_line(_LEFT, y, _RIGHT, y, "#e2e2e2"), _text(_LEFT - 7, y + 4, label, anchor="end")]
    for x, label in across:
        parts += [_line(x, bottom, x, bottom + 5, "#666666"), _text(x, bottom + 19, label)]
    parts.append(_line(_LEFT, bottom, _RIGHT, bottom, "#666666"))
    if top <= (zero := up.place(0)) < bottom:
        parts.append(_line(_LEFT, zero, _RIGHT, zero, "#666666"))
    for index, series in enumerate(chart.series.values()):
        points = [None if y is None else (x, up.place(y)) for x, y in zip(xs, series, strict=True)]
        parts += _marks(chart, index, points, zero)
    parts.append(_text((_LEFT + _RIGHT) / 2, bottom + 42, _cut(chart.x_label, 600)))
    parts.append(_text(-(top + bottom) / 2, 18, _cut(_axis_label(chart), 330), 'transform="rotate(-90)"'))
    size = f'width="{_WIDTH}" height="{bottom + 56}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {bottom + 56}" role="img" '
        f'font-family="sans-serif" font-size="12" fill="#222222">\n<title>{_literal(chart.title)}</title>\n'
        f'<rect {size} fill="#ffffff"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )


def is_headed(svg: bytes, words: str) -> bool:
    """Whether it is a chart of ours that shows just these words as its title."""
    return f"{_HEADING}>{_literal(words)}</text>".encode(errors="replace") in svg


def _says(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z\d]){re.escape(words.strip().casefold())}(?![a-z\d])", text.casefold()))


def _axis_label(chart: Chart) -> str:
    """Only its unit, if the rest is the title."""
    label = chart.y_label.strip()
    if label.casefold() == (title := chart.title.strip().casefold()):
        return ""
    found = re.fullmatch(r"(.+)[(（]([^()（）]*)[)）]", label)
    return found[2] if found and found[1].strip().casefold() == title else label


def _marks(
    chart: Chart, index: int, points: Sequence[tuple[float, float] | None], zero: float
) -> Iterator[str]:
    color, drawn = _COLORS[index], [point for point in points if point]
    if chart.kind == "bar":
        width = 0.75 * (_RIGHT - _LEFT) / len(points) / len(chart.series)
        for x, y in drawn:
            left = x + (index - len(chart.series) / 2) * width
            box = f'x="{left:.2f}" y="{min(y, zero):.1f}" width="{width:.2f}" height="{abs(y - zero):.1f}"'
            yield f'<rect {box} fill="{color}"/>'
        return
    if chart.kind == "line":
        for _, stretch in groupby(points, bool):
            if path := " ".join(f"{point[0]:.1f},{point[1]:.1f}" for point in stretch if point):
                yield f'<polyline points="{path}" fill="none" stroke="{color}" stroke-width="2"/>'
    if chart.kind == "stem":
        yield from (_line(x, zero, x, y, color, 2) for x, y in drawn)
    if chart.kind != "line" or len(drawn) <= _MARKED_POINTS:
        yield from (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{color}"/>' for x, y in drawn)


def _across(chart: Chart) -> tuple[list[float], list[tuple[float, str]]]:
    """Where each x stands, and the ticks."""
    numbers = [x for x in chart.x if not isinstance(x, str)]
    if len(numbers) == len(chart.x) and chart.kind != "bar":
        axis = _numeric_axis(numbers, _LEFT + 14, _RIGHT - 14, across=True)
        return list(map(axis.place, numbers)), axis.ticks
    names = [one_line(x, 100) if isinstance(x, str) else f"{x:.10g}" for x in chart.x]
    slot = (_RIGHT - _LEFT) / len(names)
    places = [_LEFT + slot * (index + 0.5) for index in range(len(names))]
    # Years can be thinned out, but a name that is left out cannot be guessed, so names are cut first.
    every = math.ceil(min(max(map(_width, names)) + 8, 90 if numbers else 40) / slot)
    return places, [(x, _cut(name, slot * every - 2)) for x, name in zip(places, names, strict=True)][::every]


def _numeric_axis(values: Sequence[float], start: float, end: float, *, across: bool = False) -> _Axis:
    low, high = min(values), max(values)
    if high - low <= max(abs(high) * 1e-9, 1 / _LARGEST):
        margin = abs(high) / 10 if abs(high) > 1 / _LARGEST else 1
        low, high = low - margin, high + margin
    rough = (high - low) / (8 if across else 6)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    if all(float(value).is_integer() for value in values):
        step = max(step, 1)
    ticks = [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    if across:
        ticks = [tick for tick in ticks if low - step / 1e6 <= tick <= high + step / 1e6]
    else:
        low, high = ticks[0], ticks[-1]

    def place(value: float) -> float:
        return start + (value - low) / (high - low) * (end - start)

    def label(tick: float) -> str:
        largest = max(abs(low), abs(high))
        if largest >= 1e7 or step < 1e-4:
            digits = math.ceil(math.log10(largest / step)) + 1
            return re.sub(r"e\+?(-?)0?", r"e\1", f"{tick:.{digits}g}")
        grouping = "," if largest >= 10_000 else ""  # Years have none.
        return f"{tick:{grouping}.{max(0, -math.floor(math.log10(step) + 1e-9))}f}"

    return _Axis(place, [(place(tick), label(tick)) for tick in ticks])


def _legend(chart: Chart) -> Iterator[tuple[float, int, str]]:
    """Each series' left edge, its distance from the first row, and its name. A lone one may be named already."""
    left, down = float(_LEFT), 0
    first, *others = chart.series
    is_named = not first or _says(f"{chart.title}\n{chart.y_label}", first)
    for name in chart.series if others or not is_named else ():
        name = _cut(name, 280)
        if left + _width(name) + 16 > _RIGHT:
            left, down = _LEFT, down + 18
        yield left, down, name
        left += _width(name) + 36


def _width(text: str) -> float:
    return _LETTER_WIDTH * sum(1.8 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _cut(text: str, width: float) -> str:
    text = one_line(text, 200)
    while len(text) > 2 and _width(text) > width:
        text = one_line(text, len(text) - 1)
    return text


def _literal(text: str) -> str:
    return escape(re.sub("[\ufffe\uffff]", "", one_line(text, 200)))  # XML has no such characters.


def _text(x: float, y: float, text: str, more: str = "", anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more and " "}{more}>{_literal(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, color: str, width: int = 1) -> str:
    ends = f'x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"'
    return f'<line {ends} stroke="{color}" stroke-width="{width}"/>'
