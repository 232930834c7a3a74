"""Plans a revision: which sections change and how, and what must be found or calculated first."""

from collections.abc import Sequence
from typing import Any

from longdive.activities.llm.by_rules import announce_rules
from longdive.activities.llm.calls import ask_json
from longdive.activities.research.plan import PlanInput, PlanResult, saved_plan
from longdive.activities.research.revise_brief import ReviseInput, announce_revision
from longdive.activities.research.source_limits import apply_limits, read_limits
from longdive.activities.research.topics_from_reply import listed, titles
from longdive.activities.revise.earlier import EarlierReport, newest_plan
from longdive.activities.revise.plan_from_reply import plan_from
from longdive.activities.revise.plan_prompt import PlanPrompt, RevisionPlanReply
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.rows import open_pass, open_rows
from longdive.activities.table.table_from_reply import add_rows
from longdive.core.budget import describe_usage
from longdive.core.errors import Refused, StepFailed, UnusableReply
from longdive.core.revise.plan import RevisionPlan
from longdive.core.text.sanitize import counted, one_line, printable
from longdive.store.inherit import take_over


@run_activity
def plan_revision(ctx: RunContext, request: PlanInput) -> PlanResult:
    """The earlier brief is version 1, so that the instruction changes it as a steer would."""
    earlier = take_over(ctx.store, ctx.run)
    if not earlier.brief:
        raise StepFailed(f"The run {earlier.run_id} has no report to revise.")
    changes = {"version": 1, "topics": [], "dropped": [], "title": earlier.draft.title or earlier.brief.title}
    ctx.store.records.put(ctx.run_id, "earlier", earlier.brief.model_copy(update=changes))
    apply_limits(ctx)
    if not (plan := ctx.store.records.get(ctx.run_id, "plan", RevisionPlan)):
        if isinstance(made := _plan(ctx, request.key, request, []), str):
            return PlanResult(question=made)
        plan = ctx.store.records.put(ctx.run_id, "plan", made)
    _take_up(ctx, "plan", plan)
    apply_limits(ctx)
    _announce(ctx, "brief", plan)
    return saved_plan(ctx)


@run_activity
def steer_revision(ctx: RunContext, request: ReviseInput) -> PlanResult:
    """The sections are planned again from the earlier report, for all that the user has said."""

    def make() -> RevisionPlan:
        asked = PlanInput(run_id=ctx.run_id, no_model=request.no_model)
        made = _plan(ctx, key, asked, [*newest_plan(ctx).steers, request.steer.text])
        assert not isinstance(made, str)
        return made

    key = f"steer/{request.steer.id}"
    plan = ctx.get_or_create(key, RevisionPlan, make)
    _take_up(ctx, key, plan)
    announce_revision(ctx, request.steer.id, plan.brief)
    _announce(ctx, key, plan)
    brief = plan.brief
    removed = brief.table.removed if brief.table else []
    return PlanResult(topics=brief.topics, dropped=brief.dropped, removed_rows=removed)


@run_activity
def seeks_rows(ctx: RunContext, request: ActivityInput) -> bool:
    """Whether its topics list further rows of the table."""
    return any(plan.discovers for plan in ctx.all(RevisionPlan))


@run_activity
def describe_revision(ctx: RunContext, request: ActivityInput) -> str:
    spent = describe_usage(ctx.store.ledger.usage([ctx.run_id])[ctx.run_id])
    return "\n".join(["The plan is ready.", *_steps(ctx, newest_plan(ctx)), f"Spent: {spent}"])


def _plan(ctx: RunContext, key: str, request: PlanInput, steers: Sequence[str]) -> RevisionPlan | str:
    """Or a question for the user."""

    def use(reply: RevisionPlanReply) -> RevisionPlan | str:
        if request.may_ask and (question := printable(reply.clarifying_question).strip()[:2000]):
            return question
        limits = old.limits
        if reply.limits_sources:
            said = [earlier.request.instruction, *(one.answer for one in request.clarifications)]
            limits = read_limits(ctx, key, "\n".join(steers[-1:] or said), ctx.run.question, limits)
        return plan_from(ctx, earlier, shown, reply, limits)

    earlier, old = EarlierReport(ctx), ctx.require_brief()
    shown = PlanPrompt(ctx, earlier, request, steers)
    if ctx.has_model("research") and not request.no_model:
        try:
            return ask_json(ctx, key, shown.prompt(), shown.schema, use)
        except (UnusableReply, Refused) as error:
            announce_rules(ctx, "planning", str(error))
    why = "no model could plan it" if ctx.has_model("research") else "that takes a model, and none is set"
    line = f"“{one_line([earlier.request.instruction, *steers][-1], 200)}”: {why}."
    if steers:
        plan, brief = newest_plan(ctx), old.model_copy(update={"version": old.version + 1, "topics": []})
        changes = {"brief": brief, "steers": steers, "redo": {}, "not_followed": [*plan.not_followed, line]}
        return plan.model_copy(update=changes)
    asks_of_table = earlier.request.rows or earlier.request.columns
    line = f"{line} Only the named rows and columns were taken up." if asks_of_table else line
    return plan_from(ctx, earlier, shown, shown.schema(not_followed=[line]), old.limits)


def _take_up(ctx: RunContext, key: str, plan: RevisionPlan) -> None:
    """The brief is saved last, since it is what the other steps go by."""
    add_rows(ctx, plan.rows)
    if table := plan.brief.table:
        passes = [open_pass(ctx, row, table, plan.brief.version, keys) for row, keys in plan.redo.items()]
        ctx.store.records.put_all(ctx.run_id, {one.id: one for one in passes})
    ctx.store.records.put(ctx.run_id, key, plan.brief)


def _announce(ctx: RunContext, key: str, plan: RevisionPlan) -> None:
    rows: dict[str, Any] = {"rows": len(open_rows(ctx))} if plan.brief.table else {}
    text = one_line(" ".join(_steps(ctx, plan)), 1500)
    ctx.emit(key, "plan", text, brief=plan.brief.text, topics=listed(plan.brief.topics), **rows)


def _steps(ctx: RunContext, plan: RevisionPlan) -> list[str]:
    earlier, rows = EarlierReport(ctx), len(open_rows(ctx))
    kept = {edit.place for edit in plan.sections}
    written = [edit for edit in plan.sections if edit.instruction]
    dropped = [url for url in plan.brief.limits.dropped if url not in earlier.brief.limits.dropped]
    steps = {
        "To research": titles(plan.brief.topics),
        "To fill": f"{counted(rows, 'row')} of the table" if rows else "",
        "To drop": counted(len(dropped), "source") if dropped else "",
        "To calculate": "; ".join(one_line(one.order, 100) for one in plan.calculations),
        "To rewrite": "; ".join(edit.heading or "the opening" for edit in written if edit.place is not None),
        "To add": "; ".join(edit.heading for edit in written if edit.place is None),
        "To remove": "; ".join(
            earlier.numbered.heading(p) for p in range(len(earlier.sections)) if p not in kept
        ),
        "Cannot be done": " ".join(plan.not_followed),
    }
    lines = [f"{name}: {what.rstrip('.')}." for name, what in steps.items() if what]
    return lines or ["Nothing needs research or writing."]
