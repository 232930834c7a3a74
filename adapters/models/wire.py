"""What an adapter for one wire protocol provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from longdive.core.calls import ModelReply, ModelRequest

if TYPE_CHECKING:
    import httpx2

ReplyFormat = Literal["json_schema", "json_object", "prompt"]


@dataclass(frozen=True)
class Endpoint:
    """Where a provider's calls go, and the variables to name when that is wrong."""

    label: str
    url: str = field(repr=False)
    url_variable: str
    key: str = field(repr=False)
    key_variable: str
    headers: dict[str, str]


@dataclass(frozen=True)
class Dialect:
    """The parts of a request on which servers of one protocol disagree."""

    reply_format: ReplyFormat
    limit_field: str
    left_out: frozenset[str] = frozenset()  # Options of a request that the server has rejected.


class Wire(ABC):
    """Bodies go through the SDK's `post` and come back unparsed.

    Its typed methods load slowly, and turn HTML or an error in a 200 into half-made objects.
    """

    # What to try, best first.
    reply_formats: ClassVar[tuple[ReplyFormat, ...]]
    limit_fields: ClassVar[tuple[str, ...]]

    @abstractmethod
    def __init__(self, endpoint: Endpoint) -> None:
        """Import the SDK and build its client, which blocks."""

    @abstractmethod
    def body(self, name: str, request: ModelRequest, dialect: Dialect) -> dict[str, Any]: ...

    @abstractmethod
    async def post(self, body: dict[str, Any], timeout: "httpx2.Timeout") -> "httpx2.Response":
        """The response, whatever its status. Raises Disconnected when there is none."""

    @abstractmethod
    def reply(self, body: Any) -> ModelReply:
        """Raises LookupError, TypeError, AttributeError or ValueError for a body of another shape."""

    @abstractmethod
    async def aclose(self) -> None: ...


class Disconnected(Exception):
    """No whole response came. The cause is the HTTP client's own error."""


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
