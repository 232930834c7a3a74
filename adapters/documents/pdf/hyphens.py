"""Joins lines. A hyphen at the end of one is dropped only where the document shows that it just broke a word."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from longdive.adapters.documents.lines import joint
from longdive.core.text.words import terms

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"([^\W\d_]+)[-‐]$")
_ADDRESS = re.compile(r"(?:://|\bwww\.|\bdoi:|@)\S*$")
_REST_OF_ADDRESS = re.compile(r"[^\s/]*[/=_%]|[\w-]+\.[a-z]{2,5}\b")
_ENDING = re.compile(
    r"(?:[ts]ions?|ings?|ments?|ly|ed|i?ty|i?ties|ness|ous|[ae]nces?|tives?|tures?|ung(?:en)?)$"
)
_TYPESETTERS = re.compile(r"TeX|dvip|InDesign|Typst")  # They break words unless told not to.
_GOES_ON_LATER = ("and", "or", "und", "oder")  # As in "short- and long-term".


class Hyphens:
    def __init__(self, paragraphs: Iterable[Sequence[str]], producer: str) -> None:
        breaks: list[tuple[str, str]] = []
        whole: list[str] = []
        for lines in paragraphs:
            whole += lines[:1]
            for line, after in pairwise(lines):
                if halves := _halves(line, after):
                    breaks.append(halves)
                    whole[-1], after = whole[-1][: -len(halves[0]) - 1], after[len(halves[1]) :]
                whole.append(after)
        self._words = set(_WORD.findall(" ".join(whole).lower())) if breaks else set()
        self._stems = set(terms(" ".join(self._words)))
        soft = sum(self._is_word(first + second) for first, second in breaks)
        self._breaks_words = soft > 0.15 * len(breaks) or _TYPESETTERS.search(producer) is not None

    def join(self, lines: Sequence[str]) -> list[str]:
        """Each line with what leads to the next: a space, its hyphen, or nothing."""
        return [*(self._ended(line, after) for line, after in pairwise(lines)), *lines[-1:]]

    def _ended(self, line: str, after: str) -> str:
        if _ADDRESS.search(line[-300:]):
            is_cut = line.endswith(tuple("-_=&?#%")) or (
                _REST_OF_ADDRESS.match(after) and "://" not in after.partition(" ")[0]
            )
            return line if is_cut else f"{line} "
        if not (halves := _halves(line, after)):
            return line + joint(line, after)
        first, second = halves
        if second in _GOES_ON_LATER and not self._is_word(first + second):
            return f"{line} "
        if f"{first}-{second}" in self._words or (after[0].isupper() and not line[-2].isupper()):
            return line
        is_compound = min(len(first), len(second)) > 2 and {first, second} <= self._words
        is_soft = (
            self._is_word(first + second) or _ENDING.match(second) or (self._breaks_words and not is_compound)
        )
        return line[:-1] if is_soft else line

    def _is_word(self, word: str) -> bool:
        return self._stems.issuperset(terms(word))


def _halves(line: str, after: str) -> tuple[str, str] | None:
    if line.endswith(("-", "‐")) and (first := _BROKEN.search(line[-40:])) and (second := _WORD.match(after)):
        return first[1].lower(), second[0].partition("-")[0].lower()
    return None
