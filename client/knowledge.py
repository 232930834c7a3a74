"""Knowledge bases: the user's documents, indexed under a name."""

import builtins
import re
import threading
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import get_args

from longdive.activities.sources.embeddings import embed_collection, nearest
from longdive.adapters.embeddings import load_embedder
from longdive.client.file_list import list_files, list_parts, urls_with_ids
from longdive.client.find_source import document_of_base
from longdive.client.open_source import OpenSource
from longdive.client.session import Session
from longdive.core.errors import UsageError
from longdive.core.knowledge import (
    AddedFile,
    Description,
    Extract,
    FileList,
    IfTaken,
    Indexed,
    KnowledgeBase,
    is_unnamed,
    upload_path,
)
from longdive.core.text.numbered_items import normal_label
from longdive.core.text.sanitize import counted, one_line
from longdive.core.unread import LIST_THEM, warn_of_unread
from longdive.store import Store
from longdive.store.skipped_files import replace_skipped, skipped_in

MAX_RESULTS = 1000
_NAME = re.compile(r"\w[\w.-]{0,63}")
_embedding = threading.Lock()  # Or uploads that end together would each embed the passages of all.


class KnowledgeBases:
    """`client.kb`. It works on the store alone, with no Temporal server or worker."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def create(self, name: str) -> KnowledgeBase:
        """Makes an empty knowledge base. If the name is taken, it returns that one as it is."""
        collection = _new_name(name, "Use")
        if is_unnamed(collection):
            raise UsageError(f"Names such as {collection} are for the documents of a run. Choose another.")
        await self._session.use(lambda store: store.index.keep(collection))
        return await self._session.use(lambda store: store.index.describe(collection))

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

    async def add_file(
        self,
        name: str,
        path: str,
        data: bytes,
        *,
        if_taken: IfTaken = "refuse",
        progress: Callable[[str], None] | None = None,
    ) -> AddedFile:
        """Adds one file from memory, under a path such as `2025/minutes.md`. The same file again adds nothing.

        `if_taken` says what to do if another upload has that path: `refuse`, `replace` or `keep_both`.
        """
        from longdive.client.uploads import add_upload

        given, notify = upload_path(path), progress or self._session.notify
        if if_taken not in get_args(IfTaken):
            raise UsageError(f"if_taken is one of {', '.join(get_args(IfTaken))}.")

        def add(store: Store) -> AddedFile:
            store.index.keep(collection := _existing(store, name))
            embedder = load_embedder(self._session.config.deployment.embedding_model, notify)
            added = add_upload(store, collection, given, data, if_taken, notify)
            if embedder:
                with _embedding:
                    embed_collection(store, embedder, collection, notify)
            return added

        return await self._session.use(add)

    async def names(self) -> builtins.list[str]:
        return [
            name
            for name in await self._session.use(lambda store: store.index.names())
            if not is_unnamed(name)
        ]

    async def files(
        self, name: str, *, search: str = "", unread: bool = False, limit: int = 100, offset: int = 0
    ) -> FileList:
        """In the order of their paths. `search` has words of a path or title; `unread` lists those that failed."""
        if min(limit, offset) < 0:
            raise UsageError("The limit and the offset cannot be negative.")
        shown = slice(offset, offset + limit)
        return await self._session.use(
            lambda store: list_files(store, _existing(store, name), search, unread, shown)
        )

    async def parts(self, name: str, file_id: str) -> builtins.list[Description]:
        """The documents in one file, such as the messages of a mailbox."""
        return await self._session.use(lambda store: list_parts(store, _existing(store, name), file_id))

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
            if not paths:
                store.index.release(
                    found
                )  # First, so that no upload on its way is saved after the rest is gone.
            held = store.index.documents(found)
            urls = builtins.list(held | skipped_in(store, [found]))
            if paths:
                urls = urls_under([Path(path) for path in paths], urls)
            self._forget(store, found, urls)
            return len(held.keys() & urls) or len(urls)  # A skipped file counts only if it was all that went.

        return await self._session.use(forget)

    async def remove_files(self, name: str, *ids: str) -> None:
        """Forgets the files that `files` lists with these ids. The knowledge base stays, even if empty."""

        def forget(store: Store) -> None:
            urls = urls_with_ids(store, found := _existing(store, name), ids)
            if not is_unnamed(found):
                store.index.keep(found)
            self._forget(store, found, urls)

        await self._session.use(forget)

    def _forget(self, store: Store, collection: str, urls: Sequence[str]) -> None:
        store.index.forget(collection, urls)
        replace_skipped(store, collection, urls, {})
        store.snapshots.clear_cache()
        self._session.compact(store.database)

    async def for_run(self, names: Sequence[str] | str) -> builtins.list[str]:
        """The collections that a run with this `kb` searches. Each must exist, and hold something."""
        wanted = [name for name in ([names] if isinstance(names, str) else names) if name != "none"]
        if not wanted:
            return []
        return await self._session.use(lambda store: [*dict.fromkeys(_filled(store, n) for n in wanted)])

    async def _add(self, name: str | None, index: Callable[..., Indexed]) -> Indexed:
        notify, model = self._session.notify, self._session.config.deployment.embedding_model
        collection = None if name is None else _new_name(name, "Give the name before the paths:")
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
    lines += [f"Replaced the earlier {path}." for path in indexed.replaced]
    if not of_a_run:  # A run warns of these itself, so that its watchers learn of them too.
        lines += warn_of_unread([(file.path, file.unread) for file in indexed.partly_read])
    if names := [Path(path).name for path in indexed.passed_over]:
        some = ", ".join(names[:5]) + (", …" if names[5:] else "")
        listing = f" {LIST_THEM}" if names[5:] else ""
        lines.append(
            f"Passed over {counted(len(names), 'file')} of no known format: {some}. Name one to have it read.{listing}"
        )
    return lines


def _new_name(name: str, fix: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if not _NAME.fullmatch(name) or name == "none":
        raise UsageError(
            f"{one_line(name, 70)!r} cannot name a knowledge base. {fix} "
            "up to 64 letters, digits, dots, hyphens and underscores, and not `none`."
        )
    return name


def _filled(store: Store, name: str) -> str:
    if not store.index.describe(found := _existing(store, name)).files:
        raise UsageError(f"The knowledge base {found} is empty. Add documents to it first.")
    return found


def _existing(store: Store, name: str) -> str:
    name, names = unicodedata.normalize("NFC", name), store.index.names()
    if name in names:
        return name
    close = get_close_matches(name[:100].lower(), [other for other in names if not is_unnamed(other)], n=1)
    fix = f"Did you mean {close[0]}?" if close else "Make one with `longdive kb add NAME PATH`."
    raise UsageError(f"There is no knowledge base {one_line(name, 70)!r}. {fix}")
