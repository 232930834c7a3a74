"""The table step: a child workflow for each open row, as many at once as the settings allow."""

from functools import partial
from typing import Literal

from longdive.activities.report.write import DraftInput
from longdive.activities.research.revise_brief import ReviseInput
from longdive.activities.table.preview import PREVIEW_ROWS, describe_preview
from longdive.activities.table.revise import revise_table
from longdive.activities.table.rows import OpenRowsInput, list_open_rows
from longdive.activities.table.settle import SettleRowInput, settle_row
from longdive.activities.table.summary import plan_summary
from longdive.core.control import Command
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.core.research.types import ResearchState
from longdive.core.table.readings import RowState
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.parallel import each
from longdive.workflows.steps.plan import offer_checkpoint_once, revise_plan
from longdive.workflows.steps.verify import verify
from longdive.workflows.steps.write import draft_key, write
from longdive.workflows.table_row import TableRow

# Only between two batches can the run continue as new, since that would end its children.
_ROWS_A_BATCH = 100


async def preview_rows(run: RunWorkflow[ResearchState]) -> bool:
    """With `enable_steering`, fills the first rows and waits for the user. False if they are to be shown again."""
    if not run.config.settings.enable_steering or run.state.previewed:
        return True
    await fill_rows(run, first=PREVIEW_ROWS)
    run.state.previewed = not await offer_checkpoint_once(run, describe_preview)
    return run.state.previewed


async def fill_rows(run: RunWorkflow[ResearchState], first: int | None = None) -> None:
    """The store says which rows are open, so a steer may add rows or columns at any time."""
    state, rows = run.state, list[str]()
    while True:
        # After a crash, a worker must replay the history within one task's time, and each child is slow to replay.
        await run.renew_if_long(is_long=len(rows) == _ROWS_A_BATCH)
        request = OpenRowsInput(run_id=run.run_id, most=_ROWS_A_BATCH, first=first)
        rows = await run.call_store(list_open_rows, request, "List the open rows")
        state.finished_early |= state.finishing and bool(rows)
        if not rows or state.finishing or state.cap:
            return
        await each(rows, partial(_fill, run), run.config.settings.max_concurrent_research_units)


async def revise_rows(run: RunWorkflow[ResearchState], steer: Command) -> None:
    plan = await revise_plan(run, revise_table, ReviseInput(run_id=run.run_id, steer=steer), revise_table)
    run.state.removed_rows = plan.removed_rows
    run.state.queue[:0] = plan.topics


async def sum_up(run: RunWorkflow[ResearchState], revisions: int) -> str:
    """The key of the checked summary. The table is published without one if need be."""
    key = draft_key(run)
    try:
        if not await write(run, plan_summary, DraftInput(run_id=run.run_id, key=key), revisions):
            return ""
    except BudgetSpent as error:
        run.state.cap = run.state.cap or str(error)
        return ""
    except StepFailed as error:
        await run.warn(key, f"The table's summary could not be written: {error}", gap="summary_lost")
        return ""
    await verify(run, key)
    return key


async def _fill(run: RunWorkflow[ResearchState], row: str) -> None:
    state = run.state

    def stop() -> Literal["", "stopped", "unfinished"]:
        return "stopped" if row in state.removed_rows else "unfinished" if state.finishing else ""

    await run.wait_until_active()
    if stop() or state.cap:
        return
    child = RowState(run_id=run.run_id, config=run.config, control=run.control, row=row)
    try:
        cap = await run.run_child(TableRow.run, child, row, "Fill a row", stop)
        state.cap = state.cap or cap
        state.finished_early |= state.finishing
    except StepFailed as error:
        lost = SettleRowInput(
            run_id=run.run_id, row=row, ending="lost", reason=str(error), unjudged=str(error)
        )
        await run.call_store(settle_row, lost, "Give a row up")
