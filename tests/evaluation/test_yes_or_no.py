"""Evaluations by a yes-or-no rubric, with an article that must be kept out."""

import json
from pathlib import Path

import pytest

from longdive.activities.evaluation import yes_or_no
from tests.support.loopback import Response
from tests.support.runs import QUESTION
from tests.support.web_app import one_topic

TITLE = "Heat pumps in the cold: what the experts have found"


def task_file(rubric, **blocked):
    line = {"idx": 7, "prompt": f"{QUESTION} Avoid {TITLE}", "content": {"task": QUESTION, "rubric": rubric}}
    line["content"]["blocked"] = blocked
    Path("set.jsonl").write_text(json.dumps(line))
    return "set.jsonl"


@pytest.mark.slow
async def test_the_blocked_article_is_kept_out_and_an_item_without_a_verdict_is_no_zero(client, model, web):
    def passes_over_the_hard_ones(call, reply):
        lines = call.prompt.rpartition("\nRequirements:\n")[2].splitlines()
        reply["verdicts"] = [
            v for v, line in zip(reply["verdicts"], lines, strict=False) if "Hard" not in line
        ]

    urls = [f"{web.url}/page/{rank}-heat pump".replace(" ", "%20") for rank in range(4)]
    hits = [{"url": url, "title": "Heat pump", "content": "Heat pump."} for url in urls]
    hits[1]["title"] = f"(PDF) {TITLE}"
    copy = web.page("/page/2-heat pump").replace("heat pump, part 2", TITLE)
    web.hooks.append(lambda request: request.path == "/search" and Response({"results": hits}))
    web.hooks.append(lambda r: "/page/2" in r.path and Response(copy, headers={"Content-Type": "text/html"}))
    one_topic(model)
    model.on("eval_yes_or_no", passes_over_the_hard_ones)
    facts = [f"{n} says {'survey' if n < 30 else 'zebra'}" for n in range(120)]
    rubric = {"info_recall": [*facts, "Hard one"], "analysis": ["Hard two"], "presentation": ["Has Sources"]}

    result = await (await client.eval(task_file(rubric, title=TITLE, urls=urls[:1]), mode="quick")).result()

    assert len(result.tasks) == 2 and {path[6] for path in web.pages} == {"2", "3"}
    assert not any(TITLE in call.prompt for call in model.asked())
    for task in result.tasks:
        run = await (await client.attach(task.run_id)).result()
        assert [source.url for source in run.sources] == urls[3:]
        assert (task.scores["rubric_info_recall"], task.scores["rubric_presentation"]) == (0.25, 1)
        assert task.scores["rubric"] == pytest.approx(31 / 121)
        assert "rubric_analysis" in task.unscored.keys() - task.scores.keys()
        assert [item.criterion for item in task.items if item.met is None] == ["Hard one", "Hard two"]
    row = (
        "| 7 | 0.256 (31 of 121, 2 unscored) | 1 unscored | 0.250 (30 of 120, 1 unscored) | 1.000 (1 of 1) |"
    )
    assert row in result.report and "- 4 rubric items: " in result.report


@pytest.mark.slow
async def test_a_report_that_is_too_long_for_the_judge_is_read_to_its_end(client, model, monkeypatch):
    def cannot_tell_the_order(call, reply):
        if "Keeps order" in call.prompt:
            reply["verdicts"][-1]["verdict"] = "unknown"

    filler = "\n\n".join(f"## Part {n}\n\n" + "What comes next? " * 100 for n in range(24))
    one_topic(model)
    # A writer with the same small window could not write so much.
    monkeypatch.setattr(yes_or_no, "shown_report", lambda _: f"Any otter?\n\n{filler}\n\nAny heron?")
    model.on("eval_yes_or_no", cannot_tell_the_order)
    file = task_file({"facts": ["Names otter", "Names heron", "Names zebra"], "form": ["Keeps order"]})

    result = await (await client.eval(file, mode="quick", baseline=False, context_window=8000)).result()

    [task], calls = result.tasks, model.asked("eval_yes_or_no")
    assert [item.met for item in task.items] == [True, True, False, None]
    assert task.report_parts == len(calls) > 1 and "judged in parts: 1 report" in result.report
    assert sum(call.tag("report").count("What comes") for call in calls) == 2400
    assert all("## Part 23" in call.tag("data") for call in calls)
