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
from longdive.activities.table.plan import (
    PLAN_TOKENS,
    TableReply,
    with_discovery,
)
from longdive.activities.table.rows import describe_plan, row_count, table_plan
from longdive.activities.table.table_from_reply import TableChanges, add_rows, changed_table, row_names
from longdive.core.research.types import Brief
from longdive.core.table.types import MOST_COLUMNS, Column
from longdive.core.text.sanitize import one_line, printable


class TableRevisionReply(TableReply, TableChanges):
    pass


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
    else:
        text = f"The steer “{name}” changed no column and no row, since no model could work it in."
        ctx.emit(f"unplanned/{request.steer.id}", "warning", text, gap="steer_unmet")
    return brief


def _by_model(ctx: RunContext, request: ReviseInput) -> Brief:
    def use(reply: TableRevisionReply) -> Brief:
        brief = old.model_copy(update={"version": old.version + 1, "topics": [], "dropped": []})
        brief.text = printable(reply.brief).strip()[:MAX_BRIEF_CHARS] or f"{old.text}\n\n{steer}"
        brief.title = one_line(reply.title, 200) or old.title
        brief.language = one_line(reply.language, 50) or old.language
        brief.assumptions = one_line(reply.assumptions, 1000)
        brief.table, new = changed_table(ctx, reply, brief.version)
        plan = brief.table
        plan.discover = one_line(reply.discover, 400) or before.discover
        for name, chars in ("condition", 500), ("split_by", 200):
            if name in reply.model_fields_set:
                setattr(plan, name, one_line(getattr(reply, name), chars))
        if (plan.split_by, plan.condition) != (before.split_by, before.condition):
            plan.asked_in = brief.version
        if plan.discover != before.discover or (plan.discover and reply.topics):
            with_discovery(ctx, brief, f"steer{old.version}", reply.topics)
        if reply.limits_sources:
            brief.limits = read_limits(ctx, request.steer.id, steer, ctx.run.question, old.limits)
        add_rows(ctx, new)
        return brief

    old, steer, before = ctx.require_brief(), request.steer.text, table_plan(ctx)
    names = row_names(ctx)
    values = research_values(ctx, document_lines(ctx, [steer])) | {"steer": steer, "rows": len(names)}
    # What does not fit is cut from the end, so the rows that the steer names come first.
    listed = sorted(dict.fromkeys(names.values()), key=lambda name: name.casefold() not in steer.casefold())
    prompt = Prompt("research", "revise_table", PLAN_TOKENS, values, listed)
    return ask_json(ctx, request.steer.id, prompt, TableRevisionReply, use)
