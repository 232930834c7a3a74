"""What only a revision takes over: every note under its label, what was read, and the table as it stands."""

from collections.abc import Mapping, Sequence

from longdive.core.evidence import Note
from longdive.core.reading.spans import union
from longdive.core.reading.types import Shown
from longdive.core.records import Record
from longdive.core.refresh.types import EARLIER, EarlierRow, EarlierTable
from longdive.core.runs import RunRecord
from longdive.core.table.plan import TablePlan
from longdive.core.table.readings import FilledRow, SplitCells, filled_key
from longdive.core.urls import canonical_url
from longdive.store import Store


def copy_reading(store: Store, parent: RunRecord, run: RunRecord, notes: Mapping[str, Note]) -> None:
    """So that no given page is fetched again, and no text is read twice for one item."""
    pages = store.snapshots.on_demand(note.snapshot_id for note in notes.values())
    store.snapshots.hold(run.id, {*pages, *(page.document_id for page in pages.values())})
    given = store.snapshots.pages(parent.id, [canonical_url(url) for url in run.given_urls])
    saved = store.snapshots.get(page.snapshot_id for page in given.values() if page.snapshot_id)
    store.snapshots.add_pages(
        run.id, {key: (saved[page.snapshot_id], "") for key, page in given.items() if page.snapshot_id}
    )
    alike: dict[tuple[bool, tuple[str, ...]], list[Shown]] = {}
    for shown in store.records.all(parent.id, Shown):
        alike.setdefault((shown.by_model, tuple(shown.items)), []).append(shown)
    joined = {
        f"{EARLIER}/{number}": some[0].model_copy(
            update={"topic_id": EARLIER, "spans": union(shown.spans for shown in some)}
        )
        for number, some in enumerate(alike.values())
    }
    store.records.put_all(run.id, joined)


def copy_table(store: Store, run_id: str, plan: TablePlan, rows: Sequence[EarlierRow]) -> None:
    """Every row counts as having had its turn, so a revision reads only those that it is asked to."""
    filled: dict[str, Record] = {
        filled_key(row.task.id, 1): FilledRow(
            row=row.task.id,
            version=1,
            split_by=plan.split_by,
            ending="done" if row.is_done else "unfinished",
            unjudged=row.unjudged,
            had_turn=bool(row.splits),
            splits=row.splits or [SplitCells(cells={})],
        )
        for row in rows
    }
    store.records.put_all(run_id, filled)
    store.records.put_all(run_id, {row.task.id: row.task for row in rows})
    rejected = store.records.require(run_id, EARLIER, EarlierTable).rejected
    store.records.put_all(run_id, {one.id: one for one in rejected})
