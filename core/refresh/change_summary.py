"""The list of changes at the top of a refreshed report, in the report's language."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from longdive.core.i18n import phrase
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.report_markdown import link_destination, numbered
from longdive.core.report.source_names import shown_name, shown_title
from longdive.core.report.types import ReadBy, Report
from longdive.core.table.types import CellStatus
from longdive.core.text.markdown import EMAIL, LABEL, URL, escape, link_text, splice, sub_prose
from longdive.core.text.quoted_rows import readable_quote
from longdive.core.text.sanitize import one_line
from longdive.core.urls import is_web_url
from longdive.core.versions.types import Piece
from longdive.core.versions.words import Text, diff_words

_QUOTE_CHARS = 1000
_CELLS_QUOTED, _CELLS_LISTED = 10, 25
_NAMED, _NAME_CHARS, _VALUE_CHARS = 15, 100, 200
_LETTER_TO_LETTER = re.compile(r"[^\W_](?:.*[^\W_])?")
_BOLD = "\x01"  # It passes through `escape`, and no printable text has it.


class _Quote(NamedTuple):
    text: str  # A table's row is in words.
    read_by: ReadBy


class _Sources:
    def __init__(self, report: Report) -> None:
        self._titles = {source.url: shown_title(source) for source in report.sources}
        urls = {source.n: source.url for source in report.sources}
        self._evidence = [(urls[item.source], item) for item in report.evidence]

    def link(self, url: str) -> str:
        """A file is only named."""
        if not is_web_url(url):
            return escape(one_line(shown_name(url)))
        name = one_line(self._titles.get(url) or shown_name(url), _NAME_CHARS)
        return f"[{link_text(name)}]({link_destination(shown_name(url))})"

    def citation(self, urls: Sequence[str], quote: str) -> str:
        """Empty unless the report has this quote."""
        own = (item for url, item in self._evidence if url in urls)
        return next((f" [{e.id}]" for e in own if readable_quote(e.quote, e.table_header) in quote), "")


def with_changes(report: Report, changes: WhatChanged) -> Report:
    """The list goes under the title, as a quote, so that the opening answer does not seem a part of it."""
    block = "\n".join(f"> {line}" for line in _lines(changes, report))
    evidence = {item.id: item for item in report.evidence}
    printed = sub_prose(LABEL, lambda label: numbered([label[1]], evidence, report.language), block)

    def insert(text: str, block: str) -> str:
        return text.replace("\n\n", f"\n\n{block}\n\n", 1) if "\n\n" in text else f"{text}\n{block}\n"

    shift = len(block) + 2
    claims = [c.model_copy(update={"start": c.start + shift, "end": c.end + shift}) for c in report.claims]
    texts = {"markdown": insert(report.markdown, printed), "labelled": insert(report.labelled, block)}
    table_span = report.table_span and report.table_span.moved(shift)
    return report.model_copy(update={**texts, "claims": claims, "table_span": table_span})


def is_list_of_changes(first_line: str, language: str) -> bool:
    """Whether a quote that opens with this line of Markdown is that list."""
    undated = re.sub(r"\d{4}-\d\d-\d\d", "", first_line)
    return undated == f"**{phrase(language, 'changes_since', date='')}**"


def _lines(changes: WhatChanged, report: Report) -> list[str]:
    language, sources = report.language, _Sources(report)
    say = partial(phrase, language)
    lines = [f"**{say('changes_since', date=changes.since.date())}**"]
    if changes.outcome:
        lines.append(f"- {say(changes.outcome)}")
    lines += _table_lines(changes, language, sources)
    for claim in changes.claims:
        lines.append(f"- **{say(claim.support)}:** {escape(claim.text)} ({sources.link(claim.url)})")
        if claim.support != "excluded":
            old = _Quote(readable_quote(claim.old_quote, claim.old_table_header), claim.old_read_by)
            new = _Quote(readable_quote(claim.new_quote or "", claim.new_table_header), claim.new_read_by)
            lines += _was_and_now(old, new, sources.citation([claim.url], new.text), language)
    for finding in changes.new_findings:
        citation = sources.citation([finding.url], readable_quote(finding.quote, finding.table_header))
        lines.append(f"- **{say('new')}:** {escape(finding.text)} ({sources.link(finding.url)}){citation}")
    for link in changes.dead_links[:_CELLS_LISTED]:
        label = say("dead_link" if link.gone else "unreachable_link")
        lines.append(f"- **{label}:** {sources.link(link.url)} ({escape(one_line(link.reason))})")
    lines += _more(len(changes.dead_links) - _CELLS_LISTED, language)
    if changes.skipped:
        lines.append(f"- {say('sources_skipped', count=len(changes.skipped))}")
    return lines


def _was_and_now(old: _Quote, new: _Quote, citation: str, language: str) -> list[str]:
    texts = [one_line(quote.text, _QUOTE_CHARS) for quote in (old, new)]
    pieces = diff_words((Text(texts[0]),), (Text(texts[1]),)) if old.text and new.text else []
    lines = []
    for key, quote, text, own in ("was", old, texts[0], "removed"), ("now", new, texts[1], "added"):
        mark = "" if quote.read_by == "code" else f" ({phrase(language, f'read_by_{quote.read_by}')})"
        said = _in_bold(text, [piece for piece in pieces if piece.change in ("same", own)])
        if quote.text:
            lines.append(f"  - {phrase(language, key)}: “{said}”{mark}{citation if quote is new else ''}")
    return lines


def _in_bold(text: str, pieces: Sequence[Piece]) -> str:
    """Escaped, with the pieces that differ in bold. Markdown takes that for sure only around letters and digits."""
    addresses = [found.span() for pattern in (URL, EMAIL) for found in pattern.finditer(text)]
    edits, end = [], 0
    for piece in pieces:
        start, end = end, end + len(piece.text)
        words = None if piece.change == "same" else _LETTER_TO_LETTER.search(text, start, end)
        if words and not any(first <= words.end() and words.start() <= last for first, last in addresses):
            edits.append((*words.span(), f"{_BOLD}{words[0]}{_BOLD}"))
    return escape(splice(text, edits)).replace(_BOLD, "**")


def _more(count: int, language: str) -> list[str]:
    return [f"- {phrase(language, 'and_more', count=f'{count:,}')}"] if count > 0 else []


def _table_lines(changes: WhatChanged, language: str, sources: _Sources) -> list[str]:
    """A few cells come with their quotes. Of very many, each column's count comes first."""
    say, cells = partial(phrase, language), changes.cells

    def named(key: str, names: Sequence[str]) -> list[str]:
        shown = [escape(one_line(name, _NAME_CHARS)) for name in names[:_NAMED]]
        shown += [say("and_more", count=f"{len(names) - _NAMED:,}")] if names[_NAMED:] else []
        return [f"- **{say(key)}:** {'; '.join(shown)}"] if names else []

    def value(text: str, status: CellStatus) -> str:
        return escape(one_line(text, _VALUE_CHARS)) or f"*{say(f'cell_{status}')}*"

    lines = [*named("rows_added", changes.rows_added), *named("rows_removed", changes.rows_removed)]
    if cells[_CELLS_LISTED:]:
        counts = Counter(cell.column for cell in cells).most_common()
        lines += named("cells_changed", [f"{column} ({count:,})" for column, count in counts])
    for cell in cells[:_CELLS_LISTED]:
        place = say("comma").join(escape(one_line(name, _NAME_CHARS)) for name in (cell.row, cell.column))
        old, new = value(cell.old_text, cell.old_status), value(cell.new_text, cell.new_status)
        citation = sources.citation(cell.new_urls, cell.new_quote or "")
        lines.append(f"- **{place}:** {old} → {new}{citation}")
        if len(cells) <= _CELLS_QUOTED:
            was = _Quote(cell.old_quote or "", cell.old_read_by)
            now = _Quote(cell.new_quote or "", cell.new_read_by)
            lines += _was_and_now(was, now, "", language)
    return [*lines, *_more(len(cells) - _CELLS_LISTED, language)]
