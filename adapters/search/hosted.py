"""Search that a model provider hosts. Only its URLs are used: the pages are read like any others."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel

from longdive.adapters.llm.exchange import exchange
from longdive.adapters.llm.protocol import Api, ApiProtocol
from longdive.adapters.llm.providers import PROVIDERS
from longdive.adapters.search.service import Service
from longdive.core.errors import CallLost, CallTimedOut, RequestRejected, TransientError, UserActionRequired
from longdive.core.evidence import Hit
from longdive.core.llm.types import ModelRequest
from longdive.core.settings import Settings

# The provider decides how much it reads, so this is a generous estimate and no limit.
INPUT_TOKENS = 40_000
OUTPUT_TOKENS = 2_000
INSTRUCTIONS = "Search the web once for the user's query, exactly as given. Then reply with the word: done."


class HostedResults(BaseModel):
    """What one request found, and what is billed for it whether or not it found anything."""

    hits: list[Hit] = []
    searches: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    failure: str = ""


class HostedSearch(Service, ABC):
    provider: ClassVar[str]
    api: ClassVar[Api]
    timeout_seconds = 120  # Of silence.

    def __init__(self, environment: Mapping[str, str]) -> None:
        super().__init__(environment)
        self._protocol: ApiProtocol | None = None
        self._connecting = asyncio.Lock()

    async def aclose(self) -> None:
        await super().aclose()
        if self._protocol:
            await self._protocol.aclose()

    @property
    def model(self) -> str:
        return PROVIDERS[self.provider].cheap_model

    @abstractmethod
    async def find(self, query: str, settings: Settings) -> HostedResults: ...

    async def search(self, query: str, settings: Settings) -> list[Hit]:
        if (found := await self.find(query, settings)).failure:
            raise TransientError(found.failure)
        return found.hits

    async def call(self, body: dict[str, Any]) -> Any:
        """The reply in its plain form. It goes where the model calls go, so that the key goes nowhere else."""
        async with self._connecting:
            if not self._protocol:
                endpoint = PROVIDERS[self.provider].endpoint(self.environment)
                self._protocol = await asyncio.to_thread(self.api.protocol, endpoint, self.api)
        limits = ModelRequest(
            model=self.model,
            system="",
            prompt="",
            max_output_tokens=OUTPUT_TOKENS,
            timeout_seconds=self.timeout_seconds,
        )
        endpoint = self._protocol.endpoint
        for streams in True, False:
            try:
                got = await exchange(self._protocol, body | {"stream": streams}, limits)
            except CallTimedOut:
                raise CallLost(f"{self.name} was silent for {self.timeout_seconds:g} s.") from None
            if not got.is_error:
                return got.body
            if not isinstance(error := got.failure(endpoint, self.model), RequestRejected):
                break
        if isinstance(error, UserActionRequired) and (
            error.need == "model" or self.url_variable in str(error)
        ):
            cause = f"{endpoint.label} offers no web search with {self.model} (HTTP {got.status})"
            raise UserActionRequired(
                f"{cause}. Check {self.url_variable}, or choose another --search-api.", need="setup"
            )
        raise error
