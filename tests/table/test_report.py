"""The section of a report that holds its table."""

from functools import partial

import pytest

from longdive.activities.report.publish import PublishInput, checked_report
from longdive.core.refresh.change_summary import with_changes
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.sections import Section, VerifiedDraft
from longdive.core.report.types import Claim
from longdive.core.table.plan import CONDITION
from longdive.core.table.types import Cell, Column
from longdive.core.text.markdown import parse, plain_text
from tests.support.table_runs import RUN, TableRun, services_in

PATIENTS = Column(name="Patients", type="number", description="How many were randomised")
DOSE = Column(name="Dose", type="number")
RESULT = Column(name="Result")


@pytest.fixture
async def new_run(tmp_path):
    async with services_in(tmp_path, {}) as services:
        yield partial(TableRun, services)


def published(run, *sections):
    return checked_report(run.ctx, PublishInput(run_id=RUN), VerifiedDraft(sections=list(sections)), [], [])


def section(heading, sentence, label):
    text = (f"## {heading}\n\n" if heading else "") + (said := f"{sentence} [{label}].")
    place = {"start": text.index(said), "end": len(text)}
    return Section(
        heading=heading,
        text=text,
        claims=[Claim(text=sentence, evidence=[label], verdict="supported", **place)],
    )


def rows_of(report):
    return report.table_span.cut(report.labelled).splitlines()


async def test_the_table_stands_after_the_opening_and_stays_out_of_the_saved_draft(new_run):
    run = new_run([PATIENTS, DOSE], mode="deep")
    dose = partial(run.found, unit="mg", date="2024")
    run.row(
        "Alpha",
        {"Patients": run.found(120, "We took 120."), "Dose": dose(5, "They had 5 mg.", remark="daily")},
    )
    run.row(
        "Beta", {"Patients": Cell(status="not_reported"), "Dose": dose(9, "Up to 9 mg.", verdict="partial")}
    )
    run.row("Gamma")

    report = published(run, section("", "Alpha is largest", "E1"), section("Doses", "Alpha gave less", "E2"))

    assert rows_of(report) == [
        "| Trial | Patients | Dose (mg; 2024) |",
        "| --- | --- | --- |",
        "| Alpha | 120 [E1] | 5 (daily) [E2] |",
        "| Beta | *not reported* | 9 [E3] ⚠ (partly supported) |",
        "| Gamma | *not read* | *not read* |",
    ]
    assert [(claim.kind, report.labelled[claim.start : claim.end]) for claim in report.claims] == [
        ("sentence", "Alpha is largest [E1]."),
        ("cell", "120 [E1]"),
        ("cell", "5 (daily) [E2]"),
        ("cell", "9 [E3] ⚠ (partly supported)"),
        ("sentence", "Alpha gave less [E2]."),
    ]
    assert report.claims[2].text == "Alpha | Dose: 5 mg (2024; daily)"
    assert (
        "largest [1].\n\n## Table\n\n" in report.markdown and "| 120 [1] | 5 (daily) [2] |" in report.markdown
    )
    assert "- **Patients** — How many were randomised." in report.markdown
    assert "|" not in run.ctx.get("report", VerifiedDraft).body


async def test_every_quote_of_the_table_is_among_the_reports_evidence(new_run):
    run = new_run([PATIENTS], condition="It is randomised")
    sides = [run.found(120, "We took 120."), run.found(130, "It had 130.")]
    run.row(
        "Alpha", {"Patients": Cell(status="conflict", values=sides), CONDITION: run.found(True, "By lot.")}
    )
    run.row("Beta", {"Patients": run.found(80, "Now 80.", values=[run.found(60, "Then 60.")])})
    run.row("Gamma", {CONDITION: run.found(False, "Doctors chose.", remark="A cohort study")})

    report = published(run)

    assert rows_of(report)[2:] == [
        "| Alpha [E3] | *sources disagree*: 120 [E1] / 130 [E2] |",
        "| Beta ⚠ *not confirmed* | 80 [E5] |",
    ]
    assert "### Left out\n\n- **Gamma** — A cohort study. “Doctors chose.” [E6]" in report.labelled
    assert sorted(item.id for item in report.evidence) == [f"E{n}" for n in range(1, 7)]
    assert report.claims[0].conflict and report.claims[0].evidence == ["E1", "E2"]


async def test_strict_takes_a_failed_value_out_of_the_text_and_of_the_table(new_run):
    run = new_run([PATIENTS], settings={"strict": True})
    run.row("Alpha", {"Patients": run.found(777, "We took some.", verdict="unsupported")})
    sides = [run.found(888, "Perhaps many.", verdict="partial"), run.found(130, "It had 130.")]
    run.row("Beta", {"Patients": Cell(status="conflict", values=sides)})

    report = published(run)

    assert rows_of(report)[2:] == ["| Alpha | *dropped for lack of support* |", "| Beta | 130 [E3] |"]
    assert [row.cells["Patients"].value for row in report.table.rows] == [None, 130]
    assert [claim.text for claim in report.dropped] == ["Alpha | Patients: 777", "Beta | Patients: 888"]
    assert [item.id for item in report.evidence] == ["E3"]


@pytest.mark.parametrize(
    "text",
    [
        "a | b \\| c\\",
        "one\n\n## two",
        "[E1] \\[E9] [x](y) ![i](j)",
        "<b>x</b> &amp; `c",
        "$x^2$ **b** https://a.org/x_y",
    ],
)
async def test_what_models_pages_and_users_wrote_stays_text(new_run, text):
    run = new_run([Column(name=text, description=text), RESULT], condition=text)
    run.row(text, {text: run.found(text, "A quote."), "Result": run.found("fine", "Another.")})
    run.row(f"{text} 2", {CONDITION: run.found(False, text, remark=text)})

    report = published(run)

    tree, line = parse(report.labelled), " ".join(text.split())
    cells = [plain_text(report.labelled[start:end]) for start, end in tree.cells]
    assert cells == ["Trial", line, "Result", f"{line} ⚠ not confirmed", f"{line} [E1]", "fine [E2]"]
    assert {inline.kind for inline in tree.inlines} <= {"code"}
    assert [block.content for block in tree.blocks if block.rank][:3] == ["Trials", "Table", "Left out"]
    assert "<b>" not in report.markdown.replace("\\<", "")


async def test_with_no_model_the_cells_are_said_to_be_quotes_in_the_reports_language(new_run):
    run = new_run([PATIENTS, DOSE], language="German", quotes_only=True)
    run.row("Alpha", {"Patients": run.found("Es waren 120.", "Es waren 120.", verdict="unchecked")})

    report = published(run)

    assert rows_of(report)[2] == "| Alpha | “Es waren 120.” [E1] | *nicht gelesen* |"
    assert "## Tabelle\n\n*Jede Zelle enthält das Zitat" in report.markdown


async def test_a_calculated_column_is_rounded_and_its_formula_stands_under_the_table(new_run):
    each = Column(name="Each", type="number", formula="[Dose] / [Patients]", unit="mg")
    run = new_run([PATIENTS, DOSE, each])
    dose = partial(run.found, unit="mg")
    run.row(
        "Alpha", {"Patients": run.found(7, "Of 3 and 4.", working="3 + 4"), "Dose": dose(12000, "12,000 mg.")}
    )
    run.row("Beta", {"Dose": dose(9, "Up to 9 mg.")})

    report = published(run)

    assert rows_of(report)[::2] == [
        "| Trial | Patients | Dose (mg) | Each (mg; computed) |",
        "| Alpha | 7 (computed: 3 + 4) [E1] | 12,000 [E2] | 1,714.29 [E2][E1] |",
    ]
    assert rows_of(report)[3] == "| Beta | *not read* | 9 [E3] | *not calculable* |"
    assert "- **Each** — Formula: \\[Dose] / \\[Patients]." in report.markdown
    assert report.limits == ["Cells without a value: 1 not read, 1 not calculable."]


async def test_a_refreshed_report_still_knows_where_its_table_is(new_run):
    run = new_run([PATIENTS])
    run.row("Alpha", {"Patients": run.found(120, "We took 120.")})
    report = published(run)

    refreshed = with_changes(report, WhatChanged(earlier="before", since=run.ctx.run.created_at))

    assert refreshed.labelled != report.labelled and rows_of(refreshed) == rows_of(report)
