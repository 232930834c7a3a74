"""Reads a report for `check`, with the local files that it cites, since a worker may share no disk with us."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

from longdive.adapters.documents.formats import SUFFIXES, check_size
from longdive.adapters.documents.parsing import parse_document, parse_linked
from longdive.core.config import Config
from longdive.core.errors import StepFailed, UsageError
from longdive.core.evidence import Snapshot
from longdive.core.knowledge import UPLOADED
from longdive.core.report.source_names import is_file_url
from longdive.core.text.sanitize import cause_of, one_line
from longdive.core.unread import describe_unread
from longdive.core.urls import canonical_url, is_web_url
from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.external.own_downloads import is_calculation
from longdive.core.verification.external.places import NO_ADDRESS, NO_ENTRY
from longdive.core.verification.external.report import CALCULATED, NO_SUCH_FILE, SUBMISSION
from longdive.core.verification.statements import split_statements
from longdive.core.verification.types import ExternalReport
from longdive.store import Store

MAX_CHARS = 400_000
MAX_REFERENCES = 1000
MAX_STATEMENTS = 3000
MAX_PARTS = 500
_NOT_GIVEN = "it is a local file that was not given with --docs"
_FILE_NAME = re.compile(rf"\S(?:{'|'.join(map(re.escape, sorted(SUFFIXES)))})(?!\.?\w)", re.IGNORECASE)

_Read = Callable[[Path], tuple[Sequence[Snapshot], str]]


@dataclass
class Submission:
    question: str  # It changes with the text, so that an id never stands for two versions of a report.
    report: ExternalReport
    local: dict[str, tuple[Snapshot | None, str]]  # What came of each reference that is not on the web.

    @property
    def private(self) -> bool:
        return any(snapshot and snapshot.private for snapshot, _ in self.local.values())

    def save(self, store: Store, run_id: str) -> None:
        store.snapshots.add_pages(run_id, self.local)
        store.records.put(run_id, SUBMISSION, self.report)


def read_submission(
    file: Path, docs: Sequence[Path], config: Config, content: bytes | None = None
) -> Submission:
    try:
        path = file.expanduser().resolve() if content is None else file
        base = path.as_uri() if content is None else f"{UPLOADED}{quote(path.name)}"
        linked = parse_linked(_content(path) if content is None else content, base)
        text = config.redact(linked.text, spare_words=True)
        _refuse_over(MAX_CHARS, len(text), "characters")
        report = read_citations(text, base)
        _refuse_over(MAX_REFERENCES, len(set(report.references)), "references")
        _refuse_over(MAX_STATEMENTS, len(split_statements(report.body)), "sentences")
        if not report.references:
            raise StepFailed(
                f"the part that could be read cites nothing, and {describe_unread(linked.unread)}"
                if linked.unread
                else "it cites nothing; give a report with links, footnotes or numbered references"
            )
    except (OSError, ValueError, RuntimeError, StepFailed) as error:
        raise UsageError(one_line(f"Cannot check {file}: {cause_of(error)}.")) from None
    if absent := [root for root in docs if not os.path.exists(os.path.expanduser(root))]:  # noqa: PTH110, PTH111
        raise UsageError(one_line(f"Cannot read {absent[0]}. Give --docs a file or a folder."))
    report.title = report.title or one_line(path.name)
    report.unread = [part.reason for part in linked.unread]
    roots, read = [Path(os.path.realpath(root.expanduser())) for root in docs], cache(_read)
    local: dict[str, tuple[Snapshot | None, str]] = {}
    files = cache(lambda: _files_in(roots))
    named = {
        words: _named_in(words, path.parent, files, read) for words in report.references if _is_words(words)
    }
    report.references = [named.get(url) or url for url in report.references]
    report.quotes = {named.get(url) or url: quotes for url, quotes in report.quotes.items()}
    report.authors = {named.get(url) or url: names for url, names in report.authors.items()}
    for url in dict.fromkeys(report.references):
        if not is_web_url(url):
            found, failure = _local(_by_name(url, base, text, roots, read), roots, read)
            local[canonical_url(url)] = found[0] if found else None, failure
            if parts := found[1:]:
                report.parts[url] = [part.url for part in parts]
                local |= {part.url: (part, "") for part in parts}
    version = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return Submission(f"Check {one_line(path.name)} ({version})", report, local)


def _content(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():
        raise StepFailed("it is not a file")
    check_size(size, path.as_uri())
    return path.read_bytes()


def _refuse_over(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise StepFailed(f"it has more than {limit:,} {what}; split it")


def _by_name(url: str, base: str, text: str, roots: Sequence[Path], read: _Read) -> str:
    """A report that was handed on cites a file by its name, so one that is not beside it is sought in `--docs`."""
    folder, (address, mark, record) = base.rpartition("/")[0] + "/", url.partition("#")
    ending = unquote(address.removeprefix(folder))
    with suppress(OSError, ValueError):
        if (
            not address.startswith(folder)
            or not ending
            or Path(url2pathname(urlsplit(address).path)).exists()
        ):
            return url
        pattern = glob.escape(ending.rpartition("/")[2])
        listed = {path for root in roots for path in (root.rglob(pattern) if root.is_dir() else [root])}
        found = [path for path in listed if path.as_posix().endswith(f"/{ending}")]
        if len(found) > 1:  # A list of sources gives each file's title.
            found = [path for path in found if any(f"[{s.title}]" in text for s in read(path)[0][:1])]
        if len(found) == 1:
            return found[0].as_uri() + mark + record
    return url


def _is_words(reference: str) -> bool:
    return not (is_web_url(reference) or is_file_url(reference) or re.fullmatch(r"\[.*\]", reference))


def _files_in(roots: Sequence[Path]) -> list[Path]:
    listed = {path for root in roots for path in (root.rglob("*.*") if root.is_dir() else [root])}
    return sorted(filter(Path.is_file, listed))


def _named_in(words: str, folder: Path, files: Callable[[], list[Path]], read: _Read) -> str:
    """The address of the file in `--docs` whose path or name an entry gives. Empty unless just one fits best."""
    if not _FILE_NAME.search(words := words.replace("\\", "/")):
        return ""
    fits: dict[Path, tuple[int, bool]] = {}
    for path in (path for path in files() if path.name in words):
        # The folders that the entry names must be the file's own.
        endings = [path.as_posix(), *("/".join(path.parts[n:]) for n in range(1, len(path.parts)))]
        for ending in endings:
            if re.search(rf"(?<![\w./-])(?:~/|\.\.?/)*{re.escape(ending)}(?![\w/-]|\.\w)", words):
                fits[path] = len(ending), folder / ending == path
                break
    best = [path for path, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        best = [path for path in best if any(page.title in words for page in read(path)[0][:1])]
    if len(best) != 1:
        return ""
    after_name = words.partition(f"{best[0].name}#")[2]
    records = [urlsplit(page.url).fragment for page in read(best[0])[0]] if after_name else []
    named = [name for name in records if name and re.match(rf"{re.escape(unquote(name))}(?!\w)", after_name)]
    return best[0].as_uri() + (f"#{max(named, key=len)}" if named else "")


def _read(path: Path) -> tuple[Sequence[Snapshot], str]:
    """Its snapshots, or why there are none."""
    try:
        return parse_document(_content(path), path.as_uri()), ""
    except FileNotFoundError:
        return [], NO_SUCH_FILE
    except (OSError, StepFailed) as error:
        return [], cause_of(error)


def _local(url: str, roots: Sequence[Path], read: _Read) -> tuple[Sequence[Snapshot], str]:
    """A report is untrusted, so it opens no file that the user did not give, not even through a symbolic link."""
    if not url.lower().startswith("file:"):
        return [], _why_no_file(url)
    try:
        parts = urlsplit(url)
        path = Path(url2pathname(parts.path)).resolve()
    except (OSError, ValueError, RuntimeError) as error:
        return [], cause_of(error)
    if not any(map(path.is_relative_to, roots)):
        return [], _NOT_GIVEN
    snapshots, failure = read(path)
    if not (found := _covered(snapshots, parts.fragment)):
        return [], failure or "the file has no such record"
    if len(found) > MAX_PARTS:
        example = urlsplit(found[1].url).fragment
        return [], f"it holds more than {MAX_PARTS} messages or records; cite one, as with #{example}"
    return found, ""


def _why_no_file(reference: str) -> str:
    if re.fullmatch(r"\[.*\]", reference):
        return NO_ENTRY
    if is_calculation(reference):
        return CALCULATED
    return _NOT_GIVEN if _FILE_NAME.search(reference) else NO_ADDRESS


def _covered(snapshots: Sequence[Snapshot], fragment: str) -> Sequence[Snapshot]:
    """The document of a file that a fragment names, and those inside it. With no name, all that the file holds."""
    names = [urlsplit(snapshot.url).fragment for snapshot in snapshots]
    if names == [""]:  # The fragment is a place in it.
        return snapshots
    for wanted in unquote(fragment), unquote(re.sub(r"(?:^|[#&])page=\d+.*", "", fragment)):
        own = next((name for name in names if unquote(name) == wanted), quote(wanted))
        pairs = zip(snapshots, names, strict=True)
        if found := [one for one, name in pairs if not wanted or f"{name}/".startswith(f"{own}/")]:
            return found
    return []
