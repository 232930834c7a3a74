"""Knowledge bases: the user's documents, indexed under a name."""

import builtins
import re
import threading
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from longdive.activities.sources.embeddings import embed_collection, nearest
from longdive.adapters.embeddings import load_embedder
from longdive.client.find_source import document_of_base
from longdive.client.open_source import OpenSource
from longdive.client.session import Session
from longdive.core.errors import UsageError
from longdive.core.knowledge import Extract, Indexed, KnowledgeBase, is_unnamed
from longdive.core.text.numbered_items import normal_label
from longdive.core.text.sanitize import counted, one_line
from longdive.core.unread import LIST_THEM, warn_of_unread
from longdive.store import Store
from longdive.store.skipped_files import replace_skipped, skipped_in

MAX_RESULTS = 1000
_NAME = re.compile(r"\w[\w.-]{0,63}")


class KnowledgeBases:
    """`client.kb`. It works on the store alone, with no Temporal server or worker."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def add(self, name: str | None, *paths: str | Path) -> Indexed:
        """Reads the files that are new or changed under these paths, and forgets those that are gone.

        With None for a name, the result has one that stands for these paths.
        """
        from longdive.client.indexing import index_paths

        if not paths or "" in paths:
            raise UsageError("Give a file or a folder to add.")
        return await self._add(name, partial(index_paths, paths=[Path(path) for path in paths]))

    async def upload(self, name: str | None, files: Mapping[str, bytes]) -> Indexed:
        """Adds files from memory, by file name. With None for a name, the result has one for their content.

        Like `add`, it also reads earlier uploads again if their reader has improved, even with no files.
        """
        from longdive.client.indexing import index_uploads

        return await self._add(name, partial(index_uploads, uploads=files))

    async def list(self, *, unnamed: bool = False) -> builtins.list[KnowledgeBase]:
        """`unnamed` includes those that runs made from `docs`."""
        return await self._session.use(
            lambda store: [
                store.index.describe(name) for name in store.index.names() if unnamed or not is_unnamed(name)
            ]
        )

    async def search(self, name: str, query: str, *, limit: int = 10) -> builtins.list[Extract]:
        """The best passages. Scores compare the results of one search."""
        if not query.strip():
            raise UsageError("The query is empty. Give some words to search for.")
        if not 1 <= limit <= MAX_RESULTS:
            raise UsageError(f"The limit must be from 1 to {MAX_RESULTS:,}.")

        def find(store: Store) -> builtins.list[Extract]:
            names = [_existing(store, name)]
            near = nearest(store, self._session.config, names, query, self._session.notify)
            return store.index.passages(names, query, limit, near)

        return await self._session.use(find)

    async def item(self, name: str, label: str) -> builtins.list[Extract]:
        """A numbered item, such as "Theorem 2.1", from each place that states it. Empty if none does."""
        if not normal_label(label):
            raise UsageError(
                f"{one_line(label, 60)!r} is not a label. Give a kind and a number, "
                'such as "Theorem 2.1", "Eq. (3.4)" or "Figure 5".'
            )
        return await self._session.use(lambda store: store.index.items([_existing(store, name)], label))

    async def document(
        self, name: str, snapshot_id: str, *, start: int | None = None, end: int | None = None
    ) -> OpenSource:
        """Opens one of its documents, with `start` and `end` at a search hit's span."""
        return await self._session.use(
            lambda store: document_of_base(store, _existing(store, name), snapshot_id, start, end)
        )

    async def remove(self, name: str, *paths: str | Path) -> int:
        """Forgets a knowledge base, or only what it holds under these paths, and returns how many files.

        The files themselves stay, and earlier reports keep their quotes.
        """
        from longdive.client.indexing import urls_under

        def forget(store: Store) -> int:
            found = _existing(store, name)
            held = store.index.documents(found)
            urls = builtins.list(held | skipped_in(store, [found]))
            if paths:
                urls = urls_under([Path(path) for path in paths], urls)
            store.index.forget(found, urls)
            replace_skipped(store, found, urls, {})
            store.snapshots.clear_cache()
            self._session.compact(store.database)
            return len(held.keys() & urls) or len(urls)  # A skipped file counts only if it was all that went.

        return await self._session.use(forget)

    async def for_run(self, names: Sequence[str] | str) -> builtins.list[str]:
        """The collections that a run with this `kb` searches. Each must exist."""
        wanted = [name for name in ([names] if isinstance(names, str) else names) if name != "none"]
        if not wanted:
            return []
        return await self._session.use(lambda store: [*dict.fromkeys(_existing(store, n) for n in wanted)])

    async def _add(self, name: str | None, index: Callable[..., Indexed]) -> Indexed:
        notify, model = self._session.notify, self._session.config.deployment.embedding_model
        collection = None if name is None else _new_name(name)
        stop = threading.Event()

        def add(store: Store) -> Indexed:
            embedder = load_embedder(model, notify)  # First, so that a wrong name does not wait for indexing.
            indexed = index(store, collection=collection, progress=notify, stop=stop)
            for line in _left_out(indexed, of_a_run=name is None):
                notify(line)
            if name is None:
                notify(f"Documents: {counted(indexed.files, 'file')}, {indexed.read:,} new or changed.")
            if embedder:
                embed_collection(store, embedder, indexed.name, notify)
            return indexed

        try:
            return await self._session.use(add)
        finally:
            stop.set()  # Cancelling this call, as Ctrl-C does, would leave its thread reading.


def _left_out(indexed: Indexed, *, of_a_run: bool) -> list[str]:
    lines = [f"Skipped {file.path}: {file.reason}." for file in indexed.skipped]
    if not of_a_run:  # A run warns of these itself, so that its watchers learn of them too.
        lines += warn_of_unread([(file.path, file.unread) for file in indexed.partly_read])
    if names := [Path(path).name for path in indexed.passed_over]:
        some = ", ".join(names[:5]) + (", …" if names[5:] else "")
        listing = f" {LIST_THEM}" if names[5:] else ""
        lines.append(
            f"Passed over {counted(len(names), 'file')} of no known format: {some}. Name one to have it read.{listing}"
        )
    return lines


def _new_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if not _NAME.fullmatch(name) or name == "none":
        raise UsageError(
            f"{one_line(name, 70)!r} cannot name a knowledge base. Give the name before the paths: "
            "up to 64 letters, digits, dots, hyphens and underscores, and not `none`."
        )
    return name


def _existing(store: Store, name: str) -> str:
    name, names = unicodedata.normalize("NFC", name), store.index.names()
    if name in names:
        return name
    close = get_close_matches(name[:100].lower(), [other for other in names if not is_unnamed(other)], n=1)
    fix = f"Did you mean {close[0]}?" if close else "Make one with `longdive kb add NAME PATH`."
    raise UsageError(f"There is no knowledge base {one_line(name, 70)!r}. {fix}")
