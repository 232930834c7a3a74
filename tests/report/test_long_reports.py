"""Reports that are written to the evidence, a section at a time."""

import re

import pytest

from longdive.core.evidence import Note, Span
from longdive.core.report.coverage import checklist_coverage
from longdive.core.report.section_plan import place_notes, section_words
from longdive.core.report.sections import Edit, ReportDraft, Section, apply_edits
from longdive.core.report.types import Claim
from longdive.core.research.outline import PlannedSection
from longdive.core.research.types import Brief
from longdive.core.run_kinds import RUN_KINDS
from tests.support.documents import RESULT, notes_every_result, plans, write_trials
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import topic

OUTLINE = [
    {"heading": "Cost", "items": [1], "words": 900},
    {"heading": "Verdict", "words": 200, "sums_up": True},
    {"heading": "Noise", "items": [2], "words": 900},
]


def note(label, *answers, point="A point"):
    fields = {"topic_id": "t", "snapshot_id": "s", "spans": [Span(0, 1)], "quote": point}
    return Note(label=label, answers=answers, point=point, **fields)


def labels_in(call):
    return set(re.findall(r"^\[(E\d+)\]", call.tag("notes"), re.M))


def writing(model, heading):
    return [call for call in model.asked("write_section") if f"Write the section: {heading}" in call.prompt]


@pytest.fixture
def long_plan(model):
    topics = [topic("heat pump", angle, 1) | {"items": [n]} for n, angle in enumerate(["cost", "noise"], 1)]
    plans(model, checklist=["Its price", "Its sound"], demands=["A table"], outline=OUTLINE, topics=topics)
    return {"report_words": 2000, "max_react_tool_calls": 1}


@pytest.mark.slow
async def test_sections_are_written_side_by_side_and_checked_as_each_ends(client, model, long_plan):
    gate = model.hold("write_section", lambda call: call.prompt.endswith("Cost"))
    model.on("write_section", lambda _, reply: reply.replace("A survey of", "One survey about"))
    run = await client.start(QUESTION, **long_plan)
    await until(lambda: any("Section: Noise" in call.prompt for call in model.answered("judge")))
    assert not writing(model, "Verdict")
    gate.set()
    result = await run.result()

    [cost], [noise], [verdict] = (writing(model, heading) for heading in ("Cost", "Noise", "Verdict"))
    assert labels_in(cost) and labels_in(noise) and not labels_in(cost) & labels_in(noise)
    assert "## Cost" in verdict.tag("report") and "## Noise" in verdict.tag("report")
    assert [call.kind for call in model.calls if call.kind.startswith("write")][-1] == "write_opening"
    assert sum("Section: Noise" in call.prompt for call in model.asked("judge")) == 1
    assert re.findall(r"^## (.*)", result.report, re.M) == ["Cost", "Verdict", "Noise", "Sources"]
    assert [entry.sections for entry in result.coverage.checklist] == [["Cost"], ["Noise"]]


@pytest.mark.parametrize(("grade", "rewrites"), [("unmet", 2), ("no_evidence", 0)])
@pytest.mark.slow
async def test_a_demand_that_is_not_met_is_mended_if_it_can_be_and_else_named(
    client, model, long_plan, grade, rewrites
):
    objections = {
        "demands": [{"demand": 1, "grade": grade}],
        "weak_sections": ["Noise"],
        "missing_sections": ["Table"],
    }
    model.on("review", lambda _, reply: reply | objections)
    model.on("write_section", lambda _, reply: f"{reply}\n\n```\n{'long ' * 600}\n```")
    result = await (await client.start(QUESTION, **long_plan)).result()

    assert len(model.asked("rewrite")) == rewrites
    assert all("Meet this demand: A table" in call.prompt for call in model.asked("rewrite"))
    assert not any("## Cost" in call.tag("report") for call in model.asked("rewrite"))
    assert ("## Noise\n\nTo be exact" in result.report, "## Table" in result.report) == (bool(rewrites),) * 2
    assert "- Asked for, but not delivered: A table." in result.report


@pytest.mark.slow
async def test_a_section_too_long_for_the_window_is_written_in_pieces_and_loses_no_note(
    client, model, tmp_path
):
    results = write_trials(tmp_path / "docs", "abcdef", results=15)
    plans(model, checklist=["The results"], outline=[{"heading": "Results", "items": [1], "words": 100}])
    model.on("read_part", notes_every_result)
    result = await (
        await client.start("What did each trial find?", docs="docs", context_window=8000)
    ).result()

    assert len(model.asked("write_section")) > 1 and result.report.count("## Results") == 1
    assert set(RESULT.findall(re.sub(r" \[\d+\]", "", result.report))) == set(results)
    assert result.status == "complete" and {claim.verdict for claim in result.claims} == {"supported"}


def test_a_note_goes_to_the_section_of_its_item_and_words_decide_only_among_several():
    outline = [
        PlannedSection(heading="Aalto", items=["price"]),
        PlannedSection(heading="Berg", items=["price", "sound"]),
        PlannedSection(heading="Table", items=["price"], sums_up=True),
    ]
    notes = [
        note("E1", "sound", point="Aalto hums"),
        note("E2", "price", point="Berg is dear"),
        note("E3", point="Aalto"),
    ]

    placed = place_notes(outline, notes, {}, {"s": ""})
    assert [[note.label for note in own] for own in placed] == [["E3"], ["E1", "E2"], ["E2"]]


@pytest.mark.parametrize(
    ("brief", "given", "words"),
    [
        ({}, None, [190, 500]),
        ({"each_document": True}, None, [190, 1200]),
        ({"each_document": True, "most_words": 1000}, None, [116, 734]),
        ({}, 6900, [1900, 5000]),
    ],
)
def test_lengths_follow_the_plan_the_evidence_and_the_user(brief, given, words):
    outline = [PlannedSection(heading=heading, words=500) for heading in "AB"]
    brief = Brief(text="", title="", language="en", **brief)

    assert section_words(brief, outline, [[note("E1")], [note("E2")] * 40], RUN_KINDS["deep"], given) == words


def test_pieces_join_under_one_heading_with_one_table_header_and_their_claims_in_place():
    def piece(row):
        text = f"## Costs\n\n| a |\n|---|\n{row}"
        return [
            Section(
                heading="Costs", text=text, claims=[Claim(text=row, start=text.index(row), end=len(text))]
            )
        ]

    base = ReportDraft(sections=[Section(heading="Costs"), Section(heading="Costs", continues=True)])
    draft = apply_edits(base, [Edit(sections={0: piece("| 1 |"), 1: piece("| 2 |")})])

    assert draft.body == "## Costs\n\n| a |\n|---|\n| 1 |\n| 2 |"
    assert [draft.body[claim.start : claim.end] for claim in draft.claims] == ["| 1 |", "| 2 |"]


def test_a_reviewer_cannot_call_an_item_answered_that_no_standing_claim_cites():
    claims = [
        Claim(text="", evidence=["E1"], verdict="supported"),
        Claim(text="", evidence=["E2"], verdict="unsupported"),
    ]
    section, notes = (
        Section(heading="H", text="[E1] [E2]", claims=claims),
        {"E1": note("E1", "a"), "E2": note("E2", "b")},
    )

    def statuses(grades):
        return [entry.status for entry in checklist_coverage(["a", "b", "c"], [section], notes, grades)]

    assert statuses({}) == ["answered", "open", "open"]
    assert statuses({"a": "partly", "b": "answered", "c": "answered"}) == ["partly", "partly", "open"]
