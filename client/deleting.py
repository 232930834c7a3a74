"""Removes a run, and what only it used."""

from collections.abc import Iterable

from longdive.adapters.logs import log_path
from longdive.client.schedules import stop_if_last
from longdive.client.session import Session
from longdive.core.knowledge import UPLOADED, is_unnamed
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
        forget_uploads(store, run.setup.collections, leaving=run_id)
        store.delete_run(run_id)

    for task in await session.use(lambda store: store.runs.tasks(run_id)):
        await delete_run(session, task)
        log_path(session.config, task).unlink(missing_ok=True)
    await stop_if_last(session, run_id)
    await session.use(delete)


def forget_uploads(store: Store, collections: Iterable[str], *, leaving: str = "") -> None:
    """Forgets those that hold unnamed uploads, and that no run but `leaving` searches.

    The index of `--docs` stays, since the next run on those paths would have to read them all again.
    """
    for name in filter(is_unnamed, collections):
        urls = list(store.index.documents(name))
        if all(url.startswith(UPLOADED) for url in urls) and store.runs.using(name) <= {leaving}:
            store.index.forget(name, urls)
            store.snapshots.clear_cache()
