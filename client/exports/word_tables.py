"""A fitted table as Word's own."""

from dataclasses import replace
from typing import Any

from longdive.client.exports.nodes import Node
from longdive.client.exports.tables import CELL_MARGIN
from longdive.client.exports.word_math import xml
from longdive.client.exports.word_text import Look, Paragraphs

_TAB = Node("text", text="\t")
_GAP = 30  # In twips. Two tabs that are any closer count as one.


def word_table(table: Node, paragraphs: Paragraphs, indent: int) -> Any:
    widths, last = [cell.number for cell in table.children[0].children], len(table.children) - 1
    settings = [
        xml("w:tblStyle", val=paragraphs.styles["Report Table"]),
        *([xml("w:bidiVisual")] if table.rtl else []),
        xml("w:tblW", w=sum(widths), type="dxa"),
        xml("w:tblInd", w=indent, type="dxa"),
        xml("w:tblLayout", type="fixed"),
    ]
    rows = []
    for index, row in enumerate(table.children):
        is_head = index < table.number
        # Of a long table, no page gets just the first row or just the last.
        stays = is_head or (row.keep and (table.keep or index in (table.number, last - 1)))
        flags = [xml(tag) for tag, is_set in (("w:cantSplit", row.keep), ("w:tblHeader", is_head)) if is_set]
        cells = [
            _cell(replace(cell, keep=stays and index < last), table.size, paragraphs, is_head=is_head)
            for cell in row.children
        ]
        rows.append(xml("w:tr", xml("w:trPr", *flags), *cells))
    grid = xml("w:tblGrid", *(xml("w:gridCol", w=width) for width in widths))
    return xml("w:tbl", xml("w:tblPr", *settings), grid, *rows)


def _cell(cell: Node, size: float, paragraphs: Paragraphs, *, is_head: bool) -> Any:
    settings, after = [], round(20 * cell.size)
    if any(node.kind == "tail" for node in cell.children):
        # Tabs line the figures up in any font, whatever citations follow them.
        edge = cell.number - 40 * CELL_MARGIN - after
        settings.append(
            xml("w:tabs", xml("w:tab", val="right", pos=edge - _GAP), xml("w:tab", val="left", pos=edge))
        )
        cell.children = [_TAB, *(part for node in cell.children for part in _tabbed(node))]
    elif cell.style != "start":
        settings += [xml("w:ind", right=after + _GAP)] if after else []
        settings.append(xml("w:jc", val="center" if cell.style == "center" else "right"))
    style, look = (
        "Table Text" if size > 9 else "Small Table Text",
        Look(kinds=("strong",) * is_head, size=size),
    )
    head = (
        [xml("w:shd", val="clear", color="auto", fill="E9F0F6"), xml("w:vAlign", val="bottom")]
        if is_head
        else []
    )
    shape = xml("w:tcPr", xml("w:tcW", w=cell.number, type="dxa"), *head)
    return xml("w:tc", shape, paragraphs.make(cell, style, *settings, look=look))


def _tabbed(node: Node) -> list[Node]:
    return {"tail": [_TAB, node], "break": [node, _TAB]}.get(node.kind, [node])
