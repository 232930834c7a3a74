"""The lock that lets one process at a time serve a run on a laptop."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

from longdive.core.config import Config
from longdive.core.private_files import make_folder


def lock_path(config: Config, run_id: str) -> Path:
    return config.deployment.home / "locks" / f"{run_id}.lock"


class RunLock:
    """The kernel frees it when its holder dies. From one that is suspended it is taken by replacing the file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    def take(self) -> bool:
        make_folder(self._path.parent)
        self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.release()
            return False
        with suppress(OSError):  # A full disk.
            os.pwrite(self._descriptor, b"%-10d" % os.getpid(), 0)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def is_held(self) -> bool:
        """By this process, still."""
        with suppress(FileNotFoundError):
            return self._descriptor is not None and os.path.samestat(
                os.fstat(self._descriptor), self._path.stat()
            )
        return False

    def suspended_holder(self) -> int | None:
        import psutil

        with suppress(OSError, ValueError, psutil.Error):
            if psutil.Process(pid := int(self._path.read_bytes())).status() == psutil.STATUS_STOPPED:
                return pid
        return None

    def break_open(self) -> None:
        self._path.unlink(missing_ok=True)
