"""Opening a Temporal client, and linking to Temporal's UI."""

import asyncio
import logging
import time
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import quote

from longdive.adapters.connection_faults import UNTRUSTED, Fault, connection_fault
from longdive.adapters.temporal import server
from longdive.adapters.temporal.binary import Notify, say_nothing
from longdive.core.config import Config
from longdive.core.disk import lack_of_room
from longdive.core.errors import LongdiveError, UsageError

if TYPE_CHECKING:
    from temporalio.client import Client
    from temporalio.runtime import Runtime

# Temporal's default forgets a closed run's history after a day.
RETENTION = timedelta(days=365)
START_TIMEOUT_SECONDS = 60
ATTEMPT_TIMEOUT_SECONDS = 10
MAX_STARTS = 4


async def connect(config: Config, *, notify: Notify = say_nothing, metrics: bool = False) -> "Client":
    """A client of the team's server, or of this home's, which is installed and started if need be.

    `notify` may be called from another thread. With `metrics`, the client serves them at `metrics_address`.
    """
    await asyncio.to_thread(server.start_server, config, notify)  # It boots while the SDK loads.
    runtime = _runtime(config.team, config.deployment.metrics_address if metrics else None)
    return await (_connect_to_team(config, runtime) if config.team else _connect_locally(config, runtime))


def ui_url(config: Config, workflow_id: str | None = None) -> str | None:
    """The page of a workflow, or the list of all. None if there is no UI to point to."""
    if config.team and (base := config.environment.get("TEMPORAL_UI_URL")):
        namespace = config.environment.get("TEMPORAL_NAMESPACE") or "default"
    elif not config.team and server.is_running(config) and (endpoint := server.recorded_endpoint(config)):
        base, namespace = f"http://{server.HOST}:{endpoint.ui_port}", endpoint.namespace
    else:
        return None
    url = f"{base.rstrip('/')}/namespaces/{quote(namespace, safe='')}/workflows"
    return f"{url}/{quote(workflow_id, safe='')}" if workflow_id else url


@cache
def _runtime(team: bool, metrics_address: str | None) -> "Runtime":
    """By default the SDK's core prints its warnings into a command's own output.

    A team's go to Python's logging. On a laptop they tell only of sleeps and restarts, which a run outlives.
    """
    from temporalio.runtime import (
        LogForwardingConfig,
        LoggingConfig,
        PrometheusConfig,
        Runtime,
        TelemetryConfig,
    )

    # A program that has set up no logging would get the SDK's warnings on stderr.
    logging.getLogger("temporalio").addHandler(logging.NullHandler())
    forwarding = LogForwardingConfig(logging.getLogger("temporalio.core"))
    logs = LoggingConfig(LoggingConfig.default.filter, forwarding) if team else None
    if not metrics_address:
        return Runtime(telemetry=TelemetryConfig(logging=logs))
    from longdive.adapters.telemetry.metrics import BUCKETS

    metrics = PrometheusConfig(metrics_address, durations_as_seconds=True, histogram_bucket_overrides=BUCKETS)
    try:
        return Runtime(telemetry=TelemetryConfig(logging=logs, metrics=metrics))
    except (RuntimeError, ValueError) as error:
        raise UsageError(
            f"Cannot serve metrics at {metrics_address!r} ({error}). "
            "Set LONGDIVE_METRICS_ADDRESS to a free IP:PORT, such as 127.0.0.1:9464."
        ) from None


async def _connect_to_team(config: Config, runtime: "Runtime") -> "Client":
    from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
    from temporalio.client import Client
    from temporalio.contrib.pydantic import pydantic_data_converter
    from temporalio.envconfig import ClientConfig
    from temporalio.service import RPCError, RPCStatusCode

    def one_line(error: Exception) -> str:
        return config.redact(" ".join(str(error).split()))[:300]

    variables = {name: value for name, value in config.environment.items() if name.startswith("TEMPORAL_")}
    address = config.redact(variables["TEMPORAL_ADDRESS"])
    try:
        options = ClientConfig.load_client_connect_config(disable_file=True, override_env_vars=variables)
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(f"The TEMPORAL_* variables cannot be used: {one_line(error)}.") from None
    try:
        async with asyncio.timeout(ATTEMPT_TIMEOUT_SECONDS):
            client = await Client.connect(**options, data_converter=pydantic_data_converter, runtime=runtime)
            request = DescribeNamespaceRequest(namespace=client.namespace)
            try:
                await client.workflow_service.describe_namespace(request)
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    raise UsageError(
                        f"Temporal at {address} has no namespace {client.namespace!r}. "
                        "Create it, or correct TEMPORAL_NAMESPACE."
                    ) from None
                # A key may be allowed to run workflows and yet not to read the namespace's settings.
                if error.status != RPCStatusCode.PERMISSION_DENIED:
                    raise
    except (RuntimeError, ValueError, TimeoutError, RPCError) as error:
        fault = connection_fault(error, proxy_variable="") or Fault(one_line(error) or "no answer")
        fix = "Check that it is running, and check TEMPORAL_ADDRESS, TEMPORAL_API_KEY and TEMPORAL_TLS."
        if fault is UNTRUSTED:
            fix = "Set TEMPORAL_TLS_SERVER_CA_CERT_PATH or SSL_CERT_FILE to a PEM file with its authority."
        elif fault.fix:
            fix = f"{fault.fix} Check TEMPORAL_ADDRESS and TEMPORAL_TLS."
        raise LongdiveError(f"Cannot connect to Temporal at {address} ({fault.cause}). {fix}") from None
    return client


async def _connect_locally(config: Config, runtime: "Runtime") -> "Client":
    from temporalio.service import RPCError

    starts = 1

    async def start_if_stopped() -> None:
        nonlocal starts
        if server.is_running(config):
            return
        if starts == MAX_STARTS:
            raise LongdiveError(
                lack_of_room(server.server_folder(config))
                or f"The local Temporal server stops as soon as it starts: {server.last_log_line(config)}. "
                f"See {server.server_folder(config) / 'server.log'}. {server.start_afresh(config)}"
            )
        starts += 1
        await asyncio.to_thread(server.start_server, config)

    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        try:
            async with asyncio.timeout(ATTEMPT_TIMEOUT_SECONDS):
                if client := await _try_local_server(config, runtime):
                    return client
        except (RuntimeError, TimeoutError, RPCError):
            pass  # Not listening yet, or just killed.
        await asyncio.sleep(0.02)
        await start_if_stopped()
    raise LongdiveError(
        f"The local Temporal server did not answer in {START_TIMEOUT_SECONDS} s. Run `longdive down` and try "
        f"again; its log is {server.server_folder(config) / 'server.log'}."
    )


async def _try_local_server(config: Config, runtime: "Runtime") -> "Client | None":
    from temporalio.api.workflowservice import v1 as api
    from temporalio.client import Client
    from temporalio.contrib.pydantic import pydantic_data_converter

    pid, endpoint = server.server_pid(config), server.recorded_endpoint(config)
    if endpoint is None:
        return None
    client = await Client.connect(
        endpoint.address,
        namespace=endpoint.namespace,
        data_converter=pydantic_data_converter,
        runtime=runtime,
    )
    service = client.workflow_service
    # This fails if another home's server won the port.
    await service.describe_namespace(api.DescribeNamespaceRequest(namespace=endpoint.namespace))
    if server.is_set_up(config):
        return client
    request = api.UpdateNamespaceRequest(namespace=endpoint.namespace)
    request.config.workflow_execution_retention_ttl.FromTimedelta(RETENTION)
    await service.update_namespace(request)
    version = (await service.get_system_info(api.GetSystemInfoRequest())).server_version
    return client if await asyncio.to_thread(server.mark_set_up, config, pid, version) else None
