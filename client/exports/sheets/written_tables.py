"""The tables that a model wrote in a report's text, with each cell's value, evidence and verdict."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from longdive.client.exports.sheets.types import Grid, WrittenCell
from longdive.client.exports.sheets.written_values import (
    Amount,
    decimal_mark,
    read_amount,
    read_date,
    stated_powers,
)
from longdive.core.evidence import Span
from longdive.core.i18n import phrase
from longdive.core.report.cited_pages import by_source, cited_pages
from longdive.core.report.types import Report
from longdive.core.table.types import Column
from longdive.core.text.markdown import cited_labels, parse
from longdive.core.text.table_scales import scale_words
from longdive.core.verification.statements import plain
from longdive.core.verification.verdict_marks import written_mark

_BLANK = re.compile(r"[\s\-–—…]*")
_FIGURE = re.compile(r"[-−]?[\d.,]+")  # Other names of rows stay text, such as "3M" and "5 mg".
_ASIDE = re.compile(r"(.+?)(?: \(|（)([^()（）]+)[)）]")
_PERIOD = re.compile(
    r"(?:(?:FY|CY|[QH][1-4]) ?)?(?:19|20)\d\d(?:[-–/]\d{2,4}| ?[QH][1-4]| ?[年년]度?)?|FY ?\d\d"
)
# Their 3.10 comes after 3.9.
_VERSION = re.compile(r"(?i)\bvers(?:ion|ión|ão)|верси|版本|バージョン|버전")
_SPREAD = re.compile(r"\b(?:S\.?[ED]\b|(?i:errors?|deviations?|t[- ]stat))")
_CAPTION_CHARS = 300


class _Written(NamedTuple):
    heading: str
    caption: str  # The paragraph above it, if that leads into it.
    rows: list[list[Span]]  # The first is its header.


def written_grids(report: Report) -> list[Grid]:
    text, cut = report.labelled, report.table_span or Span(0, 0)
    # The evidence table is passed over, and parsing it would take long.
    parts = [(text[: cut.start], 0), (text[cut.end :], cut.end)]
    return [_grid(report, table) for part, at in parts for table in _tables(part, at, report.title)]


def _tables(text: str, at: int, heading: str) -> Iterator[_Written]:
    tree, caption = parse(text), ""
    for block in tree.blocks:
        if block.kind == "heading":
            heading, caption = plain(block.content), ""
        elif block.kind == "paragraph":
            caption = text[block.start : block.end].lstrip("> ")
        elif block.kind == "table":
            cells = [Span(*cell).moved(at) for cell in tree.cells if block.start <= cell[0] <= block.end]
            rows = [
                b for b in tree.blocks if b.kind in ("thead", "tr") and block.start <= b.start < block.end
            ]
            width = sum(cell.start < rows[0].end + at for cell in cells)
            last = re.split(r"(?<=[a-z)\]]{2}\.) (?=[A-Z])|(?<=。)(?=.)", plain(caption))[-1]
            leads_in = len(last) <= _CAPTION_CHARS and (not last.endswith((".", "。")) or scale_words(last))
            lines = [cells[n : n + width] for n in range(0, len(cells), width)]
            yield _Written(heading, last.rstrip(":： ") if leads_in else "", lines)
            caption = ""


def _grid(report: Report, table: _Written) -> Grid:
    language, (head, *body) = report.language, table.rows
    names = [plain(span.cut(report.labelled)) for span in head]
    rows = [_row(report, spans) for spans in body]
    mark = decimal_mark((str(cell.value or "") for row in rows for cell in row), language)
    # The corner says it, since a CSV has no caption. Only the caption's words tell which columns it is about.
    if scale_words(table.caption):
        names[0] = f"{names[0]} ({table.caption})".strip()
    labels = [str(row[0].value or "") for row in rows]
    for index, name in enumerate(names):
        if index or all(_FIGURE.fullmatch(label) or read_date(label) for label in labels):
            _type_column([row[index] for row in rows], labels, name, names[0], language, mark)
    columns = [Column(name=name) for name in names]
    title = " · ".join(filter(None, [table.heading, table.caption]))
    for place in range(1, len(labels)):  # A row with no name goes on from the one above.
        labels[place] = labels[place] or labels[place - 1]
    return Grid(title, columns, [list(row) for row in rows], labels, is_written=True)


def _row(report: Report, spans: Sequence[Span]) -> list[WrittenCell]:
    """In a report of release 0.1.0, one claim covers the whole row."""
    known = {item.id: item for item in report.evidence}
    claims = [c for c in report.claims if c.start < spans[-1].end and spans[0].start < c.end]
    texts = [span.cut(report.labelled) for span in spans]
    of_row = [label for text in texts for label in cited_labels(text)]
    cells = []
    for span, text in zip(spans, texts, strict=True):
        claim = next((c for c in claims if c.start < span.end and span.start < c.end), None)
        words, own = (
            plain(text.replace(written_mark(claim, report.language), "") if claim else text),
            cited_labels(text),
        )
        if _BLANK.fullmatch(words):
            # A column of citations would otherwise be empty.
            cited = by_source(own, known)
            words = "; ".join(
                ", ".join(filter(None, [one.title or one.url, cited_pages(cited[one.n], report.language)]))
                for one in report.sources
                if one.n in cited
            )
            cells.append(WrittenCell(value=words or None, typed=words or None, status="found", evidence=own))
            continue
        is_own = claim and span.start <= claim.start and claim.end <= span.end
        labels = claim.evidence if claim and (is_own or not own) else own or of_row
        cell = WrittenCell(value=words, typed=words, status="found", evidence=labels)
        if claim:
            cell.verdict, cell.reason = claim.verdict, claim.reason
            cell.status = "computed" if claim.verdict == "computed" else "found"
            cell.remark = claim.conflict and f"{phrase(report.language, 'conflict')}: {claim.conflict}"
        cells.append(cell)
    if any(cell.verdict for cell in cells[1:]):  # The row's name was checked with each of them.
        cells[0].verdict, cells[0].status, cells[0].remark = None, "found", ""
    return cells


def _type_column(
    cells: Sequence[WrittenCell], labels: Sequence[str], header: str, above: str, language: str, mark: str
) -> None:
    """`labels` are the names of its rows, and `above` is what the table says of all its columns."""
    filled = [(cell, label) for cell, label in zip(cells, labels, strict=True) if cell.value is not None]
    answers = {
        word.casefold(): key == "yes" for key in ("yes", "no") for word in (key, phrase(language, key))
    }
    if all(str(cell.value).casefold() in answers for cell, _ in filled):
        for cell, _ in filled:
            cell.typed = answers[str(cell.value).casefold()]
        return
    read: list[tuple[WrittenCell, str, Amount, str]] = []
    for cell, label in filled:
        words, aside = _without_aside(str(cell.value), language)
        if _VERSION.search(f"{header} {label}") and re.fullmatch(r"\d+(?:\.\d+)+", words):
            continue
        if day := read_date(str(cell.value)):
            cell.typed = day
        elif amount := read_amount(words, language, mark):
            read.append((cell, label, amount, aside))
    units = Counter(amount.unit for _, _, amount, _ in read)
    all_bracketed = all(amount.is_bracketed for _, _, amount, _ in read)
    for cell, label, amount, aside in read:
        if amount.is_noun and (units[amount.unit] < 2 or len(units) > 1):
            continue
        if amount.is_bracketed and not _is_negative(
            str(cell.value), label, header, all_bracketed=all_bracketed
        ):
            continue
        cell.typed, cell.unit = _in_scale(amount, label, header, above, language)
        if _PERIOD.fullmatch(aside) or read_date(aside):
            cell.date = aside
        elif aside:
            cell.remark = "; ".join(filter(None, [aside, cell.remark]))


def _without_aside(words: str, language: str) -> tuple[str, str]:
    """As in "45 (estimated)". A scale is no aside."""
    parts = _ASIDE.fullmatch(words)
    if parts and re.search(r"\d", parts[1]) and not stated_powers(f"({parts[2]})", language):
        return parts[1], parts[2]
    return words, ""


def _is_negative(words: str, label: str, header: str, *, all_bracketed: bool) -> bool:
    """Brackets also hold a year, a note's number, and the error of the figure above."""
    if not label or _SPREAD.search(f"{header} {label}"):
        return False
    return not (
        re.fullmatch(r"\(\d+(?:\.\d+)?\)", words) and (all_bracketed or _PERIOD.fullmatch(words[1:-1]))
    )


def _in_scale(amount: Amount, label: str, header: str, above: str, language: str) -> tuple[Decimal, str]:
    """In ones, but under "$ million", $1.2 billion is 1,200. If a scale only may hold, the unit keeps its own."""
    if not amount.power:
        return amount.number, amount.unit
    sure = stated_powers(" ".join(scale_words(header) + scale_words(label)), language)
    if len(sure) == 1:
        return amount.in_power(*sure), amount.unit
    if sure or stated_powers(header, language) or stated_powers(above, language):
        return amount.number, amount.scaled_unit
    return amount.in_power(0), amount.unit
