"""Records the stores of a release, which every later release must be able to take up.

    uv run python -m tests.record

It replaces tests/recorded/VERSION. The folders of released versions stay as they are.
"""

import asyncio
import hashlib
import json
import lzma
import re
import shutil
import socket
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from importlib.metadata import version
from pathlib import Path

from longdive.client import Client
from longdive.core import control
from longdive.core.config import load_config
from tests.scripted_model import ScriptedModel, error
from tests.support.commands import Commands, asks_back
from tests.support.earlier_runs import edit
from tests.support.problems import BOOK, PROBLEM, about, plans
from tests.support.runs import QUESTION, kill_server, until, variables
from tests.support.scripts.research import topic
from tests.support.scripts.solve import block
from tests.support.web import Web

RECORDED = Path(__file__).parent / "recorded"
MANUAL = "# Pumps\n\nA heat pump delivers about 3 units of heat for each unit of electricity that it draws.\n"


def once(model, kind, change):
    """Changes the next reply of a kind."""
    left = iter([change])
    model.on(kind, lambda _, reply: next(left, lambda _: None)(reply))


async def steered(client, model):
    """A question back, checkpoints, a steer, a second round, a retry and a pass that the reviewer orders."""
    asks_back(model)
    once(model, "supervise", lambda reply: reply | {"topics": [topic("heat pump", "grants", 1)]})
    once(model, "read", lambda _: error(503, "overloaded"))
    once(model, "review", lambda reply: reply | {"approved": False})
    run = await client.start(QUESTION, id="steered", enable_steering=True, memory_enabled=True)
    for command in lambda: run.answer("An old one"), lambda: run.steer("Mind the noise"):
        await run.result()
        await command()
    while not (await run.result()).finished:
        await run.continue_()


async def parked(client, model):
    once(model, "read", lambda _: error(401, "invalid_api_key"))
    run = await client.start(QUESTION, id="parked", mode="quick")
    await run.result()
    await (await run.resume()).result()


async def finished_early(client, model):
    reading, before = model.hold("read"), len(model.asked("read"))
    run = await client.start(QUESTION, id="finished-early")
    await until(lambda: len(model.asked("read")) > before)
    await run.pause()
    await run.finish()
    await run.result()
    reading.set()


async def from_documents(client, model):
    await client.kb.upload("manuals", {"pumps.md": MANUAL.encode()})
    await (await client.start(QUESTION, id="from-documents", kb="manuals", model="none")).result()


async def solved(client, model):
    await client.kb.upload("signals", {"signals.md": BOOK.encode()})
    once(model, "check_step", lambda _: {"corrections": ["Show the sum."], "passed": False})
    question = f"{PROBLEM} Use Theorem 1."
    await (await client.solve(question, id="solved", kb="signals", sandbox="monty")).result()


async def followed_up(client, model):
    await (await client.follow_up("parked", "What does it cost?", id="followed-up")).result()


async def revised(client, model):
    await (await client.revise("parked", "Add noise and shorten section 1", id="revised")).result()


async def refreshed(client, model):
    schedule = await client.schedules.add("parked", "7d")
    await (await client._session.temporal()).get_schedule_handle(schedule.id).trigger()

    async def started():
        return (await client.schedules.list())[0].last_run

    await (await client.attach(await until(started))).result()


async def tabled(client, model):
    """Rows that are found, a checkpoint, and a steer that adds a column."""
    run = await client.table(
        "Which heat pumps are there?", id="tabled", enable_steering=True, max_react_tool_calls=1
    )
    await run.result()
    await run.steer("Add the column noise")
    await run.result()


async def checked(client, model):
    url = (await (await client.attach("parked")).result()).sources[0].url
    Path("report.md").write_text(f"The survey counted 5 cases of heat pumps [1]({url}).")
    await (await client.check("report.md", id="checked")).result()


async def evaluated(client, model):
    Path("tasks.jsonl").write_text(json.dumps({"id": "pump", "question": QUESTION, "answer": "Yes"}))
    await (await client.eval("tasks.jsonl", id="evaluated")).result()


async def continued(client, model):
    """Its workflows continue as new, and it is left waiting with its research done."""
    run = await client.start(QUESTION, id="continued", enable_steering=True)
    await run.result()
    await run.continue_()
    await run.result()


SCENARIOS = [
    steered,
    parked,
    finished_early,
    from_documents,
    solved,
    followed_up,
    revised,
    refreshed,
    tabled,
    checked,
    evaluated,
    continued,
]


async def play(new_client, model):
    """Runs every scenario, which between them take each workflow through its branches."""
    for scenario in SCENARIOS:
        model.hooks.clear()
        model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 2)]})
        events = 20 if scenario is continued else None
        client = new_client(owner="someone", history_events=events, heartbeat_seconds=60)
        async with client, client.serving():
            await scenario(client, model)
            await asyncio.sleep(2)  # For its workflows to close, and Temporal's list to catch up.


# Each of the following leaves a run unfinished. Its topics take one step each, in turn: cost, then noise.
IN_TURN = {
    "search_api": "searxng",
    "cache_enabled": False,
    "max_concurrent_research_units": 1,
    "max_react_tool_calls": 1,
}


def two_topics(model):
    topics = [topic("heat pump", angle, 1) for angle in ("cost", "noise")]
    model.on("plan", lambda _, reply: reply | {"topics": topics})


def two_questions(model):
    def ask(call, _):
        left = ["Where?", "How big?"][call.prompt.count("The user answered:") :]
        return {"clarifying_question": left[0]} if left else None

    model.on("plan", ask)


def on_noise(call):
    return call.tag("topic").endswith("noise")


async def kill_at(client, model, kind, count, *arguments):
    """Kills a real command once it has asked for that many replies of a kind."""
    with Commands(dict(client.config.environment)) as commands:
        flags = {f"LONGDIVE_{name.upper()}": str(value) for name, value in IN_TURN.items()}
        command = commands.start(
            "ask", QUESTION, "--search-api", flags.pop("LONGDIVE_SEARCH_API"), *arguments, **flags
        )
        await until(lambda: len(model.asked(kind)) == count or command.poll() is not None)
        assert command.poll() is None, command.communicate()


async def killed(client, model, web):
    """Its steer is still queued."""
    model.hold("read", on_noise)
    await kill_at(client, model, "read", 2, "--id", "killed")
    assert (await (await client.attach("killed")).steer("Only Norway")).outcome == "queued"


async def killed_writing(client, model, web):
    model.hold("write_section", lambda _: len(model.asked("write_section")) == 3)
    await kill_at(client, model, "write_section", 3, "--id", "killed-writing", "--context-window", "4000")


async def out_of_credit(client, model, web):
    model.on("read", lambda call, _: error(429, "insufficient_quota") if on_noise(call) else None)
    run = await client.start(QUESTION, id="out-of-credit", **IN_TURN)
    assert (await run.result()).waiting_for == "credit"


async def paused(client, model, web):
    """One steer is in its brief, and one waits."""
    gate = model.hold("read", on_noise)
    run = await client.start(QUESTION, id="paused", **IN_TURN)
    await until(lambda: len(model.asked("read")) == 2)
    await run.steer("Mind the price")

    async def revised():
        return (await run.status()).steering_history[0].brief_after

    await until(revised)
    await run.pause()
    assert (await run.steer("Only Norway")).outcome == "applied"
    gate.set()


async def at_checkpoint(client, model, web):
    """The one after its first round."""
    run = await client.start(QUESTION, id="at-checkpoint", enable_steering=True, **IN_TURN)
    await run.result()
    await run.continue_()
    assert (await run.result()).message.startswith("Round 1")


async def at_question(client, model, web):
    """The second."""
    two_questions(model)
    run = await client.start(QUESTION, id="at-question", **IN_TURN)
    await run.result()
    await run.answer("Oslo")
    assert (await run.result()).message.startswith("How big?")


async def solving(client, model, web):
    plans(model, block("First"), block("Second", after=[1]))
    model.hold("solve_step", about("Second"))
    await client.solve(PROBLEM, id="solving", sandbox="monty")
    await until(lambda: any(map(about("Second"), model.asked("solve_step"))))


async def refreshing(client, model, web):
    first = await (await client.start(QUESTION, id="first", mode="quick", **IN_TURN)).result()
    edit(web, first.sources[0].url, "counted", "counted nearly")
    model.hold("update")
    await client.refresh("first", id="refreshing", **IN_TURN)
    await until(lambda: model.asked("update"))


async def evaluating(client, model, web):
    model.hold("read", on_noise)
    Path("tasks.jsonl").write_text(json.dumps({"id": "pump", "question": QUESTION, "answer": "Yes"}))
    await client.eval("tasks.jsonl", id="evaluating", baseline=False, **IN_TURN)
    await until(lambda: len(model.asked("read")) == 2)


UNFINISHED = [
    killed,
    killed_writing,
    out_of_credit,
    paused,
    at_checkpoint,
    at_question,
    solving,
    refreshing,
    evaluating,
]


async def record_finished(home):
    with ScriptedModel() as model, Web(page_chars=600) as web:
        environment = variables(model, web, home)
        await play(lambda **settings: Client(load_config(environment=environment, **settings)), model)


async def record_unfinished(home):
    with ScriptedModel() as model, Web(page_chars=600) as web:
        environment = variables(model, web, home) | {"LONGDIVE_HEARTBEAT_SECONDS": "60"}
        del environment["LONGDIVE_SEARCH_API"]  # A private run searches only a backend that it was given.
        for scenario in UNFINISHED:
            print(scenario.__name__, file=sys.stderr)
            model.hooks.clear()
            model.calls.clear()
            two_topics(model)
            async with Client(load_config(environment=environment, owner="someone")) as client:
                await scenario(client, model, web)


def traces_of_the_machine(data):
    paths = re.findall(rb"/(?:tmp|root|home|Users|var|private|work|usr|opt)/[\w./-]*", data)
    return paths + re.findall(rb"\b%s\b" % re.escape(socket.gethostname().encode()), data)


def saved_store(home):
    """Output folders are paths of the recording machine."""
    with closing(sqlite3.connect(home / "longdive.db", isolation_level=None)) as db:
        db.execute("UPDATE runs SET setup = json_remove(setup, '$.output_dir')")
        db.execute("VACUUM INTO ?", [str(copy := home / "copy.db")])
    return copy.read_bytes()


def digest_of_workflows():
    """Of all the code that decides whether a history replays: the workflows, and what their payloads are made of."""
    root = Path(control.__file__).parent.parent
    paths = sorted(
        path for layer in ("workflows", "activities", "core") for path in (root / layer).rglob("*.py")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def main():
    stores = {}
    for name, record in {"store.db": record_finished, "unfinished.db": record_unfinished}.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            try:
                asyncio.run(record(home := Path(folder) / "home"))
            finally:
                kill_server(load_config(environment={}, home=home))
            stores[name] = saved_store(home)
        if found := traces_of_the_machine(stores[name]):
            sys.exit(f"{name} would tell of this machine: {found[:3]}")
    shutil.rmtree(target := RECORDED / version("longdive"), ignore_errors=True)
    target.mkdir(parents=True)
    for name, data in stores.items():
        (target / f"{name}.xz").write_bytes(lzma.compress(data))
    workflows = {"version": control.WORKFLOW_VERSION, "digest": digest_of_workflows()}
    (target / "workflows.json").write_text(json.dumps(workflows) + "\n")
    print(f"Recorded {target}.")


if __name__ == "__main__":
    main()
