"""What code may do with its inputs, which of its own figures are assumptions, and what a claim takes on from them."""

from datetime import date

import pytest

from longdive.core.errors import UnusableReply
from longdive.core.evidence import Box, PageImage, Snapshot, Span
from longdive.core.report.citations import build_report
from longdive.core.report.types import Claim
from longdive.core.research.note_selection import note_on
from longdive.core.solve.input_notes import without_broken
from longdive.core.solve.inputs import GivenInput, check_working, require_stated_assumptions
from longdive.core.solve.working import program_of, snapshot_of
from longdive.core.verification.computed_claims import with_inputs
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.passage_search import IndexedPage

TEXT = "In 2017 the 3M depot spent $10,058 million on 40 cranes."
QUESTION = "What is 8% of 2.5 million, or of [3,14]?"
CAPEX = GivenInput(name="capex", value="$10,058 million", note="[e1]")


class Run:
    """The notes of a run that has read one page."""

    def __init__(self, superseded=None, **of_page):
        self.notes, self.snapshots = {}, {}
        page = Snapshot(url="https://example.test/depot", title="Depot", text=TEXT, **of_page)
        self.add(page, Span(0, len(TEXT)), superseded=superseded)

    def add(self, snapshot, span, **fields):
        label = f"E{len(self.notes) + 1}"
        self.snapshots[snapshot.id] = snapshot
        self.notes[label] = note_on(snapshot, span, topic_id="t", point="").model_copy(
            update={"label": label, **fields}
        )
        return label

    def check(self, code, *inputs, assumptions=""):
        return check_working(code, inputs, self.notes, self.snapshots, QUESTION, assumptions)

    def compute(self, code, printed, *inputs):
        working = self.check(code, *inputs)
        return self.add(*snapshot_of("1", "Cost", working, self.snapshots, printed), working=working)

    def claim(self, text, label):
        claim = Claim(text=text, evidence=[label], verdict="computed")
        [claim], limits = with_inputs([claim], self.notes, self.snapshots, "en")
        return claim, limits

    def report(self, body):
        return build_report(title="T", body=body, notes=self.notes, snapshots=self.snapshots, language="en")


def test_the_sandbox_gets_the_numbers_that_code_read():
    rate = GivenInput(name="rate", value="8%", note="question")
    working = Run().check("```python\nprint(capex * rate / 100)\n```", CAPEX, rate)

    assert program_of(working) == "capex = 10058000000; rate = 8\nprint(capex * rate / 100)"


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("capex = 1058\nprint(capex)", "overwrites the input capex"),
        ("capex /= 2\nprint(capex)", "overwrites"),
        ("for capex in [5]: print(capex)", "overwrites"),
        ("print(capex := 7, capex)", "overwrites"),
        ("from math import pi as capex\nprint(capex)", "overwrites"),
        ("globals()['capex'] = 7\nprint(capex)", "could change its inputs"),
        ("from math import *\nprint(capex)", "could change its inputs"),
        ("print(1058 / 40)", "does not use the input capex"),
        ("print(capex, 10058 / 40)", "retypes the input capex as 10058"),
        ("print(capex, 10.058e9)", "retypes"),
        ("print(capex, 'of $10,058 million')", "retypes"),
        ("print(abs(capex) * 1e6)", "scales the input capex a second time"),
        ("print(capex", "not valid Python"),
        ("capex" + "+1" * 9000, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_code_that_gets_around_an_input_is_sent_back(code, fault):
    with pytest.raises(UnusableReply, match=fault):
        Run().check(code, CAPEX)


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        (
            {"value": "$1058 million"},
            r"is not in its quote\. It names E1\. The quote holds .*\$10,058 million",
        ),
        ({"value": "9%", "note": "question"}, "is not in the question"),
        ({"note": "E7"}, "names no note"),
        ({"name": "print"}, "cannot be named"),
        ({"name": "x = 1; capex"}, "cannot be named"),
    ],
)
def test_an_input_that_cannot_be_bound_is_sent_back(given, fault):
    with pytest.raises(UnusableReply, match=fault):
        Run().check("print(capex)", CAPEX.model_copy(update=given))


@pytest.mark.parametrize(
    ("code", "assumed"),
    [
        ("print(round(100 * capex / 1e6, 3), [capex][-1:2], (capex + 1) / 2, capex**0.5, 10**6)", []),
        (
            "MILLION = 1_000_000\nprint(f'{capex / MILLION:12,.4f}', '{:8.3f}'.format(capex), '%.2f' % capex)",
            [],
        ),
        ("print('-' * 40, 'Step 2: the 3M depot in 2017', capex)", []),
        (
            "chart('Cost', range(5), {'a': [capex]}, kind='bar')\nplt.figure(figsize=(8, 5))\nplt.plot(capex, lw=3)",
            [],
        ),
        ("print(capex * 0.08, capex * 1.08, 2_500_000, 2.5, 3, 14)", []),
        ("rate = 0.1\nunits = 1000\nprint(capex * rate * units * 365)", ["0.1", "1000", "365"]),
        ("print([capex * 2**year for year in range(7)])", ["2", "7"]),
        ("print(capex, 'Its share: 0.6%', float('1058'), f'{capex} in 2031')", ["0.6%", "1058", "2031"]),
        ("print(capex, json.loads('{\"a\": 1058}'))", ["1058"]),
        ("print(capex, 'at 3% and at 8%')", ["3%"]),
        ("def margins(a, b): return a / b\nprint('é', margins(capex, 77))", ["77"]),
        ("print(f'''{capex}\n{capex * 1.5}''', f'{capex}' f'{capex * 2.25}')", ["1.5", "2.25"]),
        ("chart('Up 45%', [1], {'a': [capex, 77]})", ["45%", "77"]),
    ],
)
def test_a_figure_that_is_no_input_is_an_assumption_unless_it_says_nothing(code, assumed):
    assert Run().check(code, CAPEX).assumed_figures == assumed


def test_a_figure_that_is_retyped_from_a_quote_must_become_an_input():
    with pytest.raises(UnusableReply, match=r"retypes 10_058 from a quote\. Give it as an input from E1"):
        Run().check("print(10_058 / 40)")


def test_a_scale_that_the_quote_does_not_give_is_an_assumption():
    cranes = GivenInput(name="cranes", value="40", note="E1")

    assert Run().check("print(cranes * 1000)", cranes).assumed_figures == ["1000"]


def test_a_precise_figure_must_be_called_an_assumption():
    code = "print(capex * 0.0725 / 1058)"
    require_stated_assumptions(Run().check(code, CAPEX, assumptions="It costs 7.25% at each of 1,058 sites."))

    with pytest.raises(UnusableReply, match="nor stated assumptions: 1058"):
        require_stated_assumptions(Run().check(code, CAPEX, assumptions="It costs 7.25%."))


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Its rival spent $1,058 million.", "unchecked"),
        ("It spent $10,058 million, and its rival $1,058 million.", "unchecked"),
        ("3M has 35 sites.", "unchecked"),
        ("If its rival spent $1,058 million, it spent 9.5 times as much.", "computed"),
        ("It spent $287 million a site.", "computed"),
    ],
)
def test_a_calculation_is_no_evidence_for_a_figure_that_was_typed_into_it(text, verdict):
    run = Run()
    code = "rival = 1058\nprint(rival, capex / 1e6 / rival, capex / 1e6 / 35)"
    claim, limits = run.claim(text, run.compute(code, "3M: 1058 9.5066 287.37", CAPEX))

    assert (claim.verdict, claim.evidence) == (verdict, ["E2", "E1"] if verdict == "computed" else [])
    assert limits == ["Calculated with figures that no source gives: “Cost” (1058; 35)."]


def test_no_better_citation_is_found_in_a_calculations_code():
    run = Run()
    label = run.compute("rival_spent = 1058\nprint(capex / rival_spent)", "9506616", CAPEX)
    page = IndexedPage(run.snapshots[run.notes[label].snapshot_id])

    assert page.locate(ParsedText("The rival spent 1058.", "en"), 2) == []


@pytest.mark.parametrize(
    ("source", "doubt"),
    [
        ({"ocr_pages": [1]}, "read by OCR"),
        (
            {"image": PageImage(document_id="d", page=1, box=Box(0, 0, 1, 1), most_pixels=9)},
            "read from an image",
        ),
        ({"extent": "snippet"}, "search snippet only"),
        ({"superseded": date(2019, 1, 2)}, "The later edition of 2019-01-02"),
    ],
)
def test_a_doubt_about_an_input_reaches_the_claim_through_a_second_calculation(source, doubt):
    run = Run(**source)
    first = run.compute("print(capex / 2e0 / 1e6, 'million')", "5029.0 million", CAPEX)
    half = GivenInput(name="half", value="5,029 million", note=first)
    claim, limits = run.claim(
        "A quarter is 2,514.5 million.", run.compute("print(half / 2)", "2514500000", half)
    )

    assert claim.evidence == ["E3", "E2", "E1"]
    assert limits == [claim.reason]
    assert claim.reason.startswith(f"Calculated from an uncertain input: “Cost” (capex: {doubt}")
    assert run.report("So [E3].").markdown.count("Cost · computed by code from source ") == 2
    assert without_broken([run.notes["E2"], run.notes["E3"]]) == []


def test_the_constants_of_plain_mathematics_are_no_limit_of_a_solution():
    run = Run()
    label = run.compute("print(14**2 - 4 * 3)", "184")
    claim, limits = run.claim("The discriminant is 184.", label)

    assert (claim.verdict, claim.reason, limits) == ("computed", "", [])
    assert run.report(f"So [{label}].").markdown.endswith("1. Cost · computed by code · assumes 4\n")


def test_a_calculation_of_an_earlier_release_is_not_presented_as_checked():
    run = Run()
    old = Snapshot(
        url="computed:round2-calculation1", title="Cost", text="```python\nprint(6)\n```\n\n```\n6\n```"
    )
    label = run.add(old, Span(old.text.rindex("6"), old.text.rindex("6") + 1))
    report = run.report(f"It is 6 [{label}].")

    assert run.claim("It is 6.", label)[1] == ["Calculated from inputs that were not checked: “Cost”."]
    assert report.markdown.endswith("1. Cost · computed by code · its inputs were not checked\n")
    assert report.evidence[0].calculation is None
