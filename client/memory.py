"""Long-term memory, as its owner sees it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from cachetools import TTLCache

from longdive.client.session import Session
from longdive.client.start.owner import owner_of
from longdive.core.config import with_settings
from longdive.core.errors import UsageError
from longdive.core.memory import Kind, Memory, Scope
from longdive.store import Store
from longdive.store.memories import Memories, Removal, open_memories

T = TypeVar("T")

UNDO_MINUTES = 30


class MemoryClient:
    """Covers what the owner's runs left, and what others share with them. It works with no worker.

    Each method takes the settings `owner`, `thread_id` and `memory_namespace_template`. A `thread_id` leaves out
    the owner's other threads.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        # By a memory's id: what went with it, and those of its runs that this store had then.
        self._forgotten: TTLCache[str, tuple[Removal, set[str]]] = TTLCache(10_000, UNDO_MINUTES * 60)

    async def search(self, query: str, *, limit: int = 20, **settings: object) -> list[Memory]:
        """Best first, by relevance, confidence and age."""
        return await self._use(settings, lambda memories, scope: memories.search(scope, query, limit))

    async def forget(self, ids: Sequence[str] | str = (), *, all: bool = False, **settings: object) -> int:
        """Removes these memories, or with `all` whatever the owner's runs left. Returns how many."""
        if bool(ids) == all:
            raise UsageError("Give either the ids of the memories to forget, or --all.")
        named = [ids] if isinstance(ids, str) else [*dict.fromkeys(ids)]

        def forget(memories: Memories, scope: Scope) -> int | Removal:
            gone = memories.forget(scope, None) if all else memories.forget_named(scope, named)
            self._session.compact(memories.database)
            return gone

        if isinstance(gone := await self._use(settings, forget), int):
            self._forgotten.clear()
            return gone
        runs = {version["run_id"] for version in gone.before} & await self._run_ids()
        self._forgotten.update(dict.fromkeys(named, (gone, runs)))
        return len(named)

    async def restore(self, id: str) -> None:
        """Undoes the `forget` that named this memory, within 30 minutes and on the same client."""
        if id in self._forgotten:
            removal, runs = self._forgotten[id]
            deleted = runs - await self._run_ids()
            if await self._use({}, lambda memories, _: memories.restore(removal, deleted)):
                return
        raise UsageError(
            f"That memory cannot be brought back. This is possible for {UNDO_MINUTES} minutes, "
            "unless its run is deleted or Longdive starts again."
        )

    async def _run_ids(self) -> set[str]:
        return await self._session.use(lambda store: store.runs.ids())

    async def _use(self, settings: dict[str, object], action: Callable[[Memories, Scope], T]) -> T:
        config = self._session.config
        chosen = with_settings(config.settings, settings)
        scope = Scope.of(chosen.model_copy(update={"owner": owner_of(chosen)}))

        def act(store: Store) -> T:
            with open_memories(config, store.database) as memories:
                return action(memories, scope)

        return await self._session.use(act)

    async def list(self, *, kind: Kind | None = None, limit: int = 100, **settings: object) -> list[Memory]:
        """Newest first."""
        return await self._use(settings, lambda memories, scope: memories.newest(scope, kind, limit))
