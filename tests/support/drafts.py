"""Seeded drafts, each built together with what a reader must see of it."""

import random
from dataclasses import dataclass, field
from typing import NamedTuple

ADDRESS, LINKED = "https://api.ferry.test/v2?a=1&b_c=2", "https://git.test/ferry/issues/12"


class Piece(NamedTuple):
    written: str
    shown: str  # By a reader that knows no formulas.
    typeset: str


def _same(*texts):
    return [Piece(text, text, text) for text in texts]


def _shown(pairs):
    return [Piece(written, shown, shown) for written, shown in pairs.items()]


WORDS = _same(
    "ferry", "the", "and", "Orvik", "carried", "sources", "über", "Паром", "渡轮很快", "（票价）", "フェリー",
    "412,000",
    "3.14", "-5%", "2025", "1e-9", "~7", "10–12", "e.g.", "(twice)", "“so”", "it's", "C#", "R&D", "A*", "a/b", "E621",
)  # fmt: skip
HARD = [
    *_same(
        "$5", "$1,200.50", "US$3", "7$", "($)", "($/trip)", "$5-$10", "$/kWh", "$m", "$$$", "[sic]", "[7]", "a[1]",
        "m[1][2]", "[1, 2]", "[the old boat]", "f[i](x)", "[…]", "x < 5", "y > 2", "a<b", "<5%", "List<T>", "Set<B>",
        "Map<K, V>", "->", "snake_case_name", "2*3*4", "2 * 3", "a | b", "me@ferry.test", "C:\\dir", "{x}", "#1",
        ADDRESS,
    ),
    *_shown(
        {
            "&amp;": "&", "&lt;b&gt;": "<b>", "&copy;": "©", "&#36;9": "$9", "\\$8": "$8", "\\_x\\_": "_x_",
            "\\[the new boat\\]": "[the new boat]", "\\[9\\]": "[9]", "**bold**": "bold", "_slanted_": "slanted",
            "~~struck~~": "struck", "`a[E1]`": "a[E1]", "`<b>$x$</b>`": "<b>$x$</b>", "``a`b``": "a`b",
            "`x|y`": "x|y", "`__init__`": "__init__", "`[a](http://b.test)`": "[a](http://b.test)",
            f"[issue 12]({LINKED})": "issue 12", f"[**a** `b`]({LINKED})": "a b",
        }
    ),
    Piece("$x_1$", "$x_1$", "x1"),
    Piece("$a<b$", "$a<b$", "a<b"),
    Piece("$2 + y$", "$2 + y$", "2+y"),
    Piece("$\\frac{p}{q}$", "$\\frac{p}{q}$", "pq"),
    Piece("\\(n^2\\)", "(n^2)", "n2"),
]  # fmt: skip
LISTINGS = [
    "x = a[1] * 2  # $5",
    "<b>[a](b)</b> &amp;",
    "",
    "    ## no heading",
    "| a | b |",
    "y = [E1]",
    "$$",
]
FORMULAS = [
    Piece("$$z = 3$$", "$$z = 3$$", "z=3"),
    Piece("\\[ z \\]", "[ z ]", "z"),
    Piece("$$\nu\n+ v\n=\nw\n$$", "$$u+v=w$$", "u+v=w"),
]
HEADINGS = _same("Main sources", "Sources", "References", "Links")


@dataclass
class Draft:
    text: str = ""
    pieces: list[Piece] = field(default_factory=list)  # All of them, in reading order.
    cells: list[list[Piece]] = field(default_factory=list)
    listings: list[str] = field(default_factory=list)


def draft(seed):
    return _Writer(seed).write()


class _Writer:
    def __init__(self, seed):
        self.chance, self.draft = random.Random(seed), Draft()

    def write(self):
        blocks = [self.paragraph()]
        for _ in range(self.chance.randint(1, 5)):
            blocks += [self.heading(), self.paragraph(cited=True)] if self.chance.random() < 0.3 else []
            blocks.append(self.block(0))
        self.draft.text = "\n\n".join(blocks)
        return self.draft

    def put(self, *pieces):
        self.draft.pieces += pieces
        return " ".join(piece.written for piece in pieces)

    def words(self, most, *, cited):
        kinds = self.chance.choices([WORDS, HARD], k=self.chance.randint(1, most))
        label = [Piece(f"[E{self.chance.randint(1, 2)}]", "[1]", "[1]")] * cited
        return [*map(self.chance.choice, kinds), *label]

    def paragraph(self, *, cited=False):
        text = ""
        for _ in range(self.chance.randint(1, 3)):
            words = self.words(6, cited=cited or self.chance.random() < 0.7)
            text += self.put(*_same("So"), *words) + self.put(*_same(self.chance.choice(".?。")))
            text += self.chance.choice(" \n")
        return text.rstrip()

    def heading(self):
        words = [self.chance.choice(HEADINGS)] if self.chance.random() < 0.3 else self.words(3, cited=False)
        return f"{'#' * self.chance.randint(2, 4)} {self.put(*words)}"

    def block(self, depth):
        kinds = [self.paragraph, self.table, self.listing, self.formula]
        nested = [lambda: self.quote(depth + 1), lambda: self.items(depth + 1)] * (depth < 3)
        return self.chance.choice(kinds + nested)()

    def quote(self, depth):
        return "> " + f"{self.paragraph()}\n\n{self.block(depth)}".replace("\n", "\n> ")

    def items(self, depth):
        marker, items = self.chance.choice(["- ", "* ", "1. "]), []
        for _ in range(self.chance.randint(1, 3)):
            item = self.paragraph() + (f"\n\n{self.block(depth)}" if self.chance.random() < 0.4 else "")
            items.append(marker + item.replace("\n", "\n" + " " * len(marker)))
        return "\n".join(items)

    def table(self):
        width = self.chance.randint(1, 4)
        head, *rows = (self.row(width, cited=index > 0) for index in range(self.chance.randint(2, 4)))
        return "\n".join([head, "|" + self.chance.choice(["---|", " :-: |"]) * width, *rows])

    def row(self, width, *, cited):
        cells = []
        for _ in range(width):
            is_empty = self.chance.random() < 0.15
            pieces = [] if is_empty else self.words(3, cited=cited and self.chance.random() < 0.5)
            self.draft.cells.append(pieces)
            # Models forget to escape the pipe in code.
            cells.append(self.put(*pieces).replace(" | ", " \\| "))
        return f"| {' | '.join(cells)} |"

    def listing(self):
        code = "\n".join(["start()", *self.chance.choices(LISTINGS, k=3), "end()"])
        self.draft.listings.append(code)
        return f"```{self.chance.choice(['', 'python'])}\n{self.put(*_same(code))}\n```"

    def formula(self):
        return self.put(self.chance.choice(FORMULAS))
