"""DuckDuckGo, and the engines that stand in for it, through `ddgs`. It needs no key."""

import asyncio
import time
from collections.abc import Mapping

from ddgs.ddgs import DDGS
from ddgs.exceptions import DDGSException
from primp import BuilderError

from longdive.adapters.pacing import Pacer
from longdive.core.errors import NeedsUser, PassingError
from longdive.core.evidence import Hit
from longdive.core.settings import Settings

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
        self._pacer = Pacer(at_once=3)
        self._rest_until = 0.0

    async def search(self, query: str, settings: Settings) -> list[Hit]:
        if hits := await self._ask(query, settings.max_results):
            return hits
        # Throttling looks the same as finding nothing.
        if await self._ask(_CONTROL_QUERY, 1):
            # The throttling may have ended between the two.
            return await self._ask(query, settings.max_results)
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
        for engines in ENGINES:
            try:
                results = DDGS(self._proxy, TIMEOUT_SECONDS).text(query, max_results=count, backend=engines)
            except DDGSException:
                continue
            except BuilderError:
                fix = "set DDGS_PROXY to a URL such as http://localhost:3128, or unset it"
                raise NeedsUser(f"DuckDuckGo's client could not be set up; {fix}.", need="setup") from None
            return [
                Hit(url=result.get("href", ""), title=result.get("title", ""), snippet=result.get("body", ""))
                for result in results
            ]
        return []


def _unavailable(seconds: float) -> PassingError:
    return PassingError(
        "DuckDuckGo is throttling searches or cannot be reached.", retry_after_seconds=seconds
    )
