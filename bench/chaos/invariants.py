"""What must hold of a run, whatever was done to it. The store is held against the model's and the user's records."""

import math
import re
from bisect import bisect
from collections import Counter
from typing import NamedTuple

from temporalio.client import WorkflowExecutionStatus

from bench.chaos.faults import TERMINATED
from longdive.adapters.temporal.executions import newest_execution
from longdive.client.status import result_of
from longdive.core.command_log import receipts

MOST_SENDS = 5
_ROUNDING_USD = 1e-5


class Workflow(NamedTuple):
    """A run's last one."""

    outcome: str  # What it returned, or else Temporal's word for it, or `lost`.
    was_cut: bool  # A fault ended it as the run ended, so it could say nothing more.
    open_children: list


async def last_workflow(temporal, run_id, was_wiped):
    if not (execution := await newest_execution(temporal, run_id)):
        return Workflow("lost", was_wiped, [])
    handle, outcome = temporal.get_workflow_handle(run_id, run_id=execution.run_id), execution.status.name
    was_cut = False
    if execution.status == WorkflowExecutionStatus.COMPLETED:
        outcome = await handle.result()
    elif execution.status == WorkflowExecutionStatus.TERMINATED:
        last = (await handle.fetch_history()).events[-1]
        was_cut = TERMINATED in last.workflow_execution_terminated_event_attributes.reason
    children = temporal.list_workflows(f"WorkflowId STARTS_WITH '{run_id}/' AND ExecutionStatus = 'Running'")
    listed = [await newest_execution(temporal, child.id) async for child in children]  # The list lags.
    return Workflow(outcome, was_cut, [child.id for child in listed if child and not child.close_time])


def violations(store, subject, bill, workflow):
    """As (invariant, detail) pairs. `bill` is what the model's server charged for the run."""
    result, events = result_of(store, subject.id), store.events.after(subject.id)
    checks = {
        "no run lost": _report(store, subject, result, events),
        "no command lost": _commands(subject, result, events, workflow),
        "no cap passed": _caps(subject, bill),
        "no spend hidden": _usage(result.usage, bill),
        "no call paid again": _payments(store, subject, bill),
        "no prompt billed over 5 times": _sends(events, bill),
        "no row doubled": _rows(store, subject, result, events),
        "Temporal agrees": _outcome(result, workflow),
    }
    return [(name, f"{subject.id}: {detail}") for name, details in checks.items() for detail in details]


def _reached_cap(subject, result, events):
    said = [result.message, *(event.text for event in events if event.kind in ("warning", "cause"))]
    return subject.met_cap or any(cap in text for cap in subject.caps for text in said)


def _report(store, subject, result, events):
    is_capped = _reached_cap(subject, result, events)
    if result.status == "no_evidence" and is_capped:
        return
    if result.status not in ("complete", "partial") or not result.report:
        yield f"it is {result.status}. {result.message}"
        return
    if not is_capped:
        if result.status == "partial":
            yield f"it has gaps, though every fault passed: {result.gaps}. {result.message}"
        if result.table and not all(row.filled for row in result.table.rows):
            yield "a row of its table is not filled"
    if subject.kind == "table" and not (result.table and result.table.rows):
        yield "it has no table"
    cited = {int(number) for number in re.findall(r"\[(\d+)\]", result.report)}
    if not result.evidence or cited != {source.n for source in result.sources}:
        yield f"it cites {sorted(cited)} of {len(result.sources)} sources"
    snapshots = store.snapshots.get(item.snapshot_id for item in result.evidence)
    for item in result.evidence:
        if item.quote.split() != snapshots[item.snapshot_id].text[item.start : item.end].split():
            yield f"the quote {item.id} is not in its source"


def _commands(subject, result, events, workflow):
    """The scripted model adds each steer to the brief. A command may be refused, but only by the workflow's word."""
    settled = {id: receipt.outcome for id, (receipt, _) in receipts(events).items()}
    # A revision that cannot pay for planning a steer says so.
    is_capped = result.revision and _reached_cap(subject, result, events)
    left_undone = " ".join(result.revision.not_followed) if is_capped else ""
    for receipt in subject.receipts:
        outcome = settled.get(receipt.id, "forgotten")
        allowed = {
            "applied": ["applied"],
            "refused": ["refused", "queued"],
            "queued": ["applied", "refused", *(["queued"] if workflow.was_cut else [])],
        }
        if outcome not in allowed[receipt.outcome]:
            yield f"{receipt.id} was {receipt.outcome}, and is now {outcome}"
        elif receipt.text and receipt.text in left_undone:
            continue
        elif receipt.name == "steer" and (result.brief or "").count(receipt.text) != (outcome == "applied"):
            yield f"{receipt.id} was {outcome}, and the brief is {result.brief!r}"


def _totals(bill):
    return {"max_tokens": sum(one.tokens for one in bill), "max_cost": sum(one.cost_usd for one in bill)}


def _caps(subject, bill):
    for caps, until in [*subject.outgrown, (subject.caps, math.inf)]:
        billed = _totals([one for one in bill if one.at < until])
        yield from (
            f"the model billed {billed[n]:g} of {n} {cap:g}" for n, cap in caps.items() if billed[n] > cap
        )


def _usage(usage, bill):
    tokens, cost = _totals(bill).values()
    if (shown := usage.input_tokens + usage.output_tokens) < tokens or usage.cost_usd + _ROUNDING_USD < cost:
        yield f"`status` shows {shown:,} tokens and ${usage.cost_usd:.4f} of {tokens:,} and ${cost:.4f} billed"


def _payments(store, subject, bill):
    attempts, saved = store.ledger.attempts(subject.id), {}
    for attempt in attempts:
        if attempt.state == "answered":
            saved[attempt.key] = min(attempt.ended_at, saved.get(attempt.key, attempt.ended_at))
    for attempt in attempts:
        if attempt.started_at > saved.get(attempt.key, attempt.started_at):
            yield f"{attempt.key} was sent again after its reply was saved"
    booked = [one for one in attempts if one.is_model_call and one.state not in ("rejected", "errored")]
    if len(bill) > len(booked):
        yield f"the model billed {len(bill)} calls, and the ledger has {len(booked)}"


def _sends(events, bill):
    """The count begins again at a resume, and under a new brief. The probe of a few tokens is no prompt of the run."""
    starts = sorted(event.at.timestamp() for event in events if event.kind in ("resumed", "brief"))
    for (kind, *_), count in Counter((one.kind, one.prompt, bisect(starts, one.at)) for one in bill).items():
        if count > MOST_SENDS and kind != "other":
            yield f"one `{kind}` prompt was billed {count} times"


def _rows(store, subject, result, events):
    if [event.number for event in events] != list(range(1, len(events) + 1)):
        yield "its events are not numbered 1, 2, 3"
    once = ("started", "topic", "step", "topic_ended")
    rows = [(event.kind, event.topic_id, event.data.get("step")) for event in events if event.kind in once]
    plans = [event for event in events if event.kind == "plan" and subject.kind in ("deep", "thorough")]
    rows += [("plan",) for _ in plans]
    rows += [("ended",) for event in events if event.kind == "ended"][len(subject.outgrown) :]
    rows += [("steer", event.data["steer_id"]) for event in events if event.kind == "brief"]
    notes = store.notes.all(subject.id).values()
    rows += [("note", note.topic_id, note.snapshot_id, note.span, note.point) for note in notes]
    rows += [("row", row.label) for row in (result.table.rows if result.table else [])]
    for row, count in Counter(rows).items():
        if count > 1:
            yield f"{row} is there {count} times"


def _outcome(result, workflow):
    if not result.finished:
        return
    if (
        workflow.outcome != ("FAILED" if result.status == "failed" else result.status)
        and not workflow.was_cut
    ):
        yield f"it is {result.status}, and its workflow is {workflow.outcome}"
    if workflow.open_children:
        yield f"it has ended, and {', '.join(workflow.open_children)} still run"
