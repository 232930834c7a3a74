"""A research run, deep or quick: plan, research in rounds, write, verify and review."""

from temporalio import workflow

from longdive.activities.lifecycle import RunOutcome, describe_checkpoint
from longdive.activities.report.plan_draft import PlanDraftInput, plan_draft
from longdive.activities.report.plan_rewrite import PlanRewriteInput, plan_rewrite
from longdive.activities.report.publish import publish_report
from longdive.activities.report.review import ReviewReportInput, ReviewReportResult, review_report
from longdive.activities.research.plan import plan_run
from longdive.activities.runtime.definition import RunActivity
from longdive.core.control import Command
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.core.research.types import ResearchState
from longdive.core.run_kinds import RUN_KINDS
from longdive.core.runs import Status
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.plan import look_around, make_plan, offer_checkpoint
from longdive.workflows.steps.publish import publish, remember
from longdive.workflows.steps.research import research_topics, revise_topics, take_up
from longdive.workflows.steps.supervise import calculate_all, supervise_round
from longdive.workflows.steps.table import fill_rows
from longdive.workflows.steps.verify import verify
from longdive.workflows.steps.write import In, draft_key, write


@workflow.defn
class Research(RunWorkflow[ResearchState]):
    planner = plan_run

    @workflow.init
    def __init__(self, state: ResearchState) -> None:
        super().__init__(state)
        self._review = ReviewReportResult()

    @workflow.run
    async def run(self, state: ResearchState) -> Status:
        return await self.run_with_control()

    async def execute(self) -> RunOutcome:
        state = self.state
        if not state.planned:
            await self._plan()
        while True:
            await self._research()
            revisions = state.revisions
            await self._write()
            if state.draft and self.is_current(revisions):
                await verify(self, state.draft, self._ask_for_review)
            if not await self.is_outdated(revisions) and not self._takes_objections():
                break
        return await remember(self, await publish(self, publish_report, state.draft, self._review.failure))

    async def revise(self, steer: Command) -> None:
        await revise_topics(self, steer)

    async def _plan(self) -> None:
        await look_around(self)
        plan = await make_plan(self, self.planner)
        take_up(self, plan)
        await calculate_all(self, plan)
        await offer_checkpoint(self, describe_checkpoint)

    async def _research(self) -> None:
        while True:
            revisions = self.state.revisions
            if self.state.has_table:
                await fill_rows(self)
            while await self._has_open_topics():
                await research_topics(self)
                if RUN_KINDS[self.config.mode].supervised and await supervise_round(self):
                    await offer_checkpoint(self, describe_checkpoint)
                await self.renew_if_long()
            if not self.state.has_table or self.is_current(revisions):  # A steer may have opened rows.
                return

    async def _has_open_topics(self) -> bool:
        await self.wait_until_active()
        return bool(self.state.queue)

    async def _write(self) -> None:
        """Each brief gets a draft of its own, and a rewrite of it answers the review."""
        state, key = self.state, draft_key(self)
        if state.draft.partition(".")[0] != key:
            await self._draft(plan_draft, PlanDraftInput(run_id=self.run_id, key=key), "the last steer")
        elif state.rewrite_due:
            request = PlanRewriteInput(run_id=self.run_id, key=f"{state.draft}.rewrite", reviewed=state.draft)
            await self._draft(plan_rewrite, request, "the reviewer's objections")
        state.rewrite_due = False

    async def _draft(self, planner: RunActivity[In, list[int] | None], request: In, reason: str) -> None:
        """If it cannot be written, the last draft stands. With none, a spent budget still gives a digest."""
        state, revisions, resumes, key = self.state, self.state.revisions, self.state.resumes, request.key
        try:
            if await write(self, planner, request, revisions):
                state.draft = key
        except (StepFailed, BudgetSpent) as error:
            if state.draft:
                text = f"The report could not be revised for {reason}: {error}"
                await self.warn(key, text, gap=False if key.endswith(".rewrite") else "steer_unmet")
            elif isinstance(error, BudgetSpent):
                await self._draft(
                    plan_draft, PlanDraftInput(run_id=self.run_id, key=f"{key}.digest", digest=True), ""
                )
            elif state.resumes != resumes:  # It was planned for a model that a resume may have replaced.
                await self._draft(plan_draft, PlanDraftInput(run_id=self.run_id, key=f"{key}.again"), "")
            else:
                raise

    async def _ask_for_review(self) -> None:
        request = ReviewReportInput(run_id=self.run_id, key=self.state.draft, retry_count=self.state.retries)
        try:
            self._review = await self.call(review_report, request, "Review")
        except (BudgetSpent, StepFailed) as error:
            if isinstance(error, BudgetSpent):
                self.state.cap = self.state.cap or str(error)
            self._review = ReviewReportResult(failure=str(error))

    def _takes_objections(self) -> bool:
        """Queues the reviewer's topics, if it has objections and another pass is allowed."""
        state = self.state
        may_retry = state.retries < self.config.settings.max_retries and not (state.finishing or state.cap)
        if self._review.approved or not may_retry:
            return False
        state.retries, state.rewrite_due = state.retries + 1, True
        state.queue += self._review.topics
        return True
