"""Uses the tools of `solve`. What a search or an MCP server brings is read as a researcher would read it."""

import asyncio
from collections.abc import Awaitable, Iterable, Sequence
from typing import TypeVar

from longdive.activities.gathering import AtStep, Fetching, fetch_pages, score_passages
from longdive.activities.reading import Noting, read_passages
from longdive.activities.toolbox import Acting, Errand, begin_action, end_action
from longdive.core.errors import BudgetSpent, LocalError
from longdive.workflows.patience import Patient
from longdive.workflows.searching import search_all

T = TypeVar("T")


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Lets every part end before it raises a failure, so that no paid call is cut off."""
    results = []
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


async def act(caller: Patient, ids: Sequence[str]) -> bool:
    """Takes the actions at once, and returns whether each gave evidence. Raises BudgetSpent."""
    return all(await together(_act(caller, id) for id in ids))


async def _act(caller: Patient, id: str) -> bool:
    request = Acting(run_id=caller.run_id, id=id)
    try:
        begun = await caller.do(begin_action, request, f"Use a tool for {id}")
        if not begun.errand:
            return begun.worked
        await _take_notes(caller, AtStep(run_id=caller.run_id, topic_id=id, step=1), begun.errand)
    except LocalError as error:
        request.failure = str(error)
    except BudgetSpent as error:
        request.failure = f"{error} leaves no room for looking things up."
        await caller.record(end_action, request, f"Give up {id}")
        raise
    return await caller.record(end_action, request, f"Sum up {id}")


async def _take_notes(caller: Patient, at: AtStep, errand: Errand) -> None:
    failures = await search_all(caller, at, errand.lead.queries, errand.backends)
    fetching = Fetching(**at.model_dump(), lead=errand.lead, failures=failures)
    await caller.do(fetch_pages, fetching, "Fetch and parse the pages")
    if passages := await caller.do(score_passages, at, "Rank the passages"):
        await caller.do(read_passages, Noting(**at.model_dump()), f"Take notes from {passages} passages")
