"""Commands that act on a run from any terminal. One that lets a waiting run go on leaves it a worker."""

from typing import Annotated

import typer

from longdive.client.cli.flags import Json, RunName
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.streams import emit, emit_json
from longdive.core.control import Receipt

Text = Annotated[str, typer.Argument(metavar="TEXT", help="In quotes.")]
CommandId = Annotated[
    str | None, typer.Option("--command-id", metavar="ID", help="Commands with the same id apply once.")
]


@command()
async def steer(
    call: Invocation, name: RunName, text: Text, id: CommandId = None, as_json: Json = False
) -> int:
    """Redirect a run. Its brief is revised, and researchers follow the new one from their next step."""
    run = await call.client.attach(name)
    return _report(await run.steer(text, id=id, detach=True), as_json)


@command()
async def answer(
    call: Invocation, name: RunName, text: Text, id: CommandId = None, as_json: Json = False
) -> int:
    """Answer the question that a run has asked."""
    run = await call.client.attach(name)
    return _report(await run.answer(text, id=id, detach=True), as_json)


@command()
async def pause(call: Invocation, name: RunName, id: CommandId = None, as_json: Json = False) -> int:
    """Start no more model calls until `longdive continue`. Those in flight finish and are kept."""
    run = await call.client.attach(name)
    return _report(await run.pause(id=id), as_json)


@command()
async def continue_(call: Invocation, name: RunName, id: CommandId = None, as_json: Json = False) -> int:
    """Leave a pause or a checkpoint, or pass over a question."""
    run = await call.client.attach(name)
    return _report(await run.continue_(id=id, detach=True), as_json)


@command()
async def finish(call: Invocation, name: RunName, id: CommandId = None, as_json: Json = False) -> int:
    """Stop researching, and write the report from what is there."""
    run = await call.client.attach(name)
    return _report(await run.finish(id=id, detach=True), as_json)


@command()
async def cancel(call: Invocation, name: RunName, id: CommandId = None, as_json: Json = False) -> int:
    """End a run without a report. `longdive export` still writes its notes."""
    run = await call.client.attach(name)
    return _report(await run.cancel(id=id), as_json)


def _report(receipt: Receipt, as_json: bool) -> int:
    if as_json:
        emit_json(receipt)
    else:
        emit(receipt.event().text)
    return 1 if receipt.outcome == "refused" else 0
