"""What a researcher has before it at one step, and which of its sources and notes are kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from longdive.activities.research.search import StepInput
from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Note, Snapshot
from longdive.core.research.domain_weights import source_weight
from longdive.core.research.note_selection import best_notes, new_notes
from longdive.core.research.types import (
    RankedPassages,
    Score,
    Step,
    StepSources,
    Topic,
)
from longdive.core.sources.editions import Editions


@dataclass
class StepContext:
    """What a researcher has before it at one step."""

    ctx: RunContext
    request: StepInput
    topic: Topic
    reading: RankedPassages
    snapshots: Mapping[str, Snapshot]
    steps: list[Step]  # Its earlier ones.
    notes: list[Note]  # From those.

    @cached_property
    def editions(self) -> Editions:
        """A later edition that only leaves something out has no passage to read, so all that were found count."""
        found = [id for step in self.ctx.all(StepSources, f"{self.topic.id}/") for id in step.snapshot_ids]
        return Editions(self.ctx.store.snapshots.get([*self.snapshots, *found]).values())

    @property
    def asked(self) -> list[str]:
        return [*(query for step in self.steps for query in step.queries), *self.reading.queries]


def rerank(context: StepContext, scores: Mapping[str, float]) -> tuple[list[Score], dict[str, float]]:
    """Every scored source, best first, and by snapshot id the relevance of those that are kept."""
    settings = context.ctx.settings
    weights = {id: source_weight(context.snapshots[id].url, settings.rerank_weight_source) for id in scores}
    ranked, kept = [], dict[str, float]()
    for id in sorted(scores, key=lambda id: -scores[id] * weights[id]):
        page = context.snapshots[id]
        ranked.append(Score(url=page.url, title=page.title, score=scores[id], weight=weights[id]))
        # A document that the topic names was chosen before it was scored.
        passes = scores[id] >= settings.relevance_threshold or id in context.topic.documents
        if passes and weights[id] and len(kept) < (settings.rerank_top_k or len(scores)):
            kept[id] = scores[id] * weights[id]
            ranked[-1].rank = len(kept)
    return ranked, kept


def keep_notes(
    context: StepContext, scores: Mapping[str, float], notes: Sequence[Note], limit: int | None
) -> Step:
    ctx, (ranked, kept) = context.ctx, rerank(context, scores)
    passed = [
        note.model_copy(update={"relevance": kept[note.snapshot_id]})
        for note in notes
        if note.snapshot_id in kept
    ]
    for note in passed:
        note.superseded = context.editions.superseded(note.snapshot_id, note.span)
    fresh = new_notes(context.notes, passed, context.snapshots, by_source=bool(context.topic.documents))
    saved = ctx.store.notes.add(ctx.run_id, best_notes(fresh, limit))
    return Step(
        topic_id=context.topic.id,
        number=context.request.step,
        queries=context.reading.queries,
        scores=ranked,
        labels=[note.label for note in saved],
    )
