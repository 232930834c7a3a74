"""Pages whose text is in a picture."""

from typing import Any

from longdive.adapters.documents import ocr
from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.pdf.page import Graphics, Page, Run, rect_of
from longdive.adapters.documents.pdf.phrases import phrases_of

_STAMP_CHARS = 100  # A scanner's or a court's stamp is text on a page that has no other.
_HEADER_CHARS = 400
_OUTLINED_LETTERS = 60
_LONG_SIDE_PIXELS = 2000


def is_scan(page: Page) -> bool:
    chars = sum(len(phrase.text) for phrase in (*page.phrases, *page.asides))
    pictured = sum(image.area for image in page.graphics.images) / (page.width * page.height)
    letters = sum(shape.height < 20 for shape in page.graphics.shapes)
    if not chars:
        return pictured > 0.01 or len(page.graphics.shapes) > 5
    if all(not 0.12 < phrase.y / page.height < 0.88 for phrase in page.phrases):
        return chars < _HEADER_CHARS and (pictured > 0.04 or letters > _OUTLINED_LETTERS)
    return chars < _STAMP_CHARS and (pictured > 0.35 or letters > _OUTLINED_LETTERS)


def read_scan(source: Any, page: Page, builder: SnapshotBuilder) -> Page:
    """The page with the text that OCR finds, beside any that it had."""
    scale = _LONG_SIDE_PIXELS / max(source.get_size())
    found = ocr.read_picture(source.render(scale=scale).to_pil())
    if found.doubtful:
        builder.leave_unread(f"page {page.number} has text that OCR could not make out", page.number)
    turns = -found.turns % 4
    own = [run for phrase in page.phrases for run in phrase.runs] if turns == page.turns else []
    runs = [
        Run(
            line.text,
            line.left / scale,
            line.right / scale,
            line.baseline / scale,
            line.size / scale,
            order=100 * order,
        )
        for order, line in enumerate(found.lines)
    ]
    runs = [run for run in runs if not any(rect_of(phrase).holds(run) for phrase in page.phrases if own)]
    if not runs:
        return page
    builder.ocr_pages.append(page.number)
    graphics = page.graphics if turns == page.turns else Graphics()
    return Page(
        page.number, found.width / scale, found.height / scale, turns, phrases_of([*runs, *own]), [], graphics
    )
