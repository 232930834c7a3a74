"""A model reads a step's passages: it scores the sources, takes notes, and says where to look next."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdive.activities.llm.calls import Asked, ask_about_material
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import already_read, reads_whole
from longdive.activities.reading.figure_offer import (
    LOOKS_A_REPLY,
    looks_asked_for,
    offer_figures,
    with_figures,
)
from longdive.activities.research.notes_from_reply import (
    NoteReply,
    as_shares,
    lines_of_memory,
    note_limit,
    notes_from,
    reply_tokens,
)
from longdive.activities.research.step_context import StepContext, keep_notes, rerank
from longdive.activities.research.topics_from_reply import MAX_QUERY_CHARS
from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.mcp_tools import CALLS_A_STEP, ToolCallReply, checked_calls, offered_tools
from longdive.core.errors import UnusableReply
from longdive.core.evidence import Note, Span
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.no_model import researcher
from longdive.core.reading.spans import passages_in, without
from longdive.core.reading.types import Part, Shown
from longdive.core.research.checklist import entries_of
from longdive.core.research.excerpts import Excerpts, spans_of
from longdive.core.research.note_selection import standalone_point
from longdive.core.research.types import (
    Brief,
    NextActions,
    Step,
    StepSources,
)
from longdive.core.sources.mcp_tools import ToolCall
from longdive.core.text.sanitize import one_line

_FOLLOWED_A_STEP = 3
_EARLIER_POINTS = 40
_KNOWN_ENTRIES = 200


class SourceScore(BaseModel):
    source: int
    score: float


class ReadReply(BaseModel):
    scores: list[SourceScore] = up_to(100)
    notes: list[NoteReply] = up_to(50)
    reflection: str = ""
    findings: str = ""
    queries: list[str] = up_to(10)
    read_more: list[int] = up_to(3)
    links: list[int] = up_to(3)


class ReadReplyWithCalls(ReadReply):
    calls: list[ToolCallReply] = up_to(CALLS_A_STEP)


def read_by_model(context: StepContext) -> Step:
    ctx, reading = context.ctx, context.reading
    excerpts = Excerpts(reading.passages, context.snapshots, context.editions)
    brief, topic, limit = ctx.require_brief(), context.topic, note_limit(ctx, ctx.run.kind.max_notes)

    def use(reply: ReadReply, asked: Asked) -> tuple[ReadReply, list[Note], list[ToolCall], Asked]:
        is_scored = any(said.source in excerpts.sources for said in reply.scores)
        if asked.seen(excerpts.best_first) and not (is_scored or reply.notes):
            raise UnusableReply("No source is scored. Give each one a score, under its number.")
        calls = checked_calls(tools, reply.calls if isinstance(reply, ReadReplyWithCalls) else [])
        return reply, notes_from(reply.notes, excerpts, topic, asked.brief or brief), calls, asked

    steps = ctx.settings.max_react_tool_calls if ctx.run.kind.multi_step else 1
    tools = offered_tools(ctx) if context.request.step < steps and not topic.documents else []
    gathered = ctx.all(StepSources, f"{context.topic.id}/") if ctx.services.tools.names else []
    called = [call for step in gathered for call in step.calls]
    lists = [item for item in topic.items if item in brief.lists]
    room = lines_of_memory(ctx)
    figures = offer_figures(ctx, excerpts.best_first)
    values = {
        "figures": figures,
        "most_images": LOOKS_A_REPLY,
        "tools": tools,
        "searching": bool(ctx.run.backends),
        "most_calls": CALLS_A_STEP,
        "called": called[-20:],
        "topic": context.topic,
        "items": topic.items,
        "entries": _known_entries(ctx, brief, lists)[-min(_KNOWN_ENTRIES, 4 * room) :],
        "reads_whole": ctx.run.kind.multi_step and not ctx.run.kind.reads_all,
        "asked": context.asked[-min(30, room) :],
        "earlier": [
            standalone_point(note, context.snapshots[note.snapshot_id])
            for note in context.notes[-min(_EARLIER_POINTS, room) :]
        ],
        "barren": bool(context.steps) and not context.steps[-1].labels,
        "steps_left": max(0, steps - context.request.step),  # A resume may have lowered the limit.
        "links": reading.links,
        "max_notes": limit,
        "settings": ctx.settings,
    }
    agent, tokens = "note_taker" if ctx.run.kind.solves else None, reply_tokens(limit) + 300
    most = {
        "scores": len(excerpts.sources),
        "notes": limit,
        "queries": ctx.settings.query_variants,
    }
    prompt = Prompt("summarization", "read", tokens, values, excerpts.best_first, most=most, agent=agent)
    schema: type[ReadReply] = with_figures(ReadReplyWithCalls if tools else ReadReply, figures)
    reply, notes, calls, how = ask_about_material(ctx, context.request.key, prompt, schema, use)
    shown = spans_of(how.seen(excerpts.best_first))
    # It notes every entry of a list, so those who look for more of them need not see this text.
    ctx.store.records.put(ctx.run_id, context.request.key, Shown(topic_id=topic.id, spans=shown, items=lists))

    shares = as_shares([said.score for said in reply.scores])
    scores = {
        excerpts.sources[said.source].id: share
        for said, share in zip(reply.scores, shares, strict=True)
        if said.source in excerpts.sources
    }
    for note in notes:  # A model that quotes a source and forgets to score it has still judged it.
        scores.setdefault(
            note.snapshot_id, max(n.confidence for n in notes if n.snapshot_id == note.snapshot_id)
        )
    step = keep_notes(context, scores, notes, None if ctx.run.asks_for_the_rest else limit)
    passed = rerank(context, scores)[1]
    is_full = how.was_cut_off or len(reply.notes) >= limit
    if ctx.run.asks_for_the_rest and is_full and len(step.labels) > len(reply.notes) / 2:
        again = {id: spans for id, spans in shown.items() if id in passed}
        step.rest = Part(key=f"{context.request.key}/rest", spans=again, noted=step.labels)
    central = [page.id for n, page in excerpts.sources.items() if n in reply.read_more][:_FOLLOWED_A_STEP]
    asked = {query.casefold() for query in context.asked}
    queries = [
        query for query in lines(reply.queries, chars=MAX_QUERY_CHARS) if query.casefold() not in asked
    ]
    step.next = NextActions(
        queries=queries[: ctx.settings.query_variants],
        urls=[link.url for n, link in enumerate(reading.links, 1) if n in reply.links][:_FOLLOWED_A_STEP],
        more=_with_unread_text(context, list(passed) if ctx.run.kind.reads_all else central),
        calls=[call for call in calls if str(call) not in called],
    )
    # A source may score low for the very reason that its answer is in a figure.
    step.looks = looks_asked_for(topic, reply, figures)
    has_leads = step.next.finds_sources or step.next.more or step.looks
    if not (has_leads or step.labels or context.notes or values["entries"]):
        others = lines(researcher.first_queries(context.topic.question, 10), chars=MAX_QUERY_CHARS)
        step.next.queries = [query for query in others if query.casefold() not in asked][:1]
    step.reflection, step.findings = one_line(reply.reflection, 1000), one_line(reply.findings, 2000)
    return step


def _known_entries(ctx: RunContext, brief: Brief, lists: Sequence[str]) -> list[str]:
    notes = ctx.store.notes.all(ctx.run_id).values() if lists or brief.lists_rows else []
    return entries_of(note for note in notes if brief.lists_rows or set(lists) & set(note.answers))


def _with_unread_text(context: StepContext, ids: Sequence[str]) -> list[str]:
    if not (ids and reads_whole(context.ctx)):
        return []
    seen, pages = already_read(context.ctx, context.topic), [context.snapshots[id] for id in ids]
    return [p.id for p in pages if passages_in(p, without([Span(0, len(p.text))], seen.get(p.id, [])))]
