"""Opens what a hit points at: a page, or a paper by its open full text or else its abstract."""

from collections.abc import Awaitable, Callable

from longdive.core.errors import LocalError
from longdive.core.evidence import Hit, Reference, Snapshot
from longdive.core.urls import is_web_url

# A page with no more than this beside the abstract is a paper's front page, and not its text.
_FRONT_PAGE_CHARS = 3000


async def open_hit(hit: Hit, read: Callable[[str], Awaitable[Snapshot]]) -> tuple[Snapshot | None, str]:
    """The snapshot, and why the page could not be read. Its snippet or abstract then stands in for it."""
    known = {name: value for name in Reference.model_fields if (value := getattr(hit, name))}
    abstract = Snapshot(**known, text=hit.abstract, extent="abstract") if hit.abstract else None
    if abstract and not is_web_url(hit.full_text_url):
        return abstract, ""
    try:
        page = await read(hit.full_text_url or hit.url)
    except LocalError as error:
        snippet = Snapshot(**known, text=hit.snippet, extent="snippet") if hit.snippet else None
        return abstract or snippet, str(error)
    is_pdf = any(mark.page for mark in page.marks)
    if abstract and not is_pdf and len(page.text) < len(hit.abstract) + _FRONT_PAGE_CHARS:
        return abstract, ""
    # A search service often knows what the page does not state, and an index of papers knows better than a PDF.
    is_paper = bool(hit.abstract or hit.full_text_url or hit.doi)
    filled = {
        name: value
        for name, value in known.items()
        if name != "url" and (is_paper or not getattr(page, name))
    }
    return (Snapshot.model_validate(page.model_dump() | filled) if filled else page), ""
