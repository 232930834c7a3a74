"""Keeps a collection in step with files and folders."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from longdive.adapters.documents.formats import SUFFIXES, check_size, read_document
from longdive.client.folder_scan import Scan, scan_folder
from longdive.client.output_files.overwrite_guard import CopiedOutputs, digest_of
from longdive.core.errors import StepFailed, UsageError
from longdive.core.evidence import Snapshot
from longdive.core.knowledge import UPLOADED, Indexed, Skipped, unnamed
from longdive.core.text.sanitize import cause_of, one_line
from longdive.store import Store
from longdive.store.knowledge.index import Index, IndexedFile

_BATCH_CHARS = 1_000_000
_BATCH_SECONDS = 2.0

Progress = Callable[[str], None]
# The file as it is now, and its snapshots: None when its content has not changed.
_Read = tuple[IndexedFile, Sequence[Snapshot] | None]


def index_paths(
    store: Store, paths: Sequence[Path], *, collection: str | None = None, progress: Progress
) -> Indexed:
    """Reads what is new or changed under these paths, and forgets what is gone from them."""
    roots = sorted({_resolve(path) for path in paths})
    digest = digest_of(" ".join(root.as_uri() for root in roots).encode())
    result = Indexed(name=collection or unnamed(digest))
    unlisted: list[Path] = []
    files: dict[str, tuple[Path, Callable[[str, IndexedFile | None], _Read]]] = {}
    copies = CopiedOutputs(store)
    for root in roots:  # A file that is named comes after its folder, and so overrules it.
        scan = scan_folder(store, root) if root.is_dir() else Scan(files=[root])
        unlisted += scan.unlisted
        result.passed_over += [one_line(str(path)) for path in scan.passed_over if path not in roots]
        for path, reason in scan.skipped:
            _skip(result, path, reason)
        # A folder that holds only one run's outputs was named for their sake.
        named = not root.is_dir() or not scan.files
        read = partial(_read_file, None if named else copies)
        files |= {file.as_uri(): (file, partial(read, file)) for file in scan.files or scan.reports}
    known = store.index.documents(result.name)
    present = _index(store, files, known, result, progress)
    # What cannot be reached just now, as on a share that is unavailable, is not gone.
    unseen = tuple(map(_url_prefix, unlisted))
    present |= {url for url in known if url.startswith(unseen)}
    folders = tuple(map(_url_prefix, roots))
    gone = [url for url in known if url not in present and f"{url}/".startswith(folders)]
    store.index.forget(result.name, gone)
    result.removed = len(gone)
    if not result.files and not (collection and gone):
        _refuse(paths, result)
    return result


def index_uploads(
    store: Store, uploads: Mapping[str, bytes], *, collection: str | None = None, progress: Progress
) -> Indexed:
    """Reads files that are in memory, by name. One replaces an earlier upload of the same name."""
    digest, files = hashlib.sha256(), {}
    for given, data in sorted(uploads.items()):
        name = Path(one_line(re.split(r"[/\\]", given)[-1])[-200:])
        url = f"{UPLOADED}{quote(name.name)}"
        if url in files:
            raise UsageError(f"Two files are named {name}. Rename one.")
        files[url] = name, partial(_read_bytes, data, 0)
        digest.update(url.encode() + hashlib.sha256(data).digest())
    result = Indexed(name=collection or unnamed(digest.hexdigest()))
    _index(store, files, store.index.documents(result.name), result, progress)
    if not result.files:
        _refuse([name for name, _ in files.values()], result)
    return result


def urls_under(paths: Sequence[Path], urls: Sequence[str]) -> list[str]:
    """Those of a collection's URLs that these paths cover. A path need not exist, and may be an upload's name."""
    found: list[str] = []
    for path in paths:
        real = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        starts = _url_prefix(real), f"{UPLOADED}{quote(os.fsencode(path))}/"
        if not (covered := [url for url in urls if f"{url}/".startswith(starts)]):
            raise UsageError(one_line(f"The knowledge base holds nothing from {path}. Nothing was removed."))
        found += covered
    return list(dict.fromkeys(found))


def _url_prefix(folder: Path) -> str:
    return folder.as_uri().rstrip("/") + "/"


def _index(
    store: Store,
    files: Mapping[str, tuple[Path, Callable[[str, IndexedFile | None], _Read]]],
    known: Mapping[str, IndexedFile],
    result: Indexed,
    progress: Progress,
) -> set[str]:
    """Returns the URLs to keep: those that were read, and those that may only be out of reach for now."""
    batch, present = _Batch(store.index, result.name), set()
    told_at = time.monotonic()
    for done, (url, (path, read)) in enumerate(files.items()):
        if time.monotonic() > told_at + _BATCH_SECONDS:
            told_at = time.monotonic()
            progress(f"Indexed {done:,} of {len(files):,} files")
        try:
            document, found = read(url, known.get(url))
        except (OSError, StepFailed) as error:
            _skip(result, path, cause_of(error))
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                present.add(url)
            continue
        present.add(url)
        if found is None:
            result.unchanged += 1
        else:
            result.read += 1
        if document != known.get(url):
            batch.add(document, found)
            if batch.is_due():
                batch.commit()
    batch.commit()
    return present


def _skip(result: Indexed, path: Path, reason: str) -> None:
    result.skipped.append(Skipped(path=one_line(str(path)), reason=reason))


def _refuse(paths: Sequence[Path], result: Indexed) -> NoReturn:
    why = "".join(f"{Path(file.path).name}: {file.reason}. " for file in result.skipped[:3])
    fix = why or f"Give files of these kinds: {', '.join(sorted(SUFFIXES))}."
    raise UsageError(one_line(f"Nothing to read in {', '.join(map(str, paths)) or 'no files'}. {fix}"))


class _Batch:
    """Documents that wait for one short transaction."""

    def __init__(self, index: Index, collection: str) -> None:
        self._index, self._collection = index, collection
        self._begin()

    def _begin(self) -> None:
        self._read: list[tuple[IndexedFile, Sequence[Snapshot]]] = []
        self._touched: list[IndexedFile] = []
        self._chars = 0
        self._due_at = time.monotonic() + _BATCH_SECONDS

    def add(self, document: IndexedFile, found: Sequence[Snapshot] | None) -> None:
        if found is None:
            self._touched.append(document)
        else:
            self._read.append((document, found))
            self._chars += sum(len(snapshot.text) for snapshot in found)

    def is_due(self) -> bool:
        return self._chars > _BATCH_CHARS or time.monotonic() > self._due_at

    def commit(self) -> None:
        if self._read:
            self._index.put(self._collection, self._read)
        if self._touched:
            self._index.touch(self._collection, self._touched)
        self._begin()


def _resolve(path: Path) -> Path:
    try:
        return path.expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(
            one_line(f"Cannot read {path}: {cause_of(error)}. Give a file or a folder.")
        ) from None


def _read_file(copies: CopiedOutputs | None, file: Path, url: str, known: IndexedFile | None) -> _Read:
    """With `copies`, a file that is a run's output is refused."""
    status = file.stat()
    trusted = None if copies and known and copies.suspects(file, known.content_hash) else known
    if trusted and (trusted.size, trusted.modified_ns) == (status.st_size, status.st_mtime_ns):
        return trusted, None
    if not file.is_file():
        raise StepFailed("it is not a regular file")
    check_size(status.st_size, url)
    document, snapshots = _read_bytes(data := file.read_bytes(), status.st_mtime_ns, url, trusted)
    if copies and snapshots and copies.has(file, data, snapshots[0].text):
        raise StepFailed("it is a run's output; to use it as a source, give it as a path of its own")
    return document, None if known and known.content_hash == document.content_hash else snapshots


def _read_bytes(data: bytes, modified_ns: int, url: str, known: IndexedFile | None) -> _Read:
    document = IndexedFile(url, len(data), modified_ns, digest_of(data))
    if known and known.content_hash == document.content_hash:
        return document, None
    return document, read_document(data, url)
