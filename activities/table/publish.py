"""Publishes a table with its summary, or says why there is none."""

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.report.coverage import (
    CoverageReport,
    cited_documents,
    document_coverage,
    skipped_files,
)
from longdive.activities.report.publish import (
    PublishInput,
    checked_report,
    page_gaps,
    save_report,
    topic_gaps,
    without_evidence,
)
from longdive.activities.report.shown_table import lost_rows, own_documents, reported_table
from longdive.activities.report.unseen_figures import unoffered_figures
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.report.sections import VerifiedDraft
from longdive.core.report.types import Coverage, Report
from longdive.core.table.cell_claims import is_dropped
from longdive.core.table.cell_text import filled_cells, researched, sides
from longdive.core.table.coverage import column_coverage
from longdive.core.table.types import Table
from longdive.core.text.sanitize import counted


@run_activity
def publish_table(ctx: RunContext, request: PublishInput) -> RunOutcome:
    """`request.key` is that of the verified summary, if there is one."""
    if not _is_result(reported_table(ctx)[0]):
        return _without_table(ctx, request)
    draft = ctx.get(request.key, VerifiedDraft) if request.key else VerifiedDraft()
    return save_report(ctx, lambda: table_report(ctx, request, draft, []), _closing_words)


def _is_result(table: Table | None) -> bool:
    """That a source does not report something is a finding, and so is that a row belongs or does not."""
    cells = (cell for _, _, cell in researched(table or Table()))
    is_found = any(sides(cell) or is_dropped(cell) or cell.status == "not_reported" for cell in cells)
    return bool(table and (table.left_out or any(row.evidence for row in table.rows))) or is_found


def table_report(ctx: RunContext, request: PublishInput, draft: VerifiedDraft, gaps: list[str]) -> Report:
    language, documents = ctx.require_brief().language, table_documents(ctx, draft)
    gaps = [*topic_gaps(ctx, language), *documents.gaps, *gaps]
    gaps += page_gaps(ctx, language)
    cited = cited_documents(ctx, draft, ctx.store.notes.all(ctx.run_id))
    limits = [*documents.limits, *unoffered_figures(ctx, cited, language, own_documents(ctx))]
    report = checked_report(ctx, request, draft, gaps, limits)
    checklist = column_coverage(report.table, language)
    report.coverage = Coverage(checklist=checklist, documents=documents.coverage.documents)
    return report


def table_documents(ctx: RunContext, draft: VerifiedDraft) -> CoverageReport:
    """What a row lacks of its document shows in its cells. A file that could not be read has no row."""
    notes = ctx.store.notes.all(ctx.run_id)
    cited = cited_documents(ctx, draft, notes)
    documents = document_coverage(ctx, cited, notes, owed=False, about=own_documents(ctx))
    limits = [limit for limit in documents.limits if limit not in skipped_files(ctx, owed=False)]
    return CoverageReport(documents.coverage, skipped_files(ctx, owed=True), limits)


def _closing_words(report: Report) -> str:
    table = report.table or Table()
    left_out = f" ({len(table.left_out):,} left out)" if table.left_out else ""
    cells, sources = sum(1 for _ in researched(table)), sum(not source.computed for source in report.sources)
    return (
        f"The table has {counted(len(table.rows), 'row')}{left_out}, with {filled_cells(table):,} of "
        f"{counted(cells, 'cell')} filled from {counted(sources, 'source')}."
    )


def _without_table(ctx: RunContext, request: PublishInput) -> RunOutcome:
    if lost := list(lost_rows(ctx).values()):
        message = f"No cell was filled, and {counted(len(lost), 'row')} failed. {lost[0]}"
        return RunOutcome(run_id=ctx.run_id, status="failed", message=message)
    table = reported_table(ctx)[0]
    opening = (
        f"No cell of the table's {counted(len(table.rows), 'row')} could be filled."
        if table
        else "No row was found for the table. Name some with --row or --rows, or give --docs and --row-per-document."
    )
    return without_evidence(ctx, request, " ".join([opening, *skipped_files(ctx, owed=True)]))
