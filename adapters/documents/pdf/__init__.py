"""PDF. PDFium gives the characters and their places, and the modules here find the layout."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from longdive.adapters.documents import ocr
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder, StepRefused
from longdive.adapters.documents.pdf.annotations import read_annotations
from longdive.adapters.documents.pdf.blocks import Style, blocks_of
from longdive.adapters.documents.pdf.describe import describe
from longdive.adapters.documents.pdf.flow import joined_up
from longdive.adapters.documents.pdf.formulas import fold_formulas
from longdive.adapters.documents.pdf.graphics import read_graphics
from longdive.adapters.documents.pdf.page import Page, Phrase, Rect, Run
from longdive.adapters.documents.pdf.page_numbers import printed_folios, stated_labels
from longdive.adapters.documents.pdf.pdfium import address, opened
from longdive.adapters.documents.pdf.phrases import phrases_of
from longdive.adapters.documents.pdf.running_heads import remove_running_heads
from longdive.adapters.documents.pdf.scans import is_scan, read_scan
from longdive.adapters.documents.pdf.text_layer import TextLayer
from longdive.adapters.documents.pdf.write import write_blocks
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document

MAX_PAGES = 3000
_STAMP_CHARS = 200
_NEEDS_OCR = "install longdive[ocr] to read it"

MarkLinks = Callable[[list[Run], Sequence[tuple[Rect, str]]], None]


def read(document: RawDocument, mark_links: MarkLinks | None = None) -> list[Document]:
    """`mark_links` gets the words of each page with its links, for a caller that wants those in the text."""
    builder = SnapshotBuilder(document.url)
    with opened(document.data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise StepFailed(f"the PDF has more than {MAX_PAGES} pages; split it")
        read = [_read_page(pdf, index, builder, mark_links) for index in range(len(pdf))]
        pages, scans = [page for page, _ in read], {page.number: fault for page, fault in read if fault}
        if ocr.is_installed():
            for count, number in enumerate(scans, 1):
                try:
                    document.progress(f"OCR of page {count} of {len(scans)}")
                except StepRefused as refusal:
                    builder.leave_unread(f"page {number} {scans[number]}{refusal}", number)
                    continue
                with closing(pdf[number - 1]) as source:
                    pages[number - 1] = read_scan(source, pages[number - 1], builder)
        elif (
            len(scans) == len(pages)
            and len("".join({p.text for page in pages for p in page.phrases})) < _STAMP_CHARS
        ):
            raise StepFailed(f"the PDF is a scan, with no text that can be read; {_NEEDS_OCR}")
        else:
            for number, fault in scans.items():
                builder.leave_unread(f"page {number} {fault}; {_NEEDS_OCR}", number)
        stated, labels = _properties(pdf), stated_labels(pdf)
    style = Style.of(pages)
    numbered = remove_running_heads(pages, style.size)
    builder.printed_pages = labels or printed_folios(numbered, len(pages))
    _drop_repeated_asides(pages)
    blocks = joined_up((blocks_of(page, style) for page in pages), style)
    write_blocks(blocks, f"{stated.get('Creator')} {stated.get('Producer')}", builder)
    return [builder.finish(describe(document.url, stated, blocks, style))]


def _read_page(
    pdf: Any, index: int, builder: SnapshotBuilder, mark_links: MarkLinks | None
) -> tuple[Page, str]:
    """With what is wrong, if it needs OCR."""
    with closing(pdf[index]) as source, closing(source.get_textpage()) as characters:
        layer = TextLayer(source, characters)
        frame = layer.frame
        page = Page(index + 1, *frame.size, turns=(source.get_rotation() // 90 - frame.turns) % 4)
        page.graphics = graphics = read_graphics(address(source), frame)
        if layer.is_garbled:
            return page, "has fonts that do not say which letters they show"
        added = read_annotations(pdf, source, frame)
        runs = layer.runs(
            sorted([*graphics.across, *added.strikes], key=lambda rule: rule.top), apart=bool(mark_links)
        )
        if mark_links:
            mark_links(runs, added.links)
        page.phrases = phrases_of(added.with_values(fold_formulas(runs, graphics.across)), graphics.down)
        page.asides = _sideways(layer.sideways)
        if layer.has_unknown_symbols:
            builder.leave_unread(
                f"page {page.number} has symbols that its fonts do not name; they read as \ufffd", page.number
            )
        if graphics.images and layer.is_invisible:
            builder.ocr_pages.append(page.number)
        return page, "is a scan or a picture, and its text was not read" if is_scan(page) else ""


def _sideways(runs: Sequence[Run]) -> list[Phrase]:
    if not runs:
        return []
    text = "".join(f" {run.text}" if run.spaced else run.text for run in runs).strip()
    left, right = min(run.left for run in runs), max(run.right for run in runs)
    return [Phrase([], text, left, right, max(run.y for run in runs), runs[0].size, 0)] if text else []


def _drop_repeated_asides(pages: Sequence[Page]) -> None:
    """A watermark, or a notice along the margin of each page."""
    seen: set[str] = set()
    for page in pages:
        page.asides = [aside for aside in page.asides if aside.runs or aside.text not in seen]
        seen |= {aside.text for aside in page.asides}


def _properties(pdf: Any) -> dict[str, str]:
    try:
        return dict(pdf.get_metadata_dict())
    except UnicodeError:
        return {}
