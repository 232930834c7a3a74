"""The research step: a researcher for each open topic, as many at once as the settings allow."""

import asyncio
from typing import Literal

from temporalio import workflow

from longdive.activities.research.plan import PlanResult
from longdive.activities.research.revise_brief import ReviseInput, revise_brief
from longdive.activities.research.topics import EndTopicInput, end_topic
from longdive.core.control import Command
from longdive.core.errors import StepFailed
from longdive.core.research.types import ResearcherState, ResearchState, Topic, TopicEnd
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.researcher import Researcher
from longdive.workflows.steps.plan import revise_plan


def take_up(run: RunWorkflow[ResearchState], plan: PlanResult) -> None:
    """Starts from the plan, and from whatever an earlier workflow of the run has done of it."""
    state = run.state
    state.queue, state.dropped, state.rounds = plan.topics, plan.dropped, plan.rounds
    state.has_table = plan.has_table
    state.ended = [end.topic_id for end in plan.ended]
    unfinished = [end for end in plan.ended if end.ending == "unfinished"]
    state.earlier_cap = next((end.cap for end in unfinished if end.cap), "")
    state.finished_early = state.finishing and bool(unfinished)
    if plan.drafts:
        state.draft, state.retries = plan.drafts[-1], sum(key.endswith(".rewrite") for key in plan.drafts)


async def research_topics(run: RunWorkflow[ResearchState]) -> None:
    """A sliding window of researchers. A steer may add to the queue at any time."""
    state, tasks = run.state, list[asyncio.Task[None]]()

    def may_start() -> bool:
        room = len(state.running) < run.config.settings.max_concurrent_research_units
        return bool(state.queue) and room and not run.control.held

    def done() -> bool:
        return not (state.queue or state.running or state.steers)

    try:
        while not done():
            await workflow.wait_condition(lambda: may_start() or done())
            while may_start():
                if (topic := state.queue.pop(0)).id not in state.ended:
                    state.running[topic.id] = topic
                    tasks.append(asyncio.create_task(_research_topic(run, topic)))
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def revise_topics(run: RunWorkflow[ResearchState], steer: Command) -> None:
    """The steer's topics go first, and researchers whom it puts off topic are stopped."""
    state = run.state
    request = ReviseInput(run_id=run.run_id, steer=steer, open_topics=[*state.running.values(), *state.queue])
    plan = await revise_plan(run, revise_brief, request)
    state.dropped += plan.dropped
    state.removed_rows = plan.removed_rows
    state.queue[:0] = plan.topics


async def close_topic(run: RunWorkflow[ResearchState], end: TopicEnd) -> None:
    run.state.cap = run.state.cap or end.cap
    run.state.finished_early |= run.state.finishing and end.ending == "unfinished"
    await run.call_store(end_topic, EndTopicInput(run_id=run.run_id, end=end), f"{end.ending}: {end.title}")


async def _research_topic(run: RunWorkflow[ResearchState], topic: Topic) -> None:
    state = run.state

    def stop() -> Literal["", "stopped", "unfinished"]:
        return "stopped" if topic.id in state.dropped else "unfinished" if state.finishing else ""

    end = TopicEnd(topic_id=topic.id, title=topic.title, ending=stop() or "unfinished")
    try:
        # Even a budget too small for a plan gets one researcher, whose searches give a digest.
        if not stop() and not (state.cap and state.started):
            state.started += 1
            child = ResearcherState(run_id=run.run_id, config=run.config, control=run.control, topic=topic)
            child.budget_share = state.budget_share
            end = await run.run_child(Researcher.run, child, topic.id, topic.title, stop)
    except StepFailed as error:
        end.ending, end.reason = "lost", str(error)
    finally:
        del state.running[topic.id]
    await close_topic(run, end)
