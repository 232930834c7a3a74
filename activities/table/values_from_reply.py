"""Turns what a row's reader pointed at into values that code has found in their quotes, and into notes."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator

from longdive.activities.table.rows import RowContext
from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.llm.reply_parsing import up_to
from longdive.core.research.excerpts import Excerpts
from longdive.core.research.note_selection import note_on
from longdive.core.solve.quoted_values import ValueNotFound
from longdive.core.table.readings import FoundValue
from longdive.core.table.types import Column
from longdive.core.table.values import NoValue, Said, read_value, shown_value
from longdive.core.table.worked_numbers import NoSingleCount
from longdive.core.text.sanitize import one_line

_SENTENCES_A_VALUE = 8


def _as_text(given: object) -> object:
    """Models write a figure or a yes as JSON has it, whatever the schema says."""
    if isinstance(given, bool):
        return "yes" if given else "no"
    return str(given) if isinstance(given, int | float) else "" if given is None else given


Text = Annotated[str, BeforeValidator(_as_text)]


class ValueReply(BaseModel):
    row: Text = ""
    column: int
    sentences: list[int] = up_to(_SENTENCES_A_VALUE)
    working: Text = ""
    value: Text = ""
    unit: Text = ""
    date: Text = ""
    remark: Text = ""


class Answer(NamedTuple):
    found: FoundValue
    notes: list[Note]

    @property
    def needs_mending(self) -> bool:
        return bool(self.found.refused) and not self.found.is_unknowable


def answers_from(said: Sequence[ValueReply], excerpts: Excerpts, row: RowContext) -> list[Answer]:
    columns, answers = dict(enumerate(row.own.columns, 1)), []
    splits = {name.casefold(): name for name in [*row.own.splits, *(found.split for found in row.values)]}
    for one in said:
        if (column := columns.get(one.column)) and one.value.strip():
            name = one_line(one.row, 200) if row.own.split_by else ""
            found = FoundValue(
                column=column.key,
                split=splits.setdefault(name.casefold(), name),
                date=one_line(one.date, 60),
                aside=one_line(one.remark, 300),
            )
            try:
                answers.append(_checked(found, one, column, excerpts, row))
            except NoValue:
                continue
            except NoSingleCount as error:
                found.refused, found.is_unknowable = f"{one_line(one.working, 80)}: {error}", True
                answers.append(Answer(found, []))
            except ValueNotFound as error:
                found.refused = f"“{one_line(one.value, 80)}” for “{column.name}”: {error}"
                answers.append(Answer(found, []))
    return answers


def _checked(
    found: FoundValue, said: ValueReply, column: Column, excerpts: Excerpts, row: RowContext
) -> Answer:
    faults = []
    for snapshot, spans in _quotes(said.sentences, excerpts):
        try:
            typed = read_value(column, Said(said.value, said.unit, said.working), snapshot, spans)
        except ValueNotFound as error:
            faults.append(error)
            continue
        found.value, found.unit, found.working, found.place = (
            typed.value,
            typed.unit,
            typed.working,
            typed.place,
        )
        found.remark = typed.remark
        if figure := re.search(r"\d(?:[\d.,]*\d)?", said.value):  # The quote that prints it goes first.
            printing = [span for span in spans if figure[0] in span.cut(snapshot.text)]
            spans = list(dict.fromkeys([*printing, *spans]))
        notes = [cell_note(row, column, found, snapshot, span) for span in spans]
        for note in notes:
            note.superseded = excerpts.editions.superseded(snapshot.id, note.span)
        found.is_superseded = any(note.superseded for note in notes)
        return Answer(found, notes)
    raise faults[0] if faults else ValueNotFound("Its `sentences` has no number of a sentence.")


def cell_note(row: RowContext, column: Column, found: FoundValue, snapshot: Snapshot, span: Span) -> Note:
    name = ": ".join(filter(None, [row.task.label, found.split]))
    asked = column.description if column == row.plan.screen else column.name
    when = f" ({found.date})" if found.date else ""
    point = one_line(f"{name} | {asked}: {shown_value(found)}{when}", 1000)
    note = note_on(snapshot, span, topic_id=row.own.id, point=point, confidence=0.9)
    note.answers = [column.name]
    return note


def _quotes(sentences: Sequence[int], excerpts: Excerpts) -> list[tuple[Snapshot, list[Span]]]:
    """By source. Neighbouring sentences are one quote."""
    numbers = sorted(set(sentences[: 3 * _SENTENCES_A_VALUE]))
    quotes = [quote for number in numbers if (quote := excerpts.quote(number, number))]
    found = []
    for _, some in groupby(quotes, key=lambda quote: quote.snapshot.id):
        own = list(some)
        snapshot, spans = own[0].snapshot, list[Span]()
        for span in (span for quote in own for span in quote.spans):
            if spans and not snapshot.text[spans[-1].end : span.start].strip(" "):
                span = Span(spans.pop().start, span.end)
            spans.append(span)
        found.append((snapshot, spans))
    return found
