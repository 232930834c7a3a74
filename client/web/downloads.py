"""A run's report as a file."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from longdive.client.web.context import TheRun
from longdive.client.web.reader import run_html

router = APIRouter(tags=["runs"])

FORMATS = {"html": "Web page, with evidence", "md": "Markdown", "json": "JSON"}


@router.get("/runs/{run_id}/export", response_class=Response)
async def export_run(run: TheRun, format: Literal["md", "json", "html"] = "md") -> Response:
    """The report as a file."""
    result = await run.result(wait=False)
    if not result.report:
        raise HTTPException(409, f"The run is {result.status}, and has no report.")
    if format == "html":
        content, media_type = await run_html(run), "text/html"
    elif format == "json":
        content, media_type = result.model_dump_json(indent=2), "application/json"
    else:
        content, media_type = result.report, "text/markdown"
    headers = {"Content-Disposition": f'attachment; filename="{run.id}.{format}"'}
    return Response(content, media_type=media_type, headers=headers)
