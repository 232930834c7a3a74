"""Downloading a page within the limits and its site's rules."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext
from dataclasses import dataclass
from http.client import responses
from typing import NamedTuple

import httpx2
from cachetools import LRUCache
from protego import Protego

from longdive.adapters.connection_faults import connection_fault
from longdive.adapters.documents.formats import can_read
from longdive.adapters.pages.limits import PageLimits
from longdive.adapters.pages.network_guard import Transport, is_allowed
from longdive.adapters.rate_limits import Pacer
from longdive.adapters.tls import tls_context
from longdive.core.errors import PageExcluded, PageGone, PageUnreachable, StepFailed
from longdive.core.sources.filters import EXCLUDED

ROBOT_NAME = "Longdive"
_HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; {ROBOT_NAME}; research assistant)",
    "Accept": "text/html, application/xhtml+xml, application/pdf;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
}
_VALIDATORS = {"If-None-Match": "etag", "If-Modified-Since": "last-modified"}
_ROBOTS_BYTES = 512_000  # RFC 9309 lets a reader stop here.
_ROBOTS_SECONDS = 3600
_MAX_SITES = 1000

Excluded = Callable[[str], bool] | None  # Whether an address must not be asked for.


class Download(NamedTuple):
    url: str
    content_type: str
    body: bytes
    validators: dict[str, str] = {}
    unchanged: bool = False


@dataclass
class _Site:
    pacer: Pacer
    asking: asyncio.Lock
    rules: Protego | None = None
    expires: float = 0.0
    failure: Exception | None = None  # Of the last request for robots.txt.


class Fetcher:
    def __init__(self, limits: PageLimits) -> None:
        self._limits = limits
        tls = tls_context()
        # Two pools: a connection opened for a run that allows a host must not serve one that does not.
        self._guarded = Transport(tls, public_only=True)
        self._trusted = Transport(tls, public_only=False)
        self._timeouts = httpx2.Timeout(None, connect=limits.connect_seconds).as_dict()
        self._sites: LRUCache[tuple[str, bytes, bool], _Site] = LRUCache(_MAX_SITES)

    async def fetch(
        self,
        url: str,
        allow_hosts: Sequence[str],
        validators: Mapping[str, str] = {},
        excluded: Excluded = None,
    ) -> Download:
        try:
            async with asyncio.timeout(self._limits.total_seconds):
                return await self._page(httpx2.URL(url.strip()), allow_hosts, validators, excluded)
        except TimeoutError:
            raise StepFailed(f"it did not arrive within {self._limits.total_seconds:g} s") from None
        except (httpx2.InvalidURL, UnicodeError):
            raise StepFailed("its URL is not valid") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, ssl.SSLError) as error:
            if (fault := connection_fault(error, proxy_variable="")) and fault.lasts:
                raise PageUnreachable(fault.cause, fix=fault.fix) from None
            raise PageUnreachable("could not connect to its host") from None
        except httpx2.DecodingError:
            raise StepFailed("its compressed body is damaged") from None
        except (httpx2.HTTPError, OSError):
            raise StepFailed("the connection broke") from None

    async def aclose(self) -> None:
        await self._guarded.aclose()
        await self._trusted.aclose()

    async def _page(
        self, url: httpx2.URL, allow_hosts: Sequence[str], validators: Mapping[str, str], excluded: Excluded
    ) -> Download:
        async with self._follow(
            url, allow_hosts, obey_robots=True, validators=validators, excluded=excluded
        ) as response:
            if validators and response.status_code == 304:
                return Download(str(response.url), "", b"", unchanged=True)
            if not response.is_success:
                raise (PageGone if response.status_code in (404, 410) else StepFailed)(
                    f"HTTP {response.status_code} {responses.get(response.status_code, '')}".strip()
                )
            content_type = response.headers.get("content-type", "")
            if not can_read(content_type):
                raise StepFailed(f"its type, {content_type.partition(';')[0][:60]!r}, cannot be read")
            most = self._limits.max_bytes
            too_large = StepFailed(f"it is larger than {most / 1_000_000:g} MB")
            if int(response.headers.get("content-length", "0").partition(",")[0]) > most:
                raise too_large
            body = await _body(response, most)
            if max(len(body), response.num_bytes_downloaded) > most:
                raise too_large
            sent = {name: response.headers.get(header, "") for name, header in _VALIDATORS.items()}
            usable = {name: value for name, value in sent.items() if value.isascii() and 0 < len(value) < 500}
            return Download(str(response.url), content_type, body, usable)

    @asynccontextmanager
    async def _follow(
        self,
        url: httpx2.URL,
        allow_hosts: Sequence[str],
        *,
        obey_robots: bool,
        validators: Mapping[str, str] = {},
        excluded: Excluded = None,
    ) -> AsyncIterator[httpx2.Response]:
        """The response at the end of the redirects, with every hop checked like the first."""
        for _ in range(self._limits.max_redirects + 1):
            if url.scheme not in ("http", "https") or not url.host:
                raise StepFailed("only http and https URLs are read")
            if "%" in url.host or not 0 <= (url.port or 0) <= 65535:
                raise httpx2.InvalidURL("host or port")
            url = url.copy_with(fragment=None, userinfo=b"") if url.fragment or url.userinfo else url
            if excluded and excluded(str(url)):
                raise PageExcluded(EXCLUDED)
            trusted = is_allowed(url, allow_hosts)
            turn = await self._ask_robots(url, trusted, allow_hosts) if obey_robots else nullcontext()
            # Validators belong to the first URL. Behind a redirect, a 304 could be about another page.
            headers, validators = {**_HEADERS, **validators}, {}
            request = httpx2.Request("GET", url, headers=headers, extensions={"timeout": self._timeouts})
            transport = self._trusted if trusted else self._guarded
            async with turn, aclosing(await transport.handle_async_request(request)) as response:
                response.request = request
                if not response.has_redirect_location:
                    yield response
                    return
                url = url.join(response.headers["location"])
        raise StepFailed(f"it redirects more than {self._limits.max_redirects} times")

    async def _ask_robots(
        self, url: httpx2.URL, trusted: bool, allow_hosts: Sequence[str]
    ) -> AbstractAsyncContextManager[None]:
        """Refuses what robots.txt forbids; otherwise gives the turn to wait for."""
        new = _Site(Pacer(self._limits.requests_per_host), asyncio.Lock())
        site = self._sites.setdefault((url.scheme, url.netloc, trusted), new)
        earlier_failure = site.failure
        async with site.asking:
            if site.failure and site.failure is not earlier_failure:
                raise site.failure  # Pages that queued behind a dead host do not each wait for it again.
            if site.rules is None or time.monotonic() > site.expires:
                try:
                    site.rules = await self._robots(url, allow_hosts)
                except (StepFailed, httpx2.HTTPError) as error:
                    site.failure = error
                    raise
                site.expires = time.monotonic() + _ROBOTS_SECONDS
        if not site.rules.can_fetch(str(url), ROBOT_NAME):
            raise StepFailed("the site's robots.txt forbids reading it")
        if trusted:
            return nullcontext()
        asked = min(site.rules.crawl_delay(ROBOT_NAME) or 0, self._limits.max_gap_seconds)
        return site.pacer.turn(max(self._limits.gap_seconds, asked))

    async def _robots(self, url: httpx2.URL, allow_hosts: Sequence[str]) -> Protego:
        """As RFC 9309 has it: a 4xx allows everything, and a 5xx nothing."""
        async with self._follow(url.join("/robots.txt"), allow_hosts, obey_robots=False) as response:
            if response.is_server_error:
                raise StepFailed(f"the site's robots.txt answers HTTP {response.status_code}")
            body = await _body(response, _ROBOTS_BYTES) if response.is_success else b""
        return await asyncio.to_thread(Protego.parse, body[:_ROBOTS_BYTES].decode("utf-8-sig", "replace"))


async def _body(response: httpx2.Response, most: int) -> bytes:
    """Stops soon after `most` bytes, sent or decompressed."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if max(len(body), response.num_bytes_downloaded) > most:
            break
    return bytes(body)
