"""The HTTP API of revisions."""

from fastapi import APIRouter
from pydantic import Field

from longdive.client.start.request_limits import allowed_kb, allowed_settings, inherited_limits
from longdive.client.start.revision_request import MOST_SECTIONS
from longdive.client.web.context import TheClient, TheRun
from longdive.client.web.new_runs import with_uploads
from longdive.client.web.schemas import MAX_DOCUMENTS, Document, NewColumn, Question, Start
from longdive.core.revise.types import MOST_SELECTION_CHARS
from longdive.core.runs import RunStatus
from longdive.core.table.types import MOST_COLUMNS, MOST_ROWS

router = APIRouter(tags=["runs"])


class NewRevision(Start):
    instruction: Question
    sections: list[str] = Field([], max_length=MOST_SECTIONS, description="Headings. Only these may change.")
    selection: str = Field("", max_length=MOST_SELECTION_CHARS, description="The words that it is about.")
    columns: list[NewColumn | str] = Field([], max_length=MOST_COLUMNS, description="To add or read again.")
    rows: list[str] = Field([], max_length=MOST_ROWS, description="To add or read again.")
    kb: list[str] = Field([], max_length=20, description="Further knowledge bases.")
    documents: list[Document] = Field([], max_length=MAX_DOCUMENTS)


@router.post("/runs/{run_id}/revise", status_code=202)
async def revise_run(client: TheClient, run: TheRun, body: NewRevision) -> RunStatus:
    """Starts a run that changes this one's report as instructed, and keeps the rest word for word."""
    config = client.config
    settings = inherited_limits(config, await run.settings()) | allowed_settings(config, body.settings)
    async with with_uploads(client, allowed_kb(body.kb), body.documents) as kb:
        revision = await client.revise(
            run.id,
            body.instruction,
            sections=body.sections,
            selection=body.selection,
            columns=[
                one if isinstance(one, str) else one.model_dump(exclude_unset=True) for one in body.columns
            ],
            rows=body.rows,
            kb=kb,
            id=body.id,
            out=False,
            **settings,
        )
    return await revision.status()
