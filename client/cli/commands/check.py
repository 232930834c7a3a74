"""The command that checks a report."""

from pathlib import Path
from typing import Annotated

import typer

from longdive.client.cli.flags import Detach, Id, Out
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.watch import events_so_far, watch_run

File = Annotated[Path, typer.Argument(metavar="FILE", help="A report in Markdown, HTML, Word or PDF.")]
CitedDocs = Annotated[
    list[Path] | None,
    typer.Option("--docs", metavar="PATH", help="A local file or folder that it may cite. Repeatable."),
]


@command(settings=True)
async def check(
    call: Invocation,
    file: File,
    docs: CitedDocs = None,
    id: Id = None,
    out: Out = None,
    detach: Detach = False,
) -> int:
    """Check each claim of any report against the pages that it cites.

    Exits with 3 if a claim is unsupported, a link is dead, over a quarter of the citations could not be
    placed, or the check was cut short. With --strict, it passes only if it has claims and all are
    supported: a partly supported or unchecked one fails it, and so does any citation that was not placed.
    """
    after = await events_so_far(call, id)
    run = await call.client.check(file, docs=docs or (), id=id, out=out, detach=detach)
    return await watch_run(call, run, detach=detach, after=after)
