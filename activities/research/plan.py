"""Makes the brief: the checklist, the outline and the first topics."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel

from longdive.activities.llm.by_rules import model_or_rules
from longdive.activities.llm.calls import ask_json, limits
from longdive.activities.llm.prompt import Prompt
from longdive.activities.memory.recall import recall
from longdive.activities.reading.already_read import given_documents, reads_whole, usable_documents
from longdive.activities.research.source_limits import apply_limits, read_limits
from longdive.activities.research.survey import document_lines, first_results
from longdive.activities.research.topics_from_reply import (
    MAX_SECTIONS,
    MAX_TOPICS,
    NewSection,
    NewTopic,
    all_documents_topic,
    has_other_sources,
    listed,
    make_outline,
    make_topics,
    reads_all_given,
    research_values,
    titles,
)
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.rows import describe_plan, row_count
from longdive.activities.table.table_from_reply import NewTable, add_rows, names_in, new_table, rows_from
from longdive.core.control import Clarification
from longdive.core.errors import UnusableReply
from longdive.core.evidence import Snapshot, Span
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.no_model.document_request import MOST_DOCUMENTS
from longdive.core.no_model.plan import plan_parts
from longdive.core.no_model.researcher import first_queries
from longdive.core.report.sections import ReportDraft
from longdive.core.research.checklist import MOST_ITEMS, numbered_items
from longdive.core.research.types import Brief, Round, Topic, TopicEnd
from longdive.core.table.plan import TableRequest
from longdive.core.text.sanitize import counted, one_line, printable
from longdive.core.text.words import detect_language, estimate_tokens

T = TypeVar("T")

MAX_BRIEF_CHARS = 8000
_SOURCES_A_THING = 8
_WINDOW_FOR_A_TABLE = 8000  # In a smaller one, its instructions would take the room of the plan.


class PlanReply(BaseModel):
    clarifying_question: str = ""
    title: str = ""
    language: str = ""
    brief: str = ""
    assumptions: str = ""
    limits_sources: bool = False
    checklist: list[str] = up_to(MOST_ITEMS)
    lists: list[int] = up_to(MOST_ITEMS)
    demands: list[str] = up_to(30)
    words_asked: int = 0
    each_document: bool = False
    outline: list[NewSection] = up_to(MAX_SECTIONS)
    topics: list[NewTopic] = up_to(MAX_TOPICS)

    @property
    def numbered(self) -> list[str]:
        """The checklist as the reply's own numbers count it, blanks and repeats included."""
        return [one_line(item, 400) for item in self.checklist[:MOST_ITEMS]]


class PlanReplyWithTable(PlanReply):
    table: NewTable = NewTable()


class PlanInput(ActivityInput):
    may_ask: bool = False
    clarifications: list[Clarification] = []
    no_model: bool = False  # Use rules, though there is a model.

    @property
    def key(self) -> str:
        return f"{len(self.clarifications)}{'?' if self.may_ask else ''}"


class PlanResult(BaseModel):
    """What is left to do. The rest is for a workflow that goes on where an earlier one stopped."""

    question: str = ""  # For the user, in place of a plan.
    topics: list[Topic] = []
    dropped: list[str] = []
    has_table: bool = False
    removed_rows: list[str] = []
    calculations: int = 0  # Those that the last round ordered.
    rounds: int = 0
    revisions: int = 0  # Of the brief.
    ended: list[TopicEnd] = []
    drafts: list[str] = []  # Their keys, oldest first.


@run_activity
def plan_run(ctx: RunContext, request: PlanInput) -> PlanResult:
    brief = ctx.store.records.get(ctx.run_id, "plan", Brief)
    if brief is None:
        made = planned(ctx, request, lambda: _plan(ctx, request), lambda: plan_by_rules(ctx, request))
        if isinstance(made, str):
            return PlanResult(question=made)
        brief = ctx.store.records.put(ctx.run_id, "plan", made)
    return announce(ctx, brief)


def planned(ctx: RunContext, request: PlanInput, by_model: Callable[[], T], by_rules: Callable[[], T]) -> T:
    if request.no_model or not ctx.has_model("research"):
        return by_rules()
    return model_or_rules(ctx, "planning", request.key, by_model, by_rules)


def announce(ctx: RunContext, brief: Brief) -> PlanResult:
    text = f"Planned {counted(len(brief.topics), 'topic')}: {titles(brief.topics)}"
    text = text if brief.topics else "Nothing needs research."
    if brief.table:
        text = f"{text if brief.topics else 'Planned no topic'}. The table has {describe_plan(ctx, row_count(ctx))}"
    apply_limits(ctx)
    ctx.emit("brief", "plan", text, brief=brief.text, topics=listed(brief.topics))
    return saved_plan(ctx)


def saved_plan(ctx: RunContext) -> PlanResult:
    """The plan as far as the run has come. Topics that ended since the last round stay, to be supervised."""
    briefs, rounds = ctx.all(Brief), ctx.all(Round)
    events = ctx.store.events.after(ctx.run_id, kinds=["topic_ended", "round", "draft"])
    last = max((event.number for event in events if event.kind in ("round", "draft")), default=0)
    past = {event.topic_id for event in events if event.kind == "topic_ended" and event.number < last}
    drafts = [key for key in ctx.store.records.keys(ctx.run_id, ReportDraft) if "/" not in key]  # Whole ones.
    current = [
        done for done in rounds[-1:] if done.brief_version == len(briefs) and f"v{len(briefs)}" not in drafts
    ]
    return PlanResult(
        topics=[t for source in (briefs, rounds) for item in source for t in item.topics if t.id not in past],
        dropped=[id for brief in briefs for id in brief.dropped],
        calculations=sum(len(done.calculations) for done in current),
        has_table=bool(ctx.require_brief().table),
        rounds=len(rounds),
        revisions=len(briefs) - 1,
        ended=ctx.all(TopicEnd),
        drafts=drafts,
    )


def plan_values(ctx: RunContext, request: PlanInput) -> dict[str, object]:
    return research_values(ctx, document_lines(ctx, [ctx.run.question])) | {
        "may_ask": request.may_ask,
        "clarifications": request.clarifications,
        "memories": recall(ctx),
        "results": first_results(ctx),
    }


def plan_tokens(ctx: RunContext) -> int:
    """A plan grows with its question, and with the documents that it may give a topic each."""
    documents = min(MAX_TOPICS, len(given_documents(ctx).documents))
    return min(10_000, 3000 + 15 * estimate_tokens(ctx.run.question) + 100 * documents)


def question_from(request: PlanInput, reply: PlanReply) -> str:
    return printable(reply.clarifying_question).strip()[:2000] if request.may_ask else ""


def all_said(ctx: RunContext, request: PlanInput) -> str:
    """The user's own words."""
    return "\n".join([ctx.run.question, *(item.answer for item in request.clarifications)])


def brief_from(ctx: RunContext, reply: PlanReply, *, notes_suffice: bool = False) -> Brief:
    brief = Brief(
        text=printable(reply.brief).strip()[:MAX_BRIEF_CHARS],
        title=one_line(reply.title or ctx.run.question, 200),
        language=ctx.settings.output_language or one_line(reply.language, 50) or _language(ctx),
        assumptions=one_line(reply.assumptions, 1000),
        outline=make_outline(reply.outline, reply.numbered),
        checklist=lines(reply.numbered, MOST_ITEMS),
        lists=numbered_items(reply.numbered, reply.lists),
        demands=lines(reply.demands, 30),
        most_words=max(0, reply.words_asked),
        each_document=reply.each_document and bool(given_documents(ctx).documents),
        topics=make_topics(ctx, "round1", reply.topics, reply.numbered, ctx.run.kind.max_topics),
    )
    named = {id for topic in brief.topics for id in topic.documents}
    unnamed = any(document.snapshot_id not in named for document in given_documents(ctx).documents)
    brief.all_documents = reads_all_given(ctx) or (brief.each_document and reads_whole(ctx))
    if brief.all_documents and unnamed and not notes_suffice:
        queries = [query for topic in reply.topics for query in topic.queries]
        others = [topic for topic in brief.topics if topic.documents or has_other_sources(ctx)]
        brief.topics = [all_documents_topic("round1", brief.text, queries), *others]
    return brief


def _plan(ctx: RunContext, request: PlanInput) -> Brief | str:
    def use(reply: PlanReply) -> Brief | str:
        if question := question_from(request, reply):
            return question
        brief = brief_from(ctx, reply)
        table = reply.table if isinstance(reply, PlanReplyWithTable) else NewTable()
        rows = rows_from(ctx, names_in(table.rows), table.rows) if table.columns else []
        brief.table = new_table(ctx, table, TableRequest(), brief.language) if rows else None
        if not ((brief.topics or brief.table) and brief.text):
            raise UnusableReply("The plan has no brief or no topics. Give both, and ask nothing back.")
        if reply.limits_sources:
            brief.limits = read_limits(ctx, request.key, all_said(ctx, request), "", brief.limits)
        add_rows(ctx, rows)
        return brief

    compares = reads_whole(ctx) and limits(ctx, "research").window_tokens >= _WINDOW_FOR_A_TABLE
    prompt = Prompt("research", "plan", plan_tokens(ctx), plan_values(ctx, request) | {"compares": compares})
    return ask_json(ctx, request.key, prompt, PlanReplyWithTable if compares else PlanReply, use)


def plan_by_rules(ctx: RunContext, request: PlanInput) -> Brief:
    question = ctx.run.question
    brief = Brief(text=all_said(ctx, request).strip(), title=one_line(question, 200), language=_language(ctx))

    def search(query: str) -> list[str]:
        found = ctx.store.index.matches(ctx.run.setup.collections, query, MOST_DOCUMENTS)
        return [match.snapshot_id for match in found]

    def passages(query: str) -> list[tuple[Snapshot, Span]]:
        found = ctx.store.index.matches(ctx.run.setup.collections, query, _SOURCES_A_THING)
        pages = ctx.store.snapshots.get(match.snapshot_id for match in found)
        return [(pages[match.snapshot_id], match.span) for match in found]

    has_failed = ctx.has_model("research") and not request.no_model
    if (has_failed and not reads_all_given(ctx)) or not (
        ctx.has_model("research") or ctx.has_model("summarization")
    ):
        return plan_parts(ctx.run, brief, usable_documents(ctx), search, passages)
    # A budget that could not pay for a plan starts only one researcher, who must have the whole question.
    topic = topic_by_rules(ctx, "round1-1", question)
    topics = [all_documents_topic("round1", question, topic.queries)] * reads_all_given(ctx)
    topics += [topic] * (not topics or has_other_sources(ctx))
    return brief.model_copy(update={"topics": topics})


def topic_by_rules(ctx: RunContext, id: str, question: str) -> Topic:
    queries = lines(first_queries(question, ctx.settings.query_variants), chars=1000)
    return Topic(id=id, title=one_line(question, 120), question=one_line(question, 2000), queries=queries)


def _language(ctx: RunContext) -> str:
    return ctx.settings.output_language or detect_language(ctx.run.question)
