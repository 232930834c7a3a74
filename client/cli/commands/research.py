"""Commands that start a research run, or go on with one."""

from typing import Annotated

import typer

from longdive.client.cli.flags import Detach, Docs, Id, Kb, Out, Question, RunName
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.watch import events_so_far, unattended, watch_run
from longdive.core.run_kinds import ResearchMode

Mode = Annotated[
    ResearchMode,
    typer.Option(
        metavar="deep|quick|thorough",
        help="`quick` takes one step for each of a few subquestions. "
        "`thorough` reads every given document and every relevant source whole.",
    ),
]


@command(settings=True)
async def ask(
    call: Invocation,
    question: Question,
    mode: Mode = "deep",
    docs: Docs = None,
    kb: Kb = None,
    id: Id = None,
    out: Out = None,
    detach: Detach = False,
) -> int:
    """Research a question and print a cited report.

    Exits with 0 when complete, 1 when failed or cancelled, 2 on bad usage, 3 with a partial report, 4 with no
    evidence, and 5 when the run waits for you. Ctrl-C suspends the run.
    """
    after, settings = await events_so_far(call, id), unattended(call, detach)
    run = await call.client.start(
        question, mode=mode, docs=docs or (), kb=kb or (), id=id, out=out, detach=detach, **settings
    )
    return await watch_run(call, run, detach=detach, after=after)


@command(settings=True)
async def resume(call: Invocation, name: RunName, detach: Detach = False) -> int:
    """Go on with a run that was interrupted, is waiting or has failed.

    New settings, such as a model or a budget, hold from now on. Nothing is paid for again.
    """
    run = await call.client.attach(name)
    after = await events_so_far(call, run.id)
    await run.resume(detach=detach)
    return await watch_run(call, run, detach=detach, after=after)
