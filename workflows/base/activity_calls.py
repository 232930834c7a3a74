"""How every workflow calls activities: it retries transient failures, and waits on those that need the user."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from longdive.activities.runtime.definition import In, Out, RunActivity
from longdive.core.budget import UNAVAILABLE
from longdive.core.control import ChildBlocked, ChildControl, RunConfig
from longdive.core.errors import (
    BudgetSpent,
    InternalError,
    OutOfTime,
    RunOver,
    RunPaused,
    StepFailed,
    TransientError,
    UserActionRequired,
)
from longdive.core.text.sanitize import one_line

T = TypeVar("T")

# Heartbeats find a dead worker, and a worker finds a step that hangs, so this is only a backstop.
_LONGEST_ACTIVITY = timedelta(hours=24)
_LONGEST_PAUSE_SECONDS = 15
_RECHECK_SECONDS = 600
# More than this between two tries means that no worker was trying, and that is no outage.
_LONGEST_TRY_SECONDS = 120
_KINDS = {
    "step_failed": StepFailed,
    "out_of_time": OutOfTime,
    "budget": BudgetSpent,
    "held": RunPaused,
    "over": RunOver,
}


class Interrupted(Exception):
    """The work was cut short on purpose."""


class ActivityCaller:
    run_id: str
    extra_seconds = 0.0  # For a researcher: its waits for services, and what a resume has added to its time.

    @property
    def config(self) -> RunConfig:
        raise NotImplementedError

    @property
    def control(self) -> ChildControl:
        raise NotImplementedError

    @property
    def heartbeat_seconds(self) -> float:
        return self.config.heartbeat_seconds

    @property
    def history_is_long(self) -> bool:
        info = workflow.info()
        return (
            info.is_continue_as_new_suggested()
            or info.get_current_history_length() > self.config.history_events
        )

    async def report_blocked(self, blocked: ChildBlocked) -> None:
        """Tells the run that it needs the user."""
        raise NotImplementedError

    async def call(self, activity: RunActivity[In, Out], request: In, summary: str) -> Out:
        """The activity's result, however long that takes. Raises StepFailed or BudgetSpent."""
        return await self.retry_until_done(lambda: self.call_once(activity, request, summary))

    async def call_store(self, activity: RunActivity[In, Out], request: In, summary: str) -> Out:
        """For work on the store alone. It goes on while the run waits, and retries until the store answers."""
        return await self.retry_until_done(
            lambda: self.call_once(activity, request, summary, tries=100), lambda: False, store_only=True
        )

    async def call_once(
        self, activity: RunActivity[In, Out], request: In, summary: str, tries: int = 4
    ) -> Out:
        """Runs an activity with a few quick retries, and raises its failure as one of the kinds in core.errors."""
        if request.until is not None:
            request = request.model_copy(update={"until": request.until + self.extra_seconds})
        retries = RetryPolicy(
            timedelta(seconds=0.2), maximum_interval=timedelta(seconds=2), maximum_attempts=tries
        )
        try:
            result: Out = await workflow.execute_activity(
                activity.name,
                request,
                result_type=activity.result_type,
                start_to_close_timeout=_LONGEST_ACTIVITY,
                heartbeat_timeout=timedelta(seconds=self.heartbeat_seconds),
                retry_policy=retries,
                summary=one_line(summary, 120),
            )
        except ActivityError as error:
            if is_cancelled_exception(error):
                raise asyncio.CancelledError from None
            raise _by_kind(error.cause) from None
        return result

    async def retry_until_done(
        self,
        work: Callable[[], Awaitable[T]],
        held: Callable[[], bool] | None = None,
        *,
        store_only: bool = False,
    ) -> T:
        """Tries again for as long as that can help, and starts nothing while the run is held."""
        is_held = held or (lambda: self.control.held)
        waited, errors = 0.0, 0
        while True:
            await workflow.wait_condition(lambda: not is_held())
            resumes, began = self.control.resumes, workflow.time()
            without = None if store_only else self.control.finishes_without
            try:
                return await work()
            except RunPaused:  # The store knew before this workflow did.
                await self._pause(1, resumes)
            except (InternalError, UserActionRequired) as error:
                errors += 1
                if isinstance(error, InternalError) and errors < error.tries:
                    await self._pause(2**errors / 4, resumes)
                    continue
                if without:
                    raise BudgetSpent(UNAVAILABLE) from None
                errors, need = 0, error.need if isinstance(error, UserActionRequired) else "error"
                await self.report_blocked(ChildBlocked(waiting_for=need, message=str(error), resumes=resumes))
                # Work on the store cannot count on `resume`, which a damaged store could not record.
                await self._pause(_RECHECK_SECONDS if store_only else None, resumes)
            except TransientError as error:
                if without == "outage":
                    raise BudgetSpent(UNAVAILABLE) from None
                limit = math.inf if store_only else self.config.settings.outage_minutes * 60
                if waited >= limit:
                    await self.report_blocked(
                        ChildBlocked(waiting_for="outage", message=str(error), resumes=resumes)
                    )
                    await self._pause(None, resumes)
                    waited = 0
                    continue
                tried = min(workflow.time() - began, _LONGEST_TRY_SECONDS)
                pause = max(min(waited / 4, _LONGEST_PAUSE_SECONDS), error.retry_after_seconds or 0, 0.2)
                pause = min(pause, limit - waited)
                await self._pause(pause, resumes)
                waited += tried + pause
                self.extra_seconds += tried + pause

    async def cancel_when(self, condition: Callable[[], object], work: Coroutine[Any, Any, T]) -> T:
        """Raises Interrupted, and cancels the work, as soon as the condition holds."""
        if condition():
            work.close()
            raise Interrupted
        task = asyncio.create_task(work)
        try:
            await workflow.wait_condition(lambda: task.done() or bool(condition()))
        finally:
            interrupted = task.cancel()
        if interrupted:
            raise Interrupted
        return task.result()

    async def _pause(self, seconds: float | None, resumes: int) -> None:
        """A resume ends it at once."""
        with suppress(TimeoutError):
            await workflow.wait_condition(lambda: self.control.resumes != resumes, timeout=seconds)


def _by_kind(cause: BaseException | None) -> Exception:
    if not isinstance(cause, ApplicationError):
        return TransientError("The worker stopped answering.")
    detail = cause.details[0] if cause.details else None
    if cause.type == "needs_user":
        return UserActionRequired(cause.message, need=detail or "setup")
    if cause.type == "internal":
        return InternalError(cause.message, tries=detail or 1)
    if kind := _KINDS.get(cause.type or ""):
        return kind(cause.message)
    # Also an activity that this worker does not know yet, in the middle of a deploy.
    return TransientError(cause.message, retry_after_seconds=detail)
