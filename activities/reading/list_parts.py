"""Lists the parts in which a researcher reads its sources, and hands them out a batch at a time."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from longdive.activities.reading.already_read import already_read, items_to_read_for, usable, usable_documents
from longdive.activities.reading.read_part import affordable_at_once, part_chars
from longdive.activities.research.search import StepInput
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Snapshot, Span
from longdive.core.hashing import key_of
from longdive.core.knowledge import Description, Match
from longdive.core.reading.parts import CUT_MOVES_BY, at_a_break, cut_evenly, most_useful_first, pack
from longdive.core.reading.spans import passages_in, without
from longdive.core.reading.types import Batch, Claimed, Part, ReadingList, Spans
from longdive.core.research.ranking import rank_passages
from longdive.core.research.types import Brief, Topic, TopicEnd
from longdive.core.text.sanitize import counted
from longdive.core.urls import is_web_url

_PARTS_A_BATCH = 32
_MOST_QUERIES = 24
_MOST_MATCHED_SOURCES = 1000


class ListPartsInput(StepInput):
    sources: list[str]  # Snapshots. With none, they are the topic's own documents.


class BatchOfPartsInput(StepInput):
    number: int  # From 0.


class BatchOfParts(BaseModel):
    parts: list[Part]
    at_once: int


@run_activity
def list_parts(ctx: RunContext, request: ListPartsInput) -> int:
    """Returns how many batches they make."""
    listed = ctx.get_or_create(request.key, ReadingList, lambda: _list(ctx, request))
    return math.ceil(len(listed.parts) / _PARTS_A_BATCH)


@run_activity
def take_batch(ctx: RunContext, request: BatchOfPartsInput) -> BatchOfParts:
    def take() -> Batch:
        seen = already_read(ctx, ctx.get(request.topic_id, Topic))
        reach = int(listed.part_chars * CUT_MOVES_BY)

        def unread(snapshot: Snapshot, spans: Sequence[Span]) -> list[Span]:
            moved = [Span(*(at_a_break(snapshot, offset, reach) for offset in span)) for span in spans]
            return [
                span for span in without(moved, seen.get(snapshot.id, [])) if passages_in(snapshot, [span])
            ]

        for part in parts:
            snapshots = ctx.store.snapshots.get(part.spans).items()
            part.spans = {id: left for id, page in snapshots if (left := unread(page, part.spans[id]))}
        return Batch(parts=[part for part in parts if part.spans or part.contents_of])

    listed, first = ctx.get(request.key, ReadingList), request.number * _PARTS_A_BATCH
    parts, key = listed.parts[first : first + _PARTS_A_BATCH], f"{request.key}/{request.number}"
    ids = [id for part in parts for id in [*part.spans, part.contents_of] if id]
    ctx.store.snapshots.hold(ctx.run_id, ids)
    batch = ctx.get_or_create(key, Batch, take)
    if batch.parts:
        sources = {page.url: page.title for page in ctx.store.snapshots.get(ids).values()}
        progress = f"parts {first + 1} to {first + len(parts)} of {len(listed.parts):,}"
        text = f"Reading {counted(len(sources), 'source')}{f', {progress}' if parts != listed.parts else ''}"
        later = len(listed.parts) - first - len(parts)
        ctx.emit(
            f"{key}/whole",
            "pages",
            text,
            topic_id=request.topic_id,
            sources=sources,
            unread={},
            parts=len(batch.parts),
            later_parts=later,
        )
    return BatchOfParts(parts=batch.parts, at_once=affordable_at_once(ctx, listed.part_chars))


def _list(ctx: RunContext, request: ListPartsInput) -> ReadingList:
    topic, brief = ctx.get(request.topic_id, Topic), ctx.require_brief()
    queries = [*topic.queries, *(items_to_read_for(ctx, brief, topic) or [topic.question])][:_MOST_QUERIES]
    if topic.all_documents and not request.sources:
        named = {id for other in brief.topics for id in other.documents}
        given = [d for d in usable_documents(ctx) if d.snapshot_id not in named]
        lengths = {document.snapshot_id: document.chars for document in given}
        matches = _indexed_matches(ctx, queries, given)
    else:
        ids = (
            [id for id in request.sources if _is_ours(ctx, brief, topic, id)]
            if request.sources
            else usable(ctx, topic.documents)
        )
        snapshots = list(ctx.store.snapshots.get(ids).values())
        lengths = {snapshot.id: len(snapshot.text) for snapshot in snapshots}
        best = rank_passages(snapshots, queries, chars=ctx.settings.reading_chars)
        matches = [Match(passage.snapshot_id, passage.span, passage.score) for passage in best]

    longest = math.inf if ctx.run.kind.reads_all else ctx.settings.short_source_chars
    chars = part_chars(ctx, topic)
    pieces = [
        (id, span)
        for id, length in lengths.items()
        for span in (_cut(length, chars) if length <= longest else [Span(0, length)])
    ]
    groups: list[Spans | str] = []
    run: list[tuple[str, Span]] = []
    for id, span in most_useful_first(pieces, matches):
        if lengths[id] > longest:
            groups, run = [*groups, *pack(run, chars), id], []
        else:
            run.append((id, span))
    parts = [
        Part(key=f"{request.key}/part{number}", contents_of=group)
        if isinstance(group, str)
        else Part(key=f"{request.key}/part{number}", spans=group)
        for number, group in enumerate([*groups, *pack(run, chars)], 1)
    ]
    return ReadingList(parts=parts, part_chars=chars)


def _cut(length: int, chars: int) -> list[Span]:
    """With room for both cuts of a part to move."""
    return cut_evenly(Span(0, length), chars if length <= chars else int(chars * (1 - 2 * CUT_MOVES_BY)))


def _indexed_matches(ctx: RunContext, queries: Sequence[str], given: Sequence[Description]) -> list[Match]:
    collections, sources = ctx.run.setup.collections, min(len(given), _MOST_MATCHED_SOURCES)
    found: list[Match] = []
    for query in queries:
        # Its matches share one vote, so a query that fits every document does not drown one that singles some out.
        matches = ctx.store.index.matches(collections, query, sources)
        total = sum(match.score for match in matches)
        found += [match._replace(score=match.score / total) for match in matches if match.score]
    # A page that the user gave by its address is in no index, and is what they asked about.
    pages = [document for document in given if is_web_url(document.url)]
    return [*found, *(Match(page.snapshot_id, Span(0, 0), math.inf) for page in pages)]


def _is_ours(ctx: RunContext, brief: Brief, topic: Topic, snapshot_id: str) -> bool:
    """Of the researchers who would read a page for the same items at the same time, the first does."""
    if not (items := items_to_read_for(ctx, brief, topic)):
        return True
    first = ctx.store.records.put(ctx.run_id, key_of(snapshot_id, items), Claimed(topic_id=topic.id)).topic_id
    return first == topic.id or ctx.store.records.get(ctx.run_id, first, TopicEnd) is not None
