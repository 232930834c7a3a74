"""The web reader's HTML as nodes, so that all formats agree on what is a citation, a formula or a mark."""

import base64
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import lxml.html
from lxml.html import HtmlElement

from longdive.client.exports.formulas import formula
from longdive.client.exports.nodes import Node, clean, text_node
from longdive.client.exports.references import Piece, References
from longdive.client.web.report_html import render_markdown
from longdive.core.urls import is_web_url

_STYLES = {"em": "emph", "strong": "strong", "s": "strike"}
_BLOCKS = {
    "paragraph", "heading", "list", "quote", "background", "listing", "table", "rule", "figure", "equation",
}  # fmt: skip
_UNBROKEN_CHARS = 16  # A citation of up to this length stays on one line.
_NO_ITALICS = re.compile(
    r"[\u0590-\u08ff\u2e80-\ud7ff]"
)  # These scripts have none, and Word would slant them.


def piece_nodes(pieces: Sequence[Piece]) -> list[Node]:
    nodes = []
    for piece in pieces:
        node = text_node(piece.text)
        if piece.source and len(piece.text) <= _UNBROKEN_CHARS:
            node.text = node.text.replace(" ", "\xa0")
        italic = piece.italic and not _NO_ITALICS.search(piece.text)
        for kind, is_set in ("emph", italic), ("strong", piece.bold), ("raised", piece.raised):
            node = Node(kind, [node]) if is_set else node
        if piece.source:
            node = Node("jump", [node], anchor=f"source_{piece.source}")
        elif is_web_url(piece.url):
            node = Node("link", [node], text=clean(piece.url))
        nodes.append(node)
    return nodes


class HtmlReader:
    def __init__(self, references: References) -> None:
        self.images: list[tuple[str, bytes]] = []  # Media types and data; figures count them.
        self._references = references

    def blocks(self, html: str) -> list[Node]:
        return self._blocks(_parse(html))

    def inline(self, html: str) -> list[Node]:
        return self._content(_parse(html))

    def markdown(self, text: str) -> list[Node]:
        """Of untrusted text that cites nothing."""
        return self.blocks(render_markdown(text))

    def _blocks(self, element: HtmlElement) -> list[Node]:
        """Text between blocks, as in a tight list or around a figure, becomes paragraphs."""
        found = []
        for is_block, group in groupby(self._content(element), lambda node: node.kind in _BLOCKS):
            nodes = list(group)
            if is_block:
                found += nodes
            elif any(node.kind != "text" or node.text.strip() for node in nodes):
                if nodes[0].kind == "text":
                    nodes[0].text = nodes[0].text.lstrip()
                found.append(Node("paragraph", nodes))
        return found

    def _content(self, element: HtmlElement) -> list[Node]:
        nodes = [text_node(element.text)]
        for child in element:
            tail = child.tail or ""
            nodes += [*self._nodes(child), text_node(tail.lstrip() if child.tag == "br" else tail)]
        joined: list[Node] = []
        for node in (node for node in nodes if node.kind != "text" or node.text):
            if joined and joined[-1].kind == node.kind == "math":  # A browser needs a long formula in pieces.
                parts = [*joined[-1].children, *node.children]
                flat = [one for part in parts for one in (part.children if part.kind == "group" else [part])]
                joined[-1].children = [Node("group", flat)]
            else:
                if joined and joined[-1].kind == "text" and node.kind == "citation":
                    joined[-1].text = joined[-1].text.rstrip(" ")  # A citation brings its own space.
                joined.append(node)
        return joined

    def _nodes(self, element: HtmlElement) -> Iterator[Node]:
        tag, classes = str(element.tag), element.get("class", "").split()
        if tag == "p":
            yield from self._blocks(element)
        elif re.fullmatch("h[1-6]", tag):
            yield Node("heading", self._content(element), number=max(1, int(tag[1]) - 1))
        elif tag in ("ul", "ol"):
            items = [Node("item", self._blocks(item)) for item in element]
            yield Node("list", items, text=tag, number=int(element.get("start", "1")))
        elif tag == "blockquote":
            yield Node("background" if "background" in classes else "quote", self._blocks(element))
        elif tag == "pre":
            language = re.search(r"language-(\w+)", element[0].get("class", ""))
            yield Node(
                "listing", text=element.text_content().rstrip("\n"), style=language[1] if language else ""
            )
        elif tag == "table":
            yield Node("table", [self._row(row) for row in element.iter("tr")], number=1)
        elif tag in ("hr", "br"):
            yield Node("rule" if tag == "hr" else "break")
        elif tag == "a" and is_web_url(element.get("href", "")):
            yield Node("link", self._content(element), text=element.get("href", ""))
        elif tag == "code":
            yield Node("code", text=element.text_content())
        elif "finding" in classes:  # The verdict that opens an item of a check.
            yield Node("verdict", self._content(element), style=classes[-1])
            yield text_node(" ·")
        elif tag in _STYLES:
            yield Node(_STYLES[tag], self._content(element))
        elif tag == "math":
            yield Node("equation" if element.get("display") == "block" else "math", [formula(element)])
        elif "cites" in classes:
            yield Node(
                "citation", piece_nodes(self._references.citation(element.get("data-labels", "").split()))
            )
        elif "verdict" in classes:
            yield Node("verdict", [text_node(f" ({element.text_content()})")], style=classes[-1])
        elif "figure" in classes:
            head, _, data = element[0].get("src", "").partition(";base64,")
            self.images.append((head.removeprefix("data:"), base64.b64decode(data)))
            alt = element[0].get("alt", "")
            yield Node("figure", self._content(element[1]), alt, number=len(self.images) - 1)
        else:
            yield from self._content(element)

    def _row(self, row: HtmlElement) -> Node:
        return Node("row", [Node("cell", self._content(cell), style=cell.get("class", "")) for cell in row])


def _parse(html: str) -> HtmlElement:
    # A figure's address holds all its data, which may pass the parser's usual limit.
    return lxml.html.fromstring(f"<div>{clean(html)}</div>", parser=lxml.html.HTMLParser(huge_tree=True))
