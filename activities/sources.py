"""What a run tells its user about its sources."""

from longdive.activities.work import Work
from longdive.core.filters import has_range
from longdive.core.urls import canonical_url
from longdive.core.wording import counted


def source_names(work: Work) -> list[str]:
    if work.run.mode == "check":
        return ["those that the report cites"]
    given = [counted(len(work.settings.url), "given page")] if work.settings.url else []
    return [*work.run.backends, *given, *(f"mcp:{name}" for name in work.services.tools.names)]


def describe_filters(work: Work) -> list[str]:
    settings, lines = work.settings, []
    if settings.include_domains:
        lines.append(f"Only pages of {', '.join(settings.include_domains)} are used.")
    if settings.exclude_domains:
        lines.append(f"No page of {', '.join(settings.exclude_domains)} is used.")
    if has_range(settings):
        ends = {"from": settings.published_from, "up to": settings.published_to}
        dated = " ".join(f"{word} {day}" for word, day in ends.items() if day)
        undated = (
            "kept; to drop them, give --undated-pages drop" if settings.undated_pages == "keep" else "dropped"
        )
        lines.append(f"Dated pages are used {dated}. Pages with no date are {undated}.")
    return lines


def unread_urls(work: Work) -> dict[str, str]:
    """The pages that the user gave and that could not be read, each with the cause."""
    by_key = {canonical_url(url): url for url in work.settings.url}
    pages = work.store.snapshots.pages(work.run_id, by_key) if by_key else {}
    return {url: pages[key].failure for key, url in by_key.items() if key in pages and pages[key].failure}
