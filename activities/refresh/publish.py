"""The last part of a refresh: say what has changed, above the updated report."""

from collections.abc import Sequence

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.refresh.table_changes import TableChanges
from longdive.activities.report.coverage import refreshed_coverage
from longdive.activities.report.findings import Findings
from longdive.activities.report.publish import PublishInput, checked_report, save_report, topic_gaps
from longdive.activities.runtime.context import RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.table.publish import table_report
from longdive.core.evidence import Note, Snapshot
from longdive.core.i18n import phrase
from longdive.core.refresh.change_summary import with_changes
from longdive.core.refresh.changes import ChangedClaim, DeadLink, NewFinding, WhatChanged
from longdive.core.refresh.outdated_sections import find_changes
from longdive.core.refresh.types import EARLIER, EarlierRun, EarlierTable, RecheckedSources
from longdive.core.report.read_by import read_by
from longdive.core.report.sections import VerifiedDraft
from longdive.core.report.types import Report
from longdive.core.solve.input_notes import InputNotes
from longdive.core.table.coverage import column_coverage
from longdive.core.text.markdown import cited_labels
from longdive.core.text.sanitize import counted
from longdive.core.text.table_headers import table_header
from longdive.core.verification.types import FAILED


@run_activity
def publish_refresh(ctx: RunContext, request: PublishInput) -> RunOutcome:
    """`request.key` is empty for a table that has no summary."""
    earlier = ctx.get(EARLIER, EarlierRun)
    draft = ctx.get(request.key, VerifiedDraft) if request.key else VerifiedDraft()
    changes = ctx.get_or_create("report", WhatChanged, lambda: _changes(ctx, earlier, draft))
    of_table = [
        counted(len(changes.cells), "changed cell"),
        f"{counted(len(changes.rows_added), 'row')} added",
        f"{len(changes.rows_removed):,} removed",
    ]
    of_text = [
        counted(len({claim.text for claim in changes.claims}), "changed claim"),
        counted(len(changes.new_findings), "new finding"),
    ]
    counts = [
        *(of_table if ctx.require_brief().table else []),
        *([] if earlier.tabulates else of_text),
        counted(sum(link.gone for link in changes.dead_links), "dead link"),
    ]
    summary = f"{', '.join(counts)} since {earlier.run_id}."
    if changes.outcome == "nothing_read":
        summary = f"{phrase('en', changes.outcome)} {summary if changes.changed else ''}".rstrip()
    elif not changes.changed:
        extent = " in the sources that could be read" if changes.unreachable else ""
        summary = f"Nothing has changed since {earlier.run_id}{extent}."
    return save_report(ctx, lambda: _report(ctx, request, earlier, draft, changes), lambda _: summary)


def _changes(ctx: RunContext, earlier: EarlierRun, draft: VerifiedDraft) -> WhatChanged:
    reread, table = ctx.get(EARLIER, RecheckedSources), TableChanges(ctx)
    _add_claims_of_dead_links(ctx, earlier, reread.dead)
    return WhatChanged(
        earlier=earlier.run_id,
        since=earlier.created_at,
        # A summary says nothing that its table does not.
        claims=[] if earlier.tabulates else _changed_claims(ctx, earlier, reread),
        new_findings=[] if earlier.tabulates else _new_findings(ctx, earlier, reread, draft, table),
        cells=table.cells(),
        rows_added=[row.label for row in table.added],
        rows_removed=[row.label for row in table.removed],
        dead_links=reread.dead,
        skipped=reread.skipped,
        sources_read=reread.sources_read,
    )


def _changed_claims(ctx: RunContext, earlier: EarlierRun, reread: RecheckedSources) -> list[ChangedClaim]:
    was = ctx.store.snapshots.get(note.snapshot_id for note in earlier.notes)
    now = ctx.store.snapshots.get(note.snapshot_id for note in reread.notes.values())
    claims = {
        (item.claim.text, old.label): ChangedClaim(
            text=item.claim.text,
            support="changed" if new else "excluded" if old.snapshot_id in reread.excluded else "vanished",
            url=was[old.snapshot_id].url,
            old_quote=old.quote,
            new_quote=new.quote if new else None,
            old_table_header=table_header(was[old.snapshot_id], old.span),
            new_table_header=table_header(now[new.snapshot_id], new.span) if new else "",
            old_read_by=read_by(was[old.snapshot_id], old.span),
            new_read_by=read_by(now[new.snapshot_id], new.span) if new else "code",
        )
        for part in find_changes(earlier, reread)
        for item in part.outdated
        for old, new in item.quotes
        if old.label not in reread.broken_inputs  # It is the calculation's inputs that are named.
    }
    return list(claims.values())


def _new_findings(
    ctx: RunContext, earlier: EarlierRun, reread: RecheckedSources, draft: VerifiedDraft, table: TableChanges
) -> list[NewFinding]:
    findings, before = Findings(ctx), {claim.text for claim in earlier.draft.claims}
    news = {label: note for label, note in findings.by_label.items() if table.is_news(note, reread)}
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
        if (new := [news[label] for label in labels if label in news])
    }
    return list(fresh.values())


def _add_claims_of_dead_links(ctx: RunContext, earlier: EarlierRun, dead: Sequence[DeadLink]) -> None:
    was = ctx.store.snapshots.on_demand(note.snapshot_id for note in earlier.notes if dead)
    inputs, urls = InputNotes(earlier.notes), {id: page.url for id, page in was.items()}
    for link in dead:
        labels = {note.label for note in earlier.notes if urls[note.snapshot_id] == link.url}
        labels |= {n.label for n in earlier.notes if any(one.label in labels for one in inputs.behind([n]))}
        link.claims = list(
            dict.fromkeys(c.text for c in earlier.draft.claims if labels.intersection(c.evidence))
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
    unread = len(changes.unreachable)
    gaps = [phrase(language, "sources_unread", count=unread)] if unread else []
    draft = draft.model_copy(update={"title": earlier.draft.title})
    if earlier.tabulates:  # Its other gaps are worked out anew, but one more search does not complete a list.
        gaps += [gap for gap in earlier.gaps if gap == phrase(language, "rows_growing")]
        return with_changes(table_report(ctx, request, draft, gaps), changes)
    gaps = [*earlier.gaps, *topic_gaps(ctx, language), *gaps]
    if draft.incomplete:
        gaps.append(phrase(language, "outdated_removed"))
    notices = [phrase(language, "digest_no_model")] if draft.digest else []
    covered = refreshed_coverage(ctx, draft, earlier.coverage) if earlier.coverage else None
    report = checked_report(
        ctx, request, draft, [*gaps, *(covered.gaps if covered else [])], earlier.limits, notices
    )
    if covered:
        columns = column_coverage(report.table, language)
        names = {column.name for column in ctx.get(EARLIER, EarlierTable).table.columns} if columns else set()
        covered.coverage.checklist = [
            *columns,
            *(i for i in covered.coverage.checklist if i.item not in names),
        ]
        report.coverage = covered.coverage
    return with_changes(report, changes)
