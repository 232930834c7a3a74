"""Takes a table's rows into a refresh: each is kept as it is, opened for another reading, or gone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from longdive.activities.reading.already_read import usable_documents
from longdive.activities.research.search import may_follow
from longdive.activities.runtime.context import RunContext
from longdive.activities.table.rows import describe_plan, row_count, table_plan
from longdive.activities.table.table_from_reply import add_rows
from longdive.core.evidence import Span
from longdive.core.knowledge import Description
from longdive.core.reading.spans import union
from longdive.core.refresh.kept_cells import kept_values, standing_cells
from longdive.core.refresh.types import EARLIER, EarlierRow, EarlierTable, RecheckedRows, RecheckedSources
from longdive.core.report.coverage import naming
from longdive.core.research.types import NextActions
from longdive.core.table.assemble import is_left_out
from longdive.core.table.candidates import Rejected
from longdive.core.table.plan import GivenRow, RowTask, TablePlan, row_id
from longdive.core.table.readings import FilledRow, Recheck, RowPass, SplitCells, filled_key
from longdive.core.table.row_tasks import named_rows, rows_of_documents
from longdive.core.table.types import MOST_ROWS
from longdive.core.text.sanitize import counted
from longdive.core.urls import is_web_url

Listed = TypeVar("Listed", RowTask, Rejected)

_NAMED = 10


def recheck_rows(ctx: RunContext, rows: Sequence[EarlierRow], reread: RecheckedSources) -> RecheckedRows:
    plan, done = table_plan(ctx), RecheckedRows()
    unreadable = {path.as_uri() for file in ctx.run.setup.skipped if (path := Path(file.path)).is_absolute()}
    deleted = {link.url for link in reread.dead if not is_web_url(link.url)} - unreadable
    documents = ctx.store.index.descriptions(ctx.run.setup.collections)
    for row in rows:
        task = row.task
        is_deleted = plan.per_document and task.document in deleted and task.id == row_id(task.document)
        if is_deleted or (task.documents and set(task.documents) <= set(reread.excluded)):
            done.gone.append(task.document)
            continue
        done.tasks.append(now := _task(task, reread, documents))
        if row.splits:
            _Row(ctx, plan, row, now, reread).add_to(done)
    if plan.per_document:
        pages = [one for one in usable_documents(ctx) if is_web_url(one.url)]
        _add_documents(done, [*pages, *documents], MOST_ROWS + len(plan.removed))
    return done


def _task(task: RowTask, reread: RecheckedSources, documents: Sequence[Description]) -> RowTask:
    """With its documents as they are now. One that was missing may have come."""
    now = _with_standing_evidence(task, reread)
    now.documents = [reread.successors.get(id, id) for id in task.documents if id not in reread.excluded]
    if task.missing:
        (tied,) = named_rows([GivenRow(name=task.missing)], documents, {}, searches_web=False)
        if tied.documents:
            now.documents, now.document, now.missing = tied.documents, tied.document, ""
    return now


def _with_standing_evidence(listed: Listed, reread: RecheckedSources) -> Listed:
    return listed.model_copy(
        update={"evidence": [label for label in listed.evidence if label in reread.notes]}
    )


def _add_documents(done: RecheckedRows, documents: Sequence[Description], most: int) -> None:
    """Each new one gets its row where a new table would have it."""
    every, known = rows_of_documents(documents), {task.id for task in done.tasks}
    new, room = [task for task in every if task.id not in known], max(0, most - len(known))
    places = {task.id: place for place, task in enumerate(every)}
    done.tasks = sorted([*done.tasks, *new[:room]], key=lambda task: places.get(task.id, len(places)))
    done.surplus = [task.name for task in new[room:]]


@dataclass
class _Row:
    ctx: RunContext
    plan: TablePlan
    old: EarlierRow
    task: RowTask
    reread: RecheckedSources

    def add_to(self, done: RecheckedRows) -> None:
        ctx, plan, old, task = self.ctx, self.plan, self.old, self.task
        is_changed, revised = task.documents != old.task.documents, self._revised()
        columns = {column.key: column for column in plan.asked}
        kept = standing_cells(old, self.reread, columns, is_changed=is_changed)
        labels = dict.fromkeys(label for value in kept_values(kept) for label in value.evidence)
        done.notes += [self.reread.notes[label] for label in labels]

        lost = {key for _, key in _filled(old.splits) - _filled(kept)}
        closed = [key for key in columns if key not in lost] if old.is_done and not is_changed else []
        looks = not task.documents and bool(revised or not is_left_out(plan, kept[0].cells))
        only_judges = len(closed) == len(columns) and not looks
        is_kept = only_judges and not (old.unjudged and ctx.has_model("review"))
        # Version 0 is what the table shows until the row has had its turn.
        done.filled.append(
            FilledRow(
                row=task.id,
                version=int(is_kept),
                split_by=plan.split_by,
                ending="done",
                unjudged=old.unjudged if is_kept else "",
                splits=kept,
            )
        )
        if is_kept:
            return
        recheck = Recheck(kept=kept, closed=closed, revised=revised, is_unjudged=bool(old.unjudged))
        if looks:
            recheck.seen = [*old.seen, *(note.snapshot_id for note in old.notes), *revised]
            urls = [*filter(may_follow(ctx), task.urls), *ctx.run.given_urls]
            recheck.lead = NextActions(queries=old.queries, urls=urls)
        done.passes.append(
            RowPass(
                row=task.id,
                version=1,
                columns=[c for c in plan.asked if c.key in kept[0].cells or not only_judges],
                split_by=plan.split_by,
                splits=[part.split for part in kept if part.split],
                recheck=recheck,
            )
        )

    def _revised(self) -> dict[str, list[Span]]:
        """By snapshot, the sentences of its sources that are new."""
        reread, sources = self.reread, {*self.old.task.documents, *(n.snapshot_id for n in self.old.notes)}
        successors = [reread.successors[id] for id in sorted(sources) if id in reread.successors]
        added = {id: [Span(one.start, one.end) for one in reread.added[id]] for id in successors}
        own = {note.label for note in self.old.notes}.intersection(reread.changed)
        return union([added, *({reread.notes[e].snapshot_id: [reread.notes[e].span]} for e in own)])


def _filled(splits: Sequence[SplitCells]) -> set[tuple[str, str]]:
    return {(found.split, found.column) for found in kept_values(splits)}


def open_rows(ctx: RunContext, done: RecheckedRows, reread: RecheckedSources) -> None:
    """Saves them as the run's own. Their notes must be saved already."""
    records, brief = ctx.store.records, ctx.require_brief()
    rejected = [_with_standing_evidence(one, reread) for one in ctx.get(EARLIER, EarlierTable).rejected]
    records.put_all(ctx.run_id, {one.id: one for one in rejected})
    records.put_all(ctx.run_id, {filled_key(one.row, one.version): one for one in done.filled})
    records.put_all(ctx.run_id, {one.id: one for one in done.passes})
    add_rows(ctx, done.tasks)
    rows, kept = row_count(ctx), [one.row for one in done.filled if one.version]
    unchanged = f" {counted(len(kept), 'row')} can stay unread." if kept else ""
    text = f"The table has {describe_plan(ctx, rows)}.{unchanged}"
    ctx.emit(EARLIER, "plan", text, brief=brief.text, rows=rows)
    names = {task.id: task.label for task in done.tasks}
    for row in kept:
        ctx.emit(row, "row", f"{names[row]}: unchanged", detail=True, row=row)
    for line in naming(brief.language, "rows_over_limit", done.surplus, _NAMED):
        ctx.emit("surplus", "warning", line, gap=True)
