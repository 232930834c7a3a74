"""The command that fills an evidence table."""

from pathlib import Path
from typing import Annotated

import typer

from longdive.client.cli.flags import Detach, Docs, Id, Kb, Out, Question
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.watch import events_so_far, unattended, watch_run
from longdive.core.errors import UsageError
from longdive.core.run_kinds import ResearchMode

Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME:TYPE:DESCRIPTION",
        help="The type is text, number, date, boolean or choice(a,b,…). Only the name is needed. A description "
        "such as `=[profit] / [revenue]` is calculated. Repeatable. Unset: they are proposed.",
    ),
]
Rows = Annotated[
    list[str] | None, typer.Option("--row", metavar="NAME", help="A thing to fill a row for. Repeatable.")
]
RowsFile = Annotated[
    list[Path] | None,
    typer.Option(
        "--rows",
        metavar="FILE",
        help="A CSV, TSV or Excel file whose first column names the rows. Its other columns are kept.",
    ),
]
RowPerDocument = Annotated[
    bool, typer.Option("--row-per-document", help="Fill a row from each document, and from that one alone.")
]
Mode = Annotated[
    ResearchMode,
    typer.Option(
        metavar="deep|quick|thorough",
        help="`quick` takes one step for each row. `thorough` reads even the longest documents whole.",
    ),
]


@command(settings=True)
async def table(
    call: Invocation,
    question: Question,
    columns: Columns = None,
    rows: Rows = None,
    rows_files: RowsFile = None,
    row_per_document: RowPerDocument = False,
    mode: Mode = "deep",
    docs: Docs = None,
    kb: Kb = None,
    id: Id = None,
    out: Out = None,
    detach: Detach = False,
) -> int:
    """Fill a table of many things by many questions, with a quote behind every cell.

    With no --row, --rows or --row-per-document, the rows are searched for. A table has at most 2,000 rows and 50
    columns. The exit codes are those of `ask`, and Ctrl-C suspends the run.
    """
    if rows_files and rows_files[1:]:  # An option that is not a list would drop all but the last.
        raise UsageError("--rows takes one file. Join them, or add single rows with --row.")
    after, settings = await events_so_far(call, id), unattended(call, detach)
    run = await call.client.table(
        question,
        columns=columns or (),
        rows=rows or (),
        rows_file=rows_files[0] if rows_files else None,
        row_per_document=row_per_document,
        mode=mode,
        docs=docs or (),
        kb=kb or (),
        id=id,
        out=out,
        detach=detach,
        **settings,
    )
    return await watch_run(call, run, detach=detach, after=after)
