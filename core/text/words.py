"""Words, in any language: index terms, keywords, the language of a text and token estimates."""

import math
import re
import unicodedata
from collections.abc import Container
from functools import cache, lru_cache
from itertools import chain
from operator import add
from typing import Any

import Stemmer

from longdive.core.text.stopwords import FUNCTION_WORDS, JOINED_FUNCTION_WORDS

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
_KANA = "\u3041-\u30fa\u30fc-\u30ff"
_HANGUL = "\uac00-\ud7af"
_THAI = "\u0e01-\u0e4e"
_UNSPACED = _HAN + _KANA + _HANGUL + _THAI
# Indic vowel signs are not letters to `\w`, though they stand inside words.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])++"
_WORD = re.compile(rf"[{_UNSPACED}]++|{_LETTERS}(?:[._]++{_LETTERS})*+(?:\+\+|#)?")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_JOINT = re.compile(r"[._]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u0305\u0307-\u036f\u064b-\u0652]")
_PLAIN_LETTERS = str.maketrans({"ı": "i", "ł": "l", "ø": "o", "đ": "d", "œ": "oe", "æ": "ae"})
_LONGEST_WORD = 80
TERMS_A_QUERY = 64  # To an index.
_STEMMER_BY_LAST_LETTER = [("\u036f", "english"), ("\u03ff", "greek"), ("\u052f", "russian"),
                           ("\u06ff", "arabic"), ("\U0010ffff", "hindi")]  # fmt: skip


def terms(text: str) -> list[str]:
    """Index terms in order. They depend on each word alone, so a short query and a long page agree."""
    if text.isascii() or not is_unspaced(text):
        chunks = text.split()
        short = max(map(len, chunks), default=0) <= _LONGEST_WORD  # Then no call is made in Python.
        return list(chain.from_iterable(map(_remembered_terms if short else _cached_terms, chunks)))
    return list(_terms(text))


def words(text: str) -> list[str]:
    """Words as written, identifiers whole. A run of an unspaced script counts as one."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).replace("\xad", ""))


def keywords(text: str) -> list[str]:
    """The words of a query that say what it is about; all of them if none does."""
    common = FUNCTION_WORDS.get(detect_language(text), FUNCTION_WORDS["en"])
    kept = [
        word
        for word in words(JOINED_FUNCTION_WORDS.sub(" ", text))
        if word.lower() not in common or (len(word) > 1 and word.isupper() and not text.isupper())
    ]
    return list(dict.fromkeys(kept or words(text)))


def keyword_terms(text: str, limit: int | None = None) -> list[str]:
    """The terms of its keywords, once each."""
    return list(dict.fromkeys(terms(" ".join(keywords(text)))))[:limit]


def places_of_terms(text: str, wanted: Container[str]) -> list[tuple[int, int]]:
    """The start and end of each word that has one of these terms, and of such characters of an unspaced script."""
    places: list[tuple[int, int]] = []
    for word in _WORD.finditer(text):
        if _IS_UNSPACED.match(word[0]):
            pieces = ((at, min(at + size, word.end())) for at in range(*word.span()) for size in (1, 2))
            found = [(start, end) for start, end in pieces if text[start:end] in wanted]
        else:
            found = [word.span()] if any(term in wanted for term in terms(word[0])) else []
        for start, end in found:
            places.append((places.pop()[0] if places and start <= places[-1][1] else start, end))
    return places


def is_unspaced(text: str) -> bool:
    """Whether it holds a script that is indexed by pairs of characters."""
    return _IS_UNSPACED.search(text) is not None


def word_count(text: str) -> int:
    """Length as a reader feels it: two characters of an unspaced script make about a word."""
    return len(text.split()) + len(_IS_UNSPACED.findall(text)) // 2


def _terms(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for word in words(text):
        if _IS_UNSPACED.match(word):
            found += map(add, word, word[1:]) if len(word) > 1 else word
        elif len(word) <= _LONGEST_WORD:
            found += _word_terms(word)
    return tuple(found)


_remembered_terms = lru_cache(maxsize=50_000)(_terms)


def _cached_terms(chunk: str) -> tuple[str, ...]:
    return _remembered_terms(chunk) if len(chunk) <= _LONGEST_WORD else _terms(chunk)


@lru_cache(maxsize=20_000)
def _word_terms(word: str) -> tuple[str, ...]:
    parts = _JOINT.split(word)
    if len(parts) == 1:
        humps = _HUMP.split(word)
        return (_stem(word), *map(_stem, humps)) if len(humps) > 1 else (_stem(word),)
    if all(len(part) == 1 and part.isalpha() for part in parts):  # U.S. is US.
        return (_stem("".join(parts)),)
    if word[0].isdigit():  # 3.11 is neither 3 nor 11.
        return (word.casefold(),)
    inner = [piece.casefold() for piece in word.split(".") if "_" in piece.strip("_") and piece != word]
    return (word.casefold(), *inner, *chain.from_iterable(map(_word_terms, parts)))


def fold(text: str) -> str:
    """Without case and accents."""
    text = text.casefold()
    if text.isascii():
        return text
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", text)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", bare)


def _stem(word: str) -> str:
    word = fold(word)
    language = next(name for last, name in _STEMMER_BY_LAST_LETTER if word[-1:] <= last)
    stem: str = _stemmer(language).stemWord(word)
    # A word alone does not tell its language, so the endings that the other languages in Latin script
    # inflect most come off every long word: Wärmepumpe(n), batteria and batterie.
    if language == "english" and len(stem) > 5:
        bare = stem.removesuffix("en").rstrip("aeio")
        return bare if len(bare) >= 5 else stem
    return stem or word


@cache
def _stemmer(language: str) -> Any:
    # With its own cache off, a stemmer keeps the interpreter lock for a whole call, so threads can share it.
    return Stemmer.Stemmer(language, 0)


_SCRIPTS = {
    language: re.compile(f"[{letters}]")
    for language, letters in {
        "zh": _HAN, "ja": _KANA, "ko": _HANGUL, "th": _THAI, "ru": "\u0400-\u04ff", "el": "\u0370-\u03ff",
        "he": "\u05d0-\u05ea", "ar": "\u0620-\u06ff", "hi": "\u0900-\u097f",
    }.items()
}  # fmt: skip
_LATIN_WORD = re.compile(r"[a-zà-öø-ɏḀ-ỿ]+")


def detect_language(text: str) -> str:
    """The ISO 639-1 code, by script and then by common words; "en" when unsure."""
    sample = text[:1500].lower()
    latin = _LATIN_WORD.findall(sample)
    if not sample.isascii():
        letters = {language: len(script.findall(sample)) for language, script in _SCRIPTS.items()}
        language = max(letters, key=letters.__getitem__)
        # Latin names and code turn up in every language, so the grammar around them decides.
        english = sum(word in FUNCTION_WORDS["en"] for word in latin)
        if letters[language] > len(latin) / 2 + 4 * english:
            if language == "zh" and letters["ja"] * 10 > letters["zh"]:
                return "ja"
            if language == "ru" and re.search("[іїєґ]", sample):
                return "uk"
            if language == "ar" and re.search("[پچژگی]", sample):
                return "fa"
            return language
    votes = {language: sum(map(common.__contains__, latin)) for language, common in FUNCTION_WORDS.items()}
    language = max(votes, key=votes.__getitem__)
    return language if votes[language] >= (2 if sample.isascii() else 1) else "en"


_NOT_DIGITS = bytes(byte for byte in range(256) if not 48 <= byte <= 57)
_NOT_SYMBOLS = bytes(byte for byte in range(256) if byte > 127 or byte == 32 or chr(byte).isalnum())


def estimate_tokens(text: str) -> int:
    """Tokens, erring high: some tokenizers spend one on each digit, and more than one on a Han character."""
    data = text.encode(errors="replace")
    digits = len(data.translate(None, _NOT_DIGITS))
    symbols = len(data.translate(None, _NOT_SYMBOLS))
    middle = len(text) // 2
    chars_per_token = 4.0 if detect_language(text[max(0, middle - 200) : middle + 200]) == "en" else 3.0
    return math.ceil(len(text) / chars_per_token + digits + symbols * 0.5 + (len(data) - len(text)) * 0.6)
