"""Removes a run's workflows from Temporal."""

import asyncio
import sqlite3
import time
from contextlib import closing, suppress

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import Client
from temporalio.service import RPCError

from longdive.adapters.temporal.encryption import ENCRYPTED
from longdive.adapters.temporal.executions import children_query, newest_execution, unless_gone
from longdive.adapters.temporal.server import server_folder
from longdive.core.config import Config


async def delete_workflows(client: Client, run_id: str, *, wait_seconds: float) -> bool:
    """Every history of a run, of its children and of its tasks. False if Temporal is still at it after the wait."""
    deadline, asked = time.monotonic() + wait_seconds, set[str]()
    while left := await _executions(client, run_id, f"WorkflowId = '{run_id}' OR {children_query(run_id)}"):
        for temporal_run_id in left.keys() - asked:
            execution = WorkflowExecution(workflow_id=left[temporal_run_id], run_id=temporal_run_id)
            request = DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
            with unless_gone():
                await client.workflow_service.delete_workflow_execution(request)
        asked |= left.keys()
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.05)
    return True


async def has_plain_history(client: Client, run_id: str) -> bool:
    """Whether the run's workflow was started without encryption."""
    with suppress(RPCError):
        first = await anext(client.get_workflow_handle(run_id).fetch_history_events(page_size=1))
        given = first.workflow_execution_started_event_attributes.input.payloads
        return any(payload.metadata["encoding"] != ENCRYPTED for payload in given)
    return False


def erase_remains(config: Config, *, rewrite: bool) -> None:
    """Of deleted histories, in the local server's write-ahead log and, with `rewrite`, in its file's free space."""
    database = f"{(server_folder(config) / 'temporal.db').as_uri()}?mode=rw"
    with closing(sqlite3.connect(database, uri=True, timeout=30)) as db:
        if rewrite:  # The server waits meanwhile, so this is not done for what is encrypted anyway.
            db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


async def _executions(client: Client, run_id: str, query: str) -> dict[str, str]:
    """Workflow ids by Temporal's id of each history. Its list lags, so the newest is also asked for by name."""
    listed = [one async for one in client.list_workflows(query)]
    # SQLite compares prefixes whatever their case.
    found = {one.run_id: one.id for one in listed if one.id.startswith(run_id)}
    if newest := await newest_execution(client, run_id):
        found[newest.run_id] = run_id
    return found
