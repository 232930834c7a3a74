"""Traces and metrics of a worker. Each is off, and loads nothing, unless it is configured."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from longdive.adapters.telemetry.stretches import Stretches
from longdive.adapters.telemetry.targets import Target, trace_targets
from longdive.core.config import Config
from longdive.core.errors import UsageError
from longdive.core.llm.types import ModelReply, ModelRequest, Stage
from longdive.core.runs import RunRecord

if TYPE_CHECKING:
    from longdive.adapters.telemetry.metrics import Metrics
    from longdive.adapters.telemetry.traces import Traces


def usable_targets(config: Config) -> list[Target]:
    """Where traces go, with the libraries for that loaded."""
    if targets := trace_targets(config.environment):
        try:
            import_module("longdive.adapters.telemetry.traces")
        except ImportError:
            raise UsageError(
                f"{targets[0].variable} turns tracing on: install Longdive with the extra `tracing`, "
                "or set OTEL_SDK_DISABLED=true."
            ) from None
    return targets


class Telemetry:
    """Safe in any thread. Times are seconds since the epoch."""

    def __init__(self, config: Config, stretches: Stretches) -> None:
        self.metrics: Metrics | None = None  # Set by the worker that serves them.
        self.traces: Traces | None = None
        if targets := usable_targets(config):
            from longdive.adapters.telemetry import traces

            self.traces = traces.Traces(config, targets, stretches)

    @contextmanager
    def activity(self, run: RunRecord, workflow_id: str, workflow_name: str, name: str) -> Iterator[None]:
        if self.traces:
            with self.traces.activity(run, workflow_id, workflow_name, name):
                yield
        else:
            yield

    def model_call(
        self, run: RunRecord, stage: Stage, request: ModelRequest, began: float, outcome: ModelReply | str
    ) -> None:
        """Within an activity. `outcome` is the reply, or how the attempt ended without one."""
        if self.traces:
            self.traces.model_call(run, stage, request, began, outcome)
        if self.metrics:
            self.metrics.model_call(stage, request.model, began, outcome)

    def child_ended(self, run: RunRecord, workflow_id: str, name: str, began: float, ended: float) -> None:
        if self.traces:
            self.traces.child(run, workflow_id, name, began, ended)

    def run_ended(self, run: RunRecord) -> None:
        if self.traces:
            self.traces.run(run)
        if self.metrics:
            self.metrics.run(run)

    def close(self) -> None:
        """Sends what is left."""
        if self.traces:
            self.traces.close()
