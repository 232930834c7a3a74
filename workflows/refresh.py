"""A refresh: read the cited sources again, look for what is newer, and rewrite only what that touches."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

from longdive.activities.lifecycle import RunOutcome
from longdive.activities.reading.recheck_figures import list_changed_figures
from longdive.activities.refresh.plan_update import PlanUpdateInput, plan_update
from longdive.activities.refresh.publish import publish_refresh
from longdive.activities.refresh.recheck_sources import plan_refresh, reread_sources
from longdive.activities.refresh.schedule import START_REFRESH, StartRefreshInput
from longdive.activities.refresh.table_changes import keep_summary
from longdive.activities.report.write import DraftInput
from longdive.activities.research.search import StepInput
from longdive.activities.research.topics import StartTopicInput, start_topic
from longdive.activities.runtime.context import ActivityInput
from longdive.core.control import Command
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.core.reading.types import Part
from longdive.core.refresh.types import EARLIER
from longdive.core.research.types import NextActions, ResearchState, Topic, TopicEnd
from longdive.core.runs import Status
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.discover import discover_rows
from longdive.workflows.steps.gather import gather, search_all
from longdive.workflows.steps.parallel import each
from longdive.workflows.steps.publish import publish, remember
from longdive.workflows.steps.read import read_parts
from longdive.workflows.steps.research import close_topic, research_topics, revise_topics, take_up
from longdive.workflows.steps.table import fill_rows, revise_rows, sum_up
from longdive.workflows.steps.verify import verify
from longdive.workflows.steps.write import draft_key, write


@workflow.defn
class Refresh(RunWorkflow[ResearchState]):
    """A steer adds topics, which get researchers of their own as in any run."""

    @workflow.init
    def __init__(self, state: ResearchState) -> None:
        super().__init__(state)

    @workflow.run
    async def run(self, state: ResearchState) -> Status:
        return await self.run_with_control()

    async def execute(self) -> RunOutcome:
        if not self.state.planned:
            await self._look_again()
        while True:
            revisions = await self._research()
            if self.state.tabulates:
                key = await self._sum_up(revisions)
            elif key := await self._update(draft_key(self), revisions, whole=revisions > 0):
                await verify(self, key)
            if not await self.is_outdated(revisions):
                return await remember(self, await publish(self, publish_refresh, key))

    async def revise(self, steer: Command) -> None:
        await (revise_rows if self.state.tabulates else revise_topics)(self, steer)

    async def _research(self) -> int:
        """Returns how many revisions of the brief it has served."""
        state = self.state
        while True:
            await self.wait_until_active()
            revisions = state.revisions
            await (discover_rows if state.tabulates else research_topics)(self)
            if state.has_table:
                await fill_rows(self)
            await self.renew_if_long()
            if not await self.is_outdated(revisions):
                return revisions

    async def _look_again(self) -> None:
        state, request = self.state, ActivityInput(run_id=self.run_id)
        plan = await self.call_store(plan_refresh, request, "Take over the earlier run")
        topics = [topic for topic in plan.topics if topic.id.startswith(EARLIER)]
        take_up(self, plan)
        state.queue = [topic for topic in plan.topics if topic not in topics]
        # A steer for a table waits until its rows are there.
        state.planned, state.revisions, state.tabulates = not plan.has_table, plan.revisions, plan.tabulates
        ends = {
            t.id: TopicEnd(topic_id=t.id, title=t.title, ending="done")
            for t in topics
            if t.id not in state.ended
        }
        # Searches wait an outage out. Before them, every cited page would look dead to a machine that is offline.
        await self._each(topics, ends, self._search)
        if plan.first_search and not topics:
            await self._search_for_a_row(*plan.first_search)
        await self.call(reread_sources, request, "Read the cited sources again")
        state.planned = True
        figures = await self.call_store(list_changed_figures, request, "List the figures that have changed")
        await self._each(topics, ends, partial(self._read_new_sources, figures))
        for end in ends.values():
            await close_topic(self, end)

    async def _search(self, topic: Topic, at: StepInput) -> None:
        await self.call_store(
            start_topic, StartTopicInput(run_id=self.run_id, topic=topic), "Take up the topic"
        )
        if failures := await search_all(self, at, topic.queries, self.config.backends):
            await self.warn(f"search/{topic.id}", f"A search failed: {failures[0]}")

    async def _search_for_a_row(self, topic_id: str, query: str) -> None:
        """The row finds the results saved, or meets the failure itself."""
        at = StepInput(run_id=self.run_id, topic_id=topic_id, step=0)
        with suppress(Interrupted, BudgetSpent, StepFailed):
            await self.until_finish(search_all(self, at, [query], self.config.backends))

    async def _read_new_sources(self, figures: Mapping[str, list[Part]], topic: Topic, at: StepInput) -> None:
        await gather(self, at, NextActions(queries=topic.queries), backends=[], only_new=True)
        await read_parts(self, at, figures.get(topic.id, []))

    async def _each(
        self,
        topics: Sequence[Topic],
        ends: dict[str, TopicEnd],
        step: Callable[[Topic, StepInput], Coroutine[Any, Any, None]],
    ) -> None:
        """Takes the step for each topic that nothing has cut short, and notes in `ends` what does."""

        async def one(topic: Topic) -> None:
            end = ends[topic.id]
            try:
                await self.until_finish(step(topic, StepInput(run_id=self.run_id, topic_id=topic.id, step=1)))
            except (Interrupted, BudgetSpent) as error:
                end.ending, end.cap = "unfinished", str(error)
            except StepFailed as error:
                end.ending, end.reason = "lost", str(error)

        going = [topic for topic in topics if topic.id in ends and ends[topic.id].ending == "done"]
        await each(going, one, self.config.settings.max_concurrent_research_units)

    async def _sum_up(self, revisions: int) -> str:
        request = DraftInput(run_id=self.run_id, key=draft_key(self))
        if not await self.call_store(keep_summary, request, "Compare the two tables"):
            return await sum_up(self, revisions)
        await verify(self, request.key)
        return request.key

    async def _update(self, key: str, revisions: int, *, whole: bool) -> str:
        """The key of the new draft, unless a steer has outdated it."""
        request = PlanUpdateInput(run_id=self.run_id, key=key, whole=whole)
        try:
            return key if await write(self, plan_update, request, revisions) else ""
        except (BudgetSpent, StepFailed) as error:
            if not whole:
                raise
            await self.warn(
                key, f"The report could not be revised for the last steer: {error}", gap="steer_unmet"
            )
            return await self._update(f"{key}.update", revisions, whole=False)


@workflow.defn
class ScheduledRefresh:
    """What a Temporal Schedule starts. While it waits for a worker, the Schedule skips its later runs."""

    @workflow.run
    async def run(self, schedule_id: str) -> str | None:
        run_id: str | None = await workflow.execute_activity(
            START_REFRESH,
            StartRefreshInput(schedule_id=schedule_id, at=workflow.now()),
            start_to_close_timeout=timedelta(seconds=30),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=30)),
        )
        return run_id
