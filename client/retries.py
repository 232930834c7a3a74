"""Which services a run is trying again, from its events and its latest calls."""

import time
from collections.abc import Sequence

from longdive.core.llm.types import FALLBACK
from longdive.core.runs import Event, RunRecord
from longdive.store.ledger import Attempt

# A failure that lasts is said again well within this time, so after it the run has gone on without the service.
_SILENCE_SECONDS = 60


class Retries:
    def __init__(self) -> None:
        self._failures: dict[
            str, Event
        ] = {}  # The last of each model or search backend, and under "" any other.

    def add(self, event: Event) -> None:
        if event.kind == "retry":
            if "service" in event.data:
                self._failures[event.data["service"]] = event
        elif event.kind == "resumed":
            self._failures.clear()
        elif self._failures and event.kind != "command":
            self._failures.pop("", None)
            self._failures.pop(event.data.get("backend", ""), None)

    def going_on(self, run: RunRecord, attempts: Sequence[Attempt]) -> list[str]:
        """How each last failed. A model's outage ends when it answers, or its fallback does."""

        def lasts(service: str, event: Event) -> bool:
            failed_at = event.at.timestamp() if event.at else 0
            models = [service, run.setup.models.get(FALLBACK)] if service in run.setup.models.values() else []
            since = {one.state for one in attempts if one.model in models and one.started_at > failed_at}
            is_recent = time.time() - failed_at < (event.data["wait_seconds"] or 0) + _SILENCE_SECONDS
            return "answered" not in since and (is_recent or "open" in since)

        return [event.text for service, event in self._failures.items() if lasts(service, event)]
