"""Real Chromium, for tests."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

expect.set_options(timeout=90_000)


@asynccontextmanager
async def browser_page():
    """Also fails the test on a script's error, a breach of the page's policy, or an alert."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert chromium, "These tests need Chromium on the PATH."
    faults = []

    async def on_dialog(dialog):
        faults.extend([] if dialog.type == "confirm" else [dialog.message])
        await dialog.accept()

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        page = await browser.new_page(timezone_id="Pacific/Kiritimati")
        page.set_default_timeout(90_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", on_dialog)
        yield page
        await browser.close()
    assert not faults, faults


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).click()
