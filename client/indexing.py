"""Keeps a collection in step with files and folders."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longdive.adapters.documents import SUFFIXES, read_document
from longdive.core.errors import LocalError, UsageError
from longdive.core.evidence import Snapshot
from longdive.core.text import one_line
from longdive.store import Store
from longdive.store.index import Document, Index

LARGEST_FILE_MEGABYTES = 200
_BATCH_CHARS = 1_000_000
_BATCH_SECONDS = 2.0
_NOT_WRITTEN_BY_HAND = frozenset({"node_modules", "__pycache__", "__MACOSX"})
# People keep documents in these, so leaving one out deserves a word, as leaving out an image does not.
_UNREAD_FORMATS = frozenset({".doc", ".docx", ".odt", ".rtf", ".epub", ".pptx", ".xlsx", ".csv", ".ipynb"})
_SITE_FURNITURE = re.compile(
    r"_(sources|static|modules)|(search|genindex(-.*)?|\w+-modindex|contents|404|print)\.html"
)


@dataclass
class Indexed:
    """What indexing did. The counts are of files, except `snapshots`: all that the collection now holds."""

    collection: str
    read: int = 0
    unchanged: int = 0
    removed: int = 0
    snapshots: int = 0
    skipped: list[tuple[Path, str]] = field(default_factory=list)  # Each with its reason.

    @property
    def files(self) -> int:
        return self.read + self.unchanged


def index_paths(
    store: Store, paths: Sequence[Path], *, collection: str | None = None, progress: Callable[[str], None]
) -> Indexed:
    """Reads what is new or changed under these paths, and forgets what is gone from them."""
    roots = sorted({_resolve(path) for path in paths})
    digest = hashlib.sha256(" ".join(root.as_uri() for root in roots).encode()).hexdigest()
    result = Indexed(collection or f"docs-{digest[:16]}")
    files = {file.as_uri(): file for root in roots for file in _walk(root, result.skipped)}
    index = Index(store.database)
    known = index.documents(result.collection)
    batch = _Batch(index, result.collection)
    present: set[str] = set()

    for done, (url, file) in enumerate(files.items()):
        try:
            document, found = _read(file, known.get(url))
        except (OSError, LocalError) as error:
            result.skipped.append((file, _cause(error)))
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
                progress(f"Indexed {done + 1:,} of {len(files):,} files")
    batch.commit()

    folders = tuple(root.as_uri().rstrip("/") + "/" for root in roots)
    gone = [url for url in known if url not in present and f"{url}/".startswith(folders)]
    index.forget(result.collection, gone)
    result.removed = len(gone)
    result.snapshots = index.count_snapshots(result.collection)
    if not result.files:
        why = "".join(f"{file.name}: {reason}. " for file, reason in result.skipped[:1])
        where, formats = ", ".join(map(str, paths)), ", ".join(sorted(SUFFIXES))
        raise UsageError(one_line(f"Nothing to read in {where}. {why}Give files of these kinds: {formats}."))
    return result


class _Batch:
    """Documents that wait for one short transaction."""

    def __init__(self, index: Index, collection: str) -> None:
        self._index, self._collection = index, collection
        self._begin()

    def _begin(self) -> None:
        self._read: list[tuple[Document, Sequence[Snapshot]]] = []
        self._touched: list[Document] = []
        self._chars = 0
        self._due_at = time.monotonic() + _BATCH_SECONDS

    def add(self, document: Document, found: Sequence[Snapshot] | None) -> None:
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
        raise UsageError(one_line(f"Cannot read {path}: {_cause(error)}. Give a file or a folder.")) from None


def _cause(error: Exception) -> str:
    return one_line(getattr(error, "strerror", None) or str(error)).rstrip(".")


def _read(file: Path, known: Document | None) -> tuple[Document, list[Snapshot] | None]:
    """The file as it is now, and its snapshots: None when its content has not changed."""
    status = file.stat()
    if known and (known.size, known.modified_ns) == (status.st_size, status.st_mtime_ns):
        return known, None
    if not file.is_file():
        raise LocalError("it is not a regular file")
    if status.st_size > LARGEST_FILE_MEGABYTES * 1_000_000:
        raise LocalError(f"it is larger than {LARGEST_FILE_MEGABYTES} MB; split it")
    data = file.read_bytes()
    document = Document(file.as_uri(), status.st_size, status.st_mtime_ns, hashlib.sha256(data).hexdigest())
    if known and known.content_hash == document.content_hash:
        return document, None
    return document, read_document(data, document.url)


def _walk(root: Path, skipped: list[tuple[Path, str]]) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    walk = os.walk(root, onerror=lambda error: skipped.append((Path(error.filename), _cause(error))))
    for name, folders, files in walk:
        folder = Path(name)
        if folder != root and ("pyvenv.cfg" in files or {"plan.json", "search_results.json"} <= {*files}):
            folders.clear()  # A virtual environment, or a run's own outputs.
            continue
        generated = "index.html" in files and not {"searchindex.js", "objects.inv"}.isdisjoint(files)
        for names in folders, files:
            names[:] = sorted(
                name
                for name in names
                if not name.startswith((".", "~$"))
                and name not in _NOT_WRITTEN_BY_HAND
                and not (generated and _SITE_FURNITURE.fullmatch(name))
            )
        for path in (folder / name for name in folders):
            if path.is_symlink() and not path.resolve().is_relative_to(root):
                skipped.append((path, "it is a link to a folder elsewhere; give it as a path of its own"))
        for path in (folder / name for name in files):
            if path.suffix.lower() in SUFFIXES or path.name == "README":
                yield path
            elif path.suffix.lower() in _UNREAD_FORMATS:
                skipped.append((path, "its format cannot be read; save it as PDF, HTML or text"))
