"""Anthropic's hosted web search, through the Messages API."""

from typing import Any

from longdive.adapters.llm.anthropic_messages import AnthropicMessages
from longdive.adapters.llm.protocol import Api, count
from longdive.adapters.search.hosted import INSTRUCTIONS, OUTPUT_TOKENS, HostedResults, HostedSearch
from longdive.adapters.search.service import hit_from, objects, text
from longdive.core.settings import Settings
from longdive.core.text.sanitize import one_line


class Anthropic(HostedSearch):
    name = "Anthropic's search"
    provider = "anthropic"
    api = Api(AnthropicMessages)
    url_variable = "ANTHROPIC_BASE_URL"
    key_variable = "ANTHROPIC_API_KEY"

    async def find(self, query: str, settings: Settings) -> HostedResults:
        tool: dict[str, Any] = {"type": "web_search_20250305", "name": "web_search", "max_uses": 1}
        if settings.include_domains:  # It takes one kind.
            tool["allowed_domains"] = settings.include_domains
        elif settings.exclude_domains:
            tool["blocked_domains"] = settings.exclude_domains
        body = {
            "model": self.model,
            "system": INSTRUCTIONS,
            "messages": [{"role": "user", "content": query}],
            "tools": [tool],
            "max_tokens": OUTPUT_TOKENS,
        }
        reply = await self.call(body)
        blocks = self.results(reply, "content")
        contents = [block.get("content") for block in blocks if block.get("type") == "web_search_tool_result"]
        lists = [content for content in contents if isinstance(content, list)]
        cause = one_line(text(contents[0], "error_code"), 40) if contents else "no search was made"
        cached = count(reply, "usage", "cache_read_input_tokens")
        fresh = count(reply, "usage", "input_tokens") + count(reply, "usage", "cache_creation_input_tokens")
        return HostedResults(
            hits=[hit_from(item, published="page_age") for content in lists for item in objects(content)],
            searches=count(reply, "usage", "server_tool_use", "web_search_requests") or len(lists),
            input_tokens=fresh + cached,
            cached_tokens=cached,
            output_tokens=count(reply, "usage", "output_tokens"),
            failure="" if lists else f"{self.name} did not complete ({cause}).",
        )
