"""`check`: read what a report cites, and judge each of its claims against that."""

import asyncio
import math
from contextlib import suppress

from temporalio import workflow

from longdive.activities.lifecycle import Ending
from longdive.activities.submissions import (
    PAGES_A_STEP,
    Concluding,
    Opening,
    count_references,
    publish_check,
    quote_references,
    read_references,
)
from longdive.activities.work import Request
from longdive.core.control import RunState
from longdive.core.errors import BudgetSpent
from longdive.core.runs import Status
from longdive.core.submissions import DOCKET
from longdive.workflows.checking import judge
from longdive.workflows.patience import Interrupted
from longdive.workflows.steered import Steered


@workflow.defn
class Check(Steered[RunState]):
    @workflow.init
    def __init__(self, state: RunState) -> None:
        super().__init__(state)

    @workflow.run
    async def run(self, state: RunState) -> Status:
        return await self.conduct()

    async def story(self) -> Ending:
        state, request = self.state, Request(run_id=self.run_id)
        state.planned = True
        references = await self.record(count_references, request, "Open the report")
        with suppress(Interrupted, BudgetSpent):  # The result names the links that were not tried.
            await self.unless(lambda: state.finishing, self._read(math.ceil(references / PAGES_A_STEP)))
        batches = await self.record(quote_references, request, "Find the best quotes for each claim")
        try:
            unjudged = await self.unless(lambda: state.finishing and batches, judge(self, DOCKET, batches))
        except Interrupted:
            unjudged = "the check was told to finish"
        self.closed = True
        return await self.record(publish_check, Concluding(run_id=self.run_id, unjudged=unjudged), "Publish")

    async def _read(self, steps: int) -> None:
        async def lane(first: int) -> None:
            for step in range(first, steps, 2):
                await self.do(read_references, Opening(run_id=self.run_id, step=step), "Read cited pages")

        await asyncio.gather(lane(0), lane(1))
