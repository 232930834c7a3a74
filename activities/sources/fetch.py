"""Opens what a hit points at: a page, or a paper by its open full text or else its abstract."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.time_limit import OUT_OF_TIME, each_in_time
from longdive.adapters.pages import Pages
from longdive.core.errors import PageExcluded, PrivateHost, StepFailed
from longdive.core.evidence import Hit, Reference, Snapshot
from longdive.core.privacy import mark_page
from longdive.core.settings import Settings
from longdive.core.sources.filters import EXCLUDED, excludes_url, is_excluded
from longdive.core.urls import is_web_url

# A page with no more than this beside the abstract is a paper's front page, and not its text.
_FRONT_PAGE_CHARS = 3000


async def read_page(pages: Pages, url: str, settings: Settings, known: Snapshot | None = None) -> Snapshot:
    """Raises `PageExcluded` if an address on the way is excluded, or the page turns out to be a copy of one that is."""
    excluded = partial(excludes_url, settings)
    page = await pages.read(url, allow_hosts=settings.allow_hosts, known=known, excluded=excluded)
    if is_excluded(settings, page):
        raise PageExcluded(EXCLUDED)
    return page


def open_hits(ctx: RunContext, hits: Sequence[Hit]) -> list[tuple[Snapshot | None, str]]:
    """As `open_hit`, side by side, and within the run's time."""
    opened = each_in_time(ctx, [open_hit(hit, ctx.services.pages, ctx.settings) for hit in hits])
    return [
        one
        or (
            (None, EXCLUDED) if is_excluded(ctx.settings, hit) else (stand_in(hit, ctx.settings), OUT_OF_TIME)
        )
        for hit, one in zip(hits, opened, strict=True)
    ]


async def open_hit(hit: Hit, pages: Pages, settings: Settings) -> tuple[Snapshot | None, str]:
    """The snapshot, and why the page could not be read. Its snippet or abstract then stands in for it."""
    if is_excluded(settings, hit):
        return None, EXCLUDED
    abstract = stand_in(hit, settings) if hit.abstract else None
    if abstract and not is_web_url(hit.full_text_url):
        return abstract, ""
    try:
        page = await read_page(pages, hit.full_text_url or hit.url, settings)
    except PageExcluded as error:
        return None, str(error)
    except StepFailed as error:
        return abstract or stand_in(hit, settings, private=isinstance(error, PrivateHost)), str(error)
    is_pdf = any(mark.page for mark in page.marks)
    if abstract and not is_pdf and len(page.text) < len(hit.abstract) + _FRONT_PAGE_CHARS:
        return abstract, ""
    # A search service often knows what the page does not state, and an index of papers knows better than a PDF.
    is_paper = bool(hit.abstract or hit.full_text_url or hit.doi)
    filled = {
        name: value
        for name, value in _known(hit).items()
        if name != "url" and (is_paper or not getattr(page, name))
    }
    return page.model_copy(update=filled), ""


def stand_in(hit: Hit, settings: Settings, *, private: bool = False) -> Snapshot | None:
    """For a page that was not read: its abstract, or else its snippet."""
    if not (text := hit.abstract or hit.snippet):
        return None
    snapshot = Snapshot(**_known(hit), text=text, extent="abstract" if hit.abstract else "snippet")
    return mark_page(snapshot, hit.url, settings.allow_hosts, private=private)


def _known(hit: Hit) -> dict[str, Any]:
    return {name: value for name in Reference.model_fields if (value := getattr(hit, name))}
