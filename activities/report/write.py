"""The one step that writes sections, for a first draft, a rewrite or a refresh, and joins them into a draft."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

from longdive.activities.llm.by_rules import unless_failing
from longdive.activities.llm.calls import ask_text, fits, limits, room_for_material
from longdive.activities.llm.prompt import Prompt
from longdive.activities.report.affordable import with_its_share
from longdive.activities.report.causes import record_causes
from longdive.activities.report.findings import Findings
from longdive.activities.report.quote_instead import may_quote, quotes_instead
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.errors import BudgetSpent, Refused, StepFailed, UnusableReply
from longdive.core.hashing import key_of
from longdive.core.report.clean_draft import CleanDraft, clean_draft
from longdive.core.report.draft_flaws import is_in_other_language, unfinished_end
from longdive.core.report.sections import (
    Assignment,
    Edit,
    ReportDraft,
    Section,
    VerifiedDraft,
    WritingPlan,
    apply_edits,
    join_text,
    match_sections,
    name_sections,
    place_for_new,
    split_sections,
)
from longdive.core.revise.replies import revision_flaws, split_not_done
from longdive.core.text.markdown import LABEL, blocks, cited_labels
from longdive.core.text.words import estimate_tokens

_CONDENSING_CALLS = 4
_LONGEST_SHOWN = 40_000  # Tokens of finished sections, for the calls that sum them up.
_CONTEXT_TOKENS = 5000  # Of the other sections, for a call that revises one and does not sum them up.
_NO_CITATION = "It cites none of the notes. Put a label such as [{}] after each statement taken from a note."
_CUT_OFF = "It breaks off after “{}”. Write all of it, to the end of its last sentence."
_OTHER_LANGUAGE = "It is not in {0}. Write it in {0}, whatever the language of the notes."


class DraftInput(ActivityInput):
    key: str


class BatchInput(DraftInput):
    """One of the model calls that a step makes for a draft."""

    index: int


def save_plan(ctx: RunContext, key: str, make: Callable[[], WritingPlan]) -> list[int]:
    """Returns the wave of each call that it takes. A plan gives way to another until it has an edit."""
    if ctx.store.records.get(ctx.run_id, key, ReportDraft):
        return []
    plans, edits = ctx.all(WritingPlan, f"{key}/"), ctx.all(Edit, f"{key}/")
    plan = plans[-1] if plans and edits else make()
    if not plans or plan.model_dump_json() != plans[-1].model_dump_json():
        plan = ctx.store.records.put(ctx.run_id, f"{key}/{len(plans)}", plan)
    return [assignment.wave for assignment in plan.assignments]


@run_activity
def write_sections(ctx: RunContext, request: BatchInput) -> str:
    """Returns the key of a draft of just what it wrote, if that is to be verified before the others end.

    Raises only if the draft cannot do without this call.
    """

    def write() -> Edit:
        try:
            return unless_failing(ctx, "writing", key, lambda: _write(ctx, request.key, plan, assignment))
        except StepFailed as error:
            unusable = isinstance(error, UnusableReply | Refused) and may_quote(ctx, plan)
            if len(plan.assignments) == 1 and not (plan.base_suffices or unusable):
                raise
            record_causes(ctx, "" if unusable else str(error))
            name = _name(plan.base.sections[max(assignment.places)])
            ctx.emit(key, "warning", f"{name} could not be written: {error}")
            return Edit(failed=True, failure=str(error), unusable=unusable)

    plan = ctx.all(WritingPlan, f"{request.key}/")[-1]
    assignment = plan.assignments[request.index]
    key = assignment.edit_key(request.key)
    if assignment.progress:
        ctx.emit(key, "draft", assignment.progress)
    edit = ctx.get_or_create(key, Edit, write)
    if headings := [section.heading for placed in edit.sections.values() for section in placed]:
        ctx.emit(key, "section", f"Written: {name_sections(headings)}", headings=headings)
    if not (edit.sections and any(other.wave > assignment.wave for other in plan.assignments)):
        return ""
    ctx.store.records.put(ctx.run_id, key, ReportDraft(sections=edit.sections[assignment.places[0]]))
    return key


@run_activity
def join_sections(ctx: RunContext, request: DraftInput) -> None:
    """Saves the draft with whatever was written for it."""

    def join() -> ReportDraft:
        plan = ctx.all(WritingPlan, f"{request.key}/")[-1]
        plan, edits = quotes_instead(ctx, plan, saved_edits(ctx, request.key, plan))
        written = [edit for edit in edits.values() if not edit.failed]
        if not (plan.base_suffices or any(edit.sections for edit in written)):
            raise StepFailed("None of the report's sections could be written.")
        places = [assignment.places[0] for assignment in plan.assignments]
        failed = [plan.base.sections[place] for place in places if place not in edits or edits[place].failed]
        draft = apply_edits(plan.base, written)
        draft.lost = list(dict.fromkeys(draft.lost + [s.heading for s in failed if s.heading and not s.text]))
        draft.incomplete |= len(written) < len(plan.assignments)
        return draft

    ctx.get_or_create(request.key, ReportDraft, join)


def prompt_for(ctx: RunContext, findings: Findings, assignment: Assignment, **values: object) -> Prompt:
    shared = {
        "condensed": "",
        "so_far": "",
        "report": "",
        "lengths": [],
        "only": "",
        "items": [],
        "pieces": 1,
    }
    shared_plan = {
        "outline": findings.outline,
        "thesis": findings.thesis,
        "open": findings.open,
        "all_read": findings.all_read,
        "table": None if assignment.lines else findings.table,
    }
    material = assignment.lines or findings.with_context(
        findings.by_label[label] for label in assignment.notes
    )
    values = shared | shared_plan | assignment.values | values
    return Prompt(
        "final_report", assignment.template, assignment.output_tokens, values, material, use_reserve=True
    )


def saved_edits(
    ctx: RunContext, key: str, plan: WritingPlan, before_wave: float = math.inf
) -> dict[int, Edit]:
    """Those that are saved, by their assignment's first place, and as they were verified if all of one was."""
    edits = {}
    for assignment in plan.assignments:
        place, own = assignment.places[0], assignment.edit_key(key)
        if assignment.wave < before_wave and (edit := ctx.store.records.get(ctx.run_id, own, Edit)):
            verified = ctx.store.records.get(ctx.run_id, own, VerifiedDraft)
            edit.sections |= {place: verified.sections} if verified and not verified.unjudged else {}
            edits[place] = edit
    return edits


def _name(section: Section) -> str:
    return f"The section “{section.heading}”" if section.heading else "The report's opening"


def _write(ctx: RunContext, key: str, plan: WritingPlan, assignment: Assignment) -> Edit:
    findings, is_revision = Findings(ctx), assignment.template == "revise"
    done = saved_edits(ctx, key, plan)
    unwritten = [one for one in plan.assignments if one.places[0] not in done]
    assignment = with_its_share(ctx, findings, assignment, unwritten)
    so_far = apply_edits(plan.base, list(saved_edits(ctx, key, plan, assignment.wave).values())).sections
    labels: Collection[str] = findings.by_label
    room = min(_LONGEST_SHOWN, room_for_material(ctx, prompt_for(ctx, findings, assignment)))
    if assignment.template == "write_opening":  # It says only what the sections say.
        if not (labels := cited_labels(join_text(so_far))):
            return Edit(failed=True)
        labels = [*labels, *LABEL.findall("".join(findings.table.rows if findings.table else []))]
        prompt = prompt_for(ctx, findings, assignment, report=shortened(so_far, room * 4 // 5))
    elif is_revision:
        labels = findings.by_label.keys() - set(assignment.values["withdrawn"])
        own = [plan.base.sections[place] for place in assignment.places]
        others = [section for section in so_far if section not in own] or [Section()]
        most = room // 2 if assignment.wave else min(room // 4, _CONTEXT_TOKENS)
        prompt = prompt_for(ctx, findings, assignment, so_far=shortened(others, most))
    else:
        prompt = prompt_for(ctx, findings, assignment, so_far=shortened(so_far, room // 2))
    if assignment.template in ("write", "write_section"):
        prompt = _condensed(ctx, key, prompt)

    def use(reply: str) -> Edit:
        reply, not_done = split_not_done(reply) if is_revision else (reply, [])
        # Where the base suffices, a model may find that nothing must change. With no notes, it has none to cite.
        is_free = plan.base_suffices or not (assignment.notes or assignment.template == "write_opening")
        clean = partial(
            clean_draft, labels=labels, addresses=findings.addresses_cited_in(reply), language=language
        )
        draft = clean(reply)
        if assignment.template == "write_summary":
            draft = clean(_only_prose(draft.body)).model_copy(update={"removed": draft.removed})
        end, is_foreign = unfinished_end(draft.body), is_in_other_language(draft.body, language)
        body = (draft if is_free else _cited(draft, labels)).body + " […]" * bool(end)
        sections = _placed(plan.base.sections, assignment, body, clean)
        title = draft.title if assignment.template in ("write", "write_opening") else ""
        cut_off = [
            s.heading for placed in sections.values() for s in placed if end and s.text.endswith(body[-6:])
        ]
        edit = Edit(title=title, sections=sections, removed=draft.removed, cut_off=cut_off, not_done=not_done)
        flaws = [_CUT_OFF.format(end)] * bool(cut_off) + [_OTHER_LANGUAGE.format(language)] * is_foreign
        if is_revision and cut_off:  # The section that it would replace is whole.
            raise UnusableReply(_CUT_OFF.format(end))
        if is_revision and not not_done and (written := sections.get(assignment.places[0])):
            flaws += revision_flaws(assignment.values["text"], join_text(written), assignment.values["aim"])
        if flaws and not flawed:
            flawed.append(edit)
            raise UnusableReply(" ".join(flaws))
        return edit

    # A flawed text is asked for once more. It is better than none, and the report says what is wrong with it.
    language, flawed = findings.brief.language, list[Edit]()
    try:
        return ask_text(ctx, assignment.edit_key(key), prompt, use)
    except (StepFailed, BudgetSpent):
        if not flawed:
            raise
        return flawed[0]


def _placed(
    base: Sequence[Section], assignment: Assignment, body: str, clean: Callable[[str], CleanDraft]
) -> dict[int, list[Section]]:
    """The sections of a reply, by the place that they take."""
    first, written = assignment.places[0], [] if body == "NONE" else split_sections(body.strip())
    if assignment.template == "revise":
        return _revised(assignment, written, clean)
    if assignment.template == "write_section" or assignment.values.get("only"):
        return {first: _under_its_heading(base[first].heading, written, clean)}
    if assignment.template not in ("rewrite", "update"):
        return {first: written[:1] if assignment.template == "write_opening" else written}

    old, may_add = {place: base[place] for place in assignment.places}, assignment.template == "rewrite"
    matched, new = match_sections(old, written, same_figures=may_add)
    if missing := [base[place] for place in assignment.required if place not in matched]:
        what = (
            f"The section “## {missing[0].heading}”"
            if missing[0].heading
            else "The opening, under no heading,"
        )
        raise UnusableReply(f"{what} is missing. Give it whole, with its outdated statements corrected.")
    if new and may_add:
        place = place_for_new(base)
        matched[place] = [*matched.get(place, [base[place]]), *new]
    return {
        place: sections
        for place, sections in matched.items()
        if may_add or base[place].claims is None or set(assignment.news).intersection(sections[0].notes)
    }


def _revised(
    assignment: Assignment, written: Sequence[Section], clean: Callable[[str], CleanDraft]
) -> dict[int, list[Section]]:
    """Whatever a reply has of other sections is passed over, so that they stay as they are."""
    place, heading = assignment.places[0], assignment.values["heading"]
    opening = [section for section in written[:1] if not section.heading]
    if not (heading and written):
        return {place: opening} if opening else {}
    own = match_sections({0: Section(heading=heading)}, written, same_figures=False)[0].get(0)
    if not own and (assignment.places[1:] or written[1:]):
        raise UnusableReply(f"The section “## {heading}” is missing. Give it whole, under just that heading.")
    placed = {place: _under_its_heading(heading, own or written, clean)}
    return placed | ({0: opening} if opening and assignment.places[1:] else {})


def _under_its_heading(
    heading: str, written: Sequence[Section], clean: Callable[[str], CleanDraft]
) -> list[Section]:
    """One section with the planned heading. What the writer put under further headings becomes its subsections."""
    own = match_sections({0: Section(heading=heading)}, written, same_figures=False)[0].get(0, written[:1])
    texts = [
        s.text.partition("\n")[2].strip("\n")
        if s.heading and s in own
        else f"#{s.text}"
        if s.heading
        else s.text
        for s in written
    ]
    if not (text := "\n\n".join(filter(None, texts))):
        raise UnusableReply("The section is empty. Write its text under its heading.")
    return split_sections(clean(f"## {heading}\n\n{text}").body)


def _only_prose(body: str) -> str:
    """A table's summary is the report's opening, and the table follows it."""
    kept = [b for b in blocks(body) if b.depth == 0 and b.kind not in ("heading", "table", "hr")]
    return "\n\n".join(body[block.start : block.end].rstrip() for block in kept)


def _cited(draft: CleanDraft, labels: Collection[str]) -> CleanDraft:
    if not draft.labels:
        raise UnusableReply(_NO_CITATION.format(next(iter(labels))))
    return draft


def _condensed(ctx: RunContext, draft: str, prompt: Prompt) -> Prompt:
    """The prompt with its best notes in full, and the others condensed to lines that keep their labels."""
    if fits(ctx, prompt) or not ctx.has_model("compression"):
        return prompt
    window = limits(ctx, "final_report").window_tokens
    sizes = [
        estimate_tokens(f"{e.before}{e.note.quote}{e.after}{e.note.point}") + 30 for e in prompt.material
    ]
    whole = max(1, sum(sum(sizes[: count + 1]) < window // 4 for count in range(len(sizes))))
    rest = prompt.material[whole:]
    size = max(10, limits(ctx, "compression").window_tokens // 300)
    batches = [rest[start : start + size] for start in range(0, len(rest), size)][:_CONDENSING_CALLS]
    lines = []
    for batch in batches:
        tokens = window // 8 // len(batches)
        labels = [note_with_context.note.label for note_with_context in batch]
        condense = Prompt("compression", "condense", tokens, {"words": tokens // 3}, batch, use_reserve=True)
        key = key_of(draft, labels, tokens)
        try:
            lines.append(ask_text(ctx, key, condense, partial(_condensed_lines, labels=labels)))
        except StepFailed as error:
            ctx.emit(key, "warning", f"Some notes could not be condensed: {error}")
    if not lines:
        return prompt
    values = {**prompt.values, "condensed": "\n".join(lines)}
    return replace(prompt, values=values, material=prompt.material[:whole])


def _condensed_lines(reply: str, labels: Collection[str]) -> str:
    return _cited(clean_draft(reply, labels), labels).body.strip()


def shortened(sections: Sequence[Section], tokens: int) -> str:
    """The text, or an equal share of each section."""
    body = join_text(sections)
    if (size := estimate_tokens(body)) <= (tokens := max(tokens, 100)):
        return body
    chars = len(body) * tokens // size // len(sections)
    return "\n\n".join(
        section.text if len(section.text) <= chars else f"{section.text[:chars]} […]" for section in sections
    )
