"""Background in whole runs: shown, never vouched for, and no way around the checker."""

import json
import re
import uuid
from pathlib import Path

import pytest

from tests.support.earlier_runs import edit, finished, one_topic
from tests.support.loopback import Loopback, Response
from tests.support.runs import QUESTION
from tests.support.scripts.research import sentences

LABEL = "> **Background: general knowledge, with no source, unchecked**"
KNOWN = "Kelvin described the heat pump in 1852."
FALSE = "The survey counted 48,213,977 cases"


async def finished_quickly(client, model, **settings):
    one_topic(model)
    return await finished(client.start(QUESTION, mode="quick", **settings))


def writes_background(model, more=lambda found: ""):
    def write(call, _):
        found = sentences(call)
        return f"# Pumps\n\n{found[0]}\n\n## One\n\n> [!BACKGROUND] {KNOWN}\n\n{found[1]}\n\n{more(found)}"

    model.on("write", write)


@pytest.mark.slow
async def test_background_is_labelled_and_unjudged_but_a_cited_claim_under_the_mark_is_checked(
    new_client, model
):
    client = new_client(memory_enabled=True, owner=uuid.uuid4().hex)
    writes_background(model, lambda found: f"> [!BACKGROUND] {FALSE} {found[0].split()[-1]}")
    model.on(
        "judge", lambda _, reply: {"verdicts": [v | {"verdict": "supported"} for v in reply["verdicts"]]}
    )
    result = await finished_quickly(client, model)

    assert f"{LABEL}\n>\n> {KNOWN}\n\n" in result.report and result.report.count("Background") == 1
    assert f"\n\n{FALSE} [1] ⚠ (partly supported)." in result.report
    assert "Claims: 2 supported, 1 partly supported, 1 unchecked (background)." in result.report
    assert (result.status, "could not be checked" in result.report) == ("complete", False)
    saved = json.loads((Path(result.output_dir) / "claims.json").read_text())
    assert [(c["text"], c["verdict"], c["evidence"]) for c in saved if c["background"]] == [
        (KNOWN, "unchecked", [])
    ]
    calls = [*model.asked("judge"), *model.asked("repair")]
    assert len(calls) == 2 and not any("Kelvin" in call.prompt for call in calls)
    remembered = await client.memory.list()
    assert remembered and not any("Kelvin" in memory.text for memory in remembered)


@pytest.mark.slow
async def test_strict_drops_background_and_says_so(client, model):
    writes_background(model)
    result = await finished_quickly(client, model, strict=True)

    assert not re.search("(?i)background|Kelvin|^>", result.report, re.MULTILINE)
    assert "Claims dropped for lack of support: 1." in result.report


@pytest.mark.slow
async def test_background_keeps_one_label_through_a_rewrite_a_refresh_and_a_follow_up(client, model, web):
    writes_background(model)
    model.on("review", lambda _, reply: reply | {"approved": False, "weak_sections": ["One"]})
    model.on(
        "rewrite", lambda call, _: "## One" + call.tag("report").partition("## One")[2] + " Think it over."
    )
    first = await finished_quickly(client, model)
    quote = first.evidence[1]
    edit(web, first.sources[quote.source - 1].url, quote.quote, re.sub(r"\d+(?=\D*$)", "31415", quote.quote))
    updated = await finished(client.refresh(first.id))
    model.on("update", lambda *_: "NONE")
    pruned = await finished(client.refresh(first.id))
    followed = await finished(client.follow_up(first.id, "Remind me of the costs"))

    assert "Think it over." in first.report and "31415" in updated.report.partition("## One")[2]
    assert "31415" not in pruned.report.partition("## One")[2]
    for result in first, updated, pruned, followed:
        assert (result.report.count(LABEL), "[!" in result.report) == (1, False)
        assert [claim.text for claim in result.claims if claim.background] == [KNOWN]


async def test_a_strict_check_takes_no_reports_word_that_a_claim_is_background(new_client):
    true = "The Harlow plant made 1.2 million pumps in 2021."
    with Loopback(lambda _: Response(true, headers={"Content-Type": "text/plain"})) as site:
        Path("report.md").write_text(
            f"{true} [1]({site.url}/plant)\n\n> [!BACKGROUND]\n>\n> {FALSE}.\n\n{LABEL}\n>\n> {KNOWN}"
        )
        result = await finished(new_client(model="none").check("report.md", strict=True))

    assert [(c.text, c.background) for c in result.claims[1:]] == [(f"{FALSE}.", False), (KNOWN, False)]
    assert result.status == "partial" and "2 unchecked claims" in result.message
