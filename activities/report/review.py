"""Judges a draft against the notes alone."""

from dataclasses import replace
from difflib import get_close_matches

from pydantic import BaseModel

from longdive.activities.llm.calls import ask_json, limits, room_for_material
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.findings import Findings
from longdive.activities.report.write import DraftInput, shortened
from longdive.activities.research.topics_from_reply import (
    MAX_SECTIONS,
    NewTopic,
    listed,
    make_topics,
    research_values,
)
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.llm.reply_parsing import lines, up_to
from longdive.core.report.sections import ReportDraft
from longdive.core.report.types import ItemStatus
from longdive.core.research.checklist import MOST_ITEMS
from longdive.core.research.note_selection import in_turns
from longdive.core.research.types import DemandStatus, Review, Topic
from longdive.core.text.markdown import LABEL, cited_labels
from longdive.core.text.sanitize import one_line
from longdive.core.text.words import word_count

_MAX_TOPICS = 4
_UNCITED_NOTES = 100
_REPORT_SHARE = 0.65  # Of the room in a prompt. The notes have the rest.


class ItemGrade(BaseModel):
    item: int
    grade: ItemStatus
    lacks: str = ""


class DemandGrade(BaseModel):
    demand: int
    grade: DemandStatus


class ReviewReply(BaseModel):
    assessment: str = ""
    items: list[ItemGrade] = up_to(MOST_ITEMS)
    demands: list[DemandGrade] = up_to(30)
    support_gaps: list[str] = up_to(10)
    revision_instructions: list[str] = up_to(10)
    weak_sections: list[str] = up_to(MAX_SECTIONS)
    missing_sections: list[str] = up_to(5)
    needs_more_research: bool = False
    topics: list[NewTopic] = up_to(4)
    approved: bool


class ReviewReportInput(DraftInput):
    retry_count: int


class ReviewReportResult(BaseModel):
    approved: bool = True
    topics: list[Topic] = []
    failure: str = ""  # Why there was no review.


@run_activity
def review_report(ctx: RunContext, request: ReviewReportInput) -> ReviewReportResult:
    if not ctx.has_model("review") or ctx.get(request.key, ReportDraft).digest:
        return ReviewReportResult()
    review = ctx.get_or_create(request.key, Review, lambda: _review(ctx, request))
    verdict = "has objections" if review.has_objections else "approved"
    text = f"The reviewer {verdict}. {one_line(review.assessment, 300)}".strip()
    ctx.emit(request.key, "review", text, approved=not review.has_objections, proposed=listed(review.topics))
    return ReviewReportResult(approved=not review.has_objections, topics=review.topics)


def _review(ctx: RunContext, request: ReviewReportInput) -> Review:
    findings, draft = Findings(ctx), ctx.get(request.key, ReportDraft)
    headings, brief = [section.heading for section in draft.sections if section.heading], findings.brief
    values = research_values(ctx) | {
        "all_read": findings.all_read,
        "table": findings.table,
        "last": request.retry_count > 0 or findings.all_read,
        "length": word_count(LABEL.sub("", draft.body).replace("|", " ")),
        # Their quotes have been held against the claims already, and would be most of a long prompt.
        "checked": {
            label for section in draft.sections if section.claims is not None for label in section.notes
        },
    }
    tokens = min(2000 + 30 * len(brief.checklist), limits(ctx, "review").window_tokens // 4)
    prompt = Prompt(
        "review", "review", tokens, values | {"report": "", "cited": [], "abridged": True}, use_reserve=True
    )
    body = shortened(draft.sections, int(room_for_material(ctx, prompt, ReviewReply) * _REPORT_SHARE))
    abridged = body != draft.body

    def use(reply: ReviewReply) -> Review:
        gaps = lines(reply.support_gaps, 10, 600)
        proposed = reply.topics or [NewTopic(question=gap) for gap in gaps]
        # One who has not seen all of a section cannot say what it lacks.
        items, demands = dict(enumerate(brief.checklist, 1)), dict(enumerate(brief.demands, 1))
        grades = {items[said.item]: said.grade for said in reply.items if said.item in items and not abridged}
        met = {
            demands[said.demand]: said.grade
            for said in reply.demands
            if said.demand in demands and not abridged
        }
        instructions = [
            *lines(reply.revision_instructions, 10, 600),
            *(f"Meet this demand: {d}" for d in met if met[d] == "unmet"),
        ]
        more = reply.needs_more_research and not reply.approved and not request.retry_count
        named = [get_close_matches(name.lstrip("# "), headings, n=1) for name in lines(reply.weak_sections)]
        return Review(
            approved=reply.approved,
            needs_more_research=reply.needs_more_research,
            assessment=one_line(reply.assessment, 1500),
            support_gaps=gaps,
            revision_instructions=instructions,
            weak_sections=lines((match[0] for match in named if match), MAX_SECTIONS),
            missing_sections=[
                name
                for name in lines((n.lstrip("# ") for n in reply.missing_sections), 5, 200)
                if name not in headings
            ],
            abridged=abridged,
            lacking={
                items[s.item]: one_line(s.lacks, 200)
                for s in reply.items
                if s.item in items and s.grade == "partly"
            },
            grades=grades,
            demands=met,
            topics=make_topics(ctx, "review", proposed, brief.checklist, _MAX_TOPICS) if more else [],
            retry_count=request.retry_count,
        )

    cited = [label for label in cited_labels(body) if label in findings.by_label]
    used = set(cited_labels(draft.body))
    unused = in_turns([note for note in findings.notes if note.label not in used])[:_UNCITED_NOTES]
    material = findings.with_context([*(findings.by_label[label] for label in cited), *unused], 0)
    values |= {"report": body, "cited": cited, "abridged": abridged}
    return ask_json(ctx, request.key, replace(prompt, values=values, material=material), ReviewReply, use)
