"""How long a model may say nothing."""

import asyncio

from longdive.core.heartbeat import heartbeat

# A model may read and think for minutes without a word. Once it writes, it does not pause for long.
_IN_TEXT_SECONDS, _IN_TEXT_SHARE = 120, 0.2
_AFTER_TEXT_SECONDS = 10  # Only the counts are still to come.


class Silence:
    """Moves a timeout on while a reply makes progress. Keep-alives are none."""

    def __init__(self, timeout: asyncio.Timeout, longest_seconds: float) -> None:
        self._timeout, self._longest_seconds = timeout, longest_seconds
        self.thinking()

    def thinking(self) -> None:
        self._allow(self._longest_seconds)

    def writing(self) -> None:
        self._allow(max(_IN_TEXT_SECONDS, self._longest_seconds * _IN_TEXT_SHARE))

    def finished(self) -> None:
        self._allow(_AFTER_TEXT_SECONDS)

    def _allow(self, seconds: float) -> None:
        self.limit_seconds = min(seconds, self._longest_seconds)
        if not self._timeout.expired():
            self._timeout.reschedule(asyncio.get_running_loop().time() + self.limit_seconds)
        heartbeat(self.limit_seconds)
