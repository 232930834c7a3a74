"""How many calls and tokens it takes to write a report from notes, and to check and review it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from longdive.core.evidence import Note
from longdive.core.report.section_plan import FEWEST_WORDS_A_NOTE, SHORT_REPORT_WORDS
from longdive.core.research.outline import PlannedSection
from longdive.core.research.types import Brief
from longdive.core.run_kinds import RunKind
from longdive.core.text.words import estimate_tokens

_TOKENS_A_WORD = 1.8  # Citations and tables included.
_SPARE_TOKENS = 300
_SPARE_SHARE = 1.4  # A length is a guide, and a reply that is cut off is paid for in vain.
# A writer is offered about twice the notes that its text can cite.
_WORDS_AN_OFFERED_NOTE, _FEWEST_OFFERED = 5, 60
_TOKENS_AROUND_A_NOTE = 150  # Its context and its source's name.
_USUAL_NOTE_TOKENS = 220
_NOTES_IN_FLIGHT = 30
_FIXED_TOKENS = 1500  # Of a prompt, beside its notes.
_WORDS_A_JUDGING, _TOKENS_JUDGED_A_WORD, _VERDICT_TOKENS_A_WORD = 500, 10, 2
_REVIEWED_NOTE_TOKENS, _REVIEW_TOKENS = 12_000, 2000


class Calls(NamedTuple):
    number: int
    input_tokens: float
    output_tokens: float


@dataclass(frozen=True)
class Workload:
    words: int
    note_tokens: float  # Of all that the writers are shown.
    calls: int  # That write.

    @property
    def writing(self) -> Calls:
        text = self.words * _TOKENS_A_WORD
        summed_up = 2 * text if self.calls > 1 else 0  # By a closing section, and by the opening.
        return Calls(
            self.calls,
            self.note_tokens + self.calls * _FIXED_TOKENS + summed_up,
            output_tokens_for(self.words),
        )

    @property
    def checking(self) -> Calls:
        """The judge and then the reviewer read the text, each with some of the notes."""
        calls = max(self.calls, math.ceil(self.words / _WORDS_A_JUDGING)) + 1
        notes = min(self.note_tokens, self.words * _TOKENS_JUDGED_A_WORD)
        notes += min(self.note_tokens / 2, _REVIEWED_NOTE_TOKENS)
        read = notes + 2 * self.words * _TOKENS_A_WORD + calls * _FIXED_TOKENS
        return Calls(calls, read, self.words * _VERDICT_TOKENS_A_WORD + _REVIEW_TOKENS)


def note_tokens(note: Note) -> int:
    """About what it takes in a writer's prompt."""
    return estimate_tokens(f"{note.point} {note.quote}") + _TOKENS_AROUND_A_NOTE


def notes_offered(words: int, sections: int = 1) -> int:
    return max(_FEWEST_OFFERED * sections, words // _WORDS_AN_OFFERED_NOTE)


def writing_calls(words: int, sections: int) -> int:
    return 1 if words <= SHORT_REPORT_WORDS or sections < 2 else sections + 1


def output_tokens_for(words: int) -> int:
    return int(words * _TOKENS_A_WORD * _SPARE_SHARE) + _SPARE_TOKENS


def words_within(output_tokens: int) -> int:
    return int((output_tokens - _SPARE_TOKENS) / _TOKENS_A_WORD / _SPARE_SHARE)


def expected_workload(
    brief: Brief | None,
    outline: Sequence[PlannedSection],
    count: int,
    sample: Sequence[Note],
    kind: RunKind,
    given_words: int | None,
) -> Workload:
    """While research goes on, from the `count` of its notes and a sample of them."""
    count += _NOTES_IN_FLIGHT
    words = sum(section.words for section in outline)
    # A report on all the documents, or on every entry of a list, grows with its notes.
    if brief and (brief.all_documents or brief.each_document or kind.reads_all):
        owed = count
    else:
        owed = count * sum(bool(note.entry) for note in sample) // max(1, len(sample))
        words = max(words, kind.report_words)
    most = (brief and brief.most_words) or kind.most_words
    words = given_words or min(most, max(words, FEWEST_WORDS_A_NOTE * owed))
    calls = writing_calls(words, len(outline))
    size = sum(map(note_tokens, sample)) / len(sample) if sample else _USUAL_NOTE_TOKENS
    # A note may serve its own section and one that sums up.
    shown = count * (1.5 if any(section.sums_up for section in outline) else 1)
    return Workload(words, size * min(shown, notes_offered(words, calls)), calls)
