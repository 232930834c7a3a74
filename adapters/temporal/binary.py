"""Finding the `temporal` program."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from longdive.adapters.temporal.locks import is_locked, locked
from longdive.core.config import Config
from longdive.core.errors import LongdiveError, UsageError

Notify = Callable[[str], None]

CLI_VERSION = "1.7.0"
# The local server never migrates its database, so a program found by chance must be of this series.
SERVER_SERIES = "1.31"
INSTALL_TIMEOUT_SECONDS = 900


def say_nothing(message: str) -> None:
    """The default for `notify`."""


def cached_binary() -> Path:
    return user_cache_path("longdive") / f"temporal-{CLI_VERSION}" / "temporal"


def find_binary(config: Config, notify: Notify = say_nothing) -> Path:
    """The configured program, else the cached one, else a suitable one on PATH, else a new install."""
    if chosen := config.deployment.temporal_binary:
        if not (chosen.is_file() and os.access(chosen, os.X_OK)):
            raise UsageError(f"temporal_binary is {chosen}, which is not a program. Correct it or unset it.")
        return chosen
    cached = cached_binary()
    if cached.exists():
        return cached
    found = shutil.which("temporal")
    if found and f"Server {SERVER_SERIES}." in output_of(Path(found), "--version"):
        return Path(found).absolute()
    try:
        cause = _install(cached, notify)
    except subprocess.TimeoutExpired:
        cause = f"not done after {INSTALL_TIMEOUT_SECONDS // 60} minutes"
    except OSError as error:
        cause = str(error)
    if not cached.exists():
        raise LongdiveError(
            f"Could not install Temporal from conda-forge ({config.redact(cause)}). Try again, or install it "
            f"with `brew install temporal` or `conda install -c conda-forge temporalio-cli={CLI_VERSION}` "
            "and set LONGDIVE_TEMPORAL_BINARY to its path."
        )
    return cached


def bare_environment() -> dict[str, str]:
    """What the program may see. Listed by name, so that no provider's key can reach it."""
    return {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR", "TZ") if name in os.environ}


def output_of(binary: Path, *arguments: str) -> str:
    """What the program prints, or nothing if it does not run."""
    try:
        done = subprocess.run(
            [binary, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=bare_environment(),
            timeout=20,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace")


def _install(target: Path, notify: Notify) -> str:
    """Install unless another process does so first. Returns the installer's last words."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock_path = target.with_name("install.lock")
    if is_locked(lock_path):
        notify("Waiting for another process to finish installing Temporal.")
    with locked(lock_path) as lock:
        if target.exists():
            return ""
        notify(f"Installing Temporal {CLI_VERSION} from conda-forge into {target.parent} (50 MB, once).")
        done = subprocess.run(
            [sys.executable, "-P", "-m", "longdive.adapters.temporal.install", CLI_VERSION, target],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=[lock],  # If this process is killed, the installer still keeps others out.
            timeout=INSTALL_TIMEOUT_SECONDS,
        )
    return done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit {done.returncode}"
