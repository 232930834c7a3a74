"""A search of some collections: first the documents that the query names, then the places in those and in all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from longdive.core.knowledge import Match
from longdive.core.research.document_card import IN_NAME, Card, folders_above
from longdive.core.research.document_choice import Choice, Naming, Spread
from longdive.core.research.passage_scores import Candidate, Wording, rarity, score_candidates, taking_turns
from longdive.core.research.rank_fusion import fuse_matches
from longdive.store.database import Database
from longdive.store.knowledge.entries import read_card
from longdive.store.knowledge.full_text import FullText
from longdive.store.knowledge.index_tables import cards, documents, held_by, passages

_CARDS = 60
_DOCUMENTS_COUNTED = 1000
_LEADING_DOCUMENTS = 5
_NEAR_THE_LEAD = 0.7
_PASSAGES_OF_EACH = 50
_ROWS_SCORED = 4000


class Found(NamedTuple):
    matches: list[Match]  # Best first.
    rarities: dict[str, float]  # Of the query's terms.
    choices: dict[str, Choice]
    headed: set[str]  # The snapshots that may have a heading with all of them.


def find_passages(
    database: Database,
    collections: Sequence[str],
    query: str,
    *,
    sources: int,
    each: int,
    near: Sequence[Match] = (),
) -> Found:
    """Enough to choose that many `sources` from, or `each` passages of one. `near` were found by meaning."""
    wording = Wording(query)
    with database.read() as db:
        index, naming = FullText(db, collections), Naming(query, _folders_above(db, collections))
        known = _best_cards(index, naming)
        in_names = [IN_NAME + key for key in naming.in_names(known.values())]
        counted = list(dict.fromkeys([*wording.terms, *in_names, *naming.on_pages(known.values())]))
        held = select(func.count()).select_from(held_by(collections).limit(_DOCUMENTS_COUNTED).subquery())
        spread = Spread(
            documents=db.execute(held).scalar_one(),
            passages=db.execute(select(func.count()).select_from(passages)).scalar_one(),
            holders=index.holders("passages", counted),
        )
        asked = {t: rarity(t, spread) for t in [*wording.terms, *in_names] if spread.holders[t]}
        found = index.passages(rarest := _rarest(asked, spread), sources, each)
        is_enough = len(found) >= each and len({passage.snapshot_id for passage in found}) >= sources
        if not is_enough and rarest != asked:
            found += index.passages(asked, sources, each)
        ids = [match.snapshot_id for match in near] + [passage.snapshot_id for passage in found]
        others = (id for id in dict.fromkeys(ids) if id not in known)
        known |= _cards(db, list(islice(others, max(_CARDS, sources))), naming)
        choices = naming.choose(known, spread)
        leading = _leading(choices, found)
        said = [choices[id].naming for id in leading]
        own = {t: asked[t] for t in wording.terms if t in asked and any(s.get(t, 0) < 0.5 for s in said)}
        long = [id for id in leading if known[id].passages > 1]
        found += index.passages_within(long, own, max(each, _PASSAGES_OF_EACH))
        has_none = set(leading).difference(passage.snapshot_id for passage in found)
        found += _openings(db, [id for id in leading if id in has_none and choices[id].naming])
    by_words = score_candidates(wording, list(dict.fromkeys(found)), choices, spread)
    by_meaning = [m._replace(score=m.score * choices.get(m.snapshot_id, Choice()).weight) for m in near]
    return Found(
        matches=taking_turns(fuse_matches(by_words, by_meaning), choices),
        rarities={term: rarity(term, spread) for term in wording.terms},
        choices=choices,
        headed={passage.snapshot_id for passage in found if all(t in passage.heading for t in wording.terms)},
    )


def _folders_above(db: Connection, collections: Sequence[str]) -> frozenset[str]:
    url = documents.c.url.collate("BINARY" if db.dialect.name == "sqlite" else "C")
    ends = select(func.min(url), func.max(url)).where(documents.c.collection.in_(collections))
    return folders_above(filter(None, db.execute(ends).one()))


def _best_cards(index: FullText, naming: Naming) -> dict[str, Card]:
    holders = index.holders("cards", [*naming.keys, *{str(year) for year in naming.years.values()}])
    spread = Spread(0, 2 * max(holders.values(), default=0), holders)
    asked = {key: rarity(key, spread) for key, count in holders.items() if count}
    keys = set(naming.keys)
    rows = index.cards(_rarest(asked, spread), _CARDS)
    return {row.snapshot_id: read_card(row.body, row.card, keys) for row in rows}


def _cards(db: Connection, ids: Sequence[str], naming: Naming) -> dict[str, Card]:
    wanted = select(cards.c.snapshot_id, cards.c.body, cards.c.card).where(cards.c.snapshot_id.in_(ids))
    keys = set(naming.keys)
    return {id: read_card(body, packed, keys) for id, body, packed in db.execute(wanted)} if ids else {}


def _rarest(asked: Mapping[str, float], spread: Spread) -> dict[str, float]:
    """The commonest terms cost most and tell least, so they only rank what the others have found."""
    terms = sorted(asked, key=spread.holders.__getitem__)
    rows = accumulate(spread.holders[term] for term in terms)
    return {
        term: asked[term]
        for place, (term, total) in enumerate(zip(terms, rows, strict=True))
        if total <= _ROWS_SCORED or place < 2
    }


def _leading(choices: Mapping[str, Choice], found: Sequence[Candidate]) -> list[str]:
    """The documents that are searched with every term: the best of each subject, then their next best."""
    places = {passage.snapshot_id: place for place, passage in reversed(list(enumerate(found)))}
    order = sorted(choices, key=lambda id: (-round(choices[id].weight, 1), places.get(id, len(found)), id))
    taken, turns = Counter[int](), {}
    for id in order:
        subject = choices[id].subject
        is_first = subject and not taken[subject]
        if not is_first and choices[id].weight < _NEAR_THE_LEAD * choices[order[0]].weight:
            continue
        turns[id] = taken[subject] if subject else len(order)
        taken[subject] += 1
    return sorted(turns, key=turns.__getitem__)[:_LEADING_DOCUMENTS]


def _openings(db: Connection, ids: Sequence[str]) -> list[Candidate]:
    """A document that is only named, as by its date, is found by its first passage."""
    columns = select(*(passages.c[name] for name in Candidate._fields)).order_by(passages.c.start).limit(1)
    return [Candidate(*row) for id in ids for row in db.execute(columns.where(passages.c.snapshot_id == id))]
