"""Checking and repairing the claims of our own reports."""

import json
import random
import re
from pathlib import Path

import pytest

from tests.support.runs import QUESTION, until
from tests.support.scripts.research import sentences, topic
from tests.support.scripts.verification import claims

FALSE = "The survey counted 48,213,977 cases"
WRONG_SUM = "That makes 12 + 30 = 52 cases"


@pytest.fixture(autouse=True)
def _one_topic(model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 1)]})


def writes(model, compose):
    """`compose` gets the notes as cited sentences."""
    model.on("write", lambda call, _: "# Pumps\n\n" + compose(sentences(call)))


def label(sentence):
    return re.search(r"\[E\d+\]", sentence)[0]


async def finished(client, **settings):
    run = await client.start(QUESTION, mode="quick", **settings)
    return await run.result(), await run.report()


async def test_a_false_figure_is_marked_even_when_the_judge_says_yes(client, model):
    writes(model, lambda found: f"{found[0]} {FALSE} {label(found[0])}. You should get 3 offers.")
    result, report = await finished(client)

    assert [claim.verdict for claim in result.claims] == ["supported", "partial", "unchecked"]
    assert (
        "*Claims: 1 supported, 1 partly supported, 1 unchecked. Resting on one source: 1.*" in result.report
    )
    assert f"{FALSE} [1] ⚠ (partly supported). You should get 3 offers." in result.report
    assert all(report.labelled[c.start : c.end].startswith(c.text[:-1]) for c in report.claims)
    saved = json.loads((Path(result.output_dir) / "claims.json").read_text())
    assert "48,213,977" in saved[1]["reason"]
    assert {"quote", "url", "start", "end"} <= saved[0]["evidence"][0].keys()


async def test_strict_drops_what_fails_and_says_so(client, model):
    writes(model, lambda found: f"{found[0]} {FALSE} {label(found[0])}.")
    result, report = await finished(client, strict=True)

    assert FALSE not in result.report and "Claims dropped for lack of support: 1." in result.report
    assert [claim.text for claim in report.dropped] == [f"{FALSE}."]


async def test_code_fixes_a_swapped_citation_beside_the_review(client, model):
    writes(model, lambda found: found[0].replace(label(found[0]), label(found[1])))
    gate = model.hold("review")
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: model.answered("judge"))
    gate.set()
    result = await run.result()

    assert [(c.verdict, c.text) for c in result.claims] == [("supported", result.evidence[-1].quote)]
    assert model.asked("repair") == []


@pytest.mark.slow
async def test_a_repair_fixes_the_sentence_and_the_opening_and_outlasts_a_rewrite(client, model):
    def compose(found):
        wrong = re.sub(r"counted \d+", "counted 77777", found[0])
        return f"{wrong}\n\n## One\n\n{wrong} {found[1]}\n\n## Two\n\n{found[1]}"

    def repair(call, _):
        number, quote = re.search(r"^\[(\d+)\][^«]*«(.*?)»", call.prompt, re.M).groups()
        return {"repairs": [{"claim": 1, "text": quote, "passages": [int(number)]}]}

    writes(model, compose)
    model.on("repair", repair)
    model.on("review", lambda _, reply: reply | {"approved": False, "weak_sections": ["Two"]})
    result, _ = await finished(client)

    assert "77777" not in result.report and "To be exact" in result.report
    assert [(c.verdict, "77777" in c.original) for c in result.claims[:2]] == [("supported", True)] * 2
    judged = [text for call in model.asked("judge") for _, text in claims(call)]
    assert (len(model.asked("repair")), len(judged)) == (1, len(set(judged)))


async def test_what_the_judge_could_not_judge_is_unchecked_and_said(client, model):
    writes(model, lambda found: f"In short, {found[0]}")
    model.on("judge", lambda *_: "No JSON.")
    result, _ = await finished(client)

    assert [claim.verdict for claim in result.claims] == ["unchecked"]
    assert "Claims that could not be checked against their sources" in result.report


async def test_what_the_budget_cannot_judge_is_unchecked_and_said(client, model):
    def write_dearly(call, _):
        reply = model.completion(call, f"# Pumps\n\nIn short, {sentences(call)[0]}")
        reply.body["usage"]["prompt_tokens"] = 100_000
        return reply

    model.on("write", write_dearly)
    result, _ = await finished(client, max_tokens=100_000)

    assert ([claim.verdict for claim in result.claims], model.asked("judge")) == (["unchecked"], [])
    assert result.status == "partial" and "against their sources: 1." in result.report
    assert "max_tokens" in result.message and "max_tokens" not in result.report


async def test_a_figure_beside_the_quote_is_quoted_too(client, model, web):
    def write(call, _):
        cited, after = re.search(r"^\[(E\d+)\][^«]*«.*?» (.*?)\.", call.prompt, re.M).groups()
        return f"# Pumps\n\n{after} [{cited}]."

    page = "<p>A survey of heat pump cost overview counted 12 cases. Each took 35 days to fit.</p>"
    web.page = lambda path: page
    model.on("write", write)
    result, _ = await finished(client)

    assert result.evidence[-1].quote == "Each took 35 days to fit."
    assert result.evidence[-1].id in result.claims[0].evidence


async def test_an_uncited_fact_gets_its_citation_and_a_conflict_is_told(client, model):
    verdict = {"verdict": "supported", "conflict": "The two surveys give different counts."}
    writes(model, lambda found: f"{found[0].replace(' ' + label(found[0]), '')}\n\n## One\n\n{found[0]}")
    model.on("judge", lambda _, reply: {"verdicts": [item | verdict for item in reply["verdicts"]]})
    result, _ = await finished(client)

    assert result.report.count("cases [1].") == 2
    assert "- Sources disagree: The two surveys give different counts." in result.report


async def test_a_digest_is_supported_with_no_call(new_client, model):
    result, _ = await finished(new_client(model="none"))
    assert ({claim.verdict for claim in result.claims}, model.calls) == ({"supported"}, [])
    assert len(result.claims) == len(result.evidence)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
async def test_whatever_the_model_replies_quotes_are_real_and_citations_resolve(client, model, seed):
    chance = random.Random(seed)
    junk = [
        "[E999]",
        "[E1]",
        "`",
        "$$",
        "[x](https://evil.test/)",
        "<b>",
        "|",
        "\n# ",
        "A survey",
        "counted",
        FALSE,
    ]

    def text():
        return " ".join(chance.choices(junk, k=chance.randrange(5)))

    def judge(call, _):
        verdicts = ["supported", "partial", "unsupported", "inferred", "none"]
        said = [{"reason": text(), "conflict": text(), "passages": [text(), "E2"]} for _ in range(40)]
        return {
            "verdicts": [s | {"claim": n, "verdict": chance.choice(verdicts)} for n, s in enumerate(said, -1)]
        }

    def repair(call, _):
        fixes = [
            {"claim": n, "text": text(), "passages": chance.sample(range(-1, 9), 2)} for n in range(-1, 14)
        ]
        return text() if seed == 3 else {"repairs": fixes}

    writes(
        model,
        lambda found: "\n\n".join(
            f"{s} {FALSE} in {n} {label(s)}. {WRONG_SUM} {label(s)}. {text()}"
            for n, s in enumerate(found * 4)
        ),
    )
    model.on("judge", judge)
    model.on("repair", repair)
    result, report = await finished(client, strict=seed == 1)

    snapshots = await client._session.use(
        lambda store: store.snapshots.get(e.snapshot_id for e in report.evidence)
    )
    assert all(snapshots[e.snapshot_id].text[e.start : e.end] == e.quote for e in report.evidence)
    assert {int(n) for n in re.findall(r"\[(\d+)\]", result.report)} == {s.n for s in result.sources}
    assert {id for claim in report.claims for id in claim.evidence} <= {e.id for e in report.evidence}
    assert not any(FALSE in c.text for c in report.claims if c.verdict == "supported")
    assert not any(WRONG_SUM in c.text for c in report.claims if c.verdict in ("supported", "inferred"))
    assert report.claims and "](https://evil" not in result.report


@pytest.mark.slow
async def test_a_name_from_elsewhere_in_the_source_gains_no_unrelated_citation(client, model, tmp_path):
    rooms = " ".join(f"Room {n} is painted white and kept clean." for n in range(30))
    text = f"# Accounts\n\n## Auditors\n\nWe audited Orvik Ferries. {rooms}\n\n"
    text += f"## Sales\n\n{rooms} Heat pump cost was 412 per 10mL in FY2018."
    (tmp_path / "NORDHAVN_2018.md").write_text(text)
    claim = "At Orvik Ferries and Nordhavn, heat pump cost was 412 per 10 mL in 2018, as for your 5,000 homes"
    writes(model, lambda found: f"Costs follow.\n\n## Costs\n\n### The north\n\n{claim} {label(found[0])}.")
    model.on(
        "judge", lambda _, reply: {"verdicts": [v | {"verdict": "supported"} for v in reply["verdicts"]]}
    )
    result = await (
        await client.start("Heat pump cost, for 5,000 homes?", mode="quick", docs="NORDHAVN_2018.md")
    ).result()

    assert [item.quote for item in result.evidence] == ["Heat pump cost was 412 per 10mL in FY2018."]
    assert result.claims[-1].verdict == "supported"
    assert (
        "Under: The north" in model.asked("judge")[0].prompt and "NORDHAVN" in model.asked("judge")[0].prompt
    )


@pytest.mark.slow
async def test_the_repair_of_a_long_cell_is_shown_all_its_quotes_and_keeps_them(client, model, web):
    web.results = 5
    shown = []

    def compose(found):
        wrong = re.sub(r"counted \d+", "counted 77777", " ".join(found), count=1)
        return f"| Facts |\n|---|\n| {wrong} |"

    def repair(call, _):
        shown.extend(re.findall(r"«(A survey.*?)»", call.prompt))
        return {"repairs": [{"claim": 1, "text": " ".join(shown), "passages": [1, 2, 3, 4, 5]}]}

    writes(model, compose)
    model.on("repair", repair)
    result = await (await client.start(QUESTION, mode="quick", max_notes=5)).result()

    assert len(set(shown)) == len(result.claims[0].evidence) == 5 and result.claims[0].original
