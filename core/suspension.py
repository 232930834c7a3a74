"""A process that is suspended in the middle of a write keeps every other from writing to a SQLite store."""

import signal
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from weakref import WeakSet

_LONGEST_WAIT_SECONDS = 5
_turns: "WeakSet[threading.Lock]" = WeakSet()


def new_write_turn() -> "threading.Lock":
    """For one database. Whoever writes to it holds this."""
    _turns.add(turn := threading.Lock())
    return turn


def suspend_between_writes() -> None:
    """From now on, Ctrl-Z waits for the writes that are under way. For a program's main thread."""

    def suspend(*_: object) -> None:
        with ExitStack() as held:
            for turn in list(_turns):
                if turn.acquire(timeout=_LONGEST_WAIT_SECONDS):
                    held.callback(turn.release)
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTSTP)  # It returns when the process is continued.
            signal.signal(signal.SIGTSTP, suspend)

    if signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
        signal.signal(signal.SIGTSTP, suspend)


def suspended_users(database: Path) -> list[int]:
    """The suspended processes that have the file open."""
    import psutil

    found, path = [], str(database.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED and path in (f.path for f in process.open_files()):
                found.append(process.pid)
    return found
