"""A run's tables as a file, from its report or from the rows that it has so far."""

from collections.abc import Callable
from dataclasses import dataclass

from longdive.client.exports.sheets.csv_file import tables_csv
from longdive.client.exports.sheets.table_sheet import evidence_grid
from longdive.client.exports.sheets.types import Grid
from longdive.client.exports.sheets.written_tables import written_grids
from longdive.client.output_files.claims import load_report
from longdive.client.output_files.redaction import redacted
from longdive.core.report.citations import build_report
from longdive.core.report.types import Report
from longdive.core.research.types import Brief
from longdive.core.runs import RunRecord
from longdive.core.table.cell_claims import without_failed
from longdive.store import Store
from longdive.store.evidence_tables import current_table


@dataclass(frozen=True)
class RunTables:
    run: RunRecord
    report: Report
    question: str
    assumptions: str
    grids: list[Grid]  # The evidence table comes first.
    unfinished: bool

    def csv(self, warn: Callable[[str], None]) -> bytes:
        self._say_if_unfinished(warn)
        if self.grids[1:]:
            warn(f"The file has {len(self.grids)} tables, one below another. In xlsx, each has a sheet.")
        return tables_csv(self.grids, self.report.language)

    def xlsx(self, warn: Callable[[str], None]) -> bytes:
        from longdive.client.exports.sheets.workbook import tables_xlsx

        self._say_if_unfinished(warn)
        made = self.run.created_at  # So the same table gives the same bytes.
        return tables_xlsx(
            self.report,
            self.grids,
            self.question,
            made,
            warn,
            unfinished=self.unfinished,
            assumptions=self.assumptions,
        )

    def _say_if_unfinished(self, warn: Callable[[str], None]) -> None:
        if self.unfinished and (table := self.report.table):
            done = sum(row.filled for row in table.rows)
            warn(f"The run has not finished its table: {done:,} of {len(table.rows):,} rows are filled.")


def run_tables(store: Store, run: RunRecord, *, written: bool = True) -> RunTables | None:
    """None if it has neither a report nor a row. Without `written`, also if it has no evidence table."""
    published = load_report(store, run.id)
    if not (report := published or _so_far(store, run)) or not (written or report.table):
        return None
    if not written:
        report.markdown, report.labelled, report.claims, report.table_span = "", "", [], None
    made, unfinished = redacted(store, run, report), not published and run.status != "no_evidence"
    grids = [evidence_grid(report.table, report.language, unfinished=unfinished)] if report.table else []
    grids += written_grids(report)
    brief = max(store.records.all(run.id, Brief), key=lambda brief: brief.version, default=None)
    assumptions = made.renamed(brief.assumptions) if brief else ""
    return RunTables(run, report, made.question, assumptions, grids, unfinished)


def _so_far(store: Store, run: RunRecord) -> Report | None:
    if not (table := current_table(store.records, run.id)) or not (table.rows or table.left_out):
        return None
    brief = max(store.records.all(run.id, Brief), key=lambda brief: brief.version)
    table = without_failed(table, brief.language)[0] if run.settings.strict else table
    notes = store.notes.all(run.id)
    snapshots = store.snapshots.on_demand(note.snapshot_id for note in notes.values())
    return build_report(
        title=brief.title, body="", notes=notes, snapshots=snapshots, language=brief.language, table=table
    )
