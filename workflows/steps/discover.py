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

    It may be called again at any time, and does nothing for a table whose rows are not to be found.
    """
    state, request, cap = run.state, ActivityInput(run_id=run.run_id), run.state.cap
    while True:
        await run.wait_until_active()
        if (share := await run.call_store(budget_discovery, request, "Keep budget for the rows")) is None:
            return
        if state.queue:
            state.budget_share = share
            await research_topics(run)
            await supervise_round(run)
            state.budget_share = 1
        if not state.queue:
            await _merge(run)
            # What ended the search was its own share of a cap, so the rows have the rest.
            if await run.call_store(add_found_rows, request, "Add the rows that were found") and not cap:
                state.cap = state.earlier_cap = ""
            await run.wait_until_active()
            if not state.queue:
                return
        if not state.cap:
            await run.renew_if_long()


async def _merge(run: RunWorkflow[ResearchState]) -> None:
    request = MergeInput(run_id=run.run_id)
    try:
        while await run.call(merge_candidates, request, "Merge the candidates"):
            pass
    except (BudgetSpent, StepFailed):
        request.no_model = True
        await run.call_store(merge_candidates, request, "Merge the candidates, without a model")
