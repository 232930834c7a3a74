"""A key, an account or an address belongs to one worker, so a run waits for its user only when it fails on all."""

import os
import socket
from contextlib import suppress

from longdive.activities.runtime.context import RunContext
from longdive.core.control import SHARED_QUEUE
from longdive.core.errors import LongdiveError, UserActionRequired

_OF_A_WORKER = ("key", "credit", "model", "setup")


def unless_handed_back(ctx: RunContext, error: LongdiveError) -> LongdiveError | None:
    """The error, with the names of the workers that have met it. None while a live one has not, and may do the step.

    The run's events say who has, since it last went on after a wait. So a worker gets another try at each `resume`.
    """
    if isinstance(error, UserActionRequired) and error.need in _OF_A_WORKER:
        with suppress(LongdiveError):  # The store itself may be what has failed.
            return _among_workers(ctx, error)
    return error


def _among_workers(ctx: RunContext, error: UserActionRequired) -> LongdiveError | None:
    own_id, name = ctx.services.worker_id, f"{socket.gethostname()} (process {os.getpid()})"
    if ctx.store.runs.get(ctx.run_id).task_queue != SHARED_QUEUE:
        return error
    others = ctx.store.runs.workers_of(SHARED_QUEUE) - {own_id}
    if not (others or ctx.services.config.team):
        return error
    cause, since, failed = f"{error.need}/{ctx.service}", 0, dict[str, str]()
    for event in ctx.store.events.after(ctx.run_id, kinds=["resumed", "warning"]):
        if event.kind == "resumed":
            since, failed = event.number, {}
        elif event.data.get("handed_back") == cause:
            failed[event.data["worker_id"]] = event.data["worker"]
    if others <= failed.keys():
        names = [*(failed[id] for id in failed if id in others), name]
        where = f"worker {name}" if len(names) == 1 else f"workers {', '.join(names)}"
        return UserActionRequired(f"On the {where}: {error}", need=error.need)
    if own_id not in failed:
        text = f"On the worker {name}: {error} It leaves such steps to the other workers."
        ctx.emit(
            f"{own_id}/{since}/{cause}", "warning", text, handed_back=cause, worker_id=own_id, worker=name
        )
    return None
