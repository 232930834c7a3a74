"""The HTTP API that opens a source: its text, a page as a picture, and its file."""

from collections.abc import Awaitable, Callable
from typing import Annotated
from urllib.parse import quote as encoded

from fastapi import APIRouter, Depends, Query, Response

from longdive.client.open_source import OpenSource, SourceText
from longdive.client.start.request_limits import allowed_kb
from longdive.client.web.context import TheClient, TheRun

router = APIRouter(tags=["sources"])

Page = Annotated[int | None, Query(ge=1, le=1_000_000, description="Unset: the quote's.")]
Offset = Annotated[int | None, Query(description="Of a search hit's `span`.")]


async def cited_source(run: TheRun, n: int, quote: str | None = None) -> OpenSource:
    return await run.source(n, quote=quote)


async def noted_source(run: TheRun, label: str) -> OpenSource:
    return await run.source(quote=label)


async def held_document(
    client: TheClient, name: str, snapshot_id: str, start: Offset = None, end: Offset = None
) -> OpenSource:
    return await client.kb.document(allowed_kb([name])[0], snapshot_id, start=start, end=end)


# Each has the same three routes here, and a page of the app at the same path.
WAYS: dict[str, Callable[..., Awaitable[OpenSource]]] = {
    "/runs/{run_id}/sources/{n}": cited_source,
    "/runs/{run_id}/notes/{label}": noted_source,
    "/kb/{name}/documents/{snapshot_id}": held_document,
}


def _add_routes(path: str, way: Callable[..., Awaitable[OpenSource]]) -> None:
    @router.get(path, name=f"get_{way.__name__}")
    async def text(source: Annotated[OpenSource, Depends(way)], page: Page = None) -> SourceText:
        """The saved text around the quote, or with `page`, of that page too."""
        return await source.text(page)

    @router.get(f"{path}/image", name=f"get_{way.__name__}_image", response_class=Response)
    async def image(source: Annotated[OpenSource, Depends(way)], page: Page = None) -> Response:
        """A page of a PDF as a PNG, with its quotes highlighted."""
        return Response(await source.image(page), media_type="image/png")

    @router.get(f"{path}/file", name=f"get_{way.__name__}_file", response_class=Response)
    async def file(source: Annotated[OpenSource, Depends(way)]) -> Response:
        """The file that was read, or the saved text where none was kept. A browser saves it, and never shows it."""
        name, data, _ = await source.file()
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{encoded(name, safe='')}"}
        return Response(data, media_type="application/octet-stream", headers=headers)


for _path, _way in WAYS.items():
    _add_routes(_path, _way)
