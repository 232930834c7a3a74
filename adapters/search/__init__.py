"""Search services."""

import asyncio
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module

from longdive.adapters.search.backend import Backend
from longdive.core.errors import LocalError, NeedsUser, UsageError
from longdive.core.evidence import Hit
from longdive.core.settings import Settings
from longdive.core.text import one_line
from longdive.core.urls import canonical_url, is_web_url

__all__ = ["BACKENDS", "Search", "check_backend_names"]

# Each name is a module of this package, and its value the `Backend` in that module.
BACKENDS = {
    "duckduckgo": "DuckDuckGo",
    "searxng": "SearXNG",
}


def check_backend_names(names: Iterable[str]) -> None:
    known = [*BACKENDS, "none"]
    for name in names:
        if name not in known:
            nearest = get_close_matches(name.lower(), known, n=1)
            hint = f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(known)}."
            raise UsageError(f"Unknown search backend {name!r} in search_api. {hint}")


class Search:
    """One for each worker, so that its researchers share connections and each service's pace."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._backends: dict[str, Backend] = {}
        self._loading = threading.Lock()

    def warm_up(self, backend: str) -> None:
        """Loads what the first search needs. It blocks, sends nothing, and is safe in any thread."""
        check_backend_names([backend])
        if backend != "none":
            with suppress(NeedsUser):  # The first search reports it.
                self._load(backend)

    async def search(self, query: str, backend: str, settings: Settings) -> list[Hit]:
        """Up to `max_results` distinct web pages, best first. An empty list means that nothing matches.

        Raises `PassingError` for an outage or throttling, `NeedsUser` for a fault in the setup, and
        `LocalError` for a query that the service will not take.
        """
        check_backend_names([backend])
        if backend == "none":
            return []
        if not (query := one_line(query)):
            raise LocalError("The search query is empty.")
        service = self._backends.get(backend) or await asyncio.to_thread(self._load, backend)
        hits: dict[str, Hit] = {}
        for hit in await service.search(query, settings):
            if is_web_url(url := one_line(hit.url).replace(" ", "%20")):
                clean = {"url": url, "title": one_line(hit.title), "snippet": one_line(hit.snippet)}
                hits.setdefault(canonical_url(url), hit.model_copy(update={**clean, "backend": backend}))
        return list(hits.values())[: settings.max_results]

    async def aclose(self) -> None:
        for backend in list(self._backends.values()):
            await backend.aclose()

    def _load(self, name: str) -> Backend:
        with self._loading:
            if name not in self._backends:
                module = import_module(f"{__name__}.{name}")
                self._backends[name] = getattr(module, BACKENDS[name])(self._environment)
            return self._backends[name]
