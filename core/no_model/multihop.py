"""Notes in the order that answers a question, following what one source names to the next."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from longdive.core.evidence import Note, Snapshot
from longdive.core.no_model.query_match import Question, heading_terms, names_in, phrase, subject_of
from longdive.core.no_model.quote_selection import implied_words, known_as
from longdive.core.text.sentences import HEADING_JOINT, layout_of, split_sentences
from longdive.core.text.table_headers import headed_context
from longdive.core.text.words import terms

_CANDIDATES = 150
_LONG_QUESTION = 7.0  # In keyword weight. One passage that has all of this still seldom has the whole answer.

# What a finding is worth beyond its note's confidence, which runs from 0 to 1.
_NAMED_BY_QUESTION = 0.4
_NEW_WORDS = 0.3
_LEAD = 1.2
_LEAD_DECAY = 0.72  # For each place further down that the finding which gives the lead stands.
_SAME_SUBJECT_DECAY = 0.88


@dataclass(eq=False)
class LinkedNote:
    """A note with what it holds and names. `covered` adds the terms of the findings that led to it."""

    note: Note
    terms: frozenset[str]
    wording: str
    subject: str
    names: dict[str, str]  # As compared, and as written, the most promising first. None is in the question.
    covered: frozenset[str]
    is_named: bool
    implied: frozenset[str]  # Words of the question that it lacks, and that ask for no second source.
    lead: float = 0.0
    worth: float = 0.0

    @property
    def worth_alone(self) -> float:
        return self.note.confidence + _NAMED_BY_QUESTION * self.is_named


def order_findings(
    question: str, notes: Sequence[Note], snapshots: Mapping[str, Snapshot], limit: int
) -> list[LinkedNote]:
    """The best note first, then each time the one that adds most to those before it.

    A note adds by answering well, by holding words of the question that the others lack, and by being about
    something that an earlier note names: the second half of an answer often shares few words with the
    question.
    """
    asked = Question(question)
    best = sorted(notes, key=lambda note: -note.confidence * note.relevance)[: max(limit, _CANDIDATES)]
    waiting = [_finding(note, snapshots[note.snapshot_id], asked) for note in best]
    chosen: list[LinkedNote] = []
    covered: frozenset[str] = frozenset()
    quoted: Counter[str] = Counter()

    while waiting and len(chosen) < limit:
        for finding in waiting:
            new = asked.coverage(covered | (finding.terms & asked.terms)) - asked.coverage(covered)
            worth = finding.worth_alone + finding.lead + _NEW_WORDS * new
            finding.worth = worth * _SAME_SUBJECT_DECAY ** quoted[finding.subject]
        latest = max(waiting, key=lambda finding: finding.worth)
        waiting.remove(latest)
        chosen.append(latest)
        if len(chosen) <= 10 and is_chain(asked, chosen):
            _follow(latest, waiting, asked, _LEAD * _LEAD_DECAY ** (len(chosen) - 1))
        covered |= latest.terms & asked.terms
        quoted[latest.subject] += 1
    return chosen


def is_chain(question: Question, findings: Sequence[LinkedNote]) -> bool:
    """Whether the question names something and the best note seems to be only a part of the answer."""
    if not findings or not (any(finding.is_named for finding in findings) or names_in(question.text)):
        return False
    best = findings[0]
    return question.weight >= _LONG_QUESTION or not best.implied.issuperset(question.missing(best.terms))


def _finding(note: Note, snapshot: Snapshot, asked: Question) -> LinkedNote:
    before, after = headed_context(snapshot, note.span, 400)
    text = f"{before} {note.quote} {after}"
    heading = HEADING_JOINT.join(layout_of(snapshot).path_at(note.span.start))
    subject = subject_of(snapshot)
    found = frozenset([*terms(f"{known_as(snapshot)} {text}"), *heading_terms(heading)])
    names = [subject, *_names_near(asked, text)]
    return LinkedNote(
        note,
        terms=found,
        wording=phrase(f"{snapshot.title} {text}"),
        subject=phrase(subject) or snapshot.id,
        names={phrase(name): name for name in names if not asked.terms.issuperset(terms(name))},
        covered=found,
        is_named=asked.names(subject),
        implied=implied_words(asked, note.quote, snapshot),
    )


def _names_near(asked: Question, text: str) -> list[str]:
    """Names in the sentences most like the question come first; adjectives ("a Swedish film") come last."""
    sentences = [text[unit.start : unit.end] for unit in split_sentences(text)]
    sentences.sort(key=lambda sentence: -asked.held(set(terms(sentence))))
    adjectives = set(re.findall(r"\ban? (?:\d{4} )?([\w-]+) (?=[a-z])", text))
    names = [name for sentence in sentences for name in names_in(sentence)]
    return sorted(names, key=adjectives.__contains__)


def _follow(earlier: LinkedNote, waiting: Sequence[LinkedNote], asked: Question, strength: float) -> None:
    """Credits the findings that share a name with an earlier one, more if they hold what it lacks."""
    others = [finding for finding in waiting if finding.note.snapshot_id != earlier.note.snapshot_id]
    ties = dict.fromkeys(others, 0.0)
    for name, written in earlier.names.items():
        sharing = [finding for finding in others if name in finding.wording]
        subjects = len({finding.subject for finding in sharing})  # A name that many have ties them loosely.
        for finding in sharing:
            ties[finding] = max(ties[finding], (0.7 if " " in written else 0.55) / subjects**0.4)
    had = asked.coverage(earlier.covered)
    for finding in others:
        is_its_subject = finding.subject in earlier.wording and finding.subject in finding.names
        tie = 1.0 if is_its_subject and finding.subject != earlier.subject else ties[finding]
        covered = earlier.covered | finding.terms
        supplied = (asked.coverage(covered) - had) / max(1 - had, 0.05)
        if (lead := strength * tie * (0.6 + supplied)) > finding.lead:
            finding.lead, finding.covered = lead, covered
