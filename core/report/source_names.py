"""How a report names its sources to whoever it is handed to: no folder of the sender's, and no credential."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from urllib.parse import unquote

from longdive.core.evidence import Snapshot
from longdive.core.privacy import without_credentials
from longdive.core.report.types import Evidence, Source
from longdive.core.sources.titles import letters
from longdive.core.urls import is_web_url

_OPENING_CHARS = 1000


def is_file_url(url: str) -> bool:
    return url.lower().startswith(("file:", "upload:"))


def shown_urls(urls: Iterable[str]) -> dict[str, str]:
    """A file goes by its name, with only as many folders as tell it from another of these."""
    shown = {url: without_credentials(url) if is_web_url(url) else url for url in urls}
    paths = {url.partition("#")[0] for url in shown if is_file_url(url)}
    steps = {path: [step for step in path.partition(":")[2].split("/") if step] for path in paths}
    uses = Counter("/".join(some[-n:]) for some in steps.values() for n in range(1, len(some) + 1))
    for url in filter(is_file_url, shown):
        path, mark, record = url.partition("#")
        endings = ["/".join(steps[path][-n:]) for n in range(1, len(steps[path]) + 1)] or [""]
        shown[url] = next((end for end in endings if uses[end] == 1), endings[0]) + mark + record
    return shown


def shown_name(url: str) -> str:
    """For running text."""
    shown = shown_urls([url])[url]
    return unquote(shown) if is_file_url(url) else shown


def file_words(url: str) -> str:
    """Those of a file's folder and name and of a record's id, which may say what its title does not. No figures."""
    path, _, record = url.partition(":")[2].partition("#") if is_file_url(url) else ("", "", "")
    *folder, name = path.split("/")[-2:]
    words = re.findall(r"[^\W_]+", unquote(" ".join([*folder, name.rpartition(".")[0], record])))
    return " ".join(word for word in words if not word.isdigit())


def shown_title(source: Source) -> str:
    """The title of a tool's result ends in the call's arguments, which may come from any private source."""
    return source.title.partition(" ")[0] if source.url.startswith("mcp:") else source.title


def tell_apart(
    sources: Sequence[Source], evidence: Sequence[Evidence], snapshots: Mapping[str, Snapshot]
) -> None:
    """A file's name takes the place of a title that says nothing of it, such as a letterhead or a form's name.

    It goes before any other title that files of other names have too.
    """
    paged = {
        item.source: item.snapshot_id for item in evidence if item.page and item.snapshot_id in snapshots
    }
    files = [
        (one, name)
        for one in sources
        if (is_file_url(one.url) or one.n in paged) and (name := _stem(one.url))
    ]
    uses = Counter(title for title, _ in {(letters(source.title), name) for source, name in files})
    files = [
        (one, name) for one, name in files if letters(one.title) and letters(name) not in letters(one.title)
    ]
    empty = {
        letters(source.title)
        for source, name in files
        if source.n in paged and _says_more(name, source, partial(snapshots.__getitem__, paged[source.n]))
    }
    for source, name in files:
        if letters(source.title) in empty:
            source.title = _file_name(source.url)
        elif uses[letters(source.title)] > 1:
            source.title = f"{name}: {source.title}"


def _file_name(url: str) -> str:
    """A record has none, since it is one of many in its file."""
    path, _, record = url.partition("#")
    return "" if record else unquote(path.partition("?")[0].rpartition("/")[2])


def _stem(url: str) -> str:
    """A file's name in words."""
    return " ".join(_file_name(url).rpartition(".")[0].replace("_", " ").split())


def _says_more(name: str, source: Source, document: Callable[[], Snapshot]) -> bool:
    """The title has no word of the name, though the first page has several."""
    words = {word for word in map(letters, re.findall(r"[^\W_]+", name)) if len(word) > 2}
    # A work with authors is known by its title, whatever its file is called.
    if source.authors or source.doi or len(words) < 2 or any(word in letters(source.title) for word in words):
        return False
    opening = letters(document().text[:_OPENING_CHARS])
    return sum(word in opening for word in words) > 1
