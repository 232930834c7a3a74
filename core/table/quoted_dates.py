"""Holds the date that a reader gives for a cell to its quotes."""

import re
from collections.abc import Sequence
from datetime import date

from longdive.core.evidence import Snapshot, Span
from longdive.core.solve.quoted_values import ValueNotFound, respelled
from longdive.core.text.table_headers import headed
from longdive.core.verification.dates import MONTHS, Date, take_dates
from longdive.core.verification.quantities import find_quantities

_DATES_NAMED = 8
_YEAR = re.compile(r"(?<![\d$€£])(?<!\d[.,])[12]\d{3}(?![\d%]|[.,]\d)")
_MONTH_IN_DIGITS = [
    re.compile(r"(?<![\d/.-])(?P<year>[12]\d{3})[-/](?P<month>0?[1-9]|1[0-2])(?![-/]?\d)"),
    re.compile(r"(?<![\d/.-])(?P<month>0?[1-9]|1[0-2])[/.](?P<year>(?:19|20)\d\d)(?!\d)"),
]
_SHORT_YEAR = re.compile(r"(?<![\d/.])(\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?-[A-Za-z]{3}-)(\d\d)(?![\d/]|\.\d)")
_TO = r"(?: ?[-–] ?| to | and )"
_DAYS_THEN_MONTH = re.compile(rf"\b(\d\d?)\.?{_TO}(\d\d?\.? ([^\W\d]+))")
_MONTH_THEN_DAYS = re.compile(rf"\b([^\W\d]+\.?) (\d\d?){_TO}(\d\d?)\b")
_OPENS_RANGE = re.compile(rf"\b([^\W\d]+)\.?(?={_TO}[^\W\d]+\.? [12]\d{{3}})")


def read_date(said: str, snapshot: Snapshot, spans: Sequence[Span]) -> tuple[str, str]:
    """In ISO form, with a remark if the quotes do not print all of it. One that is only implied is refused."""
    year, month, day = parts = _said_parts(respelled(said))
    iso = "-".join(f"{part:02}" for part in parts if part)
    text = respelled("\n".join(headed(snapshot, span, span.cut(snapshot.text)) for span in spans))
    text = _SHORT_YEAR.sub(rf"\g<1>{year // 100}\2", text)
    dates, years = _dates(text), _years(text)
    fitting = [one for one in dates if month in (0, one.month) and day in (0, one.day)]
    if whole := [one for one in fitting if one.year == year]:
        others = {one.parts for one in dates if one.text == whole[0].text} - {whole[0].parts}
        return iso, f"“{whole[0].text}” may have its day or its month first." if others and month else ""
    is_yearless = not month or any(not one.year for one in fitting)
    if is_yearless and year in years:
        return iso, ""
    own = snapshot.published
    if own and own.isoformat().startswith(iso):
        return iso, "It is the date of the source itself."
    if month and is_yearless and not years and (year in _years(snapshot.title) or (own and own.year == year)):
        return iso, "The year is that of the source itself."
    named = list(dict.fromkeys([*(one.text for one in dates), *map(str, sorted(years))]))[:_DATES_NAMED]
    raise ValueNotFound(
        f"The quotes hold {'; '.join(named) or 'no date'}. Give a date that they print, and no part that they lack."
    )


def _said_parts(said: str) -> tuple[int, int, int]:
    found = {one.parts for one in _dates(said)} or {(year, 0, 0) for year in _years(said)}
    if (
        len(found) == 1
        and len(_YEAR.findall(said)) <= 1
        and not re.search(r"\d{4}-(?:00|1[3-9]|[2-9]\d)", said)
    ):
        year, month, day = parts = found.pop()
        try:
            date(year, month or 1, day or 1)
        except ValueError:
            pass
        else:
            return parts
    raise ValueNotFound("Give one date, as 2024, 2024-03 or 2024-03-05.")


def _dates(text: str) -> list[Date]:
    """With both ends of "5–7 March" and of "Jan–Mar 2024"."""
    dates, rest = take_dates(text)
    for pattern in _MONTH_IN_DIGITS:
        dates += [Date(m[0], int(m["year"]), int(m["month"]), 0) for m in pattern.finditer(rest)]
    ends = [(m[0], m[3], m[1]) for m in _DAYS_THEN_MONTH.finditer(text)]
    ends += [(m[0], m[1], m[3]) for m in _MONTH_THEN_DAYS.finditer(text)]
    ends += [(m[0], m[1], "0") for m in _OPENS_RANGE.finditer(text)]
    months = [(words, MONTHS.get(name.lower().rstrip(".")), day) for words, name, day in ends]
    return [*dates, *(Date(words, 0, month, int(day)) for words, month, day in months if month)]


def _years(text: str) -> set[int]:
    short = {int(figure.value) for figure in find_quantities(text, "en") if figure.measure == "year"}
    return short | set(map(int, _YEAR.findall(text))) | {one.year for one in take_dates(text)[0] if one.year}
