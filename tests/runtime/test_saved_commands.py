"""Nothing that a run's user has said lives only in Temporal."""

import pytest
from temporalio.client import WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from longdive.adapters.temporal.connection import connect
from longdive.core.errors import LongdiveError
from longdive.core.runs import RunSetup
from tests.support.commands import asks_back
from tests.support.earlier_runs import one_topic
from tests.support.runs import QUESTION, until


async def test_a_command_that_was_saved_and_never_signalled_still_applies(client, model, monkeypatch):
    async def refuse(*_):
        raise RPCError("busy", RPCStatusCode.RESOURCE_EXHAUSTED, b"")

    one_topic(model)
    gate = model.hold("plan")
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: model.asked("plan"))
    with monkeypatch.context() as patch, pytest.raises(LongdiveError, match="The command is saved"):
        patch.setattr(WorkflowHandle, "signal", refuse)
        await run.steer("Only Norway")
    await run.pause()
    gate.set()
    await run.continue_()

    assert (await run.result()).brief.endswith("Only Norway")


@pytest.mark.slow
@pytest.mark.parametrize("answered", [False, True])
async def test_a_question_under_a_pause_outlives_its_workflow(new_client, model, answered):
    one_topic(model)
    asks_back(model)
    async with new_client() as first:
        run = await first.start(QUESTION, mode="quick")
        await run.result()
        await run.pause()
        if answered:
            await run.answer("Oslo")
    await (await connect(first.config)).get_workflow_handle(run.id).terminate()

    await (run := await new_client().attach(run.id)).continue_()
    if not answered:
        assert (await run.result()).message.startswith("For which house?")
        await run.answer("Oslo")
    assert (await run.result()).brief.endswith("(Oslo)")
    assert len(model.asked("plan")) == 2


def test_a_stored_setting_that_is_no_longer_known_is_ignored(store):
    known = {"max_results": 3, "agents": {"checker": {"model": "openai:small", "dropped": 1}}}
    setup = RunSetup.model_construct(settings=known | {"dropped": 1})
    run = store.runs.create("old", "deep", QUESTION, "queue", setup)

    assert (run.settings.max_results, run.setup.settings) == (
        3,
        known | {"agents": {"checker": {"model": "openai:small"}}},
    )
