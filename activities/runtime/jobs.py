"""Runs a blocking function as a Temporal activity that heartbeats, is joined by retries, and fails by kind."""

import asyncio
import concurrent.futures
import contextvars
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
    LimitChanged,
    LongdiveError,
    OutOfTime,
    RunNotFound,
    RunOver,
    RunPaused,
    TransientError,
    UserActionRequired,
)
from longdive.core.text.sanitize import one_line

_LONGEST_RETRY_DELAY_SECONDS = 10  # A longer wait is left to the workflow, where a signal can end it.
_BENIGN = ApplicationErrorCategory.BENIGN  # Expected, so the SDK logs no traceback.


@dataclass
class _Job:
    ctx: RunContext
    result: "asyncio.Future[Any]"


class Jobs:
    """The activities that are running in this process.

    A job outlives the attempt that began it. When Temporal gives that attempt up, after a laptop's sleep say,
    the next one joins the job, so its model call is not paid for again.
    """

    def __init__(self, services: Services, limit: int) -> None:
        self._services = services
        self._threads = concurrent.futures.ThreadPoolExecutor(2 * limit, "activity")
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
        await asyncio.to_thread(self._threads.shutdown)

    def _define(self, item: RunActivity[Any, Any]) -> Callable[[Any], Awaitable[Any]]:
        async def attempt(request: Any) -> Any:
            job = self._join(item, request)
            try:
                while not (await asyncio.wait([job.result], timeout=0.5))[0]:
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
            ctx, context = RunContext(self._services, request), contextvars.copy_context()
            result = self._services.loop.run_in_executor(self._threads, context.run, _run, item, ctx, request)
            self._running[key] = _Job(ctx, result)
            # Looking at the exception keeps asyncio quiet when no attempt is left to see it.
            result.add_done_callback(lambda _: self._running.pop(key).result.exception())
        return self._running[key]


def _run(item: RunActivity[Any, Any], ctx: RunContext, request: ActivityInput) -> Any:
    current_run.set(request.run_id)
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
        message = f"Internal error in {item.name} ({type(error).__name__}); the run's log has the details."
        raise ApplicationError(message, type="step_failed", non_retryable=True) from None
    log.debug("%s took %.3f s", item.name, time.monotonic() - began)
    return result


def _worker_stopping() -> ApplicationError:
    return ApplicationError("The worker stopped.", type="transient", category=_BENIGN)


def _explained(ctx: RunContext, error: LongdiveError) -> ApplicationError:
    """The error with its kind as its type. Only a transient one is retried."""
    message = one_line(ctx.services.config.redact(str(error)), 1000)
    if isinstance(error, TransientError):
        wait = error.retry_after_seconds
        with suppress(LongdiveError):  # The store itself may be what is unavailable.
            # One event in ten seconds says enough, however many researchers meet the same failure.
            ctx.emit(
                f"{int(time.time() / 10)}/{message[:40]}",
                "retry",
                f"{message} Trying again.",
                service=ctx.service,
                wait_seconds=wait,
            )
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
