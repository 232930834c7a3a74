"""How fast a run has worked so far. Times are on its own clock, which stands still while it waits."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul
from statistics import fmean
from typing import NamedTuple

from longdive.core.runs import Event
from longdive.core.table.progress import is_of_a_row

_RECENT = 100
# Until calls show otherwise: a model's speed, and what its wait for the first token is worth.
_SECONDS_A_TOKEN, _STARTING_TOKENS = 0.02, 100
_TELLING_TOKENS = 300
_SCATTER = 0.2  # Of the times of like calls.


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
        usual_tokens = fmean(tokens)
        most = self.usual_seconds / max(usual_tokens, 1)
        # Short replies say little of how fast a model writes, and nor do replies that are all of one length.
        trust = usual_tokens / (usual_tokens + _TELLING_TOKENS)
        own = self.usual_seconds / (usual_tokens + _STARTING_TOKENS)
        guess = min(trust * own + (1 - trust) * _SECONDS_A_TOKEN, most)
        weight = (_SCATTER * self.usual_seconds / guess) ** 2 if guess > 0 else 1
        spread = [count - usual_tokens for count in tokens]
        slope = (sum(map(mul, spread, seconds)) + weight * guess) / (sum(map(mul, spread, spread)) + weight)
        self._a_token = min(max(slope, 0), most)
        self._fixed = self.usual_seconds - self._a_token * usual_tokens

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
