"""A log file for each run."""

import logging
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path

from longdive.core.config import Config
from longdive.core.text import printable

current_run: ContextVar[str] = ContextVar("current_run", default="")


def log_path(config: Config, run_id: str) -> Path:
    return config.deployment.home / "logs" / f"{run_id}.log"


class SafeFormatter(logging.Formatter):
    """Leaves out secrets and terminal escapes, also from tracebacks."""

    def __init__(self, config: Config) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._config = config

    def format(self, record: logging.LogRecord) -> str:
        return printable(self._config.redact(super().format(record)))


class RunLogs(logging.Handler):
    """Appends each record that a worker's activities log to the file of their run."""

    def __init__(self, config: Config, worker_id: str) -> None:
        super().__init__()
        self._config, self._worker_id = config, worker_id
        self.setFormatter(SafeFormatter(config))

    def emit(self, record: logging.LogRecord) -> None:
        if (run_id := current_run.get()) and getattr(record, "worker_id", "") == self._worker_id:
            path = log_path(self._config, run_id)
            with suppress(OSError):  # A full disk must not turn a log line into a failure.
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with path.open("a", encoding="utf-8") as file:
                    file.write(self.format(record) + "\n")
