"""Turns what a reader pointed at into notes, whether it read ranked passages or a part of a whole source."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdive.activities.llm.calls import limits
from longdive.activities.runtime.context import RunContext
from longdive.core.errors import UnusableReply
from longdive.core.evidence import Note
from longdive.core.llm.reply_parsing import up_to
from longdive.core.reading.spans import without_bare_heads
from longdive.core.research.checklist import numbered_items
from longdive.core.research.excerpts import Excerpts
from longdive.core.research.note_selection import note_on
from longdive.core.research.types import Brief, Topic
from longdive.core.text.sanitize import one_line

_TOKENS_A_NOTE = 130
_FEWEST_NOTES = 4
_SCALES = {1.5: 1, 10: 10}  # By the best score of a reply. A little over 1 is only eagerness.


class NoteReply(BaseModel):
    first: int
    last: int = 0
    point: str
    why: str = ""
    confidence: float = 0.5
    checklist: list[int] = up_to(12)
    entry: str = ""


def note_limit(ctx: RunContext, usual: int) -> int:
    """How many notes one reply may hold. In a small window they must leave room for the text."""
    if not ctx.run.asks_for_the_rest:
        return ctx.run.max_notes
    model = limits(ctx, "summarization")
    room = min(model.window_tokens // 4, model.max_output_tokens - model.thinking_tokens)
    return max(_FEWEST_NOTES, min(usual, (room - reply_tokens(0) // 2) // _TOKENS_A_NOTE))


def lines_of_memory(ctx: RunContext) -> int:
    """How many earlier points a reader is reminded of. They cannot be cut, so they take a tenth of its window."""
    return max(3, limits(ctx, "summarization").window_tokens // 500)


def reply_tokens(notes: int) -> int:
    return 700 + _TOKENS_A_NOTE * notes


def notes_from(said: Sequence[NoteReply], excerpts: Excerpts, topic: Topic, brief: Brief) -> list[Note]:
    rated = [one for one in said if "confidence" in one.model_fields_set]
    for one, share in zip(rated, as_shares([one.confidence for one in rated]), strict=True):
        one.confidence = share
    notes = [note for one in said for note in _notes(one, excerpts, topic, brief)]
    if said and not notes and excerpts.sources:
        raise UnusableReply("No note points at a sentence. Give `first` and `last` as sentence numbers.")
    return notes


def as_shares(scores: Sequence[float]) -> list[float]:
    """Small models sometimes score out of 10 or 100. One reply has one scale, which its best score shows."""
    best = max(scores, default=0)
    scale = next((scale for most, scale in _SCALES.items() if best <= most), 100)
    return [min(1.0, max(0.0, score / scale)) for score in scores]


def _notes(said: NoteReply, excerpts: Excerpts, topic: Topic, brief: Brief) -> list[Note]:
    """One for each piece of its quote."""
    if not (quotes := excerpts.quote(said.first, said.last)):
        return []
    answers = numbered_items(brief.checklist, said.checklist)
    if brief.lists_rows and said.entry:
        answers = brief.checklist
    elif "checklist" not in said.model_fields_set and len(topic.items) == 1:
        answers = topic.items
    point, why, confidence = one_line(said.point, 1000), one_line(said.why, 300), said.confidence
    notes = [
        note_on(quotes.snapshot, span, topic_id=topic.id, point=point, why=why, confidence=confidence)
        for span in without_bare_heads(quotes.snapshot, quotes.spans)
    ]
    for note in notes:
        note.answers = answers
        note.entry = one_line(said.entry, 120) if set(answers) & set(brief.lists) else ""
    notes[-1].cut_short = quotes.cut_short
    return notes
