"""What a follow-up, a refresh or a revision takes over from an earlier run, and what it makes of that."""

from datetime import datetime

from pydantic import BaseModel

from longdive.core.evidence import Note, Sentence
from longdive.core.reading.types import Part
from longdive.core.records import Record
from longdive.core.refresh.changes import DeadLink
from longdive.core.report.sections import VerifiedDraft
from longdive.core.report.types import Coverage, Source
from longdive.core.research.types import Brief, Topic
from longdive.core.runs import RunSetup
from longdive.core.table.candidates import Rejected
from longdive.core.table.plan import RowTask
from longdive.core.table.readings import FilledRow, RowPass, SplitCells
from longdive.core.table.types import Table

EARLIER = "earlier"  # The key of the record, and the topic of the notes that a follow-up uses.


class EarlierRun(Record, kind="earlier"):
    """A copy of all that is needed of the earlier run, which may be deleted from then on."""

    run_id: str
    created_at: datetime
    questions: list[str]  # Of the chain, oldest first.
    brief: Brief | None = None
    notes: list[Note] = []
    topics: list[Topic] = []  # Each with every query that was asked for it.
    seen: list[str] = []  # Canonical URLs of pages, and ids of snapshots.
    documents: list[str] = []  # The URLs that stand for the user's own documents.
    validators: dict[str, dict[str, str]] = {}  # By snapshot, where newer than its own.
    dead: list[str] = []
    addresses: dict[str, str] = {}  # By a page's URL, the one with credentials that opens it.
    # Its report, if it had one.
    draft: VerifiedDraft = VerifiedDraft()
    gaps: list[str] = []
    limits: list[str] = []
    coverage: Coverage | None = None
    tabulates: bool = False  # Its report is a table with a summary.
    # For a revision, whose instruction may name a source by its number.
    sources: list[Source] = []
    source_numbers: dict[str, int] = {}  # By the labels that its text and its first rows cite.


class EarlierRow(Record, kind="earlier_row"):
    """One row of the earlier run's table, under its id."""

    task: RowTask
    splits: list[SplitCells] = []  # Empty if it never had its turn.
    notes: list[Note] = []  # Behind those cells.
    is_done: bool = False
    unjudged: str = ""
    queries: list[str] = []
    seen: list[str] = []


class EarlierTable(Record, kind="earlier_table"):
    table: Table  # As it was published.
    rejected: list[Rejected] = []


class RecheckedSources(Record, kind="reread"):
    """The cited sources as they are now."""

    notes: dict[str, Note] = {}  # By label, each in its present place. One that has vanished is left out.
    changed: list[str] = []  # The labels of those whose quote is another now.
    vanished: int = 0
    # By the label of a calculation that no longer holds, those of its inputs that have changed or vanished.
    broken_inputs: dict[str, list[str]] = {}
    successors: dict[str, str] = {}  # For a snapshot whose text has changed, the id of its new one.
    added: dict[str, list[Sentence]] = {}  # By snapshot, the new sentences that no note quotes.
    validators: dict[str, dict[str, str]] = {}  # By snapshot, for each source that could be read.
    dead: list[DeadLink] = []
    excluded: list[str] = []  # Snapshots of cited pages that this run must not use.
    skipped: list[str] = []
    sources_read: int | None = None
    looks: dict[str, list[Part]] = {}  # By topic, the figures that stand where a cited one has changed.


class RecheckedRows(Record, kind="reread_rows"):
    """What a table's rows start from, once their sources have been read again."""

    tasks: list[RowTask] = []
    filled: list[FilledRow] = []
    passes: list[RowPass] = []  # Of the rows that need another reading.
    notes: list[Note] = []  # Behind the cells that stand, each in its present place.
    gone: list[str] = []  # The URLs of the documents whose rows have gone with them.
    surplus: list[str] = []  # The names of new documents for which the table has no room.


class Schedule(BaseModel):
    """A refresh that repeats. Each starts from the last one that gave a report."""

    id: str
    run_id: str  # The run that it began with.
    question: str
    every_seconds: int
    created_at: datetime
    last_run: str | None = None
    next_at: datetime | None = None


class StoredSchedule(BaseModel):
    """A schedule as it is stored, with the setup and the owner of its runs."""

    schedule: Schedule
    setup: RunSetup
    owner: str
