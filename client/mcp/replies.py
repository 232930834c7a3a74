"""What the tools return. An agent pays for every token, so these are shorter than the HTTP API's."""

from collections import Counter

from pydantic import BaseModel, Field

from longdive.client.start.request_limits import Offer
from longdive.core.knowledge import Extract, KnowledgeBase
from longdive.core.report.types import Claim, Evidence, ItemCoverage, Source
from longdive.core.run_kinds import Mode
from longdive.core.runs import RunResult, RunStatus, Status, Usage, WaitingFor

_POLL = "Call `status` with wait_seconds."
_WHEN_WAITING = {
    "worker": f"A worker takes a few seconds to start. {_POLL} If this lasts a minute, call `resume`.",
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
    brief: str | None
    topics: dict[str, str] = Field(description="The state of each, by its title.")
    sources_read: int
    gaps: list[str]
    usage: Usage


class Result(Progress):
    report: str | None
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
        **{name: value for name, value in status if name in Progress.model_fields},
        next=_next(status),
        topics={researcher.title: researcher.state for researcher in status.researchers},
    )


def result_of(result: RunResult, *, evidence: bool) -> Result:
    claims = [claim for claim in result.claims if evidence or claim.verdict in ("partial", "unsupported")]
    cited = {label for claim in claims for label in claim.evidence}
    return Result(
        **dict(progress_of(result)) | ({"next": ""} if result.finished else {}),
        report=result.report,
        short_answer=getattr(result, "short_answer", None),
        sources=result.sources,
        checklist=result.coverage.checklist if result.coverage else [],
        verdicts=Counter[str](claim.verdict for claim in result.claims),
        claims=claims,
        evidence=[item for item in result.evidence if evidence or item.id in cited],
    )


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
