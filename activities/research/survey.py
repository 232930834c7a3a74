"""What a run looks at before it plans: the user's documents and pages, and the results of a first search."""

from collections.abc import Sequence
from contextlib import suppress

from longdive.activities.llm.calls import limits
from longdive.activities.reading.already_read import (
    given_documents,
    reads_whole,
    shares_of_given,
    usable_documents,
)
from longdive.activities.reading.estimate import announce_estimate
from longdive.activities.research.search import read_pages
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.web_search import find_if_cheap
from longdive.core.errors import BudgetSpent, StepFailed, TransientError
from longdive.core.evidence import Hit
from longdive.core.knowledge import Description
from longdive.core.no_model.researcher import first_queries
from longdive.core.reading.document_list import list_documents
from longdive.core.reading.types import GIVEN, FirstSearch, GivenDocuments
from longdive.core.text.markdown import URL
from longdive.core.text.sanitize import counted, one_line
from longdive.core.urls import is_web_url

_LIST_TOKENS = 16_000
_MATCHED = 40
_FIRST_RESULTS = 10


@run_activity
def survey(ctx: RunContext, request: ActivityInput) -> None:
    if ctx.brief() and not ctx.store.records.get(ctx.run_id, GIVEN, GivenDocuments):
        return  # It was planned by a release that kept no count of what was read.
    documents = ctx.get_or_create(GIVEN, GivenDocuments, lambda: list_given(ctx)).documents
    if ctx.run.kind.reads_all and reads_whole(ctx):
        ctx.store.snapshots.hold(ctx.run_id, (document.snapshot_id for document in documents))
        announce_estimate(ctx, documents)


@run_activity
def search_first(ctx: RunContext, request: ActivityInput) -> None:
    """A plan can do without it, so it is one search, and no failure of it is waited out."""
    query = first_queries(one_line(URL.sub("", ctx.run.question)), 1)[0]
    # A follow-up's question means little without the earlier one, and a plan that is saved needs no search.
    is_due = ctx.run.web_backends and ctx.has_model("research") and not (ctx.run.kind.inherits or ctx.brief())
    if not (is_due and any(map(str.isalnum, query))):
        return
    with suppress(StepFailed, TransientError, BudgetSpent):
        first = ctx.get_or_create(
            GIVEN, FirstSearch, lambda: FirstSearch(hits=find_if_cheap(ctx, query, ctx.run.web_backends[0]))
        )
        if first.hits:
            text = f"Searched for “{query}” before planning: {counted(len(first.hits), 'result')}"
            ctx.emit(GIVEN, "search", text, query=query, results=len(first.hits))


def first_results(ctx: RunContext) -> list[Hit]:
    """As many as a small window has room for."""
    first = ctx.store.records.get(ctx.run_id, GIVEN, FirstSearch) or FirstSearch()
    return first.hits[: min(_FIRST_RESULTS, limits(ctx, "research").window_tokens // 2000)]


def document_lines(ctx: RunContext, about: Sequence[str]) -> list[str]:
    """The given documents for a prompt that proposes topics. Of very many, those that match `about` are named."""
    if not (documents := given_documents(ctx).documents):
        return []
    collections, shares = ctx.run.setup.collections, shares_of_given(ctx)
    found = [ctx.store.index.matches(collections, query, _MATCHED) for query in about[:10]]
    ranks = [(rank, match.snapshot_id) for matches in found for rank, match in enumerate(matches)]
    pages = [document.snapshot_id for document in documents if is_web_url(document.url)]
    matched = list(dict.fromkeys([*pages, *(id for _, id in sorted(ranks))]))[:_MATCHED]
    tokens = min(_LIST_TOKENS, limits(ctx, "research").window_tokens // 5)
    usable = {document.snapshot_id for document in usable_documents(ctx)}
    hidden = {
        "title": "Excluded by the user",
        "opening": "",
    }  # It keeps its place, and so the others their numbers.
    documents = [d if d.snapshot_id in usable else d.model_copy(update=hidden) for d in documents]
    return list_documents(documents, tokens, matched, shares if any(shares.values()) else {})


def list_given(ctx: RunContext) -> GivenDocuments:
    ids = read_pages(ctx, [Hit(url=url) for url in ctx.run.given_urls])[0]
    pages = map(Description.of, ctx.store.snapshots.get(ids.values()).values())
    return GivenDocuments(documents=[*pages, *ctx.store.index.descriptions(ctx.run.setup.collections)])
