"""Revising and comparing in real Chromium."""

import pytest
from playwright.async_api import expect

from longdive.client.web.reader import report_html
from longdive.core.revise.types import REVISION, Revision
from tests.support import pdfs
from tests.support.browser import browser_page, press
from tests.support.stored_reports import stored_run
from tests.support.stored_tables import MARKUP, trials
from tests.support.web_app import one_topic, pages_only, served, site

pytestmark = pytest.mark.browser

BODY = f"""It runs daily [E1].

## Fares in *summer* [E2]

A ticket costs 4,500 crowns [E1]. Children go free [E2].

## Fleet

Three boats were built {MARKUP.replace("*", "")} [E3]."""


@pytest.fixture
async def page():
    async with browser_page() as page:
        yield page


async def sent(page, instruction="Shorten it"):
    """The body that the open dialog posts. The server refuses it, and the dialog says so and keeps what is typed."""
    await page.route("**/revise", lambda route: route.fulfill(status=400, json={"detail": "Not now."}))
    dialog = page.get_by_role("dialog", name="Revise")
    await dialog.get_by_label("What should change?").fill(instruction)
    async with page.expect_request("**/revise") as request:
        await press(page, "Start the revision")
    await expect(dialog.get_by_role("alert")).to_have_text("Not now.")
    await expect(dialog.get_by_label("What should change?")).to_have_value(instruction)
    await page.keyboard.press("Escape")
    return (await request.value).post_data_json


async def tap(page, button):
    await button.wait_for()
    touch, box = await page.context.new_cdp_session(page), await button.bounding_box()
    await touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    for type, points in ("touchStart", [{"x": box["x"] + 9, "y": box["y"] + 9}]), ("touchEnd", []):
        await touch.send("Input.dispatchTouchEvent", {"type": type, "touchPoints": points})


async def test_upload_ask_open_the_pdf_revise_a_section_compare_and_download(page, client, model, tmp_path):
    one_topic(model)
    facts = [f"Heat pump model {n} costs {4 + n},500 euros to install in an old house." for n in range(6)]
    pdf = pdfs.drawn(
        pdfs.lines(50, 100, "A catalogue."),
        "".join(pdfs.text(50, 100 + 40 * n, one) for n, one in enumerate(facts)),
    )
    async with served(client) as http:
        await page.goto(site(http))
        await page.get_by_label("Your documents").set_input_files(
            {"name": "pumps.pdf", "mimeType": "application/pdf", "buffer": pdf}
        )
        await page.get_by_label("What do you want to know?").fill("What does a heat pump cost to install?")
        await press(page, "Start")

        await page.locator(".reader .cite").first.click()
        first = await client.attach(page.url.rpartition("/")[2])
        await page.get_by_role("link", name="Open the source").first.click()
        sheet = page.get_by_role("region", name="Page 2")
        await expect(sheet.locator("rect").first).to_be_visible()
        assert await sheet.locator("img").evaluate("image => image.naturalWidth")
        await page.get_by_role("link", name="Back to the report").click()

        await page.keyboard.press("Escape")
        heading = await page.locator(".revisable h2").first.inner_text()
        await press(page, f"Revise {heading}")
        dialog = page.get_by_role("dialog", name="Revise")
        await expect(dialog.locator("summary")).to_contain_text(heading)
        await expect(dialog.get_by_label("Also search")).not_to_be_checked()
        await dialog.get_by_label("What should change?").fill("Shorten it")
        await press(page, "Start the revision")

        await page.get_by_role("link", name="See what changed").click()
        await expect(page.locator(".section.changed[open] h2")).to_have_text(f"{heading} Changed")
        await expect(page.locator(".section[open] del").first).to_be_visible()
        await page.get_by_role("link", name="Read version 2").click()
        await page.get_by_text("Download", exact=True).click()
        async with page.expect_download() as coming:
            await page.get_by_role("link", name="Markdown").click()
        await (await coming.value).save_as(tmp_path / "new.md")
        second = await client.attach((await first.status()).newer_version)
        old, new = (await first.report()).markdown, (await second.report()).markdown
        assert (tmp_path / "new.md").read_text() == new and len(new) < len(old)

        revision = page.url
        await page.get_by_role("link", name="version 1", exact=True).click()
        await page.get_by_role("link", name="Open the newest version").click()
        await expect(page).to_have_url(revision)


async def test_a_revision_starts_from_the_toolbar_a_heading_or_selected_text(page, new_client, tmp_path):
    client = new_client(LONGDIVE_DATABASE_URL=f"sqlite:///{tmp_path}/own.db")
    store = await client._session.store()
    stored_run(store, "a", body=BODY, limits=["Little is known."])
    trials(store, "trials").publish()
    offer = page.get_by_role("button", name="Revise this")
    async with pages_only(client) as url:
        await page.goto(f"{url}/runs/a")
        await expect(page.locator(".revisable")).to_have_count(2)
        await press(page, "Revise Fares in summer")
        assert (await sent(page))["sections"] == ["Fares in summer"]

        await page.get_by_text("A ticket costs").click(click_count=3, position={"x": 5, "y": 5})
        await expect(offer).to_be_visible()
        await page.keyboard.press("Tab")
        await page.keyboard.press("Enter")
        body = await sent(page)
        assert body["sections"] == ["Fares in summer"]
        assert body["selection"] == "A ticket costs 4,500 crowns. Children go free."

        await page.get_by_text("It runs daily").select_text()
        await tap(page, offer)
        body = await sent(page)
        assert (body["sections"], body["selection"]) == ([], "It runs daily.")

        await page.get_by_text("Little is known.").select_text()
        await expect(offer).to_be_hidden()
        await press(page, "Revise")
        await page.get_by_label("More documents").set_input_files(
            {"name": "a.txt", "mimeType": "text/plain", "buffer": b"A"}
        )
        await expect(page.get_by_label("Also search")).to_be_visible()
        body = await sent(page)
        assert (body["sections"], "selection" in body, body["settings"]["search_api"]) == ([], False, [])

        await page.goto(f"{url}/runs/trials")
        await press(page, "Revise the table")
        await page.get_by_label("Rows to add or redo").fill("Delta, the second\nAlpha\n")
        await page.get_by_label("deaths", exact=True).check()
        await press(page, "Add a column")
        await page.keyboard.type("sites")
        body = await sent(page)
        assert body["rows"] == ["Delta, the second", "Alpha"]
        assert [column["name"] for column in body["columns"]] == ["deaths", "sites"]


async def test_versions_link_both_ways_and_any_two_can_be_compared(page, new_client, tmp_path):
    client = new_client(LONGDIVE_DATABASE_URL=f"sqlite:///{tmp_path}/own.db")
    store = await client._session.store()
    stored_run(store, "a", body=BODY, asked="Why? " * 500 + "And the end.")
    stored_run(store, "b", "revise", "a", body=BODY.replace("4,500", "4,900"), asked=f"Mend it {MARKUP}")
    store.records.put("b", REVISION, Revision(not_followed=["No map can be drawn."]))
    stored_run(store, "c", "refresh", "b", body=BODY.replace("4,500", "5,100").replace("Three", "Four"))
    stored_run(store, "asks", "follow-up", "a", "running", asked="How loud are they?")
    stored_run(store, "checked", "check")
    async with pages_only(client) as url:
        await page.goto(f"{url}/runs/a")
        await page.get_by_text("Show all of it").click()
        await expect(page.get_by_text("And the end.")).to_be_visible()
        await page.get_by_role("link", name="How loud are they?").click()
        await page.locator(".follows a").click()
        await page.get_by_role("link", name="Compare with it").click()
        await expect(page.locator(".prose ins")).to_have_text(["5,100", "Four"])
        await expect(page.get_by_text("It runs daily")).to_be_hidden()

        await page.get_by_label("To", exact=False).last.select_option("b")
        await press(page, "Compare")
        await expect(page.locator(".prose ins")).to_have_text(["4,900"])
        await page.get_by_role("link", name="Read version 2").click()
        await expect(page.locator(".made")).to_contain_text("No map can be drawn.")

        await page.goto(f"{url}/runs/checked")
        await expect(page.get_by_text("Follow up")).to_have_count(0)
        await expect(page.get_by_role("button", name="Revise")).to_have_count(0)
    download = report_html(await (await client.attach("b")).report(), {})
    assert not any(word in download for word in ("Revise", "Version", "Mend it"))
