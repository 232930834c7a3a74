"""A workflow that starts again from the store goes on where the last one stopped."""

import pytest

from longdive.adapters.temporal.connection import connect
from tests.scripted_model import error
from tests.support.problems import PROBLEM, book
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import topic


@pytest.fixture(autouse=True)
def one_topic(model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 1)]})


async def restarted(new_client, run_id):
    """Ends the workflow of a run that waits with no worker, and returns the result that a new one comes to."""
    client = new_client()
    await (await connect(client.config)).get_workflow_handle(run_id).terminate()
    return await (await (await client.attach(run_id)).resume()).result()


def topics_read(model):
    return [call.tag("topic").split()[-1] for call in model.answered() if call.kind == "read"]


async def test_a_round_that_was_never_supervised_is_supervised(new_client, model):
    replies = iter([error(429, "insufficient_quota"), {"topics": [topic("heat pump", "noise", 1)]}])
    model.on("supervise", lambda _, reply: next(replies, reply))
    async with new_client() as client:
        run = await client.start(QUESTION, max_react_tool_calls=1)
        assert (await run.result()).waiting_for == "credit"
    result = await restarted(new_client, run.id)

    assert (result.status, topics_read(model)) == ("complete", ["cost", "noise"])


@pytest.mark.slow
async def test_the_draft_that_was_written_for_a_steer_is_kept_and_not_the_one_before(new_client, model):
    model.on(
        "write",
        lambda call, reply: reply.replace("Background", "Norge") if "Norway" in call.prompt else reply,
    )
    failures = iter([error(429, "insufficient_quota")])
    model.on("review", lambda call, reply: next(failures, reply) if "Norge" in call.prompt else reply)
    gate = model.hold("review")
    async with new_client() as client:
        run = await client.start(QUESTION, mode="quick")
        await until(lambda: model.asked("review"))
        await run.steer("Only Norway")
        gate.set()
        assert (await run.result()).waiting_for == "credit"
    result = await restarted(new_client, run.id)

    assert "## Norge" in result.report
    assert (result.status, len(model.asked("write")), topics_read(model)) == ("complete", 2, ["cost"])


def out_of_credit_once(model, kind):
    failures = iter([error(429, "insufficient_quota")])
    model.on(kind, lambda _, reply: next(failures, reply))


async def waiting_at_the_review(new_client, model, command, during):
    """Gives the command during the first call of that kind."""
    gate = model.hold(during)
    model.on("review", lambda *_: None if is_back else error(429, "insufficient_quota"))
    is_back = False
    async with new_client() as client:
        run = await client.start(QUESTION, mode="quick")
        await until(lambda: model.asked(during))
        await run.command(command)
        gate.set()
        assert (await run.result()).waiting_for == "credit"
    is_back = True
    return run.id


@pytest.mark.slow
async def test_the_last_good_draft_still_stands_for_a_steer_that_cannot_be_written(new_client, model):
    model.on("write", lambda call, reply: "No labels." if "Norway" in call.prompt else reply)
    run_id = await waiting_at_the_review(new_client, model, "/steer Only Norway", "review")
    result = await restarted(new_client, run_id)

    assert (result.status, bool(result.sources)) == ("partial", True)
    assert ["is not reflected here" in gap for gap in result.gaps] == [True]


@pytest.mark.slow
async def test_a_finish_that_cut_nothing_short_is_no_gap(new_client, model):
    result = await restarted(new_client, await waiting_at_the_review(new_client, model, "/finish", "write"))

    assert (result.status, len(model.asked("write"))) == ("complete", 1)


@pytest.mark.slow
async def test_the_report_still_names_the_cap_that_ended_its_research(new_client, model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", a, 1) for a in "abcd"]})
    model.on("write", lambda _, reply: reply[: reply.rindex("].", 0, 700) + 2])
    out_of_credit_once(model, "write")
    async with new_client() as client:
        run = await client.start(QUESTION, mode="quick", max_tokens=14_000, report_words=100)
        assert (await run.result()).waiting_for == "credit"

    assert "max_tokens" in (await restarted(new_client, run.id)).message


@pytest.mark.slow
async def test_a_smaller_window_on_resume_has_the_report_written_in_sections_under_its_own_title(
    client, model
):
    out_of_credit_once(model, "write")
    model.on("write_section", lambda _, reply: reply[1:])  # With a title where its heading belongs.
    run = await client.start(QUESTION, max_react_tool_calls=1)
    assert (await run.result()).waiting_for == "credit"
    result = await (await run.resume(context_window=4000)).result()

    assert [len(model.asked(kind)) for kind in ("write", "write_section")] == [1, 4]
    assert result.report.startswith(f"# {QUESTION.rstrip('?')}\n")


@pytest.mark.slow
async def test_an_investigation_that_was_steered_takes_no_turn_again(new_client, model, tmp_path):
    out_of_credit_once(model, "investigate")
    async with new_client(sandbox="monty") as client:
        run = await client.solve(PROBLEM, docs=book(tmp_path))
        assert (await run.result()).waiting_for == "credit"
        await run.steer("Show each product")
    result = await restarted(new_client, run.id)

    assert (result.status, len(model.asked("read")), len(model.asked("investigate"))) == ("complete", 1, 2)
