"""The summary above a table, and the figures that code works out for it."""

from functools import partial

import pytest

from longdive.activities.report.plan_draft import PlanDraftInput, plan_draft
from longdive.activities.report.review import ReviewReportInput, review_report
from longdive.activities.report.write import BatchInput, DraftInput, join_sections, write_sections
from longdive.activities.verification.judge import claim_preparer
from longdive.core.table.figures import figures_of
from longdive.core.table.types import Cell, Column, Row, Table
from tests.support.table_runs import RUN, TableRun, services_in

PATIENTS = Column(name="Patients", type="number", description="How many were randomised")


@pytest.fixture
async def new_run(tmp_path, environment):
    async with services_in(tmp_path, environment) as services:
        yield partial(TableRun, services)


def with_trials(run, *sizes):
    for number, size in enumerate(sizes, 1):
        run.row(f"Trial {number}", {"Patients": run.found(size, f"We randomised {size} patients.")})
    return run


def figures(kind, **cells):
    rows = [Row(id=name, name=name, cells={"X": cell}) for name, cell in cells.items()]
    snapshot, notes = figures_of(Table(columns=[Column(name="X", type=kind)], rows=rows), "en")
    assert all(note.span.cut(snapshot.text) == note.quote for note in notes)
    return notes[1].quote.split("\n")


def cell(value, unit="", verdict="supported"):
    return Cell(value=value, unit=unit, status="found", verdict=verdict)


def test_figures_rest_on_sound_cells_only_and_name_ties_and_what_is_missing():
    doubted = {"E": cell(900, verdict="partial"), "F": cell(901, verdict="unchecked")}
    empty = {"G": Cell(status="not_reported"), "H": Cell(status="conflict", values=[cell(1), cell(2)])}

    assert figures("number", A=cell(10), B=cell(40), C=cell(40), D=cell(0), **doubted, **empty) == [
        "Column “X”: 4 of 8 rows have a checked value.",
        "From highest to lowest: 40 for 2 rows (B; C); then 10 for A; then 0 for D.",
        "Median: 25.",
        "Sum, which means something only if the rows measure one thing and do not overlap: 90.",
        "Has a value that is only partly supported, so it is in none of those figures: 1 row (E).",
        "Has a value that was not checked, so it is in none of those figures: 1 row (F).",
        "Not reported by the row's sources, which were read whole: 1 row (G).",
        "Sources disagree: 1 row (H: 1 or 2).",
    ]


def test_figures_convert_like_units_and_keep_unlike_ones_apart():
    doses = figures("number", A=cell(500, "mg"), B=cell(2, "g"), C=cell(100, "mg"))
    prices = figures("number", A=cell(5, "USD/user/month"), B=cell(90, "USD/month"), C=cell(7, "EUR/month"))

    assert doses[1:3] == [
        "From highest to lowest: 2 g for B; then 500 mg for A; then 100 mg for C.",
        "Median: about 500 mg.",
    ]
    assert sum(line.startswith("The only value") for line in prices) == 3


def test_figures_count_choices_and_order_dates():
    assert figures("boolean", A=cell(False), B=cell(True), C=cell(False))[1:] == [
        "“no”: 2 rows (A; C), 66.7% of those with a value.",
        "“yes”: 1 row (B), 33.3% of those with a value.",
    ]
    assert (
        figures("date", A=cell("2019-03"), B=cell("2021"))[1]
        == "From latest to earliest: 2021 for B; then 2019-03 for A."
    )


async def test_a_summary_cites_the_figures_and_the_judge_sees_them(new_run, model):
    run = with_trials(new_run([PATIENTS]), 120, 80, 3400)
    said = "The trials had 80 to 3,400 patients, with a median of 120 [E5]. Trial 2 randomised 80 [E2]."
    model.on("write_summary", lambda *_: f"## Summary\n\n{said}\n\n| A | B |\n| - | - |\n| 1 | 2 [E1] |")

    outcome, report = await run.publish(key=await run.sum_up())

    assert "| Trial 3 | 3400 [E3] |" in model.asked("write_summary")[0].prompt
    assert "Median: 120." in model.asked("judge")[0].prompt
    assert f"\n\n{said}\n\n## Table\n\n" in report.labelled and "Summary" not in report.labelled
    assert [claim.verdict for claim in report.claims if claim.kind == "sentence"] == ["computed", "supported"]
    assert "1. Counts and ranges of the table · computed by code from the table's cells\n" in report.markdown
    assert (outcome.status, report.limits) == ("complete", [])
    assert outcome.message == "The table has 3 rows, with 3 of 3 cells filled from 3 sources."


async def test_the_writer_is_told_when_it_sees_only_some_rows_and_checking_loads_few_sources(new_run, model):
    run = new_run([Column(name="Result"), PATIENTS], settings={"context_window": 4096})
    for number in range(40):
        cells = {
            "Result": Cell(status="not_reported"),
            "Patients": run.found(number, f"{number} came.", remark="all ages " * 30),
        }
        run.row(f"Trial {number}", cells)
    model.on("write_summary", lambda *_: "The largest trial had 39 patients [E43][E40].")

    await run.sum_up()

    prompt = model.asked("write_summary")[0].prompt
    assert "The table has 40 rows, and there is room here for only the first" in prompt
    assert "Highest: 39 for Trial 39" in prompt and "| Trial 39 |" not in prompt
    assert {"E40", "E39", "E43"} & claim_preparer(run.ctx).notes.keys() == {"E40", "E43"}


async def test_no_summary_is_asked_for_where_no_cell_is_filled(new_run, model):
    run = new_run([PATIENTS])
    run.row("Alpha", {"Patients": Cell(status="not_reported")})

    assert await run.sum_up() == "" and not model.calls


async def test_the_writer_and_the_reviewer_of_a_report_know_that_code_prints_its_table(new_run, model):
    run = with_trials(new_run([PATIENTS], mode="deep"), 120, 80)

    await run.call(plan_draft, PlanDraftInput(run_id=RUN, key="v1"))
    await run.call(write_sections, BatchInput(run_id=RUN, key="v1", index=0))
    await run.call(join_sections, DraftInput(run_id=RUN, key="v1"))
    await run.call(review_report, ReviewReportInput(run_id=RUN, key="v1", retry_count=0))

    for kind, order in ("write", "Do not write it"), ("review", "Do not ask for it"):
        call = model.asked(kind)[0]
        assert "| Trial 2 | 80 [E2] |" in call.tag("data") and order in call.prompt
