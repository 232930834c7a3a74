"""How fast a run has worked so far. Times are on its own clock, which stands still while it waits."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, linear_regression
from typing import NamedTuple

from longdive.core.runs import Event
from longdive.core.table.progress import is_of_a_row

_RECENT = 100
_STARTING_TOKENS = 100  # What a call's wait for its first token is taken to be worth, until calls show it.


class Call(NamedTuple):
    template: str
    seconds: float
    output_tokens: int


class CallPace:
    """A call takes a fixed time, and more for each token that it writes. It needs at least one call."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        tokens, seconds = [call.output_tokens for call in calls], [call.seconds for call in calls]
        self.usual_seconds = fmean(seconds)
        self._a_token = self.usual_seconds / (fmean(tokens) + _STARTING_TOKENS)
        if max(tokens) > 1.5 * min(tokens):
            slope = linear_regression(tokens, seconds).slope
            self._a_token = min(max(slope, 0), self.usual_seconds / fmean(tokens))
        self._fixed = self.usual_seconds - self._a_token * fmean(tokens)

    def seconds(self, output_tokens: float) -> float:
        return self._fixed + self._a_token * output_tokens

    def of(self, template: str) -> float | None:
        """What such calls have taken, if there were any."""
        own = [call.seconds for call in self._calls if call.template == template]
        return fmean(own) if own else None


@dataclass
class OpenTopic:
    began: float
    stepped: float  # When its last step ended, or else it began.
    steps: int = 0
    reading_since: float = 0.0
    parts_read: int = 0
    parts_in_batch: int = 0  # That are not read yet.
    later_parts: int = 0

    @property
    def parts_left(self) -> int:
        return self.parts_in_batch + self.later_parts


class WorkPace:
    """Of researchers, rows and the blocks of a solution, from the run's events."""

    def __init__(self) -> None:
        self.open: dict[str, OpenTopic] = {}
        self.topic_seconds = deque[float](maxlen=_RECENT)
        self.rows = deque[tuple[float, float]](maxlen=_RECENT)  # When each began and ended.
        self.steps = deque[tuple[str, float]](maxlen=_RECENT)  # Each with its topic and its seconds.
        self.is_supervised = self.is_calculating = False  # Since the last topic ended.

    def add(self, event: Event) -> None:
        now, topic = event.worked_seconds, self.open.get(event.topic_id)
        if event.kind == "round":
            self.is_supervised = True
        elif "calculation" in event.data:
            self.is_calculating = True
        elif event.kind == "topic":
            self.open[event.topic_id] = OpenTopic(now, now)
        elif not topic:
            return
        elif event.kind == "pages" and "parts" in event.data:
            if not topic.parts_left:
                topic.reading_since, topic.parts_read = now, 0
            topic.parts_in_batch, topic.later_parts = event.data["parts"], event.data["later_parts"]
        elif event.kind == "step":
            if topic.parts_left:
                topic.parts_read, topic.parts_in_batch = (
                    topic.parts_read + 1,
                    max(0, topic.parts_in_batch - 1),
                )
            else:
                topic.steps += 1
                self.steps.append((event.topic_id, now - topic.stepped))
            topic.stepped = now
        elif event.kind == "topic_ended":
            del self.open[event.topic_id]
            if is_of_a_row(event.topic_id):
                self.rows.append((topic.began, now))
            else:
                self.is_supervised = self.is_calculating = False
                if event.data["ending"] == "done":
                    self.topic_seconds.append(now - topic.began)
