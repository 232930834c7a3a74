"""One rule says what is private, and search, follow-ups, memory, caches, traces and downloads follow it."""

import io
import json
import random
import sys
import uuid
import zipfile
from pathlib import Path

import pypdfium2
import pytest
from sqlalchemy import select

from longdive.client.exports import exported
from longdive.client.exports.formats import FORMATS
from longdive.core.privacy import is_private_address, without_credentials
from longdive.core.report.source_names import shown_urls
from longdive.store.memory_tables import cache
from tests.support.earlier_runs import edit, finished, first_run, one_topic
from tests.support.loopback import Response
from tests.support.runs import QUESTION, files_with, planning_prompt, until
from tests.support.scripts.research import topic
from tests.support.web import Web
from tests.support.web_app import document, reaches, served

slow = pytest.mark.slow
OFFER = "# Offer\n\nOur heat pump is worth 4,711 euros.\n"
HOSTS = ["127.0.0.1", "localhost"]
PAGE = {"Content-Type": "text/html; charset=utf-8"}


@pytest.fixture
def offer(environment):
    (path := Path("offer.md")).write_text(OFFER)
    return path


def intranet(server, path="/page/0-heat-pump"):
    """The same server under a name that the search service does not list."""
    return server.url.replace("127.0.0.1", "localhost") + path


def stock(folder, secret="tool-canary-93be41"):
    script = str(Path(__file__).parents[1] / "support/tool_server.py")
    env = {"JOURNAL": str(folder / "journal"), "PASS": secret}
    return {"stock": {"command": sys.executable, "args": [script], "env": env}}


def text_of(file):
    if file.name.endswith(".pdf"):
        return " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(file.data))
    if file.name.endswith(".docx"):
        with zipfile.ZipFile(io.BytesIO(file.data)) as parts:
            return " ".join(parts.read(name).decode(errors="replace") for name in parts.namelist())
    return file.data.decode()


async def downloads(run):
    formats = [name for name, kind in FORMATS.items() if not kind.needs_table]
    return {
        format: text_of(await exported(run, format, quotes=format in ("docx", "pdf"))) for format in formats
    }


@pytest.mark.parametrize(
    ("url", "bare"),
    [
        ("https://a.test/r?access_token=abc", "https://a.test/r"),
        ("https://a.test/r?API-Key=abc&page=2#top", "https://a.test/r?page=2#top"),
        ("https://a.test/r?id=7&Signature=abc&X-Amz-Credential=d&x=1", "https://a.test/r?id=7&x=1"),
        ("https://a.test/r;jsessionid=ABC?q=1", "https://a.test/r?q=1"),
        ("https://a.test/r#id_token=abc&part=2", "https://a.test/r#part=2"),
        ("https://ada:pw@a.test/r?key=AIzaSyA1b2c3d4e5f6g7", "https://a.test/r"),
        ("https://a.test/r?key=price&code=NO&pageToken=3&author=ada&session=118", None),
    ],
)
def test_credentials_leave_an_address_and_make_its_page_private(url, bare):
    assert without_credentials(url) == (bare or url)
    assert is_private_address(url, []) == bool(bare)


def test_only_what_anyone_on_the_web_can_read_is_public():
    hosts = ["Wiki.corp:8443", "http://bücher.corp", "::1"]
    private = ["file:///a.md", "upload:///a.md", "mcp://stock/lookup/1", "http://www.wiki.corp./a"]
    private += ["https://xn--bcher-kva.corp/", "http://[::1]:8000/"]
    public = ["https://example.org/wiki.corp", "https://wiki.corp.example.org/"]
    assert [url for url in [*private, *public] if is_private_address(url, hosts)] == private


def test_a_file_is_shown_by_as_little_of_its_path_as_tells_it_apart():
    urls = ["file:///home/ada/2024/terms.md", "file:///home/ada/2026/terms.md", "file:///home/ada/c.jsonl#1"]
    shown = shown_urls([*urls, "file:///home/ada/c.jsonl#2", "upload:///a%20b.pdf"])
    assert list(shown.values()) == ["2024/terms.md", "2026/terms.md", "c.jsonl#1", "c.jsonl#2", "a%20b.pdf"]


@pytest.mark.parametrize(
    "source", ["documents", *(pytest.param(name, marks=slow) for name in ("kb", "page", "token", "tool"))]
)
async def test_a_saved_backend_does_not_send_a_private_run_to_the_web(
    new_client, web, offer, source, tmp_path
):
    client = new_client(
        model="none", allow_hosts=HOSTS, mcp_servers=stock(tmp_path) if source == "tool" else {}
    )
    await client.kb.add(kb := uuid.uuid4().hex, offer)
    given = {
        "documents": {"docs": offer},
        "kb": {"default_kb": kb},
        "page": {"url": [intranet(web, "/page/0-heat%20pump%20worth")]},
        "token": {"url": [f"{web.url}/page/0-heat%20pump%20worth?access_token=abc"]},
        "tool": {},
    }[source]
    first = await finished(client.start(QUESTION, **given))
    assert first.report and web.searches == []

    asked = await finished(client.follow_up(first.id, "What about the noise?", search_api="searxng"))
    assert web.searches
    web.requests.clear()
    await finished(client.follow_up(asked.id, "What about the smell?"))
    await finished(client.refresh(asked.id))
    assert web.searches == []


@slow
async def test_an_upload_goes_to_the_web_only_if_its_request_says_so(new_client, web):
    body = {"question": QUESTION, "documents": [document("offer.md", OFFER)]}
    async with served(new_client(model="none", search_api="searxng")) as http:
        run = (await http.post("runs", json=body)).json()
        await reaches(http, run["id"], status="complete")
        assert web.searches == []
        await http.post("runs", json=body | {"settings": {"search_api": ["searxng"]}})
        await until(lambda: web.searches)


@slow
async def test_a_variable_that_changes_before_a_resume_does_not_ask_for_the_web(
    new_client, model, web, offer
):
    one_topic(model)
    run = await new_client(LONGDIVE_SEARCH_API="none").start(QUESTION, docs=offer, enable_steering=True)
    await run.result()
    resumed = await (await new_client().attach(run.id)).resume(enable_steering=False)
    await resumed.continue_()
    assert (await resumed.result()).status == "complete" and web.searches == []


@slow
async def test_web_search_stops_when_a_redirect_leads_to_a_private_host(new_client, model, web):
    one_topic(model)
    with Web() as wiki:
        moved = Response(status=302, headers={"Location": intranet(wiki)})
        web.hooks.append(lambda request: moved if request.path.startswith("/page/0-") else None)
        client = new_client(allow_hosts=HOSTS)
        result = await finished(client.start(QUESTION))
        assert len(web.searches) == 2 and "--search-api searxng" in result.message
        await finished(client.follow_up(result.id, "What about the noise?"))
        assert len(web.searches) == 2

        assert (await finished(client.start(QUESTION, search_api="searxng"))).status == "complete"
        assert len(web.searches) > 4


@slow
async def test_a_private_run_is_offered_no_link_that_leaves_its_hosts(client, model, web):
    links = "".join(
        f'<a href="{url}">heat pump costs</a> ' for url in (f"{web.url}/inside", intranet(web, "/out"))
    )
    page = f"<title>Wiki</title><article><p>A heat pump costs 900 euros, as these pages say: {links}</p></article>"
    web.hooks.append(lambda request: Response(page, headers=PAGE) if request.path == "/wiki" else None)
    one_topic(model)
    await finished(client.start(QUESTION, url=[f"{web.url}/wiki"]))
    offered = model.asked("read")[0].tag("links")
    assert "/inside" in offered and "/out" not in offered


@pytest.mark.slow
async def test_what_a_private_run_or_a_private_page_taught_stays_off_the_web(new_client, model, web, offer):
    client = new_client(memory_enabled=True, owner=uuid.uuid4().hex)
    await first_run(client, model, web, f"{QUESTION} I prefer Kestrel pumps.", docs=offer)
    searched = await first_run(client, model, web, f"{QUESTION} I prefer metric units.")
    private = ["Kestrel", "4,711", "Researched:", searched.claims[0].text]

    public = await planning_prompt(client, model, QUESTION)
    assert "metric units" in public and [text for text in private if text in public] == []
    at_home = await planning_prompt(client, model, QUESTION, docs=offer, memory_retrieval_top_k=20)
    assert [text for text in private if text in at_home] == private


@slow
async def test_what_public_pages_taught_reaches_a_later_web_run(new_client, model, web):
    """Papers are cited by their abstracts, so these public addresses are never fetched."""
    words = "A survey of the heat pump costs counted 42 cases.".split()  # noqa: SIM905
    work = {"id": "https://papers.invalid/W1", "display_name": "Pumps"}
    work["abstract_inverted_index"] = {word: [place] for place, word in enumerate(words)}
    web.hooks.append(lambda request: Response({"results": [work]}) if request.path == "/works" else None)
    client = new_client(
        memory_enabled=True, owner=uuid.uuid4().hex, LONGDIVE_SEARCH_API="openalex", OPENALEX_BASE_URL=web.url
    )
    await first_run(client, model, web)
    prompt = await planning_prompt(client, model, QUESTION)
    assert "Fact of" in prompt and "counted 42 cases" in prompt and "Researched:" in prompt


@slow
async def test_a_private_run_leaves_nothing_in_the_cache(client, model, web, offer):
    one_topic(model)
    private = await finished(client.start(QUESTION, mode="quick", docs=offer, search_api="searxng"))
    public = await finished(client.start(QUESTION, mode="quick"))
    with (await client._session.store()).database.read() as db:
        assert {private.id, public.id} & set(db.scalars(select(cache.c.run_id))) == {public.id}


@pytest.mark.slow
async def test_a_download_has_the_cited_words_and_the_name_of_a_private_file(new_client, tmp_path):
    (folder := tmp_path / "board papers").mkdir()
    (folder / "minutes_2025.md").write_text(
        "# Minutes\n\nThe harbour master is on sick leave. Lunch was at noon. Coffee is free. "
        "The ferry carried 412,000 passengers in 2025. The lift works. The password is EXAMPLE-SECRET.\n"
    )
    client = new_client(search_api="none")
    run = await client.start("How many passengers did the ferry carry?", mode="quick", docs=folder)
    result = await run.result()
    assert [item.quote for item in result.evidence] == ["The ferry carried 412,000 passengers in 2025."]

    for format, text in (await downloads(run) | {"stdout": result.report}).items():
        assert "minutes_2025.md" in text.replace("\\_", "_"), format
        assert format in ("bibtex", "ris") or "412,000" in text, format
        assert [
            word for word in ("sick", "EXAMPLE", "board", tmp_path.name, "file:") if word in text
        ] == [], format
    assert "sick leave" in next(iter((await run.surroundings()).values())).before  # The owner's own view.

    check = await finished(client.check(Path(result.output_dir, "report.md"), docs=folder))
    assert {claim.verdict for claim in check.claims} == {"supported"}


@slow
async def test_a_token_opens_its_page_and_is_in_no_prompt_log_or_file(client, model, web):
    def guard(request):
        allowed = request.query.get("access_token") == "s3cr3t" or not request.path.startswith("/page/")
        return None if allowed else Response("Sign in", 401)

    one_topic(model)
    web.hooks.append(guard)
    page = f"{web.url}/page/0-heat%20pump%20costs"
    run = await client.start(
        QUESTION, mode="quick", url=[f"{url}?access_token=s3cr3t" for url in (page, web.url)]
    )
    first = await run.result()
    assert [source.url for source in first.sources] == [page] and "404" in first.message

    edit(web, page, first.claims[0].text, "A survey of heat pump costs counted 7 cases.")
    again = await finished(client.refresh((await finished(client.refresh(run.id))).id))
    assert "counted 7 cases" in again.report and not again.changes.dead_links
    texts = [*(await downloads(run)).values(), run.log_path.read_text(), *(c.prompt for c in model.calls)]
    assert not any("s3cr3t" in text for text in texts)
    assert files_with(Path("outputs"), "s3cr3t") == []


@slow
@pytest.mark.parametrize("seed", [1, 2])
async def test_no_marker_of_a_private_source_gets_out(new_client, model, web, own_home, tmp_path, seed):
    """The model puts all the markers that it is shown into every query and topic that it makes."""
    chance, markers = random.Random(seed), []

    def marker():
        markers.append("zq" + "".join(chance.choices("bcdfghjklmnpvwx", k=9)))
        return markers[-1]

    def private_text():
        about = f"A heat pump is worth {chance.randrange(100, 999)} euros to {marker()}."
        others = [f"Lunch with {marker()} was at noon.", f"The password is {marker()} today."]
        return " ".join(
            [others[0], "The lift works. Coffee is free.", about, "The roof leaks. Plants grow.", others[1]]
        )

    def indiscreet(call, reply):
        shown = " ".join(word for word in markers if word in call.prompt)[:200]
        if call.kind == "read" and reply["queries"]:
            return reply | {"queries": [f"heat pump {shown}"]}
        if call.kind in ("plan", "follow_up"):
            return reply | {
                "topics": [topic(f"heat pump worth {shown}", "euros", 1)],
                "brief": f"Find {shown}.",
            }
        return None

    model.on("*", indiscreet)
    Path("offer.md").write_text(f"# Offer\n\n{private_text()}\n")
    Path("draft.md").write_text(
        "A heat pump is worth many euros [1].\n\n## Sources\n\n1. [Offer](offer.md)\n"
    )
    Path("tasks.jsonl").write_text(json.dumps({"prompt": QUESTION}))
    upload, page, in_tool = private_text(), f"<title>Wiki</title><p>{private_text()}</p>", marker()
    client = new_client(home=own_home, memory_enabled=True, allow_hosts=HOSTS)
    # The server's arguments are no secret, so its result is not blanked.
    tool = "from mcp.server.mcpserver import MCPServer as S; s = S('stock')\n"
    tool += (
        f"def lookup(query: str) -> str: return {private_text() + ' ' + in_tool!r}\ns.tool()(lookup); s.run()"
    )
    server = {"command": sys.executable, "args": ["-c", tool], "tools": "*"}
    with_tools = new_client(home=own_home, memory_enabled=True, mcp_servers={"stock": server})

    with Web() as wiki:
        wiki.hooks.append(lambda request: Response(page, headers=PAGE) if request.path == "/wiki" else None)
        uploaded = (await client.kb.upload(None, {"upload.md": upload.encode()})).name
        sources = [(client, {"docs": "offer.md"}), (client, {"kb": uploaded}), (with_tools, {})]
        sources.append((client, {"url": [intranet(wiki, "/wiki")]}))
        modes, runs = chance.sample(["deep", "quick"] * 2, 4), []
        for mode, (own, source) in zip(modes, sources, strict=True):
            runs.append(run := await own.start(f"{QUESTION} I prefer {marker()}.", mode=mode, **source))
            await run.result()
            runs += [await client.follow_up(run.id, "What about the euros"), await client.refresh(run.id)]
        own, source = chance.choice(sources)
        runs.append(await own.solve(QUESTION, **source))
        runs.append(await client.check("draft.md", docs="offer.md"))
        runs.append(await client.eval("tasks.jsonl", docs="offer.md"))
        results = [await run.result() for run in runs]
    assert all(result.report for result in results), [result.message for result in results]
    assert sum(any(word in call.prompt for call in model.calls) for word in markers) == len(markers)

    for run, result in zip(runs, results, strict=True):
        cited = " ".join([result.question, result.report, *(item.quote for item in result.evidence)])
        for format, text in (await downloads(run)).items():
            assert [word for word in markers if word in text and word not in cited] == [], (
                result.mode,
                format,
            )
    assert web.searches == []

    model.calls.clear()
    later = await finished(client.start(QUESTION))
    await finished(client.follow_up(later.id, "What about the euros"))
    await finished(client.refresh(later.id))
    said = " ".join([*web.searches, *(call.prompt for call in model.calls)])
    assert web.searches and [word for word in markers if word in said] == []
    assert files_with(own_home / "temporal", *markers) == []
