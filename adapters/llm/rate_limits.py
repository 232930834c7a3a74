"""Slows all of a worker's calls to one provider together, once it has answered 429."""

import asyncio
import math
import time

from longdive.core.heartbeat import heartbeat

_PAUSE_WITHOUT_HINT_SECONDS = 1.0
# The refused call waits out a longer `Retry-After` itself. The provider's other models may well have room.
_LONGEST_PAUSE_SECONDS = 20.0
_WIDEST_GAP_SECONDS = 5.0


class Limiter:
    """A 429 pauses every call and then spaces their starts. Each reply narrows the gap again."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._gap_seconds = 0.0
        self._next_start = self._slowed_at = -math.inf

    async def turn(self) -> None:
        heartbeat(math.inf)  # However long the queue is, it moves.
        try:
            async with self._queue:
                while (wait := self._next_start - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                self._next_start = time.monotonic() + self._gap_seconds
        finally:
            heartbeat()

    def refused(self, began: float, retry_after_seconds: float | None) -> None:
        now = time.monotonic()
        pause = min(retry_after_seconds or _PAUSE_WITHOUT_HINT_SECONDS, _LONGEST_PAUSE_SECONDS)
        self._next_start = max(self._next_start, now + pause)
        if began > self._slowed_at:  # Calls that were in flight together are one piece of news.
            self._gap_seconds = min(max(2 * self._gap_seconds, pause / 4), _WIDEST_GAP_SECONDS)
            self._slowed_at = now

    def answered(self) -> None:
        self._gap_seconds = self._gap_seconds * 0.6 if self._gap_seconds > 0.01 else 0.0
