"""Keeps the stretches of a traced run in the store, where all its workers see them."""

import time
import uuid

from longdive.adapters.telemetry.stretches import LONGEST_SECONDS, Ending, Stretch
from longdive.core.records import Record
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunRecord
from longdive.store import Store


class SentSpan(Record, kind="sent_span"):
    claim: str


class StoredStretches:
    def __init__(self, store: Store) -> None:
        self._store = store

    def current(self, run: RunRecord) -> Stretch:
        """The little that is done for a run that waits or is over joins the stretch before, if that is recent."""
        if not (earlier := self._store.records.all(run.id, Stretch)):
            number = 1
        else:
            last = max(earlier, key=lambda stretch: stretch.number)
            if not (_is_old(last) or (run.status == "running" and self._is_sent(run.id, last))):
                return last
            number = last.number + 1
        return self._store.records.put(run.id, str(number), Stretch(number=number, began=time.time()))

    def ending(self, run_id: str, stretch: Stretch, *, leaving: bool) -> Ending | None:
        run = self._store.runs.get(run_id)
        if run.status == "running" and not (leaving or _is_old(stretch) or self._is_sent(run_id, stretch)):
            return None
        published = self._store.records.get(run_id, "report", PublishedReport)
        return Ending(
            at=min(time.time(), stretch.began + LONGEST_SECONDS),
            run=run,
            usage=self._store.ledger.usage([run_id])[run_id],
            report=published.report.markdown if published else "",
        )

    def claim(self, run_id: str, stretch: Stretch, workflow_id: str) -> bool:
        mine = SentSpan(claim=uuid.uuid4().hex)
        return self._store.records.put(run_id, f"{stretch.number}/{workflow_id}", mine) == mine

    def _is_sent(self, run_id: str, stretch: Stretch) -> bool:
        return self._store.records.get(run_id, f"{stretch.number}/{run_id}", SentSpan) is not None


def _is_old(stretch: Stretch) -> bool:
    return time.time() - stretch.began >= LONGEST_SECONDS
