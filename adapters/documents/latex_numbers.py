"""LaTeX's counters, so that a section, theorem or equation has the number that it has in print."""

from collections import Counter
from string import ascii_uppercase
from typing import NamedTuple

_USUAL_THEOREMS = (
    "theorem lemma corollary proposition definition remark example conjecture exercise problem assumption "
    "claim axiom property"
)


class Theorem(NamedTuple):
    title: str
    counter: str | None


class Numbers:
    def __init__(self, *, has_chapters: bool) -> None:
        self.values: Counter[str] = Counter()
        self.top = "chapter" if has_chapters else "section"
        self.within = {"subsection": "section", "subsubsection": "subsection"}
        if has_chapters:
            self.within |= dict.fromkeys(("section", "equation", "figure", "table"), "chapter")
        # Publishers' classes define these themselves.
        self.theorems = {name: Theorem(name.title(), name) for name in _USUAL_THEOREMS.split()}
        self.in_appendix = False
        self.current = ("", "")  # The kind and the number that a \label here would name.
        self.labels: dict[str, tuple[str, str]] = {}

    def step(self, counter: str, kind: str = "") -> str:
        self.values[counter] += 1
        for inner in self.within:
            if counter in self._outward(inner)[1:]:
                self.values[inner] = 0
        number = ".".join(map(self._shown, reversed(self._outward(counter))))
        self.current = (kind or counter.removeprefix("sub").removeprefix("sub").title(), number)
        return number

    def begin_appendix(self) -> None:
        self.in_appendix, self.values[self.top] = True, 0

    def _outward(self, counter: str) -> list[str]:
        chain = [counter]
        while (outer := self.within.get(chain[-1])) and outer not in chain:
            chain.append(outer)
        return chain

    def _shown(self, counter: str) -> str:
        value = self.values[counter]
        is_lettered = self.in_appendix and counter == self.top and 0 < value <= len(ascii_uppercase)
        return ascii_uppercase[value - 1] if is_lettered else str(value)
