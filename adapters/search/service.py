"""What the backends that speak HTTP share."""

import asyncio
import html
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any, ClassVar

import httpx2

from longdive.adapters.connection_faults import connection_failure
from longdive.adapters.documents.builder import stated_date
from longdive.adapters.retry_after import retry_after_seconds
from longdive.adapters.tls import NOT_PROXIED, tls_context
from longdive.core.errors import CallLost, LongdiveError, StepFailed, TransientError, UserActionRequired
from longdive.core.evidence import Hit
from longdive.core.heartbeat import heartbeat
from longdive.core.urls import is_web_url


class Service:
    """Sorts failures into their kinds. No message repeats a URL or a body, since either may hold a key."""

    name: ClassVar[str]
    base_url: ClassVar[str] = ""
    url_variable: ClassVar[str]
    key_variable: ClassVar[str] = ""
    no_credit: ClassVar[str] = ""  # A pattern for the body of an error that means the quota is used up.
    timeout_seconds: ClassVar[float] = 20

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        contact = re.sub(r"[^ -~]", "", environment.get("SEARCH_CONTACT", "")).strip() or "research assistant"
        try:
            self._client = httpx2.AsyncClient(
                # Connecting gives up first, so that an unreachable host is not taken for a slow one.
                timeout=httpx2.Timeout(None, connect=min(10, self.timeout_seconds / 2)),
                follow_redirects=not self.key_variable,  # A redirect would take the key to another host.
                verify=tls_context(),
                mounts=NOT_PROXIED,
                headers={"User-Agent": f"Longdive/{version('longdive')} ({contact})"},
            )
        except (ImportError, ValueError, httpx2.InvalidURL):
            fix = "make HTTP_PROXY, HTTPS_PROXY and ALL_PROXY http URLs, or unset them"
            raise UserActionRequired(
                f"{self.name} cannot use the proxy that is set; {fix}.", need="setup"
            ) from None

    async def aclose(self) -> None:
        await self._client.aclose()

    def url(self, path: str, default: str = "") -> httpx2.URL:
        base = self.environment.get(self.url_variable, "").strip() or default or self.base_url
        with suppress(httpx2.InvalidURL):
            if is_web_url(base) and ((url := httpx2.URL(base)).port or 0) <= 65535:
                return url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path)
        fault = "is not an http or https URL" if base else "is not set"
        example = default or self.base_url or "http://localhost:8080"
        raise UserActionRequired(
            f"{self.url_variable} {fault}; set it to an address like {example}.", need="setup"
        )

    def key(self) -> str:
        if not (key := self.environment.get(self.key_variable, "").strip()):
            raise UserActionRequired(f"There is no key for {self.name}. Set {self.key_variable}.", need="key")
        if not (key.isascii() and key.isprintable()):
            raise UserActionRequired(
                f"{self.key_variable} holds characters that no key has. Set it anew.", need="key"
            )
        return key

    async def send(self, method: str, url: httpx2.URL, **arguments: Any) -> httpx2.Response:
        try:
            heartbeat(self.timeout_seconds)
            async with asyncio.timeout(self.timeout_seconds):
                response = await self._client.request(method, url, **arguments)
        except TimeoutError:
            raise CallLost(f"{self.name} did not answer within {self.timeout_seconds:g} s.") from None
        except httpx2.InvalidURL:
            raise StepFailed(f"The query is too long for {self.name}.") from None
        except httpx2.HTTPError as error:
            raise connection_failure(
                error, self.name, f"Check the network and {self.url_variable}."
            ) or CallLost(
                f"The connection to {self.name} broke before the reply ({type(error).__name__})."
            ) from None
        if not response.is_success:
            raise self.failure(response)
        return response

    async def request(self, method: str, url: httpx2.URL, **arguments: Any) -> dict[str, Any]:
        """The JSON object that the service answers with."""
        response = await self.send(method, url, **arguments)
        try:
            reply = response.json()
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise self.failure(response)
        return reply

    async def post(self, path: str, headers: Mapping[str, str], body: Mapping[str, Any]) -> dict[str, Any]:
        """Leaves out the fields that are empty, such as a filter that the run does not have."""
        filled = {name: value for name, value in body.items() if value}
        return await self.request("POST", self.url(path), headers=headers, json=filled)

    def results(self, reply: object, *path: str) -> list[dict[str, Any]]:
        """The list at this path. A reply without it is a fault, never an empty result."""
        if not isinstance(found := at(reply, *path), list):
            raise CallLost(f"{self.name} sent a reply without a list of results.")
        return objects(found)

    def failure(self, response: httpx2.Response) -> LongdiveError:
        """A backend overrides this for the replies that mean something else at its service."""
        status = response.status_code
        answer = f"{self.name} answered HTTP {status}"
        if status == 407:  # Over plain HTTP, the proxy's answer comes as the service's.
            return UserActionRequired(
                f"{self.name} cannot be reached: its proxy wants a login. Check HTTP_PROXY.", need="setup"
            )
        if response.is_success:
            return CallLost(f"{self.name} sent a reply that is not a JSON object.")
        if status == 402 or (self.no_credit and re.search(self.no_credit, response.text, re.IGNORECASE)):
            return self.out_of_credit(status)
        if status in (408, 429) or response.is_server_error or (status == 403 and not self.key_variable):
            return self.throttled(response)
        if status in (401, 403) and self.key_variable:
            return UserActionRequired(f"{answer}; check {self.key_variable}.", need="key")
        if status in (401, 404, 405) or status < 400:
            return UserActionRequired(f"{answer}; check {self.url_variable}.", need="setup")
        return StepFailed(f"{answer} to this query.")

    def throttled(self, response: httpx2.Response) -> TransientError:
        # A gateway's error does not prove that the search was not made, and billed.
        may_be_billed = response.is_server_error and response.status_code not in (503, 529)
        return (CallLost if may_be_billed else TransientError)(
            f"{self.name} answered HTTP {response.status_code}.",
            retry_after_seconds=retry_after_seconds(response.headers),
        )

    def out_of_credit(self, status: int) -> UserActionRequired:
        fix = "Add some, or choose another --search-api"
        return UserActionRequired(
            f"{self.name} has no credit or quota left (HTTP {status}). {fix}.", need="credit"
        )


def at(value: Any, *path: str) -> Any:
    """None where a service leaves a part out, or sends something else in its place."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *path: str) -> str:
    return found if isinstance(found := at(value, *path), str) else ""


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def hit_from(result: dict[str, Any], *, snippet: str = "", published: str) -> Hit:
    """Services agree on `url` and `title`. The arguments are their names for the other fields."""
    return Hit(
        url=text(result, "url"),
        title=text(result, "title"),
        snippet=text(result, snippet),
        published=stated_date(text(result, published)),
    )


def without_markup(marked: str) -> str:
    return html.unescape(re.sub(r"</?(?:b|i|em|strong|span|sub|sup|scp)\b[^<>]*>", "", marked))
