"""A document's figures and scanned pages: which stand in a reader's text, and what is kept of a look at one."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from longdive.core.evidence import Box, Document, Figure, PageImage, Position, Reference, Snapshot, Span
from longdive.core.hashing import key_of
from longdive.core.reading.types import Look, Part
from longdive.core.research.excerpts import Excerpt

WHOLE_PAGE = Box(0, 0, 1, 1)
_MOST_OFFERED = 60
_BETWEEN_BLOCKS = 2
_MOST_COUNTERPARTS = 8


class OfferedFigure(NamedTuple):
    number: int
    excerpt: int  # It is named after the one that begins with this sentence.
    look: Look
    about: str


def figures_among(excerpts: Sequence[Excerpt]) -> list[OfferedFigure]:
    """Each beside the nearest excerpt that touches it or shares its page.

    As with sentences, the numbers do not depend on how many excerpts a prompt has room for.
    """
    found = []
    for snapshot in {excerpt.snapshot.id: excerpt.snapshot for excerpt in excerpts}.values():
        own = [(rank, excerpt) for rank, excerpt in enumerate(excerpts) if excerpt.snapshot is snapshot]
        for figure, about in _sights(snapshot):
            at = Span(offset := min(figure.offset, len(snapshot.text)), offset)
            rank, nearest = min(own, key=lambda ranked: _distance(ranked[1].span, at))
            page = _page_span(snapshot, figure.page)
            if (
                _distance(nearest.span, at) <= _BETWEEN_BLOCKS
                or _distance(nearest.span, page) < -_BETWEEN_BLOCKS
            ):
                look = Look(snapshot_id=snapshot.id, page=figure.page, box=figure.box)
                found.append((rank, nearest.first, look, about))
    best = sorted(found, key=lambda one: one[0])[:_MOST_OFFERED]
    in_order = sorted(best, key=lambda one: (one[1], one[2].page))
    return [OfferedFigure(number, *one[1:]) for number, one in enumerate(in_order, 1)]


def look_part(topic_id: str, look: Look) -> Part:
    """Its key makes a topic that asks for a figure twice read it once."""
    return Part(key=f"{topic_id}/image/{look.key}", look=look)


def caption_of(document: Snapshot, image: PageImage) -> str:
    return next((f.caption for f in document.figures if (f.page, f.box) == (image.page, image.box)), "")


def image_reading(document: Snapshot, image: PageImage, data: bytes, text: str) -> Document:
    """What a model read in an image. It is cited by its document's name, and is as private as that is."""
    digest = hashlib.sha256(data).hexdigest()
    printed = next((mark.printed_page for mark in document.marks if mark.page == image.page), None)
    return Document(
        **document.model_dump(include={*Reference.model_fields, "restricted", "retrieved_at"}),
        text=text,
        marks=[
            Position(offset=0, heading=caption_of(document, image), page=image.page, printed_page=printed)
        ],
        image=image,
        original=data,
        content_hash=digest,
        reading=key_of(document.id, image.page, image.box, digest),
    )


def counterparts(reading: Snapshot, image: PageImage, document: Snapshot) -> list[PageImage]:
    """Where a later version of its document may have the image, the likeliest first. Figures get renumbered."""
    words = set(reading.marks[0].heading.split())

    def unlikeness(figure: Figure) -> tuple[float, int, float]:
        own = set(figure.caption.split())
        shared = len(words & own) / len(words | own) if words else float(not own)
        return -shared, abs(figure.page - image.page), abs(figure.box.top - image.box.top)

    is_whole = image.box == WHOLE_PAGE
    alike = [figure for figure, _ in _sights(document) if (figure.box == WHOLE_PAGE) == is_whole]
    return [
        image.model_copy(update={"document_id": document.id, "page": figure.page, "box": figure.box})
        for figure in sorted(alike, key=unlikeness)[:_MOST_COUNTERPARTS]
    ]


def _sights(snapshot: Snapshot) -> list[tuple[Figure, str]]:
    """Its figures, and whole the pages that were scanned or not read in full, each with what a reader is told."""
    pages = dict.fromkeys(snapshot.ocr_pages, "the scan that this page's text was recognised from")
    pages |= {
        part.page: "the whole page, which could not all be read as text"
        for part in snapshot.unread
        if part.page
    }
    sights = {(f.page, f.box): (f, f.caption or "a figure with no caption") for f in snapshot.figures}
    for page, about in pages.items():
        whole = Figure(page=page, box=WHOLE_PAGE, offset=_page_span(snapshot, page).start)
        sights.setdefault((page, WHOLE_PAGE), (whole, about))
    return list(sights.values())


def _page_span(snapshot: Snapshot, page: int) -> Span:
    """Of a page with no text, the empty span where it would stand."""

    def start(number: int) -> int:
        return next(
            (mark.offset for mark in snapshot.marks if (mark.page or 0) >= number), len(snapshot.text)
        )

    return Span(start(page), start(page + 1))


def _distance(one: Span, other: Span) -> int:
    """Negative by as much as they overlap."""
    return max(one.start, other.start) - min(one.end, other.end)
