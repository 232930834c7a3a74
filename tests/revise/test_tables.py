"""Revising a report that has an evidence table."""

import pytest

from tests.support.earlier_runs import finished
from tests.support.runs import until
from tests.support.scripts.table import row_name
from tests.support.trials import TRIAL_COLUMNS, start_trials, statuses, trial, values, write_trials
from tests.table.test_discovery import ONE_STEP, QUESTION, lists, names

pytestmark = pytest.mark.slow


@pytest.fixture
async def first(client, model):
    write_trials(3)
    result = await finished(start_trials(client, [*TRIAL_COLUMNS, "half:number:=[patients] / 2"]))
    model.calls.clear()
    return result


def read(model):
    return sorted(row_name(call) for call in model.asked("fill_row"))


async def test_a_new_row_is_the_only_one_read_and_the_summary_follows(client, model, first):
    write_trials(4)
    result = await finished(client.revise(first.id, "Add the new trial", rows=["trial-0004.md"]))

    assert (read(model), result.table.rows[:3]) == (["trial-0004.md"], first.table.rows)
    assert values(result.table, "half") == [50.5, 51, 51.5, 52]
    assert "New rows: trial-0004.md." in result.revision.done
    assert "The table has 4 rows" in model.asked("revise")[0].prompt
    assert "We randomised 104 patients" in model.asked("revise")[0].tag("notes")
    assert not any("3 rows" in item.quote for item in result.evidence)

    assert len((await finished(client.refresh(result.id))).table.rows) == 4


async def test_a_new_column_is_read_alone_and_a_calculated_one_not_at_all(client, model, first):
    added = await finished(client.revise(first.id, "Add it", columns=["hospital:text:where it was held"]))

    assert (len(read(model)), statuses(added.table, "hospital")) == (3, ["found"] * 3)
    assert not any("randomised" in call.tag("columns") for call in model.asked("fill_row"))
    assert [row.cells["patients"] for row in added.table.rows] == [
        r.cells["patients"] for r in first.table.rows
    ]

    model.calls.clear()
    doubled = await finished(client.revise(added.id, "Add it", columns=["twice:number:=[patients] * 2"]))
    assert (read(model), values(doubled.table, "twice")) == ([], [202, 204, 206])


async def test_a_row_and_a_column_that_it_has_are_read_again_where_they_cross(client, model, first):
    result = await finished(client.revise(first.id, "Add a check", rows=["TRIAL-0002.md"], columns=["half"]))

    (call,) = model.asked("fill_row")
    assert (row_name(call), "result" in call.tag("columns")) == ("trial-0002.md", False)
    assert (result.status, result.revision.done) == ("complete", ["Read 1 cell again; 0 cells changed."])
    assert values(result.table, "patients") == [101, 102, 103]


async def test_dropping_a_rows_only_source_removes_the_row(client, model, first):
    number = next(source.n for source in first.sources if source.url.endswith("trial-0002.md"))
    result = await finished(client.revise(first.id, f"Drop source {number}"))

    assert (values(result.table, "patients"), read(model)) == ([101, 103], [])
    assert "0002" not in result.report
    assert values((await finished(client.refresh(result.id))).table, "patients") == [101, 103]


async def test_a_cell_whose_source_is_dropped_is_sought_in_others(client, model):
    folder = write_trials(0)
    (folder / "a.md").write_text("# Remedy one\n\nRemedy one: we randomised 101 patients at one hospital.\n")
    first = await finished(
        client.table("How large?", docs="papers", rows=["Remedy one"], columns=TRIAL_COLUMNS[:1])
    )
    (folder / "b.md").write_text("# Remedy one\n\nRemedy one: we randomised 140 patients in the end.\n")
    number = next(source.n for source in first.sources if source.url.endswith("a.md"))
    result = await finished(client.revise(first.id, f"Drop source {number}"))

    assert (values(first.table, "patients"), values(result.table, "patients")) == ([101], [140])
    assert "101" not in result.report


async def test_unfinished_rows_stay_so_until_they_are_asked_for(client, model):
    write_trials(3)
    gate = model.hold("fill_row", lambda call: "0001" not in row_name(call))
    run = await start_trials(client, max_concurrent_research_units=1)
    await until(lambda: len(model.asked("fill_row")) == 2)
    await run.finish()
    first = await run.result()
    gate.set()
    model.calls.clear()
    reworded = await finished(client.revise(first.id, "Reword section 0"))

    assert (read(model), reworded.table, set(reworded.gaps)) == ([], first.table, set(first.gaps))

    model.on("plan_revision", lambda *_: {"table": {"redo": [{"only_empty": True}]}, "mends": [1]})
    filled = await finished(client.revise(reworded.id, "Fill in the rest"))
    assert (read(model), filled.status) == (["trial-0002.md", "trial-0003.md"], "complete")


async def test_a_report_that_compares_gets_a_row_and_keeps_its_other_sections(client, model):
    folder = write_trials(2)
    model.on("plan", lambda _, reply: reply | {"topics": [], "checklist": []})
    question = "Compare trial-0001 and trial-0002 on patients and finding"
    first = await finished(client.start(question, docs="papers"))
    (folder / "trial-0003.md").write_text(trial(3))
    model.calls.clear()
    result = await finished(client.revise(first.id, "Add trial-0003 and shorten the last section"))

    assert (read(model), statuses(result.table, "finding")) == (["trial-0003"], ["found"] * 3)
    old, new = (one.report.split("\n## ") for one in (first, result))
    assert [old[n] == new[n] for n in range(1, 6)] == [False, True, True, True, False]


async def test_a_source_that_the_table_must_keep_is_said_to_be_cited_still(client, first):
    number = next(source.n for source in first.sources if source.url.endswith("trial-0002.md"))
    result = await finished(client.revise(first.id, f"Drop source {number}", sections=["opening"]))

    assert (result.table, result.status) == (first.table, "partial")
    assert "still cited in sections that you did not name: Table." in result.message
    later = await finished(client.revise(result.id, "Reword section 0"))
    assert values(later.table, "patients") == [101, 103]


async def test_new_documents_get_rows_and_a_new_condition_is_read_for_each(client, model, first):
    write_trials(4)
    edits = {"add_new_documents": True, "condition": "The trial was at one hospital."}
    model.on("plan_revision", lambda *_: {"table": edits})
    table = (await finished(client.revise(first.id, "Add the new ones, if at one hospital"))).table

    assert (len(table.rows) + len(table.left_out), table.condition) == (4, edits["condition"])
    assert ["patients" in call.tag("columns") for call in model.asked("fill_row")].count(True) == 1
    assert len(read(model)) == 4


async def test_further_rows_are_found_and_only_they_are_filled(client, model, web):
    lists(model, web, ["Qdrant", "Milvus"])
    first = await finished(client.table(QUESTION, cache_enabled=False, **ONE_STEP))
    web.hooks.clear()
    lists(model, web, ["Qdrant", "Vespa"])
    search = {"question": "More vector databases", "queries": ["more vector databases"]}
    model.on("plan_revision", lambda *_: {"table": {"discover": "vector databases"}, "topics": [search]})
    model.calls.clear()
    result = await finished(client.revise(first.id, "Find more"))

    assert (names(result.table.rows), set(read(model))) == (["Milvus", "Qdrant", "Vespa"], {"Vespa"})
    assert result.revision.not_followed == []
