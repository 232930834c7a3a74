"""The text of a report's citations and of its reference list, for any writer to set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from longdive.core.i18n import phrase
from longdive.core.report.calculations import how_computed
from longdive.core.report.cited_pages import by_source, cited_pages
from longdive.core.report.read_by import how_read
from longdive.core.report.types import Evidence, Report, Source
from longdive.core.text.sanitize import one_line
from longdive.core.urls import is_web_url

_MAX_AUTHORS = 6


@dataclass(frozen=True)
class Piece:
    """A run of plain text."""

    text: str
    source: int = (
        0  # In a citation, the number of the source whose entry it links to. `check` follows that link.
    )
    url: str = ""  # In an entry, the web address that it links to.
    italic: bool = False
    bold: bool = False
    raised: bool = False


@dataclass(frozen=True)
class Entry:
    source: int
    label: str  # Such as "[1]" or "1.". A style that cites by author has none, and its entries hang.
    pieces: Sequence[Piece]


@dataclass(frozen=True)
class References:
    """Without `styled`, citations are numbers, as in "[2, p. 55]"."""

    language: str
    evidence: Mapping[str, Evidence]
    entries: Sequence[Entry]  # In the order of the list.
    styled: Mapping[tuple[str, ...], Sequence[Piece]] = field(default_factory=dict)

    def citation(self, labels: Sequence[str]) -> Sequence[Piece]:
        """For labels of evidence that stand together. It opens with a space if it needs one."""
        if pieces := self.styled.get(tuple(labels)):
            return pieces
        marks = [
            Piece(f"[{numbered(n, items, self.language)}]", source=n)
            for n, items in by_source(labels, self.evidence).items()
        ]
        return marks and [Piece("\xa0"), *marks]


def numbered_references(report: Report) -> References:
    entries = [Entry(one.n, f"[{one.n}]", _entry(one, report.language)) for one in report.sources]
    return References(report.language, {item.id: item for item in report.evidence}, entries)


def numbered(number: int, items: Sequence[Evidence], language: str) -> str:
    """As in "2, p. 55"."""
    return phrase(language, "comma").join(filter(None, [str(number), cited_pages(items, language)]))


def remarks(source: Source, language: str, named: Callable[[int], str] = str) -> list[str]:
    """What a reader should know of how it was read, which no style has a place for."""
    said = [
        how_computed(source, language, named) if source.computed else "",
        how_read(source, language),
        phrase(language, f"{source.extent}_only") if source.extent != "full" else "",
        source.failure and f"⚠ {source.failure}",
        source.unreadable and f"⚠ {phrase(language, 'dead_link' if source.gone else 'unreachable_link')}",
    ]
    return [one_line(text) for text in said if text]


def _entry(source: Source, language: str) -> list[Piece]:
    """Authors. Title. Venue, date. Address."""
    authors = ", ".join(source.authors[:_MAX_AUTHORS]) + (" et al." if source.authors[_MAX_AUTHORS:] else "")
    day = source.published
    # A bare year is kept as its first day.
    date = "" if not day else str(day.year) if (day.month, day.day) == (1, 1) else day.isoformat()
    title, url = one_line(source.title), one_line(source.url)
    parts = [
        Piece(one_line(authors)),
        Piece(title, url=url if is_web_url(url) else "", italic=True),
        Piece(one_line(", ".join(filter(None, [source.venue, date])))),
        Piece("" if source.computed or is_web_url(url) or url == title else url),
        *map(Piece, remarks(source, language)),
    ]
    pieces = []
    for part in (part for part in parts if part.text):
        pieces += [part, Piece(" " if part.text.endswith((*".?!。？！",)) else ". ")]
    doi = source.doi and f"https://doi.org/{quote(source.doi, safe='/:;()', errors='replace')}"
    for address in filter(is_web_url, dict.fromkeys([doi, url] if title else [url])):
        pieces += [Piece(address, url=address), Piece(" ")]
    return [*pieces[:-1], *(Piece(".") for last in pieces[-1:] if last.text == ". ")]
