"""The live view: a board that redraws, lasting lines above it, and an input line below."""

import asyncio
import os
import signal
import sys
import time
from contextlib import suppress
from typing import get_args

from prompt_toolkit import ANSI, Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import BufferControl, Dimension, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import AfterInput, BeforeInput
from prompt_toolkit.output.vt100 import Vt100_Output
from rich.console import Group, RenderableType
from rich.text import Text

from longdive.client import Run
from longdive.client.cli.draft_view import DraftView
from longdive.client.cli.format import event_line
from longdive.client.cli.invocation import Invocation
from longdive.client.cli.render import SPINNER, ansi, board
from longdive.client.cli.streams import tidy
from longdive.core.errors import LongdiveError, Need, TransientError
from longdive.core.runs import Event, RunStatus

_REFRESH_SECONDS = 0.3
_SLOWEST_SECONDS = 2.0
_FRAMES_A_SECOND = 8
# The board shows these, so they leave no line behind.
_ON_THE_BOARD = (
    "topic",
    "search",
    "pages",
    "step",
    "topic_ended",
    "row",
    "draft",
    "section",
    "checked",
    "resumed",
)
_STYLES = {"started": "bright_black", "warning": "yellow", "retry": "yellow", "waiting": "bold"}
_OUTCOMES = {"applied": "green", "refused": "yellow"}


class LiveView:
    def __init__(self, call: Invocation, run: Run, *, serving: bool) -> None:
        self._call, self._run, self._serving = call, run, serving
        self._status: RunStatus | None = None
        self._settings = call.config.settings
        self._draft, self._seen = DraftView(), 0
        self._asked = ""  # The question, checkpoint or pause that was last printed.
        self._typed: asyncio.Queue[str] = asyncio.Queue()
        self._lines: list[RenderableType] = []
        self._drawn: tuple[object, str] = (None, "")
        self._color = not os.environ.get("NO_COLOR")
        self._input = Buffer(multiline=False, accept_handler=self._accept)
        self._app = self._application()

    async def follow(self, after: int) -> None:
        """Returns when the run has ended, or needs something that cannot be typed here."""
        self._seen, self._settings = after, await self._run.settings()
        loop, plain = asyncio.get_running_loop(), self._call.sink

        def sink(text: str) -> None:
            loop.call_soon_threadsafe(self._print, text, "bright_black")

        self._call.sink = sink
        screen = asyncio.create_task(self._app.run_async(handle_sigint=False, set_exception_handler=False))
        tasks = [screen, *(asyncio.create_task(job()) for job in (self._read, self._refresh, self._send))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            with suppress(EOFError):  # The terminal has gone.
                done.pop().result()
        finally:
            self._call.sink = plain
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            self._flush()
        async for event in self._run.events(self._seen, follow=False):
            self._note(event)
        unsent = [*(self._typed.get_nowait() for _ in range(self._typed.qsize())), self._input.text]
        for line in filter(str.strip, unsent):
            self._print(f"Not sent, because the run has stopped: {line}", "yellow")
        self._print("")
        self._flush()

    async def _read(self) -> None:
        async for event in self._run.events(self._seen, parked=True):
            self._note(event)

    def _note(self, event: Event) -> None:
        self._seen = event.number
        if event.kind == "resumed":
            self._asked = ""
        quiet = event.detail or event.kind in _ON_THE_BOARD or event.data.get("outcome") == "queued"
        if event.kind not in ("waiting", "ended") and (self._call.verbose or not quiet):
            style = _OUTCOMES.get(event.data.get("outcome", "")) or _STYLES.get(event.kind, "")
            self._print(event_line(event), style)

    async def _refresh(self) -> None:
        while True:
            began = time.monotonic()
            with suppress(TransientError):  # `events` says so.
                queued = await self._run.has_queued_commands()
                status = await self._run.status()
                if status.waiting_for in get_args(Need) and not queued:
                    return
                is_due = status.waiting_for != "worker" and self._draft.due(status.sections)
                if is_due and (draft := await self._run.draft()):
                    self._leave(*self._draft.drawings(draft))
                asking = status.waiting_for in ("answer", "checkpoint", "continue")
                if asking and not queued and status.message != self._asked:
                    self._asked = status.message
                    self._print(f"\n{self._in_place(status)}\n", _STYLES["waiting"])
                if self._serving and status.waiting_for == "worker":  # This process is about to be it.
                    status.status, status.waiting_for = "running", None
                self._status = status
                self._app.invalidate()
            # The status of a long run is slow to read, and this process may be its worker too.
            await asyncio.sleep(max(_REFRESH_SECONDS, min(10 * (time.monotonic() - began), _SLOWEST_SECONDS)))

    def _in_place(self, status: RunStatus) -> str:
        """A wait's message ends with the commands for another terminal; here the input line says how."""
        text = status.message.rpartition("\n")[0] or "Paused."
        if status.waiting_for == "checkpoint" and (seconds := self._settings.checkpoint_timeout_seconds):
            text += f"\nThe run goes on by itself in {seconds:g} s."
        return text

    async def _send(self) -> None:
        while True:
            line = await self._typed.get()
            try:
                if line == "/cancel":  # Unlike the signal alone, this needs no worker.
                    receipt = await self._run.cancel()
                else:
                    receipt = await self._run.command(line, detach=not self._serving)
            except LongdiveError as error:
                self._print(str(error), "yellow")
            else:
                if receipt.outcome == "queued":
                    self._print(receipt.message, "yellow")

    def _accept(self, buffer: Buffer) -> bool:
        if line := buffer.text.strip():
            self._print(f"› {line}", "cyan")
            self._typed.put_nowait(line)
        return False

    def _print(self, text: str, style: str = "") -> None:
        self._leave(Text(tidy(text), style))

    def _leave(self, *drawings: RenderableType) -> None:
        if not self._lines:
            asyncio.get_running_loop().call_soon(self._flush)
        self._lines += drawings

    def _flush(self) -> None:
        """The terminal stays in raw mode meanwhile, so a key pressed just now is neither echoed nor lost."""
        lines, self._lines, output = self._lines, [], self._app.output
        if not lines:
            return
        if self._app.is_running:
            self._app.renderer.erase()
        output.enable_autowrap()
        output.write_raw(ansi(Group(*lines), output.get_size().columns, color=self._color) + "\n")
        output.flush()
        self._app.invalidate()

    def _board(self) -> ANSI:
        if not self._status:
            return ANSI("")
        size = self._app.output.get_size()
        if self._drawn[0] != (key := (self._status, size)):
            # A question or checkpoint stands above the board, and must not be pushed off the screen.
            above = sum(len(line) // size.columns + 1 for line in self._asked.splitlines()) + 2
            height = max(3, size.rows - 1 - (above if self._asked else 2))
            drawing = board(self._status, width=size.columns - 1, height=height)
            self._drawn = key, ansi(drawing, size.columns - 1, color=self._color)
        frame = SPINNER[int(time.monotonic() * _FRAMES_A_SECOND) % len(SPINNER)]
        return ANSI(self._drawn[1].replace(SPINNER[0], frame))

    def _hint(self) -> list[tuple[str, str]]:
        steer, go_on = (
            f"{self._settings.steering_command_prefix} TEXT",
            self._settings.steering_continue_command,
        )
        match self._status and self._status.waiting_for:
            case "answer":
                hint = f"Type your answer, or {go_on} to go on without one"
            case "checkpoint" | "continue":
                hint = f"{go_on}  {steer}  /finish  /cancel"
            case _:
                hint = (
                    f"{steer}  /pause  /finish  /cancel  Ctrl-C {'suspends' if self._serving else 'leaves'}"
                )
        return [] if self._input.text else [("ansibrightblack", hint)]

    def _application(self) -> Application[None]:
        keys = KeyBindings()
        keys.add("c-c")(lambda _: signal.raise_signal(signal.SIGINT))
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        processors = [BeforeInput("› ", "bold ansicyan"), AfterInput(lambda: [*self._hint()])]
        line = Window(
            BufferControl(self._input, input_processors=processors),
            height=Dimension(min=1, max=3),
            wrap_lines=True,
            dont_extend_height=True,
        )
        top = Window(FormattedTextControl(self._board), dont_extend_height=True)
        output = Vt100_Output.from_pty(sys.stderr, os.environ.get("TERM"))
        output.enable_cpr = False  # Each lasting line would wait for the terminal to report its cursor.
        return Application(
            Layout(HSplit([top, line]), focused_element=line),
            key_bindings=keys,
            output=output,
            erase_when_done=True,
            refresh_interval=1 / _FRAMES_A_SECOND,
            min_redraw_interval=0.03,
        )
