"""Commands for the machinery: a worker, the checks and the local server."""

import asyncio

from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.streams import emit, emit_json


@command(settings=True, json=False)
async def worker(call: Invocation) -> None:
    """Serve the shared task queue until Ctrl-C. Settings given here are the defaults of the runs it opens."""
    from longdive.worker import serve

    await serve(call.config)


@command(settings=True)
async def doctor(call: Invocation) -> int:
    """Check the setup, and say how to fix it. Makes a small call to each model and service, and reads a page."""
    from longdive.client.doctor import examine

    findings = []
    async for finding in examine(call.client):
        findings.append(finding)
        if not call.as_json:
            emit(f"{'ok' if finding.ok else 'FAIL':<4}  {finding.name:<9}  {finding.text}")
    healthy = all(finding.ok for finding in findings)
    if call.as_json:
        emit_json({"ok": healthy, "checks": findings})
    return 0 if healthy else 1


@command(json=False)
async def down(call: Invocation) -> None:
    """Stop the local Temporal server. Runs are kept, and the next command that needs it starts it again."""
    from longdive.adapters.temporal.server import stop_server

    stopped = await asyncio.to_thread(stop_server, call.config)
    call.say("Stopped the local Temporal server." if stopped else "No local Temporal server is running.")
