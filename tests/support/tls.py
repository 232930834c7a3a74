"""Servers on loopback with certificates of a private authority."""

import ssl
from functools import cache

import pytest
import trustme

from longdive.adapters.tls import tls_context
from tests.support.loopback import Loopback


@cache
def authority():
    return trustme.CA()


def behind_tls(server: Loopback, host="127.0.0.1", **validity):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority().issue_cert(host, **validity).configure_cert(context)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http:", "https:")
    return server


@pytest.fixture
def trust(monkeypatch, tmp_path):
    """Call it to do what the message says, as in a new process."""

    def export(pem=None):
        (file := tmp_path / "authority.pem").write_bytes(pem or authority().cert_pem.bytes())
        monkeypatch.setenv("SSL_CERT_FILE", str(file))
        tls_context.cache_clear()

    yield export
    tls_context.cache_clear()
