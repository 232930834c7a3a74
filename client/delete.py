"""Removes a run, and what only it used."""

import asyncio
import sqlite3
from collections.abc import Iterable

from longdive.adapters.logs import log_path
from longdive.adapters.temporal.server import is_set_up
from longdive.client.local_worker.lock import lock_path
from longdive.client.schedules import stop_if_last
from longdive.client.session import Session
from longdive.core.errors import LongdiveError
from longdive.core.knowledge import is_unnamed
from longdive.core.memory import Scope
from longdive.core.text.sanitize import one_line
from longdive.store import Store
from longdive.store.memories import open_memories
from longdive.store.skipped_files import replace_skipped

# A server with Temporal's default tuning takes a minute over a workflow that has just closed.
_LOCAL_WAIT_SECONDS, _TEAM_WAIT_SECONDS = 70, 2


async def delete_run(session: Session, run_id: str) -> None:
    """The store goes last: if Temporal or the memory's database is down, the run is there to be deleted again."""

    def delete(store: Store) -> None:
        for id in [*store.runs.tasks(run_id), run_id]:
            run = store.runs.get(id)
            if run.settings.memory_enabled or not session.config.deployment.memory_url:
                with open_memories(session.config, store.database) as memories:
                    memories.forget_run(Scope.of(run.settings), id)
                    if id == run_id and memories.database is not store.database:
                        session.compact(memories.database)
            forget_unnamed(store, run.setup.collections, leaving=id)
            store.delete_run(id)
            for path in log_path(session.config, id), lock_path(session.config, id):
                path.unlink(missing_ok=True)
        session.compact(store.database)

    await _delete_histories(session, run_id)
    await stop_if_last(session, run_id)
    await session.use(delete)


async def _delete_histories(session: Session, run_id: str) -> None:
    from temporalio.service import RPCError

    from longdive.adapters.temporal.delete import delete_workflows, erase_remains, has_plain_history

    config = session.config
    if not (config.team or is_set_up(config)):
        return
    plain = not config.team and await session.call(lambda temporal: has_plain_history(temporal, run_id))
    seconds = _TEAM_WAIT_SECONDS if config.team else _LOCAL_WAIT_SECONDS
    try:
        if not await session.call(lambda temporal: delete_workflows(temporal, run_id, wait_seconds=seconds)):
            session.notify("Temporal deletes the run's histories within a minute or two.")
    except RPCError as error:
        cause = one_line(config.redact(error.message), 200)
        raise LongdiveError(f"Temporal did not delete the run's histories ({cause}). Try again.") from None
    try:
        if not config.team:
            await asyncio.to_thread(erase_remains, config, rewrite=plain)
    except sqlite3.Error as error:
        session.notify(
            f"Temporal's file may keep traces of the run, since it could not be compacted: {error}."
        )


def forget_unnamed(store: Store, collections: Iterable[str], *, leaving: str = "") -> None:
    """Forgets those that were made for runs, from uploads or `--docs`, and that no run but `leaving` searches."""
    for name in filter(is_unnamed, collections):
        if store.runs.using(name) <= {leaving}:
            store.index.forget(name, list(store.index.documents(name)))
            replace_skipped(store, name, [], {})
            store.snapshots.clear_cache()
