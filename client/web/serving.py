"""Runs the web app and a worker in this process."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from dataclasses import replace

import uvicorn
from starlette.types import ASGIApp

from longdive.client.api import Client
from longdive.client.web.app import create_app
from longdive.client.web.feeds import Feeds
from longdive.client.web.guard import token_for
from longdive.core.errors import UsageError
from longdive.core.settings import Settings
from longdive.core.text import cause_of, one_line

DEFAULT_PORT = 8765


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Signals are the caller's."""
        return nullcontext()


@asynccontextmanager
async def web_app(client: Client, host: str = "127.0.0.1", port: int = DEFAULT_PORT) -> AsyncIterator[str]:
    """Serves the app, with a worker, for as long as the block runs. Gives its URL; port 0 takes a free one."""
    config, feeds = client.config, Feeds()
    app = create_app(client, feeds, token_for(config, host))
    # The operator's flags are defaults. As flags, they would undo a run's own choices at each resume.
    client.config = client.session.config = replace(config, ambient=config.settings, flags=Settings())
    with listen(host, port) as listener:
        async with client.serving(), http_server(app, listener) as url:
            try:
                yield url
            finally:
                feeds.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError, UnicodeError) as error:
        cause = cause_of(error).partition(" (")[0]
        raise UsageError(
            one_line(f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port.")
        ) from None


@asynccontextmanager
async def http_server(app: ASGIApp, listener: socket.socket) -> AsyncIterator[str]:
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", server_header=False, timeout_graceful_shutdown=2
    )
    # Without this, a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server, (host, port, *_) = _Server(config), listener.getsockname()
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        server.should_exit = True
        await serving
