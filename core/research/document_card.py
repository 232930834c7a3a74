"""What a document is known by: its folders, name, title, date and first page."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import chain, islice
from posixpath import commonpath
from typing import NamedTuple
from urllib.parse import unquote

from longdive.core.evidence import Passage, Snapshot
from longdive.core.no_model.query_match import MONTHS, heading_terms
from longdive.core.report.source_names import is_file_url
from longdive.core.text.name_keys import YEAR, index_terms, joined_names, keys_of, pieces_of
from longdive.core.text.sentences import HEADING_JOINT
from longdive.core.text.table_headers import head_of
from longdive.core.text.table_periods import YEAR_DIGITS
from longdive.core.text.words import terms

IN_NAME = "#"  # Before a term that a passage has from its document's folders, name or title.
FIRST_PAGE_CHARS = 2500  # Not its page break, since a cover may be a picture.
_FOLDERS = 5
_ENDING = re.compile(r"\.[a-z][a-z0-9]{1,7}$", re.IGNORECASE)
_DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_. ]?(\d\d)[-_. ]?(\d\d)(?!\d)")
_NUMERIC_DAY = re.compile(r"\b\d\d?[./]\d\d?[./]((?:19|20)\d\d)\b")
_YEARS_KEPT = 6
_HEADER_TERMS = 80
_CAPTION_LINES, _CAPTION_CHARS = 3, 150


class Card(NamedTuple):
    """All of its words are keys, as `keys_of` makes them."""

    names: frozenset[str]  # Of its file name and title.
    folders: frozenset[str]
    days: frozenset[str]  # The ways to write its date.
    page: dict[str, int]  # The words of its first page, and how many of its passages have each.
    joined: frozenset[str]  # Names on that page, without their spaces.
    years: dict[int, float]  # From 0 to 1, how far it is the document of each year.
    passages: int


def passage_terms(snapshot: Snapshot, passage: Passage) -> tuple[list[str], list[str]]:
    """Those that it stands under, which are its headings and its table's caption and header, and its own."""
    path = [heading for heading in passage.heading.split(HEADING_JOINT) if heading != snapshot.title]
    above = [*heading_terms(HEADING_JOINT.join(path)), *table_terms(snapshot, passage)]
    return list(dict.fromkeys(above)), index_terms(passage.span.cut(snapshot.text))


def table_terms(snapshot: Snapshot, passage: Passage) -> list[str]:
    """Of the caption, scale and header of each table that it has rows of."""
    rows = {unit.header: unit.span for unit in passage.sentences if unit.header}
    heads = (
        f"{_caption(snapshot.text, top.start)} {head_of(snapshot, row).text}" for top, row in rows.items()
    )
    return list(dict.fromkeys(index_terms(" ".join(heads))))[:_HEADER_TERMS]


def _caption(text: str, table_start: int) -> str:
    """The short lines right above a table. Of several headings in a row, its path has only the last."""
    lines = filter(None, reversed(text[max(0, table_start - 1000) : table_start].splitlines()))
    caption: list[str] = []
    for line in islice(lines, _CAPTION_LINES):
        is_earlier_text = caption and line.endswith(tuple(".!?。")) and not line.startswith("#")
        if len(line) > _CAPTION_CHARS or line.endswith("|") or is_earlier_text:
            break
        caption.insert(0, line)
    return " ".join(caption)


def card_of(snapshot: Snapshot, passages: Sequence[tuple[list[str], list[str]]]) -> Card:
    """`passages` holds what `passage_terms` gives for each."""
    folders, name = path_of(snapshot.url)
    title = _ENDING.sub("", snapshot.title) if snapshot.title in unquote(snapshot.url) else snapshot.title
    page = set(index_terms(opening := snapshot.text[:FIRST_PAGE_CHARS]))
    holders = Counter(chain.from_iterable(page.intersection(chain(*both)) for both in passages))
    days = filter(None, [snapshot.published, _day_in(name)])
    return Card(
        names=_keys([name, title]) | set(heading_terms(title)).difference(terms(title)),
        folders=_keys(folders),
        days=_keys(text for day in days for text in _spellings(day)),
        page={term: holders[term] for term in sorted(page)},
        joined=frozenset(joined_names(opening) - page),
        years=_years(snapshot, [name, *reversed(folders)]),
        passages=len(passages),
    )


def path_of(url: str) -> tuple[list[str], str]:
    """The folders nearest to a file, and its name without the ending. An attachment has its own name too."""
    path, _, part = url.partition("://")[2].partition("#")
    *folders, name = [unquote(step) for step in path.split("/") if step] or [""]
    attached = _ENDING.sub("", unquote(part)) if _ENDING.search(part) else ""
    return folders[-_FOLDERS:], f"{_ENDING.sub('', name)} {attached}".strip()


def folders_above(urls: Iterable[str]) -> frozenset[str]:
    """The keys of the folders above the one that holds all of these. They only say where the user keeps things."""
    *above, own = commonpath([url.rpartition("/")[0] for url in urls] or [""]).split("/")
    return _keys(map(unquote, above)) - _keys([unquote(own)])


def label_of(snapshot: Snapshot) -> str:
    """Its title, after the nearest folders and the name of a file. The records of one file go by their titles."""
    if not is_file_url(snapshot.url) or "#" in snapshot.url:
        return snapshot.title
    folders, name = path_of(snapshot.url)
    return " ".join([*folders[-2:], name, snapshot.title]).replace("_", " ")


def _keys(texts: Iterable[str]) -> frozenset[str]:
    return frozenset().union(*map(_keys_in, texts))


@lru_cache(maxsize=256)  # Files share their folders.
def _keys_in(text: str) -> frozenset[str]:
    return frozenset(key.term for key in keys_of(pieces_of(text)))


def _day_in(name: str) -> date | None:
    with suppress(ValueError):
        if found := _DAY.search(name):
            return date(*map(int, found.groups()))
    return None


def _spellings(day: date) -> list[str]:
    month = MONTHS[day.month - 1]
    return [day.isoformat(), f"{month} {day.day} {day.year}", f"{day.day} {month} {day.year}"]


def _years(snapshot: Snapshot, path: Sequence[str]) -> dict[int, float]:
    """The year in its name, folder or title; or else the one that it opens with and speaks of most."""
    counts = Counter(YEAR.findall(snapshot.text))
    most = max(counts.values(), default=0)
    years = {int(year): (count / most) ** 2 for year, count in counts.most_common(_YEARS_KEPT)}
    opening = (int(year) for year in YEAR.findall(snapshot.text[:FIRST_PAGE_CHARS]))
    if first := next((year for year in opening if years.get(year, 0) > 0.1), None):
        years = {year: (share + (year == first)) / 2 for year, share in years.items()}
    years = {year: share * most / (most + 3) for year, share in years.items()}  # A few mentions show little.
    issued = _NUMERIC_DAY.search(snapshot.title)
    # A report on one year comes out in the next.
    if year := snapshot.published.year if snapshot.published else int(issued[1]) if issued else None:
        years[year] = max(years.get(year, 0), 1 - 0.8 * max(years.values(), default=0))
    for text in [*path, _NUMERIC_DAY.sub("", snapshot.title)]:
        stated = YEAR_DIGITS.findall(text) + ([str(day.year)] if (day := _day_in(text)) else [])
        if stated:
            years = {year: share / 2 for year, share in years.items()} | dict.fromkeys(map(int, stated), 1.0)
            break
    return {year: round(share, 2) for year, share in years.items() if share >= 0.02}
