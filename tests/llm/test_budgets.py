"""A run keeps to its caps, and still delivers."""

import asyncio
import random
import sys
import time
from contextlib import suppress
from subprocess import DEVNULL

import pytest

from tests.support.runs import QUESTION, kill_server, process_variables, until
from tests.support.scripts.research import topic

PRICES = {"input_price": 2, "output_price": 10}


def plans(model, count):
    topics = [topic("heat pump", f"aspect{number}", 1) for number in range(count)]
    model.on("plan", lambda _, reply: reply | {"topics": topics})


def billed(model):
    """Tokens and dollars as the model's server counts them, for every call that reached it."""
    read = sum(call.chars // 4 for call in model.calls)
    written = sum(len(call.reply or "") // 4 for call in model.calls)
    return read + written, (read * PRICES["input_price"] + written * PRICES["output_price"]) / 1e6


@pytest.mark.slow
@pytest.mark.parametrize(("cap", "value"), [("max_tokens", 24_000), ("max_cost", 0.135)])
async def test_reaching_a_cap_gives_a_partial_report_that_says_so(client, model, cap, value):
    plans(model, 8)
    # The room that is kept is for a report of the length asked for, which the script would overrun.
    model.on("write", lambda _, reply: reply[: reply.rindex("].", 0, 2000) + 2])
    result = await (await client.start(QUESTION, report_words=300, **{cap: value}, **PRICES)).result()

    assert result.status == "partial"
    assert "budget" in result.gaps[0] and cap in result.message and cap not in result.report
    assert billed(model)[cap == "max_cost"] <= value
    assert len(model.answered("read")) > 2
    assert model.answered("write")
    assert model.answered("review")
    assert result.usage.cost_usd > 0


async def test_a_budget_that_pays_for_no_call_gives_a_digest(client, model):
    result = await (await client.start("survey of heat pump cases", max_tokens=100)).result()

    assert (result.status, model.calls) == ("partial", [])
    assert "budget could not pay" in result.report
    assert result.evidence


@pytest.mark.slow
async def test_a_call_that_only_reservations_block_waits_its_turn(client, model):
    plans(model, 5)
    result = await (await client.start(QUESTION, mode="quick", max_tokens=25_000, report_words=100)).result()
    store = await client._session.store()
    reads = [attempt for attempt in store.ledger.attempts(result.id) if attempt.stage == "summarization"]

    assert (result.status, len(reads)) == ("complete", 5)
    assert reads[-1].started_at > min(read.ended_at for read in reads)


@pytest.mark.slow
async def test_max_minutes_cuts_a_slow_call_and_leaves_time_to_write(client, model):
    plans(model, 1)
    model.hold("read", lambda call: "Already noted" in call.prompt)
    result = await (await client.start(QUESTION, max_minutes=0.25)).result()

    assert result.status == "partial"
    assert "max_minutes" in result.message
    assert result.sources


@pytest.mark.slow
async def test_a_stuck_researcher_does_not_hold_up_its_round(client, model):
    plans(model, 2)
    model.hold("read", lambda call: call.tag("topic").endswith("aspect0"))
    result = await (await client.start(QUESTION, mode="quick", researcher_minutes=0.06)).result()

    assert result.status == "partial"
    assert [researcher.state for researcher in result.researchers] == ["lost", "done"]
    assert "researcher_minutes" in result.message


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
async def test_no_budget_is_passed_by_twenty_researchers_under_kills(new_client, model, environment, seed):
    chance = random.Random(seed)
    cap, tokens = (
        chance.choice(["max_tokens", "max_cost"]),
        int(2000 * 2 ** (seed * 0.8 + chance.random() * 0.8)),
    )
    value = tokens if cap == "max_tokens" else tokens * 4e-6
    plans(model, 20)
    model.on("read", lambda *_: time.sleep(0.2))
    settings = {cap: value, "max_concurrent_research_units": 20, **PRICES}
    flags = [f"--{name.replace('_', '-')}={given}" for name, given in settings.items()]
    question, id = "survey of heat pump cases", f"sweep-{seed}"
    command = [f"{sys.prefix}/bin/longdive", "ask", question, "--id", id, *flags]
    client = new_client()
    for _ in range(2):
        calls = len(model.calls) + chance.randrange(1, 15)
        process = await asyncio.create_subprocess_exec(
            *command, env=process_variables(environment), stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
        )
        await until(lambda p=process, calls=calls: len(model.calls) >= calls or p.returncode is not None)
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
        if chance.random() < 0.3:
            kill_server(client.config)
    result = await (await (await client.attach(id)).resume()).result()

    assert billed(model)[cap == "max_cost"] <= value
    assert result.status in ("partial", "complete"), result.message
    assert result.evidence


@pytest.mark.usefixtures("one_topic")
@pytest.mark.slow
async def test_a_budget_raised_on_resume_lets_research_go_on(client, model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", a, 1) for a in "abc"]})
    model.on("revise_brief", lambda _, reply: reply | {"topics": [topic("heat pump", "grants", 1)]})
    gate = model.hold("write")
    run = await client.start(QUESTION, mode="quick", max_tokens=12_000, report_words=100)
    await until(lambda: model.asked("write"))
    await (await run.resume(max_tokens=500_000)).steer("Add grants")
    gate.set()
    result = await run.result()

    assert {researcher.title: researcher.state for researcher in result.researchers}["Grants"] == "done"
    assert "unfinished" in [researcher.state for researcher in result.researchers]
