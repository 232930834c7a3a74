"""A report as a Word document."""

import base64
import re
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml.ns import qn
from docx.shared import Emu, Pt, Twips
from lxml import etree

from longdive.client.exports import pdf
from longdive.client.exports.layout import ReportLayout, lay_out
from longdive.client.exports.nodes import Node
from longdive.client.exports.word_math import equation, xml
from longdive.client.exports.word_styles import TEXT_WIDTH, new_document
from longdive.core.artifacts import Artifact
from longdive.core.report.types import Report

_INDENT_TWIPS = 420
_FLAGS = {"emph": "italic", "strong": "bold", "strike": "strike"}
_SVG_EXTENSION = "{96DAC541-7B7A-43D3-8B79-37D633B846F1}"
_SVG_BLIP = "{http://schemas.microsoft.com/office/drawing/2016/SVG/main}svgBlip"
_ONE_PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


def report_docx(report: Report, artifacts: Sequence[Artifact], warn: Callable[[str], None]) -> bytes:
    layout, output = lay_out(report, artifacts), BytesIO()
    writer = _Writer(layout, warn)
    writer.blocks(layout.blocks, "Normal", 0)
    writer.document.save(output)
    return output.getvalue()


class _Writer:
    def __init__(self, layout: ReportLayout, warn: Callable[[str], None]) -> None:
        self.document = new_document(layout.name, layout.language)
        self._layout, self._warn = layout, warn
        # python-docx searches all styles each time that one is named.
        self._styles = {style.name: style.style_id for style in self.document.styles}

    def blocks(self, nodes: Sequence[Node], style: str, depth: int) -> None:
        for node in nodes:
            match node.kind:
                case "title":
                    self._paragraph(node.children, "Title", 0)
                case "heading":
                    self._paragraph(node.children, f"Heading {node.number}", depth)
                case "paragraph":
                    self._paragraph(node.children, style, depth)
                case "listing":
                    self._paragraph([Node("text", text=node.text)], "Code", depth)
                case "quote":
                    self.blocks(node.children, "Quote", depth + 1)
                case "background":
                    label = self._paragraph([Node("faint", node.children[0].children)], "Background", depth)
                    label.paragraph_format.keep_with_next = True
                    self.blocks(node.children[1:], "Background", depth)
                case "rule":
                    self._paragraph([Node("text", text="* * *")], "Caption", depth)
                case "list":
                    self._list(node, style, depth)
                case "table":
                    self._table(node)
                case "figure":
                    self._figure(node)
                case "source":
                    self._source(node)
                case _:
                    self._paragraph([node], style, depth)

    def _paragraph(self, nodes: Sequence[Node], style: str, depth: int) -> Any:
        paragraph = self.document.add_paragraph()
        paragraph._p.style = self._styles[style]
        if depth:
            paragraph.paragraph_format.left_indent = Twips(_INDENT_TWIPS * depth)
        self._inline(paragraph, nodes)
        return paragraph

    def _inline(
        self, paragraph: Any, nodes: Sequence[Node], flags: Sequence[str] = (), style: str = ""
    ) -> None:
        def add(text: str, style: str) -> Any:
            run = paragraph.add_run(text)
            if style:
                run._r.style = self._styles[style]
            for flag in flags:
                setattr(run.font, flag, True)
            return run._r

        for node in nodes:
            match node.kind:
                case "text":
                    add(node.text, style)
                case "break":
                    add("\n", style)
                case "code":
                    add(node.text, "Inline Code")
                case "verdict":
                    own = f"Verdict {node.style}"
                    add(f" ({node.text})", own if own in self._styles else "Verdict")
                case "citation":
                    run = add(f"[{node.number}]", "Citation")
                    paragraph._p.append(xml("w:hyperlink", run, anchor=f"source_{node.number}"))
                case "link":
                    count = len(paragraph._p)
                    self._inline(paragraph, node.children, flags, "Hyperlink")
                    link = xml("w:hyperlink", *paragraph._p[count:])
                    target = paragraph.part.relate_to(
                        node.text, RELATIONSHIP_TYPE.HYPERLINK, is_external=True
                    )
                    link.set(qn("r:id"), target)
                    paragraph._p.append(link)
                case "math" | "equation":
                    paragraph._p.append(equation(node))
                case kind if kind in _FLAGS:
                    self._inline(paragraph, node.children, [*flags, _FLAGS[kind]], style)
                case _:
                    self._inline(paragraph, node.children, flags, "Faint")

    def _list(self, node: Node, style: str, depth: int) -> None:
        """Each list has a numbering of its own, or it would count on from the one before."""
        numbering, ordered = self.document.part.numbering_part.element, node.text == "ol"
        shape = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")))
        level = xml(
            "w:lvl",
            xml("w:start", val=node.number),
            xml("w:numFmt", val="decimal" if ordered else "bullet"),
            xml("w:lvlText", val="%1." if ordered else "•"),
            xml("w:pPr", xml("w:ind", left=_INDENT_TWIPS * (depth + 1), hanging=_INDENT_TWIPS * 3 // 4)),
            ilvl=0,
        )
        numbering.insert(0, xml("w:abstractNum", level, abstractNumId=shape))
        number, style = numbering.add_num(shape).numId, "List Paragraph" if style == "Normal" else style
        for item in node.children:
            opens = bool(item.children) and item.children[0].kind == "paragraph"
            paragraph = self._paragraph(item.children[0].children if opens else [], style, 0)
            marker = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            marker.get_or_add_ilvl().val, marker.get_or_add_numId().val = 0, number
            self.blocks(item.children[opens:], style, depth + 1)

    def _table(self, node: Node) -> None:
        shares = [cell.number for cell in node.children[0].children]
        table = self.document.add_table(0, len(shares), "Table Grid")
        table.autofit = False
        edges = ("top", "left", "bottom", "right", "insideH", "insideV")
        borders = xml("w:tblBorders", *(xml(f"w:{e}", val="single", sz=4, color="C8C8C8") for e in edges))
        table._tbl.tblPr.find(qn("w:tblLayout")).addprevious(borders)
        for column, share in zip(table.columns, shares, strict=True):
            column.width = Emu(TEXT_WIDTH * share // sum(shares))
        for index, cells in enumerate(node.children):
            row = table.add_row()
            row._tr.get_or_add_trPr().append(xml("w:cantSplit" if index else "w:tblHeader"))
            for cell, content in zip(row.cells, cells.children, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = self._styles["Table Text" if len(shares) <= 6 else "Small Table Text"]
                paragraph.alignment = WD_ALIGN_PARAGRAPH.from_xml(content.style)
                self._inline(paragraph, content.children, () if index else ["bold"])
                for run in paragraph.runs if len(shares) > 6 else ():
                    if (run._r.style or "").startswith("Verdict"):
                        run.font.size = Pt(7)
                if not index:
                    paragraph.paragraph_format.keep_with_next = True
                    cell._tc.get_or_add_tcPr().append(xml("w:shd", val="clear", color="auto", fill="F0F0F0"))
        gap = self._paragraph([], "Table Text", 0)  # Word joins tables that touch.
        gap.paragraph_format.line_spacing = Pt(4)

    def _source(self, node: Node) -> None:
        entry, *quotes = node.children
        paragraph = self._paragraph([Node("text", text=f"[{node.number}]\t"), *entry.children], "Source", 1)
        paragraph.paragraph_format.first_line_indent = Twips(-_INDENT_TWIPS)
        paragraph.paragraph_format.keep_with_next = bool(quotes)
        paragraph._p.insert(1, xml("w:bookmarkStart", id=node.number, name=f"source_{node.number}"))
        paragraph._p.append(xml("w:bookmarkEnd", id=node.number))
        for quote in quotes:
            self.blocks(quote.children, "Evidence", 2)

    def _figure(self, node: Node) -> None:
        media_type, data = self._layout.images[node.number]
        paragraph = self._paragraph([], "Normal", 0)
        paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
        try:
            if media_type != "image/svg+xml":
                picture = paragraph.add_run().add_picture(BytesIO(data))
            elif pdf.has_typst():
                png = pdf.as_png(data, self._layout.language) or b""
                picture = paragraph.add_run().add_picture(BytesIO(png))
            else:
                picture = self._svg(paragraph, data)
        except (InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError):
            self._warn("A figure is damaged, and only its caption is shown.")
        else:
            scale = min(1, TEXT_WIDTH / picture.width, TEXT_WIDTH / picture.height)
            picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
            picture._inline.docPr.set("descr", "".join(part.text for part in node.children))
        self._paragraph(node.children, "Caption", 0)

    def _svg(self, paragraph: Any, data: bytes) -> Any:
        """Word draws the SVG itself. Other programs show the bitmap behind it, which nothing here can draw."""
        self._warn(f"The charts are SVG, which needs Word 2019 or later. For other programs: {pdf.INSTALL}")
        box = re.search(rb'viewBox="0 0 ([1-9]\d*)[.\d]* ([1-9]\d*)', data)
        height = TEXT_WIDTH * int(box[2]) // int(box[1]) if box else TEXT_WIDTH * 2 // 3
        picture = paragraph.add_run().add_picture(BytesIO(_ONE_PIXEL), TEXT_WIDTH, Emu(height))
        package = paragraph.part.package
        part = Part(package.next_partname("/word/media/chart%d.svg"), "image/svg+xml", data, package)
        extension = xml("a:ext")
        extension.set("uri", _SVG_EXTENSION)
        target = paragraph.part.relate_to(part, RELATIONSHIP_TYPE.IMAGE)
        etree.SubElement(extension, _SVG_BLIP).set(qn("r:embed"), target)
        picture._inline.xpath(".//a:blip")[0].append(xml("a:extLst", extension))
        return picture
