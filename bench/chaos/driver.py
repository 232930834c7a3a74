"""Sets up the deployment, keeps runs and faults coming, and judges each run as it ends."""

import argparse
import asyncio
import json
import random
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from temporalio.service import RPCError

from bench import chaos as package
from bench.chaos.faults import DRAIN_SECONDS, HEARTBEAT_SECONDS, STALL_SECONDS, WIPE, Faults
from bench.chaos.invariants import last_workflow, violations
from bench.chaos.model import BillingModel
from bench.chaos.sabotage import SABOTAGES
from bench.chaos.traps import Tally, Traps
from bench.chaos.users import User, insist
from bench.chaos.worker import INJECTED
from longdive.activities.registry import ACTIVITIES
from tests.support.loopback import Loopback
from tests.support.postgres import Postgres
from tests.support.runs import KEY
from tests.support.team import ROOT, Team
from tests.support.web import Web

FAULTS_AT_ONCE = 6  # Traps apart.
STEPS_A_FAULT, LONGEST_PAUSE_SECONDS = 3, 4
# A workflow closes, and a dead worker's calls are written off, some time after the run has ended.
_SLOW_TO_SETTLE = {"Temporal agrees", "no spend hidden", "no command lost"}


class Chaos:
    def __init__(self, options, folder, team, postgres, model, traps, tally):
        self.options, self.folder, self.team, self.postgres = options, folder, team, postgres
        self.model, self.traps, self.tally, self.client = model, traps, tally, team.client()
        self.subjects, self.found, self.calls, self.workflows = [], [], Counter(), {}
        self._users = []

    async def run(self):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(32))
        self.temporal = await self.client._session.temporal()
        keeper = asyncio.create_task(self._keep_workers_alive())
        try:
            await self._inflict_faults()
            self.traps.disarm(self.tally.drawn)
            say(f"The faults have ended, with {len(self.in_flight())} runs in flight.")
            while len(self.subjects) < self.options.runs:
                self._add_run()
            await asyncio.gather(*self._users)
            for subject in self.subjects:  # A call that outlived its run may have been billed since.
                await self._judge(subject)
                attempts = await self._read(lambda store, id=subject.id: store.ledger.attempts(id))
                self.calls.update(one.state for one in attempts if one.is_model_call)
        finally:
            keeper.cancel()
            await self.client.close()

    def in_flight(self):
        return [subject.id for subject in self.subjects if subject.started and not subject.over]

    def report(self, findings):
        for finding in findings:
            if finding not in self.found:
                self.found.append(finding)
                say("BROKEN: {}: {}".format(*finding))

    async def _inflict_faults(self):
        options, chance, hit = self.options, random.Random(self.options.seed), self.tally.hit
        faults = Faults(self.team, self.postgres, self.temporal, self.traps, self.tally, self.in_flight)
        kinds = {kind: weight for kind, (weight, _) in faults.kinds.items() if re.search(options.only, kind)}
        room, tasks = asyncio.Semaphore(FAULTS_AT_ONCE), []
        while len(+hit) < len(kinds) if options.each_kind else hit.total() < options.faults:
            while sum(not subject.over for subject in self.subjects) < options.at_once:
                self._add_run()
            await self._let_work_go_on(chance.uniform(0, 2 * options.pause))
            if options.each_kind:
                self.traps.disarm(+hit)
                busy = {task.get_name() for task in tasks if not task.done()}
                if not (due := [kind for kind in kinds if not hit[kind] and kind not in busy]):
                    continue
                kind = min(due, key=lambda kind: (self.tally.drawn[kind], chance.random()))
            else:
                kind = chance.choices(list(kinds), list(kinds.values()))[0]
            await room.acquire()
            tasks.append(asyncio.create_task(faults.inflict(kind, chance.random()), name=kind))
            tasks[-1].add_done_callback(lambda _: room.release())
        await asyncio.gather(*tasks)

    async def _let_work_go_on(self, seconds):
        """The pace follows the work, so that on a slow machine the faults do not all pile up on the plans."""
        due, deadline = self.traps.steps_begun + STEPS_A_FAULT, time.monotonic() + LONGEST_PAUSE_SECONDS
        await asyncio.sleep(seconds)
        while self.traps.steps_begun < due and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    def _add_run(self):
        user = User(self, len(self.subjects))
        self.subjects.append(user.subject)
        self._users.append(asyncio.create_task(self._follow(user)))

    async def _follow(self, user):
        subject, began, wipes = user.subject, time.monotonic(), self.tally.hit[WIPE]
        try:
            await user.see_through()
        except Exception as error:
            subject.over = True
            self.report([("no internal error", f"{subject.id}: its user's client raised {error!r}")])
        if not subject.started:
            subject.status = "never started"
            return
        subject.status = (await self._read(lambda store: store.runs.get(subject.id))).status
        caps = "".join(f", {name} {cap}" for name, cap in subject.caps.items())
        say(
            f"{subject.id} ({subject.kind}, {subject.provider}{caps}) is {subject.status} after "
            f"{time.monotonic() - began:.0f} s. {self.tally.hit.total()} faults have hit."
        )
        ended = time.time()
        while True:
            # Faults may go on hitting a workflow that is closing.
            calm = max([ended, *(hit.at for hit in self.tally.by_run[subject.id])])
            with suppress(RPCError):
                self.workflows[subject.id] = await last_workflow(
                    self.temporal, subject.id, self.tally.hit[WIPE] > wipes
                )
                found = {name for name, _ in await self._violations(subject)}
                if not found & _SLOW_TO_SETTLE or time.time() > calm + self.options.settle:
                    break
            await asyncio.sleep(1)
        await self._judge(subject)

    async def _violations(self, subject):
        subject.met_cap = bool(subject.caps) and subject.id in self.traps.capped
        bill, workflow = list(self.model.bills[subject.id]), self.workflows[subject.id]
        return await self._read(lambda store: violations(store, subject, bill, workflow))

    async def _judge(self, subject):
        if subject.started:
            self.report(await self._violations(subject))
            await self._read(lambda store: self._write_story(store, subject))

    def _write_story(self, store, subject):
        """The run's faults, events, attempts and bills in the order of time, since the store is not kept."""
        lines = [(hit.at, f"FAULT {hit.kind} {hit.detail}") for hit in self.tally.by_run[subject.id]]
        lines += [(e.at.timestamp(), f"event {e.kind} {e.text!r}") for e in store.events.after(subject.id)]
        lines += [
            (one.started_at, f"attempt {one.key} {one.state} {one.spend.tokens} by {one.worker_id}")
            for one in store.ledger.attempts(subject.id)
        ]
        lines += [
            (one.at, f"bill {one.kind} {one.prompt:x} {one.tokens}") for one in self.model.bills[subject.id]
        ]
        text = [f"{time.strftime('%H:%M:%S', time.localtime(at))} {line}" for at, line in sorted(lines)]
        (self.folder / f"{subject.id}.txt").write_text("\n".join([*text, str(subject), ""]))

    async def _read(self, action):
        return await insist(self.client._session.use, action)

    async def _keep_workers_alive(self):
        """As `restart: unless-stopped` does. A worker also exits if a server is down when it starts."""
        while True:
            for worker in self.team.workers:
                if worker.process.poll() is not None:
                    worker.start()
            await asyncio.sleep(0.2)


def say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)


def parse(arguments):
    parser = argparse.ArgumentParser(description=package.__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000, help="that must hit something")
    parser.add_argument("--each-kind", action="store_true", help="instead, go on until each kind has hit")
    parser.add_argument("--only", default="", help="a regular expression for the kinds of fault")
    parser.add_argument("--runs", type=int, default=4, help="at least this many")
    parser.add_argument("--at-once", type=int, default=8, help="runs in flight")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--pause", type=float, default=0.5, help="mean seconds between faults, at least")
    parser.add_argument("--patience", type=float, default=150, help="seconds of standstill that lose a run")
    parser.add_argument(
        "--settle", type=float, default=60, help="seconds for an ended run's workflow to close"
    )
    parser.add_argument("--sabotage", action="append", default=[], choices=SABOTAGES, help="break Longdive")
    parser.add_argument("--logs", type=Path, help="a new folder for them")
    return parser.parse_args(arguments)


def wreak(options, folder):
    """Prints a summary, and returns what was broken as (invariant, detail) pairs."""
    began = time.monotonic()
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        tally = Tally(stack.enter_context((folder / "faults.log").open("w")))
        traps = Traps(tally)
        servers = Postgres(fsync="on"), BillingModel(traps), Web(), Loopback(traps.answer_worker)
        postgres, model, web, switchboard = map(stack.enter_context, servers)
        web.hooks.append(lambda request: _search_fault(traps, request))
        team = stack.enter_context(Team(folder, postgres.empty_database(), model, web))
        names = {
            "PYTHONPATH": str(ROOT),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": KEY,
            "LONGDIVE_HEARTBEAT_SECONDS": str(HEARTBEAT_SECONDS),
            "LONGDIVE_STALL_SECONDS": str(STALL_SECONDS),
            "LONGDIVE_DRAIN_SECONDS": str(DRAIN_SECONDS),
            "LONGDIVE_LOG_FORMAT": "json",
        }
        command = [sys.executable, "-P", "-m", "bench.chaos.worker", switchboard.url, *options.sabotage]
        for worker in [team.worker(command, **names) for _ in range(options.workers)]:
            worker.serving()
        chaos = Chaos(options, folder, team, postgres, model, traps, tally)
        asyncio.run(chaos.run())
    chaos.report(("no internal error", error) for one in team.workers for error in _own_errors(one.log))
    _sum_up(chaos, time.monotonic() - began)
    return chaos.found


def _search_fault(traps, request):
    if request.path == "/search":
        query = request.query["q"]
        return traps.spring("search", "".join(re.findall(r"chaos\d+", query)[-1:]), query)
    return None


def _own_errors(log):
    """The exceptions that Longdive did not expect, and that were not injected."""
    for line in log.read_text(errors="replace").splitlines():
        with suppress(ValueError):
            record = json.loads(line)
            cause = record.get("exception", "")
            if record["logger"] == "longdive" and cause and INJECTED not in cause:
                yield f"{record.get('run_id')}: {record['message']}: {cause.splitlines()[-1][:200]}"


def _sum_up(chaos, seconds):
    subjects, tally, traps = chaos.subjects, chaos.tally, chaos.traps
    print(f"\nSeed {chaos.options.seed}, {seconds:.0f} s\n  Hit Drawn")
    for kind, drawn in sorted(tally.drawn.items()):
        print(f"{tally.hit[kind]:5} {drawn:5} {kind}")
    print(f"{tally.hit.total():5} {tally.drawn.total():5} faults")
    print(f"Of {len(ACTIVITIES)} activities, {len(traps.reached)} ran and {len(traps.struck)} were hit.")
    counts = {
        "runs": Counter(f"{one.kind} {one.status}" for one in subjects),
        "by SDK": Counter(one.provider for one in subjects),
        "by cap": Counter(next(iter(one.caps), "none") for one in subjects),
        "commands": Counter(receipt.outcome for one in subjects for receipt in one.receipts),
        "resumes": Counter(cause for one in subjects for cause in one.resumes),
        "attempts at a call": chaos.calls,
        "last workflows": Counter(one.outcome for one in chaos.workflows.values()),
    }
    for name, count in counts.items():
        print(f"{count.total():5} {name}: {', '.join(f'{n} {what}' for what, n in sorted(count.items()))}")
    print(
        "\n".join(f"BROKEN: {name}: {detail}" for name, detail in chaos.found) or "No invariant was broken."
    )
