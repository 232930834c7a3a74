"""How a table's run ends, and what its report says that it lacks."""

from functools import partial

import pytest

from longdive.core.knowledge import Skipped
from longdive.core.table.plan import CONDITION
from longdive.core.table.types import Cell, Column
from tests.support.table_runs import TableRun, services_in

COLUMNS = [Column(name="Patients", type="number"), Column(name="Dose", type="number"), Column(name="Result")]


@pytest.fixture
async def new_run(tmp_path, environment):
    async with services_in(tmp_path, environment) as services:
        yield partial(TableRun, services, COLUMNS)


async def test_rows_that_failed_or_never_began_take_two_lines_however_many_they_are(new_run):
    run = new_run(skipped=[Skipped(path="/papers/scan.pdf", reason="it is damaged")])
    run.row("Alpha", {"Patients": run.found(120, "We took 120.")})
    for number in range(7):
        run.row(f"L{number}", ending="lost", why="The model timed out.")
        run.row(f"U{number}", ending="unfinished" if number < 2 else None)

    outcome, report = await run.publish(finished_early=True)

    assert outcome.status == "partial"
    assert report.gaps == [
        "Research was ended early on request.",
        "Rows that failed: L0; L1; L2; L3; L4; and 2 more.",
        "Rows that were not finished: U0; U1; U2; U3; U4; and 2 more.",
        "Files that could not be read: scan.pdf.",
    ]
    assert report.limits == ["Cells without a value: 44 not read."]


async def test_limits_and_coverage_count_the_cells_and_the_documents(new_run):
    run = new_run()
    whole, half = (
        run.page("alpha", "We took 120. It was 5 or 6."),
        run.page("beta", "We took 80. Yes.", read=0.5),
    )
    run.give(whole, half)
    cell = partial(Cell, status="found", verdict="supported")
    sides = [cell(value=dose, evidence=[run.cite(whole, "It was 5 or 6.")]) for dose in (5, 6)]
    taken, none = cell(value=120, evidence=[run.cite(whole, "We took 120.")]), Cell(status="not_reported")
    run.row("Alpha", {"Patients": taken, "Dose": Cell(status="conflict", values=sides), "Result": none})
    unjudged = cell(value=80, verdict="unchecked", evidence=[run.cite(half, "We took 80.")])
    run.row("Beta", {"Patients": unjudged}, unjudged="The judge timed out.")

    outcome, report = await run.publish()

    assert outcome.status == "complete"
    assert report.limits == [
        "Sources disagree: Alpha | Dose: 5 / 6.",
        "Cells without a value: 1 not reported, 2 not read.",
        "Cells whose sources disagree: 1.",
        "Cells that no model judged: 1.",
        "Read in the passages selected for this question, not from start to end: beta.md.",
    ]
    assert [(entry.item, entry.status) for entry in report.coverage.checklist] == [
        ("Patients", "answered"),
        ("Dose", "partly"),
        ("Result", "open"),
    ]
    assert [(entry.read, entry.cited) for entry in report.coverage.documents] == [(1, True), (0.5, True)]


@pytest.mark.parametrize(
    ("row", "status", "message"),
    [
        (None, "no_evidence", "No row was found for the table."),
        ({}, "no_evidence", "No cell of the table's 1 row could be filled. No search had a result."),
        ({"ending": "lost", "why": "No reply."}, "failed", "No cell was filled, and 1 row failed. No reply."),
        (
            {"cells": {"Dose": Cell(status="not_reported")}},
            "complete",
            "The table has 1 row, with 0 of 3 cells",
        ),
    ],
)
async def test_an_empty_table_is_a_result_only_if_its_sources_were_read_whole(new_run, row, status, message):
    run = new_run()
    if row is not None:
        run.row("Alpha", **row)

    outcome, report = await run.publish()

    assert (outcome.status, outcome.message[: len(message)]) == (status, message)
    assert bool(report) == (status == "complete")


async def test_a_table_whose_rows_are_all_left_out_still_says_why(new_run):
    run = new_run(condition="It is randomised")
    run.row("Alpha", {CONDITION: run.found(False, "Doctors chose.")})

    outcome, report = await run.publish()

    assert outcome.message.startswith("The table has 0 rows (1 left out)")
    assert report.table_span is None and "- **Alpha** — “Doctors chose.” [1]" in report.markdown
