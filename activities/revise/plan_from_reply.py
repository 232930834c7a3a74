"""Turns what a revision's planner proposes into a plan that keeps to the sections which the user named."""

from collections.abc import Sequence

from longdive.activities.research.plan import MAX_BRIEF_CHARS
from longdive.activities.research.topics_from_reply import make_topics
from longdive.activities.revise.earlier import EarlierReport
from longdive.activities.revise.plan_prompt import PlanPrompt, RevisionPlanReply, RevisionPlanReplyWithTable
from longdive.activities.revise.table_edits import edit_table
from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.run_code import may_compute
from longdive.core.errors import UnusableReply
from longdive.core.llm.reply_parsing import lines
from longdive.core.report.sections import heading_key, place_for_new
from longdive.core.research.checklist import MOST_ITEMS, numbered_items
from longdive.core.research.outline import PlannedSection
from longdive.core.research.types import Brief
from longdive.core.revise.plan import RevisionPlan
from longdive.core.revise.replies import length_of
from longdive.core.revise.sections import TABLE_PLACE
from longdive.core.revise.types import OrderedCalculation, SectionEdit
from longdive.core.sources.question_limits import SourceLimits
from longdive.core.text.sanitize import one_line, printable

_INSTRUCTION_CHARS = 2000
_NEW_SECTION_WORDS = 300


def plan_from(
    ctx: RunContext, earlier: EarlierReport, shown: PlanPrompt, reply: RevisionPlanReply, limits: SourceLimits
) -> RevisionPlan:
    old, refused = ctx.require_brief(), list[str]()
    sections = _sections(earlier, reply, refused)
    brief = _brief(ctx, earlier, reply, refused)
    by_number = {source.n: source for source in earlier.run.sources}
    dropped = [by_number[n].url for n in reply.drop_sources if n in by_number and not by_number[n].computed]
    brief.limits = limits.model_copy(update={"dropped": list(dict.fromkeys([*old.limits.dropped, *dropped]))})
    brief.outline = [_planned(edit, old.outline) for edit in sections[1:]]
    outputs = {
        number: label
        for label, number in earlier.run.source_numbers.items()
        if label in shown.findings.by_label and shown.findings.by_label[label].working
    }
    plan = RevisionPlan(
        brief=brief,
        steers=list(shown.steers),
        sections=sections,
        answer_may_change=reply.answer_may_change,
        notes=[shown.notes[n - 1].label for n in reply.notes if 0 < n <= len(shown.notes)],
        calculations=[
            OrderedCalculation(order=order, replaces=outputs.get(one.replaces, ""))
            for one in reply.calculations[:5]
            if (order := one_line(one.order, 1000)) and may_compute(ctx)
        ],
        settled=numbered_items(shown.remarks, reply.mends),
        not_followed=lines([*reply.not_followed, *refused], 30, 600),
    )
    if isinstance(reply, RevisionPlanReplyWithTable):
        edit_table(ctx, earlier, shown, reply, plan)
    if not (plan.not_followed or _changes_anything(earlier, plan, old)):
        raise UnusableReply(
            "The plan changes nothing. Name the sections to change, or say in `not_followed` why none can."
        )
    return plan


def _planned(edit: SectionEdit, outline: Sequence[PlannedSection]) -> PlannedSection:
    """For a later run that writes the whole report anew."""
    same = (one for one in outline if heading_key(one.heading) == heading_key(edit.heading))
    planned = next(same, PlannedSection(heading=edit.heading, purpose=edit.instruction))
    return planned.model_copy(update={"words": edit.words or planned.words})


def _changes_anything(earlier: EarlierReport, plan: RevisionPlan, old: Brief) -> bool:
    brief = plan.brief
    same_text = plan.sections == _unchanged(earlier) and brief.title == earlier.run.draft.title
    same_sources = (brief.table, brief.limits) == (earlier.brief.table, earlier.brief.limits)
    has_work = brief.topics or plan.rows or plan.redo or plan.calculations
    return bool(not same_text or not same_sources or has_work or brief.assumptions != old.assumptions)


def _brief(ctx: RunContext, earlier: EarlierReport, reply: RevisionPlanReply, refused: list[str]) -> Brief:
    """A field that the reply leaves empty stays."""
    old = ctx.require_brief()
    numbered = [*old.checklist, *(one_line(item, 400) for item in reply.new_items)]
    gone = numbered_items(old.checklist, reply.remove_items)
    brief = old.model_copy(update={"version": old.version + 1, "dropped": []}, deep=True)
    brief.text = printable(reply.brief).strip()[:MAX_BRIEF_CHARS] or old.text
    brief.checklist = lines([item for item in numbered if item not in gone], 2 * MOST_ITEMS)
    brief.lists = [item for item in old.lists if item not in gone]
    brief.topics = make_topics(ctx, f"revision{old.version}", reply.topics, numbered)
    brief.demands = lines(reply.demands, 30) or old.demands
    brief.most_words = earlier.request.words or max(0, reply.words_asked) or old.most_words
    brief.language = earlier.request.language or one_line(reply.language, 50) or old.language
    if not all(map(earlier.may_change, range(len(earlier.sections)))):
        brief.language = old.language
    brief.assumptions = one_line(reply.assumptions, 1000) or old.assumptions
    title = one_line(reply.title, 200) or old.title
    if earlier.may_change(0):
        brief.title = title
    elif title != old.title:
        refused.append("The title goes with the opening, which is not among the sections that you named.")
    return brief


def _unchanged(earlier: EarlierReport) -> list[SectionEdit]:
    return [SectionEdit(place=p, heading=earlier.numbered.heading(p)) for p in range(len(earlier.sections))]


def _sections(earlier: EarlierReport, reply: RevisionPlanReply, refused: list[str]) -> list[SectionEdit]:
    """What the reply would do outside the named sections is added to `refused`."""
    places, edits = earlier.numbered.places, _unchanged(earlier)

    def place_of(number: int) -> int:
        if not 0 <= number < len(places):
            raise UnusableReply(f"There is no section {number}. They go from 0 to {len(places) - 1}.")
        return places[number]

    def is_allowed(place: int) -> bool:
        if place > 0 and not earlier.may_change(place):
            refused.append(f"“{edits[place].heading}” is not among the sections that you named, so it stays.")
        return place != TABLE_PLACE and earlier.may_change(place)

    for change in reply.change:
        if is_allowed(place := place_of(change.section)):
            edit, said = edits[place], one_line(change.instruction, _INSTRUCTION_CHARS)
            edit.words, edit.sums_up = max(0, change.words), change.sums_up
            said = said or "Bring it to the length that is given." * bool(edit.words)
            edit.instruction = f"{edit.instruction} {said}".strip()
            edit.heading = (_heading(change.heading) if place else "") or edit.heading
        elif place == 0:
            reply.answer_may_change = True
    removed = {place for place in map(place_of, reply.remove) if place and is_allowed(place)}
    order = _in_order(earlier, [place for place in map(place_of, reply.order) if place > 0], refused)

    added: dict[int, list[SectionEdit]] = {}
    for new in reply.add:
        after = place_for_new(earlier.sections) if new.after is None else max(0, place_of(new.after))
        if heading := _heading(new.heading):
            said = one_line(new.instruction, _INSTRUCTION_CHARS) or "Write it."
            words = new.words if new.words > 0 else _NEW_SECTION_WORDS
            edit = SectionEdit(heading=heading, instruction=said, words=words, sums_up=new.sums_up)
            added.setdefault(after, []).append(edit)
    sections = [edit for p in order for edit in [*[edits[p]] * (p not in removed), *added.get(p, [])]]
    if not (sections[1:] or earlier.table.rows or length_of(earlier.sections[0].text)):
        raise UnusableReply("Nothing would be left of the report. Keep a section, or add one.")
    return sections


def _in_order(earlier: EarlierReport, proposed: Sequence[int], refused: list[str]) -> list[int]:
    """A section that is not listed keeps its place."""
    moved, before = list(dict.fromkeys(proposed)), list(range(len(earlier.sections)))
    order = [moved.pop(0) if place in proposed else place for place in before]
    others = [place for place in order if not earlier.may_change(place)]
    if others != sorted(others):
        refused.append("Only the sections that you named can be moved, so the order stays.")
        return before
    return order


def _heading(text: str) -> str:
    return one_line(text, 200).lstrip("# ")
