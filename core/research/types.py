"""What each stage of research decides and saves."""

from typing import Literal

from pydantic import BaseModel

from longdive.core.control import ChildState, RunState
from longdive.core.evidence import Hit, Link, Passage, Span
from longdive.core.reading.types import Part
from longdive.core.records import Record
from longdive.core.report.types import ItemStatus, Report
from longdive.core.research.outline import PlannedSection
from longdive.core.runs import TopicEnding
from longdive.core.sources.mcp_tools import ToolCall
from longdive.core.sources.question_limits import SourceLimits
from longdive.core.table.plan import TablePlan

# With `no_evidence` the report lacks what was demanded and says so, which no rewrite can mend.
DemandStatus = Literal["met", "unmet", "no_evidence"]


class ByDocument(BaseModel):
    """What rules are to quote from each document of a topic."""

    subjects: list[str] = []  # If there are none, what stands for the whole document.
    compares: bool = False
    sums_up: bool = False  # If none has anything on the subjects, each is quoted as a whole.
    words: int


class Topic(Record, kind="topic"):
    """One researcher's assignment."""

    id: str
    title: str
    question: str
    queries: list[str]
    items: list[str] = []  # Of the checklist.
    documents: list[str] = []  # Snapshots of given documents. If there are any, it reads no other source.
    all_documents: bool = False  # It reads each given document for the whole checklist.
    by_document: ByDocument | None = None  # Only in a plan that was made with no model.
    names: list[str] = []  # Of the one thing that it is about, if other things are of no use to it.
    is_row: bool = False  # Of a table. Its readers find values, and answer no item.


class Brief(Record, kind="brief"):
    """What the run is to deliver. The plan makes version 1, and each steer the next."""

    version: int = 1
    text: str
    title: str
    language: str
    assumptions: str = ""
    limits: SourceLimits = SourceLimits()
    outline: list[PlannedSection] = []
    checklist: list[str] = []
    lists: list[str] = []  # The items that ask for every entry of some kind.
    demands: list[str] = []  # On the report's form.
    most_words: int = 0  # The length that the user asked for, if any.
    all_documents: bool = False  # Each given one is to be read, for the question's sake or the mode's.
    each_document: bool = False  # The question is about each of the given documents.
    named_documents: list[str] = []  # Or about each of these snapshots only, in a plan with no model.
    topics: list[Topic] = []  # Those that this version adds.
    dropped: list[str] = []  # The ids of those that it puts off topic.
    table: TablePlan | None = None

    @property
    def lists_rows(self) -> bool:
        """Whether all that its researchers are to find is which rows its table has."""
        return bool(self.table and self.checklist == [self.table.discover])


class NextActions(BaseModel):
    """Where a researcher looks next."""

    queries: list[str] = []
    urls: list[str] = []
    more: list[str] = []  # Snapshots to read whole.
    calls: list[ToolCall] = []

    @property
    def finds_sources(self) -> bool:
        return bool(self.queries or self.urls or self.calls)


class SearchResults(Record, kind="results"):
    """What one backend found for one query."""

    topic_id: str
    step: int
    query: str
    backend: str
    hits: list[Hit]


class ListedHosts(Record, kind="listed_hosts"):
    """Private hosts that each of a run's backends has named in its results."""

    hosts: list[str]


class StepSources(Record, kind="gathered"):
    """The sources of one step, in search order."""

    topic_id: str
    step: int
    queries: list[str]
    snapshot_ids: list[str]
    asked_for: list[str] = []  # Those among them that are given pages and tool results.
    matched: dict[str, list[Span]] = {}  # By snapshot, the passages that the index matched.
    unread: dict[str, str] = {}  # By URL, why a page could not be read.
    left_out: dict[str, str] = {}  # By URL, why the filters refused a page that was read.
    calls: list[str] = []  # The tool calls that were made, each with its failure if it had one.


class RankedPassages(Record, kind="reading"):
    """What one step puts before its reader, best first."""

    queries: list[str]
    passages: list[Passage]
    links: list[Link] = []


class Score(BaseModel):
    url: str
    title: str
    score: float
    weight: float
    rank: int | None = None  # Among the sources that were kept.


class Step(Record, kind="step"):
    """What came of one step of a researcher."""

    topic_id: str
    number: int
    queries: list[str]
    scores: list[Score]
    labels: list[str]
    reflection: str = ""
    findings: str = ""  # Of all its steps so far, for the supervisor.
    next: NextActions = NextActions()
    rest: Part | None = None  # What is to be read again, because the reader filled its limit of notes.
    looks: list[Part] = []  # The figures that the reader asked to see.


class TopicEnd(Record, kind="topic_end"):
    topic_id: str
    title: str
    ending: TopicEnding
    reason: str = ""
    cap: str = ""


class Round(Record, kind="round"):
    """The supervisor's view after a round."""

    number: int
    brief_version: int
    reflection: str = ""
    open: list[str] = []
    outline: list[PlannedSection] = []
    thesis: str = ""
    entries: dict[str, int] = {}  # By item that asks for a list, how many it has so far.
    growing: list[str] = []  # Those items for which the last search still found new entries.
    calculations: list[str] = []
    topics: list[Topic] = []


class Review(Record, kind="review"):
    approved: bool
    needs_more_research: bool = False
    assessment: str = ""
    support_gaps: list[str] = []
    revision_instructions: list[str] = []
    weak_sections: list[str] = []
    missing_sections: list[str] = []
    abridged: bool = False  # The reviewer saw only the beginning of each section.
    lacking: dict[str, str] = {}  # What an item that is answered in part lacks.
    grades: dict[str, ItemStatus] = {}  # By item of the checklist.
    demands: dict[str, DemandStatus] = {}
    topics: list[Topic] = []
    retry_count: int = 0

    @property
    def has_objections(self) -> bool:
        return not self.approved or "unmet" in self.demands.values()


class PublishedReport(Record, kind="published"):
    report: Report


class ResearchState(RunState):
    queue: list[Topic] = []  # Waiting for a researcher.
    running: dict[str, Topic] = {}  # By id.
    dropped: list[str] = []  # The ids of topics that a steer put off topic.
    ended: list[str] = []  # The ids of those that had ended when this workflow began.
    started: int = 0  # Researchers.
    rounds: int = 0
    draft: str = ""  # The key of the newest.
    rewrite_due: bool = False  # The reviewer has objections to it.
    retries: int = 0
    budget_share: float = 1  # Of the caps, at which its researchers and their supervisor stop.
    has_table: bool = False
    removed_rows: list[str] = []  # By steers.
    discovered: bool = False  # What its researchers listed has been made into rows.
    tabulates: bool = False  # It refreshes a report that is a table with a summary.
    previewed: bool = False  # The user has been shown its first rows.


class ResearcherState(ChildState):
    topic: Topic
    budget_share: float = 1
    lead: NextActions = NextActions()
    backends: list[str] | None = None  # None until it has taken the topic up.
    step: int = 1
    whole_due: bool = False  # Sources are waiting to be cut into parts.
    batches: int = 0  # Of those parts.
    batches_read: int = 0
    notes: int = 0
    barren_steps: int = 0
    failure: str = ""  # Why a part could not be read.
    until: float | None = None  # The run's worked seconds at which its time is up.
