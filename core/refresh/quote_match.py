"""Finds a quote again in a newer version of its page."""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import NamedTuple

from longdive.core.evidence import Sentence, Snapshot, Span
from longdive.core.sources.editions import Edition, wording
from longdive.core.text.sentences import split_sentences
from longdive.core.text.words import keyword_terms, terms

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|[^\W\d_]+")
_ALIKE = 0.6  # The share of its terms that a sentence keeps when it is revised.
_ALIKE_IN_PLACE = 0.35  # The same, when its neighbours on both sides are the old ones.


class QuoteMatch(NamedTuple):
    span: Span
    same: bool


class Versions:
    """Compares whole sentences, since "It is safe." is also a part of "No one says: It is safe."."""

    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = Edition(Snapshot(url="", text=old)), Edition(Snapshot(url="", text=new))
        self._was, self._is = self._old.wordings, self._new.wordings
        self._before, self._now = Counter(self._was), Counter(self._is)
        self._fresh = {index: terms(said) for index, said in enumerate(self._is) if said not in self._before}

    @property
    def added(self) -> list[Sentence]:
        return [self._new.layout.sentences[index] for index in self._fresh]

    def find(self, span: Span) -> QuoteMatch | None:
        """None if neither the quote nor a revision of it is there."""
        inside = self._old.layout.overlapping(span)
        if not (found := [place for place in map(self._counterpart, inside) if place is not None]):
            return None
        # The quote's sentences may have been pulled apart, and a quote is one stretch of text.
        together = [place for place in found if 0 <= place - found[0] <= len(inside) + 2]
        first, last, sentences = min(together), max(together), self._new.layout.sentences
        same_words = self._is[first : last + 1] == self._was[inside.start : inside.stop]
        # A table's row must also still stand under the same header, and in the same scale.
        same = same_words and self._old.head_at(inside[-1]) == self._new.head_at(last)
        return QuoteMatch(Span(sentences[first].start, sentences[last].end), same)

    def _counterpart(self, index: int) -> int | None:
        said = self._was[index]
        same = [place for place, other in enumerate(self._is) if other == said]
        best = max(
            same, key=lambda place: (self._neighbours(index, place), -abs(place - index)), default=None
        )
        if best is not None and self._now[said] >= self._before[said]:
            return best
        revised = self._revision(index)
        if best is None or revised is None:
            return revised if best is None else best
        # The page said it twice, and one of the two was revised.
        return revised if self._neighbours(index, revised) > self._neighbours(index, best) else best

    def _revision(self, index: int) -> int | None:
        wanted, scored = terms(self._was[index]), []
        matcher = SequenceMatcher(b=wanted, autojunk=False)
        for place, other in self._fresh.items():
            neighbours = self._neighbours(index, place)
            needed = _ALIKE_IN_PLACE if neighbours == 2 else _ALIKE
            matcher.set_seq1(other)
            if matcher.quick_ratio() >= needed and (ratio := matcher.ratio()) >= needed:
                scored.append((ratio + 0.15 * neighbours, -abs(place - index), place))
        return max(scored)[2] if scored else None

    def _neighbours(self, index: int, place: int) -> int:
        before = self._was[max(index - 1, 0) : index] == self._is[max(place - 1, 0) : place]
        return before + (self._was[index + 1 : index + 2] == self._is[place + 1 : place + 2])


def has_same_letters(quote: str, text: str) -> bool:
    """Whether the text has the quote's words and numbers in a row, however it is laid out or hyphenated."""
    wanted = _TOKEN.findall(quote)
    return "".join(wanted) in "".join(_TOKEN.findall(text)) and not has_misread_number(quote, text)


def has_misread_number(quote: str, better: str) -> bool:
    """Whether a better reading of the same file has one of the quote's numbers nowhere, as with 4,2103 for 4,210."""
    return not set(_NUMBER.findall(quote)) <= set(_NUMBER.findall(better))


def rests_on_change(claim: str, old_quote: str, new_quote: str) -> bool:
    """False only if the claim plainly comes from sentences of the quote that are as they were."""
    old, new = _wordings(old_quote), _wordings(new_quote)
    if len(new) > len(old) or old == new:  # What was put in, or a table's new header, may qualify any of it.
        return True
    intact = set(terms(" ".join(sentence for sentence in old if sentence in new)))
    only_in_changed = set(terms(old_quote)) - intact
    said = set(keyword_terms(claim))
    return bool(said & only_in_changed) or len(said & intact) < 0.6 * len(said)


def _wordings(text: str) -> list[str]:
    return [wording(text[start:end]) for start, end, _ in split_sentences(text)]
