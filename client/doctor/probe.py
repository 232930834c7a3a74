"""What a probe is, and what it has at hand."""

import asyncio
from collections.abc import Awaitable, Callable

from longdive.client.api import Client
from longdive.core.evidence import Hit


class Examination:
    def __init__(self, client: Client) -> None:
        self.client, self.config = client, client.config
        self.searches: dict[str, asyncio.Task[list[Hit]]] = {}  # By backend, so that each is paid for once.


# It returns what it found, or raises a LongdiveError with the cause and the fix.
Probe = Callable[[Examination], Awaitable[str]]
