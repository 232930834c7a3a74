"""The unit of a cell: one spelling for each, and what it measures."""

import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

from longdive.core.text.sanitize import one_line
from longdive.core.verification.quantities import find_quantities
from longdive.core.verification.units import CURRENCIES, Unit, unit_at

_UNIT_CHARS = 60
_OTHER_CURRENCIES = """AED ARS BDT BRL CLP COP CZK DKK EGP HUF IDR ILS ISK KES MXN MYR NGN NOK NZD PHP PKR PLN QAR RON
    SAR SEK SGD THB TRY TWD UAH VND ZAR"""
CURRENCY_CODES = frozenset([*_OTHER_CURRENCIES.split(), *(code.upper() for code in CURRENCIES)])
CURRENCY_CODE = re.compile(rf"(?<![A-Za-z])(?:{'|'.join(sorted(CURRENCY_CODES))})(?![A-Za-z])")
OTHER_DOLLARS = {"R$": "BRL", "S$": "SGD", "NZ$": "NZD", "MX$": "MXN", "NT$": "TWD"}
# Of the spellings of one unit, the one that is used.
_SPELLINGS = """% nm µm mm cm m km inches ft mi m² km² ha m³ ng µg mg g kg t lb oz µL mL dL L ms s min h days weeks
    months years Hz kHz MHz GHz W kW MW GW Wh kWh MWh GWh TWh J kJ kcal V mmHg nmol µmol mmol mol kB MB GB TB PB
    KiB MiB GiB TiB mph ppm °C °F IU"""
_BELOW = {"days": "day", "weeks": "week", "months": "month", "years": "year"}
_ABBREVIATED = {"d": "day", "mo": "month", "y": "year", "annum": "year"}
_NO_UNIT = frozenset(["", "-", "n", "n/a", "no", "none", "null", "number", "count", "unitless", "unscaled"])
_SCALE_WORD = re.compile(r"(?<![^\W\d])(?:in |of )?(?P<word>['’]?000s?\b|[^\W\d]+\.?)(?: of\b| de\b)?")
_SHORT_SCALE = re.compile(r"(?P<currency>[$€£¥₹]|\b[A-Z]{3}) ?(?P<letter>mm|MM|[mMbBkK])(?![\w²³/])")
_HAN_SCALE = re.compile("[十百千万萬亿億兆천만억조]+")
_PER = re.compile(r" ?/ ?|(?:^| )per | (?:an?|each|every) (?=\w+$)")


class CellUnit(NamedTuple):
    name: str
    scale: float = 1  # The "million" that was written in it.


@lru_cache(maxsize=4096)
def cell_unit(written: str) -> CellUnit:
    """ "$ millions per yr" is USD/year, and a million. Words that are no known unit are kept."""
    text = one_line(written, _UNIT_CHARS).replace("μ", "µ")
    if text.lower().rstrip(".") in _NO_UNIT:
        return CellUnit("")
    text = re.sub(r"(?i)^per ?cent(?:age)?\b(?![ -]point)", "%", text)
    above, *below = [text] if text.startswith("parts per") else _PER.split(text)
    above, scale = _unscaled(above)
    name = _spelled(above)
    for part in below:
        under = _spelled(_ABBREVIATED.get(part, part))
        is_spelled_out = not name or part[:1].isdigit() or _unscaled(part)[1] != 1
        name += f" per {part}" if is_spelled_out else f"/{_BELOW.get(under, under)}"
    return CellUnit(name.strip(), scale)


@lru_cache(maxsize=4096)
def readings_of(unit: str) -> tuple[Unit, ...]:
    """What the whole of it may measure. "$" has several readings, and "patients" none."""
    if unit in CURRENCY_CODES:
        return (Unit(unit.lower()),)
    text = unicodedata.normalize("NFKC", unit)
    end, units = unit_at(text, 0)
    return tuple(one for one in units if not one.abridged) if text and end == len(text) else ()


@lru_cache(maxsize=4096)
def opening_units(unit: str) -> tuple[Unit, ...]:
    """Those that it begins with, as "USD/seat" and "% of patients" do."""
    if (code := CURRENCY_CODE.match(unit)) and code[0].lower() not in CURRENCIES:
        return (Unit(code[0].lower()),)
    return tuple(unit_at(unicodedata.normalize("NFKC", unit), 0)[1])


def is_counted(unit: str) -> bool:
    """Whether it is only a word for the things that are counted, such as "patients"."""
    return bool(re.fullmatch(r"[^\W\d]+(?:[ -][^\W\d]+)*", unit)) and not (
        opening_units(unit) or currency_of(unit)
    )


def currency_of(unit: str) -> str:
    return code[0] if (code := CURRENCY_CODE.search(unit)) else ""


def _unscaled(text: str) -> tuple[str, float]:
    if readings_of(text):
        return text, 1
    if (short := _SHORT_SCALE.search(text)) and readings_of(short["currency"]):
        scale = find_quantities(f"$1{short['letter']}", "en")[0].scale
        return text.replace(short[0], short["currency"]), scale
    if (han := _HAN_SCALE.match(text)) and (scale := find_quantities(f"7{text}", "en")[0].scale) != 1:
        return text[han.end() :], scale
    for match in _SCALE_WORD.finditer(text):
        word = "thousand" if "000" in match["word"] else match["word"]
        figure = find_quantities(f"7 {word}", "en")[0]
        if (
            figure.scale != 1
            and figure.text == f"7 {word}".rstrip(".")
            and not readings_of(word)
            and word != "K"
        ):
            rest = re.sub(r"\(\s*\)", "", f"{text[: match.start()]} {text[match.end() :]}")
            return " ".join(rest.split()).strip(" ,"), figure.scale
    return text, 1


def _spelled(term: str) -> str:
    term = term[1:-1] if re.fullmatch(r"\([^()]*\)", term) else term
    term = OTHER_DOLLARS.get(term, term)
    if term.upper() in CURRENCY_CODES and term.lower() not in ("cop", "try", "rub"):
        return term.upper()
    if re.fullmatch(r"(?i)pp|p\.p\.|(?:percentage|%)[ -]points?", term):
        return "percentage points"
    readings = readings_of(term) or readings_of(term.lower() if len(term) > 2 else "")
    measures = {one.measure for one in readings}
    if readings and measures <= CURRENCIES and readings[0].size == 1:
        return term if measures == {"jpy", "cny"} else readings[0].measure.upper()
    if len(readings) == 1 or "kelvin" in measures:
        for name, known in _known().items():
            if known.measure == readings[0].measure and math.isclose(known.size, readings[0].size):
                return name if math.isclose(known.zero, readings[0].zero) else term
    return term.lower() if term.istitle() and len(term) > 3 and not readings else term


@cache
def _known() -> dict[str, Unit]:
    return {name: readings_of(name)[0] for name in _SPELLINGS.split()}
