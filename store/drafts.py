"""A report as far as it is written, put together from a run's records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from longdive.core.hashing import key_of
from longdive.core.i18n import phrase
from longdive.core.report.clean_draft import clean_draft
from longdive.core.report.draft import SectionProgress
from longdive.core.report.sections import (
    Assignment,
    Edit,
    ReportDraft,
    Section,
    VerifiedDraft,
    WritingPlan,
    apply_edits,
)
from longdive.core.research.outline import PlannedSection
from longdive.core.research.types import Brief, PublishedReport, Review, Round
from longdive.core.solve.types import BlockSteps, SolvedStep, SolvePlan
from longdive.core.text.sanitize import one_line
from longdive.store.records import Records, Saved
from longdive.store.solutions import Chain, load_chain

_KINDS = (
    *(Brief, Round, Review, PublishedReport),
    *(WritingPlan, Edit, ReportDraft, VerifiedDraft),
    *(SolvePlan, BlockSteps, SolvedStep),
)


@dataclass
class SectionSoFar:
    section: Section
    writing: bool = False

    @property
    def progress(self) -> SectionProgress:
        heading, text, claims = self.section.heading, self.section.text, self.section.claims
        if not text:
            return SectionProgress(heading=heading, state="planned", writing=self.writing)
        verdicts = None if claims is None else [(claim.verdict, claim.reason) for claim in claims]
        return SectionProgress(
            heading=heading,
            state="draft" if claims is None else "checked",
            writing=self.writing,
            version=key_of(text, verdicts)[:12],
        )


@dataclass
class Writing:
    """How far a run's newest draft has come."""

    brief: Brief | None = None
    outline: list[PlannedSection] = field(default_factory=list)
    chain: Chain | None = None  # Of `solve`, once it is planned.
    key: str = ""  # Of the draft. It is empty until one is begun.
    title: str = ""
    sections: list[SectionSoFar] = field(default_factory=list)
    due: list[Assignment] = field(default_factory=list)  # The calls that have not ended.
    is_outdated: bool = False  # By a steer.
    is_joined: bool = False
    is_verified: bool = False
    review: Review | None = None
    is_published: bool = False

    @property
    def is_rewrite(self) -> bool:
        return self.key.endswith(".rewrite")


def writing_records(records: Records, run_id: str) -> list[Saved]:
    """What `load_writing` reads. While this stays the same, so does the writing."""
    return records.listed(run_id, _KINDS)


def load_writing(records: Records, run_id: str, saved: Sequence[Saved]) -> Writing:
    kinds = {one.kind for one in saved}
    if PublishedReport.kind in kinds or Brief.kind not in kinds:
        return Writing(is_published=PublishedReport.kind in kinds)
    brief = max(records.all(run_id, Brief), key=lambda brief: brief.version)
    rounds = [done for done in records.all(run_id, Round) if done.brief_version == brief.version]
    writing = Writing(brief, rounds[-1].outline if rounds and rounds[-1].outline else brief.outline)

    plans = {one.key.rpartition("/")[0]: one for one in saved if one.kind == WritingPlan.kind}
    begun = {one.key: one for one in saved if one.kind == ReportDraft.kind and "/" not in one.key} | plans
    if SolvePlan.kind in kinds:
        writing.chain = load_chain(records, run_id)
        writing.is_outdated = writing.chain.approach.brief_version < brief.version
        if (key := f"v{writing.chain.approach.brief_version}") not in begun:
            writing.key, writing.sections = key, _steps(writing.chain, brief.language)
            return writing
    if not begun:
        return writing

    writing.key = key = max(begun, key=lambda key: begun[key].at)
    writing.is_outdated |= any(one.kind == Brief.kind and one.at > begun[key].at for one in saved)
    verified = records.get(run_id, key, VerifiedDraft)
    if whole := verified or records.get(run_id, key, ReportDraft):
        writing.title, writing.sections = whole.title, list(map(SectionSoFar, whole.sections))
        writing.is_joined, writing.is_verified = True, bool(verified)
        writing.review = records.get(run_id, key, Review)
    else:
        _add_planned(writing, records, run_id, records.require(run_id, plans[key].key, WritingPlan))
    if writing.is_rewrite and not verified:
        _keep_verdicts(writing, records, run_id)
    return writing


def _add_planned(writing: Writing, records: Records, run_id: str, plan: WritingPlan) -> None:
    written: dict[int, list[Section]] = {}
    writing.title, base = plan.base.title, plan.base.sections
    for assignment in plan.assignments:
        key = assignment.edit_key(writing.key)
        if not (edit := records.get(run_id, key, Edit)):
            writing.due.append(assignment)
            continue
        writing.title, written = writing.title or edit.title, written | edit.sections
        if (verified := records.get(run_id, key, VerifiedDraft)) and not verified.unjudged:
            written[assignment.places[0]] = verified.sections
    if [assignment.template for assignment in writing.due] == ["write"]:  # One call writes all of it.
        headings = ["", *(planned.heading for planned in writing.outline)]
        writing.sections = [SectionSoFar(Section(heading=heading), writing=True) for heading in headings]
        return

    wave = min((assignment.wave for assignment in writing.due), default=0)
    due = {place: one.wave for one in writing.due for place in one.places}
    # A rewrite or an update that is given several sections may change any of them, or none.
    sure = {one.places[0] for one in writing.due if len(one.places) == 1 or one.template == "revise"}
    starts = [place for place, section in enumerate(base) if not section.continues]
    for start, end in pairwise([*starts, len(base)]):
        pieces = range(start, end)
        edit = Edit(sections={place - start: written[place] for place in pieces if place in written})
        sections = apply_edits(ReportDraft(sections=base[start:end]), [edit]).sections
        is_at_work = any(place in sure and due[place] == wave for place in pieces)
        if not sections and sure.intersection(pieces):
            sections = [Section(heading=base[start].heading)]
        writing.sections += [SectionSoFar(section, is_at_work) for section in sections]


def _keep_verdicts(writing: Writing, records: Records, run_id: str) -> None:
    """A rewrite starts from the text as the reviewer had it, before it was checked and repaired."""
    reviewed = writing.key.removesuffix(".rewrite")
    before, after = records.get(run_id, reviewed, ReportDraft), records.get(run_id, reviewed, VerifiedDraft)
    if before and after:
        checked = {old.text: new for old, new in zip(before.sections, after.sections, strict=True)}
        for one in writing.sections:
            one.section = checked.get(one.section.text, one.section)


def _steps(chain: Chain, language: str) -> list[SectionSoFar]:
    sections = []
    for number, task in enumerate(chain.planned, 1):
        step, heading = chain.solved.get(task.id), f"{number}. {one_line(task.title)}"
        if step and step.ending == "failed":
            heading += f" ({phrase(language, 'failed_check')})"
        if not step:
            sections.append(Section(heading=heading))
        elif step.ending != "lost":
            line = one_line(clean_draft(f"## {heading}", ()).body)
            sections.append(Section(heading=heading, text=f"{line}\n\n{step.write_up.text}"))
    return list(map(SectionSoFar, sections))
