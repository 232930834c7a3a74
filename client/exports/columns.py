"""How a table's columns share the width of a page. Widths are in letters of average size."""

import re
from collections.abc import Sequence

from longdive.client.exports.nodes import Node

_LINE, _SMALL_LINE = 102, 120  # A table of more than six columns has smaller type.
_MARGINS = 3
_WIDEST = 45
_CODE_LETTER = 1.05
_WIDEST_WORD, _WIDEST_NAME = 18, 28
_PARTS = 10  # Of a letter, since a share is a whole number.


def column_shares(columns: Sequence[Sequence[Node]]) -> list[int]:
    """Each gets room for its longest word, and long text gets the rest. If room is short, the longest words break."""
    line = _LINE if len(columns) <= 6 else _SMALL_LINE
    texts = [[_spaced_like(cell) for cell in column] for column in columns]
    words = [max(map(_longest_word, column)) + _MARGINS for column in texts]
    widest = next((most for most in range(_WIDEST, 0, -1) if sum(min(w, most) for w in words) <= line), 1)
    needs = [min(word, widest) for word in words]
    wishes = [max(1, max(map(_wish, column)) - need) for column, need in zip(texts, needs, strict=True)]
    spare = max(0, line - sum(needs)) / (sum(wishes) or 1)
    return [round(_PARTS * (need + spare * wish)) for need, wish in zip(needs, wishes, strict=True)]


def column_groups(columns: Sequence[Sequence[Node]]) -> list[list[int]]:
    """As few groups as are easy to read across a page, and about as wide as each other. Each has the first column."""
    first, *others = map(_easy_width, columns)
    first = min(first, _WIDEST_NAME)

    def packed(line: float) -> list[list[int]]:
        groups, used = [[0]], first
        for index, width in enumerate(others, 1):
            if groups[-1][1:] and used + width > (line if groups[-1][5:] else line * _LINE / _SMALL_LINE):
                groups, used = [*groups, [0]], first
            groups[-1].append(index)
            used += width
        return groups

    fewest = len(packed(_SMALL_LINE))
    return next(groups for line in range(_SMALL_LINE + 1) if len(groups := packed(line)) <= fewest)


def _easy_width(column: Sequence[Node]) -> float:
    """Few of its words break, and most of its cells take a few lines."""
    texts = sorted(map(_spaced_like, column), key=len)
    word = min(max(map(_longest_word, texts)), _WIDEST_WORD) + _MARGINS
    return max(word, _wish(texts[len(texts) * 3 // 4]))


def _spaced_like(node: Node) -> str:
    """Text that takes about as much room, and breaks at the same places."""
    match node.kind:
        case "citation":
            return f"[{node.number}"
        case "verdict":
            return f" (({node.text}))"  # It is bold.
        case "break":
            return " "
        case "code":
            return re.sub(r"[!-~]+", lambda word: "x" * round(_CODE_LETTER * len(word[0])), node.text)
    return "".join(map(_spaced_like, node.children)) if node.children else node.text


def _longest_word(text: str) -> int:
    return max(map(len, re.findall(r"[!-\u2e7f]+", text)), default=2)


def _wish(text: str) -> float:
    length = len(text) + len(re.findall(r"[\u2e80-\ud7ff]", text))
    return float(min(length, 3.5 * length**0.5, _WIDEST)) + _MARGINS
