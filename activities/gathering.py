"""The first parts of a researcher's step: search, parse the pages found, and rank their passages."""

import asyncio
from collections.abc import Sequence

from longdive.activities.caching import cached_pages, cached_search
from longdive.activities.documents import search_documents
from longdive.activities.running import run_activity
from longdive.activities.work import Request, Work
from longdive.core.errors import LocalError
from longdive.core.evidence import Hit, Link, Snapshot
from longdive.core.ranking import drop_mirrors, fuse, rank_passages
from longdive.core.research import Gathered, Lead, Reading, Results, Topic
from longdive.core.runs import DOCUMENTS
from longdive.core.text import keywords, terms
from longdive.core.urls import canonical_url, is_web_url
from longdive.core.wording import counted

_LINKS_OFFERED = 12
# Of `reading_chars`. Sentence numbers, headings and the names of sources take the rest.
_TEXT_SHARE = 0.88


class AtStep(Request):
    topic_id: str
    step: int

    @property
    def key(self) -> str:
        return f"{self.topic_id}/{self.step:02}"


class Searching(AtStep):
    number: int
    query: str
    backend: str


class Fetching(AtStep):
    lead: Lead
    failures: list[str] = []  # Of the step's searches.


@run_activity
def search(work: Work, request: Searching) -> int:
    def find() -> Results:
        work.seconds_left()
        if request.backend == DOCUMENTS:
            hits = search_documents(work, request.query)
        else:
            hits = cached_search(work, request.query, request.backend)
        return Results(**request.model_dump(include={"topic_id", "step", "query", "backend"}), hits=hits)

    key = f"{request.key}/{request.number:03}"
    found = len(work.once(key, Results, find).hits)
    text = f"Searched {request.backend} for “{request.query}”: {counted(found, 'result')}"
    work.say(key, "search", text, topic_id=request.topic_id, query=request.query, results=found)
    return found


@run_activity
def fetch_pages(work: Work, request: Fetching) -> int:
    gathered = work.once(request.key, Gathered, lambda: _gather(work, request))
    for number, failure in enumerate(dict.fromkeys(request.failures)):
        work.say(
            f"{request.key}/{number}", "warning", f"A search failed: {failure}", topic_id=request.topic_id
        )
    unread = f"; {counted(len(gathered.unread), 'page')} could not be read" if gathered.unread else ""
    sources = work.store.snapshots.get(gathered.snapshot_ids).values()
    work.say(
        request.key,
        "pages",
        f"Opened {counted(len(sources), 'source')}{unread}",
        topic_id=request.topic_id,
        sources={source.url: source.title for source in sources},
        unread=gathered.unread,
    )
    return len(gathered.snapshot_ids)


@run_activity
def score_passages(work: Work, request: AtStep) -> int:
    def rank() -> Reading:
        topic, gathered = work.get(request.topic_id, Topic), work.get(request.key, Gathered)
        snapshots = drop_mirrors(list(work.store.snapshots.get(gathered.snapshot_ids).values()))
        earlier = work.all(Reading, f"{topic.id}/")
        queries = [topic.question, *gathered.queries]
        passages = rank_passages(
            snapshots,
            queries,
            chars=int(work.settings.reading_chars * _TEXT_SHARE),
            seen={(passage.snapshot_id, passage.span.start) for read in earlier for passage in read.passages},
            hinted=gathered.matched,
        )
        return Reading(queries=gathered.queries, passages=passages, links=_links(work, snapshots, queries))

    return len(work.once(request.key, Reading, rank).passages)


def read_pages(work: Work, hits: Sequence[Hit]) -> tuple[dict[str, str], dict[str, str]]:
    """Snapshot ids by URL, and by URL why a page could not be read. A run reads each page once."""

    async def read(hit: Hit) -> tuple[Snapshot | None, str]:
        try:
            page = await work.services.pages.read(hit.url, allow_hosts=work.settings.allow_hosts)
        except LocalError as error:
            return _snippet(hit), str(error)
        # A search service often knows a date or authors that the page itself does not state.
        known = ("title", "published", "authors", "venue", "doi")
        filled = {
            name: getattr(hit, name) for name in known if getattr(hit, name) and not getattr(page, name)
        }
        return (Snapshot.model_validate(page.model_dump() | filled) if filled else page), ""

    async def read_all(new: Sequence[Hit]) -> list[tuple[Snapshot | None, str]]:
        return await asyncio.gather(*map(read, new))

    snapshots, by_key = work.store.snapshots, {canonical_url(hit.url): hit for hit in hits}
    pages = snapshots.pages(work.run_id, by_key)
    if new := {key: hit for key, hit in by_key.items() if key not in pages}:
        snapshots.add_pages(work.run_id, cached_pages(work, new, lambda some: work.wait(read_all(some))))
        pages = snapshots.pages(work.run_id, by_key)
    by_url = {hit.url: pages[canonical_url(hit.url)] for hit in hits}
    ids = {url: page.snapshot_id for url, page in by_url.items() if page.snapshot_id}
    return ids, {url: page.failure for url, page in by_url.items() if page.failure}


def _gather(work: Work, request: Fetching) -> Gathered:
    found = sorted(work.all(Results, f"{request.key}/"), key=lambda r: request.lead.queries.index(r.query))
    hits = [*(Hit(url=url) for url in request.lead.urls), *fuse([results.hits for results in found])]
    ids, unread = read_pages(work, [hit for hit in hits if not hit.snapshot_id])
    ordered = [*request.lead.more, *(hit.snapshot_id or ids.get(hit.url) for hit in hits)]
    return Gathered(
        topic_id=request.topic_id,
        step=request.step,
        queries=request.lead.queries,
        snapshot_ids=list(dict.fromkeys(id for id in ordered if id)),
        matched={hit.snapshot_id: hit.spans for hit in hits if hit.snapshot_id},
        unread=unread,
    )


def _snippet(hit: Hit) -> Snapshot | None:
    fields = hit.model_dump(exclude={"snippet", "backend", "snapshot_id", "spans"})
    return Snapshot(**fields, text=hit.snippet, extent="snippet") if hit.snippet else None


def _links(work: Work, snapshots: Sequence[Snapshot], queries: Sequence[str]) -> list[Link]:
    """The unread links whose words best fit the queries. A run on documents alone stays off the web."""
    if work.run.backends == [DOCUMENTS]:
        return []
    wanted = set(terms(" ".join(keywords(" ".join(queries)))))
    fitting = [
        (overlap, link)
        for snapshot in snapshots
        for link in snapshot.links
        if (overlap := len(wanted.intersection(terms(link.text)))) and is_web_url(link.url)
    ]
    best = sorted(fitting, key=lambda pair: -pair[0])[: 4 * _LINKS_OFFERED]
    by_key = {canonical_url(link.url): link for _, link in best}
    tried = work.store.snapshots.pages(work.run_id, by_key) if by_key else {}
    return [link for key, link in by_key.items() if key not in tried][:_LINKS_OFFERED]
