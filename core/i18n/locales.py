"""What Unicode's locale data knows of every language: its names, its script and its dates."""

import pickle
import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from functools import cache
from pathlib import Path

from babel import Locale, localedata
from babel.core import get_global, parse_locale

# In common use, though the locale data has another word.
_OTHER_NAMES = {
    "farsi": "fa", "bengali": "bn", "slovene": "sl", "sinhalese": "si", "uighur": "ug", "sorani": "ckb",
    "viet": "vi", "عربي": "ar", "हिंदी": "hi",
    "englisch": "en", "anglais": "en", "ingles": "en", "inglese": "en", "engels": "en", "английский": "en",
}  # fmt: skip
_RIGHT_TO_LEFT_SCRIPTS = {"Adlm", "Arab", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa"}
_TAG = re.compile(r"\s*([a-z]{2,3})(?![^\W_]| \w)")


def codes_in(text: str, known: Mapping[str, str]) -> list[str]:
    """In the order in which they are named. The names in `known` come before those of the locale data."""
    words, names = _words(text), {_words(name): code for name, code in {**_OTHER_NAMES, **known}.items()}
    if words in names:
        return [names[words]]
    tag = _TAG.match(text.lower())
    if tag and (code := _tagged(tag[1])):
        return [code]
    names = _english_names() | names
    return _named(words, names) or _named(words, _own_names())


def script_of(code: str) -> str:
    """Its usual one, as in "Latn" or "Arab"."""
    return parse_locale(get_global("likely_subtags").get(code, "und_Latn"))[2] or "Latn"


def runs_right_to_left(code: str) -> bool:
    return script_of(code) in _RIGHT_TO_LEFT_SCRIPTS


def long_date(day: date, code: str) -> str:
    from babel.dates import format_date

    if not localedata.exists(code):
        return day.isoformat()
    return format_date(day, "long", "en_GB" if code == "en" else code)


def _words(text: str) -> tuple[str, ...]:
    """Without case and accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    bare = "".join(letter for letter in letters if unicodedata.category(letter)[0] != "M")
    return tuple(re.findall(r"[^\W_]+", bare))


def _named(words: tuple[str, ...], names: Mapping[tuple[str, ...], str]) -> list[str]:
    """The longest name wins, so that "Central Kurdish" is not also "Kurdish"."""
    codes, at = [], 0
    while at < len(words):
        size = next((size for size in (3, 2, 1) if words[at : at + size] in names), 0)
        codes += [names[words[at : at + size]]] if size else []
        at += size or 1
    return list(dict.fromkeys(codes))


def _tagged(tag: str) -> str:
    code = tag if tag in Locale("en").languages else get_global("language_aliases").get(tag, "")
    return code.partition("_")[0] if code != "und" else ""


@cache
def _english_names() -> dict[tuple[str, ...], str]:
    """A variety with no locale of its own, such as Egyptian Arabic, counts as the language that its name ends in."""
    names = {}
    for tag, name in Locale("en").languages.items():
        code = tag.partition("_")[0]
        if len(code) == 2 or localedata.exists(code):
            names[_words(name)] = code
    return names


@cache
def _own_names() -> dict[tuple[str, ...], str]:
    """Read from the files, since Babel would keep every locale in memory for the sake of one word of each."""
    names = {}
    for code in sorted(set(_english_names().values()), key=lambda code: (-len(code), code)):
        if localedata.exists(code):
            data = pickle.loads(Path(localedata.resolve_locale_filename(code)).read_bytes())
            if name := data["languages"].get(code):
                names[_words(name)] = code
    return names
