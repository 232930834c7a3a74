"""Adds one uploaded file to a knowledge base, and never replaces another unless told to."""

import time
from collections.abc import Callable
from itertools import count
from pathlib import Path, PurePosixPath

from longdive.adapters.documents.parsing import parse_progress
from longdive.client.file_reading import read_bytes
from longdive.client.output_files.overwrite_guard import digest_of
from longdive.core.errors import StepFailed, UsageError
from longdive.core.knowledge import AddedFile, IfTaken, NameTaken, Skipped, upload_url
from longdive.core.text.sanitize import cause_of
from longdive.core.unread import describe_unread
from longdive.store import Store
from longdive.store.knowledge.index import IndexedFile
from longdive.store.skipped_files import replace_skipped


def add_upload(
    store: Store,
    collection: str,
    given: PurePosixPath,
    data: bytes,
    if_taken: IfTaken,
    progress: Callable[[str], None],
) -> AddedFile:
    digest = digest_of(data)
    parse_progress.set(progress)
    while store.index.is_kept(collection):  # Once more if another upload takes the name meanwhile.
        path, known = _place(store, collection, given, digest, if_taken)
        url = upload_url(path)
        if known and known.content_hash == digest:
            return AddedFile(path=str(path), outcome="unchanged")
        try:
            file, found = read_bytes(data, Path(path), url, None, None, time.time_ns()).result()
        except StepFailed as error:
            if not known:
                replace_skipped(
                    store, collection, [url], {url: Skipped(path=str(path), reason=cause_of(error))}
                )
            kept = " The earlier file of this name is kept." if known else ""
            raise UsageError(f"Cannot read {given}: {cause_of(error)}.{kept}") from None
        progress(f"Indexing {path.name}")
        if store.index.put(collection, [(file, found or [])], if_still={url: known}):
            replace_skipped(store, collection, [url], {})
            unread = describe_unread([part for snapshot in found or [] for part in snapshot.unread])
            return AddedFile(path=str(path), outcome="replaced" if known else "added", unread=unread)
    raise UsageError(f"The knowledge base {collection} has been removed.")


def _place(
    store: Store, collection: str, given: PurePosixPath, digest: str, if_taken: IfTaken
) -> tuple[PurePosixPath, IndexedFile | None]:
    """Where the file goes, and what is there now. A copy that was kept beside another is found again."""
    path = given
    for number in count(2):
        known = store.index.document(collection, upload_url(path))
        if not known or known.content_hash == digest or if_taken == "replace":
            break
        path = given.with_stem(f"{given.stem} ({number})")
    if path != given and not known and if_taken == "refuse":
        raise NameTaken(
            f"{collection} already has another file named {given}. Set if_taken to replace or to keep_both."
        )
    return path, known
