"""Decides how a first draft is written: in one call, section by section, or as a digest."""

import math
from collections.abc import Sequence
from typing import Any

from longdive.activities.llm.calls import fits, limits, room_for_material
from longdive.activities.report.affordable import affordable_share, notes_kept, words_kept
from longdive.activities.report.findings import Findings
from longdive.activities.report.quote_instead import plan_digest
from longdive.activities.report.write import DraftInput, prompt_for, save_plan
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Note
from longdive.core.report.section_plan import divide, section_words
from longdive.core.report.sections import Assignment, ReportDraft, Section, WritingPlan
from longdive.core.report.workload import (
    Workload,
    note_tokens,
    notes_offered,
    output_tokens_for,
    words_within,
    writing_calls,
)
from longdive.core.research.note_selection import in_turns
from longdive.core.research.outline import PlannedSection
from longdive.core.text.sanitize import counted

OPENING_WORDS = 250
_LONGEST_PIECE, _SHORTEST_PIECE = 2500, 100  # Of a section, in words.


class PlanDraftInput(DraftInput):
    digest: bool = False  # Quote the notes, though there is a model.


@run_activity
def plan_draft(ctx: RunContext, request: PlanDraftInput) -> list[int] | None:
    """Returns the wave of each call that it takes, or None if there is nothing to write from."""

    def plan() -> WritingPlan:
        if not request.digest and ctx.has_model("final_report"):
            return plan_whole_report(ctx, findings)
        question = ctx.run.question if ctx.has_model("research") else findings.brief.text
        return plan_digest(ctx, findings, question, findings.allowed)

    findings = Findings(ctx)
    return save_plan(ctx, request.key, plan) if findings.by_label else None


def plan_whole_report(ctx: RunContext, findings: Findings) -> WritingPlan:
    """A short one is one call. Otherwise the sections come side by side, then those that sum up, then the opening."""
    outline, placed, kind = findings.outline, findings.notes_by_section, ctx.run.kind
    words = section_words(findings.brief, outline, placed, kind, ctx.settings.report_words) if outline else []
    total = ctx.settings.report_words or sum(words) or findings.brief.most_words or kind.report_words
    best, sizes = _offered(findings.notes, total), {note.label: note_tokens(note) for note in findings.notes}
    offered = [_offered(own, length) for own, length in zip(placed, words, strict=True)]

    def workload(share: float) -> Workload:
        length = words_kept(total, share, is_report=True)
        calls = writing_calls(length, len(outline))
        shown = [note for notes in (offered if calls > 1 else [best]) for note in notes_kept(notes, share)]
        return Workload(length, sum(sizes[note.label] for note in shown), calls)

    share = affordable_share(ctx, workload)
    total, notes = words_kept(total, share, is_report=True), notes_kept(best, share)
    words = [words_kept(some, share) for some in words]
    progress = f"Writing from {counted(len(findings.notes), 'note')}"
    lengths = list(zip(outline, words, strict=True))
    values = {"lengths": [f"{section} ({some} words)" for section, some in lengths]}
    whole = Assignment(template="write", places=[0], progress=progress, **sized(total, notes, **values))
    is_short = writing_calls(total, len(outline)) == 1
    if not outline or (is_short and fits(ctx, prompt_for(ctx, findings, whole))):
        return WritingPlan(base=ReportDraft(sections=[Section()]), assignments=[whole])

    sections, assignments = [Section()], []
    for number, ((planned, length), own) in enumerate(zip(lengths, offered, strict=True), 1):
        pieces = _pieces(ctx, findings, planned, length, notes_kept(own, share))
        for index, piece in enumerate(pieces):
            piece.places = [len(sections)]
            piece.progress = "" if index else f"Writing section {number} of {len(outline)}: {planned.heading}"
            sections.append(Section(heading=planned.heading, continues=index > 0))
        assignments += pieces
    return WritingPlan(base=ReportDraft(sections=sections), assignments=[*assignments, opening(total)])


def opening(report_words: int) -> Assignment:
    words = max(60, min(OPENING_WORDS, report_words // 6))
    return Assignment(template="write_opening", places=[0], wave=2, **sized(words, []))


def sized(words: int, notes: Sequence[Note], **values: object) -> dict[str, Any]:
    """The fields of an assignment to write so many words from these notes."""
    tokens = output_tokens_for(words)
    return {"notes": [n.label for n in notes], "output_tokens": tokens, "values": values | {"words": words}}


def words_a_reply(ctx: RunContext) -> int:
    """The most that one call can write, with room left in the window for what it is written from."""
    model = limits(ctx, "final_report")
    tokens = min(model.max_output_tokens - model.thinking_tokens, model.window_tokens // 3)
    return max(50, words_within(tokens))


def _offered(notes: Sequence[Note], words: int) -> list[Note]:
    return in_turns(notes)[: notes_offered(words)]


def _pieces(
    ctx: RunContext, findings: Findings, planned: PlannedSection, words: int, notes: Sequence[Note]
) -> list[Assignment]:
    """The calls that write one section. It takes several if its notes or its length are too much for one."""
    is_late = planned.sums_up or not (notes or planned.items)

    def piece(some: Sequence[Note], length: int, number: int = 1, count: int = 1) -> Assignment:
        values = {"section": str(planned), "items": planned.items, "piece": number, "pieces": count}
        fields = sized(min(length, words_a_reply(ctx)), some, **values)
        return Assignment(template="write_section", places=[], wave=int(is_late), **fields)

    one = piece(notes, words)
    needed = math.ceil(words / min(_LONGEST_PIECE, words_a_reply(ctx)))
    if is_late or not notes or (needed == 1 and fits(ctx, prompt_for(ctx, findings, one))):
        return [one]
    room = max(500, room_for_material(ctx, prompt_for(ctx, findings, piece([], words // needed))))
    needed = max(needed, math.ceil(sum(map(note_tokens, notes)) / room))

    items = {item: number for number, item in enumerate(findings.brief.checklist)}
    sources = {id: number for number, id in enumerate(findings.snapshots)}

    def group_of(note: Note) -> tuple[int, ...]:
        own = [items[item] for item in note.answers if item in planned.items]
        return (
            (sources[note.snapshot_id],) if findings.brief.each_document else (min(own, default=len(items)),)
        )

    shares = divide(notes, min(needed, max(1, words // _SHORTEST_PIECE)), group_of, note_tokens)
    return [
        piece(in_turns(some), max(50, words * len(some) // len(notes)), number, len(shares))
        for number, some in enumerate(shares, 1)
    ]
