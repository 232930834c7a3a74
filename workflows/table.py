"""An evidence table: plan its columns and rows, fill each row, and sum the table up."""

from temporalio import workflow

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.table.plan import plan_table
from longdive.activities.table.publish import publish_table
from longdive.core.control import Command
from longdive.core.research.types import ResearchState
from longdive.core.runs import Status
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.discover import discover_rows
from longdive.workflows.steps.plan import look_around, make_plan
from longdive.workflows.steps.publish import publish, remember
from longdive.workflows.steps.research import take_up
from longdive.workflows.steps.table import fill_rows, preview_rows, revise_rows, sum_up


@workflow.defn
class Table(RunWorkflow[ResearchState]):
    @workflow.init
    def __init__(self, state: ResearchState) -> None:
        super().__init__(state)

    @workflow.run
    async def run(self, state: ResearchState) -> Status:
        return await self.run_with_control()

    async def execute(self) -> RunOutcome:
        if not self.state.planned:
            await look_around(self)
            take_up(self, await make_plan(self, plan_table))
        while True:
            await self.wait_until_active()
            revisions = self.state.revisions
            await discover_rows(self)
            if not await preview_rows(self):
                continue
            await fill_rows(self)
            if await self.is_outdated(revisions):
                continue
            summary = await sum_up(self, revisions)
            if not await self.is_outdated(revisions):
                return await remember(self, await publish(self, publish_table, summary))

    async def revise(self, steer: Command) -> None:
        await revise_rows(self, steer)
