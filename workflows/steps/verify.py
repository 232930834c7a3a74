"""The verify step: find a draft's claims, judge them, repair once, judge the repairs, and give the verdicts."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from longdive.activities.report.write import BatchInput, DraftInput
from longdive.activities.runtime.definition import RunActivity
from longdive.activities.verification.claims import FinalizeVerdictsInput, extract_claims, finalize_verdicts
from longdive.activities.verification.judge import judge_claims
from longdive.activities.verification.repair import AGAIN, check_repairs, plan_repairs, repair_claims
from longdive.core.errors import BudgetSpent, StepFailed
from longdive.workflows.base.run import RunWorkflow
from longdive.workflows.steps.parallel import each

_CALLS_AT_ONCE = 8


async def verify(run: RunWorkflow[Any], key: str, *beside: Callable[[], Awaitable[None]]) -> None:
    """Saves the `VerifiedDraft` under the draft's key. `beside` are other model calls to make meanwhile.

    A verified section is left alone, and a claim whose words and passages were judged before keeps its verdict
    with no call. What cannot be judged or paid for is unchecked. A steer ends it, since another draft will follow.
    """
    await run.unless_outdated(run.state.revisions, _verify(run, key, beside))


async def _verify(run: RunWorkflow[Any], key: str, beside: Sequence[Callable[[], Awaitable[None]]]) -> None:
    async def decide() -> None:
        settling = FinalizeVerdictsInput(run_id=run.run_id, key=key, unjudged=await judge(run, key, batches))
        await _repair(run, key)
        await run.call_store(finalize_verdicts, settling, "Give the verdicts")

    batches = await run.call_store(extract_claims, DraftInput(run_id=run.run_id, key=key), "Find the claims")
    await asyncio.gather(decide(), *(call() for call in beside))


async def judge(run: RunWorkflow[Any], key: str, batches: int) -> str:
    """Returns why some of the claims could not be judged. That may be the name of a cap."""
    errors = await _in_batches(run, judge_claims, key, batches, "Judge claims")
    for error in errors:
        if isinstance(error, BudgetSpent):
            run.state.cap = run.state.cap or str(error)
    return str(errors[0]) if errors else ""


async def _repair(run: RunWorkflow[Any], key: str) -> None:
    """Whatever goes wrong here, the claims that failed are still marked."""
    request = DraftInput(run_id=run.run_id, key=key)
    batches = await run.call_store(plan_repairs, request, "Look for claims to repair")
    if batches is not None:
        errors = await _in_batches(run, repair_claims, key, batches, "Repair claims")
        batches = await run.call_store(check_repairs, request, "Check the repairs by code")
        errors += await _in_batches(run, judge_claims, AGAIN.format(key), batches, "Judge repairs")
        if errors:
            await run.warn(f"repair/{key}", f"Some claims could not be repaired: {errors[0]}")


async def _in_batches(
    run: RunWorkflow[Any], activity: RunActivity[BatchInput, None], key: str, count: int, summary: str
) -> list[Exception]:
    async def one(index: int) -> None:
        try:
            request = BatchInput(run_id=run.run_id, key=key, index=index)
            await run.call(activity, request, f"{summary}, {index + 1} of {count}")
        except (BudgetSpent, StepFailed) as error:
            errors.append(error)

    errors: list[Exception] = []
    await each(range(count), one, _CALLS_AT_ONCE)
    return errors
