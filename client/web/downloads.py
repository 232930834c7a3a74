"""A run's report as a file."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from longdive.client.exports import exported, formats
from longdive.client.exports.pdf import has_typst
from longdive.client.output_files.overwrite_guard import digest_of
from longdive.client.web.context import TheClient, TheRun, Wording
from longdive.core.errors import TransientError
from longdive.core.report.types import Report
from longdive.core.text.markdown import parse
from longdive.core.text.sanitize import one_line

router = APIRouter(tags=["runs"])


def offered_formats(report: Report) -> dict[str, formats.FileType]:
    """Those that this report can be had in."""
    has_table = bool(report.table) or any(block.kind == "table" for block in parse(report.labelled).blocks)
    return {
        name: kind
        for name, kind in formats.FORMATS.items()
        if (name != "pdf" or has_typst()) and (has_table or not kind.needs_table)
    }


class ExportRequest(BaseModel):
    format: formats.Format = "md"
    style: str | None = Field(
        None,
        description="apa, vancouver or another CSL style's name, or the content of a CSL file. Never a path.",
    )
    quotes: bool = Field(False, description="Adds the quotes to docx and pdf, as an appendix.")


@router.get("/runs/{run_id}/export", response_class=Response)
async def export_run(
    client: TheClient, run: TheRun, worded: Wording, wanted: Annotated[ExportRequest, Query()]
) -> Response:
    """The report as a file. The header `Longdive-Warning`, percent-encoded, names what the file cannot show."""
    return await export_run_with_style(client, run, worded, wanted)


@router.post("/runs/{run_id}/export", response_class=Response)
async def export_run_with_style(
    client: TheClient, run: TheRun, worded: Wording, wanted: ExportRequest
) -> Response:
    """The same, with room for a CSL file."""
    try:
        file = await exported(run, wanted.format, style=wanted.style, quotes=wanted.quotes)
    except formats.NoReport:
        raise HTTPException(409, f"The run is {(await run.status()).status}, and has no report.") from None
    except formats.NoTable:
        raise HTTPException(409, "The report has no table.") from None
    with suppress(TransientError):
        await client._session.use(lambda store: store.written_files.add_download(digest_of(file.data)))
    headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    if file.warnings:
        headers["Longdive-Warning"] = quote(one_line(worded(" ".join(file.warnings)), 400))
    return Response(file.data, media_type=file.media_type, headers=headers)
