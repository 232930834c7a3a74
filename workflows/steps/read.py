"""The read step: take notes from parts of sources side by side, and from whatever each leaves to be read."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from longdive.activities.reading.choose_sections import choose_sections
from longdive.activities.reading.look import LookInput, look_at_figure
from longdive.activities.reading.read_part import FailedPartInput, PartInput, give_up_part, read_part
from longdive.activities.research.search import StepInput
from longdive.activities.research.take_notes import ReadPassagesInput, ReadPassagesResult, read_passages
from longdive.activities.runtime.definition import RunActivity
from longdive.core.errors import OutOfTime, StepFailed
from longdive.core.reading.types import Part, PartRead
from longdive.workflows.base.activity_calls import ActivityCaller
from longdive.workflows.steps.parallel import each


class Readers(NamedTuple):
    """The activities that a model reads in. They take notes, or find the values of a table's row."""

    passages: RunActivity[ReadPassagesInput, ReadPassagesResult]
    part: RunActivity[PartInput, PartRead]
    contents: RunActivity[PartInput, PartRead]


NOTE_TAKERS = Readers(read_passages, read_part, choose_sections)


async def read_parts(
    caller: ActivityCaller,
    at: StepInput,
    parts: Sequence[Part],
    at_once: int = 1,
    readers: Readers = NOTE_TAKERS,
) -> list[PartRead]:
    """A part that cannot be read stays unread, which the report says. Raises BudgetSpent."""
    room, done = asyncio.Semaphore(at_once), list[PartRead]()

    async def read(part: Part) -> None:
        if part.look:
            async with room:
                look = LookInput(run_id=at.run_id, look=part.look)
                if not (spans := await caller.call(look_at_figure, look, "Look at a figure")):
                    return
            part = Part(key=part.key, spans=spans)
        request = PartInput(**at.model_dump(), part=part)
        try:
            async with room:
                if part.contents_of:
                    result = await caller.call(readers.contents, request, "Choose from a source's contents")
                else:
                    result = await caller.call(readers.part, request, "Read a part")
        except OutOfTime:
            raise
        except StepFailed as error:
            failed = FailedPartInput(**request.model_dump(), failure=str(error))
            await caller.call_store(give_up_part, failed, "Give a part up")
            done.append(PartRead(failure=str(error)))
            return
        done.append(result)
        await each(result.parts, read)
        if result.then:
            await read(result.then)

    await each(parts, read)
    return done
