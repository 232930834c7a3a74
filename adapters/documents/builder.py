"""What every reader is given, and the draft in which it builds a snapshot."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

from longdive.core.errors import StepFailed
from longdive.core.evidence import Box, Document, Figure, Link, Place, Position, Reference, Unread
from longdive.core.text.decoding import decode_text
from longdive.core.text.sanitize import one_line, printable
from longdive.core.urls import is_web_url

MAX_LINKS = 100
MAX_AUTHORS = 50
MAX_LABEL_CHARS = 300

# Soft hyphens, word joiners, non-characters and tags: they split words or hide text, and show nothing.
_INVISIBLE = re.compile("[\x1f\xad\u2060\ufffe\uffff\U000e0000-\U000e007f]")
_YEAR_LAST = re.compile(r"(?<![\d./:-])\d\d?[-/.]\d\d?[-/.]\d")
_MAX_DATE_CHARS = 100
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH, _DAY = rf"(?P<month>(?:{'|'.join(_MONTHS)})[a-z]{{0,6}})", r"(?P<day>\d\d?)"
_YEAR, _WEEKDAY = r"(?P<year>[12]\d{3})", r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?"
_USUAL_DATES = [
    re.compile(rf"{form}(?:[T ]\d\d:\d\d[\d:.]* ?(?:Z|GMT|UTC)?(?:[+-][\d:]{{2,5}})?)?", re.ASCII)
    for form in (
        rf"{_YEAR}-(?P<month>\d\d)-{_DAY}",
        rf"{_WEEKDAY}{_DAY} {_MONTH} {_YEAR}",
        rf"{_WEEKDAY}{_MONTH} {_DAY},? {_YEAR}",
    )
]


class StepRefused(Exception):
    """The file has had all the slow steps that it may have. The message says what to do."""


@dataclass(frozen=True)
class RawDocument:
    data: bytes
    url: str
    charset: str | None = None
    # Told before each slow step, such as a page of OCR. It may raise `StepRefused`.
    progress: Callable[[str], None] = lambda _: None

    def decode(self) -> str:
        text = decode_text(self.data, self.charset)
        sample = text[:2000].replace("\x1b", "")  # Saved terminal output is text.
        if len(sample) - len(printable(sample)) > max(len(sample) // 10, 8):
            raise StepFailed("it holds binary data, not text")
        return text


class Printed(NamedTuple):
    """A line or a cell, and where it stands on its page."""

    text: str
    page: int
    box: Box


def _clean(text: str) -> str:
    if "  " in text or not text.isprintable():  # Most text needs none of this, which is slow.
        text = " ".join(text.split())
        text = text if text.isprintable() else one_line(_INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text.strip())


def stated_date(text: str) -> date | None:
    """A whole date, however it is spelled. "3 days ago" is none, nor is 01/02/2024, which has two readings."""
    if not text or len(text) > _MAX_DATE_CHARS or _YEAR_LAST.search(text):
        return None
    if usual := next(filter(None, (form.fullmatch(text) for form in _USUAL_DATES)), None):
        month = usual["month"]
        with suppress(ValueError):
            number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
            return date(int(usual["year"]), number, int(usual["day"]))
    import dateparser  # It takes over a second to load and to read its first date.

    found = dateparser.parse(
        text,
        date_formats=["%Y%m%d"] if len(text) == 8 else None,  # 202411 is no first of January.
        languages=["en", "zh"],
        settings={"STRICT_PARSING": True, "PARSERS": ["custom-formats", "absolute-time"]},
    )
    return found.date() if found and found.year >= 1000 else None  # Unset dates are often written 0001-01-01.


def link_destination(url: str) -> str:
    return "(<{}>)".format(re.sub(r"[\s<>|`]", lambda unsafe: quote(unsafe[0]), url.strip()))


class SnapshotBuilder:
    """Collects blocks in the form that `Snapshot.text` describes."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.base_url = url
        self.marks: list[Position] = []
        self.places: list[Place] = []
        self.figures: list[Figure] = []
        self.unread: list[Unread] = []
        self.ocr_pages: list[int] = []
        self.printed_pages: dict[int, str] = {}  # The numbers that pages carry, where those are others.
        self.length = 0
        self.section: Position | None = None  # The heading or entry that the next block stands under.
        self._is_returning = False
        self._parts: list[str] = []
        self._links: dict[str, str] = {}
        self._in_list = False
        self._placed = 0  # How many of the parts have their places.
        self._page = 0

    @property
    def file_name(self) -> str:
        parts = urlsplit(self.url)
        return unquote(parts.fragment or parts.path.rstrip("/").rpartition("/")[2] or parts.netloc)

    def paragraph(self, text: str) -> None:
        self._add(_clean(text))

    def item(self, text: str, marker: str = "- ") -> None:
        if text := _clean(text):
            self._add(marker + text, is_item=True)

    def heading(self, text: str, level: int, anchor: str = "") -> None:
        if text := _clean(text):
            self.mark(heading=text, anchor=anchor)
            self._add(f"{'#' * level} {text}")

    def code(self, text: str) -> None:
        lines = printable(_INVISIBLE.sub("", text)).replace("\xa0", " ").splitlines()
        if text := "\n".join(line.rstrip() for line in lines).strip("\n"):
            fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
            self._add(f"{fence}\n{text}\n{fence}")

    def table(self, rows: list[list[str]]) -> None:
        """The first row is the header."""
        width = max(map(len, rows))
        cells = [[_clean(cell).replace("|", "\\|") for cell in row] for row in rows]
        cells[0] += [""] * (width - len(cells[0]))
        cells.insert(1, ["---"] * width)
        self._add("\n".join(f"| {' | '.join(row)} |" for row in cells))

    def mark(self, *, heading: str = "", anchor: str = "", page: int | None = None) -> None:
        """Marks the block that comes next."""
        offset = self.length + 2 if self.length else 0
        heading = _clean(heading)[:MAX_LABEL_CHARS]
        self.marks.append(Position(offset=offset, heading=heading, anchor=_clean(anchor), page=page))
        if heading:
            self.section, self._is_returning = self.marks[-1], False

    def place(self, lines: Iterable[Printed]) -> None:
        """Gives the lines of the block that was just added their places, and marks where the page changes."""
        if self._placed == len(self._parts):
            return
        self._placed, block = len(self._parts), self._parts[-1]
        origin, position = self.length - len(block), 0
        for text, page, box in lines:
            text = text.strip()
            start = block.find(text, position, position + len(text) + 300)
            if start < 0:
                text = _clean(text).replace("|", "\\|")
                start = block.find(text, position)
            if start < 0 or not text:
                continue
            if page != self._page:
                # A page begins with the whole of a row or an item, and not after its first signs.
                line = block.rfind("\n", 0, start) + 1
                offset = origin + (line if line >= position else start)
                self.marks.append(
                    Position(offset=offset, page=page, printed_page=self.printed_pages.get(page))
                )
            self._page, position = page, start + len(text)
            self.places.append(Place(origin + start, origin + position, page, box))

    def figure(self, page: int, box: Box, caption: str) -> None:
        caption = _clean(caption)[:MAX_LABEL_CHARS]
        self.figures.append(Figure(page=page, box=box, offset=self.length, caption=caption))

    def return_to(self, section: Position | None) -> None:
        """Ends the entries of a reference or glossary: what follows stands under this section again."""
        if section and section is not self.section:
            self.section, self._is_returning = section, True

    def link(self, href: str, text: str) -> None:
        if len(self._links) >= MAX_LINKS or href.startswith("#"):
            return
        try:
            url = urljoin(self.base_url, _clean(href)).partition("#")[0].replace(" ", "%20")
        except ValueError:
            return
        if is_web_url(url) and url != self.url and (text := _clean(text)):
            self._links.setdefault(url, text[:MAX_LABEL_CHARS])

    def leave_unread(self, reason: str, page: int | None = None) -> None:
        """Says that a part is missing: "the chart on slide 3 has no saved data"."""
        if (part := Unread(reason=_clean(reason)[:MAX_LABEL_CHARS], page=page)) not in self.unread[-20:]:
            self.unread.append(part)

    def finish(self, about: Reference | None = None) -> Document:
        """Without a stated title, the first heading serves, and then the file's name."""
        if not self.length:
            raise StepFailed(self.unread[0].reason if self.unread else "it has no text")
        about = about or Reference(url=self.url)
        titles = [about.title, *(mark.heading for mark in self.marks[:1]), self.file_name]
        return Document(
            url=self.url,
            title=next(iter(_labels(titles)), ""),
            published=about.published,
            authors=_labels(about.authors)[:MAX_AUTHORS],
            venue=_clean(about.venue)[:MAX_LABEL_CHARS],
            doi=_clean(about.doi)[:MAX_LABEL_CHARS],
            text="".join(self._parts),
            marks=[mark for mark in self.marks if mark.offset < self.length],
            links=[Link(url=url, text=text) for url, text in self._links.items()],
            places=self.places,
            figures=self.figures,
            unread=self.unread,
            ocr_pages=self.ocr_pages,
        )

    def _add(self, block: str, *, is_item: bool = False) -> None:
        if not block:
            return
        if self._is_returning and self.section:
            self.mark(heading=self.section.heading, anchor=self.section.anchor)
        if self.length:
            is_marked = bool(self.marks) and self.marks[-1].offset > self.length
            block = ("\n" if is_item and self._in_list and not is_marked else "\n\n") + block
        self._parts.append(block)
        self.length += len(block)
        self._in_list = is_item


def _labels(texts: Iterable[str]) -> list[str]:
    return [label for label in dict.fromkeys(_clean(text)[:MAX_LABEL_CHARS] for text in texts) if label]
