"""A refresh: read the cited sources again, look for what is newer, and rewrite only what that touches."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

from longdive.activities.gathering import AtStep
from longdive.activities.lifecycle import Ending
from longdive.activities.news import gather_news
from longdive.activities.publishing import Publishing
from longdive.activities.reading import Closing, Noting, Starting, end_topic, read_passages, start_topic
from longdive.activities.rereading import plan_refresh, reread_sources
from longdive.activities.scheduling import START_REFRESH, Due
from longdive.activities.updating import Updating, publish_refresh, update_report
from longdive.activities.work import Request
from longdive.core.errors import BudgetSpent, LocalError
from longdive.core.research import ResearchState, Topic, TopicEnd
from longdive.core.runs import Status
from longdive.workflows.checking import check_claims
from longdive.workflows.patience import Interrupted
from longdive.workflows.remembering import remember
from longdive.workflows.research import Research
from longdive.workflows.searching import search_all


@workflow.defn
class Refresh(Research):
    """A steer adds topics, which get researchers of their own as in any run."""

    @workflow.init
    def __init__(self, state: ResearchState) -> None:
        super().__init__(state)
        self._cut_short: dict[str, TopicEnd] = {}

    @workflow.run
    async def run(self, state: ResearchState) -> Status:
        return await self.conduct()

    async def story(self) -> Ending:
        state = self.state
        if not state.planned:
            await self._look_again()
        while True:
            await self._research()
            revisions, state.drafts = state.revisions, state.drafts + 1
            key = f"update{state.drafts}"
            await self.do(update_report, Updating(run_id=self.run_id, key=key), "Update what has changed")
            await check_claims(self, key)
            await self.settled()
            if self._is_current(revisions):
                break
        self.closed = True
        publishing = Publishing(
            run_id=self.run_id, key=key, cap=state.cap, finished_early=state.finished_early
        )
        return await remember(self, await self.record(publish_refresh, publishing, "List the changes"))

    async def _look_again(self) -> None:
        request = Request(run_id=self.run_id)
        topics = (await self.record(plan_refresh, request, "Take over the earlier run")).topics
        self.state.planned = True
        # Searches wait an outage out. Before them, every cited page would look dead to a machine that is offline.
        await self._each(topics, self._search)
        await self.do(reread_sources, request, "Read the cited sources again")
        await self._each(topics, self._read_news)
        for topic in topics:
            end = self._cut_short.get(topic.id) or TopicEnd(
                topic_id=topic.id, title=topic.title, ending="done"
            )
            await self.record(end_topic, Closing(run_id=self.run_id, end=end), f"{end.ending}: {topic.title}")

    async def _search(self, topic: Topic) -> None:
        await self.record(start_topic, Starting(run_id=self.run_id, topic=topic), "Take up the topic")
        if failures := await search_all(self, self._at(topic), topic.queries, self.terms.backends):
            await self.warn(f"search/{topic.id}", f"A search failed: {failures[0]}")

    async def _read_news(self, topic: Topic) -> None:
        if passages := await self.do(gather_news, self._at(topic), f"Fetch what is new: {topic.title}"):
            await self.do(read_passages, Noting(**self._at(topic).model_dump()), f"Read {passages} passages")

    async def _each(
        self, topics: Sequence[Topic], step: Callable[[Topic], Coroutine[Any, Any, None]]
    ) -> None:
        state, room = self.state, asyncio.Semaphore(self.terms.settings.max_concurrent_research_units)

        async def one(topic: Topic) -> None:
            end = TopicEnd(topic_id=topic.id, title=topic.title, ending="unfinished")
            try:
                async with room:
                    await self.unless(lambda: state.finishing, step(topic))
                return
            except Interrupted:
                state.finished_early = True
            except BudgetSpent as error:
                state.cap = end.cap = str(error)
            except LocalError as error:
                end.ending, end.reason = "lost", str(error)
            self._cut_short[topic.id] = end

        await asyncio.gather(*(one(topic) for topic in topics if topic.id not in self._cut_short))

    def _at(self, topic: Topic) -> AtStep:
        return AtStep(run_id=self.run_id, topic_id=topic.id, step=1)


@workflow.defn
class ScheduledRefresh:
    """What a Temporal Schedule starts. While it waits for a worker, the Schedule skips its later turns."""

    @workflow.run
    async def run(self, schedule_id: str) -> str | None:
        run_id: str | None = await workflow.execute_activity(
            START_REFRESH,
            Due(schedule_id=schedule_id, at=workflow.now()),
            start_to_close_timeout=timedelta(seconds=30),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=30)),
        )
        return run_id
