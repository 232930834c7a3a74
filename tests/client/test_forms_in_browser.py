"""What the web app's forms do with slow and lost replies, files and bad values."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import browser_page, press
from tests.support.runs import QUESTION
from tests.support.web_app import one_topic, pages_only, served, site

pytestmark = pytest.mark.browser


@pytest.fixture
async def page():
    async with browser_page() as page:
        yield page


def file(name):
    return {
        "name": name,
        "mimeType": "text/markdown",
        "buffer": f"A heat pump is worth it, says {name}.".encode(),
    }


async def lose_reply(page, path):
    async def lose(route):
        await route.fetch()
        await route.abort()

    await page.route(f"**/api/v1/{path}", lose, times=1)


async def hold_reply(page, path):
    release = asyncio.Event()

    async def hold(route):
        response = await route.fetch()
        await release.wait()
        await route.fulfill(response=response)

    await page.route(f"**/api/v1/{path}", hold, times=1)
    return release


async def test_a_request_sent_again_is_paid_for_once_unless_it_is_meant_anew(page, client, model):
    one_topic(model)
    model.hold("plan")

    async def started():
        return [run for run in await client.runs() if run.id not in earlier]

    async def fill():
        await page.get_by_label("What do you want to know?").fill(QUESTION)
        await page.get_by_label("Your documents").set_input_files(file("a.md"))

    async with served(client) as http:
        earlier = {run.id for run in await client.runs(limit=100)}
        await page.goto(site(http))
        await fill()
        await lose_reply(page, "runs")
        await press(page, "Start")
        await expect(page.get_by_role("alert")).to_contain_text("out of reach")
        await page.reload()
        await fill()
        release = await hold_reply(page, "runs")
        await press(page, "Start")
        await page.keyboard.press("Enter")
        release.set()
        await page.wait_for_url(re.compile("/runs/[0-9a-f]{10}$"))
        (run,) = await started()

        steer = page.get_by_role("textbox", name="Steer")
        await lose_reply(page, "runs/*/steer")
        await steer.fill("Mind the noise")
        await steer.press("Enter")
        await expect(page.get_by_role("alert")).to_contain_text("out of reach")
        await steer.press("Enter")
        await expect(steer).to_have_value("")

        async def steers():
            return [steer.text for steer in (await (await client.attach(run.id)).status()).steering_history]

        assert await steers() == ["Mind the noise"]
        release = await hold_reply(page, "runs/*/steer")
        await steer.fill("Mind the noise")
        await steer.press("Enter")
        await steer.fill("And the co")
        release.set()
        await expect(page.get_by_role("button", name="Steer")).to_be_enabled()
        await expect(steer).to_have_value("And the co")
        assert await steers() == ["Mind the noise"] * 2

        await page.go_back()
        await fill()
        await press(page, "Start")
        await page.wait_for_url("**/runs/*")
        assert len(await started()) == 2
        for run in await started():
            await http.post(f"runs/{run.id}/cancel")


async def test_files_add_up_and_a_bad_option_is_shown(page, client):
    async with pages_only(client) as url:
        await page.goto(url)
        documents, names = page.get_by_label("Your documents"), page.locator(".chosen bdi")
        await documents.set_input_files([file("a.md"), file("b.md")])
        await documents.set_input_files([file("b.md"), file("<i>c.md")])
        dragged = await page.evaluate_handle(
            "() => { const data = new DataTransfer(); data.items.add(new File(['x'], 'd.md')); return data }"
        )
        await page.locator("#question").dispatch_event("drop", {"dataTransfer": dragged})
        await press(page, "Remove a.md")
        await expect(names).to_have_text(["b.md", "<i>c.md", "d.md"])

        await page.locator("#question").fill(QUESTION)
        await page.get_by_text("Options").click()
        await page.get_by_label("Length in words").fill("3")
        await page.get_by_text("Options").click()
        await press(page, "Start")
        await expect(page.get_by_label("Length in words")).to_be_focused()

        await page.get_by_label("Length in words").fill("300")
        await page.route("**/api/v1/runs", lambda route: route.abort())
        async with page.expect_request("**/api/v1/runs") as sent:
            await press(page, "Start")
        body = (await sent.value).post_data_json
        assert [document["name"] for document in body["documents"]] == ["b.md", "<i>c.md", "d.md"]
