"""What a run's readers have been shown, so that no text is sent twice for the same need."""

from collections.abc import Sequence

from longdive.activities.llm.refused_sources import refused_texts
from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Origin, Passage
from longdive.core.knowledge import Description
from longdive.core.reading.parts import shares_read
from longdive.core.reading.spans import union
from longdive.core.reading.types import GIVEN, GivenDocuments, Shown, Spans
from longdive.core.research.types import Brief, Topic
from longdive.core.urls import canonical_url


def reads_whole(ctx: RunContext) -> bool:
    """Rules cannot take notes from a whole text, so with no model every mode ranks passages."""
    return ctx.run.kind.reads_whole and ctx.has_model("summarization")


def items_to_read_for(ctx: RunContext, brief: Brief, topic: Topic) -> list[str]:
    """The items of the checklist for which a reader of whole sources notes all that it sees."""
    if topic.is_row:
        return []
    if (topic.all_documents and not topic.items) or (ctx.run.kind.reads_all and not topic.all_documents):
        return brief.checklist
    return [item for item in topic.items if item in brief.checklist]


def already_read(ctx: RunContext, topic: Topic) -> Spans:
    """By this topic's researcher, or by any reader who noted all that there is for this topic's items."""
    brief = ctx.require_brief()
    # What a thorough run reads whole for the checklist serves a topic that names no item too.
    needed = set(
        topic.items if topic.items and not topic.all_documents else items_to_read_for(ctx, brief, topic)
    )
    return union(
        shown.spans
        for shown in ctx.all(Shown, "" if needed else f"{topic.id}/")
        if shown.topic_id == topic.id or (needed and needed.issubset(shown.items))
    )


def without_refused(ctx: RunContext, passages: Sequence[Passage]) -> list[Passage]:
    refused = refused_texts(ctx, "summarization")
    return [p for p in passages if not any(one.covers(Origin(p.snapshot_id, p.span)) for one in refused)]


def is_all_read(ctx: RunContext, items: Sequence[str]) -> bool:
    """Whether every given document has been read whole for all these items."""
    lengths = {document.snapshot_id: document.chars for document in usable_documents(ctx)}
    readings = ctx.all(Shown)
    shown = (union(reading.spans for reading in readings if item in reading.items) for item in items)
    return bool(lengths and items) and all(min(shares_read(lengths, spans).values()) == 1 for spans in shown)


def given_documents(ctx: RunContext) -> GivenDocuments:
    return ctx.store.records.get(ctx.run_id, GIVEN, GivenDocuments) or GivenDocuments()


def usable_documents(ctx: RunContext) -> list[Description]:
    excluded = _excluded(ctx)
    return [document for document in given_documents(ctx).documents if document.snapshot_id not in excluded]


def usable(ctx: RunContext, ids: Sequence[str]) -> list[str]:
    excluded = _excluded(ctx)
    return [id for id in ids if id not in excluded]


def _excluded(ctx: RunContext) -> set[str | None]:
    """The snapshots of dropped documents, and of pages that the question links to only in order to exclude them."""
    limits = ctx.run.setup.limits
    links = [canonical_url(url) for url in ctx.run.links if url not in ctx.run.given_urls]
    pages = ctx.store.snapshots.pages(ctx.run_id, links).values() if links else ()
    documents = given_documents(ctx).documents if limits.dropped else []
    return {*(page.snapshot_id for page in pages), *(d.snapshot_id for d in documents if limits.drops(d.url))}


def shares_of_given(ctx: RunContext) -> dict[str, float]:
    """By snapshot, how much of each given document a model has been shown."""
    lengths = {document.snapshot_id: document.chars for document in given_documents(ctx).documents}
    return shares_read(lengths, union(shown.spans for shown in ctx.all(Shown) if shown.by_model))
