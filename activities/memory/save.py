"""Keeps what is worth keeping of a run: its supported facts, its user's preferences, and a summary."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.memory.recall import warn_of
from longdive.activities.refresh.table_changes import outdated_by_table
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.control import Receipt
from longdive.core.errors import LongdiveError
from longdive.core.llm.reply_parsing import up_to
from longdive.core.memory import PRIVATE_SOURCES, Memory, Scope
from longdive.core.refresh.changes import WhatChanged
from longdive.core.refresh.types import EARLIER, EarlierRun
from longdive.core.report.types import Claim, Evidence, Report
from longdive.core.research.types import PublishedReport
from longdive.core.text.sanitize import counted, one_line
from longdive.core.text.sentences import split_sentences
from longdive.store.memories import Memories, open_memories

_MAX_FACTS = 100
_MAX_PREFERENCES = 5
_MAX_CHARS = 500
_STATES_A_PREFERENCE = re.compile(
    r"\b(?:(?:I|we) (?:\w+ )?(?:prefer|always|never)|(?:please )(?:always|never)|from now on)\b"
    r"|我们?(?:更喜欢|偏好|总是)|以后请",
    re.IGNORECASE,
)


class PreferencesReply(BaseModel):
    preferences: list[str] = up_to(_MAX_PREFERENCES)


class RememberRunInput(ActivityInput):
    no_model: bool = False  # Use rules, though there is a model.


@run_activity
def remember_run(ctx: RunContext, request: RememberRunInput) -> None:
    report, now = ctx.get("report", PublishedReport).report, datetime.now(UTC)
    scope, private = Scope.of(ctx.settings, ctx.run.question), _private_to(ctx)
    preferences = [
        Memory(kind="preference", text=text, saved_at=now, collections=private)
        for text in _preferences(ctx, request.no_model)
    ]
    try:
        with open_memories(ctx.services.config, ctx.store.database) as memories:
            memories.retract(scope, _outdated(ctx, report, now))
            count = memories.add(
                scope, ctx.run_id, [*preferences, *_findings(ctx, memories, scope, report, now)]
            )
    except Exception as error:
        warn_of(ctx, "saved", error)
    else:
        ctx.emit("saved", "memory", f"Kept {counted(count, 'memory', 'memories')}")


def _private_to(ctx: RunContext, cited: Sequence[Evidence] = ()) -> list[str]:
    """The `collections` of a memory. All that a private run leaves is private, whatever it cites."""
    setup, pages = ctx.run.setup, ctx.store.snapshots.on_demand(item.snapshot_id for item in cited).values()
    beside_documents = setup.model_copy(update={"collections": []}).is_private(ctx.settings)
    other = any(page.restricted for page in pages) or beside_documents
    return [*setup.collections, *([PRIVATE_SOURCES] if other else [])]


def _findings(
    ctx: RunContext, memories: Memories, scope: Scope, report: Report, now: datetime
) -> list[Memory]:
    """The facts and the episode. What the user forgot of an earlier run does not come back by building on it."""
    # A memory could not say that it rests on a model's reading of an image.
    supported = [c for c in report.claims if c.verdict == "supported" and c.evidence and not c.from_image]
    facts, episode = _facts(ctx, report, supported, now), _episode(ctx, report, now)
    if earlier := ctx.store.records.get(ctx.run_id, EARLIER, EarlierRun):
        before = {_fact_text(claim): claim for claim in earlier.draft.claims}
        gone = memories.forgotten(scope, [Memory(kind="fact", text=text, saved_at=now) for text in before])
        labels = {label for memory in gone for label in before[memory.text].evidence}
        # A claim that rests on the same quote is the same fact in other words.
        quotes = {note.quote for note in earlier.notes if note.label in labels}
        again = {item.id for item in report.evidence if item.quote in quotes}
        reworded = [
            fact for fact, claim in zip(facts, supported, strict=True) if again.issuperset(claim.evidence)
        ]
        memories.mark_forgotten(scope, reworded)
        gone = memories.forgotten(scope, [*facts, episode])
        texts = {memory.text for memory in gone}
        facts = [fact for fact in facts if fact.text not in texts]
        if gone:  # The episode would repeat it.
            return _surest(facts)
    return [*_surest(facts), episode]


def _facts(ctx: RunContext, report: Report, claims: Sequence[Claim], now: datetime) -> list[Memory]:
    notes, urls = ctx.store.notes.all(ctx.run_id), {source.n: source.url for source in report.sources}
    quoted = {item.id: item for item in report.evidence}
    return [
        Memory(
            kind="fact",
            text=_fact_text(claim),
            sources=[urls[n] for n in claim.sources],
            confidence=max(notes[label].confidence for label in claim.evidence),
            saved_at=now,
            collections=_private_to(ctx, [quoted[label] for label in claim.evidence if label in quoted]),
        )
        for claim in claims
    ]


def _fact_text(claim: Claim) -> str:
    return one_line(claim.text, _MAX_CHARS)


def _surest(facts: Sequence[Memory]) -> list[Memory]:
    return sorted(facts, key=lambda fact: -fact.confidence)[:_MAX_FACTS]


def _outdated(ctx: RunContext, report: Report, now: datetime) -> list[Memory]:
    """The facts that a refresh found their sources no longer to state, or whose source a revision dropped."""
    changes = ctx.store.records.get(ctx.run_id, "report", WhatChanged)
    texts = [*(claim.text for claim in changes.claims), *outdated_by_table(ctx, report)] if changes else []
    if ctx.run.kind.revises:
        earlier, limits = ctx.get(EARLIER, EarlierRun), ctx.run.setup.limits
        dropped = {source.n for source in earlier.sources if limits.drops(source.url)}
        labels = {label for label, number in earlier.source_numbers.items() if number in dropped}
        texts = [claim.text for claim in earlier.draft.claims if labels.intersection(claim.evidence)]
    return [Memory(kind="fact", text=one_line(text, _MAX_CHARS), saved_at=now) for text in texts]


def _episode(ctx: RunContext, report: Report, now: datetime) -> Memory:
    """Its first line is the question, so asking again replaces it."""
    answer = " ".join([c.text for c in report.claims if c.verdict == "supported" and not c.from_image][:2])
    lines = [
        f"Researched: {one_line(ctx.run.question, 300)}",
        f"“{report.title}” cited {counted(len(report.sources), 'source')}. {one_line(answer, 300)}".strip(),
        *([f"Left open: {one_line(' '.join(report.gaps), 200)}"] if report.gaps else []),
    ]
    collections = _private_to(ctx, report.evidence)
    return Memory(kind="episode", text="\n".join(lines), saved_at=now, collections=collections)


def _preferences(ctx: RunContext, no_model: bool) -> list[str]:
    """Only the user's own words are looked at, and only they are kept, so no page can add a preference."""
    commands = [Receipt.model_validate(e.data) for e in ctx.store.events.after(ctx.run_id, kinds=["command"])]
    said = [ctx.run.setup.instruction if ctx.run.kind.keeps_report else ctx.run.question]
    said += [c.text for c in commands if c.outcome == "applied" and c.name in ("steer", "answer")]
    said = [one_line(text) for text in said if text]

    def use(reply: PreferencesReply) -> list[str]:
        quoted = [one_line(text).strip('"“”') for text in reply.preferences]
        return [text for text in quoted if 2 < len(text) <= _MAX_CHARS and any(text in own for own in said)]

    # An instruction is about one report, and too small a job to pay for one more call.
    if said and not (no_model or ctx.run.kind.revises) and ctx.has_model("summarization"):
        with suppress(LongdiveError):
            prompt = Prompt("summarization", "preferences", 300, {}, said, use_reserve=True)
            return ask_json(ctx, "run", prompt, PreferencesReply, use)[:_MAX_PREFERENCES]
    sentences = [text[start:end] for text in said for start, end, _ in split_sentences(text)]
    return [one_line(s, _MAX_CHARS) for s in sentences if _STATES_A_PREFERENCE.search(s)][:_MAX_PREFERENCES]
