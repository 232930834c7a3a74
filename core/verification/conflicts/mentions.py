"""Each figure or date of a text with its role there: the words around it, or its row and column."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from longdive.core.text.stopwords import FUNCTION_WORDS
from longdive.core.text.table_headers import cells_of
from longdive.core.text.words import terms
from longdive.core.verification.dates import Date
from longdive.core.verification.fact_match import ParsedText, parse_text
from longdive.core.verification.quantities import Quantity, same_quantity
from longdive.core.verification.table_cells import Cell, in_cell
from longdive.core.verification.units import TIME

_REACH = 20  # In terms, on each side.
_FULL_FIT = 2.5  # The weight of the three or four nearest terms.
_BESIDE_CHARS = 60
_TOKEN = re.compile(r"[^\W\d][\w]*|;")
_HEDGING = "about around roughly approximately nearly almost over under than least circa just only per"
_FILLERS = frozenset(_HEDGING.split())


@dataclass(eq=False, frozen=True)
class Mention:
    text: str
    figures: Sequence[Quantity]  # Its readings. A date's is its year.
    dates: Sequence[Date] = ()  # Its readings. A year is a date too.
    start: int = 0
    end: int = 0
    near: Mapping[str, float] = field(default_factory=dict)  # The terms around it; the nearest weigh 1.
    before: str = ""
    after: str = ""
    cell: Cell | None = None  # Of a source's table.
    header: str = ""  # Over it, in a report's table.
    unit_of: object = None  # The sentence or row that it stands in.

    @cached_property
    def amounts(self) -> list[Quantity]:
        """Its readings but for years and labels, the fullest first."""
        return sorted(
            (figure for figure in self.figures if figure.is_amount), key=lambda figure: figure.abridged
        )

    @property
    def anchor(self) -> str:
        """It as a term near another mention. Rounding mostly leaves this the same."""
        if self.dates:
            return f"#{self.dates[0].year or self.dates[0].month}"
        return f"#{abs(self.amounts[0].value):.1e}"[:4] if self.amounts else f"#{self.text}"

    @property
    def described(self) -> str:
        return self.cell.described if self.cell else self.text

    def is_within(self, stated: "Mention") -> bool:
        """Whether the stated date has every part that this one has."""
        if not self.dates:
            return True
        theirs = stated.dates[0].parts if stated.dates else (1, 0, 0)
        return all(b or not a for a, b in zip(self.dates[0].parts, theirs, strict=True))

    def says(self, stated: "Mention") -> bool:
        """Whether it is the stated figure, or a date that no part of the stated one is at odds with."""
        if self.dates and stated.dates:
            if any(_agree(mine, theirs) for mine in self.dates for theirs in stated.dates):
                return True
            # A financial year that ends early in one year is often named for the year before.
            mine, end = self.dates[0], stated.dates[0]
            is_year_end = (
                re.search(r"\bend(?:ed|ing)\b", stated.before[-20:], re.IGNORECASE) and 0 < end.month <= 3
            )
            return bool(is_year_end) and mine.parts == (end.year - 1, 0, 0)
        return any(same_quantity(mine, theirs) for mine in self.figures for theirs in stated.figures)

    def fit(self, stated: "Mention") -> float:
        """How far the two have the same role, from 0 to about 1."""
        shared = sum(
            min(weight, stated.near[term]) for term, weight in self.near.items() if term in stated.near
        )
        return shared / min(sum(self.near.values()) or 1, _FULL_FIT)


def claimed_mentions(claim: ParsedText) -> list[Mention]:
    """A claim that is a table's row has its header as its caption."""
    cells, headers = claim.text.split(" | "), cells_of(parse_text(claim.caption, claim.language).text)
    if not claim.caption or len(cells) != len(headers):
        return mentions_in(claim)
    found = []
    for mention in mentions_in(claim):
        column = claim.text.count(" | ", 0, mention.start)
        labels = [cells[0], headers[column], headers[0]] if column else ["", headers[0], ""]
        near = {**mention.near, **_weighed(" ; ".join(labels[:2]), claim.language)}
        is_own = column or (mention.amounts and mention.text == cells[0])
        figures = in_cell(mention.figures, cells[column], labels) if is_own else mention.figures
        found.append(replace(mention, figures=figures, near=near, header=headers[column]))
    # A column's year or period is part of what its cell says.
    near = {term: 1.0 for mention in found for term in [mention.anchor, *mention.near]}
    dated = (
        m
        for m in mentions_in(parse_text(headers[-1], claim.language))
        if len(cells) == 2 and (m.dates or any(f.measure == TIME and not f.loose for f in m.amounts))
    )
    return [*found, *(replace(mention, near=near, start=-1, end=-1) for mention in dated)]


def mentions_in(text: ParsedText) -> list[Mention]:
    """In the order of the text."""
    found = sorted(_bare_mentions(text), key=lambda mention: mention.start)
    tokens = (
        sorted([*_tokens(text), *((mention.start, mention.anchor) for mention in found)]) if found else []
    )
    return [
        replace(
            mention,
            near=_near(tokens, bisect_left(tokens, (mention.start, ""))),
            before=text.text[max(0, mention.start - _BESIDE_CHARS) : mention.start],
            after=text.text[mention.end : mention.end + _BESIDE_CHARS],
            unit_of=text,
        )
        for mention in found
    ]


def _near(tokens: Sequence[tuple[int, str]], index: int) -> dict[str, float]:
    near: dict[str, float] = {}
    for side in (tokens[max(0, index - _REACH) : index][::-1], tokens[index + 1 : index + 1 + _REACH]):
        distance = 0
        for _, term in side:
            if term != ";":
                near[term] = max(near.get(term, 0), 1 / (1 + distance / 3))
            distance += 3 if term == ";" else 1
    return near


def row_mentions(cells: Sequence[Cell], language: str) -> Iterator[Mention]:
    """Those of the cells, and for each cell those of its header, which say what it is of and when."""
    if not cells:
        return
    label, values = _weighed(cells[0].label, language), dict[str, float]()
    about = dict.fromkeys(_weighed(f"{cells[0].part} {cells[0].about}", language), 0.4)
    for cell in cells:
        header, own = _weighed(cell.header, language), mentions_in(parse_text(cell.value, language))
        for mention in own:
            figures = (
                mention.figures
                if mention.dates and mention.dates[0].month
                else cell.readings(mention.figures)
            )
            is_date = not figures or any(figure.measure == "year" for figure in figures)
            near = {**about, **mention.near, **header, **label}
            yield replace(
                mention,
                figures=figures,
                dates=mention.dates if is_date else (),
                near=near,
                cell=cell,
                unit_of=cell.row,
            )
        anchors = dict.fromkeys((mention.anchor for mention in own), 1.0)
        values |= anchors
        for mention in mentions_in(parse_text(cell.header, language)) if cell.value else ():
            yield replace(mention, near={**dict.fromkeys(label, 0.3), **mention.near, **anchors})
    for mention in mentions_in(parse_text(f"{cells[0].part} ; {cells[0].label}", language)):
        yield replace(mention, near={**values, **mention.near}, unit_of=cells[0].row)


def _bare_mentions(text: ParsedText) -> Iterator[Mention]:
    for figures in text.readings:
        first = figures[0]
        year = [Date(first.text, int(first.value), 0, 0)] if first.measure == "year" else []
        yield Mention(first.text, figures, year, first.start, first.end)
    for start in dict.fromkeys(date.start for date in text.dates):
        dates = [date for date in text.dates if date.start == start]
        years = [Quantity(str(date.year), date.year, 1, "year") for date in dates[:1] if date.year]
        yield Mention(dates[0].text.strip(" ."), years, dates, start, dates[0].end)


def _tokens(text: ParsedText) -> Iterator[tuple[int, str]]:
    common = FUNCTION_WORDS.get(text.language, FUNCTION_WORDS["en"])
    for word in _TOKEN.finditer(text.wording):
        if word[0] == ";":
            yield word.start(), ";"
        elif (lower := word[0].lower()) not in common and lower not in _FILLERS:
            yield from ((word.start() + offset, term) for offset, term in enumerate(terms(word[0])))


@lru_cache(maxsize=4096)
def label_terms(label: str, language: str) -> frozenset[str]:
    """Its words and figures, as the terms that are near a mention."""
    text = ParsedText(label, language)
    words = (term for _, term in _tokens(text) if term != ";")
    months = (f"#month {date.month}" for date in text.dates)
    fiscal = (f"#{date.year - 1}" for date in text.dates if date.year and date.day and date.month <= 3)
    return frozenset([*words, *months, *fiscal, *(mention.anchor for mention in _bare_mentions(text))])


def _weighed(label: str, language: str) -> dict[str, float]:
    return dict.fromkeys(sorted(label_terms(label, language)), 1.0)


def _agree(mine: Date, theirs: Date) -> bool:
    both = [(a, b) for a, b in zip(mine.parts, theirs.parts, strict=True) if a and b]
    return bool(both) and all(a == b for a, b in both)
