"""The controls of a live run, and the ways on from one that has ended, in real Chromium."""

import re

import pytest
from playwright.async_api import expect

from tests.scripted_model import error
from tests.support.browser import browser_page, press
from tests.support.earlier_runs import finished
from tests.support.runs import QUESTION, until
from tests.support.web_app import one_topic, served, site

pytestmark = pytest.mark.browser


@pytest.fixture
async def page():
    async with browser_page() as page:
        yield page


async def opened(page, http, path="runs", **body):
    run_id = (await http.post(path, json={"question": QUESTION} | body)).json()["id"]
    await page.goto(site(http, f"/runs/{run_id}"))
    return run_id


async def test_a_plan_is_changed_and_a_run_without_credit_is_finished(page, client, model):
    one_topic(model)
    plan, review = model.hold("plan"), model.hold("revise_brief")
    model.on("write", lambda *_: error(429, "insufficient_quota"))
    steer, turn, question = (
        page.get_by_label("Steer"),
        page.locator("#turn"),
        f"{QUESTION} {'Be exact. ' * 250}End.",
    )
    async with served(client) as http:
        await opened(page, http, question=question, mode="quick", settings={"enable_steering": True})
        await page.get_by_text("The whole question").click()
        await expect(page.get_by_text(question)).to_be_visible()
        await page.get_by_role("button", name="Pause").focus()
        plan.set()
        await expect(turn).to_contain_text("change the plan")
        await expect(page.locator("#controls")).to_be_focused()
        assert "has not begun" in await page.locator("[data-api$=finish]").get_attribute("data-confirm")

        await steer.fill("Mind the noise")
        await steer.press("Enter")
        await expect(turn).to_be_empty()
        await expect(steer).to_have_value("")
        await steer.fill("And the wint")
        review.set()
        await expect(turn).to_contain_text("Mind the noise")
        await expect(steer).to_be_focused()
        assert not model.asked("read")
        await page.set_viewport_size({"width": 375, "height": 700})
        await page.locator("html").evaluate("html => html.style.fontSize = '200%'")
        assert await page.locator("html").evaluate("html => html.scrollWidth") <= 375

        await press(page, "Continue")
        await expect(turn).to_contain_text(
            "Only whoever runs this server can add credit. Then, press “Resume”."
        )
        await expect(page.locator("main")).not_to_contain_text("max_tokens")
        last_try = model.hold("*")
        model.hooks.insert(0, model.hooks.pop())
        await press(page, "Finish now")
        await expect(page.get_by_role("button", name="Finishing…")).to_be_disabled()
        last_try.set()
        await expect(page.locator(".opening")).to_contain_text("digest of quoted passages")

        await press(page, "Use it to follow up")
        await expect(page.locator("#follow-up")).to_have_value("And the wint")


async def test_a_cancelled_revision_is_asked_again_for_the_same_section(page, client, model):
    one_topic(model)
    first = await finished(client.start(QUESTION, mode="quick"))
    heading = re.findall(r"^## (.*)", first.report, re.MULTILINE)[0]
    model.hold("*")
    async with served(client) as http:
        asked = {"instruction": "Shorten it", "sections": [heading]}
        revision = (await http.post(f"runs/{first.id}/revise", json=asked)).json()["id"]
        await http.post(f"runs/{revision}/cancel")
        await page.goto(site(http, f"/runs/{revision}"))
        await page.get_by_role("link", name="Ask again").click()

        await expect(page.locator("[name=instruction]")).to_have_value("Shorten it")
        await expect(page.locator("[name=instruction]")).to_be_focused()
        await expect(page.locator("#revise-sections b")).to_have_text(heading)


async def test_a_cancelled_run_is_asked_again_as_it_was_and_a_deleted_one_is_gone(page, client, model):
    model.hold("plan_table")
    document = {"name": "a.md", "content": "QSBoZWF0IHB1bXAu"}
    columns = ["price:number:a year", "size:choice(small,large)"]
    asked = {"columns": columns, "rows": ["Acme", "Bolt"], "mode": "quick", "documents": [document]}
    async with served(client) as http:
        first = await opened(page, http, "tables", **asked, settings={"max_minutes": 7})
        await until(lambda: model.asked("plan_table"))
        await page.get_by_label("Steer").fill("Add Cobalt")
        await press(page, "Steer")
        await expect(page.locator("#brief")).to_contain_text("Steer on its way")
        await press(page, "Cancel run")
        await expect(page.locator("#brief")).to_contain_text("The run ended before this steer")
        await expect(page.get_by_role("link", name="Read its notes")).to_have_attribute(
            "href", f"/runs/{first}/notes"
        )

        await page.get_by_role("link", name="Ask again").click()
        await expect(page.get_by_label("Time limit")).to_have_value("7")
        await expect(page.get_by_label("Cost limit")).to_be_hidden()
        await page.get_by_label("Model").select_option("none")
        await expect(page.get_by_label("Cost limit")).to_be_visible()
        await page.get_by_label("Model").select_option("")
        await press(page, "Start")
        await page.wait_for_url("**/runs/*")
        second = page.url.rpartition("/")[2]
        forms = [(await http.get(site(http, f"/runs/{id}/form"))).json() for id in (first, second)]
        assert forms[0] == forms[1] and first != second
        assert (forms[1]["documents"], forms[1]["fields"]["settings.search_api"]) == (["a.md"], [])

        await page.goto(site(http))
        await page.locator(f"a[href$='{second}']").click()
        await press(page, "Delete")
        await page.wait_for_url("**/runs")
        await page.go_back()
        await expect(page.locator(f"a[href$='{second}']")).to_have_count(0)
        await expect(page.locator(f"a[href$='{first}']")).to_be_visible()
        await page.go_back()
        await expect(page.get_by_role("link", name="Ask a question")).to_be_visible()
