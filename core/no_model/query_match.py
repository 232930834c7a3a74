"""How well a piece of text answers a question, judged by words alone."""

import re
from collections.abc import Callable, Collection
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from longdive.core.evidence import Snapshot
from longdive.core.text.sentences import HEADING_JOINT
from longdive.core.text.stopwords import ASKING_WORDS, EVERYDAY_WORDS, FUNCTION_WORDS
from longdive.core.text.words import fold, is_unspaced, keywords, terms, words

_NAME_WEIGHT = 1.5
_ASKING_WEIGHT = 0.3
_ASKING = frozenset(terms(ASKING_WORDS))
_EVERYDAY = _ASKING | frozenset(terms(EVERYDAY_WORDS))
_COMMON = frozenset().union(*(FUNCTION_WORDS[language] for language in ("en", "de", "fr", "es", "ru")))
_POSSESSIVE = re.compile(r"['’]s\b")
_MONTH_NAMES = "January February March April May June July August September October November December"
MONTHS = tuple(_MONTH_NAMES.split())
_CAPITALISED = r"[A-ZÀ-ÞĀ-ŽА-ЯΑ-Ω][\w'’-]*+"
_NAME = re.compile(
    rf"(?<![\w.]){_CAPITALISED}"
    rf"(?:(?:(?<= [A-Z])\.)? (?:(?:of|de|von|van|da|del|the) )?{_CAPITALISED}){{0,5}}"
    r"|(?<=[《「“])[^\x00-\x7f《》「」“”]{2,20}(?=[》」”])|[ァ-ヺー]{4,20}"
)


class Keyword(NamedTuple):
    word: str
    terms: frozenset[str]
    weight: float

    def share_in(self, found: Collection[str]) -> float:
        if len(self.terms) > 1 and is_unspaced(self.word):
            # Some pairs straddle two words, and no text is expected to have those, so characters are counted.
            starts = [i for i in range(len(self.word) - 1) if self.word[i : i + 2] in found]
            return len({*starts, *(i + 1 for i in starts)}) / len(self.word)
        return sum(term in found for term in self.terms) / len(self.terms)


class Question:
    """A question or query as weighted keywords. Names, figures and identifiers weigh most."""

    def __init__(self, text: str) -> None:
        self.text = text
        # How much of its wording an answer repeats. Less is, where filler cannot be told from words.
        self.literalness = 0.65 if is_unspaced(text) else 1.0
        self.wording = phrase(text)
        self.keywords: list[Keyword] = []
        for word in keywords(text):
            found = frozenset(terms(word))
            if not found or any(found == known.terms for known in self.keywords):
                continue
            if found <= _ASKING:
                weight = _ASKING_WEIGHT
            elif is_unspaced(word):
                weight = len(word) / 2
            else:
                special = not word.isalpha() or not (word.islower() or text.startswith(word))
                weight = _NAME_WEIGHT if special else 1.0
            self.keywords.append(Keyword(word, found, weight))
        self.terms = frozenset().union(*(keyword.terms for keyword in self.keywords))
        self.weight = sum(keyword.weight for keyword in self.keywords)
        self.pairs = set(pairwise(term for term in terms(text) if term in self.terms))

    def reweighed(self, factor: Callable[[str], float]) -> "Question":
        other = copy(self)
        vars(other).pop("telling", None)
        other.keywords = [k._replace(weight=k.weight * max(map(factor, k.terms))) for k in self.keywords]
        other.weight = sum(keyword.weight for keyword in other.keywords)
        return other

    def held(self, found: Collection[str]) -> float:
        """The weight of the keywords among these terms."""
        return sum(keyword.weight * keyword.share_in(found) for keyword in self.keywords)

    def coverage(self, found: Collection[str]) -> float:
        return self.held(found) / self.weight if self.weight else 0.0

    @cached_property
    def telling(self) -> "Question":
        """With little weight on everyday words, which an answer may well put another way."""
        return self.reweighed(lambda term: 0.2 if term in _EVERYDAY else 1.0)

    def names(self, subject: str) -> bool:
        """Whether it asks about this subject by name, and does not just happen to use the word."""
        if not (wording := phrase(subject)) or wording not in self.wording:
            return False
        found = set(terms(subject))
        return sum(k.weight * k.share_in(found) for k in self.keywords) >= _NAME_WEIGHT

    def missing(self, found: Collection[str]) -> list[str]:
        return [k.word for k in self.keywords if not k.terms <= _ASKING and k.share_in(found) < 0.6]


def names_in(text: str) -> list[str]:
    """What a text names: runs of capitalised words, and titles and loan words in Chinese and Japanese."""
    names = []
    for match in _NAME.finditer(text):
        parts = _POSSESSIVE.sub("", match[0]).split()
        while parts and parts[0].lower() in _COMMON:
            del parts[0]
        opens_sentence = text[max(0, match.start() - 2) : match.start()].strip() in ("", ".", "-", ":", "|")
        if len(parts) > 1 or (parts and len(parts[0]) > 2 and not (opens_sentence and parts[0].istitle())):
            names.append(" ".join(parts))
    return [name for name in dict.fromkeys(names) if name not in MONTHS]


def heading_terms(heading: str) -> list[str]:
    """Its terms, and its initials: "global interpreter lock" is the entry for GIL."""
    parts = heading.rpartition(HEADING_JOINT)[2].split()
    initials = "".join(part[0] for part in parts) if 3 <= len(parts) <= 5 else ""
    return terms(f"{heading} {initials.upper() if initials.isascii() and initials.isalpha() else ''}")


def subject_of(snapshot: Snapshot) -> str:
    """A title without what follows the name: "Mercury (planet)", "Heat pumps | Energy Saver"."""
    return re.split(r" [(|—–-] ?|, |[（｜]", snapshot.title, maxsplit=1)[0]


def phrase(text: str) -> str:
    """A form in which `phrase(name) in phrase(text)` says that the text has the name, word for word."""
    parts = [word if is_unspaced(word) else f" {word} " for word in words(_POSSESSIVE.sub("", text))]
    return fold("".join(parts))
