"""A SearXNG instance, at `SEARXNG_URL`."""

import re
from contextlib import suppress

import httpx2

from longdive.adapters.documents.draft import stated_date
from longdive.adapters.search.service import JsonService
from longdive.core.errors import LongdiveError, NeedsUser, PassingError
from longdive.core.evidence import Hit
from longdive.core.settings import Settings
from longdive.core.urls import is_web_url

# These words would choose an engine or a language, or redirect to another site.
_COMMAND = re.compile(r"(?<!\S)[!:]+(?=\w)|(?<!\S)!!(?!\S)")
# A query that any working engine has results for.
_CONTROL_QUERY = "wikipedia"


class SearXNG(JsonService):
    name = "SearXNG"

    async def search(self, query: str, settings: Settings) -> list[Hit]:
        hits, engines_failed = await self._ask(_COMMAND.sub("", query))
        # The reply names the engines that failed but not those that worked, and most instances always have
        # one that fails.
        if not hits and engines_failed and not (await self._ask(_CONTROL_QUERY))[0]:
            raise PassingError("SearXNG's engines are not responding.")
        return hits

    async def _ask(self, query: str) -> tuple[list[Hit], bool]:
        url = self._endpoint()
        login = (url.username, url.password) if url.userinfo else None  # Apart from the URL, which is logged.
        params = {"q": query, "format": "json"}
        reply = await self.request("GET", url.copy_with(userinfo=b""), params=params, auth=login)
        if not isinstance(results := reply.get("results"), list):
            raise PassingError("SearXNG sent a reply without a list of results.")
        hits = [
            Hit(
                url=str(result.get("url") or ""),
                title=str(result.get("title") or ""),
                snippet=str(result.get("content") or ""),
                published=stated_date(str(result.get("publishedDate") or "")),
            )
            for result in results
            if isinstance(result, dict)
        ]
        return hits, bool(reply.get("unresponsive_engines"))

    def _endpoint(self) -> httpx2.URL:
        base = self.environment.get("SEARXNG_URL", "").strip()
        with suppress(httpx2.InvalidURL):
            if is_web_url(base) and ((url := httpx2.URL(base)).port or 0) <= 65535:
                return url.copy_with(path=url.path.rstrip("/").removesuffix("/search") + "/search")
        fault = "is not an http or https URL" if base else "is not set"
        raise NeedsUser(
            f"SEARXNG_URL {fault}; set it to your instance, such as http://localhost:8080.", need="setup"
        )

    def failure(self, response: httpx2.Response) -> LongdiveError:
        status = response.status_code
        if status == 403:
            fix = "add json to search.formats in its settings.yml"
            return NeedsUser(f"SearXNG refuses to answer in JSON; {fix}.", need="setup")
        if status == 401:
            return NeedsUser("SearXNG wants a login; put user:password@ in SEARXNG_URL.", need="key")
        if status in (404, 405) or (
            response.is_success and "html" in response.headers.get("content-type", "")
        ):
            return NeedsUser("SEARXNG_URL does not lead to SearXNG's JSON API; check it.", need="setup")
        return super().failure(response)
