"""Anthropic's Messages API."""

from typing import TYPE_CHECKING, Any

from longdive.adapters.models.schemas import strict_schema
from longdive.adapters.models.wire import Dialect, Disconnected, Endpoint, Wire, count, joined_text
from longdive.core.calls import ModelReply, ModelRequest

if TYPE_CHECKING:
    import httpx2

_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "pause_turn", "schema_enforcement_failed")


class AnthropicMessages(Wire):
    reply_formats = ("json_schema", "prompt")
    limit_fields = ("max_tokens",)

    def __init__(self, endpoint: Endpoint) -> None:
        import anthropic

        self._client = anthropic.AsyncAnthropic(
            api_key=endpoint.key,
            base_url=endpoint.url,
            max_retries=0,
            default_headers=endpoint.headers,
            http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False),
            open_telemetry=False,
        )

    def body(self, name: str, request: ModelRequest, dialect: Dialect) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": name,
            "messages": [{"role": "user", "content": request.prompt}],
            dialect.limit_field: request.max_output_tokens,
        }
        if request.system:
            # Not marked for caching: a write costs a quarter more, and the part that calls share is short.
            body["system"] = request.system
        if request.reply_schema and dialect.reply_format == "json_schema":
            schema = strict_schema(request.reply_schema)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        # The API takes no temperature, and no effort below low.
        if request.effort:
            effort = "low" if request.effort in ("none", "minimal") else request.effort
            body.setdefault("output_config", {})["effort"] = effort
        return body

    async def post(self, body: dict[str, Any], timeout: "httpx2.Timeout") -> "httpx2.Response":
        import anthropic
        import httpx2

        try:
            return await self._client.post(
                "/v1/messages", cast_to=httpx2.Response, body=body, options={"timeout": timeout}
            )
        except anthropic.APIStatusError as error:
            return error.response
        except anthropic.APIConnectionError as error:
            raise Disconnected from error.__cause__

    def reply(self, body: Any) -> ModelReply:
        reason, usage = body.get("stop_reason"), body.get("usage")
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        return ModelReply(
            text=joined_text(body["content"]),
            stop="refused" if reason == "refusal" else "cut_off" if reason in _CUT_OFF else "done",
            input_tokens=count(usage, "input_tokens") + read + written,
            cached_tokens=read,
            cache_write_tokens=written,
            output_tokens=count(usage, "output_tokens"),
        )

    async def aclose(self) -> None:
        await self._client.close()
