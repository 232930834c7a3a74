"""What a run tells its user about its sources."""

from collections.abc import Iterable
from urllib.parse import unquote

from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Snapshot
from longdive.core.i18n import phrase
from longdive.core.privacy import without_credentials
from longdive.core.report.source_names import shown_urls
from longdive.core.runs import DEFAULT_BACKEND, DOCUMENTS
from longdive.core.sources.filters import allows_url, has_range, is_kept_out
from longdive.core.sources.question_limits import MOST_LINKS
from longdive.core.text.sanitize import counted
from longdive.core.unread import warn_of_unread
from longdive.core.urls import canonical_url
from longdive.store.indexed_files import unread_in


def source_names(ctx: RunContext) -> list[str]:
    if not ctx.run.kind.searches:
        return ["those that the report cites"]
    given = [counted(len(ctx.run.given_urls), "given page")] if ctx.run.given_urls else []
    return [*ctx.run.backends, *given, *(f"mcp:{name}" for name in ctx.services.tools.names)]


def describe_web_off(ctx: RunContext) -> list[str]:
    """For a private run that would have searched the web if it were not."""
    run = ctx.run
    saved = [name for name in run.settings.search_api or [DEFAULT_BACKEND] if name != "none"]
    if not run.private or run.setup.web_asked or not saved or not run.kind.searches:
        return []
    alone = source_names(ctx) == [DOCUMENTS]
    why = (
        "Only your documents are searched"
        if alone
        else "This run has private sources, so the web is not searched"
    )
    return [f"{why}. To add the web, give --search-api {','.join(saved)}."]


def describe_filters(ctx: RunContext) -> list[str]:
    settings, lines = ctx.settings, []
    if settings.include_domains:
        lines.append(f"Only pages of {', '.join(settings.include_domains)} are used.")
    if settings.exclude_domains:
        lines.append(f"No page of {', '.join(settings.exclude_domains)} is used.")
    if urls := settings.exclude_urls:
        more = f" and {len(urls) - 3:,} more" if len(urls) > 3 else ""
        lines.append(f"These pages are not used: {', '.join(map(without_credentials, urls[:3]))}{more}.")
    if titles := settings.exclude_titles:
        more = f" and {len(titles) - 3:,} more" if len(titles) > 3 else ""
        lines.append(f"No copy of {', '.join(f'“{title}”' for title in titles[:3])}{more} is used.")
    if has_range(settings):
        ends = {"from": settings.published_from, "up to": settings.published_to}
        dated = " ".join(f"{word} {day}" for word, day in ends.items() if day)
        undated = (
            "kept; to drop them, give --undated-pages drop" if settings.undated_pages == "keep" else "dropped"
        )
        lines.append(f"Dated pages are used {dated}. Pages with no date are {undated}.")
    return lines


def describe_limits(ctx: RunContext, language: str) -> list[str]:
    """The filters that the question or a steer has set, where no setting overrules them."""
    limits, settings = ctx.run.setup.limits, ctx.settings
    ends = [
        name
        for name in ("published_from", "published_to")
        if getattr(limits, name) == getattr(settings, name)
    ]
    said = [phrase(language, name, date=day) for name in ends if (day := getattr(limits, name))]
    titles = [f"“{title}”" for title in limits.exclude_titles]
    excluded = dict.fromkeys(
        [*limits.exclude_domains, *map(without_credentials, limits.exclude_urls), *titles]
    )
    return [*said, phrase(language, "sources_excluded", sources=", ".join(excluded))] if excluded else said


def unread_urls(ctx: RunContext) -> dict[str, str]:
    """The pages that the user gave and that could not be read, each with the cause."""
    by_key = {canonical_url(url): url for url in ctx.run.given_urls}
    pages = ctx.store.snapshots.pages(ctx.run_id, by_key) if by_key else {}
    failures = {by_key[key]: page.failure for key, page in pages.items() if page.failure}
    for url in ctx.run.links:
        if url not in ctx.run.given_urls and not (
            is_kept_out(ctx.settings, url) or ctx.run.setup.limits.drops(url)
        ):
            too_many = f"only the first {MOST_LINKS} links of a question are read"
            failures[url] = too_many if allows_url(ctx.settings, url) else "its domain is not allowed"
    return {without_credentials(url): cause for url, cause in failures.items()}


def warn_of_unread_documents(ctx: RunContext) -> None:
    """Of the parts of the user's documents that their readers had to leave out."""
    lacking = {
        url: parts for name in ctx.run.setup.collections for _, url, parts in unread_in(ctx.store, name)
    }
    names = shown_urls(lacking)
    for number, line in enumerate(
        warn_of_unread([(unquote(names[url]), parts) for url, parts in lacking.items()])
    ):
        ctx.emit(f"unread/{number}", "warning", line)


def warn_of_unread_pages(ctx: RunContext, pages: Iterable[Snapshot]) -> None:
    for page in pages:
        if page.unread:
            [line] = warn_of_unread([(page.url, page.unread)])
            # Many a page has a chart that is only drawn by a script. The report names it if the page is cited.
            is_asked_for = canonical_url(page.url) in map(canonical_url, ctx.run.given_urls)
            is_minor = not (is_asked_for or any(part.page for part in page.unread))
            ctx.emit(f"unread/{page.id}", "warning", line, detail=is_minor)
