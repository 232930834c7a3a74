"""A stretch of a snapshot's text as a document, with its quotes marked.

Markdown's parser keeps no offsets, and would take a source's own asterisks and brackets for markup.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from markupsafe import Markup

from longdive.client.web.formulas import formula_html
from longdive.core.evidence import Snapshot, Span
from longdive.core.reading.highlights import Marked
from longdive.core.text.markdown import CELL_BORDER
from longdive.core.text.maths import formula_end
from longdive.core.text.pages import touches
from longdive.core.text.quoted_rows import is_row, is_rule
from longdive.core.text.sentences import layout_of
from longdive.core.text.table_headers import header_rows

_LINE = re.compile(r"^.*$", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} ")
_FENCE = re.compile(r"`{3,}\w*|~{3,}\w*")
_NUMBERED = re.compile(r"\(?\w{1,3}[.)] ")
_CODE_OR_MATHS = re.compile(r"`([^`\n]+)`|\$|\\[(\[]")


def document_html(snapshot: Snapshot, span: Span, marked: Sequence[Marked]) -> Markup:
    """Where marks overlap, the first one shows. A table that began earlier gets its header again."""
    return Markup("\n").join(_Writer(snapshot, marked).blocks(span))


class _Writer:
    def __init__(self, snapshot: Snapshot, marked: Sequence[Marked]) -> None:
        self._snapshot, self._text, self._marked = snapshot, snapshot.text, marked
        self._layout = layout_of(snapshot)

    def blocks(self, span: Span) -> Iterator[Markup]:
        self._marked = [mark for mark in self._marked if mark.role == "header" or touches(mark.span, span)]
        lines = (Span(*line.span()).moved(span.start) for line in _LINE.finditer(span.cut(self._text)))
        for kind, group in groupby(lines, self._kind):
            some = list(group)
            if kind == "code":
                code = [line for line in some if not _FENCE.fullmatch(line.cut(self._text).strip())]
                html = Markup("\n").join(self._inline(line, plain=True) for line in code)
                yield Markup('<pre tabindex="0" dir="ltr"><code>{}</code></pre>').format(html)
            elif kind == "table":
                yield self._table(some)
            elif kind == "list":
                items = (self._tag("li", Span(line.start + 2, line.end)) for line in some)
                yield Markup('<ul dir="auto">{}</ul>').format(Markup().join(items))
            elif kind == "heading":
                for line in some:
                    level = line.cut(self._text).index(" ")
                    yield self._tag(f"h{min(level + 1, 6)}", Span(line.start + level + 1, line.end))
            elif kind == "numbered":
                yield from (self._tag("p", line) for line in some)
            elif kind:
                yield self._tag("p", Span(some[0].start, some[-1].end))

    def _kind(self, span: Span) -> str:
        line = span.cut(self._text)
        if self._layout.is_code(span.start):
            return "code"
        if not line.strip():
            return ""
        if is_row(line):
            return "table"
        if line.startswith("- "):
            return "list"
        return "heading" if _HEADING.match(line) else "numbered" if _NUMBERED.match(line) else "prose"

    def _table(self, lines: Sequence[Span]) -> Markup:
        header = header_rows(self._snapshot, lines[-1])
        rows = [line for line in lines if not is_rule(line.cut(self._text))]
        rows = [
            row
            for row in rows
            if row.cut(self._text).strip("| ") and not any(touches(row, h) for h in header)
        ]
        head, body = (
            Markup().join(Markup("<tr>{}</tr>").format(self._cells(tag, row)) for row in some)
            for tag, some in (("th", header), ("td", rows))
        )
        return Markup(
            '<div class="scroll" tabindex="0"><table dir="auto"><thead>{}</thead><tbody>{}</tbody></table></div>'
        ).format(head, body)

    def _cells(self, tag: str, row: Span) -> Markup:
        borders = [border.start() for border in CELL_BORDER.finditer(self._text, *row)]
        borders += [row.end] if self._text[borders[-1] + 1 : row.end].strip() else []
        cells = (Span(left + 1, right) for left, right in pairwise(borders))
        return Markup().join(self._tag(tag if cell.cut(self._text).strip() else "td", cell) for cell in cells)

    def _tag(self, name: str, span: Span) -> Markup:
        return Markup('<{0} dir="auto">{1}</{0}>').format(name, self._inline(span))

    def _inline(self, span: Span, *, plain: bool = False) -> Markup:
        marked = [mark for mark in self._marked if touches(mark.span, span)]
        edges = {*span, *(edge for mark in marked for edge in mark.span if span.start < edge < span.end)}
        html = Markup()
        for piece in map(Span._make, pairwise(sorted(edges))):
            text = piece.cut(self._text)
            shown = text if plain else _with_code_and_formulas(text.replace("\\|", "|"))
            role = next((mark.role for mark in marked if touches(mark.span, piece) and text.strip()), None)
            html += Markup('<mark class="{}">{}</mark>').format(role, shown) if role else shown
        return html


def _with_code_and_formulas(text: str) -> Markup:
    html, position = Markup(), 0
    for found in _CODE_OR_MATHS.finditer(text):
        if found.start() < position:
            continue
        if end := found.end() if found[1] else formula_end(text, found.start(), len(text)):
            shown = (
                Markup("<code>{}</code>").format(found[1])
                if found[1]
                else formula_html(text[found.start() : end])
            )
            html, position = html + text[position : found.start()] + shown, end
    return html + text[position:]
