"""Arithmetic that a claim's words leave no doubt about, as in "rose 35%, from 80 to 100", done again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from longdive.core.verification.conflicts.derived import days_between, derivations
from longdive.core.verification.conflicts.mentions import Mention
from longdive.core.verification.conflicts.shown_arithmetic import Step
from longdive.core.verification.quantities import Quantity
from longdive.core.verification.units import DAY_SECONDS, TIME, YEAR_SECONDS

_FEW_OPERANDS = 4
_HEDGE = r"(?:(?:only|just|about|around|roughly|nearly|almost|some|over|more than|an?) )*"
_CHANGE_BEFORE = re.compile(
    r"\+$|\b(?:(?<!ed )by|(?:(?:in|de)creas|reduc|declin|dropp|improv|rais|lower|miss|exceed)ed by|up|down|"
    r"rose|risen|fell|fallen|grew|grown|jumped|climbed|dropped|declined|(?:in|de)creased|gained|added|"
    rf"shrank|(?:rise|fall|drop|gain|gap|growth|difference|decline|(?:in|de)crease|reduction) (?:of|was|is)) {_HEDGE}$",
    re.IGNORECASE,
)
_CHANGE_AFTER = re.compile(
    r"(?: [\w-]+)?? (?:more|less|fewer|short|above|below|ahead|behind|"
    r"(?:high|low|cheap|dear|larg|small|bigg|fast|slow|long|short|tall|heavi|light)er|"
    r"rise|fall|drop|gain|gap|cut|growth|decline|(?:in|de)crease|reduction)\b"
)
_CHANGE_HEADER = re.compile(
    r"\b(?:change|growth|difference|gap|gain over|(?:in|de)crease|yoy|versus|vs)\b|Δ", re.IGNORECASE
)
_TIMES = re.compile(r" times (?:as|the|that|more|\w+er)\b|-?fold\b|[x×](?: |$)")
_PER_YEAR = re.compile(
    r"annual|compound|CAGR|\b(?:a|per|each) year|adjust|constant|real|organic|like-for-like"
)
_LASTS = re.compile(rf"\b(?:aged?|at the age of|turned|lasted|ran(?: for)?|took|spann\w+|for) {_HEDGE}$")
_GIVES = re.compile(r"\b(?:gives|implies|equals|works out)\b[^,;\d]*$")
_APART = re.compile(r" (?:after|before|later|earlier|apart)\b")
_AGED = re.compile(rf"\b(?:aged?|age of|turned) {_HEDGE}¦|\bwas {_HEDGE}¦ when\b")


def is_worked_out(mention: Mention) -> bool:
    """Whether the words beside it say that it compares two figures."""
    return _is_change(mention) or bool(_TIMES.match(mention.after))


def _is_change(mention: Mention) -> bool:
    in_header = _CHANGE_HEADER.search(mention.cell.header if mention.cell else mention.header)
    return bool(in_header or _CHANGE_BEFORE.search(mention.before) or _CHANGE_AFTER.match(mention.after))


def implied_step(
    mention: Mention, wording: str, own: Sequence[Mention], quoted: Sequence[Mention]
) -> Step | None:
    """For a figure that follows from no others: what it should be, if there is just one pair to work from.

    `own` are the claim's other figures that the source has.
    """
    claimed = mention.amounts[0]
    is_period = claimed.measure == TIME and (_LASTS.search(mention.before) or _APART.match(mention.after))
    if is_period or (not claimed.measure and _AGED.search(f"{mention.before}¦{mention.after}")):
        for dated in ([m for m in own if m.dates], [m for m in quoted if m.dates]):
            if len(dated) == 2 and (days := abs(days_between(dated[0].dates[0], dated[1].dates[0]))):
                right = days * DAY_SECONDS / (claimed.size if claimed.measure else YEAR_SECONDS)
                return _step(claimed, right if claimed.measure else right // 1, "{} to {}", dated)
    if _PER_YEAR.search(wording):
        return None
    years = {date.year for other in own for date in other.dates}
    named = [m for m in quoted if not m.cell or any(str(year) in m.cell.header for year in years)]
    for operands in (own, quoted, named):
        steps = [
            step for pair in _pairs(operands) if (step := _of_pair(mention, *pair, is_own=operands is own))
        ]
        if len(steps) == 1:
            return steps[0]
    return None


def misplaced_point(mention: Mention, wording: str, operands: Sequence[Mention]) -> Step | None:
    """For a figure that follows from no others: what it should be, if a tenth or ten times of it does.

    Among many operands that would happen by chance.
    """
    claimed = mention.amounts[0]
    amounts = [operand for operand in operands if operand.amounts and not operand.dates]
    if claimed.loose or len(amounts) > (_FEW_OPERANDS if abs(claimed.value) > 9 * claimed.step else 2):
        return None
    for factor in (0.1, 10):
        shifted = replace(
            mention, figures=[figure.scaled(factor)._replace(hedge="") for figure in mention.amounts]
        )
        for way in derivations(shifted, wording, operands):
            if len(way.operands) > 1:
                working = "Working from " + " and ".join(operand.text for operand in way.operands)
                return Step(claimed, [], working, abs(way.value))
    return None


def _pairs(mentions: Sequence[Mention]) -> Iterator[tuple[Mention, Mention]]:
    """The amounts of each measure that has just two."""
    kinds: dict[str, dict[str, Mention]] = {}
    for mention in mentions:
        if (
            mention.amounts
            and not mention.dates
            and (mention.cell or not is_worked_out(mention))
            and not (figure := mention.amounts[0]).loose
            and figure.value
        ):
            kinds.setdefault(figure.measure, {}).setdefault(f"{figure.value * figure.size:.3g}", mention)
    for first, *others in (list(kind.values()) for kind in kinds.values()):
        if len(others) == 1:
            yield first, others[0]


def _of_pair(mention: Mention, first: Mention, second: Mention, *, is_own: bool) -> Step | None:
    claimed, pair = mention.amounts[0], [first, second]
    if re.search(r"\bfrom (?:\w+ )?$", second.before) or (
        first.cell and second.cell and _is_later(first, second)
    ):
        pair.reverse()
    old, new = (abs(one.amounts[0].value) * one.amounts[0].size for one in pair)
    measure = first.amounts[0].measure
    if not measure and not (is_own or first.cell):  # Two plain numbers of a passage may be of anything.
        return None
    if _TIMES.match(mention.after) and not claimed.measure:
        pair.sort(key=lambda one: -abs(one.amounts[0].value) * one.amounts[0].size)
        return _step(claimed, max(old, new) / min(old, new), "{} ÷ {}", pair)
    if _is_change(mention):
        is_points = bool(re.search("point|pp|bps", mention.text))
        if claimed.measure == measure and (measure != "%" or is_points):
            return _step(claimed, abs(new - old) / claimed.size, "The gap between {} and {}", pair)
        if claimed.measure == "%" and measure != "%" and not is_points:
            return _step(claimed, 100 * abs(new / old - 1), "The change from {} to {}", pair)
    elif claimed.measure == "%" and measure != "%":
        between = second.before[first.end - second.start :]
        is_part = is_own and re.fullmatch(r"(?: \w+)? (?:out )?of (?:the |its |all )?", between)
        is_part = is_part or (is_own and second.end < mention.start and _GIVES.search(mention.before))
        if is_part or (first.cell and second.cell and first.cell.header == second.cell.header):
            pair.sort(key=lambda one: abs(one.amounts[0].value))
            return _step(claimed, 100 * min(old, new) / max(old, new), "{} of {}", pair)
    return None


def _is_later(first: Mention, second: Mention) -> bool:
    years = [re.findall(r"\d{4}", one.cell.header if one.cell else "") for one in (first, second)]
    return years[0] > years[1]


def _step(claimed: Quantity, right: float, working: str, operands: Sequence[Mention]) -> Step | None:
    """None if it is near enough to come of rounding."""
    gap = abs(right - abs(claimed.value))
    is_bound = (claimed.hedge == "over" and right > claimed.value) or (
        claimed.hedge == "under" and right < claimed.value
    )
    if is_bound or gap <= max(min(claimed.step, right * 0.2), right * (0.1 if claimed.hedge else 0.02)):
        return None
    return Step(claimed, [], working.format(*(operand.text for operand in operands)), right)
