"""The HTTP client under an SDK. It decides what is sent besides the body, and by which way."""

import ssl
from collections.abc import Callable
from functools import cache
from urllib.parse import urlsplit

import anyio
import httpx2

from longdive.adapters.connection_faults import is_this_machine
from longdive.adapters.llm.protocol import Endpoint
from longdive.adapters.tls import tls_context

# The SDKs add headers from the process's environment, whichever provider they are calling.
_KEPT_HEADERS = (
    *("accept", "accept-encoding", "content-type", "user-agent", "anthropic-version"),
    "x-stainless-raw-response",  # An SDK reads it back, to know that it must leave the response unread.
)
# Otherwise the first request imports one, on the event loop. Each call would look for a missing one again.
_load_backends = cache(anyio.get_available_backends)


def http_client(endpoint: Endpoint, sdk_default: Callable[..., httpx2.AsyncClient]) -> httpx2.AsyncClient:
    async def set_headers(request: httpx2.Request) -> None:
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        framing = {"Host": request.url.netloc.decode(), "Content-Length": str(len(request.content))}
        if request.url.scheme == "http":
            # llama.cpp drops a connection after a stream, which would lose the next call. A new one is cheap.
            framing["Connection"] = "close"
        request.headers = httpx2.Headers(framing | kept)
        request.headers.update(endpoint.signer(request))
        request.headers.update(endpoint.headers)

    _load_backends()
    hooks, parts = {"request": [set_headers]}, urlsplit(endpoint.url)
    if not is_this_machine(parts.hostname or ""):
        return sdk_default(verify=tls_context(), follow_redirects=False, event_hooks=hooks)
    # No proxy gets what is meant for this machine, and plain HTTP need not wait for certificates to load.
    verify = tls_context() if parts.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx2.AsyncClient(verify=verify, trust_env=False, event_hooks=hooks)
