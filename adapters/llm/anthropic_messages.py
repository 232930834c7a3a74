"""Anthropic's Messages API."""

import base64
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from longdive.adapters.llm.protocol import (
    Api,
    ApiProtocol,
    Draft,
    Endpoint,
    ErrorEvent,
    Rejected,
    RequestProfile,
    Stream,
    count,
    joined_text,
    joined_thinking,
)
from longdive.adapters.llm.schemas import NUMERIC_BOUNDS, strict_schema
from longdive.adapters.llm.silence import Silence
from longdive.core.llm.types import ModelReply, ModelRequest, image_type

if TYPE_CHECKING:
    import httpx2
    from anthropic import AsyncAnthropic, AsyncAnthropicBedrock, AsyncAnthropicVertex
    from anthropic.types import ContentBlockParam

_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn", "schema_enforcement_failed")


class _MessageDraft(Draft):
    def __init__(self) -> None:
        self._parts: dict[str, list[str]] = {"thinking": [], "text": [], "partial_json": []}
        self._ending: dict[str, Any] = {}
        self._usage: dict[str, Any] = {}
        self._others: list[dict[str, Any]] = []  # Such as a search's results, which come whole.
        self._tool: Any = None  # Only the first that is called counts.

    def add(self, event: dict[str, Any], silence: Silence) -> None:
        part = event.get("delta") or event.get("content_block") or {}
        if event["type"] == "message_start":
            self._usage = (event["message"].get("usage") or {}) | {"output_tokens": 0}
        elif event["type"] == "message_delta":
            self._usage |= {name: value for name, value in (event.get("usage") or {}).items() if value}
            if part.get("stop_reason") and not self.is_whole:
                self._ending, self.is_whole = part, True
                silence.finished()
        elif event["type"] == "content_block_start":
            self.chars += 1
            silence.thinking()  # A block of thinking may show none of it.
            if part.get("type") == "tool_use" and self._tool is None:
                self._tool = event
            elif part.get("type") not in ("tool_use", *self._parts):
                self._others.append(part)
        for name, parts in self._parts.items():
            if text := part.get(name):
                if name != "partial_json" or event.get("index") == self._tool.get("index"):
                    parts.append(text)
                self.chars += len(text)
                # A tool's input is held back until each of its values is whole.
                (silence.writing if name == "text" else silence.thinking)()

    def cut_off(self) -> None:
        self._ending, self.is_whole = {"stop_reason": "max_tokens"}, True

    def body(self) -> dict[str, Any]:
        thinking, text, given = ("".join(parts) for parts in self._parts.values())
        blocks = [{"type": "thinking", "thinking": thinking}, {"type": "text", "text": given or text}]
        if self._tool and not given:
            blocks.append(self._tool["content_block"])
        return self._ending | {"content": blocks + self._others, "usage": self._usage}


class AnthropicMessages(ApiProtocol):
    draft = _MessageDraft
    reply_formats = ("json_schema", "tool", "prompt")
    limit_fields = ("max_tokens",)

    def __init__(self, endpoint: Endpoint, api: Api) -> None:
        import anthropic

        from longdive.adapters.llm.transport import http_client

        super().__init__(endpoint, api)
        self.connection_errors = (anthropic.APIConnectionError,)
        self._client = self._sdk_client(
            base_url=endpoint.url + api.path,
            max_retries=0,
            http_client=http_client(endpoint, anthropic.DefaultAsyncHttpxClient),
            open_telemetry=False,
        )
        self._messages = self._client.messages.with_streaming_response

    def _sdk_client(self, **options: Any) -> "AsyncAnthropic | AsyncAnthropicBedrock | AsyncAnthropicVertex":
        import anthropic

        return anthropic.AsyncAnthropic(api_key=self.endpoint.key, **options)

    def body(self, name: str, request: ModelRequest, profile: RequestProfile) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": name,
            "messages": [{"role": "user", "content": _content(request)}],
            profile.limit_field: request.max_output_tokens,
        }
        if "stream" not in profile.left_out:
            body["stream"] = True
        if request.system:
            # The part that a stage's calls share. A mark on text too short to cache costs nothing.
            body["system"] = [
                {"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}
            ]
        if request.reply_schema and profile.reply_format == "json_schema":
            schema = strict_schema(request.reply_schema)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        elif request.reply_schema and profile.reply_format == "tool":
            schema = strict_schema(request.reply_schema, enforced=NUMERIC_BOUNDS)
            body["tools"] = [{"name": "reply", "description": "Give your reply.", "input_schema": schema}]
            body["tool_choice"] = {"type": "any"}
        # The API takes no temperature, and no effort below low.
        if request.effort:
            effort = "low" if request.effort in ("none", "minimal") else request.effort
            body.setdefault("output_config", {})["effort"] = effort
        return body

    @asynccontextmanager
    async def send(
        self, body: dict[str, Any], extra_body: Mapping[str, Any], timeout: "httpx2.Timeout"
    ) -> "AsyncIterator[tuple[httpx2.Response, Stream | None]]":
        import anthropic

        try:
            async with self._messages.create(**body, extra_body=extra_body, timeout=timeout) as response:
                events = (
                    await response.parse(to=anthropic.AsyncStream[object]) if body.get("stream") else None
                )
                yield response.http_response, events
        except anthropic.APIStatusError as error:
            if not error.response.is_success:
                raise Rejected(error.response) from None
            inner = error.body.get("error") if isinstance(error.body, dict) else None
            raise ErrorEvent(inner or error.body or "an error") from None

    def reply(self, body: Any) -> tuple[ModelReply, str]:
        reason, usage = body.get("stop_reason"), body.get("usage")
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        blocks = body["content"] if isinstance(body["content"], list) else []
        given = [block["input"] for block in blocks if block.get("type") == "tool_use"]
        reply = ModelReply(
            text=json.dumps(given[0], ensure_ascii=False) if given else joined_text(body["content"]),
            stop="refused" if reason == "refusal" else "cut_off" if reason in _CUT_OFF else "done",
            input_tokens=count(usage, "input_tokens") + read + written,
            cached_tokens=read,
            cache_write_tokens=written,
            output_tokens=count(usage, "output_tokens"),
            thinking_tokens=count(usage, "output_tokens_details", "thinking_tokens"),
            refusal_category=(body.get("stop_details") or {}).get("category") or "",
        )
        return reply, joined_thinking(blocks)

    async def aclose(self) -> None:
        await self._client.close()


def _content(request: ModelRequest) -> "str | list[ContentBlockParam]":
    if not request.image:
        return request.prompt
    kind, data = image_type(request.image.data), base64.b64encode(request.image.data).decode()
    return [
        {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}},
        {"type": "text", "text": request.prompt},
    ]
