"""A disk that really fills up: a small one in memory."""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress

import pytest

from longdive.client.status import summaries
from longdive.store import Store
from tests.runtime.test_faults import paid_once
from tests.store.test_store import start
from tests.support.processes import Shell, finish, wait_until


def test_a_run_on_a_full_disk_waits_for_room_and_not_for_a_worker(tmp_path, monkeypatch):
    def waiting():
        [row] = summaries(store, [store.runs.get("run")])
        return row.waiting_for, row.message

    def without_room(dir):
        if dir == full:
            raise OSError(28, os.strerror(28))
        return usual(dir=dir)

    (temporal := tmp_path / "temporal").mkdir()
    usual, full = tempfile.TemporaryFile, None
    monkeypatch.setattr(tempfile, "TemporaryFile", without_room)
    with closing(Store(f"sqlite:///{tmp_path}/store.db", [temporal])) as store:
        start(store, "run", queue="unserved")
        assert waiting()[0] == "worker"
        for full in tmp_path, temporal:
            assert waiting()[0] == "disk"
            assert waiting()[1].startswith(f"The disk that holds {full} is full.")


@contextmanager
def small_disk(folder):
    folder.mkdir(parents=True)
    with suppress(FileNotFoundError):
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=32m,mode=700", "tmpfs", folder], capture_output=True
        )
    if not folder.is_mount():
        pytest.skip("needs the right to mount")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    """A journal that has grown before would take writes for a while, so each is emptied first."""
    for path in folder.rglob("*.db"):
        with closing(sqlite3.connect(path)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with pytest.raises(OSError, match="No space"):
        (folder / "ballast").write_bytes(bytes(40_000_000))
    return folder / "ballast"


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
@pytest.mark.parametrize("place", ["home", "home/temporal"])
def test_every_command_says_that_the_disk_is_full_and_the_run_goes_on(model, web, tmp_path, place):
    reading = model.hold("read")
    with small_disk(tmp_path / place), Shell(model, web, tmp_path) as shell:
        asking = shell.ask("--mode", "quick")
        wait_until(lambda: model.asked("read"), 200)
        ballast = fill(tmp_path / place)
        reading.set()

        watching = shell.start("watch", "pumps", "--json")
        for command in asking, watching:
            assert any("is full. Free some space" in line for line in command.stderr)
        status = shell.run("status", "pumps")
        assert (status["waiting_for"], "is full" in status["message"]) == ("disk", True)
        refused = shell.start("ask", "Why?", "--id", "second")
        assert any("is full. Free some space" in line for line in refused.stderr)
        assert not model.asked("write")

        ballast.unlink()
        assert [finish(command)["status"] for command in (asking, watching)] == ["complete", "complete"]
    assert paid_once(model)
