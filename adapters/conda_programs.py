"""Programs that are installed from conda-forge into the user's cache when they are first needed."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from longdive.adapters.temporal.locks import is_locked, locked

INSTALL_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Program:
    """One file, which needs nothing but the system's C library."""

    name: str
    package: str
    version: str
    download_megabytes: int  # These two as on Linux.
    disk_megabytes: int

    @property
    def path(self) -> Path:
        return user_cache_path("longdive") / f"{self.name}-{self.version}" / self.name

    def install(self, notify: Callable[[str], None]) -> str:
        """Unless it is there, or another process does so first. Returns the cause if it is still missing."""
        try:
            cause = "" if self.path.exists() else self._run_installer(notify)
        except subprocess.TimeoutExpired:
            cause = f"not done after {INSTALL_TIMEOUT_SECONDS // 60} minutes"
        except OSError as error:
            cause = str(error)
        return "" if self.path.exists() else cause

    def _run_installer(self, notify: Callable[[str], None]) -> str:
        target, title = self.path, self.name.capitalize()
        target.parent.mkdir(parents=True, exist_ok=True)
        lock_path = target.with_name("install.lock")
        if is_locked(lock_path):
            notify(f"Waiting for another process to finish installing {title}.")
        with locked(lock_path) as lock:
            if target.exists():
                return ""
            notify(
                f"Installing {title} {self.version} from conda-forge into {target.parent}, once "
                f"({self.download_megabytes} MB to download, {self.disk_megabytes} MB on disk)."
            )
            done = subprocess.run(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "longdive.adapters.conda_install",
                    self.package,
                    self.version,
                    target,
                ],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                pass_fds=[lock],  # If this process is killed, the installer still keeps others out.
                timeout=INSTALL_TIMEOUT_SECONDS,
            )
        return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit {done.returncode}"
