"""A source that is open at one of its quotes: its saved text, its pages as pictures, and its file."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel

from longdive.adapters.documents.formats import SUFFIXES
from longdive.adapters.documents.parsing import start_highlighting
from longdive.core.errors import SourceNotFound, StepFailed, UsageError
from longdive.core.evidence import Snapshot, Span
from longdive.core.reading.highlights import DrawnPage, Highlight, Marked, highlights_of
from longdive.core.report.cited_pages import pages_of
from longdive.core.report.live_links import live_url
from longdive.core.report.types import Claim, Evidence, Report, Source
from longdive.core.text.pages import has_pages, page_spans, pages_touched, touches
from longdive.core.text.sanitize import counted, one_line
from longdive.core.text.table_headers import headed_context, header_rows
from longdive.store import Store

_AROUND_CHARS = 1500
_MOST_PAGES = 4  # Shown for one quote.
_NAME_CHARS = 120
_MAIL = (".eml", ".mbox", ".msg")


class SourceText(BaseModel):
    """A source's saved text around a quote, and one of its pages."""

    source: Source
    retrieved_at: datetime
    quote: Evidence | None
    before: str = ""
    after: str = ""
    live_url: str = ""
    claims: list[Claim]  # Those that rest on the quote.
    quotes: list[str]  # The ids of all its quotes, in the order of its text.
    page: int
    pages: int
    paged: bool  # If not, its pages are parts of about 40,000 characters.
    text: str  # Of that page. Empty where there is a quote, and no page was asked for.


class SourceFile(NamedTuple):
    name: str
    data: bytes
    is_original: bool  # If not, no file was kept, and this is the saved text.


@dataclass(repr=False)
class OpenSource:
    """Pages count from 1. With none given, a method takes the quote's."""

    _store: Store
    source: Source
    document: Snapshot
    quote: Evidence | None = None
    quotes: Sequence[Evidence] = ()  # One for each place, in the order of the text.
    claims: Sequence[Claim] = ()
    report: Report = field(default_factory=lambda: Report(title="", markdown="", labelled=""))

    async def text(self, page: int | None = None) -> SourceText:
        return await asyncio.to_thread(self._text, page)

    async def image(self, page: int | None = None) -> bytes:
        """A page of a PDF as a PNG, with its quotes highlighted."""
        if not (drawn := await self.draw(page, paint=True)):
            raise UsageError("This source is no PDF whose file was kept, so only its text can be shown.")
        return drawn.image

    async def file(self) -> SourceFile:
        """The file that was read. Of a source with none, such as a web page, its saved text."""
        original = await asyncio.to_thread(lambda: self._original)
        address = urlsplit(self.document.url)
        # An attachment is named after the `#`. A record's id is too, but its file is the whole one.
        is_attached = _suffix(address.path) in _MAIL and _suffix(address.fragment) in SUFFIXES
        path = address.fragment if is_attached else address.path.rstrip("/") or address.hostname or ""
        name = "".join(c for c in one_line(unquote(path).rpartition("/")[2]) if c not in '\\:*?"<>|')
        name = name.lstrip(".")[-_NAME_CHARS:] or "source"
        if original is None:
            return SourceFile(f"{name}.md", self.document.text.encode(errors="replace"), is_original=False)
        return SourceFile(name + ".pdf" * (bool(self._pdf) and _suffix(name) != ".pdf"), original, True)

    async def draw(self, page: int | None = None, *, paint: bool = False) -> DrawnPage | None:
        """None unless it is a PDF whose file was kept."""
        if not (data := await asyncio.to_thread(lambda: self._pdf)):
            return None
        number = self.quoted_pages[0] if page is None else page
        highlights = await asyncio.to_thread(self._highlights, number)
        try:
            return await asyncio.wrap_future(start_highlighting(data, number, highlights, paint=paint))
        except StepFailed as error:
            kind = StepFailed if number in self.pages else SourceNotFound
            raise kind(f"Page {number} cannot be drawn: {error}.") from None

    @cached_property
    def pages(self) -> dict[int, list[Span]]:
        return page_spans(self.document)

    @cached_property
    def unit(self) -> str:
        """What its pages are called."""
        if not has_pages(self.document):
            return "part"
        return "slide" if pages_of(self.document, Span(0, 1))["slide"] else "page"

    @cached_property
    def quoted_pages(self) -> list[int]:
        if self.quote and self.quote.page and not self._span:
            return [self.quote.page]
        return (pages_touched(self.pages, self._span)[:_MOST_PAGES] if self._span else []) or [1]

    @cached_property
    def header_pages(self) -> list[int]:
        """Those before the quote's that have the header of its table."""
        rows = [mark.span for mark in self.marked if mark.role == "header"]
        return sorted(
            {page for row in rows for page in pages_touched(self.pages, row)} - set(self.quoted_pages)
        )

    @cached_property
    def marked(self) -> list[Marked]:
        """The open quote comes first."""
        others = [
            Marked(Span(item.start, item.end), "other", item.id)
            for item in self.quotes
            if item.snapshot_id == self.document.id and (item.start, item.end) != self._span
        ]
        if not (span := self._span):
            return others
        header = header_rows(self.document, span) if self.quote and self.quote.table_header else []
        return [Marked(span, "quote"), *(Marked(row, "header") for row in header), *others]

    @cached_property
    def live_url(self) -> str:
        start = next((span.start for span in self.pages.get(self.quoted_pages[0], [])), 0)
        return live_url(self.document, self._span or Span(start, start))

    def spans_of(self, page: int) -> list[Span]:
        if page not in self.pages:
            count = counted(len(self.pages), self.unit)
            raise SourceNotFound(f"There is no {self.unit} {page}: its text has {count}.")
        return self.pages[page]

    @cached_property
    def _span(self) -> Span | None:
        """A model's reading of an image is no part of the document's text."""
        quote = self.quote
        return Span(quote.start, quote.end) if quote and quote.snapshot_id == self.document.id else None

    @cached_property
    def _original(self) -> bytes | None:
        return None if self.document.image else self._store.snapshots.original(self.document.id)

    @cached_property
    def _pdf(self) -> bytes | None:
        data = self._original if has_pages(self.document) else None
        return data if data and b"%PDF-" in data[:1024] else None

    def _highlights(self, page: int) -> list[Highlight]:
        spans, quote = self.pages.get(page, []), self.quote
        figure = (
            [Highlight(box=quote.box, role="image")] if quote and quote.box and quote.page == page else []
        )
        if not (marked := [mark for mark in self.marked if any(touches(mark.span, own) for own in spans)]):
            return figure
        places = self._store.snapshots.places(self.document.id, Span(spans[0].start, spans[-1].end))
        return figure + highlights_of(self.document.text, [one for one in places if one.page == page], marked)

    def _text(self, page: int | None) -> SourceText:
        number = self.quoted_pages[0] if page is None else page
        spans = [] if self.quote and page is None else self.spans_of(number)
        before, after = headed_context(self.document, self._span, _AROUND_CHARS) if self._span else ("", "")
        return SourceText(
            source=self.source,
            retrieved_at=self.document.retrieved_at,
            quote=self.quote,
            before=before.strip(),
            after=after.strip(),
            live_url=self.live_url,
            claims=list(self.claims),
            quotes=[item.id for item in self.quotes],
            page=number,
            pages=len(self.pages),
            paged=has_pages(self.document),
            text="\n\n".join(span.cut(self.document.text).strip() for span in spans),
        )


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()
