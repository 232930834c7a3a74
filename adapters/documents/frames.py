"""What a parser and its parent say to each other: plain bytes and JSON, since a file may have taken over its parser."""

import struct
from typing import IO, Literal

from pydantic import TypeAdapter

from longdive.core.evidence import Place, Unread

# Of a request: its bytes as a part, then the task. Of a reply: progress and parts, then the end or the failure.
Kind = Literal[b"T", b"P", b"N", b"E", b"F"]
TASK: Kind = b"T"
PART: Kind = b"P"
NEWS: Kind = b"N"
END: Kind = b"E"
FAILURE: Kind = b"F"

READY = b"The parser is process "  # How the line begins after which there are only frames.
PLACES = TypeAdapter(list[Place])
UNREAD = TypeAdapter(list[Unread])
_HEAD = struct.Struct("<cQ")


class TooLong(Exception):
    """The frame was left unread."""


def send(stream: IO[bytes], kind: Kind, body: bytes = b"") -> None:
    stream.write(_HEAD.pack(kind, len(body)))
    stream.write(body)
    if kind != PART:  # More follows.
        stream.flush()


def receive(stream: IO[bytes], most: float = float("inf")) -> tuple[bytes, bytes]:
    """The kind and the body. Raises EOFError if the other side is gone."""
    if len(head := stream.read(_HEAD.size)) < _HEAD.size:
        raise EOFError
    kind, length = _HEAD.unpack(head)
    if length > most:
        raise TooLong
    if len(body := stream.read(length)) < length:
        raise EOFError
    return kind, body
