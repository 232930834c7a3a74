"""Which documents a query names. The answer is a weight for each, and never leaves one out."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from longdive.core.research.document_card import IN_NAME, Card
from longdive.core.text.name_keys import YEAR, keys_of, pieces_of
from longdive.core.text.words import keywords, terms, words

# A passage of the document that a query names counts 1 + this many times, and the same for its year.
_NAMED, _OF_THE_YEAR = 2.0, 0.8
_CLEAR = 0.5  # The evidence at which a document is clearly named.
_EARLIER_YEAR = 0.6  # A document can tell of the years before its own, so the latest year asked for leads.
_OUTDATED = 0.15  # What the oldest of like documents loses when no year is asked for.
_SHORT_PASSAGES = 3
_MOST_SUBJECTS = 6
_MOST_PIECES = 150
_SHORT_YEAR = re.compile(r"(?:(?<=\b[A-Z]{2})|(?<=['’]))\d\d\b")


class Spread(NamedTuple):
    """How words are spread over all that is searched."""

    documents: int
    passages: int
    holders: Mapping[str, int]  # How many passages have each term.


class Choice(NamedTuple):
    weight: float = 1.0
    # From 0 to 1, how far each term of the query only says which document is meant.
    naming: Mapping[str, float] = {}
    subject: int = 0  # Which of the things that the query names it is about, from 1.
    heading: frozenset[str] = frozenset()  # Terms of its name that count as a heading of its passages.


class Naming:
    """A query, as the names and years that it may hold."""

    def __init__(self, query: str, ignored_folders: Collection[str] = ()) -> None:
        self._ignored_folders = ignored_folders
        self._pieces = pieces = pieces_of(query)[:_MOST_PIECES]
        self._terms = [
            {*terms(piece), *terms(word)[:1]} for word in words(query) for piece in pieces_of(word)
        ]
        self.years = {n: int(piece) for n, piece in enumerate(pieces) if YEAR.fullmatch(piece)}
        if not self.years:  # FY22, or '22.
            short = _SHORT_YEAR.findall(query)
            self.years = {n: 2000 + int(piece) for n, piece in enumerate(pieces) if piece in short}
        telling = set(pieces_of(" ".join(keywords(query))))
        self.keys: dict[str, range] = {}
        for term, covered in keys_of(pieces):
            if any(pieces[place] in telling and place not in self.years for place in covered):
                self.keys.setdefault(term, covered)
        # Two words of a first page are joined for one who writes them as one, and for such names as 10-K.
        self._whole = set(terms(query)).union(key for key in self.keys if not key.isalpha())
        has_capitals = any(piece[0].isupper() for piece in pieces[1:] if len(piece) > 1)
        # Whether each piece is written as a name. Some people, and some scripts, have no capitals.
        self._as_name = [
            (0.6 if not place and piece.istitle() else 1.0)
            if piece[0].isupper() or piece.isdigit()
            else (0.0 if has_capitals else 0.5)
            for place, piece in enumerate(pieces)
        ]

    def in_names(self, cards: Collection[Card]) -> list[str]:
        """The keys that are in some document's name, title or folders."""
        return [key for key in self.keys if any(self._in_name(key, card) for card in cards)]

    def on_pages(self, cards: Collection[Card]) -> list[str]:
        return [key for key in self.keys if any(key in card.page for card in cards)]

    def choose(self, cards: Mapping[str, Card], spread: Spread) -> dict[str, Choice]:
        """By snapshot id."""
        strengths, evidence = self._evidence(cards, spread)
        shares, subjects = self._subjects(evidence)
        by_year = self._by_year(cards, shares, subjects)
        choices = {}
        for id, (share, subject) in shares.items():
            naming = {
                str(year): cards[id].years[year] for year in self.years.values() if year in cards[id].years
            }
            for piece, strength in strengths[id].items():
                naming |= {term: max(strength, naming.get(term, 0)) for term in self._terms[piece]}
            weight = (1 + _NAMED * share**2 * (3 - 2 * share)) * by_year[id]
            chosen = Choice(weight, naming, subject if share > _CLEAR else 0)
            choices[id] = self._as_passages(cards[id], naming, by_year[id], spread) or chosen
        return choices

    def _as_passages(
        self, card: Card, naming: Collection[str], by_year: float, spread: Spread
    ) -> Choice | None:
        """A short document is all first page, so to weigh it by the words of its passages would count them twice.

        None if it is long, or is named in a way that those words miss: by its date, or with other spacing.
        """
        named = frozenset(key for key in self.keys if self._in_name(key, card))
        is_split = any(term in self.keys and term not in named and term not in card.page for term in naming)
        is_joined = any(len(self.keys[key]) == 1 and not spread.holders.get(IN_NAME + key) for key in named)
        if card.passages > _SHORT_PASSAGES or is_split or is_joined or not card.days.isdisjoint(self.keys):
            return None
        is_dated = max(card.years.values(), default=0) >= 0.8
        return Choice(by_year if is_dated else 1.0, heading=named)

    def _in_name(self, key: str, card: Card) -> bool:
        return key in card.names or (key in card.folders and key not in self._ignored_folders)

    def _evidence(
        self, cards: Mapping[str, Card], spread: Spread
    ) -> tuple[dict[str, dict[int, float]], dict[str, dict[int, float]]]:
        """By document and piece of the query: how surely it names the document, and that times its rarity."""
        strengths: dict[str, dict[int, float]] = {id: {} for id in cards}
        evidence: dict[str, dict[int, float]] = {id: {} for id in cards}
        holders: dict[str, dict[str, Card]] = defaultdict(dict)
        keys = set(self.keys)
        for id, card in cards.items():
            found = (
                card.names & keys,
                card.days & keys,
                card.page.keys() & keys,
                card.joined & keys & self._whole,
            )
            for key in (card.folders & keys).difference(self._ignored_folders).union(*found):
                holders[key][id] = card
        documents = max(spread.documents, len(cards)) + 1
        for key, holding in holders.items():
            covered = self.keys[key]
            as_name = sum(self._as_name[piece] for piece in covered) / len(covered)
            own = _exclusiveness(key, holding.values(), spread)
            rarity = math.log(documents / len(holding)) / math.log(documents)
            for id, card in holding.items():
                if self._in_name(key, card):
                    strength = 0.4 + 0.6 * max(own, as_name)
                elif key in card.days:
                    strength = 0.6 * as_name
                else:
                    strength = 0.9 * max(own * (0.4 + 0.6 * as_name), 0.2 * as_name)
                for piece in covered:
                    if piece not in self.years:
                        strengths[id][piece] = max(strengths[id].get(piece, 0), strength)
                        evidence[id][piece] = max(evidence[id].get(piece, 0), strength * rarity)
        return strengths, evidence

    def _subjects(
        self, evidence: Mapping[str, Mapping[int, float]]
    ) -> tuple[dict[str, tuple[float, int]], list[int]]:
        """Each document's share of the best evidence and its subject, and the piece that names each subject.

        The names that the best document leaves unexplained may name others, as in a comparison.
        """
        shares, subjects = dict.fromkeys(evidence, (0.0, 0)), list[int]()
        left, lead = set(range(len(self._pieces))), 0.0
        while len(subjects) < _MOST_SUBJECTS:
            evidence = {id: found for id, found in evidence.items() if not left.isdisjoint(found)}
            totals = {id: _total(found[p] for p in found.keys() & left) for id, found in evidence.items()}
            best = max(totals, key=totals.__getitem__, default="")
            if totals.get(best, 0) <= (0.6 * max(min(lead, 1), _CLEAR) if subjects else 0):
                break
            lead = max(lead, totals[best])
            subjects.append(max(evidence[best].keys() & left, key=evidence[best].__getitem__))
            scale = max(totals[best], _CLEAR) / (0.9 + 0.1 * totals[best] / lead)
            for id, total in totals.items():
                share, subject = shares[id]
                # It may have tied with an earlier subject's documents by the name that is its own.
                is_own = subjects[-1] in evidence[id] and subjects[subject - 1] not in evidence[id]
                if total / scale > share or is_own:
                    shares[id] = max(share, total / scale), len(subjects)
            left = {piece for piece in left if self._as_name[piece]} - evidence[best].keys()
        return shares, subjects

    def _by_year(
        self, cards: Mapping[str, Card], shares: Mapping[str, tuple[float, int]], subjects: list[int]
    ) -> dict[str, float]:
        weights = dict.fromkeys(cards, 1.0)
        if not self.years:
            named = [id for id, card in cards.items() if shares[id][0] > 0.8 and card.years]
            own = {id: max(cards[id].years, key=cards[id].years.__getitem__) for id in named}
            latest = {shares[id][1]: own[id] for id in sorted(own, key=own.__getitem__)}
            for id, year in own.items():
                weights[id] = 1 - _OUTDATED * cards[id].years[year] * (
                    1 - 0.5 ** (latest[shares[id][1]] - year)
                )
            return weights
        # In "Alder in 2018 and Birch in 2022" each has its own year. In "Alder and Birch in 2022" they share one.
        beside: dict[int, set[int]] = defaultdict(set)
        for place, year in self.years.items():
            if subjects:
                nearest = min(subjects, key=lambda piece: abs(place - 0.5 - piece))
                beside[subjects.index(nearest) + 1].add(year)
        for id, card in cards.items():
            asked = beside.get(shares[id][1]) or set(self.years.values())
            fit = max(
                card.years.get(year, 0) * (1 if year == max(asked) else _EARLIER_YEAR) for year in asked
            )
            weights[id] = 1 + _OF_THE_YEAR * fit
        return weights


def _exclusiveness(key: str, cards: Collection[Card], spread: Spread) -> float:
    """From 0 to 1, how far a word keeps to the documents that are known by it. A name does, and "cash" does not."""
    inside = sum(card.page.get(key, 0) for card in cards)
    by_size = min(0.9, sum(card.passages for card in cards) / max(spread.passages, 1))
    return max(0.0, ((inside + 1) / (max(spread.holders.get(key, 0), inside) + 1) - by_size) / (1 - by_size))


def _total(values: Iterable[float]) -> float:
    """One telling word outweighs many that tell little."""
    return sum(value * 0.6**place for place, value in enumerate(sorted(values, reverse=True)))
