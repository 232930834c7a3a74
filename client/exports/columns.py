"""How wide text is, and how a table's columns share the width of a page. Widths are in ems.

Word sets a file in the fonts of the machine that opens it, so they are those of a wide font.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from longdive.client.exports.nodes import Node

SMALL = 0.85  # Citations and marks, against the text around them.
_BOLD, _CODE_LETTER = 1.1, 0.6
_LONGEST_WORD = 24  # An address or a hash may be longer, and then breaks.
_SHORT_TEXT, _WIDEST = 4.5, 30
# A line may break at a space, and between the letters of Chinese, Japanese, Thai and their like.
_WORD = re.compile(r"[^ \n\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uff00-\uffef]+|[^ \n]")
# Word leaves a gap where a Chinese or Japanese letter meets a Latin one or a digit.
_BORDER = re.compile(r"(?<=[\u2e80-\u9fff])[!-~]|(?<=[!-~])[\u2e80-\u9fff]")


class Column(NamedTuple):
    least: float  # No word breaks.
    easy: float  # Most cells take a few lines at most.
    most: float  # No cell would gain from more.


def measure_column(head: Sequence[Node], body: Sequence[Node]) -> Column:
    heads, cells = [_sizes(cell, _BOLD) for cell in head], [_sizes(cell) for cell in body]
    lengths = sorted(line for _, line in cells) or [0.0]
    word, named = (
        max((word for word, _ in heads + cells), default=0),
        max((line for _, line in heads), default=0),
    )
    usual, longest = lengths[len(lengths) * 3 // 4], lengths[-1]
    least = max(1.5, min(word, _LONGEST_WORD), min(max(longest, named), _SHORT_TEXT))
    easy = max(least, min(usual, 1.5 * usual**0.5, _WIDEST), min(named / 4, 8))
    return Column(least, easy, max(easy, word, min(longest, 3 * longest**0.5, _WIDEST), min(named, 12)))


def column_widths(columns: Sequence[Column], room: float) -> list[float]:
    """Each gets its least, then what makes it easy to read, then what it can use. They add up to `room`."""
    widths = [0.0] * len(columns)
    for wishes in zip(*columns, strict=True):
        lacking = [wish - width for wish, width in zip(wishes, widths, strict=True)]
        share = min(1, max(0, room - sum(widths)) / (sum(lacking) or 1))
        widths = [width + share * lack for width, lack in zip(widths, lacking, strict=True)]
    return [width * room / sum(widths) for width in widths]


def column_groups(widths: Sequence[float], room: float) -> list[list[int]]:
    """As few groups as fit, and about as wide as each other. Each has the first column."""

    def packed(line: float) -> list[list[int]]:
        groups, used = [[0]], widths[0]
        for index, width in enumerate(widths[1:], 1):
            if groups[-1][1:] and used + width > line:
                groups, used = [*groups, [0]], widths[0]
            groups[-1].append(index)
            used += width
        return groups

    fewest = len(packed(room))
    return next(groups for line in [*range(int(room)), room] if len(groups := packed(line)) <= fewest)


def line_width(nodes: Sequence[Node]) -> float:
    return _sizes(Node("cell", list(nodes)))[1]


def _sizes(cell: Node, scale: float = 1) -> tuple[float, float]:
    """Of its longest word, and of its longest line if it were not wrapped."""
    letters = _letters(cell, scale)
    text, widths = "".join(text for text, _ in letters), [width for _, own in letters for width in own]
    word, line = (
        max((sum(widths[found.start() : found.end()]) for found in pattern.finditer(text)), default=0)
        for pattern in (_WORD, re.compile(".+"))
    )
    return word, line


def _letters(node: Node, scale: float) -> list[tuple[str, list[float]]]:
    match node.kind:
        case "text":
            widths = [scale * _width(letter) for letter in node.text]
            for border in _BORDER.finditer(node.text):
                widths[border.start()] += scale / 4
            return [(node.text, widths)]
        case "code":
            return [(node.text, [scale * _CODE_LETTER] * len(node.text))]
        case "break":
            return [("\n", [0])]
        case "math":
            return [("x", [scale * 0.7 * len(node.words)])]
    scale *= {"strong": _BOLD, "citation": SMALL, "verdict": SMALL * _BOLD}.get(node.kind, 1)
    return [part for child in node.children for part in _letters(child, scale)]


@lru_cache(maxsize=4096)
def _width(letter: str) -> float:
    if unicodedata.category(letter) in ("Mn", "Cf"):
        return 0
    if "\u0621" <= letter <= "\u06ff":  # An Arabic letter is at its widest where it ends a word.
        return 0.4 if letter in "اأإآل" else 1.1 if letter in "سشصض" else 0.75
    if unicodedata.east_asian_width(letter) in "WF" or letter in "mwMW%@—жшщюЖШЩЮ":
        return 1
    if letter in " \xa0ijlI.,:;'’|!":
        return 0.33
    if letter in "ftr()[]-/":
        return 0.41
    return 0.72 if letter.isupper() else 0.65 if letter.isdigit() else 0.61
