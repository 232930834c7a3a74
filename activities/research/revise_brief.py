"""Works a steer into the brief."""

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.reading.already_read import given_documents, is_all_read, reads_whole
from longdive.activities.research.plan import (
    MAX_BRIEF_CHARS,
    PlanResult,
    plan_tokens,
    topic_by_rules,
)
from longdive.activities.research.source_limits import apply_limits, read_limits
from longdive.activities.research.survey import document_lines
from longdive.activities.research.topics_from_reply import (
    MAX_SECTIONS,
    MAX_TOPICS,
    NewSection,
    NewTopic,
    all_documents_topic,
    listed,
    make_outline,
    make_topics,
    reads_all_given,
    research_values,
    titles,
)
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.table_from_reply import TableChanges, add_rows, changed_table, row_names
from longdive.core.control import Command
from longdive.core.errors import UnusableReply
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.research.checklist import MOST_ITEMS, in_earlier_words, numbered_items
from longdive.core.research.types import Brief, Topic, TopicEnd
from longdive.core.text.sanitize import one_line, printable


class RevisionReply(BaseModel):
    brief: str
    title: str = ""
    language: str = ""
    assumptions: str = ""
    limits_sources: bool = False
    checklist: list[str] = up_to(MOST_ITEMS)
    lists: list[int] = up_to(MOST_ITEMS)
    demands: list[str] = up_to(30)
    words_asked: int = 0
    each_document: bool = False
    outline: list[NewSection] = up_to(MAX_SECTIONS)
    stop_topics: list[str] = up_to(50)
    topics: list[NewTopic] = up_to(MAX_TOPICS)


class RevisionReplyWithTable(RevisionReply):
    table: TableChanges = TableChanges()


class ReviseInput(ActivityInput):
    steer: Command
    open_topics: list[Topic] = []
    no_model: bool = False


@run_activity
def revise_brief(ctx: RunContext, request: ReviseInput) -> PlanResult:
    revise = _by_rules if request.no_model or not ctx.has_model("research") else _by_model
    brief = ctx.get_or_create(f"steer/{request.steer.id}", Brief, lambda: revise(ctx, request))
    announce_revision(ctx, request.steer.id, brief)
    removed = brief.table.removed if brief.table else []
    return PlanResult(topics=brief.topics, dropped=brief.dropped, removed_rows=removed)


def announce_revision(ctx: RunContext, steer_id: str, brief: Brief) -> None:
    before = next(other for other in ctx.all(Brief) if other.version == brief.version - 1)
    added = f" New topics: {titles(brief.topics)}" if brief.topics else ""
    ctx.emit(
        steer_id,
        "brief",
        f"The brief is now: {one_line(brief.text, 400)}{added}",
        steer_id=steer_id,
        before=before.text,
        brief=brief.text,
        topics=listed(brief.topics),
    )
    apply_limits(ctx)


def _by_model(ctx: RunContext, request: ReviseInput) -> Brief:
    def use(reply: RevisionReply) -> Brief:
        text, given = printable(reply.brief).strip()[:MAX_BRIEF_CHARS], reply.model_fields_set
        if not text or text == old.text:
            raise UnusableReply(
                "The brief is missing or unchanged. Give the whole brief with the change in it."
            )
        numbered = in_earlier_words([one_line(item, 400) for item in reply.checklist], old.checklist)
        numbered, prefix = numbered if any(numbered) else old.checklist, f"steer{old.version}"
        brief = Brief(
            version=old.version + 1,
            text=text,
            title=one_line(reply.title, 200) or old.title,
            language=one_line(reply.language, 50) or old.language,
            assumptions=one_line(reply.assumptions, 1000),
            limits=old.limits,
            outline=make_outline(reply.outline, numbered) or old.outline,
            checklist=lines(numbered, MOST_ITEMS),
            lists=numbered_items(numbered, reply.lists) if "lists" in given else old.lists,
            demands=lines(reply.demands, 30) if "demands" in given else old.demands,
            most_words=max(0, reply.words_asked) if "words_asked" in given else old.most_words,
            each_document=reply.each_document if "each_document" in given else old.each_document,
            topics=make_topics(ctx, prefix, reply.topics, numbered),
            dropped=[topic.id for topic in known.values() if topic.id in reply.stop_topics],
        )
        if reply.limits_sources:
            brief.limits = read_limits(ctx, request.steer.id, steer, ctx.run.question, old.limits)
        if isinstance(reply, RevisionReplyWithTable):
            brief.table, rows = changed_table(ctx, reply.table, brief.version)
            add_rows(ctx, rows)
        brief.each_document &= bool(given_documents(ctx).documents)
        _read_documents_again(
            ctx, old, brief, list(known.values()), [q for t in reply.topics for q in t.queries]
        )
        return brief

    old, steer = ctx.require_brief(), request.steer.text
    known = {topic.id: topic for topic in [*request.open_topics, *ctx.all(Topic)] if not topic.is_row}
    values = research_values(ctx, document_lines(ctx, [steer]))
    values |= {"steer": steer, "open": listed(request.open_topics)}
    values["rows"] = list(row_names(ctx).values()) if old.table else []
    prompt = Prompt("research", "revise_brief", plan_tokens(ctx), values, list(known.values()))
    return ask_json(
        ctx, request.steer.id, prompt, RevisionReplyWithTable if old.table else RevisionReply, use
    )


def _read_documents_again(
    ctx: RunContext, old: Brief, new: Brief, known: list[Topic], queries: list[str]
) -> None:
    """Where all documents are read, new items send a new reader through them. It replaces one that is at work."""
    new.all_documents = reads_all_given(ctx) or (new.each_document and reads_whole(ctx))
    added = [item for item in new.checklist if item not in old.checklist]
    if new.all_documents and (added or not old.all_documents):
        reader = all_documents_topic(f"steer{old.version}", new.text, queries)
        reader.items = (
            added if is_all_read(ctx, [item for item in new.checklist if item not in added]) else []
        )
        new.topics.insert(0, reader)
        ended = {end.topic_id for end in ctx.all(TopicEnd)}
        new.dropped += [topic.id for topic in known if topic.all_documents and topic.id not in ended]


def _by_rules(ctx: RunContext, request: ReviseInput) -> Brief:
    old, steer = ctx.require_brief(), request.steer.text
    topics = [] if ctx.run.kind.solves else [topic_by_rules(ctx, f"steer{old.version}-1", steer)]
    changes = {"version": old.version + 1, "text": f"{old.text}\n\n{steer}", "topics": topics, "dropped": []}
    return old.model_copy(update=changes)
