"""A step's long waits: for fetches and parsers as long as the run has time, and for its turn."""

import asyncio
import threading
import time
from collections.abc import Coroutine, Iterable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from longdive.activities.runtime.context import RunContext
from longdive.core.errors import BudgetSpent, TransientError
from longdive.core.heartbeat import heartbeat

T = TypeVar("T")

OUT_OF_TIME = "the run's time ran out before it was read"
_LOOK_SECONDS = 0.5
_LONGEST_QUEUE_SECONDS = 3600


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


@contextmanager
def turn_at(ctx: RunContext, lock: "threading.Lock | threading.Semaphore") -> Iterator[None]:
    """Holds the lock. The wait can be cancelled, and counts as progress for a while: the holder may hang."""
    deadline = time.monotonic() + _LONGEST_QUEUE_SECONDS
    while not lock.acquire(timeout=_LOOK_SECONDS):
        if time.monotonic() < deadline:
            heartbeat()
            ctx.sleep(0)
    try:
        yield
    finally:
        lock.release()
