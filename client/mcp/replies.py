"""What the tools return. An agent pays for every token, so these are shorter than the HTTP API's."""

from collections import Counter

from pydantic import BaseModel, Field

from longdive.client.mcp.table_pages import TablePage, page_of, without_table
from longdive.client.start.request_limits import Offer
from longdive.core.knowledge import Extract, KnowledgeBase
from longdive.core.report.draft import SectionState
from longdive.core.report.types import Claim, Evidence, ItemCoverage, Report, Source
from longdive.core.run_kinds import Mode
from longdive.core.runs import RowCount, RunResult, RunStage, RunStatus, Status, Usage, WaitingFor
from longdive.core.table.progress import without_idle_rows
from longdive.core.table.types import Table
from longdive.core.verification.types import FAILED

_POLL = "Call `status` with wait_seconds."
_WHEN_WAITING = {
    "worker": f"A worker takes a few seconds to start. {_POLL} If this lasts a minute, call `resume`.",
    "disk": f"Tell the user `message`. {_POLL}",
    "answer": "Call `answer` with a reply to the question in `message`.",
    "checkpoint": "Call `steer` to change course, or `resume` to go on.",
    "continue": "The run is paused. Call `resume` to go on.",
}


class Progress(BaseModel):
    id: str
    mode: Mode
    status: Status
    waiting_for: WaitingFor | None
    message: str = Field(description="The run's question, why it waits, or how it ended.")
    next: str = Field(description="What to do now.")
    stage: RunStage | None
    seconds_left: int | None = Field(description="An estimate.")
    retrying: list[str] = Field(description="How each service that is being tried again has failed.")
    notes_by_item: dict[str, int] = Field(description="How many answer each item of the checklist so far.")
    sections: dict[str, SectionState] = Field(
        description="Of its draft, by heading. `result` has their text."
    )
    brief: str | None
    topics: dict[str, str] = Field(
        description="The state of each, by its title. Of a table's rows, those at work."
    )
    rows: RowCount | None = Field(description="How far its table has come.")
    sources_read: int
    gaps: list[str]
    usage: Usage


class Result(Progress):
    report: str | None
    draft: str | None = Field(
        description="Until there is a report, what is written so far. It may still change."
    )
    table: TablePage | None = Field(
        description="One page of it. If it has more, `report` comes with the first alone and lacks the table, and "
        "`sources`, `claims` and `evidence` are those of that page."
    )
    short_answer: str | None = Field(description="Of `solve`.")
    sources: list[Source]
    checklist: list[ItemCoverage] = Field(
        description="What was asked, and how far the report answers each item."
    )
    verdicts: dict[str, int] = Field(description="How many claims have each.")
    claims: list[Claim] = Field(description="The partial and unsupported ones; with `evidence`, all.")
    evidence: list[Evidence] = Field(
        description="The quotes that those claims cite; with `evidence`, all. "
        "With `read_by` `model`, one is a model's reading of an image, and not the source's words."
    )


class Passages(BaseModel):
    passages: list[Extract]


class Options(Offer):
    knowledge_bases: list[KnowledgeBase]


def progress_of(status: RunStatus) -> Progress:
    return Progress(
        **{name: value for name, value in status if name in Progress.model_fields and name != "sections"},
        notes_by_item={entry.item: entry.notes for entry in status.checklist},
        sections={section.heading or "Opening": section.state for section in status.sections},
        next=_next(status),
        topics={researcher.title: researcher.state for researcher in without_idle_rows(status)},
    )


def result_of(
    result: RunResult, report: Report | None, table: Table | None, first_row: int, *, evidence: bool
) -> Result:
    text, claims, quotes, sources, page = result.report, result.claims, result.evidence, result.sources, None
    if table:
        page, cited = page_of(table, quotes, first_row, with_quotes=evidence)
        if report and len(page.rows) < page.total_rows:
            text = None if first_row else without_table(report)
            prose = [] if first_row else [claim for claim in claims if not _is_in_table(claim, report)]
            names = tuple(f"{row.label} | " for row in table.rows[first_row : first_row + len(page.rows)])
            cells = [
                claim for claim in claims if _is_in_table(claim, report) and claim.text.startswith(names)
            ]
            claims, cited = [*prose, *cells], cited.union(*(claim.evidence for claim in prose))
            quotes = [item for item in quotes if item.id in cited]
            numbers = {item.source for item in quotes}
            sources = [source for source in sources if source.n in numbers]
    # The table says what a claim of its own would, but for the reason of a failed one.
    claims = [
        claim for claim in claims if claim.verdict in FAILED or (evidence and not _is_in_table(claim, report))
    ]
    doubted = {label for claim in claims for label in claim.evidence}
    said = progress_of(result)
    if page and page.next_row is not None and result.finished:
        said.next = f"For more rows, call `result` with first_row {page.next_row}."
    elif result.finished:
        said.next = ""
    return Result(
        **dict(said),
        report=text,
        draft=result.draft.markdown if result.draft else None,
        table=page,
        short_answer=getattr(result, "short_answer", None),
        sources=sources,
        checklist=result.coverage.checklist if result.coverage else [],
        verdicts=Counter[str](claim.verdict for claim in result.claims),
        claims=claims,
        evidence=[item for item in quotes if evidence or item.id in doubted],
    )


def _is_in_table(claim: Claim, report: Report | None) -> bool:
    span = report.table_span if report else None
    return span is not None and span.start <= claim.start < span.end


def _next(status: RunStatus) -> str:
    if status.status in ("complete", "partial"):
        return "Call `result`."
    if status.finished:
        return "The run has ended without a report; `message` says why."
    if status.status == "running":
        return _POLL
    return _WHEN_WAITING.get(
        status.waiting_for or "", "Tell the user `message`. Once that is fixed, call `resume`."
    )
