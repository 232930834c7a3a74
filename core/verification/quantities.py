"""Figures in running text, and when two of them say the same."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from longdive.core.verification.raised_text import is_power
from longdive.core.verification.units import DAY_SECONDS, TIME, Unit, any_of, unit_at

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
_MONEY_SCALES = {"m": 1e6, "M": 1e6, "mm": 1e6, "MM": 1e6, "b": 1e9, "B": 1e9, "T": 1e12, "t": 1e12}
_MOST_DIGITS = 120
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
    "under": "under|less than|fewer than|below|up to|at most|within|不到|不足|<|≤",
    "nearly": "nearly|almost|近",
    "about": "about|around|roughly|approximately|some|circa|estimated|close to|rund|etwa|environ|约|~|≈",
}
_SCALE, _WORD = any_of(_SCALES), any_of(_WORDS)
_END = r"(?![a-zà-ÿа-я])"
_FIGURE = re.compile(
    r"(?:(?P<before>[$€£¥₹₩₽]|\b(?:(?:us|ca?|au?|hk)\$|usd|cad|aud|hkd|eur|gbp|jpy|cny|rmb|inr|rs|krw|chf)|百分之) ?)?"
    r"(?:(?P<minus>(?<![\w%)\]])(?<!\d )[-−]|\bminus |零下)?"
    r"(?:(?<![a-z\d_])|(?<=\b[fc]y)(?=(?:[12]\d)?\d\d\b))(?<![a-z]-)(?<![a-z]\d\d-)(?<!\d\.)(?<!\^)(?<!\^[-+])"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?![\d])(?:[.,]\d+)?|\d{1,30}(?:[.,]\d{1,30}){0,8}"
    r"|(?<![^\s(=<>])\.\d{1,30})"
    r"(?:(?:e|\s?(?:[×x*·⋅]|\\times|\\cdot)\s?10\^)(?P<power>[-+−]?(?:\d{1,2}|[0-2]\d\d|30[0-8]))\b"
    r"|\^(?P<exponent>[-+]?\d{1,3})(?!\.?\d))?(?P<decade>['’]?s\b|年代)?"
    rf"|\b(?P<share>(?:(?:a|one|two|three|four)[ -](?:third|quarter|fifth|tenth)s?|half)\b(?! an? ))"
    rf"|\b(?P<words>half an?|a(?= (?:hundred|thousand|[mb]illion))|(?:{_WORD})"
    rf"(?:(?<=ty)[ -](?:{_WORD})| hundred(?: and)?(?: (?:{_WORD})(?:-(?:{_WORD}))?)?)?)\b"
    r"|(?P<han>[一二两三四五六七八九十][零〇一二两三四五六七八九十百千万亿]{0,20}(?:点[零一二三四五六七八九]+)?(?<![万亿])))"
    r"(?P<more>[多余+])?"
    rf"(?:[ -]?(?!千[瓦米克]|兆瓦|百分)(?P<scale>{_SCALE})(?:(?<![a-zа-я])|{_END})\.?"
    rf"|(?(before) ?)(?P<letter>(?(before)(?:mm|[mbt])|[mb]))(?!\^?[23]|/){_END})?(?:[多余])?",
    re.IGNORECASE,
)
# Where a figure may start. Looking for these first is much quicker than trying the whole pattern everywhere.
_LEAD = re.compile(r"\d+|[一二两三四五六七八九十]|\b(?P<word>[A-Za-z]{3,11})\b")
_NUMERAL, _SHORT_WORD = re.compile(r"[\d一二两三四五六七八九十]"), re.compile(r"[a-z]{3,}")
_LEADING_WORDS = frozenset([*_WORDS, *_SHARES, "hundred", "thousand", "million", "billion"])
_LONGEST_PREFIX = 12
_LISTED = 10  # Figures before one unit.
_READINGS = 60  # More than those have.
_YEAR_AND_WORD = re.compile(
    r"(?:1\d|20)\d\d(?: ?年| (?:second|day|week|month|year)|-(?:day|week|month|year))", re.IGNORECASE
)
_CURRENCY = re.compile(r"\D*[$€£¥₹₩₽]|[A-Z]{3}")
_LABEL = re.compile(r"(?![AP]M|X\b)[A-Z]{1,2}\b")  # As in 2D and 5G.
_COUNTED = re.compile(r" (?!(?:versus|plus|across|does|towards)\b)[a-z]{3,}s\b")
# Before four digits that count something, as in "sold 1260 pumps", and not "in 1987 floods" or "the 1987 floods".
_COUNTING = re.compile(
    r"\b(?:[a-z]+ed|sold|built|made|has|have|had|are|were|with|about|some|than|total of|all) $"
)
_HEDGE_CHARS = 20
_TEX_COMMAS = re.compile(r"(?<!\d)\d++(?:\{,\}\d+)+")
_INTERVAL = re.compile(r" ?\([^()]{0,20}\d[^()]{0,30}\)")  # Before a unit: "23.8 (21.7 to 25.9) kg".
_LEVEL = re.compile(r" ?(?:CIs?\b|confidence|credible)")
_HEDGE = re.compile(
    "(?:" + "|".join(f"(?P<{name}>{words})" for name, words in _HEDGES.items()) + r") ?(?:an? |US)?$",
    re.IGNORECASE,
)
_RANGE = re.compile(r" ?(?:[-–—~～/→]|±|to|and|or|versus|vs\.?|bis|至|到) ?")
# In a vector, set or point, a comma parts figures. In round brackets it may also stand inside one.
_VECTOR = re.compile(
    r"[\[{][-−\d., ]+\\?[\]}]|\((?![-−]?\d+(?:,\d+|(?:,\d{3})+[.\d]*)\)|[^)]* [-−] )[-−\d., ]+\)"
)
_CAPTION = re.compile(
    rf"(?:\bin |[(（]|单位[:：] ?|, |(?=[$€£]))"
    rf"(?:[$€£] ?|(?-i:[A-Z]{{3}})|[A-Z]{{3}} |US\$ ?)?(?P<scale>{_SCALE}){_END}|"
    r"[$€£](?P<letter>[mb])\b",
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
    # That of its unit, `year`, `decade`, `version`, or a label's letters. Empty if none is stated.
    measure: str = ""
    size: float = 1  # Of its unit.
    zero: float = 0  # Of its unit, for a temperature.
    abridged: bool = False  # This reading leaves out what the text gives: a "per day", a table's scale.
    counts: bool = False  # The things that it counts follow it, so it has no unit.
    hedge: str = ""
    loose: bool = False  # A small count or a share in words, which a writer may have worked out.
    scale: float = 1  # The "million" that is part of its value.
    start: int = 0
    end: int = 0

    @property
    def is_amount(self) -> bool:
        return self.measure not in ("year", "decade", "version") and not self.measure.isupper()

    def in_unit(self, unit: Unit) -> "Quantity":
        return self._replace(measure=unit.measure, size=unit.size, zero=unit.zero, abridged=unit.abridged)

    def scaled(self, scale: float) -> "Quantity":
        return self._replace(value=self.value * scale, step=self.step * scale, scale=self.scale * scale)

    def converted(self, like: "Quantity") -> float:
        """Its value in the unit of a figure of the same measure."""
        return (self.value * self.size + self.zero - like.zero) / like.size


def find_quantities(text: str, language: str) -> list[Quantity]:
    """Figures with the same `start` are the readings of one: in "3 to 5 million", 3 may be 3 million."""
    if not _NUMERAL.search(text) and _LEADING_WORDS.isdisjoint(_SHORT_WORD.findall(text.lower())):
        return []
    # These keep the text's length. LaTeX writes a comma inside a figure as {,}.
    text = _TEX_COMMAS.sub(lambda tex: re.sub("[{}]", "", tex[0]).rjust(len(tex[0])), text)
    text = _VECTOR.sub(lambda vector: vector[0].replace(",", ";"), text)
    found: list[Quantity] = []
    last: list[Quantity] = []
    chain: list[Quantity] = []  # Figures that share the unit of the last, as in "1, 5 and 25 mg".
    position = 0
    for lead in _LEAD.finditer(text):
        if lead.start() < position or (lead["word"] and lead["word"].lower() not in _LEADING_WORDS):
            continue
        if not (match := _FIGURE.search(text, max(position, lead.start() - _LONGEST_PREFIX))):
            break
        before = "" if match["before"] == "百分之" else match["before"] or ""
        position, units = unit_at(text, match.end(), before)
        if not units and (aside := _INTERVAL.match(text, position)):
            units = unit_at(text, aside.end())[1]
        hedge = _HEDGE.search(text, max(0, match.start() - _HEDGE_CHARS), match.start())
        hedged = "over" if match["more"] else (hedge and hedge.lastgroup) or ""
        readings = [
            figure._replace(hedge=hedged, start=match.start(), end=match.start() + len(figure.text))
            for figure in _readings(match, text[match.start() : position].rstrip(" ."), units, language)
            if math.isfinite(figure.value)
        ]
        if last and readings and _RANGE.fullmatch(text, last[0].end, match.start()):
            if last[0].measure == "year" and re.fullmatch(r"\d\d", readings[0].text):
                year = last[0].value // 100 * 100 + readings[0].value
                readings.insert(0, readings[0]._replace(measure="year", value=year, step=1))
            else:
                chain = [*(f for f in chain[-_LISTED:] if not (f.measure or last[0].measure)), *last]
                shared = list(_as_start_of_range(chain, readings))
                if any(figure.measure for figure in shared):
                    found[-_READINGS:] = [
                        f._replace(abridged=f.abridged or not f.measure) if f in chain else f
                        for f in found[-_READINGS:]
                    ]
                found += shared
                if match["before"] is None and not units and _CURRENCY.match(last[0].text):
                    readings = [end.in_unit(Unit(one.measure, one.size)) for end in readings for one in last]
        else:
            is_listed = last and text[last[0].end : match.start()] == ", "
            chain = [*chain, *last] if is_listed and not last[0].measure else []
        found += readings
        last = readings
    return found


def hedge_words(text: str, figure: Quantity) -> str:
    """As in "no more than", before a figure that was found in this text."""
    if not (hedge := _HEDGE.search(text, max(0, figure.start - _HEDGE_CHARS), figure.start)):
        return "≥" if figure.hedge else ""  # As in 500+.
    before, words = text[: hedge.start()], hedge[hedge.lastgroup or 0].lower()
    if re.search(r"[a-z]$", before[-1:]) and words[0].isascii() and words[0].isalpha():
        return ""  # The end of a longer word.
    return f"no {words}" if re.search(r"(?i)\bnot? $", before[-5:]) else words


def _as_start_of_range(first: Sequence[Quantity], ends: Sequence[Quantity]) -> Iterator[Quantity]:
    """It may share the scale and the unit of the range's end."""
    for end in (end for end in ends if end.is_amount):
        for start in first:
            is_short = (
                start.scale == 1
                and abs(start.value) < 1000
                and (start.measure in ("", end.measure) or not end.measure)
            )
            scaled = start.scaled(end.scale) if is_short else start
            if start.measure in ("", "year") or end.measure.startswith(start.measure + " "):
                scaled = scaled.in_unit(Unit(end.measure, end.size, end.zero, end.abridged))
            if scaled != start and (start.measure != "year" or start.value <= end.value < 3 * start.value):
                yield scaled


def scale_names(label: str) -> list[str]:
    """As in the header "Billion a day"."""
    return [] if re.search(r"\d", re.sub(r"\b\d{4}\b", "", label)) else _HEADER_SCALE.findall(label)


@lru_cache(maxsize=1024)
def scales_in(text: str) -> frozenset[float]:
    """Those that a table's caption or header gives, as "in millions" does."""
    headers = _HEADER.findall(text) if "illion" in (lower := text.lower()) or "thousand" in lower else []
    scales = {
        _SCALES.get((match["scale"] or "").lower()) or _MONEY_SCALES.get(match["letter"], 1)
        for match in _CAPTION.finditer(text)
    }
    scales |= {_SCALES[name.lower()] for line in headers for name in _HEADER_SCALE.findall(line)}
    return frozenset(scales | ({1e3} if _THOUSANDS.search(text) else set()))


def with_captions(figures: Sequence[Quantity], text: str) -> list[Quantity]:
    """Also each figure in each scale that the text gives for a table."""
    amounts = [
        f._replace(measure="") if f.measure == "year" and f.value < 1900 else f
        for f in figures
        if f.measure not in ("%", "decade", "version") and f.scale == 1
    ]
    return [*figures, *(f.scaled(scale) for scale in (scales_in(text) if amounts else ()) for f in amounts)]


def same_quantity(claimed: Quantity, stated: Quantity) -> bool:
    """Whether the claimed figure is the stated one, converted or fairly rounded."""
    if "version" in (claimed.measure, stated.measure):
        return f"{stated.text}.".startswith(f"{claimed.text}.")
    if claimed.measure == "decade":
        return stated.measure in ("year", "decade") and 0 <= (stated.value - claimed.value) % 100 < 10
    if {claimed.measure, stated.measure} & {"year", "decade"}:  # Or a count that looks like a year.
        return claimed.value == stated.value and {claimed.measure, stated.measure} <= {"year", "decade", ""}
    if not (claimed.is_amount and stated.is_amount):
        return (claimed.value, claimed.measure) == (stated.value, stated.measure)
    if claimed.hedge == stated.hedge in ("over", "under") and same_quantity(
        claimed._replace(hedge=""), stated
    ):
        return True  # The source's own bound, rounded.
    if claimed.abridged and stated.abridged:  # "5 mg a day" is "5 mg", but not "5 mg a week".
        return False
    if claimed.abridged and not claimed.measure and (stated.measure or stated.scale != 1):
        return False
    if claimed.measure and stated.measure:
        if claimed.measure != stated.measure:
            return False
        is_converted = (
            not round(math.log10(claimed.size / stated.size), 6).is_integer() or claimed.zero != stated.zero
        )
        fairly = claimed._replace(hedge="about") if is_converted and not claimed.hedge else claimed
        return rounds_to(fairly, stated.converted(claimed)) and not (
            is_converted and claimed.value == stated.value != 0
        )
    if (stated.abridged or stated.counts or stated.loose) and claimed.measure:
        return False
    if claimed.measure == "%" and 0 < abs(stated.value) < 1 and rounds_to(claimed, stated.value * 100):
        return True
    if stated.measure == "%":
        return claimed.value == stated.value or rounds_to(claimed, stated.value / 100)
    return rounds_to(claimed, stated.value)


def rounds_to(claimed: Quantity, value: float) -> bool:
    # A fall of 3% is written as 3% or as -3%, so a claim may leave the sign to its verb.
    value = abs(value) if claimed.value >= 0 and claimed.measure == "%" else value
    gap, size = value - claimed.value, abs(claimed.value)
    if abs(gap) <= size * 1e-9:
        return True
    if claimed.hedge in ("over", "under", "nearly"):
        beyond = gap if claimed.hedge == "over" else -gap
        return 0 <= beyond <= min(max(claimed.step, size * 0.05), size * 0.5)
    if claimed.hedge == "about" or claimed.loose:
        return abs(gap) <= min(max(claimed.step / 2, size * 0.02), size * 0.15) * 1.000001
    # Unhedged, 40 is not 42, though 1,200,000 may be 1,234,567 and 3 may be 3.2.
    step = claimed.step if size >= 1000 else min(claimed.step, 1)
    return abs(gap) <= min(step / 2, size * (0.05 if size >= 1000 else 0.1 if size >= 1 else 0.2)) * 1.000001


def _readings(match: re.Match[str], text: str, units: Sequence[Unit], language: str) -> Iterator[Quantity]:
    digits, after = match["digits"] or "", match.string[match.end() : match.end() + 6]
    before = match.string[max(0, match.start() - _HEDGE_CHARS) : match.start()]
    if match["before"] == "百分之":
        units = [Unit("%")]
    if _YEAR_AND_WORD.fullmatch(text):
        text, units = digits, []  # As in "the 2019 year-end".
    elif text.endswith("年") and len(match["han"] or "") == 4:
        text, units = match["han"], []
    if (match["decade"] or "").startswith(("'", "’")) and not digits.endswith("0"):
        text = text.removesuffix(match["decade"])
    if digits.isdigit() and text == digits and (label := _LABEL.match(after)):
        yield Quantity(text + label[0], int(digits), 1, label[0])
        return
    if re.fullmatch(r"\d\d", text) and re.search(r"\b[FC]Y ?['’]?$", before):
        yield Quantity(text, 2000 + int(text), 1, "year")
        return
    if text.endswith("%") and _LEVEL.match(match.string, match.start() + len(text)):
        units = [Unit("CI")]  # The level of an interval is no finding.
    measure, size = units[0][:2] if units else ("", 1)
    scale = _SCALES.get((match["scale"] or "").lower(), 1)
    if text.lower() in ("half a", "half an"):  # Of no unit or scale.
        return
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
        if letter == "m" and not match["before"] and not units:
            yield from (Quantity(text, value, step, "meter") for value, step in values)
        scale = _MONEY_SCALES.get(letter, 1)
    if match["scale"] == "K" and text.endswith(" K"):
        yield from (Quantity(text, value, step, "kelvin") for value, step in values)
    scale *= 10.0 ** int((match["power"] or "0").replace("−", "-"))
    sign = -1 if match["minus"] else 1
    for value, step in values:
        bare = scale == 1 and not measure
        if bare and match["decade"] and value % 10 == 0:
            yield Quantity(text, value, 10, "decade")
        if bare and match["decade"] and (value % 10 == 0 or match["decade"] == "s"):
            if value < 1000 and match["decade"] == "s":
                yield Quantity(text, value, step, TIME)
        elif bare and 1000 <= value <= 2100 and (digits or match["han"] or "").isalnum() and len(text) <= 5:
            is_count = _COUNTED.match(match.string, match.end()) and _COUNTING.search(before)
            yield from [Quantity(text, value, 1, "year")] if value >= 1900 or not is_count else []
            yield from [Quantity(text, value, step, counts=True)] if is_count else []
        else:
            counted = bare or (scale == 1 and measure == TIME and size >= DAY_SECONDS)
            is_part = text.startswith("a ") and before.endswith("of ")  # "A third of a billion".
            loose = is_part or (counted and not digits and value <= 20)
            counts = not units and step * scale >= 1 and bool(_COUNTED.match(match.string, match.end()))
            figure = Quantity(text, sign * value, step, counts=counts, loose=loose).scaled(scale)
            yield from map(figure.in_unit, units or [Unit()])
    if " " in digits:  # In a row of figures, the spaces part them.
        yield from (Quantity(text, int(part), 1) for part in digits.split() if part.isdigit())


def _values(digits: str, language: str) -> list[tuple[float, float]]:
    """Each reading, with the worth of its last significant digit."""
    digits = re.sub(r"[ '’]", "", digits)
    groups, marks = re.split(r"[.,]", digits), re.findall(r"[.,]", digits)
    decimal_mark = "," if language in _DECIMAL_COMMA else "."
    if marks and (
        len(groups[-1]) != 3 or marks[-1] != marks[0] or marks == [decimal_mark] or groups[0] in ("", "0")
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
    if words.lower() in ("a", "half a", "half an"):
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
