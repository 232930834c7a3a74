"""`eval`: make an ordinary run of each task and of its baseline, and score each as it ends."""

import asyncio
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.exceptions import FailureError, WorkflowAlreadyStartedError

from longdive.activities.evaluation.score import score_task
from longdive.activities.evaluation.tasks import (
    LoadTasksResult,
    TaskInput,
    load_tasks,
    open_task,
    publish_scores,
)
from longdive.activities.lifecycle import RunOutcome
from longdive.activities.runtime.context import ActivityInput
from longdive.core.control import WORKFLOW_MEMO, ChildControl, Command
from longdive.core.evaluation.types import EvalState, TaskMode
from longdive.core.runs import Status
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.run import ContinueAsNew, RunWorkflow

_STARTS = 4


@workflow.defn
class Evaluation(RunWorkflow[EvalState]):
    """When it closes, Temporal terminates the runs that are under way, and the store marks them cancelled."""

    @workflow.init
    def __init__(self, state: EvalState) -> None:
        super().__init__(state)

    @workflow.run
    async def run(self, state: EvalState) -> Status:
        return await self.run_with_control()

    async def execute(self) -> RunOutcome:
        self.state.planned = True
        with suppress(Interrupted):
            await self.cancel_when(lambda: self.state.finishing, self._evaluate_all())
        await (
            self.wait_until_active()
        )  # After `finish` on a waiting evaluation, the store must first hear that it goes on.
        self.closed = True
        return await self.call_store(publish_scores, ActivityInput(run_id=self.run_id), "Sum up the scores")

    async def revise(self, steer: Command) -> None:
        await self.warn(f"steer/{steer.id}", "An evaluation has no brief, so the steer changes nothing.")

    async def _evaluate_all(self) -> None:
        """A sliding window of tasks. It runs empty before the workflow continues as new, which would end them."""
        state, tasks = self.state, list[asyncio.Task[None]]()
        try:
            while True:
                await self.wait_until_active()
                resumes = state.resumes  # A resume may bring another `max_concurrency`.
                loaded = await self.call_store(
                    load_tasks, ActivityInput(run_id=self.run_id), "Look up the tasks"
                )
                must_rest = bool(tasks) and self.history_is_long
                for task in [task for task in tasks if task.done()]:
                    tasks.remove(task)
                    task.result()
                while len(tasks) < loaded.max_concurrency and state.started < loaded.count and not must_rest:
                    state.started += 1
                    tasks.append(asyncio.create_task(self._evaluate(state.started, loaded)))
                if not tasks:
                    break
                await self._until_one_ends(tasks, resumes)
        finally:
            for task in tasks:
                task.cancel()
        if state.started < loaded.count:
            raise ContinueAsNew

    async def _until_one_ends(self, tasks: "list[asyncio.Task[None]]", resumes: int) -> None:
        await workflow.wait_condition(
            lambda: self.state.resumes != resumes or any(task.done() for task in tasks)
        )

    async def _evaluate(self, number: int, loaded: LoadTasksResult) -> None:
        for baseline in [False, True] if loaded.baseline else [False]:
            at = TaskInput(run_id=self.run_id, number=number, baseline=baseline)
            await self._run_to_end(at)
            await self.call(score_task, at, f"Score {at.task_run_id}")

    async def _run_to_end(self, at: TaskInput) -> None:
        """A task whose workflow is terminated starts again from the store."""
        starts = 0
        while starts < _STARTS:
            await self.wait_until_active()
            told = self.control
            opened = await self.call_store(open_task, at, f"Open {at.task_run_id}")
            if opened.finished:
                return
            try:
                if await self._direct(await self._start(at, opened.mode, told), at, told):
                    return
                starts += 1
            except (
                WorkflowAlreadyStartedError
            ):  # Temporal lost the evaluation, and the task was resumed alone.
                await workflow.sleep(10)

    async def _start(
        self, at: TaskInput, mode: TaskMode, told: ChildControl
    ) -> "workflow.ChildWorkflowHandle[Any, Any]":
        return await workflow.start_child_workflow(
            "Solve" if mode == "solve" else "Research",
            {"run_id": at.task_run_id, "directed": told},
            id=at.task_run_id,
            memo=WORKFLOW_MEMO,
            task_timeout=workflow.info().task_timeout,
            static_summary=f"{'Baseline' if at.baseline else 'Task'} {at.number}",
        )

    async def _direct(
        self, child: "workflow.ChildWorkflowHandle[Any, Any]", at: TaskInput, told: ChildControl
    ) -> bool:
        """Holds and releases a task's run with the evaluation, until its workflow closes. True if that completed."""
        while True:
            await self._until_news(child, told)
            if child.done():
                return not child.exception()
            if not (told := self.control).held:
                await self.call_store(open_task, at, f"Pass the settings on to {at.task_run_id}")
            with suppress(FailureError):  # It has just ended.
                await child.signal("direct", told)

    async def _until_news(self, child: "asyncio.Task[Any]", told: ChildControl) -> None:
        await workflow.wait_condition(lambda: child.done() or self.control != told)
