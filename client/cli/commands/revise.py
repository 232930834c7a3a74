"""The command that changes a finished report."""

from typing import Annotated

import typer

from longdive.client.cli.flags import Detach, Docs, Id, Kb, Out, RunName
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.watch import events_so_far, unattended, watch_run
from longdive.core.run_kinds import ResearchMode

Instruction = Annotated[
    str, typer.Argument(metavar="INSTRUCTION", help='Such as "shorten section 3" or "write it for a board".')
]
Sections = Annotated[
    list[str] | None,
    typer.Option(
        "--section",
        metavar="HEADING",
        help="Change only this section: its heading, a part of that, its number, or `opening`. Repeatable.",
    ),
]
Selection = Annotated[
    str, typer.Option(metavar="TEXT", help="Words of the report that the instruction is about.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME:TYPE:DESCRIPTION",
        help="A column to add to its table. One that the table has is read again. Repeatable.",
    ),
]
Rows = Annotated[
    list[str] | None,
    typer.Option(
        "--row",
        metavar="NAME",
        help="A row to add to its table. One that the table has is read again. Repeatable.",
    ),
]
Mode = Annotated[
    ResearchMode,
    typer.Option(
        metavar="deep|quick|thorough",
        help="For what must be researched. `quick` takes one step, and `thorough` reads long documents whole.",
    ),
]


@command(settings=True)
async def revise(
    call: Invocation,
    name: RunName,
    instruction: Instruction,
    sections: Sections = None,
    selection: Selection = "",
    columns: Columns = None,
    rows: Rows = None,
    mode: Mode = "deep",
    docs: Docs = None,
    kb: Kb = None,
    id: Id = None,
    out: Out = None,
    detach: Detach = False,
) -> int:
    """Change a finished report. Sections that are not concerned stay word for word, with their verdicts.

    It is a new run with the old one's sources and settings, and researches only what the notes lack. It exits as
    `ask` does; an instruction that could not be followed makes it partial.
    """
    after, settings = await events_so_far(call, id), unattended(call, detach)
    run = await call.client.revise(
        name,
        instruction,
        sections=sections or (),
        selection=selection,
        columns=columns or (),
        rows=rows or (),
        mode=mode,
        docs=docs or (),
        kb=kb or (),
        id=id,
        out=out,
        detach=detach,
        **settings,
    )
    return await watch_run(call, run, detach=detach, after=after)
