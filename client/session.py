"""What a client and its runs share: the store, Temporal, and the work that this process has taken on."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from longdive.adapters.temporal.connection import connect
from longdive.adapters.temporal.server import local_folders, server_address, start_server
from longdive.core.config import Config
from longdive.core.errors import TransientError
from longdive.core.settings import Settings
from longdive.store import Store
from longdive.store.database import Database

if TYPE_CHECKING:
    from temporalio.client import Client as Temporal

    from longdive.adapters.temporal.encryption import Codec

T = TypeVar("T")

POLL_SECONDS = 0.2


class Session:
    """The store is opened, and Temporal reached, only when first needed."""

    def __init__(self, config: Config, notify: Callable[[str], None]) -> None:
        self.config, self.notify = config, notify
        self.closing = asyncio.Event()
        self.serving = False  # This process has a worker on the shared queue.
        self.saved: set[str] = set()  # Ended runs whose outputs this process has written.
        self.saving = asyncio.Lock()
        self._news = asyncio.Event()
        self._store: Store | None = None
        self._temporal: Temporal | None = None
        self._codec: Codec | None = None
        self._opening, self._connecting = asyncio.Lock(), asyncio.Lock()
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}

    def treat_flags_as_defaults(self) -> None:
        """For a server. As flags, its operator's would undo a run's own choices at each resume."""
        self.config = replace(self.config, ambient=self.config.settings, flags=Settings())

    async def store(self) -> Store:
        async with self._opening:
            if self._store is None:
                self._store = await asyncio.to_thread(
                    Store, self.config.database_url, local_folders(self.config)
                )
                wake = partial(asyncio.get_running_loop().call_soon_threadsafe, self._wake)
                self._store.events.on_status = wake
            return self._store

    async def nap(self, seconds: float = POLL_SECONDS) -> None:
        """Waits between two looks at the store. A status that this process changes ends the wait at once."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), seconds)

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def use(self, action: Callable[[Store], T]) -> T:
        """Runs blocking work on the store in a thread."""
        return await asyncio.to_thread(action, self._store or await self.store())

    def compact(self, database: Database) -> None:
        """It blocks. A deletion holds even if this fails, as it does on a disk with no room for a second copy."""
        try:
            database.compact()
        except TransientError as error:
            self.notify(f"{error} It is compacted at the next deletion.")

    async def temporal(self) -> "Temporal":
        """A local server that has stopped since the last use is started again."""
        async with self._connecting:
            if self._temporal and not self.config.team:
                await asyncio.to_thread(start_server, self.config, self.notify)
                if server_address(self.config) != self._temporal.service_client.config.target_host:
                    self._temporal = None
            if not self._temporal:
                plain = await connect(self.config, notify=self.notify)
                from longdive.adapters.temporal.encryption import with_codec

                self._temporal = with_codec(plain, await self.codec())
            return self._temporal

    async def codec(self) -> "Codec":
        """What encrypts and decrypts the histories in Temporal."""
        from longdive.adapters.temporal.encryption import load_codec

        self._codec = self._codec or await self.use(lambda store: load_codec(self.config, store.secrets.get))
        return self._codec

    async def call(self, request: Callable[["Temporal"], Awaitable[T]]) -> T:
        """Makes a request of Temporal. The SDK repeats it for a while, in which a dead local server is revived."""
        answer = asyncio.ensure_future(request(await self.temporal()))
        try:
            while not (await asyncio.wait([answer], timeout=0.5))[0]:
                await asyncio.to_thread(start_server, self.config, self.notify)
        finally:
            answer.cancel()
        return answer.result()

    def keep(self, job: str, run_id: str, work: Coroutine[Any, Any, None]) -> None:
        """Runs work in the background, after any earlier work of the same job for the same run."""
        earlier = self._tasks.get((job, run_id))

        async def in_turn() -> None:
            if earlier:
                await asyncio.wait([earlier])
            await work

        def forget(task: "asyncio.Task[None]") -> None:
            if self._tasks.get((job, run_id)) is task and not task.cancelled() and not task.exception():
                del self._tasks[job, run_id]

        self._tasks[job, run_id] = asyncio.create_task(in_turn())
        self._tasks[job, run_id].add_done_callback(forget)

    def task(self, job: str, run_id: str) -> "asyncio.Task[None] | None":
        """The background work that is going on, or that has failed."""
        return self._tasks.get((job, run_id))

    async def close(self) -> None:
        self.closing.set()
        self._wake()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._store:
            self._store.close()
