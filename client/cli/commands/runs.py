"""Commands that look at runs, or remove one."""

import asyncio
import shutil
import sys
from typing import Annotated

import typer

from longdive.client.cli.flags import RunName
from longdive.client.cli.format import columns, cost, state, status_lines
from longdive.client.cli.invocation import Invocation, command
from longdive.client.cli.streams import emit, is_terminal
from longdive.client.cli.watch import exit_code, print_result, watch_run
from longdive.core.errors import UsageError
from longdive.core.text.sanitize import one_line


@command()
async def runs(
    call: Invocation,
    limit: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="How many to list.")] = 20,
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Only those with these words, or this id.")
    ] = "",
) -> None:
    """List runs, newest first."""
    found = await call.client.runs(limit=limit, search=one_line(search))
    if not (found or call.as_json):
        call.say("No run matches." if search else 'No runs yet. Start one with `longdive ask "QUESTION"`.')
        return
    rows = [
        [r.id, state(r), f"{r.created_at.astimezone():%b %d %H:%M}", cost(r.usage), one_line(r.question, 200)]
        for r in found
    ]
    lines = columns([["RUN", "STATUS", "STARTED", "COST", "QUESTION"], *rows])
    if is_terminal(sys.stdout):
        width = max(shutil.get_terminal_size().columns, lines[0].index("QUESTION") + 12)
        lines = [line if len(line) <= width else f"{line[: width - 1]}…" for line in lines]
    call.show(found, "\n".join(lines))


@command()
async def status(call: Invocation, name: RunName) -> None:
    """Say where a run stands. Exits with 0 whenever the run is found."""
    found = await (await call.client.attach(name)).status()
    call.show(found, "\n".join(status_lines(found)))


@command()
async def watch(call: Invocation, name: RunName) -> int:
    """Follow a run that another process serves, and print its report. Ctrl-C leaves the run as it is."""
    return await watch_run(call, await call.client.attach(name), serving=False)


@command()
async def show(
    call: Invocation,
    name: RunName,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Print each claim with its verdict and quotes instead.")
    ] = False,
) -> int:
    """Print a run's report, or its draft so far, without waiting, and exit with the run's code."""
    result = await (await call.client.attach(name)).result(wait=False)
    if evidence and result.report and not call.as_json:
        from longdive.client.output_files.claims import evidence_lines

        emit("\n".join(evidence_lines(result)))
    else:
        print_result(call, result, or_draft=True)
    if result.status == "running":
        so_far = "That is a draft. " if result.draft else ""
        call.say(f"{so_far}There is no report yet. Wait for it with `longdive watch {result.id}`.")
    return exit_code(result)


@command()
async def inspect(call: Invocation, name: RunName) -> None:
    """Print an address that shows you a run in Temporal's UI. In a terminal on a desktop, also open it."""
    run = await call.client.attach(name)
    if not (url := await run.temporal_url()):
        raise UsageError(f"Temporal's UI is not known. Set TEMPORAL_UI_URL, or look there for {run.id}.")
    call.show({"id": run.id, "url": url, "log": run.log_path}, url)
    if call.as_json:
        return
    if run.log_path.exists():
        call.say(f"Log: {run.log_path}")
    desktop = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & call.config.environment.keys()
    if desktop and is_terminal(sys.stdout):
        import webbrowser

        from longdive.client.temporal_ui import redirect_page

        await asyncio.to_thread(webbrowser.open, url if call.config.team else redirect_page(call.config, url))


@command()
async def delete(
    call: Invocation,
    name: RunName,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask, even in a terminal.")] = False,
) -> int:
    """Cancel a run and remove it from the store and from Temporal, with its notes and log. Its output files stay."""
    run = await call.client.attach(name)
    if not yes and is_terminal(sys.stdin) and is_terminal(sys.stderr):
        question = f"Delete {run.id}, “{one_line((await run.status()).question, 60)}”?"
        if not await asyncio.to_thread(typer.confirm, question, err=True):
            return 1
    await run.delete()
    call.show({"id": run.id, "deleted": True}, f"Deleted {run.id}.")
    return 0
