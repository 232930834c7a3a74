"""Puts the pages and the HTTP API together, behind the guard."""

import logging
from http import HTTPStatus
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from longdive.client.api import Client
from longdive.client.web import (
    ask_again,
    downloads,
    draft_pages,
    knowledge_api,
    knowledge_pages,
    memory_api,
    pages,
    revisions_api,
    runs_api,
    sign_in,
    source_api,
    source_pages,
    table_pages,
    tables_api,
    temporal_link,
    versions,
)
from longdive.client.web.access import Access
from longdive.client.web.context import wording_for
from longdive.client.web.event_streams import Feeds
from longdive.client.web.guard import MAX_BODY_BYTES, Guard
from longdive.client.web.schemas import MAX_UPLOAD_MEGABYTES, Problem
from longdive.client.web.table_reader import TableReader
from longdive.client.web.temporal_codec import CODEC_PATH, codec_server
from longdive.client.web.uploads import Uploads
from longdive.client.web.wording import CONTROLS
from longdive.core.errors import LongdiveError, RunNotFound, SourceNotFound, UsageError
from longdive.core.text.sanitize import one_line

API = "/api/v1"


def create_app(client: Client, feeds: Feeds, access: Access) -> ASGIApp:
    app = FastAPI(
        title="Longdive",
        version=version("longdive"),
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # FastAPI's own pages load scripts from a CDN.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.client, app.state.feeds, app.state.access = client, feeds, access
    app.state.tables, app.state.uploads = TableReader(), Uploads()
    api = APIRouter(
        prefix=API,
        # The guard checks the token. This only says so in the schema.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={
            "4XX": {"model": Problem, "description": "The request is refused, and nothing has changed."},
            503: {"model": Problem, "description": "The store or Temporal is unavailable. Try again."},
        },
    )
    for module in runs_api, revisions_api, tables_api, downloads, source_api, draft_pages, versions:
        api.include_router(module.router)
    api.include_router(knowledge_api.router)
    api.include_router(memory_api.router)
    app.include_router(api)
    app.include_router(pages.router)
    app.include_router(table_pages.router)
    app.include_router(draft_pages.pages)
    app.include_router(ask_again.router)
    app.include_router(temporal_link.router)
    app.include_router(versions.page_router)
    app.include_router(sign_in.router)
    app.include_router(source_pages.router)
    app.include_router(knowledge_pages.router)
    # An editable install links to these files.
    app.mount("/static", StaticFiles(packages=[("longdive.client.web", "static")], follow_symlink=True))
    for kind in LongdiveError, RequestValidationError, HTTPException, Exception:
        app.add_exception_handler(kind, _explain)
    largest = MAX_UPLOAD_MEGABYTES * 1_000_000 * 4 // 3 + MAX_BODY_BYTES  # Documents come as Base64.
    site = Guard(
        app,
        access,
        largest,
        public=("/static/", pages.SIGN_IN),
        sign_in=pages.SIGN_IN,
        streamed=knowledge_api.STREAMED,
    )
    codec = codec_server(client._session.codec, access, client.config.environment.get("TEMPORAL_UI_URL", ""))

    async def both(scope: Scope, receive: Receive, send: Send) -> None:
        """Only the codec takes requests from another origin, so it has a guard of its own."""
        await (codec if scope.get("path", "").startswith(f"{CODEC_PATH}/") else site)(scope, receive, send)

    return both


async def _explain(request: Request, error: Exception) -> Response:
    worded = await wording_for(request)
    status, detail = _problem(error, for_program=worded is str)
    if status == HTTPStatus.NO_CONTENT:
        return Response(status_code=status)
    whole = one_line(request.app.state.client.config.redact(detail), 1000)
    if (detail := worded(whole)) != whole:  # The operator needs what the user is spared.
        logging.getLogger("longdive").warning("%s", whole)
    if request.url.path.startswith("/api/") or "longdive-app" in request.headers:
        return JSONResponse({"detail": detail}, status, getattr(error, "headers", None))
    return pages.show(
        "error.html",
        status,
        heading=HTTPStatus(status).phrase.capitalize(),
        detail=detail,
        passes=status >= 500,
    )


def _problem(error: Exception, *, for_program: bool) -> tuple[int, str]:
    match error:
        case RequestValidationError():
            first = error.errors()[0]
            if for_program:
                return 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
            name = [part for part in first["loc"] if isinstance(part, str)][:2][-1]
            return 422, f"Check {CONTROLS.get(name, 'the ' + name.replace('_', ' '))}. {first['msg']}."
        case HTTPException(status_code=404, detail="Not Found"):
            return 404, "There is nothing at this address."
        case HTTPException():
            return error.status_code, error.detail
        case RunNotFound() | SourceNotFound():
            return 404, str(error)
        case UsageError():
            return 400, str(error)
        case LongdiveError():
            return 503, str(error)
    return 500, "Longdive met a fault of its own. The server's log has the details."
