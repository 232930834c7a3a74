"""What a form needs to ask for a run once more."""

from fastapi import APIRouter
from pydantic import BaseModel, JsonValue

from longdive.client.start.request_limits import CHOOSABLE
from longdive.client.start.table_request import MODE_SETTINGS
from longdive.client.web.context import TheClient, TheRun
from longdive.client.web.templating import place
from longdive.core.config import Config
from longdive.core.knowledge import is_unnamed
from longdive.core.revise.types import REVISION, RevisionRequest
from longdive.core.runs import RunRecord
from longdive.core.table.plan import TABLE, TableRequest
from longdive.core.table.types import Column
from longdive.store import Store

router = APIRouter(include_in_schema=False)


class FilledForm(BaseModel):
    api: str  # Its `data-api`.
    fields: dict[str, JsonValue]  # By name.
    columns: list[Column] = []
    documents: list[str] = []  # The names of those that `documents_of` would bring.
    # Of a revision.
    sections: list[str] = []
    selection: str = ""


def form_address(run: RunRecord) -> str:
    if run.kind.inherits and run.parent_id:
        return f"/runs/{run.parent_id}?again={run.id}"
    if not run.kind.searches:
        return "/check"
    return f"{'/table' if run.kind.tabulates else '/'}?again={run.id}"


@router.get("/runs/{run_id}/form")
async def filled_form(client: TheClient, run: TheRun) -> FilledForm:
    return await client._session.use(lambda store: _filled(store, store.runs.get(run.id), client.config))


def _filled(store: Store, run: RunRecord, config: Config) -> FilledForm:
    usual, own = config.settings.model_dump(mode="json"), run.setup.settings
    names = (own.keys() & CHOOSABLE) - {"time_zone"}  # The browser sends its own.
    chosen = {name: own[name] for name in names if own[name] != usual.get(name)}
    fields = {
        f"settings.{name}": value for name, value in (chosen | {"search_api": run.web_backends}).items()
    }
    if asked := store.records.get(run.id, REVISION, RevisionRequest):
        fields |= {"instruction": asked.instruction, "rows": "\n".join(asked.rows)}
        scope = asked.model_dump(include={"sections", "selection"})
        return FilledForm(api=f"runs/{run.parent_id}/revise", fields=fields, **scope)
    fields["question"] = run.question
    if run.kind.inherits:
        return FilledForm(api=f"runs/{run.parent_id}/{run.mode}", fields=fields)
    uploads = filter(is_unnamed, run.setup.collections)
    bases = [name for name in run.setup.collections if not is_unnamed(name)]
    form = FilledForm(
        api="runs",
        fields={"kb": ",".join(bases) or "none", "mode": run.mode, **fields},
        documents=sorted(place(url) for name in uploads for url in store.index.documents(name)),
    )
    if run.kind.tabulates:
        table = store.records.get(run.id, TABLE, TableRequest) or TableRequest()
        form.api, form.columns = "tables", [column for column in table.columns if not column.given]
        depths = [mode for mode, preset in MODE_SETTINGS.items() if preset.items() <= own.items()]
        rows = "\n".join(row.name for row in table.rows)
        form.fields |= {"mode": depths[-1], "way": _way(table), "rows": rows}
    return form


def _way(table: TableRequest) -> str:
    if any(column.given for column in table.columns):
        return "file"
    return "documents" if table.row_per_document else "typed" if table.rows else "found"
