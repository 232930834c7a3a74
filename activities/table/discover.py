"""Makes a table's rows of the entries that researchers have listed."""

from longdive.activities.report.findings import barred_sources
from longdive.activities.research.search import may_follow
from longdive.activities.runtime.context import RESEARCH_SHARE_OF_TIME, ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.rows import row_count, table_plan
from longdive.activities.table.table_from_reply import add_rows
from longdive.core.budget import spend_cap
from longdive.core.hashing import key_of
from longdive.core.i18n import phrase
from longdive.core.report.coverage import naming
from longdive.core.research.checklist import entry_key
from longdive.core.research.types import Brief, Round
from longdive.core.table.candidates import (
    Candidate,
    DiscoveryBudget,
    MergedBatch,
    Rejected,
    candidates_in,
    merged,
    own_pages,
)
from longdive.core.table.plan import RowTask, row_id
from longdive.core.table.types import MOST_ROWS
from longdive.core.text.sanitize import counted, one_line

_SHARE = 1 / 3  # Of what is left of each cap. The rest is for filling the rows.
_NAMED = 10


@run_activity
def budget_discovery(ctx: RunContext, request: ActivityInput) -> float | None:
    """The share of the run's caps at which the search for rows ends. None if no rows are to be found."""

    def set_aside() -> DiscoveryBudget:
        spent, cap = ctx.store.ledger.spent(ctx.run_id), spend_cap(ctx.settings)
        seconds = (ctx.settings.max_minutes or float("inf")) * 60 * RESEARCH_SHARE_OF_TIME
        used = max(spent.tokens / cap.tokens, spent.cost_usd / cap.cost_usd, ctx.run.worked_seconds / seconds)
        return DiscoveryBudget(share=min(1, used + (1 - used) * _SHARE))

    if not ((plan := ctx.require_brief().table) and plan.discover):
        return None
    return ctx.get_or_create(str(_asked_in(ctx)), DiscoveryBudget, set_aside).share


@run_activity
def add_found_rows(ctx: RunContext, request: ActivityInput) -> int:
    """Returns how many rows the table has. Those that it had, or that a steer took out, stay as they are."""
    plan, listed = table_plan(ctx), listed_candidates(ctx)
    decisions = [decision for batch in ctx.all(MergedBatch) for decision in batch.decisions]
    known = {entry_key(name) for task in ctx.all(RowTask) for name in [task.name, *task.other_names]}
    removed = set(plan.removed)

    def is_new(thing: Candidate) -> bool:
        return not (thing.keys & known or removed & {row_id(name.casefold(), {}) for name in thing.names})

    things = merged((one for one in decisions if not one.rejected), listed).values()
    new, room = list(filter(is_new, things)), max(0, MOST_ROWS - row_count(ctx))
    add_rows(ctx, [_row(ctx, thing) for thing in sorted(new[:room], key=lambda thing: thing.name.casefold())])

    reasons = {entry_key(one.name): one.rejected for one in decisions if one.rejected}
    rejected = merged((one for one in decisions if one.rejected), listed)
    left_out = [Rejected(**_described(thing) | {"reason": reasons[key]}) for key, thing in rejected.items()]
    ctx.store.records.put_all(ctx.run_id, {one.id: one for one in left_out})

    decided = {entry_key(name) for decision in decisions for name in decision.listed_as}
    unheard = [one for key, one in listed.items() if key not in decided and is_new(one)]
    _announce(ctx, listed, [thing.name for thing in [*new[room:], *unheard]], len(left_out))
    return row_count(ctx)


def listed_candidates(ctx: RunContext) -> dict[str, Candidate]:
    notes = [note for note in ctx.store.notes.all(ctx.run_id).values() if entry_key(note.entry)]
    barred = barred_sources(ctx, ctx.store.snapshots.on_demand(note.snapshot_id for note in notes))
    return candidates_in(note for note in notes if note.snapshot_id not in barred)


def _asked_in(ctx: RunContext) -> int:
    """The last version of the brief that sent researchers out."""
    return max((brief.version for brief in ctx.all(Brief) if brief.topics), default=0)


def _described(thing: Candidate) -> dict[str, object]:
    notes = thing.best_notes
    return {
        "id": row_id(thing.name.casefold(), {}),
        "name": thing.name,
        "other_names": thing.names[1:],
        "reason": one_line(notes[0].point, 400),
        "evidence": [note.label for note in notes],
    }


def _row(ctx: RunContext, thing: Candidate) -> RowTask:
    sources = list(ctx.store.snapshots.get(note.snapshot_id for note in thing.notes).values())
    return RowTask(**_described(thing), urls=list(filter(may_follow(ctx), own_pages(thing, sources))))


def _announce(ctx: RunContext, listed: dict[str, Candidate], surplus: list[str], rejected: int) -> None:
    brief, things, rows = ctx.require_brief(), table_plan(ctx).discover, row_count(ctx)
    key = f"discovered/{key_of(things, len(listed))}"
    left_out = f", and {counted(rejected, 'candidate')} left out" if rejected else ""
    text = f"Found {counted(len(listed), 'candidate')}. The table has {counted(rows, 'row')}{left_out}."
    ctx.emit(key, "plan", text, rows=rows)
    for line in naming(brief.language, "rows_over_limit", surplus, _NAMED):
        ctx.emit(f"{key}/surplus", "warning", line, gap=True)
    if listed and _was_growing(ctx, listed):
        ctx.emit(f"{key}/growing", "warning", phrase(brief.language, "rows_growing"), gap=True)


def _was_growing(ctx: RunContext, listed: dict[str, Candidate]) -> bool:
    """Whether the search ended before a supervisor saw that nothing new turns up."""
    rounds, things = ctx.all(Round), table_plan(ctx).discover
    if not rounds or rounds[-1].brief_version < _asked_in(ctx):
        # A refresh only repeats the earlier searches, unless a steer has ordered others.
        return _asked_in(ctx) > ctx.run.kind.repeats_parent
    last = rounds[-1]
    return bool(last.growing or last.topics) or len(listed) > last.entries.get(things, 0)
