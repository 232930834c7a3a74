"""What an adapter for one wire protocol provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from longdive.adapters.llm.credentials import CloudCredentials, Signer
from longdive.adapters.llm.silence import Silence
from longdive.core.llm.types import ModelReply, ModelRequest

if TYPE_CHECKING:
    import httpx2

ReplyFormat = Literal["json_schema", "json_object", "tool", "prompt"]
Stream = AsyncIterable[Any]  # Of events, as the SDK has decoded them.


@dataclass
class Endpoint:
    """Where a provider's calls go, and the variables to name when that is wrong."""

    label: str
    url: str = field(repr=False)
    url_variable: str
    key: str = field(repr=False)
    key_variable: str
    headers: dict[str, str] = field(repr=False)
    signer: Signer = field(repr=False)  # Renewed from `cloud_credentials`, if any, before each call.
    cloud_credentials: CloudCredentials | None
    fixes: Mapping[str, str]


@dataclass(frozen=True)
class Api:
    """A protocol as one provider serves it."""

    protocol: "type[ApiProtocol]"
    path: str = ""  # Between the provider's address and the path that the SDK adds.
    serves: str = ""  # Models with this in their name.
    publisher: str = ""  # Goes before a model's name that has none.
    # In place of the protocol's own.
    reply_formats: tuple[ReplyFormat, ...] = ()
    limit_fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class RequestProfile:
    """The parts of a request on which servers of one protocol disagree."""

    reply_format: ReplyFormat
    limit_field: str
    # What the server has rejected: `effort`, `temperature`, `prompt_cache_options`, `stream_options`, `stream`.
    left_out: frozenset[str] = frozenset()


class Draft(ABC):
    """Gathers a stream's events into the body of a plain reply."""

    chars = 0  # Of text and thinking so far.
    is_whole = False

    @abstractmethod
    def add(self, event: dict[str, Any], silence: Silence) -> None:
        """Tells `silence` of any progress."""

    @abstractmethod
    def cut_off(self) -> None: ...

    @abstractmethod
    def body(self) -> dict[str, Any]: ...


class ApiProtocol(ABC):
    """Replies and events are read as plain JSON.

    The SDKs turn HTML or an error in a 200 into half-made objects, and making objects is most of a token's CPU.
    """

    # What to try, best first.
    reply_formats: tuple[ReplyFormat, ...]
    limit_fields: tuple[str, ...]
    draft: type[Draft]
    connection_errors: tuple[type[Exception], ...]  # The SDK's. Their cause is the HTTP client's own error.
    # What reading a body or an event of another shape raises.
    malformed_errors: tuple[type[Exception], ...] = (
        LookupError,
        TypeError,
        AttributeError,
        ValueError,
        RecursionError,
    )

    def __init__(self, endpoint: Endpoint, api: Api) -> None:
        """A subclass imports its SDK and builds the client here, which blocks."""
        self.endpoint, self.api = endpoint, api
        self.reply_formats = api.reply_formats or self.reply_formats
        self.limit_fields = api.limit_fields or self.limit_fields

    @abstractmethod
    def body(self, name: str, request: ModelRequest, profile: RequestProfile) -> dict[str, Any]: ...

    @abstractmethod
    def send(
        self, body: dict[str, Any], extra_body: Mapping[str, Any], timeout: "httpx2.Timeout"
    ) -> "AbstractAsyncContextManager[tuple[httpx2.Response, Stream | None]]":
        """The response, unread, and its events if they were asked for. Raises Rejected or ErrorEvent."""

    @abstractmethod
    def reply(self, body: Any) -> tuple[ModelReply, str]:
        """With the thinking that came apart from its text."""

    @abstractmethod
    async def aclose(self) -> None: ...


@dataclass
class Rejected(Exception):
    """The response's status is not one of success."""

    response: "httpx2.Response"


@dataclass
class ErrorEvent(Exception):
    """A stream held an error."""

    error: Any


def version_in(name: str, pattern: str) -> tuple[int, int] | None:
    """Of a model. The pattern's groups are the major and the minor number."""
    found = re.search(pattern, name, re.I)
    return (int(found[1]), int(found[2] or 0)) if found else None


def count(usage: Any, *path: str) -> int:
    """A token count, or 0 where a server leaves it out or sends something else."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return int(usage) if isinstance(usage, int | float) and 0 < usage < 1e9 else 0


def joined_text(content: Any) -> str:
    """Content is a string, or blocks of which only some are text."""
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content or [] if block.get("type") == "text")


def joined_thinking(content: Any) -> str:
    blocks = content if isinstance(content, list) else []
    return "".join(joined_text(block.get("thinking")) for block in blocks)
