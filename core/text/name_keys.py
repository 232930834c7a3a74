"""The forms in which a name is compared, so that "Best Buy", BESTBUY and best_buy.pdf meet."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from longdive.core.text.stopwords import JOINED_FUNCTION_WORDS
from longdive.core.text.words import is_unspaced, keyword_terms, terms, words

YEAR = re.compile(r"(?<![\d.,])(?:1[89]|20)\d\d(?![.,]?\d)")
_PIECE = re.compile(r"\d+|[^\d._+#]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_GLUED = re.compile(r"\d(?:(?<=[A-Za-z]\d)\d{3}|\d{3}(?=[A-Za-z]))(?!\d)")
_POSSESSIVE = re.compile(r"['’]s\b")
_CAPITALISED = r"[\dA-ZÀ-ÞА-ЯΑ-Ω][^\W_]*+"
_NAME_PAIR = re.compile(rf"\b({_CAPITALISED})[ -](?=({_CAPITALISED}))")
_MOST_JOINED = 4
_LONGEST_KEY = 40
_FEWEST_DIGITS = 4


class Key(NamedTuple):
    """One piece of a text, or a few that follow each other, as one term."""

    term: str
    pieces: range


def pieces_of(text: str) -> list[str]:
    """Its words, cut where letters meet digits or a capital. An unspaced script gives pairs of characters."""
    found: list[str] = []
    for word in words(_POSSESSIVE.sub("", text)):
        if is_unspaced(word):
            found += terms(JOINED_FUNCTION_WORDS.sub(" ", word))
        else:
            found += _PIECE.findall(_HUMP.sub(".", word))
    return found


def keys_of(pieces: Sequence[str], most_joined: int = _MOST_JOINED) -> Iterator[Key]:
    """A lone letter or a short number names nothing, or "3 years" would ask for 3.pdf. Q2 and 3M do."""
    for first, piece in enumerate(pieces):
        if is_unspaced(piece):
            yield Key(piece, range(first, first + 1))
            continue
        joined, unpadded = "", ""
        for last, following in enumerate(pieces[first : first + most_joined], first):
            joined, unpadded = joined + following, unpadded + (following.lstrip("0") or "0")
            if len(joined) > _LONGEST_KEY or is_unspaced(following):
                break
            for form in dict.fromkeys([joined, unpadded]):
                if len(form) >= (_FEWEST_DIGITS if form.isdigit() else 2):
                    yield from (Key(term, range(first, last + 1)) for term in terms(form.lower())[:1])


def joined_names(text: str) -> set[str]:
    """The terms of each two capitalised words or numbers that follow each other, written as one."""
    pairs = (one + other for one, other in _NAME_PAIR.findall(text))
    return set(terms(" ".join(pair for pair in pairs if not pair.isdigit()).lower()))


def index_terms(text: str) -> list[str]:
    """Its terms, then the numbers of four digits that are written onto letters: FY2018 is also 2018."""
    return terms(text) + _GLUED.findall(text)


def query_terms(query: str, limit: int | None = None) -> list[str]:
    return list(dict.fromkeys([*keyword_terms(query), *_GLUED.findall(query)]))[:limit]
