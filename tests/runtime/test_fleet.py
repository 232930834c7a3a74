"""Workers of one queue that differ in their keys, or are told to stop."""

import os
import socket
import threading
from contextlib import AsyncExitStack

import pytest
import yaml

from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.hand_back import unless_handed_back
from longdive.core.control import SHARED_QUEUE
from longdive.core.errors import UserActionRequired
from longdive.core.settings.deployment import Deployment
from tests.runtime.test_faults import paid_once
from tests.scripted_model import error
from tests.store.test_store import start
from tests.support.asking import worker_on
from tests.support.runs import QUESTION, until
from tests.support.team import ROOT, Team

slow = pytest.mark.slow
REJECTED = UserActionRequired("OpenAI rejected the key.", need="key")


@pytest.fixture
async def pair(store, tmp_path):
    """The steps of two live workers for one run."""
    start(store, "run", queue=SHARED_QUEUE)
    async with AsyncExitStack() as stack:
        steps = []
        for _ in range(2):
            services = await stack.enter_async_context(worker_on(store, "http://127.0.0.1", tmp_path))
            store.runs.tick(services.worker_id, SHARED_QUEUE, 600)
            steps.append(RunContext(services, ActivityInput(run_id="run")))
        yield steps


async def test_a_run_waits_only_when_every_worker_has_failed_since_it_last_went_on(store, pair):
    one, other = pair
    name = f"{socket.gethostname()} (process {os.getpid()})"
    for _ in range(2):
        assert unless_handed_back(one, REJECTED) is None
    [said] = store.events.after("run", kinds=["warning"])
    assert said.text.startswith(f"On the worker {name}: OpenAI rejected the key.")

    waits = unless_handed_back(other, REJECTED)
    assert (str(waits), waits.need) == (f"On the workers {name}, {name}: {REJECTED}", "key")
    store.events.change_status("run", "resume", "running")
    assert unless_handed_back(other, REJECTED) is None


async def test_no_step_is_left_to_a_worker_that_is_stopping_or_for_a_fault_of_the_run(store, pair):
    one, other = pair
    outage = UserActionRequired("It is down.", need="outage")
    assert unless_handed_back(one, outage) is outage
    store.runs.tick(other.services.worker_id, SHARED_QUEUE, 600, draining=True)
    assert unless_handed_back(one, REJECTED).need == "key"


@pytest.fixture
def team(tmp_path, model, web):
    with Team(tmp_path, f"sqlite:///{tmp_path}/store.db", model, web) as team:
        yield team


@slow
async def test_a_worker_with_a_wrong_key_is_named_and_the_other_does_the_run(team, model):
    model.on(
        "*", lambda call, _: error(401, "invalid_api_key") if "wrong" in str(call.http.headers) else None
    )
    wrong, right = team.worker(OPENAI_API_KEY="sk-wrong-key", LONGDIVE_LOG_FORMAT="json"), team.worker()
    name = f"{socket.gethostname()} (process {wrong.serving().process.pid})"
    right.serving()
    async with team.client() as client:
        run = await client.start(QUESTION, mode="quick", out=False)
        assert (await run.result()).status == "complete"
        events = [event async for event in run.events()]
        assert len(model.answered()) < len(model.calls)
        assert paid_once(model)
        assert [event.kind for event in events if name in event.text or event.kind == "waiting"] == [
            "warning"
        ]
        assert wrong.said.count("rejected the key") == 1

        right.process.terminate()
        right.process.wait()
        alone = await (await client.start(QUESTION, mode="quick", out=False)).result()
        assert (alone.waiting_for, name in alone.message) == ("key", True)


@slow
@pytest.mark.usefixtures("one_topic")
@pytest.mark.parametrize("drain_seconds", [None, 0.5])
async def test_a_stopping_worker_lets_a_long_reply_end_unless_it_is_given_a_limit(team, model, drain_seconds):
    """The reply streams for longer than any silence that a call is allowed."""
    respond, enough, sent = model.respond, threading.Event(), []
    model.gates.append(enough)

    def word_by_word(events):
        for event in events:
            yield event + b"\n\n"
            sent.append(enough.wait(0.1))

    def slowly(request):
        response = respond(request)
        if model.calls and model.calls[-1].kind == "write" and model.calls[-1].http is request:
            response.body = word_by_word(response.body.split(b"\n\n")[:-1])
        return response

    model.respond, model.chars_a_chunk = slowly, 1
    limit = {"LONGDIVE_DRAIN_SECONDS": str(drain_seconds)} if drain_seconds else {}
    old = team.worker(**limit)
    async with team.client() as client:
        run = await client.start(QUESTION, mode="quick", out=False, model_timeout_seconds=4)
        await until(lambda: sent)
        old.process.terminate()
        team.worker()
        await until(lambda: old.process.poll() is not None or (len(sent) > 60 and not drain_seconds))
        assert (old.process.poll() is not None) == bool(drain_seconds)
        enough.set()

        assert (await run.result()).status == "complete"
    assert old.process.wait() == 0
    assert len(model.asked("write")) == (2 if drain_seconds else 1)


def test_compose_waits_as_long_as_the_manual_says():
    grace = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["worker"][
        "stop_grace_period"
    ]
    assert f"`stop_grace_period: {grace}`" in (ROOT / "docs/deploy.md").read_text()
    assert Deployment().drain_seconds is None
