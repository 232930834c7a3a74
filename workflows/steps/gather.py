"""The gather step: search, fetch and parse what was found, choose its best passages, and take notes."""

import asyncio
from collections.abc import Sequence

from longdive.activities.refresh.new_sources import score_new_passages
from longdive.activities.research.search import (
    FetchPagesInput,
    SearchInput,
    StepInput,
    fetch_pages,
    list_web_backends,
    score_passages,
    search,
)
from longdive.activities.research.take_notes import ReadPassagesInput, ReadPassagesResult
from longdive.activities.runtime.context import ActivityInput
from longdive.core.errors import BudgetSpent, StepFailed, TransientError
from longdive.core.research.types import NextActions
from longdive.core.runs import DOCUMENTS
from longdive.workflows.base.activity_calls import ActivityCaller
from longdive.workflows.steps.read import NOTE_TAKERS, Readers, read_parts


async def gather(
    caller: ActivityCaller,
    at: StepInput,
    lead: NextActions,
    backends: Sequence[str],
    *,
    only_new: bool = False,
    goes_on: bool = False,
    readers: Readers = NOTE_TAKERS,
) -> ReadPassagesResult:
    """`only_new` is for a refresh. A reader who `goes_on` is asked where to look next even if nothing was found."""
    step = f"Step {at.step}"
    failures = await search_all(caller, at, lead.queries, backends)
    fetching = FetchPagesInput(**at.model_dump(), lead=lead, failures=failures, only_new=only_new)
    await caller.call(fetch_pages, fetching, f"{step}: fetch and parse the pages")
    score = score_new_passages if only_new else score_passages
    if not ((passages := await caller.call(score, at, f"{step}: rank the passages")) or goes_on):
        return ReadPassagesResult()
    reading = ReadPassagesInput(**at.model_dump())
    noted = await caller.call(readers.passages, reading, f"{step}: read {passages} passages")
    noted.notes += sum(done.notes for done in await read_parts(caller, at, noted.parts, readers=readers))
    return noted


async def search_all(
    caller: ActivityCaller, at: StepInput, queries: Sequence[str], backends: Sequence[str]
) -> list[str]:
    """Every backend for every query, at once. Returns why some failed; if all do, it waits the outage out."""

    async def one(number: int, query: str, backend: str) -> int:
        request = SearchInput(**at.model_dump(), number=number, query=query, backend=backend)
        # A throttled backend gives way to the others.
        return await caller.call_once(
            search, request, f"{backend}: {query}", tries=3 if len(backends) == 1 else 2
        )

    async def every() -> list[str]:
        nonlocal backends
        # A resume may have replaced a backend, one whose quota is spent say, under a child that is in place.
        if caller.control.resumes and queries and set(backends) - {DOCUMENTS}:
            web = await caller.call_once(
                list_web_backends, ActivityInput(run_id=at.run_id), "Look up the backends"
            )
            backends = [*(name for name in backends if name == DOCUMENTS), *web]
        searches = [one(number, query, name) for number, query in enumerate(queries) for name in backends]
        outcomes = await asyncio.gather(*searches, return_exceptions=True)
        failures = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
        for failure in failures:
            if not isinstance(failure, TransientError | StepFailed | BudgetSpent):
                raise failure
        # An empty result beside an outage says nothing of what there is to find.
        if not any(isinstance(outcome, int) and outcome for outcome in outcomes):
            for failure in failures:
                if not isinstance(failure, StepFailed) or len(failures) == len(outcomes):
                    raise failure
        return [
            f"{failure} leaves no room for it." if isinstance(failure, BudgetSpent) else str(failure)
            for failure in failures
        ]

    return await caller.retry_until_done(every)
