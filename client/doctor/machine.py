"""Probes of what Longdive runs on."""

import asyncio
import logging
import platform
import shutil
import sqlite3
import tempfile

from longdive.adapters.documents import ocr
from longdive.adapters.documents.parsing import start_parsing
from longdive.adapters.telemetry import usable_targets
from longdive.adapters.telemetry.targets import trace_targets
from longdive.adapters.temporal.server import server_address
from longdive.client.doctor.probe import Examination, Probe
from longdive.core.errors import LongdiveError, UsageError

_MIN_FREE_BYTES = 200_000_000


async def python(_: Examination) -> str:
    try:
        sqlite3.connect(":memory:").execute("CREATE VIRTUAL TABLE probe USING fts5(text)").connection.close()
    except sqlite3.Error:
        raise LongdiveError(
            "This Python's SQLite has no full-text search (FTS5). Use one from `uv python install`."
        ) from None
    return f"{platform.python_version()}, with SQLite {sqlite3.sqlite_version}."


async def home(exam: Examination) -> str:
    folder = exam.config.deployment.home
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise LongdiveError(
            f"Cannot write in {folder}: {error.strerror}. Set LONGDIVE_HOME to a folder that you can write to."
        ) from None
    if (free := shutil.disk_usage(folder).free) < _MIN_FREE_BYTES:
        raise LongdiveError(f"{folder} has only {free / 1e6:.0f} MB free. Make room, or move LONGDIVE_HOME.")
    return f"{folder}, {free / 1e9:,.1f} GB free."


async def store(exam: Examination) -> str:
    await exam.client.runs(limit=1)
    return exam.config.database_url


async def temporal(exam: Examination) -> str:
    server, config = await exam.client._session.temporal(), exam.config
    if config.team:
        return f"{config.environment['TEMPORAL_ADDRESS']}, namespace {server.namespace}."
    return f"Local, at {server_address(config)}, namespace {server.namespace}. UI: `longdive inspect RUN`."


async def documents(_: Examination) -> str:
    await asyncio.wrap_future(start_parsing(b"A parser starts.", "file:///doctor.txt"))
    if ocr.is_installed():
        return "Parsers start. OCR is installed, so scanned pages are read."
    return "Parsers start. OCR is not installed, so scanned pages are named, not read. It is the extra `ocr`."


def collectors(exam: Examination) -> list[Probe]:
    try:
        return [_collectors] if trace_targets(exam.config.environment) else []
    except UsageError:  # The probe reports it.
        return [_collectors]


async def _collectors(exam: Examination) -> str:
    targets = await asyncio.to_thread(usable_targets, exam.config)
    from longdive.adapters.telemetry.exporters import try_collector

    logging.getLogger("opentelemetry").addHandler(logging.NullHandler())  # Or each retry would be printed.
    await asyncio.gather(*(asyncio.to_thread(try_collector, target) for target in targets))
    return " ".join(f"The collector for {target.variable} takes spans." for target in targets)
