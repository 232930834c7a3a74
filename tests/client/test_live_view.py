"""The live view, in a real pseudo-terminal."""

import os
import pty
import subprocess
import termios
import threading
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from rich.cells import cell_len

from longdive.client.cli.render import SPINNER, ansi, board
from longdive.core.runs import ResearcherProgress, RunStatus
from longdive.core.text.sanitize import printable
from tests.scripted_model import error
from tests.support.commands import COMMAND, asks_back
from tests.support.runs import QUESTION, process_variables, until


class Terminal:
    def __init__(self, arguments, environment):
        self.keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, (30, 80))
        variables = process_variables(environment) | {"TERM": "xterm-256color", "PYTHONUTF8": "1"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), screen)
        self.process = subprocess.Popen(
            [*COMMAND, *arguments], env=variables, start_new_session=True, **streams
        )
        os.close(screen)
        self.output = b""
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self.keyboard, 65536):
                self.output += data

    @property
    def text(self):
        return printable(self.output.decode(errors="replace"))

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    async def shows(self, text):
        await until(lambda: text in self.text or not self.reader.is_alive())
        assert text in self.text

    async def exit_code(self):
        await until(lambda: self.process.poll() is not None)
        self.reader.join()
        assert "Traceback" not in self.text
        return self.process.returncode


@pytest.fixture
def ask(environment):
    opened = []

    def start(*flags):
        opened.append(
            Terminal(["ask", QUESTION, "--mode", "quick", "--max-results", "1", *flags], environment)
        )
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.keyboard)


@pytest.mark.slow
async def test_a_steer_typed_while_progress_redraws_arrives_whole(ask, model, client):
    first, rest = model.hold("read", lambda call: "background" in call.tag("topic")), model.hold("write")
    terminal = ask("--id", "typed")
    await until(lambda: model.asked("read"))
    terminal.type("nonsense\r/steer Only cold")
    await terminal.shows("refused")
    await terminal.shows("✓")
    first.set()
    await until(lambda: model.asked("write"))
    terminal.type(" climates\r")
    await terminal.shows("The brief is now")
    rest.set()

    assert await terminal.exit_code() == 0
    status = await (await client.attach("typed")).status()
    assert [steer.text for steer in status.steering_history] == ["Only cold climates"]
    assert len(status.steering_warnings) == 1
    assert len(set(SPINNER) & set(terminal.text)) > 1


@pytest.mark.slow
async def test_it_asks_in_place_and_ctrl_c_gives_the_terminal_back(ask, model):
    asks_back(model)
    model.hold("read")
    terminal = ask("--enable-steering", "--id", "in-place")
    await terminal.shows("For which house?")
    terminal.type("An old one\r")
    await terminal.shows("The plan is ready.")
    terminal.type("/continue\r")
    await until(lambda: model.asked("read"))
    assert "An old one" in model.asked("read")[0].prompt
    terminal.type("\x03")

    assert await terminal.exit_code() == 130
    assert "longdive resume in-place" in terminal.text
    assert termios.tcgetattr(terminal.keyboard)[3] & termios.ECHO


@pytest.mark.slow
async def test_it_leaves_when_the_run_needs_a_key(ask, model):
    model.on("*", lambda *_: error(401, "invalid_api_key"))
    terminal = ask()
    assert await terminal.exit_code() == 5
    assert "OPENAI_API_KEY" in terminal.text


@pytest.mark.parametrize(("width", "height"), [(79, 27), (79, 21), (39, 8), (200, 50), (20, 3)])
def test_the_board_fits_the_terminal_and_shows_titles_as_text(width, height):
    researchers = [
        ResearcherProgress(
            topic_id=str(n), title=f"[red]\x1b[2J{n} " + "热泵" * 40, state="done", last="a\nb"
        )
        for n in range(20)
    ]
    researchers[-1].state = "running"
    run = RunStatus(
        id="a",
        mode="deep",
        question="Why? " * 99,
        status="running",
        created_at=datetime.now(UTC),
        researchers=researchers,
    )
    text = ansi(board(run, width=width, height=height), width, color=False)
    assert len(text.splitlines()) <= height
    assert max(map(cell_len, text.splitlines())) <= width
    assert "\x1b" not in text
    assert ("[red]19" in text) == (height > 5)
