"""The fixed words of a report, in the report's language. Each TOML file here holds one language."""

import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

from longdive.core.i18n.locales import codes_in, runs_right_to_left
from longdive.core.text.sanitize import one_line


@dataclass(frozen=True)
class Language:
    names: list[str]
    phrases: dict[str, str]


@cache
def catalogue() -> dict[str, Language]:
    """By two-letter code."""
    languages = {}
    for file in sorted(files(__name__).iterdir(), key=str):
        if file.name.endswith(".toml"):
            table = tomllib.loads(file.read_text(encoding="utf-8"))
            languages[file.name.removesuffix(".toml")] = Language(table.pop("names"), table)
    return languages


@lru_cache(maxsize=256)
def language_code(name: str) -> str:
    """The code for "zh-CN", "Hebrew" or "Deutsch": that of the first language named, or "en" if none is."""
    return name if name in catalogue() else next(iter(named_languages(name)), "en")


def named_languages(text: str) -> list[str]:
    """The codes of those that it names, in English, in their own words or by a tag such as "pt-BR"."""
    ours = {name: code for code, language in catalogue().items() for name in language.names}
    return codes_in(text, ours)


def is_right_to_left(language: str) -> bool:
    return runs_right_to_left(language_code(language))


def phrase(language: str, key: str, **values: object) -> str:
    """Plain text, in English when the language has no phrases of its own."""
    return catalogue().get(language_code(language), catalogue()["en"]).phrases[key].format(**values)


def labelled(language: str, key: str, value: object) -> str:
    """A sentence of the form "Label: value."."""
    text = one_line(str(value)).rstrip(".。")
    return phrase(language, "label_and_value", label=phrase(language, key), value=text)
