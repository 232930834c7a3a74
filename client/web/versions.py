"""The versions of a report and what changed between two: the HTTP API, and the page."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response

from longdive.client.web.context import TheClient, TheRun, whole_run
from longdive.client.web.formulas import formula_html
from longdive.client.web.pages import show
from longdive.core.versions.diff_text import section_name, summary
from longdive.core.versions.family import Versions
from longdive.core.versions.types import ReportDiff

router = APIRouter(tags=["runs"])
page_router = APIRouter(include_in_schema=False)

Other = Annotated[
    str | None,
    Query(max_length=300, description="Its whole id. Unset: the version that the run was made from."),
]


@router.get("/runs/{run_id}/versions")
async def get_versions(client: TheClient, run: TheRun) -> Versions:
    """The revisions and refreshes of the run's report, and its follow-ups."""
    return await client.versions(run.id)


@router.get("/runs/{run_id}/diff")
async def get_diff(client: TheClient, run: TheRun, other: Other = None) -> ReportDiff:
    """What changed between the run's report and another's, from the older to the newer."""
    return await client.diff(run.id, (await whole_run(client, other)).id if other else None)


@page_router.get("/runs/{run_id}/changes")
async def changes(client: TheClient, run: TheRun, other: Other = None, to: Other = None) -> Response:
    run = await whole_run(client, to) if to else run  # A form without script cannot choose the path.
    diff, versions = await get_diff(client, run, other), await client.versions(run.id)
    helpers = {"summary": summary, "section_name": section_name, "formula": formula_html}
    return await asyncio.to_thread(show, "changes.html", diff=diff, versions=versions, **helpers)
