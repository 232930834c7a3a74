"""Finding the `temporal` program."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from longdive.adapters.conda_programs import Program
from longdive.core.config import Config
from longdive.core.errors import LongdiveError, UsageError

Notify = Callable[[str], None]

CLI_VERSION = "1.7.0"
# The local server never migrates its database, so a program found by chance must be of this series.
SERVER_SERIES = "1.31"
TEMPORAL = Program("temporal", "temporalio-cli", CLI_VERSION, download_megabytes=48, disk_megabytes=593)


def say_nothing(message: str) -> None:
    """The default for `notify`."""


def find_binary(config: Config, notify: Notify = say_nothing) -> Path:
    """The configured program, else the cached one, else a suitable one on PATH, else a new install."""
    if chosen := config.deployment.temporal_binary:
        if not (chosen.is_file() and os.access(chosen, os.X_OK)):
            raise UsageError(f"temporal_binary is {chosen}, which is not a program. Correct it or unset it.")
        return chosen
    cached = TEMPORAL.path
    if cached.exists():
        return cached
    found = shutil.which("temporal")
    if found and f"Server {SERVER_SERIES}." in output_of(Path(found), "--version"):
        return Path(found).absolute()
    if cause := TEMPORAL.install(notify):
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
