"""Tells telemetry when runs and their children end. It adds nothing to a history, and no workflow knows of it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from temporalio import worker, workflow

from longdive.activities.runtime.context import Services
from longdive.core.errors import LongdiveError


class Observer(worker.Interceptor):
    def __init__(self, services: Services) -> None:
        self._store, self._telemetry = services.store, services.telemetry
        self._thread = ThreadPoolExecutor(1, "observer")  # Workflow code must not wait for the store.

    def close(self) -> None:
        self._thread.shutdown()

    def workflow_interceptor_class(
        self, input: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        return type("Observed", (_Inbound,), {"observer": self})

    def child_ended(self, workflow_id: str, name: str, began: float) -> None:
        if not workflow.unsafe.is_replaying():
            self._thread.submit(self._tell_of_child, workflow_id, name, began, workflow.time())

    def workflow_ended(self) -> None:
        if not workflow.unsafe.is_replaying():
            self._thread.submit(self._tell_of_run, workflow.info().workflow_id)

    def _tell_of_child(self, workflow_id: str, name: str, began: float, ended: float) -> None:
        with suppress(LongdiveError):  # The run is deleted, or the store unavailable.
            run = self._store.runs.get(workflow_id.partition("/")[0])
            if run.id != workflow_id:
                self._telemetry.child_ended(run, workflow_id, name, began, ended)

    def _tell_of_run(self, workflow_id: str) -> None:
        with suppress(LongdiveError):
            if "/" not in workflow_id and (run := self._store.runs.get(workflow_id)).finished:
                self._telemetry.run_ended(run)


class _Inbound(worker.WorkflowInboundInterceptor):
    observer: Observer

    def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
        self._outbound = _Outbound(outbound, self.observer)
        super().init(self._outbound)

    async def execute_workflow(self, input: worker.ExecuteWorkflowInput) -> Any:
        try:
            return await super().execute_workflow(input)
        finally:
            if workflow.in_workflow():  # Not when a stopped worker's workflows are collected.
                for workflow_id in list(self._outbound.children):
                    self._outbound.end(workflow_id)
                self.observer.workflow_ended()


class _Outbound(worker.WorkflowOutboundInterceptor):
    """A child is timed by its parent, to which it is one workflow however often it continues as new."""

    def __init__(self, next: worker.WorkflowOutboundInterceptor, observer: Observer) -> None:
        super().__init__(next)
        self._observer = observer
        self.children: dict[str, tuple[str, float]] = {}

    async def start_child_workflow(
        self, input: worker.StartChildWorkflowInput
    ) -> workflow.ChildWorkflowHandle[Any, Any]:
        began = workflow.time()
        child = await super().start_child_workflow(input)
        self.children[input.id] = input.workflow, began
        child.add_done_callback(lambda _: self.end(input.id))
        return child

    def end(self, workflow_id: str) -> None:
        if child := self.children.pop(workflow_id, None):
            self._observer.child_ended(workflow_id, *child)
