"""The local Temporal server of one home.

The server process itself holds `server.lock`, so that lock tells whether it is alive; a pid or an open port
could be someone else's. Whoever changes the folder holds `start.lock`.
"""

import json
import os
import random
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from longdive.adapters.temporal.binary import (
    TEMPORAL,
    Notify,
    bare_environment,
    find_binary,
    output_of,
    say_nothing,
)
from longdive.adapters.temporal.locks import is_locked, locked
from longdive.core.config import Config
from longdive.core.disk import lack_of_room
from longdive.core.errors import LongdiveError, TransientError
from longdive.core.private_files import make_folder, open_to_append, write_whole

HOST = "127.0.0.1"
# Below the range that systems hand to outgoing connections, so a port is likely to be free again next time.
PORTS = range(20_000, 32_000)
PRAGMAS = ["journal_mode=WAL", "synchronous=NORMAL", "secure_delete=ON"]
TUNING = {
    "frontend.enableServerVersionCheck": False,  # It would call Temporal's servers.
    "system.enableActivityEagerExecution": True,
    # The default of 20 polls a second, on the only shard, adds about 60 ms to every step.
    "history.transferProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxTimeShift": "100ms",  # Otherwise no timer is shorter than a second.
    # A closed workflow can be deleted only once its last tasks are acknowledged, by default every 30 s.
    "history.transferProcessorUpdateAckInterval": "500ms",
    "history.visibilityProcessorUpdateAckInterval": "500ms",
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
}
# The shell records the pid even if its caller is killed, and leaves the server as nobody's child to reap.
LAUNCHER = ["/bin/sh", "-c", '"$@" & echo $! > server.pid', "sh"]


@dataclass(frozen=True)
class ServerEndpoint:
    """Each home has a namespace of its own, so a client that reaches another home's server gets no work."""

    namespace: str
    port: int
    ui_port: int

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"


def server_folder(config: Config) -> Path:
    return config.deployment.home / "temporal"


def local_folders(config: Config) -> list[Path]:
    """Where Temporal keeps files on this machine."""
    return [] if config.team else [server_folder(config)]


def is_running(config: Config) -> bool:
    try:
        return is_locked(server_folder(config) / "server.lock")
    except OSError as error:
        raise unusable_home(config, error) from error


def recorded_endpoint(config: Config) -> ServerEndpoint | None:
    path = server_folder(config) / "server.json"
    try:
        return ServerEndpoint(**json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError) as error:
        raise LongdiveError(f"Cannot read {path} ({error}). {start_afresh(config)}") from error


def start_afresh(config: Config) -> str:
    return (
        f"To start afresh, run `longdive down` and delete {server_folder(config)}; "
        "finished reports are kept, unfinished runs cannot be resumed."
    )


def server_address(config: Config) -> str | None:
    """Where the local server listens or last listened. It moves only if its port was taken meanwhile."""
    endpoint = recorded_endpoint(config)
    return endpoint.address if endpoint else None


def start_server(config: Config, notify: Notify = say_nothing) -> None:
    """Spawn this home's server unless it is running, and do not wait for it. A team has none."""
    if config.team or is_running(config):
        return
    folder = server_folder(config)
    try:
        make_folder(folder)
        binary = find_binary(config, notify)
        with locked(folder / "start.lock"):
            if is_running(config):
                return
            _discard_unfinished_database(folder)
            endpoint = _choose_endpoint(config)
            _spawn(folder, _command(binary, endpoint))
    except OSError as error:
        raise unusable_home(config, error) from error
    notify(f"Started a local Temporal server on {endpoint.address}. It runs until `longdive down`.")


def server_pid(config: Config) -> int | None:
    """The process id of this home's server, if it is running."""
    path = server_folder(config) / "server.pid"

    def recorded() -> int | None:
        with suppress(FileNotFoundError, ValueError):
            return int(path.read_text())
        return None

    # The pid is written a moment after the lock is taken.
    _wait_until(lambda: not is_running(config) or recorded() is not None, seconds=5)
    return recorded() if is_running(config) else None


def stop_server(config: Config) -> bool:
    """Stop this home's server and wait until it is gone. False if none was running."""
    if not is_running(config):
        return False
    with locked(server_folder(config) / "start.lock"):
        # A gentle stop waits for workers' open polls. The database is as safe after a kill.
        for how in (signal.SIGTERM, signal.SIGKILL):
            if pid := server_pid(config):
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, how)
            if _wait_until(lambda: not is_running(config), seconds=4):
                return True
    raise LongdiveError(
        f"The local Temporal server (process {pid or 'unknown'}) did not stop. End it by hand."
    )


def is_set_up(config: Config) -> bool:
    return (server_folder(config) / "db.ready").exists()


def mark_set_up(config: Config, pid: int | None, server_version: str) -> bool:
    """From now on the database is kept. False if the server that was set up has died meanwhile."""
    folder = server_folder(config)
    with locked(folder / "start.lock"):
        if pid is None or server_pid(config) != pid:
            return False
        write_whole(folder / "db.ready", server_version)
        return True


def last_log_line(config: Config) -> str:
    with suppress(OSError):
        lines = (server_folder(config) / "server.log").read_text(errors="replace").strip().splitlines()
        causes = [line for line in lines if line.startswith(("Error", "panic"))] or lines
        if causes:
            return causes[-1][:300]
    return "it logged nothing"


def unusable_home(config: Config, error: OSError) -> LongdiveError:
    if full := lack_of_room(config.deployment.home, server_folder(config)):
        return TransientError(full)
    return LongdiveError(
        f"Cannot keep a Temporal server in {config.deployment.home}: {error.strerror}. "
        "Set LONGDIVE_HOME to a folder that you can write to."
    )


def _discard_unfinished_database(folder: Path) -> None:
    """A server killed while it creates its tables leaves a file that never starts. It holds no runs."""
    database, ready = folder / "temporal.db", folder / "db.ready"
    if not (ready.exists() and database.exists() and database.stat().st_size):
        for path in [ready, *folder.glob("temporal.db*")]:
            path.unlink(missing_ok=True)


def _choose_endpoint(config: Config) -> ServerEndpoint:
    """The recorded ports where they are still free, so that live workers reconnect by themselves."""
    old = recorded_endpoint(config)
    if old:
        # A dying server can let go of its lock just before its ports.
        _wait_until(lambda: _is_free(old.port) and _is_free(old.ui_port), seconds=0.5)
    spare = (port for port in random.SystemRandom().sample(PORTS, 200) if _is_free(port))
    port, ui_port = (
        port if port and _is_free(port) else next(spare, 0)
        for port in ((old.port, old.ui_port) if old else (None, None))
    )
    if not (port and ui_port):
        raise LongdiveError(
            f"Cannot listen on {HOST}. Allow it, or set TEMPORAL_ADDRESS to use another server."
        )
    endpoint = ServerEndpoint(old.namespace if old else f"longdive-{secrets.token_hex(4)}", port, ui_port)
    if endpoint != old:
        write_whole(server_folder(config) / "server.json", json.dumps(asdict(endpoint)))
    return endpoint


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((HOST, port)):
        return True
    return False


def _command(binary: Path, endpoint: ServerEndpoint) -> list[str]:
    command = [str(binary), "server", "start-dev", "--db-filename", "temporal.db", "--ip", HOST]
    command += ["--port", str(endpoint.port), "--ui-port", str(endpoint.ui_port)]
    command += ["--namespace", endpoint.namespace]
    for pragma in PRAGMAS:
        command += ["--sqlite-pragma", pragma]
    for key, value in TUNING.items():
        command += ["--dynamic-config-value", f"{key}={json.dumps(value)}"]
    no_news = (
        "--ui-disable-news-fetch"  # Only programs newer than the pinned one fetch news, or know the flag.
    )
    if binary != TEMPORAL.path and no_news in output_of(binary, "server", "start-dev", "--help"):
        command.append(no_news)
    return command


def _spawn(folder: Path, command: list[str]) -> None:
    (folder / "server.pid").unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        (folder / "server.log").replace(folder / "server.previous.log")
    with locked(folder / "server.lock") as lock, open_to_append(folder / "server.log") as log:
        subprocess.Popen(
            [*LAUNCHER, *command],
            cwd=folder,
            env=bare_environment(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            umask=0o077,
            start_new_session=True,  # Ctrl-C and a closed terminal do not reach it.
        ).wait()


def _wait_until(condition: Callable[[], bool], *, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
