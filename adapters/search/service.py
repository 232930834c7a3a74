"""What the backends that speak JSON over HTTP share."""

import asyncio
from collections.abc import Mapping
from typing import Any, ClassVar

import httpx2

from longdive.adapters.tls import tls_context
from longdive.core.errors import LocalError, LongdiveError, NeedsUser, PassingError

TIMEOUT_SECONDS = 20


class JsonService:
    """Sorts failures into their kinds. No message repeats a URL or a body, since either may hold a key."""

    name: ClassVar[str]

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
        tls = tls_context()
        try:
            self._client = httpx2.AsyncClient(timeout=TIMEOUT_SECONDS, follow_redirects=True, verify=tls)
        except (ImportError, ValueError, httpx2.InvalidURL):
            fix = "make HTTP_PROXY, HTTPS_PROXY and ALL_PROXY http URLs, or unset them"
            raise NeedsUser(f"{self.name} cannot use the proxy that is set; {fix}.", need="setup") from None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def request(self, method: str, url: httpx2.URL, **arguments: Any) -> dict[str, Any]:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                response = await self._client.request(method, url, **arguments)
        except (TimeoutError, httpx2.TimeoutException):
            raise PassingError(f"{self.name} did not answer within {TIMEOUT_SECONDS} s.") from None
        except httpx2.InvalidURL:
            raise LocalError(f"The query is too long for {self.name}.") from None
        except httpx2.HTTPError as error:
            raise PassingError(f"{self.name} could not be reached ({type(error).__name__}).") from None
        if not response.is_success:
            raise self.failure(response)
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise self.failure(response)
        return reply

    def failure(self, response: httpx2.Response) -> LongdiveError:
        """A backend overrides this for the replies that mean something else at its service."""
        status = response.status_code
        answer = f"{self.name} answered HTTP {status}"
        if response.is_success:
            return PassingError(f"{self.name} sent a reply that is not a JSON object.")
        if status in (408, 429) or response.is_server_error:
            wait = response.headers.get("retry-after", "")
            return PassingError(f"{answer}.", retry_after_seconds=float(wait) if wait.isdecimal() else None)
        if status in (401, 403):
            return NeedsUser(f"{answer}; check its key.", need="key")
        if status == 402:
            return NeedsUser(f"{answer}; add credit to the account.", need="credit")
        return LocalError(f"{answer} to this query.")
