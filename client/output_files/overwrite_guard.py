"""Tells Longdive's files from the user's, so that it overwrites none of theirs and cites none of its own."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from longdive.core.errors import LongdiveError, TransientError, UsageError
from longdive.core.research.types import PublishedReport
from longdive.core.text.sanitize import one_line
from longdive.store import Store

# The last file that a run writes into its folder, and a field that only Longdive's has.
_LAST_FILES = {"cost_report.json": "by_stage", "scores.json": "baseline_scores"}
_REPORTS = ("report.md", "final_answer.md")
_ONE_PASS_SECONDS = 5
_GENERATOR = b'<meta name="generator" content="Longdive">'


def write_files(store: Store, files: Mapping[Path, bytes]) -> list[Path]:
    """Replaces whatever is there: ask `users_files` first, unless the user named that very file."""
    # Noted first, so that a kill leaves no file unaccounted for. A store with a full disk can still be exported.
    with suppress(TransientError):
        store.written_files.add({path: digest_of(data) for path, data in files.items()})
    for path, data in files.items():
        write_whole(path, data)
    return list(files)


def users_files(store: Store, paths: Iterable[Path], *, run_id: str = "") -> list[Path]:
    """Those of the paths that hold something which Longdive did not write there, or which was edited since."""
    taken = [path for path in paths if os.path.lexists(path)]
    folders = {path.parent.parent if path.parent.name == "artifacts" else path.parent for path in taken}
    for folder in folders:
        _adopt(store, folder, run_id)
    return [
        path for path in taken if path.is_symlink() or _digest_at(path) not in store.written_files.at(path)
    ]


def refuse_to_overwrite(theirs: Collection[Path], fix: str = "give another --out") -> None:
    for path in theirs:
        raise UsageError(one_line(f"{not_overwritten(path)} Move it, or {fix}."))


def not_overwritten(path: Path) -> str:
    return f"{path} is left as it is, because Longdive has no record of writing it, or it was edited since."


def outputs_in(store: Store, folder: Path, names: Collection[str], usual: Collection[str]) -> set[str]:
    """Of a folder's files and subfolders, those that a run left there, even if they were edited since.

    Where the store has no record of the folder, they are known by the `usual` names of a run's files.
    """
    if _LAST_FILES.keys().isdisjoint(names) or not (last := _last_file(folder)):
        return set()
    if store.written_files.at(last):
        own = {name for name in names if store.written_files.at(folder / name)}
    else:
        exports = ".jsonl" if last.name == "scores.json" else None
        own = {name for name in names if name in usual or Path(name).suffix == exports}
    return own | {name for name in names if name == "artifacts" or Path(name).stem == folder.name}


class CopiedOutputs:
    """Knows a run's output that lies outside the run's folder."""

    def __init__(self, store: Store) -> None:
        self._store, self._digests, self._run_ids = store, store.written_files.digests(), store.runs.ids()

    def suspects(self, file: Path, digest: str) -> bool:
        """Whether a file that has not changed since it was indexed must be looked at again."""
        return digest in self._digests or file.stem in self._run_ids

    def has(self, file: Path, data: bytes, text: str) -> bool:
        if not self._digests.isdisjoint(map(digest_of, [data, data.replace(b"\r\n", b"\n")])):
            return True
        if _GENERATOR in data[:2000]:
            return True
        # An export that was edited, or never noted, still has its run's name and the notice under its title.
        published = file.stem in self._run_ids and self._store.records.get(
            file.stem, "report", PublishedReport
        )
        notice = re.search(r"^\*(.+)\*$", published.report.markdown, re.MULTILINE) if published else None
        return notice is not None and _letters(notice[1]) in _letters(text[:5000])


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _adopt(store: Store, folder: Path, run_id: str) -> None:
    """Notes the outputs in a folder that was moved here, or that was written with another store."""
    found = list(folder.glob("*.json")) if folder.name == run_id else []  # Of a run that has not ended.
    if (last := _last_file(folder)) and not store.written_files.at(last):
        known, ended = store.written_files.digests(), last.stat().st_mtime
        reports = [folder / name for name in _REPORTS]
        for path in [*reports, *folder.glob("*.json*"), *folder.glob("artifacts/*")]:
            with suppress(OSError):
                # A report is written before the last file, so one that is newer has been edited.
                lead = ended - path.stat().st_mtime
                in_one_pass = abs(lead) < _ONE_PASS_SECONDS and (lead >= 0 or path.suffix != ".md")
                if in_one_pass or _digest_at(path) in known:
                    found.append(path)
        # People edit these, and a copy has lost the time of that.
        found += [path for path in folder.glob("table.*") if _digest_at(path) in known]
    if new := {
        path: _digest_at(path) for path in found if path.is_file() and not store.written_files.at(path)
    }:
        store.written_files.add(new)


def _last_file(folder: Path) -> Path | None:
    for name, field in _LAST_FILES.items():
        with suppress(OSError, ValueError, TypeError, RecursionError):
            if (folder / name).is_file() and field in json.loads((folder / name).read_bytes()):
                return folder / name
    return None


def _digest_at(path: Path) -> str:
    try:
        return digest_of(path.read_bytes()) if path.is_file() else ""
    except OSError:
        return ""


def write_whole(path: Path, data: bytes) -> None:
    """Whoever reads the file sees the old content or the new, never a part."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise LongdiveError(f"Cannot write {path}: {error.strerror}.") from None
