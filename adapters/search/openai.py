"""OpenAI's hosted web search, through the Responses API."""

from typing import Any

from longdive.adapters.llm.openai_chat import OpenAIChat
from longdive.adapters.llm.protocol import Api, Draft, ErrorEvent, count
from longdive.adapters.llm.silence import Silence
from longdive.adapters.search.hosted import INSTRUCTIONS, OUTPUT_TOKENS, HostedResults, HostedSearch
from longdive.adapters.search.service import at, objects, text
from longdive.core.evidence import Hit
from longdive.core.settings import Settings


class _ResponseDraft(Draft):
    """The last event holds the whole response."""

    def __init__(self) -> None:
        self._response: dict[str, Any] = {}

    def add(self, event: dict[str, Any], silence: Silence) -> None:
        if event["type"] in ("error", "response.failed"):
            raise ErrorEvent(at(event, "response", "error") or event)
        if event["type"] in ("response.completed", "response.incomplete"):
            self._response, self.is_whole = event["response"], True
            silence.finished()
        elif event["type"].startswith("response."):
            self.chars += len(text(event, "delta")) or 1
            silence.thinking()

    def cut_off(self) -> None:
        """It never becomes whole, so it counts as lost."""

    def body(self) -> dict[str, Any]:
        return self._response


class _Responses(OpenAIChat):
    draft = _ResponseDraft

    def _sdk_resource(self) -> Any:
        return self._client.responses


class OpenAI(HostedSearch):
    name = "OpenAI's search"
    provider = "openai"
    api = Api(_Responses)
    url_variable = "OPENAI_BASE_URL"
    key_variable = "OPENAI_API_KEY"

    async def find(self, query: str, settings: Settings) -> HostedResults:
        tool: dict[str, Any] = {"type": "web_search", "search_context_size": "low"}
        if settings.include_domains:
            tool["filters"] = {"allowed_domains": settings.include_domains}
        body = {
            "model": self.model,
            "instructions": INSTRUCTIONS,
            "input": query,
            "tools": [tool],
            "tool_choice": "required",
            "max_tool_calls": 1,
            "max_output_tokens": OUTPUT_TOKENS,
            "reasoning": {"effort": "low"},
            "include": ["web_search_call.action.sources"],
            "store": False,
        }
        reply = await self.call(body)
        output = self.results(reply, "output")
        calls = [item for item in output if item.get("type") == "web_search_call"]
        parts = [part for item in output for part in objects(item.get("content"))]
        cited = [note for part in parts for note in objects(part.get("annotations"))]
        sources = [source for call in calls for source in objects(at(call, "action", "sources"))]
        worked = any(call.get("status") == "completed" for call in calls)
        return HostedResults(
            # Its titles and words are left: only what the page itself says can be evidence.
            hits=[
                Hit(url=text(item, "url").removesuffix("?utm_source=openai")) for item in [*cited, *sources]
            ],
            searches=len(calls),
            input_tokens=count(reply, "usage", "input_tokens"),
            cached_tokens=count(reply, "usage", "input_tokens_details", "cached_tokens"),
            output_tokens=count(reply, "usage", "output_tokens"),
            failure="" if worked else f"{self.name} did not complete.",
        )
