"""The sources and settings that a request gives a new run."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from longdive.client.api import Client
from longdive.client.delete import forget_unnamed
from longdive.client.start.request_limits import (
    allowed_kb,
    allowed_settings,
    limits_for_mode,
    without_default_search,
)
from longdive.client.web.schemas import Document, NewResearch
from longdive.core.errors import UsageError
from longdive.core.knowledge import is_unnamed
from longdive.core.run_kinds import Mode


@asynccontextmanager
async def kb_and_settings(
    client: Client, body: NewResearch, mode: Mode
) -> AsyncIterator[tuple[list[str], dict[str, Any]]]:
    settings, kb = allowed_settings(client.config, body.settings), allowed_kb(body.kb)
    for run_id in body.documents_of:
        if not (earlier := await client._by_whole_id(run_id)):
            raise UsageError("The run that had these documents is deleted. Choose them again.")
        kb += filter(is_unnamed, (await earlier._record()).setup.collections)
    async with with_uploads(client, kb, body.documents) as kb:
        yield kb, limits_for_mode(client.config, mode) | without_default_search(client.config, settings, kb)


@asynccontextmanager
async def with_uploads(client: Client, kb: list[str], documents: list[Document]) -> AsyncIterator[list[str]]:
    """The collections, with one for the documents. If the run is refused within the block, that is removed."""
    kb = [*kb, await _upload(client, documents)] if documents else kb
    try:
        yield kb
    except UsageError:
        await client._session.use(lambda store: forget_unnamed(store, kb))
        raise


async def _upload(client: Client, documents: list[Document]) -> str:
    """Returns their collection. A run that silently lacked one of them would answer another question."""
    files = {document.name: document.content for document in documents}
    if len(files) < len(documents):
        raise UsageError("Two documents have the same name. Rename one.")
    indexed = await client.kb.upload(None, files)
    for file in indexed.skipped:
        await client.kb.remove(indexed.name)
        raise UsageError(f"Cannot read {file.path}: {file.reason}.")
    return indexed.name
