"""Anthropic's Messages API."""

import base64
import json
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from longdive.adapters.llm.protocol import (
    Api,
    ApiProtocol,
    Disconnected,
    Endpoint,
    RequestProfile,
    count,
    joined_text,
)
from longdive.adapters.llm.schemas import NUMERIC_BOUNDS, strict_schema
from longdive.core.llm.types import ModelReply, ModelRequest, image_type

if TYPE_CHECKING:
    import httpx2
    from anthropic.types import ContentBlockParam

_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn", "schema_enforcement_failed")


class AnthropicMessages(ApiProtocol):
    reply_formats = ("json_schema", "tool", "prompt")
    limit_fields = ("max_tokens",)

    def __init__(self, endpoint: Endpoint, api: Api) -> None:
        import anthropic

        from longdive.adapters.llm.transport import http_client

        super().__init__(endpoint, api)
        self._client = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            max_retries=0,
            http_client=http_client(endpoint, anthropic.DefaultAsyncHttpxClient),
            open_telemetry=False,
        )

    def body(self, name: str, request: ModelRequest, profile: RequestProfile) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": name,
            "messages": [{"role": "user", "content": _content(request)}],
            profile.limit_field: request.max_output_tokens,
        }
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

    async def post(self, body: dict[str, Any], timeout: "httpx2.Timeout") -> "httpx2.Response":
        import anthropic
        import httpx2

        path = self.api.path
        if "{model}" in path:  # The clouds take the model in the path, and the version in the body.
            body = body | {"anthropic_version": self._client.default_headers["anthropic-version"]}
            path = path.format(model=quote(body.pop("model"), safe=":@"))
        try:
            return await self._client.post(
                path, cast_to=httpx2.Response, body=body, options={"timeout": timeout}
            )
        except anthropic.APIStatusError as error:
            return error.response
        except anthropic.APIConnectionError as error:
            raise Disconnected from error.__cause__

    def reply(self, body: Any) -> ModelReply:
        reason, usage = body.get("stop_reason"), body.get("usage")
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        blocks = body["content"] if isinstance(body["content"], list) else []
        given = [block["input"] for block in blocks if block.get("type") == "tool_use"]
        return ModelReply(
            text=json.dumps(given[0], ensure_ascii=False) if given else joined_text(body["content"]),
            stop="refused" if reason == "refusal" else "cut_off" if reason in _CUT_OFF else "done",
            input_tokens=count(usage, "input_tokens") + read + written,
            cached_tokens=read,
            cache_write_tokens=written,
            output_tokens=count(usage, "output_tokens"),
        )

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
