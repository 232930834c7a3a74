"""What goes into each of a run's output files."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from longdive.client.status import sources_read
from longdive.core.budget import caps
from longdive.core.report.read_by import read_by
from longdive.core.research.types import (
    Brief,
    PublishedReport,
    Review,
    Round,
    SearchResults,
    Step,
    StepSources,
    Topic,
    TopicEnd,
)
from longdive.core.runs import RunRecord
from longdive.core.text.table_headers import table_header
from longdive.store import Store
from longdive.store.ledger import Attempt

Json = dict[str, Any]
_TOPIC_ID = attrgetter("topic_id")


def plan(store: Store, run: RunRecord) -> Json | None:
    if not (briefs := store.records.all(run.id, Brief)):
        return None
    brief, rounds = max(briefs, key=lambda brief: brief.version), store.records.all(run.id, Round)
    revised = [done.outline for done in rounds if done.outline and done.brief_version == brief.version]
    outline = revised[-1] if revised else brief.outline
    topics = [topic for source in (briefs, rounds) for item in source for topic in item.topics]
    return {
        "question": run.question,
        "goal": brief.text,
        **brief.model_dump(
            include={"title", "language", "assumptions", "checklist", "lists", "demands", "each_document"}
        ),
        "outline": list(map(str, outline)),
        "sections": outline,
        "subquestions": list({topic.id: topic for topic in [*topics, *_topics(store, run)]}.values()),
        "rounds": [
            done.model_dump(exclude={"brief_version"}) | {"outline": list(map(str, done.outline))}
            for done in rounds
        ],
    }


def search_results(store: Store, run: RunRecord) -> list[Json] | None:
    steps: dict[tuple[str, int], Json] = {}

    def step(topic_id: str, number: int) -> Json:
        empty = {"step": number, "searches": [], "unread": {}, "scores": [], "reflection": ""}
        return steps.setdefault((topic_id, number), empty)

    for found in store.records.all(run.id, SearchResults):
        results = [hit.model_dump(include={"url", "title", "snippet", "published"}) for hit in found.hits]
        search = {"query": found.query, "backend": found.backend, "results": results}
        step(found.topic_id, found.step)["searches"].append(search)
    for gathered in store.records.all(run.id, StepSources):
        step(gathered.topic_id, gathered.step)["unread"] = gathered.unread
    for done in store.records.all(run.id, Step):
        step(done.topic_id, done.number).update(scores=done.scores, reflection=done.reflection)
    by_topic = {id: [steps[key] for key in keys] for id, keys in groupby(sorted(steps), lambda key: key[0])}
    return [{**_named(topic), "steps": by_topic.get(topic.id, [])} for topic in _topics(store, run)] or None


def notes(store: Store, run: RunRecord) -> Iterator[Json] | None:
    if not (topics := _topics(store, run)):
        return None
    kept = store.notes.all(run.id).values()
    snapshots = store.snapshots.on_demand(note.snapshot_id for note in kept)
    by_topic = {id: list(own) for id, own in groupby(sorted(kept, key=_TOPIC_ID), _TOPIC_ID)}
    endings = {end.topic_id: end.ending for end in store.records.all(run.id, TopicEnd)}
    findings = {step.topic_id: step.findings for step in store.records.all(run.id, Step) if step.findings}
    return (
        {
            **_named(topic),
            "ending": endings.get(topic.id),
            "findings": findings.get(topic.id, ""),
            "notes": [
                {
                    "id": note.label,
                    **note.model_dump(
                        include={
                            "point",
                            "why",
                            "answers",
                            "entry",
                            "quote",
                            "cut_short",
                            "confidence",
                            "relevance",
                            "superseded",
                        }
                    ),
                    "table_header": table_header(snapshots[note.snapshot_id], note.span),
                    "read_by": read_by(snapshots[note.snapshot_id], note.span),
                    **snapshots[note.snapshot_id].model_dump(include={"url", "title"}),
                    "snapshot_id": note.snapshot_id,
                    **note.span._asdict(),
                    "spans": [span._asdict() for span in note.spans],
                }
                for note in by_topic.get(topic.id, [])
            ],
        }
        for topic in topics
    )


def review(store: Store, run: RunRecord) -> Json | None:
    if reviews := store.records.all(run.id, Review):
        return {**reviews[-1].model_dump(), "reviewed": True, "earlier": reviews[:-1]}
    if store.records.keys(run.id, PublishedReport):
        unreviewed = Review(approved=False, assessment="No model reviewed this report.")
        return {**unreviewed.model_dump(), "approved": None, "reviewed": False, "earlier": []}
    return None


def cost_report(store: Store, run: RunRecord) -> Json:
    """Tokens and costs include those of the lost attempts, which stand at their worst case."""
    attempts = store.ledger.attempts(run.id)
    # The calls of a run that has ended are about to be broken off.
    unanswered = ("lost", "timed_out", "open") if run.finished else ("lost", "timed_out")
    paid = [attempt for attempt in attempts if attempt.state in ("answered", *unanswered)]

    def totals(some: Sequence[Attempt]) -> Json:
        answered = _totals([attempt for attempt in some if attempt.state == "answered"])
        return _totals(some) | {name: answered[name] for name in ("calls", "paid_searches")}

    stages, models = dict.fromkeys(a.stage for a in paid), dict.fromkeys(a.model for a in paid)
    return {
        **totals(paid),
        "caps": caps(run.settings),
        "by_stage": {stage: totals([a for a in paid if a.stage == stage]) for stage in stages},
        "by_model": {model: totals([a for a in paid if a.model == model]) for model in models},
        "lost": _totals([attempt for attempt in paid if attempt.state in unanswered]),
    }


def performance_report(store: Store, run: RunRecord) -> Json:
    events, attempts = store.events.after(run.id), store.ledger.attempts(run.id)
    start = run.created_at.timestamp()
    at = {event.number: round(event.at.timestamp() - start, 3) for event in events if event.at}
    researchers: dict[str, Json] = {}
    for event in events:
        if event.kind in ("topic", "topic_ended"):
            edge = "started_seconds" if event.kind == "topic" else "ended_seconds"
            researchers.setdefault(event.topic_id, {"id": event.topic_id})[edge] = at[event.number]
    stages = ("started", "plan", "round", "brief", "draft", "review", "waiting", "resumed", "ended")
    return {
        "elapsed_seconds": max(at.values(), default=0.0),
        "worked_seconds": round(run.worked_seconds, 3),
        "searches": sum(event.kind == "search" for event in events),
        "sources_read": sources_read(events),
        "timeline": [{"event": e.kind, "seconds": at[e.number]} for e in events if e.kind in stages],
        "researchers": list(researchers.values()),
        "calls": [
            {
                **attempt.model_dump(include={"key", "stage", "model", "state"}),
                "started_seconds": round(attempt.started_at - start, 3),
                "ended_seconds": attempt.ended_at and round(attempt.ended_at - start, 3),
            }
            for attempt in attempts
        ],
    }


def _topics(store: Store, run: RunRecord) -> list[Topic]:
    return store.records.all(run.id, Topic)


def _named(topic: Topic) -> Json:
    return {"id": topic.id, "title": topic.title, "subquestion": topic.question}


def _totals(attempts: Sequence[Attempt]) -> Json:
    costs = [attempt.cost_usd for attempt in attempts if attempt.cost_usd is not None]
    return {
        "calls": sum(attempt.is_model_call for attempt in attempts),
        "paid_searches": sum(attempt.is_search for attempt in attempts),
        "input_tokens": sum(attempt.input_tokens for attempt in attempts),
        "output_tokens": sum(attempt.output_tokens for attempt in attempts),
        "cost_usd": round(sum(costs), 6) if len(costs) == len(attempts) else None,
    }
