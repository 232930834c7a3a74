"""Anthropic's Messages API as Bedrock and Vertex serve it. The transport signs requests, and not the SDK."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from longdive.adapters.llm.anthropic_messages import AnthropicMessages
from longdive.adapters.llm.protocol import RequestProfile, Stream, version_in
from longdive.core.llm.types import ModelRequest

if TYPE_CHECKING:
    import httpx2
    from anthropic import AsyncAnthropicBedrock, AsyncAnthropicVertex

_OLD_API_VERSION, _NEW_API_FROM = "bedrock-2023-05-31", (4, 7)


class BedrockMessages(AnthropicMessages):
    _can_stream = False

    def _sdk_client(self, **options: Any) -> "AsyncAnthropicBedrock":
        import anthropic

        try:
            from botocore.eventstream import ParserError
        except ImportError:
            pass  # A key works without the extra, but the SDK reads AWS's event streams with it.
        else:
            self._can_stream = True
            self.malformed_errors = (*self.malformed_errors, ParserError)
        return anthropic.AsyncAnthropicBedrock(api_key=self.endpoint.key, aws_region="-", **options)

    def body(self, name: str, request: ModelRequest, profile: RequestProfile) -> dict[str, Any]:
        body = super().body(name, request, profile)
        return {field: value for field, value in body.items() if self._can_stream or field != "stream"}

    @asynccontextmanager
    async def send(
        self, body: dict[str, Any], extra_body: Mapping[str, Any], timeout: "httpx2.Timeout"
    ) -> "AsyncIterator[tuple[httpx2.Response, Stream | None]]":
        version = version_in(body["model"], r"claude-(?:[a-z]+-)?v?(\d+)(?:-(\d\d?)(?!\d))?")
        if version and version < _NEW_API_FROM:
            extra_body = {"anthropic_version": _OLD_API_VERSION, **extra_body}
        async with super().send(body, extra_body, timeout) as (response, stream):
            # AWS's decoder raises on anything but its own frames.
            kind = response.headers.get("content-type", "")
            yield response, None if kind.startswith(("application/json", "text/")) else stream


class VertexMessages(AnthropicMessages):
    def _sdk_client(self, **options: Any) -> "AsyncAnthropicVertex":
        import anthropic

        async def without_project(request: "httpx2.Request") -> None:
            """The endpoint's address has the project and the location already, or is a gateway's."""
            path = request.url.raw_path.replace(b"/projects/-/locations/-/", b"/", 1)
            request.url = request.url.copy_with(raw_path=path)

        options["http_client"].event_hooks["request"].insert(0, without_project)
        return anthropic.AsyncAnthropicVertex(
            access_token=self.endpoint.key, project_id="-", region="-", **options
        )
