"""A table run as its rows leave it in the store, for the steps that come after them."""

import asyncio
from contextlib import asynccontextmanager, closing

from longdive.activities.report.publish import PublishInput
from longdive.activities.report.write import BatchInput, DraftInput, join_sections, write_sections
from longdive.activities.runtime.context import ActivityInput, RunContext, Services
from longdive.activities.table.publish import publish_table
from longdive.activities.table.summary import plan_summary
from longdive.activities.verification.claims import FinalizeVerdictsInput, extract_claims, finalize_verdicts
from longdive.activities.verification.judge import judge_claims
from longdive.core.config import load_config
from longdive.core.evidence import Snapshot, Span
from longdive.core.knowledge import Description
from longdive.core.reading.types import GIVEN, GivenDocuments, Shown
from longdive.core.research.note_selection import note_on
from longdive.core.research.types import Brief, PublishedReport, TopicEnd
from longdive.core.runs import RunSetup
from longdive.core.table.plan import RowTask, TablePlan, row_id
from longdive.core.table.readings import FilledRow, SplitCells, filled_key
from longdive.core.table.types import Cell
from longdive.store import Store

RUN = "table"


@asynccontextmanager
async def services_in(folder, environment):
    with closing(Store(f"sqlite:///{folder}/store.db")) as store:
        services = Services(load_config(environment=environment), store)
        yield services
        await services.aclose()


class TableRun:
    def __init__(
        self, services, columns, *, mode="table", language="English", settings=None, skipped=(), **plan
    ):
        self.store, self.question = services.store, "What did each trial find?"
        self.plan = TablePlan(row_heading="Trial", columns=columns, **plan)
        self.store.runs.create(
            RUN, mode, self.question, "queue", RunSetup(settings=settings or {}, skipped=list(skipped))
        )
        self.put("1", Brief(text=self.question, title="Trials", language=language, table=self.plan))
        self.ctx = RunContext(services, ActivityInput(run_id=RUN))
        self.ctx.refresh()

    def put(self, key, record):
        return self.store.records.put(RUN, key, record)

    def page(self, name, text, read=1.0):
        """A source, of which a reader was shown this share."""
        page = Snapshot(url=f"file:///papers/{name}.md", title=name, text=text)
        self.store.snapshots.add_pages(RUN, {page.url: (page, "")})
        if read:
            self.put(
                page.id, Shown(topic_id=row_id(page.title), spans={page.id: [Span(0, int(len(text) * read))]})
            )
        return page

    def give(self, *pages):
        documents = [
            Description(
                snapshot_id=p.id, url=p.url, title=p.title, chars=len(p.text), language="en", opening=""
            )
            for p in pages
        ]
        self.put(GIVEN, GivenDocuments(documents=documents))

    def cite(self, page, quote, column=""):
        """The label of a note on these words."""
        start = page.text.index(quote)
        note = note_on(
            page,
            Span(start, start + len(quote)),
            topic_id=row_id(page.title),
            point=f"{page.title} | {column}: {quote}",
        )
        return self.store.notes.add(RUN, [note.model_copy(update={"answers": [column] if column else []})])[
            0
        ].label

    def found(self, value, quote, **more):
        """A cell that quotes a page of its own."""
        evidence = [self.cite(self.page(f"page{self.store.notes.count(RUN)}", quote), quote)]
        return Cell(
            **{"value": value, "status": "found", "verdict": "supported", "evidence": evidence} | more
        )

    def row(self, name, cells=None, *, ending="done", why="", unjudged="", **task):
        """`cells` go by column name. A row with no `ending` never began."""
        id = row_id(name)
        self.put(id, RowTask(id=id, name=name, **task))
        if ending:
            keys = {column.name: column.key for column in self.plan.asked}
            splits = [SplitCells(cells={keys[column]: cell for column, cell in (cells or {}).items()})]
            filled = FilledRow(row=id, version=1, ending=ending, reason=why, unjudged=unjudged, splits=splits)
            self.put(filled_key(id, 1), filled)
            self.put(id, TopicEnd(topic_id=id, title=name, ending=ending, reason=why))

    async def call(self, activity, request):
        """As a worker does, on a thread of its own."""
        return await asyncio.to_thread(activity.function, self.ctx, request)

    async def sum_up(self, key="v1"):
        """Writes and checks the summary, without repairs. Returns its key, if there is one."""
        draft = DraftInput(run_id=RUN, key=key)
        if await self.call(plan_summary, draft) is None:
            return ""
        await self.call(write_sections, BatchInput(run_id=RUN, key=key, index=0))
        await self.call(join_sections, draft)
        for index in range(await self.call(extract_claims, draft)):
            await self.call(judge_claims, BatchInput(run_id=RUN, key=key, index=index))
        await self.call(finalize_verdicts, FinalizeVerdictsInput(run_id=RUN, key=key))
        return key

    async def publish(self, **request):
        """The run's outcome, and its report if it has one."""
        outcome = await self.call(publish_table, PublishInput(run_id=RUN, **request))
        saved = self.store.records.get(RUN, "report", PublishedReport)
        return outcome, saved and saved.report
