"""The grid and its form in real Chromium."""

import csv

import pytest
from playwright.async_api import expect

from longdive.core.table.plan import CONDITION
from longdive.core.table.types import Column
from tests.support.browser import browser_page, press
from tests.support.stored_tables import MARKUP, StoredTable, trials
from tests.support.web_app import pages_only, served, site

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture
async def page():
    async with browser_page() as page:
        yield page


@pytest.fixture
def viewer(new_client, tmp_path):
    return new_client(LONGDIVE_DATABASE_URL=f"sqlite:///{tmp_path}/own.db")


async def has_rows(page, *names):
    await expect(page.locator(".sheet tbody th span")).to_have_text(list(names))


async def test_the_grid_keeps_its_order_filter_and_place_while_it_fills(page, viewer):
    gamma, evidence = f"Gamma {MARKUP}", page.get_by_role("dialog")
    async with pages_only(viewer) as url:
        run = trials(await viewer._session.store(), "grid-fills")
        await page.goto(f"{url}/runs/grid-fills")
        heading = page.get_by_role("columnheader", name="patients how many")
        await heading.click()
        await has_rows(page, "Béta", gamma, "Alpha", "Waiting")
        await heading.press("Enter")
        await has_rows(page, "Alpha", gamma, "Béta", "Waiting")
        await expect(page.locator("#researchers li")).to_have_count(0)

        for key in "ArrowDown", "ArrowDown", "ArrowRight", "Enter":
            await page.keyboard.press(key)
        await expect(evidence.locator("mark")).to_have_text([f"The Gamma trial gives {n}." for n in (7, 9)])
        await page.keyboard.press("Escape")
        await expect(page.get_by_role("gridcell", name="sources disagree")).to_be_focused()

        await page.get_by_label("Filter the rows").fill("WAIT")
        await page.get_by_role("gridcell").first.click()
        await expect(evidence).to_contain_text("has not reached this cell")
        belongs = {CONDITION: run.found("Waiting", True)}
        run.fill(
            "Waiting",
            belongs,
            early={"patients": run.found("Waiting", 5)},
            late={"patients": run.found("Waiting", 500)},
        )
        await has_rows(page, "Waiting: late", "Waiting: early")
        await page.keyboard.press("Escape")
        await page.get_by_label("Filter the rows").fill("beta")
        await has_rows(page, "Béta")
        await page.get_by_label("Needs attention").check()
        await has_rows(page)
        await page.get_by_label("Filter the rows").fill("")
        await has_rows(page, "Alpha", "Waiting: late", gamma, "Waiting: early")

        await page.get_by_role("gridcell", name="5%").click()
        await expect(evidence).to_contain_text("50 / 1000 * 100")
        await expect(evidence.locator("th")).to_have_text(["Arm", "Randomised"])
        await page.get_by_role("gridcell", name="unsupported").dispatch_event("click")
        await expect(evidence).to_contain_text(f"It says less. {MARKUP}")
        assert not await page.locator("main img").count()
        await page.get_by_role("rowheader", name="Alpha").dispatch_event("click")
        await expect(evidence).to_contain_text("Why it belongs Its patients are adults.")
        await page.keyboard.press("Escape")
        await page.get_by_text("1 row left out").click()
        await press(page, "Quote for Mice")
        await expect(evidence.locator("mark")).to_have_text("We enrolled mice.")
        await page.keyboard.press("Escape")

        run.publish()
        await expect(page.locator("article .grid")).to_be_visible()
        await expect(page.get_by_label("Needs attention")).to_be_checked()
        await has_rows(page, "Alpha", "Waiting: late", gamma, "Waiting: early")


async def test_a_long_and_wide_table_keeps_its_header_and_names_in_view(page, viewer):
    columns, names = [Column(name=f"c{n}", type="number") for n in range(8)], [f"Row {n}" for n in range(130)]
    async with pages_only(viewer) as url:
        run = StoredTable(await viewer._session.store(), "grid-long", columns, names)
        for name, (value, unit) in zip(names, [(2, "g"), (500, "mg"), (0.001, "kg")], strict=False):
            run.fill(name, {"c0": run.found(name, value, unit=unit)})
        run.publish()
        await page.set_viewport_size({"width": 390, "height": 700})
        await page.goto(f"{url}/runs/grid-long")
        await page.get_by_role("columnheader", name="c0").click()
        await has_rows(page, "Row 1", "Row 2", "Row 0", *names[3:100])
        await press(page, "Next")
        await has_rows(page, *names[100:])
        await page.get_by_role("rowheader", name="Row 129").press("End")
        await page.locator(".sheet").evaluate("sheet => sheet.scrollIntoView()")
        for cell in (
            page.get_by_role("rowheader", name="Row 129"),
            page.get_by_role("columnheader", name="c7"),
        ):
            await expect(cell).to_be_in_viewport(ratio=0.9)
        assert await page.locator("html").evaluate("html => html.scrollWidth") <= 390


async def test_a_table_is_asked_for_previewed_steered_and_downloaded(page, client):
    names = ["Alpha", "Beta", "Gamma", "Delta"]
    listed = "Trial,Owner\n" + "".join(f"{name},Team {name[0]}\n" for name in names)
    facts = "\n\n".join(f"The {name} trial had {n}00 patients." for n, name in enumerate(names, 1))

    def upload(name, text):
        return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}

    async with served(client) as http:
        await page.goto(site(http, "/table"))
        await page.get_by_label("What should the table show?").fill("How large were the trials?")
        first, second = await page.get_by_role("group", name="Column", exact=True).all()
        await first.get_by_label("Name").fill("patients")
        await first.get_by_label("Type").select_option("Number")
        await second.get_by_label("Name").fill("an arm")
        await second.get_by_label("Type").select_option("Calculated")
        await second.get_by_label("Description").fill("[patients] / 2")
        await press(page, "Add a column")
        await page.get_by_role("radio", name="From a file").check()
        await page.get_by_label("File of rows").set_input_files(upload("rows.csv", listed))
        await page.get_by_label("Your documents").set_input_files(upload("trials.md", facts))
        await page.get_by_label("Show me three rows").check()
        await press(page, "Start")

        await expect(page.locator("#turn")).to_contain_text("The other 1 row should take")
        await expect(page.locator("#turn")).not_to_contain_text("Alpha")
        await expect(page.locator(".sheet tbody tr")).to_have_text(
            ["AlphaTeam A10050", "BetaTeam B200100", "GammaTeam G300150", "DeltawaitingTeam D"]
        )
        await expect(page.locator("#researchers li")).to_have_count(0)
        await page.get_by_role("gridcell", name="300").click()
        await expect(page.get_by_role("dialog").locator("mark")).to_have_text(
            "The Gamma trial had 300 patients."
        )
        await page.keyboard.press("Escape")
        await page.get_by_label("Steer").fill("Drop the row Beta")
        await press(page, "Steer")
        await expect(page.locator("#turn")).to_contain_text("No rows are left")
        await press(page, "Continue")

        await expect(page.locator("article .grid")).to_contain_text("400")
        await has_rows(page, "Alpha", "Gamma", "Delta")
        async with page.expect_download() as coming:
            await page.locator(".grid").get_by_role("link", name="CSV").click()
        lines = (await (await coming.value).path()).read_text(encoding="utf-8-sig").splitlines()
        assert [row[:3] for row in csv.reader(lines)][-1] == ["Delta", "Team D", "400"]
