"""A worker's word in the store that it is alive, which also moves the clocks of its runs."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from longdive.activities.runtime.context import Services
from longdive.core.errors import LongdiveError

_TICK_SECONDS = 1.0
_SHORTEST_SECONDS = 5


class Lease:
    """It has a thread of its own, so neither a busy event loop nor a full pool of threads makes a worker look dead.

    `notify` is told, from that thread, when the store cannot be written or a disk is full.
    """

    def __init__(self, services: Services, task_queue: str, notify: Callable[[str], None]) -> None:
        self._services, self._task_queue, self._notify = services, task_queue, notify
        self._cpu_seconds = time.process_time()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_ticking, name="lease", daemon=True)

    async def take(self) -> None:
        await asyncio.to_thread(self._tick)
        self._thread.start()

    async def give_up(self) -> None:
        self._stop.set()
        await asyncio.to_thread(self._thread.join)
        with suppress(LongdiveError):
            await asyncio.to_thread(self._services.store.runs.retire, self._services.worker_id)

    def _keep_ticking(self) -> None:
        said = ""
        while not self._stop.wait(_TICK_SECONDS):
            try:
                trouble = self._tick()
            except LongdiveError as error:
                trouble = str(error)
            except Exception as error:
                trouble = f"The store did not take the worker's lease ({type(error).__name__})."
            if said != (said := trouble) and trouble:
                with suppress(OSError):  # Its output may go to the disk that is full.
                    self._notify(f"{trouble} Waiting for it.")

    def _tick(self) -> str:
        """Returns what to say of a disk that is full."""
        services, store = self._services, self._services.store
        before, self._cpu_seconds = self._cpu_seconds, time.process_time()
        full = store.lack_of_room()
        store.runs.tick(
            services.worker_id,
            self._task_queue,
            max(_SHORTEST_SECONDS, services.config.heartbeat_seconds),
            busy_seconds=lambda: time.process_time() - before,
            draining=services.draining,
            stop_clocks=bool(full),
        )
        store.ledger.write_off_forgotten(services.worker_id)
        return full
