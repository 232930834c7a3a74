"""Runs that read the user's documents, or pages, whole."""

import itertools
import json
import re
from pathlib import Path

import pytest

from tests.scripted_model import error
from tests.support.documents import (
    RESULT,
    notes_every_result,
    on_documents,
    plans,
    results_shown,
    trial,
    write_trials,
)
from tests.support.loopback import Response
from tests.support.processes import Shell, finish, wait_until
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import sources_in, topic

EACH = "What did each trial find?"
ONE_ITEM = {"checklist": ["The results"], "outline": [{"heading": "Results", "items": [1], "words": 300}]}


def shares(result):
    return {document.url.rpartition("/")[2]: document.read for document in result.coverage.documents}


def noted(result):
    groups = json.loads((Path(result.output_dir) / "notes.json").read_text())
    return sorted(note["quote"] for group in groups for note in group["notes"])


@pytest.mark.slow
async def test_a_topic_reads_the_document_that_it_names_whole_and_no_other(client, model, tmp_path):
    write_trials(tmp_path / "docs", ["a"])
    own = write_trials(tmp_path / "docs", ["b"], results=30)
    plans(model, **ONE_ITEM, topics=[on_documents("Trial b", 2)])
    result = await (await client.start("What did trial b find?", docs="docs", reading_chars=2000)).result()

    assert re.search(r"2\. Trial b \| b\.md \| [\d,]+ characters \| en", model.asked("plan")[0].prompt)
    assert results_shown(model) == sorted(own)
    assert len(model.asked("read_part")) > 2 and all(
        "[…]" in call.prompt for call in model.asked("read_part")
    )
    assert (result.status, shares(result)) == ("complete", {"a.md": 0, "b.md": 1})
    assert [document.cited for document in result.coverage.documents] == [False, True]
    assert "- Not read: a.md." in result.report
    for call in model.calls:
        if call.kind in ("read_part", "supervise", "write", "review"):
            assert (call.tag("question"), call.tag("checklist")) == (
                "What did trial b find?",
                "1. The results",
            )


@pytest.mark.slow
async def test_a_long_document_is_opened_by_its_contents_until_its_items_have_notes(client, model, tmp_path):
    write_trials(tmp_path / "docs", ["a"], results=80, padding=6)
    plans(model, **ONE_ITEM, topics=[on_documents("Trial a", 1)])
    choices = iter([[2], [2, 9, 999]])
    model.on("choose_sections", lambda *_: {"entries": next(choices)})
    model.on("read_part", lambda _, reply: {"notes": []} if len(model.asked("read_part")) == 1 else None)
    result = await (
        await client.start("What did trial a find?", docs="docs", short_source_chars=5000)
    ).result()

    assert "2. (read) " in model.asked("choose_sections")[1].prompt
    assert len(results_shown(model)) == len(set(results_shown(model))) == 8
    assert (result.status, round(shares(result)["a.md"], 1)) == ("complete", 0.1)
    assert "- Read in the passages selected for this question, not from start to end: a.md." in result.report


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.slow
async def test_a_reader_that_fills_its_reply_is_asked_for_the_rest(client, model, tmp_path, in_order):
    results = write_trials(tmp_path / "docs", ["a"], results=100, padding=0)
    plans(model, **ONE_ITEM)
    model.on("read_part", notes_every_result)
    model.on("read_part", lambda _, reply: None if in_order else {"notes": reply["notes"][::-1]})
    result = await (await client.start(EACH, docs="docs")).result()

    assert noted(result) == sorted(results)
    assert len(model.asked("read_part")) == 3
    assert len(results_shown(model)) == (102 + 60 + 20 if in_order else 300)


@pytest.mark.slow
async def test_so_is_a_reader_of_ranked_passages_unless_the_user_sets_a_limit(client, model, tmp_path):
    results = write_trials(tmp_path / "docs", ["a"], results=30, padding=0)
    plans(model, **ONE_ITEM, topics=[topic("result", "units", 1)])
    for kind in "read", "read_part":
        model.on(kind, notes_every_result)

    assert noted(await (await client.start("Which results?", docs="docs")).result()) == sorted(results)
    assert len(noted(await (await client.start("Which results?", docs="docs", max_notes=5)).result())) == 5


@pytest.mark.slow
async def test_a_thorough_run_says_what_it_will_take_and_reads_all_once_in_a_small_window(
    client, model, tmp_path
):
    results = write_trials(tmp_path / "docs", "abc", results=40, padding=8)
    (tmp_path / "docs" / "d.md").write_text(trial("d", results=3).replace("daily", "每日巡视。" * 900))
    settings = {"context_window": 8000, "short_source_chars": 100, "input_price": 1, "output_price": 4}
    run = await client.start("Which results are there?", mode="thorough", docs="docs", **settings)
    result = await run.result()

    events = [event async for event in run.events()]
    assert [event.kind for event in events[:3]] == ["started", "estimate", "plan"]
    assert re.search(r"4 documents .* about [\d,]+ tokens, \$0\.\d\d and \d+ minutes", events[1].text)
    assert results_shown(model) == sorted([*results, *RESULT.findall(trial("d", results=3))])
    assert (result.status, set(shares(result).values()), result.caps) == (
        "complete",
        {1},
        {"max_tokens": 10_000_000},
    )
    assert all(call.tokens <= 8000 for call in model.calls)


@pytest.mark.slow
async def test_under_a_cap_the_most_useful_is_read_and_the_report_is_still_checked(client, model, tmp_path):
    write_trials(tmp_path / "docs", "abcdefghijk", results=40, padding=8)
    (tmp_path / "docs" / "z.md").write_text(trial("z", results=40, padding=8).replace("wards", "zebras", 9))
    plans(model, **ONE_ITEM, topics=[topic("zebras", "", 1)])
    run = await client.start("And zebras?", mode="thorough", docs="docs", max_tokens=60_000)
    result = await run.result()

    unread = [name for name, share in shares(result).items() if not share]
    assert "more than max_tokens 60,000" in next(
        e.text for e in [e async for e in run.events()] if e.kind == "estimate"
    )
    assert (result.status, shares(result)["z.md"]) == ("partial", 1)
    assert unread and f"Not read: {'; '.join(unread)}." in result.gaps
    assert sum(call.tokens for call in model.calls) <= 60_000
    assert {claim.verdict for claim in result.claims} == {"supported"} and model.answered("review")


@pytest.mark.slow
async def test_a_question_about_each_document_is_partial_if_one_is_left_out(client, model, tmp_path):
    write_trials(tmp_path / "docs", "abc")
    (tmp_path / "docs" / "d.pdf").write_text("Not a PDF")
    for name in "COPYING", "photo.png":
        (tmp_path / "docs" / name).write_text("Nothing")
    plans(model, **ONE_ITEM, topics=[on_documents("Trial a", 1), on_documents("Trial b", 2)])
    model.on("read_part", lambda call, _: error(406, "refused") if "Result b-" in call.prompt else None)
    run = await client.start(EACH, docs="docs")
    result = await run.result()

    assert (result.status, shares(result)) == (
        "partial",
        {"a.md": 1, "b.md": 0, "c.md": 1, "d.pdf": 0, "COPYING": 0},
    )
    assert {"Not read: b.md.", "Files that could not be read: COPYING; d.pdf."} <= set(result.gaps)
    assert any(gap.startswith("Research on “b.md” could not be") for gap in result.gaps)
    handed_on = (await run.export(format="json"))[0].read_text()
    assert str(tmp_path) not in handed_on
    assert json.loads(handed_on)["coverage"]["documents"][1] == {
        "url": "b.md",
        "title": "",
        "read": 0,
        "cited": False,
    }


@pytest.mark.slow
async def test_a_steer_that_adds_an_item_has_all_documents_read_for_it(client, model, tmp_path):
    results = write_trials(tmp_path / "docs", "ab")
    plans(model, **ONE_ITEM)
    model.on("revise_brief", lambda _, reply: reply | {"checklist": ["The results.", "The harms"]})
    gate = model.hold("supervise")
    run = await client.start(EACH, docs="docs")
    await until(lambda: model.asked("supervise"))
    await run.steer("Add the harms")
    gate.set()
    result = await run.result()

    assert results_shown(model) == sorted(results * 2)
    assert "Your items of the checklist: 2 " in model.asked("read_part")[-1].prompt
    assert [(entry.item, entry.status) for entry in result.coverage.checklist] == [
        ("The results", "answered"),
        ("The harms", "answered"),
    ]


@pytest.mark.slow
async def test_a_thorough_run_reads_a_shared_page_once_and_follows_its_references(client, model, web):
    web.page_chars, web.results = 6000, 1
    shared = {"results": [web.hit("heat pump", 0)]}
    web.hooks.append(lambda request: Response(shared) if "pump" in request.query.get("q", "") else None)
    plans(model, topics=[topic("heat pump", angle, 1) for angle in ("cost", "noise")])
    model.on("read", lambda _, reply: reply | {"queries": []})
    model.on("read_part", lambda _, reply: reply | {"references": ["The Orvik study"]})
    result = await (await client.start(QUESTION, mode="thorough", reading_chars=2000)).result()

    def lines(*kinds):
        calls = [call for kind in kinds for call in model.asked(kind) if "heat pump, part 0 |" in call.prompt]
        return [line for call in calls for shown in sources_in(call).values() for _, line in shown]

    sentences = re.findall(r"The [^.]* in \d+\.", web.page(web.pages[0]))
    assert set(sentences) <= set(lines("read", "read_part"))
    assert all(lines("read_part").count(sentence) <= sentences.count(sentence) for sentence in sentences)
    assert "The Orvik study" in web.searches and result.status == "complete"


@pytest.mark.slow
async def test_one_clause_in_several_documents_is_a_finding_for_each_and_a_cut_off_reply_loses_nothing(
    client, model, tmp_path
):
    (tmp_path / "docs").mkdir()
    for name in "abc":
        (tmp_path / "docs" / f"{name}.md").write_text(trial("all", results=4))
    (tmp_path / "docs" / "empty.md").write_text("# Only\n\n## Headings")
    plans(model, **ONE_ITEM)
    model.on("read_part", notes_every_result)
    replies = iter(
        [
            lambda call, _: model.completion(call, '{"notes": [{"point": "Result', "length"),
            lambda _, reply: {"notes": reply["notes"][:3]},
        ]
    )
    model.on("read_part", lambda call, reply: next(replies, lambda *_: None)(call, reply))
    result = await (await client.start(EACH, docs="docs")).result()

    assert len(noted(result)) >= 9
    assert (result.status, [d.cited for d in result.coverage.documents]) == ("complete", [True] * 3 + [False])


@pytest.mark.slow
async def test_contents_that_are_too_long_for_the_window_still_reach_the_end(client, model, tmp_path):
    sections = [
        f"## 第{n}节关于渡轮航线客运量变化情况的说明\n\n{'渡轮的客运量有所增加。' * 120}" for n in range(120)
    ]
    (tmp_path / "长.md").write_text("\n\n".join(sections))
    plans(model, **ONE_ITEM, topics=[on_documents("渡轮", 1)])
    model.on("choose_sections", lambda call, _: {"entries": re.findall(r"^(\d+)\. ", call.prompt, re.M)[-1:]})
    await (await client.start("渡轮", docs="长.md", context_window=6000, max_react_tool_calls=1)).result()

    assert any("第119节" in call.prompt for call in model.asked("read_part"))


async def test_a_download_does_not_name_the_files_that_its_report_leaves_unnamed(client, model, tmp_path):
    write_trials(tmp_path / "docs", ["a", *(f"secret{n}" for n in range(15))], results=1)
    plans(model, **ONE_ITEM, topics=[on_documents("Trial a", 1)])
    run = await client.start("What did trial a find?", docs="docs")

    assert len((await run.result()).coverage.documents) == 16
    assert "secret" not in (await run.export(format="json"))[0].read_text()


@pytest.mark.slow
async def test_a_follow_up_and_a_refresh_keep_what_was_read(client, model, tmp_path):
    write_trials(tmp_path / "docs", "ab")
    first = await (await client.start(EACH, mode="thorough", docs="docs")).result()
    calls = len(model.calls)
    refreshed = await (await client.refresh(first.id)).result()

    assert (refreshed.status, refreshed.coverage, len(model.calls)) == ("complete", first.coverage, calls)
    new = write_trials(tmp_path / "docs", "c")
    before = results_shown(model)
    assert shares(await (await client.refresh(refreshed.id)).result()) == shares(first) | {"c.md": 1}
    assert results_shown(model) == sorted([*before, *new])
    (tmp_path / "docs" / "c.md").unlink()
    assert shares(await (await client.follow_up(first.id, "Which result was 10 units?")).result()) == shares(
        first
    )


@pytest.mark.slow
def test_after_a_kill_no_part_that_was_read_is_read_again(model, web, tmp_path):
    results = write_trials(tmp_path / "docs", [f"t{n}" for n in range(40)], results=8)
    numbers = itertools.count(1)
    gate = model.hold("read_part", lambda _: next(numbers) > 36)
    with Shell(model, web, tmp_path) as shell:
        flags = ["--mode", "thorough", "--docs", "docs", "--reading-chars", "1500"]
        command = shell.ask(*flags, LONGDIVE_HISTORY_EVENTS="60")
        wait_until(lambda: len(model.asked("read_part")) > 36)
        wait_until(lambda: shell.run("status", "pumps")["usage"]["calls"] == 37)
        command.kill()
        model.calls[:] = model.answered()
        gate.set()
        result = finish(shell.kill("command", command))

    assert results_shown(model) == sorted(results)
    assert {document["read"] for document in result["coverage"]["documents"]} == {1}
