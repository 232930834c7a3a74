"""The last part of a researcher's step: have its passages read, by a model or by rules."""

from pydantic import BaseModel

from longdive.activities.llm.by_rules import model_or_rules
from longdive.activities.reading.already_read import usable_documents
from longdive.activities.research.read_by_model import read_by_model
from longdive.activities.research.read_by_rules import read_by_rules
from longdive.activities.research.search import StepInput
from longdive.activities.research.step_context import StepContext
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.document_search import search_documents
from longdive.core.reading.spans import is_within
from longdive.core.reading.types import Part, Shown
from longdive.core.research.ranking import rank_passages
from longdive.core.research.types import (
    NextActions,
    RankedPassages,
    Step,
    Topic,
)
from longdive.core.text.sanitize import counted

_SALVAGED_DOCUMENTS = 20


class ReadPassagesInput(StepInput):
    no_model: bool = False  # Use rules, though there is a model.


class ReadPassagesResult(BaseModel):
    passages: int = 0
    notes: int = 0
    next: NextActions = NextActions()
    parts: list[Part] = []  # What is left to read: the rest of the passages, and figures.


@run_activity
def read_passages(ctx: RunContext, request: ReadPassagesInput) -> ReadPassagesResult:
    def read() -> Step:
        steps = ctx.all(Step, f"{request.topic_id}/")
        notes, taken = ctx.store.notes.all(ctx.run_id), {label for step in steps for label in step.labels}
        # An earlier attempt at this very step may have saved its notes.
        shown = ctx.store.records.get(ctx.run_id, request.key, Shown)
        own = [
            note
            for label, note in notes.items()
            if label in taken
            or (note.topic_id == request.topic_id and not (shown and is_within(note, shown.spans)))
        ]
        ids = [*(passage.snapshot_id for passage in reading.passages), *(note.snapshot_id for note in own)]
        snapshots = ctx.store.snapshots.get(ids)
        context = StepContext(ctx, request, ctx.get(request.topic_id, Topic), reading, snapshots, steps, own)
        if request.no_model or not ctx.has_model("summarization"):
            return read_by_rules(context)
        return model_or_rules(
            ctx, "reading", request.key, lambda: read_by_model(context), lambda: read_by_rules(context)
        )

    reading = ctx.get(request.key, RankedPassages)
    step = ctx.get_or_create(request.key, Step, read)
    kept = sum(score.rank is not None for score in step.scores)
    text = f"Kept {counted(len(step.labels), 'note')}; {kept} of {counted(len(step.scores), 'source')} passed"
    if step.scores and not kept:
        text = f"None of {counted(len(step.scores), 'source')} passed the relevance threshold"
    ctx.emit(request.key, "step", text, topic_id=step.topic_id, step=step.number, notes=len(step.labels))
    return ReadPassagesResult(
        passages=len(reading.passages),
        notes=len(step.labels),
        next=step.next,
        parts=[*filter(None, [step.rest]), *step.looks],
    )


@run_activity
def salvage_notes(ctx: RunContext, request: StepInput) -> None:
    """Quotes by rule from passages that were ranked, or from the topic's documents, if none of them was read."""
    topic = ctx.store.records.get(ctx.run_id, request.topic_id, Topic)
    if not topic or any(note.topic_id == topic.id for note in ctx.store.notes.all(ctx.run_id).values()):
        return
    reading = ctx.store.records.get(ctx.run_id, request.key, RankedPassages)
    if not reading and (topic.documents or topic.all_documents):
        reading = ctx.store.records.put(ctx.run_id, request.key, _best_of_documents(ctx, topic))
    if reading and reading.passages:
        read_passages.function(ctx, ReadPassagesInput(**request.model_dump(), no_model=True))


def _best_of_documents(ctx: RunContext, topic: Topic) -> RankedPassages:
    given = [document.snapshot_id for document in usable_documents(ctx)]
    found = [hit.snapshot_id or "" for query in topic.queries for hit in search_documents(ctx, query)]
    ids = [id for id in topic.documents or dict.fromkeys([*found, *given]) if id in given][
        :_SALVAGED_DOCUMENTS
    ]
    ctx.store.snapshots.hold(ctx.run_id, ids)
    snapshots = list(ctx.store.snapshots.get(ids).values())
    passages = rank_passages(snapshots, [topic.question, *topic.queries], chars=ctx.settings.reading_chars)
    return RankedPassages(queries=topic.queries, passages=passages)
