"""What a row reads, and what its cells then say."""

import re
from pathlib import Path

import pytest

from tests.scripted_model import error
from tests.support.scripts.research import sources_in
from tests.support.scripts.table import column, row_name
from tests.support.trials import (
    TRIAL_COLUMNS,
    TRIALS_QUESTION,
    start_trials,
    statuses,
    trial,
    values,
    write_trials,
)


def sentence(call, words):
    return next(n for lines in sources_in(call).values() for n, line in lines if words in line)


def quotes(result, ids):
    return [item.quote for item in result.evidence if item.id in ids]


async def test_each_document_gives_a_row_whose_cells_quote_only_that_document(client, model, web):
    write_trials(3, more=lambda number: ["The funder was a charity."] * (number == 2))
    run = await start_trials(client, [*TRIAL_COLUMNS, "funder"], search_api="searxng")
    result = await run.result()

    table = result.table
    assert (result.status, [row.name for row in table.rows]) == (
        "complete",
        [f"trial-000{n}.md" for n in (1, 2, 3)],
    )
    assert values(table, "patients") == [101, 102, 103]
    assert statuses(table, "funder") == ["not_reported", "found", "not_reported"]
    urls = {item.id: result.sources[item.source - 1].url for item in result.evidence}
    for row in table.rows:
        assert {urls[id] for cell in row.cells.values() for id in cell.evidence} == {row.document}
    assert {row.cells["patients"].verdict for row in table.rows} == {"supported"}
    assert (len(model.asked("fill_row")), len(model.asked("judge_cells")), web.pages) == (3, 3, [])


@pytest.mark.slow
async def test_a_number_that_is_not_in_its_quote_is_asked_for_again_and_never_given(client, model):
    def miscount(call, reply):
        is_mended = "could not be used" in call.prompt and "0001" in row_name(call)
        patients = reply["values"][0] | ({} if is_mended else {"value": "999"})
        return {
            "values": [patients] if "could not be used" in call.prompt else [patients, reply["values"][1]]
        }

    write_trials(2)
    model.on("fill_row", miscount)
    table = (await (await start_trials(client)).result()).table

    assert (values(table, "patients"), statuses(table, "patients")) == ([101, None], ["found", "not_read"])
    assert "999" in table.rows[1].cells["patients"].reason
    assert statuses(table, "result") == ["found", "found"]
    assert len(model.asked("fill_row")) == 4


@pytest.mark.slow
async def test_a_statement_gives_its_scale_and_a_calculated_column_its_inputs(client, model):
    Path("acme.md").write_text(
        "# Acme\n\n(In millions of dollars)\n\n| | 2023 | 2022 |\n|---|---|---|\n"
        "| Net sales | 4,000 | 3,500 |\n| Operating income | 500 | 700 |\n"
    )
    said = [(1, "Net sales", "4,000"), (2, "Operating income", "500 million")]
    model.on(
        "fill_row",
        lambda call, _: {
            "values": [{"column": n, "sentences": [sentence(call, row)], "value": v} for n, row, v in said]
        },
    )
    columns = ["sales:number", "income:number", "margin:number:=[income] / [sales] * 100"]
    result = await (
        await client.table("How profitable?", docs="acme.md", rows=["Acme"], columns=columns)
    ).result()

    cells = result.table.rows[0].cells
    assert [cell.value for cell in cells.values()] == [4_000_000_000, 500_000_000, 12.5]
    assert (cells["margin"].status, len(quotes(result, cells["margin"].evidence))) == ("computed", 2)
    assert "Net sales · 2023" in model.asked("judge_cells")[0].prompt


@pytest.mark.slow
async def test_a_long_document_that_was_not_read_whole_reports_nothing_as_absent(client, model):
    filler = [
        f"## Part {n}\n\n" + f"The ward staff kept records of shift {n} as usual. " * 30 for n in range(60)
    ]
    write_trials(1, more=lambda _: filler)
    model.on("choose_sections", lambda *_: {"entries": [1]})
    run = await start_trials(client, [*TRIAL_COLUMNS, "funder"], short_source_chars=5000, reading_chars=3000)
    result = await run.result()

    cells = result.table.rows[0].cells
    assert (cells["patients"].value, cells["funder"].status) == (101, "not_read")
    assert re.search(r"\d+% of the text", cells["funder"].reason)
    assert 0 < result.coverage.documents[0].read < 0.5


@pytest.mark.slow
async def test_a_condition_leaves_rows_out_with_their_reason_and_quote(client, model):
    def screen(call, reply):
        if "adults" not in str(sources_in(call)):
            return {"values": [value for value in reply["values"] if value["column"] > 1]}
        no = "Only children" in call.prompt
        belongs = {"column": 1, "sentences": [sentence(call, "adults")], "value": not no, "remark": "By age"}
        return {"values": [belongs, *(value for value in reply["values"] if value["column"] > 1)]}

    said = {1: ["All were adults."], 2: ["Only children took part, and no adults."], 3: []}
    write_trials(3, more=said.get)
    model.on("plan_table", lambda _, reply: reply | {"condition": "The trial is in adults."})
    model.on("fill_row", screen)
    result = await (await start_trials(client)).result()

    assert [(row.name, row.unconfirmed) for row in result.table.rows] == [
        ("trial-0001.md", False),
        ("trial-0003.md", True),
    ]
    (left_out,) = result.table.left_out
    assert (left_out.name, left_out.reason, quotes(result, left_out.evidence)) == (
        "trial-0002.md",
        "By age",
        said[2],
    )


@pytest.mark.slow
async def test_a_document_gives_a_row_for_each_outcome_however_many_replies_that_takes(client, model):
    def by_outcome(call, _):
        lines = [(n, line) for n, line in sources_in(call)[1] if line.startswith("Outcome")]
        new = [
            (n, line.split()) for n, line in lines if f"- {' '.join(line.split()[:2])}: " not in call.prompt
        ]
        rows = [{"row": " ".join(w[:2]), "column": 2, "sentences": [n], "value": w[3]} for n, w in new]
        shared = {"column": 1, "sentences": [sentence(call, "randomised")], "value": 101}
        return {"values": [shared, *rows][: int(re.search(r"Stop at (\d+)", call.system)[1])]}

    write_trials(1, more=lambda _: [f"Outcome {n} had {n + 20} events." for n in range(1, 131)])
    model.on("plan_table", lambda _, reply: reply | {"split_by": "outcome"})
    model.on("fill_row", by_outcome)
    run = await start_trials(client, [TRIAL_COLUMNS[0], "events:number"], context_window=200_000)
    table = (await run.result()).table

    assert [row.name for row in table.rows] == [f"trial-0001.md: Outcome {n}" for n in range(1, 131)]
    assert (values(table, "events"), set(values(table, "patients"))) == (list(range(21, 151)), {101})
    assert len(model.asked("fill_row")) > 1


@pytest.mark.slow
async def test_rows_search_again_for_empty_cells_and_sources_that_disagree_are_both_given(client, model, web):
    def every_count(call, _):
        counts = [(n, line) for some in sources_in(call).values() for n, line in some if "counted" in line]
        wanted = [(n, line) for n, line in counts if "weight" in line]
        return {"values": [{"column": 2, "sentences": [n], "value": line.split()[-2]} for n, line in wanted]}

    model.on(
        "plan_table", lambda _, reply: reply | {"columns": [column("price"), column("weight", "number")]}
    )
    model.on("fill_row", every_count)
    result = await (await client.table("Compare these: Acme", query_variants=1)).result()

    assert web.searches[1:] == ["Acme", "Acme price", "Acme weight"]
    price, weight = result.table.rows[0].cells.values()
    assert (price.value, weight.status, weight.value, len(weight.values)) == (None, "conflict", None, 2)
    for side in weight.values:
        assert f"counted {side.value} cases" in quotes(result, side.evidence)[0]


@pytest.mark.slow
async def test_a_file_of_rows_ties_them_to_documents_and_a_missing_one_borrows_none(client, model):
    write_trials(2)
    Path("rows.csv").write_text("Study,File\nSecond,trial-0002\nFirst,TRIAL-0001.md\nThird,trial-0003\n")
    run = await client.table(TRIALS_QUESTION, docs="papers", rows_file="rows.csv", columns=TRIAL_COLUMNS)
    result = await run.result()

    assert (result.status, values(result.table, "patients")) == ("partial", [102, 101, None])
    assert values(result.table, "File") == ["trial-0002", "TRIAL-0001.md", "trial-0003"]
    assert "trial-0003" in result.table.rows[2].cells["patients"].reason


@pytest.mark.slow
async def test_the_kept_columns_of_a_file_reach_no_search_engine(client, model, web):
    Path("rows.csv").write_text("Vendor,Our price\nAcme,secret 4711\n")
    model.on("fill_row", lambda call, _: {"values": [], "queries": [call.tag("row")]})
    await (
        await client.table("What do they charge?", rows_file="rows.csv", columns=["price:number"])
    ).result()

    assert "4711" in model.asked("fill_row")[0].prompt
    assert "Acme price" in web.searches
    assert not any("4711" in query for query in web.searches)


@pytest.mark.slow
async def test_a_row_that_fails_is_a_gap_and_a_failed_judge_leaves_cells_unchecked(client, model):
    write_trials(3)
    model.on("fill_row", lambda call, _: "No." if "0001" in row_name(call) else None)
    model.on("judge_cells", lambda call, _: error(406, "refused") if "0002" in row_name(call) else None)
    result = await (await start_trials(client)).result()

    cells = [row.cells["patients"] for row in result.table.rows]
    assert [(c.status, c.verdict) for c in cells] == [
        ("not_read", None),
        ("found", "unchecked"),
        ("found", "supported"),
    ]
    assert (result.status, "trial-0001.md" in " ".join(result.gaps)) == ("partial", True)


@pytest.mark.slow
async def test_with_no_model_a_cell_is_its_best_quote(new_client, model):
    write_trials(2)
    result = await (await start_trials(new_client(model="none"), [*TRIAL_COLUMNS, "funder"])).result()

    assert (result.table.quotes_only, model.calls) == (True, [])
    assert values(result.table, "patients") == [trial(n).split("\n\n")[1] for n in (1, 2)]
    assert statuses(result.table, "funder") == ["not_read", "not_read"]


@pytest.mark.slow
async def test_a_remark_that_the_judge_doubts_goes_and_its_value_stays(client, model):
    def doubt(call, reply):
        return {"verdicts": [one | {"drop_remark": "0001" in row_name(call)} for one in reply["verdicts"]]}

    write_trials(2)
    model.on("fill_row", lambda _, reply: {"values": [reply["values"][0] | {"remark": "One site"}]})
    model.on("judge_cells", doubt)
    table = (await (await start_trials(client)).result()).table

    cells = [row.cells["patients"] for row in table.rows]
    assert [(c.value, c.verdict, c.remark) for c in cells] == [
        (101, "supported", ""),
        (102, "supported", "One site"),
    ]


@pytest.mark.slow
async def test_an_empty_cell_keeps_what_its_reader_learnt(client, model):
    def from_a_share(call, _):
        value = {"column": 1, "sentences": [sentence(call, "71%")], "working": "246 * 71 / 100", "value": 175}
        return {"values": [value], "elsewhere": "Figure 2"}

    write_trials(1, more=lambda _: ["Of 246 patients, 71% recovered."])
    model.on("fill_row", from_a_share)
    result = await (await start_trials(client, ["recovered:number", "died:number"])).result()

    recovered, died = result.table.rows[0].cells.values()
    assert (recovered.status, died.status, len(model.asked("fill_row"))) == (
        "not_reported",
        "not_reported",
        1,
    )
    assert "from 174 to 175" in recovered.reason
    assert died.reason == "The text points to: Figure 2"
