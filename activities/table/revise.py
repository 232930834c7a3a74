"""Works a steer into a table's plan. Cells that it does not touch are kept."""

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.research.plan import MAX_BRIEF_CHARS, PlanResult
from longdive.activities.research.revise_brief import ReviseInput, announce_revision
from longdive.activities.research.source_limits import read_limits
from longdive.activities.research.survey import document_lines
from longdive.activities.research.topics_from_reply import research_values
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.columns_from_reply import NewColumn, make_columns, searches_of
from longdive.activities.table.plan import (
    PLAN_TOKENS,
    TableReply,
    add_rows,
    describe_plan,
    names_in,
    row_count,
    rows_from,
    with_discovery,
)
from longdive.activities.table.rows import table_plan
from longdive.core.errors import UnusableReply
from longdive.core.llm.reply_parsing import up_to
from longdive.core.research.types import Brief
from longdive.core.table.plan import RowTask, TablePlan
from longdive.core.table.types import MOST_COLUMNS, MOST_ROWS, Column
from longdive.core.text.sanitize import one_line, printable
from longdive.store.evidence_tables import current_table


class TableRevisionReply(TableReply):
    remove_columns: list[str] = up_to(MOST_COLUMNS)
    remove_rows: list[str] = up_to(300)


@run_activity
def revise_table(ctx: RunContext, request: ReviseInput) -> PlanResult:
    revise = _by_rules if request.no_model or not ctx.has_model("research") else _by_model
    brief = ctx.get_or_create(f"steer/{request.steer.id}", Brief, lambda: revise(ctx, request))
    announce_revision(ctx, request.steer.id, brief)
    rows = row_count(ctx)
    ctx.emit(f"table/{request.steer.id}", "plan", f"The table now has {describe_plan(ctx, rows)}", rows=rows)
    assert brief.table
    return PlanResult(topics=brief.topics, removed_rows=brief.table.removed)


def _by_rules(ctx: RunContext, request: ReviseInput) -> Brief:
    """Where cells are quotes, a steer is one more thing to quote. Otherwise it is a word to the readers."""
    old, steer = ctx.require_brief(), request.steer.text
    changes = {"version": old.version + 1, "text": f"{old.text}\n\n{steer}", "topics": [], "dropped": []}
    brief = old.model_copy(update=changes, deep=True)
    plan, name = brief.table, one_line(steer, 100)
    assert plan
    if plan.quotes_only and len(plan.columns) < MOST_COLUMNS and name not in [c.name for c in plan.columns]:
        plan.columns.append(Column(name=name, description=one_line(steer, 1000)))
        plan.asked_in = brief.version
    return brief


def _by_model(ctx: RunContext, request: ReviseInput) -> Brief:
    def use(reply: TableRevisionReply) -> Brief:
        brief = old.model_copy(update={"version": old.version + 1, "topics": [], "dropped": []})
        brief.text = printable(reply.brief).strip()[:MAX_BRIEF_CHARS] or f"{old.text}\n\n{steer}"
        brief.title = one_line(reply.title, 200) or old.title
        brief.language = one_line(reply.language, 50) or old.language
        brief.assumptions = one_line(reply.assumptions, 1000)
        brief.table = plan = _revised(before, reply, brief.version)

        gone = {one_line(name).casefold() for name in reply.remove_rows}
        known = {task.name.casefold(): task for task in tasks}
        named = names_in(reply.rows)
        back = {known[name].id for row in named if (name := row.name.casefold()) in known}
        removed = [id for id, name in names.items() if name.casefold() in gone]
        plan.removed = [id for id in dict.fromkeys([*before.removed, *removed]) if id not in back]
        new = rows_from(ctx, [row for row in named if row.name.casefold() not in known], reply.rows)
        if len({task.id for task in [*tasks, *new]}.difference(plan.removed)) > MOST_ROWS:
            raise UnusableReply(f"A table has at most {MOST_ROWS:,} rows. Add fewer.")
        if plan.discover != before.discover or (plan.discover and reply.topics):
            with_discovery(ctx, brief, f"steer{old.version}", reply.topics)
        if reply.limits_sources:
            brief.limits = read_limits(ctx, request.steer.id, steer, ctx.run.question, old.limits)
        add_rows(ctx, new)
        return brief

    old, steer, tasks = ctx.require_brief(), request.steer.text, ctx.all(RowTask)
    table, before = current_table(ctx.store.records, ctx.run_id), table_plan(ctx)
    assert table
    names = {task.id: task.name for task in tasks if task.id not in before.removed}
    names |= {row.id: row.name for row in table.rows}
    values = research_values(ctx, document_lines(ctx, [steer])) | {"steer": steer, "rows": len(names)}
    # What does not fit is cut from the end, so the rows that the steer names come first.
    listed = sorted(dict.fromkeys(names.values()), key=lambda name: name.casefold() not in steer.casefold())
    prompt = Prompt("research", "revise_table", PLAN_TOKENS, values, listed)
    return ask_json(ctx, request.steer.id, prompt, TableRevisionReply, use)


def _revised(before: TablePlan, reply: TableRevisionReply, version: int) -> TablePlan:
    """A reply has only the columns that change, so no slip in copying the others can have them read again."""
    gone = {one_line(name).casefold() for name in reply.remove_columns}
    kept = [column for column in before.columns if column.name.casefold() not in gone]
    unchanged = [NewColumn(**column.model_dump(exclude={"given"})) for column in kept if not column.given]
    plan = before.model_copy()
    plan.columns = make_columns([*unchanged, *reply.columns], [column for column in kept if column.given])
    plan.searches = before.searches | searches_of(reply.columns, plan.columns)
    plan.row_heading = one_line(reply.row_heading, 60) or before.row_heading
    plan.discover = one_line(reply.discover, 400) or before.discover
    for name, chars in ("condition", 500), ("split_by", 200), ("subject", 80):
        if name in reply.model_fields_set:
            setattr(plan, name, one_line(getattr(reply, name), chars))
    asks_more = {column.key for column in plan.asked} - {column.key for column in before.asked}
    if asks_more or (plan.split_by, plan.condition) != (before.split_by, before.condition):
        plan.asked_in = version
    return plan
