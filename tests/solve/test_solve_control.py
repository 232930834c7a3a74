"""Runs of `solve` that are steered, paused, cut short and killed."""

import asyncio
from collections import Counter

import pytest

from tests.support.problems import ANSWER, PROBLEM, about, asked, book, output, plans, steps
from tests.support.processes import Shell, finish, wait_until
from tests.support.runs import until
from tests.support.scripts.solve import block

pytestmark = pytest.mark.slow


@pytest.fixture
def client(new_client):
    return new_client(sandbox="monty", check_steps=False)


async def at_second_step(client, model):
    plans(model, block("First"), block("Second", after=[1]))
    gate = model.hold("solve_step", about("Second"))
    run = await client.solve(PROBLEM)
    await until(lambda: asked(model)["solve_step"] == 2)
    return run, gate


async def test_a_steer_keeps_the_finished_step_and_changes_those_that_remain(client, model):
    run, _ = await at_second_step(client, model)
    await run.steer("Now convolve [1,1] and [1,1].")
    result = await run.result()

    assert (result.status, result.short_answer) == ("complete", "The result is $y = [1.0, 2.0, 1.0]$.")
    assert [line for line in result.report.splitlines() if line[:3] == "## "][:4] == [
        "## Problem, as revised",
        "## Answer",
        "## 1. First",
        "## 2. Result",
    ]
    assert "Now convolve \\[1,1] and" in result.report.partition("## Answer")[0]
    assert sum(map(about("First"), model.asked("solve_step"))) == 1
    later = model.calls[model.calls.index(model.asked("revise_problem")[0]) + 1 :]
    assert not any("The first brief" in call.prompt for call in later)
    earlier = output(result, "solve_chain.json")["earlier_plans"][0]["blocks"]
    assert [block["steps"][0]["in_solution"] for block in earlier] == [True, False]
    assert result.steering_history[0].brief_after == result.brief


async def test_finished_steps_outlast_a_steer_that_cannot_be_planned(client, model):
    run, _ = await at_second_step(client, model)
    model.on("plan_blocks", lambda *_: "No JSON.")
    await run.steer("Now convolve [1,1] and [1,1].")
    result = await run.result()

    assert (result.solve_steps, result.short_answer) == (2, "The result is $y = [1.0, 2.0, 1.0]$.")


async def test_finish_delivers_the_steps_that_are_done_and_names_the_rest(client, model):
    run, _ = await at_second_step(client, model)
    await run.finish()
    result = await run.result()

    assert (result.status, result.solve_steps, result.total_steps) == ("partial", 1, 2)
    assert "“Second” was not reached." in result.gaps
    assert [row.state for row in result.researchers[:2]] == ["done", "unfinished"]


async def test_finish_during_the_investigation_solves_with_what_is_known(client, model, tmp_path):
    model.hold("read")
    run = await client.solve(PROBLEM, docs=book(tmp_path))
    await until(lambda: model.asked("read"))
    await run.finish()
    result = await run.result()

    assert (result.status, ANSWER in result.short_answer) == ("partial", True)
    assert "- `documents`" not in model.asked("solve_step")[0].system


async def test_a_pause_starts_no_call_until_the_run_continues(client, model):
    gate = model.hold("solve_step")
    run = await client.solve(PROBLEM)
    await until(lambda: model.asked("solve_step"))
    await run.pause()
    gate.set()
    await until(lambda: model.answered("solve_step"))
    await asyncio.sleep(1)  # Time for a call that should not come.

    assert ((await run.result()).waiting_for, model.asked("write_step")) == ("continue", [])
    await run.continue_()
    assert ((await run.result()).status, asked(model)["solve_step"]) == ("complete", 1)


async def test_the_run_asks_back_and_waits_at_its_checkpoints(client, model, tmp_path):
    question = {"clarifying_question": "Which sequences?"}
    model.on("frame_problem", lambda call, _: None if "The user answered" in call.prompt else question)
    run = await client.solve("Convolve them.", docs=book(tmp_path), enable_steering=True)
    assert (await run.result()).waiting_for == "answer"
    await run.answer("[1,2,3] and [0,1,0.5]")
    for said in "Next: How is linear convolution defined?", "The plan is ready.":
        await until(lambda: waits_with(run, said))  # noqa: B023
        assert not model.asked("solve_step")
        await run.continue_()

    assert ANSWER in (await run.result()).short_answer


async def waits_with(run, text):
    status = await run.status()
    return status.waiting_for == "checkpoint" and text in status.message


async def test_a_budget_is_kept_and_what_it_paid_for_is_delivered(client, model):
    plans(model, *(block(f"Part {n}", after=[n - 1]) for n in range(1, 13)))
    result = await (await client.solve(PROBLEM, max_tokens=11_000)).result()

    assert result.status == "partial"
    assert 0 < result.solve_steps < result.total_steps
    assert result.usage.input_tokens + result.usage.output_tokens <= 11_000
    assert "max_tokens 11,000" in result.message
    assert steps(result)[-1]["status"] == "unfinished"


def test_a_kill_in_either_loop_repeats_only_the_call_that_died(model, web, tmp_path):
    plans(model, block("First"), block("Second", after=[1]))
    gates = {
        "investigate": model.hold("investigate"),
        "check_step": model.hold("check_step", about("Second")),
    }
    with Shell(model, web, tmp_path) as shell:
        command = shell.start("solve", PROBLEM, "--docs", book(tmp_path), "--id", "sums", "--json")
        for kind, count in ("investigate", 1), ("check_step", 2):
            wait_until(lambda: asked(model)[kind] == count, 120)  # noqa: B023
            command = shell.kill("command", command)
            gates[kind].set()
        result = finish(command)

    assert (result["status"], result["solve_steps"]) == ("complete", 2)
    prompts = Counter((call.kind, call.prompt) for call in model.calls)
    assert sorted(kind for (kind, _), count in prompts.items() if count > 1) == ["check_step", "investigate"]
    assert (asked(model)["read"], asked(model)["solve_step"]) == (1, 2)
