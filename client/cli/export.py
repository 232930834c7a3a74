"""The command that writes a run's files."""

from typing import Annotated

import typer

from longdive.client.cli.describing import near
from longdive.client.cli.flags import Json, Out, RunName
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.streams import emit, emit_json

Calls = Annotated[bool, typer.Option("--calls", help="Add calls.json, with every prompt and reply.")]


@command()
async def export(
    call: Invocation, name: RunName, out: Out = None, calls: Calls = False, as_json: Json = False
) -> None:
    """Write a run's report, plan, search results, notes, review and costs, as far as they exist."""
    run = await call.client.attach(name)
    paths = await run.export(out, calls=calls)
    if as_json:
        emit_json({"id": run.id, "files": paths})
    else:
        emit("\n".join(map(near, paths)))
