"""What a command is written with.

@command(settings=True)
async def solve(call: Invocation, question: Question, detach: Detach = False, as_json: Json = False) -> int:
    run = await call.client.launch("solve", question, detach=detach, settings=unattended(call, detach))
    return await see_through(call, run, detach=detach, as_json=as_json)
"""

import asyncio
import inspect
import os
import signal
from collections.abc import Callable, Coroutine
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from longdive.client.cli import streams
from longdive.client.cli.flags import COMMON, setting_flags
from longdive.core.config import Config, load_config
from longdive.core.errors import LongdiveError

if TYPE_CHECKING:
    from longdive.client import Client

Body = Callable[..., Coroutine[Any, Any, int | None]]

INTERRUPTED = 130
_CLOSING_SECONDS = 4


class Invocation:
    """One call of a command. Its client is made when first used, and closed for it."""

    def __init__(self, config: Config, *, verbose: bool) -> None:
        self.config, self.verbose = config, verbose
        self.sink: Callable[[str], None] = streams.say  # The live view takes this over.
        self.farewell = "Interrupted."  # What Ctrl-C prints.
        self.log_path: Path | None = None  # Of the run that is followed.

    @cached_property
    def client(self) -> "Client":
        from longdive.client import Client
        from longdive.client.cli.logs import route_logs

        route_logs(self)
        return Client(self.config, notify=self.say)

    def say(self, text: str) -> None:
        """Prints progress, from any thread."""
        self.sink(self.config.redact(text, spare_words=True))

    async def close(self) -> None:
        if "client" in vars(self):
            await self.client.close()


def command(*, settings: bool = False) -> Callable[[Body], Callable[..., None]]:
    """Makes a Typer command of an async function that takes an `Invocation` and may return an exit code.

    The command gains --config and --verbose, and with `settings` a flag for every setting.
    """

    def decorate(body: Body) -> Callable[..., None]:
        own = list(inspect.signature(body).parameters.values())[1:]

        def run(config_file: Any, verbose: bool, **given: Any) -> None:
            arguments = {parameter.name: given.pop(parameter.name) for parameter in own}
            flags = {name: value for name, value in given.items() if value != []}
            call = Invocation(load_config(file=config_file, **flags), verbose=verbose)
            raise typer.Exit(asyncio.run(_conduct(call, body(call, **arguments))) or 0)

        parameters = [*own, *COMMON, *(setting_flags() if settings else [])]
        run.__name__, run.__doc__ = body.__name__, body.__doc__
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        vars(run)["__signature__"] = inspect.Signature(parameters)
        return run

    return decorate


async def _conduct(call: Invocation, work: Coroutine[Any, Any, int | None]) -> int | None:
    loop, interrupted = asyncio.get_running_loop(), asyncio.Event()

    async def work_and_close() -> int | None:
        try:
            return await work
        finally:
            await call.close()

    def leave() -> None:
        streams.say(call.farewell)
        os._exit(INTERRUPTED)  # A usual exit would wait for threads, such as one that is indexing.

    def interrupt() -> None:
        if interrupted.is_set():
            leave()
        interrupted.set()
        task.cancel()
        loop.call_later(_CLOSING_SECONDS, leave)

    task = asyncio.create_task(work_and_close())
    for number in signal.SIGINT, signal.SIGTERM:
        loop.add_signal_handler(number, interrupt)
    await asyncio.wait([task])
    if interrupted.is_set():
        leave()
    try:
        return task.result()
    except LongdiveError as error:
        error.args = (call.config.redact(str(error)),)
        raise
