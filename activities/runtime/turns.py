"""Lets the steps of a worker take turns at something."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from longdive.activities.runtime.context import RunContext
from longdive.core.heartbeat import heartbeat

_LOOK_SECONDS = 0.5
_LONGEST_QUEUE_SECONDS = 3600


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
