"""OpenAI's Chat Completions, which most other servers speak too."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from longdive.adapters.llm.failures import filtered_categories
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
    version_in,
)
from longdive.adapters.llm.schemas import NUMERIC_BOUNDS, strict_schema
from longdive.adapters.llm.silence import Silence
from longdive.core.llm.types import ModelReply, ModelRequest, image_url

if TYPE_CHECKING:
    import httpx2
    from openai.types.chat import ChatCompletionContentPartParam

_CACHE_WRITES_COST_FROM = (5, 6)


class _ChatDraft(Draft):
    def __init__(self) -> None:
        self._parts: dict[str, list[str]] = {"reasoning_content": [], "content": [], "refusal": []}
        self._choice: dict[str, Any] = {}
        self._usage: Any = None

    def add(self, event: dict[str, Any], silence: Silence) -> None:
        self._usage = event.get("usage") or (event.get("x_groq") or {}).get("usage") or self._usage
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            texts = _thinking(delta), joined_text(delta.get("content")), delta.get("refusal")
            for (name, parts), text in zip(self._parts.items(), texts, strict=True):
                if text:
                    parts.append(text)
                    self.chars += len(text)
                    # Some servers send a line break, and only then think in silence.
                    is_writing = name != "reasoning_content" and not text.isspace()
                    (silence.writing if is_writing else silence.thinking)()
            if choice.get("finish_reason") and not self.is_whole:
                self._choice, self.is_whole = choice, True
                silence.finished()

    def cut_off(self) -> None:
        self._choice, self._usage, self.is_whole = {"finish_reason": "length"}, None, True

    def body(self) -> dict[str, Any]:
        message = {name: "".join(parts) for name, parts in self._parts.items()}
        return {"choices": [self._choice | {"message": message}], "usage": self._usage}


class OpenAIChat(ApiProtocol):
    draft: type[Draft] = _ChatDraft
    reply_formats = ("json_schema", "json_object", "prompt")
    limit_fields = ("max_completion_tokens", "max_tokens")

    def __init__(self, endpoint: Endpoint, api: Api) -> None:
        import openai

        from longdive.adapters.llm.transport import http_client

        super().__init__(endpoint, api)
        self.connection_errors = (openai.APIConnectionError,)
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.key,
            base_url=endpoint.url + api.path,
            max_retries=0,
            http_client=http_client(endpoint, openai.DefaultAsyncHttpxClient),
        )
        self._resource = self._sdk_resource().with_streaming_response

    def _sdk_resource(self) -> Any:
        """Its first use loads its types."""
        return self._client.chat.completions

    def body(self, name: str, request: ModelRequest, profile: RequestProfile) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: dict[str, Any] = {
            "model": f"{self.api.publisher}/{name}" if self.api.publisher and "/" not in name else name,
            "messages": [*system, {"role": "user", "content": _content(request)}],
            profile.limit_field: request.max_output_tokens,
        }
        if "stream" not in profile.left_out:
            body["stream"] = True
            if "stream_options" not in profile.left_out:
                body["stream_options"] = {"include_usage": True}
        version = version_in(name, r"^gpt-(\d)(?:\.(\d+))?(?!\d)") or (0, 0)
        if version >= _CACHE_WRITES_COST_FROM and "prompt_cache_options" not in profile.left_out:
            # Otherwise each prompt is written to the cache at a higher price, and no later call reads it.
            body["prompt_cache_options"] = {"mode": "explicit"}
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

    @asynccontextmanager
    async def send(
        self, body: dict[str, Any], extra_body: Mapping[str, Any], timeout: "httpx2.Timeout"
    ) -> "AsyncIterator[tuple[httpx2.Response, Stream | None]]":
        import openai

        try:
            async with self._resource.create(**body, extra_body=extra_body, timeout=timeout) as response:
                events = await response.parse(to=openai.AsyncStream[object]) if body.get("stream") else None
                yield response.http_response, events
        except openai.APIStatusError as error:
            raise Rejected(error.response) from None
        except openai.APIConnectionError:
            raise
        except openai.APIError as error:
            raise ErrorEvent(error.body) from None

    def reply(self, body: Any) -> tuple[ModelReply, str]:
        choice, usage = body["choices"][0], body.get("usage")
        message, reason = choice["message"], choice.get("finish_reason")
        if reason == "error":
            raise ValueError("the model failed in mid-reply")
        refused = message.get("refusal") or str(reason).startswith(("content_filter", "sensitive"))
        cut_off = reason in ("length", "model_length", "abort", "insufficient_system_resource")
        read = count(usage, "prompt_tokens")
        beyond_prompt = read and count(usage, "total_tokens") - read  # Gemini counts thinking only here.
        written, filters = count(usage, "completion_tokens"), choice.get("content_filter_results")
        reply = ModelReply(
            text=message.get("refusal") or joined_text(message.get("content")),
            stop="refused" if refused else "cut_off" if cut_off else "done",
            input_tokens=read,
            cached_tokens=count(usage, "prompt_tokens_details", "cached_tokens")
            or count(usage, "prompt_cache_hit_tokens"),
            cache_write_tokens=count(usage, "prompt_tokens_details", "cache_write_tokens"),
            output_tokens=max(written, beyond_prompt),
            thinking_tokens=count(usage, "completion_tokens_details", "reasoning_tokens")
            or (written and max(0, beyond_prompt - written)),
            refusal_category=filtered_categories(filters) if refused else "",
        )
        return reply, _thinking(message)

    async def aclose(self) -> None:
        await self._client.close()


def _thinking(message: dict[str, Any]) -> str:
    stated = message.get("reasoning_content") or message.get("reasoning")
    return stated if isinstance(stated, str) else joined_thinking(message.get("content"))


def _content(request: ModelRequest) -> "str | list[ChatCompletionContentPartParam]":
    """Text alone stays a string, which is all that some servers take."""
    if not request.image:
        return request.prompt
    return [
        {"type": "image_url", "image_url": {"url": image_url(request.image.data)}},
        {"type": "text", "text": request.prompt},
    ]
