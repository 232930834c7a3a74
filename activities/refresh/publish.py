"""The last part of a refresh: say what has changed, above the updated report."""

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.report.coverage import refreshed_coverage
from longdive.activities.report.findings import Findings
from longdive.activities.report.publish import PublishInput, checked_report, save_report, topic_gaps
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.core.evidence import Note, Snapshot
from longdive.core.i18n import phrase
from longdive.core.refresh.change_summary import with_changes
from longdive.core.refresh.changes import ChangedClaim, NewFinding, WhatChanged
from longdive.core.refresh.outdated_sections import find_changes
from longdive.core.refresh.types import EARLIER, EarlierRun, RecheckedSources
from longdive.core.report.read_by import read_by
from longdive.core.report.sections import VerifiedDraft
from longdive.core.report.types import Report
from longdive.core.solve.input_notes import InputNotes
from longdive.core.text.markdown import cited_labels
from longdive.core.text.sanitize import counted
from longdive.core.text.table_headers import table_header
from longdive.core.verification.types import FAILED


@run_activity
def publish_refresh(ctx: RunContext, request: PublishInput) -> RunOutcome:
    earlier, draft = ctx.get(EARLIER, EarlierRun), ctx.get(request.key, VerifiedDraft)
    changes = ctx.get_or_create("report", WhatChanged, lambda: _changes(ctx, earlier, draft))
    counts = [
        counted(len({claim.text for claim in changes.claims}), "changed claim"),
        counted(len(changes.new_findings), "new finding"),
        counted(len(changes.dead_links), "dead link"),
    ]
    summary = f"{', '.join(counts) if changes.changed else 'Nothing has changed'} since {earlier.run_id}."
    return save_report(ctx, lambda: _report(ctx, request, earlier, draft, changes), lambda _: summary)


def _changes(ctx: RunContext, earlier: EarlierRun, draft: VerifiedDraft) -> WhatChanged:
    reread, findings = ctx.get(EARLIER, RecheckedSources), Findings(ctx)
    was = ctx.store.snapshots.get(note.snapshot_id for note in earlier.notes)
    claims = {
        (item.claim.text, old.label): ChangedClaim(
            text=item.claim.text,
            support="changed" if new else "excluded" if old.snapshot_id in reread.excluded else "vanished",
            url=was[old.snapshot_id].url,
            old_quote=old.quote,
            new_quote=new.quote if new else None,
            old_table_header=table_header(was[old.snapshot_id], old.span),
            new_table_header=table_header(findings.snapshots[new.snapshot_id], new.span) if new else "",
            old_read_by=read_by(was[old.snapshot_id], old.span),
            new_read_by=read_by(findings.snapshots[new.snapshot_id], new.span) if new else "code",
        )
        for part in find_changes(earlier, reread)
        for item in part.outdated
        for old, new in item.quotes
        if old.label not in reread.broken_inputs  # It is the calculation's inputs that are named.
    }
    before = {claim.text for claim in earlier.draft.claims}
    said = [(c.text, c.evidence) for c in draft.claims if c.verdict not in FAILED and c.text not in before]
    if draft.incomplete:  # They did not all reach the text, so this list is the only place for them.
        in_text = set(cited_labels(draft.body))
        said += [
            (e.point_alone, [e.note.label])
            for e in findings.with_context(findings.notes)
            if e.note.label not in in_text
        ]
    fresh = {
        text: _finding(text, new[0], findings.snapshots[new[0].snapshot_id])
        for text, labels in said
        if (new := [findings.by_label[label] for label in labels if label not in reread.notes])
    }
    inputs = InputNotes(earlier.notes)
    for link in reread.dead:
        labels = {note.label for note in earlier.notes if was[note.snapshot_id].url == link.url}
        labels |= {n.label for n in earlier.notes if any(one.label in labels for one in inputs.behind([n]))}
        link.claims = list(
            dict.fromkeys(c.text for c in earlier.draft.claims if labels.intersection(c.evidence))
        )
    return WhatChanged(
        earlier=earlier.run_id,
        since=earlier.created_at,
        claims=list(claims.values()),
        new_findings=list(fresh.values()),
        dead_links=reread.dead,
        skipped=reread.skipped,
    )


def _finding(text: str, note: Note, snapshot: Snapshot) -> NewFinding:
    return NewFinding(
        text=text,
        url=snapshot.url,
        quote=note.quote,
        table_header=table_header(snapshot, note.span),
        read_by=read_by(snapshot, note.span),
    )


def _report(
    ctx: RunContext, request: PublishInput, earlier: EarlierRun, draft: VerifiedDraft, changes: WhatChanged
) -> Report:
    language = ctx.require_brief().language
    gaps = [*earlier.gaps, *topic_gaps(ctx, language)]
    if unread := sum(not link.gone for link in changes.dead_links):
        gaps.append(phrase(language, "sources_unread", count=unread))
    if draft.incomplete:
        gaps.append(phrase(language, "outdated_removed"))
    notices = [phrase(language, "digest_no_model")] if draft.digest else []
    draft = draft.model_copy(update={"title": earlier.draft.title})
    covered = refreshed_coverage(ctx, draft, earlier.coverage) if earlier.coverage else None
    report = checked_report(
        ctx, request, draft, [*gaps, *(covered.gaps if covered else [])], earlier.limits, notices
    )
    report.coverage = covered.coverage if covered else None
    return with_changes(report, changes)
