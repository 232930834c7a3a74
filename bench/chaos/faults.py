"""The kinds of fault: how often each is drawn, and how it is done."""

import asyncio
import random
import signal
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial

import psutil
from temporalio.service import RPCError

from bench.chaos.traps import Trap
from bench.chaos.worker import ERRORS
from longdive.activities.registry import ACTIVITIES
from longdive.adapters.temporal.binary import bare_environment
from tests.scripted_model import Fault, error
from tests.support.loopback import Response

HEARTBEAT_SECONDS = 4
STALL_SECONDS = 15
DRAIN_SECONDS = 5
LONGEST_FREEZE_SECONDS = 2 * HEARTBEAT_SECONDS  # So that about half of them cost a worker its work.
WIPE = "lose temporal's folder"
TERMINATED = "Terminated by bench.chaos"

_GARBLED = Response('{"choices": [{"mess', headers={"Content-Type": "application/json"})
_LIMITED = error(429, "rate_limit_exceeded", {"Retry-After": "1"})


class Faults:
    """Each fault takes a random generator of its own. Traps record their own hits; the others record theirs here."""

    def __init__(self, team, postgres, temporal, traps, tally, in_flight):
        self.team, self.postgres, self.temporal = team, postgres, temporal
        self.traps, self.tally, self.in_flight = traps, tally, in_flight
        self._healing = defaultdict(asyncio.Lock)  # Faults overlap, but a program comes back before its next.
        self.kinds = {  # With the weight of each.
            "kill worker": (3, partial(self._upset_worker, self._kill)),
            "drain worker": (1.5, partial(self._upset_worker, self._drain)),
            "freeze worker": (3, partial(self._upset_worker, self._freeze)),
            "kill temporal": (1.5, partial(self._upset_server, team.temporal, self._kill)),
            "freeze temporal": (1.5, partial(self._upset_server, team.temporal, self._freeze)),
            WIPE: (1.5, partial(self._upset_server, team.temporal, self._wipe)),
            "kill postgres": (2, partial(self._upset_server, postgres, self._kill)),
            "freeze postgres": (1.5, partial(self._upset_server, postgres, self._freeze)),
            "terminate run": (5, partial(self._operate, ["terminate"])),
            "terminate child": (5, partial(self._operate, ["terminate"], child=True)),
            "reset to first task": (3, partial(self._operate, ["reset", "--type", "FirstWorkflowTask"])),
            "reset to last task": (3, partial(self._operate, ["reset", "--type", "LastWorkflowTask"])),
            "model 429": (1.5, partial(self._outage, "model", _LIMITED)),
            "model 503": (1.5, partial(self._outage, "model", error(503, "overloaded"))),
            "garbled reply": (2, partial(self._spoil_prompt, [_GARBLED])),
            "504 after billing": (7, partial(self._spoil_prompt, [Fault.GATEWAY_TIMEOUT])),
            "dropped stream": (7, partial(self._spoil_prompt, [Fault.DROP, Fault.END_EARLY])),
            "stalled stream": (4, partial(self._spoil_prompt, [Fault.STALL])),
            "search 503": (2, partial(self._outage, "search", Response("Down", 503))),
            "hung parser": (2.5, self._hang_parser),
            "activity raises": (65, self._raise),
            "activity hangs": (8, self._hang),
        }

    async def inflict(self, kind, seed):
        self.tally.drawn[kind] += 1
        await self.kinds[kind][1](kind, random.Random(seed))

    async def _outage(self, place, response, kind, chance):
        self.traps.arm(Trap(kind, place, response, seconds=chance.uniform(1, 3)))

    async def _spoil_prompt(self, effects, kind, chance):
        self.traps.arm(Trap(kind, "model", chance.choice(effects), _times(chance)))

    async def _hang_parser(self, kind, _):
        self.traps.arm(Trap(kind, "in parser", {"stop": True}))

    async def _raise(self, kind, chance):
        self.traps.arm(Trap(kind, _step(chance), {"raise": chance.choice(list(ERRORS))}, _times(chance)))

    async def _hang(self, kind, chance):
        """For good, or until it has been given up and can get in its successor's way."""
        self.traps.arm(Trap(kind, _step(chance), {"hang": chance.choice([STALL_SECONDS + 3, 10**6])}))

    async def _operate(self, command, kind, chance, *, child=False):
        """With Temporal's own command line, as an operator would."""
        server = self.team.temporal
        async with self._healing[server]:
            runs = self.in_flight()
            for run in chance.sample(runs, len(runs)):
                if ids := await self._children(run) if child else [run]:
                    break
            else:
                return
            where = ["--address", server.address, "--namespace", server.namespace]
            what = ["--workflow-id", id := chance.choice(ids), "--reason", TERMINATED]
            own = ["--disable-config-file", "--command-timeout", "20s"]
            program = [server.binary, "workflow", *command, *what, *where, *own]
            done = await asyncio.to_thread(
                subprocess.run, program, env=bare_environment(), capture_output=True
            )
        if done.returncode == 0:
            self.tally.record(kind, id, [run])
        else:  # It had closed, or had not yet begun.
            self.tally.note("missed", kind, id, done.stderr.decode().strip())

    async def _children(self, run):
        with suppress(RPCError):
            described = await self.temporal.get_workflow_handle(run).describe()
            return [child.workflow_id for child in described.raw_description.pending_children]
        return []

    async def _upset_worker(self, how, kind, chance):
        """It is a hit if the worker is in the middle of an activity."""
        worker = chance.choice(self.team.workers)
        async with self._healing[worker]:
            process, deadline = worker.process, time.monotonic() + 2
            while not (steps := self.traps.steps[process.pid]) and time.monotonic() < deadline:
                await asyncio.sleep(0.05)
            if not steps or process.poll() is not None:
                return
            self.tally.record(kind, f"{worker.folder.name} in {steps} activities", self.in_flight())
            await how(worker, chance)
            while worker.process.poll() is not None or "Serving the queue" not in worker.said:
                await asyncio.sleep(0.2)
            await asyncio.sleep(3)  # It loads the SDKs and a parser when they are first needed.

    async def _upset_server(self, server, how, kind, chance):
        async with self._healing[server]:
            if runs := self.in_flight():
                self.tally.record(kind, "", runs)
            await how(server, chance)
            if server.process.poll() is not None:
                await asyncio.sleep(chance.uniform(0, 2))
                await asyncio.to_thread(server.start)
                if server is self.team.temporal:
                    await asyncio.to_thread(server.ready)

    async def _freeze(self, program, chance):
        family = _signal_family(program.process, signal.SIGSTOP)
        try:
            await asyncio.sleep(chance.uniform(0, LONGEST_FREEZE_SECONDS))
        finally:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.resume()

    async def _kill(self, program, _):
        _signal_family(process := program.process, signal.SIGKILL)
        await asyncio.to_thread(process.wait)

    async def _drain(self, worker, chance):
        """As `docker stop` does."""
        (process := worker.process).terminate()
        try:
            await asyncio.to_thread(process.wait, DRAIN_SECONDS + 10)
        except subprocess.TimeoutExpired:
            await self._kill(worker, chance)

    async def _wipe(self, temporal, chance):
        await self._kill(temporal, chance)
        for path in temporal.folder.glob("temporal.db*"):
            path.unlink()


def _step(chance):
    return f"{chance.choice(['before', 'after'])} {chance.choice(ACTIVITIES).name}"


def _times(chance):
    """Most faults pass at once. A few outlast the retries, so that the run must wait for its user."""
    return chance.choices([1, 2, 7], [12, 2, 1])[0]


def _signal_family(process, number):
    """Postgres has a child for each connection. The parent stops first, so that it starts no more."""
    process.send_signal(signal.SIGSTOP)
    family = []
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        family = [*parent.children(recursive=True), parent]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.send_signal(number)
    return family
