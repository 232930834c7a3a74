"""Commands that act on a run from any terminal. One that lets a waiting run go on leaves it a worker."""

from typing import Annotated

import typer

from longdive.client.cli.flags import RunName
from longdive.client.cli.invocation import Invocation, command
from longdive.core.control import Receipt

Text = Annotated[str, typer.Argument(metavar="TEXT", help="In quotes.")]
CommandId = Annotated[
    str | None, typer.Option("--command-id", metavar="ID", help="Commands with the same id apply once.")
]
Stay = Annotated[bool, typer.Option("--stay", help="At a checkpoint, show the changed plan and wait again.")]


@command()
async def steer(call: Invocation, name: RunName, text: Text, id: CommandId = None, stay: Stay = False) -> int:
    """Redirect a run. Its brief is revised, and researchers follow the new one from their next step."""
    run = await call.client.attach(name)
    return _report(call, await run.steer(text, id=id, detach=True, stay=stay))


@command()
async def answer(call: Invocation, name: RunName, text: Text, id: CommandId = None) -> int:
    """Answer the question that a run has asked."""
    run = await call.client.attach(name)
    return _report(call, await run.answer(text, id=id, detach=True))


@command()
async def pause(call: Invocation, name: RunName, id: CommandId = None) -> int:
    """Start no more model calls until `longdive continue`. Those in flight finish and are kept."""
    run = await call.client.attach(name)
    return _report(call, await run.pause(id=id))


@command()
async def continue_(call: Invocation, name: RunName, id: CommandId = None) -> int:
    """Leave a pause or a checkpoint, or pass over a question."""
    run = await call.client.attach(name)
    return _report(call, await run.continue_(id=id, detach=True))


@command()
async def finish(call: Invocation, name: RunName, id: CommandId = None) -> int:
    """Stop researching, and write the report from what is there."""
    run = await call.client.attach(name)
    return _report(call, await run.finish(id=id, detach=True))


@command()
async def cancel(call: Invocation, name: RunName, id: CommandId = None) -> int:
    """End a run without a report. `longdive export` still writes its notes."""
    run = await call.client.attach(name)
    return _report(call, await run.cancel(id=id))


def _report(call: Invocation, receipt: Receipt) -> int:
    call.show(receipt, receipt.event().text)
    return 1 if receipt.outcome == "refused" else 0
