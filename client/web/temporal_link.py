"""The link from a run's page to Temporal's UI."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from longdive.adapters.temporal.connection import ui_url
from longdive.client.web.access import is_loopback
from longdive.client.web.context import TheClient, TheRun

router = APIRouter(include_in_schema=False)


async def _link(request: Request, client: TheClient, run: TheRun) -> str | None:
    """None if the UI is only on the server's own machine, and the visitor is not.

    On a laptop, the proxy that decrypts the history is started only if the link is followed.
    """
    is_here = is_loopback(request.url.hostname or "")
    if not client.config.team:
        return f"/runs/{run.id}/temporal" if is_here else None
    url = ui_url(client.config, run.id)
    return url if url and (is_here or not is_loopback(urlsplit(url).hostname or "")) else None


TemporalLink = Annotated[str | None, Depends(_link)]


@router.get("/runs/{run_id}/temporal")
async def temporal_ui(run: TheRun, link: TemporalLink) -> Response:
    if not (url := link and await run.temporal_url()):
        raise HTTPException(
            404, "Temporal's UI cannot be opened from this device. Ask whoever runs this server."
        )
    return RedirectResponse(url, 303)
