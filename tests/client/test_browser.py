"""The web app in real Chromium."""

import asyncio
import re
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from longdive.adapters.temporal.connection import ui_url
from longdive.client.temporal_ui import redirect_page
from longdive.client.web.app import API
from tests.scripted_model import error
from tests.support.browser import browser_page, press
from tests.support.commands import Commands, asks_back
from tests.support.loopback import Response
from tests.support.runs import QUESTION, until
from tests.support.web_app import one_topic, served, site

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script> {{7*7}} #panic()"


@pytest.fixture
async def page():
    async with browser_page() as page:
        yield page


async def ask(page, url, question=QUESTION):
    await page.goto(url)
    await page.get_by_label("What do you want to know?").fill(question)
    await press(page, "Start")


async def download(page, name, path):
    await page.get_by_text("Download").click()
    async with page.expect_download() as coming:
        await page.get_by_role("link", name=name).click()
    await (await coming.value).save_as(path)
    return path


async def test_ask_answer_steer_reload_read_and_download(page, client, model, tmp_path):
    one_topic(model)
    asks_back(model)
    gate = model.hold("read")
    async with served(client) as http:
        await ask(page, site(http))
        await page.get_by_label("For which house?").fill("A cottage")
        await press(page, "Answer")
        await expect(page.locator("#brief")).to_contain_text("A cottage")
        await expect(page.locator("#researchers")).to_contain_text("background overview")

        await page.get_by_label("Steer").fill("Mind the noise")
        await press(page, "Pause")
        await press(page, "Continue")
        await expect(page.locator("#state")).to_contain_text("Running")
        await expect(page.get_by_label("Steer")).to_have_value("Mind the noise")
        await page.get_by_label("Steer").press("Enter")
        await expect(page.locator(".brief")).to_contain_text("Mind the noise")
        await expect(page.get_by_label("Steer")).to_have_value("")

        await page.reload()
        await page.locator(".step summary").first.click()
        await expect(page.locator(".step a").first).to_be_visible()
        gate.set()

        await page.locator(".reader .cite").first.press("Enter")
        run = await client.attach(page.url.rpartition("/")[2])
        report, evidence = await run.report(), page.get_by_role("dialog")
        assert (await run.settings()).time_zone == "Pacific/Kiritimati"
        await expect(evidence.locator("mark")).to_have_text(report.evidence[0].quote)
        await expect(evidence.locator("h3 a")).to_have_attribute("href", report.sources[0].url)
        await page.keyboard.press("Escape")
        await expect(page.locator(".cite").first).to_be_focused()

        assert (await download(page, "Markdown", tmp_path / "a.md")).read_text() == report.markdown
        saved = await download(page, "Web page", tmp_path / "a.html")
        await page.set_viewport_size({"width": 340, "height": 700})
        for path in "/", "/table", "/runs", f"/runs/{run.id}/progress", f"/runs/{run.id}":
            await page.goto(site(http, path))
            assert await page.locator("html").evaluate("html => html.scrollWidth") <= 340, path
        await press(page, "Delete")
        await page.wait_for_url("**/runs")
        assert (await http.get(f"runs/{run.id}")).status_code == 404

    await page.goto(saved.as_uri())
    await page.locator(".cite").first.click()
    await expect(page.get_by_role("dialog").locator("mark")).to_have_text(report.evidence[0].quote)


async def test_a_page_outlives_a_killed_server(page, environment, model):
    one_topic(model)
    gate = model.hold("read")
    with Commands(environment) as commands:
        server = commands.start("serve", "--port", "0")
        url = (await asyncio.to_thread(server.stdout.readline)).split()[-1]
        await ask(page, url)
        await until(lambda: model.asked("read"))
        server.kill()
        await expect(page.get_by_text("out of reach")).to_be_visible()

        gate.set()
        server = commands.start("serve", "--port", str(urlsplit(url).port))
        await expect(page.locator(".cite").first).to_be_visible()
        server.terminate()
        assert await asyncio.to_thread(server.wait) == 0 and len(model.asked("plan")) == 1


async def test_a_refusal_is_shown_and_a_waiting_run_is_resumed_and_finished(page, client, model):
    one_topic(model)
    model.on("plan", lambda *_: error(401, "invalid_api_key") if len(model.asked("plan")) == 1 else None)
    model.hold("read", lambda call: "Already noted" in call.prompt)
    async with served(client) as http:
        await ask(page, site(http), "???")
        await expect(page.get_by_role("alert")).to_contain_text("The question is empty")

        await ask(page, site(http))
        await press(page, "Resume")
        await until(lambda: len(model.asked("read")) == 2)
        async with page.expect_response(re.compile(f"{API}/.*/finish")):
            await press(page, "Finish now")
        model.gates[0].set()
        await expect(page.locator("article")).to_contain_text("ended early")

        await page.get_by_label("Follow up").fill("And in winter?")
        await press(page, "Ask")
        await expect(page.locator(".closing")).to_contain_text("And in winter?")


async def test_markup_shows_as_text_on_every_page(page, new_client, model, web):
    escaped = MARKUP.replace("<", "&lt;")
    fact = f"A heat pump is worth it, as the sign {escaped} said in 1999."
    html = f"<title>{escaped}</title><article><p>{fact}</p></article>".encode()
    headers = {"Content-Type": "text/html"}
    web.hooks.append(lambda request: request.path != "/search" and Response(html, headers=headers))
    topics = [{"title": MARKUP, "question": QUESTION, "queries": [f"heat pump {MARKUP}"]}]
    model.on("plan", lambda _, reply: reply | {"brief": MARKUP, "topics": topics})
    model.on("write", lambda _, reply: f"{reply}\n\n## {MARKUP}\n\n{MARKUP}\n\n`{MARKUP}`")
    client = new_client(memory_enabled=True, owner="markup")
    name = "<img src=x onerror=alert(3)> {{7*7}}.txt"
    upload = {"name": name, "mimeType": "text/plain", "buffer": b"The heat pump paid for itself in 7 years."}
    await client.kb.upload("markup", {name: f"A heat pump sign reads {MARKUP}".encode()})

    async def shows(*texts):
        for text in texts:
            await expect(page.locator("main")).to_contain_text(text)
        assert not await page.locator("main img, main script:not([src^='/static/'])").count()

    async with served(client) as http:
        await page.goto(site(http))
        await page.get_by_label("Your documents").set_input_files(upload)
        await expect(page.get_by_label("Search searxng")).not_to_be_checked()
        await page.get_by_label("Search searxng").check()
        await page.get_by_label("What do you want to know?").fill(f"{QUESTION} {MARKUP}")
        await page.keyboard.press("Control+Enter")
        await expect(page.locator(".sources")).to_contain_text(MARKUP)
        await expect(page.locator("mark", has_text=MARKUP).first).to_be_attached()
        await shows(MARKUP, name)
        for path in (
            f"{page.url}/progress",
            "/",
            "/runs?search=onerror",
            "/memory",
            "/kb/markup?search=pump",
        ):
            await page.goto(site(http, path) if path.startswith("/") else path)
            await shows(MARKUP)
        await page.goto(site(http, "/kb/markup"))
        await shows(name)

        await page.goto(site(http, "/memory"))
        remembered = len(await client.memory.list())
        await page.get_by_role("button", name="Forget").first.click()
        await expect(page.get_by_role("button", name="Undo")).to_be_focused()
        assert len(await client.memory.list()) == remembered - 1
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("button", name="Forget")).to_have_count(remembered)
        assert len(await client.memory.list()) == remembered


async def test_a_problem_is_solved_and_a_report_is_checked(page, client, web):
    report = (
        f"# Pumps\n\nThe pump ran for 17 years ([study]({web.url}/page/0-pump)). It hums ([log](log.md))."
    )
    async with served(client) as http:
        await page.goto(site(http))
        await page.get_by_label("What do you want to know?").fill("Convolve [1, 2] with [3, 4].")
        await page.get_by_role("radio", name="Solve").check()
        await press(page, "Start")
        await expect(page.locator("math[display=block]").first).to_be_visible()
        await page.locator(".verdict.computed").first.click()
        await expect(page.get_by_role("dialog").locator("mark")).to_contain_text("3.0, 10.0, 8.0")

        await page.goto(site(http, "/check"))
        upload = {"name": "pumps.md", "mimeType": "text/markdown", "buffer": report.encode()}
        await page.get_by_label("The report").set_input_files(upload)
        await press(page, "Check")
        await expect(page.locator("article")).to_contain_text("The pump ran for 17 years")
        await expect(page.locator("article")).to_contain_text("a local file that was not uploaded")


async def test_temporals_ui_shows_the_owner_a_runs_topics_and_queries(page, client, model):
    one_topic(model)
    run = await client.start(QUESTION, mode="quick")
    await run.result()
    owners = await page.context.browser.new_page()  # The UI's own scripts are not held to our policy.
    await owners.route(
        lambda url: not url.startswith(("http://127.0.0.1:", "file:")), lambda route: route.abort()
    )

    await owners.goto(ui_url(client.config, run.id))
    await expect(owners.get_by_text(f"{run.id}").first).to_be_visible()
    await expect(
        owners.get_by_text("binary/encrypted").or_(owners.get_by_text("YmluYXJ5L2VuY3J5cHRlZA")).first
    ).to_be_visible()
    await expect(owners.get_by_text("heat pump")).to_have_count(0)

    await owners.goto(redirect_page(client.config, await run.temporal_url()))
    await expect(owners.get_by_text("Background").first).to_be_visible()
    await owners.goto(
        owners.url.replace(run.id, f"{run.id}%2Fround1-1").partition("round1-1")[0] + "round1-1"
    )
    await expect(owners.get_by_text("searxng: Is a heat pump worth it background").first).to_be_visible()
