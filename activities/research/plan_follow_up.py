"""Plans a follow-up: which earlier notes serve its question, and what is left to research."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from pydantic import BaseModel, model_validator

from longdive.activities.llm.calls import ask_json
from longdive.activities.llm.prompt import Prompt
from longdive.activities.research.plan import (
    PlanInput,
    PlanReply,
    PlanResult,
    all_said,
    announce,
    brief_from,
    plan_by_rules,
    plan_tokens,
    plan_values,
    planned,
    question_from,
)
from longdive.activities.research.source_limits import read_limits
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.errors import Refused, UnusableReply
from longdive.core.evidence import Note
from longdive.core.llm.reply_parsing import up_to
from longdive.core.no_model.query_match import Question
from longdive.core.records import Record
from longdive.core.refresh.types import EARLIER, EarlierRun
from longdive.core.research.checklist import numbered_items
from longdive.core.research.note_selection import with_points_alone
from longdive.core.research.types import Brief, Topic
from longdive.core.solve.input_notes import with_input_notes
from longdive.core.text.sanitize import counted, one_line
from longdive.core.text.words import terms
from longdive.core.verification.statements import plain
from longdive.store.inherit import take_over

_NOTES_SHOWN = 200
_NOTES_USED = 120
_NOTES_BY_RULE = 12
# The share of a question's keywords that a note must hold to bear on it, and to answer it.
_BEARS, _ANSWERS = 0.4, 0.9


class UsedNote(BaseModel):
    note: int
    checklist: list[int] = up_to(12)

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, given: object) -> object:
        return {"note": given} if isinstance(given, int) else given


class FollowUpReply(PlanReply):
    notes: list[UsedNote] = up_to(_NOTES_USED)


class FollowUpPlan(Record, kind="follow_up_plan"):
    brief: Brief
    notes: list[Note]


@run_activity
def plan_follow_up(ctx: RunContext, request: PlanInput) -> PlanResult:
    earlier = take_over(ctx.store, ctx.run)
    plan = ctx.store.records.get(ctx.run_id, "plan", FollowUpPlan)
    if plan is None:
        made = planned(
            ctx, request, lambda: _by_model(ctx, request, earlier), lambda: _by_rules(ctx, request, earlier)
        )
        if isinstance(made, str):
            return PlanResult(question=made)
        inputs = with_input_notes(made.notes, earlier.notes)[len(made.notes) :]
        made.notes += [note.model_copy(update={"answers": []}) for note in inputs]
        plan = ctx.store.records.put(ctx.run_id, "plan", made)
    if plan.notes:
        ctx.store.records.put(ctx.run_id, EARLIER, _topic_of(ctx, earlier, plan.notes))
        ctx.store.notes.add(ctx.run_id, [n.model_copy(update={"topic_id": EARLIER}) for n in plan.notes])
    text = f"Took over {len(plan.notes):,} of {counted(len(earlier.notes), 'note')} from {earlier.run_id}"
    ctx.emit(EARLIER, "memory", text, earlier=earlier.run_id, notes=len(plan.notes))
    return announce(ctx, ctx.store.records.put(ctx.run_id, "plan", plan.brief))


def _topic_of(ctx: RunContext, earlier: EarlierRun, notes: Sequence[Note]) -> Topic:
    """It has the queries that found these notes, for a refresh to ask again."""
    used = {note.topic_id for note in notes}
    in_turns = zip_longest(*(topic.queries for topic in earlier.topics if topic.id in used))
    queries = list(dict.fromkeys(query for turn in in_turns for query in turn if query))
    question = one_line(ctx.run.question, 1000)
    return Topic(id=EARLIER, title=one_line(question, 120), question=question, queries=queries)


def _by_model(ctx: RunContext, request: PlanInput, earlier: EarlierRun) -> FollowUpPlan | str:
    def use(reply: FollowUpReply) -> FollowUpPlan | str:
        if question := question_from(request, reply):
            return question
        brief = brief_from(ctx, reply, notes_suffice=bool(reply.notes and not reply.topics))
        answers = {used.note: numbered_items(reply.numbered, used.checklist) for used in reply.notes}
        notes = [
            shown[n - 1].model_copy(update={"answers": answers[n]}) for n in answers if 0 < n <= len(shown)
        ]
        if not brief.text or not (brief.topics or notes):
            raise UnusableReply("Give a brief, and the numbers of the notes to use or topics to research.")
        brief.limits = limits = earlier.brief.limits if earlier.brief else brief.limits
        if reply.limits_sources or limits.published_from or limits.published_to:
            brief.limits = read_limits(
                ctx, request.key, all_said(ctx, request), earlier.questions[-1], limits
            )
        return FollowUpPlan(brief=brief, notes=notes[:_NOTES_USED])

    shown = [note for _, note in relevant_notes(ctx.run.question, earlier.notes)[:_NOTES_SHOWN]]
    snapshots = ctx.store.snapshots.get(note.snapshot_id for note in shown)
    material = [(note, snapshots[note.snapshot_id]) for note in with_points_alone(shown, snapshots)]
    sections = earlier.draft.sections
    values = plan_values(ctx, request) | {
        "earlier": earlier,
        "answer": one_line(plain(sections[0].text), 1200) if sections else "",
        "headings": [section.heading for section in sections if section.heading],
    }
    prompt = Prompt("research", "follow_up", plan_tokens(ctx), values, material)
    try:
        return ask_json(ctx, request.key, prompt, FollowUpReply, use)
    except Refused:
        if not shown:
            raise
    shown = []  # It may be one of them. Research then finds the sources again, and leaves only that one out.
    return ask_json(ctx, f"{request.key}/anew", replace(prompt, material=[]), FollowUpReply, use)


def _by_rules(ctx: RunContext, request: PlanInput, earlier: EarlierRun) -> FollowUpPlan:
    brief, fitting = plan_by_rules(ctx, request), relevant_notes(ctx.run.question, earlier.notes)
    if brief.checklist or brief.topics[0].by_document:  # Earlier notes belong to no part and no document.
        fitting = []
    brief.limits = earlier.brief.limits if earlier.brief else brief.limits
    if fitting and fitting[0][0] >= _ANSWERS:
        brief.topics = []
    return FollowUpPlan(brief=brief, notes=[note for fit, note in fitting[:_NOTES_BY_RULE] if fit >= _BEARS])


def relevant_notes(question: str, notes: Sequence[Note]) -> list[tuple[float, Note]]:
    """Best first, each with the share of the question's keywords that it holds."""
    asked = Question(question).telling
    fits = [(asked.coverage(set(terms(f"{note.point} {note.quote}"))), note) for note in notes]
    return sorted(fits, key=lambda pair: (-pair[0], -pair[1].confidence * pair[1].relevance))
