"""The last step of a run with memory on. Nothing that goes wrong in it can cost the report."""

import asyncio
from contextlib import suppress

from longdive.activities.lifecycle import Ending
from longdive.activities.remembering import Remembering, remember_run
from longdive.core.errors import LongdiveError
from longdive.workflows.patience import Patient

_LONGEST_SECONDS = 30


async def remember(caller: Patient, ending: Ending) -> Ending:
    if caller.terms.settings.memory_enabled and ending.status in ("complete", "partial"):
        for local in False, True:
            request = Remembering(run_id=caller.run_id, local=local)
            with suppress(LongdiveError, TimeoutError):
                await asyncio.wait_for(caller.attempt(remember_run, request, "Remember", 2), _LONGEST_SECONDS)
                break
    return ending
