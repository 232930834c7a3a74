"""The pages of the web app. They only read; their forms call the HTTP API."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from longdive.adapters.documents.formats import SUFFIXES
from longdive.client.api import Client
from longdive.client.exports.csl_styles import has_styles
from longdive.client.start.request_limits import is_private_by_default, offer, unpriced
from longdive.client.status import result_of, summaries
from longdive.client.web.ask_again import form_address
from longdive.client.web.context import TheClient, TheRun, TheTables, Words
from longdive.client.web.downloads import offered_formats
from longdive.client.web.next_steps import next_steps
from longdive.client.web.reader import opened_passages, report_values
from longdive.client.web.report_html import render_around_grid
from longdive.client.web.schemas import MAX_UPLOAD_MEGABYTES
from longdive.client.web.templating import TEMPLATES
from longdive.client.web.temporal_link import TemporalLink
from longdive.client.web.timeline import steps_by_topic

router = APIRouter(include_in_schema=False)

SIGN_IN = "/sign-in"
PAGE_ROWS = 25

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]


def show(template: str, status_code: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(TEMPLATES.get_template(template).render(values).encode(errors="replace"), status_code)


async def form_values(client: Client, kb: Sequence[str] = ()) -> dict[str, object]:
    """What the template `_start.html` is given. A form with a fixed `kb` offers no others."""
    return {
        "offer": offer(client.config),
        "unpriced": await asyncio.to_thread(unpriced, client.config),
        "settings": client.config.settings,
        "private": is_private_by_default(client.config, kb),
        "always_private": is_private_by_default(client.config, ["none"]),
        "knowledge_bases": [] if kb else [base for base in await client.kb.list() if base.files],
        "suffixes": sorted(SUFFIXES),
        "megabytes": MAX_UPLOAD_MEGABYTES,
    }


@router.get("/")
async def ask(client: TheClient) -> Response:
    return show("ask.html", **await form_values(client), runs=await client.runs(limit=5))


@router.get("/check")
async def check() -> Response:
    return show("check.html", megabytes=MAX_UPLOAD_MEGABYTES)


@router.get("/runs")
async def history(client: TheClient, search: Words = "", page: PageNumber = 1) -> Response:
    # One more row tells whether there is a next page, without counting them all.
    runs = await client.runs(limit=PAGE_ROWS + 1, offset=(page - 1) * PAGE_ROWS, search=search)
    return show("history.html", runs=runs[:PAGE_ROWS], more=len(runs) > PAGE_ROWS, search=search, page=page)


@router.get("/runs/{run_id}")
async def report_or_progress(
    client: TheClient, run: TheRun, tables: TheTables, temporal_url: TemporalLink
) -> Response:
    status = await client._session.use(lambda store: summaries(store, [store.runs.get(run.id)])[0])
    if not status.finished or not (
        report := await client._session.use(lambda store: tables.report(store, run.id))
    ):
        return await progress(client, run, tables, temporal_url)
    rendered = await asyncio.to_thread(render_around_grid, report, await run.artifacts())
    parts = (
        report,
        rendered,
        await client._session.use(lambda store: opened_passages(store, report, rendered)),
    )
    images = {
        item.id: f"/api/v1/runs/{run.id}/evidence/{item.id}/image"
        for item in report.evidence
        if item.read_by == "model"
    }
    formats = await asyncio.to_thread(offered_formats, report)
    values: dict[str, object] = {
        "run": status,
        "temporal_url": temporal_url,
        "formats": formats,
        "has_styles": has_styles(),
    }
    values |= await client._session.use(
        lambda store: next_steps(store, client.config, run.id, report, rendered)
    )
    return await asyncio.to_thread(lambda: show("reader.html", **values, **report_values(*parts, images)))


@router.get("/runs/{run_id}/progress")
async def progress(client: TheClient, run: TheRun, tables: TheTables, temporal_url: TemporalLink) -> Response:
    # Events are read first, so the page's stream misses none that the status does not show.
    events = [event async for event in run.events(follow=False)]
    return show(
        "progress.html",
        run=await client._session.use(lambda store: result_of(store, run.id, events)),
        events=events,
        has_table=await client._session.use(lambda store: bool(tables.read(store, run.id, []))),
        steps=steps_by_topic(events),
        notes=await client._session.use(lambda store: store.notes.count(run.id)),
        ask_again=form_address(await run._record()),
        versions=await client.versions(run.id),
        offer=offer(client.config),
        temporal_url=temporal_url,
    )


@router.get("/memory")
async def memory(client: TheClient, search: Words = "", page: PageNumber = 1) -> Response:
    limit, enabled = page * PAGE_ROWS + 1, client.config.settings.memory_enabled
    found = await (client.memory.search(search, limit=limit) if search else client.memory.list(limit=limit))
    shown, more = _page_of(found, page)
    return show("memory.html", memories=shown, search=search, page=page, more=more, enabled=enabled)


def _page_of(rows: Sequence[object], page: int) -> tuple[Sequence[object], bool]:
    """Also tells whether more follow."""
    return rows[(page - 1) * PAGE_ROWS : page * PAGE_ROWS], len(rows) > page * PAGE_ROWS
