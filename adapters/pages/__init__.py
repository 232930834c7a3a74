"""Reading the web."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from longdive.adapters.documents import read_document
from longdive.adapters.pages.limits import Limits
from longdive.core.errors import LocalError
from longdive.core.evidence import Snapshot

if TYPE_CHECKING:
    from longdive.adapters.pages.fetcher import Fetcher

__all__ = ["Limits", "Pages"]


class Pages:
    """One for each worker, so that its runs share connections, robots.txt rules and each host's pace."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits or Limits()
        self._fetcher: Fetcher | None = None

    async def read(self, url: str, *, allow_hosts: Sequence[str]) -> Snapshot:
        """The page under the URL that its redirects end at. A `LocalError` says why it could not be read."""
        if self._fetcher is None:
            module = await asyncio.to_thread(import_module, f"{__name__}.fetcher")
            self._fetcher = self._fetcher or module.Fetcher(self._limits)
        page = await self._fetcher.fetch(url, allow_hosts)
        snapshots = await asyncio.to_thread(
            read_document, page.body, page.url, content_type=page.content_type
        )
        if len(snapshots) > 1:
            raise LocalError("it is a collection of records, not a page")
        return snapshots[0]

    async def aclose(self) -> None:
        if self._fetcher is not None:
            await self._fetcher.aclose()
