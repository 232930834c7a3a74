"""Whole runs against a model and a web that misbehave."""

import asyncio
import json
import random
import threading
from collections import Counter
from pathlib import Path

import pytest
from temporalio import workflow
from temporalio.worker import Worker

from longdive.adapters.pages import Pages
from longdive.client.status import is_waiting_for_user
from longdive.core.control import WORKFLOW_MEMO
from tests.scripted_model import error
from tests.support.loopback import Response
from tests.support.runs import KEY, QUESTION, until
from tests.support.scripts.research import topic

SOON = {"retry-after-ms": "10"}


@pytest.fixture
def angles(model):
    """The topics that the model plans."""
    angles = ["cost"]
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", angle, 1) for angle in angles]})
    return angles


@pytest.fixture
def start(client, angles):
    return lambda **settings: client.start(QUESTION, mode="quick", **settings)


@pytest.fixture
def ask(start):
    async def ask(**settings):
        return await (await start(**settings)).result()

    return ask


def first(count, response):
    """A hook that spoils only so many calls."""
    left = iter(range(count))
    return lambda *_: None if next(left, None) is None else response


def paid(model):
    return Counter(call.kind for call in model.answered())


def paid_once(model):
    prompts = [call.system + call.prompt for call in model.answered() if call.kind != "other"]  # Not probes.
    return max(Counter(prompts).values()) == 1


def about_noise(call):
    return "noise" in call.tag("topic")


def is_written(result):
    return (Path(result.output_dir) / "report.md").exists()


@pytest.mark.slow
async def test_three_calls_in_ten_are_rate_limited_and_the_report_is_complete(client, model, angles):
    angles.append("noise")
    chance = random.Random(4)
    model.on("*", lambda *_: error(429, "rate_limit_exceeded", SOON) if chance.random() < 0.3 else None)
    run = await client.start(QUESTION)
    result = await run.result()

    assert (result.status, result.gaps) == ("complete", [])
    assert len(model.calls) > len(model.answered()) == result.usage.calls
    assert paid_once(model)
    assert any("limiting requests" in event.text for event in [event async for event in run.events()])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["read", "write"])
async def test_an_outage_is_waited_out(ask, model, kind):
    down = first(11, error(503, "overloaded", SOON))
    model.on("*", lambda *_: down() if model.asked(kind) else None)
    result = await ask()

    assert (result.status, result.gaps) == ("complete", [])
    assert "overloaded" not in result.report
    assert paid_once(model)


@pytest.mark.slow
async def test_a_long_outage_makes_the_run_wait_until_it_is_resumed(start, model):
    model.on("write", lambda *_: error(503, "overloaded", SOON))
    run = await start(outage_minutes=0.002)
    waiting = await run.result()

    assert (waiting.status, waiting.waiting_for, is_written(waiting)) == ("waiting", "outage", False)
    assert "503" in waiting.message
    assert f"longdive resume {run.id}" in waiting.message
    model.hooks.pop()
    result = await (await run.resume()).result()
    assert (result.status, is_written(result)) == ("complete", True)
    assert paid_once(model)


@pytest.mark.slow
async def test_search_that_is_unavailable_is_an_outage_and_not_a_lack_of_evidence(start, web):
    web.hooks.append(lambda _: Response("Down", 503))
    run = await start(outage_minutes=0.002)
    waiting = await run.result()

    assert (waiting.status, waiting.waiting_for) == ("waiting", "outage")
    web.hooks.clear()
    assert (await (await run.resume()).result()).status == "complete"


@pytest.mark.slow
async def test_credit_that_runs_out_makes_the_run_wait_and_calls_in_flight_are_kept(start, model, angles):
    angles.append("noise")
    gate = model.hold("read", lambda call: not about_noise(call))
    broke = model.hold("read", about_noise)
    model.on("read", lambda call, _: error(429, "insufficient_quota") if about_noise(call) else None)
    run = await start()
    await until(lambda: len(model.asked("read")) == 2)
    broke.set()
    waiting = await run.result()

    assert (waiting.status, waiting.waiting_for) == ("waiting", "credit")
    assert "no credit" in waiting.message
    again = await run.resume()  # Too early: nothing is fixed yet.
    gate.set()
    assert (await again.result()).waiting_for == "credit"
    model.hooks.pop()
    assert (await (await run.resume()).result()).status == "complete"
    assert (paid(model)["plan"], paid(model)["read"]) == (1, 2)


async def test_a_bad_key_makes_the_run_wait_and_a_resume_uses_the_new_one(start, new_client, model):
    respond = model.respond
    model.respond = lambda request: (
        error(401, "invalid_api_key") if KEY in request.headers["authorization"] else respond(request)
    )
    waiting = await (first_run := await start()).result()
    # Until its worker has seen the run wait and left, that worker would take the resume with the old key.
    await until(lambda: not first_run._session.task("host", waiting.id))

    posts = sum(request.method == "POST" for request in model.requests)
    assert (waiting.status, waiting.waiting_for, posts) == ("waiting", "key", 1)
    assert "OPENAI_API_KEY" in waiting.message
    run = await new_client(OPENAI_API_KEY="sk-second-0123456789").attach(waiting.id)
    assert (await (await run.resume()).result()).status == "complete"


async def test_closing_waits_for_what_is_being_loaded_ahead(start, client, model, monkeypatch):
    """A thread that is reading certificates when the process exits can crash it."""
    loading, loaded = threading.Event(), threading.Event()
    monkeypatch.setattr(Pages, "load", lambda _: (loading.set(), loaded.wait()))
    plan = model.hold("plan")
    model.on("plan", lambda *_: error(401, "invalid_api_key"))
    try:
        run = await start()
        await until(loading.is_set)
        plan.set()
        assert (await run.result()).waiting_for == "key"
        closed, _ = await asyncio.wait([closing := asyncio.create_task(client.close())], timeout=2)
    finally:
        loaded.set()
    await closing
    assert not closed


async def test_a_run_that_goes_on_while_it_is_looked_at_is_not_taken_for_waiting(
    ask, client, model, monkeypatch
):
    model.on("plan", lambda *_: error(429, "insufficient_quota"))
    waiting, store = await ask(), await client._session.store()
    await client.close()
    assert is_waiting_for_user(store, waiting.id)
    after = store.events.after

    def resumed_meanwhile(*arguments, **named):
        store.events.change_status(waiting.id, "meanwhile", "running")
        return after(*arguments, **named)

    monkeypatch.setattr(store.events, "after", resumed_meanwhile)
    assert not is_waiting_for_user(store, waiting.id)


@pytest.mark.slow
async def test_a_resume_with_another_model_keeps_what_the_first_one_did(start, model):
    model.on(
        "write",
        lambda call, _: error(429, "insufficient_quota") if call.request["model"] == "scripted" else None,
    )
    run = await start()
    assert (await run.result()).waiting_for == "credit"
    result = await (await run.resume(model="openai:other")).result()

    assert result.status == "complete"
    used = [(call.kind, call.request["model"]) for call in model.answered()]
    assert used[:3] == [("plan", "scripted"), ("read", "scripted"), ("write", "other")]
    assert {name for _, name in used[3:]} == {"other"}


@pytest.mark.slow
async def test_a_second_resume_keeps_the_model_that_the_first_one_chose(start, model):
    model.on("write", lambda *_: error(429, "insufficient_quota"))
    run = await start()
    await run.result()
    await (await run.resume(model="openai:other")).result()
    model.hooks.pop()
    await (await run.resume()).result()

    assert model.answered("write")[0].request["model"] == "other"


@pytest.mark.slow
async def test_what_the_model_invents_never_reaches_the_report(ask, model):
    invented = (
        "\n\nPumps saved 48,213,977 homes [E999]. See [the study](https://invented.example/study) [E1]."
        "\n\n![A chart](https://invented.example/chart.png) <img src='https://invented.example/pixel'>"
        "\n\n## Sources\n\n1. Fabricated Quarterly, https://invented.example/paper\n"
    )
    model.on("write", lambda _, reply: reply + invented)
    result = await ask()

    assert result.sources
    assert [
        text for text in ("48,213,977", "E999", "invented", "![", "Fabricated") if text in result.report
    ] == []
    assert result.report.count("## Sources") == 1


async def test_when_every_search_is_empty_nothing_is_written(ask, model, web):
    web.results = 0
    result = await ask()

    assert (result.status, is_written(result), model.asked("write")) == ("no_evidence", False, [])
    assert "heat pump cost overview" in result.message


@pytest.mark.slow
async def test_half_the_pages_are_dead_and_the_rest_give_a_report(start, web):
    web.results = 6
    deaths = {"1": Response("Gone", 404), "3": Response("Oops", 500), "5": Response(iter([]))}
    web.hooks.append(lambda request: deaths.get(request.path.removeprefix("/page/")[0]))
    run = await start(max_results=6)
    result = await run.result()

    assert result.status == "complete"
    pages = {source.n: source.title[-1] for source in result.sources}
    assert set(pages.values()) - set(deaths)
    # A dead page is kept as its search snippet, never as its error page.
    assert all(
        item.quote.startswith("A short look") for item in result.evidence if pages[item.source] in deaths
    )
    [opened] = [event async for event in run.events() if event.kind == "pages"]
    assert opened.text.endswith("3 pages could not be read")


@pytest.mark.parametrize(
    ("status", "cause"), [(406, "HTTP 406"), (500, "answers other prompts"), (None, "sent 3 times")]
)
@pytest.mark.slow
async def test_a_topic_that_fails_is_named_as_a_gap(start, model, angles, status, cause):
    angles.append("noise")
    if status:
        model.on("read", lambda call, _: error(status, "broken", SOON) if about_noise(call) else None)
    else:
        model.hold("read", about_noise)
    run = await start(model_timeout_seconds=60 if status else 1, outage_minutes=0.15)
    if status != 406:
        assert (await run.result()).waiting_for == "outage"
        await run.resume()
    result = await run.result()

    assert result.status == "partial"
    [gap] = result.gaps
    assert "Noise" in gap
    assert cause in result.message and cause not in result.report
    assert "Noise" in result.report.partition("## Background")[0]
    assert result.sources


@pytest.mark.parametrize("kind", ["plan", "write"])
@pytest.mark.slow
async def test_a_run_that_cannot_plan_or_write_fails_and_keeps_its_notes(ask, model, kind):
    model.on(kind, lambda *_: error(406, "broken"))
    result = await ask()

    assert (result.status, is_written(result)) == ("failed", False)
    assert "406" in result.message
    assert len(model.asked(kind)) <= 5
    if kind == "write":
        assert json.loads((Path(result.output_dir) / "notes.json").read_text())[0]["notes"]


@pytest.mark.parametrize("fault", ["cut off", "empty", "not JSON"])
@pytest.mark.slow
async def test_an_unusable_reply_is_asked_for_again(ask, model, fault):
    def spoil(call, reply):
        if len(model.asked(call.kind)) > 1 or (fault == "not JSON" and isinstance(reply, str)):
            return None
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return {
            "cut off": lambda: model.completion(call, text[: len(text) // 2] + " SPOILT", "length"),
            "empty": lambda: " ",
            "not JSON": lambda: "Here are my thoughts. SPOILT",
        }[fault]()

    model.on("*", spoil)
    result = await ask()

    assert result.status == "complete"
    assert "SPOILT" not in result.report
    assert "## Limits" in result.report  # The script's last section.
    assert all(fault in model.asked(kind)[1].prompt for kind in ("plan", "read", "review"))
    assert result.usage.calls == len(model.calls)


async def test_a_refusal_in_plain_words_is_not_taken_for_a_report(ask, model):
    model.on("write", first(1, "I'm sorry, but I can't help with that."))
    result = await ask()

    assert (result.status, len(model.asked("write"))) == ("complete", 2)
    assert "sorry" not in result.report


async def test_a_fenced_reply_is_used_as_it_is(ask, model):
    def fence(_, reply):
        if isinstance(reply, str):
            return f"```markdown\n{reply}\n```"
        return f"Sure!\n```json\n{json.dumps(reply)}\n```"

    model.on("*", fence)
    result = await ask()

    assert (result.status, set(paid(model).values())) == ("complete", {1})
    assert "```" not in result.report


@pytest.mark.slow
async def test_a_review_that_never_works_is_said_in_the_report(ask, model):
    model.on("review", lambda *_: "Looks fine to me.")
    result = await ask()

    assert result.sources
    assert "did not have its final review" in result.report
    assert "no usable reply" in result.message


@pytest.mark.parametrize("said", ["context_length_exceeded", "maximum context length is 4000 tokens"])
@pytest.mark.slow
async def test_a_prompt_over_the_window_is_cut_until_it_fits(ask, model, web, said):
    web.page_chars = 12_000
    model.on("*", lambda call, _: error(400, said) if len(call.system + call.prompt) > 10_000 else None)
    result = await ask()

    assert (result.status, result.gaps) == ("complete", [])
    assert len(model.asked("read")) > len(model.answered("read")) == 1


@workflow.defn(sandboxed=False)
class Leftover:
    @workflow.run
    async def run(self):
        pass


@pytest.mark.slow
async def test_a_run_starts_though_a_deleted_one_left_its_workflow_open(client):
    temporal = await client._session.temporal()
    await temporal.start_workflow(Leftover.run, id="used-again", task_queue="leftover", memo=WORKFLOW_MEMO)
    run = await client.start(QUESTION, id="used-again", mode="quick")
    async with Worker(temporal, task_queue="leftover", workflows=[Leftover]):
        assert (await run.result()).status == "complete"


async def test_the_key_is_in_no_history_row_log_or_output(new_client, model, angles, shared_home):
    client = new_client(encrypt_histories=False)  # So that the history can be searched.
    model.on("plan", first(1, error(500, f"Cannot serve {KEY}", SOON)))
    model.on("read", first(1, error(401, f"Incorrect API key provided: {KEY}")))
    model.on("write", lambda _, reply: f"{reply} The key is {KEY} [E1].")
    run = await client.start(f"{QUESTION} I use {KEY}", mode="quick")
    assert (await run.result()).waiting_for == "key"
    assert (await (await run.resume()).result()).status == "complete"
    await client.close()

    files = {
        path: path.read_bytes()
        for top in (shared_home, Path())
        for path in top.rglob("*.*")
        if path.is_file()
    }
    # History, rows and the log are all there to be searched.
    telling = {path.name.removesuffix("-wal") for path, data in files.items() if b"Incorrect API key" in data}
    assert telling >= {"temporal.db", "longdive.db", run.log_path.name}
    assert [path for path, data in files.items() if KEY[3:].encode() in data] == []


@pytest.mark.usefixtures("one_topic")
@pytest.mark.slow
async def test_an_outage_of_search_uses_up_no_researchers_time(client, web):
    web.hooks.append(lambda _: Response("Away", 503))
    run = await client.start(QUESTION, mode="quick", researcher_minutes=0.08, outage_minutes=0.12)

    assert (await run.result()).waiting_for == "outage"
    web.hooks.clear()
    assert (await (await run.resume()).result()).status == "complete"


@pytest.mark.usefixtures("one_topic")
async def test_a_supervisor_that_fails_is_a_gap(client, model):
    model.on("supervise", lambda *_: error(406, "broken"))
    result = await (await client.start(QUESTION, max_react_tool_calls=1)).result()

    assert result.status == "partial"
    assert "broke off early" in result.gaps[0] and "supervising failed" in result.message


@pytest.mark.parametrize("stage", ["write_section", "judge"])
@pytest.mark.usefixtures("one_topic")
@pytest.mark.slow
async def test_with_no_credit_left_going_on_without_a_model_still_delivers(client, model, stage):
    model.on(stage, lambda *_: error(429, "insufficient_quota"))
    model.on("write", lambda _, reply: reply.replace("A survey of", "One survey about"))
    window = 4000 if stage == "write_section" else None
    run = await client.start(QUESTION, max_react_tool_calls=1, context_window=window)
    assert (await run.result()).waiting_for == "credit"
    result = await (await run.resume(model="none")).result()

    assert result.finished
    assert result.evidence
