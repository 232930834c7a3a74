"""How often and how soon a prompt or a paid search that has failed is sent again.

Temporal retries; this decides what each retry may send. It goes by the ledger alone, so that all workers count as
one, and only by what happened since the run last went on after a wait.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile

from longdive.activities.llm.attempts import attempt_call, pay_for
from longdive.activities.runtime.context import RunContext
from longdive.core.errors import (
    CallLost,
    CallTimedOut,
    FallbackDue,
    ImageRefused,
    StepFailed,
    TransientError,
    UserActionRequired,
)
from longdive.core.llm.types import FALLBACK, ModelReply, ModelRequest, Stage
from longdive.store.ledger import Attempt, TriedMeanwhile

_PAUSES_SECONDS = (0, 5, 30, 120)  # After each send but the last.
_SENDS = len(_PAUSES_SECONDS) + 1
_TIMEOUTS = 3
_SENDS_FOR_FALLBACK = 2
_SENDS_BEFORE_PROBE = 2
_PROBE = "probe/"
_LONGEST_PROBE_PAUSE_SECONDS, _PROBE_TIMEOUT_SECONDS = 15, 120
_FAILING_TEXTS = 3  # When more fail with none read between them, the fault is not theirs.
_RECENT_ATTEMPTS = 500


def call_with_budget(
    ctx: RunContext, key: str, stage: Stage, request: ModelRequest, *, use_reserve: bool
) -> ModelReply:
    ctx.service = request.model
    while True:
        history = _History(ctx, key)
        _stop_if_hopeless(ctx, history, stage, request)
        errors = [
            one for one in history.to(request.model) if one.failure and one.state in ("lost", "errored")
        ]
        if len(errors) >= _SENDS_BEFORE_PROBE:
            _require_an_answer(ctx, history, errors[-1], stage, request, use_reserve)
        try:
            return attempt_call(ctx, key, stage, request, use_reserve, history.ended)
        except TriedMeanwhile:
            continue
        except TransientError as error:
            if isinstance(error, CallTimedOut):
                ctx.refresh()
                ctx.seconds_left(use_reserve=use_reserve, margin=1.5)  # The run's clock moves once a second.
            history = _History(ctx, key)
            _stop_if_hopeless(ctx, history, stage, request)
            _space_out(ctx, history, error, use_reserve)
            raise


def search_with_budget(
    ctx: RunContext, attempt: Attempt, query: str, call: Callable[[], ModelReply]
) -> ModelReply:
    """For research that a provider bills by rules of its own. `attempt` is the worst case; `call` states the cost."""
    while True:
        history = _History(ctx, attempt.key)
        # No probe is free here, so only what may have been billed is counted.
        if len(lost := [one for one in history.failed if one.state != "errored"]) >= _SENDS:
            message = f"A search was sent {len(lost)} times and got no whole reply. {_last_failure(lost)}"
            later = [one for one in history.of_run if one.number > lost[0].number]
            if any(one.model == attempt.model and one.state == "answered" for one in later):
                raise StepFailed(message)
            raise UserActionRequired(message, need="outage")
        try:
            return pay_for(ctx, attempt, query, call, False, history.ended)
        except TriedMeanwhile:
            continue
        except CallLost as error:
            _space_out(ctx, _History(ctx, attempt.key), error, False)
            raise


class _History:
    """The attempts under one key and, once there are some, the run's latest. Each list has the oldest first."""

    def __init__(self, ctx: RunContext, key: str) -> None:
        ended = [one for one in ctx.store.ledger.attempts(ctx.run_id, key) if one.state != "open"]
        resumes = ctx.store.events.after(ctx.run_id, kinds=["resumed"]) if ended else []
        self.since = max((event.at.timestamp() for event in resumes if event.at), default=0.0)
        self.of_run = ctx.store.ledger.latest(ctx.run_id, _RECENT_ATTEMPTS)[::-1] if ended else []
        self.key, self.ended = key, len(ended)
        self.own = [one for one in ended if one.started_at > self.since]
        self.failed_earlier = sum(one.has_failed for one in ended if one.started_at <= self.since)
        down = {one.model: one.number for one in self.of_run if one.key.startswith(_PROBE) and one.failure}
        # An error that cost nothing is not held against the prompt if a probe then failed too.
        self.failed = [
            one
            for one in self.own
            if one.has_failed and (one.state != "errored" or one.number > down.get(one.model, 0))
        ]

    def to(self, model: str) -> list[Attempt]:
        return [one for one in self.own if one.model == model]


def _stop_if_hopeless(ctx: RunContext, history: _History, stage: Stage, request: ModelRequest) -> None:
    failed, fallback = history.failed, ctx.run.setup.models.get(FALLBACK, request.model)
    if len(failed) < _SENDS:
        tried = history.to(fallback)
        is_owed = len(tried) < _SENDS_FOR_FALLBACK and all(one.has_failed for one in tried)
        if fallback != request.model and is_owed and len(failed) >= _SENDS - _SENDS_FOR_FALLBACK:
            raise FallbackDue(_last_failure(failed))
        if sum(one.state == "timed_out" for one in history.to(request.model)) < _TIMEOUTS:
            return
    message = f"A prompt was sent {len(failed)} times and got no whole reply. {_last_failure(failed)}"
    if request.image:  # The run can do without it.
        raise ImageRefused(message, model=request.model)
    if stage == "summarization" and _is_fault_of_text(history):
        if history.failed_earlier >= _TIMEOUTS:  # Waiting for the user has not helped.
            raise StepFailed(f"The model answers other prompts, but not this one. {message}")
        message += " Other texts are being read, so if this one fails again the run goes on without it."
    if failed[-1].state != "timed_out":
        message += " If a gateway cuts long calls, raise its time limit; or choose another --model."
    raise UserActionRequired(message, need="outage")


def _is_fault_of_text(history: _History) -> bool:
    """A provider that fails on one text alone is not down, and that text must not hold the run up for good."""
    if not history.failed[-1].failure:
        return False
    if history.failed_earlier >= _SENDS and history.failed[-1].state != "timed_out":
        return True
    reads = [one for one in history.of_run if one.stage == "summarization" and not one.key.startswith(_PROBE)]
    unanswered = list(takewhile(lambda one: one.state != "answered", reversed(reads)))
    failing = {one.key for one in unanswered if one.has_failed}
    return len(unanswered) < len(reads) and len(failing) <= _FAILING_TEXTS


def _require_an_answer(
    ctx: RunContext, history: _History, last: Attempt, stage: Stage, request: ModelRequest, use_reserve: bool
) -> None:
    """Raises unless the model has answered something since this failure. The run's steps share their probes."""
    recent = [one for one in history.of_run if one.model == request.model and one.started_at > history.since]
    if any(one.state == "answered" and one.number > last.number for one in recent):
        return
    unanswered = list(takewhile(lambda one: one.state != "answered", reversed(recent)))
    probes = [one for one in unanswered if one.key.startswith(_PROBE)]
    if probes and (probes[0].state == "open" or probes[0].failure):
        now = time.time()
        ended_at = probes[0].ended_at or now + 1
        pause = min((ended_at - probes[-1].started_at) / 2, _LONGEST_PROBE_PAUSE_SECONDS)
        if (wait := ended_at + pause * bool(probes[0].failure) - now) > 0:
            raise TransientError(probes[0].failure or last.failure, retry_after_seconds=wait)
    probe = ModelRequest(
        model=request.model,
        system="This is a test of the connection.",
        prompt="Reply with OK.",
        max_output_tokens=16,
        timeout_seconds=min(request.timeout_seconds, _PROBE_TIMEOUT_SECONDS),
        extra_body=request.extra_body,
    )
    with suppress(StepFailed):  # A server that objects to it is up.
        attempt_call(ctx, f"{_PROBE}{history.of_run[-1].number}/{request.model}", stage, probe, use_reserve)


def _space_out(ctx: RunContext, history: _History, error: TransientError, use_reserve: bool) -> None:
    """The sends outlast a bad minute or two, within half of `outage_minutes`. A timeout has been its own pause."""
    if history.failed and history.failed[-1] == history.own[-1] and not isinstance(error, CallTimedOut):
        pause = (*_PAUSES_SECONDS, 0)[min(len(history.failed), _SENDS) - 1]
        scaled = pause * min(1, ctx.settings.outage_minutes * 30 / sum(_PAUSES_SECONDS))
        wait = min(scaled, ctx.seconds_left(use_reserve=use_reserve) / 3)
        error.retry_after_seconds = max(error.retry_after_seconds or 0, wait) or None


def _last_failure(failed: Sequence[Attempt]) -> str:
    return next((one.failure for one in reversed(failed) if one.failure), "Each was broken off by a worker.")
