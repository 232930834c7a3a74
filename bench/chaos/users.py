"""The people who start runs, steer them, and resume those that wait for a reason."""

import asyncio
import random
import time
from dataclasses import dataclass, field

from bench.chaos.faults import STALL_SECONDS
from bench.chaos.model import INPUT_PRICE, OUTPUT_PRICE
from longdive.core.errors import LongdiveError
from tests.support.web import NOUNS

KINDS = ("deep", "table", "thorough", "revise")
PROVIDERS = ("openai", "anthropic")
MODEL_TIMEOUT_SECONDS = 5
OUTAGE_MINUTES = 0.5  # It also shortens the pauses between the sends of a prompt.
# From less than a run needs, to enough for a run that loses a few calls.
CAPS = {"max_tokens": (20_000, 30_000, 40_000, 55_000, 80_000), "max_cost": (0.07, 0.09, 0.12, 0.16, 0.25)}
# Words of the faults that can make a run wait, by what it waits for.
CAUSES = {
    "error": ("activity", "terminate", "reset", "folder"),
    "outage": ("model", "search", "billing", "stream", "reply", "worker", "postgres"),
}


@dataclass
class Subject:
    """A run as its user knows it."""

    id: str
    kind: str
    provider: str
    caps: dict
    started: bool = False
    over: bool = False  # It has ended, or has been given up.
    status: str = ""
    met_cap: bool = False
    receipts: list = field(default_factory=list)
    outgrown: list = field(default_factory=list)  # Its earlier caps, each with the time until which it held.
    resumes: list = field(default_factory=list)  # What it waited for, each time.


class User:
    """Repeats whatever is answered with an error."""

    def __init__(self, chaos, number):
        self.chaos, self.client = chaos, chaos.client
        self.chance = random.Random(f"{chaos.options.seed}/{number}")
        cap = ["", *CAPS][number % 3]
        self.subject = Subject(
            id=f"chaos{number:04}",
            kind=KINDS[number % len(KINDS)],
            provider=PROVIDERS[(number + number // len(KINDS)) % len(PROVIDERS)],
            caps={cap: CAPS[cap][number // 3 % len(CAPS[cap])]} if cap else {},
        )

    async def see_through(self):
        """Returns when the run has ended, or has stood still for `patience` seconds."""
        run = await self._start()
        self.subject.started = True
        commands = asyncio.create_task(self._command(run))
        try:
            await self._attend(run)
        finally:
            self.subject.over = True
        await commands

    async def _start(self):
        subject, chance, client = self.subject, self.chance, self.client
        id = subject.id
        options = {
            "id": id,
            "out": False,
            "model": f"{subject.provider}:{id}",
            "input_price": INPUT_PRICE,
            "output_price": OUTPUT_PRICE,
            "model_timeout_seconds": MODEL_TIMEOUT_SECONDS,
            "outage_minutes": OUTAGE_MINUTES,
            "search_api": ["searxng"],
            "max_tokens": 0,
            **subject.caps,
        }
        if subject.kind == "table":
            rows = f": Alder {id}, Birch {id}" if chance.random() < 0.8 else ""  # Or they are searched for.
            return await insist(client.table, f"What did the survey of pumps count in {id}{rows}?", **options)
        if subject.kind == "thorough":
            options["docs"] = [self._write_documents()]
        if subject.kind == "revise":
            if parent := await self._parent():
                if "max_cost" in parent.caps:  # It is inherited.
                    subject.caps = {"max_cost": parent.caps["max_cost"]} | subject.caps
                order = f"Add Costs {id}" + chance.choice(["", " and shorten the last section"])
                return await insist(client.revise, parent.id, order, **options)
            subject.kind = "deep"
        return await insist(client.start, f"Is the pump {id} worth it?", mode=subject.kind, **options)

    def _write_documents(self):
        (folder := self.chaos.folder / "documents" / self.subject.id).mkdir(parents=True)
        for name in "log", "audit":
            lines = [
                f"The {name} of the {noun} counted {self.chance.randrange(100, 9999)} faults of the pump."
                for noun in NOUNS
            ]
            (folder / f"{name}.md").write_text(f"# The {name}\n\n" + "\n\n".join(lines))
        return folder

    async def _parent(self):
        """One of the latest runs with a whole report. It waits for the first, unless none can come."""
        while True:
            others = [one for one in self.chaos.subjects if one.kind != "revise"]
            if whole := [one for one in others if one.status == "complete"]:
                return self.chance.choice(whole[-4:])
            if all(one.status for one in others):
                return None
            await asyncio.sleep(0.5)

    async def _command(self, run):
        subject, chance = self.subject, self.chance
        for number in range(chance.randint(1, 3)):
            await asyncio.sleep(chance.uniform(0, 10 if number else 4))
            id = f"{subject.id}x{number}"
            if number and chance.random() < 0.5:
                subject.receipts.append(await insist(run.pause, id=f"{id}-pause"))
                await asyncio.sleep(chance.uniform(0, 3))
                subject.receipts.append(await insist(run.continue_, id=f"{id}-continue"))
            else:
                subject.receipts.append(await insist(run.steer, f"Mind the last of {id}", id=id))

    async def _attend(self, run):
        subject, seen, moved_at, resumed_at = self.subject, 0, time.monotonic(), 0

        def look(store):
            is_heard = not store.events.queued_commands(run.id)
            return is_heard, store.runs.get(run.id), store.events.after(run.id, seen)

        while time.monotonic() < moved_at + self.chaos.options.patience:
            is_heard, record, events = await insist(self.client._session.use, look)
            if record.status == "failed" and await self._raise_cap(run, record.message):
                continue
            if record.finished:
                return
            if any(event.kind not in ("retry", "waiting", "resumed", "command") for event in events):
                moved_at = time.monotonic()
            seen = events[-1].number if events else seen
            # A hang strikes some time before it is noticed.
            hits = [
                hit.kind for hit in self.chaos.tally.by_run[run.id] if hit.at > resumed_at - STALL_SECONDS
            ]
            if is_heard and set(" ".join(hits).split()) & set(CAUSES.get(record.waiting_for, ())):
                id, resumed_at, moved_at = f"{run.id}r{len(subject.resumes)}", time.time(), time.monotonic()
                subject.resumes.append(record.waiting_for)
                await insist(run.resume, id=id, unpause=False, detach=True)
            await asyncio.sleep(1)

    async def _raise_cap(self, run, message):
        """Once, if the cap was too low for any result."""
        subject = self.subject
        if subject.outgrown or not any(word in message for cap in subject.caps for word in (cap, "budget")):
            return False
        subject.outgrown.append((subject.caps, time.time()))
        subject.caps = {name: cap * 4 for name, cap in subject.caps.items()}
        subject.resumes.append("a higher cap")
        await insist(run.resume, id=f"{run.id}-cap", detach=True, **subject.caps)
        return True


async def insist(action, *arguments, **options):
    for _ in range(120):
        try:
            return await action(*arguments, **options)
        except LongdiveError as error:
            last = error
            await asyncio.sleep(1)
    raise last
