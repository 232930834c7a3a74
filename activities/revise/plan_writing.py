"""Decides which sections a revision writes: those that its plan names, and those that have lost their ground."""

from collections.abc import Sequence

from longdive.activities.report.findings import Findings
from longdive.activities.report.plan_draft import sized, words_a_reply
from longdive.activities.report.write import DraftInput, save_plan
from longdive.activities.research.plan_follow_up import relevant_notes
from longdive.activities.revise.calculate import calculation_id, due_calculations
from longdive.activities.revise.earlier import EarlierReport, newest_plan
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Note
from longdive.core.refresh.outdated_sections import SectionChanges, without_notes
from longdive.core.refresh.types import EARLIER
from longdive.core.report.clean_draft import clean_draft
from longdive.core.report.sections import Assignment, ReportDraft, Section, WritingPlan, heading_key
from longdive.core.revise.replies import length_of
from longdive.core.revise.types import SectionEdit
from longdive.core.solve.computation import Calculation
from longdive.core.solve.input_notes import InputNotes
from longdive.core.table.figures import FIGURES_TOPIC
from longdive.core.table.plan import row_of
from longdive.core.text.markdown import LABEL, cited_labels

_ADDED_WORDS = 400  # Room in the reply, and no aim.
_NEW_NOTES = 150
_NEW_CELLS = 40
_OTHER_NOTES = 40
_BEARS = 0.2  # The share of an instruction's keywords that an unused note must hold to be offered.


@run_activity
def plan_revised_draft(ctx: RunContext, request: DraftInput) -> list[int] | None:
    """Returns the wave of each call that it takes."""
    return save_plan(ctx, request.key, lambda: _Writing(ctx).plan())


class _Writing:
    def __init__(self, ctx: RunContext) -> None:
        self.ctx, self.earlier, self.revision = ctx, EarlierReport(ctx), newest_plan(ctx)
        self.figures = self.earlier.add_figures()
        self.findings = Findings(ctx)
        self.withdrawn = self.earlier.withdrawn(self.findings, self.figures)
        # By the label of each new calculation, that of the one which it replaces.
        self.results: dict[str, str] = {}
        for ordered in due_calculations(ctx):
            done = ctx.store.records.get(ctx.run_id, calculation_id(ctx, ordered), Calculation)
            if done and done.runs and done.runs[-1].label:
                self.results[done.runs[-1].label] = ordered.replaces
        usable = [n for n in self.findings.allowed if n.topic_id != FIGURES_TOPIC and not row_of(n.topic_id)]
        self.old = [note for note in usable if note.topic_id.startswith(EARLIER)]
        self.new = [note for note in usable if not note.topic_id.startswith(EARLIER)]

    def plan(self) -> WritingPlan:
        earlier, edits, draft = self.earlier, self.revision.sections, self.earlier.run.draft
        changes = [self._changes(edit) for edit in edits]
        base = ReportDraft(
            title=self.revision.brief.title,
            sections=[self._standing(edit, own) for edit, own in zip(edits, changes, strict=True)],
            lost=[h for h in draft.lost if heading_key(h) not in {heading_key(e.heading) for e in edits}],
            cut_off=[h for h in draft.cut_off if h in {own.section.heading for own in changes}],
        )
        due = [place for place, edit in enumerate(edits) if self._is_due(edit, changes[place])]
        has_other_facts = self.new or self.withdrawn or earlier.table_has_changed
        is_cut = len(earlier.sections) > sum(edit.place is not None for edit in edits)
        if 0 not in due and (has_other_facts or is_cut or self.revision.answer_may_change):
            due = [0, *due] if changes[0].section.text or earlier.run.tabulates else due
        if not self.ctx.has_model("final_report"):
            due = []
        assignments = {place: self._assignment(place, edits[place], changes[place]) for place in due}
        if len(due) == 2 and 0 in due and not self._is_due(edits[0], changes[0]):
            # One call sees to both, since the opening mostly stands.
            opening, (only,) = assignments.pop(0), assignments.values()
            only.places.append(0)
            only.output_tokens += opening.output_tokens // 2
            only.notes = list(dict.fromkeys([*only.notes, *cited_labels(changes[0].section.text)]))
            only.values["opening"] = changes[0].section.text
        base.digest = draft.digest and not due
        return WritingPlan(base=base, assignments=list(assignments.values()), base_suffices=True)

    def _changes(self, edit: SectionEdit) -> SectionChanges:
        if edit.place is None:
            return SectionChanges(0, Section(heading=edit.heading), [], [])
        gone = self.withdrawn if edit.place == 0 or self.earlier.may_change(edit.place) else set()
        notes = [self.findings.by_label[label] for label in gone]
        return without_notes(edit.place, self.earlier.sections[edit.place], notes)

    def _standing(self, edit: SectionEdit, changes: SectionChanges) -> Section:
        """What is published if no writer replaces it."""
        section = changes.without_outdated()
        if edit.place and edit.heading != self.earlier.numbered.heading(edit.place):
            line = clean_draft(f"## {edit.heading}", []).body.strip()
            return Section(heading=edit.heading, text=f"{line}\n{section.text.partition(chr(10))[2]}")
        return section

    def _is_due(self, edit: SectionEdit, changes: SectionChanges) -> bool:
        if edit.instruction or changes.outdated:
            return True
        is_recalculated = set(self.results.values()).intersection(changes.section.notes)
        return bool(is_recalculated) and (not edit.place or self.earlier.may_change(edit.place))

    def _assignment(self, place: int, edit: SectionEdit, changes: SectionChanges) -> Assignment:
        asked, successors = self.earlier.request, {old: new for new, old in self.results.items()}
        lost = [old for item in changes.outdated for old, _ in item.quotes]
        changes = without_notes(place, changes.section, [n for n in lost if n.label not in successors])
        text = LABEL.sub(lambda label: f"[{successors.get(label[1], label[1])}]", changes.without_vanished())
        length, cited = length_of(text), cited_labels(text)
        is_cut = 0 < edit.words < length
        new = [note.label for note in self._fitting(edit, self.new, 0, _NEW_NOTES)]
        new += self.earlier.new_cell_labels[:_NEW_CELLS]
        values = {
            "heading": edit.heading,
            "text": text,
            "opening": "",
            "length": length,
            "aim": edit.words,
            "instruction": edit.instruction,
            "asked": [asked.instruction, *self.revision.steers],
            "selection": asked.selection,
            "outdated": [claim.text for claim, _ in changes.outdated],
            "replaced": [label for label in self.results if label in cited],
            "declined": self.revision.not_followed,
            "withdrawn": sorted(self.withdrawn),
            "table_has_changed": self.earlier.table_has_changed,
            "new": new,
        }
        others = [] if is_cut or not edit.instruction else self._fitting(edit, self.old, _BEARS, _OTHER_NOTES)
        labels = [
            *self.results,
            *cited,
            *(note.label for note in InputNotes(self.findings.allowed).behind(lost)),
        ]
        labels += [*(note.label for note in self.figures), *new]
        labels += [*self.revision.notes, *self._of_removed(), *(note.label for note in others)]
        notes = [self.findings.by_label[x] for x in dict.fromkeys(labels) if x not in self.withdrawn]
        room = min(max(edit.words, length) + _ADDED_WORDS, words_a_reply(self.ctx))
        return Assignment(
            template="revise",
            places=[place],
            wave=2 if not place else int(edit.sums_up),
            progress=f"{'Writing' if edit.place is None else 'Revising'}: {edit.heading or 'the opening'}",
            **sized(room, notes, **values),
        )

    def _fitting(self, edit: SectionEdit, notes: Sequence[Note], least: float, most: int) -> list[Note]:
        about = f"{edit.heading} {edit.instruction or self.earlier.request.instruction}"
        return [note for fit, note in relevant_notes(about, notes)[:most] if fit >= least]

    def _of_removed(self) -> list[str]:
        """Their findings may be wanted in the section that they are merged into."""
        kept = {edit.place for edit in self.revision.sections}
        return [x for p, section in enumerate(self.earlier.sections) if p not in kept for x in section.notes]
