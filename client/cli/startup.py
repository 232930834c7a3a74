"""Savings at start-up that change the whole process, so the command makes them and the library does not."""

import gc
import sys
import threading
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

_START_UP_SECONDS = 2
# Importing the SDK runs this package's `__init__`, for three of its modules. That builds some 300 classes which
# no call of ours uses, and is half of the SDK's import.
_UNUSED_TYPES = "openai.types.responses"


def speed_up() -> None:
    # What start-up makes lives to the end, so looking for garbage in it would waste a tenth of its time.
    gc.disable()
    timer = threading.Timer(_START_UP_SECONDS, _collect_from_now)
    timer.daemon = True
    timer.start()
    _defer(_UNUSED_TYPES)


def _collect_from_now() -> None:
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def _defer(package: str) -> None:
    """Its modules can be imported, and its `__init__` runs only if a name is asked of it."""
    top, *between, _ = package.split(".")
    root = None if top in sys.modules else PathFinder.find_spec(top)
    if not (root and root.origin):
        return
    spec = PathFinder.find_spec(package, [str(Path(root.origin).parent.joinpath(*between))])
    if not (spec and (loader := spec.loader)):
        return
    module = sys.modules[package] = module_from_spec(spec)

    def load(name: str) -> object:
        del vars(module)["__getattr__"]
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = load
