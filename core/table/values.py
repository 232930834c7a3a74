"""Turns what a reader says of a cell into a typed value that its quotes bear out."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.i18n import catalogue, phrase
from longdive.core.solve.quoted_values import ValueNotFound
from longdive.core.table.arithmetic import tidy
from longdive.core.table.cell_units import cell_unit, currency_of, is_counted, opening_units, readings_of
from longdive.core.table.quoted_dates import read_date
from longdive.core.table.quoted_numbers import BOUND, NEGATION, Quotes, read_printed, said_number
from longdive.core.table.types import Column, Scalar, Value
from longdive.core.table.worked_numbers import NoSingleCount, read_worked
from longdive.core.text.sanitize import one_line
from longdive.core.verification.quantities import find_quantities
from longdive.core.verification.units import Unit

MOST_TEXT_CHARS = 1000

_LARGE, _VAST = 1e6, 1e18
_ROUNDED_BY = 0.05  # The most that rounding may change a figure, as a share of it.
_NO_VALUE = re.compile(
    r"|n/? ?a|n\.a|n/?r|n/?d|null|nan|unknown|unclear|unspecified|unreported|undisclosed|missing|tbd"
    r"|(?:not|none|nothing|no \w+)(?: (?:is|was|were|explicitly|clearly|directly|publicly|separately))*[ _]"
    r"(?:(?<!no )(?:reported|stated|given|specified|mentioned|provided|found|disclosed|applicable|known|read"
    r"|available))(?P<where> (?:in|by) (?:the|this) [\w ]{1,30})?|no (?:data|information|value|mention)"
    r"|k\. ?a|keine angaben?|nicht angegeben|unbekannt|non (?:précisé|indiqué|communiqué|renseigné)e?|inconnue?"
    r"|no (?:indicado|especificado|informado|consta)|desconocido|não (?:informado|especificado)"
    r"|не указано|нет данных|неизвестно|未(?:报告|提及|说明|披露|知)|不详|記載なし|不明|정보 없음|알 수 없음"
)
# These may be a finding: no deaths were reported, or a feature is not available.
_MAY_BE_FINDING = re.compile(r"(?:none|no (?!data|information|value|mention)\w+)\b.*|nil|not available")


class NoValue(ValueNotFound):
    """The reader only said that there is none, so there is nothing to mend."""


class Said(NamedTuple):
    value: str
    unit: str = ""
    working: str = ""  # Arithmetic over figures of the quotes, where the value itself is not printed.


class TypedValue(NamedTuple):
    value: Scalar  # A number of which the source gives only a bound is a text, such as "<0.001".
    unit: str = ""
    working: str = ""
    place: str = ""  # Its row and column, if it is from a table.
    remark: str = ""  # What code noticed that a user of the value must know.


def read_value(column: Column, said: Said, snapshot: Snapshot, spans: Sequence[Span]) -> TypedValue:
    """Raises ValueNotFound, whose message tells the reader what to mend."""
    text = one_line(said.value, MOST_TEXT_CHARS)
    if choice := _choice(column, text):
        return TypedValue(choice)
    if _says_nothing(column, text, " ".join(span.cut(snapshot.text) for span in spans)):
        raise NoValue("It is no value. Leave out a cell that the source does not fill.")
    match column.kind:
        case "number":
            return _number(column, said._replace(value=text), Quotes(snapshot, spans))
        case "date":
            date, remark = read_date(text, snapshot, spans)
            return TypedValue(date, remark=remark)
        case "boolean":
            return _boolean(text)
        case "choice":
            raise ValueNotFound(f"Give one of these: {', '.join(column.choices)}.")
    return TypedValue(text)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(" .。\"'“”")


def _choice(column: Column, text: str) -> str:
    """Hyphens and spaces count only where they tell two choices apart."""
    for key in (_plain, lambda words: re.sub(r"[\s_–-]+(?=\w)", "", _plain(words))):
        if len(found := [choice for choice in column.choices if key(choice) == key(text)]) == 1:
            return found[0]
    return ""


def _says_nothing(column: Column, text: str, quoted: str) -> bool:
    words = _plain(text).strip("()[]-–—?* ")
    if column.kind in ("text", "number") and _MAY_BE_FINDING.fullmatch(words) and NEGATION.search(quoted):
        return words == "not available" and (column.kind == "number" or words not in quoted.lower())
    without_aside = re.sub(r" ?\([^()]*$", "", words)
    return words == "none" or bool(_NO_VALUE.fullmatch(words if column.kind == "text" else without_aside))


def _boolean(text: str) -> TypedValue:
    answer, rest = re.findall(r"([^,;:(，—–]*)(.*)", text)[0]
    for value, key, others in ((True, "yes", ["true", "y", "✓"]), (False, "no", ["false", "n", "✗"])):
        if _plain(answer) in [*others, *(language.phrases[key] for language in catalogue().values())]:
            return TypedValue(value, remark=text if rest else "")
    raise ValueNotFound("Give yes or no.")


def _number(column: Column, said: Said, quotes: Quotes) -> TypedValue:
    number = said_number(column, said.value, said.unit, quotes)
    if not any(map(str.isdigit, said.working)):
        return TypedValue(*read_printed(number, quotes))
    try:
        return TypedValue(*read_worked(number, said.working, quotes))
    except NoSingleCount:
        raise
    except ValueNotFound as fault:
        try:  # A value that is printed needs no working.
            return TypedValue(*read_printed(number, quotes))
        except ValueNotFound:
            raise fault from None


def are_alike(column: Column, one: Value, other: Value) -> bool:
    """Whether two values say the same, though one may be rounded or in another unit."""
    if one.value is None or other.value is None:
        return one.value is other.value
    if column.kind == "date":
        return all(a == b for a, b in zip(*(str(v.value).split("-") for v in (one, other)), strict=False))
    first, second = _figure(one), _figure(other)
    if column.kind != "number" or not (first and second):
        return "".join(_plain(str(one.value)).split()) == "".join(_plain(str(other.value)).split())
    if not (units := _common_units(one.unit, other.unit)):
        return False
    return _stands_for(one, first, _converted(second, *units[::-1])) or _stands_for(
        other, second, _converted(first, *units)
    )


def _figure(value: Value) -> tuple[str, float] | None:
    """The sign of its bound, if it is one, and its number."""
    if isinstance(value.value, int | float):
        return "", value.value
    return (bound[1], float(bound[2])) if (bound := BOUND.fullmatch(value.value or "")) else None


def _converted(figure: tuple[str, float], unit: Unit, into: Unit) -> tuple[str, float]:
    return figure[0], (figure[1] * unit.size + unit.zero - into.zero) / into.size


def _common_units(one: str, other: str) -> tuple[Unit, Unit] | None:
    """Things that are counted go by many names, so "patients" may be "participants"."""
    one, other = cell_unit(one).name, cell_unit(other).name
    if one == other or not (one and other):
        return Unit(), Unit()
    # What is counted in "USD/seat/month" says nothing of its size.
    known = ("/".join(t for n, t in enumerate(u.split("/")) if not n or readings_of(t)) for u in (one, other))
    firsts, seconds = ([unit for unit in opening_units(name) if not unit.abridged] for name in known)
    if not (firsts or seconds):
        is_words = all(re.fullmatch(r"[^\W\d]+(?:[ -][^\W\d]+)*", unit) for unit in (one, other))
        return (Unit(), Unit()) if is_words else None
    return next(((a, b) for a in firsts for b in seconds if a.measure == b.measure), None)


def _stands_for(value: Value, figure: tuple[str, float], other: tuple[str, float]) -> bool:
    """Whether the figure of this value is the other, a rounding of it, or a bound that it keeps."""
    (bound, number), (other_bound, exact) = figure, other
    if math.isclose(number, exact, rel_tol=1e-9):
        return bound == other_bound or (bound in ("≤", "≥") and not other_bound)
    if bound or other_bound:
        return not other_bound and (exact < number) == (bound in "<≤")
    step = 10.0 ** int(Decimal(repr(tidy(number))).normalize().as_tuple().exponent)
    hedged = [f.value for f in find_quantities(value.remark, "en") if f.hedge in ("about", "nearly")]
    if abs(number) < _LARGE and number not in hedged:  # Its zeros may be exact, and so may a price.
        step = min(step, 0.01 if currency_of(value.unit) else 1)
    return abs(number - exact) <= min(step / 2, abs(number) * _ROUNDED_BY) * 1.000001


def shown_value(value: Value, language: str = "en") -> str:
    """For people, with its unit. It is empty where there is no value."""
    held = value.value
    if isinstance(held, bool):
        return phrase(language, "yes" if held else "no")
    if held is None:
        return ""
    if isinstance(held, str):
        bound = BOUND.fullmatch(held) if value.unit else None
        text = bound[1] + _shown_number(float(bound[2]), language) if bound else held
    elif value.unit or value.working or held % 1 or (abs(held) >= _LARGE and held % 1000 == 0):
        text = _shown_number(rounded(held) if value.working else held, language)
    elif isinstance(held, float) and abs(held) >= _LARGE:
        text = _shown_number(held, language)
    else:  # It may be a year, a postcode or an id.
        text = str(int(held))
    unit = value.unit
    if text == "1" and re.search(r"(?:s|men|children|people)\b", unit):
        unit = f"({unit})" if is_counted(unit) else re.sub(r"^(day|week|month|year|inch)e?s$", r"\1", unit)
    return f"{text}{'' if unit.startswith('%') else ' '}{unit}" if unit else text


def rounded(result: float) -> float:
    """Of arithmetic, for people: three digits, and at least two decimals."""
    return round(result, max(2, 2 - Decimal(result).adjusted()))


def scale_words(language: str) -> dict[int, str]:
    """By their powers of ten, the smallest first."""
    scales = (scale.split("=") for scale in phrase(language, "scale_words").split(";"))
    return {int(power): word for power, word in scales}


def digits_of(number: str, language: str) -> str:
    """A number that is written as in English, with the language's own marks."""
    _, thousands, _, _, _, point, _ = list(phrase(language, "number_sample"))
    return number.translate({ord(","): thousands, ord("."): point})


def _shown_number(number: float, language: str) -> str:
    exact, word = Decimal(repr(tidy(number))), ""
    for power, name in reversed(scale_words(language).items()) if _LARGE <= abs(number) < _VAST else ():
        scaled = exact.scaleb(-power).normalize()
        if abs(scaled) >= 1 and (scaled * 100) % 1 == 0:
            exact, word = scaled, name
            break
    return (
        digits_of(f"{exact:,f}" if 1e-9 <= abs(exact) < _VAST or not exact else f"{exact:e}", language) + word
    )
