"""Whether a text is in the language that a user named."""

import re

from longdive.core.i18n import catalogue
from longdive.core.text.stopwords import FUNCTION_WORDS
from longdive.core.text.words import detect_language, fold, word_count

_FEWEST_WORDS = 12
_FEWEST_SIGNS = 3  # Common words of the language that the text is taken to be in.

# Besides the names in `core.i18n`. Each is one word, without accents.
_NAMES = {
    "en": "englisch anglais ingles inglese engels английскии", "it": "italian italiano", "nl": "dutch nederlands",
    "sv": "swedish svenska", "pl": "polish polski", "tr": "turkish turkce", "vi": "vietnamese viet",
    "id": "indonesian indonesia", "uk": "ukrainian украінська", "el": "greek ελληνικα", "ar": "arabic العربية",
    "hi": "hindi हिन्दी हिंदी", "th": "thai ไทย", "he": "hebrew עברית", "fa": "persian farsi فارسی",
    "da": "danish dansk", "no": "norwegian norsk", "fi": "finnish suomi", "cs": "czech cestina",
    "sk": "slovak", "hu": "hungarian magyar", "ro": "romanian romana", "bg": "bulgarian", "hr": "croatian",
    "sr": "serbian", "ca": "catalan catala", "ms": "malay melayu", "sw": "swahili kiswahili", "bn": "bengali",
    "ur": "urdu", "ta": "tamil", "tl": "tagalog filipino",
}  # fmt: skip
# Only those that are not written in Latin letters. One script cannot tell its languages apart.
_SCRIPTS = {
    "zh": "han", "ja": "han", "ko": "hangul", "th": "thai", "ru": "cyrillic", "uk": "cyrillic", "bg": "cyrillic",
    "el": "greek", "he": "hebrew", "ar": "arabic", "fa": "arabic", "ur": "arabic", "hi": "devanagari",
    "bn": "bengali", "ta": "tamil",
}  # fmt: skip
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
        return found in _SCRIPTS and _SCRIPTS[found] != _SCRIPTS.get(asked) and asked != "sr"
    words = [word.lower() for word in common]
    if asked in _SCRIPTS and others * 4 > len(words):
        return False
    own = FUNCTION_WORDS.get(asked, frozenset())
    for code, theirs in FUNCTION_WORDS.items():
        # With no list of its words, a language can be told from English, but not from its neighbours.
        if not own and asked not in _SCRIPTS and (code != "en" or len(_ONLY_ENGLISH.intersection(words)) < 2):
            continue
        signs = [word for word in common if word in theirs and word not in own]  # Not "La Paz".
        against = sum(word in own and word not in theirs for word in words)
        needed = max(_FEWEST_SIGNS, len(words) / (6 if against else 12), 3 * against)
        is_prose = sum(word.islower() and word not in theirs for word in common) >= _FEWEST_SIGNS
        if len(set(signs)) > 1 and len(signs) >= needed and is_prose:
            return True
    return False


def _code(language: str) -> str:
    """Empty if the name is of no known language or of several, as in "German with English terms"."""
    names = {code: {*known.names} for code, known in catalogue().items()}
    for code, more in _NAMES.items():
        names.setdefault(code, set()).update(more.split())
    words = set(re.split(r"[\s,;/()（）_-]+", fold(language)))
    codes = {code for code, known in names.items() if words & set(map(fold, known))}
    if not codes and (tag := re.fullmatch(r"([a-z]{2})(?:[-_]\w+)*", language.strip().lower())):
        codes = {tag[1]}
    return codes.pop() if len(codes) == 1 else ""
