"""How a run starts a child workflow, keeps it told of holds and settings, and starts it again if it breaks."""

from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Literal, TypeVar

from temporalio import workflow
from temporalio.exceptions import (
    ChildWorkflowError,
    FailureError,
    WorkflowAlreadyStartedError,
    is_cancelled_exception,
)

from longdive.core.control import ChildControl, ChildState
from longdive.core.errors import BudgetSpent, InternalError, StepFailed
from longdive.core.text.sanitize import one_line
from longdive.workflows.base.activity_calls import ActivityCaller

C = TypeVar("C", bound=ChildState)
T = TypeVar("T")


class ParentWorkflow(ActivityCaller):
    async def run_child(
        self,
        run: Callable[[Any, C], Coroutine[Any, Any, T]],
        state: C,
        name: str,
        summary: str,
        stop: Callable[[], Literal["", "stopped", "unfinished"]],
    ) -> T:
        """One that fails or is terminated starts again from the store. Raises StepFailed if it is cancelled."""
        id = f"{self.run_id}/{name}"

        def control() -> ChildControl:
            return self.control.model_copy(update={"stop": stop()})

        async def start() -> "workflow.ChildWorkflowHandle[Any, T]":
            while True:
                state.config, state.control = self.config, control()
                with suppress(WorkflowAlreadyStartedError):
                    return await workflow.start_child_workflow(
                        run,
                        state,
                        id=id,
                        task_timeout=workflow.info().task_timeout,
                        static_summary=one_line(summary, 120),
                    )
                with suppress(FailureError):  # An earlier workflow of the run has left it behind.
                    await workflow.get_external_workflow_handle(id).cancel()
                await workflow.sleep(1)

        async def run_once() -> T:
            child = await start()
            while not child.done():
                with suppress(FailureError):  # It has just ended.
                    if state.config is not self.config:
                        state.config = self.config
                        await child.signal("configure", state.config)
                    elif state.control != control():
                        state.control = control()
                        await child.signal("direct", state.control)
                await workflow.wait_condition(
                    lambda: child.done() or state.config is not self.config or state.control != control()
                )
            try:
                return child.result()
            except ChildWorkflowError as error:
                if is_cancelled_exception(error):
                    raise StepFailed("Its workflow was cancelled.") from None
                raise InternalError(f"The workflow {id} ended: {one_line(str(error.cause), 200)}.") from None

        try:
            return await self.retry_until_done(run_once, lambda: False)
        except BudgetSpent as error:  # The user has said finish.
            raise StepFailed(str(error)) from None
