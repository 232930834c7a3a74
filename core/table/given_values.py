"""Gives a column of the user's file a type, if all its values have it and none is changed by that."""

import re
from collections.abc import Callable, Collection, Iterable
from datetime import date

from longdive.core.table.types import Column, Scalar

Values = dict[str, Scalar]  # By the text in the file.

_MOST_DIGITS = 15  # That a float, and so a spreadsheet, keeps.
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
# Digits under such a heading name something, and are no amount.
_LABELS = re.compile(
    r"(?:\b|_)(?:id|code|zip|postcode|phone|telephone|version|release|account|isbn|ean|sku|pmid|cik|plz)\W*$|"
    r"\w[ _](?:number|no|nr)\W*$|nummer$",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"([-−]?)([$€£¥₹]?) ?([-−]?\d(?:[\d.,'’ \xa0\u202f]*\d)?)[ \xa0\u202f]?([%$€£¥₹]?)")
_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"(-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{groups}'’\xa0\u202f]\d{{3}})+))(?:[{mark}](\d+))?"
    )
    for mark, groups in (".,", ",.")
}
_YEAR = r"(?P<year>[12]\d{3})"
_DATE_FORMS = [
    re.compile(form)
    for form in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
        rf"{_YEAR}-(?P<month>\d\d)",
        rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
        rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}",
    )
]


def typed_column(name: str, texts: Iterable[str], delimiter: str) -> tuple[Column, Values]:
    """`delimiter` is the file's, and empty for a workbook, whose numbers always come with a decimal point."""
    filled, column = set(filter(None, texts)), Column(name=name, given=True)
    if filled and not _LABELS.search(name):
        if all(text.lower() in _TRUTHS for text in filled) and filled != {"NO"}:  # That is Norway.
            column.type = "boolean"
            return column, {text: _TRUTHS[text.lower()] for text in filled}
        if dates := _only_reading(_all(filled, _date, form) for form in _DATE_FORMS):
            column.type = "date"
            return column, dates
        if amounts := _amounts(filled, delimiter):
            column.type, (column.unit, numbers) = "number", amounts
            return column, numbers
    return column, {text: text for text in filled}


def _amounts(texts: Collection[str], delimiter: str) -> tuple[str, Values] | None:
    """With the sign of the unit that all have."""
    parts = {text: found for text in texts if (found := _AMOUNT.fullmatch(text))}
    units = {found[2] + found[4] for found in parts.values()}
    if len(parts) < len(texts) or len(units) > 1 or len(unit := units.pop()) > 1:
        return None
    figures = {text: (found[1] + found[3]).replace("−", "-") for text, found in parts.items()}
    marks = ".," if delimiter in (";", "\t") else "."
    numbers = _only_reading(_numbers(set(figures.values()), _BY_DECIMAL_MARK[mark]) for mark in marks)
    return (unit, {text: numbers[figure] for text, figure in figures.items()}) if numbers else None


def _numbers(texts: Collection[str], form: re.Pattern[str]) -> Values | None:
    numbers = _all(texts, _number, form)
    # 3.1 and 3.10 are two versions.
    fractions = {text: number for text, number in (numbers or {}).items() if isinstance(number, float)}
    return numbers if len(set(fractions.values())) == len(fractions) else None


def _number(found: re.Match[str]) -> Scalar:
    whole, fraction = re.sub(r"[^-\d]", "", found[1]), found[2] or ""
    if len((whole + fraction.rstrip("0")).lstrip("-0")) > _MOST_DIGITS:
        raise ValueError("too many digits")
    return float(f"{whole}.{fraction}") if fraction else int(whole)


def _date(found: re.Match[str]) -> Scalar:
    day = found.groupdict().get("day")
    return date(int(found["year"]), int(found["month"]), int(day or 1)).isoformat()[: 10 if day else 7]


def _all(
    texts: Collection[str], read: Callable[[re.Match[str]], Scalar], form: re.Pattern[str]
) -> Values | None:
    try:
        values = {text: read(found) for text in texts if (found := form.fullmatch(text))}
    except ValueError:
        return None
    return values if len(values) == len(texts) else None


def _only_reading(readings: Iterable[Values | None]) -> Values | None:
    """None if they differ, as for 01/02/2024 or 1.234."""
    possible = list(filter(None, readings))
    return possible[0] if possible and all(other == possible[0] for other in possible) else None
