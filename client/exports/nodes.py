"""The one type of which a laid-out report is made."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from longdive.core.text.sanitize import printable

# A line break between two Chinese or Japanese characters is no space.
_WIDE_BREAK = re.compile(r"(?<=[\u2e80-\u9fff\uff00-\uffef])\n(?=[\u2e80-\u9fff\uff00-\uffef])")


@dataclass
class Node:
    """`layout` and the modules that it calls make the kinds, and each writer sets them all."""

    kind: str
    children: list["Node"] = field(default_factory=list)
    text: str = ""
    style: str = ""
    number: int = 0
    anchor: str = ""  # The name by which a block is linked to, or that a link leads to.
    size: float = 0  # In points: of a table's type, or of the room that a cell leaves after its text.
    keep: bool = False  # A paragraph stays with what follows it; a table or a row stays on one page.
    rtl: bool = False

    @property
    def is_empty(self) -> bool:
        return self.kind == "group" and not self.children

    @property
    def words(self) -> str:
        if self.children:
            return "".join(child.words for child in self.children)
        return " " if self.kind == "break" else self.text

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def text_node(text: str | None) -> Node:
    return Node("text", text=_WIDE_BREAK.sub("", clean(text or "")).replace("\n", " "))


def clean(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub("[\x0b\x0c\x1c-\x1f\ufffe\uffff]", "", printable(text))
