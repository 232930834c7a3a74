"""A report as a plain tree, which the Word and PDF writers both set.

It is read from the web reader's HTML, so that all three agree on what is a citation, a formula or a mark.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import lxml.html
from lxml.html import HtmlElement

from longdive.client.exports.columns import column_groups, column_shares
from longdive.client.exports.formulas import formula
from longdive.client.exports.nodes import Node, text_node
from longdive.client.web.report_html import render_markdown, render_report
from longdive.client.web.templating import TEMPLATES
from longdive.core.artifacts import Artifact
from longdive.core.evidence import Working
from longdive.core.i18n import phrase
from longdive.core.report.calculations import assumption_lines, input_origin
from longdive.core.report.types import Evidence, Report, Source
from longdive.core.text.markdown import parse
from longdive.core.text.sanitize import one_line, printable
from longdive.core.text.table_headers import quote_lines
from longdive.core.urls import is_web_url

_STYLES = {"em": "emph", "strong": "strong", "s": "strike"}
_BLOCKS = (
    "paragraph",
    "heading",
    "list",
    "quote",
    "background",
    "listing",
    "table",
    "rule",
    "figure",
    "equation",
)
_QUOTE_CHARS = 1200
_WHOLE_ROW_CHARS = 250  # In its longest cell.


@dataclass
class ReportLayout:
    name: str  # The title as plain text.
    language: str
    blocks: list[Node] = field(default_factory=list)
    images: list[tuple[str, bytes]] = field(default_factory=list)  # Media types and data; figures count them.


def lay_out(report: Report, artifacts: Sequence[Artifact]) -> ReportLayout:
    rendered = render_report(report, artifacts)
    layout = ReportLayout(_clean(one_line(report.title)), report.language)
    reader = _Reader(layout)
    body = _parse(rendered.notices + rendered.body)
    if span := report.table_span:
        before = sum(block.kind == "table" for block in parse(report.labelled[: span.start]).blocks)
        list(body.iter("table"))[before].set("class", "evidence")
    layout.blocks = [Node("title", reader.content(_parse(rendered.title))), *reader.blocks(body)]
    quotes = defaultdict[int, list[Evidence]](list)
    for item in report.evidence:
        quotes[item.source].append(item)
    if report.sources:
        layout.blocks.append(Node("heading", [text_node(phrase(report.language, "sources"))], number=1))
        layout.blocks += [_source(source, quotes[source.n], report, reader) for source in report.sources]
    return layout


def _clean(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub("[\x0b\x0c\x1c-\x1f\ufffe\uffff]", "", printable(text))


def _parse(html: str) -> HtmlElement:
    # A figure's address holds all its data, which may pass the parser's usual limit.
    return lxml.html.fromstring(f"<div>{_clean(html)}</div>", parser=lxml.html.HTMLParser(huge_tree=True))


def _source(source: Source, cited: Sequence[Evidence], report: Report, reader: "_Reader") -> Node:
    """Its first child is the entry. The quotes follow, since paper has no pop-ups."""
    name = text_node(_clean(one_line(source.title or source.url)))
    entry = [name]
    details = TEMPLATES.get_template("_parts.html").module.source_details(source, report.language)  # type: ignore[attr-defined]
    remarks = [one_line(_parse(details).text_content())]
    if is_web_url(source.url):
        url = _clean(one_line(source.url))
        entry = [Node("link", entry, text=url)]
        # The details open with the host, which the whole address makes needless.
        remarks = [remarks[0].partition(" · ")[2], url if source.title else ""]
    if source.failure:
        remarks.append(f"Not read: {_clean(one_line(source.failure))}")
    for remark in filter(None, remarks):
        entry += [Node("break"), Node("faint", [text_node(remark)])]
    quoted = {(item.table_header, item.quote): item for item in cited}
    quotes = [_quote(item, source, report.language, reader) for item in quoted.values()]
    quotes += [
        node for item in quoted.values() if item.calculation for node in _working(item.calculation, report)
    ]
    return Node("source", [Node("paragraph", entry), *quotes], number=source.n)


def _quote(item: Evidence, source: Source, language: str, reader: "_Reader") -> Node:
    text = _clean(item.quote if len(item.quote) <= _QUOTE_CHARS else f"{item.quote[:_QUOTE_CHARS]}…")
    if text.startswith("```") and not source.computed:
        return Node("quote", reader.blocks(_parse(render_markdown(text))))
    if source.computed:
        return Node("quote", [Node("listing", text=re.sub(r"(?m)^```\w*$\n?", "", text).strip("\n"))])
    remarks = [phrase(language, "page", pages=item.page)] if item.page else []
    remarks += [] if item.read_by == "code" else [phrase(language, f"read_by_{item.read_by}")]
    page = f" ({phrase(language, 'comma').join(remarks)})" if remarks else ""
    header = [Node("faint", [text_node(line)]) for line in quote_lines(_clean(item.table_header))]
    lines = [*header, *map(text_node, quote_lines(text + page))]
    return Node("quote", [Node("paragraph", [node for line in lines for node in (Node("break"), line)][1:])])


def _working(working: Working, report: Report) -> Iterator[Node]:
    """The inputs' own quotes stand under their sources."""

    def titled(key: str, lines: Sequence[str]) -> Node:
        title = Node("faint", [text_node(phrase(report.language, key))])
        rest = [node for line in lines for node in (Node("break"), text_node(_clean(line)))]
        return Node("paragraph", [title, *rest])

    quotes = {item.id: item for item in report.evidence}
    inputs = [
        f"{one.name} = {one.value} · {input_origin(one, quotes, report.language)}" for one in working.inputs
    ]
    for key, lines in ("inputs", inputs), ("assumed", assumption_lines(working)):
        if lines:
            yield Node("quote", [titled(key, lines)])
    yield Node(
        "quote", [titled("formula", []), Node("listing", text=_clean(working.formula), style="python")]
    )


def _row_style(cells: Sequence[Node]) -> str:
    """A row stays on one page, unless it might not fit on any."""

    def length(node: Node) -> int:
        return len(node.text) + sum(map(length, node.children))

    return "whole" if max(map(length, cells)) <= _WHOLE_ROW_CHARS else ""


class _Reader:
    def __init__(self, layout: ReportLayout) -> None:
        self._layout = layout

    def blocks(self, element: HtmlElement) -> list[Node]:
        """Text between blocks, as in a tight list or around a figure, becomes paragraphs."""
        found = []
        for is_block, group in groupby(self.content(element), lambda node: node.kind in _BLOCKS):
            nodes = list(group)
            if is_block:
                found += nodes
            elif any(node.kind != "text" or node.text.strip() for node in nodes):
                if nodes[0].kind == "text":
                    nodes[0].text = nodes[0].text.lstrip()
                found.append(Node("paragraph", nodes))
        return found

    def content(self, element: HtmlElement) -> list[Node]:
        nodes = [text_node(element.text)]
        for child in element:
            tail = child.tail or ""
            nodes += [*self._nodes(child), text_node(tail.lstrip() if child.tag == "br" else tail)]
        return [node for node in nodes if node.kind != "text" or node.text]

    def _nodes(self, element: HtmlElement) -> Iterator[Node]:
        tag, classes = str(element.tag), element.get("class", "").split()
        if tag == "p":
            yield from self.blocks(element)
        elif re.fullmatch("h[1-6]", tag):
            yield Node("heading", self.content(element), number=max(1, int(tag[1]) - 1))
        elif tag in ("ul", "ol"):
            items = [Node("item", self.blocks(item)) for item in element]
            yield Node("list", items, text=tag, number=int(element.get("start", "1")))
        elif tag == "blockquote":
            yield Node("background" if "background" in classes else "quote", self.blocks(element))
        elif tag == "pre":
            language = re.search(r"language-(\w+)", element[0].get("class", ""))
            yield Node(
                "listing", text=element.text_content().rstrip("\n"), style=language[1] if language else ""
            )
        elif tag == "table":
            yield from self._tables(element, may_split="evidence" in classes)
        elif tag in ("hr", "br"):
            yield Node("rule" if tag == "hr" else "break")
        elif tag == "a" and is_web_url(element.get("href", "")):
            yield Node("link", self.content(element), text=element.get("href", ""))
        elif tag == "code":
            yield Node("code", text=element.text_content())
        elif tag in _STYLES:
            yield Node(_STYLES[tag], self.content(element))
        elif tag == "math":
            yield Node("equation" if element.get("display") == "block" else "math", [formula(element)])
        elif "cites" in classes:
            yield from (Node("citation", number=int(button.text_content())) for button in element)
        elif classes == ["verdict", "inferred"] and element.xpath("ancestor::td"):
            return  # On paper it opens nothing, and would crowd the table.
        elif "verdict" in classes:
            yield Node("verdict", text=element.text_content(), style=classes[-1])
        elif "figure" in classes:
            head, _, data = element[0].get("src", "").partition(";base64,")
            self._layout.images.append((head.removeprefix("data:"), base64.b64decode(data)))
            yield Node("figure", self.content(element[1]), number=len(self._layout.images) - 1)
        else:
            yield from self.content(element)

    def _tables(self, table: HtmlElement, *, may_split: bool) -> Iterator[Node]:
        """A cell's number is its column's share of the width.

        Only an evidence table is split, since in any other a cell may rest on a citation elsewhere in its row.
        """
        rows = [
            [Node("cell", self.content(cell), style=cell.get("class", "left")) for cell in row]
            for row in table.iter("tr")
        ]
        columns = list(zip(*rows, strict=False))
        for group in column_groups(columns) if may_split else [list(range(len(columns)))]:
            own = [columns[index] for index in group]
            shares = column_shares(own)
            lines = [
                [replace(cell, number=share) for cell, share in zip(row, shares, strict=True)]
                for row in zip(*own, strict=True)
            ]
            yield Node("table", [Node("row", cells, style=_row_style(cells)) for cells in lines])
