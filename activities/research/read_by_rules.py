"""Rules read a step's passages or a part, where there is no model, no usable reply or no time for one."""

from collections.abc import Sequence
from dataclasses import replace

from longdive.activities.research.step_context import StepContext, keep_notes, rerank
from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Note, Passage, Span
from longdive.core.no_model import researcher
from longdive.core.no_model.document_quotes import quote_documents
from longdive.core.reading.spans import union
from longdive.core.reading.types import Part, PartRead, Shown
from longdive.core.research.domain_weights import source_weight
from longdive.core.research.types import (
    ByDocument,
    Step,
    Topic,
)

_NOTES_BY_RULE = 12


def read_by_rules(context: StepContext) -> Step:
    if context.topic.by_document:
        return _by_document(context, context.topic.by_document)
    ctx, question, reading = context.ctx, context.topic.question, context.reading
    scores = researcher.score_sources(question, reading.passages, context.snapshots, reading.queries)
    kept, limit = (
        rerank(context, scores)[1],
        ctx.settings.max_notes or min(_NOTES_BY_RULE, ctx.run.max_notes),
    )
    passages = [passage for passage in reading.passages if passage.snapshot_id in kept]
    notes = researcher.pick_notes(
        question,
        passages,
        context.snapshots,
        reading.queries,
        topic_id=context.topic.id,
        limit=limit,
    )
    _assign(notes, context.topic)
    shown = union({p.snapshot_id: [p.span]} for p in reading.passages)
    ctx.store.records.put(
        ctx.run_id, context.request.key, Shown(topic_id=context.topic.id, spans=shown, by_model=False)
    )
    step = keep_notes(context, scores, notes, limit)
    saved = ctx.store.notes.all(ctx.run_id)
    notes = [saved[label] for label in dict.fromkeys([*(note.label for note in context.notes), *step.labels])]
    snapshots = ctx.store.snapshots.get(note.snapshot_id for note in notes)
    step.next.queries = researcher.next_queries(
        question, notes, snapshots, context.asked, ctx.settings.query_variants
    )
    return step


def read_part_by_rules(ctx: RunContext, topic: Topic, part: Part, passages: Sequence[Passage]) -> PartRead:
    snapshots = ctx.store.snapshots.get(part.spans)
    if topic.by_document:
        quoted = quote_documents(topic, topic.by_document, list(snapshots.values()))
        notes = [n for n in quoted if any(s.start <= n.span.start < s.end for s in part.spans[n.snapshot_id])]
    else:
        limit = ctx.settings.max_notes or _NOTES_BY_RULE
        notes = researcher.pick_notes(
            topic.question, passages, snapshots, topic.queries, topic_id=topic.id, limit=limit
        )
        _assign(notes, topic)
    for note in notes:
        note.relevance = source_weight(snapshots[note.snapshot_id].url, ctx.settings.rerank_weight_source)
    ctx.store.records.put(ctx.run_id, part.key, Shown(topic_id=topic.id, spans=part.spans, by_model=False))
    return PartRead(notes=len(ctx.store.notes.add(ctx.run_id, [note for note in notes if note.relevance])))


def _assign(notes: Sequence[Note], topic: Topic) -> None:
    """So each part of a question keeps its own note. Rules cannot tell which of several items a quote answers."""
    for note in notes:
        note.answers = [] if topic.items[1:] else topic.items


def _by_document(context: StepContext, task: ByDocument) -> Step:
    """Every document is looked through, whichever of its passages were ranked, and none stands in for another."""
    ctx, topic = context.ctx, context.topic
    # The topic of a refresh names none. It has those that it quoted, and those that have changed.
    documents = ctx.store.snapshots.get(topic.documents or sorted(context.snapshots))
    ranked, kept = rerank(replace(context, snapshots=documents), dict.fromkeys(documents, 1.0))
    notes = quote_documents(topic, task, [document for id, document in documents.items() if id in kept])
    spans = {id: [Span(0, len(document.text))] for id, document in documents.items()}
    ctx.store.records.put(
        ctx.run_id, context.request.key, Shown(topic_id=topic.id, spans=spans, by_model=False)
    )
    labels = [note.label for note in ctx.store.notes.add(ctx.run_id, notes)]
    return Step(
        topic_id=topic.id, number=context.request.step, queries=topic.queries, scores=ranked, labels=labels
    )
