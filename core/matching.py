"""How well a piece of text answers a question, judged by words alone."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from longdive.core.evidence import Snapshot
from longdive.core.languages import FUNCTION_WORDS
from longdive.core.text import is_unspaced, keywords, terms, words

# These say what kind of answer is wanted; the answer itself seldom uses them.
_ASKING_WORDS = """difference differ compare happen work mean use best way get make called known located name
    need want give describe kind type example same new change unterschied funktioniert différence fonctionne
    diferencia funciona differenza разница работает 区别 差异 介绍 发生 违 차이"""
_ASKING = frozenset(terms(_ASKING_WORDS))
_COMMON = frozenset().union(*(FUNCTION_WORDS[language] for language in ("en", "de", "fr", "es", "ru")))
_CAPITALISED = r"[A-ZÀ-ÞĀ-ŽА-ЯΑ-Ω][\w'’-]*+"
_NAME = re.compile(
    rf"(?<![\w.]){_CAPITALISED}"
    rf"(?:(?:(?<= [A-Z])\.)? (?:(?:of|de|von|van|da|del|the) ){{0,2}}{_CAPITALISED}){{0,5}}"
    r"|(?<=[《「“])[^\x00-\x7f《》「」“”]{2,20}(?=[》」”])|[ァ-ヺー]{4,20}"
)


class Keyword(NamedTuple):
    word: str
    terms: frozenset[str]
    weight: float

    def share_in(self, found: Collection[str]) -> float:
        share = sum(term in found for term in self.terms) / len(self.terms)
        # Some pairs of characters straddle two words, and no text is expected to have those.
        return min(1.0, share * 1.5) if len(self.terms) > 2 and is_unspaced(self.word) else share


class Question:
    """A question or query as weighted keywords. Names, figures and identifiers weigh most."""

    def __init__(self, text: str) -> None:
        self.keywords: list[Keyword] = []
        for word in keywords(text):
            found = frozenset(terms(word))
            if not found or any(found == known.terms for known in self.keywords):
                continue
            if found <= _ASKING:
                weight = 0.3
            elif is_unspaced(word):
                weight = len(word) / 2
            else:
                special = not word.isalpha() or not (word.islower() or text.startswith(word))
                weight = 1.5 if special else 1.0
            self.keywords.append(Keyword(word, found, weight))
        self.terms = frozenset().union(*(keyword.terms for keyword in self.keywords))
        self.weight = sum(keyword.weight for keyword in self.keywords)

    def held(self, found: Collection[str]) -> float:
        """The weight of the keywords among these terms."""
        return sum(keyword.weight * keyword.share_in(found) for keyword in self.keywords)

    def coverage(self, found: Collection[str]) -> float:
        return self.held(found) / self.weight if self.weight else 0.0

    def missing(self, found: Collection[str]) -> list[str]:
        return [keyword.word for keyword in self.keywords if keyword.share_in(found) < 0.6]


def names_in(text: str) -> list[str]:
    """What a text names: runs of capitalised words, and titles and loan words in Chinese and Japanese."""
    names = []
    for match in _NAME.finditer(text):
        parts = re.sub(r"['’]s\b", "", match[0]).split()
        while parts and parts[0].lower() in _COMMON:
            del parts[0]
        opens_sentence = text[max(0, match.start() - 2) : match.start()].strip() in ("", ".", "-", ":", "|")
        if len(parts) > 1 or (parts and len(parts[0]) > 2 and not (opens_sentence and parts[0].istitle())):
            names.append(" ".join(parts))
    return list(dict.fromkeys(names))


def subject_of(snapshot: Snapshot) -> str:
    """A title without what follows the name: "Mercury (planet)", "Heat pumps | Energy Saver"."""
    return re.split(r" [(|—–-] ?|, |[（｜]", snapshot.title, maxsplit=1)[0]


def mentions(text: str, name: str) -> bool:
    joint = "" if is_unspaced(name) else " "
    return bool(name) and _joined(words(name), joint) in _joined(words(text), joint)


def _joined(parts: Iterable[str], joint: str) -> str:
    return f"{joint}{joint.join(parts).casefold()}{joint}"
