"""Calendar dates in running text, however they are written."""

import re
from typing import NamedTuple

_MONTH_NAMES = """january jan januar janvier enero janeiro января январе
february feb februar février febrero fevereiro февраля феврале
march mar märz mars marzo março марта марте
april apr avril abril апреля апреле
may mai mayo maio мая мае
june jun juni juin junio junho июня июне
july jul juli juillet julio julho июля июле
august aug août agosto августа августе
september sep sept septembre septiembre setembro сентября сентябре
october oct oktober octobre octubre outubro октября октябре
november nov novembre noviembre novembro ноября ноябре
december dec dezember décembre diciembre dezembro декабря декабре"""
MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES.splitlines(), 1) for name in names.split()}

_MONTH = rf"(?P<month>{'|'.join(sorted(MONTHS, key=len, reverse=True))})\b\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er)?(?![\d%]|[.,]\d)"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?<!\d){_YEAR}[-/.](?P<month>[01]?\d)[-/.](?P<day>[0-3]?\d)(?!\d)",
        rf"(?<!\d)(?:{_YEAR} ?[年년] ?)?(?P<month>[01]?\d) ?[月월](?: ?(?P<day>[0-3]?\d) ?[日号일])?",
        rf"(?<![\d.])(?P<day>[0-3]?\d)(?P<either>[-/.])(?P<month>[0-3]?\d)(?P=either){_YEAR}",
        rf"(?<![\w.,:]){_DAY}\.?[ -](?:of |de )?{_MONTH}(?:,?[ -](?:de )?{_YEAR}|(?! \d\d?\b))",
        rf"\b{_MONTH} (?:the )?{_DAY}\b(?: ?,? {_YEAR})?",
        rf"\b{_MONTH},? (?:of |de )?{_YEAR}",
        r"\b(?-i:(?P<month>January|February|March|April|(?<=[a-z] )May|June|July|August|September|October"
        r"|November|December))\b",
    )
]
_FORMS_IN_DIGITS = 3
_DIGIT, _WORD = re.compile(r"\d"), re.compile(r"[^\W\d_]{3,}")


class Date(NamedTuple):
    """A part that is not stated is 0."""

    text: str
    year: int
    month: int
    day: int
    start: int = 0
    end: int = 0

    @property
    def parts(self) -> tuple[int, int, int]:
        return self.year, self.month, self.day


def take_dates(text: str) -> tuple[list[Date], str]:
    """The dates, and the text with a ¦ and spaces in the place of each. 3/4/2020 gives both of its readings."""
    found = []

    def take(match: re.Match[str]) -> str:
        parts = match.groupdict()
        month = MONTHS.get(parts["month"].lower()) or int(parts["month"] if parts["month"].isdigit() else 0)
        day, year = int(parts.get("day") or 0), int(parts.get("year") or 0)
        readings = [(month, day), (day, month)] if parts.get("either") else [(month, day)]
        dates = [Date(match[0], year, m, d, *match.span()) for m, d in readings if 1 <= m <= 12 and d <= 31]
        found.extend(dates)
        return "¦".center(len(match[0])) if dates else match[0]

    # The patterns are slow to try, and most sentences need none of them.
    has_digit = _DIGIT.search(text) is not None
    has_month = not MONTHS.keys().isdisjoint(_WORD.findall(text.lower()))
    for index, form in enumerate(_FORMS):
        if (has_digit or form is _FORMS[-1]) and (has_month or index < _FORMS_IN_DIGITS):
            text = form.sub(take, text)
    return found, text


def same_date(claimed: Date, stated: Date, years: set[int]) -> bool:
    """A page often gives the day in one place and the year in another, so `years` are all that it names."""
    year_fits = not claimed.year or (claimed.year == stated.year if stated.year else claimed.year in years)
    return year_fits and claimed.month == stated.month and claimed.day in (0, stated.day)
