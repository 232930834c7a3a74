"""Decides which sections a refresh rewrites: those whose evidence has changed, or that have news."""

from collections.abc import Sequence

from longdive.activities.llm.calls import fits
from longdive.activities.refresh.table_changes import TableChanges
from longdive.activities.report.findings import Findings
from longdive.activities.report.plan_draft import plan_whole_report
from longdive.activities.report.quote_instead import plan_digest
from longdive.activities.report.write import DraftInput, prompt_for, save_plan
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.verification.judge import split_to_fit
from longdive.core.refresh.outdated_sections import SectionChanges, find_changes
from longdive.core.refresh.types import EARLIER, EarlierRun, RecheckedSources
from longdive.core.report.sections import Assignment, ReportDraft, WritingPlan
from longdive.core.text.markdown import cited_labels
from longdive.core.text.sanitize import counted
from longdive.core.text.table_headers import headed
from longdive.core.text.words import estimate_tokens

_TOKENS_A_NEW_NOTE = 80


class PlanUpdateInput(DraftInput):
    whole: bool = False  # Write all of it anew, since a steer can be about any part of the text.


@run_activity
def plan_update(ctx: RunContext, request: PlanUpdateInput) -> list[int] | None:
    """Returns the wave of each call that it takes. It takes none if nothing is outdated and nothing new."""
    return save_plan(ctx, request.key, lambda: _plan(ctx, request.whole))


def _plan(ctx: RunContext, whole: bool) -> WritingPlan:
    earlier, reread, findings = (
        ctx.get(EARLIER, EarlierRun),
        ctx.get(EARLIER, RecheckedSources),
        Findings(ctx),
    )
    table = TableChanges(ctx)
    found = find_changes(earlier, reread, [note for note in findings.notes if table.is_news(note, reread)])
    due, digest = [changes for changes in found if changes.outdated or changes.news], earlier.draft.digest
    if due and digest:
        return plan_digest(ctx, findings, ctx.run.question, list(findings.by_label.values()))
    if whole and not digest:
        return plan_whole_report(ctx, findings)

    base = ReportDraft(sections=[changes.without_outdated() for changes in found], digest=digest)
    if not (due and ctx.has_model("final_report")):
        base.incomplete = bool(due)
        return WritingPlan(base=base, base_suffices=True)

    def has_room(group: Sequence[SectionChanges]) -> bool:
        return len(group) == 1 or fits(ctx, prompt_for(ctx, findings, _assignment(ctx, group)))

    opening = [changes for changes in found[:1] if not changes.section.heading and changes not in due]
    assignments = [
        _assignment(ctx, group) for group in split_to_fit([*opening, *due], has_room) if group != opening
    ]
    assignments[0].progress = f"Updating {counted(len(due), 'section')}"
    return WritingPlan(base=base, assignments=assignments, base_suffices=True)


def _assignment(ctx: RunContext, group: Sequence[SectionChanges]) -> Assignment:
    shown = "\n\n".join(changes.without_vanished() for changes in group)
    quotes = [pair for changes in group for item in changes.outdated for pair in item.quotes]
    added = [note.label for changes in group for note in changes.news]
    news = [*(new.label for _, new in quotes if new), *added]
    was = ctx.store.snapshots.get(old.snapshot_id for old, _ in quotes)
    old_quotes = {old.label: headed(was[old.snapshot_id], old.span, old.quote) for old, _ in quotes}
    findings = [
        {
            "heading": changes.section.heading,
            "outdated": [
                (claim.text, [(old_quotes[old.label], new and new.label) for old, new in pairs])
                for claim, pairs in changes.outdated
            ],
            "news": [note.label for note in changes.news],
        }
        for changes in group
    ]
    return Assignment(
        template="update",
        places=[changes.place for changes in group],
        notes=list(dict.fromkeys([*news, *cited_labels(shown)])),
        output_tokens=int(estimate_tokens(shown) * 1.3) + _TOKENS_A_NEW_NOTE * len(added) + 300,
        values={"report": shown, "parts": findings},
        required=[changes.place for changes in group if changes.outdated and changes.without_outdated().text],
        news=news,
    )
