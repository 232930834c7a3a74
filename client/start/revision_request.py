"""Checks what a revision is asked to do, against the report that it is to change."""

from collections.abc import Mapping, Sequence

from longdive.client.start.launch import given
from longdive.client.start.table_request import check_row_count, row_name
from longdive.client.start.validate import clean_question
from longdive.core.config import Config, with_settings
from longdive.core.errors import UsageError
from longdive.core.i18n import phrase
from longdive.core.report.sections import VerifiedDraft
from longdive.core.research.types import PublishedReport
from longdive.core.revise.sections import NumberedSections
from longdive.core.revise.types import MOST_SELECTION_CHARS, RevisionRequest
from longdive.core.runs import RunRecord
from longdive.core.settings import Settings
from longdive.core.table.columns import AskedColumn, asked_columns, check_column_count
from longdive.core.table.formulas import check_formulas
from longdive.core.text.sanitize import one_line, printable
from longdive.store import Store

MOST_SECTIONS = 100


def revision_request(
    config: Config,
    instruction: str,
    settings: Mapping[str, object],
    *,
    sections: Sequence[str] | str,
    selection: str,
    columns: Sequence[AskedColumn] | str,
    rows: Sequence[str] | str,
) -> RevisionRequest:
    def safe(text: str) -> str:
        return config.redact(text, spare_words=True)

    headings, names = ([some] if isinstance(some, str) else some for some in (sections, rows))
    if not printable(instruction).strip():
        raise UsageError('The instruction is empty. Say what to change, as in "shorten section 3".')
    if len(selection) > MOST_SELECTION_CHARS:
        raise UsageError(
            f"The selected text has over {MOST_SELECTION_CHARS:,} characters. Name its sections."
        )
    if len(headings) > MOST_SECTIONS:
        raise UsageError(f"Over {MOST_SECTIONS} sections are named. With none, any may change.")
    check_row_count(len(names))
    asked = asked_columns(columns)
    for column in asked:
        column.description = safe(column.description)
    own = Settings.model_validate(given(config.flags) | given(with_settings(Settings(), settings)))
    return RevisionRequest(
        instruction=safe(clean_question(instruction)),
        sections=[safe(one_line(heading, 500)) for heading in headings],
        selection=safe(printable(selection).strip()),
        columns=asked,
        rows=list(dict.fromkeys(safe(row_name(name)) for name in names)),
        words=own.report_words or 0,
        language=own.output_language or "",
    )


def check_revision(store: Store, earlier: RunRecord, request: RevisionRequest) -> None:
    """Before anything is paid for."""
    published = store.records.require(earlier.id, "report", PublishedReport)
    draft = store.records.require(earlier.id, "report", VerifiedDraft)
    report, table = published.report, published.report.table
    heading = phrase(report.language, "table_heading") if table else ""
    NumberedSections.of(draft.model_copy(update={"title": report.title}), heading).named(request.sections)
    if not (request.rows or request.columns):
        return
    if not table:
        raise UsageError(
            f"The report of {earlier.id} has no evidence table, so it takes no rows or columns. "
            "Say in the instruction what to add."
        )
    columns = {column.name.casefold(): column for column in table.columns}
    for column in request.columns:
        if (known := columns.get(column.name.casefold())) and known.given:
            raise UsageError(
                f"The column “{one_line(known.name, 80)}” is from your file. Choose another name."
            )
    columns |= {column.name.casefold(): column for column in request.columns}
    check_column_count(len(columns))
    check_formulas(list(columns.values()))
    new = {name.casefold() for name in request.rows} - {row.name.casefold() for row in table.rows}
    check_row_count(len(table.rows) + len(new))
