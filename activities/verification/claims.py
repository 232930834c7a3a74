"""The first and last steps of checking a draft: finding its claims, and giving their verdicts."""

import threading
from collections.abc import Sequence

from longdive.activities.report.write import DraftInput
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.verification.judge import claim_preparer, known_judgments, make_batches, with_rules
from longdive.activities.verification.repair import AGAIN
from longdive.core.report.sections import ReportDraft, Section, VerifiedDraft, name_sections, split_sections
from longdive.core.text.markdown import cited_labels
from longdive.core.verification.prepare_claims import digest_cases
from longdive.core.verification.statements import Statement, cite, split_statements
from longdive.core.verification.types import FAILED, SOUND, ClaimToJudge, JudgeBatches, Judgment
from longdive.core.verification.verdict_marks import count_claims

# It is all computing, and each holds every note and source. In turn, the first section is judged sooner too.
_extracting = threading.Lock()


class FinalizeVerdictsInput(DraftInput):
    unjudged: str = ""  # Why a call to the judge failed.


@run_activity
def extract_claims(ctx: RunContext, request: DraftInput) -> int:
    """Returns how many calls it takes to judge them."""

    def sort() -> JudgeBatches:
        draft = ctx.get(request.key, ReportDraft)
        due = [range(start, start + len(s.text)) for start, s in draft.placed() if s.claims is None]

        def is_due(statement: Statement) -> bool:
            return any(statement.start in section for section in due)

        if draft.digest:
            return JudgeBatches(cases=list(filter(is_due, digest_cases(draft.body))))
        files, statements = claim_preparer(ctx), list(filter(is_due, split_statements(draft.body)))
        return make_batches(ctx, files, files.cases(draft.body, statements))

    with _extracting:
        return len(ctx.get_or_create(request.key, JudgeBatches, sort).batches)


@run_activity
def finalize_verdicts(ctx: RunContext, request: FinalizeVerdictsInput) -> None:
    verified = ctx.get_or_create(request.key, VerifiedDraft, lambda: _settle(ctx, request))
    draft = ctx.get(request.key, ReportDraft)
    if "/" in request.key:  # One section. Its claims are counted with the whole draft.
        headings = [section.heading for section in verified.sections]
        ctx.emit(request.key, "checked", f"Checked: {name_sections(headings)}", headings=headings)
        return
    kept = [section for section in draft.sections if section.claims is not None and ctx.run.kind.keeps_report]
    claims = [claim for section in verified.sections if section not in kept for claim in section.claims or []]
    if claims:
        repaired = sum(bool(claim.original) for claim in claims)
        text = count_claims(claims, {}, "en") + (f" Repaired: {repaired}." if repaired else "")
        ctx.emit(request.key, "claims", text, claims=len(claims), repaired=repaired)


def _settle(ctx: RunContext, request: FinalizeVerdictsInput) -> VerifiedDraft:
    draft, judgments = ctx.get(request.key, ReportDraft), known_judgments(ctx)
    again = ctx.store.records.get(ctx.run_id, AGAIN.format(request.key), JudgeBatches)
    patches = {case.start: case for case in again.cases} if again else {}
    cases, notes = with_rules(ctx, ctx.get(request.key, JudgeBatches).cases), ctx.store.notes.all(ctx.run_id)

    def decide(case: ClaimToJudge) -> tuple[ClaimToJudge, ClaimToJudge, Judgment]:
        """A claim, what stands in its place, and the verdict on that. New words must be sound to stand."""
        judgment = case.outcome(judgments.get(case.key))
        if patch := patches.get(case.start):
            repaired = patch.outcome(judgments.get(patch.key))
            is_better_cited = patch.text == case.text and (repaired.verdict, judgment.verdict) == FAILED
            if repaired.verdict in SOUND or is_better_cited:
                return case, patch, repaired
        return case, case, judgment

    def verified(start: int, section: Section) -> Section:
        decided = [decide(case) for case in cases if start <= case.start < start + len(section.text)]
        text, position, claims = "", 0, []
        for old, case, judgment in decided:
            if claim := case.claim(judgment):
                text += section.text[position : case.start - start]
                claim.start, claim.original = len(text), old.said if old.text != case.text else ""
                written = section.text[case.start - start : case.end - start]
                # The other cells of its row may rest on the citations that stood in this one.
                row = [c for _, c, _ in decided if c.kind == "cell" and not cited_labels(c.markdown)]
                shared = [
                    x for x in cited_labels(written) if any(x in c.labels and c.row == old.row for c in row)
                ]
                text, position = text + _markdown(case, judgment, shared), case.end - start
                claim.end = len(text)
                claims.append(claim)
        text += section.text[position:]
        heading = split_sections(text)[0].heading if section.heading and text else section.heading
        done = Section(heading=heading, text=text, claims=claims)
        done.checklist = list(dict.fromkeys(item for label in done.notes for item in notes[label].answers))
        return done

    draft.sections = [verified(start, s) if s.claims is None else s for start, s in draft.placed()]
    return VerifiedDraft(**dict(draft), unjudged=request.unjudged)


def _markdown(case: ClaimToJudge, judgment: Judgment, shared: Sequence[str]) -> str:
    """A claim gets the citations that the judge found for it, and keeps the `shared` ones. A heading gains none."""
    own, is_stated = cited_labels(case.markdown), judgment.verdict in ("supported", "computed")
    if case.kind == "heading":
        return case.markdown
    if judgment.used and (is_stated or (case.labels and judgment.verdict in SOUND)):
        own = case.rests_on(judgment)
    return (
        cite(case.markdown, [*own, *shared])
        if {*own, *shared} - {*cited_labels(case.markdown)}
        else case.markdown
    )
