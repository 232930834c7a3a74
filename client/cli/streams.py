"""Results go to stdout and all else to stderr. A reader that has gone away is no failure."""

import json
import os
import re
import sys
from itertools import islice
from typing import TextIO

from longdive.core.errors import LongdiveError

_JSON_PARTS_A_WRITE = 10_000


def emit(text: str, end: str = "\n") -> None:
    """Prints a result."""
    if (error := _write(sys.stdout, text, end)) and not isinstance(error, BrokenPipeError):
        raise LongdiveError(f"Cannot write the result: {error.strerror}. Send it somewhere else.")


def emit_json(value: object) -> None:
    """Prints a Pydantic model, or plain data that may hold some, as one document."""
    from pydantic_core import to_jsonable_python

    def spelt(match: re.Match[str]) -> str:
        """Escapes keep the data whole where the terminal could not take a character, or would end a line."""
        return match[0] if tidy(match[0]) == match[0] else json.dumps(match[0])[1:-1]

    takes_all = sys.stdout and sys.stdout.encoding.lower() == "utf-8"
    parts = json.JSONEncoder(indent=2, ensure_ascii=not takes_all).iterencode(to_jsonable_python(value))
    # A large table has millions of parts.
    while text := "".join(islice(parts, _JSON_PARTS_A_WRITE)):
        emit(re.sub(r"[^\n -~]+", spelt, text), end="")
    emit("")


def say(text: str) -> None:
    """Prints progress."""
    _write(sys.stderr, text)


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def can_draw(stream: TextIO | None) -> bool:
    return is_terminal(stream) and os.environ.get("TERM") not in ("dumb", "unknown")


def can_converse() -> bool:
    """Whether a user can see a live view and type into it. A background job that read keys would be stopped."""
    try:
        return is_terminal(sys.stdin) and can_draw(sys.stderr) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # Not this process's controlling terminal, so there is no job control.
        return True


def tidy(text: str) -> str:
    """Printable, and with no carriage return that could write over a line."""
    from longdive.core.text.sanitize import printable

    return "\n".join(printable(text).splitlines())


def _write(stream: TextIO | None, text: str, end: str = "\n") -> OSError | None:
    if stream is None:
        return None
    try:
        stream.write(tidy(text) + end)
        stream.flush()
    except OSError as error:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())  # Or the flush at exit would fail aloud.
        return error
    return None
