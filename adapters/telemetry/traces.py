"""OpenTelemetry spans: run, child workflow, activity, model call.

Each stretch of a run's work is a trace, linked to the one before. The ids of a trace and of its workflows' spans are
hashes of their names, so any worker can add to it with no context handed to it.
"""

import hashlib
import json
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.metadata import version
from typing import NamedTuple

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision

from longdive.adapters.telemetry.exporters import exporter_for
from longdive.adapters.telemetry.stretches import Ending, Stretch, Stretches
from longdive.adapters.telemetry.targets import Target, pairs
from longdive.core.config import Config
from longdive.core.errors import LongdiveError
from longdive.core.llm.types import ModelReply, ModelRequest, Stage
from longdive.core.runs import RunRecord

Attributes = Mapping[str, str | int | float | None]

_SWEEP_SECONDS = 5
_chosen: ContextVar[tuple[int, int] | None] = ContextVar("chosen_ids", default=None)
_activity: ContextVar[trace.Span] = ContextVar("activity_span")


class _Ids(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        return ids[0] if (ids := _chosen.get()) else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return ids[1] if (ids := _chosen.get()) else super().generate_span_id()


class _Open(NamedTuple):
    """A stretch that this worker has added spans to, whose parents are yet to be sent."""

    stretch: Stretch
    children: dict[str, tuple[str, float]]  # By workflow id: its name, and when it was first seen here.


class Traces:
    """Has a provider of its own, and leaves alone that of a program which uses Longdive."""

    def __init__(self, config: Config, targets: Sequence[Target], stretches: Stretches) -> None:
        self._config, self._stretches = config, stretches
        self._open: dict[tuple[str, int], _Open] = {}
        self._noting, self._closed = threading.Lock(), threading.Event()
        about = {"service.name": "longdive", "service.version": version("longdive")}
        about |= pairs(config.environment.get("OTEL_RESOURCE_ATTRIBUTES", ""))
        about["service.name"] = config.environment.get("OTEL_SERVICE_NAME") or about["service.name"]
        self._provider = TracerProvider(resource=Resource.create(about), id_generator=_Ids())
        for target in targets:
            self._provider.add_span_processor(BatchSpanProcessor(exporter_for(target)))
        self._tracer = self._provider.get_tracer("longdive")
        self._sweeper = threading.Thread(target=self._keep_sweeping, name="traces", daemon=True)
        self._sweeper.start()

    def run(self, run: RunRecord) -> None:
        self._enter(run, run.id, "")
        self._sweep()

    def child(self, run: RunRecord, workflow_id: str, name: str, began: float, ended: float) -> None:
        stretch = self._enter(run, workflow_id, name)
        self._send_child(run, stretch, workflow_id, name, began, ended)

    @contextmanager
    def activity(self, run: RunRecord, workflow_id: str, workflow_name: str, name: str) -> Iterator[None]:
        stretch = self._enter(run, workflow_id, workflow_name)
        span = self._start(run, name, self._within(run, stretch, workflow_id), time.time(), {})
        token = _activity.set(span)
        try:
            yield
        except Exception as error:  # Its message may quote a page or a prompt.
            span.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise
        finally:
            _activity.reset(token)
            span.end()

    def model_call(
        self, run: RunRecord, stage: Stage, request: ModelRequest, began: float, outcome: ModelReply | str
    ) -> None:
        provider, _, model = request.model.partition(":")
        attributes: Attributes = {
            "langsmith.span.kind": "llm",
            "longdive.stage": stage,
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": provider,
            "gen_ai.system": provider,
            "gen_ai.request.model": model,
            "gen_ai.request.max_tokens": request.max_output_tokens,
            **self._texts(run, _messages("prompt", system=request.system, user=request.prompt)),
            **({"error.type": outcome} if isinstance(outcome, str) else self._replied(run, outcome)),
        }
        context = trace.set_span_in_context(_activity.get(), Context())
        span = self._start(run, f"chat {model}", context, began, attributes, trace.SpanKind.CLIENT)
        if isinstance(outcome, str):
            span.set_status(trace.StatusCode.ERROR, outcome)
        span.end()

    def close(self) -> None:
        self._closed.set()
        self._sweeper.join()
        self._sweep(leaving=True)
        self._provider.shutdown()

    def _enter(self, run: RunRecord, workflow_id: str, name: str) -> Stretch:
        stretch = self._stretches.current(run)
        with self._noting:
            children = self._open.setdefault((run.id, stretch.number), _Open(stretch, {})).children
            if "/" in workflow_id:
                children[workflow_id] = name, children.get(workflow_id, (name, time.time()))[1]
            while "/" in (workflow_id := workflow_id.rpartition("/")[0]):
                children.setdefault(workflow_id, (workflow_id.rpartition("/")[2], time.time()))
        return stretch

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(_SWEEP_SECONDS):
            self._sweep()

    def _sweep(self, *, leaving: bool = False) -> None:
        """Sends the workflows' spans of each stretch that is over."""
        for key, (stretch, _) in self._open.copy().items():
            try:
                if not (ending := self._stretches.ending(key[0], stretch, leaving=leaving)):
                    continue
            except (
                LongdiveError
            ):  # The run is deleted, or the store unavailable: its next step enters it again.
                ending = None
            with self._noting:
                over = self._open.pop(key, None)
            if ending and over:
                with suppress(LongdiveError):
                    self._send_root(stretch, ending)
                    for workflow_id, (name, began) in over.children.items():
                        self._send_child(ending.run, stretch, workflow_id, name, began, ending.at)

    def _send_root(self, stretch: Stretch, ending: Ending) -> None:
        if not self._stretches.claim((run := ending.run).id, stretch, run.id):
            return
        attributes: Attributes = {
            "longdive.mode": run.mode,
            "longdive.status": run.status,
            "longdive.stretch": stretch.number,
            # Not under `gen_ai`, where a backend would add them to those of the calls.
            **{f"longdive.usage.{name}": value for name, value in ending.usage},
            **self._texts(run, {"input.value": run.question, "output.value": ending.report}),
        }
        span = self._workflow(run, stretch, run.id, f"longdive {run.mode}", stretch.began, attributes)
        if stretch.number > 1:
            span.add_link(trace.SpanContext(*_ids(run, stretch.number - 1, run.id), is_remote=True))
        if run.status == "failed":
            span.set_status(trace.StatusCode.ERROR)
        span.end(_nanoseconds(ending.at))

    def _send_child(
        self, run: RunRecord, stretch: Stretch, workflow_id: str, name: str, began: float, ended: float
    ) -> None:
        if self._stretches.claim(run.id, stretch, workflow_id):
            began = max(began, stretch.began)
            self._workflow(run, stretch, workflow_id, name, began, {}).end(_nanoseconds(max(began, ended)))

    def _replied(self, run: RunRecord, reply: ModelReply) -> Attributes:
        tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        tokens["total_tokens"] = sum(tokens.values())
        cost = {} if reply.cost_usd is None else {"total_cost": reply.cost_usd}
        return {
            **{f"gen_ai.usage.{name}": count for name, count in tokens.items()},
            "gen_ai.usage.cache_read.input_tokens": reply.cached_tokens,
            "gen_ai.usage.cost": reply.cost_usd,
            "langsmith.usage_metadata": json.dumps({**tokens, **cost}),
            "longdive.stop": reply.stop,
            **self._texts(run, _messages("completion", assistant=reply.text)),
        }

    def _texts(self, run: RunRecord, texts: Mapping[str, str]) -> dict[str, str]:
        wanted = self._config.deployment.trace_prompts and not run.private
        return {name: self._config.redact(text) for name, text in texts.items() if wanted}

    def _workflow(
        self,
        run: RunRecord,
        stretch: Stretch,
        workflow_id: str,
        name: str,
        began: float,
        attributes: Attributes,
    ) -> trace.Span:
        parent_id = workflow_id.rpartition("/")[0]
        parent = self._within(run, stretch, parent_id) if parent_id else Context()
        token = _chosen.set(_ids(run, stretch.number, workflow_id))
        try:
            return self._start(run, name, parent, began, {"longdive.workflow_id": workflow_id, **attributes})
        finally:
            _chosen.reset(token)

    def _within(self, run: RunRecord, stretch: Stretch, workflow_id: str) -> Context:
        """Every worker's sampler decides alike, since it goes by the trace's id."""
        trace_id, span_id = _ids(run, stretch.number, workflow_id)
        decision = self._provider.sampler.should_sample(Context(), trace_id, "").decision
        sampled = int(decision is Decision.RECORD_AND_SAMPLE)
        parent = trace.SpanContext(trace_id, span_id, is_remote=True, trace_flags=trace.TraceFlags(sampled))
        return trace.set_span_in_context(trace.NonRecordingSpan(parent), Context())

    def _start(
        self,
        run: RunRecord,
        name: str,
        parent: Context,
        began: float,
        attributes: Attributes,
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
    ) -> trace.Span:
        every: Attributes = {
            "longdive.run_id": run.id,
            "langsmith.metadata.thread_id": run.id,
            "langsmith.span.kind": "chain",
            **attributes,
        }
        known = {key: value for key, value in every.items() if value is not None}
        return self._tracer.start_span(name, parent, kind, known, start_time=_nanoseconds(began))


def _ids(run: RunRecord, stretch: int, workflow_id: str) -> tuple[int, int]:
    """Of the trace and the span. The time keeps apart two runs that had the same id."""

    def hashed(name: str, size: int) -> int:
        return int.from_bytes(hashlib.sha256(f"{run.created_at.isoformat()} {name}".encode()).digest()[:size])

    return hashed(f"{run.id} {stretch}", 16), hashed(f"span {stretch} {workflow_id}", 8)


def _messages(side: str, **by_role: str) -> dict[str, str]:
    return {
        f"gen_ai.{side}.{index}.{name}": value
        for index, (role, text) in enumerate(by_role.items())
        for name, value in (("role", role), ("content", text))
    }


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
