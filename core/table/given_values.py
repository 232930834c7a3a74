"""Gives a column of the user's file a type, if all its values have it and none is changed by that."""

import re
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import partial

from longdive.core.table.types import Column, Scalar

Values = dict[str, Scalar]  # By the text in the file.

_MOST_DIGITS = 15  # That a float, and so a spreadsheet, keeps.
_YEARS = range(1500, 2200)
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
# Digits under such a heading name something, and are no amount.
_LABELS = re.compile(
    r"(?:\b|_)(?:id|code|zip|postcode|phone|telephone|version|release|account|isbn|ean|sku|pmid|cik|plz)\W*$|"
    r"\w[ _](?:number|no|nr)\W*$|nummer$",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"([-−]?)([$€£¥₹]?) ?([-−]?\d(?:[\d.,'’ \xa0\u202f]*\d)?)[ \xa0\u202f]?([%$€£¥₹]?)")
_FROM_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"(-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{groups}'’\xa0\u202f]\d{{3}})+))(?:[{mark}](\d+))?"
    )
    for mark, groups in (".,", ",.")
}
_DATE_FORMS = (
    *(
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y-%m",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d-%m-%Y",
        "%m-%d-%Y",
        "%d-%b-%Y",
    ),
    *("%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%B %Y", "%b %Y"),
)


def decimal_marks(columns: Iterable[Iterable[str]], delimiter: str) -> str:
    """Those that the file may be using. One clear column settles it for the others."""
    if delimiter not in (";", "\t"):  # A workbook has none, and its numbers are given with a point.
        return "."
    fits = [[mark for mark in ".," if _amounts(set(filter(None, texts)), mark)] for texts in columns]
    clear = {marks[0] for marks in fits if len(marks) == 1}
    return clear.pop() if len(clear) == 1 else ".,"


def typed_column(name: str, texts: Iterable[str], marks: str = ".") -> tuple[Column, Values]:
    """`marks` are the file's `decimal_marks`."""
    filled, column = set(filter(None, texts)), Column(name=name, given=True)
    if filled and not _LABELS.search(name):
        if all(text.lower() in _TRUTHS for text in filled) and filled != {"NO"}:  # That is Norway.
            column.type = "boolean"
            return column, {text: _TRUTHS[text.lower()] for text in filled}
        if dates := _only_reading(_all(filled, partial(_date, form)) for form in _DATE_FORMS):
            column.type = "date"
            return column, dates
        if amounts := _amounts(filled, marks):
            column.type, (column.unit, numbers) = "number", amounts
            return column, numbers
    return column, {text: text for text in filled}


def _amounts(texts: Collection[str], marks: str) -> tuple[str, Values] | None:
    """With the sign of the unit that all have."""
    parts = {text: found for text in texts if (found := _AMOUNT.fullmatch(text.translate(_FROM_FULL_WIDTH)))}
    units = {found[2] + found[4] for found in parts.values()}
    if len(parts) < len(texts) or len(units) != 1 or len(unit := units.pop()) > 1:
        return None
    figures = {text: (found[1] + found[3]).replace("−", "-") for text, found in parts.items()}
    numbers = _only_reading(_numbers(set(figures.values()), _BY_DECIMAL_MARK[mark]) for mark in marks)
    return (unit, {text: numbers[figure] for text, figure in figures.items()}) if numbers else None


def _numbers(texts: Collection[str], form: re.Pattern[str]) -> Values | None:
    numbers = _all(texts, partial(_number, form))
    # 3.1 and 3.10 are two versions.
    fractions = {text: number for text, number in (numbers or {}).items() if isinstance(number, float)}
    return numbers if len(set(fractions.values())) == len(fractions) else None


def _number(form: re.Pattern[str], text: str) -> Scalar:
    if not (found := form.fullmatch(text)):
        raise ValueError("not a number")
    whole, fraction = re.sub(r"[^-\d]", "", found[1]), found[2] or ""
    if len((whole + fraction.rstrip("0")).lstrip("-0")) > _MOST_DIGITS:
        raise ValueError("too many digits")
    return float(f"{whole}.{fraction}") if fraction else int(whole)


def _date(form: str, text: str) -> Scalar:
    if (moment := datetime.strptime(text, form)).year not in _YEARS:
        raise ValueError("more likely a code")
    if form == "%Y-%m" and len(text) < 7:
        raise ValueError("more likely a quarter or an issue")
    return moment.isoformat()[: 10 if "%d" in form else 7]


def _all(texts: Collection[str], read: Callable[[str], Scalar]) -> Values | None:
    try:
        return {text: read(text) for text in texts}
    except ValueError:
        return None


def _only_reading(readings: Iterable[Values | None]) -> Values | None:
    """None if they differ, as for 01/02/2024 or 1.234."""
    possible = list(filter(None, readings))
    return possible[0] if possible and all(other == possible[0] for other in possible) else None
