"""axe-core on every page of the app."""

import json
from contextlib import AsyncExitStack

import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from longdive.client.web import app
from longdive.client.web.access import Access
from longdive.client.web.event_streams import Feeds
from tests.documents.test_documents import pdf
from tests.support.earlier_runs import finished, one_topic
from tests.support.runs import QUESTION, until
from tests.support.stored_tables import trials
from tests.support.web_app import TOKEN, served, site

# For each route, the addresses that are scanned. A run goes by its kind, and its id is `scan-KIND`.
SAMPLES = {
    "/": ["/"],
    "/table": ["/table"],
    "/check": ["/check"],
    "/sign-in": ["/sign-in?out=1"],
    "/memory": ["/memory"],
    "/runs": ["/runs"],
    "/runs/{run_id}": [
        f"/runs/scan-{kind}" for kind in ("report", "revision", "table", "solve", "check", "plan", "missing")
    ],
    "/runs/{run_id}/progress": ["/runs/scan-report/progress", "/runs/scan-draft/progress"],
    "/runs/{run_id}/changes": ["/runs/scan-revision/changes"],
    "/runs/{run_id}/sources/{n}": ["/runs/scan-report/sources/1"],
    "/runs/{run_id}/notes": ["/runs/scan-report/notes"],
    "/runs/{run_id}/notes/{label}": ["/runs/scan-report/notes/E1"],
    "/kb": ["/kb"],
    "/kb/{name}": ["/kb/scan", "/kb/scan?show=unread", "/kb/scan?search=pump"],
    "/kb/{name}/files/{file_id}": ["/kb/scan/files/{mailbox}"],
    "/kb/{name}/documents/{snapshot_id}": ["/kb/scan/documents/{pdf}?start=0&end=20"],
}
# A redirect, and what a script fetches for one of those pages.
NO_PAGES = {
    "/runs/{run_id}/temporal",
    "/runs/{run_id}/grid",
    "/runs/{run_id}/grid/evidence",
    "/runs/{run_id}/draft",
    "/runs/{run_id}/form",
}
POPUP_OPENERS = "button.cite, [role=gridcell]"


def test_every_page_has_an_address_to_scan(client, monkeypatch):
    made = []
    monkeypatch.setattr(app, "FastAPI", lambda **options: made.append(FastAPI(**options)) or made[0])
    app.create_app(client, Feeds(), Access(TOKEN, generated=False))
    paths = {route.path for route in iter_route_contexts(made[0].routes) if "GET" in (route.methods or ())}
    assert {path for path in paths if not path.startswith(app.API)} - NO_PAGES <= SAMPLES.keys()


async def fill(client, model, web):
    """Makes what the addresses name, and returns the parts of them that are not known before."""
    records = "\n".join(json.dumps({"id": n, "title": f"Mail {n}", "text": "A pump hums."}) for n in "12")
    files = {
        "2025/offer.pdf": pdf(["A heat pump is worth it in a cold house."]),
        "mail.jsonl": records.encode(),
        "prices.csv": b"Pump,Price\nAcme,900\nBorealis,1200",
        "old.doc": b"Old.",
    }
    await client.kb.upload("scan", files)
    one_topic(model)
    await finished(client.start(QUESTION, id="scan-report", mode="quick", url=[f"{web.url}/page/0-pump"]))
    await finished(client.revise("scan-report", "Shorten it", id="scan-revision"))
    await finished(client.solve("Convolve [1, 2] with [3, 4].", id="scan-solve"))
    report = (
        f"# Pumps\n\nThe pump ran for 17 years ([study]({web.url}/page/0-pump)). It hums ([log](log.md))."
    )
    await finished(client.check("pumps.md", content=report.encode(), id="scan-check"))
    await finished(client.start(QUESTION, id="scan-plan", enable_steering=True))
    await client._session.use(lambda store: trials(store, "scan-table").publish())
    model.hold("review")
    draft = await client.start(QUESTION, id="scan-draft")
    await until(draft.draft)
    paged, mailbox, _ = (await client.kb.files("scan")).files
    return {"pdf": paged.snapshot_id, "mailbox": mailbox.id}


@pytest.mark.browser
@pytest.mark.timeout(900)
async def test_no_page_has_a_serious_fault(new_client, model, web):
    from tests.support.accessibility import serious_faults_in_every_look
    from tests.support.browser import browser_page

    client, faults, popups = new_client(memory_enabled=True, owner="scan"), [], 0
    async with served(client) as http, browser_page() as page, AsyncExitStack() as end:
        end.callback(lambda: [gate.set() for gate in model.gates])  # The worker would wait for the held call.
        known = await fill(client, model, web)
        for address in (address for some in SAMPLES.values() for address in some):
            response = await page.goto(site(http, address.format(**known)))
            assert response.status == (404 if "missing" in address else 200), address
            if "draft" in address or "scan-table" in address:
                await page.locator(POPUP_OPENERS).first.wait_for()
            await page.evaluate(
                "document.querySelectorAll('details:not(.menu)').forEach((one) => one.open = true)"
            )
            faults += [f"{address}, {fault}" for fault in await serious_faults_in_every_look(page)]
            if await (opener := page.locator(POPUP_OPENERS).locator("visible=true").first).count():
                await opener.click()
                await page.get_by_role("dialog").wait_for()
                faults += [
                    f"{address}, pop-up, {fault}" for fault in await serious_faults_in_every_look(page)
                ]
                popups += 1
        for kind in "plan", "draft":
            await (await client.attach(f"scan-{kind}")).cancel()
    assert not faults, "\n".join(faults)
    assert popups >= 3
