"""What a run's events add up to. Each is read once, however often the status is asked for."""

import threading
from collections.abc import Sequence
from datetime import datetime

from longdive.core.command_log import receipts
from longdive.core.runs import Event, ResearcherProgress, RunStatus, Steer
from longdive.core.table.progress import RowCounter
from longdive.store import Store


class Progress:
    """Of one run. Safe in any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._created_at: datetime | None = None
        self._tally = Tally()

    def add_to(self, status: RunStatus, store: Store) -> None:
        with self._lock:
            if self._created_at != status.created_at:  # The id of a deleted run can be used again.
                self._created_at, self._tally = status.created_at, Tally()
            for event in store.events.after(status.id, self._tally.seen):
                self._tally.add(event)
            self._tally.add_to(status)


class Tally:
    def __init__(self, events: Sequence[Event] = ()) -> None:
        self.seen = 0
        self._brief: str | None = None
        self._researchers: dict[str, ResearcherProgress] = {}
        self._rows, self._sources, self._steering = RowCounter(), set[str](), list[Event]()
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        self.seen, self._brief = event.number, event.data.get("brief", self._brief)
        self._rows.add(event)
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
