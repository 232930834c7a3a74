"""A run's status and result, read from the store alone."""

from collections.abc import Sequence

from pydantic import BaseModel

from longdive.client.output_files.claims import load_report
from longdive.client.output_files.evaluation import eval_result
from longdive.client.output_files.solve import solve_result
from longdive.client.progress import Progress
from longdive.core.budget import caps
from longdive.core.control import SHARED_QUEUE
from longdive.core.evidence import Span
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.live_links import live_url
from longdive.core.report.types import Evidence, Surroundings
from longdive.core.research.types import PublishedReport
from longdive.core.revise.types import REVISION, Revision
from longdive.core.runs import Event, RunRecord, RunResult, RunStatus, RunSummary
from longdive.core.text.table_headers import headed_context
from longdive.store import Store
from longdive.store.families import family_of


class _Gaps(BaseModel):
    gaps: list[str] = []


class _PublishedGaps(BaseModel):
    report: _Gaps


def needs_user(run: RunRecord) -> bool:
    """Whether the run will stay as it is until someone acts."""
    goes_on = run.waiting_for == "checkpoint" and run.settings.checkpoint_timeout_seconds
    return run.status == "waiting" and not goes_on


def is_waiting_for_user(store: Store, run_id: str) -> bool:
    """Whether the run needs its user, and no command is on its way that could change that."""
    if not needs_user(store.runs.get(run_id)) or store.events.queued_commands(run_id):
        return False
    # A command may have been applied between those two reads. Its status is written before its receipt.
    return needs_user(store.runs.get(run_id))


def summaries(store: Store, runs: Sequence[RunRecord]) -> list[RunSummary]:
    usage = store.ledger.usage([run.id for run in runs])
    usage |= {run.id: store.ledger.usage_with_tasks(run.id) for run in runs if run.kind.has_tasks}
    queues = [run.task_queue for run in runs if run.status == "running"]
    served, full = store.runs.served(queues), store.lack_of_room() if queues else ""
    family = family_of(store.database, [run.id for run in runs])
    rows = [
        RunSummary(
            **run.model_dump(include=set(RunSummary.model_fields)),
            parent=run.parent_id if run.kind.inherits else None,
            instruction=run.setup.instruction,
            usage=usage[run.id],
        )
        for run in runs
    ]
    for run, row in zip(runs, rows, strict=True):
        if own := family.runs.get(run.id):  # It may have been deleted just now.
            row.earlier, row.children = own.earlier, family.children[run.id]
            row.newer_version = family.newer(run.id)
        if run.status == "running" and full:  # Its worker may be there, and unable to say so.
            row.status, row.waiting_for = "waiting", "disk"
            row.message = f"{full} The run goes on when there is room."
        elif run.status == "running" and run.task_queue not in served:
            fix = "longdive worker" if run.task_queue == SHARED_QUEUE else f"longdive resume {run.id}"
            row.status, row.waiting_for = "waiting", "worker"
            row.message = f"No worker is serving this run. Start one with `{fix}`."
    return rows


def status_of(store: Store, run_id: str, progress: Progress) -> RunStatus:
    run = store.runs.get(run_id)
    status = _without_events(store, run)
    progress.add_to(status, run, store)
    if published := store.records.part(run_id, "report", PublishedReport, _PublishedGaps):
        status.gaps = published.report.gaps
    return status


def _without_events(store: Store, run: RunRecord) -> RunStatus:
    return RunStatus(
        **dict(summaries(store, [run])[0]),
        models=run.setup.models,
        caps=caps(run.settings),
        output_dir=run.setup.output_dir,
    )


def result_of(store: Store, run_id: str, events: Sequence[Event] | None = None) -> RunResult:
    """`events` are all of the run's, if the caller has just read them."""
    run = store.runs.get(run_id)
    result = RunResult(**dict(_without_events(store, run)))
    Progress().add_to(result, run, store, events)
    if report := load_report(store, run_id):
        result.report, result.gaps = report.markdown, report.gaps
        result.sources, result.evidence, result.claims = report.sources, report.evidence, report.claims
        result.coverage, result.citations = report.coverage, report.citations
        result.table = report.table
        result.changes = store.records.get(run_id, "report", WhatChanged)
        result.revision = store.records.get(run_id, REVISION, Revision)
    if run.kind.has_tasks:
        return eval_result(store, result)
    return solve_result(store, run, result) if run.kind.solves else result


def sources_read(events: Sequence[Event]) -> int:
    return len({url for event in events if event.kind == "pages" for url in event.data["sources"]})


def surroundings_of(store: Store, evidence: Sequence[Evidence], chars: int) -> dict[str, Surroundings]:
    snapshots, found = store.snapshots.on_demand(item.snapshot_id for item in evidence), {}
    for item in evidence:
        snapshot, span = snapshots[item.snapshot_id], Span(item.start, item.end)
        before, after = map(str.strip, headed_context(snapshot, span, chars))
        link = live_url(snapshot, span)
        found[item.id] = Surroundings(before=before, quote=item.quote, after=after, live_url=link)
    return found


def image_of(store: Store, item: Evidence) -> bytes | None:
    """The very image that a model was shown, if the evidence is its reading of one."""
    return store.snapshots.original(item.snapshot_id) if item.read_by == "model" else None
