"""What a run's events, notes and drafts add up to. Each is read once, however often the status is asked for."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from longdive.client.retries import Retries
from longdive.client.time_left import seconds_left, stage_of
from longdive.core.command_log import receipts
from longdive.core.llm.types import NO_MODEL
from longdive.core.pace import WorkPace
from longdive.core.report.draft import SectionProgress
from longdive.core.runs import Event, ItemProgress, ResearcherProgress, RunRecord, RunStatus, Steer
from longdive.core.table.progress import RowCounter
from longdive.store import Store
from longdive.store.drafts import Writing, load_writing, writing_records
from longdive.store.records import Saved

_LATEST_CALLS = 60


class Progress:
    """Of one run. Safe in any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._begin(None)

    def _begin(self, created_at: datetime | None) -> None:
        self._created_at, self._tally, self._answers = created_at, Tally(), Answers()
        self._saved, self._writing, self._sections = list[Saved](), Writing(), list[SectionProgress]()

    def add_to(
        self, status: RunStatus, run: RunRecord, store: Store, events: Sequence[Event] | None = None
    ) -> None:
        """`events` are those that it has not seen, if the caller has just read them."""
        with self._lock:
            if self._created_at != status.created_at:  # The id of a deleted run can be used again.
                self._begin(status.created_at)
            for event in store.events.after(run.id, self._tally.seen) if events is None else events:
                self._tally.add(event)
            self._tally.add_to(status)
            if not status.finished:
                self._add_work(status, run, store)

    def _add_work(self, status: RunStatus, run: RunRecord, store: Store) -> None:
        if (saved := writing_records(store.records, run.id)) != self._saved:
            self._saved, self._writing = saved, load_writing(store.records, run.id, saved)
            self._sections = [one.progress for one in self._writing.sections]
        writing, work, is_running = self._writing, self._tally.work, status.status == "running"
        status.stage = stage_of(run, status, writing, work)
        status.sections = [s.model_copy(update={"writing": s.writing and is_running}) for s in self._sections]
        # A table counts its rows instead, and rules do not say which item a quote answers.
        is_counted = not run.kind.tabulates and run.setup.models.get("summarization") != NO_MODEL
        if is_counted and writing.brief and writing.brief.checklist:
            status.checklist = self._answers.count(store, run.id, writing.brief.checklist)
        if is_running:
            attempts = store.ledger.latest(run.id, _LATEST_CALLS)
            status.retrying = self._tally.retries.going_on(run, attempts)
            status.seconds_left = (
                None if status.retrying else seconds_left(run, status, writing, work, attempts)
            )


class Answers:
    """How many notes answer each item, and from how many sources."""

    def __init__(self) -> None:
        self._seen, self._notes, self._sources = 0, Counter[str](), defaultdict[str, set[str]](set)

    def count(self, store: Store, run_id: str, checklist: Sequence[str]) -> list[ItemProgress]:
        for note in store.notes.after(run_id, self._seen):
            self._seen = int(note.label[1:])
            for item in set(note.answers):
                self._notes[item] += 1
                self._sources[item].add(note.snapshot_id)
        return [
            ItemProgress(item=item, notes=self._notes[item], sources=len(self._sources[item]))
            for item in checklist
        ]


class Tally:
    def __init__(self) -> None:
        self.seen, self.work, self.retries = 0, WorkPace(), Retries()
        self._brief: str | None = None
        self._researchers: dict[str, ResearcherProgress] = {}
        self._rows, self._sources, self._steering = RowCounter(), set[str](), list[Event]()

    def add(self, event: Event) -> None:
        self.seen, self._brief = event.number, event.data.get("brief", self._brief)
        self._rows.add(event)
        self.work.add(event)
        self.retries.add(event)
        self._add_to_researcher(event)
        if event.kind == "pages":
            self._sources.update(event.data["sources"])
        elif event.kind in ("brief", "command"):
            self._steering.append(event)

    def add_to(self, status: RunStatus) -> None:
        status.brief, status.rows, status.sources_read = self._brief, self._rows.count, len(self._sources)
        status.researchers = [researcher.model_copy() for researcher in self._researchers.values()]
        for researcher in status.researchers:
            if status.finished and researcher.state in ("queued", "running"):
                researcher.state = "unfinished"
            elif status.status == "waiting" and researcher.state == "running":
                researcher.state = "waiting"
        _add_steering(status, self._steering)

    def _add_to_researcher(self, event: Event) -> None:
        named = (
            {event.topic_id: event.data["title"]} if "title" in event.data else event.data.get("topics", {})
        )
        for id, title in named.items():
            self._researchers.setdefault(id, ResearcherProgress(topic_id=id, title=title))
        if not (researcher := self._researchers.get(event.topic_id)):
            return
        researcher.last = event.text
        match event.kind:
            case "topic":
                researcher.state = "running"
            case "search" if event.data["query"] not in researcher.queries:
                researcher.queries = [*researcher.queries, event.data["query"]]
            case "pages":
                researcher.sources_read += len(event.data["sources"])
            case "step":
                researcher.steps, researcher.notes = (
                    event.data["step"],
                    researcher.notes + event.data["notes"],
                )
            case "topic_ended":
                researcher.state = event.data["ending"]


def _add_steering(status: RunStatus, events: Sequence[Event]) -> None:
    revisions = {event.data["steer_id"]: event.data for event in events if event.kind == "brief"}
    for receipt, first in receipts(events, finished=status.finished).values():
        if receipt.outcome == "refused":
            status.steering_warnings.append(receipt.event().text)
        elif receipt.name not in ("resume", "command"):
            status.steering_last_command = receipt.name
        if receipt.name == "steer" and receipt.outcome != "refused" and first.at:
            revision = revisions.get(receipt.id, {})
            before, after = revision.get("before"), revision.get("brief")
            steer = Steer(
                id=receipt.id, text=receipt.text, at=first.at, brief_before=before, brief_after=after
            )
            status.steering_history.append(steer)
