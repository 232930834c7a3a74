"""What is printed on a page. Lengths are points from the top left, with the page turned so that its text is upright."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from longdive.core.evidence import Box

ASCENT, DESCENT = 0.85, 0.25  # Of a line, as shares of its font's size.


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return self.width * self.height

    def holds(self, text: "Printed") -> bool:
        return self.left <= (text.left + text.right) / 2 <= self.right and self.top <= text.y <= self.bottom

    def touches(self, other: "Rect", reach: float = 0) -> bool:
        return (
            self.left - reach <= other.right
            and other.left - reach <= self.right
            and self.top - reach <= other.bottom
            and other.top - reach <= self.bottom
        )


def around(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


def clusters(rects: Iterable[Rect], reach: float) -> list[Rect]:
    """The frames around those that touch, or come so near."""
    frames: list[Rect] = []
    for rect in rects:
        while near := [other for other in frames if other.touches(rect, reach)]:
            frames = [other for other in frames if other not in near]
            rect = around([rect, *near])
        frames.append(rect)
    return frames


class Font(NamedTuple):
    name: str = ""
    bold: bool = False
    fixed: bool = False
    math: bool = False
    dingbats: bool = False


PLAIN = Font()


class Printed(Protocol):
    left: float
    right: float
    y: float
    size: float


def rect_of(text: Printed) -> Rect:
    return Rect(text.left, text.y - ASCENT * text.size, text.right, text.y + DESCENT * text.size)


@dataclass(slots=True, eq=False)
class Run:
    """Words in one font with only a space between them. A number is a run of its own."""

    text: str
    left: float
    right: float
    y: float  # The baseline.
    size: float
    font: Font = PLAIN
    order: int = 0  # In which the file draws it.
    spaced: bool = False  # The file has a space before it.
    script: Literal["", "^", "_"] = ""  # If so, `y` is the baseline of the text that it belongs to.
    lift: float = 0  # How far a script stands above `y`.


@dataclass(slots=True, eq=False)
class Phrase:
    """Runs on one baseline with no wide gap: a line of a paragraph, or of a cell."""

    runs: list[Run]
    text: str
    left: float
    right: float
    y: float
    size: float
    order: int

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def bold(self) -> bool:
        return all(run.font.bold or run.script or not any(map(str.isalnum, run.text)) for run in self.runs)

    @property
    def fixed(self) -> bool:
        return all(run.font.fixed for run in self.runs)

    @property
    def math(self) -> bool:
        return any(run.font.math for run in self.runs)


Row = list[Phrase]  # On one baseline, from left to right.


@dataclass
class Graphics:
    across: list[Rect] = field(default_factory=list)  # Level rules.
    down: list[Rect] = field(default_factory=list)  # Upright rules.
    boxes: list[Rect] = field(default_factory=list)
    shapes: list[Rect] = field(default_factory=list)  # Curves and slanted lines.
    images: list[Rect] = field(default_factory=list)


@dataclass
class Page:
    number: int
    width: float
    height: float
    turns: int = 0  # Quarter turns clockwise that bring it to how a viewer shows it.
    phrases: list[Phrase] = field(default_factory=list)
    asides: list[Phrase] = field(default_factory=list)  # Text that is part of no paragraph, as in a margin.
    graphics: Graphics = field(default_factory=Graphics)

    def box(self, rect: Rect) -> Box:
        left, right = rect.left / self.width, rect.right / self.width
        top, bottom = rect.top / self.height, rect.bottom / self.height
        for _ in range(self.turns):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        if min(left, top) < 0 or max(right, bottom) > 1:
            left, top, right, bottom = (min(max(edge, 0), 1) for edge in (left, top, right, bottom))
        return Box(left, top, right, bottom)


class Piece(NamedTuple):
    """A line of a paragraph or a cell, and where it is."""

    text: str
    page: Page
    rect: Rect
