"""The second part of a refresh: what a topic's sources hold that no earlier run has read."""

from collections.abc import Iterable, Iterator

from longdive.activities.research.search import StepInput
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Note, Passage
from longdive.core.no_model.query_match import Question
from longdive.core.reading.spans import passages_in
from longdive.core.refresh.kept_cells import kept_values
from longdive.core.refresh.types import EARLIER, EarlierRun, RecheckedSources
from longdive.core.research.ranking import rank_passages
from longdive.core.research.types import RankedPassages, Step, StepSources, Topic
from longdive.core.sources.editions import drop_mirrors, families
from longdive.core.table.readings import Recheck, RowPass
from longdive.core.text.sentences import split_passages
from longdive.core.text.words import terms

# Of `reading_chars`: for all the text, and for what was added to the cited pages.
_TEXT_SHARE, _ADDED_SHARE = 0.88, 0.5


@run_activity
def score_new_passages(ctx: RunContext, request: StepInput) -> int:
    """Returns how many passages there are to read. With none, the step is over and costs no model call."""
    topic, gathered = ctx.get(request.topic_id, Topic), ctx.get(request.key, StepSources)
    if topic.is_row and (recheck := ctx.get(topic.id, RowPass).recheck):
        ranked = ctx.get_or_create(
            request.key, RankedPassages, lambda: _rank_row(ctx, topic, recheck, gathered)
        )
        return len(ranked.passages)
    reread = ctx.get(EARLIER, RecheckedSources)
    added, quoted = _added(ctx, topic, reread), reread.notes.values()
    reading = ctx.get_or_create(
        request.key, RankedPassages, lambda: _rank(ctx, topic, gathered, added, quoted)
    )
    # As a step before this one, the kept notes are what the reader is told not to repeat.
    labels = [label for label, note in reread.notes.items() if note.topic_id == topic.id]
    step = Step(topic_id=topic.id, number=request.step, queries=topic.queries, scores=[], labels=[])
    if reading.passages:
        before = step.model_copy(update={"number": 0, "queries": [], "labels": labels})
        ctx.store.records.put(ctx.run_id, f"{topic.id}/00", before)
    else:
        ctx.store.records.put(ctx.run_id, request.key, step)
    return len(reading.passages)


def _rank_row(ctx: RunContext, topic: Topic, recheck: Recheck, gathered: StepSources) -> RankedPassages:
    """The new sentences of its cited pages, those that name the row first, and then its new sources."""
    quoted = ctx.store.notes.get(
        ctx.run_id, [e for found in kept_values(recheck.kept) for e in found.evidence]
    )
    name, asked, added = Question(topic.title).terms, Question(topic.question).terms, []
    for snapshot in ctx.store.snapshots.get(recheck.revised).values():
        for passage in passages_in(snapshot, recheck.revised[snapshot.id]):
            words = set(terms(passage.span.cut(snapshot.text)))
            added.append(
                passage.model_copy(update={"score": 1.0 + 3 * len(words & name) + len(words & asked)})
            )
    return _rank(ctx, topic, gathered, sorted(added, key=lambda passage: -passage.score), quoted)


def _rank(
    ctx: RunContext, topic: Topic, gathered: StepSources, added: Iterable[Passage], quoted: Iterable[Note]
) -> RankedPassages:
    passages, used = [], 0
    for passage in added:
        if used < ctx.settings.reading_chars * _ADDED_SHARE:
            passages.append(passage)
            used += passage.span.end - passage.span.start
    if new := list(ctx.store.snapshots.get(gathered.snapshot_ids).values()):
        # A new edition or a mirror of a cited source is news only where it differs.
        cited = ctx.store.snapshots.get(note.snapshot_id for note in quoted)
        related = [
            edition.snapshot
            for family in families([*cited.values(), *new])
            if any(member.snapshot.id not in cited for member in family)
            for edition in family
            if edition.snapshot.id in cited
        ]
        seen = {(page.id, passage.span.start) for page in related for passage in split_passages(page)}
        snapshots = [*related, *drop_mirrors(new)]
        chars = int(ctx.settings.reading_chars * _TEXT_SHARE) - used
        queries = [topic.question, *topic.queries]
        passages += rank_passages(snapshots, queries, chars=chars, seen=seen, hinted=gathered.matched)
    return RankedPassages(queries=topic.queries, passages=passages)


def _added(ctx: RunContext, topic: Topic, reread: RecheckedSources) -> Iterator[Passage]:
    """The sentences that are new on the topic's cited pages, if they have any word of the subject.

    Where a quote has vanished, any new sentence may be the one that says why. A list's new entry is any word.
    """
    notes = [note for note in reread.notes.values() if note.topic_id == topic.id]
    old = [note for note in ctx.get(EARLIER, EarlierRun).notes if note.topic_id == topic.id]
    revised = [reread.successors[note.snapshot_id] for note in old if note.snapshot_id in reread.successors]
    bereft = {
        reread.successors.get(note.snapshot_id)
        for note in old
        if note.entry or note.label not in reread.notes
    }
    asked = Question(f"{ctx.run.question} {topic.question}").terms
    for snapshot in ctx.store.snapshots.get(revised).values():
        quoted = Question(" ".join(n.quote for n in notes if n.snapshot_id == snapshot.id)).terms
        added = {sentence.start for sentence in reread.added[snapshot.id]}
        for passage in split_passages(snapshot):
            sentences = [sentence for sentence in passage.sentences if sentence.start in added]
            words = set(terms(" ".join(snapshot.text[start:end] for start, end, _ in sentences)))
            if words and (snapshot.id in bereft or words & asked or len(words & quoted) > 2):
                yield passage.model_copy(update={"sentences": sentences, "score": 1.0})
