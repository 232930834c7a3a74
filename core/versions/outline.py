"""A report as what a comparison looks at: sections of paragraphs and tables, with citations that name their sources."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from longdive.core.i18n import phrase
from longdive.core.refresh.change_summary import is_list_of_changes
from longdive.core.report.cited_pages import by_source, cited_pages
from longdive.core.report.types import Claim, Report
from longdive.core.table.cell_claims import cell_claim, why_empty
from longdive.core.table.cell_text import labels_of, sides, value_text
from longdive.core.table.types import Column, Row, Table
from longdive.core.text.markdown import CITATIONS, LABEL, mask, splice
from longdive.core.verdicts import Verdict
from longdive.core.verification.types import FAILED
from longdive.core.verification.verdict_marks import written_mark
from longdive.core.versions.types import BlockKind
from longdive.core.versions.words import Line, Text, line_key, plain

if TYPE_CHECKING:
    from markdown_it.token import Token


class GridCell(NamedTuple):
    line: Line
    verdict: Verdict | None = None


class GridRow(NamedTuple):
    cells: list[GridCell]
    id: str = ""  # Of a row of an evidence table.


@dataclass
class Block:
    kind: BlockKind
    line: Line = ()
    marker: str = ""
    depth: int = 0
    quoted: bool = False
    rows: list[GridRow] = field(default_factory=list)  # Of a table. The first is its header.

    @cached_property
    def key(self) -> object:
        cells = tuple((line_key(cell.line), cell.verdict) for row in self.rows for cell in row.cells)
        return self.kind, self.depth, self.quoted, line_key(self.line), cells

    @property
    def text(self) -> str:
        return " ".join([plain(self.line), *(plain(cell.line) for row in self.rows for cell in row.cells)])


@dataclass
class Part:
    kind: Literal["opening", "section", "notices"]
    heading: Line = ()
    blocks: list[Block] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)  # Without those of the evidence table's cells.


def outline(report: Report) -> list[Part]:
    """The notices come last. A refresh's own list of changes is no part of what it says."""
    return _Reader(report).parts()


class _Reader:
    """Citations and the evidence table are swapped for slots, which pass through the Markdown parser."""

    def __init__(self, report: Report) -> None:
        self._report, self._nonce = report, secrets.token_hex(8)
        self._slot = re.compile(rf" ?⸂{self._nonce}([\dE,]*)⸃")
        self._sources = {source.n: source for source in report.sources}
        self._evidence = {item.id: item for item in report.evidence}

    def parts(self) -> list[Part]:
        from longdive.core.text.markdown_parser import PARSER

        text, claims, table = self._report.labelled, self._report.claims, f"⸂{self._nonce}⸃"
        if span := self._report.table_span:
            after = [c.moved(len(table) - (span.end - span.start)) for c in claims if c.start >= span.end]
            claims = [*(claim for claim in claims if claim.end <= span.start), *after]
            text = splice(text, [(span.start, span.end, table)])
        slots = [(*match.span(), self._slot_for(match[0])) for match in CITATIONS.finditer(mask(text))]
        starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text))]
        notices, parts, begins = Part("notices"), [Part("opening")], [0]
        for n, tokens in enumerate(_top_level(PARSER.parse(splice(text, slots)))):
            first, said = tokens[0], next((t.content for t in tokens if t.type == "inline"), "")
            is_under_title = len(parts) == 1 and not parts[0].blocks
            if (n == 0 and first.tag == "h1") or (
                is_under_title and is_list_of_changes(said, self._report.language)
            ):
                continue
            if first.tag == "h2" and first.map:
                parts.append(Part("section", self._line(tokens[1])))
                begins.append(starts[first.map[0]])
            elif said == table and self._report.table:
                parts[-1].blocks.append(Block("table", rows=self._evidence_rows(self._report.table)))
            else:
                (notices if is_under_title and self._is_notice(said) else parts[-1]).blocks += self._blocks(
                    tokens
                )
        for part, start, end in zip(parts, begins, [*begins[1:], len(text)], strict=True):
            part.claims = [claim for claim in claims if start <= claim.start < end]
        return [part for part in [*parts, notices] if part.heading or part.blocks]

    def _slot_for(self, citations: str) -> str:
        return f"⸂{self._nonce}{','.join(LABEL.findall(citations))}⸃"

    def _is_notice(self, markdown: str) -> bool:
        is_italic = re.fullmatch(r"\*(?:\\.|[^*])+\*", markdown) and self._nonce not in markdown
        return bool(is_italic) or markdown == f"**{phrase(self._report.language, 'gaps')}**"

    def _blocks(self, tokens: Sequence["Token"]) -> list[Block]:
        blocks, marker, depth, quotes = list[Block](), "", 0, 0
        for n, token in enumerate(tokens):
            match token.type:
                case "list_item_open" | "list_item_close":
                    marker = "" if token.nesting < 0 else f"{token.info}." if token.info else "•"
                    depth += token.nesting
                case "blockquote_open" | "blockquote_close":
                    quotes += token.nesting
                case "table_open":
                    blocks.append(Block("table"))
                case "tr_open":
                    blocks[-1].rows.append(GridRow([]))
                case "inline" if tokens[n - 1].tag in ("th", "td"):
                    blocks[-1].rows[-1].cells.append(GridCell(self._line(token)))
                case "inline":
                    is_heading = tokens[n - 1].type == "heading_open"
                    kind: BlockKind = "heading" if is_heading else "item" if marker else "paragraph"
                    blocks.append(Block(kind, self._line(token), marker, depth, quotes > 0))
                    marker = ""
                case "fence" | "code_block":
                    blocks.append(Block("code", (Text(token.content.rstrip("\n")),), "", depth, quotes > 0))
        return blocks

    def _line(self, inline: "Token") -> Line:
        parts, style = list[Text](), tuple[str, ...]()
        for token in inline.children or []:
            found: Iterable[Text] = ()
            if token.tag in ("strong", "em", "s"):
                style = (*style, token.tag) if token.nesting > 0 else style[:-1]
            elif token.type in ("code_inline", "maths"):
                found = [Text(token.content, (*style, token.type.removesuffix("_inline")))]
            elif token.type.endswith("break"):
                found = [Text(" ", style)]
            else:  # The content of an image is its caption.
                found = self._with_citations(token.content, style)
            for part in found:
                if parts and parts[-1].style == part.style == style:  # Wherever its lines were wrapped.
                    parts[-1] = Text(parts[-1].text + part.text, style)
                else:
                    parts.append(part)
        return tuple(parts)

    def _with_citations(self, text: str, style: tuple[str, ...]) -> Iterator[Text]:
        for n, part in enumerate(self._slot.split(text)):
            if n % 2:
                yield from self._cited(part.split(","))
            elif part:
                yield Text(part, style)

    def _cited(self, labels: Sequence[str]) -> list[Text]:
        """One for each source, in an order that does not depend on their numbers."""
        cited = []
        for n, items in by_source(labels, self._evidence).items():
            # Runs of code share their addresses, so a calculation goes by what it printed.
            source = items[0].quote if self._sources[n].computed else self._sources[n].url
            cited.append(
                Text(str(n), ("citation",), source, items[0].id, cited_pages(items, self._report.language))
            )
        return sorted(cited, key=lambda citation: citation.url)

    def _evidence_rows(self, table: Table) -> list[GridRow]:
        """From its values. The printed table would differ everywhere once a new row changes a column's scale."""
        language = self._report.language
        names = [
            table.row_heading or phrase(language, "row_name"),
            *(column.name for column in table.columns),
        ]
        rows = [GridRow([GridCell((Text(name),)) for name in names])]
        for row in table.rows:
            doubt = [Text(f" ⚠ {phrase(language, 'row_unconfirmed')}", ("em",))] * row.unconfirmed
            name = GridCell((Text(row.label), *self._cited(row.evidence), *doubt))
            rows.append(GridRow([name, *(self._cell(row, column) for column in table.columns)], row.id))
        return rows

    def _cell(self, row: Row, column: Column) -> GridCell:
        cell, language = row.cells[column.name], self._report.language
        if not sides(cell):
            return GridCell(
                () if column.given else (Text(phrase(language, why_empty(column, cell)), ("em",)),)
            )
        claim = cell_claim(row, column, cell, language)
        text = " / ".join(value_text(side, language) for side in sides(cell))
        text += written_mark(claim, language) if claim.verdict in FAILED else ""
        return GridCell((Text(text), *self._cited(labels_of(cell))), claim.verdict)


def _top_level(tokens: Sequence["Token"]) -> Iterator[Sequence["Token"]]:
    start = 0
    for n, token in enumerate(tokens):
        if token.level == 0 and token.nesting <= 0:
            yield tokens[start : n + 1]
            start = n + 1
