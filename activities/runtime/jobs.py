"""Runs a blocking function as a Temporal activity that heartbeats, is joined by retries, and fails by kind."""

import asyncio
import concurrent.futures
import contextvars
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from longdive.activities.runtime.context import ActivityInput, RunContext, Services
from longdive.activities.runtime.definition import RunActivity
from longdive.activities.runtime.hand_back import unless_handed_back
from longdive.adapters.documents.parsing import parse_progress
from longdive.adapters.logs import current_run
from longdive.core.errors import (
    BudgetSpent,
    InternalError,
    LimitChanged,
    LongdiveError,
    OutOfTime,
    RunNotFound,
    RunOver,
    RunPaused,
    TransientError,
    UserActionRequired,
)
from longdive.core.heartbeat import current_heartbeat
from longdive.core.text.sanitize import one_line

_LONGEST_RETRY_DELAY_SECONDS = 10  # A longer wait is left to the workflow, where a signal can end it.
_BENIGN = ApplicationErrorCategory.BENIGN  # Expected, so the SDK logs no traceback.
_LOOK_SECONDS = 0.5
_HANGS = 2  # Of one step, after which the run waits.


@dataclass
class _Job:
    ctx: RunContext
    result: "asyncio.Future[Any]"


class Jobs:
    """The activities that are running in this process.

    A job outlives the attempt that began it. When Temporal gives that attempt up, after a laptop's sleep say,
    the next one joins the job, so its model call is not paid for again.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._running: dict[tuple[str, str], _Job] = {}

    def definitions(
        self, activities: Sequence[RunActivity[Any, Any]]
    ) -> list[Callable[[Any], Awaitable[Any]]]:
        """What a Temporal worker takes. It refuses two of one name."""
        return [self._define(item) for item in activities]

    @property
    def run_ids(self) -> set[str]:
        return {job.ctx.run_id for job in self._running.values()}

    def cancel(self, run_ids: Collection[str]) -> None:
        for job in self._running.values():
            if job.ctx.run_id in run_ids:
                job.ctx.cancel()

    async def drain(self, seconds: float | None) -> None:
        """Lets the calls in flight finish, starts no more, and cancels what is left after `seconds`.

        With no limit it still ends: a call that falls silent times out, and a step that hangs is given up.
        """
        self._services.draining = True
        try:
            if self._running:
                await asyncio.wait([job.result for job in self._running.values()], timeout=seconds)
        finally:
            self.cancel(self.run_ids)

    async def aclose(self) -> None:
        await asyncio.gather(*(job.result for job in self._running.values()), return_exceptions=True)

    def _define(self, item: RunActivity[Any, Any]) -> Callable[[Any], Awaitable[Any]]:
        async def attempt(request: Any) -> Any:
            job = self._join(item, request)
            try:
                while not (await asyncio.wait([job.result], timeout=_LOOK_SECONDS))[0]:
                    activity.heartbeat()
            except asyncio.CancelledError:
                if (details := activity.cancellation_details()) and details.cancel_requested:
                    job.ctx.cancel()
                    raise
                # The job goes on for the next attempt. Raising the cancellation would print a traceback.
                raise _worker_stopping() from None
            return job.result.result()

        attempt.__annotations__ = {"request": item.request_type, "return": item.result_type}
        return activity.defn(name=item.name)(attempt)

    def _join(self, item: RunActivity[Any, Any], request: ActivityInput) -> _Job:
        if self._services.draining:
            raise _worker_stopping()
        key = item.name, request.model_dump_json(exclude={"until"})
        if key not in self._running:
            ctx = RunContext(self._services, request)
            result = asyncio.create_task(_run_unless_hung(item, ctx, request))
            self._running[key] = _Job(ctx, result)
            # Looking at the exception keeps asyncio quiet when no attempt is left to see it.
            result.add_done_callback(
                lambda _: self._running.pop(key).result.cancelled() or result.exception()
            )
        return self._running[key]


async def _run_unless_hung(item: RunActivity[Any, Any], ctx: RunContext, request: ActivityInput) -> Any:
    """No thread can be ended from outside, so one that hangs is left behind. As a daemon, it lets the process exit."""

    def work() -> None:
        try:
            outcome.set_result(context.run(_run, item, ctx, request))
        except BaseException as error:
            outcome.set_exception(error)

    outcome, context = concurrent.futures.Future[Any](), contextvars.copy_context()
    outcome.set_running_or_notify_cancel()
    result, quiet = asyncio.wrap_future(outcome), 0.0
    limit = ctx.services.config.deployment.stall_seconds
    threading.Thread(target=work, name=item.name, daemon=True).start()
    while not (await asyncio.wait([result], timeout=_LOOK_SECONDS))[0]:
        # Counted in looks, so that the time in which the whole process was suspended is no hang.
        if (quiet := max(0, min(quiet + _LOOK_SECONDS, ctx.heartbeat.quiet_seconds))) >= limit:
            ctx.cancel()
            result.cancel()
            message = (
                f"The step {item.name} showed no progress for {limit:g} s. "
                "If it needs longer, raise LONGDIVE_STALL_SECONDS."
            )
            context.copy().run(ctx.services.log.error, "%s", message)
            raise await asyncio.to_thread(_explained, ctx, InternalError(message, tries=_HANGS))
    return result.result()


def _run(item: RunActivity[Any, Any], ctx: RunContext, request: ActivityInput) -> Any:
    current_run.set(request.run_id)
    current_heartbeat.set(ctx.heartbeat)
    parse_progress.set(lambda text: ctx.emit(text, "parsing", text))
    log, began = ctx.services.log, time.monotonic()
    try:
        ctx.refresh()
        workflow_id, workflow_name = activity.info().workflow_id or "", activity.info().workflow_type or ""
        with ctx.services.telemetry.activity(ctx.run, workflow_id, workflow_name, item.name):
            result = item.function(ctx, request)
    except concurrent.futures.CancelledError:
        raise _worker_stopping() from None
    except LongdiveError as error:
        if not (kept := unless_handed_back(ctx, error)):
            # Temporal offers it to any worker. If it keeps coming here, the workflow rests as for a pause.
            raise ApplicationError("Left to another worker.", type="held", category=_BENIGN) from None
        log.info("%s: %s: %s", item.name, type(kept).__name__, kept)
        raise _explained(ctx, kept) from None
    except Exception as error:
        log.exception("%s failed unexpectedly", item.name)
        # Any other message may quote a page or a prompt.
        said = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
        cause = f"{type(error).__name__}{said}"
        failure = InternalError(f"Internal error in {item.name} ({cause}); the run's log has the details.")
        raise _explained(ctx, failure) from None
    log.debug("%s took %.3f s", item.name, time.monotonic() - began)
    return result


def _worker_stopping() -> ApplicationError:
    return ApplicationError("The worker stopped.", type="transient", category=_BENIGN)


def _explained(ctx: RunContext, error: LongdiveError) -> ApplicationError:
    """The error with its kind as its type. Temporal retries a transient one, and the workflow decides on the others."""
    message = one_line(ctx.services.config.redact(str(error)), 1000)
    if isinstance(error, InternalError):
        _say_retry(ctx, message, "", None)
        return ApplicationError(message, error.tries, type="internal", non_retryable=True, category=_BENIGN)
    if isinstance(error, TransientError):
        _say_retry(ctx, message, ctx.service, wait := error.retry_after_seconds)
        return ApplicationError(
            message,
            wait,
            type="transient",
            # The workflow retries these, and so can plan anew for another limit.
            non_retryable=isinstance(error, LimitChanged) or (wait or 0) > _LONGEST_RETRY_DELAY_SECONDS,
            next_retry_delay=timedelta(seconds=wait) if wait else None,
            category=_BENIGN,
        )
    kinds = {
        UserActionRequired: "needs_user",
        BudgetSpent: "budget",
        OutOfTime: "out_of_time",
        RunPaused: "held",
        RunOver: "over",
        RunNotFound: "over",
    }
    kind = next((name for base, name in kinds.items() if isinstance(error, base)), "step_failed")
    need = error.need if isinstance(error, UserActionRequired) else None
    return ApplicationError(message, need, type=kind, non_retryable=True, category=_BENIGN)


def _say_retry(ctx: RunContext, message: str, service: str, wait_seconds: float | None) -> None:
    """One event in ten seconds says enough, however many researchers meet the same failure."""
    key = f"{int(time.time() / 10)}/{message[:40]}"
    with suppress(Exception):  # The store itself may be what has failed.
        ctx.emit(key, "retry", f"{message} Trying again.", service=service, wait_seconds=wait_seconds)
