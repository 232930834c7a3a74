"""The HTTP API of evidence tables."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from longdive.client.web.context import TheClient, TheRun, TheTables
from longdive.client.web.new_runs import kb_and_settings
from longdive.client.web.schemas import NewTable
from longdive.client.web.table_reader import CellEvidence
from longdive.core.runs import RunStatus
from longdive.core.table.types import Table

router = APIRouter(tags=["tables"])


@router.post("/tables", status_code=202)
async def start_table(client: TheClient, body: NewTable) -> RunStatus:
    """Starts filling a table. With the id, question, columns and rows of an earlier one, it returns that run."""
    file = body.rows_file
    async with kb_and_settings(client, body, "table") as (kb, settings):
        run = await client.table(
            body.question,
            columns=[c if isinstance(c, str) else c.model_dump(exclude_unset=True) for c in body.columns],
            rows=body.rows,
            rows_file=file.name if file else None,
            rows_content=file.content if file else None,
            row_per_document=body.row_per_document,
            mode=body.mode,
            kb=kb,
            id=body.id,
            out=False,
            **settings,
        )
    return await run.status()


@router.get("/runs/{run_id}/table")
async def get_table(
    client: TheClient,
    run: TheRun,
    tables: TheTables,
    row: Annotated[
        list[str] | None, Query(max_length=100, description="Only these, as events of kind `row` name them.")
    ] = None,
) -> Table:
    """The report's table, or until there is a report, the table as far as it is filled."""
    if not (found := await client._session.use(lambda store: tables.read(store, run.id, row))):
        raise HTTPException(404, "The run has no table, or has not planned it yet.")
    return found.table


@router.get("/runs/{run_id}/table/evidence")
async def get_cell_evidence(
    client: TheClient, run: TheRun, tables: TheTables, row: str, column: str | None = None
) -> CellEvidence:
    """The quotes behind a cell, each in its passage. With no `column`, those for the row's place in the table."""
    if not (found := await client._session.use(lambda store: tables.evidence(store, run.id, row, column))):
        raise HTTPException(404, "The run's table has no such row or column. A steer may have removed it.")
    return found
