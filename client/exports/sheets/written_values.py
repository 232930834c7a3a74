"""The number or date that a cell's words are. Words that may mean anything else are neither."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from longdive.core.i18n import catalogue, phrase
from longdive.core.table.cell_units import CURRENCY_CODES, readings_of
from longdive.core.verification.dates import take_dates
from longdive.core.verification.quantities import find_quantities

_CURRENCY = rf"(?:US|CA?|AU?|HK|NZ|[RS])?\$|[€£¥₹₩₽]|(?:{'|'.join(sorted(CURRENCY_CODES))}|RMB)(?![A-Za-z])"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+])?(?:(?P<currency>{_CURRENCY}) ?)?(?P<late_sign>-)?"
    r"(?P<digits>\d(?:[\d.,' ]{0,40}\d)?|\.\d{1,30})(?:(?:[eE]| ?[×x] ?10\^)(?P<power>[-+]?\d{1,2}))?(?P<rest>.*)",
    re.ASCII,
)
_IN_BRACKETS = re.compile(rf"((?:{_CURRENCY})? ?)\(([^()]+)\)([^()]*)")
_SCALE = re.compile(
    r" ?([百千]?[万萬亿億]|万亿|十亿|[千兆]|[백천]?[만억조]|천|[^\W\d]+\.?)(?: (?:of |de |d')|(?= )|)"
)
_LETTERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
# A billion is a million millions in some of these, and "mil" is no thousand in English.
_UNSURE_SCALES = {"billion": "de fr es pt nl", "trillion": "de fr es pt nl", "mil": "en", "兆": "zh"}
_COUNTED = re.compile(r" [^\W\d_]{2,}| ?[\u3040-\ud7ff]{1,3}")
_PER = re.compile(r"(?:/|\b(?:per|pro|par|por|je|на) |每)[^,;()]*(?:,\d+)*")
_MOST_CHARS = 80


class Amount(NamedTuple):
    number: Decimal  # Without its scale.
    power: int  # Of ten: 6 for "million".
    unit: str
    scaled_unit: str  # With the words of its scale.
    is_noun: bool = False  # Its unit is no known one, but a word such as "patients".
    is_bracketed: bool = False

    def in_power(self, power: int) -> Decimal:
        sign, digits, exponent = self.number.as_tuple()
        return Decimal((sign, digits, int(exponent) + self.power - power))


def decimal_mark(texts: Iterable[str], language: str) -> str:
    """What the mark in 1,234 or 1.234 is held against. Empty if the table and its language do not agree on it."""
    shown = set()
    for text in texts:
        if match := _AMOUNT.fullmatch(_normal(text).strip("()")):
            fitting = [mark for mark in ".," if _number(match["digits"], mark) is not None]
            shown |= set(fitting) if len(fitting) == 1 else set()
    if language in catalogue():
        shown.add(phrase(language, "number_sample")[-2])
    return shown.pop() if len(shown) == 1 else ""


def read_amount(text: str, language: str, mark: str) -> Amount | None:
    text = _normal(text)
    bracketed = _IN_BRACKETS.fullmatch(text)
    if not (match := _AMOUNT.fullmatch("".join(bracketed.groups()) if bracketed else text)):
        return None
    signs = [sign for sign in (match["sign"], match["late_sign"], bracketed and "-") if sign]
    readings = {one: n for one in ".," if (n := _number(match["digits"], one)) is not None}
    number = readings.get(mark) if len(set(readings.values())) > 1 else next(iter(readings.values()), None)
    if number is None or signs[1:] or re.fullmatch(r"\d*0'?s", text):
        return None
    currency, rest = match["currency"] or "", match["rest"]
    number = number.scaleb(int(match["power"])) if match["power"] else number
    power, rest = _scaled(rest, language, currency, has_decimals=number != int(number))
    unit = rest.strip()
    is_known = not unit or _is_unit(f"{currency}{unit}" if unit.startswith("/") else unit)
    is_rate = bool(currency and re.fullmatch(r"(?:/ ?[^\W\d]+ ?|per [^\W\d]+ ?)+", unit))
    if not (is_known or is_rate or (_COUNTED.fullmatch(rest) and not currency)):
        return None
    if unit in ("m", "t", "B", "K") and (currency or rest == unit):  # Metres, minutes or millions.
        return None
    unit = f"{currency}{unit}" if unit.startswith("/") else f"{currency} {unit}".strip()
    number = number.copy_negate() if signs == ["-"] and number else number
    scaled_unit = f"{currency} {match['rest'].strip()}".strip()
    return Amount(number, power, unit, scaled_unit, not (is_known or is_rate), bool(bracketed))


def read_date(text: str) -> date | None:
    """Only a whole one. 3/4/2020 has two readings, but with dots the day comes first."""
    dates, rest = take_dates(_normal(text))
    if len(dates) == 2 and "." in dates[0].text:
        dates.pop()
    if len({one.parts for one in dates}) == 1 and re.fullmatch(r" *¦ *(?:г\.?|года)?", rest):
        with suppress(ValueError):
            return date(*dates[0].parts)
    return None


def stated_powers(label: str, language: str) -> set[int]:
    """Those of the scales that a header or a caption names, as "$m" and "in millions" do."""
    label = _PER.sub("", _normal(label, None))
    words = re.findall(r"\b[^\W\d]{2,}|[百千十]?[万萬亿億]+|[千兆]|[백천]?[만억조](?= ?원)|천(?= ?원)", label)
    powers = {_power_of(word, language) or 0 for word in words}
    letters = rf"(?:{_CURRENCY}) ?(mm|MM|[mMbBkK])\b|\(([MBkK])\)|\b([kKM])(?={_CURRENCY})"
    powers |= {_LETTERS["".join(found).lower()] for found in re.findall(letters, label)}
    powers |= (
        {3} if re.search(r"(?<![\d,. ])000|^000| 000s|\b(?:Tsd|TEUR|milliers|miles de)\b", label) else set()
    )
    return powers - {0}


def _normal(text: str, most: int | None = _MOST_CHARS) -> str:
    """Raised digits stay, since 10² is not 102."""
    if most and len(text) > most:
        return ""
    text = re.sub("[\uff01-\uff5e\uffe0-\uffe6]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    return re.sub("^[–‑]", "-", text).replace("−", "-").replace("’", "'")


def _number(digits: str, mark: str) -> Decimal | None:
    """With this decimal mark. Digits that open with a zero are a code."""
    other = re.escape("," if mark == "." else ".")
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?P<gap>[ '{other}])\d{{3}}(?:(?P=gap)\d{{3}})*"
    whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""  # As in India.
    if match := re.fullmatch(rf"(?P<whole>{whole}|)(?:{re.escape(mark)}(?P<part>\d+))?", digits):
        return Decimal(f"{re.sub(r'[^0-9]', '', match['whole']) or 0}.{match['part'] or ''}")
    return None


def _scaled(rest: str, language: str, currency: str, *, has_decimals: bool) -> tuple[int, str]:
    """The power of the scale words that open the rest, and what follows them."""
    if letter := re.match(rf" ?(mm|[kmbt])(?=$|/| | ?({_CURRENCY}))", rest, re.IGNORECASE):
        # With no money beside it, 4K is a screen and 3M a company.
        is_count = has_decimals and rest in ("k", "K", "M", "B")
        if currency or letter[2] or is_count:
            return _LETTERS[letter[1].lower()], rest[letter.end() :]
    power = 0
    while not _is_unit(rest.strip()) and (word := _SCALE.match(rest)):
        if not (more := _power_of(word[1], language)):
            break
        power, rest = power + more, " " * word[0].endswith((" ", "'")) + rest[word.end() :]
    return power, rest


@lru_cache(maxsize=4096)
def _power_of(word: str, language: str) -> int | None:
    word = word.rstrip(".")
    if len(word) == 1 and word.isascii():
        return None
    if language in _UNSURE_SCALES.get(word.lower().removesuffix("s"), "").split():
        return None
    figures = find_quantities(f"7 {word}", "en")
    is_scale = figures and figures[0].text == f"7 {word}" and figures[0].scale > 1 and not figures[0].measure
    return len(str(int(figures[0].scale))) - 1 if is_scale else None


def _is_unit(words: str) -> bool:
    return bool(readings_of(words) or re.fullmatch(_CURRENCY, words))
