"""Opening a source: in the app, and from HTTP, MCP and the command line."""

import base64
import json

import httpx2
import lxml.html
import mcp
import pytest

from longdive.adapters.documents.formats import read_document
from longdive.client import SourceNotFound
from longdive.client.exports import exported
from longdive.client.mcp.server import create_server
from longdive.client.web.document_html import document_html
from longdive.core.evidence import Snapshot, Span
from longdive.core.reading.highlights import Marked
from longdive.core.refresh.changes import DeadLink, WhatChanged
from longdive.core.text.pages import PART_CHARS, page_spans
from tests.support import pdfs
from tests.support.commands import Commands
from tests.support.stored_sources import noted, published, span_of
from tests.support.stored_tables import MARKUP
from tests.support.web_app import origin, pages_only

WEB_PAGE = Snapshot(
    url="https://example.org/ferries",
    title="Ferries",
    text=f"# Ferries\n\nThey run daily. Fares *rose* {MARKUP}.\n\n- One\n- Two\n\n```\n| a | b |\n```\n\n"
    "| Route | 2025 |\n| --- | --- |\n| Orvik | 412 |\n| Sund | 97 |",
)
RUNS_ON = ["The harbour board met twice in the year, and on both days it found that the"] * 3
ROWS = [(f"Route {name}", f"{n}00", f"{n}50") for n, name in enumerate("ABCDEFGH", 1)]
PDF = pdfs.drawn(
    pdfs.lines(
        50, 700, "It rained for most of the year, which kept many people at home. So it was said", *RUNS_ON
    ),
    pdfs.lines(50, 60, "ferry was full. Nobody minded.")
    + pdfs.rows(660, ("Route", "2025", "2024"), font="bold")
    + pdfs.rows(674, *ROWS[:4]),
    pdfs.rows(60, *ROWS[4:]),
)


def quotes_of_pdf():
    [report] = read_document(PDF, "upload:/Harbour%20%22r%C3%A9port%22.pdf")
    return (report, span_of(report, "So it was", "full.")), (report, span_of(report, "| Route G", "750 |"))


@pytest.fixture
def stored(new_client, tmp_path):
    return new_client(LONGDIVE_DATABASE_URL=f"sqlite:///{tmp_path}/store.db")


async def test_a_source_opens_only_through_what_holds_it(stored):
    store, quotes = (
        await stored._session.store(),
        [(WEB_PAGE, span_of(WEB_PAGE, q)) for q in ("| Sund | 97 |", "They run daily.")],
    )
    published(store, "done", *quotes)
    noted(store, "live", quotes[0])
    done, live = await stored.attach("done"), await stored.attach("live")

    text = await (await done.source(1, quote="E1")).text()
    assert (text.quotes, text.before.split("\n")[-1]) == (["E2", "E1"], "| Orvik | 412 |")
    assert [claim.text for claim in text.claims] == ["Finding 1 holds.", "Finding 3 holds."]
    assert await (await live.source(quote="E1")).file() == ("ferries.md", WEB_PAGE.text.encode(), False)
    for refused in done.source(2), done.source(1, quote="E9"), live.source(1), live.source(quote="E2"):
        with pytest.raises(SourceNotFound):
            await refused
    assert not store.index.holds("done", WEB_PAGE.id)


async def test_a_download_links_to_the_live_words_marks_a_dead_source_and_needs_no_server(stored):
    store, memo = (
        await stored._session.store(),
        Snapshot(url="https://intranet/a", text="It is secret.", restricted=True),
    )
    published(store, "done", (WEB_PAGE, span_of(WEB_PAGE, "They run daily.")), (memo, Span(0, 13)))
    dead = DeadLink(url=WEB_PAGE.url, reason="HTTP 404", gone=True)
    store.records.put(
        "done", "report", WhatChanged(earlier="old", since=memo.retrieved_at, dead_links=[dead])
    )

    page = lxml.html.fromstring((await exported(await stored.attach("done"), "html")).data)
    outward = {href for href in page.xpath("//@href") if not href.startswith("#")}
    assert outward == {WEB_PAGE.url, f"{WEB_PAGE.url}#:~:text=They%20run%20daily.", memo.url}
    assert ["Dead link" in entry.text_content() for entry in page.xpath("//ol[@class='sources']/li")] == [
        True,
        False,
    ]


def test_saved_text_is_set_as_a_document_and_stays_text():
    marked = [Marked(span_of(WEB_PAGE, "Fares", "- One"), "quote")]
    page = lxml.html.fromstring(str(document_html(WEB_PAGE, Span(0, len(WEB_PAGE.text)), marked)))

    assert [block.tag for block in page] == ["h2", "p", "ul", "pre", "div"]
    assert page.xpath("//mark/text()") == [f"Fares *rose* {MARKUP}.", "One"] and not page.xpath("//img")
    assert [cell.text.strip() for cell in page.xpath("//th | //td")] == [
        "Route",
        "2025",
        "Orvik",
        "412",
        "Sund",
        "97",
    ]


def test_each_part_of_a_long_table_has_its_header_and_no_row_is_lost():
    rows = [f"| {'Route ' * 100}| {n} |" for n in range(PART_CHARS // 300)]
    sheet = Snapshot(url="file:///a.csv", text="\n".join(["| Name | Trips |", "| --- | --- |", *rows]))

    parts = [
        lxml.html.fromstring(str(document_html(sheet, span, []))) for [span] in page_spans(sheet).values()
    ]
    assert [part.xpath("normalize-space(//thead)") for part in parts] == ["Name Trips"] * 2
    assert [int(n) for part in parts for n in part.xpath("//td[2]/text()")] == list(range(len(rows)))


@pytest.mark.slow
async def test_the_app_and_the_api_show_the_pages_of_a_quote(stored):
    store, quotes = await stored._session.store(), quotes_of_pdf()
    old = Snapshot(**quotes[0][0].model_dump() | {"url": "file:///old.pdf"})  # With no original.
    broken = quotes[0][0].model_copy(
        update={"title": "Broken", "url": "file:///b.pdf", "original": b"%PDF-1.4"}
    )
    published(store, "done", *quotes, (old, quotes[0][1]), (broken, quotes[0][1]))
    noted(store, "live", *quotes)
    await stored.kb.upload("harbour", {"a.pdf": PDF})
    [hit] = await stored.kb.search("harbour", "Nobody minded", limit=1)

    async with (
        pages_only(stored) as url,
        httpx2.AsyncClient(base_url=url, timeout=120, trust_env=False) as http,
    ):

        async def shown(path):
            """For each page: its name, whether it is a picture, and what is marked on it."""
            page = lxml.html.fromstring((await http.get(path)).raise_for_status().text)
            return [
                (
                    part.get("aria-label"),
                    bool(part.xpath(".//img")),
                    {*part.xpath(".//rect/@class | ./div//mark/@class")} - {"other"},
                )
                for part in page.xpath("//section")
            ]

        assert await shown("runs/done/sources/1") == [
            ("Page 1", True, {"quote"}),
            ("Page 2", True, {"quote"}),
        ]
        for path in "runs/done/sources/1?quote=E2", "runs/done/notes/E2", "runs/live/notes/E2":
            assert await shown(path) == [("Page 2", True, {"header"}), ("Page 3", True, {"quote"})]
        for n in 2, 3:
            assert await shown(f"runs/done/sources/{n}?page=2") == [("Page 2", False, {"quote"})]
        document = f"kb/harbour/documents/{hit.snapshot_id}"
        assert ("Page 2", True, {"quote"}) in await shown(
            f"{document}?start={hit.span.start}&end={hit.span.end}"
        )
        assert await shown(document) == [("Page 1", True, set())]
        assert "/runs/live/notes/E2" in (await http.get("runs/live/notes")).text

        file = await http.get("api/v1/runs/done/sources/1/file")
        assert (file.content, file.headers["content-type"]) == (PDF, "application/octet-stream")
        assert file.headers["content-disposition"] == "attachment; filename*=UTF-8''Harbour%20r%C3%A9port.pdf"
        assert (await http.get(f"api/v1/{document}/image?page=3")).content.startswith(b"\x89PNG")
        assert "Route H" in (await http.get("api/v1/runs/done/sources/1?page=3")).json()["text"]
        refused = {
            "runs/done/sources/1?page=4": 404,
            "runs/done/sources/1/image?page=4": 404,
            "runs/done/sources/2/image": 400,
            "runs/live/notes/E%00": 404,
            f"kb/harbour/documents/{old.id}": 404,
            f"{document}?start=5&end=2": 400,
        }
        assert {path: (await http.get(f"api/v1/{path}")).status_code for path in refused} == refused


@pytest.mark.slow
async def test_an_agent_and_the_command_line_get_the_text_the_page_and_the_file(
    stored, environment, tmp_path
):
    published(await stored._session.store(), "done", *quotes_of_pdf())

    async with mcp.Client(create_server(stored)) as agent:
        text, image, file = [
            (await agent.call_tool("source", {"run_id": "done", "quote": "E2", "give": give})).content[0]
            for give in ("text", "image", "file")
        ]
        assert (await agent.call_tool("source", {"n": 1})).is_error
    assert json.loads(text.text)["page"] == 3 and base64.b64decode(file.resource.blob) == PDF

    with Commands(environment | {"LONGDIVE_DATABASE_URL": stored.config.database_url}) as longdive:
        assert "> | Route G | 700 | 750 |" in longdive("source", "done", "1", "--quote", "E2").stdout
        longdive("source", "done", "--quote", "E2", "--out", "page.png")
        longdive("source", "done", "1", "--out", "saved")
        assert "is left as it is" in longdive("source", "done", "1", "--out", "saved", code=2).stderr
    assert (tmp_path / "page.png").read_bytes() == base64.b64decode(image.data)
    assert (tmp_path / "saved" / "Harbour réport.pdf").read_bytes() == PDF


@pytest.mark.browser
async def test_a_citation_opens_on_its_page_and_leads_back_to_its_place(stored):
    from playwright.async_api import expect

    from tests.support.browser import browser_page

    published(
        await stored._session.store(),
        "done",
        *quotes_of_pdf(),
        *[(WEB_PAGE, Span(11, n)) for n in range(15, 35)],
    )
    async with pages_only(stored) as url, browser_page() as page:
        await page.set_viewport_size({"width": 375, "height": 667})
        await page.goto(f"{url}/runs/done")
        await (citation := page.locator(".cite").last).click()
        await page.wait_for_function(
            "() => document.querySelector('.cite.open')?.getBoundingClientRect().bottom"
            " < document.querySelector(':popover-open').getBoundingClientRect().top"
        )
        await page.get_by_role("link", name="Open the source").click()
        await expect(page.locator("rect.quote").first).to_be_in_viewport()
        await page.get_by_role("link", name="Next quote").click()
        await expect(
            page.get_by_role("region", name="Page 3").locator("rect.quote").first
        ).to_be_in_viewport()
        width = (await page.locator(".leaf").first.bounding_box())["width"]
        await page.get_by_role("button", name="Zoom in").click()
        assert (await page.locator(".leaf").first.bounding_box())["width"] == pytest.approx(
            1.5 * width, abs=1
        )
        await page.get_by_role("spinbutton", name="Page").fill("1")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("region", name="Page 1")).to_be_visible()
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Download the original").click()
        assert (await (await download.value).path()).read_bytes() == PDF
        await page.get_by_role("link", name="Back to the report").click()
        await expect(citation).to_be_focused()
        assert page.url == f"{origin(url)}/runs/done#E1.2"
