"""The tables that a model wrote in a report's text, with each cell's value, evidence and verdict."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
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
from longdive.core.report.types import Report
from longdive.core.table.types import Column
from longdive.core.text.markdown import cited_labels, parse
from longdive.core.text.table_scales import scale_words
from longdive.core.verification.statements import plain
from longdive.core.verification.verdict_marks import written_mark

_BLANK = re.compile(r"[\s\-–—…]*")
_FIGURE = re.compile(r"[-−]?[\d.,]+")  # Other names of rows stay text, such as "3M" and "5 mg".
_ASIDE = re.compile(r"(.+?)(?: \(|（)([^()（）]+)[)）]")
_PERIOD = re.compile(r"(?:(?:FY|CY|[QH][1-4]) ?)?(?:19|20)\d\d(?:[-–/]\d{2,4}| ?[QH][1-4]| ?[年년]度?)?|FY ?\d\d")
# Their 3.10 comes after 3.9.
_NO_AMOUNTS = re.compile(r"(?i)\bvers(?:ion|ión|ão)|верси|版本|バージョン|버전")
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
            cells = [Span(*cell).moved(at) for cell in tree.cells if block.start <= cell[0] < block.end]
            rows = [b for b in tree.blocks if b.kind in ("thead", "tr") and block.start <= b.start < block.end]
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
    scale, columns = ", ".join(scale_words(table.caption)), []
    for index, name in enumerate(names):
        cells = [row[index] for row in rows]
        if index or all(_FIGURE.fullmatch(str(cell.value)) or read_date(str(cell.value)) for cell in cells):
            labels = [str(row[0].value or "") for row in rows]
            if _type_column(cells, labels, name, scale, language, mark) and scale and index:
                name = f"{name} ({scale})".strip()
        columns.append(Column(name=name))
    title = " · ".join(filter(None, [table.heading, table.caption]))
    return Grid(title, columns, [list(row) for row in rows], is_written=True)


def _row(report: Report, spans: Sequence[Span]) -> list[WrittenCell]:
    """In a report of release 0.1.0, one claim covers the whole row."""
    known = {item.id: item.source for item in report.evidence}
    claims = [c for c in report.claims if c.start < spans[-1].end and spans[0].start < c.end]
    texts = [span.cut(report.labelled) for span in spans]
    of_row = [label for text in texts for label in cited_labels(text)]
    cells = []
    for span, text in zip(spans, texts, strict=True):
        claim = next((c for c in claims if c.start < span.end and span.start < c.end), None)
        words, own = plain(text.replace(written_mark(claim, report.language), "") if claim else text), cited_labels(text)
        if _BLANK.fullmatch(words):
            # A column of citations would otherwise be empty.
            cited = {known.get(label) for label in own}
            words = "; ".join(source.title or source.url for source in report.sources if source.n in cited)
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
    cells: Sequence[WrittenCell], labels: Sequence[str], header: str, scale: str, language: str, mark: str
) -> bool:
    """Gives each cell its type. Returns whether some number depends on the scale of the table's caption."""
    filled = [(cell, label) for cell, label in zip(cells, labels, strict=True) if cell.value is not None]
    answers = {word.casefold(): key == "yes" for key in ("yes", "no") for word in (key, phrase(language, key))}
    if all(str(cell.value).casefold() in answers for cell, _ in filled):
        for cell, _ in filled:
            cell.typed = answers[str(cell.value).casefold()]
        return False
    read: list[tuple[WrittenCell, str, Amount, str]] = []
    for cell, label in filled:
        words, aside = str(cell.value), ""
        if _NO_AMOUNTS.search(f"{header} {label}") and re.fullmatch(r"\d+(?:\.\d+)+(?: \(.*\))?", words):
            continue
        if (parts := _ASIDE.fullmatch(words)) and not stated_powers(f"({parts[2]})", language):
            words, aside = parts.groups() if re.search(r"\d", parts[1]) else (words, "")
        if day := read_date(str(cell.value)):
            cell.typed = day
        elif amount := read_amount(words, language, mark):
            read.append((cell, label, amount, aside))
    nouns = Counter(amount.unit for _, _, amount, _ in read)
    all_bracketed = all(amount.is_bracketed for _, _, amount, _ in read)
    has_bare = False
    for cell, label, amount, aside in read:
        if amount.is_noun and (nouns[amount.unit] < 2 or len(nouns) > 1):
            continue
        # Brackets also hold a year, a note's number, and the error of the figure above.
        is_plain = not (amount.unit or amount.power) and re.fullmatch(r"\(\d+(?:\.\d+)?\)", str(cell.value))
        if amount.is_bracketed and (not label or (is_plain and (all_bracketed or _PERIOD.search(str(cell.value))))):
            continue
        own = stated_powers(header, language) | stated_powers(label, language)
        powers = own or stated_powers(scale, language)
        if amount.power and len(powers) > 1:
            continue
        # Under "$ million", $1.2 billion is 1,200.
        cell.typed, cell.unit = amount.in_power(max(powers, default=0) if amount.power else 0), amount.unit
        if _PERIOD.fullmatch(aside) or read_date(aside):
            cell.date = aside
        elif aside:
            cell.remark = "; ".join(filter(None, [aside, cell.remark]))
        has_bare |= not own and "%" not in amount.unit + header
    return has_bare
