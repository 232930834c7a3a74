"""Finishing a run whose model cannot be used, and changing a plan without leaving its checkpoint."""

import pytest

from longdive.adapters.temporal.connection import connect
from tests.scripted_model import error
from tests.support.earlier_runs import edit, finished
from tests.support.problems import PROBLEM, about, plans
from tests.support.runs import QUESTION
from tests.support.scripts.research import topic
from tests.support.scripts.solve import block
from tests.support.trials import start_trials, values, write_trials

pytestmark = pytest.mark.slow

NO_CREDIT = 429, "insufficient_quota"


@pytest.fixture(autouse=True)
def one_topic(model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 1)]})


def fails_from(model, kind, failure=NO_CREDIT, when=lambda call: True):
    model.on("*", lambda *_: error(*failure) if any(map(when, model.asked(kind))) else None)


async def finish_waiting(run, waiting_for="credit"):
    assert (await run.result()).waiting_for == waiting_for
    assert (await run.finish()).outcome == "applied"
    return await run.result()


@pytest.mark.parametrize(
    ("kind", "failure", "need"),
    [
        ("read", NO_CREDIT, "credit"),
        ("write", (401, "invalid_api_key"), "key"),
        ("write", (503, "down"), "outage"),
    ],
)
async def test_finish_gives_a_digest_when_the_model_cannot_be_used(client, model, kind, failure, need):
    fails_from(model, kind, failure)
    result = await finish_waiting(await client.start(QUESTION, mode="quick", outage_minutes=0.01), need)

    assert (result.status, bool(result.evidence)) == ("partial", True)
    assert "because no model could be used" in result.report and "budget" not in result.report


async def test_finish_gives_a_written_report_if_the_credit_is_back(client, model):
    model.on("write", lambda *_: error(*NO_CREDIT) if len(model.asked("write")) == 1 else None)
    result = await finish_waiting(await client.start(QUESTION, mode="quick"))

    assert result.status == "complete" and "digest" not in result.report


async def test_finish_publishes_a_table_without_its_summary(client, model):
    write_trials(3)
    fails_from(model, "fill_row", when=lambda call: "trial-0003" in call.prompt)
    result = await finish_waiting(await start_trials(client, max_concurrent_research_units=1))

    assert (result.status, values(result.table, "patients")) == ("partial", [101, 102, None])
    assert "could not be used" in result.gaps[0] and not model.answered("write_summary")[1:]


async def test_finish_delivers_the_steps_that_were_solved(new_client, model):
    plans(model, block("First"), block("Second", after=[1]))
    fails_from(model, "solve_step", when=about("Second"))
    result = await finish_waiting(await new_client(sandbox="monty", check_steps=False).solve(PROBLEM))

    assert result.status == "partial" and "First" in result.report


async def test_finish_ends_a_follow_up_that_has_no_credit(client, model):
    first = await finished(client.start(QUESTION, mode="quick"))
    fails_from(model, "follow_up")
    result = await finish_waiting(await client.follow_up(first.id, "What does a heat pump cost?"))

    assert (result.status, bool(result.evidence)) == ("partial", True)


async def test_finish_ends_a_revision_and_a_refresh_that_have_no_credit(client, model, web):
    first = await finished(client.start(QUESTION, mode="quick"))
    model.on("*", lambda *_: error(*NO_CREDIT))
    revised = await finish_waiting(await client.revise(first.id, "Shorten it"))
    quote = first.evidence[0]
    edit(web, first.sources[quote.source - 1].url, quote.quote, "A heat pump costs 31415 euros.")
    refreshed = await finish_waiting(await client.refresh(first.id))

    assert revised.revision.not_followed and not revised.revision.done
    assert [(one.status, bool(one.evidence)) for one in (revised, refreshed)] == [("partial", True)] * 2


async def test_a_steer_that_stays_shows_the_new_plan_also_in_a_new_workflow(new_client, model):
    added = iter([topic("heat pump", "noise", 1), topic("heat pump", "grants", 1)])
    model.on("revise_brief", lambda _, reply: reply | {"topics": [next(added)]})
    async with new_client() as client:
        run = await client.start(QUESTION, mode="quick", enable_steering=True)
        await run.result()
        await run.steer("Mind the noise", stay=True)
        shown = await shown_again(run, "Mind the noise")
        upcoming = shown.partition("Next:")[2].lower()
        assert "noise" in upcoming and "cost" in upcoming
    client = new_client()
    await (await connect(client.config)).get_workflow_handle(run.id).terminate()
    run = await client.attach(run.id)
    await run.steer("And grants", stay=True)
    await shown_again(run, "And grants")
    assert not model.asked("read")

    await run.continue_()
    assert [one.state for one in (await run.result()).researchers] == ["done"] * 3


async def test_a_steer_that_stays_fills_only_the_first_rows_again(client, model):
    write_trials(5, more=lambda _: ["The funder was a charity."])
    run = await start_trials(client, enable_steering=True)
    await run.result()
    await run.steer("Add the column funder", stay=True)

    await shown_again(run, "funder: ")
    assert len(model.asked("fill_row")) == 6


async def test_a_steer_that_stays_shows_a_solution_planned_anew(new_client, model):
    run = await new_client(sandbox="monty").solve(PROBLEM, enable_steering=True)
    while "The plan is ready" not in (await run.result()).message:
        await run.continue_()
    await run.steer("Use a table", stay=True)

    assert "The plan is ready" in await shown_again(run, "Use a table")
    assert "Use a table" in model.asked("plan_blocks")[-1].prompt and not model.asked("solve_step")


async def shown_again(run, text):
    result = await run.result()
    assert result.waiting_for == "checkpoint" and text in result.message
    return result.message
