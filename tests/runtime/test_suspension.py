"""Ctrl-Z on the process that serves a run."""

import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from longdive.core.errors import TransientError
from longdive.store import Store, database
from tests.store.test_store import event, start
from tests.support.processes import Shell, finish, wait_until

pytestmark = pytest.mark.slow

# It is inside a write until it is given a line.
WRITER = """
import sys, threading
from longdive.core.suspension import suspend_between_writes
from longdive.store.database import Database

def write():
    with database.write():
        print(flush=True)
        sys.stdin.readline()

suspend_between_writes()
database = Database(sys.argv[1])
threading.Thread(target=write).start()
threading.Event().wait()
"""


def suspended(process):
    wait_until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)


@pytest.fixture
def writer(tmp_path):
    """A store, and a process that is writing to it."""
    with closing(Store(url := f"sqlite:///{tmp_path}/store.db")) as store:
        start(store, "run")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-P", "-c", WRITER, url], process_group=0, **pipes) as process:
            try:
                process.stdout.readline()
                yield store, process
            finally:
                process.kill()


def test_ctrl_z_lets_a_write_end_first(writer):
    store, process = writer
    process.send_signal(signal.SIGTSTP)
    process.stdin.write(b"\n")
    process.stdin.flush()
    suspended(process)

    store.events.add("run", "key", event("Saved"))
    assert [one.text for one in store.events.after("run")] == ["Saved"]


def test_a_process_that_was_stopped_inside_a_write_is_named(writer, monkeypatch):
    store, process = writer
    monkeypatch.setattr(database, "_FIRST_WAIT_SECONDS", 0.01)
    process.send_signal(signal.SIGSTOP)
    suspended(process)

    with pytest.raises(TransientError, match=f"is suspended. .* `kill -CONT {process.pid}`"):
        store.events.add("run", "key", event("Saved"))


@pytest.mark.usefixtures("one_topic")
def test_resume_takes_the_run_over_and_the_first_process_only_follows_when_it_wakes(model, web, tmp_path):
    reading, writing = model.hold("read"), model.hold("write")
    with Shell(model, web, tmp_path) as shell:
        shell.options["process_group"] = 0  # As a shell's job has.
        first = shell.ask("--mode", "quick", OPENAI_API_KEY="sk-of-the-first")
        wait_until(lambda: model.asked("read"), 200)
        first.send_signal(signal.SIGTSTP)
        suspended(first)
        before = len(model.calls)
        reading.set()

        second = shell.start("resume", "pumps", "--json")
        assert f"Process {first.pid}" in next(line for line in second.stderr if "suspended" in line)
        wait_until(lambda: model.asked("write"), 200)
        first.send_signal(signal.SIGCONT)
        assert any("taken the run over" in line for line in first.stderr)
        writing.set()

        results = finish(first), finish(second)
    assert [result["status"] for result in results] == ["complete", "complete"]
    assert results[0]["report"] == results[1]["report"]
    assert [call.kind for call in model.calls[before:] if "first" in str(call.http.headers)] == []
    assert len(model.asked("write")) == 1
