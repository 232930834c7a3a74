"""Whole evaluations."""

import json
from pathlib import Path

import pytest

from longdive.core.control import WORKFLOW_MEMO
from longdive.core.errors import UsageError
from tests.scripted_model import error
from tests.support.problems import PROBLEM
from tests.support.processes import Shell, finish, wait_until
from tests.support.runs import QUESTION, until

PRICES = {"input_price": 1, "output_price": 1}
SMALL = {"mode": "quick", "query_variants": 1, "max_results": 2}


def write_lines(name, *rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def numbered(count):
    return write_lines("set.jsonl", *({"prompt": f"Is heat pump {n} worth it?"} for n in range(1, count + 1)))


def plans(model, topics):
    model.on("plan", lambda _, reply: reply | {"topics": reply["topics"][:topics]})


def judges(model):
    return [call for call in model.asked() if call.request["model"] == "umpire"]


@pytest.mark.slow
async def test_a_task_and_its_baseline_are_scored_by_another_model_and_exported(client, model):
    def doubts_the_first(call, reply):
        if call.request["model"] == "umpire":
            reply["verdicts"][0]["verdict"] = "unsupported"

    plans(model, 2)
    model.on("judge", doubts_the_first)
    task = {"id": 51, "prompt": f"{QUESTION} ", "answer": "Heat pump", "expected_researchers": 2}
    file = write_lines("set.jsonl", task | {"rubric": ["Costs", {"criterion": "Noise", "weight": 3}]})
    options = {"judge_model": "openai:umpire", "output_dir": "raw", **SMALL, **PRICES}

    result = await (await client.eval(file, **options)).result()

    ours, baseline = result.tasks
    run = await (await client.attach(ours.run_id)).result()
    assert (result.status, run.status, ours.unscored, baseline.unscored) == ("complete", "complete", {}, {})
    assert (ours.scores["exact_match"], ours.scores["f1"]) == (0, pytest.approx(4 / 7))
    assert (ours.scores["rubric"], ours.scores["tool_call_count_match"]) == (pytest.approx(0.5), 1)
    assert ours.scores["citation_support"] == 1 - 1 / len(run.claims)
    assert ours.scores["parallel_overlap_ms"] > 0
    assert (ours.scores["calls"], baseline.scores["calls"]) == (run.usage.calls, 1)
    assert len((await (await client.attach(baseline.run_id)).status()).researchers[0].queries) == 1
    assert result.usage.calls == len(model.asked()) == run.usage.calls + 1 + len(judges(model))
    assert "| Score | Longdive | Search once | Difference |" in result.report
    assert json.loads(Path("raw/scripted.jsonl").read_text()) == {
        "id": 51,
        "prompt": task["prompt"],
        "article": run.report,
    }
    assert (await client.attach("last")).id == (await client.attach(result.id[:-1])).id == result.id

    Path("raw/scripted.jsonl").write_text("Mine")
    with pytest.raises(UsageError, match="--force"):
        await client.eval(file, **options, max_notes=3)
    assert (await client.eval(file, **options)).id == result.id
    assert Path("raw/scripted.jsonl").read_text() == "Mine"
    await (again := await client.eval(file, **options, force=True)).result()
    assert (Path("raw/scripted.jsonl").read_text()[:9], len(model.asked())) == (
        '{"id": 51',
        result.usage.calls,
    )

    await again.delete()
    assert await client.runs(search=result.id) == []


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({}, "11 tasks, and each is a paid run"),
        ({"smoke": True, "full": True}, "only one of"),
        ({"max_concurrency": 0}, "from 1 to 50"),
        ({"timeout_seconds": float("nan")}, "above 0"),
        ({"experiment_prefix": "../up"}, "--experiment-prefix takes"),
        ({"smoke": True, "max_cost": 1}, "price of openai:scripted is unknown"),
    ],
)
async def test_bad_usage_starts_nothing(client, model, options, fault):
    with pytest.raises(UsageError, match=fault):
        await client.eval(numbered(11), **options)
    assert not model.asked()


@pytest.mark.slow
async def test_with_no_model_recall_is_scored_over_several_histories_and_compared(new_client):
    texts = {"otter": "The otter eats crayfish in the river.", "heron": "The heron nests in tall oak trees."}
    docs = write_lines("corpus.jsonl", *({"id": id, "title": id, "text": text} for id, text in texts.items()))
    file = write_lines(
        "birds.jsonl",
        {"question": "What does the otter eat?", "answer": "crayfish", "gold": ["otter"]},
        {"question": "Where does the heron nest?", "answer": "oaks", "gold": ["heron", "absent"]},
        {"question": "What eats crayfish?", "answer": "otter", "gold": ["otter"]},
    )
    client = new_client(model="none", search_api="none", history_events=20)

    run = await client.eval(file, docs=docs, baseline=False, max_concurrency=1)
    result = await run.result()
    fewer = await (await client.eval(file, docs=docs, baseline=False, max_examples=1)).result()

    assert [task.scores["recall"] for task in result.tasks] == [1, 0.5, 1]
    assert result.scores["all_gold_at_10"].mean == pytest.approx(2 / 3)
    assert (result.scores["f1"].mean, result.scores["f1"].unscored) == (None, 3)
    assert "in 3 runs: There is no judge." in result.report
    described = await (await client._session.temporal()).get_workflow_handle(run.id).describe()
    assert described.run_id != described.raw_description.workflow_execution_info.first_run_id
    assert (
        await described.memo() == WORKFLOW_MEMO
    )  # Without it, the next worker would take it for an old one.
    difference = (await client.compare(run.id, fewer.id)).scores["recall"].difference
    assert (difference.mean, difference.scored) == (0, 1)


@pytest.mark.slow
async def test_a_bad_key_makes_the_evaluation_wait_and_a_new_model_reaches_its_tasks(client, model):
    plans(model, 1)
    model.on(
        "read", lambda call, _: error(401, "invalid_api_key") if call.request["model"] == "scripted" else None
    )
    run = await client.eval(numbered(2), baseline=False, **SMALL)

    waiting = await run.result()
    assert (waiting.waiting_for, waiting.tasks) == ("key", [])
    assert f"`longdive resume {run.id}`" in waiting.message
    await run.resume(model="openai:other")

    assert [task.status for task in (await run.result()).tasks] == ["complete"] * 2
    assert len(model.asked("plan")) == 2


@pytest.mark.slow
async def test_the_cost_cap_holds_over_all_tasks_and_raising_it_goes_on(client, model):
    plans(model, 1)
    options = {**SMALL, "input_price": 10, "output_price": 0}
    run = await client.eval(numbered(3), max_cost=0.15, **options)

    waiting = await run.result()
    assert waiting.waiting_for == "credit"
    assert 0.05 < waiting.usage.cost_usd <= 0.15
    result = await (await client.eval("set.jsonl", max_cost=5, **options)).result()

    assert (result.id, [task.status for task in result.tasks]) == (run.id, ["complete"] * 6)
    assert result.usage.calls == len(model.asked())


@pytest.mark.slow
@pytest.mark.parametrize(("command", "status"), [("finish", "partial"), ("cancel", "cancelled")])
async def test_a_pause_and_an_ending_reach_the_task_under_way(client, model, command, status):
    plans(model, 1)
    model.hold("plan", lambda call: "pump 2" in call.prompt)
    run = await client.eval(
        numbered(3), baseline=False, max_concurrency=1, experiment_prefix=command, **SMALL
    )
    await until(lambda: len(model.asked("plan")) == 2)
    task = await client.attach(f"{run.id}~2")

    async def waits():
        return (await task.status()).waiting_for == "continue"

    await run.pause()
    await until(waits)
    await getattr(run, command)()
    result = await run.result()

    assert (result.status, len(result.tasks), (await task.status()).status) == (status, 1, "cancelled")


@pytest.mark.slow
async def test_a_task_that_runs_out_of_time_does_not_hold_up_the_next(client, model):
    plans(model, 1)
    model.hold("read", lambda call: "pump 1" in call.prompt)

    result = await (
        await client.eval(numbered(2), id="timed", baseline=False, timeout_seconds=15, **SMALL)
    ).result()

    assert [task.status for task in result.tasks] == ["partial", "complete"]


@pytest.mark.slow
def test_a_killed_evaluation_repeats_no_finished_task(model, web, tmp_path):
    plans(model, 1)
    gate = model.hold("write", lambda call: "boiler" in call.prompt)
    with Shell(model, web, tmp_path) as shell:
        command = shell.start(
            "eval", "--smoke", "--mode=quick", "--max-concurrency=1", "--output-dir=raw", "--json"
        )
        wait_until(lambda: any("boiler" in call.prompt for call in model.asked("write")), 120)
        before = len(model.asked())
        command = shell.kill("both", command)
        gate.set()
        result = finish(command)

    assert [task["status"] for task in result["tasks"]] == ["complete"] * 4
    assert not any("Frankenstein" in call.prompt for call in model.asked()[before:])
    assert len(model.asked()) == result["usage"]["calls"] + 1  # The call in flight.
    assert [
        json.loads(line)["id"] for line in (tmp_path / "raw/scripted.jsonl").read_bytes().splitlines()
    ] == [1, 2]


@pytest.mark.postgres
async def test_problems_are_solved_and_scored_under_a_cap_on_postgres(client, model):
    file = write_lines("sums.jsonl", {"prompt": PROBLEM, "answer": "42"})

    run = await client.eval(file, mode="solve", sandbox="monty", max_cost=5, **PRICES)
    result = await run.result()

    assert [(task.status, "f1" in task.scores) for task in result.tasks] == [("complete", True)] * 2
    assert (await (await client.attach(f"{run.id}~1")).status()).mode == "solve"
    assert result.usage.calls == len(model.asked())
