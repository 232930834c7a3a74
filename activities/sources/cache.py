"""Pages and searches that runs share. Failures, empty results and all that a private run finds are never kept."""

from collections.abc import Callable, Mapping, Sequence

from pydantic import TypeAdapter

from longdive.activities.privacy import notice_private_pages
from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.describe import warn_of_unread_pages
from longdive.core.evidence import Hit, Snapshot
from longdive.core.hashing import key_of
from longdive.core.settings.sources import SourceSettings

Read = tuple[Snapshot | None, str]  # What was read, and why the page failed if it did.

HITS = TypeAdapter(list[Hit])
_ADDRESS_VARIABLES = ("_URL", "_HOST", "_PROXY")


def cached_search(ctx: RunContext, query: str, backend: str, search: Callable[[], list[Hit]]) -> list[Hit]:
    config = ctx.services.config
    # Only a hash is stored. Even so, a password is no part of a service's address.
    addresses = {
        name: config.redact(value)
        for name, value in config.environment.items()
        if name.endswith(_ADDRESS_VARIABLES) and name.startswith((backend[:4].upper(), "DDGS"))
    }
    key = key_of("search", backend, addresses, query, _key_settings(ctx))
    if saved := _get(ctx, [key]):
        return HITS.validate_json(saved[key])
    hits = search()
    if hits and _may_share(ctx):
        ctx.store.cache.put(ctx.run_id, {key: HITS.dump_json(hits).decode()})
    return hits


def cached_pages(
    ctx: RunContext, hits: Mapping[str, Hit], read: Callable[[Sequence[Hit]], Sequence[Read]]
) -> dict[str, Read]:
    """What came of each hit, under the caller's own keys. `read` gets those that the cache lacks."""
    urls = {name: hit.full_text_url or hit.url for name, hit in hits.items()}
    keys = _page_keys(ctx, list(urls.values()))
    ids = _get(ctx, list(keys.values()))
    saved = ctx.store.snapshots.get(ids.values())
    found = {name: (saved.get(ids.get(keys[url], "")), "") for name, url in urls.items()}
    missing = [name for name, (page, _) in found.items() if page is None]
    fresh = dict(zip(missing, read([hits[name] for name in missing]), strict=True)) if missing else {}
    found |= fresh
    notice_private_pages(ctx, [page for page, _ in found.values() if page])
    warn_of_unread_pages(ctx, [page for page, _ in found.values() if page])
    keep_pages(ctx, {urls[name]: page for name, (page, fault) in fresh.items() if page and not fault})
    return found


def keep_pages(ctx: RunContext, by_url: Mapping[str, Snapshot]) -> None:
    """The cache holds only a snapshot's id. The run that read it holds the snapshot."""
    if _may_share(ctx):
        keys = _page_keys(ctx, list(by_url))
        whole = {keys[url]: page.id for url, page in by_url.items() if page.extent == "full"}
        ctx.store.cache.put(ctx.run_id, whole)


def _may_share(ctx: RunContext) -> bool:
    """An entry would tell another run what a private one has asked and read."""
    return ctx.settings.cache_enabled and not ctx.run.private


def _get(ctx: RunContext, keys: Sequence[str]) -> dict[str, str]:
    if not ctx.settings.cache_enabled or ctx.run.kind.repeats_parent:
        return {}
    return ctx.store.cache.get(keys, ctx.settings.cache_hours)


def _page_keys(ctx: RunContext, urls: Sequence[str]) -> dict[str, str]:
    """`allow_hosts` is in the key, so a page never reaches a run that was barred from any hop on its way."""
    shaping = _key_settings(ctx, "max_results")
    return {url: key_of("page", url, shaping) for url in urls}


def _key_settings(ctx: RunContext, *unrelated: str) -> dict[str, object]:
    """Every source setting is taken to shape a result, unless it is known not to."""
    names = SourceSettings.model_fields.keys() - {"search_api", "url", *unrelated}
    return ctx.settings.model_dump(mode="json", include=names)
