"""The first parts of a researcher's step: search, parse the pages found, and rank their passages."""

import threading
from collections.abc import Callable, Sequence

from longdive.activities.llm.refused_sources import refused_texts
from longdive.activities.reading.already_read import already_read, given_documents, reads_whole, usable
from longdive.activities.refresh.seen import seen_before
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.runtime.turns import turn_at
from longdive.activities.sources.cache import cached_pages
from longdive.activities.sources.describe import unread_urls
from longdive.activities.sources.document_search import search_documents
from longdive.activities.sources.fetch import open_hits
from longdive.activities.sources.mcp_tools import first_calls, use_tool
from longdive.activities.sources.web_search import find
from longdive.core.evidence import Hit, Link, Snapshot
from longdive.core.privacy import is_private_address, without_credentials
from longdive.core.reading.spans import passages_in, union
from longdive.core.research.named_passages import about_other_things
from longdive.core.research.rank_fusion import fuse
from longdive.core.research.ranking import rank_passages
from longdive.core.research.types import NextActions, RankedPassages, SearchResults, StepSources, Topic
from longdive.core.runs import DOCUMENTS
from longdive.core.sources.editions import drop_mirrors, first_editions
from longdive.core.sources.filters import allows_url, has_filters, why_filtered
from longdive.core.text.sanitize import counted
from longdive.core.text.words import keyword_terms, terms
from longdive.core.urls import canonical_url, host_of, is_web_url

_LINKS_OFFERED = 12
# Of `reading_chars`. Sentence numbers, headings and the names of sources take the rest.
_TEXT_SHARE = 0.88
_SURE_SHARE = 0.5  # Of that, the most that given pages and tool results get whatever their rank.
_SURE_CHARS = 2500  # For each of them.

# Threads that share the interpreter all finish last. In turn, the first researcher reads while the next ranks.
_ranking = threading.Lock()


class StepInput(ActivityInput):
    topic_id: str
    step: int

    @property
    def key(self) -> str:
        return f"{self.topic_id}/{self.step:02}"


class SearchInput(StepInput):
    number: int
    query: str
    backend: str


class FetchPagesInput(StepInput):
    lead: NextActions
    failures: list[str] = []  # Of the step's searches.
    only_new: bool = False  # Leave out the sources that the refreshed run has read.


@run_activity
def list_web_backends(ctx: RunContext, request: ActivityInput) -> list[str]:
    return ctx.run.web_backends


@run_activity
def search(ctx: RunContext, request: SearchInput) -> int:
    if ctx.run.private and request.backend not in ctx.run.backends:
        return 0  # It has become private since its workflow was told of the backends.

    def ask() -> SearchResults:
        ctx.seconds_left()
        if (backend := request.backend) == DOCUMENTS:
            hits = search_documents(ctx, request.query)
        else:
            backend, hits = find(ctx, request.query, backend)
        return SearchResults(
            **request.model_dump(include={"topic_id", "step", "query"}), backend=backend, hits=hits
        )

    key = f"{request.key}/{request.number:03}/{request.backend}"
    results = ctx.get_or_create(key, SearchResults, ask)
    found = len(results.hits)
    text = f"Searched {results.backend} for “{request.query}”: {counted(found, 'result')}"
    ctx.emit(
        key,
        "search",
        text,
        topic_id=request.topic_id,
        query=request.query,
        results=found,
        backend=request.backend,
    )
    return found


@run_activity
def fetch_pages(ctx: RunContext, request: FetchPagesInput) -> int:
    gathered = ctx.get_or_create(request.key, StepSources, lambda: _gather(ctx, request))
    for number, failure in enumerate(dict.fromkeys(request.failures)):
        ctx.emit(
            f"{request.key}/{number}", "warning", f"A search failed: {failure}", topic_id=request.topic_id
        )
    for url, cause in unread_urls(ctx).items():
        ctx.emit(canonical_url(url)[:500], "warning", f"Could not read {url}: {cause}.")
    filtered = (
        f"; the filters left out {counted(len(gathered.left_out), 'page')}" if gathered.left_out else ""
    )
    unread = f"; {counted(len(gathered.unread), 'page')} could not be read" if gathered.unread else ""
    sources = ctx.store.snapshots.get(gathered.snapshot_ids).values()
    ctx.emit(
        request.key,
        "pages",
        f"Opened {counted(len(sources), 'new source' if request.only_new else 'source')}{unread}{filtered}",
        topic_id=request.topic_id,
        sources={source.url: source.title for source in sources},
        unread=gathered.unread,
        left_out=gathered.left_out,
    )
    return len(gathered.snapshot_ids)


@run_activity
def score_passages(ctx: RunContext, request: StepInput) -> int:
    def rank() -> RankedPassages:
        topic, gathered = ctx.get(request.topic_id, Topic), ctx.get(request.key, StepSources)
        snapshots = drop_mirrors(list(ctx.store.snapshots.get(gathered.snapshot_ids).values()))
        refused = ({one.snapshot_id: [one.span]} for one in refused_texts(ctx, "summarization"))
        read = union([already_read(ctx, topic), *refused])
        queries = [topic.question, *gathered.queries]
        chars = int(ctx.settings.reading_chars * _TEXT_SHARE)
        seen = {
            (page.id, p.span.start) for page in snapshots for p in passages_in(page, read.get(page.id, []))
        }
        seen |= about_other_things(snapshots, topic.names)
        asked_for = first_editions([page for page in snapshots if page.id in gathered.asked_for])
        each = min(_SURE_CHARS, int(chars * _SURE_SHARE) // (len(asked_for) or 1))
        passages = [p for page in asked_for for p in rank_passages([page], queries, chars=each, seen=seen)]
        seen |= {(passage.snapshot_id, passage.span.start) for passage in passages}
        chars -= sum(passage.span.end - passage.span.start for passage in passages)
        passages += rank_passages(snapshots, queries, chars=chars, seen=seen, hinted=gathered.matched)
        links = [] if topic.documents else links_to_offer(ctx, snapshots, queries)
        return RankedPassages(queries=gathered.queries, passages=passages, links=links)

    def in_turn() -> RankedPassages:
        with turn_at(ctx, _ranking):
            return rank()

    return len(ctx.get_or_create(request.key, RankedPassages, in_turn).passages)


def read_pages(ctx: RunContext, hits: Sequence[Hit]) -> tuple[dict[str, str], dict[str, str]]:
    """Snapshot ids by URL, and by URL why a page could not be read. A run reads each page once."""
    snapshots, by_key = ctx.store.snapshots, {canonical_url(hit.url): hit for hit in hits}
    pages = snapshots.pages(ctx.run_id, by_key)
    if new := {key: hit for key, hit in by_key.items() if key not in pages}:
        snapshots.add_pages(ctx.run_id, cached_pages(ctx, new, lambda some: open_hits(ctx, some)))
        pages = snapshots.pages(ctx.run_id, by_key)
    by_url = {hit.url: pages[canonical_url(hit.url)] for hit in hits}
    ids = {url: page.snapshot_id for url, page in by_url.items() if page.snapshot_id}
    return ids, {without_credentials(url): page.failure for url, page in by_url.items() if page.failure}


def _gather(ctx: RunContext, request: FetchPagesInput) -> StepSources:
    lead, settings, topic = request.lead, ctx.settings, ctx.get(request.topic_id, Topic)
    if topic.documents:
        ctx.store.snapshots.hold(ctx.run_id, own := usable(ctx, topic.documents))
        return StepSources(
            topic_id=topic.id, step=request.step, queries=lead.queries, snapshot_ids=own, asked_for=own
        )
    first = request.step == 1 and not request.only_new
    consulting = first and not ctx.run.kind.solves  # Its agents choose their own calls.
    calls = [*(first_calls(ctx, request.topic_id) if consulting else []), *lead.calls]
    outcomes = [use_tool(ctx, call, request.topic_id) for call in calls]
    # With nothing to search, new queries lead to other parts of the given pages.
    given = ctx.run.given_urls if first or not (ctx.run.backends or request.only_new) else []
    given = [] if ctx.run.kind.reads_all and reads_whole(ctx) else given  # They have a reader of their own.
    seen = seen_before(ctx, topic) if request.only_new else set()
    if request.only_new and any(other.all_documents for other in ctx.require_brief().topics):
        seen |= {document.snapshot_id for document in given_documents(ctx).documents}  # They are read whole.
    exempt, limits = set(map(canonical_url, ctx.run.given_urls)), ctx.run.setup.limits

    found = sorted(ctx.all(SearchResults, f"{request.key}/"), key=lambda r: lead.queries.index(r.query))
    hits = [*(Hit(url=url) for url in lead.urls), *fuse([results.hits for results in found])]
    hits = [
        Hit(url=hit.url) if canonical_url(hit.url) in exempt and not hit.snapshot_id else hit
        for hit in hits
        if (hit.snapshot_id or canonical_url(hit.url)) not in seen and not limits.drops(hit.url)
    ]
    ids, unread = read_pages(ctx, [*(Hit(url=url) for url in given), *(h for h in hits if not h.snapshot_id)])

    # Only now is it known where a link ended, and what date the page gives.
    pages = ctx.store.snapshots.get(ids.values()) if has_filters(settings) or limits.dropped else {}
    ids = {url: id for url, id in ids.items() if not (id in pages and limits.drops(pages[id].url))}
    left_out = {
        url: cause
        for url, id in ids.items()
        if id in pages
        and canonical_url(url) not in exempt
        and (cause := why_filtered(settings, pages[id], read=True))
    }
    asked_for = [id for id in [*(outcome.snapshot_id for outcome in outcomes), *map(ids.get, given)] if id]
    searched = [hit.snapshot_id or ids.get(hit.url) for hit in hits if hit.url not in left_out]
    return StepSources(
        topic_id=request.topic_id,
        step=request.step,
        queries=lead.queries,
        snapshot_ids=list(dict.fromkeys(id for id in [*asked_for, *searched] if id and id not in seen)),
        asked_for=asked_for,
        matched={hit.snapshot_id: hit.spans for hit in hits if hit.snapshot_id},
        unread=unread,
        left_out=left_out,
        calls=[f"{o.call} (failed: {o.failure})" if o.failure else str(o.call) for o in outcomes],
    )


def may_follow(ctx: RunContext) -> Callable[[str], bool]:
    """Says of a link whether the run may open it. A private run leaves its own hosts only if it may search."""
    run, settings = ctx.run, ctx.settings
    own = {host_of(url) for url in run.given_urls if is_private_address(url, settings.allow_hosts)}
    is_free = run.searches_web or (bool(run.given_urls) and not run.private)
    return lambda url: is_web_url(url) and allows_url(settings, url) and (is_free or host_of(url) in own)


def links_to_offer(ctx: RunContext, snapshots: Sequence[Snapshot], queries: Sequence[str]) -> list[Link]:
    """The unread links whose words best fit the queries."""
    is_allowed = may_follow(ctx)
    wanted = set(keyword_terms(" ".join(queries)))
    fitting = [
        (overlap, link)
        for snapshot in snapshots
        for link in snapshot.links
        if (overlap := len(wanted.intersection(terms(link.text)))) and is_allowed(link.url)
    ]
    best = sorted(fitting, key=lambda pair: -pair[0])[: 4 * _LINKS_OFFERED]
    by_key = {canonical_url(link.url): link for _, link in best}
    tried = ctx.store.snapshots.pages(ctx.run_id, by_key) if by_key else {}
    return [link for key, link in by_key.items() if key not in tried][:_LINKS_OFFERED]
