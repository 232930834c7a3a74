"""Makes the calculations that a revision needs."""

from longdive.activities.report.findings import Findings
from longdive.activities.research.calculate import make_calculation
from longdive.activities.revise.earlier import EarlierReport, newest_plan
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.run_code import may_compute
from longdive.core.hashing import key_of
from longdive.core.revise.types import OrderedCalculation
from longdive.core.solve.input_notes import InputNotes
from longdive.core.text.sanitize import one_line

_AGAIN = "{}, as far as the remaining sources give its figures"


class RecalculateInput(ActivityInput):
    index: int


@run_activity
def count_calculations(ctx: RunContext, request: ActivityInput) -> int:
    return len(due_calculations(ctx))


@run_activity
def calculate_for_revision(ctx: RunContext, request: RecalculateInput) -> None:
    for ordered in due_calculations(ctx)[request.index :][:1]:  # A steer may have shortened the list.
        make_calculation(ctx, calculation_id(ctx, ordered), ordered.order, ordered.replaces)


def due_calculations(ctx: RunContext) -> list[OrderedCalculation]:
    """Those that the plan orders, and those in the text that have lost some of their inputs and kept others."""
    plan, earlier, findings = newest_plan(ctx), EarlierReport(ctx), Findings(ctx)
    places = [edit.place for edit in plan.sections if edit.place is not None]
    cited = {x for p in places if not p or earlier.may_change(p) for x in earlier.sections[p].notes}
    outputs = [findings.by_label[label] for label in sorted(cited) if findings.by_label[label].working]
    if not (outputs and may_compute(ctx) and ctx.has_model("research")):
        return plan.calculations
    broken = earlier.withdrawn(findings, []) - {ordered.replaces for ordered in plan.calculations}
    usable = InputNotes(findings.allowed)
    return plan.calculations + [
        OrderedCalculation(
            order=_AGAIN.format(one_line(findings.snapshots[note.snapshot_id].title, 200)),
            replaces=note.label,
        )
        for note in outputs
        if note.label in broken and usable.behind([note])
    ]


def calculation_id(ctx: RunContext, ordered: OrderedCalculation) -> str:
    """Unlike that of any calculation which the run has taken over."""
    return f"revision-calculation-{key_of(ctx.run_id, ordered.order, ordered.replaces)[:8]}"
