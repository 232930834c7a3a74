"""What an HTTP client loads before its first request."""

import os
import ssl
from functools import cache

import anyio
import httpx2

from longdive.core.errors import UserActionRequired

# As a client's `mounts`: no proxy gets what is meant for this machine.
NOT_PROXIED = dict.fromkeys(f"all://{host}" for host in ("*localhost", "127.0.0.0/8", "0.0.0.0", "[::1]"))


@cache
def tls_context() -> ssl.SSLContext:
    """Shared by the clients of a process, since reading the system's certificates is slow. It blocks."""
    anyio.get_available_backends()  # Otherwise the first request imports one, on the event loop.
    return new_tls_context()


def new_tls_context() -> ssl.SSLContext:
    """The user's authorities add to the system's, so that trusting a gateway does not cost the rest of the web."""
    context = httpx2.create_ssl_context(trust_env=False)
    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
    try:
        if file or folder:
            context.load_verify_locations(file, folder)
    except OSError as error:
        fault = "holds no certificate" if isinstance(error, ssl.SSLError) else "cannot be read"
        raise UserActionRequired(
            f"SSL_CERT_FILE is {file}, which {fault}. Set it to a PEM file, or unset it.", need="setup"
        ) from None
    return context
