"""Commands that list a report's versions, and compare two."""

from typing import Annotated

import typer

from longdive.client.cli.flags import RunName
from longdive.client.cli.format import columns
from longdive.client.cli.invocation import Invocation, command
from longdive.core.text.sanitize import one_line


@command()
async def versions(call: Invocation, name: RunName) -> None:
    """List the revisions and refreshes of a run's report, oldest first, and its follow-ups."""
    found = await call.client.versions(name)
    runs = [("follows", found.follows)] if found.follows else []
    runs += [(f"{run.version or '-'}{' *' * (run.id == found.id)}", run) for run in found.versions]
    runs += [("follow-up", run) for run in found.follow_ups]
    rows = [
        [
            *(label, run.id, run.mode, run.status, f"{run.created_at.astimezone():%b %d %H:%M}"),
            *(run.earlier or "", one_line(run.instruction or run.question, 200)),
        ]
        for label, run in runs
    ]
    header = ["VERSION", "RUN", "MODE", "STATUS", "STARTED", "FROM", "ASKED"]
    call.show(found, "\n".join(columns([header, *rows])))


@command()
async def diff(
    call: Invocation,
    name: RunName,
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="Unset: the version that RUN was made from.")
    ] = None,
) -> None:
    """Print what changed between two reports, from the older to the newer."""
    from longdive.core.versions.diff_text import diff_text

    found = await call.client.diff(name, other)
    call.show(found, "" if call.as_json else diff_text(found))
