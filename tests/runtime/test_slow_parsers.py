"""A parser that takes long holds up neither a run's limits, nor its commands, nor its worker."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from longdive.activities.runtime.lease import Lease
from longdive.activities.sources.time_limit import OUT_OF_TIME
from longdive.adapters.documents import pool
from longdive.adapters.documents.parsing import FILE, _pools
from longdive.core.errors import TransientError
from tests.store.test_store import start
from tests.support.asking import worker_on
from tests.support.bad_files import hanging_pdf
from tests.support.loopback import Response
from tests.support.processes import wait_until
from tests.support.runs import QUESTION, until

slow = pytest.mark.slow


@pytest.fixture
def slow_pages(web, one_topic):
    """Of five hits, all but the first keep a parser busy for a minute. Gives the parsers that are at work."""
    web.results, body = 5, hanging_pdf()

    def spoil(request):
        if request.path.startswith("/page/") and not request.path.startswith("/page/0-"):
            return Response(body, headers={"Content-Type": "application/pdf"})
        return None

    def at_work():
        return [child for own in _pools.values() for child in own._children if child.job and child.is_slow]

    web.hooks.append(spoil)
    return at_work


@slow
async def test_the_time_limit_stops_the_parsers_and_what_was_found_is_kept(client, slow_pages):
    run = await client.start(QUESTION, mode="quick", max_minutes=10)
    await until(slow_pages)
    await run.resume(max_minutes=0.01)
    result = await run.result()

    [opened] = [event async for event in run.events() if event.kind == "pages"]
    late = [url for url, cause in opened.data["unread"].items() if cause == OUT_OF_TIME]
    assert len(late) >= 4
    assert set(late) <= opened.data["sources"].keys()  # As their snippets.
    assert (result.status, bool(result.evidence)) == ("partial", True)
    await until(lambda: not slow_pages())


@slow
@pytest.mark.parametrize("command", ["finish", "cancel"])
async def test_a_command_ends_a_long_parse(client, slow_pages, command):
    run = await client.start(QUESTION, mode="quick")
    parser = (await until(slow_pages))[0]
    parsing = parser.job.result
    assert not parsing.done()

    assert (await getattr(run, command)()).outcome == "applied"
    assert (await run.result()).finished
    await until(parsing.done)
    assert parsing.cancelled()
    await until(lambda: parser.process.poll() is not None and not slow_pages())


def test_files_do_not_wait_for_ever_for_a_parser_that_hangs_as_it_starts(monkeypatch):
    def frozen(*arguments, **options):
        process = python(*arguments, **options)
        if "-m" in arguments:
            process.send_signal(signal.SIGSTOP)
        return process

    python = pool._python
    monkeypatch.setattr(pool, "_python", frozen)
    monkeypatch.setattr(pool, "_START_SECONDS", 0.1)
    parsing = pool.Pool().submit(pool.Job("documents", {}, b"", FILE, list, print))
    with pytest.raises(TransientError, match="Cannot start a process to read documents: it hung"):
        parsing.result()


async def test_the_lease_is_renewed_while_the_loop_and_its_threads_are_all_taken(
    store, tmp_path, monkeypatch
):
    monkeypatch.setattr("longdive.activities.runtime.lease._TICK_SECONDS", 0.01)
    (loop := asyncio.get_running_loop()).set_default_executor(ThreadPoolExecutor(1))
    async with worker_on(store, "http://127.0.0.1", tmp_path) as services:
        await (lease := Lease(services, "queue", print)).take()
        taken = loop.run_in_executor(None, (free := threading.Event()).wait)
        try:
            store.runs.retire(services.worker_id)
            wait_until(lambda: store.runs.served(["queue"]))  # It blocks the loop.
        finally:
            free.set()
        await taken
        await lease.give_up()
    assert not store.runs.served(["queue"])


def test_a_late_tick_counts_the_time_at_work_and_not_the_time_asleep(store, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)

    def worked_after(seconds, busy, **options):
        nonlocal now
        now += seconds
        store.runs.tick("worker", "queue", 5, busy_seconds=lambda: busy, **options)
        return store.runs.get("run").worked_seconds

    start(store, "run")
    assert worked_after(40, busy=38.5) == pytest.approx(40)
    assert worked_after(3600, busy=0.5) == pytest.approx(40.5)
    assert worked_after(1, busy=1, stop_clocks=True) == pytest.approx(40.5)
