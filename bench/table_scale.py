"""How the cost of `longdive table` grows with its rows. It exits with 1 if a figure misses its goal.

uv run python -m bench.table_scale [--rows 100 1000] [--shape documents web] [--columns 5] [-- FLAGS FOR TABLE]
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from longdive.adapters.temporal.connection import connect
from longdive.adapters.temporal.server import server_pid
from tests.scripted_model import ScriptedModel
from tests.support.processes import Shell
from tests.support.web import NOUNS, VERBS, Web

DOCUMENT_CHARS = 10_000
MOST_GROWTH = 1.2  # Of the CPU for each row.
# Of a history, Temporal allows 51,200 events, 50 MB, and 2 MB in a payload. These are where it begins to warn.
GOALS = {
    "peak MB, with its parsers": 500,
    "longest history, events": 10_240,
    "longest history, KB": 10_000,
    "largest event with its payloads, KB": 512,
    "rows that are missing or empty": 0,
    "histories left after delete": 0,
}


def column_names(count):
    return [f"{NOUNS[n % len(NOUNS)]} {VERBS[n // len(NOUNS)]}" for n in range(count)]


def documents(folder, rows, columns):
    """A row for each document, which states a figure for each column somewhere in its text."""
    folder.mkdir()
    for number in range(rows):
        chance = random.Random(f"{folder.name}/{number}")
        paragraphs = [f"The {name} came to {chance.randrange(100, 9999)} in all." for name in columns]
        while sum(map(len, paragraphs)) < DOCUMENT_CHARS:
            sentences = (
                f"The {chance.choice(NOUNS)} near the {chance.choice(NOUNS)} was in use over the following seasons."
                for _ in range(5)
            )
            paragraphs.append(" ".join(sentences))
        chance.shuffle(paragraphs)
        (folder / f"survey-{number}.md").write_text("\n\n".join([f"# Survey {number}", *paragraphs]))
    return ["--docs", folder.name, "--row-per-document", "--search-api", "none"]


def web(folder, rows, columns):
    """Named rows, each of which searches for pages of its own."""
    file = folder.with_suffix(".csv")
    file.write_text("\n".join(["Site", *(f"Site {number} of {folder.name}" for number in range(rows))]))
    return ["--rows", file.name]


SHAPES = {"documents": documents, "web": web}


def cpu_seconds(process):
    return sum(process.cpu_times()[:2])


def watched(shell, *arguments):
    """Runs a command, and gives what it printed and what it took. Its children are sampled, as it waits for none."""
    server = psutil.Process(pid) if (pid := server_pid(shell.config)) else None
    server_before, began = cpu_seconds(server) if server else 0, time.monotonic()
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
        started = subprocess.Popen(
            [*shell.program, *arguments], env=shell.variables, cwd=shell.folder, **streams
        )
        shell.started.append(started)
        command = psutil.Process(started.pid)
        seconds, peak = {}, 0
        while command.status() != psutil.STATUS_ZOMBIE:
            memory = 0
            for process in command, *command.children(recursive=True):
                with suppress(psutil.Error):
                    seconds[process.pid] = cpu_seconds(process)
                    memory += process.memory_info().rss
            peak = max(peak, memory)
            time.sleep(0.2)
        _, status, usage = os.wait4(command.pid, 0)
        out.seek(0), err.seek(0)
        started.returncode = os.waitstatus_to_exitcode(status)
        if started.returncode:
            sys.exit(f"longdive {arguments[0]} exited {started.returncode}:\n{err.read().decode()[-2000:]}")
        printed = out.read()
    own_peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return printed, {
        "seconds": time.monotonic() - began,
        "CPU seconds": max(sum(seconds.values()), usage.ru_utime + usage.ru_stime),
        "CPU seconds of Temporal's server": cpu_seconds(server) - server_before if server else 0,
        "peak MB of the command": own_peak / 1e6,
        "peak MB, with its parsers": max(peak, own_peak) / 1e6,
        "MB of Temporal's server at the end": server.memory_info().rss / 1e6 if server else 0,
    }


async def histories(config, run_id):
    """For each history of the run and of its children, the bytes of each event."""
    client, found = await connect(config), []
    async for one in client.list_workflows(f"WorkflowId = '{run_id}' OR WorkflowId STARTS_WITH '{run_id}/'"):
        events = client.get_workflow_handle(one.id, run_id=one.run_id).fetch_history_events()
        found.append([event.ByteSize() async for event in events])
    return found


def measure(shell, model, shape, run_id, rows, options):
    columns = column_names(options.columns)
    arguments = [
        *shape(shell.folder / run_id, rows, columns),
        *(f"--column={name}:number" for name in columns),
    ]
    arguments += ["--max-tokens", "0"]
    model.calls.clear()
    printed, figures = watched(
        shell, "table", "What did each survey find?", "--id", run_id, "--json", *arguments, *options.flags
    )
    table, events = json.loads(printed)["table"], asyncio.run(histories(shell.config, run_id))
    filled = [sum(bool(cell["evidence"]) for cell in row["cells"].values()) for row in table["rows"]]
    deleting = watched(shell, "delete", run_id, "--yes")[1]
    return figures | {
        "model calls": len(model.calls),
        "cells with a quote": sum(filled),
        "rows that are missing or empty": rows - sum(map(bool, filled)),
        "histories": len(events),
        "longest history, events": max(map(len, events)),
        "longest history, KB": max(map(sum, events)) / 1e3,
        "largest event with its payloads, KB": max(map(max, events)) / 1e3,
        "seconds to delete": deleting["seconds"],
        "histories left after delete": len(asyncio.run(histories(shell.config, run_id))),
    }


def compare(name, options):
    """Prints the figures of one shape, and returns its misses."""
    few, many = options.rows
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        Web(page_chars=DOCUMENT_CHARS) as pages,
        Shell(model, pages, Path(folder)) as shell,
    ):
        # The first run starts the server and compiles the modules. The second is the cost of starting.
        _, one, small, large = (
            measure(shell, model, SHAPES[name], f"run{number}", rows, options)
            for number, rows in enumerate([1, 1, few, many])
        )
    print(f"{name:40}{'1 row':>12}{few:12,}{many:12,}")
    for figure in large:
        print(f"{figure:40}", *(f"{run[figure]:11,.1f}" for run in (one, small, large)))

    def beyond_one(run, rows, figure):
        return (run[figure] - one[figure]) / (rows - 1) * rows

    cpu, server = "CPU seconds", "CPU seconds of Temporal's server"
    ratios = {
        "CPU": large[cpu] / small[cpu],
        "CPU without start-up": beyond_one(large, many, cpu) / beyond_one(small, few, cpu),
        "CPU with Temporal's server": (large[cpu] + large[server]) / (small[cpu] + small[server]),
    }
    for figure, ratio in ratios.items():
        print(f"{f'{figure}, times':64}{ratio:12.1f}", flush=True)
    missed = [figure for figure, ratio in ratios.items() if ratio > MOST_GROWTH * many / few]
    missed += [figure for figure, most in GOALS.items() if max(small[figure], large[figure]) > most]
    return [f"{name}: {figure}" for figure in missed]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[100, 1000])
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--columns", type=int, default=5)
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()
    if missed := [miss for name in options.shape for miss in compare(name, options)]:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
