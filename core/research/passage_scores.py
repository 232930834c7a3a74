"""How well the passages that an index has found answer a query, given the documents that it names."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from longdive.core.evidence import Snapshot, Span
from longdive.core.knowledge import Match
from longdive.core.research.document_choice import Choice, Spread
from longdive.core.text.name_keys import index_terms, query_terms
from longdive.core.text.words import TERMS_A_QUERY, is_unspaced, terms

_USUAL_TERMS = 80  # In a passage.
_HEADED = 0.7
_PAIR = 0.4
_PAGE = 0.3
_SAME_PAGE = 0.7
_SAME_SUBJECT = 0.9


class Candidate(NamedTuple):
    """A passage as the index holds it. `heading` and `body` are terms, apart by spaces."""

    snapshot_id: str
    start: int
    stop: int
    page: int | None
    heading: str
    body: str


class Wording:
    """A query, as the terms that it asks for."""

    def __init__(self, query: str) -> None:
        self.terms = query_terms(query, TERMS_A_QUERY)
        spaced = {term for term in self.terms if not is_unspaced(term)}
        self.pairs = sorted(set(filter(spaced.issuperset, pairwise(terms(query)))))


def is_prefix(term: str) -> bool:
    """A lone Han character is indexed only as part of a pair."""
    return len(term) == 1 and is_unspaced(term)


def rarity(term: str, spread: Spread) -> float:
    holders = spread.holders.get(term, 0)
    return math.log(1 + (max(spread.passages - holders, 0) + 0.5) / (holders + 0.5))


def score_candidates(
    wording: Wording, candidates: Sequence[Candidate], choices: Mapping[str, Choice], spread: Spread
) -> list[Match]:
    """Best first: BM25, with more for neighbouring words and for what the rest of the page holds."""
    rarities = {term: rarity(term, spread) for term in wording.terms}
    padded = {term: f" {term}" if is_prefix(term) else f" {term} " for term in rarities}
    prefixes = set(filter(is_prefix, rarities))
    scores, pages = list[float](), defaultdict[tuple[str, int], dict[str, float]](dict)
    for candidate in candidates:
        _, naming, _, name = choices.get(candidate.snapshot_id, Choice())
        heading, body = f" {candidate.heading} ", f" {candidate.body} "
        damping = 1.2 * (0.25 + 0.75 * body.count(" ") / _USUAL_TERMS)
        parts = {}
        for term in sorted(prefixes.union(rarities.keys() & [*name, *(heading + body).split()])):
            uses = 2 * (term in name or padded[term] in heading) + body.count(padded[term])
            # The words that named the document say little about the place in it.
            parts[term] = rarities[term] * (1 - 0.8 * naming.get(term, 0)) * 2.2 * uses / (uses + damping)
        # One word of a heading may be chance. A query with several of them asks for that section or table.
        headed = sorted(
            part for term, part in parts.items() if padded[term] in heading and not term.isdigit()
        )
        score = sum(parts.values()) + _HEADED * sum(headed[:-1])
        for one, other in wording.pairs:
            if one in parts and other in parts and f" {one} {other} " in heading + body:
                score += _PAIR * (parts[one] + parts[other]) / 2
        scores.append(score)
        if candidate.page:
            page = pages[candidate.snapshot_id, candidate.page]
            page |= {term: part for term, part in parts.items() if part > page.get(term, 0)}

    named = {
        id: sum(rarities.get(term, 0) * strength for term, strength in choice.naming.items())
        for id, choice in choices.items()
    }
    matches, shown = [], Counter[tuple[str, int]]()
    for score, (id, start, stop, number, _, _) in sorted(
        zip(scores, candidates, strict=True), key=lambda pair: (-pair[0], pair[1].start)
    ):
        if number:
            score = max(score, (1 - _PAGE) * score + _PAGE * sum(pages[id, number].values()))
            score *= _SAME_PAGE ** min(2, shown[id, number])
            shown[id, number] += 1
        if score := (score + named.get(id, 0)) * choices.get(id, Choice()).weight:
            matches.append(Match(id, Span(start, stop), score))
    return sorted(matches, key=lambda match: -match.score)


def taking_turns(matches: Sequence[Match], choices: Mapping[str, Choice]) -> list[Match]:
    """Where a query names several things, the best passages of each come before the lesser ones of another."""
    if len({choice.subject for choice in choices.values()} - {0}) < 2:
        return list(matches)
    taken, turns = Counter[int](), []
    for match in matches:
        subject = choices.get(match.snapshot_id, Choice()).subject
        turns.append(match._replace(score=match.score * _SAME_SUBJECT ** min(taken[subject], 10)))
        taken[subject] += 1
    return sorted(turns, key=lambda match: -match.score)


def where_it_matches(snapshot: Snapshot, span: Span, weights: Mapping[str, float]) -> int:
    """The start of the part of a passage, between page breaks, that holds most of what was asked."""
    breaks = sorted(
        mark.offset for mark in snapshot.marks if mark.page and span.start < mark.offset < span.end
    )

    def held(part: tuple[int, int]) -> float:
        found = set(index_terms(Span(*part).cut(snapshot.text)))
        found |= {term[0] for term in found if is_unspaced(term)}
        return sum(weight for term, weight in weights.items() if term in found)

    return max(pairwise([span.start, *breaks, span.end]), key=held)[0] if breaks else span.start
