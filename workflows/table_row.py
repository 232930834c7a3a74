"""One row of a table: it reads its sources for all columns at once, then looks for the cells that are still empty."""

from contextlib import suppress

from temporalio import workflow

from longdive.activities.reading.list_parts import BatchOfPartsInput, ListPartsInput, list_parts, take_batch
from longdive.activities.research.search import StepInput
from longdive.activities.table.find_values import (
    choose_row_sections,
    find_values_in_part,
    find_values_in_passages,
)
from longdive.activities.table.next_search import plan_next_search
from longdive.activities.table.rows import RowInput, RowStart, start_row
from longdive.activities.table.settle import SettleRowInput, settle_row
from longdive.core.errors import BudgetSpent, RunOver, StepFailed
from longdive.core.table.readings import RowState
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.child import ChildWorkflow
from longdive.workflows.steps.gather import gather
from longdive.workflows.steps.read import Readers, read_parts

_READERS = Readers(find_values_in_passages, find_values_in_part, choose_row_sections)


@workflow.defn
class TableRow(ChildWorkflow):
    @workflow.init
    def __init__(self, state: RowState) -> None:
        super().__init__(state)

    @workflow.run
    async def run(self, state: RowState) -> str:
        """Returns the name of the cap that cut it short, if one did."""
        end = SettleRowInput(run_id=self.run_id, row=state.row)
        with suppress(RunOver):
            start = await self.call_store(
                start_row, RowInput(run_id=self.run_id, row=state.row), "Take up the row"
            )
            end.topic_id = start.topic_id
            try:
                await self.cancel_when(lambda: self.control.stop, self._read(start))
            except Interrupted:
                end.ending = self.control.stop or "unfinished"
            except BudgetSpent as error:
                end.ending, end.cap = "unfinished", str(error)
            except StepFailed as error:
                end.ending, end.reason = "lost", str(error)
            await self._settle(end)
        return end.cap

    async def _read(self, start: RowStart) -> None:
        def at(step: int) -> StepInput:
            return StepInput(run_id=self.run_id, topic_id=start.topic_id, step=step, until=start.until)

        if start.failure:
            raise StepFailed(start.failure)
        if start.recheck:
            await gather(self, at(0), start.recheck, start.backends, only_new=True, readers=_READERS)
        if start.reads_whole:
            await self._read_whole(at(0), [], in_order=start.in_order)
        for step in range(1, start.steps + 1):
            if step > self.config.settings.max_react_tool_calls:  # A resume has lowered it.
                return
            lead = await self.call_store(plan_next_search, at(step), "Look for the empty cells")
            if not (lead.more or lead.finds_sources):
                return
            if lead.more:
                await self._read_whole(at(step), lead.more, in_order=start.in_order)
            else:
                await gather(self, at(step), lead, start.backends, readers=_READERS)

    async def _read_whole(self, at: StepInput, sources: list[str], *, in_order: bool) -> None:
        """With no `sources`, it reads the row's own documents."""
        listing = ListPartsInput(**at.model_dump(), sources=sources)
        for number in range(await self.call(list_parts, listing, "Cut sources into parts")):
            request = BatchOfPartsInput(**at.model_dump(), number=number)
            batch = await self.call(take_batch, request, "Take the next parts")
            done = await read_parts(self, at, batch.parts, 1 if in_order else batch.at_once, _READERS)
            if done and all(part.failure for part in done):
                raise StepFailed(done[0].failure)

    async def _settle(self, end: SettleRowInput) -> None:
        try:
            await self.call(settle_row, end, "Judge the cells")
        except (BudgetSpent, StepFailed) as error:
            end.unjudged = str(error)
            end.cap = end.cap or (str(error) if isinstance(error, BudgetSpent) else "")
            await self.call_store(settle_row, end, "Settle the cells, without a judge")
