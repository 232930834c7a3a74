"""The connection to one MCP server, over stdio or HTTP."""

import asyncio
import json
import logging
import re
import tempfile
from contextlib import AsyncExitStack
from typing import IO, Any, TextIO, cast

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp.types import CONNECTION_CLOSED, CallToolResult
from pydantic import SecretStr

from longdive.adapters.connection_faults import connection_failure
from longdive.adapters.tls import NOT_PROXIED, tls_context
from longdive.adapters.tools.results import as_snapshot
from longdive.core.config import Config, can_blank
from longdive.core.errors import LongdiveError, StepFailed, TransientError, UserActionRequired
from longdive.core.evidence import Snapshot
from longdive.core.heartbeat import heartbeat
from longdive.core.sources.mcp_tools import McpTool, ToolCall
from longdive.core.text.sanitize import one_line
from longdive.core.urls import is_web_url

MAX_TOOLS = 100
_START_SECONDS = 60
_MAX_PAGES = 50
_VARIABLE = re.compile(r"\$\{(\w+)\}")

# The SDK logs what a server sends, which may hold its secrets.
logging.getLogger("mcp.client").addHandler(logging.NullHandler())
logging.getLogger("mcp.client").propagate = False


class Server:
    def __init__(self, name: str, config: Config) -> None:
        self.name, self._config, self._settings = name, config, config.deployment.mcp_servers[name]
        self._label = f"The MCP server {name}"
        self._secrets: set[str] = set()
        self._holder: asyncio.Task[None] | None = None
        self._holders: set[asyncio.Task[None]] = set()  # Also those that are still closing.
        self._client: asyncio.Future[Client]
        self._closing: asyncio.Event
        self._status = 0  # Of the last HTTP reply to a POST.

    async def tools(self) -> list[McpTool]:
        """Those that the user allows. It also shows that the server is there, before a call is risked."""
        client, offered, cursor = await self._connect(), [], None
        heartbeat(_START_SECONDS)
        try:
            async with asyncio.timeout(_START_SECONDS):
                for _ in range(_MAX_PAGES):
                    page = await client.list_tools(cursor=cursor, cache_mode="bypass")
                    offered += page.tools
                    if not (cursor := page.next_cursor):
                        break
        except Exception as error:
            self._disconnect(client)
            raise self._refusal() or TransientError(
                f"{self._label} did not list its tools ({self._cause(error)})."
            ) from None
        allowed, repeatable, tools = self._settings.tools, self._settings.repeatable, []
        for tool in offered:
            read_only = bool(tool.annotations and tool.annotations.read_only_hint)
            if read_only if allowed is None else {tool.name, "*"} & {*allowed}:
                made = McpTool(
                    name=f"{self.name}.{tool.name}",
                    description=one_line(self._redact(tool.description or "", spare_words=True), 600),
                    parameters=self._redacted(tool.input_schema),
                    read_only=read_only,
                    repeatable=read_only or bool({tool.name, "*"} & {*repeatable}),
                )
                tools.append(made)
        names = [tool.name for tool in offered]
        has = one_line(", ".join(names), 300) or "none"
        if unknown := [name for name in allowed or [] if name not in (*names, "*")]:
            raise self._setup(f"has no tool {unknown[0]}; it has {has}. Fix `tools`")
        if not tools:
            raise self._setup(f"has no tool that is allowed or declared read-only; it has {has}. Set `tools`")
        if len(tools) > MAX_TOOLS:
            raise self._setup(f"has over {MAX_TOOLS} tools. Choose some with `tools`")
        return tools

    async def call(self, call: ToolCall) -> Snapshot:
        """A `StepFailed` gives the cause alone; the caller says which call it was."""
        client, seconds = await self._connect(), self._settings.timeout_seconds
        heartbeat(seconds)
        try:
            async with asyncio.timeout(seconds):
                result = await client.call_tool(call.tool.partition(".")[2], call.arguments)
        except TimeoutError:
            raise StepFailed(f"it did not answer within {seconds:g} s") from None
        except Exception as error:
            if isinstance(error, MCPError) and error.code == CONNECTION_CLOSED:
                self._disconnect(client)
            raise StepFailed(self._cause(error)) from None
        parts = [self._redact(part, spare_words=not result.is_error) for part in _texts(result)]
        if result.is_error:
            raise StepFailed(one_line(" ".join(parts), 300).rstrip(".") or "it reported an error")
        return await asyncio.to_thread(as_snapshot, call, parts)

    async def aclose(self) -> None:
        if self._holder:
            self._closing.set()
            if not self._client.done():
                self._holder.cancel()
        await asyncio.gather(*self._holders, return_exceptions=True)

    async def _connect(self) -> Client:
        if self._holder is None or self._holder.done():
            self._client, self._closing = asyncio.get_running_loop().create_future(), asyncio.Event()
            self._client.add_done_callback(lambda done: done.exception())  # Every caller may have left.
            self._holder = asyncio.create_task(self._hold(self._client, self._closing))
            self._holders.add(self._holder)
            self._holder.add_done_callback(self._holders.discard)
        heartbeat(_START_SECONDS)
        return await asyncio.shield(self._client)

    def _disconnect(self, client: Client) -> None:
        """Unless another caller has connected anew since."""
        now = self._client
        if self._holder and now.done() and not now.exception() and now.result() is client:
            self._closing.set()
            self._holder = None

    async def _hold(self, opened: "asyncio.Future[Client]", closing: asyncio.Event) -> None:
        """The SDK's connections must be opened and closed by one task."""
        with tempfile.TemporaryFile() as said:
            try:
                async with asyncio.timeout(_START_SECONDS) as limit, AsyncExitStack() as stack:
                    transport = await self._transport(stack, said)
                    opened.set_result(await stack.enter_async_context(Client(transport)))
                    limit.reschedule(None)
                    await closing.wait()
            except (Exception, asyncio.CancelledError) as error:
                if not opened.done():
                    opened.set_exception(self._not_started(error, said))

    async def _transport(self, stack: AsyncExitStack, said: IO[bytes]) -> Any:
        settings, self._status = self._settings, 0
        if settings.url is None:
            # The SDK adds only HOME, PATH and the like, so providers' keys stay here.
            env = {name: self._filled(value) for name, value in settings.env.items()}
            parameters = StdioServerParameters(command=settings.command or "", args=settings.args, env=env)
            return stdio_client(parameters, errlog=cast(TextIO, said))

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        if not is_web_url(url := self._filled(settings.url)):
            raise self._setup("needs an http or https address. Fix `url`")
        token = self._filled(settings.token).strip() if settings.token else ""
        if not (token.isascii() and token.isprintable()):
            raise self._setup("has a token with characters that no token has. Fix `token`")
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx2.Timeout(None, connect=10),
            verify=await asyncio.to_thread(tls_context),
            mounts=NOT_PROXIED,
            event_hooks={"response": [note]},
        )
        return streamable_http_client(url, http_client=await stack.enter_async_context(http))

    def _not_started(self, error: BaseException, said: IO[bytes]) -> LongdiveError:
        if isinstance(error, LongdiveError):
            return error
        if self._settings.url:
            fix = f"Check that it is running, and `url` in mcp_servers.{self.name}."
            return (
                self._refusal()
                or connection_failure(error, self._label, fix)
                or TransientError(f"{self._label} cannot be reached ({self._cause(error)}).")
            )
        said.seek(max(0, said.seek(0, 2) - 100_000))
        last = self._redact(said.read().decode(errors="replace")).strip().rpartition("\n")[2]
        return self._setup(f"did not start ({one_line(last, 200) or self._cause(error)}). Check `command`")

    def _refusal(self) -> UserActionRequired | None:
        if self._status in (401, 403):
            return UserActionRequired(
                f"{self._label} answered HTTP {self._status}. Check its `token`.", need="key"
            )
        if self._status in (404, 405) and self._holder and not self._client.done():
            return self._setup(f"answered HTTP {self._status}. Check `url`")
        return None

    def _setup(self, text: str) -> UserActionRequired:
        return UserActionRequired(f"{self._label} {text} in mcp_servers.{self.name}.", need="setup")

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, MCPError):
            return one_line(self._redact(error.message), 200).rstrip(".")
        return getattr(error, "strerror", None) or type(error).__name__

    def _filled(self, secret: SecretStr) -> str:
        def variable(found: re.Match[str]) -> str:
            if not (value := self._config.environment.get(found[1])):
                raise self._setup(f"needs {found[1]}, which is not set. Set it, or drop it")
            self._secrets.add(value.strip())
            return value

        self._secrets.add((value := _VARIABLE.sub(variable, secret.get_secret_value())).strip())
        return value

    def _redact(self, text: str, *, spare_words: bool = False) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            if can_blank(secret, spare_words=spare_words):
                text = text.replace(secret, "***").replace(json.dumps(secret)[1:-1], "***")
        return self._config.redact(text, spare_words=spare_words)

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._redacted(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        return self._redact(value, spare_words=True) if isinstance(value, str) else value


def _texts(result: CallToolResult) -> list[str]:
    blocks = [getattr(block, "resource", block) for block in result.content]
    texts = [text for block in blocks if (text := getattr(block, "text", ""))]
    if not texts and result.structured_content:
        return [json.dumps(result.structured_content, ensure_ascii=False)]
    return texts
