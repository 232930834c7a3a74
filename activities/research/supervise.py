"""After each round, holds the notes against the checklist and sends researchers to what is open."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from pydantic import BaseModel

from longdive.activities.llm.by_rules import model_or_rules
from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.llm.refused_sources import AlwaysRefused
from longdive.activities.reading.already_read import is_all_read
from longdive.activities.report.findings import Findings
from longdive.activities.research.plan import PlanResult
from longdive.activities.research.survey import document_lines
from longdive.activities.research.topics_from_reply import (
    MAX_SECTIONS,
    MAX_TOPICS,
    NewSection,
    NewTopic,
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
from longdive.activities.sources.run_code import may_compute
from longdive.core.evidence import Origin
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.research.checklist import Tally, entries_of, numbered_items, tally
from longdive.core.research.note_selection import in_turns, with_points_alone
from longdive.core.research.types import Brief, Round, Step, Topic, TopicEnd
from longdive.core.text.sanitize import one_line

_MOST_POINTS = 500
_CALCULATIONS = 3
# Two rounds that found nothing at all say more about the sources than about the queries.
_BARREN_ROUNDS = 2

_Material = list[dict[str, object]]


class RoundReply(BaseModel):
    reflection: str = ""
    open: list[int] = up_to(100)
    closed_lists: list[int] = up_to(100)
    outline: list[NewSection] = up_to(MAX_SECTIONS)
    thesis: str = ""
    topics: list[NewTopic] = up_to(MAX_TOPICS)
    calculations: list[str] = up_to(_CALCULATIONS)


class RowsRoundReply(BaseModel):
    reflection: str = ""
    is_closed: bool = False
    topics: list[NewTopic] = up_to(MAX_TOPICS)

    def as_round(self) -> RoundReply:
        """Of a checklist whose one item is the list of rows."""
        topics = [topic.model_copy(update={"items": [1]}) for topic in self.topics]
        return RoundReply(reflection=self.reflection, closed_lists=[1] * self.is_closed, topics=topics)


class SuperviseInput(ActivityInput):
    round: int


@run_activity
def supervise(ctx: RunContext, request: SuperviseInput) -> PlanResult:
    done = ctx.get_or_create(f"{request.round:02}", Round, lambda: _reflect(ctx, request.round))
    decision = f"Next: {titles(done.topics)}" if done.topics else "Research is complete."
    text = one_line(f"Round {done.number}: {one_line(done.reflection, 300)} {decision}")
    ctx.emit(str(done.number), "round", text, open=done.open, topics=listed(done.topics))
    return PlanResult(topics=done.topics, rounds=done.number, calculations=len(done.calculations))


def _reflect(ctx: RunContext, number: int) -> Round:
    findings = Findings(ctx)
    brief = findings.brief
    if not ctx.has_model("research") or (not findings.notes and number >= _BARREN_ROUNDS):
        return Round(number=number, brief_version=brief.version)
    can_search = has_other_sources(ctx) or not (reads_all_given(ctx) or is_all_read(ctx, brief.checklist))
    rounds_left = ctx.settings.max_researcher_iterations - number if can_search else 0
    topics, counts = ctx.all(Topic), tally(brief.checklist, findings.notes)
    if brief.lists_rows:  # A steer that widens the list keeps the entries that it had.
        counts = [counts[0]._replace(entries=entries_of(findings.allowed))]
    entries = {count.item: len(count.entries) for count in counts if count.item in brief.lists}
    # If a steer has stopped a round's topics before they began, nobody has looked for more since the one before.
    begun = {topic.id for topic in topics}
    followed = [done for done in ctx.all(Round) if not done.topics or begun & {t.id for t in done.topics}]
    before = followed[-1].entries if followed else {}
    growing = [item for item, count in entries.items() if count > before.get(item, 0) and can_search]

    def use(reply: RoundReply) -> Round:
        known = {(topic.question.casefold(), *topic.documents) for topic in topics}
        unclosed = [
            item for item in growing if item not in numbered_items(brief.checklist, reply.closed_lists)
        ]
        proposed = [*reply.topics, *_overlooked(brief, counts, unclosed, topics, reply.topics)]
        made = make_topics(ctx, f"round{number + 1}", proposed, brief.checklist) if rounds_left > 0 else []
        following = [t for t in made if (t.question.casefold(), *t.documents) not in known]
        # While research goes on, better figures may yet come.
        calculating = may_compute(ctx) and findings.notes and not following
        said_open = numbered_items(brief.checklist, reply.open)
        return Round(
            number=number,
            brief_version=brief.version,
            reflection=one_line(reply.reflection, 2000),
            open=[count.item for count in counts if not count.notes or count.item in said_open],
            outline=make_outline(reply.outline, brief.checklist),
            thesis=one_line(reply.thesis, 2000),
            entries=entries,
            growing=unclosed,
            topics=following,
            calculations=lines(reply.calculations, _CALCULATIONS, 1000) if calculating else [],
        )

    unanswered = [count.item for count in counts if not count.notes] or [ctx.run.question]
    values = research_values(ctx, document_lines(ctx, unanswered) if rounds_left > 0 else [])
    values |= {"outline": findings.outline, "rounds_left": rounds_left, "counts": counts, "growing": growing}
    if brief.lists_rows:
        things, _, _, names = counts[0]
        values |= {"total": len(names), "added": len(names) - before.get(things, 0)}
        material = _in_turns(_ended(ctx, topics), [{"topic": None, "text": name} for name in names])
        prompt = Prompt("research", "supervise_rows", 2000, values, material)
    else:
        prompt = Prompt(
            "research", "supervise", 5000, values, _in_turns(_ended(ctx, topics), _points(findings))
        )

    def by_model() -> Round:
        if brief.lists_rows:
            return ask_json(ctx, str(number), prompt, RowsRoundReply, lambda reply: use(reply.as_round()))
        try:
            return ask_json(ctx, str(number), prompt, RoundReply, use)
        except AlwaysRefused:  # A researcher's summary may retell the source that is to blame.
            material = _in_turns(_ended(ctx, topics, with_summaries=False), _points(findings))
            return ask_json(ctx, f"{number}/points", replace(prompt, material=material), RoundReply, use)

    # With no reply, the topics are those that code finds to be owed.
    return model_or_rules(ctx, "supervising", str(number), by_model, lambda: use(RoundReply()))


def _in_turns(topics: _Material, points: _Material) -> _Material:
    """So a prompt that is cut keeps some of each."""
    return [entry for entry in chain.from_iterable(zip_longest(topics, points)) if entry]


def _ended(ctx: RunContext, topics: Sequence[Topic], *, with_summaries: bool = True) -> _Material:
    """Newest first."""
    summaries = {
        # What a researcher said before it read its sources whole is out of date.
        step.topic_id: "" if step.next.more else step.findings
        for step in ctx.all(Step)
        if step.findings and with_summaries
    }
    ends = {end.topic_id: end.ending for end in ctx.all(TopicEnd)}
    return [
        {"topic": topic, "ending": ends.get(topic.id, "done"), "text": summaries.get(topic.id, "")}
        for topic in reversed(topics)
    ]


def _points(findings: Findings) -> _Material:
    numbers = {item: number for number, item in enumerate(findings.brief.checklist, 1)}
    return [
        {
            "topic": None,
            "items": ", ".join(str(numbers[item]) for item in note.answers if item in numbers),
            "source": findings.snapshots[note.snapshot_id].title,
            "text": note.point,
            "origin": Origin(note.snapshot_id, note.span),
        }
        for note in with_points_alone(in_turns(findings.notes)[:_MOST_POINTS], findings.snapshots)
    ]


def _overlooked(
    brief: Brief,
    counts: Sequence[Tally],
    growing: Sequence[str],
    done: Sequence[Topic],
    proposed: Sequence[NewTopic],
) -> list[NewTopic]:
    """Topics that the supervisor owes: for an item that nobody has looked for, and for a list that still grows."""
    planned = {item for topic in proposed for item in numbered_items(brief.checklist, topic.items)}
    sought = {item for topic in done for item in topic.items}
    # A topic that names no item may have been for any.
    has_items = all(topic.items or topic.all_documents for topic in done)
    owed = []
    for number, count in enumerate(counts, 1):
        if count.item in planned:
            continue
        if count.item in growing:
            question = f"{count.item}: find entries besides the {len(count.entries)} that are known."
            # A page that names one known entry often names its like.
            subject = next((topic.queries[0] for topic in done if count.item in topic.items), count.item)
            queries = [f"{one_line(subject, 150)} {name}" for name in reversed(count.entries)]
            owed.append(
                NewTopic(
                    title=f"More entries: {count.item}", question=question, items=[number], queries=queries
                )
            )
        elif not count.notes and count.item not in sought and has_items:
            queries = [count.item, f"{brief.title} {count.item}"]
            owed.append(NewTopic(title=count.item, question=count.item, items=[number], queries=queries))
    return owed
