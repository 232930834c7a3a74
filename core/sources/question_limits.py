"""What a question itself says about sources: pages to read, dates to keep to, and sources to leave out."""

import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from pydantic import BaseModel

from longdive.core.text.markdown import URL
from longdive.core.urls import canonical_url, is_web_url

MOST_LINKS = 20
_MOST_EXCLUDED = 100  # As the settings allow.


class SourceLimits(BaseModel):
    """Each filter is named as its setting is."""

    published_from: date | None = None
    published_to: date | None = None
    exclude_domains: list[str] = []
    exclude_urls: list[str] = []
    exclude_titles: list[str] = []
    dropped: list[str] = []  # The URLs of pages and documents that a revision took out. No report names them.

    def drops(self, url: str) -> bool:
        return bool(self.dropped) and _name(url) in map(_name, self.dropped)

    def added_to(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Exclusions add up. A range of dates that was given as settings overrules the question's."""
        added = dict(settings)
        if not (settings.get("published_from") or settings.get("published_to")):
            added |= self.model_dump(include={"published_from", "published_to"}, exclude_none=True)
        for name in "exclude_domains", "exclude_urls", "exclude_titles":
            if own := getattr(self, name):
                given = settings.get(name, [])
                added[name] = list(dict.fromkeys([*given, *own]))[: max(_MOST_EXCLUDED, len(given))]
        return added


def _name(url: str) -> str:
    return canonical_url(url) if is_web_url(url) else url


def links_in(text: str) -> list[str]:
    found = (match[0] for match in URL.finditer(text))
    # Chinese and Japanese put no space after an address.
    cut = (re.sub(r"(?<=[A-Za-z0-9])[\u3040-\u9fff].*", "", url) for url in found)
    whole = (f"https://{url}" if url.lower().startswith("www.") else url for url in cut)
    return list({canonical_url(url): url for url in whole if is_web_url(url) and len(url) <= 2000}.values())
