"""Whole runs with given pages, filters, papers, hosted search and a pace that workers share."""

import asyncio
import time
from itertools import pairwise

import pytest

from longdive.adapters.search import FLEET_GAP_SECONDS, duckduckgo
from longdive.client.doctor import CHECKS, examine
from longdive.store import Store
from tests.support.loopback import Loopback, Response
from tests.support.runs import QUESTION
from tests.support.scripts.research import topic
from tests.support.search_services import (
    ABSTRACT,
    KEY,
    SERVICES,
    arxiv_feed,
    openalex_work,
    results,
    variables,
)

pytestmark = pytest.mark.slow
HTML = {"Content-Type": "text/html"}
PRICED = {"input_price": 0, "output_price": 0, "cache_enabled": False}


@pytest.fixture(autouse=True)
def _one_topic(model):
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 2)]})


async def finished(client, **settings):
    run = await client.start(QUESTION, **{"mode": "quick"} | settings)
    result = await run.result()
    return result, "\n".join([event.text async for event in run.events()])


async def test_given_pages_are_enough_and_one_that_cannot_be_read_is_named(client, web):
    good, gone = f"{web.url}/page/0-heat,pump", f"{web.url}/gone"
    result, said = await finished(client, search_api="none", url=[good, gone], exclude_domains="127.0.0.1")

    assert ([source.url for source in result.sources], web.searches) == ([good], [])
    assert result.status == "partial" and gone in result.gaps[0] and "404" in result.message
    assert f"Could not read {gone}: HTTP 404" in said


async def test_every_given_page_reaches_the_reader_though_the_searches_fit_better(client, web, model):
    given = [f"{web.url}/page/{n}-tulips" for n in range(6)]
    await finished(client, url=given, reading_chars=6000, search_api="searxng")
    [read] = model.asked("read")
    assert all(url in read.prompt for url in given) and "heat%20pump" in read.prompt


@pytest.mark.parametrize("undated", ["keep", "drop"])
async def test_filters_bind_pages_and_the_links_followed_from_them(client, web, model, undated):
    other = f"http://localhost:{web.server_port}"

    def page(name, day, links=""):
        head = f'<head><meta property="article:published_time" content="{day}">' if day else "<head>"
        text = web.page(f"/page/0-{name}").replace("<head>", head)
        return Response(text.replace("</article>", f"<p>See also {links}.</p></article>"), headers=HTML)

    targets = ["/old", "/moved", "/undated", f"{other}/barred"]
    links = " and ".join(f'<a href="{url}">heat pump cost {n}</a>' for n, url in enumerate(targets))
    site = {
        "/search": Response(results([{"url": f"{web.url}/new"}])),
        "/new": page("new", "2025-01-02", links),
        "/old": page("old", "2019-01-02"),
        "/moved": Response(status=302, headers={"Location": f"{other}/away"}),
        "/away": page("away", "2025-01-02"),
        "/undated": page("undated", ""),
    }
    web.hooks.append(lambda request: site.get(request.path))
    model.on("read", lambda _, reply: reply | {"links": [1, 2, 3], "queries": []})
    filters = {"exclude_domains": "localhost", "published_from": "2024", "undated_pages": undated}
    result, said = await finished(client, mode="deep", allow_hosts="127.0.0.1,localhost", **filters)

    kept = {"/new", "/undated"} if undated == "keep" else {"/new"}
    assert {source.url.removeprefix(web.url) for source in result.sources} == kept
    assert {"/old", "/away"} <= {request.path for request in web.requests}
    assert "barred" not in model.asked("read")[0].prompt and "Pages with no date are" in said


async def test_an_excluded_page_is_not_fetched_by_any_way_and_nothing_stands_in_for_it(client, web, model):
    barred, good = f"{web.url}/page/0-heat,pump", f"{web.url}/good"
    link = f'<p>See <a href="{barred}#top">heat pump cost</a>.</p></article>'
    hits = [
        {"url": url, "content": "Heat pumps cost 77 crowns."} for url in (f"{barred}/", f"{web.url}/moved")
    ]
    site = {
        "/search": Response(results([*hits, {"url": good}])),
        "/good": Response(web.page("/page/1-heat").replace("</article>", link), headers=HTML),
        "/moved": Response(status=302, headers={"Location": f"{barred}?utm_source=x"}),
    }
    web.hooks.append(lambda request: site.get(request.path))
    result, said = await finished(client, exclude_urls=barred, url=[barred], search_api="searxng")

    assert [source.url for source in result.sources] == [good]
    assert not any("/page/0" in request.path for request in web.requests)
    assert not any("77 crowns" in call.prompt or barred in call.prompt for call in model.asked("read"))
    assert f"These pages are not used: {barred}." in said
    assert f"Could not read {barred}: it is among the excluded pages" in said


async def test_papers_are_read_in_full_where_open_and_a_throttled_backend_gives_way(new_client, web):
    web.page_chars = 5000
    copies = {"open": f"{web.url}/page/0-heat", "broken": f"{web.url}/gone"}
    works = [openalex_work(f"{web.url}/{name}", "2024-03-05", pdf) for name, pdf in copies.items()]
    web.hooks.append(lambda request: request.path == "/works" and Response(results(works)))
    web.hooks.append(lambda request: request.path == "/search" and Response(status=429))
    result, said = await finished(new_client(**variables("openalex", web)), search_api="searxng,openalex")

    listed = result.report.partition("## Sources")[2].splitlines()
    [full], [short] = ([line for line in listed if url in line] for url in (copies["open"], "/broken"))
    assert "Heat Letters 3 · 2024-03-05 · DOI 10.1000/trial" in full and "Author One" in full
    assert "abstract only" in short and "abstract only" not in full
    assert ABSTRACT in [item.quote for item in result.evidence]
    assert result.status == "complete" and "A search failed: SearXNG answered HTTP 429" in said


@pytest.fixture
def hosted(web, new_client, monkeypatch):
    """Anthropic's search, which finds the web's pages, and a DuckDuckGo that is throttled."""

    def respond(request):
        if request.path != "/v1/messages":
            return Response(status=202)
        server.bought.append(query := request.json["messages"][0]["content"])
        return SERVICES["anthropic"].answer((web.hit(query, 0)["url"], None))

    monkeypatch.setattr(duckduckgo, "GAP_SECONDS", 0)
    with Loopback(respond) as server:
        server.bought = []
        names = variables("anthropic", server) | variables("duckduckgo", server)
        server.client = new_client(LONGDIVE_SEARCH_API="", OPENAI_API_KEY="", **names, **PRICED)
        yield server


async def test_hosted_search_takes_over_is_counted_and_buys_each_query_once(hosted, model):
    same = topic("heat pump", "cost", 1)
    model.on("plan", lambda _, reply: reply | {"topics": [same, same | {"question": "Its price?"}]})
    result, said = await finished(hosted.client, max_concurrent_research_units=1)

    assert result.status == "complete" and "hosted search of anthropic takes over" in said
    assert hosted.bought == same["queries"]
    assert result.usage.calls == len(model.calls) + 1 and 0.01 < result.usage.cost_usd < 0.02


async def test_hosted_search_does_not_take_over_from_a_backend_that_was_named(hosted):
    result, _ = await finished(hosted.client, search_api="duckduckgo", outage_minutes=0.005)
    assert (result.status, result.waiting_for, hosted.bought) == ("waiting", "outage", [])


async def test_hosted_search_stays_within_max_cost(hosted):
    result, said = await finished(hosted.client, search_api="anthropic", max_cost=0.02)
    assert len(hosted.bought) == 1 and result.usage.cost_usd <= 0.02
    assert result.sources and "max_cost leaves no room" in said


async def test_a_spent_quota_makes_the_run_wait_and_a_resume_can_change_the_backend(new_client):
    with Loopback(lambda _: SERVICES["tavily"].quota) as server:
        run = await new_client(**variables("tavily", server)).start(
            QUESTION, mode="quick", search_api="tavily"
        )
        assert (await run.result()).waiting_for == "credit"
        await run.resume(search_api="searxng")
        assert (await run.result()).status == "complete"


async def test_two_workers_keep_one_pace_at_arxiv(new_client, monkeypatch):
    monkeypatch.setitem(FLEET_GAP_SECONDS, "arxiv", 1.0)
    arrivals = []
    with Loopback(lambda _: arrivals.append(time.time()) or Response(arxiv_feed([]))) as server:
        clients = [new_client(ARXIV_BASE_URL=server.url, search_api="arxiv") for _ in range(2)]
        await asyncio.gather(*map(finished, clients))
    assert len(arrivals) == 6 and min(b - a for a, b in pairwise(arrivals)) >= 1.0


def test_a_turn_that_died_with_its_worker_comes_free_and_cannot_end_the_next(tmp_path):
    store = Store(f"sqlite:///{tmp_path}/store.db")
    dead = store.rate_limits.take("arxiv", -1)
    assert dead and store.rate_limits.take("arxiv", 60)
    store.rate_limits.release("arxiv", dead, 0)
    assert store.rate_limits.take("arxiv", 60) is None
    store.close()


async def test_doctor_says_in_a_line_what_is_wrong_with_each_backend(new_client, monkeypatch):
    for name in CHECKS.keys() - {"Search"}:
        monkeypatch.delitem(CHECKS, name)
    replies = {"/works": SERVICES["openalex"].answer(("https://example.org/a", None))}
    with Loopback(lambda request: replies.get(request.path, SERVICES["tavily"].quota)) as server:
        names = variables("openalex", server) | variables("tavily", server) | {"EXA_BASE_URL": server.url}
        client = new_client(search_api="openalex,tavily,exa", **names)
        works, spent, keyless = [finding async for finding in examine(client)]
    assert (works.ok, works.text) == (True, "openalex gives 1 result.")
    assert not spent.ok and "no credit" in spent.text and KEY not in spent.text
    assert not keyless.ok and "Set EXA_API_KEY" in keyless.text
