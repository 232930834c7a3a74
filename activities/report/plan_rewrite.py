"""Decides how a draft is rewritten after its review: a short one in one call, a long one section by section."""

from collections.abc import Sequence
from difflib import get_close_matches

from longdive.activities.llm.calls import limits, room_for_material
from longdive.activities.report.findings import Findings
from longdive.activities.report.plan_draft import opening, sized, words_a_reply
from longdive.activities.report.write import DraftInput, prompt_for, save_plan
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.errors import StepFailed
from longdive.core.evidence import Note
from longdive.core.report.section_plan import SHORT_REPORT_WORDS
from longdive.core.report.sections import (
    Assignment,
    ReportDraft,
    Section,
    WritingPlan,
    join_text,
    place_for_new,
)
from longdive.core.research.note_selection import in_turns
from longdive.core.research.types import Review
from longdive.core.text.markdown import cited_labels
from longdive.core.text.words import estimate_tokens, word_count

_ADDED_WORDS = 400  # Room in the reply, and no aim.
_UNCITED_NOTES = 80
_LEAST_ROOM_TOKENS = 300  # For notes.


class PlanRewriteInput(DraftInput):
    reviewed: str  # The key of the draft.


@run_activity
def plan_rewrite(ctx: RunContext, request: PlanRewriteInput) -> list[int] | None:
    """It corrects what the reviewer found, with any notes that were gathered for that."""

    def plan() -> WritingPlan:
        base, review = ctx.get(request.reviewed, ReportDraft), ctx.get(request.reviewed, Review)
        if base.sections[0].heading:
            base.sections.insert(0, Section())  # The place for an opening.
        findings = Findings(ctx)
        whole = _in_one_call(ctx, findings, base, review)
        is_short = word_count(base.body) <= SHORT_REPORT_WORDS and _has_room(ctx, findings, whole)
        assignments = [] if is_short else _by_section(ctx, findings, base, review)
        if not assignments and not _has_room(ctx, findings, whole):
            raise StepFailed("The text that must change is too long for the model's window.")
        return WritingPlan(base=base, assignments=assignments or [whole])

    return save_plan(ctx, request.key, plan)


def _in_one_call(ctx: RunContext, findings: Findings, base: ReportDraft, review: Review) -> Assignment:
    weak = [section for section in base.sections if section.heading in review.weak_sections]
    text, report = join_text(weak or base.sections), base.body
    if weak and estimate_tokens(report) > limits(ctx, "final_report").window_tokens // 4:
        report = join_text([base.sections[0], *weak])
    notes = _notes_for(findings, review, text, findings.notes)
    return Assignment(
        template="rewrite",
        places=list(range(len(base.sections))),
        progress=f"Revising: {'; '.join(review.weak_sections) or 'what the reviewer found'}",
        **sized(word_count(text) + _ADDED_WORDS, notes, report=report, review=review.model_dump(), only=""),
    )


def _by_section(ctx: RunContext, findings: Findings, base: ReportDraft, review: Review) -> list[Assignment]:
    """For each section that is weak, has new notes or is missing. Adds the places of the missing ones to `base`."""
    place = place_for_new(base.sections) + 1
    base.sections[place:place] = [Section(heading=heading) for heading in review.missing_sections]
    planned = {s.heading: notes for s, notes in zip(findings.outline, findings.notes_by_section, strict=True)}
    new, assignments = {topic.id for topic in review.topics}, []
    for place, section in enumerate(base.sections):
        close = get_close_matches(section.heading, planned, n=1)
        own = planned[close[0]] if close else findings.notes
        has_news = close and any(note.topic_id in new for note in own)
        is_due = section.heading in review.weak_sections or has_news or not section.text
        words = word_count(section.text)
        if section.heading and is_due and words <= words_a_reply(ctx):
            values = {"report": section.text, "review": review.model_dump(), "only": section.heading}
            fields = sized(words + _ADDED_WORDS, _notes_for(findings, review, section.text, own), **values)
            progress = f"Revising: {section.heading}"
            assignments.append(Assignment(template="rewrite", places=[place], progress=progress, **fields))
    assignments = [assignment for assignment in assignments if _has_room(ctx, findings, assignment)]
    base.sections = base.sections if assignments else [s for s in base.sections if s.text or not s.heading]
    return [*assignments, opening(word_count(base.body))] if assignments else []


def _notes_for(findings: Findings, review: Review, text: str, others: Sequence[Note]) -> list[Note]:
    """Those that were gathered for the review or that it names, then the cited ones, then some others."""
    named = cited_labels(" ".join(review.revision_instructions))
    new = [note.label for note in others if note.topic_id in {topic.id for topic in review.topics}]
    rest = [note.label for note in in_turns(others) if note.label not in cited_labels(text)][:_UNCITED_NOTES]
    labels = dict.fromkeys([*new, *named, *cited_labels(text), *rest])
    return [findings.by_label[label] for label in labels if label in findings.by_label]


def _has_room(ctx: RunContext, findings: Findings, assignment: Assignment) -> bool:
    shortest = assignment.model_copy(
        update={
            "output_tokens": min(assignment.output_tokens, limits(ctx, "final_report").window_tokens // 4)
        }
    )
    return room_for_material(ctx, prompt_for(ctx, findings, shortest)) >= _LEAST_ROOM_TOKENS
