"""A table whose rows take several histories."""

import pytest

from longdive.workflows.steps import table
from tests.support.runs import until
from tests.support.scripts.table import row_name
from tests.support.trials import start_trials, values, write_trials

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def five_trials_in_batches_of_two(monkeypatch, client):
    monkeypatch.setattr(table, "_ROWS_A_BATCH", 2)
    write_trials(5)


async def histories(client, run):
    temporal = await client._session.temporal()
    query = f"WorkflowId = '{run.id}' OR WorkflowId STARTS_WITH '{run.id}/'"
    return [one async for one in temporal.list_workflows(query)]


async def ended_histories(client, run, count):
    found = await histories(client, run)
    return len(found) == count and all(one.close_time for one in found) and found


async def test_each_batch_has_a_history_of_its_own_and_each_row_is_read_once(client, model):
    run = await start_trials(client)
    result = await run.result()

    assert (result.status, values(result.table, "patients")) == ("complete", [101, 102, 103, 104, 105])
    assert len(model.asked("fill_row")) == 5
    found = await until(lambda: ended_histories(client, run, 8))
    assert sum(one.id == run.id for one in found) == 3


async def test_a_cancelled_table_leaves_no_row_at_work_and_a_deleted_one_no_history(client, model):
    model.hold("fill_row", lambda call: row_name(call) > "trial-0002.md")
    run = await start_trials(client)
    await until(lambda: len(model.asked("fill_row")) == 4)

    await run.cancel()
    await until(lambda: ended_histories(client, run, 6))
    assert values(await run.table(), "patients") == [101, 102, None, None, None]

    await run.delete()
    assert await histories(client, run) == []
