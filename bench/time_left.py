"""How far the status's `seconds_left` is off at a quarter, half and three quarters of real runs.

uv run python -m bench.time_left [--seed 1] [--each 2] [--at-once 4] [KIND ...]

The model is scripted. Each run draws its shape and its model's speed from the seed, and each call varies by up to 30%.
A writer's reply is padded to between 70% and 120% of the length that was asked for.
"""

import argparse
import asyncio
import json
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

from longdive.client import Client
from longdive.core.config import load_config
from tests.scripted_model import ScriptedModel
from tests.support.runs import QUESTION, kill_server, variables
from tests.support.scripts.research import topic
from tests.support.scripts.solve import block
from tests.support.web import Web

SHARES = (0.25, 0.5, 0.75)


def slow_down(model, web, chance):
    first_token, tokens_a_second, search = (
        chance.uniform(5, 12),
        chance.uniform(30, 70),
        chance.uniform(0.3, 2),
    )

    def think(call, reply):
        if call.kind.startswith("write") and (
            asked := re.search(r"about (\d+) words", call.prompt + call.system)
        ):
            reply = reply.ljust(int(int(asked[1]) * 6 * chance.uniform(0.7, 1.2)))
        tokens = len(reply if isinstance(reply, str) else json.dumps(reply)) / 4
        time.sleep((first_token + tokens / tokens_a_second) * chance.uniform(0.7, 1.3))
        return reply

    model.on("*", think)
    web.hooks.append(lambda request: time.sleep(search if request.path == "/search" else 0.2))


def deep(client, model, chance, mode="deep"):
    topics, steps, words = chance.randint(2, 7), chance.randint(2, 4), chance.choice([900, 1800, 2400])
    asked = {}

    def read(call, reply):
        step = asked[call.tag("topic")] = asked.get(call.tag("topic"), 0) + 1
        return reply | {"queries": [f"{call.tag('topic')} {step} {word}" for word in "ab"] * (step < steps)}

    angles = [topic("heat pump", f"aspect{n}", 2) | {"items": [n % 4 + 1]} for n in range(topics)]
    model.on("plan", lambda _, reply: reply | {"topics": angles})
    model.on("read", read)
    if mode == "quick":
        return f"{min(topics, 5)} topics", client.start(QUESTION, mode=mode, out=False)
    shape = f"{topics} topics of {steps} steps, {words} words"
    return shape, client.start(QUESTION, report_words=words, out=False)


def quick(client, model, chance):
    return deep(client, model, chance, "quick")


def table(client, _, chance):
    rows, at_once = chance.randint(6, 20), chance.choice([2, 4])
    start = client.table(
        "What did each survey count?",
        columns=["cases:number", "place:text"],
        rows=[f"Survey {n}" for n in range(rows)],
        max_concurrent_research_units=at_once,
        out=False,
    )
    return f"{rows} rows, {at_once} at once", start


def solve(client, model, chance):
    count, in_turn, steps = chance.randint(2, 4), chance.random() < 0.5, chance.randint(1, 3)
    blocks = [block(f"Part {n + 1}", [n] * bool(n and in_turn), steps == 1) for n in range(count)]
    model.on("frame_problem", lambda _, reply: reply | {"one_step": False})
    model.on("plan_blocks", lambda _, reply: reply | {"blocks": blocks})
    model.on(
        "plan_steps", lambda *_: {"steps": [{"title": f"Step {n}", "goal": "Go on."} for n in range(steps)]}
    )
    shape = f"{count} blocks of {steps} steps, {'in turn' if in_turn else 'side by side'}"
    return shape, client.solve("What is the convolution of two sequences?", out=False)


KINDS = {kind.__name__: kind for kind in (deep, quick, table, solve)}


async def measure(kind, seed, home, room):
    """At each share of the run, the estimate less the time that was really left, as a share of that time."""
    async with room:
        with ScriptedModel() as model, Web(results=1) as web:
            async with Client(
                load_config(environment=variables(model, web, home), heartbeat_seconds=60)
            ) as client:
                shape, start = KINDS[kind](client, model, chance := random.Random(f"{kind}{seed}"))
                slow_down(model, web, chance)
                run, samples = await start, []
                while not (status := await run.status()).finished:
                    if samples or status.status == "running":
                        samples.append((time.monotonic(), status))
                    await asyncio.sleep(2)
                ended = time.monotonic()
    total, errors, said = ended - samples[0][0], [], []
    for share in SHARES:
        at, then = next(sample for sample in samples if ended - sample[0] <= total * (1 - share))
        errors.append(then.seconds_left and then.seconds_left / (ended - at) - 1)
        said.append(f"{then.stage} {then.seconds_left} for {ended - at:.0f}")
    print(f"{kind}: {shape}; {status.status} in {total:.0f} s; {'; '.join(said)}", flush=True)
    return errors


async def main(options, home):
    room, seeds = asyncio.Semaphore(options.at_once), range(options.seed, options.seed + options.each)
    runs = [(kind, seed) for seed in seeds for kind in options.kinds or KINDS]
    measured = await asyncio.gather(*(measure(kind, seed, home, room) for kind, seed in runs))
    for kind in options.kinds or KINDS:
        own = [errors for run, errors in zip(runs, measured, strict=True) if run[0] == kind]
        for share, errors in zip(SHARES, zip(*own, strict=True), strict=True):
            off = [abs(error) for error in errors if error is not None]
            figures = f"median {statistics.median(off):.0%}, worst {max(off):.0%}" if off else "none"
            print(f"{kind} at {share:.0%}: {len(off)} of {len(own)} had an estimate; error: {figures}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", type=int, default=2)
    parser.add_argument("--at-once", type=int, default=4)
    with tempfile.TemporaryDirectory() as folder:
        try:
            asyncio.run(main(parser.parse_args(), Path(folder)))
        finally:
            kill_server(load_config(environment={}, home=Path(folder)))
