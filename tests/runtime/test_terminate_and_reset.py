"""A run outlives what an operator does to its workflows, and Temporal shows how it really ended."""

import asyncio
import uuid

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import WorkflowExecutionStatus as Shown

from longdive.activities.runtime.restarts import ensure_workflow, watch_queue
from longdive.core.runs import RunSetup
from longdive.workflows.researcher import Researcher
from tests.support.loopback import Response
from tests.support.runs import QUESTION, until

pytestmark = [pytest.mark.usefixtures("one_topic"), pytest.mark.slow]


async def handle_of(client, id):
    return (await client._session.temporal()).get_workflow_handle(id)


async def reset(client, id, to):
    temporal, handle = await client._session.temporal(), await handle_of(client, id)
    events = [event async for event in handle.fetch_history_events()]
    tasks = [event.event_id for event in events if event.HasField("workflow_task_completed_event_attributes")]
    request = ResetWorkflowExecutionRequest(
        namespace=temporal.namespace,
        workflow_execution=WorkflowExecution(workflow_id=id, run_id=(await handle.describe()).run_id),
        workflow_task_finish_event_id={
            "first": tasks[0],
            "middle": tasks[len(tasks) // 2],
            "last": tasks[-1],
        }[to],
        request_id=str(uuid.uuid4()),
        reason="To see what happens",
    )
    await temporal.workflow_service.reset_workflow_execution(request)


async def shown(client, id):
    """How Temporal shows the workflow, once it has closed."""
    handle = await handle_of(client, id)
    while not (description := await handle.describe()).close_time:
        await asyncio.sleep(0.05)
    return description.status


async def warnings(run):
    return [event.text async for event in run.events(follow=False) if event.kind == "warning"]


async def until_warned(run, times=1):
    while len(await warnings(run)) < times:
        await asyncio.sleep(0.05)


@pytest.mark.parametrize("deed", ["terminate", "first", "middle", "last"])
async def test_a_run_goes_on_after_its_workflow_is_terminated_or_reset(client, model, deed):
    gate = model.hold("read")
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: model.asked("read"))
    await (
        (await handle_of(client, run.id)).terminate() if deed == "terminate" else reset(client, run.id, deed)
    )
    await until_warned(run)
    gate.set()
    result = await run.result()

    assert (result.status, len(model.asked("plan")), len(model.answered("write"))) == ("complete", 1, 1)
    assert ("terminated" if deed == "terminate" else "reset") in (await warnings(run))[0]
    assert [await shown(client, id) for id in (run.id, f"{run.id}/round1-1")] == [Shown.COMPLETED] * 2


async def test_a_steer_that_waits_under_a_pause_outlives_a_terminate_in_a_team(client, model):
    gate = model.hold("read")
    async with client.serving():
        run = await client.start(QUESTION, mode="quick")
        await until(lambda: model.asked("read"))
        await run.pause()
        assert (await run.steer("Only Norway")).outcome == "applied"
        await (await handle_of(client, run.id)).terminate()
        await until_warned(run)
        gate.set()
        assert (await run.status()).waiting_for == "continue"
        result = await (await run.resume()).result()

    assert result.status == "complete"
    assert "Only Norway" in model.answered("write")[0].prompt


async def test_a_researcher_that_is_terminated_starts_again(client, model):
    gate = model.hold("read")
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: model.asked("read"))
    await (await handle_of(client, f"{run.id}/round1-1")).terminate()
    gate.set()

    assert ((await run.result()).status, len(model.asked("read"))) == ("complete", 1)


async def test_a_researcher_whose_code_raises_makes_the_run_wait(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Researcher, "_has_steps", lambda _: 1 / 0)
        run = await client.start(QUESTION, mode="quick")
        waiting = await run.result()
    assert waiting.waiting_for == "error" and "division by zero" in waiting.message

    assert (await (await run.resume()).result()).status == "complete"


async def test_a_run_that_is_terminated_again_and_again_waits(client):
    """No worker serves it, so none of its workflows gets anything done."""
    store, temporal = await client._session.store(), await client._session.temporal()
    id = uuid.uuid4().hex
    await ensure_workflow(temporal, store, store.runs.create(id, "quick", QUESTION, id, RunSetup()), 3)
    run, handle = await client.attach(id), await handle_of(client, id)
    watching = asyncio.create_task(watch_queue(temporal, store, id, 3))
    for _ in range(4):
        while (await handle.describe()).close_time:
            await asyncio.sleep(0.05)
        await handle.terminate()
    result = await run.result()
    watching.cancel()

    assert (result.waiting_for, len(await warnings(run))) == ("error", 3)
    assert "terminated in Temporal, again and again" in result.message
    await run.cancel()


async def test_temporal_shows_a_run_that_failed_as_failed(client, web):
    web.hooks.append(lambda _: Response("No.", 400))
    run = await client.start(QUESTION, mode="quick")

    assert ((await run.result()).status, await shown(client, run.id)) == ("failed", Shown.FAILED)


@pytest.mark.parametrize("by", ["command", "signal", "temporal"])
async def test_temporal_shows_a_run_that_was_cancelled_as_cancelled(client, model, by):
    model.hold("read")
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: model.asked("read"))
    handle = await handle_of(client, run.id)
    await {"command": run.cancel, "signal": lambda: handle.signal("cancel"), "temporal": handle.cancel}[by]()

    assert ((await run.result()).status, await shown(client, run.id)) == ("cancelled", Shown.CANCELED)


async def test_a_reset_after_the_end_changes_nothing(client, model):
    async with client.serving():
        before = await (run := await client.start(QUESTION, mode="quick")).result()
        await shown(client, run.id)
        calls = len(model.calls)
        await reset(client, run.id, "first")

        assert await shown(client, run.id) == Shown.COMPLETED
    assert ((await run.result()).report, len(model.calls)) == (before.report, calls)
