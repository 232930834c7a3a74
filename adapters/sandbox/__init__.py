"""Runs Python that a model wrote, with no network, host files or environment. It never runs unconfined."""

from longdive.adapters.sandbox.bubblewrap import Bubblewrap, obstacle
from longdive.adapters.sandbox.monty import Monty
from longdive.adapters.sandbox.outcome import Limits, Outcome, Sandbox
from longdive.core.errors import NeedsUser

__all__ = ["Limits", "Outcome", "Sandbox", "choose_sandbox"]


def choose_sandbox(name: str) -> Sandbox:
    """Blocks the first time, while it tries bubblewrap."""
    if name == "monty" or (name == "auto" and obstacle()):
        return Monty()
    if cause := obstacle():
        raise NeedsUser(f"The bubblewrap sandbox cannot run: {cause}, or give --sandbox monty.", need="setup")
    return Bubblewrap()
