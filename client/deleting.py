"""Removes a run, and what only it used."""

from collections.abc import Iterable

from longdive.adapters.logs import log_path
from longdive.client.schedules import stop_if_last
from longdive.client.session import Session
from longdive.core.knowledge import is_unnamed
from longdive.core.memory import Scope
from longdive.store import Store
from longdive.store.memories import open_memories


async def delete_run(session: Session, run_id: str) -> None:
    def delete(store: Store) -> None:
        # Memory goes first: if its database is away, the run is still there to be deleted again.
        if (
            run := store.runs.get(run_id)
        ).settings.memory_enabled or not session.config.deployment.memory_url:
            with open_memories(session.config, store.database) as memories:
                memories.forget_run(Scope.of(run.settings), run_id)
        forget_unnamed(store, run.setup.collections, leaving=run_id)
        store.delete_run(run_id)

    for task in await session.use(lambda store: store.runs.tasks(run_id)):
        await delete_run(session, task)
        log_path(session.config, task).unlink(missing_ok=True)
    await stop_if_last(session, run_id)
    await session.use(delete)


def forget_unnamed(store: Store, collections: Iterable[str], *, leaving: str = "") -> None:
    """Forgets those that were made for runs, from uploads or `--docs`, and that no run but `leaving` searches."""
    for name in filter(is_unnamed, collections):
        if store.runs.using(name) <= {leaving}:
            store.index.forget(name, list(store.index.documents(name)))
            store.snapshots.clear_cache()
