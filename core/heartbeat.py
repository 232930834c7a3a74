"""How the work of a step shows that it is getting on. A step that stops doing so is taken to hang."""

import time
from contextvars import ContextVar


class Heartbeat:
    def __init__(self) -> None:
        self._quiet_from = time.monotonic()

    def beat(self, next_within_seconds: float = 0) -> None:
        self._quiet_from = max(self._quiet_from, time.monotonic() + next_within_seconds)

    def end_wait(self) -> None:
        self._quiet_from = time.monotonic()

    @property
    def quiet_seconds(self) -> float:
        """Beyond the wait that a beat has announced."""
        return time.monotonic() - self._quiet_from


# Coroutines and threads that a step starts inherit it.
current_heartbeat: ContextVar[Heartbeat | None] = ContextVar("heartbeat", default=None)


def heartbeat(next_within_seconds: float = 0) -> None:
    """Says that the step has made progress. Before a wait with a time limit of its own, give that limit."""
    if current := current_heartbeat.get():
        current.beat(next_within_seconds)
