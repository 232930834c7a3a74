"""Figures and dates that a writer may have worked out from others without showing how."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import combinations, groupby, permutations, product
from typing import NamedTuple

from longdive.core.verification.conflicts.mentions import Mention
from longdive.core.verification.conflicts.rivals import is_precise
from longdive.core.verification.dates import Date
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.quantities import Quantity, rounds_to
from longdive.core.verification.units import DAY_SECONDS, TIME, YEAR_SECONDS

_MOST_OPERANDS = 30
_MOST_SUMMED = 8
_MOST_CELLS = 12
_COMPARES = re.compile(
    r"\b(?:than|from|up|down|by|versus|vs|against|more|less|fewer|above|below|r[io]se\w*|f[ae]ll\w*|gr[eo]w\w*|"
    r"(?:in|de)creas\w*|drop\w*|declin\w*|gain\w*|cut\w*|sav\w*|reduc\w*|chang\w*|differ\w*|compar\w*|gap|lead|"
    r"add\w*|extra|lost|los[se]\w*|shr[aiu]nk\w*|jump\w*|climb\w*|improv\w*|widen\w*|narrow\w*|exceed\w*|ahead|"
    r"behind|short|used|spent|remain\w*|rest|other|le(?:ft|av\w+)|net|premium|discount|swing|spread|points?|not|"
    r"(?:high|low|cheap|dear|larg|small|bigg|fast|slow|long|short|old|young|earli|lat|heavi|light)er)\b|"
    r"[增减涨跌升降比高低多少→+−Δ]",
    re.IGNORECASE,
)
_SUMS = re.compile(
    r"\b(?:total\w*|combin\w*|together|altogether|all|sum\w*|overall|both|and|or|plus|across|between|cumulative\w*|"
    r"average\w*|mean|includ\w*|enrol\w*|randomi[sz]ed|of)\b|[共总合均]",
    re.IGNORECASE,
)
_AVERAGES = re.compile(r"\b(?:average|mean|typical|mid)|均", re.IGNORECASE)
_PER_PERIOD = re.compile(
    r"\b(?:annual|(?:year|quarter|month|week|dai|hour)ly|(?:an?|per|each) (?:year|quarter|month|week|day|hour))",
    re.IGNORECASE,
)
_MULTIPLIES = re.compile(
    r"\b(?:per|each|every|apiece|average\w*|times|ratio|multiple|factor|cover\w*|turnover|total\w*|in all|would|"
    r"impl\w+|equ\w+|works? out|(?:come|amount)s? to|annual\w*|yearly|monthly|weekly|daily|"
    r"an? (?:year|month|week|day|hour|head))\b|\d ?[x×]|fold\b|twice|/|[倍每均]",
    re.IGNORECASE,
)
_RELATIVE = re.compile(
    r"\b(?:(?:last|next|this|prior|previous|following|preceding|same)[ -](?:fiscal )?(?:year|quarter|period|month|"
    r"week|spring|summer|autumn|fall|winter|season)|year[ -](?:ago|earlier|before|later|o(?:ver|n)[ -]year)|"
    r"annual\w*|yearly|yesterday|tomorrow|vorjahr\w*)\b|[去明今上]年|同比",
    re.IGNORECASE,
)
# Before a number that nobody adds or divides: a p-value, or one that is part of a name.
_NO_OPERAND = re.compile(r"\b(?:p ?[=<>≤] ?|(?:groups?|arm|table|figure|phase) )$", re.IGNORECASE)
_PERIODS_IN_ANOTHER = (4, 7, 12, 24, 30, 52, 60, 365)


class Derivation(NamedTuple):
    value: float  # In the unit of the claimed figure.
    operands: tuple[Mention, ...]


class _Operand(NamedTuple):
    figure: Quantity
    mention: Mention

    @property
    def full(self) -> float:
        return abs(self.figure.value) * self.figure.size


def derivations(claimed: Mention, wording: str, others: Sequence[Mention]) -> list[Derivation]:
    """Each way to get it from the others in a step. The claim's `wording` says which steps it may have taken."""
    if claimed.dates:
        return list(_dates(claimed, others))
    measures = {figure.measure for figure in claimed.amounts}
    operands = []
    for other in others:
        readings = [f for f in other.amounts if f.value and not f.abridged and not (f.loose and f.value <= 1)]
        if readings and (other.cell or not (other.dates or _NO_OPERAND.search(other.before))):
            operands.append(
                _Operand(next((f for f in readings if f.measure in measures), readings[0]), other)
            )
    measures = (
        {claimed.amounts[0].measure, *(operand.figure.measure for operand in operands)} if measures else set()
    )
    likeliest = set(sorted((operand.mention for operand in operands), key=claimed.fit)[-_MOST_OPERANDS:])
    # A sentence may give one amount twice, as in "64 megabytes (64MB)".
    once = {
        (o.full, o.figure.measure, o.mention.cell or o.mention.unit_of) if o.figure.measure else n: o
        for n, o in enumerate(operands)
    }
    operands = [operand for operand in once.values() if operand.mention in likeliest]
    return [
        found
        for figure in claimed.amounts
        if figure.measure in measures and figure.value
        for found in _results(figure, wording, operands, [m for m in others if m.dates][:8])
        if rounds_to(figure._replace(value=abs(figure.value)), abs(found.value))
    ]


def _results(
    claimed: Quantity, wording: str, operands: Sequence[_Operand], dated: Sequence[Mention]
) -> Iterator[Derivation]:
    # A figure of many digits is seldom met by chance, so it needs no word to say how it was got.
    is_open = not wording or is_precise(claimed)
    compares, sums, multiplies = (
        is_open or bool(cue.search(wording)) for cue in (_COMPARES, _SUMS, _MULTIPLIES)
    )
    spans = [
        (abs(days_between(*ends)), (a, b))
        for a, b in combinations(dated, 2)
        for ends in product(a.dates, b.dates)
    ]
    if claimed.measure in (TIME, ""):  # A period or an age, with or without both its ends.
        size = claimed.size if claimed.measure else YEAR_SECONDS
        for days, ends in spans:
            length = days * DAY_SECONDS / size
            yield from (Derivation(value, ends) for value in (length, length // 1, round(length) + 1) if days)
    kin = [
        o
        for o in operands
        if o.figure.measure == claimed.measure or (o.mention.cell and not o.figure.measure)
    ]
    is_mean = not wording or _AVERAGES.search(wording)
    for group in _groups(kin) if sums else combinations(kin, 2):
        total = sum(o.full if o.figure.measure else o.full * claimed.size for o in group) / claimed.size
        yield from (
            Derivation(value, tuple(o.mention for o in group))
            for value in ([total, total / len(group)] if is_mean else [total])
        )
    for one in operands:
        values = _of_one(claimed, one.figure, wording, multiplies=multiplies)
        yield from (Derivation(value, (one.mention,)) for value in values)
    years = {round(days / 365.25) for days, _ in spans} - {0, 1}
    for a, b in permutations(operands, 2):
        if a.mention is not b.mention:
            values = _of_two(claimed, a, b, years, compares=compares, multiplies=multiplies)
            yield from (Derivation(value, (a.mention, b.mention)) for value in values)
    if abs(claimed.value) > 10 * claimed.step:
        yield from _in_two_steps(claimed, operands)
    if claimed.measure == "%" and sums:  # A share of a total that is not given.
        for group in _groups(operands):
            if len({o.figure.measure for o in group}) == 1 and group[0].figure.measure != "%":
                total = sum(o.full for o in group)
                yield from (Derivation(100 * o.full / total, tuple(g.mention for g in group)) for o in group)


def _in_two_steps(claimed: Quantity, operands: Sequence[_Operand]) -> Iterator[Derivation]:
    """From three rows of a column, or two rows in two columns, as margins and their changes are."""
    cells = [o for o in operands if o.mention.cell and o.figure.measure != "%"][:_MOST_CELLS]
    for a, b, c in permutations(cells, 3):
        if len({_column(a), _column(b), _column(c)}) == 1:
            values = [(a.full + sign * b.full) / c.full for sign in (1, -1)]
            values = [100 * value for value in values] if claimed.measure == "%" else values
            values += [(a.full + sign * b.full - c.full) / claimed.size for sign in (1, -1)]
        elif b.mention.unit_of == c.mention.unit_of != a.mention.unit_of:  # Over an average balance.
            ratio = 2 * a.full / (b.full + c.full)
            values = [100 * ratio] if claimed.measure == "%" else [ratio, 365 / ratio]
        else:
            continue
        yield from (Derivation(value, (a.mention, b.mention, c.mention)) for value in values)
    pairs = [(a, b) for a, b in permutations(cells, 2) if _column(a) == _column(b)]
    for (a, b), (c, d) in combinations(pairs, 2) if claimed.measure == "%" else ():
        if (a.mention.unit_of, b.mention.unit_of) == (c.mention.unit_of, d.mention.unit_of):
            change = 100 * (a.full / b.full - c.full / d.full) / claimed.size
            yield Derivation(change, tuple(one.mention for one in (a, b, c, d)))


def _groups(operands: Sequence[_Operand]) -> Iterator[Sequence[_Operand]]:
    """What a writer may add up: any two, and a run of a sentence, a row or a column."""
    yield from combinations(operands, 2)
    by_column = sorted((o for o in operands if o.mention.cell), key=_column)
    lines = [list(line) for _, line in groupby(operands, key=lambda o: o.mention.unit_of)]
    lines += [list(line) for _, line in groupby(by_column, key=_column)]
    for line in [*lines, list(operands)] if len(operands) <= _MOST_SUMMED else lines:
        for start, end in combinations(range(len(line) + 1), 2):
            if 2 < end - start <= _MOST_SUMMED:
                yield line[start:end]


def _column(operand: _Operand) -> int:
    return operand.mention.cell.column if operand.mention.cell else 0


def _of_one(claimed: Quantity, other: Quantity, wording: str, *, multiplies: bool) -> Iterator[float]:
    if other.measure == "%":
        share = other.value * other.size / 100
        if claimed.measure == "%" and 0 < share < 1:
            yield 100 * (1 - share) / claimed.size
        elif not claimed.measure:  # As a factor, or as "one in five".
            yield from (1 + share, 1 - share, *([1 / share] if multiplies else []))
    elif claimed.measure == "%" and not other.measure and other.step < 1 and other.value < 10:
        yield 100 * (other.value - 1)  # A hazard ratio of 0.8 is a fall of 20%.
    elif claimed.measure == other.measure != TIME and (not wording or _PER_PERIOD.search(wording)):
        value = other.value * other.size / claimed.size
        yield from (result for times in _PERIODS_IN_ANOTHER for result in (value * times, value / times))


def _of_two(
    claimed: Quantity, first: _Operand, second: _Operand, years: set[int], *, compares: bool, multiplies: bool
) -> Iterator[float]:
    a, b = first.figure, second.figure
    # Either may leave its unit unsaid: "49.4 and 26.5" are hours, and "5 points" are percent.
    is_kin = (
        a.measure == claimed.measure or not (a.measure or a.counts) or not (claimed.measure or claimed.counts)
    )
    size = (claimed.size if claimed.measure else a.size) if a.measure else 1
    if is_kin and a.measure and not b.measure and b.step < 1 and compares:  # Its unit went unsaid, or unread.
        yield from (first.full / size + sign * b.value for sign in (1, -1))
    if a.measure == b.measure:
        ratio = first.full / second.full
        if is_kin:
            yield (first.full - second.full) / size
            yield (a.value * a.size - b.value * b.size) / size
        if claimed.measure == "%":
            yield from [100 * ratio] if a.measure != "%" or compares else []
            yield from [100 * (ratio - 1), *(100 * (ratio ** (1 / n) - 1) for n in years)] if compares else []
            if a.measure == "%" and first.full + second.full < 100:  # What is left of the whole.
                yield 100 - first.full - second.full
            if a.measure == "%" and compares:  # One change on top of another.
                yield 100 * ((1 + first.full / 100) * (1 + second.full / 100) - 1)
        elif multiplies and not claimed.measure:
            yield from [ratio] if a.measure else [ratio, a.value * b.value]
        elif multiplies and claimed.measure == TIME:  # As days of sales outstanding are, or a payback.
            yield from (ratio, ratio * YEAR_SECONDS / claimed.size)
    elif b.measure == "%" and is_kin:
        share = second.full / 100
        factors = [
            share,
            *([1 / share] if multiplies else []),
            *([1 + share, 1 - share, 1 / (1 + share), share / (1 + share)] if compares else []),
        ]
        yield from (first.full * factor / size for factor in factors)
    elif multiplies and "%" not in (claimed.measure, a.measure, b.measure):
        # A price times a count is a price, and two measures may make a third, as power and time do.
        yield from (a.value * b.value, a.value / b.value) if is_kin or (a.measure and b.measure) else ()
        yield from (
            (first.full * second.full / claimed.size, first.full / second.full / claimed.size)
            if b.measure
            else ()
        )


def _dates(claimed: Mention, others: Sequence[Mention]) -> Iterator[Derivation]:
    """A date and a period before or after it, be that "18 months" or "last year"."""
    periods = [
        (figure.value * figure.size / DAY_SECONDS, (other,))
        for other in others
        for figure in other.amounts
        if figure.measure == TIME and DAY_SECONDS <= figure.value * figure.size < 1000 * YEAR_SECONDS
    ]
    has_month = claimed.dates[0].month in {0, *(date.month for other in others for date in other.dates)}
    for other in others:
        sentence = other.unit_of.text if isinstance(other.unit_of, ParsedText) else ""
        is_relative = _RELATIVE.search(f"{claimed.before} {claimed.after} {sentence}")
        for start in other.dates[:1] if other.dates and (other.dates[0].month or has_month) else ():
            for days, used in [*periods, *([(365.25, ())] if is_relative else [])]:
                if any(_is_after(mine, start, sign * days) for mine in claimed.dates for sign in (1, -1)):
                    yield Derivation(0, (other, *used))


def _is_after(claimed: Date, start: Date, days: float) -> bool:
    if not (start.year and claimed.year):
        start, claimed = start._replace(year=2001), claimed._replace(year=2001)
        if not (start.month and claimed.month) or abs(days) > 360:
            return False
    if claimed.day and not start.day:  # A year and a period give no day.
        return False
    slack = 1 if claimed.day and start.day else 16 if claimed.month and start.month else 183
    return abs(days_between(start, claimed) - days) <= slack


def days_between(start: Date, end: Date) -> int:
    """A part that is not stated is taken from the other date, or else as the middle."""

    def day(one: Date, other: Date) -> date:
        first = date(one.year or other.year or 2001, one.month or 7, 1)
        return first + timedelta((one.day or 15) - 1)

    return (day(end, start) - day(start, end)).days
