"""What routes are given."""

from typing import Annotated

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator

from longdive.client.api import Client
from longdive.client.run import Run
from longdive.core.errors import RunNotFound
from longdive.core.text import one_line


async def _client(request: Request) -> Client:
    client: Client = request.app.state.client
    return client


TheClient = Annotated[Client, Depends(_client)]


async def _run(client: TheClient, run_id: Annotated[str, Path()]) -> Run:
    """By its whole id. A prefix or `last` could mean another run by the time a request is sent again."""
    try:
        if (run := await client.attach(run_id)).id == run_id:
            return run
    except RunNotFound:
        pass
    raise RunNotFound(f"There is no run {one_line(run_id, 100)!r}. It may have been deleted.")


TheRun = Annotated[Run, Depends(_run)]
Words = Annotated[str, Query(max_length=300), AfterValidator(one_line)]
Limit = Annotated[int, Query(ge=1, le=100)]
