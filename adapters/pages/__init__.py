"""Reading the web."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from longdive.adapters.documents.formats import HTML
from longdive.adapters.documents.parsing import WEB_FILE, WEB_PAGE, start_parsing
from longdive.adapters.pages.limits import PageLimits
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Snapshot, Unread
from longdive.core.privacy import has_credentials, mark_page, without_credentials

if TYPE_CHECKING:
    from longdive.adapters.pages.fetcher import Download, Fetcher


class Pages:
    """One for each worker, so that its runs share connections, robots.txt rules and each host's pace."""

    def __init__(self, limits: PageLimits | None = None) -> None:
        self._limits = limits or PageLimits()
        self._fetcher: Fetcher | None = None
        self._loading = threading.Lock()
        # A file can take minutes, so half of the parsers are kept for pages.
        self._file_turns = asyncio.Semaphore(WEB_FILE.children // 2)

    async def read(
        self,
        url: str,
        *,
        allow_hosts: Sequence[str],
        known: Snapshot | None = None,
        excluded: Callable[[str], bool] | None = None,
    ) -> Snapshot:
        """The page under the URL that its redirects end at. A `StepFailed` says why it could not be read.

        With `known`, the request is conditional, and that snapshot is returned if the page has not changed.
        An address that is `excluded` is never asked for, wherever among the redirects it comes.
        """
        fetcher = self._fetcher or await asyncio.to_thread(self.load)
        page = await fetcher.fetch(url, allow_hosts, known.validators if known else {}, excluded)
        if known and page.unchanged:
            return known
        snapshots = await self._parse(page)
        # A message comes before its attachments, which have bytes of their own.
        if sum(other.content_hash == snapshots[0].content_hash for other in snapshots) > 1:
            raise StepFailed("it is a collection of records, not a page")
        attached = [Unread(reason=f"its attachment {other.title} was not read") for other in snapshots[1:]]
        changes = {"validators": page.validators, "unread": [*snapshots[0].unread, *attached]}
        read = snapshots[0].model_copy(update=changes)
        return mark_page(read, url, allow_hosts, private=has_credentials(page.url))

    async def _parse(self, page: "Download") -> list[Document]:
        is_page = page.content_type.lower().startswith(HTML.media_types) and b"%PDF-" not in page.body[:1024]
        async with nullcontext() if is_page else self._file_turns:
            parsing = start_parsing(
                page.body,
                without_credentials(page.url),
                content_type=page.content_type,
                is_page=is_page,
                limits=WEB_PAGE if is_page else WEB_FILE,
            )
            return await asyncio.wrap_future(parsing)

    async def aclose(self) -> None:
        if self._fetcher is not None:
            await self._fetcher.aclose()

    def load(self) -> "Fetcher":
        """It blocks, sends nothing, and is safe in any thread."""
        from longdive.adapters.pages.fetcher import Fetcher

        with self._loading:
            self._fetcher = self._fetcher or Fetcher(self._limits)
            return self._fetcher
