"""Whole runs that are read while they are written: in the app, in a terminal and by programs."""

import asyncio
import json

import pytest

from tests.client.test_live_view import ask  # noqa: F401
from tests.scripted_model import error
from tests.support.commands import Commands
from tests.support.loopback import Response
from tests.support.runs import QUESTION, until
from tests.support.scripts.research import topic
from tests.support.web_app import served, site

LONG = {"report_words": 2000, "out": False}


def writes(heading):
    return lambda call: f"Write the section: {heading}" in call.prompt


async def reaches(run, condition):
    async def reached():
        return status if condition(status := await run.status()) else None

    return await until(reached)


def states(status):
    return [section.state for section in status.sections]


@pytest.fixture
def two_items(model):
    topics = [
        topic("heat pump", angle, 1) | {"items": [n]} for n, angle in [(1, "background"), (2, "mechanism")]
    ]
    model.on("plan", lambda _, reply: reply | {"topics": topics})

    def read(_, reply):
        for note in reply["notes"]:
            note["checklist"] = [item for item in note["checklist"] if item <= 2]

    model.on("read", read)


@pytest.mark.slow
async def test_programs_get_the_draft_and_the_run_pays_nothing_for_it(client, model, environment, two_items):
    import mcp

    from longdive.client.mcp.server import create_server

    gate = model.hold("write_section", writes("Background"))
    async with served(client) as http:
        run = await client.start(QUESTION, **LONG)
        status = await reaches(run, lambda status: states(status) == ["planned", "planned", *["checked"] * 3])
        assert (status.stage, [bool(entry.notes) for entry in status.checklist]) == ("writing", [1, 1, 0, 0])
        assert status.seconds_left
        calls, draft = len(model.asked()), await run.draft()

        with Commands(environment) as longdive:
            shown = await asyncio.to_thread(longdive, "show", run.id, code=5)
            as_json = json.loads((await asyncio.to_thread(longdive, "show", run.id, "--json", code=5)).stdout)
        async with mcp.Client(create_server(client)) as agent:
            told = (await agent.call_tool("result", {"run_id": run.id})).structured_content

        assert shown.stdout.strip() == draft.markdown.strip() and "That is a draft." in shown.stderr
        assert as_json["report"] is None and told["report"] is None
        assert as_json["draft"]["markdown"] == told["draft"] == draft.markdown
        assert (await http.get(f"runs/{run.id}/draft")).json() == draft.model_dump(mode="json")
        assert len(model.asked()) == calls
        gate.set()
        result = await run.result()

        assert draft.sections[2].text in (await run.report()).labelled
        assert (result.draft, result.stage, result.seconds_left) == (None, None, None)
        assert (await http.get(f"runs/{run.id}/draft")).status_code == 404
        written = [event.data["headings"] async for event in run.events() if event.kind == "section"]
        assert sorted(written) == [[""], ["Background"], ["Evidence"], ["Limits"], ["Mechanism"]]


@pytest.mark.slow
async def test_the_status_follows_an_outage_and_a_lack_of_credit(client, model, web, one_topic):
    faults = {"search": Response("Down", 503), "read": error(429, "rate_limit_exceeded")}
    web.hooks.append(
        lambda request: faults["search"] if request.path == "/search" and model.asked() else None
    )
    gate = model.hold("read", lambda _: faults["read"] is None)
    model.on("read", lambda *_: faults["read"])
    run = await client.start(QUESTION, mode="quick", out=False)

    assert (await reaches(run, lambda status: "503" in "".join(status.retrying))).seconds_left is None
    faults["search"] = None
    status = await reaches(run, lambda status: "429" in "".join(status.retrying))
    assert len(status.retrying) == 1
    faults["read"] = error(429, "insufficient_quota")
    status = await reaches(run, lambda status: status.waiting_for == "credit")
    assert ([one.state for one in status.researchers], status.retrying) == (["waiting"], [])

    faults["read"] = None
    await run.resume()
    status = await reaches(run, lambda status: status.status == "running")
    assert ([one.state for one in status.researchers], status.retrying) == (["running"], [])
    gate.set()


@pytest.mark.slow
async def test_sections_appear_in_a_terminal_while_a_steer_is_typed(ask, model, client, two_items):  # noqa: F811
    first, last = (model.hold("write_section", writes(heading)) for heading in ("Background", "Limits"))
    terminal = ask("--id", "drafted", "--mode", "deep", "--report-words", "2000")
    await until(lambda: len(model.answered("write_section")) == 2)
    terminal.type("/steer Only cold")
    first.set()
    await terminal.shows("Section 3 of 4")
    terminal.type(" climates\r")
    await terminal.shows("The brief is now")
    last.set()

    assert await terminal.exit_code() == 0
    assert terminal.text.index("Section 1 of 4") < terminal.text.index("Section 2 of 4")
    assert "Checklist: notes on 2 of 4 items" in terminal.text and "Limits  being written" in terminal.text
    status = await (await client.attach("drafted")).status()
    assert [steer.text for steer in status.steering_history] == ["Only cold climates"]


@pytest.mark.browser
async def test_a_reader_keeps_their_place_while_the_report_is_written(client, model, two_items):
    from playwright.async_api import expect

    from tests.support.browser import browser_page

    first, judge, review = (
        model.hold("write_section", writes("Background")),
        model.hold("judge"),
        model.hold("review"),
    )
    async with served(client) as http, browser_page() as page:
        await page.set_viewport_size({"width": 1280, "height": 400})
        run = await client.start(QUESTION, **LONG)
        await page.goto(site(http, f"/runs/{run.id}"))
        background, mechanism = (
            page.locator(f"[data-heading={name}]") for name in ("Background", "Mechanism")
        )
        await expect(mechanism).to_contain_text("Draft, not checked yet")
        await expect(background).to_contain_text("Being written")
        await expect(page.locator("#stage")).to_contain_text("Writing")
        await expect(page.locator("#checklist")).to_contain_text("notes on 2 of 4 items")

        await mechanism.locator(".cite").first.click()
        quote = page.locator(":popover-open mark").first
        assert await quote.inner_text() in [item.quote for item in (await run.draft()).evidence]
        await mechanism.evaluate(
            "part => { part.scrollIntoView(); getSelection().selectAllChildren(part.querySelector('.prose p')) }"
        )
        place = "part => [Math.round(part.getBoundingClientRect().top), String(getSelection())]"
        top, selected = await mechanism.evaluate(place)
        await page.evaluate("document.documentElement.style.overflowAnchor = 'none'")
        first.set()
        judge.set()
        await expect(background).to_contain_text("Checked")
        await expect(page.locator("[data-heading='']")).not_to_contain_text("To come")

        await expect(quote).to_be_visible()
        now = await mechanism.evaluate(place)
        assert abs(now[0] - top) <= 2 and now[1] == selected
        await page.keyboard.press("Escape")
        await page.evaluate("getSelection().empty()")
        await expect(mechanism).to_contain_text("Checked")

        review.set()
        await page.get_by_role("link", name="Open the result").click()
        await expect(page.locator(".reader")).to_contain_text("Mechanism")
