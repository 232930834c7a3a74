"""Faults that lie in wait for a model call, a search, a parser or an activity."""

import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from tests.support.loopback import Response


class Hit(NamedTuple):
    at: float
    kind: str
    detail: str


class Tally:
    """What was drawn, and what it hit."""

    def __init__(self, log):
        self.drawn, self.hit, self.by_run, self._log = Counter(), Counter(), defaultdict(list), log

    def record(self, kind, detail, runs, *, again=False):
        """A fault counts once, however often it strikes."""
        self.hit[kind] += not again
        for run in runs:
            self.by_run[run].append(Hit(time.time(), kind, detail))
        self.note(kind, detail, *runs)

    def note(self, *words):
        print(time.strftime("%H:%M:%S"), *words, sep="\t", file=self._log, flush=True)


@dataclass
class Trap:
    kind: str
    place: str
    effect: object
    times: int = 1  # That it strikes its first victim: one prompt, or one activity of one run.
    seconds: float = 0  # After its first strike, in which it strikes all comers.
    victim: object = None
    sprung_at: float = 0

    def catches(self, victim):
        is_raging = time.monotonic() < self.sprung_at + self.seconds
        return self.victim is None or is_raging or (self.times > 0 and victim == self.victim)


class Traps:
    def __init__(self, tally):
        self._tally, self._armed, self._lock = tally, defaultdict(list), threading.Lock()
        self.reached, self.struck = set(), set()  # Activities.
        self.steps = Counter()  # Under way, by the worker's pid.
        self.steps_begun = 0
        self.capped = set()  # The runs whose cap has refused a call.

    def arm(self, trap):
        with self._lock:
            self._armed[trap.place].append(trap)

    def disarm(self, kinds):
        with self._lock:
            for traps in self._armed.values():
                traps[:] = [trap for trap in traps if trap.kind not in kinds]

    def spring(self, place, run, victim, detail=""):
        """The effect of the oldest trap that catches the victim, if any does."""
        with self._lock:
            if not (trap := next((one for one in self._armed[place] if one.catches(victim)), None)):
                return None
            self._tally.record(trap.kind, f"{place} {detail}".strip(), [run], again=trap.victim is not None)
            if trap.victim is None:
                trap.victim, trap.sprung_at = victim, time.monotonic()
            trap.times -= 1
            return trap.effect

    def answer_worker(self, request):
        """For `worker.py` beside this file, which asks at each activity and each page to be parsed."""
        name, moment, run, pid = (request.query.get(key, "") for key in ("name", "moment", "run", "pid"))
        effect = None if moment == "failed" else self.spring(f"{moment} {name}", run, run)
        if name != "parser":
            with self._lock:
                self.reached.add(name)
                self.capped.update([run] if request.query.get("error") == "BudgetSpent" else [])
                self.steps_begun += moment == "before"
                self.struck.update([name] if effect else [])
                self.steps[int(pid)] += (not effect) if moment == "before" else -1
        return Response(effect or {})
