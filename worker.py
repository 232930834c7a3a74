"""Wires workflows and activities to a task queue. `python worker.py` serves the queue `longdive`."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from importlib.metadata import version

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from longdive.activities.lifecycle import show_as_cancelled
from longdive.activities.refresh.schedule import Scheduler
from longdive.activities.registry import ACTIVITIES
from longdive.activities.runtime.context import Services
from longdive.activities.runtime.jobs import Jobs
from longdive.activities.runtime.lease import Lease
from longdive.activities.runtime.restarts import carry_over_queue, watch_queue
from longdive.adapters.ctrl_c import stop_on_signal
from longdive.adapters.logs import stderr_handler, worker_handler
from longdive.adapters.temporal.binary import Notify, say_nothing
from longdive.adapters.temporal.connection import connect
from longdive.adapters.temporal.encryption import load_codec, with_codec
from longdive.adapters.temporal.server import local_folders, start_server
from longdive.adapters.temporal.start import register_search_attributes
from longdive.core.config import Config, load_config
from longdive.core.control import SHARED_QUEUE
from longdive.core.errors import LongdiveError, UsageError
from longdive.core.suspension import suspend_between_writes
from longdive.store import Store
from longdive.workflows.base.telemetry import Observer
from longdive.workflows.check import Check
from longdive.workflows.evaluation import Evaluation
from longdive.workflows.follow_up import FollowUp
from longdive.workflows.investigation import Investigation
from longdive.workflows.refresh import Refresh, ScheduledRefresh
from longdive.workflows.research import Research
from longdive.workflows.researcher import Researcher
from longdive.workflows.revise import Revise
from longdive.workflows.solve import Solve
from longdive.workflows.solve_steps import SolveSteps
from longdive.workflows.table import Table
from longdive.workflows.table_row import TableRow

WORKFLOWS: list[type] = [
    Research,
    Researcher,
    Table,
    TableRow,
    Solve,
    Investigation,
    SolveSteps,
    FollowUp,
    Revise,
    Refresh,
    ScheduledRefresh,
    Check,
    Evaluation,
]

# Not under "longdive", whose records belong to runs.
_log = logging.getLogger("longdive-worker")
_log.addHandler(logging.NullHandler())
# The sandbox would import the workflows again for each instance. They keep no state in their modules, and the
# tests replay them under its full restrictions.
_RUNNER = SandboxedWorkflowRunner(
    SandboxRestrictions.default.with_passthrough_modules("pydantic", "longdive")
)


@dataclass
class WorkerHandle:
    """A running worker."""

    services: Services
    drain_seconds: float | None = (
        0.0  # How long calls in flight may go on once it stops. None: until they end.
    )


@asynccontextmanager
async def run_worker(
    config: Config,
    store: Store,
    client: Client,
    task_queue: str,
    notify: Callable[[str], None] = _log.warning,
) -> AsyncIterator[WorkerHandle]:
    """Serves a task queue for as long as the block runs. `notify` is told when the store cannot be written."""
    handle = WorkerHandle(services := Services(config, store))
    telemetry, limit = services.telemetry, config.deployment.max_activities
    jobs, logs, observer = (
        Jobs(services),
        worker_handler(config, services.worker_id),
        Observer(services),
    )
    if task_queue == SHARED_QUEUE:
        handle.drain_seconds = config.deployment.drain_seconds
        client = await _measured(client, services)
    # These timeouts are what bring a dead worker's tasks back within seconds.
    worker = Worker(
        client,
        task_queue=task_queue,
        workflows=WORKFLOWS,
        activities=[
            *jobs.definitions(ACTIVITIES),
            Scheduler(store, config.heartbeat_seconds).start_refresh,
            show_as_cancelled,
        ],
        workflow_runner=_RUNNER,
        # Left open, one that raises or does not replay would try that for ever. Failed, it starts again from the store.
        workflow_failure_exception_types=[Exception],
        build_id=version("longdive"),  # Unset, the SDK hashes every loaded module.
        max_concurrent_activities=limit,
        interceptors=[observer] if telemetry.traces or telemetry.metrics else [],
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=config.heartbeat_seconds / 3),
        max_heartbeat_throttle_interval=timedelta(seconds=config.heartbeat_seconds / 3),
        graceful_shutdown_timeout=timedelta(days=30),  # `jobs.drain` decides.
    )
    await (lease := Lease(services, task_queue, notify)).take()
    services.log.logger.setLevel(logging.DEBUG)
    # Or every step would land in the log of a program that uses Client.
    services.log.logger.propagate = False
    services.log.logger.addHandler(logs)
    looking = asyncio.create_task(_look_after(services, jobs, notify))
    try:
        await carry_over_queue(client, store, task_queue, config.heartbeat_seconds)
        async with worker:
            watching = asyncio.create_task(watch_queue(client, store, task_queue, config.heartbeat_seconds))
            try:
                yield handle
            finally:
                watching.cancel()
                draining = asyncio.create_task(jobs.drain(handle.drain_seconds))
        await draining
    finally:
        looking.cancel()
        jobs.cancel(jobs.run_ids)
        await jobs.aclose()
        await services.aclose()
        await asyncio.to_thread(observer.close)
        await asyncio.to_thread(telemetry.close)
        services.log.logger.removeHandler(logs)
        await lease.give_up()


async def _connect(
    config: Config, store: Store, *, notify: Notify = say_nothing, metrics: bool = False
) -> Client:
    client = await connect(config, notify=notify, metrics=metrics)
    return with_codec(client, await asyncio.to_thread(load_codec, config, store.secrets.get))


async def _measured(client: Client, services: Services) -> Client:
    """A worker's metrics are served by its client's runtime."""
    if not services.config.deployment.metrics_address:
        return client
    from longdive.adapters.telemetry.metrics import Metrics

    client = await _connect(services.config, services.store, metrics=True)
    runtime = client.service_client.config.runtime
    services.telemetry.metrics = Metrics(runtime.metric_meter) if runtime else None
    return client


async def _look_after(services: Services, jobs: Jobs, notify: Callable[[str], None]) -> None:
    """Ends the calls of cancelled runs, and revives a local server that died."""
    said = ""
    while True:
        await asyncio.sleep(1)
        with suppress(LongdiveError):  # The lease says what ails the store.
            if busy := jobs.run_ids:
                jobs.cancel(busy - await asyncio.to_thread(services.store.runs.unfinished, busy))
        try:
            await asyncio.to_thread(start_server, services.config)
            said = ""
        except LongdiveError as error:
            if said != (said := str(error)):
                notify(f"{error} Waiting for it.")


async def serve(config: Config) -> None:
    """Serves the shared queue until SIGINT or SIGTERM, then lets the calls in flight finish."""

    def say(text: str) -> None:
        if config.deployment.log_format == "json":
            _log.info("%s", text)
        else:
            print(text, file=sys.stderr, flush=True)

    _log.setLevel(logging.INFO)
    stop = stop_on_signal()
    store = await asyncio.to_thread(Store, config.database_url, local_folders(config))
    client = await _connect(config, store, notify=say)
    await register_search_attributes(client)  # A server takes some seconds to learn of them.
    async with run_worker(config, store, client, SHARED_QUEUE):
        say(f"Serving the queue {SHARED_QUEUE}. Stop with Ctrl-C.")
        await stop.wait()
        say("Stopping after the calls in flight. Press Ctrl-C again to stop now.")


def main() -> None:
    try:
        logging.getLogger().addHandler(stderr_handler(config := load_config()))
        suspend_between_writes()
        asyncio.run(serve(config))
    except LongdiveError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


if __name__ == "__main__":
    main()
