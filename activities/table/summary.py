"""Plans the few paragraphs that answer a table's question from the table."""

from longdive.activities.report.plan_draft import sized
from longdive.activities.report.shown_table import reported_table
from longdive.activities.report.write import DraftInput, save_plan
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.adapters.documents.parsing import dismiss_idle_parsers
from longdive.core.report.sections import Assignment, ReportDraft, Section, WritingPlan
from longdive.core.run_kinds import RUN_KINDS
from longdive.core.table.cell_text import filled_cells
from longdive.core.table.figures import figures_of
from longdive.core.table.markdown import excerpt
from longdive.core.table.types import Table

_TABLE_TOKENS = 40_000  # More rows would add cost, and nothing that the figures do not say.


@run_activity
def plan_summary(ctx: RunContext, request: DraftInput) -> list[int] | None:
    """Returns the wave of its one call, or None if there is no model or nothing to sum up."""
    dismiss_idle_parsers()
    table = reported_table(ctx)[0] if ctx.has_model("final_report") else None
    if not (table and filled_cells(table)):
        return None
    return save_plan(ctx, request.key, lambda: _plan(ctx, table))


def _plan(ctx: RunContext, table: Table) -> WritingPlan:
    brief = ctx.require_brief()
    snapshot, notes = figures_of(table, brief.language)
    ctx.store.snapshots.add_pages(ctx.run_id, {snapshot.url: (snapshot, "")})
    notes, shown = ctx.store.notes.add(ctx.run_id, notes), excerpt(table, brief.language, _TABLE_TOKENS)
    words = ctx.settings.report_words or brief.most_words or RUN_KINDS["table"].report_words
    assignment = Assignment(
        template="write_summary",
        places=[0],
        progress="Summing up the table",
        lines=[*(f"[{note.label}] {note.quote}" for note in notes), *shown.rows],
        **sized(words, notes, header=shown.header, legend=shown.legend, rows=shown.total, figures=len(notes)),
    )
    return WritingPlan(base=ReportDraft(sections=[Section()]), assignments=[assignment])
