"""One figure of a claim against one of its source: can both be true of one thing, and if not, are they rivals?"""

import math
import re
from typing import NamedTuple

from longdive.core.verification.conflicts.mentions import Mention
from longdive.core.verification.quantities import Quantity, rounds_to, same_quantity
from longdive.core.verification.units import DAY_SECONDS, TIME, is_money

# How well a rival must fit a figure's role: barely, well, or closely.
SOME, GOOD, CLOSE = 0.1, 0.3, 0.6
FAR = 0.6  # In powers of ten. A figure that far from another is seldom meant for it.
_UNRELATED = 2
_PERIODS_IN_DAYS = (1 / 86400, 1 / 1440, 1 / 24, 1, 7, 30.4, 365.25)
_DOWN = re.compile(
    r"\b(?:minus|negative|below|los[st]\w*|deficit|down|less|lower|f[ae]ll\w*|drop\w*|de(?:clin|creas)\w*|"
    r"reduc\w*|cut\w*|shr[aiu]nk\w*|used|spen[td]\w*|outflow\w*|pa(?:id|y\w*)|cost\w*|expens\w*|differ\w*|"
    r"chang\w*|by)\b|[降减跌亏负(]|[-−–] ?$",
    re.IGNORECASE,
)
# A number after a name is part of it, as in "Arm 2" and "Python 3.14". One after "per" is a rate's base.
_DESIGNATED = re.compile(
    r"(?:(?<=[\w,;:|] )[A-Z][\w-]*|\b(?i:per|every|phase|day|week|month|year|version|table|figure|arm|no\.)) $"
)
_SPREAD = re.compile(r"(?:±|\bS[DE]M?\b[ :=]*) ?$|\b(?:CI|IQR)\b[\d\s:=,.−–-]*(?:to [−-]?)?$")
_MAY_BE_NAME = re.compile(r"\d\d?[A-Z]")  # As 3M is.


class Stated(NamedTuple):
    """A figure or date of the cited text."""

    mention: Mention
    quoted: bool  # And not only near a quote, or in the title.
    wordless: bool  # The claim cannot share its words: it is in another language, or code printed it.
    scale_unsure: bool  # Its unit and scale may be given somewhere that code did not see.


def allows(claimed: Mention, stated: Mention) -> bool:
    """Whether they are the same, or one is a bound or a rough form of the other."""
    if claimed.says(stated):
        return True
    is_guess = stated.cell and not any(is_kin(a, b) for a in claimed.amounts for b in stated.amounts)
    for mine in claimed.amounts:
        for theirs in stated.amounts:
            # The unit of a table's label may not be this cell's.
            if is_guess and not theirs.abridged and not re.search(r"[^\d\s.,()−-]", theirs.text):
                theirs = theirs._replace(measure=mine.measure, size=mine.size, zero=mine.zero)
            # "Lost 37 lb" leaves the sign of −17 kg to its verb.
            if (
                theirs.value < 0 < mine.value
                and mine.size != theirs.size
                and _DOWN.search(claimed.before + claimed.header)
            ):
                theirs = theirs._replace(value=-theirs.value)
            if _is_roughly(mine, theirs):
                return True
    return False


def _is_roughly(mine: Quantity, theirs: Quantity) -> bool:
    if mine.measure != theirs.measure or (mine.abridged and theirs.abridged) or not mine.value:
        return False
    ratio = theirs.converted(mine) / mine.value
    if mine.hedge != theirs.hedge and (
        (mine.hedge == "over" and 1 <= ratio < 1.5) or (mine.hedge == "under" and 1 / 1.5 < ratio <= 1)
    ):
        return True
    if mine.hedge in ("about", "nearly") and not theirs.hedge and abs(ratio - 1) < 0.05:
        return True
    if mine.loose and (mine.measure == "%" or mine.size != theirs.size) and abs(ratio - 1) < 0.15:
        return True
    is_rough = bool(theirs.hedge or theirs.loose) and not mine.hedge
    return same_quantity(mine, theirs) or (is_rough and same_quantity(theirs, mine))


def is_physical(measure: str) -> bool:
    return measure not in ("", "%", TIME) and not is_money(measure)


def is_kin(one: Quantity, other: Quantity) -> bool:
    """Of one dimension, or both money."""
    return one.measure == other.measure or (is_money(one.measure) and is_money(other.measure))


def has_same_digits(claimed: Mention, stated: Mention) -> bool:
    """Whether they differ only in sign, scale or unit."""
    if not (claimed.amounts and stated.amounts) or claimed.amounts[0].loose:
        return False
    mine, theirs = claimed.amounts[0], stated.amounts[0]
    has_other_unit = is_kin(mine, theirs) and (mine.measure, mine.size) != (theirs.measure, theirs.size)
    if has_other_unit and rounds_to(mine._replace(value=abs(mine.value)), abs(theirs.value)):
        return True
    written = Quantity("", abs(mine.value) / mine.scale, mine.step / mine.scale)
    if written.step < 1 and (mine.measure, mine.scale) != (theirs.measure, theirs.scale):
        return rounds_to(written, abs(theirs.value) / theirs.scale)
    return math.isclose(written.value, abs(theirs.value) / theirs.scale)


def leaves_unsaid(claimed: Mention, stated: Stated, caption: str) -> bool:
    """With the same digits, whether one side merely leaves out its sign, its unit or its scale."""
    other = stated.mention
    mine, theirs = claimed.amounts[0], other.amounts[0]
    if mine.measure and theirs.measure and (mine.measure, mine.size) != (theirs.measure, theirs.size):
        return False
    if mine.scale != theirs.scale:
        return (theirs.scale == 1 and stated.scale_unsure) or (mine.scale == 1 and bool(caption))
    if mine.value * theirs.value < 0 and not (other.cell or stated.wordless):
        return any(map(_DOWN.search, [caption, claimed.before, claimed.after, other.before, other.after]))
    return True


def needed_for_unit(claimed: Mention, stated: Stated) -> float:
    """The same digits are enough, unless they are so few that they may meet by chance."""
    mine, theirs = claimed.amounts[0], stated.mention.amounts[0]
    if _MAY_BE_NAME.fullmatch(mine.text):
        return CLOSE
    return 0 if stated.quoted and (is_kin(mine, theirs) or is_precise(mine)) else GOOD


def needed(claimed: Mention, stated: Stated) -> float | None:
    """How well it must fit to be a rival. None if it is of another kind."""
    other = stated.mention
    if claimed.dates:
        parts = zip(claimed.dates[0].parts, other.dates[0].parts, strict=True) if other.dates else ()
        same = [a == b for a, b in parts if a and b]
        return (
            (0 if stated.wordless or any(same) else SOME if is_anchored(claimed, other) else GOOD)
            if same
            else None
        )
    if not (claimed.amounts and other.amounts):
        kinds = {figure.measure.replace("decade", "year") for figure in (*claimed.figures, *other.figures)}
        return GOOD if len(kinds) == 1 and other.figures else None
    mine, theirs = claimed.amounts[0], other.amounts[0]
    is_name = _MAY_BE_NAME.fullmatch(mine.text) and not theirs.text[-1].isalpha()
    if is_name or _designation(claimed) != _designation(other) or _meets_bound(claimed, other):
        return None
    measures = _measures(claimed) & _measures(other)
    if not (stated.quoted or theirs.measure or other.cell or theirs.counts):  # Such as a section's number.
        return None
    if _may_lack_its_scale(mine, theirs):
        return None
    if (
        not measures
        and (theirs.measure or theirs.counts or theirs.loose)
        and not (other.cell and not mine.measure)
    ):
        return None
    if not mine.measure and (
        mine.loose or theirs.loose
    ):  # It may be the writer's own count of something else.
        return CLOSE if _next_word(claimed) == _next_word(other) != "" else None
    if mine.loose and mine.measure != TIME:
        return GOOD if measures == {"%"} and not other.cell else None
    if stated.quoted and (is_slip(claimed, other) or _is_another_period(mine, theirs)):
        return 0 if measures or stated.scale_unsure else SOME
    # Sums of money, shares, periods and counts are everywhere. A length or a weight seldom has two subjects.
    if any(map(is_physical, measures)) and not other.cell:
        return 0
    if distance(claimed, other) > FAR:
        is_named_alike = any(weight == other.near.get(term) == 1 for term, weight in claimed.near.items())
        return None if other.cell or not measures else GOOD if is_named_alike else CLOSE
    if not measures:
        return SOME if stated.scale_unsure else GOOD if theirs.step < 1 else None
    return (
        0
        if stated.wordless or (other.cell and mine.measure)
        else SOME
        if mine.measure or other.cell
        else GOOD
    )


def is_of_its_kind(claimed: Mention, stated: Mention, *, is_alone: bool) -> bool:
    """Two dates that both give a year or both a month, or two amounts that could be of one thing.

    The stated one `is_alone` if the quotes have no other plain number.
    """
    if claimed.dates and stated.dates:
        (year, month, _), (its_year, its_month, _) = claimed.dates[0].parts, stated.dates[0].parts
        return bool(its_year if year else month and its_month)
    if claimed.dates or stated.dates:
        return False
    if not (claimed.amounts and stated.amounts):
        return False
    mine, theirs = claimed.amounts[0], stated.amounts[0]
    if _MAY_BE_NAME.fullmatch(mine.text) or _designation(claimed) != _designation(stated):
        return False
    if (
        _meets_bound(claimed, stated)
        or _may_lack_its_scale(mine, theirs)
        or (mine.loose and mine.measure != TIME)
    ):
        return False
    if mine.measure and mine.measure in _measures(stated):
        return distance(claimed, stated) < _UNRELATED or is_slip(claimed, stated)
    if mine.counts and theirs.counts and _next_word(claimed) == _next_word(stated) and not theirs.loose:
        return is_alone
    if (
        is_alone
        and not (mine.measure or theirs.measure or theirs.loose)
        and min(mine.value, theirs.value) >= 100
    ):
        return distance(claimed, stated) < FAR
    # A bare number of the source may be in a unit that code does not know.
    is_bare = not theirs.loose and (
        not theirs.measure
        if mine.measure == TIME or is_money(mine.measure)
        else not mine.measure and theirs.measure != "%"
    )
    return is_bare and is_short_slip(claimed, stated)


def is_short_slip(claimed: Mention, stated: Mention) -> bool:
    """As `is_slip`, down to two digits. Those meet by chance, so the two must have much the same role."""
    if not (claimed.amounts and stated.amounts):
        return False
    return is_slip(claimed, stated) or (
        is_slip(claimed, stated, least_digits=2) and claimed.fit(stated) >= GOOD
    )


def _may_lack_its_scale(mine: Quantity, theirs: Quantity) -> bool:
    """As a bare 147,277 may be thousands of square feet, and 70.5 cents, for all that code has read."""
    is_bare = not (theirs.measure or theirs.counts) and theirs.scale == 1
    factors = (0.01, 1e3, 1e6, 1e9) if is_bare and mine.measure and mine.measure != "%" else ()
    return any(rounds_to(mine, theirs.value * factor) for factor in factors)


def is_spread(mention: Mention) -> bool:
    """As the 5 of "83 ± 5" is, and the ends of an interval. It is no rival to the figure that it belongs to."""
    return bool(_SPREAD.search(mention.before))


def is_anchored(claimed: Mention, stated: Mention) -> bool:
    """Whether the same other figure stands near both."""
    return any(term.startswith("#") and term in stated.near for term in claimed.near)


def is_slip(claimed: Mention, stated: Mention, least_digits: int = 3) -> bool:
    """Whether it is the stated figure but for a digit or the decimal point."""
    for mine in claimed.amounts[:1]:
        theirs = next((f for f in stated.amounts if f.measure == mine.measure), stated.amounts[0])
        value = abs(theirs.converted(mine) if theirs.measure == mine.measure else theirs.value)
        if not (value and mine.value):
            return False
        factors = (
            [10.0**power for power in (-6, -3, -2, -1, 1, 2, 3, 6)]
            if abs(mine.value) > 9 * mine.step
            else [0.1, 10]
        )
        if any(rounds_to(mine._replace(value=abs(mine.value)), value * factor) for factor in factors):
            return True
        written = re.search(r"[.,](\d\d?)(?!\d)", mine.text)
        step = min(mine.step, mine.scale * 10.0 ** -len(written[1] if written else ""))
        if _is_one_edit(f"{abs(mine.value) / step:.0f}", f"{value / step:.0f}", least_digits):
            return True
    return False


def _is_another_period(mine: Quantity, theirs: Quantity) -> bool:
    """As "six years" is for 180 days."""
    if not mine.measure == theirs.measure == TIME:
        return False
    days = theirs.value * theirs.size / DAY_SECONDS
    return any(rounds_to(mine, days / period) for period in _PERIODS_IN_DAYS)


def _is_one_edit(mine: str, theirs: str, least_digits: int) -> bool:
    """One digit is changed, dropped or swapped with the next."""
    if len(theirs) < least_digits:
        return False
    if len(mine) != len(theirs):
        return any(theirs[:index] + theirs[index + 1 :] == mine for index in range(len(theirs)))
    wrong = [index for index in range(len(mine)) if mine[index] != theirs[index]]
    return len(wrong) == 1 or (
        len(wrong) == 2 and wrong[1] - wrong[0] == 1 and sorted(mine) == sorted(theirs)
    )


def _measures(mention: Mention) -> set[str]:
    return {figure.measure for figure in mention.amounts if figure.measure or not figure.abridged}


def _meets_bound(claimed: Mention, stated: Mention) -> bool:
    """As 0.64 meets "p > 0.05". The source's own bound is to be given as it stands."""
    mine, theirs = claimed.amounts[0], stated.amounts[0]
    if mine.hedge not in ("over", "under") or mine.hedge == theirs.hedge or "just" in claimed.before[-16:]:
        return False
    value = theirs.converted(mine) if mine.measure == theirs.measure else theirs.value
    return (value >= mine.value) == (mine.hedge == "over")


def _next_word(mention: Mention) -> str:
    return word[1].lower() if (word := re.match(r"[ -]*(\w+)", mention.after)) else ""


def is_precise(figure: Quantity) -> bool:
    """With three digits or so, it seldom meets another figure by chance."""
    return abs(figure.value) >= 50 * figure.step


def distance(one: Mention, other: Mention) -> float:
    """In powers of ten, up to 3."""
    pairs = [(a, b) for a in one.amounts for b in other.amounts if a.value]
    sizes = [abs((b.converted(a) if a.measure == b.measure else b.value) / a.value) for a, b in pairs]
    return min([3 if pairs else 0, *(abs(math.log10(size)) for size in sizes if size)])


def _designation(mention: Mention) -> str:
    figure = mention.figures[0]
    word = None if figure.measure or mention.cell else _DESIGNATED.search(mention.before)
    is_name = word and (word[0].islower() or not (figure.counts or figure.scale > 1 or "," in figure.text))
    return word[0].lower().replace("every", "per") if word and is_name else ""
