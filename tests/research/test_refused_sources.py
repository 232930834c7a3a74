"""A refusal or a content filter costs only the source that set it off."""

from pathlib import Path

import pytest

from longdive.activities.llm.refused_sources import in_halves
from longdive.core.errors import Refused
from tests.scripted_model import error
from tests.support.earlier_runs import finished
from tests.support.ferry import ANSWER, FERRY, TEXTS, client_for, is_digest, put_on, write_documents
from tests.support.loopback import Response
from tests.support.trials import start_trials, values, write_trials

DECLINED = "A model or its content filter declined text from these sources"


def filters(model, word="stabbed", kind="*"):
    model.on(kind, lambda call, _: error(400, "content_filter") if word in call.prompt else None)


def refuses(model, word="stabbed", kind="*"):
    """With a reply, which is billed."""
    model.on(
        kind, lambda call, _: model.completion(call, "", "content_filter") if word in call.prompt else None
    )


def rejects(model):
    """In words that name no cause."""
    model.on("*", lambda call, _: error(400, "Bad request") if "stabbed" in call.prompt else None)


def having(model, word="stabbed", kind="*"):
    return [call for call in model.asked(kind) if word in call.prompt]


def ask_documents(client, **settings):
    return finished(client.start(FERRY, docs=write_documents(), search_api="none", **settings))


def test_a_batch_loses_only_its_refused_items_and_is_not_asked_about_for_ever():
    def ask(items):
        asked.append(items)
        if bad & set(items):
            raise Refused("No.")
        return list(items)

    asked, bad = [], {5}
    parts, cause = in_halves(range(16), ask)
    assert ([item for part in parts for item in part], cause) == ([n for n in range(16) if n != 5], "No.")
    assert len(asked) == 9

    asked, bad = [], set(range(64))
    assert (in_halves(range(64), ask), len(asked)) == (([], "No."), 12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sdk", "decline"), [("openai", filters), ("anthropic", refuses), ("openai", rejects)]
)
async def test_a_page_that_every_topic_finds_is_searched_for_once_and_left_out(
    new_client, model, web, sdk, decline
):
    put_on(web)
    decline(model)
    result = await finished(client_for(new_client, model, sdk).start(FERRY, mode="quick"))

    assert (result.status, ANSWER[:-1] in result.report, is_digest(result)) == ("partial", True, False)
    [gap] = result.gaps
    assert gap.startswith(DECLINED) and "/news" in gap and "/fares" not in gap
    assert "Left out" in result.message
    # The plan had its snippet. Each of 4 topics may meet it once, and it takes at most 2 more to find it.
    if decline is not rejects:  # Such a prompt is also tried in plainer forms, which costs nothing.
        assert len(having(model, kind="plan")) == 1
        assert len(having(model)) <= 1 + 4 + 2


@pytest.mark.slow
async def test_a_long_document_loses_only_the_passage(client, model):
    filler = [
        f"Crossing {n} left the north pier on time and reached the island in calm weather."
        for n in range(300)
    ]
    Path("log.md").write_text("\n\n".join([ANSWER, *filler[:100], TEXTS["news"], *filler[100:]]))
    filters(model)
    result = await finished(client.start(FERRY, mode="thorough", docs="log.md", search_api="none"))

    assert ANSWER[:-1] in result.report
    assert "Left out a passage of log.md" in result.message
    assert 0.9 < result.coverage.documents[0].read < 1


@pytest.mark.slow
async def test_a_supervisor_and_a_writer_that_are_stricter_than_the_reader_do_without_the_note(client, model):
    for kind in "supervise", "write", "review":
        refuses(model, kind=kind)
    result = await ask_documents(client, summarization_model="openai:reader", max_react_tool_calls=1)

    assert having(model, kind="supervise") and not having(model, kind="write")
    assert (is_digest(result), ANSWER[:-1] in result.report, "stabbed" in result.report) == (
        False,
        True,
        False,
    )
    assert result.gaps == [f"{DECLINED}, so that text may be missing here: news.md."]


@pytest.mark.slow
async def test_a_writer_does_without_the_note_and_a_judge_without_the_claim(client, model):
    filters(model, kind="write")
    filters(model, "6.50", "judge")
    result = await ask_documents(client, mode="quick")

    assert (is_digest(result), "stabbed" in result.report, "6.50" in result.report) == (False, False, True)
    assert any("412,000" in call.prompt for call in model.answered("judge"))
    assert ("news.md" in result.gaps[1], "checking claims" in result.gaps[0]) == (True, True)


@pytest.mark.slow
async def test_a_row_is_filled_from_its_other_sources(client, model, web):
    put_on(web)
    filters(model)
    result = await finished(client.table(FERRY, rows=["Orvik ferry"], columns=["passengers:number"]))

    assert values(result.table, "passengers")[0]
    assert any(gap.startswith(DECLINED) for gap in result.gaps)


@pytest.mark.slow
async def test_a_cell_whose_only_document_is_refused_is_not_called_unreported(client, model):
    write_trials(2)
    filters(model, "102 patients", "fill_row")
    table = (await (await start_trials(client)).result()).table

    assert [row.cells["patients"].status for row in table.rows] == ["found", "not_read"]


@pytest.mark.slow
async def test_a_question_that_is_refused_ends_the_run_at_once_and_blames_no_source(client, model, web):
    results = {"violence": {"filtered": True, "severity": "medium"}, "hate": {"filtered": False}}
    fault = {
        "code": "content_filter",
        "message": "Filtered.",
        "innererror": {"content_filter_result": results},
    }
    model.on("*", lambda *_: Response({"error": fault}, 400))
    result = await finished(client.start(FERRY))

    assert result.status == "failed"
    assert "The question itself was declined" in result.message and "violence" in result.message
    assert "Left out" not in result.message
    assert (len(model.calls), web.pages) == (2, [])
