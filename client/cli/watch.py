"""Follows a run, prints its result and gives its exit code."""

import asyncio
import math
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from longdive.client.cli.format import closing_lines, event_line, items_answered, stage_line
from longdive.client.cli.invocation import Invocation
from longdive.client.cli.streams import can_converse, can_draw, emit, emit_json, is_terminal
from longdive.core.errors import TransientError
from longdive.core.text.sanitize import one_line

if TYPE_CHECKING:
    from longdive.client import Run
    from longdive.core.runs import RunResult

_CODES = {"complete": 0, "failed": 1, "cancelled": 1, "partial": 3, "no_evidence": 4}
WAITING = 5
_DETACH_SECONDS = 20
_NO_WORKER_SECONDS = 4  # A worker that is just starting gets this long.
_FIRST_SUMMARY_SECONDS, _SUMMARY_SECONDS = 10, 30


def exit_code(result: "RunResult") -> int:
    return _CODES.get(result.status, WAITING)


def unattended(call: Invocation, detach: bool) -> dict[str, Any]:
    """The settings for a new run that nobody is there to answer."""
    outright = "allow_clarification" in call.config.settings.model_fields_set
    return {} if outright or detach or is_terminal(sys.stdin) else {"allow_clarification": False}


async def events_so_far(call: Invocation, run_id: str | None) -> int:
    """For `after`, so that going on with a run does not print its past again. 0 if there is no such run."""
    if not (run_id and (run := await call.client._by_whole_id(run_id))):
        return 0
    return max([event.number async for event in run.events(follow=False)], default=0)


async def watch_run(
    call: Invocation, run: "Run", *, detach: bool = False, after: int = 0, serving: bool = True
) -> int:
    """Shows the run's progress until it ends or waits, then its result.

    `serving` is False for a run that this command did not start or resume.
    """
    serving = serving and not detach and not call.config.team
    call.log_path = run.log_path
    call.farewell = (
        f"Interrupted. Nothing is lost: go on with `longdive resume {run.id}`."
        if serving
        else f"Left the run as it is. Follow it with `longdive watch {run.id}`."
    )
    if detach:
        return await _leave_to_worker(call, run)
    if can_converse():
        from longdive.client.cli.live_view import LiveView

        await LiveView(call, run, serving=serving).follow(after)
    else:
        await _follow_in_lines(call, run, after, serving)
    result = await run.result(wait=False)
    print_result(call, result)
    return exit_code(result)


def print_result(call: Invocation, result: "RunResult", *, or_draft: bool = False) -> None:
    text = result.draft.markdown if or_draft and result.draft else result.report
    if call.as_json:
        emit_json(result)
    elif text and can_draw(sys.stdout):
        from longdive.client.cli.report_view import print_markdown

        print_markdown(text)
    elif text:
        emit(text)
    call.say("\n".join(closing_lines(result)))


async def _leave_to_worker(call: Invocation, run: "Run") -> int:
    deadline = time.monotonic() + (_NO_WORKER_SECONDS if call.config.team else _DETACH_SECONDS)
    while True:
        queued = await run.has_queued_commands()
        result = await run.result(wait=False)
        taken = result.finished or not (queued or result.waiting_for == "worker")
        if taken or time.monotonic() > deadline:
            break
        await asyncio.sleep(0.1)
    call.show(result, run.id)
    call.say(result.message or f"Follow it with `longdive watch {run.id}`.")
    return 0


async def _follow_in_lines(call: Invocation, run: "Run", after: int, serving: bool) -> None:
    from longdive.core.table.progress import RowCounter, is_of_a_row

    async def print_events() -> None:
        held = None  # The closing lines say why a run waits, so the wait is printed here only if it passes.
        rows = RowCounter()
        async for event in run.events():
            rows.add(event)
            if event.number <= after:
                continue
            if event.kind == "row" and (count := rows.count):
                event.text = f"[{count.done:,}/{count.total:,}] {one_line(event.text)}"
            # A row's own steps would be thousands of lines. It has one when it is done.
            is_minor = event.detail or (
                is_of_a_row(event.topic_id) and event.kind not in ("warning", "retry")
            )
            if event.kind == "ended" or (is_minor and not call.verbose):
                continue
            if event.kind == "waiting" and not (await run.settings()).checkpoint_timeout_seconds:
                held = event
                continue
            if held and event.kind == "resumed":
                call.say(event_line(held))
                held = None
            call.say(event_line(event))

    tasks = [asyncio.create_task(print_events()), asyncio.create_task(_say_how_far(call, run))]
    if not serving:
        tasks.append(asyncio.create_task(_notice_no_worker(call, run)))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()


async def _say_how_far(call: Invocation, run: "Run") -> None:
    """A line now and then, if there is something new in it."""
    said, seconds = "", _FIRST_SUMMARY_SECONDS
    while True:
        await asyncio.sleep(seconds)
        with suppress(TransientError):
            status = await run.status()
            line = "; ".join([stage_line(status), *([items_answered(status)] if status.checklist else [])])
            if status.status == "running" and status.stage and said != (said := line):
                call.say(f"{line}.")
        seconds = min(2 * seconds, _SUMMARY_SECONDS)


async def _notice_no_worker(call: Invocation, run: "Run") -> None:
    """Returns when only the user can give the run a worker. A team's may be back at any moment.

    While a disk is full, nobody can tell whether it has one.
    """
    since, full = None, False
    while True:
        await asyncio.sleep(0.5)
        try:
            queued, status = await run.has_queued_commands(), await run.status()
        except TransientError:
            continue
        was_full, full = full, status.waiting_for == "disk"
        if full and not was_full:
            call.say(status.message)
        if full or (status.waiting_for != "worker" and not (queued and status.status == "waiting")):
            since = None
        elif since is None:
            since = time.monotonic()
        elif time.monotonic() - since > (_DETACH_SECONDS if queued else _NO_WORKER_SECONDS):
            if not call.config.team:
                return
            call.say(f"{status.message} Waiting for a worker.")
            since = math.inf
