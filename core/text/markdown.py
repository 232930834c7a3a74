"""Reading and writing Markdown: where its prose, code and maths are, and how to keep text literal."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it.token import Token

HIDDEN = "\x1a"  # What `mask` puts in place of code and maths.

LABEL = re.compile(r"(?<!\\)\[(E[0-9]+)\]")
CITATIONS = re.compile(rf"{LABEL.pattern}(?:[ \t]*{LABEL.pattern})*")
BLOCK_LEAD = re.compile(r"(?:[ \t>]|[-*+](?=[ \t])|\d{1,9}[.)](?=[ \t]))*")  # Quote and list markers.
CELL_BORDER = re.compile(r"(?<!\\)\|")

_URL_CHARACTER = r"[^\s<>()\[\]`|\"\x1a\u3000-\u303f\uff00-\uff65]"
URL = re.compile(
    r"(?:(?:(?<![A-Za-z0-9])[A-Za-z][A-Za-z0-9+]{0,30})?\\?:\\?/\\?/|(?i:(?<![a-z0-9])www\\?\.|mailto:|xmpp:)"
    r"|(?<![A-Za-z0-9.@-])(?:[a-z0-9-]{1,63}\.){1,5}(?:com|org|net|edu|gov|io)/)"
    rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*\))+(?<![.,;:!?*_'”’»\\])"
)
EMAIL = re.compile(r"(?<![A-Za-z0-9.+_-])[A-Za-z0-9.+_-]+@[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)+")

_ADDRESSES = re.compile(f"((?:{URL.pattern}|{EMAIL.pattern})+)")
_SPECIAL = re.compile(
    r"[`*\[|~$]|\\(?![^\W_])|<(?!\s)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^(?![+-]\d)[#>+=-]|(?<=\s)#(?=#*$)"
)
# What a sentence keeps of emphasis that began before it, or ends after it.
_HALF_EMPHASIS = re.compile(r"(?<![^\W_])\*{2,}(?=\S)|(?<=\S)\*{2,}(?![^\W_])|(?<=[.!?。！？])[*_]+$")


class Region(NamedTuple):
    kind: Literal["code", "maths"]
    start: int
    end: int


class Inline(NamedTuple):
    """Something in a paragraph, heading or cell that is not plain words. Its span takes in its delimiters."""

    kind: Literal["code", "maths", "link", "image"]
    start: int
    end: int
    content: str  # The code, the formula with its delimiters, or the address.
    text: tuple[int, int]  # Of a link or an image: the span between its brackets.


class Tree(NamedTuple):
    """A parsed text, with offsets into it. Each list is in reading order, a container before what it holds."""

    blocks: list["MarkdownBlock"]
    inlines: list[Inline]
    cells: list[tuple[int, int]]  # Without their pipes and padding. One that a short row lacks is empty.
    wraps: list[tuple[int, int]]  # From the end of a paragraph's line to the first word of its next.


class MarkdownBlock(NamedTuple):
    """Whole lines that the parser reads as one thing, such as a `heading`, `paragraph` or `fence`.

    A table's first row is a `thead`, and each of the others a `tr`.
    """

    kind: str
    start: int
    end: int
    depth: int  # 0 outside lists, quotes and tables.
    rank: int  # Of a heading: 1 to 6.
    markup: str
    content: str  # Of a heading or a code block.


def escape(text: str) -> str:
    """Any text as one line of literal Markdown. Addresses become code, which no renderer turns into links."""
    parts = _ADDRESSES.split(" ".join(text.split()))
    escaped = "".join(
        f"`{part}`" if index % 2 else _SPECIAL.sub(r"\\\g<0>", part) for index, part in enumerate(parts)
    )
    return re.sub(r"^([0-9]+)([.)])(?= |$)", r"\1\\\2", escaped)


def link_text(text: str) -> str:
    """As `escape`, for inside a link. Brackets become entities, because an escaped pair would be maths."""
    return escape(text).replace("\\[", "&#91;").replace("]", "&#93;")


@lru_cache(maxsize=16)  # Each step of cleaning and checking asks about a text that has seldom changed.
def parse(text: str) -> Tree:
    """The result is shared, so it must not be changed."""
    from longdive.core.text.markdown_parser import parse_blocks, parse_inline

    breaks = list(re.finditer(r"\r\n?|\n", text))
    starts = [0, *(match.end() for match in breaks), len(text)]
    ends = [*(match.start() for match in breaks), len(text)]
    (tokens, references), tree = parse_blocks(text), Tree([], [], [], [])
    for index, token in enumerate(tokens):
        if not token.map:
            continue
        if token.type == "inline":
            if columns := token.meta.get("from_line_end"):
                tree.cells.append((ends[token.map[0]] - columns[0], ends[token.map[0]] - columns[1]))
            if not re.search(r"[`$\\\n]|\]\(", token.content) and not references:
                continue
            if columns:
                offsets = [at for at in range(*tree.cells[-1]) if not text.startswith("\\|", at)]
            else:
                lines = zip(
                    starts[token.map[0] : token.map[1]], ends[token.map[0] : token.map[1]], strict=False
                )
                offsets = _offsets(token.content, text, lines)
                for wrap in re.finditer(r"\n[ \t]*(?=.)", token.content):
                    tree.wraps.append((offsets[wrap.start()], offsets[wrap.end()]))
            tree.inlines.extend(_inlines(parse_inline(token.content, references), offsets, text))
        elif tokens[index - 1].type != "thead_open":
            kind = token.type.removesuffix("_open")
            rank = int(token.tag[1]) if kind == "heading" else 0
            content = tokens[index + 1].content if rank else token.content
            start, end = (starts[line] for line in token.map)
            tree.blocks.append(MarkdownBlock(kind, start, end, token.level, rank, token.markup, content))
    return tree


def blocks(text: str) -> list[MarkdownBlock]:
    """Every block in reading order, each container before what it holds."""
    return list(parse(text).blocks)


def regions(text: str) -> list[Region]:
    """All that is not prose, in order, with its delimiters."""
    tree = parse(text)
    found = [Region("code", b.start, b.end) for b in tree.blocks if b.kind in ("fence", "code_block")]
    found += [Region(kind, start, end) for kind, start, end, *_ in tree.inlines if kind in ("code", "maths")]
    return sorted(found, key=lambda region: region.start)


def plain_text(markdown: str) -> str:
    """The words of inline Markdown, on one line. Code, formulas and labels stay as they are written."""
    from longdive.core.text.markdown_parser import parse_inline

    def words(tokens: Sequence["Token"]) -> Iterator[str]:
        for token in tokens:
            if token.type == "image":
                yield from words(token.children or [])
            elif token.type == "text":
                yield _HALF_EMPHASIS.sub("", token.content)
            else:
                yield " " if token.type.endswith("break") else token.content

    text = "".join(words(parse_inline(re.sub(r"\n[ \t>]+", "\n", markdown.strip()))))
    return " ".join(text.split())


@lru_cache(maxsize=4)
def mask(text: str, *, keep_maths: bool = False) -> str:
    """The text with its code and maths hidden. Offsets and line breaks stay, so a match in it fits `text`."""
    hidden = [region for region in regions(text) if region.kind == "code" or not keep_maths]
    return splice(text, ((start, end, re.sub(".", HIDDEN, text[start:end])) for _, start, end in hidden))


def sub_prose(pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str], text: str) -> str:
    """`pattern.sub`, in prose only. `replace` sees the masked text; the code that it keeps comes back."""
    edits = []
    for match in pattern.finditer(mask(text)):
        hidden = (
            real
            for real, shown in zip(text[match.start() : match.end()], match[0], strict=True)
            if shown == HIDDEN
        )
        edits.append((*match.span(), "".join(next(hidden) if c == HIDDEN else c for c in replace(match))))
    return splice(text, edits)


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The text with each (start, end) replaced."""
    parts, position = [], 0
    for start, end, replacement in sorted(edits):
        parts += [text[position:start], replacement]
        position = max(position, end)
    return "".join(parts) + text[position:]


def cited_labels(text: str) -> list[str]:
    """The labels cited in prose, once each, in order."""
    return list(dict.fromkeys(LABEL.findall(mask(text))))


def as_citations(labels: Iterable[str]) -> str:
    return "".join(f"[{label}]" for label in dict.fromkeys(labels))


def keep_only(citations: str, labels: Container[str]) -> str:
    """A run of citations without any other labels. The space before it goes if the last of them does."""
    kept = as_citations(label for label in LABEL.findall(citations) if label in labels)
    return kept and citations[: citations.index("[")] + kept


def for_splitting(prose: str) -> str:
    """A masked paragraph, at the same offsets, without the labels and emphasis that hide a sentence's end."""
    words = LABEL.sub(blank, prose).replace(HIDDEN, "X").replace("\n", " ")
    return re.sub(r"(?<=[.!?。！？])[*_]+(?!\w)", blank, words)


def blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _offsets(content: str, text: str, lines: Iterable[tuple[int, int]]) -> list[int]:
    """Where each character of a paragraph or heading is. Its lines have lost their markers and indents."""
    offsets: list[int] = []
    for line, (start, end) in zip(content.split("\n"), lines, strict=False):
        words = line.lstrip(" \t")
        at = start + text[start:end].replace("\0", "\ufffd").rfind(words)
        offsets += [*[at] * (len(line) - len(words)), *range(at, at + len(words)), end]
    return offsets


def _inlines(tokens: Sequence["Token"], offsets: Sequence[int], text: str) -> Iterator[Inline]:
    for token in tokens:
        if "span" not in token.meta:
            continue
        start, end = offsets[token.meta["span"][0]], offsets[token.meta["span"][1] - 1] + 1
        if token.type == "code_inline":
            yield Inline("code", start, end, token.content, (start, end))
        elif token.type == "maths":  # In a cell, the content has lost the backslash of a norm's bars.
            formula = token.content if "\n" in token.content else text[start:end]
            yield Inline("maths", start, end, formula, (start, end))
        else:
            first, last = token.meta["text"]
            inside = (offsets[first - 1] + 1, offsets[last])
            if token.type == "image":
                yield Inline("image", start, end, str(token.attrs["src"]), inside)
                yield from _inlines(token.children or [], offsets[first:], text)
            else:
                yield Inline("link", start, end, str(token.attrs["href"]), inside)
