"""The write step: plan a draft, make the calls of that plan, and join what they wrote."""

from typing import Any, TypeVar

from longdive.activities.report.write import BatchInput, DraftInput, join_sections, write_sections
from longdive.activities.runtime.definition import RunActivity
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.parallel import each
from longdive.workflows.steps.verify import verify

In = TypeVar("In", bound=DraftInput)

_SECTIONS_AT_ONCE = 8


def draft_key(run: RunWorkflow[Any]) -> str:
    """Of the first draft under the present brief, so that a workflow which starts again finds that draft."""
    return f"v{run.state.revisions + 1}"


async def write(
    run: RunWorkflow[Any], planner: RunActivity[In, list[int] | None], request: In, revisions: int
) -> bool:
    """Saves a draft under the request's key, or raises the reason why it cannot.

    The calls of one wave are made side by side, and each section is verified as it ends. Returns False if there is
    nothing to write from, or if a steer outdates the draft before it is whole.
    """
    return bool(await run.unless_outdated(revisions, _write(run, planner, request)))


async def _write(run: RunWorkflow[Any], planner: RunActivity[In, list[int] | None], request: In) -> bool:
    def batch(index: int) -> BatchInput:
        return BatchInput(run_id=run.run_id, key=request.key, index=index)

    async def begin() -> list[int] | None:
        """Each try of a single call plans anew, since a resume may have brought a model that needs several."""
        waves = await run.call_once(planner, request, "Plan the writing")
        if waves and len(waves) == 1:
            await run.wait_until_active()
            await run.call_once(write_sections, batch(0), "Write")
            return []
        return waves

    async def write_then_verify(index: int) -> None:
        if section := await run.call(
            write_sections, batch(index), f"Write, {index + 1} of {len(waves or [])}"
        ):
            await verify(run, section)

    spent = None
    try:
        if (waves := await run.retry_until_done(begin)) is None:
            return False
        for wave in sorted(set(waves)):
            due = [index for index, own in enumerate(waves) if own == wave]
            await each(
                due,
                write_then_verify,
                min(_SECTIONS_AT_ONCE, 2 * run.config.settings.max_concurrent_research_units),
            )
    except BudgetSpent as error:  # The sections that were paid for still stand.
        run.state.cap, spent = run.state.cap or str(error), error
    try:
        await run.call_store(
            join_sections, DraftInput(run_id=run.run_id, key=request.key), "Join the sections"
        )
    except StepFailed as error:
        raise spent or error from None
    return True
