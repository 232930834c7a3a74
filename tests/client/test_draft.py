"""A report that is read while it is written."""

import re

import pytest

from longdive.client.cli.draft_view import DraftView
from longdive.client.cli.render import ansi
from longdive.client.draft import load_draft
from longdive.core.evidence import Snapshot, Span
from longdive.core.report.sections import Assignment, Edit, ReportDraft, Section, VerifiedDraft, WritingPlan
from longdive.core.report.types import Claim
from longdive.core.research.note_selection import note_on
from longdive.core.research.outline import PlannedSection
from longdive.core.research.types import Brief
from longdive.core.runs import RunSetup
from longdive.core.solve.types import PlanBlock, SolvedStep, SolvePlan, WriteUp

HEADINGS = ["Cost", "Noise", "Verdict"]


def section(heading, text="", verdict=None):
    whole = f"## {heading}\n\n{text}" if heading and text else text
    claim = Claim(text=text, evidence=re.findall(r"E\d+", text), start=len(whole) - len(text), end=len(whole))
    claims = verdict and [claim.model_copy(update={"verdict": verdict})]
    return Section(heading=heading, text=whole, claims=claims)


def call(*places, template="write_section", wave=0):
    return Assignment(template=template, places=list(places), notes=[], output_tokens=500, wave=wave)


class Writer:
    """Leaves in the store what the writing step would."""

    def __init__(self, store, mode="deep", **settings):
        self.store = store
        store.runs.create("r", mode, "Is it worth it?", "queue", RunSetup(settings=settings))
        outline = [PlannedSection(heading=heading) for heading in HEADINGS]
        self.put("plan", Brief(text="Asked", title="Pumps", language="English", outline=outline))
        for name, text in ("prices", "It costs 900."), ("sounds", "It hums."):
            page = Snapshot(url=f"https://example.org/{name}", title=name, text=text)
            store.snapshots.add_pages("r", {page.url: (page, "")})
            store.notes.add("r", [note_on(page, Span(0, len(text)), topic_id="t", point=text)])

    def put(self, key, record):
        self.store.records.put("r", key, record)

    def plan(self, key, sections, calls):
        self.put(f"{key}/0", WritingPlan(base=ReportDraft(sections=sections), assignments=calls))

    def plan_sections(self):
        calls = [call(1), call(2), call(3, wave=1), call(0, template="write_opening", wave=2)]
        self.plan("v1", [Section(), *map(section, HEADINGS)], calls)

    def write(self, place, written, key="v1"):
        self.put(f"{key}/{place:02}", Edit(sections={place: [written]}))

    @property
    def draft(self):
        return load_draft(self.store, "r")

    @property
    def states(self):
        return [f"{one.heading} {one.state}{'+' * one.writing}".strip() for one in self.draft.sections]


@pytest.fixture
def writer(store):
    return Writer(store)


def test_sections_stand_in_the_reports_order_among_those_to_come_and_keep_their_numbers(writer):
    assert writer.draft is None
    writer.plan_sections()
    writer.write(2, section("Noise", "It hums [E2]."))
    assert writer.states == ["planned", "Cost planned+", "Noise draft", "Verdict planned"]
    assert "It hums [2]." in writer.draft.markdown

    writer.write(1, section("Cost", "It costs 90 [E1]."))
    writer.put("v1/01", VerifiedDraft(sections=[section("Cost", "It costs 90 [E1].", "unsupported")]))

    assert writer.states == ["planned", "Cost checked", "Noise draft", "Verdict planned+"]
    text = writer.draft.markdown
    assert text.startswith("# Pumps\n\n*This is a draft.")
    assert "## Cost\n\n*Checked.*\n\nIt costs 90 [1] ⚠ (unsupported)." in text
    assert "## Noise\n\n*Draft: its claims are not checked yet.*\n\nIt hums [2]." in text
    assert "## Verdict\n\n*Still to be written.*" in text
    assert [item.quote for item in writer.draft.evidence] == ["It costs 900.", "It hums."]
    rest = load_draft(writer.store, "r", [writer.draft.sections[1].version])
    assert ([one.text for one in rest.sections][1], [item.id for item in rest.evidence]) == ("", ["E2"])


def test_a_section_in_pieces_is_one_and_a_lost_one_is_not_promised(writer):
    pieces = [section("Cost"), Section(heading="Cost", continues=True)]
    writer.plan("v1", [*pieces, section("Noise")], [call(0), call(1), call(2)])
    writer.write(1, section("Cost", "Second [E1]."))
    writer.put("v1/02", Edit(failed=True))
    assert writer.states == ["Cost draft+"]

    writer.write(0, section("Cost", "First [E1]."))

    assert [one.text for one in writer.draft.sections] == ["## Cost\n\nFirst [E1].\n\nSecond [E1]."]


def test_a_rewrite_keeps_what_was_checked_and_a_steer_replaces_it_all(writer):
    texts = [("Cost", "It costs 90 [E1].", "It costs 900 [E1]."), ("Noise", "It hums [E2].", "It hums [E2].")]
    first = [section(heading, text) for heading, text, _ in texts]
    writer.put("v1", ReportDraft(sections=first))
    writer.put(
        "v1", VerifiedDraft(sections=[section(heading, text, "supported") for heading, _, text in texts])
    )
    writer.plan("v1.rewrite", first, [call(1, template="rewrite")])
    assert writer.states == ["Cost checked", "Noise checked+"]
    assert "It costs 900" in writer.draft.markdown

    writer.write(1, section("Noise", "It is loud [E2]."), "v1.rewrite")
    assert writer.states == ["Cost checked", "Noise draft"]

    writer.plan("v2", [Section()], [call(0, template="write")])
    assert writer.states == ["planned+", "Cost planned+", "Noise planned+", "Verdict planned+"]


def test_a_strict_run_shows_no_claim_that_failed(store):
    writer = Writer(store, strict=True)
    writer.put("v1", ReportDraft())
    sections = [section("", "It hums [E2].", "supported"), section("Cost", "It is free [E1].", "unsupported")]
    writer.put("v1", VerifiedDraft(sections=sections))
    assert "It hums" in writer.draft.markdown and "free" not in writer.draft.markdown


def test_the_steps_of_a_solution_come_as_they_are_solved(store):
    writer, blocks = (
        Writer(store, "solve"),
        [PlanBlock(id=name, title=name, goal="") for name in ("Sum", "Check")],
    )
    writer.put("1", SolvePlan(brief_version=1, blocks=blocks))
    writer.put("Sum", SolvedStep(task=blocks[0], ending="passed", write_up=WriteUp(text="It is 900 [E1].")))
    assert writer.states == ["1. Sum draft", "2. Check planned"]
    assert "It is 900 [1]." in writer.draft.markdown


def test_a_terminal_gets_each_section_once_in_order_and_with_no_control_character(writer):
    view = DraftView()

    def printed():
        return "\n".join(ansi(drawing, 80, color=False) for drawing in view.drawings(writer.draft))

    writer.plan_sections()
    writer.write(2, section("Noise", "It \x1b[2Jhums &#x202e;&#27;]0;x [E2]."))
    assert printed() == ""
    writer.write(1, section("Cost", "It costs 900 [E1]."))

    text = re.sub(r"\x1b\[[\d;]*m", "", printed())
    assert re.search(
        r"(?s)Section 1 of 3: draft.*costs 900 \[1\].*example.org/prices.*Section 2 of 3.*hums", text
    )
    assert text.replace("\n", "").isprintable()
    writer.put("v1/01", VerifiedDraft(sections=[section("Cost", "It costs 900 [E1].", "supported")]))
    assert printed() == ""
