"""Makes a calculation that a revision's planner has ordered."""

from longdive.activities.research.calculate import make_calculation
from longdive.activities.revise.earlier import newest_plan
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.hashing import key_of
from longdive.core.revise.types import OrderedCalculation


class RecalculateInput(ActivityInput):
    index: int


@run_activity
def calculate_for_revision(ctx: RunContext, request: RecalculateInput) -> None:
    for ordered in newest_plan(ctx).calculations[request.index :][:1]:  # A steer may have shortened the list.
        make_calculation(ctx, calculation_id(ctx, ordered), ordered.order, ordered.replaces)


def calculation_id(ctx: RunContext, ordered: OrderedCalculation) -> str:
    """Unlike that of any calculation which the run has taken over."""
    return f"revision-calculation-{key_of(ctx.run_id, ordered.order)[:8]}"
