"""The words by which a run is found in the history."""

import re
import unicodedata

from longdive.core.text.words import fold

_RANDOM_PART = re.compile(r"(?<![^\W_])[0-9a-f]{6,}(?![^\W_])")
_ASKED = re.compile(r'["“„«「]([^"“”„«»「」]+)["“”»」]|((?:[^\s",;，、；]|(?<=\d),(?=\d))+)')
# Punctuation parts words, except in 1,000 and 3.5. The signs of 50%, C# and C++ stay.
_BETWEEN_WORDS = re.compile(r"(?!(?<=\d)[.,]\d)[^\w%#+$€£¥\u0900-\u0963\u0970-\u0e4e]|_")
_ID_START = re.compile(r"(?!\d+$)(?:[\w.~-]{6,}|(?=.*\d)[\w.~-]{4,})")


def words_of_run(run_id: str, *texts: str) -> str:
    """Of its id, only what somebody chose counts."""
    return "\n".join(map(_plain, [*texts, _RANDOM_PART.sub("", run_id)]))


def asked_in(search: str) -> list[tuple[str, str]]:
    """Each word or quoted phrase as it was typed, and as a run's words would have it."""
    typed = (phrase or word for phrase, word in _ASKED.findall(search))
    return [(one, plain) for one in typed if (plain := _plain(one))]


def may_begin_id(word: str) -> bool:
    """A number, or a short word such as "face", begins an id only by chance."""
    return _ID_START.fullmatch(word) is not None


def _plain(text: str) -> str:
    return " ".join(_BETWEEN_WORDS.sub(" ", fold(unicodedata.normalize("NFKC", text))).split())
