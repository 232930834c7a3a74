"""The user steers, answers, pauses and ends a run."""

import asyncio
import random

import pytest

from longdive.core.errors import UsageError
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import topic


@pytest.fixture(autouse=True)
def two_topics(model):
    model.on(
        "plan", lambda _, reply: reply | {"topics": [topic("heat pump", a, 1) for a in ("cost", "noise")]}
    )


def asks(model, *questions):
    """Each question is asked until the prompt holds as many answers."""

    def plan(call, reply):
        answered = call.prompt.count("The user answered:")
        if "cannot be asked" in call.system:
            return reply | {"assumptions": "A house in Europe."}
        return {"clarifying_question": questions[answered]} if answered < len(questions) else None

    model.on("plan", plan)


async def shows(run, condition):
    async def status():
        return now if condition(now := await run.status()) else None

    return await until(status)


@pytest.mark.slow
async def test_an_ambiguous_question_gets_questions_back(client, model):
    asks(model, "Where?", "How big?")
    run = await client.start(QUESTION, mode="quick")
    for question, answer in [("Where?", "Oslo"), ("How big?", "90 m²")]:
        waiting = await run.result()
        assert (waiting.status, waiting.waiting_for) == ("waiting", "answer")
        assert waiting.message.startswith(question)
        assert (await run.answer(" ")).outcome == "refused"
        assert (await run.answer(answer)).outcome == "applied"
    result = await run.result()

    assert result.status == "complete"
    assert result.brief.endswith("(Oslo) (90 m²)")


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.slow
async def test_without_an_answer_the_report_states_its_assumptions(client, model, allowed):
    asks(model, "Where?")
    run = await client.start(QUESTION, mode="quick", allow_clarification=allowed)
    if allowed:
        await run.result()
        await run.continue_()

    assert "Assumptions: A house in Europe." in (await run.result()).report


async def test_a_steer_replaces_the_brief_stops_a_topic_and_starts_another_at_once(client, model):
    change = {"stop_topics": ["round1-2"], "topics": [topic("heat pump", "grants", 1)]}
    model.on("revise_brief", lambda _, reply: reply | change)
    first_steps = model.hold("read", lambda call: call.tag("topic").endswith("cost"))
    model.hold("read", lambda call: call.tag("topic").endswith("noise") and "Already noted" in call.prompt)
    run = await client.start(QUESTION, max_react_tool_calls=2)
    await until(lambda: len(model.asked("read")) == 3)
    before = len(model.calls)

    receipts = [await run.steer("Only Norway", id="one") for _ in range(2)]
    assert [receipt.outcome for receipt in receipts] == ["applied"] * 2
    await shows(run, lambda status: [r.state for r in status.researchers] == ["running", "stopped", "done"])
    first_steps.set()
    result = await run.result()

    assert (result.status, result.gaps, result.steering_last_command) == ("complete", [], "steer")
    [steer] = result.steering_history
    assert steer.brief_before.startswith("The first brief")
    assert steer.brief_after == result.brief
    assert len(model.asked("revise_brief")) == 1
    for call in (call for call in model.calls[before + 1 :] if call.kind != "judge"):  # It sees no brief.
        assert (call.prompt.count(result.brief), call.prompt.count("The first brief")) == (1, 0)
    assert "heat pump noise" in model.asked("write")[0].prompt


@pytest.mark.parametrize("stage", ["plan", "supervise", "write", "review"])
@pytest.mark.slow
async def test_a_steer_at_any_stage_reaches_the_report(client, model, stage):
    gate = model.hold(stage)
    model.on(
        "write", lambda call, reply: reply.replace("# ", "# Norway: ", 1) if "Norway" in call.prompt else None
    )
    run = await client.start(QUESTION, max_react_tool_calls=1)
    await until(lambda: model.asked(stage))
    await run.steer("Only Norway")
    gate.set()

    assert (await run.result()).report.startswith("# Norway: ")
    late = await run.steer("Only Sweden")
    assert (late.outcome, "too late" in late.message) == ("refused", True)
    assert "Only Sweden" in (await run.status()).steering_warnings[0]


@pytest.mark.slow
async def test_a_steer_is_kept_when_the_model_cannot_revise_the_brief(client, model):
    model.on("revise_brief", lambda *_: "No.")
    run = await client.start(QUESTION, mode="quick", enable_steering=True)
    await run.result()
    await run.steer("Only Norway")

    assert (await run.result()).status == "complete"
    assert model.asked("write")[0].tag("brief").endswith("Only Norway")


@pytest.mark.slow
async def test_checkpoints_take_only_their_two_commands(client, model):
    words = {"steering_command_prefix": "!go-to", "steering_continue_command": "ok"}
    run = await client.start(QUESTION, enable_steering=True, max_react_tool_calls=1, **words)
    planned = await run.result()
    assert (planned.waiting_for, model.asked("read")) == ("checkpoint", [])
    assert planned.brief in planned.message
    for line in ("/continue", "!go-to", "", "hello"):
        assert (await run.command(line)).outcome == "refused"
    assert (await run.status()).waiting_for == "checkpoint"
    with pytest.raises(UsageError, match="4,000"):
        await run.steer("x" * 4001)

    await run.command("!go-to Only Norway")
    after_round = await run.result()
    assert all(
        text in after_round.message for text in ("Found: 4 notes", "Still open:", "Spent: 5 model calls")
    )
    await run.command("ok")
    result = await run.result()

    assert (result.status, result.steering_last_command) == ("complete", "continue")
    assert (len(result.steering_warnings), len(result.steering_history)) == (4, 1)


@pytest.mark.slow
async def test_a_checkpoint_with_a_time_limit_goes_on_by_itself(client):
    run = await client.start(QUESTION, mode="quick", enable_steering=True, checkpoint_timeout_seconds=0.5)

    assert (await run.result()).status == "complete"
    assert "waiting" in [event.kind async for event in run.events()]


@pytest.mark.slow
async def test_signals_take_a_bare_string_or_anything_else(client):
    run = await client.start(QUESTION, mode="quick", enable_steering=True)
    await run.result()
    handle = (await client._session.temporal()).get_workflow_handle(run.id)
    for payloads in ([], [7], [["a"]], [{"text": 3}, "more"], ["Only Norway"]):
        await handle.signal("steer", args=payloads)
    status = await shows(run, lambda status: status.finished)

    assert [steer.text for steer in status.steering_history] == ["Only Norway"]
    assert len(status.steering_warnings) == 4


@pytest.mark.slow
async def test_a_paused_run_starts_no_call_and_keeps_those_in_flight(client, model):
    gate = model.hold("read")
    run = await client.start(QUESTION, max_react_tool_calls=2)
    await until(lambda: len(model.asked("read")) == 2)
    assert (await run.pause()).outcome == "applied"
    gate.set()
    paused = await shows(run, lambda status: all(r.steps == 1 for r in status.researchers))
    assert (await run.steer("Only Norway")).outcome == "applied"
    await asyncio.sleep(0.5)
    assert (paused.waiting_for, len(model.calls)) == ("continue", 3)

    await run.continue_()
    assert (await run.result()).status == "complete"
    assert [call.kind for call in model.calls[3:6]] == ["revise_brief", "read", "read"]


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, 2])
async def test_finish_writes_from_what_is_there(client, model, step):
    model.hold("read", lambda call: ("Already noted" in call.prompt) == (step == 2))
    run = await client.start(QUESTION, max_concurrent_research_units=1)
    await until(lambda: len(model.asked("read")) == step)
    await run.finish()
    result = await run.result()

    assert result.status == "partial"
    assert result.sources
    assert result.gaps[0] == "Research was ended early on request."
    assert len(result.gaps) == 3
    assert (len(model.asked("read")), model.asked("supervise")) == (step, [])


async def test_cancel_reaches_the_calls_in_flight_and_keeps_the_notes(client, model):
    model.hold("read", lambda call: "Already noted" in call.prompt)
    run = await client.start(QUESTION)
    await until(lambda: len(model.asked("read")) == 4)
    assert (await run.cancel()).outcome == "applied"
    store = await client._session.store()
    await until(lambda: [attempt.state for attempt in store.ledger.attempts(run.id)].count("lost") == 2)

    assert (await run.result()).status == "cancelled"
    assert len(model.calls) == 5
    assert "notes.json" in [path.name for path in await run.export("kept")]


@pytest.mark.slow
async def test_a_steer_sent_with_no_worker_is_applied_on_resume(new_client, model):
    gate = model.hold("read")
    async with new_client() as first:
        id = (await first.start(QUESTION, mode="quick")).id
        await until(lambda: model.asked("read"))
    gate.set()
    run = await new_client().attach(id)
    assert (await run.steer("Only Norway")).outcome == "queued"
    status = await run.status()
    assert (status.waiting_for, status.steering_history[0].brief_after) == ("worker", None)

    assert (await (await run.resume()).result()).status == "complete"
    assert "Only Norway" in model.asked("write")[-1].tag("brief")


@pytest.mark.slow
async def test_both_workflows_continue_as_new_and_lose_no_steer(new_client, model):
    rounds = iter(["grants", "safety"])
    more = lambda _, reply: reply | {"topics": [topic("heat pump", a, 1) for a in [next(rounds, None)] if a]}  # noqa: E731
    model.on("supervise", more)
    client = new_client(history_events=20)
    run = await client.start(QUESTION, enable_steering=True)
    sent = []
    while not (await run.result()).finished:
        sent.append(f"Wish {len(sent)}")
        await run.steer(sent[-1], id=sent[-1])
        await run.steer("A repeat", id=sent[0])
    result = await run.result()

    assert (result.status, len(sent)) == ("complete", 4)
    assert result.brief.endswith("; ".join(sent))
    assert [(r.state, r.steps) for r in result.researchers] == [("done", 2)] * 4
    temporal = await client._session.temporal()
    for id in run.id, f"{run.id}/round1-1":
        first = await anext(temporal.get_workflow_handle(id).fetch_history_events())
        assert first.workflow_execution_started_event_attributes.continued_execution_run_id


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 24))]
)
@pytest.mark.slow
async def test_random_signals_end_in_a_stated_status_and_each_applies_once(new_client, model, seed):
    chance = random.Random(seed)
    if chance.random() < 0.5:
        asks(model, "Where?")
    client = new_client(history_events=chance.choice([20, 4000]))
    run = await client.start(QUESTION, enable_steering=chance.random() < 0.5, max_react_tool_calls=2)
    names = {"steer": 8, "pause": 3, "continue_": 5, "answer": 2, "command": 2, "finish": 1, "cancel": 0.3}
    sending = {}
    for number, name in enumerate(chance.choices(list(names), list(names.values()), k=12)):
        text = [f"<{number}>"] if name in ("steer", "answer", "command") else []
        for _ in range(chance.choice([1, 1, 2])):
            sending[asyncio.create_task(getattr(run, name)(*text, id=str(number)))] = name
        await asyncio.sleep(chance.expovariate(6))
    receipts = {receipt.id: receipt for receipt in await asyncio.gather(*sending)}
    while not (result := await run.result()).finished:
        await run.continue_()

    assert result.status in ("complete", "partial", "no_evidence", "cancelled"), result.message
    assert len(receipts) == 12
    assert "queued" not in {receipt.outcome for receipt in receipts.values()}
    steers = [r.text for r in receipts.values() if (r.name, r.outcome) == ("steer", "applied")]
    assert sorted(steer.text for steer in result.steering_history) == sorted(steers)
    assert len(result.steering_warnings) >= sum(r.outcome == "refused" for r in receipts.values())
    if result.status != "cancelled":
        assert [result.brief.count(text) for text in steers] == [1] * len(steers)
    if result.report:
        assert model.answered("write")[-1].tag("brief") == result.brief


@pytest.mark.usefixtures("one_topic")
async def test_a_steer_that_cannot_be_written_leaves_the_earlier_report_and_says_so(client, model):
    gate = model.hold("review")
    model.on("write", lambda call, _: "" if "Norway" in call.prompt else None)
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: model.asked("review"))
    await run.steer("Only Norway")
    gate.set()
    result = await run.result()

    assert (result.status, bool(result.sources)) == ("partial", True)
    assert "is not reflected here" in result.gaps[0] and "could not be revised" in result.message


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_a_time_limit_given_on_resume_ends_a_checkpoint(client):
    run = await client.start(QUESTION, mode="quick", enable_steering=True)
    await run.result()

    assert (await (await run.resume(checkpoint_timeout_seconds=0.2)).result()).status == "complete"


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_a_run_that_serve_left_behind_is_resumed_by_a_command(new_client, model):
    async with new_client() as server, server.serving():
        run = await server.start(QUESTION, mode="quick", enable_steering=True)
        await run.result()
    run = await new_client().attach(run.id)
    await run.continue_()

    assert (await run.result()).status == "complete"
