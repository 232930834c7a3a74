"""Gives a run a new workflow, which goes on from the store, when its own is gone or cannot be used.

Both clients and workers do this. Each step can be repeated, so it is safe in two processes at once, and after a crash
half way.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.service import RPCError

from longdive.adapters.temporal.executions import (
    failure_of,
    is_outdated,
    newest_execution,
    signalled_commands,
    terminate_orphans,
    terminate_with_children,
    was_reset,
)
from longdive.adapters.temporal.start import start_run
from longdive.core.command_log import receipts
from longdive.core.control import Receipt
from longdive.core.errors import LongdiveError
from longdive.core.runs import Event, RunRecord
from longdive.core.text.sanitize import one_line
from longdive.store import Store

_RESTARTS_IN_A_ROW = 3
_WATCH_SECONDS, _SECONDS_A_RUN = 2, 0.05
_TIME_TO_START = timedelta(seconds=60)  # A client saves a run, then what it starts from, and then starts it.


async def ensure_workflow(client: Client, store: Store, run: RunRecord, heartbeat_seconds: float) -> None:
    """Sees that the run has an open workflow of this release."""
    execution = await newest_execution(client, run.id)
    if not await _is_usable(execution):
        await _replace(client, store, run, execution, heartbeat_seconds)


async def carry_over_queue(client: Client, store: Store, task_queue: str, heartbeat_seconds: float) -> None:
    """For a worker, before it takes its first task: it could not replay an earlier release's histories."""
    for run in await asyncio.to_thread(store.runs.unfinished_on, task_queue):
        try:
            if (execution := await newest_execution(client, run.id)) and await is_outdated(execution):
                await _retire(client, store, run, execution)
                if not _is_task(run):
                    await start_run(client, run, heartbeat_seconds)
        except RPCError as error:
            raise LongdiveError(
                f"Temporal did not let the worker take up {run.id} ({error.status.name}). Start it again."
            ) from None


async def watch_queue(client: Client, store: Store, task_queue: str, heartbeat_seconds: float) -> None:
    """For a worker, until it stops. A workflow that is terminated or lost cannot tell the store."""
    while True:
        await asyncio.sleep(_WATCH_SECONDS)
        with suppress(LongdiveError):
            for run in await asyncio.to_thread(store.runs.unfinished_on, task_queue):
                with suppress(RPCError, LongdiveError):
                    await _watch(client, store, run, heartbeat_seconds)
                await asyncio.sleep(_SECONDS_A_RUN)


async def _watch(client: Client, store: Store, run: RunRecord, heartbeat_seconds: float) -> None:
    def is_due() -> bool:
        now = store.runs.get(run.id)
        if now.finished or (now.waiting_for == "error" and store.events.after(run.id)[-1].kind == "waiting"):
            return False
        is_new = datetime.now(UTC) - now.created_at < _TIME_TO_START
        return bool(execution or not is_new or store.events.after(run.id, kinds=["started"]))

    if _is_task(run) or await _is_usable(execution := await newest_execution(client, run.id)):
        return
    if await asyncio.to_thread(is_due):
        how = await _what_happened(client, execution)
        if await asyncio.to_thread(_may_restart, store, run, execution, how):
            await _replace(client, store, run, execution, heartbeat_seconds)


def _is_task(run: RunRecord) -> bool:
    """An evaluation starts its tasks itself."""
    return run.evaluation not in (None, run.id)


async def _is_usable(execution: WorkflowExecutionDescription | None) -> bool:
    """One that was reset has gone back to a point which the store has left behind."""
    return bool(
        execution and not (execution.close_time or was_reset(execution) or await is_outdated(execution))
    )


async def _what_happened(client: Client, execution: WorkflowExecutionDescription | None) -> str:
    if not execution:
        return "Temporal has lost the run's workflow"
    if execution.status == WorkflowExecutionStatus.TERMINATED:
        return "The run's workflow was terminated in Temporal"
    if execution.status == WorkflowExecutionStatus.FAILED:
        return f"The run's workflow failed ({one_line(await failure_of(client, execution), 200)})"
    return f"The run's workflow {'was reset in Temporal' if was_reset(execution) else 'has closed'}"


def _may_restart(store: Store, run: RunRecord, old: WorkflowExecutionDescription | None, how: str) -> bool:
    """Says that it goes on, or makes it wait if the last workflows got nothing done."""
    events = store.events.after(run.id)
    own = f"restart/{old.run_id if old else len(events)}"
    in_a_row = takewhile(lambda event: "restart" in event.data, reversed(events))
    if sum(event.data["restart"] != own for event in in_a_row) >= _RESTARTS_IN_A_ROW:
        message = (
            f"{how}, again and again with no progress between. To go on, run `longdive resume {run.id}`."
        )
        store.events.change_status(run.id, f"{own}/waiting", "waiting", message, "error")
        return False
    text = f"{how}. The run goes on from what is saved; `longdive cancel {run.id}` ends it."
    store.events.add(run.id, own, Event(kind="warning", text=text, data={"restart": own}))
    return True


async def _replace(
    client: Client,
    store: Store,
    run: RunRecord,
    old: WorkflowExecutionDescription | None,
    heartbeat_seconds: float,
) -> None:
    if not await asyncio.to_thread(store.runs.unfinished, [run.id]):  # It may have ended just now.
        return
    # One that has completed has settled its commands, even if the store is from a backup and lacks them.
    if old and (old.status != WorkflowExecutionStatus.COMPLETED or await is_outdated(old)):
        await _retire(client, store, run, old)
    await start_run(client, run, heartbeat_seconds)


async def _retire(client: Client, store: Store, run: RunRecord, old: WorkflowExecutionDescription) -> None:
    """Ends the workflow, and saves the commands that only Temporal has."""

    def save() -> None:
        known = receipts(store.events.after(run.id, kinds=["command"]))
        for command in commands:
            if command.id not in known:
                store.events.add_receipt(run.id, Receipt(**command.model_dump(), outcome="queued"))

    if was_reset(old):
        await terminate_orphans(client, old)
    await terminate_with_children(client, old)
    # Older signals were for a deleted run that had the same id.
    commands = await signalled_commands(client, old, since=run.created_at)
    await asyncio.to_thread(save)
