"""A plan that is made with open eyes, and a run that works to its checklist."""

import re
from datetime import date

import pytest

from longdive.core.sources.question_limits import SourceLimits, links_in
from tests.support.documents import plans
from tests.support.loopback import Response
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import topic


def page(text, published=""):
    head = f"<title>Ferry</title><meta property='article:published_time' content='{published}'>"
    return Response(
        f"<html><head>{head}</head><body><p>{text}</p></body></html>", headers={"Content-Type": "text/html"}
    )


@pytest.mark.slow
async def test_links_in_the_question_are_read_or_named_and_the_planner_sees_a_first_search(
    client, model, web
):
    fact = "The Orvik ferry carried 412,000 passengers in 2025."
    web.hooks.append(lambda request: page(fact) if request.path == "/annual-2025" else None)
    plans(model, topics=[topic("ferry", "passengers", 1)])
    question = f"What do {web.url}/annual-2025, and ({web.url}/gone) say about ferry passengers?"
    result = await (await client.start(question, mode="quick", search_api="searxng")).result()

    planned = model.asked("plan")[0]
    assert fact in planned.tag("documents") and "A short look at" in planned.tag("results")
    assert "127.0.0.1" not in web.searches[0]
    assert fact in [item.quote for item in result.evidence]
    assert result.status == "partial" and f"{web.url}/gone" in result.gaps[0]


@pytest.mark.slow
async def test_limits_in_the_question_become_filters_and_the_run_says_so(client, model, web):
    pages = {
        "/old": page("Old ferries carried 10.", "2020-01-01"),
        "/new": page("New ferries carried 20.", "2025-01-01"),
    }
    pages["/banned"] = page("Banned ferries carried 30.")
    hits = {"results": [{"url": f"{web.url}{path}", "title": "Ferry"} for path in pages]}
    web.hooks.append(lambda request: Response(hits) if request.path == "/search" else pages.get(request.path))
    plans(model, topics=[topic("ferries", "carried", 1)])
    question = f"What did ferries carry, up to 2024-05? Do not use {web.url}/banned."
    run = await client.start(question, mode="quick", search_api="searxng")
    result = await run.result()

    assert [source.url for source in result.sources] == [f"{web.url}/old"]
    assert not any("Banned" in call.prompt for call in model.calls if call.kind != "plan")
    assert (result.status, result.coverage.documents) == ("complete", [])
    assert model.asked("source_limits")[0].prompt == f"<question>\n{question}\n</question>"
    said = next(event.text for event in [event async for event in run.events()] if event.kind == "filters")
    assert "no page dated after 2024-05-31" in said and "no page dated after 2024-05-31" in result.report


@pytest.mark.usefixtures("one_topic")
@pytest.mark.slow
async def test_a_page_that_a_steer_excludes_is_no_longer_cited(client, model, web):
    gate = model.hold("write")
    run = await client.start(QUESTION, mode="quick")
    await until(lambda: model.asked("write"))
    await run.steer(f"Do not use {web.url}{web.pages[0]}")
    gate.set()
    result = await run.result()

    assert [source.url for source in result.sources] == [f"{web.url}{web.pages[1]}"]


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_a_limit_that_cannot_be_read_and_a_link_that_may_not_be_are_gaps(client, model, web):
    model.on("source_limits", lambda *_: {"published_to": "soon"})
    link = "https://refused.invalid/a"
    run = await client.start(f"Pumps up to 2024, by {link}?", mode="quick", include_domains="127.0.0.1")
    result = await run.result()

    assert f"The page {link} could not be read." in result.gaps and "domain is not allowed" in result.message
    assert "may not have been kept" in result.gaps[-1] and "could not be made filters" in result.message


def test_dates_that_are_given_as_settings_overrule_the_questions():
    limits = SourceLimits(published_to=date(2019, 1, 1), exclude_domains=["a.org"])
    given = {"published_from": "2022-01-01", "exclude_domains": ["b.org"]}

    assert limits.added_to(given) == given | {"exclude_domains": ["b.org", "a.org"]}


def test_a_link_ends_where_the_sentence_goes_on():
    text = "See <https://a.org/x_(y)>, [b](https://b.org/p?q=1), www.c.org/d. 请看https://d.cn/a1的内容。ftp://e.org/f"
    assert links_in(text) == [
        "https://a.org/x_(y)",
        "https://b.org/p?q=1",
        "https://www.c.org/d",
        "https://d.cn/a1",
    ]


async def test_a_run_that_finds_nothing_names_the_language_of_the_documents(client, model, tmp_path):
    text = "# Jahresbericht\n\nDie Fähre beförderte im vergangenen Jahr 412.000 Fahrgäste, und das ist nicht wenig."
    (tmp_path / "bericht.md").write_text(text)
    plans(model, topics=[topic("ferry", "passengers", 1)])
    result = await (
        await client.start("How many passengers were there?", mode="quick", docs="bericht.md")
    ).result()

    assert re.search(r"Jahresbericht \| bericht\.md .*\| de \|", model.asked("plan")[0].prompt)
    assert result.status == "no_evidence"
    assert "The documents are in German and the question is in English" in result.message


@pytest.mark.slow
async def test_an_item_that_nobody_sought_gets_a_researcher_and_one_not_found_is_said(client, model):
    checklist = [f"Fact number {n}" for n in range(1, 31)]
    outline = [{"heading": "Facts", "items": list(range(1, 31)), "words": 400}]
    plans(
        model,
        checklist=checklist,
        outline=outline,
        topics=[topic("pump", "cost", 1) | {"items": list(range(1, 29))}],
    )
    model.on("read", lambda call, reply: reply | {"notes": []} if "number 30" in call.tag("topic") else None)
    grades = [{"item": 1, "grade": "partly", "lacks": "the year"}, {"item": 30, "grade": "open"}]
    model.on("review", lambda _, reply: reply | {"items": grades})
    result = await (await client.start(QUESTION, max_react_tool_calls=1)).result()

    assert [researcher.title for researcher in result.researchers] == [
        "Cost",
        "Fact number 29",
        "Fact number 30",
    ]
    assert re.search(r"^28\. 2, from 2 sources\n29\. none", model.asked("supervise")[0].prompt, re.M)
    statuses = {entry.item: entry.status for entry in result.coverage.checklist}
    assert statuses == dict.fromkeys(checklist, "answered") | {checklist[0]: "partly", checklist[29]: "open"}
    assert (
        "- Still open: Fact number 30.\n- Answered only in part: Fact number 1 (the year)." in result.report
    )


@pytest.mark.parametrize(
    ("settings", "closed", "searches", "status"),
    [({}, [], 3, "answered"), ({"max_researcher_iterations": 2}, [], 2, "partly"), ({}, [1], 1, "answered")],
    ids=["until nothing is new", "out of rounds", "a source has them all"],
)
@pytest.mark.slow
async def test_a_list_is_searched_until_it_stops_growing(client, model, settings, closed, searches, status):
    plans(model, checklist=["All makers"], lists=[1], topics=[topic("pump", "makers", 1) | {"items": [1]}])
    names = iter([("Aalto", "Berg"), ("Berg", "Cole"), ("aalto", "COLE")])

    def reads(_, reply):
        return reply | {
            "notes": [note | {"entry": name} for note, name in zip(reply["notes"], next(names), strict=False)]
        }

    model.on("read", reads)
    model.on("supervise", lambda _, reply: reply | {"closed_lists": closed})
    result = await (await client.start(QUESTION, max_react_tool_calls=1, **settings)).result()

    assert (len(result.researchers), result.coverage.checklist[0].status) == (searches, status)
    assert all("look for others: Aalto; Berg" in call.prompt for call in model.asked("read")[1:])
