"""The draft of a run: for programs, and as the sections that its live page does not have yet."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from longdive.client.draft import load_draft
from longdive.client.web.context import TheClient, TheRun
from longdive.client.web.pages import show
from longdive.client.web.reader import embedded_images, opened_passages, report_values
from longdive.client.web.report_html import render_report
from longdive.core.artifacts import Artifact
from longdive.core.report.draft import Draft, DraftSection
from longdive.core.report.types import Report
from longdive.store import Store

router = APIRouter(tags=["runs"])
pages = APIRouter(include_in_schema=False)


@router.get("/runs/{run_id}/draft")
async def get_draft(run: TheRun) -> Draft:
    """The report as far as it is written. An event of kind `section` or `checked` says that it has changed."""
    if not (draft := await run.draft()):
        raise HTTPException(404, "The run has no draft: it has not begun to write, or it has its report.")
    return draft


@pages.get("/runs/{run_id}/draft")
async def draft_sections(
    client: TheClient, run: TheRun, known: Annotated[str, Query(max_length=8000)] = ""
) -> Response:
    def render(store: Store) -> Response:
        if not (draft := load_draft(store, run.id, known.split(","))):
            return Response(status_code=204)
        artifacts = store.records.all(run.id, Artifact)
        texts = [_values(store, draft, one, artifacts) if one.text else None for one in draft.sections]
        return show("draft.html", run=run, ended=store.runs.get(run.id).finished, draft=draft, texts=texts)

    return await client._session.use(render)


def _values(
    store: Store, draft: Draft, section: DraftSection, artifacts: list[Artifact]
) -> dict[str, object]:
    """A section is set as a report of its own, so that it can be replaced alone."""
    report = Report(
        **{name: value for name, value in draft if name in Report.model_fields},
        labelled=section.text,
        claims=section.claims,
    )
    rendered = render_report(report, artifacts, id_prefix=f"{section.version}-")
    quoted = [item for popup in rendered.popups for item in popup.evidence]
    return report_values(
        report, rendered, opened_passages(store, report, rendered), embedded_images(store, quoted)
    )
