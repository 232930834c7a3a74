"""What code can tell of a claim: which of its figures, dates, names and quoted words a passage lacks."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from longdive.core.text.markdown import splice
from longdive.core.text.stopwords import EVERYDAY_WORDS, FUNCTION_WORDS, JOINED_FUNCTION_WORDS
from longdive.core.text.table_headers import cells_of
from longdive.core.text.words import fold, is_unspaced, terms, word_count
from longdive.core.verification.dates import MONTHS, Date, same_date, take_dates
from longdive.core.verification.quantities import Quantity, find_quantities, same_quantity, with_captions
from longdive.core.verification.raised_text import without_note_marks

_QUOTED = re.compile(
    r'"((?! )[^"]{1,400})"|“([^”]{2,400})”|„([^“]{2,400})“|«([^»]{2,400})»|[「《](.{2,200}?)[」》]'
)
_CASED = r"[A-Za-zÀ-ÖØ-öø-ɏЀ-ӿͰ-Ͽ]"
_TOKEN = re.compile(rf"(?:{_CASED}\.){{2,}}|{_CASED}(?:{_CASED}|\d|-(?=\d))*|\d[\d.,]*{_CASED}*|\S")
_RUN_IN_HEADING = re.compile(r"[^:：|]{1,50}[:：]")
_LINKING_WORDS = """although though however despite since because once until unless whereas while among against
    across along around within without throughout prior later earlier today currently now then thus therefore
    meanwhile instead overall together yet still even only just both every several few another further
    furthermore moreover besides like unlike upon near last next born known due according per two three"""
_COMMON = frozenset(f"{_LINKING_WORDS} {EVERYDAY_WORDS}".split())
# Capitals that name nothing: units, and what stands beside a figure.
_UNIT_WORDS = "usd cad aud hkd eur gbp jpy cny rmb inr krw chf kw mw gw kwh mwh gwh twh kb mb gb tb"
_NO_NAMES = frozenset(f"i mr mrs ms dr {_UNIT_WORDS}".split())
# A day apart from its month: "the 5th", or one end of "3–5 March", where ¦ stands for the date.
_UNTIL = r" *(?:[-–—/&至到]|to|and|or|until|through) *"
_LONE_DAY = re.compile(rf"(?<!\d)\d\d?(?=st\b|nd\b|rd\b|th\b|[日号]|{_UNTIL}¦)|¦{_UNTIL}\d\d?(?!\d)")
_PERIOD = re.compile(r"[ -](?:day|week|month|year)s?$")  # Units that are everyday words too.
_ABBREVIATION = re.compile(r"\b(?:[A-ZÀ-ÞА-Я]\.?){2,}\b")
_NO_LETTER = re.compile(r"[\W_]+")
_ALIASES = [{"us", "usa", "america", "american"}, {"uk", "britain", "british"}]


class Fact(NamedTuple):
    """Something in a claim that a passage must hold. One that is not `firm` may be there in other words."""

    kind: Literal["figure", "date", "name", "quote"]
    text: str
    firm: bool = True
    instead: str = ""  # In a conflict, what the source says.
    working: str = ""  # The claim's own arithmetic, if it is that which gives `instead`.
    # False where only the words near it make `instead` the same quantity. A result or advice may differ from that.
    certain: bool = True


class ParsedText:
    """A claim or a passage, read once.

    The `caption` of a table row is its header. A passage's `dateline` can bear out a date, but no figure.
    """

    def __init__(self, text: str, language: str, caption: str = "", dateline: str = "") -> None:
        self.written, self.language, self.caption, self._dateline = text, language, caption, dateline
        self.text = unicodedata.normalize("NFKC", without_note_marks(text))  # Or 10² would become 102.

    @cached_property
    def _dated(self) -> tuple[list[Date], str]:
        return take_dates(self.text)

    @property
    def dates(self) -> list[Date]:
        return self._dated[0]

    @property
    def _undated(self) -> str:
        return self._dated[1]

    @cached_property
    def dateline(self) -> "ParsedText":
        return ParsedText(self._dateline, self.language)

    @cached_property
    def figures(self) -> list[Quantity]:
        return find_quantities(self._undated, self.language)

    @cached_property
    def readings(self) -> list[list[Quantity]]:
        """Those of each figure, in the order of the text."""
        ordered = sorted(self.figures, key=lambda figure: figure.start)
        return [list(group) for _, group in groupby(ordered, key=lambda figure: figure.start)]

    @cached_property
    def wording(self) -> str:
        """The text with spaces in the place of its figures and dates."""
        spans = ((some[0].start, _PERIOD.sub("", some[0].text)) for some in self.readings)
        return splice(self._undated, ((start, start + len(text), " " * len(text)) for start, text in spans))

    @cached_property
    def offered(self) -> list[Quantity]:
        """Every figure that a claim could have taken from this text."""
        years = [Quantity(str(date.year), date.year, 1, "year") for date in self.dates if date.year]
        cells = [Quantity(digits, int(digits), 1) for digits in _amounts_like_years(self.text)]
        return [*with_captions([*self.figures, *cells], self.text), *years]

    @cached_property
    def lone_days(self) -> set[str]:
        return {re.sub(r"\D", "", day) for day in _LONE_DAY.findall(self._undated)}

    @cached_property
    def years(self) -> set[int]:
        return {int(figure.value) for figure in self.offered if figure.measure == "year"}

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.text))

    @cached_property
    def content(self) -> set[str]:
        """The terms that carry its meaning, figures and dates aside."""
        common = FUNCTION_WORDS.get(self.language, FUNCTION_WORDS["en"])
        words = re.findall(r"\w+", JOINED_FUNCTION_WORDS.sub(" ", self.wording))
        return set(terms(" ".join(word for word in words if word.lower() not in common)))

    @cached_property
    def squashed(self) -> str:
        return squash(self.text)

    @cached_property
    def names(self) -> list[tuple[list[str], bool]]:
        """Runs of capitalised words, and whether the capitals can only mean a name."""
        amounts = (some[0] for some in self.readings if some[0].is_amount and not some[0].text[-1].isdigit())
        text = splice(self._undated, ((figure.start, figure.end, "0") for figure in amounts))
        return list(_names(re.sub(r"\b[A-Z]{1,2}\$", "$", text), self.language))

    @cached_property
    def initials(self) -> set[str]:
        runs = re.findall(r"[A-Z][a-z]+(?:[ -](?:(?:of|and|for|the|on|&) )*[A-Z][a-z]+)+", self.text)
        letters = ["".join(filter(str.isupper, run)).lower() for run in runs]
        return {run[a:b] for run in letters for a in range(min(len(run), 4)) for b in range(a + 2, a + 8)}

    @cached_property
    def quotations(self) -> list[str]:
        return [match[match.lastindex or 0] for match in _QUOTED.finditer(self.text)]

    @cached_property
    def abbreviations(self) -> set[str]:
        """Its words in capitals, without their full stops."""
        return {word.replace(".", "") for word in _ABBREVIATION.findall(self.text)}

    @cached_property
    def facts(self) -> list[Fact]:
        return missing(self, ParsedText("", self.language))


@lru_cache(maxsize=2048)
def parse_text(text: str, language: str, caption: str = "", dateline: str = "") -> ParsedText:
    """For the texts that checking meets several times: a claim, and the passages that it cites."""
    return ParsedText(text, language, caption, dateline)


def squash(text: str) -> str:
    """Letters and digits alone, so that spacing, punctuation and case make no difference."""
    return _NO_LETTER.sub("", fold(text))


def missing(claim: ParsedText, passage: ParsedText, *, figures_only: bool = False) -> list[Fact]:
    """The claim's facts that the passage lacks. Across languages, only figures and dates are compared."""
    foreign = claim.language != passage.language
    lacks = []
    for readings in claim.readings:
        mine_too = with_captions(readings, claim.caption) if claim.caption else readings
        first, text, offered = readings[0], readings[0].text, passage.offered
        if first.measure in ("year", "decade"):
            offered = [*offered, *passage.dateline.offered]
        elif text in claim.lone_days:
            offered = [*offered, *(Quantity("", date.day, 1) for date in passage.dates if date.day)]
        if not any(same_quantity(mine, theirs) for mine in mine_too for theirs in offered):
            spelt_out = foreign and first.value <= 12 and first.step == 1  # In words that we cannot read.
            kind: Literal["date", "figure"] = "date" if first.measure in ("year", "decade") else "figure"
            if not (first.loose and (first.value <= 1 or foreign)):
                lacks.append(Fact(kind, text, not (first.loose or spelt_out)))
    for text, dates in groupby(claim.dates, key=lambda date: date.text):
        stated, years = [*passage.dates, *passage.dateline.dates], passage.years | passage.dateline.years
        if not any(same_date(mine, theirs, years) for mine in dates for theirs in stated):
            lacks.append(Fact("date", text.strip(" .")))
    if foreign or figures_only:
        return list(dict.fromkeys(lacks))
    for quoted in claim.quotations:
        if not all(squash(part) in passage.squashed for part in re.split(r"\.\.\.|\[.*?\]", quoted)):
            lacks.append(Fact("quote", quoted, word_count(quoted) >= 4))
    for words, certain in claim.names:
        absent = [word for word in words if not _has_name(passage, word)]
        short = "".join(word[0] for word in words)
        if absent and not (len(words) > 1 and short in passage.abbreviations):
            # A writer may spell out "Smith" as "Jane Smith"; only the judge can tell if that is right.
            lacks.append(Fact("name", " ".join(words), certain and len(absent) * 2 > len(words)))
        elif not absent and _is_scattered(words, passage):
            lacks.append(Fact("name", " ".join(words), firm=False))
    return list(dict.fromkeys(lacks))


def _amounts_like_years(text: str) -> Iterator[str]:
    """A cell such as 1950 is an amount if it is in brackets, or if the figure beside it is no year."""
    for row in re.findall(r"(?m)^\|.*", text) if "|" in text else ():
        cells = [cell for cell in cells_of(row)[1:] if re.fullmatch(r"\(?[\d.,]+\)?", cell)]
        years = [cell for cell in cells if re.fullmatch(r"(?:1\d|20)\d\d", cell)]
        if len(years) < len(cells):
            yield from (cell.strip("()") for cell in cells if re.fullmatch(r"\(?(?:19|20)\d\d\)?", cell))


def _names(text: str, language: str) -> Iterator[tuple[list[str], bool]]:
    common = FUNCTION_WORDS.get(language, FUNCTION_WORDS["en"])
    heading = _RUN_IN_HEADING.match(text)
    run: list[str] = []
    certain, opens = False, True
    for token in _TOKEN.finditer(f"{text} ."):
        word, lower = token[0], token[0].lower()
        marked = any(map(str.isupper, word[1:]))  # As NASA and iPhone are, wherever they stand.
        # German gives every noun a capital.
        is_name = word[0].isalpha() and (marked or (word[0].isupper() and language != "de"))
        ordinary = lower in common or (opens and (lower in _COMMON or lower.endswith(("ly", "ing", "ed"))))
        if is_name and len(word) > 1 and (marked or not ordinary) and lower not in (*_NO_NAMES, *MONTHS):
            run.append(word)
            certain |= marked or is_unspaced(text) or not (opens or (heading and token.end() < heading.end()))
        elif run:
            yield run, certain
            run, certain = [], False
        opens = word in ':|.!?"“(—' or (opens and not word[0].isalnum())


def _is_scattered(words: Sequence[str], passage: ParsedText) -> bool:
    """Whether the passage has the words of a name, but one of them never near its neighbours."""
    if len(words) < 2 or "".join(map(squash, words)) in passage.squashed:
        return False
    roots = [re.escape(squash(word)[:6]) for word in words]
    near = [re.search(f"{a}.{{0,12}}{b}|{b}.{{0,12}}{a}", passage.squashed) for a, b in pairwise(roots)]
    written = [re.search(root, passage.squashed) for root in roots]
    return (
        bool(near) and all(written) and not all(any(near[max(0, i - 1) : i + 1]) for i in range(len(words)))
    )


def _has_name(passage: ParsedText, word: str) -> bool:
    bare, stem = _name_forms(word)
    if any(map(str.isdigit, word)):
        return bare in passage.squashed
    if stem <= passage.terms or (word[:2].isupper() and bare.removesuffix("s") in passage.initials):
        return True
    # A unit that is written against its figure.
    if word in passage.text and re.search(rf"\d{re.escape(word)}\b", passage.text):
        return True
    if any(bare in group and group & (passage.terms | passage.initials) for group in _ALIASES):
        return True
    # Italy and Italian, or a name that the page runs together with the next word.
    root = bare[: max(4, len(bare) - 3)]
    if len(bare) <= 4 or root not in passage.squashed:
        return False
    return bare in passage.squashed or any(term.startswith(root) for term in passage.terms)


@lru_cache(maxsize=4096)
def _name_forms(word: str) -> tuple[str, frozenset[str]]:
    return squash(word), frozenset(terms(word)[:1])
