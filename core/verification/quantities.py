"""Figures in running text, and when two of them say the same."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from longdive.core.verification.raised_text import is_power

_DECIMAL_COMMA = {"de", "fr", "es", "pt", "it", "nl", "sv", "pl", "tr", "vi", "id", "ru", "uk", "el"}
_SCALE_NAMES = {
    1e2: "hundred 百",
    1e3: "thousand thousands k tausend mille mil тыс тысяч тысячи 千 천",
    1e4: "万 萬 만",
    1e5: "lakh 十万",
    1e6: "million millions mn mln mio millionen millones millón milhões milioni млн миллионов 百万",
    1e7: "crore 千万",
    1e8: "亿 億 억",
    1e9: "billion billions bn mrd milliarde milliarden milliard milliards bilhões млрд миллиардов 十亿",
    1e12: "trillion trillions tn trn billionen трлн 万亿 兆 조",
}
_SCALES = {name: scale for scale, names in _SCALE_NAMES.items() for name in names.split()}
_MONEY_SCALES = {"m": 1e6, "M": 1e6, "b": 1e9, "B": 1e9, "T": 1e12}
_MOST_DIGITS = 120
_DAY_SECONDS = 86400
YEAR_SECONDS = 365.25 * _DAY_SECONDS
# By what they measure: each unit's size, and its spellings. A spelling that is listed twice has two readings.
_UNIT_NAMES: dict[str, dict[float, str]] = {
    "%": {1: "%,percent,per cent,pct,prozent,percentage point,个百分点", 0.01: "basis point"},
    "usd": {1: "$,us$,usd,dollar,us dollar,美元"},
    "cad": {1: "$,c$,ca$,cad,dollar,canadian dollar,加元"},
    "aud": {1: "$,a$,au$,aud,dollar,australian dollar,澳元"},
    "hkd": {1: "$,hk$,hkd,dollar,hong kong dollar,港元"},
    "eur": {1: "€,eur,euro,欧元"},
    "gbp": {1: "£,gbp,pound,英镑"},
    "jpy": {1: "¥,jpy,yen,日元,円"},
    "cny": {1: "¥,cny,rmb,yuan,元"},
    "inr": {1: "₹,inr,rupee,卢比"},
    "krw": {1: "₩,krw,korean won,韩元,원"},
    "rub": {1: "₽,ruble,rouble,卢布"},
    "chf": {1: "chf,franc,swiss franc"},
    "celsius": {1: "°c,° c,degrees celsius,摄氏度"},
    "fahrenheit": {1: "°f,° f,degrees fahrenheit,华氏度"},
    "area": {
        1e-4: "cm^2,cm2,square centimetre,square centimeter",
        0.092903: "ft^2,sq ft,square feet,square foot",
        1: "m^2,m2,sq m,square metre,square meter,平方米",
        4046.856: "acre,英亩",
        1e4: "hectare,公顷",
        1e6: "km^2,km2,sq km,square kilometre,square kilometer,平方公里",
        2589988: "mi^2,sq mi,square mile",
    },
    "volume": {
        1e-3: "ml,cm^3,cm3,cubic centimetre,cubic centimeter,毫升",
        1: "litre,liter",
        3.78541: "gallon",
        1e3: "m^3,m3,cubic metre,cubic meter,立方米",
    },
    "length": {
        1e-3: "mm,millimetre,millimeter,毫米",
        1e-2: "cm,centimetre,centimeter,厘米",
        0.0254: "inch,inches",
        0.3048: "ft,feet,foot",
        1: "m,metre,meter,米",
        1e3: "km,kilometre,kilometer,公里,千米",
        1609.344: "mi,mile,英里",
    },
    "mass": {
        1e-6: "mg,毫克",
        1e-3: "gram,克",
        0.45359: "lb,pound",
        1: "kg,kilogram,公斤,千克",
        1e3: "tonne,吨",
    },
    "power": {1: "watt", 1e3: "kw,kilowatt,千瓦", 1e6: "mw,megawatt,兆瓦", 1e9: "gw,gigawatt,吉瓦"},
    "energy": {1: "wh", 1e3: "kwh,kilowatt-hour,千瓦时", 1e6: "mwh", 1e9: "gwh", 1e12: "twh"},
    "data": {1e3: "kb,kilobyte", 1e6: "mb,megabyte", 1e9: "gb,gigabyte", 1e12: "tb,terabyte"},
    "time": {
        1e-3: "ms,millisecond,毫秒",
        1: "second,秒",
        60: "minute,分钟",
        3600: "hour,小时",
        _DAY_SECONDS: "day,天",
        7 * _DAY_SECONDS: "week,周",
        YEAR_SECONDS / 12: "month,个月",
        YEAR_SECONDS: "year,年,周年",
    },
}
_SPELLINGS = [
    (name, measure, size)
    for measure, sizes in _UNIT_NAMES.items()
    for size, names in sizes.items()
    for name in names.split(",")
]
_UNITS = {name: [(m, size) for other, m, size in _SPELLINGS if other == name] for name, _, _ in _SPELLINGS}
_CASED_UNITS = {"mW": [("power", 1e-3)], "mWh": [("energy", 1e-3)]}
_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: n for names in (_ONES, _ORDINALS) for n, word in enumerate(names.split())}
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)} | {"twice": 2, "dozen": 12}
_SHARES = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_HAN_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_HEDGES = {
    "over": "over|more than|above|at least|exceed(?:s|ed|ing)?|upwards of|超过|逾|至少|>|≥",
    "under": "under|less than|fewer than|below|nearly|almost|不到|不足|近|<|≤",
    "about": "about|around|roughly|approximately|some|circa|estimated|close to|rund|etwa|environ|约|~|≈",
}


def _any_of(names: Sequence[str] | dict[str, float] | dict[str, int]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_SCALE, _UNIT, _WORD = _any_of(_SCALES), _any_of(list(_UNITS)), _any_of(_WORDS)
_END = r"(?![a-zà-ÿа-я])"
_FIGURE = re.compile(
    r"(?:(?P<before>[$€£¥₹₩₽]|\b(?:(?:us|ca?|au?|hk)\$|usd|cad|aud|hkd|eur|gbp|jpy|cny|rmb|inr|krw|chf)|百分之) ?)?"
    r"(?:(?P<minus>(?<![\w%)\]])(?<!\d )[-−]|\bminus |零下)?"
    r"(?:(?<![a-z\d_])|(?<=\b[fc]y)(?=[12]\d{3}\b))(?<![a-z]-)(?<!\d\.)(?<!\^)(?<!\^[-+])"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?![\d])(?:[.,]\d+)?|\d{1,30}(?:[.,]\d{1,30}){0,8})"
    r"(?:(?:e|\s?(?:[×x*·⋅]|\\times|\\cdot)\s?10\^)(?P<power>[-+−]?\d{1,2})\b"
    r"|\^(?P<exponent>[-+]?\d{1,3})(?!\.?\d))?(?P<decade>['’]?s\b|年代)?"
    rf"|\b(?P<share>(?:(?:a|one|two|three|four)[ -](?:third|quarter|fifth|tenth)s?|half)\b(?! a ))"
    rf"|\b(?P<words>(?:half a|a)(?= (?:hundred|thousand|[mb]illion))|(?:{_WORD})"
    rf"(?:(?<=ty)[ -](?:{_WORD})| hundred(?: and)?(?: (?:{_WORD})(?:-(?:{_WORD}))?)?)?)\b"
    r"|(?P<han>[一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,20}(?:点[零一二三四五六七八九]+)?(?<![万亿])))"
    r"(?P<more>[多余+])?"
    rf"(?:[ -]?(?!千[瓦米克]|兆瓦|百分)(?P<scale>{_SCALE})(?:(?<![a-zа-я])|{_END})\.?"
    rf"|(?P<letter>[mbt])(?!\^[23]){_END})?"
    rf"(?:[多余]?[ -]?(?P<unit>{_UNIT})(?:(?<![a-z])|s?{_END}))?",
    re.IGNORECASE,
)
_NAMED_UNIT = re.compile(rf"(?<![a-z$€£])((?a:{_UNIT}))(?:(?<![a-z])|s?{_END})", re.IGNORECASE)
_HEDGE = re.compile(
    "(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _HEDGES.items()) + r") ?(?:an? |US)?$",
    re.IGNORECASE,
)
_RANGE = re.compile(r" ?(?:[-–—~～]|to|and|or|bis|至|到) ?")
# In a vector, set or point, a comma parts figures. In round brackets it may also stand inside one.
_VECTOR = re.compile(r"[\[{][-−\d., ]+\\?[\]}]|\((?![-−]?\d+(?:,\d+|(?:,\d{3})+[.\d]*)\))[-−\d., ]+\)")
_CAPTION = re.compile(
    rf"(?:\bin |[(（]|单位[:：] ?|, )(?:[$€£]|[A-Z]{{3}} ?|US\$ ?)?(?P<scale>{_SCALE}){_END}|[$€£](?P<letter>[mb])\b",
    re.IGNORECASE,
)
_THOUSANDS = re.compile(r"(?<!\d)['’]000|[$€£(]000s?\b(?![,.]\d)|\b[kT](?:EUR|USD|CHF)\b")
# A table's header: a line of cells with no figure but years.
_HEADER = re.compile(r"^(?=.*(?:[|\t]|\S  +\S|\w,\w))(?:[^\d\n]|\b(?:19|20)\d\d\b)*$", re.MULTILINE)
_HEADER_SCALE = re.compile(r"(?<!per[ _])(?<![a-z])(thousand|[mb]illion|trillion)s?(?![a-z])", re.IGNORECASE)


class Quantity(NamedTuple):
    text: str
    value: float
    step: float  # The worth of its last significant digit.
    measure: str = ""  # A key of _UNIT_NAMES, `year`, `decade` or `version`; empty when none is stated.
    size: float = 1  # Of its unit.
    hedge: str = ""
    loose: bool = False  # A small count or a share in words, which a writer may have worked out.


def find_quantities(text: str, language: str) -> list[Quantity]:
    """Figures with the same `text` are the readings of one: in "3 to 5 million", 3 may be 3 million."""
    text = text.replace("{,}", ",")  # As LaTeX writes a comma inside a figure.
    text = _VECTOR.sub(lambda vector: vector[0].replace(",", ", "), text)
    found: list[Quantity] = []
    last, last_end = None, 0
    for match in _FIGURE.finditer(text):
        hedge = _HEDGE.search(text, max(0, match.start() - 20), match.start())
        readings = [
            figure._replace(hedge="over" if match["more"] else (hedge and hedge.lastgroup) or "")
            for figure in _readings(match, language)
        ]
        if last and readings and _RANGE.fullmatch(text, last_end, match.start()):
            scale, end = _SCALES.get((match["scale"] or "").lower(), 1), readings[0]
            if last.measure == "year" and re.fullmatch(r"\d\d", end.text):
                readings.append(last._replace(text=end.text, value=last.value // 100 * 100 + end.value))
            elif scale > 1 and last.value < 1000:
                found.append(last._replace(value=last.value * scale, step=last.step * scale))
            if end.measure in _UNIT_NAMES and not last.measure and scale == 1:
                found.append(last._replace(measure=end.measure, size=end.size))
        found += readings
        last, last_end = readings[0] if readings else None, match.end()
    return found


def units_in(text: str) -> set[tuple[str, float]]:
    """The measure and size of each unit that a label names."""
    return {
        unit for name in _NAMED_UNIT.findall(text) for unit in _CASED_UNITS.get(name) or _UNITS[name.lower()]
    }


def scales_in(text: str) -> set[float]:
    """Those that a table's caption or header gives, as "in millions" does."""
    scales = {
        _SCALES.get((match["scale"] or "").lower()) or _MONEY_SCALES.get(match["letter"], 1)
        for match in _CAPTION.finditer(text)
    }
    scales |= {
        _SCALES[name.lower()] for line in _HEADER.findall(text) for name in _HEADER_SCALE.findall(line)
    }
    return scales | ({1e3} if _THOUSANDS.search(text) else set())


def with_captions(figures: Sequence[Quantity], text: str) -> list[Quantity]:
    """Also each figure in each scale that the text gives for a table."""
    scales = scales_in(text)
    amounts = [
        f._replace(measure="") if f.measure == "year" and f.value < 1900 else f
        for f in figures
        if f.measure not in ("%", "decade", "version")
    ]
    return [*figures, *(f._replace(value=f.value * s, step=f.step * s) for s in scales for f in amounts)]


def same_quantity(claimed: Quantity, stated: Quantity) -> bool:
    """Whether the claimed figure is the stated one, converted or fairly rounded."""
    if "version" in (claimed.measure, stated.measure):
        return f"{stated.text}.".startswith(f"{claimed.text}.")
    if claimed.measure == "decade":
        return stated.measure in ("year", "decade") and 0 <= (stated.value - claimed.value) % 100 < 10
    if {claimed.measure, stated.measure} & {"year", "decade"}:  # Or a count that looks like a year.
        return claimed.value == stated.value and {claimed.measure, stated.measure} <= {"year", "decade", ""}
    if claimed.measure and stated.measure:
        same = claimed.measure == stated.measure
        return same and _rounds_to(claimed, stated.value * stated.size / claimed.size)
    if claimed.measure == "%" and 0 < stated.value < 1 and _rounds_to(claimed, stated.value * 100):
        return True
    if stated.measure == "%":
        return claimed.value == stated.value or _rounds_to(claimed, stated.value / 100)
    return _rounds_to(claimed, stated.value)


def is_derived(claimed: Quantity, operands: Sequence[Quantity], *, compares: bool) -> bool:
    """Whether one step of arithmetic that suits their units gives the figure from the operands.

    Only a claim that `compares` may give the change from one to another as a percentage.
    """
    kin = [f.value * f.size / claimed.size for f in operands if f.measure == claimed.measure]
    kin = list(dict.fromkeys(kin))[:12]
    results = [sum(kin), sum(kin) / len(kin)] if len(kin) > 1 else []
    results += [result for a, b in permutations(kin, 2) for result in (a + b, a - b)]
    values = list(dict.fromkeys(figure.value for figure in operands))[:12]
    distinct = {(f.value, f.measure, f.size): f for f in operands if f.value and f.value in values}
    for a, b in permutations(distinct.values(), 2):
        if a.value != b.value:
            results += _products(claimed, a, b, compares=compares)
    return claimed.measure != "year" and any(_rounds_to(claimed, result) for result in results)


def _products(claimed: Quantity, a: Quantity, b: Quantity, *, compares: bool) -> list[float]:
    """What multiplying or dividing can give in the claimed figure's measure."""
    if a.measure == b.measure and claimed.measure in ("%", ""):
        ratio = a.value * a.size / (b.value * b.size)
        if claimed.measure == "%":
            return [100 * ratio, 100 * abs(ratio - 1)] if compares else [100 * ratio]
        return [ratio] if a.measure else [ratio, a.value * b.value]
    if "%" in (claimed.measure, a.measure):
        return []
    if b.measure == "%":
        return [a.value * b.value * b.size / 100] if a.measure == claimed.measure else []
    # A price times a count is a price, and two measures may make a third, as power and time do.
    fits = claimed.measure == a.measure or (b.measure and a.measure != b.measure and a.measure)
    return [a.value * b.value, a.value / b.value] if fits else []


def _rounds_to(claimed: Quantity, value: float) -> bool:
    # A fall of 3% is written as 3% or as -3%, so a claim may leave the sign to its verb.
    value = abs(value) if claimed.value >= 0 and claimed.measure == "%" else value
    gap, size = value - claimed.value, abs(claimed.value)
    if abs(gap) <= size * 1e-9:
        return True
    if claimed.hedge in ("over", "under"):
        beyond = gap if claimed.hedge == "over" else -gap
        return 0 <= beyond <= min(max(claimed.step, size * 0.05), size * 0.5)
    if claimed.hedge == "about" or claimed.loose:
        return abs(gap) <= min(max(claimed.step / 2, size * 0.02), size * 0.15) * 1.000001
    # Unhedged, 40 is not 42, though 1,200,000 may be 1,234,567 and 3 may be 3.2.
    step = claimed.step if size >= 1000 else min(claimed.step, 1)
    return abs(gap) <= min(step / 2, size * (0.05 if size >= 1000 else 0.1)) * 1.000001


def _readings(match: re.Match[str], language: str) -> Iterator[Quantity]:
    text, digits = match[0].strip(" ."), match["digits"] or ""
    unit = match["unit"] or ("%" if match["before"] == "百分之" else match["before"]) or ""
    if re.fullmatch(r"(?:1\d|20)\d\d[ -]?(?:年|day|week|month|year)", text, re.IGNORECASE):
        text, unit = digits, ""  # As in "the 2019 year-end".
    elif unit == "年" and len(match["han"] or "") == 4:
        text, unit = match["han"], ""
    units = _CASED_UNITS.get(unit) or _UNITS.get(unit.lower(), [("", 1)])
    measure, size = units[0]
    scale = _SCALES.get((match["scale"] or "").lower(), 1)
    if match["share"]:
        count, _, part = match["share"].lower().replace("-", " ").rpartition(" ")
        yield Quantity(text, 100 * _WORDS.get(count, 1) / _SHARES[part.rstrip("s")], 5, "%", loose=True)
        return
    if re.fullmatch(r"\d+(?:\.\d+){2,}", digits) and not re.fullmatch(r"\d{1,3}(?:\.\d{3})+", digits):
        yield Quantity(digits, 0, 1, "version")
        return
    if digits:
        values = _values(digits, language)
    else:
        values = [(_english(match["words"]) if match["words"] else _chinese(match["han"]), 1)]
    if exponent := match["exponent"]:
        values = _powers(values[0][0], int(exponent), is_certain=is_power(digits, exponent))
    if letter := match["letter"]:
        if letter == "m" and not match["before"]:
            yield from (Quantity(text, value, step, "length") for value, step in values)
        scale = _MONEY_SCALES.get(letter, 1)
    scale *= 10.0 ** int((match["power"] or "0").replace("−", "-"))
    for value, step in values:
        bare = scale == 1 and not measure
        if bare and match["decade"] and value % 10 == 0:
            yield Quantity(text, value, 10, "decade")
        elif bare and 1000 <= value <= 2100 and (digits or match["han"] or "").isalnum() and len(text) <= 5:
            yield Quantity(text, value, 1, "year")
        else:
            counted = bare or (scale == 1 and measure == "time" and size >= _DAY_SECONDS)
            loose = counted and not digits and value <= 20
            amount = (-1 if match["minus"] else 1) * value * scale
            yield from (Quantity(text, amount, step * scale, *reading, loose=loose) for reading in units)
    if " " in digits:  # In a row of figures, the spaces part them.
        yield from (Quantity(text, int(part), 1) for part in digits.split() if part.isdigit())


def _values(digits: str, language: str) -> list[tuple[float, float]]:
    """Each reading, with the worth of its last significant digit."""
    digits = re.sub(r"[ '’]", "", digits)
    groups, marks = re.split(r"[.,]", digits), re.findall(r"[.,]", digits)
    decimal_mark = "," if language in _DECIMAL_COMMA else "."
    if marks and (
        len(groups[-1]) != 3 or marks[-1] != marks[0] or marks == [decimal_mark] or groups[0] == "0"
    ):
        return [(float(f"{''.join(groups[:-1])}.{groups[-1]}"), 10.0 ** -len(groups[-1]))]
    whole = "".join(groups)
    return [(float(whole), 10.0 ** (len(whole) - len(whole.rstrip("0") or whole)))]


def _powers(base: float, exponent: int, *, is_certain: bool) -> list[tuple[float, float]]:
    """Unless it is certain, the raised number may be a note's mark. A vast power only equals itself."""
    fits = base > 0 and abs(exponent * math.log10(base)) < _MOST_DIGITS
    power = base**exponent if fits else math.copysign(10.0**_MOST_DIGITS, exponent) * (base + abs(exponent))
    return [(power, min(abs(power), 1)), *([] if is_certain else [(base, 1)])]


def _english(words: str) -> float:
    if words.lower() in ("a", "half a"):
        return 1 if len(words) == 1 else 0.5
    value = 0
    for word in re.split(r"[ -]", words.lower()):
        value = value * 100 if word == "hundred" else value + _WORDS.get(word, 0)
    return value


def _chinese(numeral: str) -> float:
    whole, _, decimals = numeral.partition("点")
    total = group = digit = 0.0
    for character in whole:
        if character in _HAN_DIGITS:
            digit = digit * 10 + _HAN_DIGITS[character]
        elif character in "万亿":
            total, group, digit = total + (group + digit) * _SCALES[character], 0, 0
        else:
            group, digit = group + (digit or 1) * _SCALES.get(character, 10), 0
    return total + group + digit + sum(_HAN_DIGITS[d] / 10**n for n, d in enumerate(decimals, 1))
