"""Where the cited text gives the same quantity as a claim, with another value or unit.

A conflict needs a rival: a figure of the source that the claim does not account for, of the same kind as the
claim's and in the same role. The more there is to be said for the claim's figure, the closer that role must be.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

from longdive.core.verification.conflicts.derived import Derivation, derivations
from longdive.core.verification.conflicts.implied_arithmetic import (
    implied_step,
    is_worked_out,
    misplaced_point,
)
from longdive.core.verification.conflicts.mentions import Mention, claimed_mentions
from longdive.core.verification.conflicts.rivals import (
    CLOSE,
    FAR,
    GOOD,
    SOME,
    Stated,
    allows,
    distance,
    has_same_digits,
    is_anchored,
    is_kin,
    is_of_its_kind,
    is_physical,
    is_precise,
    is_short_slip,
    is_slip,
    is_spread,
    leaves_unsaid,
    needed,
    needed_for_unit,
)
from longdive.core.verification.conflicts.shown_arithmetic import Step, shown_steps
from longdive.core.verification.conflicts.table_places import at_named_place, misdated, misplaced
from longdive.core.verification.fact_match import Fact, ParsedText
from longdive.core.verification.quantities import Quantity, rounds_to
from longdive.core.verification.units import Unit, is_money

_MARGIN = 0.4  # By which a rival must fit better than the place where the source has the claim's figure.
_SAME_GAP = 0.01  # In powers of ten: what a figure and its rounded twin in another unit differ by.
_NEAR = 0.2  # The same, for a source's own result of what the claim works out.
_MOST_FIGURES = 40  # Of one claim.
# Counts that a sum may bring in without a source: a whole, a percentage, and the parts of a year or a day.
_CONSTANTS = frozenset({1, 2, 4, 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600, 8760})
_BESIDE_SIGN = re.compile(r"(?:[×*÷+−]| [-x/]) ?¦|¦ ?(?:[×*÷+−]|[-x/] )")
_TOTAL = re.compile(
    r"\b(?:in all|total\w*|(?:al)?together|combined|between them|average|amounts? to)\b", re.IGNORECASE
)
_IN_OTHER_UNITS = re.compile(r" ?\((?:about |roughly |or |[≈~] ?)?")
_OUT_OF = re.compile(r"(?: \w+){0,2} (?:in|out of|per)(?: every)? ")


class Alignment:
    """A claim's figures and dates, each set against those of the cited text.

    The `given` need no source. The `absent` are the texts of those that a lenient search did not find.
    """

    def __init__(
        self, claim: ParsedText, stated: Sequence[Stated], given: Sequence[Mention], absent: Collection[str]
    ) -> None:
        self.claim, self.stated, self.claimed = claim, stated, claimed_mentions(claim)[:_MOST_FIGURES]
        self._wording = f"{claim.caption} {claim.text}" if claim.language in ("en", "zh") else ""
        self._absent = absent
        self._steps = list(shown_steps(claim))
        self._givens, self._quoted = given, [one.mention for one in stated if one.quoted]
        self._matches = {mention: self._matching(mention) for mention in self.claimed}
        self._given = {
            m for m in self.claimed if any(m.is_within(other) and m.says(other) for other in given)
        }
        self._sound = [
            mention for mention in self.claimed if self._matches[mention] or mention in self._given
        ]

    def _matching(self, mine: Mention) -> list[Mention]:
        """A plain number that only stands near a quote bears out no figure with a unit."""
        has_unit = bool(mine.amounts and mine.amounts[0].measure) and not mine.dates
        # Nor does any plain number, where the quote has the same digits with a unit of that kind.
        has_twin = has_unit and any(
            has_same_digits(mine, other) and is_kin(mine.amounts[0], other.amounts[0])
            for other in self._quoted
        )
        return [
            theirs
            for theirs, quoted, *_ in self.stated
            if mine.is_within(theirs)
            and allows(mine, theirs)
            and (
                (quoted and not has_twin)
                or theirs.cell
                or not has_unit
                or any(f.measure or f.scale > 1 for f in theirs.amounts)
            )
        ]

    @cached_property
    def known(self) -> set[str]:
        """The texts of the figures that need no source: they are given, or follow from the claim's others."""
        return {mention.text for mention in (*self._given, *self._worked_out)}

    @cached_property
    def conflicts(self) -> list[Fact]:
        found = [conflict for mention in self.claimed if (conflict := self._conflict(mention))]
        return list({fact.text: fact for fact in found}.values())

    @cached_property
    def _worked_out(self) -> dict[Mention, Sequence[Mention]]:
        """Those that follow from the claim's other figures, with any of the source's that they stand for."""
        found: dict[Mention, Sequence[Mention]] = dict(self._rates())
        for mention in (m for m in self.claimed if m.amounts and m not in self._sound and m not in found):
            figure = mention.amounts[0]
            if steps := [s for s in self._steps if s.result.start == mention.start and not s.is_aside]:
                found |= {mention: ()} if any(step.right is None for step in steps) else {}
            elif _is_constant(mention):
                found[mention] = ()
            elif any(operand.start == mention.start for step in self._steps for operand in step.operands):
                shares = [other for other in (*self._quoted, *self._sound) if _is_factor(figure, other)]
                found |= {mention: shares} if shares else {}
            elif any(len(way.operands) > 1 for way in derivations(mention, self._wording, self._sound)):
                found[mention] = ()
        return found

    def _rates(self) -> Iterator[tuple[Mention, Sequence[Mention]]]:
        """Both figures of "8 in every 1,000", where the source has that share."""
        for part, whole in pairwise(mention for mention in self.claimed if mention.amounts):
            count, base = part.amounts[0], whole.amounts[0].value
            if base and _OUT_OF.fullmatch(self.claim.text, part.end, whole.start):
                rate = Quantity("", 100 * count.value / base, 100 / base, "%", hedge=count.hedge or "about")
                share = Mention("", [rate])
                same = [other for other in self._quoted if share.says(other)]
                if same or derivations(share, self._wording, self._quoted):
                    yield from ((mention, same) for mention in (part, whole))

    def _derivations(self, mention: Mention) -> list[Derivation]:
        """The ways in which it may follow from the source's figures."""
        around = [one.mention for one in self.stated if not one.quoted and mention.dates]
        # What the claim takes from the source is there already.
        own = [other for other in self.claimed if other is not mention and not self._matches[other]]
        # A period in the question is seldom meant to be added to a date, unless the claim repeats it.
        givens = [
            m for m in self._givens if m.dates or not mention.dates or any(c.says(m) for c in self._given)
        ]
        return derivations(mention, self._wording, [*self._quoted, *around, *own, *givens])

    @cached_property
    def _accounted(self) -> set[Mention]:
        """Of the figures that a rough one allows, it stands for the nearest."""
        found = {mention for some in self._worked_out.values() for mention in some}
        for mine, matches in self._matches.items():
            gaps = {match: distance(mine, match) for match in matches}
            found.update(match for match, gap in gaps.items() if gap <= min(gaps.values()) + _SAME_GAP)
        return found

    def _conflict(self, mention: Mention) -> Fact | None:
        is_date = bool(mention.dates) or mention.figures[0].measure == "decade"
        found = self._instead(mention)
        if isinstance(found, Step):
            # Operands that the claim does not show are only code's guess.
            is_shown = all(digits in self.claim.text for digits in re.findall(r"\d+", found.working))
            return Fact(
                "figure", mention.text, instead=found.right_text, working=found.working, certain=is_shown
            )
        kind: Literal["date", "figure"] = "date" if is_date else "figure"
        if isinstance(found, Mention):
            return Fact(kind, mention.text, instead=found.described, certain=False)
        return Fact(kind, mention.text, instead=found) if found else None

    def _instead(self, mention: Mention) -> str | Step | Mention | None:
        """What the source has in its place, the arithmetic that gives something else, or just a rival."""
        matches, amount = self._matches[mention], None if mention.dates else next(iter(mention.amounts), None)
        quoted = [match for match in matches if match in self._quoted]
        if amount and (_is_one(amount) or _is_constant(mention)):
            return None
        if step := self._wrong_step(mention, is_aside=False):
            return step
        if amount and (cell := at_named_place(mention, self.claim, self._quoted)):
            return cell
        ways = [] if quoted else self._derivations(mention)
        if amount and matches:
            if not ways and (cell := misplaced(mention, self.claim, matches, self.claimed)):
                return cell
            if quoted or is_precise(amount):
                return None
        if mention.dates and not quoted and (header := misdated(mention, self.claimed, self._matches)):
            return header
        if amount and not quoted and (twin := self._twin(mention)):
            if leaves_unsaid(mention, twin, self.claim.caption):
                return None
            is_alike = is_kin(amount, twin.mention.amounts[0])
            if (
                is_alike
                and mention.fit(twin.mention)
                and is_worked_out(mention) <= is_worked_out(twin.mention)
            ):
                return twin.mention.described
            if not (ways or mention in self._worked_out):
                return twin.mention
        if mention in self._worked_out:
            return None
        if amount and not matches and (converted := self._converted_from(mention)):
            return converted
        if amount and not ways and mention not in self._sound and (wrong := self._wrong_derivation(mention)):
            return wrong
        if self._needs_no_rival(mention):
            return None
        rival = self._rival(mention, ways, self._at_least(mention, ways))
        if not (rival or mention in self._sound):
            rival = self._left_over(mention, is_derivable=bool(ways))
        return rival

    def _is_unused(self, other: Mention, mention: Mention) -> bool:
        """A total is meant to differ from its parts, and a spread is seldom what a claim gives, but for a slip."""
        is_total = _TOTAL.search(self.claim.text) and sum(bool(m.amounts) for m in self._quoted) > 1
        is_unlikely = mention.amounts and (is_total or is_spread(other) > is_spread(mention))
        return other not in self._accounted and not (is_unlikely and not is_short_slip(mention, other))

    def _needs_no_rival(self, mention: Mention) -> bool:
        """Whether so much speaks for it that no likeness of words can tell against it."""
        if mention.dates:
            year = mention.dates[0].year
            says = [other for other in self._quoted if mention.says(other)]
            is_listed = any(other.dates and other.dates[0].parts == (year, 0, 0) for other in says)
            is_whole = any(map(mention.is_within, says))
            # As in "December 31, 2016 and 2017".
            days = {other.dates[0].parts[1:] for other in self._quoted if other.dates}
            return is_whole or (is_listed and mention.dates[0].parts[1:] in days)
        if not mention.amounts:
            return False
        # The user's own mark, against which the claim holds a figure of the source.
        measure = mention.amounts[0].measure
        return mention in self._given and any(
            other not in self._given and other.amounts and other.amounts[0].measure == measure
            for other in self.claimed
        )

    def _left_over(self, mention: Mention, *, is_derivable: bool) -> Mention | None:
        """For a figure or date that the source lacks: a quoted one of its kind, which the claim leaves unused.

        One that may be worked out from others must also look like a slip of it, and stand in its role.
        """
        is_result = is_worked_out(mention) or _TOTAL.search(self.claim.text)
        if (is_derivable and is_result) or any(map(mention.says, self._quoted)):
            return None
        plain = [
            m
            for m in self._quoted
            if m.amounts and not (m.amounts[0].measure or m.amounts[0].loose or m.dates)
        ]
        rivals = [
            other
            for other in self._quoted
            if self._is_unused(other, mention)
            and is_of_its_kind(mention, other, is_alone=plain == [other])
            and not self._is_of_another_time(mention, other)
            and (not is_derivable or is_short_slip(mention, other))
        ]
        return max(rivals, key=lambda other: mention.fit(other) - distance(mention, other) / 10, default=None)

    def _converted_from(self, mention: Mention) -> str:
        """The source's figure, where the claim gives it in two units, as in "12 miles (19 km)", and only one fits."""
        mine = mention.amounts[0]
        for first, second in pairwise(self.claimed) if is_physical(mine.measure) else ():
            other = second if first is mention else first
            is_pair = mention in (first, second) and _IN_OTHER_UNITS.fullmatch(
                self.claim.text, first.end, second.start
            )
            theirs = next(
                (f for f in other.amounts if f.measure == mine.measure and f.size != mine.size), None
            )
            if (
                is_pair
                and second.after.startswith(")")
                and theirs
                and self._matches[other]
                and not allows(mention, other)
            ):
                return " = ".join(dict.fromkeys(match.described for match in self._matches[other][:2]))
        return ""

    def _twin(self, mention: Mention) -> Stated | None:
        """The source's figure with the same digits, and so most likely the one that is meant."""
        is_known = mention in self._sound or mention in self._worked_out
        fits = {}
        for stated in self.stated:
            if has_same_digits(mention, other := stated.mention):
                least = max(needed_for_unit(mention, stated), GOOD if is_known else 0)
                if leaves_unsaid(mention, stated, self.claim.caption):
                    least = 0 if stated.quoted or is_precise(mention.amounts[0]) else GOOD
                elif other in self._accounted and not self._is_only_converted(other, mention):
                    continue
                if (fit := mention.fit(other)) >= least:
                    fits[stated] = fit + stated.quoted
        return max(fits, key=fits.__getitem__, default=None)

    def _is_only_converted(self, stated: Mention, mention: Mention) -> bool:
        """As 140 m is in "140 cm (460 ft)": the claim has it in another unit, and its digits beside that."""
        users = [other for other in self.claimed if stated in self._matches[other]]
        is_alike = is_kin(mention.amounts[0], stated.amounts[0]) and not self._matches[mention]
        return is_alike and bool(users) and not any(has_same_digits(other, stated) for other in users)

    def _wrong_step(self, mention: Mention, *, is_aside: bool) -> Step | None:
        """Not where the source has every figure of it, and so the same slip or its own rounding."""
        stated = {other.start for other in self.claimed if self._matches[other]}
        steps = [s for s in self._steps if s.result.start == mention.start and s.is_aside == is_aside]
        if not steps or any(step.right is None for step in steps):
            return None
        return None if {f.start for f in (steps[0].result, *steps[0].operands)} <= stated else steps[0]

    def _wrong_derivation(self, mention: Mention) -> str | Step | None:
        """Of a figure that the source lacks and that follows from none of its figures."""
        own = [other for other in self._sound if other is not mention]
        step = self._wrong_step(mention, is_aside=True) or implied_step(
            mention, self._wording, own, self._quoted
        )
        # The source's own figure for a change may allow for something that its amounts do not.
        if step and (rival := self._rival(mention, [], CLOSE)) and is_worked_out(rival):
            return rival.described
        if step := step or misplaced_point(mention, self._wording, own):
            return step
        if currency := self._other_currency(mention):
            return currency
        return (
            None if self._rival(mention, [], GOOD) else misplaced_point(mention, self._wording, self._quoted)
        )

    def _other_currency(self, mention: Mention) -> str:
        """The source's figures that it follows from, if they are in a currency that it is not."""
        mine = mention.amounts[0]
        kin = [f for other in self._quoted for f in other.amounts if is_money(f.measure) and is_kin(f, mine)]
        if not kin or any(f.measure == reading.measure for f in kin for reading in mention.amounts):
            return ""
        ways = self._derivations(replace(mention, figures=[mine.in_unit(Unit(kin[0].measure))]))
        return " and ".join(operand.described for operand in ways[0].operands) if ways else ""

    def _at_least(self, mention: Mention, ways: Sequence[Derivation]) -> float:
        """How well any rival must fit, for all that speaks for the claim's figure."""
        if matches := self._matches[mention]:
            return max(CLOSE, max(map(mention.fit, matches)) + _MARGIN)
        # A date that the source has in part: "March" or "2020" for "March 2020".
        parts = [
            mention.fit(one.mention) for one in self.stated if mention.dates and mention.says(one.mention)
        ]
        is_pieced = mention.dates and mention.start >= 0 and mention.text not in self._absent
        if ways or mention in self._given:
            return max([CLOSE, *parts])
        return max([GOOD if is_pieced else 0, *(fit + 0.01 for fit in parts)])

    def _rival(self, mention: Mention, ways: Sequence[Derivation], at_least: float) -> Mention | None:
        operands = {operand for way in ways for operand in way.operands}
        rivals = {}
        for stated in self.stated:
            other = stated.mention
            if (
                not self._is_unused(other, mention)
                or mention.says(other)
                or (least := needed(mention, stated)) is None
            ):
                continue
            floor = at_least
            if mention.amounts and other.amounts and not mention.dates:
                if not self._may_be_meant(mention, stated, is_derived=bool(ways)):
                    continue
                # A figure of a digit or two follows from others by chance more often than it is a slip by chance.
                if (
                    ways
                    and not _TOTAL.search(self.claim.text)
                    and is_slip(mention, other)
                    and not (is_precise(mention.amounts[0]) or mention in self._sound)
                ):
                    floor, operands = GOOD, operands - {other}
                elif not (ways or mention in self._sound) and least <= SOME and self._is_alone(other):
                    least = 0
            elif ways and not least and is_anchored(mention, other):
                floor = GOOD
            fit = mention.fit(other)
            if other in operands or fit < max(least, floor, 0 if stated.quoted else GOOD):
                continue
            if not self._is_of_another_time(mention, other):
                rivals[other] = fit - distance(mention, other) / 10 + stated.quoted / 4
        return max(rivals, key=rivals.__getitem__, default=None)

    def _may_be_meant(self, mention: Mention, stated: Stated, *, is_derived: bool) -> bool:
        """What a claim works out shares its words with what it is worked out from, so the words say little."""
        other, measure = stated.mention, mention.amounts[0].measure
        is_alike = other.amounts[0].measure == measure
        is_same_sort = is_worked_out(mention) <= is_worked_out(other)
        if is_derived:
            is_same_role = (
                mention.fit(other) >= 1
                and distance(mention, other) < FAR
                and not (is_precise(mention.amounts[0]) or other.cell)
            )
            is_near = distance(mention, other) < _NEAR or is_same_role or is_slip(mention, other)
            return stated.quoted and is_alike and is_same_sort and is_near
        if is_same_sort or stated.wordless or (is_alike and measure == "%" and not other.cell):
            return True
        return stated.quoted and (is_slip(mention, other) or (is_alike and self._is_alone(other)))

    def _is_alone(self, other: Mention) -> bool:
        """Whether the quotes have no other figure of its measure, which is not a share or a plain count."""
        measure = other.amounts[0].measure
        kin = [m for m in self._quoted if m.amounts and m.amounts[0].measure == measure]
        return measure not in ("", "%") and kin == [other]

    def _is_of_another_time(self, mention: Mention, rival: Mention) -> bool:
        """An amount at another time is another fact. So is the time of another amount."""

        def beside(one: Mention, others: Sequence[Mention]) -> list[Mention]:
            return [m for m in others if m.anchor in one.near and bool(m.dates) != bool(one.dates)]

        mine, theirs = beside(mention, self.claimed), beside(rival, [one.mention for one in self.stated])
        if not (mine and theirs) or any(m in self._sound or m in self._worked_out for m in mine):
            return False
        return not any(a.says(b) for a in mine for b in theirs) and not any(map(self._derivations, mine))


def _is_constant(mention: Mention) -> bool:
    figure = mention.amounts[0]
    is_operand = _BESIDE_SIGN.search(f"{mention.before}¦{mention.after}")
    return bool(is_operand) and figure.value in _CONSTANTS and not figure.measure


def _is_one(figure: Quantity) -> bool:
    """The words "zero", "one" and "first" seldom count anything."""
    return (figure.loose and figure.value <= 1) or figure.text.lower().startswith("zero")


def _is_factor(figure: Quantity, share: Mention) -> bool:
    """As 1.30 and 0.70 are of 30%."""
    shares = [other.value * other.size / 100 for other in share.amounts if other.measure == "%"]
    return not figure.measure and any(rounds_to(figure, 1 + sign * one) for one in shares for sign in (1, -1))
