"""Where a model's replies stay unusable, rules take the step, and the report says so."""

import asyncio
import json
from functools import partial
from pathlib import Path

import pytest

from longdive.activities.llm.by_rules import model_or_rules, rules_gap
from longdive.activities.llm.calls import ask_text
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.causes import recorded_causes
from longdive.activities.research.notes_from_reply import as_shares
from longdive.core.errors import UnusableReply
from tests.support.asking import Asker, worker_on
from tests.support.earlier_runs import finished
from tests.support.ferry import ANSWER, FERRY, client_for, is_digest, write_documents
from tests.support.runs import QUESTION
from tests.support.trials import start_trials, trial, values, write_trials

STOOD_IN = "Simple rules stood in for a model that gave no usable reply"


def babble(call, reply):
    """As a very small model does: a list that repeats itself up to the limit, and fluent prose with no citation."""
    if isinstance(reply, str):
        return "The ferry carried 900,000 passengers, which shows how popular it is."
    return json.dumps({"title": "The ferry", "checklist": ["the user asked for the capacity."] * 1500})[:-2]


def rules_did(result):
    [gap] = [gap for gap in result.gaps if gap.startswith(STOOD_IN)]
    assert gap in result.report
    return gap.partition("They did this: ")[2].rstrip(".").split(", ")


@pytest.mark.parametrize(
    ("scores", "shares"),
    [
        ([1, 9, 9], [0.1, 0.9, 0.9]),
        ([1, 8, 90], [0.01, 0.08, 0.9]),
        ([1, 0.9, 0], [1, 0.9, 0]),
        ([1.2, 0.8, -1], [1, 0.8, 0]),
        ([], []),
    ],
)
def test_a_reply_has_one_scale(scores, shares):
    assert as_shares(scores) == pytest.approx(shares)


@pytest.mark.slow
async def test_a_source_that_scores_1_beside_two_that_score_9_is_the_worst(client, model, web, one_topic):
    def out_of_ten(_, reply):
        scores = [said | {"score": 1 if said["source"] == 1 else 9} for said in reply["scores"]]
        return reply | {"scores": scores}

    web.results = 3
    model.on("read", out_of_ten)
    result = await finished(client.start(QUESTION, mode="quick"))

    worst = model.asked("read")[0].prompt.partition("<source 1> ")[2].partition(" |")[0]
    assert len(result.sources) == 2
    assert worst and worst not in [source.title for source in result.sources]


@pytest.fixture
async def step(store, model, tmp_path):
    """Takes one step of reading, at which the model's reply is usable only if it is "OK"."""

    def use(text):
        if text != "OK":
            raise UnusableReply("It is not OK.")
        return "model"

    async def step(key):
        prompt = Prompt("summarization", "condense", 50, material=[key])
        by_model = partial(ask_text, run.ctx, key, prompt, use)
        return await asyncio.to_thread(model_or_rules, run.ctx, "reading", key, by_model, lambda: "rules")

    async with worker_on(store, model.url, tmp_path, OPENAI_BASE_URL=f"{model.url}/v1") as services:
        step.run = run = Asker(services, model="openai:scripted")
        yield step


async def test_a_model_that_keeps_failing_a_step_is_seldom_asked_until_it_answers_well(step, model):
    said = ["Babble."]
    model.on("*", lambda *_: said[0])
    assert {await step(f"a{n}") for n in range(15)} == {"rules"}
    assert len(model.calls) == 4 * 3  # The first three, and the ninth.

    said[0] = "OK"
    assert [await step(f"b{n}") for n in range(3)] == ["rules", "model", "model"]
    assert "picking passages" in rules_gap(step.run.ctx, "English")[0]
    assert recorded_causes(step.run.ctx) == [
        "Rules took over reading: openai:scripted gave no usable reply in 3 tries. It is not OK.",
        "For a better result, choose another --model.",
    ]


async def test_failures_that_are_not_in_a_row_do_not_stop_the_asking(step, model):
    model.on("*", lambda call, _: "Babble." if "hard" in call.prompt else "OK")
    keys = ["hard1", "hard2", "easy1", "hard3", "hard4", "easy2"]

    assert [await step(key) for key in keys] == ["rules", "rules", "model"] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sdk", "mode"), [("openai", "quick"), ("anthropic", "quick"), ("openai", "deep"), ("openai", "thorough")]
)
async def test_a_model_that_never_answers_usably_gives_the_digest_and_the_reason(
    new_client, model, sdk, mode
):
    model.on("*", babble)
    client = client_for(new_client, model, sdk)
    result = await finished(client.start(FERRY, mode=mode, docs=write_documents(), search_api="none"))

    assert (result.status, is_digest(result)) == ("partial", True)
    assert ANSWER in result.report and "900,000" not in result.report
    assert "no model could be used to write" in result.report
    assert len(rules_did(result)) == (3 if mode == "quick" else 4)
    assert "Not read: traffic.md" not in result.report
    assert "no usable reply in 3 tries" in result.message and "--model" in result.message
    assert "scripted" not in result.report


@pytest.mark.slow
async def test_a_writer_that_cites_nothing_gives_a_digest_that_can_be_followed_up_and_refreshed(
    client, model
):
    model.on("write", babble)
    first = await finished(client.start(FERRY, mode="quick", docs=write_documents(), search_api="none"))
    assert (is_digest(first), ANSWER in first.report) == (True, True)
    assert rules_did(first) == ["quoting passages in place of written text"]
    assert "cites none of the notes" in first.message

    model.on("*", babble)
    later = await finished(client.follow_up(first.id, "What did an adult fare on the Orvik ferry cost?"))
    assert (later.status, "6.50 euros" in later.report) == ("partial", True)
    assert "planning the research" in rules_did(later)

    traffic = Path("docs/traffic.md")
    traffic.write_text(traffic.read_text().replace("412,000", "415,000"))
    fresh = await finished(client.refresh(first.id))
    assert (fresh.status, "415,000" in fresh.report) == ("partial", True)

    revised = await finished(client.revise(first.id, "Make it shorter"))
    assert (revised.status, ANSWER in revised.report) == ("partial", True)
    assert "Rules took over planning" in revised.message


@pytest.mark.slow
async def test_a_reader_whose_valid_replies_say_nothing_loses_no_topic(client, model):
    model.on("read", lambda *_: {"scores": [{"source": -1, "score": 0}], "notes": []})
    result = await finished(client.start(FERRY, mode="quick", docs=write_documents(), search_api="none"))

    assert (is_digest(result), "412,000" in result.report) == (False, True)
    assert rules_did(result) == ["picking passages from sources"]


@pytest.mark.slow
async def test_a_section_and_an_opening_that_cannot_be_written_are_quoted(client, model):
    model.on("write_opening", babble)
    model.on(
        "write_section", lambda call, r: babble(call, r) if "section: Mechanism" in call.prompt else None
    )
    result = await finished(client.start(QUESTION, report_words=3000, max_react_tool_calls=1))

    section = result.report.partition("\n## Mechanism\n")[2].partition("\n## ")[0]
    assert (result.status, is_digest(result)) == ("partial", False)
    assert (
        "\n> " in result.report.partition("\n## Background\n")[0].partition(STOOD_IN)[2].partition("\n\n")[2]
    )
    assert "\n> " in section and "900,000" not in result.report
    assert rules_did(result) == ["quoting passages in place of written text"]


@pytest.mark.slow
async def test_rules_flag_a_wrong_claim_that_the_judge_fails_at(client, model):
    model.on("write", lambda _, reply: f"{reply}\n\nWhales escort each crossing during winter storms [E1].")
    model.on("judge", lambda *_: {"verdicts": []})
    result = await finished(client.start(FERRY, mode="quick", docs=write_documents(), search_api="none"))

    assert [claim.verdict for claim in result.claims if "Whales" in claim.text] == ["unsupported"]
    assert rules_did(result) == ["checking claims"]


@pytest.mark.slow
async def test_a_table_that_no_model_can_read_has_its_best_quotes(client, model):
    write_trials(5)
    model.on("*", babble)
    result = await (await start_trials(client)).result()

    assert (result.status, result.table.quotes_only) == ("partial", True)
    assert values(result.table, "patients") == [trial(n).split("\n\n")[1] for n in range(1, 6)]
    assert "picking passages from sources" in rules_did(result)


@pytest.mark.slow
async def test_one_row_that_no_model_can_read_puts_no_sentence_in_a_column_of_numbers(client, model):
    write_trials(2)
    model.on("fill_row", lambda call, reply: babble(call, reply) if "remedy 2" in call.prompt else None)
    table = (await (await start_trials(client)).result()).table

    assert (table.quotes_only, values(table, "patients")) == (False, [101, None])
    assert "We randomised 102 patients" in table.rows[1].cells["patients"].reason


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_a_writer_that_repeats_its_prompt_has_written_no_report(client, model):
    model.on("write", lambda call, _: call.prompt)
    result = await (await client.start(QUESTION, mode="quick")).result()

    assert (result.status, bool(result.sources), "<notes>" in result.report) == ("partial", True, False)
    assert "repeats the prompt" in result.message
