"""DuckDuckGo, and the engines that stand in for it, through `ddgs`. It needs no key."""

import asyncio
import time
from collections.abc import Mapping

from ddgs.ddgs import DDGS
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.exceptions import DDGSException
from primp import BuilderError

from longdive.adapters.connection_faults import connection_failure, proxy_variable_for
from longdive.adapters.rate_limits import Pacer
from longdive.adapters.search.backend import count_to_ask, with_sites
from longdive.core.errors import LongdiveError, TransientError, UserActionRequired
from longdive.core.evidence import Hit
from longdive.core.settings import Settings
from longdive.core.urls import is_web_url

# Tried in turn. Left to choose, ddgs would ask encyclopedias first.
ENGINES = ("duckduckgo", "brave,mojeek,startpage,yahoo")
GAP_SECONDS = 1.0
REST_SECONDS = 15.0
TIMEOUT_SECONDS = 8
# A query that any working engine has results for.
_CONTROL_QUERY = "wikipedia"


class DuckDuckGo:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._proxy = environment.get("DDGS_PROXY")
        self._base_url = environment.get("DUCKDUCKGO_BASE_URL", "").strip().rstrip("/")
        self._pacer = Pacer(at_once=3)
        self._rest_until = 0.0

    async def search(self, query: str, settings: Settings) -> list[Hit]:
        query, count = with_sites(query, settings), count_to_ask(settings)
        if hits := await self._ask(query, count):
            return hits
        # Throttling looks the same as finding nothing.
        if await self._ask(_CONTROL_QUERY, 1):
            # The throttling may have ended between the two.
            return await self._ask(query, count)
        self._rest_until = time.monotonic() + REST_SECONDS
        raise _unavailable(REST_SECONDS)

    async def aclose(self) -> None:
        """Each search has its own client, so nothing stays open."""

    async def _ask(self, query: str, count: int) -> list[Hit]:
        self._refuse_while_resting()
        async with self._pacer.turn(GAP_SECONDS):
            self._refuse_while_resting()
            return await asyncio.to_thread(self._ask_engines, query, count)

    def _refuse_while_resting(self) -> None:
        """More requests would only make the throttling last longer."""
        if (seconds := self._rest_until - time.monotonic()) > 0:
            raise _unavailable(seconds)

    def _ask_engines(self, query: str, count: int) -> list[Hit]:
        failures: list[LongdiveError | None] = []
        for engines in ENGINES[:1] if self._base_url else ENGINES:
            try:
                results = self._results(query, count, engines)
            except DDGSException as error:
                failures.append(self._not_connected(error))
                continue
            except BuilderError:
                fix = "set DDGS_PROXY to a URL such as http://localhost:3128, or unset it"
                raise UserActionRequired(
                    f"DuckDuckGo's client could not be set up; {fix}.", need="setup"
                ) from None
            return [
                Hit(url=result.get("href", ""), title=result.get("title", ""), snippet=result.get("body", ""))
                for result in results
            ]
        if all(failures):  # While any engine can be reached, no result is a matter of throttling.
            raise next(filter(None, failures))
        return []

    def _not_connected(self, error: DDGSException) -> LongdiveError | None:
        proxy = "DDGS_PROXY" if self._proxy else proxy_variable_for(self._base_url or Duckduckgo.search_url)
        fix = "Check the network" + (" and DUCKDUCKGO_BASE_URL." if self._base_url else ".")
        return connection_failure(error, "DuckDuckGo", fix, proxy_variable=proxy)

    def _results(self, query: str, count: int, engines: str) -> list[dict[str, str]]:
        if not self._base_url:
            return DDGS(self._proxy, TIMEOUT_SECONDS).text(query, max_results=count, backend=engines)
        if not is_web_url(self._base_url):
            raise UserActionRequired(
                "DUCKDUCKGO_BASE_URL is not an http or https URL; fix or unset it.", need="setup"
            )
        # A user who names an address wants queries to go there alone.
        engine = Duckduckgo(self._proxy, TIMEOUT_SECONDS)
        vars(engine)["search_url"] = f"{self._base_url}/html/"
        return [vars(result) for result in engine.search(query) or []]


def _unavailable(seconds: float) -> TransientError:
    return TransientError(
        "DuckDuckGo is throttling searches or cannot be reached.", retry_after_seconds=seconds
    )
