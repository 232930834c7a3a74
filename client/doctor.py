"""Checks of the setup. To add one, put a function that returns its probes in `CHECKS`."""

import asyncio
import platform
import shutil
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from longdive.adapters.documents import ocr
from longdive.adapters.documents.parsing import start_parsing
from longdive.adapters.llm.client import Models
from longdive.adapters.llm.doctor import examine_model
from longdive.adapters.llm.model_choice import choose_models
from longdive.adapters.search import Search
from longdive.adapters.temporal.server import server_address
from longdive.adapters.tools import ToolServers
from longdive.client.api import Client
from longdive.core.errors import LongdiveError
from longdive.core.llm.types import NO_MODEL
from longdive.core.runs import DEFAULT_BACKEND
from longdive.core.settings import Settings
from longdive.core.text.sanitize import counted, one_line

# A probe returns what it found, or raises a LongdiveError with the cause and the fix.
Probe = Callable[[Client], Awaitable[str]]

_PROBE_SECONDS = 300  # Installing Temporal takes the longest.
_MIN_FREE_BYTES = 200_000_000


@dataclass(frozen=True)
class Diagnosis:
    name: str
    ok: bool
    text: str


async def examine(client: Client) -> AsyncIterator[Diagnosis]:
    """Probes side by side, and yields the findings in the order of `CHECKS`."""
    probes = [(name, probe) for name, check in CHECKS.items() for probe in check(client)]
    for task in [asyncio.create_task(_find(client, name, probe)) for name, probe in probes]:
        yield await task


async def _find(client: Client, name: str, probe: Probe) -> Diagnosis:
    try:
        ok, text = True, await asyncio.wait_for(probe(client), _PROBE_SECONDS)
    except LongdiveError as error:
        ok, text = False, str(error)
    except TimeoutError:
        ok, text = False, f"No answer in {_PROBE_SECONDS} s. Check the network."
    return Diagnosis(name, ok, one_line(client.config.redact(text)))


async def _python(_: Client) -> str:
    try:
        sqlite3.connect(":memory:").execute("CREATE VIRTUAL TABLE probe USING fts5(text)").connection.close()
    except sqlite3.Error:
        raise LongdiveError(
            "This Python's SQLite has no full-text search (FTS5). Use one from `uv python install`."
        ) from None
    return f"{platform.python_version()}, with SQLite {sqlite3.sqlite_version}."


async def _home(client: Client) -> str:
    home = client.config.deployment.home
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        raise LongdiveError(
            f"Cannot write in {home}: {error.strerror}. Set LONGDIVE_HOME to a folder that you can write to."
        ) from None
    if (free := shutil.disk_usage(home).free) < _MIN_FREE_BYTES:
        raise LongdiveError(f"{home} has only {free / 1e6:.0f} MB free. Make room, or move LONGDIVE_HOME.")
    return f"{home}, {free / 1e9:,.1f} GB free."


async def _store(client: Client) -> str:
    await client.runs(limit=1)
    return client.config.database_url


async def _temporal(client: Client) -> str:
    temporal, config = await client._session.temporal(), client.config
    if config.team:
        return f"{config.environment['TEMPORAL_ADDRESS']}, namespace {temporal.namespace}."
    return f"Local, at {server_address(config)}, namespace {temporal.namespace}. UI: `longdive inspect RUN`."


async def _documents(_: Client) -> str:
    await asyncio.wrap_future(start_parsing(b"A parser starts.", "file:///doctor.txt"))
    if ocr.is_installed():
        return "Parsers start. OCR is installed, so scanned pages are read."
    return "Parsers start. OCR is not installed, so scanned pages are named, not read. It is the extra `ocr`."


def _models(client: Client) -> list[Probe]:
    chosen = dict.fromkeys(choose_models(client.config.settings, client.config.environment).values())
    return [partial(_model, name) for name in chosen if name != NO_MODEL] or [_no_model]


async def _no_model(client: Client) -> str:
    if client.config.team:
        return "None here. The workers choose, so run `longdive doctor` where they run."
    return "None, so runs give a digest of quotes. For reports, set OPENAI_API_KEY or ANTHROPIC_API_KEY."


async def _model(name: str, client: Client) -> str:
    async with aclosing(Models(client.config.environment)) as models:
        return await examine_model(models, name, client.config.settings)


def _backends(client: Client) -> list[Probe]:
    return [partial(_backend, name) for name in client.config.settings.search_api or [DEFAULT_BACKEND]]


async def _backend(name: str, client: Client) -> str:
    if name == "none":
        return "None, so runs need --docs, --url or an MCP server."
    async with aclosing(Search(client.config.environment)) as search:
        try:
            hits = await search.search("solar energy", name, Settings())  # Filters could leave nothing.
        except LongdiveError as error:
            raise LongdiveError(f"{name}: {error} Fix that, or choose another --search-api.") from None
    if not hits:
        raise LongdiveError(
            f"{name} finds nothing for a common query. Check it, or choose another --search-api."
        )
    return f"{name} gives {counted(len(hits), 'result')}."


async def _tools(name: str, client: Client) -> str:
    async with aclosing(ToolServers(client.config)) as servers:
        tools = await (await servers.server(name)).tools()
    return ", ".join(tool.name + ("" if tool.read_only else " (not read-only)") for tool in tools)


CHECKS: dict[str, Callable[[Client], list[Probe]]] = {
    "Python": lambda _: [_python],
    "Home": lambda _: [_home],
    "Store": lambda _: [_store],
    "Temporal": lambda _: [_temporal],
    "Documents": lambda _: [_documents],
    "Model": _models,
    "Search": _backends,
    "Tools": lambda client: [partial(_tools, name) for name in client.config.deployment.mcp_servers],
}
