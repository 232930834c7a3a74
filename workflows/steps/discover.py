"""The discover step: researchers list a table's rows until searches find no new ones."""

from longdive.activities.runtime.context import ActivityInput
from longdive.activities.table.discover import add_found_rows, budget_discovery
from longdive.activities.table.merge_candidates import MergeInput, merge_candidates
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.core.research.types import ResearchState
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.research import research_topics
from longdive.workflows.steps.supervise import supervise_round


async def discover_rows(run: RunWorkflow[ResearchState]) -> None:
    """Runs the queued topics, which `with_discovery` makes, and adds a row for each new thing in the notes.

    It does nothing for a table whose rows are not to be found, and may be called again after any steer.
    """
    state, request = run.state, ActivityInput(run_id=run.run_id)
    while state.queue or not state.discovered:
        state.discovered = False
        await run.renew_if_long()
        if (share := await run.call_store(budget_discovery, request, "Keep budget for the rows")) is None:
            return
        cap = await _search(run, share) if state.queue else ""
        if not state.queue:
            await _merge(run)
            if await run.call_store(add_found_rows, request, "Add the rows that were found"):
                state.earlier_cap = ""  # If the rows cannot be paid for either, they will say so.
            else:
                state.cap = state.cap or cap
            state.discovered = True
            await run.wait_until_active()


async def _search(run: RunWorkflow[ResearchState], share: float) -> str:
    """One round. Returns the cap whose share it has spent, if any: the rest of that is still there for the rows."""
    state, was_capped = run.state, bool(run.state.cap)
    state.budget_share = share
    await research_topics(run)
    await supervise_round(run)
    state.budget_share, cap = 1, state.cap
    if not was_capped:
        state.cap = ""
    return cap


async def _merge(run: RunWorkflow[ResearchState]) -> None:
    request = MergeInput(run_id=run.run_id)
    try:
        while await run.call(merge_candidates, request, "Merge the candidates"):
            pass
    except (BudgetSpent, StepFailed) as error:
        request.failure = str(error)
        await run.call_store(merge_candidates, request, "Merge the candidates, without a model")
