"""The supervise step: after a round of research, queue the next topics, or calculate from what was found."""

from longdive.activities.research.calculate import CalculateInput, calculate
from longdive.activities.research.plan import PlanResult
from longdive.activities.research.supervise import SuperviseInput, supervise
from longdive.core.errors import StepFailed
from longdive.core.research.types import ResearchState
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.parallel import each


async def supervise_round(run: RunWorkflow[ResearchState]) -> bool:
    """False if the run has no round left."""
    state = run.state
    if state.rounds >= run.config.settings.max_researcher_iterations or state.cap or state.retries:
        return False
    await run.wait_until_active()
    state.rounds, revisions = state.rounds + 1, state.revisions
    request = SuperviseInput(run_id=run.run_id, round=state.rounds, budget_share=state.budget_share)
    try:
        with run.within_limits():
            plan = await run.until_finish(run.call(supervise, request, f"Round {state.rounds}"))
            state.queue += plan.topics
            if run.is_current(revisions):
                await calculate_all(run, plan)
            else:  # They were chosen for a brief that is gone.
                state.dropped += [topic.id for topic in plan.topics]
    except StepFailed as error:
        text = f"Research ended early, because supervising failed: {error}"
        await run.warn(f"round{state.rounds}", text, gap="research_broke_off")
    return True


async def calculate_all(run: RunWorkflow[ResearchState], plan: PlanResult) -> None:
    async def one(index: int) -> None:
        request = CalculateInput(run_id=run.run_id, round=plan.rounds, index=index)
        await run.call(calculate, request, "Calculate")

    if plan.calculations:
        with run.within_limits():
            await run.until_finish(each(range(plan.calculations), one))
