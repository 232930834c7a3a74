"""A prompt that keeps failing is sent five times at most, and whatever may have been billed is counted."""

import asyncio
import json
import time
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import update

from longdive.client.cli.format import status_lines
from longdive.core.errors import Refused, StepFailed, TransientError, UserActionRequired
from longdive.store.tables import calls
from tests.scripted_model import Fault, error
from tests.support.asking import Asker, worker_on
from tests.support.loopback import Response
from tests.support.runs import QUESTION

PRICES = {"input_price": 2, "output_price": 10}
BOTH_SDKS = pytest.mark.parametrize("name", ["openai:scripted", "anthropic:scripted"])


@pytest.fixture
async def asker(store, model, tmp_path):
    """Makes runs whose calls go straight to the scripted model."""
    urls = {"OPENAI_BASE_URL": f"{model.url}/v1", "ANTHROPIC_BASE_URL": model.url}
    async with worker_on(store, model.url, tmp_path, **urls) as services:
        store.runs.tick(services.worker_id, "queue", 10**6)
        yield lambda model="openai:scripted", **settings: Asker(services, model=model, **PRICES, **settings)


@pytest.fixture
def retry(monkeypatch):
    """Tries a step again as Temporal does, on a clock that skips the pauses. `retry.waited` adds them up."""

    async def retry(step):
        while True:
            try:
                return await step()
            except TransientError as failure:
                retry.waited += failure.retry_after_seconds or 0.2
                assert retry.waited < 1800, failure

    retry.waited, began, ticks = 0, time.time(), count()
    clock = type("Clock", (), {"time": lambda: began + retry.waited + next(ticks) / 1000})
    for module in ("activities.llm.resending", "store.ledger"):
        monkeypatch.setattr(f"longdive.{module}.time", clock)
    return retry


def about(word, model):
    return [call for call in model.calls if word in call.prompt]


def fail_on(word, model, fault):
    model.on("*", lambda call, _: fault if word in call.prompt else None)


@BOTH_SDKS
@pytest.mark.parametrize(
    "fault", [Fault.GATEWAY_TIMEOUT, Fault.DROP, error(503, "busy")], ids=["504", "drop", "503"]
)
async def test_a_prompt_that_keeps_failing_is_sent_five_times_over_some_minutes(
    asker, model, retry, name, fault
):
    fail_on("ferry", model, fault)
    run = asker(name)
    for _ in range(2):
        with pytest.raises(UserActionRequired, match="sent 5 times"):
            await retry(lambda: run.ask("one"))

    usage = run.store.ledger.usage([run.id])[run.id]
    assert (len(about("ferry", model)), retry.waited > 120) == (5, True)
    assert usage.lost_attempts == (5 if isinstance(fault, Fault) else 0)
    assert usage.tokens >= sum(call.tokens for call in model.calls)


@pytest.mark.parametrize("status", [502, 503])
async def test_an_outage_is_polled_by_a_shared_probe_and_not_by_the_prompts(asker, model, retry, status):
    model.on("*", lambda *_: error(status, "down") if retry.waited < 180 else None)
    run, words = asker(), ["ferry", "bridge", "tunnel"]
    left = list(words)

    async def all_steps():
        for word in list(left):
            try:
                await run.ask(word, [word])
                left.remove(word)
            except TransientError as failure:
                assert str(status) in str(failure)
        if left:
            raise TransientError("Some are left.", retry_after_seconds=5)

    await retry(all_steps)
    assert [len(about(word, model)) for word in words] == [3, 3, 3]
    assert len(about("Reply with OK", model)) <= 16


async def test_rate_limits_are_waited_out_however_many_there_are(asker, model, retry, monkeypatch):
    limited = error(429, "rate_limit_exceeded", {"retry-after-ms": "1"})
    model.on("*", lambda *_: limited if len(model.calls) <= 6 else None)
    run = asker()
    monkeypatch.setattr(run.ctx.services.models, "turn", lambda _: asyncio.sleep(0))
    assert await retry(lambda: run.ask("one")) == "OK"


@pytest.mark.parametrize("fallback_works", [True, False])
async def test_the_fallback_has_the_last_two_sends(asker, model, retry, fallback_works):
    def fail(call, _):
        is_spared = fallback_works and call.request["model"] == "spare"
        return Fault.GATEWAY_TIMEOUT if "ferry" in call.prompt and not is_spared else None

    model.on("*", fail)
    run = asker(fallback_model="openai:spare")
    if fallback_works:
        assert await retry(lambda: run.ask("one")) == "OK"
    else:
        with pytest.raises(UserActionRequired, match="sent 5 times"):
            await retry(lambda: run.ask("one"))
    models = [call.request["model"] for call in about("ferry", model)]
    assert models == ["scripted"] * 3 + ["spare"] * (1 if fallback_works else 2)


async def test_a_text_that_always_fails_makes_the_run_wait_once_and_then_costs_only_itself(
    asker, model, retry
):
    fail_on("ferry", model, error(500, "broken"))
    run = asker()
    await run.ask("good", ["A bridge."])
    with pytest.raises(UserActionRequired, match="goes on without it"):
        await retry(lambda: run.ask("bad"))
    with run.store.database.write() as db:  # Its pauses were skipped, so its sends lie in the future.
        db.execute(update(calls).values(started_at=0))
    run.store.events.change_status(run.id, "again", "running")
    with pytest.raises(StepFailed, match="answers other prompts"):
        await retry(lambda: run.ask("bad"))
    assert len(about("ferry", model)) == 10


@BOTH_SDKS
async def test_a_gateways_503_may_have_been_billed(asker, model, retry, name):
    fail_on("ferry", model, Response("upstream connect error or disconnect/reset before headers", 503))
    run = asker(name)
    with pytest.raises(UserActionRequired, match="sent 5 times"):
        await retry(lambda: run.ask("one"))
    assert run.store.ledger.usage([run.id])[run.id].lost_attempts == 5


@BOTH_SDKS
@pytest.mark.parametrize(("blocked", "failure"), [("ferry", Refused), ("", UserActionRequired)])
async def test_a_403_is_the_keys_fault_only_if_a_harmless_prompt_gets_it_too(
    asker, model, name, blocked, failure
):
    fail_on(blocked, model, Response("<title>Blocked by rule 17</title>", 403))
    with pytest.raises(failure, match="Blocked by rule 17"):
        await asker(name).ask("one")


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
@pytest.mark.parametrize(
    ("name", "fault"), [("openai:scripted", Fault.GATEWAY_TIMEOUT), ("anthropic:scripted", Fault.DROP)]
)
async def test_a_gateway_that_loses_the_report_makes_the_run_wait_and_status_shows_the_bill(
    new_client, model, name, fault
):
    model.on("write", lambda *_: fault)
    client = new_client(ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="sk-ant-0123456789")
    run = await client.start(QUESTION, mode="quick", model=name, max_cost=1, outage_minutes=0.05, **PRICES)
    waiting = await run.result()

    def bill():
        return sum(2 * call.input_tokens + 10 * call.output_tokens for call in model.calls) / 1e6

    assert (waiting.waiting_for, len(model.asked("write")), waiting.usage.lost_attempts) == ("outage", 5, 5)
    assert "sent 5 times" in waiting.message and f"longdive resume {run.id}" in waiting.message
    assert bill() <= waiting.usage.cost_usd <= 1
    assert "counting 5 lost attempts at up to" in "\n".join(status_lines(await run.status()))
    if fault is Fault.DROP:
        assert (await (await run.resume()).result()).waiting_for == "outage"
        assert len(model.asked("write")) == 10
        model.hooks.pop()
        result = await (await run.resume()).result()
        assert result.status == "complete"
    else:
        await run.finish()
        result = await run.result()
        assert result.status == "partial" and len(model.asked("write")) <= 10
    costs = json.loads((Path(result.output_dir) / "cost_report.json").read_text())
    assert result.evidence
    assert bill() <= costs["cost_usd"] == pytest.approx(result.usage.cost_usd, abs=1e-5)
    assert costs["lost"]["calls"] == result.usage.lost_attempts


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_a_call_that_keeps_timing_out_waits_for_a_higher_limit(client, model):
    model.on("write", lambda *_: time.sleep(2))
    run = await client.start(QUESTION, mode="quick", model_timeout_seconds=1)
    waiting = await run.result()

    assert (waiting.status, len(model.asked("write"))) == ("waiting", 3)
    assert "--model-timeout-seconds" in waiting.message
    assert (await (await run.resume(model_timeout_seconds=60)).result()).status == "complete"
