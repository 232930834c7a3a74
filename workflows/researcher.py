"""One researcher: it works on one topic, step by step."""

from contextlib import suppress

from temporalio import workflow

from longdive.activities.reading.list_parts import BatchOfPartsInput, ListPartsInput, list_parts, take_batch
from longdive.activities.research.search import StepInput
from longdive.activities.research.take_notes import salvage_notes
from longdive.activities.research.topics import StartTopicInput, start_topic
from longdive.core.errors import BudgetSpent, RunOver, StepFailed
from longdive.core.research.types import NextActions, ResearcherState, TopicEnd
from longdive.core.runs import TopicEnding
from longdive.workflows.base.activity_calls import Interrupted
from longdive.workflows.base.child import ChildWorkflow
from longdive.workflows.steps.gather import gather
from longdive.workflows.steps.read import read_parts

_BARREN_STEPS = 2  # In a row with nothing to read, after which more queries are unlikely to help.
_MOST_LEADS = 10  # Queries for a step, and links, with the references that readers ask to follow.


@workflow.defn
class Researcher(ChildWorkflow):
    @workflow.init
    def __init__(self, state: ResearcherState) -> None:
        super().__init__(state)
        self.state = state

    @workflow.run
    async def run(self, state: ResearcherState) -> TopicEnd:
        try:
            await self._start()
            while self._has_reading() or self._has_steps():
                work = self._read_whole() if self._has_reading() else self._step()
                await self.cancel_when(lambda: self.control.stop, work)
                if self.history_is_long and (self._has_reading() or self._has_steps()):
                    state.until = state.until and state.until + self.extra_seconds
                    workflow.continue_as_new(state)
        except Interrupted:
            if self.control.stop == "stopped":
                return self._end("stopped", "It is now off topic.")
            await self._salvage()
            return self._end("unfinished")
        except BudgetSpent as error:
            await self._salvage()
            return self._end("unfinished", cap=str(error))
        except (StepFailed, RunOver) as error:
            return self._end("lost", str(error))
        return self._end("lost", state.failure) if state.failure and not state.notes else self._end("done")

    async def _start(self) -> None:
        state = self.state
        if state.backends is None:
            request = StartTopicInput(run_id=self.run_id, topic=state.topic)
            start = await self.call_store(start_topic, request, "Take up the topic")
            state.backends, state.until, state.whole_due = start.backends, start.until, start.reads_whole
            state.lead = NextActions(queries=[] if start.reads_whole else state.topic.queries)

    def _has_reading(self) -> bool:
        return self.state.whole_due or self.state.batches_read < self.state.batches

    def _has_steps(self) -> bool:
        state, steps = self.state, self.config.settings.max_react_tool_calls
        return state.lead.finds_sources and state.step <= steps and state.barren_steps < _BARREN_STEPS

    async def _step(self) -> None:
        state = self.state
        workflow.set_current_details(f"Step {state.step}: {'; '.join(state.lead.queries)}")
        noted = await gather(self, self._at(state.step), state.lead, state.backends or [], goes_on=True)
        state.lead, state.step, state.notes = noted.next, state.step + 1, state.notes + noted.notes
        state.barren_steps = 0 if noted.passages else state.barren_steps + 1
        state.whole_due = bool(state.lead.more)

    async def _read_whole(self) -> None:
        """One batch of the topic's own documents, or of the sources that its last step found central."""
        state, at = self.state, self._at(self.state.step - 1)
        if state.whole_due:
            listing = ListPartsInput(**at.model_dump(), sources=state.lead.more)
            state.batches, state.batches_read = (
                await self.call(list_parts, listing, "Cut sources into parts"),
                0,
            )
            state.whole_due, state.lead.more = False, []
            return
        workflow.set_current_details(f"Reading, batch {state.batches_read + 1} of {state.batches}")
        request = BatchOfPartsInput(**at.model_dump(), number=state.batches_read)
        batch = await self.call(take_batch, request, "Take the next parts")
        for done in await read_parts(self, at, batch.parts, batch.at_once):
            state.notes, state.failure = state.notes + done.notes, state.failure or done.failure
            state.lead.queries = list(dict.fromkeys([*state.lead.queries, *done.queries]))[:_MOST_LEADS]
            state.lead.urls = list(dict.fromkeys([*state.lead.urls, *done.urls]))[:_MOST_LEADS]
        state.batches_read += 1

    async def _salvage(self) -> None:
        """A researcher that is cut short before its first note quotes by rule from what it has fetched."""
        if not self.state.notes:
            with suppress(StepFailed, RunOver):
                at = self._at(self.state.step)
                await self.call_store(salvage_notes, at, "Quote the best passages, without a model")

    def _at(self, step: int) -> StepInput:
        limits = self.state.model_dump(include={"until", "budget_share"})
        return StepInput(run_id=self.run_id, topic_id=self.state.topic.id, step=step, **limits)

    def _end(self, ending: TopicEnding, reason: str = "", cap: str = "") -> TopicEnd:
        topic = self.state.topic
        return TopicEnd(topic_id=topic.id, title=topic.title, ending=ending, reason=reason, cap=cap)
