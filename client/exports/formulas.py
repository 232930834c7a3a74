"""MathML as the few shapes that both Word and Typst can set."""

import re
import unicodedata

from lxml.html import HtmlElement

from longdive.client.exports.nodes import Node

# The combining form of each sign that stands over a letter.
_ACCENTS = dict(
    zip(
        "^ˆ~˜¯―‾˙¨→ˇ˘´`",
        "\u0302\u0302\u0303\u0303\u0304\u0304\u0304\u0307\u0308\u20d7\u030c\u0306\u0301\u0300",
        strict=True,
    )
)
_NOT = "\u29f8"  # The slash of \not.
_OPENING, _CLOSING = "([{⟨|‖⌊⌈", ")]}⟩|‖⌋⌉"
_SCRIPTS = {"msub": "_", "msup": "^", "msubsup": "_^", "munder": "_", "mover": "^", "munderover": "_^"}


def formula(element: HtmlElement) -> Node:
    """`scripts` and `limits` hold a base, a lower and an upper part; `root` a radicand and an index."""
    tag, parts = str(element.tag), [formula(child) for child in element]
    if tag in ("mi", "mn", "mo", "mtext") and not parts:
        return _token(tag, element.text or "", element.get("mathvariant", ""))
    if tag == "mspace":
        return _row([]) if element.get("width", "").startswith(("-", "neg")) else Node("words", text=" ")
    if tag == "mfrac" and len(parts) == 2:
        if element.get("linethickness") == "0":
            return Node("matrix", [Node("row", [part]) for part in parts], style="center")
        return Node("fraction", parts)
    if tag == "menclose" and (notation := element.get("notation", "")) and re.search("box|strike", notation):
        return Node("boxed" if "box" in notation else "cancelled", [_row(parts)])
    if tag == "msqrt":
        return Node("root", [_row(parts), _row([])])
    if tag == "mroot" and len(parts) == 2:
        return Node("root", parts)
    if tag == "mover" and len(parts) == 2 and parts[1].text in _ACCENTS:
        return Node("accent", parts[:1], text=_ACCENTS[parts[1].text])
    if tag in _SCRIPTS and len(parts) == len(_SCRIPTS[tag]) + 1:
        placed = dict(zip(_SCRIPTS[tag], parts[1:], strict=True))
        kind = "scripts" if tag.startswith("msu") else "limits"
        return Node(kind, [parts[0], placed.get("_", _row([])), placed.get("^", _row([]))])
    if tag == "mtable" and len(element):
        rows = [[formula(cell) for cell in row] for row in element]
        width = max(1, *map(len, rows))
        sides = [cell.get("columnalign", "center") for cell in element[0]]
        style = "aligned" if sides[:2] == ["right", "left"] else "left" if "left" in sides else "center"
        return Node(
            "matrix", [Node("row", row + [_row([])] * (width - len(row))) for row in rows], style=style
        )
    if len(parts) > 1 and element[0].get("fence") == element[-1].get("fence") == "true":
        return Node("fenced", [_row(parts[1:-1])], text=parts[0].text[:1], style=parts[-1].text[:1])
    row: list[Node] = []
    for child, part in zip(element, parts, strict=True):
        if part.kind == "symbol" and row and row[-1].text == _NOT:
            negated = unicodedata.normalize("NFC", f"{part.text}\u0338")
            row[-1] = _token("mo", negated, "")
        elif child.tag != "mphantom" and not part.is_empty:
            row.append(part)
    return _row(_fence_matrices(row))


def _row(parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else Node("group", parts)


def _token(tag: str, text: str, variant: str) -> Node:
    """A `symbol` is spaced and slanted by the rules of mathematics; a `name`, such as log, stands upright."""
    if not text:
        return _row([])
    if tag == "mtext" or tag == "mn" or unicodedata.east_asian_width(text[0]) in "WF":
        return Node("words", text=text)
    if len(text) > 1:
        return Node("name", text=text)
    return Node("words" if variant == "normal" and text.isalpha() else "symbol", text=text)


def _fence_matrices(parts: list[Node]) -> list[Node]:
    """The brackets beside a matrix grow with it. A `fenced` has the opening one as text, the closing as style."""
    found: list[Node] = []
    for part in parts:
        last = found[-1] if found else Node("")
        if part.kind == "matrix" and last.kind == "symbol" and last.text in _OPENING:
            found[-1] = Node("fenced", [part], text=last.text)
        elif last.kind == "fenced" and not last.style and part.kind == "symbol" and part.text in _CLOSING:
            last.style = part.text
        else:
            found.append(part)
    return found
