"""Which addresses a report may give: those that stand in the sources it cites."""

import re
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import unquote

from longdive.core.evidence import Snapshot
from longdive.core.report.source_names import shown_urls
from longdive.core.urls import is_web_url


class SourceAddresses:
    """`address in SourceAddresses(snapshots)`: it is in a source's text, a target of its links, or its own URL.

    The scheme, `www.` and a last slash may differ, and whole steps of a path may be left off. Nothing may be
    added, so an address cannot carry anything out of a run.
    """

    def __init__(self, snapshots: Iterable[Snapshot]) -> None:
        self._snapshots = list(snapshots)

    def __contains__(self, address: object) -> bool:
        bare = re.sub(r"(?i)^(?:https?://|mailto:)?(?:www\.)?", "", unquote(str(address))).rstrip("/")
        if not re.search(r"\w[.:]\w|://\w", bare):
            return False
        host, slash, path = bare.partition("/")
        pattern = re.compile(
            rf"(?:(?<![A-Za-z0-9_.@/-])|(?<=://)|(?<=\bwww\.))(?i:{re.escape(host)}){re.escape(slash + path)}"
            r"(?![.-]?[A-Za-z0-9_@])"
        )
        return any(slash + path in text and pattern.search(text) for text in self._texts)

    @cached_property
    def _texts(self) -> list[str]:
        texts = []
        for snapshot in self._snapshots:
            own = shown_urls(filter(is_web_url, [snapshot.url])).values()  # Without a login or a token.
            texts.append(unquote("\n".join([*own, *(link.url for link in snapshot.links), snapshot.text])))
        return texts
