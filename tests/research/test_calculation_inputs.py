"""A computed claim rests on inputs that code found in their quotes, from the first run to its refresh."""

import re

import pytest

from longdive.client.exports import exported
from longdive.client.output_files.claims import evidence_lines
from tests.client.test_exports import pdf_text, squeezed, word_text
from tests.support.filings import CODE, QUESTION, compares_them, filings, inputs_for, reads_the_rows
from tests.support.problems import output
from tests.support.scripts.solve import call_of


@pytest.fixture
def client(new_client):
    return new_client(sandbox="monty", max_react_tool_calls=1)


@pytest.fixture
def docs(tmp_path):
    return filings(tmp_path / "filings")


def slips_once(call):
    is_told = "could not be used" in call.prompt
    return inputs_for(call) if is_told else inputs_for(call, orvik_capex="(1058) million")


def rests_on(result):
    """The inputs of its first claim's calculation, each with its quote."""
    quotes = {item.id: item for item in result.evidence}
    working = quotes[result.claims[0].evidence[0]].calculation
    return {given.name: quotes[given.evidence].quote for given in working.inputs}


@pytest.mark.slow
async def test_a_mistyped_input_goes_back_and_the_claim_opens_to_the_filings(client, model, docs):
    compares_them(model, lambda call: {"inputs": slips_once(call)})
    run = await client.start(QUESTION, docs=docs)
    result = await run.result()

    assert "The quote holds -6,737 million; -10,058 million." in model.asked("calculate")[1].prompt
    assert [(c.text, c.verdict) for c in result.claims] == [("Orvik spent 5.7% of net sales.", "computed")]
    assert "\n1. Shares · computed by code from sources 2, 3\n2. Orvik annual report · " in result.report
    assert "(10,058)" in rests_on(result)["orvik_capex"]
    [claim] = output(result, "claims.json")
    assert claim["evidence"][0]["calculation"]["formula"] == CODE
    assert [item["title"][:5] for item in claim["evidence"]] == ["Share", *["Orvik"] * 2, *["Talmo"] * 2]

    html = (await exported(run, "html")).data.decode()
    for shown in (
        html,
        word_text((await exported(run, "docx", quotes=True)).data),
        "\n".join(evidence_lines(result)),
    ):
        assert "Purchases of equipment by Orvik · 2017 · [2]" in shown
        assert "abs(talmo_capex) / talmo_sales" in shown and "(1,577)" in shown
        assert "computed:" not in shown and "boathouse" not in shown
    assert "computed:" not in result.report
    assert result.coverage.checklist[0].status == "answered"


@pytest.mark.slow
async def test_the_judge_and_the_pdf_have_the_inputs_the_formula_and_the_assumptions(client, model, docs):
    given = {"code": f"{CODE}\nprint(orvik_sales * 1.08)", "assumptions": "Sales grow by 8%."}
    compares_them(model, lambda call: {"inputs": inputs_for(call), **given})
    model.on(
        "write", lambda call, _: f"Orvik's share was 5.7% {re.search(r'(.E[0-9]+.) Shares', call.prompt)[1]}."
    )
    run = await client.start(QUESTION, docs=docs)
    result = await run.result()

    judged = model.asked("judge")[0].prompt
    assert "| Purchases of equipment by Orvik | (6,737) | (10,058) |" in judged and "(in millions)" in judged
    assert CODE in judged and "- 1.08, in: print(orvik_sales * 1.08)" in judged
    assert (
        "- Calculated with figures that no source gives: “Shares” (1.08: Sales grow by 8%)." in result.report
    )
    text = squeezed(pdf_text((await exported(run, "pdf", quotes=True)).data))
    assert all(squeezed(part) in text for part in ["orvik_capex = (10,058) million", "Sales grow by 8%."])
    assert "boathouse" not in (await exported(run, "json")).data.decode()


@pytest.mark.slow
async def test_an_input_that_never_comes_right_is_a_gap_and_nothing_is_computed(client, model, docs):
    compares_them(model, lambda call: {"inputs": inputs_for(call, orvik_capex="(1058) million")})
    result = await (await client.start(QUESTION, docs=docs)).result()

    assert result.status == "partial"
    assert "The input orvik_capex, (1058) million, is not in its quote." in result.message
    assert not any(source.computed for source in result.sources)
    assert output(result, "calculations.json")[0]["runs"] == []


@pytest.mark.slow
async def test_a_refresh_keeps_a_calculation_until_one_of_its_inputs_changes(client, model, docs):
    compares_them(model, lambda call: {"inputs": inputs_for(call)})
    first = await client.start(QUESTION, docs=docs)
    before = await first.result()
    model.on("read", lambda _, reply: reply | {"notes": []})
    model.on("read_part", lambda _, reply: reply | {"notes": []})
    filing = docs / "orvik.md"
    filing.write_text(
        filing.read_text().replace("The board", "It is new. The board").replace("6,737", "6,800")
    )
    second = await client.refresh(first.id)
    kept = await second.result()

    assert ([claim.verdict for claim in kept.claims], kept.changes.claims) == (["computed"], [])
    assert "(6,800) | (10,058)" in rests_on(kept)["orvik_capex"]

    filing.write_text(filing.read_text().replace("10,058", "11,955"))
    model.on(
        "update",
        lambda call, _: f"Orvik restated its purchases {re.search(r'see (.E[0-9]+.)', call.prompt)[1]}.",
    )
    after = await (await client.refresh(second.id)).result()

    [changed] = after.changes.claims
    assert (changed.text, changed.support) == (before.claims[0].text, "changed")
    assert changed.url.endswith("orvik.md") and "(11,955)" in changed.new_quote
    assert not any(claim.verdict == "computed" for claim in after.claims)
    assert "computed:" not in after.report


@pytest.mark.slow
async def test_a_follow_up_that_takes_a_calculation_gets_its_inputs(client, model, docs):
    def only_the_calculation(call, reply):
        return reply | {"notes": [int(re.search(r"^(\d+): Shares\.", call.prompt, re.M)[1])], "topics": []}

    compares_them(model, lambda call: {"inputs": inputs_for(call)})
    first = await client.start(QUESTION, docs=docs)
    before = await first.result()
    model.on("follow_up", only_the_calculation)
    model.on("supervise", lambda _, reply: reply | {"calculations": []})
    result = await (await client.follow_up(first.id, "What share of net sales did Orvik spend?")).result()

    assert result.claims[0].verdict == "computed"
    assert rests_on(result) == rests_on(before)


@pytest.mark.slow
async def test_a_solution_computes_from_checked_inputs_too(client, model, docs):
    def solve(call, _):
        return {"calls": [call_of("code", "Shares", CODE) | {"figures": slips_once(call)}], "enough": True}

    def write(call, _):
        label, said = re.search(r"^Output \[(E\d+)\]:\n(.*)\.", call.prompt, re.M).groups()
        return f"{said} [{label}]."

    reads_the_rows(model)
    lookup = call_of("documents", "What did they spend?", "net sales purchases of equipment")
    model.on("frame_problem", lambda _, reply: reply | {"calls": [lookup]})
    model.on("solve_step", solve)
    model.on("write_step", write)
    result = await (await client.solve(QUESTION, docs=docs, precision_answer=False)).result()

    assert "The quote holds -6,737 million; -10,058 million." in model.asked("solve_step")[1].prompt
    assert "orvik_capex = -10058000000, from (10,058) million" in model.asked("check_step")[0].prompt
    assert [(c.text, c.verdict) for c in result.claims] == [("Orvik spent 5.7% of net sales.", "computed")]
    assert "(10,058)" in rests_on(result)["orvik_capex"]
    assert [source.title[:5] for source in result.sources] == ["Share", "Orvik", "Talmo"]
