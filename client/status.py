"""A run's status and result, read from the store alone."""

from collections.abc import Sequence

from longdive.client.output_files.claims import load_report
from longdive.client.output_files.evaluation import eval_result
from longdive.client.output_files.solve import solve_result
from longdive.core.budget import caps
from longdive.core.command_log import receipts
from longdive.core.control import SHARED_QUEUE
from longdive.core.evidence import Span
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.types import Evidence, Surroundings
from longdive.core.runs import Event, ResearcherProgress, RunRecord, RunResult, RunStatus, RunSummary, Steer
from longdive.core.table.progress import RowCounter
from longdive.core.text.table_headers import headed_context
from longdive.store import Store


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
    served = store.runs.served([run.task_queue for run in runs if run.status == "running"])
    rows = [
        RunSummary(**run.model_dump(include=set(RunSummary.model_fields)), usage=usage[run.id])
        for run in runs
    ]
    for run, row in zip(runs, rows, strict=True):
        if run.status == "running" and run.task_queue not in served:
            fix = "longdive worker" if run.task_queue == SHARED_QUEUE else f"longdive resume {run.id}"
            row.status, row.waiting_for = "waiting", "worker"
            row.message = f"No worker is serving this run. Start one with `{fix}`."
    return rows


def status_of(store: Store, run_id: str) -> RunStatus:
    return RunStatus.model_validate(dict(result_of(store, run_id)))


def result_of(store: Store, run_id: str, events: Sequence[Event] | None = None) -> RunResult:
    """`events` are all of the run's, if the caller has just read them."""
    run = store.runs.get(run_id)
    events = store.events.after(run_id) if events is None else events
    result = RunResult(
        **dict(summaries(store, [run])[0]),
        models=run.setup.models,
        caps=caps(run.settings),
        output_dir=run.setup.output_dir,
        brief=next((event.data["brief"] for event in reversed(events) if "brief" in event.data), None),
        researchers=_researchers(events, finished=run.finished),
        rows=RowCounter(events).count,
        sources_read=sources_read(events),
    )
    _add_steering(result, events)
    if report := load_report(store, run_id):
        result.report, result.gaps = report.markdown, report.gaps
        result.sources, result.evidence, result.claims = report.sources, report.evidence, report.claims
        result.coverage, result.citations = report.coverage, report.citations
        result.table = report.table
        result.changes = store.records.get(run_id, "report", WhatChanged)
    if run.kind.has_tasks:
        return eval_result(store, result)
    return solve_result(store, run, result) if run.kind.solves else result


def sources_read(events: Sequence[Event]) -> int:
    return len({url for event in events if event.kind == "pages" for url in event.data["sources"]})


def surroundings_of(store: Store, evidence: Sequence[Evidence], chars: int) -> dict[str, Surroundings]:
    snapshots, found = store.snapshots.get(item.snapshot_id for item in evidence), {}
    for item in evidence:
        before, after = headed_context(snapshots[item.snapshot_id], Span(item.start, item.end), chars)
        found[item.id] = Surroundings(before=before.strip(), quote=item.quote, after=after.strip())
    return found


def image_of(store: Store, item: Evidence) -> bytes | None:
    """The very image that a model was shown, if the evidence is its reading of one."""
    return store.snapshots.original(item.snapshot_id) if item.read_by == "model" else None


def _researchers(events: Sequence[Event], *, finished: bool) -> list[ResearcherProgress]:
    found: dict[str, ResearcherProgress] = {}
    for event in events:
        named = (
            {event.topic_id: event.data["title"]} if "title" in event.data else event.data.get("topics", {})
        )
        for id, title in named.items():
            found.setdefault(id, ResearcherProgress(topic_id=id, title=title))
        if not (researcher := found.get(event.topic_id)):
            continue
        researcher.last = event.text
        match event.kind:
            case "topic":
                researcher.state = "running"
            case "search" if event.data["query"] not in researcher.queries:
                researcher.queries.append(event.data["query"])
            case "pages":
                researcher.sources_read += len(event.data["sources"])
            case "step":
                researcher.steps, researcher.notes = (
                    event.data["step"],
                    researcher.notes + event.data["notes"],
                )
            case "topic_ended":
                researcher.state = event.data["ending"]
    for researcher in found.values():
        if finished and researcher.state in ("queued", "running"):
            researcher.state = "unfinished"
    return list(found.values())


def _add_steering(status: RunStatus, events: Sequence[Event]) -> None:
    revisions = {event.data["steer_id"]: event.data for event in events if event.kind == "brief"}
    for receipt, first in receipts(events, finished=status.finished).values():
        if receipt.outcome == "refused":
            status.steering_warnings.append(receipt.event().text)
        elif receipt.name not in ("resume", "command"):
            status.steering_last_command = receipt.name
        if receipt.name == "steer" and receipt.outcome != "refused" and first.at:
            revision = revisions.get(receipt.id, {})
            before, after = revision.get("before"), revision.get("brief")
            steer = Steer(
                id=receipt.id, text=receipt.text, at=first.at, brief_before=before, brief_after=after
            )
            status.steering_history.append(steer)
