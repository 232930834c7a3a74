"""Says which rows are still to be filled, and begins the work on one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from longdive.activities.reading.already_read import usable
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Snapshot
from longdive.core.reading.parts import shares_read
from longdive.core.reading.spans import union
from longdive.core.reading.types import Shown
from longdive.core.refresh.kept_cells import kept_values
from longdive.core.research.types import NextActions, StepSources, Topic
from longdive.core.table.assemble import cells_by_split, is_left_out
from longdive.core.table.plan import RowTask, TablePlan, row_of
from longdive.core.table.readings import FilledRow, FoundValue, FoundValues, RowPass, filled_key, pass_id
from longdive.core.table.types import Column
from longdive.core.text.sanitize import counted, one_line

_STEPS_IN_A_DOCUMENT = 2  # Searches of a long one, for what its chosen sections did not have.


class OpenRowsInput(ActivityInput):
    most: int
    first: int | None = None  # Look only at so many rows from the top.


class RowInput(ActivityInput):
    row: str


class RowStart(BaseModel):
    topic_id: str
    failure: str = ""
    reads_whole: bool = False  # It begins with its documents.
    in_order: bool = False  # Each reader must know the rows that earlier parts gave.
    recheck: NextActions | None = None  # In a refresh, it begins with what is new there.
    steps: int = 0
    backends: list[str] = []
    until: float | None = None


@dataclass
class RowContext:
    """One pass over a row, and what it has read and found so far."""

    ctx: RunContext
    own: RowPass

    @classmethod
    def of_topic(cls, ctx: RunContext, topic_id: str) -> "RowContext":
        return cls(ctx, ctx.get(topic_id, RowPass))

    @cached_property
    def plan(self) -> TablePlan:
        return table_plan(self.ctx)

    @cached_property
    def task(self) -> RowTask:
        """Without the documents that a revision has dropped. If that leaves none, it searches."""
        task = self.ctx.get(self.own.row, RowTask)
        if self.ctx.run.setup.limits.dropped:
            task.documents = usable(self.ctx, task.documents)
        return task

    @cached_property
    def readings(self) -> list[FoundValues]:
        return self.ctx.all(FoundValues, f"{self.own.id}/")

    @property
    def fresh(self) -> list[FoundValue]:
        return [found for reading in self.readings for found in reading.values]

    @cached_property
    def values(self) -> list[FoundValue]:
        """With those that a refresh has kept."""
        return [*kept_values(self.own.recheck.kept if self.own.recheck else []), *self.fresh]

    @property
    def empty(self) -> list[Column]:
        filled = {found.column for found in self.values if not found.refused}
        return [column for column in self.own.columns if column.key not in filled]

    @property
    def wanted(self) -> list[Column]:
        """The empty columns, less those that the run before a refresh has searched for in vain."""
        closed = self.own.recheck.closed if self.own.recheck else []
        return [column for column in self.empty if column.key not in closed]

    @property
    def fails_condition(self) -> bool:
        screen = self.plan.screen
        said = {
            found.value for found in self.fresh if screen and found.column == screen.key and not found.split
        }
        return said == {False}

    @cached_property
    def sources(self) -> dict[str, Snapshot]:
        found = [id for step in self.ctx.all(StepSources, f"{self.own.id}/") for id in step.snapshot_ids]
        return self.ctx.store.snapshots.get(self.task.documents or found)

    @cached_property
    def shares(self) -> dict[str, float]:
        """By source, how much of it a model was shown."""
        shown = union(one.spans for one in self.ctx.all(Shown, f"{self.own.id}/") if one.by_model)
        return shares_read({id: len(page.text) for id, page in self.sources.items()}, shown)


def table_plan(ctx: RunContext) -> TablePlan:
    if plan := ctx.require_brief().table:
        return plan
    raise LookupError(f"Run {ctx.run_id} has no table.")


def row_count(ctx: RunContext) -> int:
    return len(set(ctx.store.records.keys(ctx.run_id, RowTask)) - set(table_plan(ctx).removed))


def describe_plan(ctx: RunContext, rows: int) -> str:
    plan = table_plan(ctx)
    known = (
        f"a row for each {plan.split_by} in {counted(rows, 'source')}"
        if plan.split_by
        else counted(rows, "row")
    )
    sources = [known] * bool(rows or not plan.discover) + [f"a search for {plan.discover}"] * bool(
        plan.discover
    )
    condition = f". Condition: {plan.condition.rstrip('.')}" if plan.condition else ""
    return f"{' and '.join(sources)}. Columns: {'; '.join(c.name for c in plan.columns if not c.given)}{condition}"


@run_activity
def list_open_rows(ctx: RunContext, request: OpenRowsInput) -> list[str]:
    return open_rows(ctx, request.first)[: request.most]


def open_rows(ctx: RunContext, first: int | None = None) -> list[str]:
    """Those that have not had their turn, or have a pass waiting. It loads no record, only their keys."""
    if not (plan := ctx.require_brief().table):
        return []
    records, removed = ctx.store.records, set(plan.removed)
    keys = (key.partition("/") for key in records.keys(ctx.run_id, FilledRow))
    done = [(row, int(version)) for row, _, version in keys]
    waiting = set(records.keys(ctx.run_id, RowPass)) - {pass_id(*one) for one in done}
    filled = {row for row, version in done if version >= plan.asked_in} - set(map(row_of, waiting))
    rows = [row for row in records.keys(ctx.run_id, RowTask) if row not in removed]
    return [row for row in rows[:first] if row not in filled]


@run_activity
def start_row(ctx: RunContext, request: RowInput) -> RowStart:
    row = current_pass(ctx, request.row)
    own, task = row.own, row.task
    if not own.columns or (own.recheck and own.recheck.closed and not (own.recheck.lead or row.wanted)):
        return RowStart(topic_id=own.id)
    if task.missing:
        return RowStart(topic_id=own.id, failure=f"None of the documents is called “{task.missing}”.")
    ctx.store.records.put(ctx.run_id, own.id, _topic(row))
    ctx.emit(own.id, "topic", f"Filling: {task.label}", topic_id=own.id, title=task.label)
    start = RowStart(topic_id=own.id, steps=ctx.settings.max_react_tool_calls, in_order=bool(own.split_by))
    if not task.documents:
        start.backends, start.recheck = ctx.run.backends, own.recheck.lead if own.recheck else None
        start.until = ctx.run.worked_seconds + ctx.settings.researcher_minutes * 60
    elif row.plan.quotes_only:
        start.steps = 1
    else:
        is_short = all(len(page.text) <= ctx.settings.short_source_chars for page in row.sources.values())
        start.reads_whole, start.steps = True, 0 if is_short else min(start.steps, _STEPS_IN_A_DOCUMENT)
    return start


def current_pass(ctx: RunContext, row: str) -> RowContext:
    """One that was begun goes on, whatever steers came since, so that its readings are not paid for again."""
    brief, plan = ctx.require_brief(), table_plan(ctx)
    passes, filled = ctx.all(RowPass, f"{row}-v"), ctx.all(FilledRow, f"{row}/")
    done = {filled_key(row, one.version) for one in filled}
    if passes and (passes[-1].key not in done or passes[-1].version >= plan.asked_in):
        return RowContext(ctx, passes[-1])
    own = open_pass(ctx, row, plan, brief.version)
    return RowContext(ctx, ctx.store.records.put(ctx.run_id, own.id, own))


def open_pass(ctx: RunContext, row: str, plan: TablePlan, version: int, again: Sequence[str] = ()) -> RowPass:
    """For the columns that the row has not been read for, and those with the keys in `again`."""
    filled = ctx.all(FilledRow, f"{row}/")
    known = cells_by_split(plan, filled)
    asked = {
        key
        for one in filled
        for part in (one.splits if one.split_by == plan.split_by else [])
        for key, cell in part.cells.items()
        if one.ending == "done" or (cell.evidence and not part.split)  # One that was cut short left the rest.
    }
    is_out = is_left_out(plan, known[""]) and not (plan.screen and plan.screen.key in again)
    columns = [] if is_out else [c for c in plan.asked if c.key not in asked or c.key in again]
    splits = [*filter(None, known)]
    return RowPass(row=row, version=version, columns=columns, split_by=plan.split_by, splits=splits)


def column_words(plan: TablePlan, column: Column) -> str:
    """To search by."""
    is_screen = column == plan.screen
    own = column.description if is_screen else f"{column.name} {column.description}"
    return one_line(plan.searches.get(column.name) or own, 150)


def _topic(row: RowContext) -> Topic:
    """The shared steps rank passages and choose sections by it."""
    task, columns = row.task, row.own.columns
    about = "; ".join([task.name, *(f"{name}: {value}" for name, value in task.values.items())])
    wanted = "; ".join(f"{c.name} ({c.description})" if c.description else c.name for c in columns)
    each = f", for each {row.own.split_by}" if row.own.split_by else ""
    return Topic(
        id=row.own.id,
        title=task.label,
        question=f"{one_line(about, 1000)}{each}: {wanted}",
        queries=[column_words(row.plan, column) for column in columns],
        documents=task.documents,
        names=[] if task.documents else [task.name, *task.other_names],
        is_row=True,
    )
