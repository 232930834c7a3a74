"""The pages that show a source, and a run's notes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from markupsafe import Markup

from longdive.client.find_source import quoting
from longdive.client.open_source import OpenSource
from longdive.client.status import summaries
from longdive.client.web.context import TheClient, TheRun
from longdive.client.web.document_html import document_html
from longdive.client.web.pages import PageNumber, show
from longdive.client.web.reader import embedded_images
from longdive.client.web.source_api import WAYS, Page
from longdive.client.web.wording import in_app_words
from longdive.core.errors import StepFailed
from longdive.core.llm.types import image_url
from longdive.core.reading.highlights import DrawnPage
from longdive.core.report.types import Claim, Evidence, Report
from longdive.core.text.markdown import CITATIONS, LABEL
from longdive.core.text.pages import has_pages
from longdive.store import Store

router = APIRouter(include_in_schema=False)

_NOTES_A_PAGE = 50
_CLAIMS_SHOWN = 50
_LINES_OF_HEADER = 2
# Where in the report the reader came from, as `source_links.js` names it.
Origin = Annotated[str, Query(alias="from", pattern=r"^[\w.-]{0,80}$")]


class Sheet(NamedTuple):
    number: int
    printed: str | None  # The number that it carries, if that is another.
    text: Markup
    drawn: DrawnPage | None
    remarks: list[str]


class Links(NamedTuple):
    """The addresses of this source's other pages and quotes."""

    request: Request
    quote: Evidence | None
    origin: str

    def to(self, label: str | None = None, **more: object) -> str:
        path, query = self.place(label)
        return f"{path}?{urlencode(query | more)}".removesuffix("?")

    def api(self, ending: str, **more: object) -> str:
        path, query = self.place()
        query.pop("from", None)
        return f"/api/v1{path}/{ending}?{urlencode(query | more)}".removesuffix("?")

    def place(self, label: str | None = None) -> tuple[str, dict[str, object]]:
        path, given, quote = self.request.scope["raw_path"].decode(), self.request.path_params, self.quote
        query: dict[str, object] = {"from": self.origin} if self.origin else {}
        if "label" in given:
            return f"{path.rpartition('/')[0]}/{label or given['label']}", query
        if "n" in given:
            return path, ({"quote": label or quote.id} if quote else {}) | query
        return path, {"start": quote.start, "end": quote.end} if quote else {}


def _add_page(path: str, way: Callable[..., Awaitable[OpenSource]]) -> None:
    @router.get(path)
    async def source_page(
        request: Request,
        client: TheClient,
        opened: Annotated[OpenSource, Depends(way)],
        page: Page = None,
        origin: Origin = "",
    ) -> Response:
        def pages() -> list[int]:
            # A part of a text repeats its table's header, and a picture of a page cannot.
            return [*(opened.header_pages if has_pages(opened.document) else []), *opened.quoted_pages]

        sheets = [await _sheet(opened, n) for n in ([page] if page else await asyncio.to_thread(pages))]
        quoted = [opened.quote] if opened.quote else []

        def render(store: Store) -> Response:
            return show(
                "source.html",
                opened=opened,
                sheets=sheets,
                page=page or opened.quoted_pages[0],
                last_page=max([len(opened.pages), *(sheet.drawn.pages for sheet in sheets if sheet.drawn)]),
                has_original=store.snapshots.has_original(opened.document.id) and not opened.document.image,
                links=Links(request, opened.quote, origin),
                run_id=request.path_params.get("run_id"),
                base=request.path_params.get("name"),
                places=[
                    _place_in_report(opened.report, claim, opened.quotes)
                    for claim in opened.claims[:_CLAIMS_SHOWN]
                ],
                quotes={item.id: item for item in opened.report.evidence},
                images={} if any(sheet.drawn for sheet in sheets) else embedded_images(store, quoted),
                image_url=image_url,
            )

        return await client._session.use(render)


for _path, _way in WAYS.items():
    _add_page(_path, _way)


async def _sheet(opened: OpenSource, number: int) -> Sheet:
    """A page that cannot be drawn still has its text."""
    remarks = [
        in_app_words(f"Not read: {part.reason}.") for part in opened.document.unread if part.page == number
    ]
    try:
        drawn = await opened.draw(number)
    except StepFailed as error:
        drawn, remarks = None, [f"{error} This is its saved text.", *remarks]
    spans = opened.pages.get(number, []) if drawn else opened.spans_of(number)
    texts = await asyncio.to_thread(lambda: [document_html(opened.document, s, opened.marked) for s in spans])
    printed = next((mark.printed_page for mark in opened.document.marks if mark.page == number), None)
    return Sheet(number, printed, Markup().join(texts), drawn, remarks)


def _place_in_report(report: Report, claim: Claim, quotes: Sequence[Evidence]) -> str:
    """As `E3.2`: the report's second citation of E3. As `cell.2.ROW`: a cell of its evidence table."""
    table = report.table_span
    if report.table and table and table.start <= claim.start < table.end:
        row = report.table.rows[report.labelled.count("\n", table.start, claim.start) - _LINES_OF_HEADER]
        columns = enumerate(report.table.columns, 1)
        column = next((n for n, one in columns if claim.text.startswith(f"{row.label} | {one.name}:")), 0)
        return f"cell.{column}.{row.id}"
    own = [item.id for item in quotes if item.id in claim.evidence]
    label, before = [*own, *claim.evidence][0], report.labelled[: claim.start]
    before = before[: table.start] + before[table.end :] if table else before
    return f"{label}.{1 + sum(label in LABEL.findall(found[0]) for found in CITATIONS.finditer(before))}"


@router.get("/runs/{run_id}/notes")
async def notes(client: TheClient, run: TheRun, page: PageNumber = 1) -> Response:
    def render(store: Store) -> Response:
        found = store.notes.all(run.id)
        shown = list(found.values())[(page - 1) * _NOTES_A_PAGE : page * _NOTES_A_PAGE]
        report = quoting(store, found, (note.label for note in shown))
        return show(
            "notes.html",
            run=summaries(store, [store.runs.get(run.id)])[0],
            notes=shown,
            count=len(found),
            page=page,
            more=len(found) > page * _NOTES_A_PAGE,
            sources={source.n: source for source in report.sources},
            quotes={item.id: item for item in report.evidence},
        )

    return await client._session.use(render)
