"""What reaches the judge and the repairer, and what becomes of their replies."""

import re

import pytest

from longdive.core.evidence import Snapshot, Span
from longdive.core.research.note_selection import note_on
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.statements import split_statements
from longdive.core.verification.types import Judgment
from tests.support.scripts.verification import claims

QUESTION = "Which heat pump should we buy for our 15 houses?"
PAGE = """# Heat pump trials

## Speed

The Harlow heat pump is 2% slower to warm a house than the Bosch one.

## Floor plans

The Harlow heat pump is not slower to warm a house in a 2D floor plan.

## Prices

| Heat pump | Price | Fee |
|---|---|---|
| Harlow | $900 | $40 |

## Noise

The Bosch heat pump makes 38 decibels of noise at night.
"""


@pytest.fixture
def ask(client, model, tmp_path):
    """Runs a draft in which `{words}` cites the note that has those words."""

    def read(call, reply):
        found = re.findall(r"^(\d+): (.*(?:slower|\$900|decibels).*)", call.prompt, re.M)
        note = reply["notes"][0]
        return reply | {"notes": [note | {"point": s, "first": int(n), "last": int(n)} for n, s in found]}

    async def run(draft, **settings):
        def write(call, _):
            notes = re.findall(r"^(\[E\d+\])[^«]*«(.*?)»", call.prompt, re.M)
            return re.sub(
                r"\{(.*?)\}", lambda m: next(label for label, quote in notes if m[1] in quote), draft
            )

        (tmp_path / "trials.md").write_text(PAGE)
        model.on("read", read)
        model.on("write", write)
        return await (await client.start(QUESTION, mode="quick", docs="trials.md", **settings)).result()

    return run


def judges(model, decide):
    """`decide` gets a claim's line and the call, and gives the fields of its verdict."""

    def judge(call, _):
        return {
            "verdicts": [{"claim": int(n), "verdict": "supported"} | decide(t, call) for n, t in claims(call)]
        }

    model.on("judge", judge)


def label_of(words, call):
    return re.search(rf"^\[(\w+)\][^«]*«[^»]*{re.escape(words)}", call.prompt, re.M)[1]


@pytest.mark.slow
async def test_conditions_headings_and_cells_are_each_judged_and_marked_where_they_stand(ask, model):
    failing = ("$45", "Harlow is 9% slower")
    judges(model, lambda text, _: {"verdict": "unsupported"} if any(f in text for f in failing) else {})
    result = await ask(
        "# Pumps, 77% off\n\nIf eight houses each need a $900 pump, they cost $7,200. You would then pay more.\n\n"
        "## Harlow is 9% slower\n\n| Make | Fee | Price |\n|---|---|---|\n| Harlow | $45 | $900 {$900} |"
    )

    assert [(claim.kind, claim.text) for claim in result.claims] == [
        ("sentence", "If eight houses each need a $900 pump, they cost $7,200."),
        ("sentence", "You would then pay more."),
        ("heading", "Harlow is 9% slower"),
        ("cell", "Harlow | Fee: $45"),
        ("cell", "Harlow | Price: $900"),
    ]
    assert "## Harlow is 9% slower ⚠ (unsupported)\n" in result.report
    assert "| Harlow | $45 ⚠ (unsupported) | $900 [1] |" in result.report
    assert "77%" not in result.report
    assert "Row: Harlow | $45 | $900" in model.asked("judge")[0].prompt


@pytest.mark.slow
async def test_what_code_does_not_find_is_asked_and_the_judge_decides(ask, model):
    result = await ask("# Pumps\n\nThe FAQ says that Harlow is 2% slower, in all 15 houses {2% slower}.")

    prompt = model.asked("judge")[0].prompt
    assert QUESTION in prompt and re.search(r"Not found: .*FAQ", prompt)
    assert ([claim.verdict for claim in result.claims], model.asked("repair")) == (["supported"], [])
    assert [item.quote[:30] for item in result.evidence] == ["The Harlow heat pump is 2% slo"]


@pytest.mark.parametrize("chosen", [False, True])
@pytest.mark.slow
async def test_a_passage_that_code_finds_is_cited_only_if_the_judge_relies_on_it(ask, model, chosen):
    judges(model, lambda _, call: {"passages": [label_of("38 decibels", call)] * chosen})
    result = await ask(
        "# Pumps\n\nBosch warms a house sooner, and its noise at night is 38 decibels {2% slower}."
    )

    assert ["decibels" in item.quote for item in result.evidence] == [False, True][: 1 + chosen]


@pytest.mark.slow
async def test_an_uncited_sentence_is_held_against_the_note_on_its_subject(ask, model):
    judges(model, lambda text, call: {"passages": [label_of("38 decibels", call)]})
    result = await ask("# Pumps\n\nHarlow is 2% slower {2% slower}. At night the noise is 38 decibels.")

    assert "At night the noise is 38 decibels [1]." in result.report
    assert "decibels" in next(e.quote for e in result.evidence if e.id in result.claims[1].evidence)


@pytest.mark.slow
async def test_repair_sees_the_question_and_the_paragraph_and_may_not_make_a_claim_vaguer(ask, model):
    judges(model, lambda text, _: {"verdict": "unsupported"} if "7%" in text else {})
    model.on("repair", lambda *_: {"repairs": [{"claim": 1, "text": "Harlow is slower.", "passages": [1]}]})
    result = await ask(
        "# Pumps\n\nSpeed matters most here. Harlow is 7% slower {2% slower}. So buy the other."
    )

    prompt = model.asked("repair")[0].prompt
    assert QUESTION in prompt and "Speed matters most here. Harlow is 7% slower. So buy the other." in prompt
    assert "Harlow is 7% slower [1] ⚠ (unsupported). So buy" in result.report


@pytest.mark.slow
async def test_the_repair_of_a_cell_leaves_the_rest_of_its_row_and_its_citations_alone(ask, model):
    def repair(call, _):
        return {"repairs": [{"claim": 1, "text": "$900", "passages": [int(label_of("$900", call))]}]}

    judges(model, lambda text, _: {"verdict": "unsupported"} if "Price: $950" in text else {})
    model.on("repair", repair)
    table = "| Make | Price | Speed |\n|---|---|---|\n| Harlow | $950 {$900} | 2% slower {2% slower} |"
    result = await ask(f"# Pumps\n\n{table}")

    assert "| Harlow | $900 [1] | 2% slower [1] |" in result.report
    assert [(c.verdict, c.original, len(c.evidence)) for c in result.claims] == [
        ("supported", "Harlow | Price: $950", 1),
        ("supported", "", 1),
    ]


@pytest.mark.slow
async def test_code_redoes_the_arithmetic_of_a_sentence_that_the_judge_takes_for_advice(ask):
    sums = "If you buy 8, you pay 8 × $900 = $7,200. If you buy 9, you pay 9 × $900 = $8,700."
    result = await ask(f"# Pumps\n\nHarlow is 2% slower {{2% slower}}. {sums}")

    assert [claim.verdict for claim in result.claims] == ["supported", "unchecked", "unsupported"]
    assert "8,100" in result.claims[2].reason


@pytest.mark.parametrize(
    ("claim", "judged", "verdict"),
    [
        ("Bosch makes 30 decibels of noise at night", "supported", "partial"),
        ("Behind a wall, Bosch makes 30 decibels of noise at night", "inferred", "inferred"),
        ("Ask for a Bosch that makes 30 decibels of noise at night", None, "unchecked"),
        ("Two make 38 + 3 = 44 decibels of noise at night", "inferred", "unsupported"),
    ],
)
def test_a_result_or_advice_may_differ_from_the_sources_figure_but_not_from_its_own_sum(
    claim, judged, verdict
):
    page = Snapshot(url="https://a.test/", text="The Bosch heat pump makes 38 decibels of noise at night.")
    note = note_on(page, Span(0, len(page.text)), topic_id="", point="Noise").model_copy(
        update={"label": "E1"}
    )
    body = f"{claim} [E1]."
    [case] = ClaimPreparer({"E1": note}, {page.id: page}, list, judged=True).cases(
        body, split_statements(body)
    )

    assert case.bar and case.outcome(Judgment(verdict=judged)).verdict == verdict


@pytest.mark.slow
async def test_the_limits_do_not_name_an_error_that_was_repaired(ask, model):
    gaps = ["The noise of 83 decibels is in no note.", "No note gives the warranty."]
    fixed = {"claim": 1, "text": "Bosch makes 38 decibels of noise.", "passages": [1]}
    model.on("review", lambda _, reply: reply | {"support_gaps": gaps})
    model.on("repair", lambda *_: {"repairs": [fixed]})
    result = await ask("# Pumps\n\nBosch makes 83 decibels of noise {decibels}.")

    assert "83" not in result.report and "38 decibels" in result.report and gaps[1] in result.report
