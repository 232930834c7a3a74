"""The base of every run's workflow: its signals, its status in the store, and how it ends."""

import asyncio
import math
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, Generic, TypeVar

from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError, ApplicationErrorCategory

from longdive.activities.lifecycle import (
    EndRunInput,
    OpenRunResult,
    RecordWarningInput,
    RunOutcome,
    SyncStatusInput,
    end_run,
    open_run,
    read_ending,
    record_warning,
    show_as_cancelled,
    sync_status,
)
from longdive.activities.runtime.context import ActivityInput
from longdive.activities.runtime.definition import In, Out, RunActivity
from longdive.core.budget import caps, describe_cap
from longdive.core.commands import apply_command
from longdive.core.control import (
    ChildBlocked,
    ChildControl,
    Command,
    CommandName,
    Receipt,
    RunConfig,
    RunState,
    WaitReason,
    read_signal,
)
from longdive.core.errors import BudgetSpent, InternalError, RunOver, StepFailed
from longdive.core.runs import Status, WaitingFor
from longdive.core.text.sanitize import one_line
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.children import ParentWorkflow

S = TypeVar("S", bound=RunState)
T = TypeVar("T")

_RECORD_AGAIN_SECONDS = 5


class ContinueAsNew(Exception):
    """Raised by `execute` at a point from which its state alone can take it up again."""


class RunWorkflow(ParentWorkflow, Generic[S]):
    """A subclass has `execute`, which does the run's work, and `revise`, which works a steer into the brief.

    A signal's input is `{"id": ..., "text": ...}`, a string or nothing.
    """

    def __init__(self, state: S) -> None:
        self.state, self.run_id = state, state.run_id
        self.closed = False  # The result is settled, so commands come too late.
        self._inbox: list[Command] = []  # Commands wait here until the run is open.
        self._revising = self._recording = False

    async def execute(self) -> RunOutcome:
        raise NotImplementedError

    async def revise(self, steer: Command) -> None:
        raise NotImplementedError

    @workflow.signal
    def steer(self, payload: Any = None, *_: Any) -> None:
        self._receive("steer", payload)

    @workflow.signal
    def answer(self, payload: Any = None, *_: Any) -> None:
        self._receive("answer", payload)

    @workflow.signal
    def pause(self, payload: Any = None, *_: Any) -> None:
        self._receive("pause", payload)

    @workflow.signal(name="continue")
    def continue_(self, payload: Any = None, *_: Any) -> None:
        self._receive("continue", payload)

    @workflow.signal
    def finish(self, payload: Any = None, *_: Any) -> None:
        self._receive("finish", payload)

    @workflow.signal
    def cancel(self, payload: Any = None, *_: Any) -> None:
        self._receive("cancel", payload)

    @workflow.signal
    def resume(self, payload: Any = None, *_: Any) -> None:
        self._receive("resume", payload)

    @workflow.signal
    def command(self, payload: Any = None, *_: Any) -> None:
        self._receive("command", payload)

    @workflow.signal
    def blocked(self, blocked: ChildBlocked) -> None:
        """From a child."""
        if blocked.resumes == self.state.resumes and not self.state.hold:
            self.state.hold = self._with_fix(blocked.waiting_for, blocked.message)
            if self.state.directed and (parent := workflow.info().parent):
                passed_on = blocked.model_copy(update={"resumes": self.state.directed.resumes})
                evaluation = workflow.get_external_workflow_handle(parent.workflow_id)
                self._forward = asyncio.create_task(evaluation.signal("blocked", passed_on))

    @workflow.signal
    def direct(self, control: ChildControl) -> None:
        """From the evaluation that this run is a task of."""
        self.state.directed = control
        if not control.held:
            self.state.hold, self.state.resumes = None, self.state.resumes + 1
        elif not self.state.hold:
            self.state.hold = WaitReason(waiting_for="continue", message="It waits with its evaluation.")

    @property
    def config(self) -> RunConfig:
        assert self.state.config, "The run is opened before anything else."
        return self.state.config

    @property
    def heartbeat_seconds(self) -> float:
        return self.state.config.heartbeat_seconds if self.state.config else 3

    @property
    def control(self) -> ChildControl:
        # While a steer is being worked in, a call would be paid for under a brief that is about to go.
        held, state = self._is_waiting() or self._steer_is_due(), self.state
        return ChildControl(resumes=state.resumes, held=held, finishes_without=state.finishes_without)

    async def report_blocked(self, blocked: ChildBlocked) -> None:
        self.blocked(blocked)

    async def run_with_control(self) -> Status:
        """Runs `execute` beside the commands that act on it, and ends as the run does, in the store and in Temporal."""
        try:
            ending = await self._reach_ending()
        except RunOver:  # The run is deleted.
            ending = RunOutcome(run_id=self.run_id, status="cancelled")
        if ending.status == "failed":
            raise ApplicationError(ending.message, type="failed", category=ApplicationErrorCategory.BENIGN)
        if ending.status == "cancelled":
            with suppress(ActivityError):
                await workflow.execute_activity(
                    show_as_cancelled, schedule_to_close_timeout=timedelta(seconds=5)
                )
            raise asyncio.CancelledError
        return ending.status

    async def call_for_steer(self, activity: RunActivity[In, Out], request: In, summary: str) -> Out:
        """Like `call`, for `revise`, which is what the rest of the run is held for."""
        return await self.retry_until_done(
            lambda: self.call_once(activity, request, summary), self._is_waiting
        )

    async def wait_until_active(self) -> None:
        """Waits until the run is active and every steer is in the brief."""
        while self.control.held:  # A signal can come between the wake-up and this task's turn.
            await workflow.wait_condition(lambda: not self.control.held)

    def is_current(self, revisions: int) -> bool:
        """Whether the brief is still the one that had so many revisions, with no steer waiting."""
        return self.state.revisions == revisions and not self.state.steers

    async def is_outdated(self, revisions: int) -> bool:
        await self.wait_until_active()
        return not self.is_current(revisions)

    async def unless_outdated(self, revisions: int, work: Coroutine[Any, Any, T]) -> T | None:
        """A steer ends the work at once, and closes the model calls that it has open."""
        with suppress(Interrupted):
            return await self.cancel_when(lambda: not self.is_current(revisions), work)
        return None

    async def until_finish(self, work: Coroutine[Any, Any, T]) -> T:
        """Raises Interrupted when the user says finish."""
        return await self.cancel_when(lambda: self.state.finishing, work)

    @contextmanager
    def within_limits(self) -> Iterator[None]:
        """`finish` or a spent budget ends the block, and the report will say so."""
        try:
            yield
        except Interrupted:
            self.state.finished_early = True
        except BudgetSpent as error:
            self.state.cap = self.state.cap or str(error)

    async def renew_if_long(self, *, is_long: bool = False) -> None:
        """For a point from which the state alone can take the run up again."""
        await self.wait_until_active()
        if is_long or self.history_is_long:
            raise ContinueAsNew

    async def ask(self, question: str) -> str:
        """Waits for an answer. It is empty if the user goes on without giving one."""
        self.state.answer = ""
        how = f"Reply with `longdive answer {self.run_id} TEXT`."
        self.state.asking = WaitReason(waiting_for="answer", message=f"{question}\n{how}")
        await workflow.wait_condition(lambda: not self.state.waiting)
        return self.state.answer

    async def checkpoint(self, summary: str) -> None:
        """Waits for the user, unless an earlier workflow of this run has stopped at the same point."""
        state = self.state
        is_passed = summary.partition("\n")[0] in state.earlier_checkpoints and not state.checkpoint_owed
        if not (state.finishing or state.steers or is_passed):
            state.checkpoint_owed = False
            await self._wait_at_checkpoint(summary)

    async def _wait_at_checkpoint(self, summary: str) -> None:
        state = self.state
        how = f"Go on with `longdive continue {self.run_id}`, or `longdive steer {self.run_id} TEXT`."

        async def wait(seconds: float | None) -> None:
            """Also ends when a resume has changed the time limit."""
            limit = f" Otherwise it goes on in {seconds:g} s." if seconds else ""
            state.asking = WaitReason(waiting_for="checkpoint", message=f"{summary}\n{how}{limit}")
            await workflow.wait_condition(
                lambda: not state.asking or self.config.settings.checkpoint_timeout_seconds != seconds,
                timeout=seconds,
            )

        with suppress(TimeoutError):
            await wait(self.config.settings.checkpoint_timeout_seconds)
            while state.asking:
                await wait(self.config.settings.checkpoint_timeout_seconds)
        state.asking = None

    async def warn(self, key: str, text: str, *, gap: bool | str = False) -> None:
        await self.call_store(
            record_warning,
            RecordWarningInput(run_id=self.run_id, key=key, text=text, gap=gap),
            "Record a warning",
        )

    def _receive(self, name: CommandName, payload: object) -> None:
        self._inbox.append(read_signal(name, payload, default_id=workflow.uuid4().hex[:12]))
        self._apply_commands()

    def _apply_commands(self, queued: Sequence[Receipt] = ()) -> None:
        """A command may come both from the store and as a signal, and applies once."""
        state = self.state
        self._inbox[:0] = [Command.model_validate(saved.model_dump()) for saved in queued]
        while state.config and self._inbox:
            if (command := self._inbox.pop(0)).id not in state.seen:
                state.seen.append(command.id)
                state.receipts.append(
                    apply_command(state, command, state.config.settings, closed=self.closed)
                )

    def _is_waiting(self) -> bool:
        """Calls are refused for as long as the store says that the run waits."""
        return bool(self.state.waiting or self.state.shown)

    def _steer_is_due(self) -> bool:
        return bool(self.state.steers and self.state.planned)

    async def _reach_ending(self) -> RunOutcome:
        try:
            try:
                await self._open()
            except StepFailed as error:
                ending = RunOutcome(run_id=self.run_id, status="failed", message=str(error))
            else:
                ending = await self._run_tasks()
            return await self._end(ending)
        except RunOver:  # It was cancelled in the store, or the workflow was reset after the run's end.
            return await self._record(read_ending, ActivityInput(run_id=self.run_id), "Look up the ending")
        except asyncio.CancelledError:  # Through Temporal's own cancellation, not the signal.
            await self._end(RunOutcome(run_id=self.run_id, status="cancelled"))
            raise

    async def _record(self, activity: RunActivity[In, Out], request: In, summary: str) -> Out:
        """For the run's status. It cannot wait for the user, since it is what would tell them."""

        async def until_it_works() -> Out:
            while True:
                with suppress(InternalError):
                    return await self.call_once(activity, request, summary, tries=100)
                await workflow.sleep(_RECORD_AGAIN_SECONDS)

        return await self.retry_until_done(until_it_works, lambda: False, store_only=True)

    async def _try_to_open(self) -> OpenRunResult:
        """Nothing saves the status of a run that is not open, so if it has to wait, that is saved here."""
        errors = 0
        while True:
            try:
                return await self.call_once(open_run, ActivityInput(run_id=self.run_id), "Open the run", 100)
            except InternalError as error:
                errors += 1
                if errors % error.tries:
                    await workflow.sleep(1)
                else:
                    await self._wait_for_command(self._with_fix("error", str(error)))

    async def _wait_for_command(self, hold: WaitReason) -> None:
        received = len(self._inbox)
        waiting = SyncStatusInput(run_id=self.run_id, key=workflow.uuid4().hex, status="waiting", hold=hold)
        await self._record(sync_status, waiting, "Record the status")
        await workflow.wait_condition(lambda: len(self._inbox) > received)

    def _with_fix(self, need: WaitingFor, cause: str) -> WaitReason:
        when = {"outage": "When it is back", "error": "To try again"}.get(need, "Then")
        return WaitReason(waiting_for=need, message=f"{cause} {when}, run `longdive resume {self.run_id}`.")

    async def _open(self) -> None:
        state = self.state
        if state.config:  # It has continued as new.
            return
        opened = await self.retry_until_done(self._try_to_open, lambda: False, store_only=True)
        if state.directed:  # Its evaluation says when it waits.
            opened.control.hold = None
        opened.control.hold = state.hold or opened.control.hold
        for name, value in opened.control:
            setattr(state, name, value)
        state.config = opened.config
        self._apply_commands(opened.queued)

    async def _reply_then_execute(self) -> RunOutcome:
        """A question or checkpoint that an earlier workflow left open comes first, so `execute` finds it settled."""
        state = self.state
        if state.asking and state.asking.waiting_for == "checkpoint":
            await self._wait_at_checkpoint(state.asking.subject)
        await workflow.wait_condition(lambda: not state.asking)
        if state.answer and state.clarifications:
            state.clarifications[-1].answer = state.answer
        return await self.execute()

    async def _run_tasks(self) -> RunOutcome:
        parts = self._reply_then_execute, self._sync_status, self._take_steers
        tasks = [asyncio.create_task(part()) for part in parts]
        try:
            await workflow.wait_condition(lambda: self.state.cancelled or any(map(self._is_over, tasks)))
            self.closed = True
            if self.state.cancelled:
                message = f"The run is cancelled. `longdive export {self.run_id}` writes its notes."
                return RunOutcome(run_id=self.run_id, status="cancelled", message=message)
            ending: RunOutcome = next(filter(self._is_over, tasks)).result()
            return ending
        except ContinueAsNew:
            workflow.continue_as_new(self.state)
        except RunOver:
            raise
        except Exception as error:
            return RunOutcome(run_id=self.run_id, status="failed", message=self._why_failed(error))
        finally:
            for task in tasks:
                task.cancel()

    def _is_over(self, task: "asyncio.Task[Any]") -> bool:
        if task.done() and isinstance(task.exception(), ContinueAsNew):
            # A write or a revision that was cut off could land after those of the next history.
            return not self._recording and (not self._revising or self._is_waiting())
        return task.done()

    def _why_failed(self, error: Exception) -> str:
        cause = str(error)
        if isinstance(error, BudgetSpent) and cause in caps(self.config.settings):
            cause = f"The run reached {describe_cap(cause, self.config.settings)} before it had a result."
        elif not isinstance(error, StepFailed | Interrupted):
            workflow.logger.exception("The run's workflow failed")
            cause = f"Internal error ({type(error).__name__}: {one_line(cause, 200)})."
        return f"{cause} `longdive export {self.run_id}` writes what was found."

    async def _sync_status(self) -> Any:
        while True:
            await workflow.wait_condition(
                lambda: bool(self.state.receipts) or self.state.waiting != self.state.shown
            )
            await self._save_changes()

    async def _save_changes(self) -> None:
        state = self.state
        hold, receipts = state.waiting, state.receipts[:20]
        changes = SyncStatusInput(
            run_id=self.run_id,
            key=workflow.uuid4().hex,
            receipts=receipts,
            status=None if hold == state.shown else "waiting" if hold else "running",
            hold=hold,
        )
        self._recording, before = True, caps(self.config.settings)
        refreshed = await self._record(sync_status, changes, "Record commands and status")
        self._recording = False
        if refreshed.config != state.config:  # Children are told of each new one.
            state.config = refreshed.config
        if caps(self.config.settings).get(state.cap, math.inf) > before.get(state.cap, math.inf):
            state.cap = ""  # A resume has raised it.
        state.shown = hold
        del state.receipts[: len(receipts)]
        workflow.set_current_details(hold.message if hold else "")
        self._apply_commands(refreshed.queued)

    async def _take_steers(self) -> Any:
        while True:
            await workflow.wait_condition(lambda: self._steer_is_due() and not self._is_waiting())
            self._revising = True
            await self.revise(self.state.steers[0])
            self._revising = False
            del self.state.steers[0]
            self.state.revisions += 1

    async def _end(self, ending: RunOutcome) -> RunOutcome:
        self.closed = True
        if self.state.receipts:
            await self._save_changes()
        request = EndRunInput(**ending.model_dump(), key=workflow.uuid4().hex)
        ending = await self._record(end_run, request, f"End the run: {ending.status}")
        while self.state.receipts:
            await self._save_changes()
        return ending
