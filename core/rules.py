"""A researcher's decisions when there is no model: what to search for, which sources count, what to quote."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from longdive.core.evidence import Note, Passage, Snapshot
from longdive.core.matching import Question, names_in
from longdive.core.sentences import split_sentences
from longdive.core.text import one_line, terms


def first_queries(question: str, limit: int) -> list[str]:
    """The question, then each of its sentences, then what it names."""
    question = one_line(question)
    parts = [question[s.start : s.end] for s in split_sentences(question)]
    return _unasked([question, *parts, *names_in(question)], [], limit) or [question][:limit]


def score_sources(
    question: str, passages: Sequence[Passage], snapshots: Mapping[str, Snapshot], queries: Sequence[str]
) -> dict[str, float]:
    """Each source from 0 to 1, by how much of the question or of a query its best passage holds."""
    asked = [Question(text) for text in [question, *queries]]
    scores: dict[str, float] = defaultdict(float)
    for passage in passages:
        snapshot = snapshots[passage.snapshot_id]
        found = set(terms(f"{snapshot.title} {passage.heading} {passage.span.cut(snapshot.text)}"))
        best = max(query.coverage(found) for query in asked)
        scores[snapshot.id] = max(scores[snapshot.id], min(1.4 * best, 0.4 + 0.6 * best))
    return dict(scores)


def pick_notes(
    question: str,
    passages: Sequence[Passage],
    snapshots: Mapping[str, Snapshot],
    queries: Sequence[str],
    *,
    topic_id: str,
    limit: int,
) -> list[Note]:
    """The quotes that answer best."""
    asked, notes = Question(question), []
    for passage in passages:
        quote = passage.span.cut(snapshots[passage.snapshot_id].text)
        notes.append(
            Note(
                topic_id=topic_id,
                snapshot_id=passage.snapshot_id,
                span=passage.span,
                quote=quote,
                point=quote,
                confidence=asked.coverage(set(terms(quote))),
            )
        )
    return sorted(notes, key=lambda note: -note.confidence)[:limit]


def next_queries(
    question: str, notes: Sequence[Note], snapshots: Mapping[str, Snapshot], asked: Sequence[str], limit: int
) -> list[str]:
    """What the best notes name, with the words of the question that they lack. Empty when done."""
    queries = []
    for note in sorted(notes, key=lambda note: -note.confidence)[:2]:
        if missing := Question(question).missing(set(terms(note.quote))):
            queries.append(" ".join([*missing, *names_in(note.quote)]))
    return _unasked(queries, asked, limit)


def _unasked(queries: Iterable[str], asked: Sequence[str], limit: int) -> list[str]:
    known = {Question(query).terms for query in ["", *asked]}
    fresh = []
    for query in queries:
        if (key := Question(query).terms) not in known:
            known.add(key)
            fresh.append(query)
    return fresh[:limit]
