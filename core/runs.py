"""A run as its user sees it."""

from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, field_validator

from longdive.core.errors import Need
from longdive.core.knowledge import Skipped
from longdive.core.privacy import is_private_address
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.draft import Draft, SectionProgress
from longdive.core.report.types import CitationCount, Claim, Coverage, Evidence, Source
from longdive.core.revise.types import Revision
from longdive.core.run_kinds import RUN_KINDS, Mode, RunKind
from longdive.core.settings import Settings
from longdive.core.settings.stored import known_settings
from longdive.core.sources.filters import allows_url
from longdive.core.sources.question_limits import MOST_LINKS, SourceLimits, links_in
from longdive.core.table.types import Table
from longdive.core.time_zones import parse_zone

Status = Literal["running", "waiting", "complete", "partial", "no_evidence", "failed", "cancelled"]
WaitingFor = Literal["worker", "disk", "answer", "checkpoint", "continue"] | Need
# `stopped` is by a steer, and `unfinished` by `finish` or a budget.
TopicEnding = Literal["done", "stopped", "unfinished", "lost"]
RunStage = Literal[
    "planning",
    "researching",
    "supervising",
    "calculating",
    "filling",
    "solving",
    "writing",
    "checking",
    "reviewing",
    "revising",
    "finishing",
]
DEFAULT_BACKEND = "duckduckgo"
DOCUMENTS = "documents"  # The user's own files, as one of a run's backends.
TASK_MARK = "~"  # In the id of an evaluation's task, after the evaluation's. No user can give it.
UNFINISHED: tuple[Status, ...] = ("running", "waiting")


class Usage(BaseModel):
    """What counts against the caps. The tokens and the cost include those of the lost attempts."""

    calls: int = 0  # That a model answered.
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None when a price is unknown.
    # Calls and paid searches whose reply never came. They may have been billed, so they stand at their worst case.
    lost_attempts: int = 0
    lost_tokens: int = 0
    lost_cost_usd: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        pairs = {name: (value, getattr(other, name)) for name, value in self}
        return Usage.model_validate(
            {name: None if None in pair else round(sum(pair), 6) for name, pair in pairs.items()}
        )


class Event(BaseModel):
    """One line of a run's progress. `text` says it all to a person; `data` has the same for programs.

    The kinds: started, estimate, filters, plan, topic, search, tool, pages, step, topic_ended, row, round,
    brief, draft, section, checked, claims, review, task, retry, warning, memory, waiting, resumed, command and
    ended. A `detail` event is shown only when asked for.
    """

    kind: str
    text: str
    topic_id: str = ""
    detail: bool = False
    data: dict[str, Any] = {}
    number: int = 0  # Given by the store: 1, 2, 3 within a run, with no holes.
    at: datetime | None = None
    worked_seconds: float = 0.0  # The run's, by then.


class ResearcherProgress(BaseModel):
    topic_id: str
    title: str
    state: Literal["queued", "running", "waiting"] | TopicEnding = "queued"
    steps: int = 0
    queries: list[str] = []
    sources_read: int = 0
    notes: int = 0
    last: str = ""


class ItemProgress(BaseModel):
    """An item of the checklist, and what answers it so far."""

    item: str
    notes: int
    sources: int


class RowCount(BaseModel):
    done: int
    total: int  # So far, while rows are being searched for.


class Steer(BaseModel):
    """One steer. The brief after it is None until the revision is done."""

    id: str
    text: str
    at: datetime
    brief_before: str | None = None
    brief_after: str | None = None


class _RunState(BaseModel):
    id: str
    mode: Mode
    question: str
    status: Status
    waiting_for: WaitingFor | None = None
    message: str = ""  # Why the run waits or how it ended, and what the user can do.
    created_at: datetime
    ended_at: datetime | None = None
    worked_seconds: float = 0.0  # Time with a worker and not waiting.

    @property
    def kind(self) -> RunKind:
        return RUN_KINDS[self.mode]

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED


class RunSetup(BaseModel):
    """How a run was asked for."""

    settings: dict[str, Any] = {}  # Those that were given; the worker adds its own when the run opens.
    ambient: dict[str, Any] = {}  # Those among them that came from variables and files, not from flags.
    models: dict[str, str] = {}  # By stage, once a worker has chosen them.
    collections: list[str] = []  # Of indexed documents.
    docs: list[str] = []  # The paths given with --docs.
    skipped: list[Skipped] = []  # The files among those that could not be read.
    instruction: str = ""  # Of a revision.
    deleted_parent: str = ""  # The id that its parent had.
    first_version: str = ""  # Once that of its report is deleted, a mark that the other versions share.
    limits: SourceLimits = SourceLimits()  # Those that the question sets.
    output_dir: str | None = None
    # A `report_output` that this very run was given, so it may be overwritten.
    named_output: str | None = None
    # By what the rest does not show: tools, memories, a page met on the way, an earlier run.
    private: bool = False
    web_asked: list[str] = []  # The backends that this very run was given by flag, argument or request.
    time_zone: str = "UTC"  # Of whoever asked. It never changes, so a resumed run keeps its date.

    @field_validator("settings", "ambient")
    @classmethod
    def _known(cls, stored: dict[str, Any]) -> Any:
        return known_settings(stored)

    def is_private(self, settings: Settings, links: Sequence[str] = ()) -> bool:
        given = (is_private_address(url, settings.allow_hosts) for url in [*settings.url, *links])
        return self.private or bool(self.collections) or any(given)


class RunRecord(_RunState):
    """A run as it is stored."""

    owner: str = ""
    parent_id: str | None = None  # The run that it starts from, or a task's evaluation.
    task_queue: str
    setup: RunSetup

    @cached_property
    def settings(self) -> Settings:
        # In an evaluation these caps are for each task.
        lifted = {"max_tokens": 0, "max_minutes": None} if self.kind.has_tasks else {}
        given = {**self.kind.defaults, **self.setup.limits.added_to(self.setup.settings)}
        return Settings.model_validate(given | lifted | {"owner": self.owner or None}, extra="ignore")

    @cached_property
    def links(self) -> list[str]:
        """Those in its question and its instruction."""
        return links_in(f"{self.question}\n{self.setup.instruction}") if self.kind.searches else []

    @property
    def given_urls(self) -> list[str]:
        """The pages that are read whatever the searches find."""
        links = [url for url in self.links if allows_url(self.settings, url)]
        urls = dict.fromkeys([*self.settings.url, *links[:MOST_LINKS]])
        return [url for url in urls if not self.setup.limits.drops(url)]

    def with_limits(self, limits: SourceLimits) -> "RunRecord":
        own = {name: getattr(self, name) for name in RunRecord.model_fields}
        return RunRecord(**own | {"setup": self.setup.model_copy(update={"limits": limits})})

    @property
    def today(self) -> date:
        """The day on which the run was asked, where it was asked."""
        return self.local_time(self.created_at).date()

    def local_time(self, moment: datetime) -> datetime:
        return moment.astimezone(parse_zone(self.setup.time_zone))

    @property
    def evaluation(self) -> str | None:
        """The id of the evaluation that this run is, or is a task of."""
        if self.kind.has_tasks:
            return self.id
        return None if self.kind.inherits else self.parent_id

    @property
    def private(self) -> bool:
        """Whether what it asks, plans and writes may hold text of a private source."""
        return self.setup.is_private(self.settings, self.links)

    @property
    def backends(self) -> list[str]:
        """Where queries go. A saved backend says which engine to use, and not that a private run may use one."""
        documents = [DOCUMENTS] if self.setup.collections else []
        named = self.setup.web_asked if self.private else self.settings.search_api or [DEFAULT_BACKEND]
        return [*documents, *dict.fromkeys(name for name in named if name != "none")]

    @property
    def web_backends(self) -> list[str]:
        return [name for name in self.backends if name != DOCUMENTS]

    @property
    def searches_web(self) -> bool:
        return bool(self.web_backends)

    @property
    def max_notes(self) -> int:
        return self.settings.max_notes or self.kind.max_notes

    @property
    def report_words(self) -> int:
        """Before any plan has sized the report."""
        return self.settings.report_words or self.kind.report_words

    @property
    def asks_for_the_rest(self) -> bool:
        """Whether a reader that fills its limit of notes is asked for more."""
        return self.kind.reads_whole and not self.settings.max_notes


class RunSummary(_RunState):
    """A row in a list of runs."""

    parent: str | None = None  # The run that it revises, follows up or refreshes.
    earlier: str | None = None  # Its parent, or if that is deleted, the nearest run before it that is not.
    children: list[str] = []  # The runs whose `earlier` it is, oldest first.
    newer_version: str | None = None  # The newest revision or refresh of its report that has a report.
    instruction: str = ""  # Of a revision, whose question is its parent's.
    usage: Usage = Usage()


class RunStatus(RunSummary):
    brief: str | None = None
    gaps: list[str] = []
    models: dict[str, str] = {}
    caps: dict[str, float] = {}
    researchers: list[ResearcherProgress] = []
    rows: RowCount | None = None  # Of its table.
    sources_read: int = 0
    output_dir: str | None = None
    steering_history: list[Steer] = []
    steering_last_command: str | None = None
    steering_warnings: list[str] = []
    # The rest is only of a run that has not ended.
    stage: RunStage | None = None
    seconds_left: int | None = None  # An estimate, if the run is at work and has a pace to go by.
    retrying: list[str] = []  # For each service that is being tried again, how it last failed.
    checklist: list[ItemProgress] = []
    sections: list[SectionProgress] = []  # Of its draft, in the report's order.


class RunResult(RunStatus):
    report: str | None = None
    draft: Draft | None = None  # Until there is a report.
    sources: list[Source] = []
    evidence: list[Evidence] = []
    claims: list[Claim] = []
    coverage: Coverage | None = None
    table: Table | None = None
    citations: CitationCount | None = None  # Of a check.
    changes: WhatChanged | None = None  # Of a refresh.
    revision: Revision | None = None
