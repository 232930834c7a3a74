"""Opens a long source by its contents: a model chooses the sections or pages that are to be read."""

from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from longdive.activities.llm.by_rules import model_or_rules
from longdive.activities.llm.calls import ask_json, fits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import already_read, items_to_read_for
from longdive.activities.reading.read_part import PartInput, part_chars
from longdive.activities.research.notes_from_reply import lines_of_memory
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Snapshot
from longdive.core.llm.reply_parsing import up_to
from longdive.core.reading.contents import Entry, contents
from longdive.core.reading.parts import cut_evenly, pack
from longdive.core.reading.spans import passages_in, without
from longdive.core.reading.types import ImageRead, OfferedContents, Part, PartRead
from longdive.core.research.ranking import rank_passages
from longdive.core.research.types import Topic
from longdive.core.text.sanitize import counted, one_line

_MOST_ENTRIES, _FEWEST_ENTRIES = 250, 6
_REPLY_TOKENS = 300
_MOST_CHOSEN, _CHOSEN_BY_RULE = 40, 4
_MOST_OPENINGS = 3
_MATCHES_IN = 5  # One entry in so many shows its match, at most.
_EARLIER_POINTS = 30


class ContentsReply(BaseModel):
    entries: list[int] = up_to(_MOST_CHOSEN)


@run_activity
def choose_sections(ctx: RunContext, request: PartInput) -> PartRead:
    return ctx.get_or_create(request.part.key, PartRead, lambda: _choose(ctx, request))


def _choose(ctx: RunContext, request: PartInput) -> PartRead:
    source = request.part.contents_of
    items = items_to_read_for(ctx, ctx.require_brief(), ctx.get(request.topic_id, Topic))
    own = {
        source,
        *(id for read in ctx.all(ImageRead) if read.look.snapshot_id == source for id in read.spans),
    }
    notes = [note for note in ctx.store.notes.all(ctx.run_id).values() if note.snapshot_id in own]
    missing = [item for item in items if not any(item in note.answers for note in notes)]
    return open_by_contents(ctx, request, [one_line(note.point, 200) for note in notes], missing)


def open_by_contents(ctx: RunContext, request: PartInput, noted: list[str], missing: list[str]) -> PartRead:
    """`noted` is what the source has given so far, and `missing` what is still wanted from it."""
    part, topic = request.part, ctx.get(request.topic_id, Topic)
    if not (snapshot := ctx.store.snapshots.get([part.contents_of]).get(part.contents_of)):
        return PartRead()
    items = items_to_read_for(ctx, ctx.require_brief(), topic)
    base = part.key.partition("@")[0]
    pointers = [done.elsewhere for done in ctx.all(PartRead, f"{base}@{part.turn - 1}.") if done.elsewhere]
    if part.turn > 1 and noted and not (missing or pointers):
        return PartRead()

    seen = already_read(ctx, topic).get(snapshot.id, [])
    prompt = _prompt(
        topic, snapshot, items, noted[-min(_EARLIER_POINTS, lines_of_memory(ctx)) :], pointers[:5]
    )
    queries = [*topic.queries, *pointers, *(missing or items or [topic.question])]
    read = {(snapshot.id, passage.span.start) for passage in passages_in(snapshot, seen)}
    best = rank_passages([snapshot], queries, chars=_MOST_ENTRIES // _MATCHES_IN * 700, seen=read)

    def entries_of(most: int) -> list[Entry]:
        return contents(
            snapshot, most, [p for p in best if p.score][: most // _MATCHES_IN + 1], queries, seen
        )

    def as_many_as_fit() -> OfferedContents:
        most = _MOST_ENTRIES
        while most > _FEWEST_ENTRIES and not fits(
            ctx, replace(prompt, material=entries_of(most)), ContentsReply
        ):
            most = most * 3 // 4
        return OfferedContents(entries=most)

    # The numbers of a saved reply must mean the same after a change of model.
    entries = entries_of(ctx.get_or_create(part.key, OfferedContents, as_many_as_fit).entries)
    if all(entry.is_read for entry in entries):
        return PartRead()

    def use(reply: ContentsReply) -> list[int]:
        return [n for n in dict.fromkeys(reply.entries) if 0 < n <= len(entries)][:_MOST_CHOSEN]

    def by_rules() -> list[int]:
        """Those with the best matches."""
        starts = [passage.span.start for passage in best if passage.score]
        holding = (
            n for start in starts for n, e in enumerate(entries, 1) if e.span.start <= start < e.span.end
        )
        return list(dict.fromkeys(holding))[:_CHOSEN_BY_RULE]

    prompt = replace(prompt, material=entries)
    by_model = partial(ask_json, ctx, part.key, prompt, ContentsReply, use)
    chosen = [entries[n - 1].span for n in model_or_rules(ctx, "reading", part.key, by_model, by_rules)]
    chars = part_chars(ctx, topic)
    pieces = [(snapshot.id, piece) for span in without(chosen, seen) for piece in cut_evenly(span, chars)]
    done = PartRead()
    done.parts = [
        Part(key=f"{base}@{part.turn}.{n}", spans=spans) for n, spans in enumerate(pack(pieces, chars), 1)
    ]
    if done.parts and part.turn < min(_MOST_OPENINGS, ctx.settings.max_react_tool_calls):
        done.then = Part(key=f"{base}@{part.turn + 1}", contents_of=snapshot.id, turn=part.turn + 1)
    text = f"Chose {len(chosen)} of {counted(len(entries), 'section')} in {one_line(snapshot.title, 200)}"
    ctx.emit(part.key, "pages", text, topic_id=topic.id, sources={}, unread={})
    return done


def _prompt(
    topic: Topic, snapshot: Snapshot, items: list[str], noted: list[str], pointers: list[str]
) -> Prompt:
    values = {
        "topic": topic,
        "items": items,
        "page": snapshot,
        "earlier": noted,
        "pointers": pointers,
        "most": _MOST_CHOSEN,
    }
    return Prompt("summarization", "choose_sections", _REPLY_TOKENS, values)
