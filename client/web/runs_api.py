"""The HTTP API of runs."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from longdive.client.api import Client
from longdive.client.run import Run
from longdive.client.start.new_run import RunOptions, launch
from longdive.client.start.request_limits import (
    Offer,
    allowed_settings,
    inherited_limits,
    offer,
)
from longdive.client.web.context import Limit, TheClient, TheRun, Wording, Words
from longdive.client.web.new_runs import kb_and_settings
from longdive.client.web.schemas import (
    BareCommand,
    NewCheck,
    NewFollowUp,
    NewRun,
    Resumption,
    Start,
    SteerCommand,
    TextCommand,
)
from longdive.core.control import Receipt
from longdive.core.llm.types import image_type
from longdive.core.report.types import Surroundings
from longdive.core.runs import RunResult, RunStatus, RunSummary
from longdive.core.solve.types import SolveResult

router = APIRouter(tags=["runs"])

_LARGEST = 2**31 - 1


@router.get("/options")
async def get_options(client: TheClient) -> Offer:
    """What a request may choose on this server."""
    return offer(client.config)


@router.post("/runs", status_code=202)
async def start_run(client: TheClient, body: NewRun) -> RunStatus:
    """Starts a run. With the id, mode and question of an earlier run, it returns that one."""
    async with kb_and_settings(client, body, body.mode) as (kb, settings):
        options = RunOptions(kb=kb, id=body.id, out=False, settings=settings)
        run = await launch(client._session, body.mode, body.question, options)
    return await run.status()


@router.post("/checks", status_code=202)
async def start_check(client: TheClient, body: NewCheck) -> RunStatus:
    """Starts a run that checks anyone's report against the web pages that it cites."""
    settings, report = allowed_settings(client.config, body.settings), body.document
    run = await client.check(report.name, content=report.content, id=body.id, out=False, **settings)
    return await run.status()


@router.get("/runs")
async def list_runs(
    client: TheClient,
    search: Words = "",
    limit: Limit = 20,
    offset: Annotated[int, Query(ge=0, le=_LARGEST)] = 0,
) -> list[RunSummary]:
    """Newest first."""
    return await client.runs(limit=limit, offset=offset, search=search)


@router.get("/runs/{run_id}")
async def get_run(run: TheRun) -> RunStatus:
    return await run.status()


@router.delete("/runs/{run_id}", status_code=204)
async def delete_run(run: TheRun) -> None:
    """Cancels the run and removes it."""
    await run.delete()


@router.get("/runs/{run_id}/result")
async def get_result(run: TheRun) -> SolveResult | RunResult:
    """The run with its report, sources, evidence and claims, as far as they exist. It does not wait."""
    return await run.result(wait=False)


@router.get("/runs/{run_id}/evidence")
async def get_evidence(run: TheRun) -> dict[str, Surroundings]:
    """By evidence id, each cited quote in its saved passage."""
    return await run.surroundings()


@router.get("/runs/{run_id}/evidence/{evidence_id}/image", response_class=Response)
async def get_evidence_image(run: TheRun, evidence_id: str) -> Response:
    """The image in which a model read this evidence."""
    if not (data := await run.image(evidence_id)):
        raise HTTPException(404, "The report has no such evidence from an image.")
    return Response(data, media_type=image_type(data))


async def _last_event_seen(
    run: TheRun,
    after: Annotated[int, Query(ge=0, le=_LARGEST)] = 0,
    last_event_id: Annotated[int | None, Header(ge=0, le=_LARGEST)] = None,
) -> int:
    after = after if last_event_id is None else last_event_id
    if (await run.status()).finished and not [event async for event in run.events(after, follow=False)]:
        raise HTTPException(204)  # This is what stops a browser from connecting again.
    return after


@router.get(
    "/runs/{run_id}/events",
    response_class=EventSourceResponse,
    response_description="Each event's `id` is its number.",
    responses={204: {"description": "The run has ended and there is no later event."}},
)
async def stream_events(
    request: Request, run: TheRun, after: Annotated[int, Depends(_last_event_seen)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events until the run ends, from after `Last-Event-ID`, or else `after`."""
    async for event in request.app.state.feeds.stream(run, after):
        yield event


@router.post("/runs/{run_id}/steer")
async def steer_run(run: TheRun, worded: Wording, body: SteerCommand) -> Receipt:
    """Redirects the run. As with every command, the receipt says if it was applied, refused or queued."""
    return _told(await run.steer(body.text, id=body.id, stay=body.stay), worded)


@router.post("/runs/{run_id}/answer")
async def answer_run(run: TheRun, worded: Wording, body: TextCommand) -> Receipt:
    """Answers the run's question."""
    return _told(await run.answer(body.text, id=body.id), worded)


@router.post("/runs/{run_id}/pause")
async def pause_run(run: TheRun, worded: Wording, body: BareCommand | None = None) -> Receipt:
    return _told(await run.pause(id=body.id if body else None), worded)


@router.post("/runs/{run_id}/continue")
async def continue_run(run: TheRun, worded: Wording, body: BareCommand | None = None) -> Receipt:
    """Leaves a pause or a checkpoint, or passes over a question."""
    return _told(await run.continue_(id=body.id if body else None), worded)


@router.post("/runs/{run_id}/finish")
async def finish_run(run: TheRun, worded: Wording, body: BareCommand | None = None) -> Receipt:
    """Has the report written from what is there."""
    return _told(await run.finish(id=body.id if body else None), worded)


@router.post("/runs/{run_id}/cancel")
async def cancel_run(run: TheRun, worded: Wording, body: BareCommand | None = None) -> Receipt:
    """Ends the run without a report, and keeps its notes."""
    return _told(await run.cancel(id=body.id if body else None), worded)


def _told(receipt: Receipt, worded: Wording) -> Receipt:
    return receipt.model_copy(update={"message": worded(receipt.message)})


@router.post("/runs/{run_id}/resume")
async def resume_run(client: TheClient, run: TheRun, body: Resumption | None = None) -> RunStatus:
    """Goes on with a run that was interrupted or is waiting. New settings hold from now on."""
    body = body or Resumption()
    await run.resume(id=body.id, **allowed_settings(client.config, body.settings))
    return await run.status()


@router.post("/runs/{run_id}/follow-up", status_code=202)
async def follow_up_run(client: TheClient, run: TheRun, body: NewFollowUp) -> RunStatus:
    """Starts a run from the evidence, sources and settings of one that has ended."""
    settings = await _inherited_settings(client, run, body)
    return await (await client.follow_up(run.id, body.question, id=body.id, out=False, **settings)).status()


@router.post("/runs/{run_id}/refresh", status_code=202)
async def refresh_run(client: TheClient, run: TheRun, body: Start | None = None) -> RunStatus:
    """Starts a run that brings this one's report up to date."""
    body = body or Start()
    settings = await _inherited_settings(client, run, body)
    return await (await client.refresh(run.id, id=body.id, out=False, **settings)).status()


async def _inherited_settings(client: Client, run: Run, body: Start) -> dict[str, Any]:
    return inherited_limits(client.config, await run.settings()) | allowed_settings(
        client.config, body.settings
    )
