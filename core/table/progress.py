"""How far a table has come, from its run's events."""

from collections.abc import Iterable

from longdive.core.runs import Event, ResearcherProgress, RowCount, RunStatus


class RowCounter:
    """A document that gives several rows counts once."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._done, self._total = set[str](), 0
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        if event.kind == "row":
            self._done.add(event.data["row"])
        elif event.kind == "plan":
            self._total = event.data.get("rows", self._total)

    @property
    def count(self) -> RowCount | None:
        """None while no row is known."""
        return RowCount(done=min(len(self._done), self._total), total=self._total) if self._total else None


def is_of_a_row(topic_id: str) -> bool:
    return topic_id.startswith("row-")


def without_idle_rows(run: RunStatus) -> list[ResearcherProgress]:
    """Each row is a researcher too, and a count says enough of those that are not at work."""
    return [
        one for one in run.researchers if one.state in ("running", "waiting") or not is_of_a_row(one.topic_id)
    ]
