"""Looks at a run's workflow, and ends one that is to be replaced."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import get_args

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowFailureError
from temporalio.service import RPCError, RPCStatusCode

from longdive.core.control import WORKFLOW_VERSION, Command, CommandName, read_signal
from longdive.core.runs import TASK_MARK

_REPLACED = "The run goes on in a new workflow."


@contextmanager
def unless_gone() -> Iterator[None]:
    """Passes over Temporal's word that the workflow has closed or does not exist."""
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


async def newest_execution(client: Client, workflow_id: str) -> WorkflowExecutionDescription | None:
    with unless_gone():
        return await client.get_workflow_handle(workflow_id).describe()
    return None


async def is_outdated(execution: WorkflowExecutionDescription) -> bool:
    return int(await execution.memo_value("version", 0)) < WORKFLOW_VERSION


def was_reset(execution: WorkflowExecutionDescription) -> bool:
    return execution.raw_description.workflow_extended_info.HasField("last_reset_time")


async def failure_of(client: Client, execution: WorkflowExecutionDescription) -> str:
    try:
        await client.get_workflow_handle(execution.id, run_id=execution.run_id).result(follow_runs=False)
    except WorkflowFailureError as error:
        return str(error.cause)
    return ""


def children_query(run_id: str) -> str:
    """For Temporal's list: a run's researchers and rows, and an evaluation's tasks."""
    return " OR ".join(f"WorkflowId STARTS_WITH '{run_id}{mark}'" for mark in ("/", TASK_MARK))


async def terminate_orphans(client: Client, reset: WorkflowExecutionDescription) -> None:
    """A reset leaves children running, of which the workflow that it made may know nothing."""
    running = client.list_workflows(f"({children_query(reset.id)}) AND ExecutionStatus = 'Running'")
    children = [child async for child in running if child.parent_id == reset.id]
    newest = await newest_execution(client, reset.id)
    if newest and newest.run_id == reset.run_id:  # Or they are those of its successor.
        for child in children:
            with unless_gone():
                await client.get_workflow_handle(child.id, run_id=child.run_id).terminate(reason=_REPLACED)


async def terminate_with_children(client: Client, execution: WorkflowExecutionDescription) -> None:
    """Spares any later execution of the same id, which another process may have started by now.

    Temporal would end the children too, but only after a while, and their successors need their ids.
    """
    handle = client.get_workflow_handle(execution.id, run_id=execution.run_id)
    with unless_gone():  # The parent goes first, or it could record a child as lost.
        await handle.terminate(reason=_REPLACED)
    for pending in execution.raw_description.pending_children:
        child = await newest_execution(client, pending.workflow_id)
        if child and child.parent_run_id == execution.run_id:
            await terminate_with_children(client, child)


async def signalled_commands(
    client: Client, execution: WorkflowExecutionDescription, since: datetime
) -> list[Command]:
    """The commands in a history, but for those without an id that a worker has seen, and has given one."""
    commands, unseen = list[Command](), set[str]()
    handle = client.get_workflow_handle(execution.id, run_id=execution.run_id)
    async for event in handle.fetch_history_events():
        signal = event.workflow_execution_signaled_event_attributes
        if event.HasField("workflow_task_completed_event_attributes"):
            commands, unseen = [command for command in commands if command.id not in unseen], set()
        for name in get_args(CommandName):
            if name == signal.signal_name and event.event_time.ToDatetime(UTC) >= since:
                unseen.add(default_id := f"{execution.run_id}/{event.event_id}")
                with suppress(Exception):  # A worker too drops a signal that it cannot decode.
                    payloads = await client.data_converter.decode(signal.input.payloads)
                    commands.append(read_signal(name, next(iter(payloads), None), default_id))
    return commands
