"""Rules read a step's passages, where there is no model or no time for one."""

from dataclasses import replace

from longdive.activities.research.step_context import StepContext, keep_notes, rerank
from longdive.core.evidence import Span
from longdive.core.no_model import researcher
from longdive.core.no_model.document_quotes import quote_documents
from longdive.core.reading.spans import union
from longdive.core.reading.types import Shown
from longdive.core.research.types import (
    ByDocument,
    Step,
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
    for note in notes:  # So each part of a question keeps its own note, though another part quotes the same.
        note.answers = context.topic.items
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
