"""The references of anyone's report: its lists of sources, its footnotes and the addresses in them."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urljoin

from longdive.core.report.strip_source_lists import is_source_title
from longdive.core.text.markdown import blocks, mask, splice
from longdive.core.verification.statements import plain

LINK_TEXT = r"(?:\\.|[^\[\]\\]|\[[^\[\]]{0,200}\]){0,500}+"
_TARGET = (
    r"\(\s*(?:<(?P<angled>[^<>\n]*)>|(?P<url>(?:\\.|[^\s()\\]|\([^\s()]*\))*+))"
    r"""(?:\s+["'][^\n]*?["'])?\s*\)"""
)
LINK = re.compile(rf"(?P<image>!)?\^?\[(?P<text>{LINK_TEXT})\]{_TARGET}")
BARE_ADDRESS = (
    r"(?:https?://|file:/|upload:/|\bdoi: ?10\.)"
    r"(?:[^\s<>()\[\]`|\"\x1a\u3000-\u303f\uff00-\uff65]|\([^\s()]*\))++"
)
ADDRESS = re.compile(rf"<?(?P<url>{BARE_ADDRESS})>?", re.IGNORECASE)

_DEFINITION = re.compile(
    r"^(?:> ?)* {0,3}\[(?P<id>\^[^\]\s]+|[^\[\]\n]+(?=\]: *<?\S+>?(?: +[\"'(].*)? *$))\]:"
    r"(?P<entry>.*(?:\n(?: {2,}|\t)\S.*)*)\n?",
    re.MULTILINE,
)
_BRACKETED = r"\**\\?[\[【]\^?(?P<id>\d{1,4})\\?[\]】]\**[:：.]?"
_LOOSE_ENTRY = re.compile(
    rf"^[ >]*(?:[-*+] +)?{_BRACKETED}(?P<entry>.*(?:https?://|file:/).*)\n?", re.MULTILINE
)
_ENTRY_START = re.compile(
    rf"(?:^ *(?:[-*+] +)?|(?<=\s)(?=\[\d+\] )){_BRACKETED}(?!\()"
    r"|^ *(?:[-*+] +)?\**(?:\^|\()?(?P<n>\d{1,3}|(?!19|20)\d{4})(?:\\?[.)、](?!\d)|\^| )|^[-*+] ",
    re.MULTILINE,
)
# How an entry opens in a list by author: "Alder, A.", or any name and then "(2019)" or ". 2019.".
_BY_AUTHOR = re.compile(
    r"[*_]*(?:(?:[a-z]{1,3} ){0,2}[^\W\d_a-z][\w'’ -]{1,40}, [^\W\d_a-z]\.|[-—_]{3}"
    r"|(?:[a-z]{1,3} ){0,2}[^\W\d_a-z][^\n\d]{1,300}?"
    r"(?:[(（](?:\d{4}[a-z]?(?:, [\w ]+)?|n\.d\.)[)）][.,:。*]|\. \d{4}[a-z]?\. ))"
)
# It comes to an address with no year of its own, save that of the visit.
_REST_OF_ENTRY = re.compile(
    rf"(?:(?!\b(?:19|20)\d\d\b).){{0,300}}?(?:(?:retrieved|accessed)\b.{{0,40}}?)?{BARE_ADDRESS}",
    re.IGNORECASE,
)
# Lists with these titles are seldom what the text's numbers point to.
_ASIDE = re.compile(r"links|further reading|additional|链接|ссылки", re.IGNORECASE)


class Entry(NamedTuple):
    words: str  # Without its addresses.
    addresses: list[str]
    number: str = ""  # As the list prints it.

    @property
    def targets(self) -> list[str]:
        return self.addresses or [self.words[:500]]


class SourceList(NamedTuple):
    start: int
    end: int
    entries: list[Entry]
    is_aside: bool

    @property
    def is_numbered(self) -> bool:
        return any(entry.number for entry in self.entries)

    def by_number(self) -> dict[str, Entry]:
        """Bullets count from one, and so do items that are all numbered 1, as Markdown allows."""
        found: dict[str, Entry] = {}
        for place, entry in enumerate(self.entries, 1):
            if entry.number or not self.is_numbered:
                counted = not entry.number or (entry.number == "1" and "1" in found)
                found.setdefault(str(place) if counted else entry.number, entry)
        return found


def link_address(link: re.Match[str], base: str) -> list[str]:
    """None for a picture, or a link that leads to no page."""
    target = html.unescape(re.sub(r"\\(\W)", r"\1", link["angled"] or link["url"] or "")).strip()
    if target and not link["image"] and not re.match(r"#|mailto:|tel:|javascript:|data:", target):
        with suppress(ValueError):
            return [urljoin(base, re.sub(r"^www\.", "https://www.", target)).replace(" ", "%20")]
    return []


def trimmed(address: str) -> str:
    url = re.sub(r"\\(\W|_)", r"\1", address).rstrip(".,;:!?*_'”’")
    return re.sub(r"(?i)^doi: ?", "https://doi.org/", url)


def take_definitions(text: str, base: str) -> tuple[str, dict[str, Entry]]:
    """The text without its footnotes and named links, and those by name. A footnote's begins with a caret."""
    return _take(_DEFINITION, text, base)


def take_loose_entries(text: str, base: str) -> tuple[str, dict[str, Entry]]:
    """The same for lines such as "[1] https://…" that stand under no title."""
    return _take(_LOOSE_ENTRY, text, base)


def source_lists(text: str, base: str) -> Iterator[SourceList]:
    top = [block for block in blocks(text) if block.depth == 0]
    lines = [text[block.start : block.end].partition("\n")[0] for block in top]
    titled = [
        block.kind in ("heading", "paragraph", "blockquote") and is_source_title(line)
        for block, line in zip(top, lines, strict=True)
    ]
    for index in (index for index, is_titled in enumerate(titled) if is_titled):
        block, later = top[index], range(index + 1, len(top))
        ends = (top[i].start for i in later if titled[i] or 0 < top[i].rank <= (block.rank or 6))
        end = next(ends, len(text))
        listed = re.sub(r"(?m)^ {0,3}(?:> ?)+", "", text[block.start + len(lines[index]) : end])
        listed = re.sub(r"\A\n[-=]+\n", "", listed).strip("\n")
        if (entries := _entries(listed, base)) is not None:
            yield SourceList(block.start, end, entries, _ASIDE.search(lines[index]) is not None)


def _entries(listed: str, base: str) -> list[Entry] | None:
    """None if it is prose, for "Sources" may be the subject of a section."""
    starts = list(_ENTRY_START.finditer(listed))
    opening = listed[: starts[0].start() if starts else None].strip(" \n-=")
    if opening:
        paragraphs = listed.strip().split("\n\n")
        has_addresses = ADDRESS.search(paragraphs[0]) and len(ADDRESS.findall(listed)) * 2 >= len(paragraphs)
        by_author = sum(bool(_BY_AUTHOR.match(paragraph)) for paragraph in paragraphs) * 2 >= len(paragraphs)
        leads_in = bool(starts) and opening.endswith((":", "：")) and "\n" not in opening
        if not (has_addresses or by_author or (leads_in and len(ADDRESS.findall(listed)) >= len(starts))):
            return None
        if not starts or (by_author and not leads_in):
            return [_entry(text, base, only_first=True) for text in _unmarked(listed)]
    ends = [*(start.start() for start in starts[1:]), len(listed)]
    return [
        _entry(listed[start.end() : end], base, start["id"] or start["n"] or "", only_first=True)
        for start, end in zip(starts, ends, strict=False)
    ]


def _unmarked(listed: str) -> Iterator[str]:
    """Entries with no number or bullet. They may be wrapped, or run together as a PDF's lines are."""
    for paragraph in _whole_entries(listed):
        after_address = {match.end() + 1 for match in ADDRESS.finditer(paragraph)}
        cuts = [0]
        for place in sorted(after_address | {match.end() for match in re.finditer("\n", paragraph)}):
            so_far = paragraph[cuts[-1] : place]
            if _BY_AUTHOR.match(paragraph, place):
                is_next = bool(re.search(r"\d{4}|n\.d\.|://", so_far))
            else:
                line = paragraph[place:].partition("\n")[0]
                is_next = so_far.endswith("\n") and all(map(ADDRESS.search, (so_far, line)))
            cuts += [place] if is_next else []
        yield from (paragraph[start:end] for start, end in pairwise([*cuts, len(paragraph)]))


def _whole_entries(listed: str) -> list[str]:
    """Its paragraphs. In a PDF, the indented lines of an entry may come as a paragraph of their own."""
    found: list[str] = []
    for paragraph in filter(str.strip, re.split(r"\n\s*\n", listed)):
        lacks_address = found and _BY_AUTHOR.match(ADDRESS.split(found[-1])[-1].lstrip(". "))
        if lacks_address and _REST_OF_ENTRY.match(paragraph) and not _BY_AUTHOR.match(paragraph):
            found[-1] += f" {paragraph}"
        else:
            found.append(paragraph)
    return found


def _take(pattern: re.Pattern[str], text: str, base: str) -> tuple[str, dict[str, Entry]]:
    found, entries = list(pattern.finditer(mask(text))), dict[str, Entry]()
    for match in found:
        entry, name = text[match.start("entry") : match.end("entry")], match["id"].casefold()
        if pattern is _DEFINITION and not name.startswith("^"):
            entry = f"[](<{entry.split()[0].strip('<>')}>)"
        entries.setdefault(name, _entry(entry, base, name))
    return splice(text, ((*match.span(), "") for match in found)), entries


def _entry(text: str, base: str, number: str = "", *, only_first: bool = False) -> Entry:
    linked = [url for link in LINK.finditer(text) for url in link_address(link, base)]
    addresses = linked or [trimmed(match["url"]) for match in ADDRESS.finditer(text)]
    words = ADDRESS.sub("", LINK.sub(lambda link: link["text"], text))
    return Entry(plain(words), addresses[:1] if only_first else addresses, number)
