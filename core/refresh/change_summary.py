"""The list of changes at the top of a refreshed report, in the report's language."""

from functools import partial

from longdive.core.i18n import phrase
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.source_names import shown_name
from longdive.core.report.types import ReadBy, Report
from longdive.core.text.markdown import escape
from longdive.core.text.sanitize import one_line

_QUOTE_CHARS = 1000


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
    say = partial(phrase, language)

    def quoted(header: str, quote: str, read_by: ReadBy) -> str:
        mark = "" if read_by == "code" else f" ({say(f'read_by_{read_by}')})"
        return f"{escape(one_line(header))} “{escape(one_line(quote, _QUOTE_CHARS))}”{mark}".lstrip()

    lines = [f"**{say('changes_since', date=changes.since.date())}**"]
    if not changes.changed:
        lines.append(f"- {say('nothing_changed')}")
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
    for link in changes.dead_links:
        lines.append(
            f"- **{say('dead_link')}:** {escape(one_line(f'{shown_name(link.url)} ({link.reason})'))}"
        )
    if changes.skipped:
        lines.append(f"- {say('sources_skipped', count=len(changes.skipped))}")
    return lines
