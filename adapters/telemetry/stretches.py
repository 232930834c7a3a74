"""A stretch of a run's work, which is one trace."""

from typing import NamedTuple, Protocol

from longdive.core.records import Record
from longdive.core.runs import RunRecord, Usage

# LangSmith refuses a span that began over 24 hours ago, and a span is sent when it ends.
LONGEST_SECONDS = 12 * 3600


class Stretch(Record, kind="stretch"):
    """It ends when the run waits or ends, when a worker of it stops, and after `LONGEST_SECONDS`."""

    number: int
    began: float  # Seconds since the epoch.


class Ending(NamedTuple):
    at: float
    run: RunRecord
    usage: Usage  # Of the run so far.
    report: str


class Stretches(Protocol):
    """How the workers of a run agree on its stretches."""

    def current(self, run: RunRecord) -> Stretch: ...

    def ending(self, run_id: str, stretch: Stretch, *, leaving: bool) -> Ending | None:
        """None while the stretch goes on. A worker that is `leaving` ends it."""

    def claim(self, run_id: str, stretch: Stretch, workflow_id: str) -> bool:
        """True for one caller only, which sends the workflow's span of this stretch."""
