"""The program of a parser's process. It does one task after another, for as long as its parent sends them."""

import gc
import hashlib
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO

from longdive.adapters.documents import frames
from longdive.adapters.documents.builder import StepRefused
from longdive.adapters.documents.formats import read_document
from longdive.core.errors import StepFailed
from longdive.core.evidence import Box

Progress = Callable[[str], None]

# These can differ between two readings that are the same to a reader.
_NOT_OF_THE_READING = {"text", "links", "retrieved_at"}


def _documents(
    data: bytes, progress: Progress, url: str, content_type: str, is_page: bool
) -> Iterator[bytes]:
    """Three parts for each: the snapshot, its places, and its original unless that is the file itself."""
    read = read_document(data, url, content_type=content_type, progress=progress)
    of_file, has_records = hashlib.sha256(data).hexdigest(), sum(one.original == data for one in read) > 1
    for document in read:
        own = b"" if document.original == data else document.original
        content_hash = hashlib.sha256(own).hexdigest() if own else of_file
        places = frames.PLACES.dump_json(document.places)
        reading = hashlib.sha256(places)
        reading.update(document.model_dump_json(exclude=_NOT_OF_THE_READING, exclude_defaults=True).encode())
        # A record outlasts a change to the others in its file, and a page's markup differs at each visit.
        if own or any(mark.page for mark in document.marks) or not (has_records or is_page):
            reading.update(content_hash.encode())
        marked = document.model_copy(
            update={"content_hash": content_hash, "reading": reading.hexdigest()[:32]}
        )
        yield from (marked.model_dump_json(exclude_defaults=True).encode(), places, own)


def _linked(data: bytes, progress: Progress, url: str) -> Iterator[bytes]:
    """Two parts: the text, and what was left unread."""
    from longdive.adapters.documents.with_links import read_linked

    report = read_linked(data, url, progress)
    yield report.text.encode(errors="replace")
    yield frames.UNREAD.dump_json(report.unread)


def _rows(data: bytes, _: Progress, url: str, question: str) -> Iterator[bytes]:
    from longdive.adapters.documents.row_list import read_row_list

    yield read_row_list(data, url, question).model_dump_json().encode()


def _image(data: bytes, _: Progress, page: int, box: list[float], most_pixels: int) -> Iterator[bytes]:
    from longdive.adapters.documents.page_image import page_image

    image = page_image(data, page, Box(*box), most_pixels)
    yield from (image.data, str(image.pixels).encode())


def _page(data: bytes, _: Progress, page: int, highlights: list[object], paint: bool) -> Iterator[bytes]:
    from longdive.adapters.documents.highlighted_page import highlighted_page
    from longdive.core.reading.highlights import Highlight

    drawn = highlighted_page(data, page, list(map(Highlight.model_validate, highlights)), paint=paint)
    yield from (drawn.model_dump_json(exclude={"image"}).encode(), drawn.image)


_TASKS: dict[str, Callable[..., Iterator[bytes]]] = {
    "documents": _documents,
    "linked": _linked,
    "rows": _rows,
    "image": _image,
    "page": _page,
}


def _answer(requests: IO[bytes], replies: IO[bytes]) -> None:
    data = frames.receive(requests)[1]
    task, arguments, max_steps, remedy = json.loads(frames.receive(requests)[1])
    steps = count(1)

    def progress(text: str) -> None:
        if next(steps) > max_steps:
            raise StepRefused(remedy)
        frames.send(replies, frames.NEWS, text.encode(errors="replace"))

    try:
        for part in _TASKS[task](data, progress, **arguments):
            frames.send(replies, frames.PART, part)
    except StepFailed as error:
        frames.send(replies, frames.FAILURE, str(error).encode(errors="replace"))
    except Exception as error:
        frames.send(replies, frames.FAILURE, f"its parser failed ({type(error).__name__})".encode())
    else:
        frames.send(replies, frames.END)


def _be_dispensable() -> None:
    """A machine that runs out of memory ends this process first, and a crash leaves no file's content on disk."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def main() -> None:
    for number in signal.SIGINT, signal.SIGTERM:  # The parent decides: a worker finishes what is in flight.
        signal.signal(number, signal.SIG_IGN)
    gc.set_threshold(50_000)
    _be_dispensable()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints goes nowhere.
    replies.write(b"\n%s%d\n" % (frames.READY, os.getpid()))
    replies.flush()
    with suppress(EOFError):
        while True:
            _answer(sys.stdin.buffer, replies)


if __name__ == "__main__":
    main()
