"""Says which cells a refresh has changed, and keeps the table's summary if none has."""

from collections.abc import Mapping
from functools import cached_property

from longdive.activities.report.shown_table import reported_table
from longdive.activities.report.write import DraftInput
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Note
from longdive.core.refresh.changes import ChangedCell
from longdive.core.refresh.outdated_sections import find_changes
from longdive.core.refresh.table_changes import changed_cells, rows_only_in
from longdive.core.refresh.types import EARLIER, EarlierRow, EarlierRun, EarlierTable, RecheckedSources
from longdive.core.report.read_by import read_by
from longdive.core.report.sections import ReportDraft
from longdive.core.report.types import Report
from longdive.core.table.cell_claims import cell_claim
from longdive.core.table.cell_text import labels_of, researched, sides, value_text
from longdive.core.table.figures import figures_of
from longdive.core.table.plan import row_of
from longdive.core.table.types import Cell, Table
from longdive.core.text.quoted_rows import readable_quote
from longdive.core.text.table_headers import table_header


class TableChanges:
    """Both tables are empty for a run that has none."""

    def __init__(self, ctx: RunContext) -> None:
        earlier = ctx.store.records.get(ctx.run_id, EARLIER, EarlierTable)
        self._ctx, self._language = ctx, ctx.require_brief().language
        self.before, self.now = earlier.table if earlier else Table(), reported_table(ctx)[0] or Table()
        self.added, self.removed = rows_only_in(self.now, self.before), rows_only_in(self.before, self.now)
        self.pairs = list(changed_cells(self.before, self.now))

    def is_news(self, note: Note, reread: RecheckedSources) -> bool:
        """A row's note is only if the table says something new with it, from words that the text does not cite."""
        if not row_of(note.topic_id):
            return note.label not in reread.notes
        return note.label in self._labels and not any(map(note.overlaps, reread.notes.values()))

    @cached_property
    def _labels(self) -> set[str]:
        cells = [*(pair.new for pair in self.pairs), *(c for row in self.added for c in row.cells.values())]
        return {label for cell in cells for label in labels_of(cell)}

    def cells(self) -> list[ChangedCell]:
        ctx = self._ctx
        rows = [ctx.get(id, EarlierRow) for id in {row_of(pair.row.id) for pair in self.pairs}]
        was, notes = {note.label: note for row in rows for note in row.notes}, ctx.store.notes.all(ctx.run_id)
        return [
            ChangedCell.model_validate(
                {"row": row.label, "column": column.name}
                | self._side("old", old, was)
                | self._side("new", new, notes)
            )
            for row, column, old, new in self.pairs
        ]

    def _side(self, prefix: str, cell: Cell, notes: Mapping[str, Note]) -> dict[str, object]:
        quoted = [notes[label] for label in labels_of(cell)]
        pages = self._ctx.store.snapshots.get(note.snapshot_id for note in quoted)
        quotes = dict.fromkeys(
            readable_quote(note.quote, table_header(pages[note.snapshot_id], note.span)) for note in quoted
        )
        readers = (read_by(pages[note.snapshot_id], note.span) for note in quoted)
        said = {
            "value": cell.value,
            "unit": cell.unit,
            "status": cell.status,
            "text": " / ".join(value_text(side, self._language) for side in sides(cell)),
            "quote": " […] ".join(quotes) or None,
            "urls": list(dict.fromkeys(page.url for page in pages.values())),
            "read_by": next((reader for reader in readers if reader != "code"), "code"),
        }
        return {f"{prefix}_{name}": value for name, value in said.items()}


def outdated_by_table(ctx: RunContext, report: Report) -> list[str]:
    """What the earlier table's cells and its summary said, and the refreshed report does not."""
    if not (before := ctx.store.records.get(ctx.run_id, EARLIER, EarlierTable)):
        return []
    earlier, now = ctx.get(EARLIER, EarlierRun), {claim.text for claim in report.claims}
    cells = (cell_claim(*place, report.language) for place in researched(before.table) if sides(place[2]))
    claims = [*cells, *(earlier.draft.claims if earlier.tabulates else [])]
    return [claim.text for claim in claims if claim.text not in now]


@run_activity
def keep_summary(ctx: RunContext, request: DraftInput) -> bool:
    """Saves the earlier summary as the draft, unless the table, one of its own quotes or the brief has changed."""
    earlier, changes, brief = ctx.get(EARLIER, EarlierRun), TableChanges(ctx), ctx.require_brief()
    if brief.version > 1 or changes.pairs or changes.added or changes.removed or not earlier.draft.body:
        return False
    before, now = (figures_of(table, brief.language)[0].text for table in (changes.before, changes.now))
    if before != now or any(
        part.outdated for part in find_changes(earlier, ctx.get(EARLIER, RecheckedSources))
    ):
        return False
    ctx.store.records.put(ctx.run_id, request.key, ReportDraft(sections=earlier.draft.sections))
    return True
