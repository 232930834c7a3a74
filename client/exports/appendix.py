"""The quotes behind a report's citations, source by source."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from longdive.client.exports.html_nodes import HtmlReader
from longdive.client.exports.nodes import Node, clean, text_node
from longdive.core.evidence import Working
from longdive.core.i18n import phrase
from longdive.core.report.calculations import assumption_lines, input_origin
from longdive.core.report.cited_pages import cited_pages
from longdive.core.report.types import Evidence, Report, Source
from longdive.core.text.quoted_rows import QuotedRows, quote_parts
from longdive.core.text.sanitize import one_line

_QUOTE_CHARS = 1200


def quotes_of(source: Source, cited: Sequence[Evidence], report: Report, reader: HtmlReader) -> list[Node]:
    """Each once, in the order of the source. Rows of one table on one page share their header."""
    items = sorted(
        {(e.table_header, e.quote): e for e in cited}.values(), key=lambda e: (e.snapshot_id, e.start)
    )
    if source.computed:
        return [node for item in items for node in _computed(item, report)]
    nodes: list[Node] = []
    for _, group in groupby(items, lambda e: (e.snapshot_id, e.table_header, e.page, e.read_by)):
        above: list[list[str]] | None = None
        for item in group:
            scale, blocks = quote_parts(_cut(item.quote), item.table_header)
            if (
                above
                and len(blocks) == 1
                and isinstance(rows := blocks[0], QuotedRows)
                and rows.header == above
            ):
                nodes[-1].children += _table(rows).children[len(above) :]
                continue
            nodes += _quote(blocks, _remark(item, scale, report.language), reader)
            above = blocks[-1].header if blocks and isinstance(blocks[-1], QuotedRows) else None
    return nodes


def not_shown(evidence: Sequence[Evidence], body: Sequence[Node]) -> list[Evidence]:
    """A check has most of its quotes in its text, and a solution has its code and what that printed."""
    shown = "".join("".join(block.words for block in body).split())

    def is_shown(item: Evidence) -> bool:
        working = item.calculation
        if working and (working.inputs or assumption_lines(working)):
            return False
        texts = [_unfenced(item.quote), working.formula if working else ""]
        return all("".join(text.split()) in shown for text in texts)

    return [item for item in evidence if not is_shown(item)]


def _unfenced(quote: str) -> str:
    return re.sub(r"(?m)^```\w*$\n?", "", clean(quote)).strip("\n")


def _cut(quote: str) -> str:
    """Never inside a figure, or inside a row that follows others."""
    if len(quote) <= _QUOTE_CHARS:
        return quote
    kept = quote[:_QUOTE_CHARS]
    return (
        f"{kept[: kept.rindex(chr(10) + '|')]}\n…" if "\n|" in kept else re.sub(r"[\d.,]*$", "", kept) + "…"
    )


def _remark(item: Evidence, scale: str, language: str) -> str:
    remarks = [
        cited_pages([item], language),
        "" if item.read_by == "code" else phrase(language, f"read_by_{item.read_by}"),
    ]
    said = phrase(language, "comma").join(filter(None, remarks))
    return " ".join(filter(None, [scale, said and f"({said})"]))


def _quote(blocks: Sequence[str | QuotedRows], remark: str, reader: HtmlReader) -> list[Node]:
    """The remark follows words, and stands above a table."""
    nodes = []
    for block in blocks:
        if isinstance(block, QuotedRows):
            nodes += [_table(block)] if block.rows else []
        elif block.startswith("```"):
            nodes.append(Node("quote", reader.markdown(block)))
        else:
            nodes.append(Node("quote", [Node("paragraph", [text_node(one_line(block))])]))
    if remark and nodes and nodes[-1].children[-1].kind == "paragraph":
        nodes[-1].children[-1].children.append(Node("faint", [text_node(f" {remark}")]))
    elif remark:
        nodes.insert(0, Node("paragraph", [Node("faint", [text_node(remark)])], keep=True))
    return nodes


def _table(quoted: QuotedRows) -> Node:
    rows = [[Node("cell", [text_node(cell)]) for cell in row] for row in [*quoted.header, *quoted.rows]]
    return Node("table", [Node("row", cells) for cells in rows], number=len(quoted.header))


def _computed(item: Evidence, report: Report) -> Iterator[Node]:
    yield Node("listing", text=_unfenced(_cut(item.quote)))
    if item.calculation:
        yield from _working(item.calculation, report)


def _working(working: Working, report: Report) -> Iterator[Node]:
    """The inputs' own quotes stand under their sources."""

    def titled(key: str, lines: Sequence[str]) -> Node:
        title = Node("faint", [text_node(phrase(report.language, key))])
        rest = [node for line in lines for node in (Node("break"), text_node(line))]
        return Node("paragraph", [title, *rest], keep=not lines)

    quotes = {item.id: item for item in report.evidence}
    inputs = [
        f"{one.name} = {one.value} · {input_origin(one, quotes, report.language)}" for one in working.inputs
    ]
    for key, lines in ("inputs", inputs), ("assumed", assumption_lines(working)):
        if lines:
            yield Node("quote", [titled(key, lines)])
    yield Node("quote", [titled("formula", [])])
    yield Node("listing", text=clean(working.formula), style="python")
