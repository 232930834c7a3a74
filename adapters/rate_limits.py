"""Keeping requests to one service few and apart."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from longdive.core.heartbeat import heartbeat

_LONGEST_QUEUE_SECONDS = 3600  # Each turn has a time limit, so a long queue is no hang.


class Pacer:
    """Gives turns in the order they were asked for. A caller that gives up costs the others nothing."""

    def __init__(self, at_once: int) -> None:
        self._running = asyncio.Semaphore(at_once)
        self._starting = asyncio.Lock()
        self._next_start = 0.0

    @asynccontextmanager
    async def turn(self, gap_seconds: float) -> AsyncIterator[None]:
        """The turn after this one starts no sooner than `gap_seconds` after it."""
        heartbeat(_LONGEST_QUEUE_SECONDS)
        async with self._running:
            async with self._starting:
                await asyncio.sleep(self._next_start - time.monotonic())
                self._next_start = time.monotonic() + gap_seconds
            yield
