"""What a search backend must do."""

from typing import Protocol

from longdive.core.evidence import Hit
from longdive.core.settings import Settings


class Backend(Protocol):
    """Built from the worker's environment at its first search."""

    async def search(self, query: str, settings: Settings) -> list[Hit]:
        """Hits, best first. `Search` cleans them, drops repeats and cuts the list to size."""

    async def aclose(self) -> None: ...
