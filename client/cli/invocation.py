"""What a command is written with.

@command()
async def watch(call: Invocation, name: RunName) -> int:
    return await watch_run(call, await call.client.attach(name), serving=False)
"""

import asyncio
import inspect
import logging
import os
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from longdive.adapters.logs import EVENT_LOGGER, SafeFormatter, append_line, current_run, stderr_handler
from longdive.client.cli import streams
from longdive.client.cli.flags import COMMON, JSON, setting_flags
from longdive.client.cli.format import columns
from longdive.core.config import Config, load_config
from longdive.core.errors import LongdiveError
from longdive.core.suspension import suspend_between_writes

if TYPE_CHECKING:
    from longdive.client import Client

Body = Callable[..., Coroutine[Any, Any, int | None]]

INTERRUPTED = 130
_CLOSING_SECONDS = 4


class Invocation:
    """One call of a command. Its client is made when first used, and closed for it."""

    def __init__(self, config: Config, *, verbose: bool, as_json: bool = False) -> None:
        self.config, self.verbose, self.as_json = config, verbose, as_json
        self.sink: Callable[[str], None] = streams.say  # The live view takes this over.
        self.farewell = "Interrupted."  # What Ctrl-C prints.
        self.log_path: Path | None = None  # Of the run that is followed.

    @cached_property
    def client(self) -> "Client":
        from longdive.client import Client

        return Client(self.config, notify=self.say)

    def say(self, text: str) -> None:
        """Prints progress, from any thread."""
        self.sink(self.config.redact(text, spare_words=True))

    def show(self, result: object, text: str) -> None:
        """Prints the result under --json, and else its text."""
        if self.as_json:
            streams.emit_json(result)
        else:
            streams.emit(text)

    def show_table(self, result: object, header: list[str], rows: list[list[str]], *, if_empty: str) -> None:
        if rows or self.as_json:
            self.show(result, "\n".join(columns([header, *rows])))
        else:
            self.say(if_empty)

    async def close(self) -> None:
        if "client" in vars(self):
            await self.client.close()


class _LogHandler(logging.Handler):
    def __init__(self, call: Invocation, *, own: bool) -> None:
        super().__init__()
        self._call, self._own = call, own
        self.setFormatter(SafeFormatter(call.config))

    def emit(self, record: logging.LogRecord) -> None:
        if not self._own and record.name.partition(".")[0] == "longdive":
            return
        call = self._call
        if record.name == EVENT_LOGGER and call.log_path and call.log_path.stem == current_run.get():
            return  # Following the run prints its events.
        with suppress(OSError, RuntimeError):  # A full disk, or an event loop that has closed.
            if call.verbose or not (self._own or call.log_path):
                call.say(self.format(record))
            if call.log_path and not self._own:  # The worker itself writes Longdive's lines there.
                append_line(call.log_path, self.format(record))


def route_logs(call: Invocation) -> None:
    """Libraries' warnings would tear the live view, so they go to the log of the run that is followed.

    With no such run they go to stderr. --verbose shows all.
    """
    logging.captureWarnings(True)
    if call.config.deployment.log_format == "json":
        logging.getLogger().addHandler(stderr_handler(call.config))
        return
    logging.getLogger().addHandler(_LogHandler(call, own=False))
    if call.verbose:
        logging.getLogger("longdive").addHandler(_LogHandler(call, own=True))
        logging.getLogger("longdive").setLevel(logging.DEBUG)


def command(*, settings: bool = False, json: bool = True) -> Callable[[Body], Callable[..., None]]:
    """Makes a Typer command of an async function that takes an `Invocation` and may return an exit code.

    The command gains --config, --verbose and, unless `json` is False, --json. With `settings` it also gains a flag
    for every setting.
    """

    def decorate(body: Body) -> Callable[..., None]:
        own = list(inspect.signature(body).parameters.values())[1:]

        def run(config_file: Any, verbose: bool, as_json: bool = False, **given: Any) -> None:
            arguments = {parameter.name: given.pop(parameter.name) for parameter in own}
            flags = {name: value for name, value in given.items() if value != []}
            call = Invocation(load_config(file=config_file, **flags), verbose=verbose, as_json=as_json)
            route_logs(call)
            suspend_between_writes()
            raise typer.Exit(asyncio.run(_run_until_interrupted(call, body(call, **arguments))) or 0)

        # Typer takes a command's options only from a signature, and the settings' flags are generated.
        parameters = [*own, *([JSON] if json else []), *COMMON, *(setting_flags() if settings else [])]
        run.__name__, run.__doc__ = body.__name__, body.__doc__
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        vars(run)["__signature__"] = inspect.Signature(parameters)
        return run

    return decorate


async def _run_until_interrupted(call: Invocation, work: Coroutine[Any, Any, int | None]) -> int | None:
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
