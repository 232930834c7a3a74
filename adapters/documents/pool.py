"""A few long-lived child processes that do the parsing, each held to limits on time and memory."""

import atexit
import json
import math
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, cast

import psutil

from longdive.adapters.documents import frames
from longdive.core.errors import ParserStopped, StepFailed, TransientError
from longdive.core.text.sanitize import cause_of, one_line

CORES = min(4, os.cpu_count() or 1)
_TICK_SECONDS = 0.05
_START_SECONDS = 120
_IDLE_SECONDS = 300
_SPARE_SECONDS = 10  # All children but the oldest wait only this long for a file.
_WALL_TIMES = 10  # A parser that waits uses no CPU, and on a busy machine a sound one gets little.
_SLOW_SECONDS = 2.0  # Of CPU. When every child has spent this long on its file, the next file gets a new one.
_BACKLOG_SECONDS = 2.0
_NEWS_SECONDS = 2.0
_KEPT_MEGABYTES = 500  # A child that is larger after a file is replaced.
# What Python and its libraries need in order to start. No key is among them.
_VARIABLES = (
    *("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
    *("SYSTEMROOT", "TEMP", "TMP", "USERPROFILE", "APPDATA"),
)
# A parser that is stuck in C cannot notice that its parent was killed, so this program does. Each line names the
# children that there are now, and the pipe ends with the parent, however that ends.
_GUARD = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
line = ""
for line in sys.stdin: pass
for pid in line.split():
    try: os.kill(int(pid), 9)
    except OSError: pass
"""


@dataclass(frozen=True)
class ParseLimits:
    """Seconds are of CPU time, so that a busy machine or a laptop's sleep fails no file."""

    seconds: float  # Until the end, or the first slow step.
    megabytes: float
    remedy: str = ""
    step_seconds: float = 300  # For each slow step, such as a page of OCR.
    max_steps: float = math.inf  # The parser leaves further ones undone, and says so.
    children: int = max(2, CORES)  # The pool grows no larger for the sake of such a file.


@dataclass
class Job:
    task: str
    arguments: Mapping[str, object]
    data: bytes
    limits: ParseLimits
    finish: Callable[[list[bytes]], Any]  # Makes the result of the reply's parts.
    progress: Callable[[str], None]
    # It is never marked as running, so that cancelling it also stops a parser that has begun.
    result: "Future[Any]" = field(default_factory=Future)
    queued_at: float = field(default_factory=time.monotonic)

    def fail(self, error: BaseException) -> None:
        with suppress(InvalidStateError):
            self.result.set_exception(error)


class _Child:
    def __init__(self) -> None:
        self.process = _python("-P", "-m", f"{__package__}.child", stdout=subprocess.PIPE)
        self._requests = cast("IO[bytes]", self.process.stdin)
        self._replies = cast("IO[bytes]", self.process.stdout)
        self.job: Job | None = None
        self.is_slow = False
        self.is_spent = False
        self.is_dismissed = False
        self._stopped_for = ""
        self._has_started, self._ticks = False, 0

    def await_start(self) -> None:
        line = next((line for line in self._replies if line.startswith(frames.READY)), None)
        if line is None:
            raise EOFError
        # On Windows, the process that was started only launches the interpreter.
        self._usage = psutil.Process(int(line.removeprefix(frames.READY)))
        self._has_started = True

    def check_start(self) -> None:
        """At each tick. Files would wait for ever behind a child that hangs as it starts."""
        if not self._has_started:
            self._ticks += 1
            if self._ticks * _TICK_SECONDS > _START_SECONDS:
                self._stop("")

    def take(self, job: Job) -> None:
        self._began_at = self._step_at = self._cpu_seconds()
        self.job, self._ticks, self._allowed = job, 0, job.limits.seconds

    def ask(self, job: Job) -> list[bytes]:
        parts, told_at, room = list[bytes](), -math.inf, 200_000_000 + 10 * len(job.data)
        try:
            frames.send(self._requests, frames.PART, job.data)
            task = [job.task, job.arguments, job.limits.max_steps, job.limits.remedy]
            frames.send(self._requests, frames.TASK, json.dumps(task).encode())
            while (frame := frames.receive(self._replies, room))[0] in (frames.PART, frames.NEWS):
                kind, body = frame
                room -= len(body)
                if kind == frames.PART:
                    parts.append(body)
                    continue
                self._step_at, self._ticks = self._cpu_seconds(), 0
                self._allowed = max(job.limits.seconds, job.limits.step_seconds)
                if time.monotonic() > told_at + _NEWS_SECONDS:
                    told_at = time.monotonic()
                    with suppress(Exception):  # The file is worth more than the news of it.
                        job.progress(one_line(body.decode(errors="replace"), 200))
            self.is_spent |= self._usage.memory_info().rss > _KEPT_MEGABYTES * 1e6
        except frames.TooLong:
            self.is_spent = True
            raise ParserStopped(f"it unpacks to too much text{job.limits.remedy}") from None
        except (EOFError, OSError, psutil.Error):
            self.is_spent = True
            raise ParserStopped(self._stopped_for or "it crashed its parser") from None
        if frame[0] != frames.END:
            raise StepFailed(one_line(frame[1].decode(errors="replace"), 1000))
        return parts

    def check(self, job: Job) -> None:
        """At each tick. Ticks are counted, since a clock would run on while the process is suspended."""
        limits, cpu = job.limits, self._cpu_seconds()
        self._ticks += 1
        waited = self._ticks * _TICK_SECONDS
        self.is_slow |= max(cpu - self._began_at, waited / 3) > _SLOW_SECONDS
        if job.result.cancelled():
            self._stop("")
        elif self._usage.memory_info().rss > limits.megabytes * 1e6:
            self._stop(f"reading it needs more than {limits.megabytes:,.0f} MB of memory{limits.remedy}")
        elif max(cpu - self._step_at, waited / _WALL_TIMES) > self._allowed:
            self._stop(f"its parser was stopped after {self._allowed:,.0f} s{limits.remedy}")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in self._requests, self._replies:
            with suppress(OSError):
                stream.close()

    def _stop(self, reason: str) -> None:
        self._stopped_for, self.is_spent = self._stopped_for or reason, True
        self.process.kill()

    def _cpu_seconds(self) -> float:
        used = self._usage.cpu_times()
        return used.user + used.system


class Pool:
    """Safe in any thread. A child takes a second to load its readers, so one is added only when files wait."""

    def __init__(self) -> None:
        self._queue: deque[Job] = deque()
        self._children: list[_Child] = []
        self._changed = threading.Condition()
        self._guard: subprocess.Popen[bytes] | None = None
        self._is_watching = self._is_closed = False
        self._owner = os.getpid()
        atexit.register(self._close)

    def submit(self, job: Job) -> "Future[Any]":
        with self._changed:
            self._queue.append(job)
            self._changed.notify_all()
            if not self._is_watching:
                self._is_watching = True
                threading.Thread(target=self._watch, name="parsers", daemon=True).start()
        return job.result

    def dismiss_idle(self) -> None:
        """Frees their memory now. A later file gets a new child."""
        with self._changed:
            for child in self._children:
                child.is_dismissed = not (child.job or self._queue)
            self._changed.notify_all()

    def _watch(self) -> None:
        while True:
            with self._changed:
                if self._is_closed or not (self._queue or any(child.job for child in self._children)):
                    self._is_watching = False
                    return
                for child in self._children:
                    with suppress(psutil.Error):  # It has just died, which its own thread finds out.
                        if child.job:
                            child.check(child.job)
                        else:
                            child.check_start()
                if self._needs_a_child():
                    self._add_child()
            time.sleep(_TICK_SECONDS)

    def _needs_a_child(self) -> bool:
        children = self._children
        # A child with no job is starting, or about to take the next.
        if not self._queue or not all(child.job for child in children):
            return False
        if all(child.is_slow for child in children):
            return any(len(children) < job.limits.children for job in self._queue)
        return len(children) < CORES and time.monotonic() > self._queue[0].queued_at + _BACKLOG_SECONDS

    def _add_child(self) -> None:
        try:
            self._children.append(child := _Child())
        except OSError as error:
            self._could_not_start(cause_of(error))
        else:
            self._tell_guard()
            threading.Thread(target=self._serve, args=[child], name="parser", daemon=True).start()

    def _serve(self, child: _Child) -> None:
        failed = True
        try:
            with suppress(EOFError, psutil.Error):
                child.await_start()
                failed = False
                while self._do_next(child):
                    pass
        finally:
            with self._changed:
                self._children.remove(child)
                self._tell_guard()
                if failed:
                    self._could_not_start("it hung" if child.is_spent else "it ended at once")
            child.close()

    def _do_next(self, child: _Child) -> bool:
        """Whether the child can go on."""
        with self._changed:
            seconds = _IDLE_SECONDS if child is self._children[0] else _SPARE_SECONDS
            self._changed.wait_for(lambda: self._queue or child.is_dismissed, seconds)
            # One that was killed while idle must not blame the next file.
            if not self._queue or child.process.poll() is not None:
                return False
            child.is_dismissed = False
            if (job := self._queue[0]).result.cancelled():
                self._queue.popleft()
                return True
            child.take(job)
            self._queue.popleft()
        try:
            try:
                parts = child.ask(job)
            finally:
                with self._changed:
                    child.job, child.is_slow = None, False
            job.result.set_result(job.finish(parts))
        except ValueError:
            job.fail(ParserStopped("its parser gave a reply that makes no sense"))
            return False
        except Exception as error:
            job.fail(error)
        return not child.is_spent

    def _could_not_start(self, cause: str) -> None:
        """It is no fault of the files, so none is recorded as unreadable."""
        while self._queue and not self._children:
            self._queue.popleft().fail(TransientError(f"Cannot start a process to read documents: {cause}."))

    def _tell_guard(self) -> None:
        with suppress(OSError):
            if not self._is_closed and (not self._guard or self._guard.poll() is not None):
                self._guard = _python(
                    "-I", "-S", "-c", _GUARD, stdout=subprocess.DEVNULL, start_new_session=True
                )
            if self._guard and (pipe := self._guard.stdin):
                pids = " ".join(str(child.process.pid) for child in self._children)
                os.write(pipe.fileno(), f"{pids}\n".encode())

    def _close(self) -> None:
        if os.getpid() != self._owner:  # A fork has a pool of its own.
            return
        with self._changed:
            self._is_closed = True
            for process in [*(child.process for child in self._children), *filter(None, [self._guard])]:
                process.kill()
                process.wait()


def _python(*arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Not `multiprocessing`, which would run the user's script again, and unpickle the replies."""
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
        **options,
    )
