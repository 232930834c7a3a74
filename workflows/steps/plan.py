"""The plan step: make the brief, with the user's answers if it needs them, and work steers into it."""

from contextlib import suppress
from typing import Any

from longdive.activities.research.plan import PlanInput, PlanResult
from longdive.activities.research.revise_brief import ReviseInput, revise_brief
from longdive.activities.research.survey import search_first, survey
from longdive.activities.runtime.context import ActivityInput
from longdive.activities.runtime.definition import RunActivity
from longdive.core.control import Clarification
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.core.runs import DOCUMENTS
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.run import RunWorkflow

_MAX_QUESTIONS = 3


async def look_around(run: RunWorkflow[Any]) -> None:
    """Lists the given documents and pages, and searches once, so that the plan is made with open eyes."""
    request = ActivityInput(run_id=run.run_id)
    await run.call(survey, request, "List the given documents and pages")
    if not run.state.finishing and set(run.config.backends) - {DOCUMENTS}:
        with suppress(Interrupted, StepFailed):
            await run.until_finish(run.call(search_first, request, "Search before planning"))


async def make_plan(run: RunWorkflow[Any], planner: RunActivity[PlanInput, PlanResult]) -> PlanResult:
    """Code plans if the user has said finish, or if no budget is left for a model."""
    state, asked = run.state, run.state.clarifications
    plan = None
    try:
        while not plan:
            may_ask = len(asked) < _MAX_QUESTIONS and all(item.answer for item in asked)
            may_ask &= run.config.settings.allow_clarification
            request = PlanInput(run_id=run.run_id, may_ask=may_ask, clarifications=asked)
            made = await run.until_finish(run.call(planner, request, "Plan"))
            if made.question:
                asked.append(Clarification(question=made.question, answer=await run.ask(made.question)))
            else:
                plan = made
    except (Interrupted, BudgetSpent) as error:
        state.cap = str(error)
    request = PlanInput(run_id=run.run_id, clarifications=asked, no_model=True)
    plan = plan or await run.call_store(planner, request, "Plan without a model")
    state.planned, state.revisions = True, plan.revisions
    return plan


async def revise_plan(
    run: RunWorkflow[Any],
    reviser: RunActivity[ReviseInput, PlanResult],
    request: ReviseInput,
    by_rules: RunActivity[ReviseInput, PlanResult] = revise_brief,
) -> PlanResult:
    """A steer that no model can work in is added to the brief as it was typed."""
    try:
        with run.within_limits():
            return await run.call_for_steer(reviser, request, "Work a steer into the brief")
    except StepFailed as error:
        await run.warn(f"steer/{request.steer.id}", f"A steer is added to the brief as it was typed: {error}")
    request.no_model = True
    return await run.call_store(by_rules, request, "Add a steer to the brief, without a model")


async def offer_checkpoint(run: RunWorkflow[Any], describe: RunActivity[ActivityInput, str]) -> None:
    while await offer_checkpoint_once(run, describe):
        pass


async def offer_checkpoint_once(run: RunWorkflow[Any], describe: RunActivity[ActivityInput, str]) -> bool:
    """Returns whether the user has steered, and is to be shown the outcome before the run goes on."""
    await run.wait_until_active()
    if not run.config.settings.enable_steering or run.state.finishing or run.state.cap:
        return False
    await run.checkpoint(await run.call_store(describe, ActivityInput(run_id=run.run_id), "Sum up"))
    return bool(run.state.checkpoint_owed)
