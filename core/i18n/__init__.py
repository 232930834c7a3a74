"""The fixed words of a report, in the report's language. Each TOML file here holds one language."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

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


def language_code(name: str) -> str:
    """The code for "zh-CN", "Chinese" or "中文". Any two-letter code is kept; an unknown name gives "en"."""
    words = re.findall(r"[^\W_]+", name.casefold())
    for word in words:
        for code, language in catalogue().items():
            if word in language.names:
                return code
    return words[0] if words and re.fullmatch("[a-z]{2}", words[0]) else "en"


def phrase(language: str, key: str, **values: object) -> str:
    """Plain text, in English when the language has no phrases of its own."""
    return catalogue().get(language_code(language), catalogue()["en"]).phrases[key].format(**values)


def labelled(language: str, key: str, value: object) -> str:
    """A sentence of the form "Label: value."."""
    text = one_line(str(value)).rstrip(".。")
    return phrase(language, "label_and_value", label=phrase(language, key), value=text)
