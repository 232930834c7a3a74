"""Raised text, which readers write after a caret: the power in 10^6 and m^2, and the note's mark in 4,210^3."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from longdive.core.text.markdown import splice
from longdive.core.text.stopwords import FUNCTION_WORDS

_SMALL = re.compile(r"[⁻⁺]?[⁰¹²³⁴-⁹]+(?:[,˒⁻–-][⁰¹²³⁴-⁹]+)*")
_FULL_SIZE = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺˒", "0123456789-+,")
_WRAPPED = re.compile(r"\^[({]([-−–+]?\d{1,3})[)}]")
_SPACED_POWER = re.compile(r"(?:(?<=[\d /]m)|(?<=[\d /][ckm]m)) (?=\^[23](?![\d,]\d))")  # As in "kg/m ^2".
_RAISED = re.compile(
    r"`[^`\n]*`|(?<!\[)\^(?P<raised>[-+]?\d{1,4}(?:(?:[,–-]\^?|, \^)\d{1,3}(?!\d))*+(?!\.?\d)(?:,[a-h]\b)*"
    r"|[a-h](?:,[a-h\d])*\b|[*†‡§]+|\[\w{1,3}\]|\([a-h]\))(?:\^(?!\w))?"
)
_BASE = re.compile(r"(?:(?P<number>\d+(?:[.,]\d+)*)|(?P<word>[A-Za-zͰ-Ͽ]+)|\((?P<inside>[^()]*)\))\Z")
_LENGTHS = frozenset("m km cm dm mm nm μm um ft yd mi in".split())  # noqa: SIM905
_FUNCTIONS = frozenset("sin cos tan log chi eta rho tau phi sigma omega".split())  # noqa: SIM905
_SIGNS = "=×*+·"
_BASE_CHARS = 60


class Raised(NamedTuple):
    """It spans the caret too. Nothing in "3^2" says whether it is nine, so that is `either`."""

    start: int
    end: int
    text: str
    kind: Literal["power", "mark", "either"]


def with_carets(text: str) -> str:
    """One spelling for 10⁻⁹, 10^{-9} and 10^(−9)."""
    text = _SMALL.sub(lambda small: f"^{small[0].translate(_FULL_SIZE)}", text)
    if "^" not in text:
        return text
    text = _SPACED_POWER.sub("", _WRAPPED.sub(r"^\1", text))
    return re.sub(r"(?<=\d)\^(?=(?:st|nd|rd|th)\b)", "", re.sub(r"\^[−–](?=\d)", "^-", text))


def find_raised(text: str) -> Iterator[Raised]:
    """In a text that is spelled `with_carets`. Code has none."""
    for match in _RAISED.finditer(text) if "^" in text else ():
        if raised := match["raised"]:
            before = text[max(0, match.start() - _BASE_CHARS) : match.start()]
            yield Raised(*match.span(), raised, _kind(before, raised, text[match.end() : match.end() + 3]))


def without_note_marks(text: str) -> str:
    text = with_carets(text)
    return splice(text, ((found.start, found.end, "") for found in find_raised(text) if found.kind == "mark"))


def is_power(number: str, raised: str) -> bool:
    """Whether a whole number that is raised after a figure can only be its exponent."""
    return number == "10" or int(raised) <= 0 or (number == "2" and int(raised) >= 8)


def _kind(before: str, raised: str, after: str) -> Literal["power", "mark", "either"]:
    if raised[0] in "-+" or raised == "0":
        return "power"
    if not (base := _BASE.search(before)):
        is_isotope = not before[-1:].strip() and re.match(r"[A-Z][a-z]?\b", after)
        return "power" if is_isotope else "mark"
    lead = before[: base.start()]
    in_formula = lead.rstrip().endswith(tuple(_SIGNS)) and not lead.endswith("*")
    in_formula |= after.lstrip().startswith(tuple("=×+·"))
    if number := base["number"]:
        if not raised.isdigit() or lead.endswith(tuple("$€£¥")):
            return "mark"
        if is_power(number, raised):
            return "power"
        return "either" if len(number) == 1 or in_formula else "mark"
    if word := base["word"]:
        if word in _LENGTHS and (word != "in" or lead.rstrip()[-1:].isdigit()):
            return "power" if raised in ("2", "3") and not re.search(r"[$€£][\d.,]+$", lead) else "mark"
        if lead.endswith(("'", "’", "°")) or not raised.isalnum():
            return "power" if len(word) == 1 and raised == "*" else "mark"
        is_product = len(word) == 2 and word.islower() and word not in FUNCTION_WORDS["en"]
        is_unit = lead.rstrip()[-1:].isdigit() and lead.endswith(" ")
        is_symbol = len(word) == 1 or word in _FUNCTIONS or (len(word) == 2 and in_formula)
        return "power" if is_symbol or (is_product and not is_unit) else "mark"
    is_sum = re.fullmatch(r"(?:[^\W\d]{1,2}\b|[\d.]+(?![\d.])[a-z]?|[-−+*/×^ ])++", base["inside"])
    is_years = re.fullmatch(r"\d{4}(?:[-/]\d+)?", base["inside"])
    has_sign = re.search(r"[-−+*/×]|^\d?[a-z]$", base["inside"])
    return "power" if is_sum and has_sign and not is_years else "mark"
