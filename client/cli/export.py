"""The command that writes a run's files."""

from longdive.client.cli.describing import near
from longdive.client.cli.flags import Json, Out, RunName
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.streams import emit, emit_json


@command()
async def export(call: Invocation, name: RunName, out: Out = None, as_json: Json = False) -> None:
    """Write a run's report, plan, search results, notes, review and costs, as far as they exist."""
    run = await call.client.attach(name)
    paths = await run.export(out)
    if as_json:
        emit_json({"id": run.id, "files": paths})
    else:
        emit("\n".join(map(near, paths)))
