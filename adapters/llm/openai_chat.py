"""OpenAI's Chat Completions, which most other servers speak too."""

from typing import TYPE_CHECKING, Any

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
from longdive.core.llm.types import ModelReply, ModelRequest, image_url

if TYPE_CHECKING:
    import httpx2
    from openai.types.chat import ChatCompletionContentPartParam


class OpenAIChat(ApiProtocol):
    reply_formats = ("json_schema", "json_object", "prompt")
    limit_fields = ("max_completion_tokens", "max_tokens")

    def __init__(self, endpoint: Endpoint, api: Api) -> None:
        import openai

        from longdive.adapters.llm.transport import http_client

        super().__init__(endpoint, api)
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.key,
            base_url=endpoint.url,
            max_retries=0,
            http_client=http_client(endpoint, openai.DefaultAsyncHttpxClient),
        )

    def body(self, name: str, request: ModelRequest, profile: RequestProfile) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: dict[str, Any] = {
            "model": f"{self.api.publisher}/{name}" if self.api.publisher and "/" not in name else name,
            "messages": [*system, {"role": "user", "content": _content(request)}],
            profile.limit_field: request.max_output_tokens,
        }
        if request.effort:
            body["reasoning_effort"] = request.effort
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.reply_schema and profile.reply_format == "json_schema":
            title = request.reply_schema.get("title", "")
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {
                    "name": title[:64] if title.isascii() and title.isidentifier() else "Reply",
                    "schema": strict_schema(request.reply_schema, enforced=NUMERIC_BOUNDS),
                    "strict": True,
                },
            }
        elif request.reply_schema and profile.reply_format == "json_object":
            body["response_format"] = {"type": "json_object"}
        return body

    async def post(self, body: dict[str, Any], timeout: "httpx2.Timeout") -> "httpx2.Response":
        import httpx2
        import openai

        try:
            return await self._client.post(
                self.api.path,
                cast_to=httpx2.Response,
                body=body,
                options={"timeout": timeout, "security": {"bearer_auth": True}},
            )
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            raise Disconnected from error.__cause__

    def reply(self, body: Any) -> ModelReply:
        choice, usage = body["choices"][0], body.get("usage")
        message, reason = choice["message"], choice.get("finish_reason")
        if reason == "error":
            raise ValueError("the model failed in mid-reply")
        refused = message.get("refusal") or reason == "content_filter"
        cut_off = reason in ("length", "model_length", "abort", "insufficient_system_resource")
        read = count(usage, "prompt_tokens")
        beyond_prompt = read and count(usage, "total_tokens") - read  # Gemini counts thinking only here.
        return ModelReply(
            text=message.get("refusal") or joined_text(message.get("content")),
            stop="refused" if refused else "cut_off" if cut_off else "done",
            input_tokens=read,
            cached_tokens=count(usage, "prompt_tokens_details", "cached_tokens")
            or count(usage, "prompt_cache_hit_tokens"),
            cache_write_tokens=count(usage, "prompt_tokens_details", "cache_write_tokens"),
            output_tokens=max(count(usage, "completion_tokens"), beyond_prompt),
        )

    async def aclose(self) -> None:
        await self._client.close()


def _content(request: ModelRequest) -> "str | list[ChatCompletionContentPartParam]":
    """Text alone stays a string, which is all that some servers take."""
    if not request.image:
        return request.prompt
    return [
        {"type": "image_url", "image_url": {"url": image_url(request.image.data)}},
        {"type": "text", "text": request.prompt},
    ]
