"""Makes a table's brief: its columns, where its rows come from, and the rows that are known at once."""

from collections.abc import Sequence

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import usable_documents
from longdive.activities.report.causes import recorded_causes
from longdive.activities.research.plan import (
    MAX_BRIEF_CHARS,
    PlanInput,
    PlanResult,
    all_said,
    plan_values,
    planned,
    saved_plan,
)
from longdive.activities.research.source_limits import apply_limits, read_limits
from longdive.activities.research.topics_from_reply import MAX_TOPICS, NewTopic, listed, make_topics
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.rows import describe_plan, row_count
from longdive.activities.table.table_from_reply import (
    ROWS_NAMED,
    NewTable,
    add_rows,
    names_in,
    new_table,
    rows_from,
)
from longdive.core.budget import caps, describe_cap
from longdive.core.errors import StepFailed, UnusableReply
from longdive.core.i18n import phrase
from longdive.core.llm.reply_parsing import up_to
from longdive.core.research.types import Brief
from longdive.core.table.plan import TABLE, RowTask, TablePlan, TableRequest
from longdive.core.table.row_tasks import rows_of_documents
from longdive.core.table.types import MOST_ROWS, Column
from longdive.core.text.sanitize import one_line, printable
from longdive.core.text.words import detect_language

PLAN_TOKENS = 5000


class TableReply(NewTable):
    """What a plan and its revision share."""

    title: str = ""
    language: str = ""
    brief: str = ""
    assumptions: str = ""
    limits_sources: bool = False
    condition: str = ""
    split_by: str = ""
    discover: str = ""
    topics: list[NewTopic] = up_to(MAX_TOPICS)


class TablePlanReply(TableReply):
    per_document: bool = False
    clarifying_question: str = ""


@run_activity
def plan_table(ctx: RunContext, request: PlanInput) -> PlanResult:
    if not (brief := ctx.store.records.get(ctx.run_id, "plan", Brief)):
        wanted = ctx.store.records.get(ctx.run_id, TABLE, TableRequest) or TableRequest()
        made = planned(ctx, request, lambda: _by_model(ctx, request, wanted), lambda: _by_rules(ctx, wanted))
        if isinstance(made, str):
            return PlanResult(question=made)
        add_rows(ctx, made[1])
        brief = ctx.store.records.put(ctx.run_id, "plan", made[0])
    apply_limits(ctx)
    rows = row_count(ctx)
    ctx.emit(
        "brief",
        "plan",
        f"Planned {describe_plan(ctx, rows)}",
        brief=brief.text,
        topics=listed(brief.topics),
        rows=rows,
    )
    return saved_plan(ctx)


def with_discovery(ctx: RunContext, brief: Brief, prefix: str, proposed: Sequence[NewTopic]) -> None:
    """Researchers list the rows as they would the entries of any list that a checklist asks for."""
    assert brief.table
    things = brief.table.discover
    brief.checklist, brief.lists = [things], [things]
    brief.topics = make_topics(ctx, prefix, proposed or [NewTopic(question=things)], [things])
    for topic in brief.topics:
        topic.items = [things]


def _by_model(ctx: RunContext, request: PlanInput, wanted: TableRequest) -> tuple[Brief, list[RowTask]] | str:
    def use(reply: TablePlanReply) -> tuple[Brief, list[RowTask]] | str:
        if request.may_ask and (question := printable(reply.clarifying_question).strip()[:2000]):
            return question
        is_open = not (wanted.rows or wanted.row_per_document)
        language = (
            ctx.settings.output_language or one_line(reply.language, 50) or detect_language(ctx.run.question)
        )
        plan = new_table(ctx, reply, wanted, language)
        plan.condition = one_line(reply.condition, 500)
        plan.split_by = "" if wanted.rows else one_line(reply.split_by, 200)
        plan.per_document = wanted.row_per_document or (
            is_open and reply.per_document and bool(usable_documents(ctx))
        )
        plan.discover = one_line(reply.discover, 400) if is_open and not plan.per_document else ""
        tasks = (
            _of_documents(ctx)
            if plan.per_document
            else rows_from(ctx, wanted.rows or names_in(reply.rows), reply.rows)
        )
        if not (tasks or plan.discover):
            raise UnusableReply("The table has no rows. Give `rows`, `discover` or `per_document`.")
        brief = Brief(
            text=printable(reply.brief).strip()[:MAX_BRIEF_CHARS] or ctx.run.question,
            title=one_line(reply.title or ctx.run.question, 200),
            language=language,
            assumptions=one_line(reply.assumptions, 1000),
            table=plan,
        )
        if plan.discover:
            with_discovery(ctx, brief, "round1", reply.topics)
        if reply.limits_sources:
            brief.limits = read_limits(ctx, request.key, all_said(ctx, request), "", brief.limits)
        return brief, tasks

    values = plan_values(ctx, request) | {"wanted": wanted, "rows_named": ROWS_NAMED}
    return ask_json(
        ctx, request.key, Prompt("research", "plan_table", PLAN_TOKENS, values), TablePlanReply, use
    )


def _by_rules(ctx: RunContext, wanted: TableRequest) -> tuple[Brief, list[RowTask]]:
    question = ctx.run.question
    language = ctx.settings.output_language or detect_language(question)
    if not (wanted.rows or usable_documents(ctx)):
        fault = "Finding a table's rows takes a model and a budget for it. Give --row, --rows or --docs."
        causes = recorded_causes(ctx)
        if ctx.has_model("research") and not causes and (limits := caps(ctx.settings)):
            causes = [f"The run has {' and '.join(describe_cap(name, ctx.settings) for name in limits)}."]
        raise StepFailed(" ".join([*causes, fault]))
    answer = Column(name=phrase(language, "table_answer"), description=one_line(question, 1000))
    plan = TablePlan(
        row_heading=wanted.row_heading or phrase(language, "table_row"),
        columns=wanted.columns + [answer] * all(column.given for column in wanted.columns),
        per_document=not wanted.rows,
        quotes_only=not ctx.has_model("summarization"),
    )
    brief = Brief(text=question, title=one_line(question, 200), language=language, table=plan)
    return brief, rows_from(ctx, wanted.rows, []) if wanted.rows else _of_documents(ctx)


def _of_documents(ctx: RunContext) -> list[RowTask]:
    if not (documents := usable_documents(ctx)):
        raise StepFailed("None of the documents or pages could be read, so the table has no rows.")
    if len(documents) > MOST_ROWS:
        raise StepFailed(
            f"A table has at most {MOST_ROWS:,} rows, and there are {len(documents):,} documents."
        )
    return rows_of_documents(documents)
