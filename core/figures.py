"""Figures in running text, and when two of them say the same."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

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
# By what they measure: each unit's size, and its spellings.
_UNIT_NAMES: dict[str, dict[float, str]] = {
    "%": {1: "%,percent,per cent,pct,prozent,percentage point,个百分点", 0.01: "basis point"},
    "$": {1: "$,usd,dollar,us dollar,美元"},
    "€": {1: "€,eur,euro,欧元"},
    "£": {1: "£,gbp,英镑"},
    "length": {
        1e-3: "mm,millimetre,millimeter,毫米",
        1e-2: "cm,centimetre,centimeter,厘米",
        0.0254: "inch,inches",
        0.3048: "ft,feet,foot",
        1: "m,metre,meter,米",
        1e3: "km,kilometre,kilometer,公里,千米",
        1609.344: "mi,mile,英里",
    },
    "mass": {1e-6: "mg,毫克", 1e-3: "gram,克", 0.45359: "lb", 1: "kg,kilogram,公斤,千克", 1e3: "tonne,吨"},
    "power": {1: "watt", 1e3: "kw,kilowatt,千瓦", 1e6: "mw,megawatt,兆瓦", 1e9: "gw,gigawatt,吉瓦"},
    "energy": {1: "wh", 1e3: "kwh,kilowatt-hour,千瓦时", 1e6: "mwh", 1e9: "gwh", 1e12: "twh"},
    "data": {1e3: "kb,kilobyte", 1e6: "mb,megabyte", 1e9: "gb,gigabyte", 1e12: "tb,terabyte"},
    "time": {1e-3: "ms,millisecond,毫秒", 1: "second,秒", 60: "minute,分钟", 3600: "hour,小时"},
}
_UNITS = {
    name: (measure, size)
    for measure, sizes in _UNIT_NAMES.items()
    for size, names in sizes.items()
    for name in names.split(",")
}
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
    r"(?:(?P<before>[$€£]|\b(?:usd|eur|gbp)|百分之) ?)?"
    r"(?:(?P<minus>(?<![\w%)\]])(?<!\d )[-−]|\bminus |零下)?"
    r"(?<![a-z\d_])(?<![a-z]-)(?<!\d\.)"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?![\d])(?:[.,]\d+)?|\d{1,30}(?:[.,]\d{1,30}){0,8})"
    r"(?:(?:e|\s?[×x]\s?10\^)(?P<power>[-+−]?\d{1,2})\b)?(?P<decade>['’]?s\b|年代)?"
    rf"|\b(?P<share>(?:(?:a|one|two|three|four)[ -](?:third|quarter|fifth|tenth)s?|half)\b(?! a ))"
    rf"|\b(?P<words>(?:half a|a)(?= (?:hundred|thousand|[mb]illion))|(?:{_WORD})"
    rf"(?:(?<=ty)[ -](?:{_WORD})| hundred(?: and)?(?: (?:{_WORD})(?:-(?:{_WORD}))?)?)?)\b"
    r"|(?P<han>[一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,20}(?:点[零一二三四五六七八九]+)?(?<![万亿])))"
    r"(?P<more>[多余+])?"
    rf"(?:[ -]?(?!千[瓦米克]|兆瓦|百分)(?P<scale>{_SCALE})(?:(?<![a-zа-я])|{_END})\.?|(?P<letter>[mbt]){_END})?"
    rf"(?:[多余]?[ -]?(?P<unit>{_UNIT})(?:(?<![a-z])|s?{_END}))?",
    re.IGNORECASE,
)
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


class Figure(NamedTuple):
    text: str
    value: float
    step: float  # The worth of its last significant digit.
    measure: str = ""  # A key of _UNIT_NAMES, `year`, `decade` or `version`; empty when none is stated.
    size: float = 1  # Of its unit.
    hedge: str = ""
    loose: bool = False  # A small count or a share in words, which a writer may have worked out.


def find_figures(text: str, language: str) -> list[Figure]:
    """Figures with the same `text` are the readings of one: in "3 to 5 million", 3 may be 3 million."""
    text = text.replace("{,}", ",")  # As LaTeX writes a comma inside a figure.
    text = _VECTOR.sub(lambda vector: vector[0].replace(",", ", "), text)
    found: list[Figure] = []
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
        found += readings
        last, last_end = readings[0] if readings else None, match.end()
    return found


def with_captions(figures: Sequence[Figure], text: str) -> list[Figure]:
    """Also each figure in the scale that a table's caption or header gives, as "in millions" does."""
    scales = {
        _SCALES.get((match["scale"] or "").lower()) or _MONEY_SCALES.get(match["letter"], 1)
        for match in _CAPTION.finditer(text)
    }
    scaled = [f._replace(value=f.value * s, step=f.step * s, measure="") for s in scales for f in figures]
    return [*figures, *scaled]


def same_figure(claimed: Figure, stated: Figure) -> bool:
    """Whether the claimed figure is the stated one, converted or fairly rounded."""
    if "version" in (claimed.measure, stated.measure):
        return f"{stated.text}.".startswith(f"{claimed.text}.")
    if claimed.measure == "decade":
        return stated.measure in ("year", "decade") and 0 <= (stated.value - claimed.value) % 100 < 10
    if claimed.measure == "year" or stated.measure == "decade":
        return claimed.value == stated.value
    if stated.measure == "year":  # Or a count that looks like one.
        return _rounds_to(claimed, stated.value)
    if claimed.measure and stated.measure:
        same = claimed.measure == stated.measure
        return same and _rounds_to(claimed, stated.value * stated.size / claimed.size)
    if claimed.measure == "%" and 0 < stated.value < 1 and _rounds_to(claimed, stated.value * 100):
        return True
    if stated.measure == "%":
        return claimed.value == stated.value or _rounds_to(claimed, stated.value / 100)
    return _rounds_to(claimed, stated.value)


def is_derived(claimed: Figure, operands: Sequence[Figure]) -> bool:
    """Whether one step of arithmetic on two of the operands, or the sum of all, gives the figure."""
    values = list(dict.fromkeys(figure.value for figure in operands))[:12]
    results = [sum(values), sum(values) / len(values)] if len(values) > 1 else []
    for a, b in permutations(values, 2):
        results += [a + b, a - b, a * b, a * b / 100] + ([a / b] if b else [])
        if claimed.measure == "%" and b:
            results += [100 * a / b, 100 * abs(a - b) / b]
    return claimed.measure != "year" and any(_rounds_to(claimed, result) for result in results)


def _rounds_to(claimed: Figure, value: float) -> bool:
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


def _readings(match: re.Match[str], language: str) -> Iterator[Figure]:
    text, digits = match[0].strip(" ."), match["digits"] or ""
    unit = match["unit"] or ("%" if match["before"] == "百分之" else match["before"]) or ""
    measure, size = _UNITS.get(unit.lower(), ("", 1))
    scale = _SCALES.get((match["scale"] or "").lower(), 1)
    if match["share"]:
        count, _, part = match["share"].lower().replace("-", " ").rpartition(" ")
        yield Figure(text, 100 * _WORDS.get(count, 1) / _SHARES[part.rstrip("s")], 5, "%", loose=True)
        return
    if re.fullmatch(r"\d+(?:\.\d+){2,}", digits) and not re.fullmatch(r"\d{1,3}(?:\.\d{3})+", digits):
        yield Figure(digits, 0, 1, "version")
        return
    if digits:
        values = _values(digits, language)
    else:
        values = [(_english(match["words"]) if match["words"] else _chinese(match["han"]), 1)]
    if letter := match["letter"]:
        if letter == "m" and not match["before"]:
            yield from (Figure(text, value, step, "length") for value, step in values)
        scale = _MONEY_SCALES.get(letter, 1)
    scale *= 10.0 ** int((match["power"] or "0").replace("−", "-"))
    for value, step in values:
        bare = scale == 1 and not measure
        if bare and match["decade"] and value % 10 == 0:
            yield Figure(text, value, 10, "decade")
        elif bare and 1000 <= value <= 2100 and (digits or match["han"] or "").isalnum() and len(text) <= 5:
            yield Figure(text, value, 1, "year")
        else:
            loose = bare and not digits and value <= 20
            sign = -1 if match["minus"] else 1
            yield Figure(text, sign * value * scale, step * scale, measure, size, loose=loose)
    if " " in digits:  # In a row of figures, the spaces part them.
        yield from (Figure(text, int(part), 1) for part in digits.split() if part.isdigit())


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
