"""A researcher's decisions when there is no model: what to search for, which sources count, what to quote."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from longdive.core.evidence import Note, Passage, Snapshot, Span
from longdive.core.no_model.multihop import LinkedNote, is_chain, order_findings
from longdive.core.no_model.query_match import Question, heading_terms, names_in, subject_of
from longdive.core.no_model.quote_selection import (
    answer_score,
    best_quote,
    implied_words,
    is_example_for,
    known_as,
    named_rows,
)
from longdive.core.no_model.release_notes import genre_weight
from longdive.core.research.note_selection import note_on
from longdive.core.sources.editions import Editions
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import split_sentences
from longdive.core.text.words import terms

QUERY_CHARS = 300
_PASS_SCORE = 0.7  # What a source scores that is just good enough.
_WORDS_A_QUERY = 12


def first_queries(question: str, limit: int) -> list[str]:
    """The question, then each of its sentences, then what it names."""
    question = one_line(question)
    parts = [question[sentence.start : sentence.end] for sentence in split_sentences(question)]
    whole = [question] if len(question) <= QUERY_CHARS else []
    parts.sort(key=lambda part: not part.endswith(("?", "？")))
    return _unasked([*whole, *parts, *names_in(question)], [], limit) or [question[:QUERY_CHARS]]


def score_sources(
    question: str, passages: Sequence[Passage], snapshots: Mapping[str, Snapshot], queries: Sequence[str]
) -> dict[str, float]:
    """Each source from 0 to 1, by how much of the question, or of a query that follows a lead, it holds.

    A passage passes with most of a short question, or with a few telling words of a long one. It needs more
    when the sources together lack much of the question, which means that they are about something else.
    """
    whole = Question(question)
    leads = _leads(whole, queries)
    held = [_terms_of(passage, snapshots[passage.snapshot_id]) for passage in passages]
    if any(whole.names(subject_of(snapshots[passage.snapshot_id])) for passage in passages):
        lenience = 1.5  # The subject is here, and the rest of the answer may hardly resemble the question.
    else:
        lenience = min(1.0, whole.telling.coverage(set().union(*held)) / (0.85 * whole.literalness)) ** 2
    scores: dict[str, float] = defaultdict(float)
    for passage, found in zip(passages, held, strict=True):
        snapshot = snapshots[passage.snapshot_id]
        subject = subject_of(snapshot)
        above = set(terms(f"{subject} {passage.heading}"))
        fit = lenience * max(_fit(whole, found, above), _fit(whole.telling, found, above))
        if followed := max((_follows(lead, whole, found) for lead in leads), default=0.0):
            fit = max(fit, 0.5 + followed + 0.5 * passage.score)
        fit *= genre_weight(question, snapshot) ** 0.5
        if whole.names(subject):
            fit = max(fit, 1.0) + 0.5
        elif named_rows(whole, passage, snapshot):
            fit = max(fit, 1.0)
        elif any(lead.names(subject) for lead in leads):
            fit = max(fit, 1.0) + 0.3
        score = _PASS_SCORE * fit if fit < 1 else 1 - (1 - _PASS_SCORE) / fit**2
        scores[snapshot.id] = max(scores[snapshot.id], round(score, 3))
    return dict(scores)


def _leads(whole: Question, queries: Sequence[str]) -> list[Question]:
    """The queries that bring words of their own."""
    return [query for query in map(Question, queries) if not query.terms <= whole.terms]


def _terms_of(passage: Passage, snapshot: Snapshot) -> set[str]:
    return {
        *terms(f"{known_as(snapshot)} {passage.span.cut(snapshot.text)}"),
        *heading_terms(passage.heading),
    }


def _fit(query: Question, found: set[str], above: set[str]) -> float:
    """1 when a passage holds just enough of a query. Words in its headings show that it is about them."""
    enough: float = query.literalness * min(0.8 * query.weight, 1.5 * query.weight**0.4)
    held = query.held(found)
    return (held + min(held / 4, query.held(above) / 2)) / enough if enough else 0.0


def _follows(lead: Question, whole: Question, found: set[str]) -> float:
    """From 0 to 1, by having a lead's names, and more with the words that the answer still lacks."""
    names = lead.reweighed(lambda term: term not in whole.terms)
    rest = lead.reweighed(lambda term: term in whole.terms)
    named = min(1.0, names.held(found) / min(names.weight, 3.0))
    return named * (0.4 + 0.6 * math.sqrt((rest if rest.weight else whole).coverage(found)))


def pick_notes(
    question: str,
    passages: Sequence[Passage],
    snapshots: Mapping[str, Snapshot],
    queries: Sequence[str],
    *,
    topic_id: str,
    limit: int,
) -> list[Note]:
    """The quotes that best answer the question or follow a lead. Confidence is about the question alone."""
    if not passages:
        return []
    asked = [Question(text) for text in dict.fromkeys([question, *queries])]
    whole = asked[0]
    holders = Counter(term for p in passages for term in _terms_of(p, snapshots[p.snapshot_id]))
    by_rarity = [
        query.reweighed(lambda term: (0.3 + holders[term] / len(passages)) ** -0.5) for query in asked
    ]
    candidates = []
    is_answered = bool(_leads(whole, queries))
    for passage in passages:
        snapshot = snapshots[passage.snapshot_id]
        span, rows = best_quote(passage, snapshot, by_rarity), named_rows(whole, passage, snapshot)
        if rows and not any(span.start <= row.start < span.end for row in rows):
            span = rows[0]
        # Release notes with a section on the very subject are often its best introduction.
        has_section = whole.coverage(terms(passage.heading)) > 0.85
        weight = genre_weight(question, snapshot) ** (0.4 if has_section else 1)
        scores = [weight * answer_score(query, passage, snapshot, span) for query in by_rarity]
        if not max(scores):
            continue
        quote, subject = span.cut(snapshot.text), subject_of(snapshot)
        confidence = round(scores[0] * (0.75 + 0.25 * passage.score), 3)
        note = note_on(snapshot, span, topic_id=topic_id, point=quote, confidence=confidence)
        is_named = any(query.names(subject) for query in asked)
        candidates.append((confidence + 0.5 * max(scores) + 0.3 * passage.score + 0.2 * is_named, note))
        implied = implied_words(whole, quote, snapshot)
        is_answered |= (
            is_named
            or bool(rows)
            or bool(implied and implied.issuperset(whole.missing(_terms_of(passage, snapshot))))
            or confidence >= whole.literalness * min(0.35, 1.35 / max(1.0, whole.weight))
            or whole.telling.held(_terms_of(passage, snapshot)) >= max(2.0, 0.8 * whole.telling.weight)
        )
    if not is_answered:  # The question's words only turn up in passing.
        return []

    taken: Counter[str] = Counter()
    spread = []
    candidates.sort(key=lambda pair: -pair[0])
    for worth, note in candidates:
        bonus = 1.0 if is_example_for(note, candidates[0][1], snapshots) else 0.0
        spread.append((worth * 0.95 ** taken[note.snapshot_id] + bonus * candidates[0][0] / 2, note))
        taken[note.snapshot_id] += 1
    return _with_rivals([note for _, note in sorted(spread, key=lambda pair: -pair[0])], snapshots)[:limit]


def _with_rivals(notes: Sequence[Note], snapshots: Mapping[str, Snapshot]) -> list[Note]:
    """What another edition says in a quote's place answers as well as the quote, and comes next."""
    editions = Editions([snapshots[note.snapshot_id] for note in notes])
    placed: dict[tuple[str, Span], Note] = {}
    for note in notes:
        if (place := (note.snapshot_id, note.span)) in placed:
            continue
        placed[place] = note
        for other in editions.rivals(note, notes):
            rival = other.model_copy(update={"confidence": note.confidence})
            placed.setdefault((other.snapshot_id, other.span), rival)
    return list(placed.values())


def next_queries(
    question: str, notes: Sequence[Note], snapshots: Mapping[str, Snapshot], asked: Sequence[str], limit: int
) -> list[str]:
    """What the best notes name, with the words of the question that they lack. Empty when done."""
    whole = Question(question)
    findings = order_findings(question, notes, snapshots, 4)
    if is_chain(whole, findings):
        leads = [lead for finding in findings for lead in _queries_from(finding, whole)]
        return _unasked((query for _, query in sorted(leads, key=lambda lead: -lead[0])), asked, limit)
    if not findings or not (missing := whole.missing(findings[0].terms)):
        return []
    held = [word for word in whole.missing(()) if word not in missing]
    return _unasked([" ".join([word, *missing]) for word in held[:limit]], asked, limit)


def _queries_from(finding: LinkedNote, whole: Question) -> Iterator[tuple[float, str]]:
    """One for all that it names and one for each name, with how promising each is."""
    missing = (whole.missing(finding.covered) or whole.missing(()))[:_WORDS_A_QUERY]
    names = list(finding.names.values())[:_WORDS_A_QUERY]
    yield 1.1 * finding.worth, " ".join([*missing, *names])
    for place, name in enumerate(names):
        yield finding.worth * 0.93**place * (1.0 if " " in name else 0.9), " ".join([name, *missing])


def _unasked(queries: Iterable[str], asked: Sequence[str], limit: int) -> list[str]:
    known = {Question(query).terms for query in ["", *asked]}
    fresh: list[str] = []
    for query in (query[:QUERY_CHARS] for query in queries):
        if len(fresh) < limit and (key := Question(query).terms) not in known:
            known.add(key)
            fresh.append(query)
    return fresh
