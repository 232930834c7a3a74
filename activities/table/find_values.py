"""Has a row's sources read for all its columns at once, by a model or by rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pydantic import BaseModel

from longdive.activities.llm.by_rules import model_or_rules
from longdive.activities.llm.calls import Asked, ask_about_material, limits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import without_refused
from longdive.activities.reading.choose_sections import open_by_contents
from longdive.activities.reading.figure_offer import (
    LOOKS_A_REPLY,
    looks_asked_for,
    offer_figures,
    with_figures,
)
from longdive.activities.reading.read_part import PartInput
from longdive.activities.research.notes_from_reply import lines_of_memory
from longdive.activities.research.take_notes import ReadPassagesInput, ReadPassagesResult
from longdive.activities.research.topics_from_reply import MAX_QUERY_CHARS
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.rows import RowContext, column_words
from longdive.activities.table.values_from_reply import Answer, ValueReply, answers_from, cell_note
from longdive.core.errors import BudgetSpent, StepFailed, UnusableReply
from longdive.core.evidence import Link, Passage
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.no_model.cell_quotes import best_quote
from longdive.core.reading.figures import OfferedFigure
from longdive.core.reading.spans import passages_in, union
from longdive.core.reading.types import Part, PartRead, Shown
from longdive.core.research.domain_weights import source_weight
from longdive.core.research.excerpts import Excerpts, spans_of
from longdive.core.research.types import NextActions, RankedPassages, Topic
from longdive.core.sources.editions import Editions
from longdive.core.table.readings import FoundValue, FoundValues
from longdive.core.table.values import shown_value
from longdive.core.text.sanitize import counted, one_line

_MOST_VALUES = 120
_TOKENS_A_VALUE, _OTHER_TOKENS = 90, 400
_FEWEST_VALUES = 4
_MOST_TURNS = 12  # Over one text, for a reader whose values fill its replies.
_FOLLOWED = 2


class ValuesReply(BaseModel):
    values: list[ValueReply] = up_to(_MOST_VALUES)
    elsewhere: str = ""


class ValuesReplyWithLeads(ValuesReply):
    queries: list[str] = up_to(10)
    read_more: list[int] = up_to(_FOLLOWED)
    links: list[int] = up_to(_FOLLOWED)


@dataclass
class _Reading:
    """What one reader is shown."""

    part: Part
    passages: Sequence[Passage]
    links: Sequence[Link] = ()
    was_searched: bool = False


@run_activity
def find_values_in_passages(ctx: RunContext, request: ReadPassagesInput) -> ReadPassagesResult:
    def read() -> FoundValues:
        if row.plan.quotes_only:
            return quote_cells(row)
        return _read(row, _Reading(Part(key=request.key), ranked.passages, ranked.links, was_searched=True))

    row, ranked = RowContext.of_topic(ctx, request.topic_id), ctx.get(request.key, RankedPassages)
    done = ctx.get_or_create(request.key, FoundValues, read)
    _announce(ctx, request.key, request.topic_id, request.step, done)
    return ReadPassagesResult(passages=len(ranked.passages), parts=done.parts)


@run_activity
def find_values_in_part(ctx: RunContext, request: PartInput) -> PartRead:
    def read() -> FoundValues:
        snapshots = ctx.store.snapshots.get(part.spans)
        passages = [one for id, page in snapshots.items() for one in passages_in(page, part.spans[id])]
        return _read(row, _Reading(part, passages))

    part, row = request.part, RowContext.of_topic(ctx, request.topic_id)
    done = ctx.get_or_create(part.key, FoundValues, read)
    _announce(ctx, part.key, request.topic_id, request.step, done)
    return ctx.store.records.put(ctx.run_id, part.key, PartRead(parts=done.parts, elsewhere=done.elsewhere))


@run_activity
def choose_row_sections(ctx: RunContext, request: PartInput) -> PartRead:
    def choose() -> PartRead:
        row = RowContext.of_topic(ctx, request.topic_id)
        if row.fails_condition:
            return PartRead()
        return open_by_contents(ctx, request, _known(row), [column_words(row.plan, c) for c in row.empty])

    return ctx.get_or_create(request.part.key, PartRead, choose)


def _announce(ctx: RunContext, key: str, topic_id: str, step: int, done: FoundValues) -> None:
    count = sum(not found.refused for found in done.values)
    ctx.emit(key, "step", f"Found {counted(count, 'value')}", topic_id=topic_id, step=step, notes=count)


def _read(row: RowContext, reading: _Reading) -> FoundValues:
    """Where the model fails, rules quote for the cells that are still empty when the row is settled."""
    if not without_refused(row.ctx, reading.passages):
        return FoundValues()
    by_model = partial(_by_model, row, reading)
    return model_or_rules(row.ctx, "reading", reading.part.key, by_model, lambda: FoundValues(unusable=True))


def _by_model(row: RowContext, reading: _Reading) -> FoundValues:
    ctx, part, topic = row.ctx, reading.part, row.ctx.get(row.own.id, Topic)
    snapshots = ctx.store.snapshots.get(passage.snapshot_id for passage in reading.passages)
    weights = ctx.settings.rerank_weight_source
    passages = [one for one in reading.passages if source_weight(snapshots[one.snapshot_id].url, weights)]
    if not passages:
        return FoundValues()
    excerpts = Excerpts(passages, snapshots, Editions({**row.sources, **snapshots}.values()))
    figures, limit = offer_figures(ctx, excerpts.best_first), _value_limit(row)
    values = {
        "row": row.task,
        "plan": row.plan,
        "columns": row.own.columns,
        "split_by": row.own.split_by,
        "splits": list(
            dict.fromkeys(filter(None, [*row.own.splits, *(found.split for found in row.values)]))
        ),
        "known": _known(row),
        "most": limit,
        "was_searched": reading.was_searched,
        "most_queries": ctx.settings.query_variants,
        "links": reading.links,
        "figures": figures,
        "most_images": LOOKS_A_REPLY,
    }
    tokens = _OTHER_TOKENS + _TOKENS_A_VALUE * limit
    prompt = Prompt("summarization", "fill_row", tokens, values, excerpts.best_first, most={"values": limit})
    reply, answers, asked = _ask(row, reading, prompt, excerpts, figures)

    shown = spans_of(asked.seen(excerpts.best_first))
    ctx.store.records.put(ctx.run_id, part.key, Shown(topic_id=topic.id, spans=shown))
    done = FoundValues(values=_saved(row, answers))
    known = {(found.split, found.column) for found in row.values}
    is_full = asked.was_cut_off or len(reply.values) >= limit
    has_news = any((found.split, found.column) not in known for found in done.values)
    again = shown if is_full and has_news and part.turn < _MOST_TURNS else {}
    unshown = {} if reading.was_searched else spans_of(excerpts.best_first[asked.shown :])
    if rest := union([again, unshown]):
        base, _, number = part.key.partition("+")
        done.parts = [
            Part(key=f"{base}+{int(number or 0) + 1}", spans=rest, turn=part.turn + 1 if again else 1)
        ]
    done.parts += looks_asked_for(topic, reply, figures)
    done.elsewhere = one_line(reply.elsewhere, 300)
    done.next.queries = lines([done.elsewhere])
    if isinstance(reply, ValuesReplyWithLeads):
        done.next = NextActions(
            queries=lines(reply.queries, chars=MAX_QUERY_CHARS),
            urls=[link.url for n, link in enumerate(reading.links, 1) if n in reply.links][:_FOLLOWED],
            more=[page.id for n, page in excerpts.sources.items() if n in reply.read_more][:_FOLLOWED],
        )
    return done


_Replied = tuple[ValuesReply, list[Answer], Asked]


def _ask(
    row: RowContext, reading: _Reading, prompt: Prompt, excerpts: Excerpts, figures: Sequence[OfferedFigure]
) -> _Replied:
    """A reader whose values are not in their quotes is asked once more. What was right the first time is kept."""
    tries: list[_Replied] = []

    def use(reply: ValuesReply, asked: Asked) -> None:
        tries.append((reply, answers := answers_from(reply.values, excerpts, row), asked))
        faults = [one.found.refused for one in answers if one.needs_mending]
        if faults and len(tries) == 1:
            raise UnusableReply(
                f"Code refused these values. {' '.join(faults[:20])} "
                "The other values are kept. Give only these again, mended, or leave out those that the text lacks."
            )

    schema: type[ValuesReply] = with_figures(
        ValuesReplyWithLeads if reading.was_searched else ValuesReply, figures
    )
    try:
        ask_about_material(row.ctx, reading.part.key, prompt, schema, use)
    except (StepFailed, BudgetSpent):
        if not tries:
            raise
    reply, answers, asked = tries[0]
    if tries[1:]:
        answers = [one for one in answers if not one.needs_mending] + tries[1][1]
    return reply, answers, asked


def _value_limit(row: RowContext) -> int:
    """How many one reply may hold. In a small window they must leave room for the text."""
    model = limits(row.ctx, "summarization")
    room = min(model.window_tokens // 4, model.max_output_tokens - model.thinking_tokens) - _OTHER_TOKENS
    wanted = (
        _MOST_VALUES if row.own.split_by else min(_MOST_VALUES, 2 * len(row.own.columns) + _FEWEST_VALUES)
    )
    return max(_FEWEST_VALUES, min(wanted, room // _TOKENS_A_VALUE))


def _known(row: RowContext) -> list[str]:
    """A line for each row, since a document may give hundreds of values."""
    names, by_split = {column.key: column.name for column in row.own.columns}, dict[str, list[str]]()
    for found in row.values:
        if not found.refused:
            when = f" ({found.date})" if found.date else ""
            by_split.setdefault(found.split, []).append(
                f"{names[found.column]} = {one_line(shown_value(found), 80)}{when}"
            )
    known = [
        f"{f'{split}: ' if split else ''}{'; '.join(dict.fromkeys(said))}" for split, said in by_split.items()
    ]
    return known[-lines_of_memory(row.ctx) :]


def quote_cells(row: RowContext) -> FoundValues:
    names = [] if row.task.documents else [row.task.name, *row.task.other_names]
    answers = []
    for column in row.empty:
        if quote := best_quote(list(row.sources.values()), column, names):
            found = FoundValue(column=column.key, value=one_line(quote[1].cut(quote[0].text)))
            answers.append(Answer(found, [cell_note(row, column, found, *quote)]))
    return FoundValues(values=_saved(row, answers))


def _saved(row: RowContext, answers: Sequence[Answer]) -> list[FoundValue]:
    saved = row.ctx.store.notes.add(row.ctx.run_id, [note for answer in answers for note in answer.notes])
    labels = {note.key: note.label for note in saved}
    values = [
        found.model_copy(update={"evidence": [labels[n.key] for n in notes]}) for found, notes in answers
    ]
    return list({found.model_dump_json(): found for found in values}.values())
