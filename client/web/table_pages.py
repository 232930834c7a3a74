"""The form that starts a table, and what the grid fetches."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from longdive.client.web.context import TheClient, TheRun, TheTables
from longdive.client.web.grid import about, grid_json, is_waiting, shown_cell, shown_side
from longdive.client.web.pages import form_values, show
from longdive.client.web.reader import embedded_images
from longdive.client.web.tables_api import get_cell_evidence
from longdive.core.table.types import MOST_COLUMNS
from longdive.store import Store

router = APIRouter(include_in_schema=False)


@router.get("/table")
async def new_table(client: TheClient) -> Response:
    return show("table.html", **await form_values(client), most_columns=MOST_COLUMNS)


@router.get("/runs/{run_id}/grid")
async def grid(
    client: TheClient,
    run: TheRun,
    tables: TheTables,
    cursor: Annotated[str, Query(pattern=r"^([0-9-]+:[0-9]{1,9})?$")] = "",
) -> Response:
    def read(store: Store) -> Response:
        finished = store.runs.get(run.id).finished
        return JSONResponse(grid_json(tables.changes(store, run.id, cursor), finished=finished))

    return await client._session.use(read)


@router.get("/runs/{run_id}/grid/evidence")
async def grid_evidence(
    client: TheClient, run: TheRun, tables: TheTables, row: str, column: str | None = None
) -> Response:
    found = await get_cell_evidence(client, run, tables, row, column)
    return show(
        "cell.html",
        **dict(found)
        | {
            "sources": {source.n: source for source in found.sources},
            "quotes": {item.id: item for item in found.evidence},
            "images": await client._session.use(lambda store: embedded_images(store, found.evidence)),
        },
        run=run,
        about=about,
        is_waiting=is_waiting,
        shown_cell=shown_cell,
        shown_side=shown_side,
    )
