"""Knowledge bases in real Chromium."""

import pytest
from playwright.async_api import expect

from tests.documents.test_documents import pdf
from tests.knowledge.test_index import write
from tests.support.accessibility import serious_faults
from tests.support.browser import browser_page, press
from tests.support.web_app import one_topic, served, site

pytestmark = pytest.mark.browser

CHOSE = "The board chose a heat pump, which is worth it in a cold house."


async def test_a_knowledge_base_is_made_filled_searched_asked_and_removed(client, model, tmp_path):
    one_topic(model)
    folder = tmp_path / "papers"
    write(folder / "2024/minutes.md", "The board kept the gas boiler.")
    write(folder / "2025/minutes.md", CHOSE)
    write(
        folder / "2025/noise.md", "\n\n".join(f"# Test {n}\n\nThe fan hummed at {n} dB." for n in range(25))
    )
    write(folder / ".git/notes.md", "Not a document.")
    for name, data in (
        ("offer.pdf", pdf(["Cover."], ["Frost covers it."])),
        ("bad.pdf", b"%PDF-"),
        ("a.png", b"."),
    ):
        (folder / name).write_bytes(data)
    (folder / "huge.tex").write_bytes(b"x" * 5_000_001)
    lost = []

    async def lose_a_reply(route):
        if route.request.method != "PUT" or lost:
            await route.continue_()
        else:
            lost.append(await route.fetch())
            await route.abort()

    def note(text):
        return {"name": "note.txt", "mimeType": "text/plain", "buffer": text.encode()}

    async with served(client) as http, browser_page() as page:
        await page.goto(site(http, "/kb"))
        await page.get_by_label("Name of a new knowledge base").fill("board papers")
        await press(page, "Create")
        await page.get_by_label("Add a folder").set_input_files(folder)
        outcome, files = page.locator("#outcome"), page.locator(".files > li")
        await expect(outcome).to_have_text("4 added, 2 not read, 1 passed over.")
        await expect(page.locator("#uploads li", has_text="huge.tex")).to_contain_text("the limit is 5 MB")
        await expect(files).to_contain_text(["2024/minutes.md", "2025/minutes.md", "noise.md", "2 pages"])

        await page.route("**/files?*", lose_a_reply)
        await page.get_by_label("Add files").set_input_files(note("Old note."))
        await expect(outcome).to_have_text("1 already there.")
        await page.get_by_label("Add files").set_input_files(note("New note."))
        await expect(outcome).to_have_text("1 waiting for your choice.")
        assert await serious_faults(page) == []
        assert not await page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")
        await press(page, "Replace: note.txt")
        await expect(outcome).to_have_text("1 replaced.")
        await press(page, "Remove note.txt")
        await expect(files).to_have_count(4)
        await page.get_by_role("link", name="1 could not be read").click()
        await expect(files).to_contain_text(["papers/bad.pdf"])

        await page.get_by_label("Search its passages").fill("humming fans")
        await press(page, "Search")
        await expect(page.locator("#hit-1 .prose mark")).to_have_text(["fan", "hummed"])
        await page.get_by_label("Search its passages").fill("cold houses")
        await press(page, "Search")
        await page.locator("#hit-1 a").click()
        await expect(page.locator("main mark").first).to_contain_text(CHOSE)

        await page.goto(site(http, "/kb/board-papers"))
        await page.get_by_text("Ask these documents").click()
        await page.get_by_label("Your question").fill("Is a heat pump worth it?")
        await page.get_by_role("radio", name="Table").check()
        await page.get_by_label("Columns").fill("choice")
        await press(page, "Start")
        await page.wait_for_url("**/runs/*")
        table = await (await client.attach(page.url.rpartition("/")[2])).result()
        assert len({row.name for row in table.table.rows}) == 4

        await page.goto(site(http, "/kb/board-papers"))
        await page.get_by_text("Ask these documents").click()
        await page.get_by_label("Your question").fill("Is a heat pump worth it?")
        await press(page, "Start")
        await expect(page.locator(".sources")).to_contain_text("minutes.md")
        report = page.url

        await page.goto(site(http, "/kb/board-papers"))
        await press(page, "Remove this knowledge base")
        await page.wait_for_url("**/kb")
        assert "board-papers" not in await client.kb.names()
        await page.goto(report)
        await page.locator(".cite").first.click()
        await expect(page.get_by_role("dialog").locator("mark").first).to_be_visible()
