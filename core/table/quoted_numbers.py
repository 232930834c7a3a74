"""Finds the number that a reader gives for a cell in its quotes, and applies the scale of its table."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.solve.quoted_values import (
    SCALE_NAMES,
    UNSCALED,
    PrintedFigure,
    ValueNotFound,
    exact,
    figures_in,
    number_language,
    printed_figures,
    respelled,
    signed,
    stated_scales,
    what_it_holds,
)
from longdive.core.table.cell_units import CURRENCY_CODE, OTHER_DOLLARS, cell_unit, currency_of, opening_units
from longdive.core.table.types import Column, Scalar
from longdive.core.text.sentences import layout_of
from longdive.core.text.table_headers import header_rows, table_header
from longdive.core.text.words import terms
from longdive.core.verification.quantities import Quantity
from longdive.core.verification.units import Unit, any_of, is_money

BOUND = re.compile(r"([<>≤≥])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
NEGATION = re.compile(
    r"(?i)\b(?:no|none|not|nil|neither|nobody|never|without|free|kein\w*|aucune?|ningun[oa]?|ningún|nenhuma?"
    r"|нет|ни)\b|n['’]t\b|[无没未]|なし|없"
)

_SAID_CHARS = 200
_CELLS_NAMED = 3
_GLUED_DIGITS = re.compile(r"\d[^\s/]*\0|\0[^\s/(]*\d")
_FLOAT_DIGITS = 15
_NOTHING = re.compile(r"(?i)(?:none|nil|no|free)\b\D*")
_CENTS = re.compile(r"[.,]\d{2}(?!\d)|\b0[.,]\d\d")
_PRICE = re.compile(r"(?i)\b(?:per|eps|basic|diluted|price)\b")
_EXCEPTED = re.compile(r"(?i)\b(?:except|unless) ([^)\n]*)")
_OF_SHARES = {"for", "share", "shares", "and", "per", "per-share", "data", "amount", "amounts"}
_DASH_CELL = re.compile(r"\| *[$€£]? *[-–—] *(?=\|)")
_STRICT_BOUNDS = {"<": "<", "less than": "<", "fewer than": "<", ">": ">", "more than": ">"}
_STRICT_BOUNDS |= {"不到": "<", "不足": "<", "超过": ">", "逾": ">"}
# These may be the very limit that a column asks for, or no bound at all, as in "over 12 weeks".
_OTHER_BOUNDS = {
    **dict.fromkeys(["over", "above", "upwards of"], ">"),
    **dict.fromkeys(["under", "below"], "<"),
    **dict.fromkeys(["≥", "at least", "no less than", "no fewer than", "至少"], "≥"),
    **dict.fromkeys(["≤", "at most", "up to", "no more than"], "≤"),
}
_SECOND_FIGURE = re.compile(r"(?i)\b(?:sd|sem?|ci|iqr|deviation|error|interval|range|variance|lower|upper)\b")
_CURRENCY_SIGNS = {
    "$": "USD CAD AUD HKD NZD SGD TWD MXN BRL ARS CLP COP",
    "€": "EUR",
    "£": "GBP EGP",
    "¥": "JPY CNY",
    "₹": "INR",
}


class Number(NamedTuple):
    value: Scalar
    unit: str
    working: str = ""
    place: str = ""
    remark: str = ""


class SaidNumber(NamedTuple):
    readings: list[Quantity]  # The likeliest first, each with the scale that was given for it.
    unit: str
    bound: str = ""
    is_unscaled: bool = False
    whole: str = ""  # All that was given, where that is more than one figure.


class Quotes:
    """Those of one value, with the header of any table that they are in, since it is shown with them."""

    def __init__(self, snapshot: Snapshot, spans: Sequence[Span]) -> None:
        self.snapshot, self.spans = snapshot, spans
        self.text = "\n".join(span.cut(snapshot.text) for span in spans)
        self.languages = [number_language(snapshot, span) for span in spans]

    @cached_property
    def figures(self) -> list[PrintedFigure]:
        pairs = zip(self.spans, self.languages, strict=True)
        return [one for span, language in pairs for one in printed_figures(self.snapshot, span, language)]

    @cached_property
    def header_figures(self) -> list[PrintedFigure]:
        """The size of a group often stands there. The table's scale is not meant for it."""
        pairs = zip(self.spans, self.languages, strict=True)
        rows = {row: language for span, language in pairs for row in header_rows(self.snapshot, span)}
        found = [
            one for row, language in rows.items() for one in printed_figures(self.snapshot, row, language)
        ]
        return [one._replace(scales=[1], cell="", units=set(), far_scale="") for one in found]

    def currencies_beside(self, one: PrintedFigure) -> set[str]:
        """As in "SEK 4,210", "4,210 million SEK" and "R$300"."""
        if not (digits := re.search(r"\d(?:[\d.,]*\d)?", one.figure.text)):
            return set()
        code, figure = CURRENCY_CODE.pattern, rf"(?<![\d.,]){re.escape(digits[0])}(?![.,]?\d)"
        beside = (
            rf"({code}|\b(?:{any_of(OTHER_DOLLARS)})) ?\$?{figure}|{figure}(?: ?[a-z]+\.?)? ({code})(?! ?\d)"
        )
        found = map("".join, re.findall(beside, one.span.cut(self.snapshot.text)))
        return {OTHER_DOLLARS.get(name, name) for name in found}

    def currencies_near(self, one: PrintedFigure) -> set[str]:
        """Accounts print the sign only in their first and last rows."""
        table = layout_of(self.snapshot).table_at(one.span.start)
        named = {unit.measure[:3].upper() for unit in one.units if is_money(unit.measure)}
        for text in (table_header(self.snapshot, one.span), (table or one.span).cut(self.snapshot.text)):
            signs = [codes for sign, codes in _CURRENCY_SIGNS.items() if sign in text]
            if found := {*" ".join(signs).split(), *CURRENCY_CODE.findall(text)}:
                return found | named
        return named


def said_number(column: Column, value: str, unit: str, quotes: Quotes) -> SaidNumber:
    is_unscaled = UNSCALED in f"{value} {unit}".lower()
    text, unit = (re.sub(rf"(?i),? ?\(?{UNSCALED}\)?", "", part).strip() for part in (value, unit))
    text = "0" if _NOTHING.fullmatch(text) else respelled(text[:_SAID_CHARS])
    name, scale = cell_unit(unit)
    forms = dict.fromkeys([signed(text, is_account=not re.search(r"\d[^(]*\(", text)), text])
    by_form = [
        figures_in(form, tongue) for form in forms for tongue in dict.fromkeys([*quotes.languages, "en"])
    ]
    is_several = len({figure.start for figure in by_form[0]}) > 1
    readings = [f for found in by_form for f in (_meant(column, name, text, found) if is_several else found)]
    if not readings:
        raise ValueNotFound("Give one figure, with its sign and scale and no other words.")
    if not all(math.isfinite(figure.value) for figure in readings):
        raise ValueNotFound("The figure is too large.")
    own = readings[0]
    # Code would misread the quote in the same way, and so find its own misreading there.
    if not is_several and _GLUED_DIGITS.search(next(iter(forms)).replace(own.text, "\0", 1)):
        raise ValueNotFound("Code cannot read that notation. Give plain digits, or leave the cell out.")
    if scale != 1 and own.scale not in (1, scale):
        raise ValueNotFound("`value` and `unit` give different scales. Give the scale in `value` alone.")
    if name and own.measure not in ("", "year") and not any(fits_own_unit(name, f) for f in readings):
        raise ValueNotFound("`value` and `unit` give different units.")
    if not name and (code := CURRENCY_CODE.search(text)):
        name = code[0]
    return SaidNumber(
        [figure.scaled(scale) if figure.scale == 1 else figure for figure in readings],
        name or unit_of(own),
        _STRICT_BOUNDS.get(own.hedge) or _OTHER_BOUNDS.get(own.hedge, ""),
        is_unscaled,
        text if is_several else "",
    )


def _meant(column: Column, unit: str, text: str, figures: Sequence[Quantity]) -> list[Quantity]:
    """Of "12/40 (30%)" or "47.5 ± 38.9", the figure that is meant, where that is plain."""
    shares = [f for f in figures if f.measure == "%" and f.text.endswith("%")]
    if unit == "%" and len(shares) == 1:
        return shares
    first = [f for f in figures if f.start == figures[0].start]
    leads = first and re.fullmatch(r"\D*[\d.,]+[^\d(±/–-]*(?:±[^±]*|\([^()]*\)\D*)", text)
    is_plain = unit or not shares or first[0] in shares
    return first if leads and is_plain and not _SECOND_FIGURE.search(column.name.replace("_", " ")) else []


def unit_of(figure: Quantity) -> str:
    """The one that is printed with it."""
    if figure.measure in ("", "year") or (figure.loose and figure.measure != "%"):
        return ""
    if figure.measure == "%" and figure.size == 1 and "point" not in figure.text:
        return "%"
    return cell_unit(re.sub(r"-?\d(?:[\d.,'’ ]*\d)?-?", " ", figure.text).strip()).name


def read_printed(said: SaidNumber, quotes: Quotes) -> Number:
    """Raises ValueNotFound unless a quote prints the figure with this sign, scale and unit."""
    for in_header in (False, True):
        printed = quotes.header_figures if in_header else quotes.figures
        fitting = [one for one in printed if has_unit(said.unit, one, quotes)]
        for mine in said.readings:
            if found := [
                pair for pair in _found(mine, said, fitting) if _long(pair[1].figure) == _long(mine)
            ]:
                return _number(found, said)
    if said.readings[0].value == 0 and not said.bound:
        if NEGATION.search(quotes.text):
            return Number(0, said.unit)
        if _DASH_CELL.search(quotes.text):
            return Number(0, said.unit, remark="The source prints a dash.")
    mine = said.readings[0]
    message = what_it_holds(quotes.figures, mine.text, said.readings)
    if any(math.isclose(_digits(one.figure), -_digits(mine)) for one in quotes.figures if mine.value):
        message += " If the column wants the other sign, give that as `working`, such as abs(-5) or -5."
    elif any(math.isclose(_digits(one.figure), _digits(mine)) for one in quotes.figures):
        message += " Give it with that scale, and in the source's own unit or currency."
    raise ValueNotFound(message)


def _long(figure: Quantity) -> int | None:
    """A whole number that has more digits than a float can tell apart."""
    whole = re.fullmatch(r"\D*?(-?\d+(?:[,.'’ ]\d{3})*)[^\d]*", figure.text)
    digits = re.sub(r"[^\d-]", "", whole[1]) if whole and abs(figure.value) >= 10**_FLOAT_DIGITS else ""
    return int(digits) if len(digits.strip("-0")) > _FLOAT_DIGITS else None


def _digits(figure: Quantity) -> float:
    return exact(figure.value / figure.scale)


def _found(
    mine: Quantity, said: SaidNumber, printed: Sequence[PrintedFigure]
) -> list[tuple[float, PrintedFigure]]:
    """Where it is printed, and its number in ones."""
    bare = [one for one in printed if mine.scale == 1 and _digits(one.figure) == exact(mine.value)]
    if not bare:
        wholes = [(exact(one.figure.value * scale), one) for one in printed for scale in one.scales]
        return [(number, one) for number, one in wholes if number == exact(mine.value)]
    if said.is_unscaled:
        return [(exact(mine.value), one) for one in bare if one.figure.scale == 1]
    # With the unit "m", 5 m is no five million.
    bare = [one for one in bare if one.figure.measure and opening_units(said.unit)] or bare
    found = [(exact(one.figure.value * scale), one) for one in bare for scale in scales_of(one, said.unit)]
    # In "40 of its 40 million", the digits are a whole figure too.
    plain = [(n, one) for n, one in found if len(scales_of(one, said.unit)) == 1 and one.figure.scale == 1]
    if len({number for number, _ in found}) > 1 and not {one.figure.text for _, one in plain} & {
        one.figure.text for one in bare if one.figure.scale != 1 or len(scales_of(one, said.unit)) > 1
    }:
        found = plain or found
    if len(numbers := sorted({number for number, _ in found}, key=abs)) > 1:
        raise ValueNotFound(doubtful_scale(mine.text, [number / mine.value for number in numbers], bare))
    return found


def doubtful_scale(figure: str, scales: Sequence[float], printed: Iterable[PrintedFigure]) -> str:
    names = [UNSCALED if s == 1 else SCALE_NAMES.get(float(exact(s)), f"× {s:,.0f}") for s in scales]
    why = next((f": further up, the source says {one.far_scale}" for one in printed if one.far_scale), "")
    return f"Its scale is not certain{why}. Write {' or '.join(f'“{figure} {name}”' for name in names)}."


def scales_of(one: PrintedFigure, unit: str) -> list[float]:
    """Those that may be meant for a figure that was given with none. There is one where it is certain."""
    figure, scales = one.figure, list(dict.fromkeys(one.scales))
    if scales == [1] or figure.value == 0 or unit.startswith("%"):
        return [1]
    is_sum = bool(currency_of(unit) or is_money(figure.measure))
    is_amount = is_sum or not (unit or figure.measure)
    if 1 not in scales:
        # "In millions" above a table is seldom meant for a row that counts its shops, or for a price.
        return scales if (is_amount and "/" not in unit) or _is_scale_of(unit, one) else [1, *scales]
    has_cents, is_price = _CENTS.search(figure.text), "/" in unit or _PRICE.search(one.cell)
    is_near = one.cell and not one.far_scale
    if has_cents and is_amount and (is_price or not is_near) and not stated_scales(one.cell):
        return [1]
    if is_sum:
        exceptions = {word for said in _EXCEPTED.findall(one.labels) for word in said.lower().split()}
        may_be_excepted = has_cents or is_price or exceptions - _OF_SHARES
        return scales[1:] if stated_scales(one.labels) and not may_be_excepted else scales
    is_own = one.far_scale or (not one.cell and (figure.counts or not is_amount))
    is_year = figure.measure == "year" and unit in ("", "years")
    return [1] if is_year or is_own else scales


def _is_scale_of(unit: str, one: PrintedFigure) -> bool:
    """As in "shares in millions"."""
    named = [part for part in re.split(r"[\n,;]", one.labels) if set(terms(unit)) & set(terms(part))]
    is_stated = "/" not in unit and set(opening_units(unit)) & one.units
    return bool(is_stated or any(map(stated_scales, [one.cell, *named])))


def has_unit(unit: str, one: PrintedFigure, quotes: Quotes) -> bool:
    if not unit or (one.figure.value == 0 and not opening_units(unit)):  # 0% of any number is 0.
        return True
    if currency := currency_of(unit):
        near = quotes.currencies_beside(one)
        near = near or (set() if is_money(one.figure.measure) else quotes.currencies_near(one))
        if near and currency not in near:
            return False
    if one.figure.measure not in ("", "year"):
        return fits_own_unit(unit, one.figure)
    # A label may speak of another figure in the cell, so only a unit of the same kind can contradict.
    mine = opening_units(unit)
    stated = [other for other in one.units if any(own.measure == other.measure for own in mine)]
    is_share = bool(currency) and {other.measure for other in one.units} == {"%"} and "%" in one.cell
    return not is_share and (not stated or any(_is_same(own, other) for own in mine for other in stated))


def fits_own_unit(unit: str, figure: Quantity) -> bool:
    """Whether a unit is that which stands beside a figure. Either may leave out a "per day"."""
    if figure.text.startswith("$") and currency_of(unit) in _CURRENCY_SIGNS["$"].split():
        unit = unit.replace(currency_of(unit), "$")
    own = Unit(figure.measure, figure.size, figure.zero, figure.abridged)
    whole = opening_units(unit)
    first = [one._replace(abridged=True) for one in opening_units(unit.split("/")[0])] if "/" in unit else []
    return any(_is_same(mine, own) and not (mine.abridged and own.abridged) for mine in [*whole, *first])


def _is_same(one: Unit, other: Unit) -> bool:
    is_as_large = math.isclose(one.size, other.size) and math.isclose(one.zero, other.zero)
    return one.measure == other.measure and is_as_large


def _number(found: Sequence[tuple[float, PrintedFigure]], said: SaidNumber) -> Number:
    def bound_of(one: PrintedFigure) -> str:
        return _STRICT_BOUNDS.get(one.figure.hedge) or _OTHER_BOUNDS.get(one.figure.hedge, "")

    number, one = min(found, key=lambda pair: (bound_of(pair[1]) != said.bound, bool(pair[1].figure.measure)))
    figure, remarks = one.figure, [said.whole]
    if said.bound and bound_of(one) and (said.bound in "<≤") != (bound_of(one) in "<≤"):
        raise ValueNotFound(f"The quote gives it as {figure.hedge} {figure.text}.")
    bound = (bound_of(one) or said.bound) if said.bound else _STRICT_BOUNDS.get(figure.hedge, "")
    if figure.hedge and not bound and figure.hedge != "within":
        remarks.append(f"“{figure.text}”" if "+" in figure.text else f"“{figure.hedge} {figure.text}”")
    if said.is_unscaled and 1 not in one.scales:
        remarks.append("The scale of its table is taken not to be meant for it.")
    cells = list(dict.fromkeys(other.cell for _, other in found if other.cell))[:_CELLS_NAMED]
    whole = _long(figure) or exact(number)
    value = f"{bound}{whole}" if bound else whole
    return Number(value, _unit(said.unit, one), "", " / ".join(cells), " ".join(filter(None, remarks)))


def _unit(said: str, one: PrintedFigure) -> str:
    """The reader's, with what it left out of the printed one."""
    figure, printed = one.figure, unit_of(one.figure)
    if figure.measure == "year" and said == "years":
        return ""
    if figure.abridged and "/" in printed and "/" not in said:
        return f"{said or printed.split('/')[0]}/{printed.split('/', 1)[1]}"
    return said or printed
