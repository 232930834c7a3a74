"""Whole runs that go well."""

import json
import re
from pathlib import Path

import pytest

from longdive.core.errors import RunNotFound, UsageError
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import topic

FILES = (
    "report.md plan.json search_results.json notes.json review.json cost_report.json performance_report.json"
)


def output(result, name):
    return json.loads((Path(result.output_dir) / name).read_text())


def plans(model, *angles):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", angle, 1) for angle in angles]})


async def test_a_deep_run_gives_a_cited_report_and_its_files(client, model, web):
    result = await (await client.start(QUESTION)).result()

    assert (result.status, result.gaps) == ("complete", [])
    assert [len(model.answered(kind)) for kind in ("plan", "read", "supervise", "write", "review")] == [
        1,
        8,
        1,
        1,
        1,
    ]
    assert (len(web.searches), len(web.pages)) == (1 + 24, 48)
    assert result.usage.calls == len(model.calls)
    assert result.usage.input_tokens + result.usage.output_tokens == sum(call.tokens for call in model.calls)
    assert result.usage.cost_usd is None
    assert [(r.state, r.steps) for r in result.researchers] == [("done", 2)] * 4
    body = result.report.partition("## Sources")[0]
    assert (
        {int(n) for n in re.findall(r"\[(\d+)\]", body)} == {source.n for source in result.sources} != set()
    )
    urls = {source.n: source.url for source in result.sources}
    assert all(item.quote in web.page(urls[item.source].removeprefix(web.url)) for item in result.evidence)

    folder = Path("outputs") / result.id
    assert {path.name for path in folder.iterdir()} >= set(FILES.split())
    assert (folder / "report.md").read_text() == result.report
    assert len(output(result, "plan.json")["subquestions"]) == 4
    assert all(group["notes"] for group in output(result, "notes.json"))
    step = output(result, "search_results.json")[0]["steps"][1]
    assert len(step["searches"]) == 3
    assert [score["rank"] for score in step["scores"]] == [1, 2, 3, 4, 5, 6]
    assert output(result, "review.json")["retry_count"] == 0
    assert output(result, "cost_report.json")["by_stage"]["summarization"]["calls"] == 8


@pytest.mark.slow
async def test_a_quick_run_takes_one_step_a_subquestion_and_has_no_supervisor(client, model):
    plans(model, *"abcdefg")
    gate = model.hold("read")
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: len(model.asked("read")) == 5)
    await until(Path(f"outputs/{run.id}/plan.json").exists)
    gate.set()

    assert (await run.result()).status == "complete"
    assert (len(model.asked("read")), model.asked("supervise")) == (5, [])


@pytest.mark.slow
async def test_topics_over_the_limit_wait_their_turn(client, model):
    plans(model, "cost", "noise", "safety")
    gate = model.hold("read", lambda call: "cost" in call.tag("topic"))
    run = await client.start(QUESTION, max_concurrent_research_units=2, max_react_tool_calls=1)
    await until(lambda: len(model.answered("read")) == 2)
    gate.set()

    assert (await run.result()).status == "complete"
    order = [(event.kind, event.data["title"]) async for event in run.events() if "title" in event.data]
    assert order.index(("topic_ended", "Noise")) < order.index(("topic", "Safety"))
    assert order.index(("topic", "Safety")) < order.index(("topic_ended", "Cost"))


@pytest.mark.slow
async def test_the_supervisor_delegates_until_it_is_out_of_rounds(client, model):
    plans(model, "cost")
    more = iter(["noise", "safety", "grants"])
    model.on(
        "supervise",
        lambda _, reply: reply | {"topics": [topic("heat pump", next(more), 1)], "thesis": "Yes."},
    )
    result = await (
        await client.start(QUESTION, max_researcher_iterations=2, max_react_tool_calls=1)
    ).result()

    assert [researcher.title for researcher in result.researchers] == ["Cost", "Noise"]
    assert "otherwise: Yes." in model.asked("write")[0].prompt


@pytest.mark.slow
async def test_sources_under_the_threshold_are_dropped_and_other_queries_tried(client, model):
    plans(model, "cost")
    low = {"scores": [{"source": n, "score": 0.2} for n in (1, 2)]}
    model.on("read", lambda _, reply: reply | low if len(model.asked("read")) == 1 else None)
    run = await client.start(QUESTION, max_react_tool_calls=2, rerank_top_k=2)
    result = await run.result()

    assert "None of 2 sources passed the relevance threshold" in [event.text async for event in run.events()]
    assert "try quite different words" in model.asked("read")[1].prompt
    assert len(result.sources) == 2
    assert not any("overview" in source.title for source in result.sources)


@pytest.mark.slow
async def test_a_researcher_reads_on_in_a_long_page_and_follows_a_link(client, model, web):
    plans(model, "cost")
    web.page_chars, web.results, page = 9000, 1, web.page
    web.page = lambda path: page(path).replace(
        "</article>" if "overview" in path else "nothing",
        "<p>The council keeps a list of every <a href='/page/9-tariffs'>pump cost</a> it has met.</p>",
    )
    model.on("read", lambda _, reply: reply | {"queries": [], "read_more": [1], "links": [1]})
    await (await client.start(QUESTION, max_react_tool_calls=2, reading_chars=3000)).result()

    first, second = model.asked("read")
    assert web.searches == [QUESTION, "heat pump cost overview"]
    assert "tariffs, part 9" in second.prompt
    calls = [call for call in [first, *model.asked("read_part")] if "overview, part 0 |" in call.prompt]
    shown = [line for call in calls for line in re.findall(r"^\d+: (The .* in \d+\.)$", call.prompt, re.M)]
    assert sorted(shown) == sorted(re.findall(r"The [^.]* in \d+\.", web.page(web.pages[0])))
    assert "[…]" in first.prompt


async def test_the_reviewer_orders_one_rewrite_and_what_remains_is_a_limit(client, model):
    plans(model, "cost")
    objection = {"approved": False, "weak_sections": ["Mechanism"], "support_gaps": ["The payback period"]}
    model.on("review", lambda _, reply: reply | objection)
    result = await (await client.start(QUESTION, mode="quick")).result()

    assert result.status == "complete"
    assert "## Mechanism\n\nTo be exact" in result.report
    assert "## Background" in result.report
    assert "The payback period" in result.report.partition("## Limits")[2]
    assert (len(model.asked("review")), output(result, "review.json")["retry_count"]) == (2, 1)


@pytest.mark.slow
async def test_the_reviewer_orders_new_searches_for_a_gap(client, model, web):
    plans(model, "cost")
    gap = {"approved": False, "needs_more_research": True, "topics": [topic("heat pump", "grants", 1)]}
    model.on("review", lambda _, reply: reply | gap if len(model.asked("review")) == 1 else None)
    result = await (await client.start(QUESTION, mode="quick")).result()

    assert web.searches[-1] == "heat pump grants overview"
    assert "grants" in result.report.partition("## Further evidence")[2].partition("## ")[0]
    assert "## Limits\n\n- " not in result.report


@pytest.mark.slow
async def test_a_long_report_is_written_in_sections_from_prompts_that_fit(client, model):
    result = await (await client.start(QUESTION, context_window=4000, report_title="Pumps")).result()

    assert result.status == "complete"
    assert result.report.startswith("# Pumps\n")
    assert [len(model.asked(kind)) for kind in ("write", "write_section", "write_opening")] == [0, 4, 1]
    assert "## Background" in model.asked("write_opening")[0].prompt
    assert all(call.tokens <= 4000 for call in model.calls)


@pytest.mark.slow
async def test_notes_that_overflow_are_condensed_by_their_own_model(client, model):
    model.on("plan", lambda _, reply: reply | {"outline": []})
    settings = {"context_window": 3200, "report_words": 200, "compression_model": "openai:small"}
    await (await client.start(QUESTION, **settings)).result()

    assert {call.request["model"] for call in model.asked("condense")} == {"small"}
    assert re.search(r"Further notes, condensed:\n- .*\[E\d+\]", model.asked("write")[0].prompt)


async def test_with_no_model_documents_give_a_digest_and_the_web_is_left_alone(
    new_client, model, web, tmp_path
):
    (tmp_path / "Pumpe für 家.MD").write_text(
        "# Pumps\n\nA heat pump is worth it above 2,000 heating hours.\n"
    )
    (tmp_path / "boats.md").write_text("# Boats\n\nA keel keeps a boat upright.\n")
    client = new_client(LONGDIVE_MODEL="none", LONGDIVE_SEARCH_API="")
    run = await client.start(QUESTION, docs=tmp_path, report_output="copy.md")
    result = await run.result()

    assert result.status == "complete"
    assert [item.quote for item in result.evidence] == ["A heat pump is worth it above 2,000 heating hours."]
    assert "digest" in result.report
    assert Path("copy.md").read_text() == result.report
    assert model.requests == web.requests == []
    started = (await anext(run.events())).text
    assert "OPENAI_API_KEY" in started
    assert "--search-api" in started


@pytest.mark.slow
async def test_asking_again_with_the_same_id_pays_for_nothing(client, model):
    plans(model, "cost")
    first = await (await client.start(QUESTION, mode="quick", id="same-id")).result()
    calls = len(model.calls)
    again = await (await client.start(QUESTION, mode="quick", id="same-id")).result()

    assert (again.report, len(model.calls)) == (first.report, calls)
    with pytest.raises(UsageError, match="belongs to a quick run"):
        await client.start("Another question?", mode="quick", id="same-id")
    assert (await client.runs(search="same-id"))[0].usage == first.usage
    await (await client.attach("same-i")).delete()
    with pytest.raises(RunNotFound):
        await client.attach("same-id")


@pytest.mark.parametrize(
    ("question", "arguments", "cause"),
    [
        (" ? ", {}, "question is empty"),
        ("x" * 20_001, {}, "over 20,000"),
        (QUESTION, {"max_results": 99}, "from 1 to 20"),
        (QUESTION, {"docs": "nowhere"}, "Cannot read nowhere"),
        (QUESTION, {"id": "../up"}, "cannot be a run's id"),
        (QUESTION, {"search_api": "none"}, "no source"),
        (QUESTION, {"search_api": "duckduck"}, "Did you mean duckduckgo"),
        (QUESTION, {"max_cost": 1}, "--input-price"),
        (QUESTION, {"out": __file__}, "is a file"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_bad_input_is_refused_before_anything_starts(new_client, tmp_path, question, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        await new_client(home=tmp_path / "new").start(question, **arguments)
    assert not (tmp_path / "new" / "temporal").exists()


@pytest.mark.slow
async def test_the_index_of_docs_goes_with_the_last_run_that_has_it(new_client, tmp_path):
    (tmp_path / "pumps.md").write_text("A heat pump is worth it in a house that is soon deleted.")
    client = new_client(LONGDIVE_MODEL="none", LONGDIVE_SEARCH_API="")
    runs = [await client.start(QUESTION, docs=tmp_path / "pumps.md") for _ in range(2)]
    assert [(await run.result()).status for run in runs] == ["complete"] * 2
    name = (await client.kb.add(None, tmp_path / "pumps.md")).name

    await runs[0].delete()
    [found] = await client.kb.search(name, "pump")
    await runs[1].delete()

    assert name not in [base.name for base in await client.kb.list(unnamed=True)]
    assert not await client._session.use(lambda store: store.snapshots.get([found.snapshot_id]))
