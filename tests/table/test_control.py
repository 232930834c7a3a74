"""A table run under its user's commands, its caps and a crash."""

import re
from collections import Counter

import pytest

from tests.scripted_model import error
from tests.support.processes import Shell, finish, wait_until
from tests.support.runs import until
from tests.support.scripts.research import sources_in
from tests.support.scripts.table import columns_in, row_name
from tests.support.trials import TRIAL_COLUMNS, TRIALS_QUESTION, start_trials, statuses, values, write_trials

pytestmark = pytest.mark.slow


async def test_the_first_three_rows_wait_with_the_cost_of_the_rest_and_a_steer_reads_only_what_is_new(
    client, model
):
    write_trials(9, more=lambda _: ["The funder was a charity."])
    run = await start_trials(client, enable_steering=True, input_price=100, output_price=100)
    shown = await run.result()

    assert (shown.waiting_for, len(model.asked("fill_row"))) == ("checkpoint", 3)
    assert "trial-0003.md\n- patients: 103\n- result: The main finding" in shown.message
    spent = sum(call.tokens for call in model.calls if call.kind != "plan_table") / 10_000
    assert float(re.search(r"other 6 rows .* \$([\d.]+)\.$", shown.message, re.M)[1]) == pytest.approx(
        2 * spent, 0.03
    )

    await run.steer("Add the column funder; drop the column result; drop the row trial-0009.md")
    table = (await run.result()).table
    assert [column.name for column in table.columns] == ["patients", "funder"]
    assert (values(table, "patients"), set(statuses(table, "funder"))) == (list(range(101, 109)), {"found"})
    asked = Counter(
        " ".join(name for _, name, *_ in columns_in(call)) for call in model.asked("fill_row")[3:]
    )
    assert asked == {"funder": 3, "patients funder": 5}


async def test_a_steer_in_mid_row_keeps_that_reading_and_adds_its_column_and_its_row(client, model):
    write_trials(2, more=lambda _: ["The funder was a charity."])
    gate = model.hold("fill_row")
    run = await client.table(TRIALS_QUESTION, docs="papers", rows=["trial-0001"], columns=TRIAL_COLUMNS)
    await until(lambda: model.asked("fill_row"))
    await run.steer("Add the column funder; add the row trial-0002")
    await until(lambda: model.answered("revise_table"))
    gate.set()
    table = (await run.result()).table

    assert (values(table, "patients"), statuses(table, "funder")) == ([101, 102], ["found", "found"])
    assert sorted(len(columns_in(call)) for call in model.asked("fill_row")) == [1, 2, 3]


async def test_a_paused_table_starts_no_row_and_finish_publishes_those_that_are_filled(client, model):
    write_trials(6)
    gate = model.hold("judge_cells", lambda call: "0002" in row_name(call))
    run = await start_trials(client, max_concurrent_research_units=1)
    await until(lambda: len(model.asked("judge_cells")) == 2)
    await run.pause()
    gate.set()

    async def second_row():
        return (await run.table()).rows[1].filled

    await until(second_row)
    await run.finish()
    result = await run.result()

    assert (result.status, len(model.asked("fill_row"))) == ("partial", 2)
    assert statuses(result.table, "patients") == ["found"] * 2 + ["not_read"] * 4
    assert result.gaps[0] == "Research was ended early on request."


async def test_a_cap_ends_the_table_within_it(client, model):
    write_trials(30)
    result = await (await start_trials(client, max_tokens=25_000)).result()

    filled = Counter(statuses(result.table, "patients"))
    assert (result.status, set(filled), filled.total()) == ("partial", {"found", "not_read"}, 30)
    assert sum(call.tokens for call in model.calls) <= 25_000
    assert "budget" in result.gaps[0] and "max_tokens" in result.message


async def test_a_long_table_continues_as_new_between_its_batches(new_client, model):
    write_trials(104)
    client = new_client(LONGDIVE_HISTORY_EVENTS="200")
    run = await start_trials(client, TRIAL_COLUMNS[:1])
    table = (await run.result()).table

    assert (values(table, "patients"), len(model.asked("fill_row"))) == (list(range(101, 205)), 104)
    history = await (await client._session.temporal()).get_workflow_handle(run.id).fetch_history()
    assert history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id


@pytest.mark.parametrize("victim", ["command", "both"])
def test_a_kill_halfway_repeats_only_the_calls_in_flight(model, web, tmp_path, victim):
    write_trials(8, tmp_path / "papers")
    gate = model.hold("fill_row", lambda call: row_name(call) > "trial-0005")
    with Shell(model, web, tmp_path) as shell:
        flags = ["--docs", "papers", "--row-per-document", "--max-concurrent-research-units", "2", "--json"]
        command = shell.start(
            "table", TRIALS_QUESTION, "--id", "trials", "--column", TRIAL_COLUMNS[0], *flags
        )
        wait_until(lambda: len(model.asked("fill_row")) == 6)
        command = shell.kill(victim, command)
        gate.set()
        result = finish(command)

    assert [row["cells"]["patients"]["value"] for row in result["table"]["rows"]] == list(range(101, 109))
    asked = Counter((call.kind, row_name(call)) for call in model.calls)
    assert {call for call, count in asked.items() if count > 1} == {
        ("fill_row", f"trial-000{n}.md") for n in (5, 6)
    }


async def steered(run, model, text):
    before = len(model.answered("revise_table"))
    await run.steer(text)
    await until(lambda: model.answered("revise_table")[before:])


async def test_a_row_that_is_stopped_or_lost_is_read_when_a_steer_opens_it_again(client, model):
    write_trials(3)
    gate = model.hold("fill_row", lambda call: "0001" not in row_name(call))
    refusals = iter([error(406, "refused")])
    model.on("fill_row", lambda call, _: next(refusals, None) if "0001" in row_name(call) else None)
    run = await start_trials(client)
    await until(lambda: len(model.asked("fill_row")) == 3)
    await run.steer("Drop the row trial-0002.md")
    async for event in run.events():
        if event.kind == "row" and "stopped" in event.text:
            break
    await steered(run, model, "Add the row trial-0002.md")
    gate.set()
    result = await run.result()

    assert (result.status, values(result.table, "patients")) == ("complete", [101, 102, 103])


async def test_one_of_a_documents_rows_is_removed_and_restored_by_its_name(client, model):
    def by_outcome(call, _):
        outcomes = [(n, line.split()) for n, line in sources_in(call)[1] if line.startswith("Outcome")]
        return {"values": [{"row": w[1], "column": 1, "sentences": [n], "value": w[3]} for n, w in outcomes]}

    write_trials(4, more=lambda _: ["Outcome Death had 5 events.", "Outcome Stroke had 7 events."])
    model.on("plan_table", lambda _, reply: reply | {"split_by": "outcome"})
    model.on("fill_row", by_outcome)
    gate = model.hold("fill_row", lambda call: "0004" in row_name(call))
    run = await start_trials(client, ["events:number"], enable_steering=True)
    await run.result()
    await steered(run, model, "Drop the row trial-0001.md: Death; drop the row trial-0002.md: Stroke")
    await steered(run, model, "Add the row trial-0001.md: Death")
    gate.set()

    assert values((await run.result()).table, "events") == [5, 7, 5, 5, 7, 5, 7]
    assert len(model.asked("fill_row")) == 4


async def test_a_steer_that_no_model_can_work_in_is_a_gap(client, model):
    write_trials(1)
    run = await start_trials(client, [*TRIAL_COLUMNS, "twice:number:=[patients] * 2"], enable_steering=True)
    await run.result()
    await run.steer("Drop the column patients")
    result = await run.result()

    assert (result.status, values(result.table, "twice")) == ("partial", [202])
    assert "“Drop the column patients” changed no column" in result.message
