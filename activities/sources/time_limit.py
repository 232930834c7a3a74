"""Waits for fetches and parsers as long as the run has time."""

import asyncio
from collections.abc import Coroutine, Iterable
from concurrent.futures import wait
from contextlib import suppress
from typing import Any, TypeVar

from longdive.activities.runtime.context import RunContext
from longdive.core.errors import BudgetSpent, TransientError
from longdive.core.heartbeat import heartbeat

T = TypeVar("T")

OUT_OF_TIME = "the run's time ran out before it was read"
_LOOK_SECONDS = 0.5


def each_in_time(ctx: RunContext, works: Iterable[Coroutine[Any, Any, T]]) -> list[T | None]:
    """The result of each, side by side, or None for one that was stopped because the time for research was up.

    Each must have limits of its own, since the wait counts as progress. A pause stops the run's clock.
    """
    futures = [asyncio.run_coroutine_threadsafe(work, ctx.services.loop) for work in works]
    try:
        with suppress(BudgetSpent):
            while wait(futures, _LOOK_SECONDS).not_done:
                heartbeat()
                ctx.sleep(0)
                with suppress(TransientError):
                    ctx.refresh()
                ctx.seconds_left()
    finally:
        for future in futures:
            future.cancel()
    return [None if future.cancelled() else future.result() for future in futures]
