"""Decides whether one of the user's files must be read again, and starts its parser if so."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from longdive.adapters.documents import ocr
from longdive.adapters.documents.formats import check_size, reader_version
from longdive.adapters.documents.parsing import start_parsing
from longdive.client.output_files.overwrite_guard import CopiedOutputs, digest_of
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document
from longdive.store import Store
from longdive.store.indexed_files import held_elsewhere, original_with, reading_of
from longdive.store.knowledge.index import IndexedFile

_WITHOUT_OCR = " without ocr"  # Ends `IndexedFile.reader` where the extra might have read more.


@dataclass
class Reading:
    path: Path
    file: IndexedFile  # As it is now.
    data: bytes = b""
    parsing: "Future[list[Document]] | None" = None  # None if what the index holds is up to date.
    copies: CopiedOutputs | None = None  # With these, a file that is a run's output is refused.
    is_reused: bool = False  # Another collection had this reading, so no parser ran.

    def result(self) -> tuple[IndexedFile, list[Document] | None]:
        """The snapshots are None for a file that has not changed."""
        if not self.parsing:
            return self.file, None
        found = self.parsing.result()
        if self.copies and self.copies.has(self.path, self.data, found[0].text):
            raise StepFailed("it is a run's output; to use it as a source, give it as a path of its own")
        could_be_more = any(snapshot.unread for snapshot in found) and not ocr.is_installed()
        reader = f"{reader_version(self.file.url)}{_WITHOUT_OCR if could_be_more else ''}"
        return self.file._replace(reader=reader), found


class OtherCollections:
    def __init__(self, store: Store, collection: str) -> None:
        self._store, self._collection = store, collection

    def reading(self, file: IndexedFile) -> list[Document]:
        """Of the same bytes at the same address, by today's reader. Empty if none holds one."""
        for key, held in self._files.get(file.url, []):
            is_same = held.content_hash == file.content_hash and not has_better_reader(held)
            if is_same and (found := reading_of(self._store, key, held)):
                return found
        return []

    @cached_property
    def _files(self) -> dict[str, list[tuple[str, IndexedFile]]]:
        return held_elsewhere(self._store, self._collection)


def has_better_reader(known: IndexedFile) -> bool:
    if known.reader.removesuffix(_WITHOUT_OCR) != str(reader_version(known.url)):
        return True
    return known.reader.endswith(_WITHOUT_OCR) and ocr.is_installed()


def read_file(
    copies: CopiedOutputs | None, path: Path, url: str, known: IndexedFile | None, others: OtherCollections
) -> Reading:
    status = path.stat()
    if known and (has_better_reader(known) or (copies and copies.suspects(path, known.content_hash))):
        known = None
    if known and (known.size, known.modified_ns) == (status.st_size, status.st_mtime_ns):
        return Reading(path, known)
    if not path.is_file():
        raise StepFailed("it is not a regular file")
    check_size(status.st_size, url)
    reading = read_bytes(path.read_bytes(), path, url, known, others, status.st_mtime_ns)
    reading.copies = copies
    return reading


def read_bytes(
    data: bytes,
    path: Path,
    url: str,
    known: IndexedFile | None,
    others: OtherCollections | None,
    modified_ns: int = 0,
) -> Reading:
    file = IndexedFile(url, len(data), modified_ns, digest_of(data))
    if known and known.content_hash == file.content_hash and not has_better_reader(known):
        return Reading(path, file._replace(reader=known.reader))
    if others and (found := others.reading(file)):
        done = Future[list[Document]]()
        done.set_result(found)
        return Reading(path, file, data, done, is_reused=True)
    return Reading(path, file, data, start_parsing(data, url))


def read_original(
    store: Store, file: IndexedFile, path: Path, url: str, known: IndexedFile | None, others: OtherCollections
) -> Reading:
    """An upload from before originals were kept stays as it was read."""
    data = original_with(store, file.content_hash)
    return read_bytes(data, path, url, known, others) if data else Reading(path, file)
