"""What an HTTP client loads before its first request."""

import ssl
from functools import cache

import anyio
import httpx2


@cache
def tls_context() -> ssl.SSLContext:
    """Shared by the clients of a process, since reading the system's certificates is slow. It blocks."""
    anyio.get_available_backends()  # Otherwise the first request imports one, on the event loop.
    return httpx2.create_ssl_context()
