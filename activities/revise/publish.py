"""The last part of a revision: the whole report again, with the limits that still hold."""

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.report.coverage import cited_documents, report_documents, with_all_answers
from longdive.activities.report.findings import Findings
from longdive.activities.report.publish import (
    PublishInput,
    checked_report,
    page_gaps,
    save_report,
    topic_gaps,
)
from longdive.activities.research.calculate import failed_calculations
from longdive.activities.revise.earlier import EarlierReport, newest_plan
from longdive.activities.revise.outcome import what_was_done
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.publish import table_documents
from longdive.core.i18n import phrase
from longdive.core.report.coverage import checklist_coverage
from longdive.core.report.sections import VerifiedDraft
from longdive.core.report.types import Coverage, ItemCoverage, Report
from longdive.core.research.types import Topic
from longdive.core.revise.earlier_limits import EarlierLimits
from longdive.core.revise.types import REVISION, Revision
from longdive.core.table.coverage import column_coverage


@run_activity
def publish_revision(ctx: RunContext, request: PublishInput) -> RunOutcome:
    """What could not be followed is said to whoever asked, and not in the report that they will hand on."""
    earlier, draft = EarlierReport(ctx), ctx.get(request.key, VerifiedDraft)
    items, cut = _checklist(ctx, earlier, draft)
    revision = ctx.get_or_create(REVISION, Revision, lambda: what_was_done(ctx, request, earlier, draft, cut))
    said = [
        *(revision.done or ["Nothing has changed."]),
        *(f"Not followed: {x}" for x in revision.not_followed),
    ]
    outcome = save_report(
        ctx, lambda: _report(ctx, request, earlier, draft, items, revision), lambda _: " ".join(said)
    )
    return outcome.model_copy(update={"status": "partial"}) if revision.not_followed else outcome


def _checklist(
    ctx: RunContext, earlier: EarlierReport, draft: VerifiedDraft
) -> tuple[list[ItemCoverage], list[str]]:
    """The items, and apart from them those that the revision has cut from the text though it has notes on them."""
    brief, notes = ctx.require_brief(), with_all_answers(ctx)
    before = {one.item: one for one in (earlier.run.coverage or Coverage()).checklist}
    noted = {item for note in Findings(ctx).allowed for item in note.answers}
    researched = {item for topic in ctx.all(Topic) for item in topic.items}
    grades = {item: one.status for item, one in before.items() if item not in researched}
    grades = {item: grade for item, grade in grades.items() if item in noted or not noted}
    checklist = [item for item in brief.checklist if item in before or item not in earlier.brief.checklist]
    items = checklist_coverage([] if brief.lists_rows else checklist, draft.sections, notes, grades)
    was, now = (
        {item for section in sections for label in section.notes for item in notes[label].answers}
        for sections in (earlier.sections, draft.sections)
    )
    cut = [one.item for one in items if one.item in (was & noted) - now]
    return [one for one in items if one.item not in cut], cut


def _report(
    ctx: RunContext,
    request: PublishInput,
    earlier: EarlierReport,
    draft: VerifiedDraft,
    items: list[ItemCoverage],
    revision: Revision,
) -> Report:
    brief, kept = ctx.require_brief(), EarlierLimits(earlier.run)
    language, texts = brief.language, {section.text for section in draft.sections}
    kept.remove_sections([section.heading for section in earlier.sections if section.text not in texts])
    kept.remove(newest_plan(ctx).settled if revision.done and not revision.not_followed else [])
    kept.update_items(items, language)

    gaps = [*topic_gaps(ctx, language), *failed_calculations(ctx, language, gaps=True)]
    gaps += page_gaps(ctx, language)
    limits = failed_calculations(ctx, language, gaps=False)
    documents, notes = (earlier.run.coverage or Coverage()).documents, ctx.store.notes.all(ctx.run_id)
    urls = {page.url for page in ctx.store.snapshots.on_demand(cited_documents(ctx, draft, notes)).values()}
    kept.remove_images_of({source.url for source in earlier.run.sources} - urls)
    if ctx.all(Topic) or (brief.limits, language) != (earlier.brief.limits, earlier.brief.language):
        covered = (
            table_documents(ctx, draft) if earlier.run.tabulates else report_documents(ctx, draft, notes)
        )
        kept.remove_documents()
        documents, gaps = covered.coverage.documents, [*gaps, *covered.gaps]
        limits += covered.limits
    else:  # Nothing was read, so what the earlier report says of its documents holds, even if they are gone.
        documents = [one.model_copy(update={"cited": one.url in urls}) for one in documents]

    why_digest = "digest_budget" if ctx.has_model("final_report") else "digest_no_model"
    notices = [phrase(language, why_digest)] if draft.digest else []
    draft = draft.model_copy(update={"unjudged": draft.unjudged or earlier.run.draft.unjudged})
    report = checked_report(ctx, request, draft, [*kept.gaps, *gaps], [*kept.limits, *limits], notices)
    checklist = [*column_coverage(report.table, language), *items]
    report.coverage = Coverage(checklist=checklist, documents=documents)
    return report
