"""A research question that compares things on the same points."""

import pytest

from tests.support.runs import until
from tests.support.trials import statuses, values, write_trials

pytestmark = pytest.mark.slow

QUESTION = "Compare trial-0001 and trial-0002 on patients and finding"


async def test_its_table_is_filled_by_rows_and_its_writer_is_shown_it(client, model):
    write_trials(3)
    model.on("plan", lambda _, reply: reply | {"topics": [], "checklist": []})
    result = await (await client.start(QUESTION, docs="papers")).result()

    assert (result.status, result.mode, model.asked("read")) == ("complete", "deep", [])
    assert values(result.table, "patients") == [
        f"We randomised {n} patients at one hospital." for n in (101, 102)
    ]
    assert "| trial-0002 | We randomised 102" in result.report
    assert "| trial-0002 | We randomised 102" in model.asked("write")[0].prompt
    assert [(item.item, item.status) for item in result.coverage.checklist] == [
        ("patients", "answered"),
        ("finding", "answered"),
    ]


async def test_a_steer_while_its_topics_are_researched_adds_a_row_to_the_table(client, model):
    write_trials(3)
    gate = model.hold("supervise")
    model.on("revise_brief", lambda _, reply: reply | {"table": {"rows": [{"name": "trial-0003"}]}})
    run = await client.start(QUESTION, docs="papers", max_react_tool_calls=1)
    await until(lambda: model.asked("supervise"))
    await run.steer("Add the third trial")
    gate.set()
    result = await run.result()

    assert statuses(result.table, "finding") == ["found"] * 3
    assert (len(model.asked("fill_row")), len(model.asked("write"))) == (3, 1)
