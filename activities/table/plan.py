"""Makes a table's brief: its columns, where its rows come from, and the rows that are known at once."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import given_documents, usable, usable_documents
from longdive.activities.research.plan import (
    MAX_BRIEF_CHARS,
    PlanInput,
    PlanResult,
    all_said,
    plan_values,
    saved_plan,
)
from longdive.activities.research.source_limits import apply_limits, read_limits
from longdive.activities.research.topics_from_reply import MAX_TOPICS, NewTopic, listed, make_topics
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.columns_from_reply import NewColumn, make_columns, searches_of
from longdive.activities.table.rows import table_plan
from longdive.core.errors import StepFailed, UnusableReply
from longdive.core.i18n import phrase
from longdive.core.llm.reply_parsing import up_to
from longdive.core.research.types import Brief
from longdive.core.table.plan import TABLE, GivenRow, RowTask, TablePlan, TableRequest
from longdive.core.table.row_tasks import named_rows, rows_of_documents
from longdive.core.table.types import MOST_COLUMNS, MOST_ROWS, Column
from longdive.core.text.sanitize import counted, one_line, printable
from longdive.core.text.words import detect_language

PLAN_TOKENS = 5000
_ROWS_NAMED = 100  # By a planner, or to it.


class NewRow(BaseModel):
    name: str
    documents: list[int] = up_to(10)


class TableReply(BaseModel):
    """What a plan and its revision share."""

    title: str = ""
    language: str = ""
    brief: str = ""
    assumptions: str = ""
    limits_sources: bool = False
    row_heading: str = ""
    columns: list[NewColumn] = up_to(MOST_COLUMNS)
    condition: str = ""
    split_by: str = ""
    subject: str = ""
    rows: list[NewRow] = up_to(_ROWS_NAMED)
    discover: str = ""
    topics: list[NewTopic] = up_to(MAX_TOPICS)


class TablePlanReply(TableReply):
    per_document: bool = False
    clarifying_question: str = ""


@run_activity
def plan_table(ctx: RunContext, request: PlanInput) -> PlanResult:
    if not (brief := ctx.store.records.get(ctx.run_id, "plan", Brief)):
        wanted = ctx.store.records.get(ctx.run_id, TABLE, TableRequest) or TableRequest()
        by_rules = request.no_model or not ctx.has_model("research")
        made = _by_rules(ctx, wanted) if by_rules else _by_model(ctx, request, wanted)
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


def add_rows(ctx: RunContext, tasks: Sequence[RowTask]) -> None:
    """Those that the run has already stay as they are."""
    ctx.store.snapshots.hold(ctx.run_id, {id for task in tasks for id in task.documents})
    ctx.store.records.put_all(ctx.run_id, {task.id: task for task in tasks})


def row_count(ctx: RunContext) -> int:
    return len(set(ctx.store.records.keys(ctx.run_id, RowTask)) - set(table_plan(ctx).removed))


def describe_plan(ctx: RunContext, rows: int) -> str:
    plan = table_plan(ctx)
    known = (
        f"a row for each {plan.split_by} in {counted(rows, 'source')}"
        if plan.split_by
        else counted(rows, "row")
    )
    sources = [known] * bool(rows or not plan.discover) + [f"rows to be found ({plan.discover})"] * bool(
        plan.discover
    )
    condition = f". Condition: {plan.condition}" if plan.condition else ""
    return f"{' and '.join(sources)}. Columns: {'; '.join(c.name for c in plan.columns if not c.given)}{condition}"


def rows_from(ctx: RunContext, given: Sequence[GivenRow], proposed: Sequence[NewRow]) -> list[RowTask]:
    """With the documents that they name, or that the planner chose for them."""
    documents = given_documents(ctx)
    chosen = {
        one_line(row.name, 200).casefold(): usable(ctx, documents.ids(row.documents)) for row in proposed
    }
    return named_rows(given, usable_documents(ctx), chosen, searches_web=ctx.run.searches_web)


def names_in(proposed: Sequence[NewRow]) -> list[GivenRow]:
    names = {name.casefold(): name for row in proposed if (name := one_line(row.name, 200))}
    return [GivenRow(name=name) for name in names.values()]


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
        columns = make_columns(reply.columns, wanted.columns)
        language = (
            ctx.settings.output_language or one_line(reply.language, 50) or detect_language(ctx.run.question)
        )
        plan = TablePlan(
            row_heading=wanted.row_heading
            or one_line(reply.row_heading, 60)
            or phrase(language, "table_row"),
            columns=columns,
            searches=searches_of(reply.columns, columns),
            subject=one_line(reply.subject, 80),
            condition=one_line(reply.condition, 500),
            split_by="" if wanted.rows else one_line(reply.split_by, 200),
            per_document=wanted.row_per_document
            or (is_open and reply.per_document and bool(usable_documents(ctx))),
            quotes_only=not ctx.has_model("summarization"),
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

    is_fixed = bool(wanted.rows or wanted.row_per_document)
    values = plan_values(ctx, request) | {"wanted": wanted, "rows_named": _ROWS_NAMED, "is_fixed": is_fixed}
    return ask_json(
        ctx, request.key, Prompt("research", "plan_table", PLAN_TOKENS, values), TablePlanReply, use
    )


def _by_rules(ctx: RunContext, wanted: TableRequest) -> tuple[Brief, list[RowTask]]:
    question = ctx.run.question
    language = ctx.settings.output_language or detect_language(question)
    if not (wanted.rows or usable_documents(ctx)):
        raise StepFailed(
            "Finding a table's rows takes a model and a budget for it. Give --row, --rows or --docs."
        )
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
