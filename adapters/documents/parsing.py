"""Reads a file in a child process, so that one which hangs, swells or crashes its parser costs only itself.

A `StepFailed` gives the cause alone; the caller says which document it was.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from longdive.adapters.documents import frames
from longdive.adapters.documents.pool import Job, ParseLimits, Pool
from longdive.core.evidence import Document, PageImage, Snapshot
from longdive.core.heartbeat import heartbeat
from longdive.core.llm.types import Image
from longdive.core.reading.highlights import DrawnPage, Highlight
from longdive.core.table.row_list import RowList
from longdive.core.text.sanitize import one_line

T = TypeVar("T")

# OCR needs 1,500 MB.
FILE = ParseLimits(seconds=60, megabytes=2500, remedy="; split it, or save it anew")
# A run waits for these. A long scan is better read before the run starts.
WEB_FILE = replace(FILE, max_steps=10, remedy="; download it, and give it with --docs", children=8)
WEB_PAGE = ParseLimits(seconds=20, megabytes=1000, children=8)
_SECONDS_A_MEGABYTE = 10
_MEMORY_A_BYTE = 10

# Told of the slow steps of whatever is parsed in this context, such as the pages of OCR, from another thread.
parse_progress: ContextVar[Callable[[str], None]] = ContextVar("parse_progress", default=lambda _: None)

_pools: dict[int, Pool] = {}  # By process, since a fork cannot share its parent's pipes.
_pools_lock = threading.Lock()


def start_parsing(
    data: bytes, url: str, *, content_type: str = "", is_page: bool = False, limits: ParseLimits = FILE
) -> "Future[list[Document]]":
    """As `read_document`. Cancelling the future stops the parser. An ordinary web page keeps no original."""
    arguments = {"url": url, "content_type": content_type, "is_page": is_page}
    return _submit("documents", data, arguments, limits, partial(_documents, b"" if is_page else data))


def parse_document(data: bytes, url: str, *, content_type: str = "") -> list[Document]:
    parsing = start_parsing(data, url, content_type=content_type)
    while wait([parsing], timeout=1).not_done:
        heartbeat()  # The pool ends a parser that hangs.
    return parsing.result()


def parse_linked(data: bytes, url: str) -> Snapshot:
    """As `read_linked`."""
    return _submit("linked", data, {"url": url}, FILE, partial(_linked, url)).result()


def _linked(url: str, parts: list[bytes]) -> Snapshot:
    text, unread = parts
    return Snapshot(url=url, text=text.decode(), unread=frames.UNREAD.validate_json(unread))


def parse_row_list(data: bytes, url: str, question: str) -> RowList:
    """As `read_row_list`."""
    arguments: dict[str, object] = {"url": url, "question": question}
    return _submit(
        "rows", data, arguments, FILE, lambda parts: RowList.model_validate_json(parts[0])
    ).result()


def start_drawing(data: bytes, image: PageImage) -> "Future[Image]":
    """As `page_image`."""
    arguments = image.model_dump(exclude={"document_id"})
    return _submit(
        "image", data, arguments, WEB_PAGE, lambda parts: Image(data=parts[0], pixels=int(parts[1]))
    )


def start_highlighting(
    data: bytes, page: int, highlights: Sequence[Highlight], *, paint: bool
) -> "Future[DrawnPage]":
    """As `highlighted_page`."""

    def drawn(parts: list[bytes]) -> DrawnPage:
        return DrawnPage.model_validate_json(parts[0]).model_copy(update={"image": parts[1]})

    arguments = {"page": page, "highlights": [one.model_dump() for one in highlights], "paint": paint}
    return _submit("page", data, arguments, WEB_PAGE, drawn)


def _documents(data: bytes, parts: list[bytes]) -> list[Document]:
    return [
        Document.model_validate_json(snapshot).model_copy(
            update={"places": frames.PLACES.validate_json(places), "original": original or data}
        )
        for snapshot, places, original in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]


def dismiss_idle_parsers() -> None:
    """For when the reading is over, and what follows needs their memory."""
    if pool := _pools.get(os.getpid()):
        pool.dismiss_idle()


def _submit(
    task: str,
    data: bytes,
    arguments: dict[str, object],
    limits: ParseLimits,
    finish: Callable[[list[bytes]], T],
) -> "Future[T]":
    tell, megabytes = parse_progress.get(), len(data) // 1_000_000

    def progress(text: str) -> None:
        address = urlsplit(str(arguments["url"]))
        tell(f"Reading {one_line(unquote(address.path.rpartition('/')[2]) or address.netloc, 100)}: {text}")

    limits = replace(
        limits,
        seconds=limits.seconds + _SECONDS_A_MEGABYTE * megabytes,
        megabytes=limits.megabytes + _MEMORY_A_BYTE * megabytes,
    )
    with _pools_lock:
        pool = _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), Pool())
    return pool.submit(Job(task, arguments, data, limits, finish, progress))
