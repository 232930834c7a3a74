"""Takes in the files that are sent to knowledge bases. Only a few are in memory at a time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from longdive.adapters.documents.formats import check_size
from longdive.adapters.documents.pool import CORES
from longdive.core.errors import StepFailed, TransientError
from longdive.core.knowledge import upload_path, upload_url
from longdive.core.text.sanitize import cause_of

_IN_MEMORY_BYTES = 1_000_000


class Uploads:
    def __init__(self) -> None:
        self.reading: dict[tuple[str, str], str] = {}  # By knowledge base and path: how far it has come.
        self._turns = asyncio.Semaphore(CORES)

    @asynccontextmanager
    async def received(self, request: Request, name: str, path: str) -> AsyncIterator[bytes]:
        """The body, when its turn has come. Until then it waits in a file that has no name."""
        stated = request.headers.get("content-length", "")
        _check_size(int(stated) if stated.isdecimal() else 0, path)
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
            try:
                async for chunk in request.stream():
                    _check_size(spool.tell() + len(chunk), path)
                    spool.write(chunk)
                spool.seek(0)
            except ClientDisconnect:
                raise HTTPException(400, "The upload was cut off.") from None
            except OSError as error:
                raise TransientError(f"The server cannot hold {path}: {cause_of(error)}.") from None
            try:
                self.reading[name, path] = "Waiting to be read"
                async with self._turns:
                    self.reading[name, path] = "Reading"
                    yield await asyncio.to_thread(spool.read)
            finally:
                self.reading.pop((name, path), None)

    def tell(self, name: str, path: str, step: str) -> None:
        if (name, path) in self.reading:
            self.reading[name, path] = step


def _check_size(size: int, path: str) -> None:
    try:
        check_size(size, upload_url(upload_path(path)))
    except StepFailed as error:
        raise HTTPException(413, f"Cannot read {path}: {cause_of(error)}.") from None
