"""How much of a planned report the budget still pays for, with its checking."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import TypeVar

from longdive.activities.llm.budget import cost_of, left_to_spend, warn_of_cut
from longdive.activities.report.findings import Findings
from longdive.activities.runtime.context import RunContext
from longdive.core.report.sections import Assignment
from longdive.core.report.workload import Workload, note_tokens, output_tokens_for

T = TypeVar("T")

_SHARES = [2 ** (-step / 4) for step in range(28, -1, -1)]  # From under a hundredth to all.
_FEWEST_NOTES, _SHORTEST_SECTION, _SHORTEST_REPORT = 5, 50, 200
_FROM_NOTES = ("write", "write_section")


def affordable_share(ctx: RunContext, workload: Callable[[float], Workload]) -> float:
    """The largest whose workload fits the caps, or else the least: a short report is better than none."""
    left = left_to_spend(ctx)
    if not (cap := cost_of(ctx, workload(1)).passes(left)):
        return 1
    warn_of_cut(ctx, cap)
    fitting = bisect_right(_SHARES, False, key=lambda share: bool(cost_of(ctx, workload(share)).passes(left)))
    return _SHARES[max(0, fitting - 1)]


def notes_kept(notes: Sequence[T], share: float) -> Sequence[T]:
    return notes[: max(_FEWEST_NOTES, math.ceil(len(notes) * share))]


def words_kept(words: int, share: float, *, is_report: bool = False) -> int:
    """A length gives way only once half the notes have."""
    return min(words, max(_SHORTEST_REPORT if is_report else _SHORTEST_SECTION, int(words * 2 * share)))


def with_its_share(
    ctx: RunContext, findings: Findings, assignment: Assignment, unwritten: Sequence[Assignment]
) -> Assignment:
    """Cut as much as all that is unwritten must be, after calls that were lost or cost more than planned."""

    def shortened(one: Assignment, share: float) -> Assignment:
        words = words_kept(one.values["words"], share, is_report=one.template == "write")
        values = one.values | ({"words": words, "lengths": []} if words < one.values["words"] else {})
        fields = {"notes": notes_kept(one.notes, share), "output_tokens": output_tokens_for(words)}
        return one.model_copy(update=fields | {"values": values})

    def workload(share: float) -> Workload:
        calls = [shortened(one, share) for one in unwritten if one.template in _FROM_NOTES]
        shown = sum(sizes[label] for one in calls for label in one.notes)
        return Workload(sum(one.values["words"] for one in calls), shown, len(unwritten))

    if assignment.template not in _FROM_NOTES:
        return assignment
    labels = {label for one in unwritten for label in one.notes}
    sizes = {label: note_tokens(findings.by_label[label]) for label in labels}
    share = affordable_share(ctx, workload)
    return assignment if share == 1 else shortened(assignment, share)
