"""The command that writes a run's files."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from longdive.client.cli.flags import RunName
from longdive.client.cli.format import near
from longdive.client.cli.invocation import Invocation, command

Calls = Annotated[bool, typer.Option("--calls", help="Add calls.json, with every prompt and reply.")]
Format = Annotated[
    Literal["md", "json", "html", "docx", "pdf", "bibtex", "csv", "xlsx"] | None,
    typer.Option("--format", help="Write only the report, as one file; csv and xlsx hold its tables."),
]
Out = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="PATH", help="The folder, or with --format the file. Unset: the run's folder."
    ),
]


@command()
async def export(
    call: Invocation,
    name: RunName,
    format: Format = None,
    out: Out = None,
    calls: Calls = False,
) -> None:
    """Write a run's report, plan, search results, notes, review and costs, as far as they exist."""
    run = await call.client.attach(name)
    paths = await run.export(out, format=format, calls=calls)
    call.show({"id": run.id, "files": paths}, "\n".join(map(near, paths)))
