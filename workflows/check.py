"""`check`: read what a report cites, and judge each of its claims against that."""

import math
from contextlib import suppress

from temporalio import workflow

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.runtime.context import ActivityInput
from longdive.activities.verification.external_report import (
    PAGES_A_STEP,
    ReadReferencesInput,
    count_references,
    publish_check,
    quote_references,
    read_references,
)
from longdive.core.control import RunState
from longdive.core.errors import BudgetSpent
from longdive.core.runs import Status
from longdive.core.verification.external.report import SUBMISSION
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.parallel import each
from longdive.workflows.steps.publish import publish
from longdive.workflows.steps.verify import judge


@workflow.defn
class Check(RunWorkflow[RunState]):
    @workflow.init
    def __init__(self, state: RunState) -> None:
        super().__init__(state)

    @workflow.run
    async def run(self, state: RunState) -> Status:
        return await self.run_with_control()

    async def execute(self) -> RunOutcome:
        state, request = self.state, ActivityInput(run_id=self.run_id)
        state.planned = True
        references = await self.call_store(count_references, request, "Open the report")
        with suppress(Interrupted, BudgetSpent):  # The result names the links that were not tried.
            await self.until_finish(each(range(math.ceil(references / PAGES_A_STEP)), self._read, 2))
        batches = await self.call_store(quote_references, request, "Find the best quotes for each claim")
        try:
            unjudged = await self.cancel_when(
                lambda: state.finishing and batches, judge(self, SUBMISSION, batches)
            )
        except Interrupted:
            unjudged = "the check was told to finish"
        return await publish(self, publish_check, SUBMISSION, unjudged)

    async def _read(self, step: int) -> None:
        await self.call(
            read_references, ReadReferencesInput(run_id=self.run_id, step=step), "Read cited pages"
        )
