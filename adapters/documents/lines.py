"""Rejoining lines that were broken to fit a page."""

import re
from unicodedata import east_asian_width

from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.core.text.numbered_items import ends_equation, opens_item

_BULLET = re.compile(r"(?:[-*+–] |[•◦▪‣●\uf0b7])\s*")
NUMBERED = re.compile(r"\d{1,3}[.)] ")
_FIGURES = re.compile(r"\d%? [-+]?[\d.,]*\d%?$")
_UNFINISHED = re.compile(r"(?:[,&/]|\w-|(?<!; )\b(?:and|or|of|to|for|in|on|from|by|the|at|with|before))$")
SENTENCE_END = tuple(".!?:。！？：؟।")
CAPTION = re.compile(
    r"(?:fig(?:ure|ura|\.)|table(?:au)?|tab\.|tabelle|tabla|chart|abbildung|abb\.|рис\.|[图図表]) ?(?-i:[A-Z]?[\dIVX])",
    re.IGNORECASE,
)
_WIDEST_WRAP = 200


def wrap_width(lines: list[str]) -> int:
    """The length of a full line, which a few very long ones do not decide."""
    widths = sorted(text_width(line.strip()) for line in lines if line.strip())
    return widths[len(widths) * 4 // 5] if widths else 0


def write_lines(lines: list[str], width: int, builder: SnapshotBuilder) -> None:
    blocks: list[list[str]] = []
    previous = ""
    for line in map(str.strip, lines):
        if line and previous and _continues(previous, line, width):
            blocks[-1] += joint(previous, line), line
        elif line:
            blocks.append([line])
        previous = line
    for text in map("".join, blocks):
        if bullet := _BULLET.match(text):
            builder.item(text[bullet.end() :])
        elif NUMBERED.match(text):
            builder.item(text, marker="")
        else:
            builder.paragraph(text)


def stands_alone(previous: str, line: str) -> bool:
    """Whether one of two lines is an equation or opens a theorem, or both are rows of figures."""
    if ends_equation(previous) or ends_equation(line) or opens_item(previous, line):
        return True
    return bool(_FIGURES.search(previous[-60:]) and _FIGURES.search(line[-60:]))


def is_unfinished(line: str) -> bool:
    """Whether it ends as no heading, label or item does."""
    return _UNFINISHED.search(line[-12:]) is not None


def _continues(previous: str, line: str, width: int) -> bool:
    if _BULLET.match(line) or NUMBERED.match(line):
        return False
    ends_sentence = previous.rstrip("\"')”’").endswith(SENTENCE_END)
    if stands_alone(previous, line):
        return False
    if line[0].islower() and not ends_sentence:
        return True
    # A line was wrapped if the next word would not have fitted on it.
    needed = text_width(previous) + min(text_width(line.split()[0]), 15)
    return width <= _WIDEST_WRAP and needed >= max(width, 40) * (0.95 if ends_sentence else 0.75)


def joint(previous: str, line: str) -> str:
    is_hyphenated = previous.endswith("\xad") or (previous.endswith("-") and previous[-2:-1].isalnum())
    return "" if is_hyphenated or (_is_unspaced(previous[-1]) and _is_unspaced(line[0])) else " "


def _is_unspaced(char: str) -> bool:
    """Chinese and Japanese put no space between words. Korean is as wide, but does."""
    return east_asian_width(char) in "WF" and not "\uac00" <= char <= "\ud7a3"


def text_width(text: str) -> int:
    """In narrow letters. A Chinese one counts as two."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(char) in "WF") for char in text)
