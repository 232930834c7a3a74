"""The report that a revision starts from, and which of its statements have lost their ground since."""

from functools import cached_property

from longdive.activities.report.findings import Findings
from longdive.activities.report.shown_table import reported_table
from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Note
from longdive.core.i18n import phrase
from longdive.core.refresh.table_changes import changed_cells, rows_only_in
from longdive.core.refresh.types import EARLIER, EarlierRun, EarlierTable
from longdive.core.revise.plan import RevisionPlan
from longdive.core.revise.sections import NumberedSections
from longdive.core.revise.types import REVISION, RevisionRequest
from longdive.core.solve.input_notes import InputNotes
from longdive.core.table.cell_text import labels_of
from longdive.core.table.figures import FIGURES_TOPIC, figures_of
from longdive.core.table.types import Table


class EarlierReport:
    def __init__(self, ctx: RunContext) -> None:
        self._ctx = ctx
        self.run, self.request = ctx.get(EARLIER, EarlierRun), ctx.get(REVISION, RevisionRequest)
        saved = ctx.store.records.get(ctx.run_id, EARLIER, EarlierTable)
        self.table = saved.table if saved else Table()
        assert self.run.brief
        self.brief = self.run.brief
        heading = phrase(self.brief.language, "table_heading") * bool(self.table.rows or self.table.left_out)
        self.numbered = NumberedSections.of(self.run.draft, heading)
        self.sections = self.numbered.sections
        self.named = self.numbered.named(self.request.sections)

    def may_change(self, place: int) -> bool:
        return not self.named or place in self.named

    @cached_property
    def table_now(self) -> Table:
        return reported_table(self._ctx)[0] or Table()

    @cached_property
    def table_has_changed(self) -> bool:
        before, now = self.table, self.table_now
        has_other_rows = rows_only_in(before, now) or rows_only_in(now, before)
        return bool(has_other_rows or before.columns != now.columns or any(changed_cells(before, now)))

    @cached_property
    def new_cell_labels(self) -> list[str]:
        """Those behind the cells that the earlier table lacked or had otherwise."""
        before, now = self.table, self.table_now
        added = [cell for row in rows_only_in(now, before) for cell in row.cells.values()]
        cells = [*added, *(pair.new for pair in changed_cells(before, now))]
        return list(dict.fromkeys(label for cell in cells for label in labels_of(cell)))

    def add_figures(self) -> list[Note]:
        """Saves the counts and ranges of the table as it is now, for the writers to cite."""
        if not self.table_now.rows:
            return []
        snapshot, notes = figures_of(self.table_now, self._ctx.require_brief().language)
        self._ctx.store.snapshots.add_pages(self._ctx.run_id, {snapshot.url: (snapshot, "")})
        return self._ctx.store.notes.add(self._ctx.run_id, notes)

    def withdrawn(self, findings: Findings, figures: list[Note]) -> set[str]:
        """The labels that its text cites, of dropped sources and of what the table no longer says."""
        cited = {label for section in self.sections for label in section.notes}
        of_figures = {label for label in cited if findings.by_label[label].topic_id == FIGURES_TOPIC}
        gone = cited - of_figures - {note.label for note in findings.allowed}
        if self.table_has_changed:
            before, now, holding = self.table, self.table_now, {note.quote for note in figures}
            gone |= {label for label in of_figures if findings.by_label[label].quote not in holding}
            pairs = list(changed_cells(before, now))
            removed = [cell for row in rows_only_in(before, now) for cell in row.cells.values()]
            old = {label for cell in [*removed, *(pair.old for pair in pairs)] for label in labels_of(cell)}
            gone |= old - {label for row in now.rows for c in row.cells.values() for label in labels_of(c)}
            inputs = InputNotes(findings.by_label.values())
            gone |= {x for x in cited if any(n.label in gone for n in inputs.behind([findings.by_label[x]]))}
        return gone & cited


def newest_plan(ctx: RunContext) -> RevisionPlan:
    return max(ctx.all(RevisionPlan), key=lambda plan: plan.brief.version)
