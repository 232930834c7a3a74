"""A run of `solve`: understand the problem, investigate, solve it step by step, answer and check."""

from typing import Literal

from temporalio import workflow

from longdive.activities.concluding import (
    Delivering,
    answer_problem,
    assemble_solution,
    publish_solution,
    require_a_step,
)
from longdive.activities.investigating import Framed, describe_solving, frame_problem, revise_problem
from longdive.activities.lifecycle import Ending
from longdive.activities.planning import Planning, Revising, revise_brief
from longdive.activities.splitting import Split, Splitting, plan_blocks
from longdive.activities.work import Request
from longdive.core.control import Command
from longdive.core.errors import BudgetSpent, LocalError
from longdive.core.research import Clarification
from longdive.core.runs import Status
from longdive.core.solving import InvestigationState, SolutionState, SolveState
from longdive.workflows.checking import check_claims
from longdive.workflows.investigation import Investigation
from longdive.workflows.patience import Interrupted
from longdive.workflows.remembering import remember
from longdive.workflows.solution import Solution
from longdive.workflows.steered import ContinueAsNew, Steered

_MAX_QUESTIONS = 3


@workflow.defn
class Solve(Steered[SolveState]):
    @workflow.init
    def __init__(self, state: SolveState) -> None:
        super().__init__(state)
        self._revisions = 0  # How many the brief had when the present plan was begun.

    @workflow.run
    async def run(self, state: SolveState) -> Status:
        return await self.conduct()

    async def story(self) -> Ending:
        state = self.state
        if not state.planned:
            framed = await self._understand()
            if framed.asks:
                await self._checkpoint()
            await self.settled()
            if framed.asks or state.revisions:
                await self._investigate()
        while not (delivering := await self._solve()):
            if self.history_is_long:
                raise ContinueAsNew
        self.closed = True
        delivering.cap, delivering.finished_early = state.cap, state.finished_early
        ending = await self.record(publish_solution, delivering, "Number the citations and list the sources")
        return await remember(self, ending)

    async def revise(self, steer: Command) -> None:
        request = Revising(run_id=self.run_id, steer=steer)
        try:
            await self.do_for_steer(revise_problem, request, "Work a steer into the brief")
        except (LocalError, BudgetSpent):
            request.local = True
            await self.record(revise_brief, request, "Add a steer to the brief, without a model")

    async def _understand(self) -> Framed:
        state = self.state
        try:
            while (framed := await self.unless(lambda: state.finishing, self._frame())).question:
                answer = await self.ask(framed.question)
                state.clarifications.append(Clarification(question=framed.question, answer=answer))
        except (Interrupted, BudgetSpent) as error:
            state.cap, state.finished_early = str(error), state.finishing
            request = Planning(run_id=self.run_id, clarifications=state.clarifications, local=True)
            framed = await self.do(frame_problem, request, "Take the problem as it was asked")
        state.planned = True
        return framed

    async def _frame(self) -> Framed:
        asked = self.state.clarifications
        may_ask = len(asked) < _MAX_QUESTIONS and all(item.answer for item in asked)
        may_ask &= self.terms.settings.allow_clarification
        request = Planning(run_id=self.run_id, may_ask=may_ask, clarifications=asked)
        return await self.do(frame_problem, request, "Understand the problem")

    async def _investigate(self) -> None:
        state = self.state
        child = InvestigationState(run_id=self.run_id, terms=self.terms, directive=self.directive)
        halt = await self.run_child(
            Investigation.run,
            child,
            "investigation",
            "Investigate",
            lambda: "unfinished" if state.finishing else "",
        )
        state.cap, state.finished_early = state.cap or halt.cap, state.finished_early or halt.interrupted
        if halt.failure:
            await self.warn(
                "investigation", f"The investigation ended early, because it failed: {halt.failure}", gap=True
            )

    async def _solve(self) -> Delivering | None:
        """None if a steer has outdated the plan. The next one keeps the steps that still hold."""
        state = self.state
        await self.settled()
        self._revisions = state.revisions
        split = await self._plan()
        if await self._is_outdated():
            return None
        await self._solve_blocks(split)
        if await self._is_outdated():
            return None
        delivering = Delivering(run_id=self.run_id, approach=split.key, cap=state.cap)
        await self.record(require_a_step, delivering, "See that there is a solution")
        await self._answer(delivering)
        if await self._is_outdated():
            return None
        assembled = await self.record(assemble_solution, delivering, "Put the steps together")
        await check_claims(self, split.key)
        if await self._is_outdated():
            return None
        state.finished_early |= state.finishing and not assembled.whole
        return delivering

    async def _plan(self) -> Split:
        state, request = self.state, Splitting(run_id=self.run_id)
        try:
            split = await self.unless(lambda: state.finishing, self.do(plan_blocks, request, "Plan"))
        except (Interrupted, BudgetSpent, LocalError) as error:
            if isinstance(error, LocalError):
                await self.warn(f"plan{state.revisions}", f"The problem is taken in one step: {error}")
            request.local = True
            return await self.record(plan_blocks, request, "Make the problem one step")
        if not state.plan_shown:
            state.plan_shown = True
            await self._checkpoint()
        return split

    async def _solve_blocks(self, split: Split) -> None:
        state = self.state

        def stop() -> Literal["", "stopped", "unfinished"]:
            return (
                "stopped" if state.revisions != self._revisions else "unfinished" if state.finishing else ""
            )

        child = SolutionState(
            run_id=self.run_id,
            terms=self.terms,
            directive=self.directive,
            approach=split.key,
            after=split.after,
            has_steps=split.has_steps,
        )
        halt = await self.run_child(Solution.run, child, f"solution-{split.key}", "Solve step by step", stop)
        state.cap = state.cap or halt.cap
        if halt.failure:
            await self.warn(f"solution{split.key}", f"Solving ends here, because it failed: {halt.failure}")

    async def _answer(self, delivering: Delivering) -> None:
        try:
            if self.terms.settings.precision_answer:
                await self.do(answer_problem, delivering, "Write the short answer")
        except BudgetSpent as error:
            self.state.cap = self.state.cap or str(error)
        except LocalError as error:
            delivering.unanswered = str(error)

    async def _checkpoint(self) -> None:
        await self.settled()
        if self.terms.settings.enable_steering and not self.state.cap:
            await self.checkpoint(await self.record(describe_solving, Request(run_id=self.run_id), "Sum up"))

    async def _is_outdated(self) -> bool:
        await self.settled()
        return self.state.revisions != self._revisions
