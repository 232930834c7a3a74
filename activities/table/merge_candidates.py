"""Has a model say which listed names are one thing, and which are not such a thing as the table is about."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdive.activities.llm.calls import Asked, ask_about_material, limits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.publish import described_cap
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.discover import listed_candidates
from longdive.activities.table.rows import table_plan
from longdive.core.errors import UnusableReply
from longdive.core.evidence import Note
from longdive.core.hashing import key_of
from longdive.core.llm.reply_parsing import up_to
from longdive.core.research.checklist import entry_key
from longdive.core.table.candidates import Candidate, Decision, MergedBatch
from longdive.core.table.plan import RowTask
from longdive.core.table.types import MOST_ROWS
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import terms

_BATCH = 80
_WINDOW_A_CANDIDATE = 500  # Tokens: its quote, its share of the reply, and room for the rows so far.
_TOKENS_A_DECISION = 40
_QUOTE_CHARS = 300


class SameThing(BaseModel):
    numbers: list[int] = up_to(20)
    name: str = ""


class Rejection(BaseModel):
    number: int
    reason: str


class MergeReply(BaseModel):
    same: list[SameThing] = up_to(_BATCH)
    rejected: list[Rejection] = up_to(_BATCH)


class MergeInput(ActivityInput):
    failure: str = ""  # Why no model can be asked. Each is then taken as it is listed.


@run_activity
def merge_candidates(ctx: RunContext, request: MergeInput) -> bool:
    """Decides on the next batch, and returns whether there are more. Each is held against the rows before it."""
    plan, batches, tasks = table_plan(ctx), ctx.all(MergedBatch), ctx.all(RowTask)
    standing = [d for b in batches for d in b.decisions if not d.rejected or b.things == plan.discover]
    names = [*(task.name for task in tasks), *(one.name for one in standing if not one.rejected)]
    rows = {entry_key(name): name for name in names}
    others = [*(n for task in tasks for n in task.other_names), *(n for d in standing for n in d.listed_as)]
    decided = {*map(entry_key, others), *(entry_key(task.name) for task in tasks)}
    waiting = {key: one for key, one in listed_candidates(ctx).items() if key not in decided}
    if not waiting or len(rows) >= MOST_ROWS + len(plan.removed):
        return False
    if request.failure:
        text = f"No model checked the names that were found: {described_cap(ctx, request.failure)}"
        ctx.emit("unmerged", "warning", text, gap="rows_unmerged")
        decisions = [Decision(name=one.name, listed_as=[one.name]) for one in waiting.values()]
    else:
        decisions = _ask(ctx, list(waiting.values()), list(rows.values()))
    batch = MergedBatch(things=plan.discover, decisions=decisions)
    saved = ctx.store.records.put(ctx.run_id, f"{len(batches):04}", batch)
    return sum(len(one.listed_as) for one in saved.decisions) < len(waiting)


def _ask(ctx: RunContext, waiting: Sequence[Candidate], rows: Sequence[str]) -> list[Decision]:
    def use(reply: MergeReply, asked: Asked) -> list[Decision]:
        return decisions_from(reply, [one.name for one in batch[: asked.shown]], rows)

    batch = waiting[: max(1, min(_BATCH, limits(ctx, "research").window_tokens // _WINDOW_A_CANDIDATE))]
    # What does not fit is cut from the end, so the rows that share a word with a candidate come first.
    words = {word[:4] for one in batch for word in terms(one.name)}
    rows = sorted(rows, key=lambda name: words.isdisjoint(word[:4] for word in terms(name)))
    pages = ctx.store.snapshots.on_demand(one.best_notes[0].snapshot_id for one in batch)
    material: list[dict[str, object]] = [
        {
            "name": one.name,
            "note": note,
            "quote": _around_its_entry(note),
            "source": pages[note.snapshot_id].title,
        }
        for one in batch
        for note in one.best_notes[:1]
    ]
    material += [{"name": name, "note": None} for name in rows]
    prompt = Prompt("research", "merge_candidates", 300 + _TOKENS_A_DECISION * len(batch), material=material)
    return ask_about_material(ctx, key_of([one["name"] for one in material])[:12], prompt, MergeReply, use)


def _around_its_entry(note: Note) -> str:
    """One sentence may name dozens."""
    quote = " ".join(note.quote.split())
    start = quote.lower().find(note.entry.lower()) - _QUOTE_CHARS // 2
    return one_line(f"…{quote[start:]}" if start > 0 else quote, _QUOTE_CHARS)


def decisions_from(reply: MergeReply, candidates: Sequence[str], rows: Sequence[str]) -> list[Decision]:
    """The reply numbers the candidates from 1, and then the rows. A candidate that it passes over is a row."""
    names = dict(enumerate([*candidates, *rows], 1))
    said = [
        *(number for same in reply.same for number in same.numbers),
        *(no.number for no in reply.rejected),
    ]
    if unknown := sorted(set(said) - names.keys()):
        raise UnusableReply(f"Nothing has the number {unknown[0]}. Use only the numbers that are listed.")
    reasons = {no.number: one_line(no.reason, 300) for no in reply.rejected}
    groups: list[tuple[set[int], str]] = []
    for same in reply.same:
        joined = [group for group in groups if group[0].intersection(same.numbers)]
        numbers = set(same.numbers).union(*(group[0] for group in joined))
        name = next((group[1] for group in joined), one_line(same.name, 120))
        groups = [*(group for group in groups if group not in joined), (numbers, name)]
    group_of = {number: group for group in groups for number in group[0]}
    decisions = []
    for number, candidate in enumerate(candidates, 1):
        numbers, name = group_of.get(number, ({number}, ""))
        if row := next((names[n] for n in sorted(numbers) if n > len(candidates)), ""):
            decisions.append(Decision(name=row, listed_as=[candidate]))
        else:
            rejected = next(filter(None, map(reasons.get, sorted(numbers))), "")
            name = name or names[min(numbers)]
            decisions.append(Decision(name=name, listed_as=[candidate], rejected=rejected))
    return decisions
