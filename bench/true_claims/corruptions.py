"""Seeded changes that make a true claim false. They use its marks, and nothing of the checker's."""

import calendar
import random
import re

from bench.true_claims.claims import MARK, unmarked

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
NUMBER_WORDS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
SCALES = {"thousand": "million", "million": "billion", "billion": "million", "trillion": "billion"}
SCALES |= {"Millionen": "Milliarden", "万": "亿", "亿": "万", "bn": "m"}
MONTHS = calendar.month_name[1:]
# The words before a figure that say how loosely it is meant.
_AT_LEAST = re.compile(r"(more than|over|above|at least|exceed\w*|topp\w+|passed|über|超过) ?\W?$", re.I)
_AT_MOST = re.compile(r"(less than|fewer than|under|below|within|at most|short of|<|不到) ?\W?$", re.I)
_ABOUT = re.compile(
    r"(about|around|roughly|nearly|almost|approximately|some|close to|[~≈约]|rund|etwa|knapp|fast|cerca de) ?\W?$",
    re.I,
)
# A unit may be mistaken for any other of its group.
UNITS = [
    group.split(", ")
    for group in """\
$, €, £
euros, dollars, yen
mg, g, µg
kg, lb, g
mg/kg, g/kg, µg/kg
g/dL, mg/dL, g/L
mmol/L, µmol/L, mg/dL
kilograms, pounds, grams, tonnes
tons, kilograms, pounds
mL, L, µL
litres, gallons, millilitres
mm, cm, m
km, m, mi
ft, m
kilometres, miles, metres
metres, feet, kilometres
inches, centimetres, millimetres
inch, centimetre
mile, kilometre, metre
km², m², ha
square kilometres, square miles, hectares
hectares, acres
square feet, square metres
cubic feet, cubic metres
km/h, mph, m/s
°C, °F
kW, MW, W
GW, MW
hp, kW
kWh, MWh, Wh
Nm, lb-ft
MHz, GHz, kHz
GB, MB, TB
mmHg, kPa
seconds, minutes, hours
days, weeks, hours
months, years, weeks
second, minute, hour
day, week, month, year
min, h, s
percentage points, basis points
Stunden, Minuten, Tage
Jahre, Monate
anos, meses
小时, 分钟
年, 个月, 天""".splitlines()
]


def value_of(number):
    """A comma before three digits groups thousands, and any other is a decimal point."""
    return float(re.sub(r",(?=\d{3}(?!\d))", "", number).replace(",", "."))


def mistypings(number):
    """By the kind of slip, the numbers that it can give."""
    digits = [index for index, char in enumerate(number) if char.isdigit()]
    whole, fraction = re.fullmatch(r"(\d+(?:,\d{3}(?!\d))*)(.*)", number).groups()
    bare, grouping = whole.replace(",", ""), "," if "," in whole else ""
    slips = {
        "changed": [number[:i] + digit + number[i + 1 :] for i in digits for digit in "0123456789"],
        "swapped": [
            number[:i] + number[i + 1] + number[i] + number[i + 2 :] for i in digits if i + 1 in digits
        ],
        "dropped": [
            f"{int(bare[:i] + bare[i + 1 :]):{grouping}}{fraction}" for i in range(len(bare)) if len(bare) > 1
        ],
        "scale": [
            f"{int(bare + (fraction[1:2] or '0')):{grouping}}{fraction[:1] * (len(fraction) > 2)}{fraction[2:]}"
        ],
    }
    return {
        slip: [new for new in found if not re.match(r"0\d|0,\d{3}", new)] for slip, found in slips.items()
    }


def is_false(old, new, before=""):
    """Whether `new` is too far from `old` to be another rounding of it, or to fit a bound or an estimate."""
    was, now = value_of(old), value_of(new)
    if _AT_LEAST.search(before):
        return now >= 1.5 * was > 0
    if _AT_MOST.search(before):
        return now <= was / 1.5
    last_place = value_of(re.sub(r"\d", "0", old)[:-1] + "1")
    return abs(now - was) > max(1.5 * last_place, 0.2 * was if _ABOUT.search(before) else 0)


def wrong_figure(words, before, chance):
    if words in NUMBER_WORDS:
        value = NUMBER_WORDS.index(words) + 2
        return pick(
            [w for n, w in enumerate(NUMBER_WORDS, 2) if is_false(str(value), str(n), before)], chance
        )
    number = NUMBER.search(words)[0]
    slips = {
        slip: [words.replace(number, new) for new in found if is_false(number, new, before)]
        for slip, found in mistypings(number).items()
    }
    if (scale := words.partition(number)[2].strip()) in SCALES and not _is_bound(before):
        slips["scale"].append(words.replace(scale, SCALES[scale]))
    return pick(pick([found for found in slips.values() if found], chance), chance)


def wrong_unit(words, before, chance):
    """A bound may well hold in the other unit too, so it is left alone."""
    if _is_bound(re.sub(r"[\d.,]*[ -]?(?:[mb]illion )?$", "", before)):
        return None
    return chance.choice([unit for unit in next(group for group in UNITS if words in group) if unit != words])


def wrong_date(words, before, chance):
    """One of its year, month and day."""
    part = chance.choice(list(re.finditer(rf"\d+|{'|'.join(MONTHS)}", words)))
    if part[0] in MONTHS:
        new = chance.choice([month for month in MONTHS if month != part[0]])
    elif int(part[0]) > 31:
        new = str(int(part[0]) + chance.choice([-10, -3, -2, -1, 1, 2, 3, 10]))
    else:
        last = 12 if int(part[0]) <= 12 else 28
        new = f"{chance.choice([n for n in range(1, last + 1) if n != int(part[0])]):0{2 * (part[0][0] == '0')}}"
    return words[: part.start()] + new + words[part.end() :]


def neighbouring_figure(words, before, chance, quoted):
    if not (number := NUMBER.search(words)):
        return None
    others = [n for n in NUMBER.findall(quoted) if re.fullmatch(r"(?!(19|20)\d\d$)[\d,]+(\.\d+)?", n)]
    stated = number[0] in others
    other = pick([n for n in others if stated and is_false(number[0], n, before)], chance)
    return other and words.replace(number[0], other)


def _is_bound(before):
    return bool(_AT_LEAST.search(before) or _AT_MOST.search(before))


def pick(choices, chance):
    return chance.choice(choices) if choices else None


CHANGES = {
    "figure": wrong_figure,
    "derived": wrong_figure,
    "unit": wrong_unit,
    "currency": wrong_unit,
    "date": wrong_date,
    "derived-date": wrong_date,
}
NEIGHBOUR = "neighbour"


def corrupted(claim, kind, quoted):
    """The claim with one change of this kind, or None if it has nothing of the kind to change."""
    chance = random.Random(f"{kind} {claim.text}")
    marks = [mark for mark in MARK.finditer(claim.text) if mark["kind"] == kind.replace(NEIGHBOUR, "figure")]
    for mark in chance.sample(marks, len(marks)):
        place = mark["words"], unmarked(claim.text[: mark.start()]), chance
        if new := neighbouring_figure(*place, quoted) if kind == NEIGHBOUR else CHANGES[kind](*place):
            return claim.model_copy(
                update={"text": claim.text[: mark.start()] + new + claim.text[mark.end() :]}
            )
    return None


def mistyped(value):
    return wrong_figure(value, "", random.Random(value))
