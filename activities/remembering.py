"""Keeps what is worth keeping of a run: its supported facts, its user's preferences, and a summary."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import BaseModel

from longdive.activities.asking import decide
from longdive.activities.prompting import Prompt
from longdive.activities.recalling import warn_of
from longdive.activities.running import run_activity
from longdive.activities.work import Request, Work
from longdive.core.changes import WhatChanged
from longdive.core.control import Receipt
from longdive.core.errors import LongdiveError
from longdive.core.memory import PRIVATE_SOURCES, Memory, Scope
from longdive.core.replies import up_to
from longdive.core.report import Report
from longdive.core.research import Published
from longdive.core.sentences import split_sentences
from longdive.core.text import one_line
from longdive.core.urls import host_of
from longdive.core.wording import counted
from longdive.store.memories import open_memories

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


class Remembering(Request):
    local: bool = False  # Use rules, though there is a model.


@run_activity
def remember_run(work: Work, request: Remembering) -> None:
    report, now = work.get("report", Published).report, datetime.now(UTC)
    new = [
        *(Memory(kind="preference", text=text, saved_at=now) for text in _preferences(work, request.local)),
        *_facts(work, report, now),
        _episode(work, report, now),
    ]
    try:
        with open_memories(work.services.config, work.store.database) as memories:
            scope = Scope.of(work.settings, work.run.question)
            memories.retract(scope, _outdated(work, now))
            count = memories.add(scope, work.run_id, new)
    except Exception as error:
        warn_of(work, "saved", error)
    else:
        work.say("saved", "memory", f"Kept {counted(count, 'memory', 'memories')}")


def _collections(work: Work, report: Report, urls: Sequence[str]) -> list[str]:
    """What a memory that rests on these sources may hold that is private."""
    private = _cites_in_private(work, urls) if work.run.searches_web else _read_in_private(work, report)
    return [*work.run.setup.collections, *([PRIVATE_SOURCES] if private else [])]


def _read_in_private(work: Work, report: Report) -> bool:
    """A follow-up can cite a server that has since been removed."""
    schemes = {source.url.partition(":")[0] for source in report.sources}
    tools = work.services.tools.names or "mcp" in schemes
    intranet = work.settings.allow_hosts and (work.settings.url or schemes & {"http", "https"})
    return bool(tools or intranet)


def _cites_in_private(work: Work, urls: Sequence[str]) -> bool:
    """Of a run that searched the web. An allowed host that only a search led to is known to that service."""
    allowed = {host_of(host if "://" in host else f"//{host}") or host for host in work.settings.allow_hosts}
    intranet = allowed & set(map(host_of, work.settings.url))
    return any(url.startswith("mcp:") or host_of(url) in intranet for url in urls)


def _facts(work: Work, report: Report, now: datetime) -> list[Memory]:
    notes, urls = work.store.notes.all(work.run_id), {source.n: source.url for source in report.sources}
    facts = [
        Memory(
            kind="fact",
            text=one_line(claim.text, _MAX_CHARS),
            sources=[urls[n] for n in claim.sources],
            confidence=max(notes[label].confidence for label in claim.evidence),
            saved_at=now,
            collections=_collections(work, report, [urls[n] for n in claim.sources]),
        )
        for claim in report.claims
        if claim.verdict == "supported" and claim.evidence
    ]
    return sorted(facts, key=lambda fact: -fact.confidence)[:_MAX_FACTS]


def _outdated(work: Work, now: datetime) -> list[Memory]:
    """The facts that a refresh found their sources no longer to state."""
    changes = work.store.records.get(work.run_id, "report", WhatChanged)
    texts = [one_line(claim.text, _MAX_CHARS) for claim in changes.claims] if changes else []
    own = work.run.setup.collections
    return [
        Memory(kind="fact", text=text, saved_at=now, collections=collections)
        for text in texts
        for collections in (own, [*own, PRIVATE_SOURCES])
    ]


def _episode(work: Work, report: Report, now: datetime) -> Memory:
    """Its first line is the question, so asking again replaces it."""
    answer = " ".join([claim.text for claim in report.claims if claim.verdict == "supported"][:2])
    lines = [
        f"Researched: {one_line(work.run.question, 300)}",
        f"“{report.title}” cited {counted(len(report.sources), 'source')}. {one_line(answer, 300)}".strip(),
        *([f"Left open: {one_line(' '.join(report.gaps), 200)}"] if report.gaps else []),
    ]
    collections = _collections(work, report, [source.url for source in report.sources])
    return Memory(kind="episode", text="\n".join(lines), saved_at=now, collections=collections)


def _preferences(work: Work, local: bool) -> list[str]:
    """Only the user's own words are looked at, and only they are kept, so no page can add a preference."""
    commands = [
        Receipt.model_validate(e.data) for e in work.store.events.after(work.run_id, kinds=["command"])
    ]
    said = [] if work.run.mode == "refresh" else [work.run.question]
    said += [c.text for c in commands if c.outcome == "applied" and c.name in ("steer", "answer")]
    said = [one_line(text) for text in said if text]

    def use(reply: PreferencesReply) -> list[str]:
        quoted = [one_line(text).strip('"“”') for text in reply.preferences]
        return [text for text in quoted if 2 < len(text) <= _MAX_CHARS and any(text in own for own in said)]

    if said and not local and work.has_model("summarization"):
        with suppress(LongdiveError):
            prompt = Prompt("summarization", "preferences", 300, {}, said, closing=True)
            return decide(work, "run", prompt, PreferencesReply, use)[:_MAX_PREFERENCES]
    sentences = [text[start:end] for text in said for start, end, _ in split_sentences(text)]
    return [one_line(s, _MAX_CHARS) for s in sentences if _STATES_A_PREFERENCE.search(s)][:_MAX_PREFERENCES]
