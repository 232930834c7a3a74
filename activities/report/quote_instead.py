"""Quotes the notes where no model writes: as a digest, or in the place of a section."""

from collections.abc import Sequence

from longdive.activities.llm.by_rules import announce_rules
from longdive.activities.report.causes import record_causes
from longdive.activities.report.findings import Findings
from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Note
from longdive.core.no_model.digest import quote_section, write_digest
from longdive.core.report.sections import Edit, ReportDraft, WritingPlan, split_sections

_FIRST_DRAFT = ("write", "write_section", "write_opening")


def plan_digest(ctx: RunContext, findings: Findings, question: str, notes: Sequence[Note]) -> WritingPlan:
    """Code makes a digest, so it takes no call."""
    words = ctx.run.report_words
    body = write_digest(
        question, notes, findings.snapshots, words=words, topics=findings.topics, plan=findings.brief
    )
    return WritingPlan(base=ReportDraft(sections=split_sections(body), digest=True), base_suffices=True)


def may_quote(ctx: RunContext, plan: WritingPlan) -> bool:
    """Not if there is a written report to fall back on, such as the one from before a steer."""
    if ctx.run.kind.keeps_report or any(one.template not in _FIRST_DRAFT for one in plan.assignments):
        return False
    whole = [key for key in ctx.store.records.keys(ctx.run_id, ReportDraft) if "/" not in key]
    return all(ctx.get(key, ReportDraft).digest for key in whole)


def quotes_instead(
    ctx: RunContext, plan: WritingPlan, edits: dict[int, Edit]
) -> tuple[WritingPlan, dict[int, Edit]]:
    """The plan and its edits by place, with quotes for what the writer gave no usable text for."""
    if not (unusable := {place: edit for place, edit in edits.items() if edit.unusable}):
        return plan, edits
    findings, failure = Findings(ctx), next(iter(unusable.values())).failure
    sections = [section for edit in edits.values() for placed in edit.sections.values() for section in placed]
    if not (cited := list(dict.fromkeys(label for section in sections for label in section.notes))):
        announce_rules(ctx, "writing", failure)
        return plan_digest(ctx, findings, ctx.run.question, findings.allowed), {}
    quoted = {}
    for assignment in plan.assignments:
        place, labels = assignment.places[0], assignment.notes
        heading = plan.base.sections[place].heading
        if place in unusable and (notes := [findings.by_label[x] for x in (labels if heading else cited)]):
            words, language = assignment.values["words"], findings.brief.language
            text = quote_section(heading, ctx.run.question, notes, findings.snapshots, words, language)
            quoted[place] = Edit(sections={place: split_sections(text)})
    if quoted:
        announce_rules(ctx, "writing", failure)
    else:
        record_causes(ctx, failure)
    return plan, edits | quoted
