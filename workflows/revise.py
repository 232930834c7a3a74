"""A revision: find only what an instruction needs and the notes lack, then write only the sections concerned."""

from temporalio import workflow

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.report.write import DraftInput
from longdive.activities.research.revise_brief import ReviseInput
from longdive.activities.revise.calculate import RecalculateInput, calculate_for_revision, count_calculations
from longdive.activities.revise.plan import (
    describe_revision,
    plan_revision,
    seeks_rows,
    steer_revision,
)
from longdive.activities.revise.plan_writing import plan_revised_draft
from longdive.activities.revise.publish import publish_revision
from longdive.activities.runtime.context import ActivityInput
from longdive.core.control import Command
from longdive.core.research.types import ResearchState
from longdive.core.runs import Status
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.discover import discover_rows
from longdive.workflows.steps.parallel import each
from longdive.workflows.steps.plan import look_around, make_plan, offer_checkpoint, revise_plan
from longdive.workflows.steps.publish import publish, remember
from longdive.workflows.steps.research import research_topics, take_up
from longdive.workflows.steps.table import fill_rows
from longdive.workflows.steps.verify import verify
from longdive.workflows.steps.write import draft_key, write


@workflow.defn
class Revise(RunWorkflow[ResearchState]):
    """It has no review, since the user is its reviewer."""

    @workflow.init
    def __init__(self, state: ResearchState) -> None:
        super().__init__(state)

    @workflow.run
    async def run(self, state: ResearchState) -> Status:
        return await self.run_with_control()

    async def execute(self) -> RunOutcome:
        if not self.state.planned:
            await look_around(self)
            take_up(self, await make_plan(self, plan_revision))
            await offer_checkpoint(self, describe_revision)
        while True:
            await self.wait_until_active()
            revisions, key = self.state.revisions, draft_key(self)
            await self._find_what_is_lacking()
            if await self.is_outdated(revisions):
                continue
            if await write(self, plan_revised_draft, DraftInput(run_id=self.run_id, key=key), revisions):
                await verify(self, key)
            if not await self.is_outdated(revisions):
                return await remember(self, await publish(self, publish_revision, key))

    async def revise(self, steer: Command) -> None:
        request = ReviseInput(run_id=self.run_id, steer=steer)
        plan = await revise_plan(self, steer_revision, request, steer_revision)
        self.state.removed_rows = plan.removed_rows
        self.state.queue[:0] = plan.topics

    async def _find_what_is_lacking(self) -> None:
        async def calculate(index: int) -> None:
            await self.call(
                calculate_for_revision, RecalculateInput(run_id=self.run_id, index=index), "Calculate"
            )

        request = ActivityInput(run_id=self.run_id)
        discovers = await self.call_store(seeks_rows, request, "Read the plan")
        await (discover_rows if discovers else research_topics)(self)
        if self.state.has_table:
            await fill_rows(self)
        if count := await self.call_store(count_calculations, request, "List the calculations"):
            with self.within_limits():
                await self.until_finish(each(range(count), calculate))
