"""Paragraphs and runs of a Word document. Word opens a file only if their parts stand in the schema's order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn

from longdive.client.exports.columns import SMALL
from longdive.client.exports.nodes import Node
from longdive.client.exports.word_math import equation, xml

_PARAGRAPH_ORDER = "pStyle keepNext pageBreakBefore numPr pBdr tabs bidi spacing ind jc sectPr".split()  # noqa: SIM905
_FLAGS = {"strong": ("w:b", "w:bCs"), "emph": ("w:i", "w:iCs"), "strike": ("w:strike",)}
_STYLES = {"citation": "Citation", "faint": "Faint", "verdict": "Verdict"}
_EAST_ASIAN = re.compile(r"[\u2e80-\ud7ff]")


@dataclass(frozen=True)
class Look:
    style: str = ""
    kinds: tuple[str, ...] = ()  # Of the nodes around the text.
    size: float = 0  # Of a table's type, to which its citations and marks are fitted.


def set_shape(paragraph: Any, *settings: Any) -> None:
    shape = paragraph.get_or_add_pPr()
    shape[:] = sorted(
        [*shape, *settings], key=lambda part: _PARAGRAPH_ORDER.index(part.tag.rpartition("}")[2])
    )


def field_edge(kind: str) -> Any:
    return xml("w:r", xml("w:fldChar", fldCharType=kind))


def field_start(instruction: str) -> list[Any]:
    """What follows is its result, up to `field_edge("end")`."""
    return [field_edge("begin"), xml("w:r", _text("w:instrText", f" {instruction} ")), field_edge("separate")]


def _text(tag: str, text: str) -> Any:
    element = xml(tag)
    element.text = text
    element.set(qn("xml:space"), "preserve")
    return element


class Paragraphs:
    def __init__(self, document: Any) -> None:
        self._part, self._bookmarks = document.part, 0
        # python-docx searches all styles each time that one is named.
        self.styles = {style.name: style.style_id for style in document.styles}

    def make(self, node: Node, style: str, *settings: Any, look: Look | None = None) -> Any:
        """Of the node's children. In a right-to-left paragraph, Word's "left" means where the line starts."""
        paragraph = xml("w:p", *self.runs(node.children, look or Look()))
        flags = [xml(tag) for tag, is_set in (("w:keepNext", node.keep), ("w:bidi", node.rtl)) if is_set]
        set_shape(paragraph, xml("w:pStyle", val=self.styles[style]), *flags, *settings)
        if node.anchor:
            self._bookmarks += 1
            paragraph.insert(1, xml("w:bookmarkStart", id=self._bookmarks, name=node.anchor))
            paragraph.append(xml("w:bookmarkEnd", id=self._bookmarks))
        return paragraph

    def runs(self, nodes: Sequence[Node], look: Look) -> Iterator[Any]:
        for node in nodes:
            match node.kind:
                case "text":
                    yield self._run(node.text, look, rtl=node.rtl)
                case "break":
                    yield self._run("\n", look)
                case "code":
                    yield self._run(node.text, replace(look, style="Inline Code"))
                case "math" | "equation":
                    yield equation(node)
                case "jump":
                    inner = replace(look, style=look.style or "Hyperlink")
                    yield xml("w:hyperlink", *self.runs(node.children, inner), anchor=node.anchor)
                case "link":
                    yield from self._link(node, look)
                case kind:
                    own = f"Verdict {node.style}"
                    style = own if kind == "verdict" and own in self.styles else _STYLES.get(kind, look.style)
                    yield from self.runs(node.children, Look(style, (*look.kinds, kind), look.size))

    def _link(self, node: Node, look: Look) -> Iterator[Any]:
        link = xml("w:hyperlink", *self.runs(node.children, replace(look, style="Hyperlink")))
        link.set(qn("r:id"), self._part.relate_to(node.text, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
        yield link

    def _run(self, text: str, look: Look, *, rtl: bool = False) -> Any:
        settings = [xml("w:rStyle", val=self.styles[look.style])] if look.style else []
        if _EAST_ASIAN.search(text):  # Or its quotation marks and dashes would be those of the Latin font.
            settings.append(xml("w:rFonts", hint="eastAsia"))
        settings += [xml(tag) for kind, tags in _FLAGS.items() if kind in look.kinds for tag in tags]
        if look.size and look.style not in ("", "Hyperlink"):
            settings += [xml(tag, val=round(2 * SMALL * look.size)) for tag in ("w:sz", "w:szCs")]
        if "raised" in look.kinds:
            settings.append(xml("w:vertAlign", val="superscript"))
        if rtl:
            settings.append(xml("w:rtl"))
        parts = [
            xml("w:br") if part == "\n" else xml("w:tab") if part == "\t" else _text("w:t", part)
            for part in filter(None, re.split(r"([\n\t])", text))
        ]
        return xml("w:r", *([xml("w:rPr", *settings)] if settings else []), *parts)
