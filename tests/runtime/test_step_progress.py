"""A step that waits for something with a time limit of its own says so, and is not taken to hang."""

import asyncio
import threading
from types import SimpleNamespace

import pytest

from longdive.activities.runtime import turns
from longdive.activities.sources import time_limit
from longdive.adapters.sandbox import choose_sandbox
from longdive.adapters.sandbox.outcome import SandboxLimits
from longdive.core.heartbeat import current_heartbeat
from tests.sources.test_mcp_tools import call, connected, journal, stock  # noqa: F401
from tests.support.asking import Asker, worker_on
from tests.support.runs import until


async def test_code_may_take_all_the_time_that_it_is_given():
    current_heartbeat.set(SimpleNamespace(beat=(announced := []).append))
    assert (await choose_sandbox("monty").run("print(6 * 7)", SandboxLimits(600, 256))).output.strip() == "42"
    assert max(announced) >= 600


@pytest.mark.slow
async def test_a_tool_may_take_all_the_time_that_it_is_given(stock):  # noqa: F811
    current_heartbeat.set(SimpleNamespace(beat=(announced := []).append))
    async with connected(stock | {"timeout_seconds": 600}) as server:
        await server.call(call("variables"))
    assert max(announced) >= 600


@pytest.mark.parametrize("waits_for", ["parser", "turn"])
async def test_a_step_in_a_queue_shows_progress_and_can_be_cancelled(store, tmp_path, monkeypatch, waits_for):
    def step():
        if waits_for == "parser":
            time_limit.each_in_time(ctx, [asyncio.Event().wait()])
        else:
            with turns.turn_at(ctx, threading.Semaphore(0)):
                pytest.fail("It had no turn.")

    monkeypatch.setattr(time_limit if waits_for == "parser" else turns, "_LOOK_SECONDS", 0.01)
    beats = []
    current_heartbeat.set(SimpleNamespace(beat=beats.append))
    async with worker_on(store, "http://127.0.0.1", tmp_path) as services:
        ctx = Asker(services).ctx
        waiting = asyncio.create_task(asyncio.to_thread(step))
        await until(lambda: len(beats) > 20)
        ctx.cancel()
        await asyncio.wait([waiting])
    assert waiting.cancelled()
