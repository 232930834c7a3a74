"""The Python API, and the programs on top of it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from longdive.client.api import Client
    from longdive.client.run import Run

__all__ = ["Client", "Run"]


def __getattr__(name: str) -> object:
    """Loads the API when it is first used, so that `longdive --help` does not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from longdive.client import api

    return getattr(api, name)
