"""A tool's result as a snapshot."""

import json
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from longdive.adapters.documents.parsing import parse_document
from longdive.core.errors import StepFailed
from longdive.core.evidence import Snapshot
from longdive.core.sources.mcp_tools import ToolCall
from longdive.core.text.sanitize import one_line, printable

MAX_RESULT_CHARS = 2_000_000
_RECORD_CHARS = 400


def as_snapshot(call: ToolCall, parts: Sequence[str]) -> Snapshot:
    if sum(map(len, parts)) > MAX_RESULT_CHARS:
        raise StepFailed(f"its result is over {MAX_RESULT_CHARS:,} characters")
    if not (text := printable("\n\n".join(map(_readable, parts))).strip()):
        raise StepFailed("its result holds no text")
    # Read as Markdown, plain text would lose its asterisks and angle brackets.
    suffix = "md" if text.startswith("#") else "txt"
    [read] = parse_document(
        text.encode(), f"file:///result.{suffix}", content_type="text/plain; charset=utf-8"
    )
    server, _, tool = call.tool.partition(".")
    url = f"mcp://{server}/{quote(tool, safe='')}/{call.key[:8]}"
    return Snapshot(url=url, title=str(call), text=read.text, marks=read.marks)


def _readable(part: str) -> str:
    """JSON becomes a block for each record, since a line of it could only be quoted whole."""
    try:
        value = json.loads(part, parse_float=str, parse_int=str)  # Figures keep their spelling.
        return "\n\n".join(_records(value, "")) if isinstance(value, dict | list) else part
    except (ValueError, RecursionError):
        return part


def _records(value: Any, path: str) -> Iterator[str]:
    label = f"{path}: " if path else ""
    if not (value and isinstance(value, dict | list)):
        yield label + _plain(value)
        return
    pairs = list(value.items()) if isinstance(value, dict) else [("", item) for item in value]
    flat = "; ".join(f"{name}: {_plain(item)}" if name else _plain(item) for name, item in pairs)
    if len(flat) <= _RECORD_CHARS and not any(isinstance(item, dict | list) for _, item in pairs):
        yield label + one_line(flat)
    else:
        for name, item in pairs:
            yield from _records(item, f"{path} {name}".strip())


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
