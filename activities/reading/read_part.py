"""Takes notes from one part of some sources, and says what of it is left to read."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

from pydantic import BaseModel

from longdive.activities.llm.budget import affordable_calls
from longdive.activities.llm.by_rules import model_or_rules
from longdive.activities.llm.calls import Asked, ask_about_material, limits, room_for_material
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import items_to_read_for, without_refused
from longdive.activities.reading.figure_offer import (
    LOOKS_A_REPLY,
    looks_asked_for,
    offer_figures,
    with_figures,
)
from longdive.activities.research.notes_from_reply import (
    NoteReply,
    lines_of_memory,
    note_limit,
    notes_from,
    reply_tokens,
)
from longdive.activities.research.read_by_rules import read_part_by_rules
from longdive.activities.research.search import StepInput, links_to_offer
from longdive.activities.research.topics_from_reply import MAX_QUERY_CHARS
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Link, Note, Passage, Snapshot, Span
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.reading.figures import OfferedFigure
from longdive.core.reading.parts import parts_at_once
from longdive.core.reading.spans import is_within, passages_in, size, union, without
from longdive.core.reading.types import OfferedLinks, Part, PartRead, Shown, Spans
from longdive.core.report.source_names import shown_name
from longdive.core.research.domain_weights import source_weight
from longdive.core.research.excerpts import Excerpt, Excerpts, spans_of
from longdive.core.research.note_selection import best_notes, new_notes
from longdive.core.research.types import Step, StepSources, Topic
from longdive.core.sources.editions import Editions
from longdive.core.text.sanitize import counted, one_line

_NOTES_A_REPLY = 40
_CHARS_A_TOKEN = 2.6  # Of text with many figures, and with its sentence numbers.
_SHORTEST_PART = 1000
_MOST_REPEATS = 8  # Of the same text, for a reader who does not go through it in order.
_FOLLOWED_A_PART = 3


class PartReply(BaseModel):
    notes: list[NoteReply] = up_to(_NOTES_A_REPLY)
    elsewhere: str = ""


class PartReplyWithReferences(PartReply):
    references: list[str] = up_to(_FOLLOWED_A_PART)
    links: list[int] = up_to(_FOLLOWED_A_PART)


class PartInput(StepInput):
    part: Part


class FailedPartInput(PartInput):
    failure: str


@run_activity
def read_part(ctx: RunContext, request: PartInput) -> PartRead:
    done = ctx.get_or_create(request.part.key, PartRead, lambda: _read(ctx, request))
    titles = "; ".join(page.title for page in ctx.store.snapshots.get(request.part.spans).values())
    text = f"Kept {counted(done.notes, 'note')} from {one_line(titles, 200)}"
    ctx.emit(request.part.key, "step", text, topic_id=request.topic_id, step=request.step, notes=done.notes)
    return done


@run_activity
def give_up_part(ctx: RunContext, request: FailedPartInput) -> None:
    for id, page in ctx.store.snapshots.get([*request.part.spans, request.part.contents_of]).items():
        name = shown_name(page.url)
        text = f"Part of {name} could not be read: {request.failure}"
        ctx.emit(
            f"part/{id}", "warning", text, topic_id=request.topic_id, source=name, failure=request.failure
        )


def part_chars(ctx: RunContext, topic: Topic) -> int:
    """How much text one part has. What then does not fit after all becomes a part of its own."""
    room = room_for_material(ctx, _prompt(ctx, topic, [], [], []), _schema(ctx))
    return min(ctx.settings.reading_chars, max(_SHORTEST_PART, int(room * _CHARS_A_TOKEN)))


def affordable_at_once(ctx: RunContext, chars: int) -> int:
    """Parts that are read side by side race for what is left of a cap, and the most useful could lose."""
    output = reply_tokens(note_limit(ctx, _NOTES_A_REPLY)) + limits(ctx, "summarization").thinking_tokens
    calls = affordable_calls(ctx, ctx.model("summarization"), int(chars / _CHARS_A_TOKEN), output)
    return max(1, int(min(parts_at_once(ctx.settings), calls / 2)))


def _schema(ctx: RunContext) -> type[PartReply]:
    follows = ctx.run.kind.reads_all and (ctx.run.searches_web or ctx.run.given_urls)
    return PartReplyWithReferences if follows else PartReply


def _prompt(
    ctx: RunContext,
    topic: Topic,
    excerpts: Sequence[Excerpt],
    noted: Sequence[Note],
    links: Sequence[Link],
    figures: Sequence[OfferedFigure] = (),
) -> Prompt:
    limit = note_limit(ctx, _NOTES_A_REPLY)
    values = {
        "topic": topic,
        "items": items_to_read_for(ctx, ctx.require_brief(), topic),
        "earlier": [note.point for note in noted[-lines_of_memory(ctx) :]],
        "max_notes": limit,
        "asks_for_the_rest": ctx.run.asks_for_the_rest,
        "follows": _schema(ctx) is PartReplyWithReferences,
        "links": links,
        "figures": figures,
        "most_images": LOOKS_A_REPLY,
    }
    return Prompt("summarization", "read_part", reply_tokens(limit), values, excerpts, most={"notes": limit})


def _read(ctx: RunContext, request: PartInput) -> PartRead:
    part, topic = request.part, ctx.get(request.topic_id, Topic)
    snapshots = ctx.store.snapshots.get(part.spans)
    passages = [passage for id, page in snapshots.items() for passage in passages_in(page, part.spans[id])]
    if not without_refused(ctx, passages):
        return PartRead()
    by_model = partial(_by_model, ctx, topic, part, passages, snapshots)
    return model_or_rules(
        ctx, "reading", part.key, by_model, lambda: read_part_by_rules(ctx, topic, part, passages)
    )


def _by_model(
    ctx: RunContext, topic: Topic, part: Part, passages: Sequence[Passage], snapshots: Mapping[str, Snapshot]
) -> PartRead:
    excerpts = Excerpts(passages, snapshots, _editions(ctx, topic, list(snapshots.values())))
    noted = ctx.store.notes.get(ctx.run_id, part.noted)
    links = _links(ctx, part, topic, list(snapshots.values()))

    def use(reply: PartReply, asked: Asked) -> tuple[PartReply, list[Note], Asked]:
        return reply, notes_from(reply.notes, excerpts, topic, asked.brief or ctx.require_brief()), asked

    figures = offer_figures(ctx, excerpts.best_first)
    prompt = _prompt(
        ctx, topic, excerpts.best_first, noted or _noted_before(ctx, topic, part), links, figures
    )
    schema = with_figures(_schema(ctx), figures)
    reply, notes, asked = ask_about_material(ctx, part.key, prompt, schema, use)
    shown = spans_of(asked.seen(excerpts.best_first))
    items = items_to_read_for(ctx, asked.brief or ctx.require_brief(), topic)
    ctx.store.records.put(ctx.run_id, part.key, Shown(topic_id=topic.id, spans=shown, items=items))

    for note in notes:
        note.relevance = source_weight(snapshots[note.snapshot_id].url, ctx.settings.rerank_weight_source)
        note.superseded = excerpts.editions.superseded(note.snapshot_id, note.span)
    fresh = new_notes(noted, notes, snapshots, by_source=True)
    saved = ctx.store.notes.add(ctx.run_id, best_notes(fresh, ctx.settings.max_notes))

    done = PartRead(notes=len(saved), elsewhere=one_line(reply.elsewhere, 300))
    is_full = ctx.run.asks_for_the_rest and (asked.was_cut_off or len(reply.notes) >= prompt.most["notes"])
    again = _to_read_again(part, shown, notes, len(saved)) if is_full else {}
    if rest := union([again, spans_of(excerpts.best_first[asked.shown :])]):
        inside = [note.label for note in [*noted, *saved] if is_within(note, rest)]
        turn = part.turn + 1 if again == shown else 1
        base, _, number = part.key.partition("+")
        done.parts = [Part(key=f"{base}+{int(number or 0) + 1}", spans=rest, turn=turn, noted=inside)]
    done.parts += looks_asked_for(topic, reply, figures)
    if isinstance(reply, PartReplyWithReferences):
        done.queries = (
            lines(reply.references, _FOLLOWED_A_PART, MAX_QUERY_CHARS) if ctx.run.searches_web else []
        )
        done.urls = [link.url for n, link in enumerate(links, 1) if n in reply.links][:_FOLLOWED_A_PART]
    return done


def _noted_before(ctx: RunContext, topic: Topic, part: Part) -> list[Note]:
    """From the passages of the same sources that its researcher has read."""
    labels = [label for step in ctx.all(Step, f"{topic.id}/") for label in step.labels]
    return [note for note in ctx.store.notes.get(ctx.run_id, labels) if note.snapshot_id in part.spans]


def _to_read_again(part: Part, shown: Spans, notes: Sequence[Note], fresh: int) -> Spans:
    """For a reader whose notes filled its reply: the text from its last note on, if it went in order, else all."""
    order = {id: number for number, id in enumerate(shown)}
    places = [(order[note.snapshot_id], note.span.start) for note in notes if note.snapshot_id in order]
    if places and sum(a <= b for a, b in pairwise(places)) >= 0.8 * (len(places) - 1):
        source, start = places[-1]
        left = {id: spans for id, spans in shown.items() if order[id] >= source}
        first = next(iter(left))
        left[first] = without(left[first], [Span(0, start)])
        # One that has come to the very end has chosen among the facts, and not stopped at its limit.
        if places[0] < places[-1] and sum(map(size, left.values())) > sum(map(size, shown.values())) / 10:
            return left
    return shown if fresh > len(notes) / 2 and part.turn < _MOST_REPEATS else {}


def _editions(ctx: RunContext, topic: Topic, snapshots: Sequence[Snapshot]) -> Editions:
    collections = ctx.run.setup.collections
    later = [
        found[0]
        for page in snapshots
        if collections and (found := ctx.store.index.latest_edition(collections, page))
    ]
    found_too = [id for step in ctx.all(StepSources, f"{topic.id}/") for id in step.snapshot_ids]
    others = ctx.store.snapshots.get(found_too).values()
    return Editions({page.id: page for page in [*snapshots, *later, *others]}.values())


def _links(ctx: RunContext, part: Part, topic: Topic, snapshots: Sequence[Snapshot]) -> list[Link]:
    """A source's links are offered once, with its end. They are saved, since a reply gives their numbers."""
    ended = [page for page in snapshots if part.spans[page.id][-1].end >= len(page.text)]
    if _schema(ctx) is not PartReplyWithReferences or not any(page.links for page in ended):
        return []
    wanted = [topic.question, *topic.queries, *ctx.require_brief().checklist]
    return ctx.get_or_create(
        part.key, OfferedLinks, lambda: OfferedLinks(links=links_to_offer(ctx, ended, wanted))
    ).links
