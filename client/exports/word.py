"""A report as a Word document."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from io import BytesIO
from typing import Any

from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph

from longdive.client.exports.layout import Paper, ReportLayout, lay_out
from longdive.client.exports.nodes import Node
from longdive.client.exports.word_figures import add_picture
from longdive.client.exports.word_math import xml
from longdive.client.exports.word_styles import TEXT_WIDTH, new_document
from longdive.client.exports.word_tables import word_table
from longdive.client.exports.word_text import Look, Paragraphs, field_edge, field_start, set_shape
from longdive.core.artifacts import Artifact
from longdive.core.report.types import Report

_INDENT_TWIPS = 420
_OPENING = {"title": "Title", "dateline": "Date"}


def report_docx(
    report: Report, artifacts: Sequence[Artifact], warn: Callable[[str], None], paper: Paper | None = None
) -> bytes:
    layout, output = lay_out(report, artifacts, paper or Paper()), BytesIO()
    writer = _Writer(layout, warn)
    writer.blocks(layout.blocks, "Normal", 0)
    writer.document.save(output)
    return output.getvalue()


class _Writer:
    def __init__(self, layout: ReportLayout, warn: Callable[[str], None]) -> None:
        self.document = new_document(layout)
        self._layout, self._warn, self._paragraphs = layout, warn, Paragraphs(self.document)
        self._end = self.document.element.body.sectPr
        self._opens_page = False

    def blocks(self, nodes: Sequence[Node], style: str, depth: int) -> None:
        for node in nodes:
            match node.kind:
                case kind if kind in _OPENING:
                    self._paragraph(node, _OPENING[kind], 0)
                case "contents":
                    self._contents(node)
                case "heading":
                    self._opens_page |= node.style == "new_page"
                    self._paragraph(node, f"Heading {node.number}", depth)
                case "paragraph":
                    self._paragraph(node, style, depth)
                case "listing":
                    self._paragraph(_holding(Node("text", text=node.text)), "Code", depth)
                case "quote":
                    self.blocks(
                        node.children,
                        style if style == "Evidence" else "Quote",
                        depth + (style != "Evidence"),
                    )
                case "background":
                    label, *rest = node.children
                    label = replace(label, children=[Node("faint", label.children)], keep=True)
                    self.blocks([label, *rest], "Background", depth)
                case "rule":
                    self._paragraph(_holding(Node("text", text="* * *")), "Caption", depth)
                case "list":
                    self._list(node, style, depth)
                case "table":
                    self._end.addprevious(word_table(node, self._paragraphs, _INDENT_TWIPS * depth))
                    self._gap()  # Word joins tables that touch.
                case "turned":
                    self._turned(node)
                case "figure":
                    frame = self._paragraph(
                        Node("paragraph", keep=bool(node.children)), "Normal", 0, xml("w:jc", val="center")
                    )
                    add_picture(Paragraph(frame, self.document), node, self._layout, self._warn)
                    if node.children:
                        self._paragraph(node, "Caption", 0)
                case "reference":
                    self._reference(node)
                case "quoted":
                    self._paragraph(replace(node.children[0], anchor=node.anchor), "Quoted Source", 0)
                    self.blocks(node.children[1:], "Evidence", 1)
                case _:
                    self._paragraph(_holding(node), style, depth)

    def _paragraph(self, node: Node, style: str, depth: int, *settings: Any) -> Any:
        more = [xml("w:ind", left=_INDENT_TWIPS * depth)] if depth else []
        if self._opens_page:
            more.append(xml("w:pageBreakBefore"))
        if node.rtl and style in ("Quote", "Evidence"):  # Programs disagree on which side its bar would be.
            more.append(xml("w:pBdr", xml("w:left", val="nil")))
        self._opens_page = False
        self._end.addprevious(paragraph := self._paragraphs.make(node, style, *settings, *more))
        return paragraph

    def _gap(self, *settings: Any, after: int = 0) -> Any:
        spacing = xml("w:spacing", before=0, after=after, line=200, lineRule="exact")
        return self._paragraph(Node("paragraph", rtl=self._layout.rtl), "Table Text", 0, spacing, *settings)

    def _contents(self, node: Node) -> None:
        """Only Word knows where its pages break, so the numbers are empty fields until it updates them.

        Asking it to do so on opening would make it ask the reader for leave.
        """
        title = Node("text", text=node.text, rtl=node.rtl and not node.text.isascii())
        self._paragraph(Node("paragraph", [title], keep=True, rtl=node.rtl), "TOC Heading", 0)
        for line in node.children:
            no_dots = xml("w:tabs", xml("w:tab", val="right", leader="none", pos=TEXT_WIDTH.twips))
            paragraph = self._paragraph(Node("paragraph", rtl=line.rtl), f"toc {line.number}", 0, no_dots)
            if line is node.children[0]:
                paragraph.extend(field_start(rf'TOC \o "1-{node.number}" \h \z'))
            words = self._paragraphs.runs([*line.children, Node("text", text="\t")], Look())
            page = [*field_start(rf"PAGEREF {line.anchor} \h"), field_edge("end")]
            paragraph.append(xml("w:hyperlink", *words, *page, anchor=line.anchor))
        rule = xml("w:pBdr", xml("w:bottom", val="single", sz=4, color="C8C8C8"))
        self._gap(rule, after=280).append(field_edge("end"))
        self._opens_page = node.style == "own_page"

    def _turned(self, node: Node) -> None:
        """A section's last paragraph holds the settings of its pages."""
        upright, turned = deepcopy(self._end), deepcopy(self._end)
        size = turned.find(qn("w:pgSz"))
        size.getparent().replace(
            size, xml("w:pgSz", w=size.get(qn("w:h")), h=size.get(qn("w:w")), orient="landscape")
        )
        set_shape(self._end.getprevious(), upright)
        self.blocks(node.children, "Normal", 0)
        if node is self._layout.blocks[-1]:
            self._end.getparent().replace(self._end, turned)
        else:
            set_shape(self._end.getprevious(), turned)

    def _list(self, node: Node, style: str, depth: int) -> None:
        """Each list has a numbering of its own, or it would count on from the one before."""
        numbering, ordered = self.document.part.numbering_part.element, node.text == "ol"
        shape = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")))
        level = xml(
            "w:lvl",
            xml("w:start", val=node.number),
            xml("w:numFmt", val="decimal" if ordered else "bullet"),
            xml("w:lvlText", val="%1." if ordered else "•"),
            xml(
                "w:pPr",
                xml(
                    "w:ind",
                    left=_INDENT_TWIPS * (depth + 1),
                    hanging=_INDENT_TWIPS * (4 if ordered else 3) // 4,
                ),
            ),
            ilvl=0,
        )
        numbering.insert(0, xml("w:abstractNum", level, abstractNumId=shape))
        number, style = numbering.add_num(shape).numId, "List Paragraph" if style == "Normal" else style
        for item in node.children:
            opens = bool(item.children) and item.children[0].kind == "paragraph"
            marker = xml("w:numPr", xml("w:ilvl", val=0), xml("w:numId", val=number))
            self._paragraph(item.children[0] if opens else Node("paragraph", rtl=node.rtl), style, 0, marker)
            self.blocks(item.children[opens:], style, depth + 1)

    def _reference(self, node: Node) -> None:
        label = [Node("text", text=f"{node.text}\t", rtl=node.rtl)] if node.text else []
        hanging = xml("w:ind", left=round(20 * node.size), hanging=round(20 * node.size))
        self._paragraph(replace(node, children=[*label, *node.children]), "Bibliography", 0, hanging)


def _holding(node: Node) -> Node:
    return Node("paragraph", [node])
