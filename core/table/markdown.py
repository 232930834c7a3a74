"""The section of a report that holds its evidence table. Code writes it, and all that it is given stays text."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from longdive.core.evidence import Note, Span
from longdive.core.i18n import labelled, phrase
from longdive.core.report.types import Claim
from longdive.core.table.cell_claims import EMPTY, cell_claim, why_empty
from longdive.core.table.cell_text import researched, sides, with_details
from longdive.core.table.types import Cell, Column, Row, Table, Value
from longdive.core.table.values import shown_value
from longdive.core.text.markdown import as_citations, blocks, escape
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import estimate_tokens
from longdive.core.verification.types import FAILED
from longdive.core.verification.verdict_marks import written_mark

_QUOTE_CHARS = 300
_FEWEST_TOKENS_A_CELL = 2


class _Shared(NamedTuple):
    """What all the values of a column have in common, so that its header says it."""

    unit: str
    date: str


class Excerpt(NamedTuple):
    """A table's first rows, for a prompt."""

    header: str
    rows: list[str]
    legend: str
    total: int  # Of rows.


def excerpt(table: Table, language: str, tokens: int) -> Excerpt:
    most = tokens // (len(table.columns) + 1) // _FEWEST_TOKENS_A_CELL + 1
    lines = grid(table.model_copy(update={"rows": table.rows[:most]}), language)[0].split("\n")
    fitting = bisect_right(list(accumulate(map(estimate_tokens, lines))), tokens)
    return Excerpt(
        "\n".join(lines[:2]), lines[2 : max(3, fitting)], "\n".join(legend(table, language)), len(table.rows)
    )


def with_table(
    body: str, claims: Sequence[Claim], table: Table, notes: Mapping[str, Note], language: str
) -> tuple[str, list[Claim], Span | None]:
    """The body with the table's section after its opening, the claims of both, and where the table itself is."""
    at = next((b.start for b in blocks(body) if b.markup == "##" and b.depth == 0), len(body))
    above = [body[:at].rstrip(), f"## {phrase(language, 'table_heading')}"]
    above += [f"*{escape(phrase(language, 'table_quotes_only'))}*"] if table.quotes_only else []
    head = "\n\n".join(filter(None, above))
    start = len(head) + 2
    text, cells = grid(table, language, start) if table.rows else ("", [])
    parts = [head, text, "\n".join(legend(table, language)), *_left_out(table, notes, language), body[at:]]
    whole = "\n\n".join(filter(None, parts))
    later = [claim.moved(len(whole) - len(body)) for claim in claims if claim.start >= at]
    earlier = [claim for claim in claims if claim.start < at]
    return whole, [*earlier, *cells, *later], Span(start, start + len(text)) if text else None


def grid(table: Table, language: str, start: int = 0) -> tuple[str, list[Claim]]:
    """The table, and a claim for each filled cell, with offsets into a text that has the table at `start`."""
    shared = [_shared(table, column) for column in table.columns]
    header = [_text(table.row_heading or phrase(language, "row_name"))]
    header += [_header(column, own, language) for column, own in zip(table.columns, shared, strict=True)]
    lines, claims = [_line(header), _line(["---"] * len(header))], []
    at = start + sum(len(line) + 1 for line in lines)
    for row in table.rows:
        line = f"| {_name(row, language)} |"
        for column, own in zip(table.columns, shared, strict=True):
            cell = row.cells[column.name]
            if column.given:
                text = _text(shown_value(cell, language)) if sides(cell) else ""
            elif sides(cell):
                text, claim = (
                    _filled(table, column, cell, own, language),
                    cell_claim(row, column, cell, language),
                )
                text += written_mark(claim, language) if claim.verdict in FAILED else ""
                claim.start = at + len(line) + 1
                claim.end = claim.start + len(text)
                claims.append(claim)
            else:
                text = f"*{phrase(language, why_empty(column, cell))}*"
            line += f" {text} |"
        lines.append(line)
        at += len(line) + 1
    return "\n".join(lines), claims


def legend(table: Table, language: str) -> Iterator[str]:
    """List items that explain the columns, and those of the table's own words that it uses."""
    for column in table.columns:
        said = [
            _sentence(column.description),
            column.formula and labelled(language, "formula", column.formula),
            phrase(language, "column_given") if column.given else "",
        ]
        if any(said):
            yield f"- **{_text(column.name)}** — {_text(' '.join(said))}"
    if table.condition:
        yield f"- {_text(labelled(language, 'table_condition', table.condition))}"
    used = {why_empty(column, cell) for _, column, cell in researched(table) if not sides(cell)}
    used |= {"row_unconfirmed" for row in table.rows if row.unconfirmed}
    for word in (*EMPTY, "row_unconfirmed"):
        if word in used:
            yield f"- *{phrase(language, word)}* — {phrase(language, 'means_' + word.partition('_')[2])}"


def _text(text: str) -> str:
    return escape(one_line(text))


def _sentence(text: str) -> str:
    text = one_line(text)
    return f"{text}." if text[-1:].isascii() and text[-1:] not in ".?!" else text


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cited(markdown: str, labels: Sequence[str]) -> str:
    return f"{markdown} {as_citations(labels)}".strip()


def _shared(table: Table, column: Column) -> _Shared:
    values = [side for row in table.rows for side in sides(row.cells[column.name])]
    units, dates = {value.unit for value in values}, {value.date for value in values}
    return _Shared(*(said.pop() if len(said) == 1 and values[1:] else "" for said in (units, dates)))


def _header(column: Column, shared: _Shared, language: str) -> str:
    said = [words for words in shared if words and f"({words})" not in column.name and words != column.name]
    said += [phrase(language, "computed")] if column.formula else []
    return _text(f"{column.name} ({'; '.join(said)})" if said else column.name)


def _name(row: Row, language: str) -> str:
    others = f" ({'; '.join(row.other_names)})" if row.other_names else ""
    name = _cited(_text(row.name + others), row.evidence)
    return f"{name} ⚠ *{phrase(language, 'row_unconfirmed')}*" if row.unconfirmed else name


def _filled(table: Table, column: Column, cell: Cell, shared: _Shared, language: str) -> str:
    def said(value: Value) -> str:
        if table.quotes_only:
            return _cited(_text(f"“{value.value}”"), value.evidence)
        # With its unit, a number is written as an amount and not as a year or an id would be.
        figure = shown_value(value, language).removesuffix(shared.unit).rstrip()
        working = ""
        if not column.formula and (value.working or cell.status == "computed"):
            working = ": ".join(filter(None, [phrase(language, "computed"), value.working]))
        details = ["" if shared.date else value.date, value.remark, working]
        return _cited(_text(with_details(figure, details)), value.evidence)

    values = " / ".join(map(said, sides(cell)))
    return f"*{phrase(language, 'cell_conflict')}*: {values}" if cell.status == "conflict" else values


def _left_out(table: Table, notes: Mapping[str, Note], language: str) -> list[str]:
    def item(row: Row) -> str:
        quotes = [f"“{one_line(notes[label].quote, _QUOTE_CHARS)}”" for label in row.evidence[:1]]
        why = _cited(_text(" ".join([_sentence(row.reason), *quotes])), row.evidence)
        return f"- **{_text(row.name)}**" + (f" — {why}" if why else "")

    items = "\n".join(map(item, table.left_out))
    return [f"### {phrase(language, 'rows_left_out')}", items] if items else []
