"""The command that writes a run's files."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from longdive.client.cli.flags import RunName
from longdive.client.cli.format import near
from longdive.client.cli.invocation import Invocation, command

Calls = Annotated[bool, typer.Option("--calls", help="Add calls.json, with every prompt and reply.")]
Format = Annotated[
    Literal["md", "json", "html", "docx", "pdf", "bibtex", "ris", "csv", "xlsx"] | None,
    typer.Option("--format", help="Write only the report, as one file; csv and xlsx hold its tables."),
]
Style = Annotated[
    str | None,
    typer.Option(
        "--style",
        metavar="STYLE",
        help="For docx, pdf, html and md: apa, vancouver, another CSL style's name, or FILE.csl. Unset: numbered.",
    ),
]
Quotes = Annotated[bool, typer.Option("--quotes", help="Add the quotes to docx or pdf, as an appendix.")]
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
    style: Style = None,
    quotes: Quotes = False,
    calls: Calls = False,
) -> None:
    """Write a run's report, plan, search results, notes, review and costs, as far as they exist."""
    run = await call.client.attach(name)
    paths = await run.export(out, format=format, calls=calls, style=style, quotes=quotes)
    call.show({"id": run.id, "files": paths}, "\n".join(map(near, paths)))
