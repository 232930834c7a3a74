"""A spreadsheet's number with the unit, currency or date form that its format code gives it.

A format's rounding is not followed, since the digits that it drops are part of the figure.
"""

import calendar
import math
import operator
import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

EPOCH = datetime(1899, 12, 30)
MAC_EPOCH = datetime(1904, 1, 1)

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|e[+-][0#]+|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)\]")
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#", "?")
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"  # The calendar module's follow the locale.


class _Section(NamedTuple):
    """One of a code's parts between semicolons."""

    condition: tuple[str, float] | None
    before: str
    digits: tuple[str, ...]  # The tokens from the first place of a digit to the last.
    after: str
    percents: int
    thousands: int  # How often the figure is divided by 1,000.
    date_letters: str
    elapsed: bool


def shown(value: float, code: str, epoch: datetime = EPOCH) -> str:
    """Empty if the format hides the value."""
    if not math.isfinite(value):
        return "#NUM!"
    section, exact = _section_for(value, _sections(code)), Decimal(f"{value:.15g}")
    if section.date_letters or section.elapsed:
        try:
            return _moment(value, section, epoch)
        except OverflowError:
            return _plain(exact)
    if not section.digits:
        words = section.before.strip()
        if any(map(str.isalpha, words)):
            return f"{words} ({_plain(exact)})"
        return _plain(exact) if words or not value else ""
    before, after = section.before, section.after
    if value < 0:  # Brackets, a colour or a place at the end: all become a minus sign.
        after = after.replace(")", "", 1) if "(" in before else after
        before = re.sub(r"[-−(]\s*", "", before)
    size = abs(exact).scaleb(2 * section.percents - 3 * section.thousands)
    text = f"{'-' if value < 0 else ''}{before.lstrip()}{_filled(size, section.digits)}{after}".strip()
    # The sheet may name the scale in a label or nowhere, so either figure alone could mislead.
    return f"{text} (in full {exact:,f})" if section.thousands and value else text


def _plain(number: Decimal) -> str:
    number = number.normalize()
    return f"{number:f}" if -10 < number.adjusted() < 21 else f"{number:e}"


def _filled(size: Decimal, digits: tuple[str, ...]) -> str:
    plain = _plain(size)
    if "e" in plain or any(token in ("/", "general") or token.startswith(("e+", "e-")) for token in digits):
        return plain
    whole, _, fraction = plain.partition(".")
    point = digits.index(".") if "." in digits else len(digits)
    places = [token for token in digits[:point] if token != ","]
    whole, fraction = whole.zfill(places.count("0")), fraction.ljust(digits[point:].count("0"), "0")
    signs = "".join(_literal(token) for token in places if token not in _DIGITS)
    if signs.strip(" \xa0'’") or (signs and "#" not in places):  # As in a telephone number.
        left = list(whole)
        parts = [_literal(t) if t not in _DIGITS else left.pop() if left else "" for t in reversed(places)]
        whole = "".join([*left, *reversed(parts)])
        whole = whole if left or places[0] == "0" or whole[0].isdigit() else re.sub(r"^\D+", "", whole)
    elif signs or "," in digits[:point]:
        whole = f"{int(whole):,}"
    return f"{whole}.{fraction}" if fraction else whole


def _moment(value: float, section: _Section, epoch: datetime) -> str:
    letters = set(section.date_letters)
    is_clock = bool(letters & {"h", "s"})
    if section.elapsed or (is_clock and not letters & {"y", "d"} and value < 366):
        seconds, thousandths = divmod(round(abs(value) * 86_400_000), 1000)
        text = f"{'-' if value < 0 else ''}{seconds // 3600}:{seconds // 60 % 60:02}"
        if seconds % 60 or thousandths or "s" in letters or not letters & {"h", "m"}:
            text += f":{seconds % 60:02}" + f".{thousandths:03}".rstrip("0").rstrip(".")
        return text
    leap = epoch == EPOCH and 0 < value < 60  # Excel counts a 29 February 1900.
    moment = epoch + timedelta(days=leap, seconds=round(value * 86_400))
    month = _MONTHS.split()[moment.month - 1]
    if letters == {"y"}:
        return f"{section.before}{moment.year}{section.after}".strip()
    if letters == {"m"}:
        return month
    if letters == {"y", "m"} and moment.day in (1, calendar.monthrange(moment.year, moment.month)[1]):
        return f"{month} {moment.year}"
    return iso_date(moment)


def iso_date(moment: datetime) -> str:
    return moment.date().isoformat() if moment.time() == time() else moment.isoformat(" ", "seconds")


def _section_for(value: float, sections: list[_Section]) -> _Section:
    if any(section.condition for section in sections):
        fitting = (s for s in sections if not s.condition or _COMPARE[s.condition[0]](value, s.condition[1]))
        own = next(fitting, _sections("General")[0])
    else:
        index = 1 if value < 0 else 0 if value else 2
        own = sections[index] if index < len(sections) else sections[0]
    # A zero that is drawn as a dash is still an amount, with the unit of the others.
    is_dash = not value and "0" not in own.digits and not any(map(str.isalpha, own.before))
    return sections[0] if is_dash and (own.before or not sections[0].condition) else own


@lru_cache(1024)
def _sections(code: str) -> list[_Section]:
    parts = [list[str]()]
    for token in _TOKEN.findall("General" if code in ("", "Standard", "G/標準") else code[:255]):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append("general" if token == "@" else token)
    return [_section(tokens) for tokens in parts[:3]]


def _section(written: list[str]) -> _Section:
    tokens = [t.lower() if t.lower().startswith(("general", "e+", "e-")) else t for t in written]
    places = [i for i, t in enumerate(tokens) if t in (*_DIGITS, "general") or t.startswith(("e+", "e-"))]
    dated = [i for i, token in enumerate(tokens) if token.lower() in ("y", "m", "d", "h", "s")]
    # Scripts leave a unit unquoted, as in `0.0 ms`. The only digits of a time are the parts of a second.
    if places and not (dated and dated[0] < places[0] and tokens[places[0] - 1] == "."):
        dated = []
    marked = dated or places
    start, end = (marked[0], marked[-1] + 1) if marked else (len(tokens), len(tokens))
    if start and tokens[start - 1] == "." and not dated:
        start -= 1
    while "/" in tokens[start : end + 1] and end < len(tokens) and re.fullmatch(r"[/\d]", tokens[end]):
        if tokens[end] == "/" and not "".join(tokens[end + 1 : end + 2]).isdigit():
            break
        end += 1
    commas = next((i for i, token in enumerate(tokens[end:]) if token not in (",", ".")), len(tokens) - end)
    condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    return _Section(
        condition=(condition[1], float(condition[2])) if condition else None,
        before="".join(map(_literal, tokens[:start])),
        digits=tuple(tokens[start:end]),
        after="".join(map(_literal, tokens[end + commas :])).rstrip("-− "),
        percents=tokens.count("%"),
        thousands=tokens[end : end + commas].count(",") + "".join(tokens[start:end]).count(",."),
        date_letters="".join(tokens[index].lower() for index in dated),
        elapsed=any(map(_ELAPSED.fullmatch, tokens)),
    )


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # A colour, a condition or padding.
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')
