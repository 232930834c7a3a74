"""Serves the tools over stdio or HTTP."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import wraps
from importlib.metadata import version
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations

from longdive.client.api import Client
from longdive.client.mcp.exports import ExportTools
from longdive.client.mcp.knowledge_tools import KnowledgeTools
from longdive.client.mcp.source_tool import SourceTool
from longdive.client.mcp.tools import Tools
from longdive.client.mcp.versions import VersionTools
from longdive.core.errors import LongdiveError
from longdive.core.text.sanitize import one_line

Tool = Callable[..., Coroutine[Any, Any, Any]]

CALL_SECONDS = 45.0  # Many clients give up on a call after a minute.
_INSTRUCTIONS = (
    "Longdive researches questions and writes reports in which every claim cites a quoted source. A run takes "
    "minutes and goes on without you: call `start` or `table`, then `status` with wait_seconds, doing what its "
    "`next` says, then `result`. Keep the run's id; it works in any later connection."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ACTS = ToolAnnotations(destructive_hint=False)
_ENDS = ToolAnnotations(destructive_hint=True, idempotent_hint=True)


def create_server(client: Client, call_seconds: float = CALL_SECONDS) -> MCPServer[Any]:
    client._session.treat_flags_as_defaults()
    server = MCPServer[Any](
        "longdive", instructions=_INSTRUCTIONS, version=version("longdive"), log_level=None
    )
    tools, going = Tools(client), dict[str, asyncio.Task[Any]]()

    def bounded(tool: Tool) -> Tool:
        """Slow work, such as the first start of Temporal, goes on, and the same call made again joins it."""

        @wraps(tool)
        async def call(**arguments: Any) -> Any:
            key = repr((tool.__name__, arguments))
            task = going.pop(key, None) or asyncio.create_task(tool(**arguments))
            try:
                done, _ = await asyncio.wait([task], timeout=call_seconds)
            finally:
                if not task.done() and tool.__name__ != "status":  # A status would be stale by then.
                    going[key] = task
            if not done:
                raise ToolError("This is taking long, and goes on. Make the same call again for its outcome.")
            try:
                return task.result()
            except LongdiveError as error:
                raise ToolError(one_line(client.config.redact(str(error)), 1000)) from None

        return call

    def add(hints: ToolAnnotations, *group: Tool) -> None:
        for tool in group:
            server.add_tool(bounded(tool), description=inspect.getdoc(tool), annotations=hints)

    add(
        _ACTS,
        tools.start,
        tools.table,
        tools.revise,
        tools.check,
        tools.steer,
        tools.answer,
        tools.finish,
        tools.resume,
    )
    add(_READS, tools.status, tools.result, tools.search_kb, tools.options)
    add(_READS, SourceTool(client).source)
    versions = VersionTools(client)
    add(_READS, versions.versions, versions.diff)
    add(_READS, ExportTools(client).export)
    add(_ENDS, tools.cancel)
    knowledge = KnowledgeTools(client)
    add(_ACTS, knowledge.create_kb)
    add(_READS, knowledge.list_kb)
    add(_ENDS, knowledge.add_to_kb, knowledge.remove_from_kb)  # Adding can be told to replace.
    return server


@asynccontextmanager
async def mcp_over_http(client: Client, host: str, port: int) -> AsyncIterator[str]:
    """Serves for as long as the block runs, and gives the URL for clients. Port 0 takes a free one."""
    from longdive.client.web.access import access_for
    from longdive.client.web.guard import Guard
    from longdive.client.web.http_server import http_server, listen

    access = access_for(client.config, host)
    # The guard checks Host and Origin, by the web app's rules. With no sessions, a restart breaks no client.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = create_server(client).streamable_http_app(
        json_response=True, stateless_http=True, transport_security=unchecked
    )
    with listen(host, port) as listener:
        async with http_server(Guard(app, access), listener) as url:
            yield access.address(f"{url}/mcp")
