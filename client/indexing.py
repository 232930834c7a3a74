"""Keeps a collection in step with files and folders."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote, unquote

from longdive.adapters.documents.formats import SUFFIXES
from longdive.adapters.documents.parsing import parse_progress
from longdive.adapters.documents.pool import CORES
from longdive.client.file_reading import (
    OtherCollections,
    Reading,
    has_better_reader,
    read_bytes,
    read_file,
    read_original,
)
from longdive.client.folder_scan import Scan, scan_folder
from longdive.client.output_files.overwrite_guard import CopiedOutputs, digest_of
from longdive.core.errors import ParserStopped, StepFailed, UsageError
from longdive.core.evidence import Document, Snapshot
from longdive.core.knowledge import (
    UPLOADED,
    Indexed,
    PartlyRead,
    Skipped,
    is_unnamed,
    unnamed,
    upload_path,
    upload_url,
)
from longdive.core.text.sanitize import cause_of, one_line
from longdive.store import Store
from longdive.store.indexed_files import give_originals, unread_in
from longdive.store.knowledge.index import IndexedFile
from longdive.store.skipped_files import replace_skipped, skipped_in

_BATCH_CHARS = 1_000_000
_BATCH_BYTES = 32_000_000
_BATCH_FILES = 500
_BATCH_SECONDS = 2.0
# So much is handed to the parsers ahead, and keeps them busy while a batch is saved.
_AHEAD_FILES = 64
_AHEAD_BYTES = 16_000_000
_WAIT_SECONDS = 0.2

Progress = Callable[[str], None]
# By URL: what the user calls a file, and how its reading starts, given its URL and what the index knows of it.
_Files = dict[str, tuple[Path, Callable[[str, IndexedFile | None, OtherCollections], Reading]]]


def index_paths(
    store: Store,
    paths: Sequence[Path],
    *,
    collection: str | None = None,
    progress: Progress,
    stop: threading.Event | None = None,
) -> Indexed:
    """Reads what is new or changed under these paths, and forgets what is gone from them."""
    roots = sorted({_resolve(path) for path in paths})
    digest = digest_of(" ".join(root.as_uri() for root in roots).encode())
    result = Indexed(name=collection or unnamed(digest))
    unlisted: list[Path] = []
    files: _Files = {}
    left_out: list[Path] = []
    copies = CopiedOutputs(store)
    for root in roots:  # A file that is named comes after its folder, and so overrules it.
        scan = scan_folder(store, root) if root.is_dir() else Scan(files=[root])
        unlisted += scan.unlisted
        left_out += [*scan.passed_over, *(path for path, _ in scan.skipped)]
        result.passed_over += [one_line(str(path)) for path in scan.passed_over if path not in roots]
        for path, reason in scan.skipped:
            _skip(result, path, reason)
        # A folder that holds only one run's outputs was named for their sake.
        named = not root.is_dir() or not scan.files
        read = partial(read_file, None if named else copies)
        files |= {file.as_uri(): (file, partial(read, file)) for file in scan.files or scan.reports}
    indexer = _Indexer(store, result, progress, stop)
    known, present = indexer.known, indexer.index(files)
    # What cannot be reached just now, as on a share that is unavailable, is not gone.
    unseen = tuple(map(_url_prefix, unlisted))
    present |= {url for url in known if url.startswith(unseen)}
    folders = tuple(map(_url_prefix, roots))
    gone = [url for url in known if url not in present and f"{url}/".startswith(folders)]
    store.index.forget(result.name, gone)
    result.removed = len(gone)
    given = {path.as_uri(): path for path in left_out} | {url: path for url, (path, _) in files.items()}
    _keep_skipped(store, result, given, lambda url: f"{url}/".startswith(folders))
    if not result.files and not (collection and gone):
        _refuse(paths, result)
    return result


def index_uploads(
    store: Store,
    uploads: Mapping[str, bytes],
    *,
    collection: str | None = None,
    progress: Progress,
    stop: threading.Event | None = None,
) -> Indexed:
    """Reads files that are in memory, by name. One replaces an earlier upload of the same name.

    With none, it only reads those uploads again whose reader has improved.
    """
    digest = hashlib.sha256()
    files: _Files = {}
    for given, data in sorted(uploads.items()):
        name = Path(upload_path(given))
        url = upload_url(name)
        if url in files:
            raise UsageError(f"Two files are named {name}. Rename one.")
        files[url] = name, partial(read_bytes, data, name)
        digest.update(url.encode() + hashlib.sha256(data).digest())
    result = Indexed(name=collection or unnamed(digest.hexdigest()))
    indexer = _Indexer(store, result, progress, stop)
    indexer.index(files)
    now = store.index.documents(result.name)
    result.replaced = [
        name.as_posix()
        for url, (name, _) in files.items()
        if url in indexer.known and url in now and now[url].content_hash != indexer.known[url].content_hash
    ]
    _keep_skipped(store, result, {url: name for url, (name, _) in files.items()}, files.__contains__)
    if not result.files and (files or not indexer.known):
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


def _keep_skipped(
    store: Store, result: Indexed, given: Mapping[str, Path], was_tried: Callable[[str], bool]
) -> None:
    """In place of what was skipped there before. `given` has the files by URL."""
    unread = {file.path: file for file in result.unread}
    new = {url: file for url, path in given.items() if (file := unread.get(one_line(str(path))))}
    replace_skipped(store, result.name, filter(was_tried, skipped_in(store, [result.name])), new)


def _url_prefix(folder: Path) -> str:
    return folder.as_uri().rstrip("/") + "/"


class _Indexer:
    """Has several files parsed at once, and saves each as it is done."""

    def __init__(
        self, store: Store, result: Indexed, progress: Progress, stop: threading.Event | None
    ) -> None:
        self.known = store.index.documents(result.name)
        self._store, self._result, self._progress, self._stop = store, result, progress, stop
        self._batch, self._others = _Batch(store, result.name), OtherCollections(store, result.name)
        self._parsing: dict[Future[list[Document]], Reading] = {}
        self._present: set[str] = set()
        self._done = self._total = 0
        self._told_at, self._told_of = time.monotonic(), -1

    def index(self, given: _Files) -> set[str]:
        """Returns the URLs to keep: those that were read, and those that may only be out of reach for now."""
        files = self._outdated_uploads() | given
        self._total, told = len(files), parse_progress.set(self._progress)
        try:
            for url, (path, start) in files.items():
                while self._is_far_ahead():
                    self._await_some()
                with self._skipping(url, path):
                    reading = start(url, self.known.get(url), self._others)
                    if reading.parsing:
                        self._parsing[reading.parsing] = reading
                    else:
                        self._take(reading)
                self._keep_up()
            while self._parsing:
                self._await_some()
            self._batch.commit()
        finally:
            parse_progress.reset(told)
            for parsing in self._parsing:
                parsing.cancel()
        self._result.skipped.sort(key=lambda file: file.path)
        self._result.partly_read = [
            PartlyRead(path=one_line(f"{files[file][0]}{unquote(url.removeprefix(file))}"), unread=unread)
            for file, url, unread in unread_in(self._store, self._result.name)
            if file in files and file in self._present
        ]
        return self._present

    def _outdated_uploads(self) -> _Files:
        """Nothing else would read them again, since they are on no disk."""
        files: _Files = {}
        for url, file in self.known.items():
            if url.startswith(UPLOADED) and has_better_reader(file):
                name = Path(unquote(url.removeprefix(UPLOADED)))
                files[url] = name, partial(read_original, self._store, file, name)
        return files

    def _is_far_ahead(self) -> bool:
        held = sum(len(reading.data) for reading in self._parsing.values())
        return len(self._parsing) >= _AHEAD_FILES or (held > _AHEAD_BYTES and len(self._parsing) > CORES)

    def _await_some(self) -> None:
        done = wait(self._parsing, _WAIT_SECONDS, FIRST_COMPLETED).done
        for parsing in [parsing for parsing in self._parsing if parsing in done]:
            reading = self._parsing.pop(parsing)
            with self._skipping(reading.file.url, reading.path, reading.file.content_hash):
                self._take(reading)
            self._keep_up()
        self._keep_up()

    def _take(self, reading: Reading) -> None:
        (file, found), known = reading.result(), self.known.get(reading.file.url)
        is_same_file = known is not None and known.content_hash == file.content_hash
        if found is None or (known and is_same_file and known.reader == file.reader):
            self._result.unchanged += 1
            if file != known:
                self._batch.touch(file)
        else:
            # A knowledge base has gained a file. To a user who only gave other paths, it is the same as before.
            if reading.is_reused and not known and is_unnamed(self._result.name):
                self._result.unchanged += 1
            else:
                self._result.read += 1
            self._batch.add(file, found, reading.data if is_same_file else None)
        self._present.add(file.url)
        self._done += 1

    @contextmanager
    def _skipping(self, url: str, path: Path, content_hash: str = "") -> Iterator[None]:
        try:
            yield
        except (OSError, StepFailed) as error:
            reason, known = cause_of(error), self.known.get(url)
            if isinstance(error, ParserStopped) and known and known.content_hash == content_hash:
                reason += "; its earlier reading is kept"
                self._present.add(url)
            elif isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                self._present.add(url)
            _skip(self._result, path, reason)
            self._done += 1

    def _keep_up(self) -> None:
        if self._stop and self._stop.is_set():
            raise CancelledError
        if self._batch.is_due():
            self._batch.commit()
        if time.monotonic() > self._told_at + _BATCH_SECONDS and self._done != self._told_of:
            self._told_at, self._told_of = time.monotonic(), self._done
            self._progress(f"Indexed {self._done:,} of {self._total:,} files")


def _skip(result: Indexed, path: Path, reason: str) -> None:
    result.skipped.append(Skipped(path=one_line(str(path)), reason=reason))


def _refuse(paths: Sequence[Path], result: Indexed) -> NoReturn:
    why = "".join(f"{Path(file.path).name}: {file.reason}. " for file in result.skipped[:3])
    fix = why or f"Give files of these kinds: {', '.join(sorted(SUFFIXES))}."
    raise UsageError(one_line(f"Nothing to read in {', '.join(map(str, paths)) or 'no files'}. {fix}"))


class _Batch:
    """Documents that wait for one short transaction."""

    def __init__(self, store: Store, collection: str) -> None:
        self._store, self._collection = store, collection
        self._begin()

    def _begin(self) -> None:
        self._read: list[tuple[IndexedFile, Sequence[Snapshot]]] = []
        self._touched: list[IndexedFile] = []
        self._read_again: dict[str, bytes] = {}
        self._chars = self._bytes = 0
        self._due_at = time.monotonic() + _BATCH_SECONDS

    def touch(self, file: IndexedFile) -> None:
        self._touched.append(file)

    def add(self, file: IndexedFile, found: Sequence[Snapshot], same_bytes: bytes | None) -> None:
        """`same_bytes` are those of a file that the collection holds an earlier reading of."""
        self._read.append((file, found))
        self._chars += sum(len(snapshot.text) for snapshot in found)
        self._bytes += file.size
        if same_bytes:
            self._read_again[file.url] = same_bytes

    def is_due(self) -> bool:
        is_full = self._chars > _BATCH_CHARS or self._bytes > _BATCH_BYTES or len(self._read) >= _BATCH_FILES
        return is_full or time.monotonic() > self._due_at

    def commit(self) -> None:
        if self._read_again:
            give_originals(self._store, self._collection, self._read_again)
        if self._read:
            self._store.index.put(self._collection, self._read)
        if self._touched:
            self._store.index.touch(self._collection, self._touched)
        self._begin()


def _resolve(path: Path) -> Path:
    try:
        return path.expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(
            one_line(f"Cannot read {path}: {cause_of(error)}. Give a file or a folder.")
        ) from None
