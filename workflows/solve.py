"""A run of `solve`: understand the problem, investigate, solve it step by step, answer and check."""

from typing import Literal

from temporalio import workflow

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.research.revise_brief import ReviseInput
from longdive.activities.solve.answer import (
    SolutionInput,
    answer_problem,
    assemble_solution,
    ensure_solution,
    publish_solution,
)
from longdive.activities.solve.investigate import describe_solving, frame_problem, revise_problem
from longdive.activities.solve.plan import PlanBlocksInput, PlanBlocksResult, plan_blocks
from longdive.core.control import Command
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.core.runs import Status
from longdive.core.solve.types import InvestigationState, SolveState, SolveStepsState
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.investigation import Investigation
from longdive.workflows.solve_steps import SolveSteps
from longdive.workflows.steps.plan import make_plan, offer_checkpoint, offer_checkpoint_once, revise_plan
from longdive.workflows.steps.publish import publish, remember
from longdive.workflows.steps.verify import verify


@workflow.defn
class Solve(RunWorkflow[SolveState]):
    @workflow.init
    def __init__(self, state: SolveState) -> None:
        super().__init__(state)
        self._revisions = 0  # How many the brief had when the present plan was begun.
        self._unanswered = ""  # Why there is no short answer.

    @workflow.run
    async def run(self, state: SolveState) -> Status:
        return await self.run_with_control()

    async def execute(self) -> RunOutcome:
        if not self.state.planned:
            plan = await make_plan(self, frame_problem)
            self.state.finished_early = self.state.finishing and not plan.rounds
            if plan.topics:
                await offer_checkpoint(self, describe_solving)
            await self.wait_until_active()
            if (plan.topics or self.state.revisions) and not plan.rounds:  # No blocks are planned yet.
                await self._investigate()
        while not (key := await self._solve()):
            await self.renew_if_long()
        return await remember(self, await publish(self, publish_solution, key, self._unanswered))

    async def revise(self, steer: Command) -> None:
        await revise_plan(self, revise_problem, ReviseInput(run_id=self.run_id, steer=steer))

    async def _investigate(self) -> None:
        state = self.state
        child = InvestigationState(run_id=self.run_id, config=self.config, control=self.control)
        result = await self.run_child(
            Investigation.run,
            child,
            "investigation",
            "Investigate",
            lambda: "unfinished" if state.finishing else "",
        )
        state.cap, state.finished_early = state.cap or result.cap, state.finished_early or result.interrupted
        if result.failure:
            await self.warn(
                "investigation",
                f"The investigation ended early, because it failed: {result.failure}",
                gap="research_broke_off",
            )

    async def _solve(self) -> str | None:
        """The key of the draft, or None if a steer has outdated the plan. The next keeps the steps that still hold."""
        state = self.state
        await self.wait_until_active()
        revisions = self._revisions = state.revisions
        split = await self._plan()
        if await self.is_outdated(revisions):
            return None
        await self._solve_blocks(split)
        if await self.is_outdated(revisions):
            return None
        request, key = SolutionInput(run_id=self.run_id, approach=split.key, cap=state.cap), f"v{split.key}"
        await self.call_store(ensure_solution, request, "See that there is a solution")
        await self._answer(request)
        if await self.is_outdated(revisions):
            return None
        whole = await self.call_store(assemble_solution, request, "Put the steps together")
        await verify(self, key)
        if await self.is_outdated(revisions):
            return None
        state.finished_early |= state.finishing and not whole
        return key

    async def _plan(self) -> PlanBlocksResult:
        state, request = self.state, PlanBlocksInput(run_id=self.run_id)
        try:
            split = await self.until_finish(self.call(plan_blocks, request, "Plan the blocks"))
        except (Interrupted, BudgetSpent, StepFailed) as error:
            if isinstance(error, StepFailed):
                await self.warn(f"plan{state.revisions}", f"The problem is taken in one step: {error}")
            request.no_model = True
            return await self.call_store(plan_blocks, request, "Make the problem one step")
        if not state.plan_shown:
            state.plan_shown = not await offer_checkpoint_once(self, describe_solving)
        return split

    async def _solve_blocks(self, split: PlanBlocksResult) -> None:
        state = self.state

        def stop() -> Literal["", "stopped", "unfinished"]:
            return (
                "stopped" if state.revisions != self._revisions else "unfinished" if state.finishing else ""
            )

        child = SolveStepsState(
            run_id=self.run_id,
            config=self.config,
            control=self.control,
            approach=split.key,
            after=split.after,
            has_steps=split.has_steps,
        )
        result = await self.run_child(
            SolveSteps.run, child, f"solution-{split.key}", "Solve step by step", stop
        )
        state.cap = state.cap or result.cap
        if result.failure:
            await self.warn(f"solution{split.key}", f"Solving ends here, because it failed: {result.failure}")

    async def _answer(self, request: SolutionInput) -> None:
        self._unanswered = ""
        try:
            with self.within_limits():
                if self.config.settings.precision_answer:
                    await self.call(answer_problem, request, "Write the short answer")
        except StepFailed as error:
            self._unanswered = str(error)
