"""Keeping page requests off private networks.

Search results and pages choose the URLs, so a name is never trusted: it is resolved once, its addresses are
checked, and the connection goes to one of those very addresses.
"""

import asyncio
import socket
import ssl
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, ip_address, ip_network
from urllib.parse import urlsplit

import httpcore2
import httpx2

from longdive.core.errors import PageUnreachable, PrivateHost

_GLOBAL_UNICAST = ip_network("2000::/3")
_CARRIES_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
# Special ranges that some Python versions call global, and Azure's host agent.
_SPECIAL = tuple(
    map(
        ip_network,
        ["192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16", "3fff::/20"],
    )
)


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if any(ip in network for network in _CARRIES_IPV4):
        ip = IPv4Address(ip.packed[-4:])
    if ip.version == 6 and ip not in _GLOBAL_UNICAST:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _SPECIAL)


def is_allowed(url: httpx2.URL, allow_hosts: Sequence[str]) -> bool:
    """An entry is a host, for all its ports, or `host:port`."""
    host, port = url.host.rstrip("."), url.port or (443 if url.scheme == "https" else 80)
    for entry in allow_hosts:
        if entry.lower() == host:  # Also an IPv6 address without brackets.
            return True
        try:
            parts = urlsplit(entry if "://" in entry else f"//{entry}")
            if (parts.hostname or "").rstrip(".") == host and parts.port in (None, port):
                return True
        except ValueError:
            continue
    return False


class Transport(httpx2.AsyncHTTPTransport):
    """A pool of connections. It uses no proxy, which would hide the address that is reached."""

    def __init__(self, tls: ssl.SSLContext, *, public_only: bool) -> None:
        # httpx2 has no argument for a network backend. Its own pool is never built, so if it stops using
        # this one, requests fail instead of going unguarded.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=tls,
            max_connections=200,
            max_keepalive_connections=20,
            keepalive_expiry=5,
            network_backend=_PublicNetwork() if public_only else None,
        )


class _PublicNetwork(httpcore2.AsyncNetworkBackend):
    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        addresses = await _resolve(host, port)
        if not all(map(is_public, addresses)):
            raise PrivateHost(f"{host} is a private address; to read it, add it to allow_hosts")
        # IPv4 first, since a broken IPv6 route is the commoner fault.
        *others, last = sorted(addresses, key=lambda address: ":" in address)
        network = httpcore2.AnyIOBackend()
        for address in others:
            try:
                return await network.connect_tcp(address, port, timeout and timeout / 2)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return await network.connect_tcp(last, port, timeout)


async def _resolve(host: str, port: int) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise PageUnreachable(f"the host {host} was not found") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
