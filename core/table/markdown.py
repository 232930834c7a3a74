"""The section of a report that holds its evidence table. Code writes it, and all that it is given stays text."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.i18n import labelled, phrase
from longdive.core.report.types import Claim
from longdive.core.table.cell_claims import EMPTY, cell_claim, own_reason, why_empty
from longdive.core.table.cell_text import about_column, as_sentence, researched, sides, with_details
from longdive.core.table.layout import ColumnLayout, table_layout
from longdive.core.table.types import Cell, Row, Table, Value
from longdive.core.text.markdown import as_citations, blocks, escape
from longdive.core.text.quoted_rows import readable_quote
from longdive.core.text.sanitize import one_line
from longdive.core.text.table_headers import table_header
from longdive.core.text.words import estimate_tokens
from longdive.core.verification.types import FAILED
from longdive.core.verification.verdict_marks import written_mark

_QUOTE_CHARS = 300
_REASONS = 6
_FEWEST_TOKENS_A_CELL = 2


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
    body: str,
    claims: Sequence[Claim],
    table: Table,
    notes: Mapping[str, Note],
    snapshots: Mapping[str, Snapshot],
    language: str,
) -> tuple[str, list[Claim], Span | None]:
    """The body with the table's section after its opening, the claims of both, and where the table itself is."""
    at = next((b.start for b in blocks(body) if b.markup == "##" and b.depth == 0), len(body))
    above = [body[:at].rstrip(), f"## {phrase(language, 'table_heading')}"]
    above += [f"*{escape(phrase(language, 'table_quotes_only'))}*"] if table.quotes_only else []
    head = "\n\n".join(filter(None, above))
    start = len(head) + 2
    text, cells = grid(table, language, start) if table.rows else ("", [])
    left_out = _left_out(table, notes, snapshots, language)
    parts = [head, text, "\n".join(legend(table, language)), *left_out, body[at:]]
    whole = "\n\n".join(filter(None, parts))
    later = [claim.moved(len(whole) - len(body)) for claim in claims if claim.start >= at]
    earlier = [claim for claim in claims if claim.start < at]
    return whole, [*earlier, *cells, *later], Span(start, start + len(text)) if text else None


def grid(table: Table, language: str, start: int = 0) -> tuple[str, list[Claim]]:
    """The table, and a claim for each filled cell, with offsets into a text that has the table at `start`."""
    layout = table_layout(table, language)
    # The dates of a single column are read best in its cells.
    period_place = layout.period_place if layout.dated[1:] else None
    # Beside a unit of its own, a number has its scale too.
    header = [(own.in_ones() if own.has_units else own).header() for own in layout.columns]
    if period_place is not None:
        header.insert(period_place, phrase(language, "head_period"))
    header.insert(0, table.row_heading or phrase(language, "row_name"))
    lines, claims = [_line(map(_text, header)), _line(["---"] * len(header))], []
    at = start + sum(len(line) + 1 for line in lines)
    for row, period in zip(table.rows, layout.periods, strict=True):
        line = f"| {_name(row, language)} |"
        for place, own in enumerate(layout.columns):
            column, cell = own.column, row.cells[own.column.name]
            line += f" {_text(period)} |" if place == period_place else ""
            if column.given:
                text = _text(own.figure(cell))
            elif sides(cell):
                claim = cell_claim(row, column, cell, language)
                text = _filled(table, own, cell, "" if period_place is None else period)
                text += written_mark(claim, language) if claim.verdict in FAILED else ""
                claim.start = at + len(line) + 1
                claim.end = claim.start + len(text)
                claims.append(claim)
                text += "".join(f"; {_cited(_text(also), v.evidence)}" for also, v in own.other_dates(cell))
            else:
                text = f"*{phrase(language, why_empty(column, cell))}*"
            line += f" {text} |"
        lines.append(line)
        at += len(line) + 1
    return "\n".join(lines), claims


def legend(table: Table, language: str) -> Iterator[str]:
    """List items that explain the columns, the table's own words, and why cells are marked or empty."""
    for column in table.columns:
        if not column.given and (said := about_column(column, language)):
            yield f"- **{_text(column.name)}** — {_text(said)}"
    if given := [f"**{_text(column.name)}**" for column in table.columns if column.given]:
        yield f"- {phrase(language, 'comma').join(given)} — {phrase(language, 'column_given')}"
    if table.condition:
        yield f"- {_text(labelled(language, 'table_condition', table.condition))}"
    if any(row.unconfirmed for row in table.rows):
        yield f"- *{phrase(language, 'row_unconfirmed')}* — {phrase(language, 'means_unconfirmed')}"
    reasons = _reasons(table)
    for word in (*EMPTY, *FAILED):
        if word in reasons:
            meaning = phrase(language, "means_doubted" if word in FAILED else word.replace("cell_", "means_"))
            yield f"- {'⚠ ' * (word in FAILED)}*{phrase(language, word)}* — {meaning}"
            yield from (f"  - {_text(line)}" for line in _explained(reasons[word], language))


def _reasons(table: Table) -> dict[str, dict[tuple[str, str], list[str]]]:
    """By the word that marks a cell or stands in its place, and then by row and reason, the names of columns."""
    found: dict[str, dict[tuple[str, str], list[str]]] = {}
    for row, column, cell in researched(table):
        said = [(str(side.verdict), side.reason) for side in sides(cell) if side.verdict in FAILED]
        for word, reason in said if sides(cell) else [(why_empty(column, cell), own_reason(column, cell))]:
            cells = found.setdefault(word, {})
            if reason:
                cells.setdefault((row.label, reason), []).append(column.name)
    return found


def _explained(cells: Mapping[tuple[str, str], Sequence[str]], language: str) -> Iterator[str]:
    for (row, reason), columns in islice(cells.items(), _REASONS):
        yield f"{row}, {' / '.join(columns)}: {one_line(reason, _QUOTE_CHARS)}"
    if rest := sum(map(len, islice(cells.values(), _REASONS, None))):
        yield phrase(language, "and_more", count=f"{rest:,}")


def _text(text: str) -> str:
    return escape(one_line(text))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cited(markdown: str, labels: Sequence[str]) -> str:
    return f"{markdown} {as_citations(labels)}".strip()


def _name(row: Row, language: str) -> str:
    others = f" ({'; '.join(row.other_names)})" if row.other_names else ""
    name = _cited(_text(row.name + others), row.evidence)
    return f"{name} ⚠ *{phrase(language, 'row_unconfirmed')}*" if row.unconfirmed else name


def _filled(table: Table, layout: ColumnLayout, cell: Cell, period: str) -> str:
    def said(value: Value) -> str:
        if table.quotes_only:
            return _cited(_text(f"“{value.value}”"), value.evidence)
        details = layout.details(value, period)
        if not layout.column.formula and (value.working or cell.status == "computed"):
            details.append(": ".join(filter(None, [phrase(layout.language, "computed"), value.working])))
        return _cited(_text(with_details(layout.figure(value), details)), value.evidence)

    values = " / ".join(map(said, sides(cell)))
    return f"*{phrase(layout.language, 'cell_conflict')}*: {values}" if cell.status == "conflict" else values


def _left_out(
    table: Table, notes: Mapping[str, Note], snapshots: Mapping[str, Snapshot], language: str
) -> list[str]:
    def said(note: Note) -> str:
        header = table_header(snapshots[note.snapshot_id], note.span) if "|" in note.quote else ""
        return one_line(readable_quote(note.quote, header), _QUOTE_CHARS)

    def item(row: Row) -> str:
        quotes = [f"“{said(notes[label])}”" for label in row.evidence[:1]]
        why = _cited(_text(" ".join([as_sentence(row.reason), *quotes])), row.evidence)
        return f"- **{_text(row.label)}**" + (f" — {why}" if why else "")

    items = "\n".join(map(item, table.left_out))
    return [f"### {phrase(language, 'rows_left_out')}", items] if items else []
