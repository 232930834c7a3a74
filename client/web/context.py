"""What routes are given."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator

from longdive.client.api import Client
from longdive.client.run import Run
from longdive.client.web.table_reader import TableReader
from longdive.client.web.wording import in_app_words
from longdive.core.errors import RunNotFound
from longdive.core.text.sanitize import one_line


async def _client(request: Request) -> Client:
    client: Client = request.app.state.client
    return client


TheClient = Annotated[Client, Depends(_client)]


async def whole_run(client: TheClient, run_id: Annotated[str, Path()]) -> Run:
    if run := await client._by_whole_id(run_id):
        return run
    raise RunNotFound(f"There is no run {one_line(run_id, 100)!r}. It may have been deleted.")


TheRun = Annotated[Run, Depends(whole_run)]


async def _tables(request: Request) -> TableReader:
    tables: TableReader = request.app.state.tables
    return tables


TheTables = Annotated[TableReader, Depends(_tables)]


async def wording_for(request: Request) -> Callable[[str], str]:
    """A program is told the names of settings, and a user of the app its controls."""
    is_app = "longdive-app" in request.headers or not request.url.path.startswith("/api/")
    return in_app_words if is_app else str


Wording = Annotated[Callable[[str], str], Depends(wording_for)]
Words = Annotated[str, Query(max_length=300), AfterValidator(one_line)]
Limit = Annotated[int, Query(ge=1, le=100)]
