"""The download menu in real Chromium."""

from pathlib import Path

import docx
import pytest
from playwright.async_api import expect

from longdive.store.runs import set_status
from tests.client.test_references import csl, run
from tests.support.browser import browser_page
from tests.support.web_app import pages_only

__all__ = ["run"]
pytestmark = pytest.mark.browser


async def test_the_menu_gives_a_report_in_a_style_with_its_quotes(client, run):
    def finish(store):
        with store.database.write() as db:
            set_status(db, run.id, "complete", None, "")

    await client._session.use(finish)
    async with pages_only(client) as url, browser_page() as page:
        await page.goto(f"{url}/runs/{run.id}")
        menu, style = page.get_by_text("Download", exact=True), page.get_by_label("Citation style")

        async def download(name):
            async with page.expect_download() as started:
                await page.get_by_role("link", name=name, exact=True).click()
            await (await started.value).save_as(name)
            return Path(name)

        await expect(page.locator(".cite").first).to_have_text("1, p. 55")
        await menu.click()
        await style.select_option("APA")
        await page.get_by_label("Add the quotes").check()
        text = " ".join(" ".join(p.text for p in docx.Document(await download("Word")).paragraphs).split())
        assert "(Lindqvist & van Berg, 2021b, p. 55)" in text and "Costs fell." in text

        await menu.click()
        await style.select_option("From a CSL file")
        await page.get_by_role("link", name="Markdown").click()
        await expect(page.get_by_text("Choose the CSL file first.")).to_be_visible()
        Path("mine.csl").write_text(csl())
        await page.get_by_label("The CSL file").set_input_files("mine.csl")
        assert "«Pumps, p. 55»" in (await download("Markdown")).read_text()
