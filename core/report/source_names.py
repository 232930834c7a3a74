"""How a report names its sources to whoever it is handed to: no folder of the sender's, and no credential."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from longdive.core.privacy import without_credentials
from longdive.core.report.types import Source
from longdive.core.urls import is_web_url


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
