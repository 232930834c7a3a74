"""The list of changes at the top of a refreshed report, in the report's language."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from longdive.core.i18n import phrase
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.source_names import shown_name
from longdive.core.report.types import ReadBy, Report
from longdive.core.table.types import CellStatus
from longdive.core.text.markdown import escape
from longdive.core.text.sanitize import one_line

_QUOTE_CHARS = 1000
_CELLS_QUOTED, _CELLS_LISTED = 10, 25
_NAMED, _NAME_CHARS, _VALUE_CHARS = 15, 100, 200


def with_changes(report: Report, changes: WhatChanged) -> Report:
    """The list goes under the title, as a quote, so that the opening answer does not seem a part of it."""
    block = "\n".join(f"> {line}" for line in _lines(changes, report.language))

    def insert(text: str) -> str:
        return text.replace("\n\n", f"\n\n{block}\n\n", 1) if "\n\n" in text else f"{text}\n{block}\n"

    shift = len(block) + 2
    claims = [c.model_copy(update={"start": c.start + shift, "end": c.end + shift}) for c in report.claims]
    texts = {"markdown": insert(report.markdown), "labelled": insert(report.labelled)}
    table_span = report.table_span and report.table_span.moved(shift)
    return report.model_copy(update={**texts, "claims": claims, "table_span": table_span})


def _lines(changes: WhatChanged, language: str) -> list[str]:
    say, quoted = partial(phrase, language), partial(_quoted, language)
    lines = [f"**{say('changes_since', date=changes.since.date())}**"]
    if changes.outcome:
        lines.append(f"- {say(changes.outcome)}")
    lines += _table_lines(changes, language)
    for claim in changes.claims:
        lines.append(
            f"- **{say(claim.support)}:** {escape(claim.text)} ({escape(one_line(shown_name(claim.url)))})"
        )
        if claim.support != "excluded":
            lines.append(
                f"  - {say('was')}: {quoted(claim.old_table_header, claim.old_quote, claim.old_read_by)}"
            )
        lines += (
            [f"  - {say('now')}: {quoted(claim.new_table_header, claim.new_quote, claim.new_read_by)}"]
            if claim.new_quote
            else []
        )
    for finding in changes.new_findings:
        lines.append(
            f"- **{say('new')}:** {escape(finding.text)} ({escape(one_line(shown_name(finding.url)))})"
        )
    for link in changes.dead_links[:_CELLS_LISTED]:
        label = say("dead_link" if link.gone else "unreachable_link")
        lines.append(f"- **{label}:** {escape(one_line(f'{shown_name(link.url)} ({link.reason})'))}")
    lines += _more(len(changes.dead_links) - _CELLS_LISTED, language)
    if changes.skipped:
        lines.append(f"- {say('sources_skipped', count=len(changes.skipped))}")
    return lines


def _quoted(language: str, header: str, quote: str, read_by: ReadBy) -> str:
    mark = "" if read_by == "code" else f" ({phrase(language, f'read_by_{read_by}')})"
    return f"{escape(one_line(header))} “{escape(one_line(quote, _QUOTE_CHARS))}”{mark}".lstrip()


def _more(count: int, language: str) -> list[str]:
    return [f"- {phrase(language, 'and_more', count=f'{count:,}')}"] if count > 0 else []


def _table_lines(changes: WhatChanged, language: str) -> list[str]:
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
        lines.append(f"- **{place}:** {old} → {new}")
        quotes = ("was", cell.old_quote, cell.old_read_by), ("now", cell.new_quote, cell.new_read_by)
        for key, quote, read_by in quotes if len(cells) <= _CELLS_QUOTED else ():
            lines += [f"  - {say(key)}: {_quoted(language, '', quote, read_by)}"] if quote else []
    return [*lines, *_more(len(cells) - _CELLS_LISTED, language)]
