"""Makes a run private when private text reaches it that it was not started with."""

from collections import defaultdict
from collections.abc import Iterable

from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Snapshot
from longdive.core.hashing import key_of
from longdive.core.research.types import ListedHosts, SearchResults
from longdive.core.runs import DOCUMENTS
from longdive.core.urls import host_of


def make_private(ctx: RunContext) -> None:
    if not ctx.run.private:
        ctx.run = ctx.store.runs.change_setup(
            ctx.run_id, lambda setup: setup.model_copy(update={"private": True})
        )


def notice_private_pages(ctx: RunContext, pages: Iterable[Snapshot]) -> None:
    """The next queries come from what was read, so they must not tell a search service what it does not know.

    It knows a private host that it lists itself, as the search engine of an intranet does.
    """
    if ctx.run.private or not (hosts := {host_of(page.url) for page in pages if page.private}):
        return
    searched = ctx.run.web_backends
    if ctx.store.records.get(ctx.run_id, key := key_of(sorted(hosts), searched), ListedHosts):
        return
    listed = defaultdict[str, set[str]](set)
    for results in ctx.all(SearchResults):
        if results.backend != DOCUMENTS:
            listed[results.backend] |= {host_of(hit.url) for hit in results.hits}
    if unknown := hosts - (set.intersection(*listed.values()) if listed else set()):
        make_private(ctx)
        if searched and not ctx.run.searches_web and ctx.run.kind.searches:
            text = (
                f"Web search stopped, because a page of {min(unknown)} is private and could have become a query. "
                f"To allow that, give --search-api {','.join(searched)}."
            )
            ctx.emit("private", "warning", text, gap="search_stopped")
    elif ctx.settings.search_api and listed.keys() >= set(searched):
        # No other backend can answer, so this stays true, and the next step need not read every search again.
        ctx.store.records.put(ctx.run_id, key, ListedHosts(hosts=sorted(hosts)))
