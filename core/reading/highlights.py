"""Which lines of a page a quote is printed in, and the page once it is drawn."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from longdive.core.evidence import Box, Place, Span
from longdive.core.text.pages import touches

# The quote that is open, the header of its table, another quote of the same source, or the image that a model read.
Role = Literal["quote", "header", "other", "image"]


class Marked(NamedTuple):
    span: Span
    role: Role
    quote: str = ""  # The id of another quote.


class Highlight(BaseModel):
    box: Box
    role: Role
    quote: str = ""
    # Where a quote begins or ends inside a line: the line's text, and the part of it that is quoted.
    line: str = ""
    part: Span | None = None


class DrawnPage(BaseModel):
    number: int
    pages: int  # Of its file.
    width: int
    height: int
    highlights: list[Highlight]
    image: bytes = b""  # PNG or JPEG.


def highlights_of(text: str, places: Sequence[Place], marked: Sequence[Marked]) -> list[Highlight]:
    """One for each line or cell, with the box of all of it. Only the file knows where its letters are."""
    found = []
    for span, role, quote in marked:
        for place in places:
            if touches(span, line := Span(place.start, place.end)):
                found.append(highlight := Highlight(box=place.box, role=role, quote=quote))
                if span.start > line.start or span.end < line.end:
                    highlight.line, highlight.part = line.cut(text), span.moved(-line.start)
    return found
