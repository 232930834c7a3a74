"""Puts a row's values before the judge, each with its quotes and with the others that were found for its cell."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NamedTuple

from pydantic import BaseModel

from longdive.activities.llm.by_rules import unless_failing
from longdive.activities.llm.calls import ask_json, fits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.refused_sources import in_halves
from longdive.activities.table.rows import RowContext
from longdive.activities.verification.judge import ShownQuote, show, split_to_fit
from longdive.core.errors import UnusableReply
from longdive.core.hashing import key_of
from longdive.core.table.readings import FoundValue
from longdive.core.table.types import Column
from longdive.core.table.values import shown_value
from longdive.core.text.markdown import LABEL
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import detect_language
from longdive.core.verification.fact_match import ParsedText, missing
from longdive.core.verification.run_notes import RunNotes

_VALUES_A_CALL = 60
_TOKENS_A_VERDICT = 60


class ValueVerdict(BaseModel):
    value: int
    reason: str = ""
    verdict: Literal["supported", "partial", "unsupported"]
    drop_remark: bool = False
    best: bool = False
    disputed: bool = False


class ValueVerdicts(BaseModel):
    verdicts: list[ValueVerdict]


class ValueToJudge(NamedTuple):
    found: FoundValue
    column: Column
    text: str
    labels: list[str]
    unfound: list[str]  # The figures of a text that its passages seem to lack.


def judge_values(row: RowContext, cells: Sequence[Sequence[FoundValue]]) -> str:
    """Gives the values their verdicts in place. One that the judge skips stays unchecked.

    Returns why it refused any.
    """
    ctx, columns = row.ctx, {column.key: column for column in row.own.columns}
    notes = ctx.store.notes.get(
        ctx.run_id, [label for cell in cells for found in cell for label in found.evidence]
    )
    snapshots = ctx.store.snapshots.get(note.snapshot_id for note in notes)
    quotes = RunNotes({note.label: note for note in notes}, snapshots, list, judged=True)
    first = {(note.snapshot_id, note.span): note.label for note in reversed(notes)}
    once = {label: show(label, quotes.quote(label)) for label in first.values()}
    passages = {note.label: once[first[note.snapshot_id, note.span]] for note in notes}  # Cells share quotes.

    def prompt(some: Sequence[Sequence[ValueToJudge]]) -> Prompt:
        values = [value for cell in some for value in cell]
        shown = dict.fromkeys(passages[label] for value in values for label in value.found.evidence)
        filling = {"row": row.task, "plan": row.plan, "values": values, "passages": list(shown)}
        return Prompt(
            "review", "judge_cells", 300 + _TOKENS_A_VERDICT * len(values), filling, use_reserve=True
        )

    def has_room(some: Sequence[Sequence[ValueToJudge]]) -> bool:
        return sum(map(len, some)) <= _VALUES_A_CALL and fits(ctx, prompt(some), ValueVerdicts)

    def ask(batch: Sequence[Sequence[ValueToJudge]]) -> None:
        values = [value.found for cell in batch for value in cell]
        key = f"{row.own.id}/{key_of([(found.column, found.evidence) for found in values])[:12]}"
        by_model = partial(ask_json, ctx, key, prompt(batch), ValueVerdicts, partial(_apply, values))
        unless_failing(ctx, "checking", key, by_model)

    cases = [[_case(found, columns[found.column], passages) for found in cell] for cell in cells]
    refusals = [in_halves(batch, ask)[1] for batch in split_to_fit(cases, has_room)]
    return next(filter(None, refusals), "")


def _case(found: FoundValue, column: Column, passages: dict[str, ShownQuote]) -> ValueToJudge:
    text, unfound = shown_value(found), []
    if column.kind == "text":
        around = "\n".join(f"{passages[label].source}\n{passages[label].text}" for label in found.evidence)
        said, source = (ParsedText(words, detect_language(words)) for words in (text, around))
        unfound = [fact.text for fact in missing(said, source, figures_only=True)]
    return ValueToJudge(found, column, text, [passages[label].label for label in found.evidence], unfound)


def _apply(values: Sequence[FoundValue], reply: ValueVerdicts) -> None:
    verdicts = {said.value: said for said in reply.verdicts if 1 <= said.value <= len(values)}
    if len(verdicts) * 2 <= len(values):
        raise UnusableReply(f"Verdicts are missing. Give one for each value, 1 to {len(values)}.")
    for number, said in verdicts.items():
        found = values[number - 1]
        found.verdict = "computed" if found.working and said.verdict == "supported" else said.verdict
        found.reason = one_line(LABEL.sub("", said.reason), 300)
        found.aside = "" if said.drop_remark else found.aside
        found.is_best, found.is_disputed = said.best, said.disputed
