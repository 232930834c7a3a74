"""Lists what a knowledge base holds, and what it could not read."""

import re
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from posixpath import commonpath, dirname
from urllib.parse import unquote, urlsplit

from longdive.core.errors import UsageError
from longdive.core.evidence import Unread
from longdive.core.hashing import key_of
from longdive.core.knowledge import UPLOADED, Description, FileList, ListedFile
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import fold
from longdive.core.unread import describe_unread
from longdive.store import Store
from longdive.store.indexed_files import unread_in
from longdive.store.knowledge.files import FileRow, file_rows, snapshots_of
from longdive.store.skipped_files import skipped_in


def list_files(store: Store, collection: str, search: str, unread: bool, shown: slice) -> FileList:
    """With `unread`, those that could not be read in place of those that were."""
    rows = {row.url: row for row in file_rows(store.database, collection)}
    skipped = skipped_in(store, [collection])
    paths = shown_paths([*rows, *skipped])
    urls = sorted(skipped if unread else rows, key=lambda url: (_in_order(paths[url]), url))
    # A title takes a snapshot to be loaded once, so only a search has them all looked up.
    about = {} if unread else _described(store, [rows[url] for url in (urls if search else urls[shown])])
    if words := fold(search).split():
        names = {url: fold(f"{paths[url]} {about[url].title if url in about else ''}") for url in urls}
        urls = [url for url in urls if all(word in names[url] for word in words)]
    lacking = defaultdict[str, list[Unread]](list)
    for url, _, parts in unread_in(store, collection):
        lacking[url] += parts
    files = []
    for url in urls[shown]:
        name, is_upload = paths[url].rpartition("/")[2], url.startswith(UPLOADED)
        file = ListedFile(id=_id_of(url), url=url, path=paths[url], title=name, uploaded=is_upload)
        file.unread = skipped[url].reason if unread else describe_unread(lacking[url])
        files.append(file if unread else _with_details(file, rows[url], about.get(url)))
    return FileList(held=len(rows), unread=len(skipped), matching=len(urls), files=files)


def list_parts(store: Store, collection: str, file_id: str) -> list[Description]:
    [url] = urls_with_ids(store, collection, [file_id])
    parts = store.index.describe_snapshots(snapshots_of(store.database, collection, url))
    return sorted(parts, key=lambda part: _in_order(part.url))


def urls_with_ids(store: Store, collection: str, ids: Collection[str]) -> list[str]:
    known = {_id_of(url): url for url in store.index.documents(collection) | skipped_in(store, [collection])}
    for id in ids:
        if id not in known:
            raise UsageError(
                f"{collection} has no file with the id {one_line(id, 40)!r}. It may have been removed."
            )
    return [known[id] for id in ids]


def shown_paths(urls: Collection[str]) -> dict[str, str]:
    """An upload's is the one it came with. That of a file on a disk begins at the folder that holds all of those."""
    paths = {url: unquote(urlsplit(url).path) for url in urls}
    folders = {dirname(path) for url, path in paths.items() if not url.startswith(UPLOADED)}
    above = dirname(commonpath(list(folders))) if folders else ""
    return {
        url: one_line(path if url.startswith(UPLOADED) else path.removeprefix(above)).lstrip("/")
        for url, path in paths.items()
    }


def _with_details(file: ListedFile, row: FileRow, about: Description | None) -> ListedFile:
    file.size, file.parts = row.size, row.parts
    file.changed_at = datetime.fromtimestamp(row.modified_ns / 1e9, UTC) if row.modified_ns else None
    if about:
        file.snapshot_id, file.pages, file.published = about.snapshot_id, about.pages, about.published
        file.title = about.title or file.title
    return file


def _described(store: Store, rows: list[FileRow]) -> dict[str, Description]:
    """Those files that are one document each, by URL."""
    urls = {row.snapshot_id: row.url for row in rows if row.parts == 1}
    return {urls[one.snapshot_id]: one for one in store.index.describe_snapshots(list(urls))}


def _in_order(path: str) -> str:
    """Part 2 comes before part 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), fold(path))


def _id_of(url: str) -> str:
    return key_of(url)[:16]
