"""Which language a text is in, and whether that is the one that a user named."""

import re

from longdive.core.i18n import is_right_to_left, named_languages
from longdive.core.i18n.locales import script_of
from longdive.core.text.stopwords import FUNCTION_WORDS
from longdive.core.text.words import detect_language, word_count

_FEWEST_WORDS = 12
_FEWEST_SIGNS = 3  # Common words of the language that the text is taken to be in.

_LATIN = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+")
_KANA = re.compile(r"[ぁ-ゟ]")
_ONLY_ENGLISH = frozenset(
    {"the", "and", "that", "with", "which", "from", "this", "were", "has", "its", "than"}
)


def is_plainly_not_in(text: str, language: str) -> bool:
    """False whenever it cannot be told: of a short text, of names and figures, or of an unknown language."""
    asked, text = _code(language), re.sub(r"\S*[0-9]\S*" if text.isascii() else r"[0-9]", "", text)
    if not asked or word_count(text) < _FEWEST_WORDS:
        return False
    others = sum(map(str.isalpha, _LATIN.sub("", text)))
    common = [word for word in _LATIN.findall(text) if word[1:].islower() or word.islower()]
    if others > len(common):
        found = detect_language(_LATIN.sub("", text))
        if {asked, found} == {"zh", "ja"}:
            return (len(_KANA.findall(text)) * 10 > others) != (asked == "ja") and others > 4 * _FEWEST_WORDS
        return _script(found) not in ("Latn", _script(asked)) and asked != "sr"
    words = [word.lower() for word in common]
    is_latin = _script(asked) == "Latn" or asked == "sr"
    if not is_latin and others * 4 > len(words):
        return False
    own = FUNCTION_WORDS.get(asked, frozenset())
    for code, theirs in FUNCTION_WORDS.items():
        # With no list of its words, a language can be told from English, but not from its neighbours.
        if not own and is_latin and (code != "en" or len(_ONLY_ENGLISH.intersection(words)) < 2):
            continue
        signs = [word for word in common if word in theirs and word not in own]  # Not "La Paz".
        against = sum(word in own and word not in theirs for word in words)
        needed = max(_FEWEST_SIGNS, len(words) / (6 if against else 12), 3 * against)
        is_prose = sum(word.islower() and word not in theirs for word in common) >= _FEWEST_SIGNS
        if len(set(signs)) > 1 and len(signs) >= needed and is_prose:
            return True
    return False


def _script(code: str) -> str:
    """One script cannot tell its languages apart."""
    return "Hani" if (script := script_of(code)) in ("Hans", "Hant", "Jpan") else script


def _code(language: str) -> str:
    """Empty if the name is of no known language or of several, as in "German with English terms"."""
    codes = named_languages(language)
    return codes[0] if len(codes) == 1 else ""


def written_language(language: str, text: str) -> str:
    """The code of a report's text. Release 0.1.0 stored "en" for each language that it had no phrases for."""
    found = detect_language(text) if language == "en" else language
    return found if is_right_to_left(found) else language
