"""The one type of which a laid-out report is made."""

import re
from dataclasses import dataclass, field

# A line break between two Chinese or Japanese characters is no space.
_WIDE_BREAK = re.compile(r"(?<=[\u2e80-\u9fff\uff00-\uffef])\n(?=[\u2e80-\u9fff\uff00-\uffef])")


@dataclass
class Node:
    """`layout` and `formulas` make the kinds, and each writer sets them all."""

    kind: str
    children: list["Node"] = field(default_factory=list)
    text: str = ""
    style: str = ""
    number: int = 0

    @property
    def is_empty(self) -> bool:
        return self.kind == "group" and not self.children


def text_node(text: str | None) -> Node:
    return Node("text", text=_WIDE_BREAK.sub("", text or "").replace("\n", " "))
