"""A research run, deep or quick: plan, research in rounds, write, check and review."""

import asyncio
from typing import Literal

from temporalio import workflow

from longdive.activities.calculating import Calculating, calculate
from longdive.activities.lifecycle import Ending, describe_checkpoint
from longdive.activities.planning import Plan, Planning, Revising, plan_run, revise_brief
from longdive.activities.publishing import Publishing, publish_report
from longdive.activities.reading import Closing, end_topic
from longdive.activities.reviewing import Judgement, Reviewing, review_report
from longdive.activities.supervising import Supervising, supervise
from longdive.activities.work import Request
from longdive.activities.writing import (
    Joining,
    Part,
    Rewriting,
    Writing,
    Written,
    join_sections,
    rewrite_sections,
    write_report,
    write_section,
)
from longdive.core.control import Command
from longdive.core.errors import BudgetSpent, LocalError
from longdive.core.research import Clarification, Lead, ResearcherState, ResearchState, Topic, TopicEnd
from longdive.core.runs import Status
from longdive.workflows.acting import together
from longdive.workflows.checking import find_claims, settle
from longdive.workflows.patience import Interrupted
from longdive.workflows.remembering import remember
from longdive.workflows.researcher import Researcher
from longdive.workflows.steered import ContinueAsNew, Steered

_MAX_QUESTIONS = 3


@workflow.defn
class Research(Steered[ResearchState]):
    planner = plan_run

    @workflow.init
    def __init__(self, state: ResearchState) -> None:
        super().__init__(state)
        self._running: dict[str, Topic] = {}
        self._unreviewed = ""

    @workflow.run
    async def run(self, state: ResearchState) -> Status:
        return await self.conduct()

    async def story(self) -> Ending:
        state = self.state
        if not state.planned:
            await self._plan()
        while True:
            await self._research()
            revisions = state.revisions
            await self._write()
            judgement = await self._check_and_review() if self._is_current(revisions) else Judgement()
            await self.settled()
            if not self._is_current(revisions):
                continue
            if judgement.approved or not self._may_retry():
                break
            state.retries += 1
            state.queue += judgement.topics
        self.closed = True
        publishing = Publishing(
            run_id=self.run_id,
            key=state.manuscript,
            cap=state.cap,
            finished_early=state.finished_early,
            unreviewed=self._unreviewed,
        )
        ending = await self.record(publish_report, publishing, "Number the citations and list the sources")
        return await remember(self, ending)

    async def revise(self, steer: Command) -> None:
        state = self.state
        request = Revising(
            run_id=self.run_id, steer=steer, open_topics=[*self._running.values(), *state.queue]
        )
        try:
            plan = await self.do_for_steer(revise_brief, request, "Work a steer into the brief")
        except (LocalError, BudgetSpent) as error:
            if isinstance(error, BudgetSpent):
                state.cap = state.cap or str(error)
            else:
                await self.warn(
                    f"steer/{steer.id}", f"A steer is added to the brief as it was typed: {error}"
                )
            request.local = True
            plan = await self.record(revise_brief, request, "Add a steer to the brief, without a model")
        state.dropped += plan.dropped
        state.queue[:0] = plan.topics

    async def _plan(self) -> None:
        state = self.state
        try:
            while (plan := await self.unless(lambda: state.finishing, self._make_plan())).question:
                answer = await self.ask(plan.question)
                state.clarifications.append(Clarification(question=plan.question, answer=answer))
        except (Interrupted, BudgetSpent) as error:
            state.cap = str(error)
            plan = await self.record(
                self.planner, Planning(run_id=self.run_id, local=True), "Plan without a model"
            )
        state.queue, state.dropped, state.planned = plan.topics, plan.dropped, True
        await self._checkpoint()

    async def _make_plan(self) -> Plan:
        asked = self.state.clarifications
        may_ask = len(asked) < _MAX_QUESTIONS and all(item.answer for item in asked)
        may_ask &= self.terms.settings.allow_clarification
        return await self.do(
            self.planner, Planning(run_id=self.run_id, may_ask=may_ask, clarifications=asked), "Plan"
        )

    async def _research(self) -> None:
        await self.settled()
        while self.state.queue:
            await self._research_topics()
            if self._may_supervise():
                await self._supervise()
                await self._checkpoint()
            await self.settled()
            if self.history_is_long:
                raise ContinueAsNew

    async def _research_topics(self) -> None:
        """A sliding window of researchers. A steer may add to the queue at any time."""
        state, tasks = self.state, list[asyncio.Task[None]]()

        def may_start() -> bool:
            room = len(self._running) < self.terms.settings.max_concurrent_research_units
            return bool(state.queue) and room and not self.directive.held

        def done() -> bool:
            return not (state.queue or self._running or state.steers)

        try:
            while not done():
                await workflow.wait_condition(lambda: may_start() or done())
                while may_start():
                    topic = state.queue.pop(0)
                    self._running[topic.id] = topic
                    tasks.append(asyncio.create_task(self._research_topic(topic)))
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _research_topic(self, topic: Topic) -> None:
        state = self.state

        def stop() -> Literal["", "stopped", "unfinished"]:
            return "stopped" if topic.id in state.dropped else "unfinished" if state.finishing else ""

        end = TopicEnd(topic_id=topic.id, title=topic.title, ending=stop() or "unfinished")
        try:
            # Even a budget too small for a plan gets one researcher, whose searches give a digest.
            if not stop() and not (state.cap and state.started):
                state.started += 1
                lead = Lead(queries=topic.queries)
                child = ResearcherState(
                    run_id=self.run_id, terms=self.terms, directive=self.directive, topic=topic, lead=lead
                )
                end = await self.run_child(Researcher.run, child, topic.id, topic.title, stop)
        except LocalError as error:
            end.ending, end.reason = "lost", str(error)
        finally:
            del self._running[topic.id]
        state.cap = state.cap or end.cap
        state.finished_early |= state.finishing and end.ending == "unfinished"
        await self.record(end_topic, Closing(run_id=self.run_id, end=end), f"{end.ending}: {topic.title}")

    def _may_supervise(self) -> bool:
        state = self.state
        rounds_left = state.rounds < self.terms.settings.max_researcher_iterations
        return self.terms.mode in ("deep", "follow-up") and rounds_left and not (state.cap or state.retries)

    async def _supervise(self) -> None:
        state = self.state
        await self.settled()
        state.rounds, revisions = state.rounds + 1, state.revisions
        request = Supervising(run_id=self.run_id, round=state.rounds)
        try:
            plan = await self.unless(
                lambda: state.finishing, self.do(supervise, request, f"Round {state.rounds}")
            )
            orders = [Calculating(**request.model_dump(), index=n) for n in range(plan.calculations)]
            if orders and self._is_current(revisions):
                calculating = together(self.do(calculate, order, "Calculate") for order in orders)
                await self.unless(lambda: state.finishing, calculating)
        except Interrupted:
            state.finished_early = True
        except BudgetSpent as error:
            state.cap = str(error)
        except LocalError as error:
            await self.warn(
                f"round{state.rounds}", f"Research ended early, because supervising failed: {error}", gap=True
            )
        else:
            state.queue += plan.topics
            if not self._is_current(revisions):  # They were chosen for a brief that is gone.
                state.dropped += [topic.id for topic in plan.topics]

    async def _checkpoint(self) -> None:
        await self.settled()
        if self.terms.settings.enable_steering and not (self.state.finishing or self.state.cap):
            summary = await self.record(describe_checkpoint, Request(run_id=self.run_id), "Sum up")
            await self.checkpoint(summary)

    def _is_current(self, revisions: int) -> bool:
        return self.state.revisions == revisions and not self.state.steers

    async def _write(self) -> None:
        state, revisions = self.state, self.state.revisions
        state.drafts += 1
        mending = bool(state.manuscript) and state.written_at == revisions
        try:
            written = await (self._mend() if mending else self._draft(revisions))
        except (LocalError, BudgetSpent) as error:
            if isinstance(error, BudgetSpent):
                state.cap = state.cap or str(error)
            elif not state.manuscript and self.terms.has_model:
                raise
            if state.manuscript:
                what = "the reviewer's objections" if mending else "the last steer"
                text = f"The report could not be revised for {what}: {error}"
                await self.warn(f"draft{state.drafts}", text, gap=not mending)
                return
            digest = Writing(run_id=self.run_id, number=state.drafts, digest=True)
            written = await self.record(write_report, digest, "Make a digest, without a model")
        if written.kind != "sections":
            state.manuscript, state.written_at = written.key, revisions

    async def _mend(self) -> Written:
        request = Rewriting(run_id=self.run_id, number=self.state.drafts, key=self.state.manuscript)
        return await self.do(rewrite_sections, request, "Rewrite the weak sections")

    async def _draft(self, revisions: int) -> Written:
        """Gives up on a report in sections as soon as a steer outdates it."""
        written = await self.do(write_report, Writing(run_id=self.run_id, number=self.state.drafts), "Write")
        if written.kind != "sections":
            return written
        joining = Joining(run_id=self.run_id, key=written.key)
        try:
            for index in range(written.sections):
                part = Part(run_id=self.run_id, key=written.key, index=index)
                await self.do(write_section, part, f"Write section {index + 1} of {written.sections}")
                await self.settled()
                if not self._is_current(revisions):
                    return written
            await self.do(join_sections, joining, "Write the opening")
        except BudgetSpent as error:
            self.state.cap, joining.opening = self.state.cap or str(error), False
            try:
                await self.record(join_sections, joining, "Join the sections that were paid for")
            except LocalError:
                raise error from None
        return Written(kind="manuscript", key=written.key)

    async def _check_and_review(self) -> Judgement:
        if not self.state.manuscript:
            return Judgement()
        batches = await find_claims(self, self.state.manuscript)
        _, judgement = await asyncio.gather(settle(self, self.state.manuscript, batches), self._review())
        return judgement

    async def _review(self) -> Judgement:
        state, self._unreviewed = self.state, ""
        if state.manuscript:
            request = Reviewing(run_id=self.run_id, key=state.manuscript, retry_count=state.retries)
            try:
                return await self.do(review_report, request, "Review")
            except BudgetSpent as error:
                state.cap = state.cap or str(error)
                self._unreviewed = str(error)
            except LocalError as error:
                self._unreviewed = str(error)
        return Judgement()

    def _may_retry(self) -> bool:
        state = self.state
        return state.retries < self.terms.settings.max_retries and not (state.finishing or state.cap)
