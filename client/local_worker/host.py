"""On a laptop, each run is served by the process that started or resumed it, or by one left behind for it."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from longdive.adapters.logs import log_path
from longdive.client.background import start_in_background
from longdive.client.local_worker.lock import RunLock, lock_path
from longdive.client.output_files.folder import keep_outputs
from longdive.client.session import Session
from longdive.client.status import is_waiting_for_user, needs_user
from longdive.core.config import Config
from longdive.core.control import SHARED_QUEUE
from longdive.core.errors import RunNotFound, TransientError
from longdive.core.private_files import open_to_append
from longdive.core.runs import RunRecord
from longdive.store import Store

_INTERRUPTED_DRAIN_SECONDS = 1


def start_host(session: Session, run: RunRecord, *, detach: bool) -> None:
    """Sees that a run on a laptop gets a worker. If it has one, the new one stands by."""
    if session.config.team or run.finished or (run.task_queue == SHARED_QUEUE and session.serving):
        return
    if not detach:
        session.keep("host", run.id, host(session, run, while_asking=True))
        return
    with open_to_append(log_path(session.config, run.id)) as output:
        start_in_background(partial(_host_detached, session.config, run.id), run.id, output)


async def _host_detached(config: Config, run_id: str) -> None:
    """The worker that `--detach` leaves behind."""
    session = Session(config, print)
    try:
        run = await session.use(lambda store: store.runs.get(run_id))
        session.keep("outputs", run_id, keep_outputs(session, run_id))
        await host(session, run, while_asking=False)
    finally:
        await session.close()


async def host(session: Session, run: RunRecord, *, while_asking: bool) -> None:
    """Serves a run until it ends or waits. `while_asking` stays through questions, checkpoints and pauses."""

    def is_wanted(store: Store) -> bool:
        now = store.runs.get(run.id)
        if not needs_user(now):
            return not now.finished
        # After a failure the next worker should be the one with the new key.
        asking = now.waiting_for in ("answer", "checkpoint", "continue")
        return (while_asking and asking) or not is_waiting_for_user(store, run.id)

    async def wanted() -> bool:
        try:
            return not session.closing.is_set() and await session.use(is_wanted)
        except TransientError:
            return True
        except RunNotFound:
            return False

    async def is_served() -> bool:
        return bool(await session.use(lambda store: store.runs.served([run.task_queue])))

    async def serve() -> None:
        store, temporal = await session.store(), await session.temporal()
        async with run_worker(session.config, store, temporal, run.task_queue, session.notify) as handle:
            while (held := lock.is_held()) and await wanted():
                await session.nap(0.5)
            if not held and await wanted():
                session.notify("Another process has taken the run over. This one follows it.")
                handle.drain_seconds = session.config.deployment.drain_seconds
            else:
                handle.drain_seconds = await _wind_down(session, run.id)
            lock.release()  # The next worker need not wait for the calls that this one is finishing.

    from longdive.worker import run_worker

    lock, said = RunLock(lock_path(session.config, run.id)), None
    while await wanted():
        try:
            if lock.take():
                # `serve` and `worker` hold no lock.
                if run.task_queue != SHARED_QUEUE or not await is_served():
                    await serve()
                    continue
            elif holder := lock.suspended_holder():
                if said != (said := holder):
                    session.notify(f"Process {holder}, which serves this run, is suspended. Taking over.")
                if not await is_served():  # Its lease has lapsed.
                    lock.break_open()
                    continue
        finally:
            lock.release()
        await asyncio.sleep(0.2)


async def _wind_down(session: Session, run_id: str) -> float | None:
    """Lets an ended run's workflow close, and returns how long the calls in flight are worth waiting for."""
    from temporalio.service import RPCError

    try:
        run = await session.use(lambda store: store.runs.get(run_id))
    except (RunNotFound, TransientError):
        return 0
    if run.status == "waiting":
        return session.config.deployment.drain_seconds
    if not run.finished:
        return _INTERRUPTED_DRAIN_SECONDS
    handle, deadline = (await session.temporal()).get_workflow_handle(run_id), time.monotonic() + 5
    with suppress(RPCError):
        while not (await handle.describe()).close_time and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
    return 0
