"""Checking a manuscript's claims, in any run: sort, judge, repair once, judge the repairs, settle."""

import asyncio
from typing import Any

from longdive.activities.checking import Settling, Sorting, settle_claims, sort_claims
from longdive.activities.judging import Batch, judge_claims
from longdive.activities.repairing import AGAIN, Repairing, plan_repairs, repair_claims, sort_patches
from longdive.activities.running import RunActivity
from longdive.core.errors import BudgetSpent, LocalError
from longdive.workflows.steered import Steered

_CALLS_AT_ONCE = 8


async def check_claims(caller: Steered[Any], key: str) -> None:
    """Checks and repairs the `Manuscript` under this key, for `activities.publishing.checked_report`.

    A claim whose words and passages were judged before keeps its verdict with no call. To hand in another
    run's verdicts, save its `Rulings` in this one. What cannot be judged or paid for is unchecked.
    """
    await settle(caller, key, await find_claims(caller, key))


async def find_claims(caller: Steered[Any], key: str) -> int:
    """The first half of `check_claims`, which calls no model."""
    sorting = Sorting(run_id=caller.run_id, key=key)
    return await caller.record(sort_claims, sorting, "Find the claims")


async def settle(caller: Steered[Any], key: str, batches: int) -> None:
    """The second half, for a caller that has other model calls to make beside the judge's."""
    settling = Settling(run_id=caller.run_id, key=key, unjudged=await judge(caller, key, batches))
    await _repair(caller, key)
    await caller.record(settle_claims, settling, "Settle verdicts")


async def judge(caller: Steered[Any], key: str, batches: int) -> str:
    """Judges a docket, and returns why a part of it could not be judged. That may be the name of a cap."""
    errors = await _in_batches(caller, judge_claims, key, batches, "Judge claims")
    for error in errors:
        if isinstance(error, BudgetSpent):
            caller.state.cap = caller.state.cap or str(error)
    return str(errors[0]) if errors else ""


async def _repair(caller: Steered[Any], key: str) -> None:
    """Whatever goes wrong here, the claims that failed are still marked."""
    request = Repairing(run_id=caller.run_id, key=key)
    needed = await caller.record(plan_repairs, request, "Look for claims to repair")
    if needed.any:
        errors = await _in_batches(caller, repair_claims, key, needed.batches, "Repair claims")
        batches = await caller.record(sort_patches, request, "Check the repairs by code")
        errors += await _in_batches(caller, judge_claims, AGAIN.format(key), batches, "Judge repairs")
        if errors:
            await caller.warn(f"repair/{key}", f"Some claims could not be repaired: {errors[0]}")


async def _in_batches(
    caller: Steered[Any], activity: RunActivity[Batch, None], key: str, count: int, summary: str
) -> list[Exception]:
    room, errors = asyncio.Semaphore(_CALLS_AT_ONCE), list[Exception]()

    async def one(index: int) -> None:
        async with room:
            try:
                request = Batch(run_id=caller.run_id, key=key, index=index)
                await caller.do(activity, request, f"{summary}, {index + 1} of {count}")
            except (BudgetSpent, LocalError) as error:
                errors.append(error)

    await asyncio.gather(*map(one, range(count)))
    return errors
