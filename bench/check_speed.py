"""The CPU time of `check --model none` on a long report whose links lead to real pages on loopback. Needs Linux.

uv run python -m bench.check_speed FOLDER [--words 4000] [--pages 30] [--command PATH]

FOLDER has gzipped pages, and `expected.jsonl` with each one's `file` and `text`. The report is made of their sentences,
drawn by a seeded chance and each less one word, so that none is found word for word. The time is that of the command
with its worker and parsers, and of the Temporal server. Start-up is what a report of one sentence takes.
"""

import argparse
import ctypes
import gzip
import json
import os
import random
import re
import resource
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.scripted_model import ScriptedModel
from tests.support.loopback import Loopback, Response
from tests.support.processes import Shell, server_pid
from tests.support.web import Web

ROUNDS = 3
ADOPT_ORPHANS = 36  # So that a parser which outlives the command is counted.


def report(pages, words, site):
    chance, body = random.Random(0), []
    while sum(len(sentence.split()) for sentence in body) < words:
        n = chance.randrange(len(pages))
        drawn = chance.choice(pages[n][1]).split()
        del drawn[chance.randrange(1, len(drawn) - 1)]
        cited = "".join(f"[{m + 1}]" for m in {n, chance.choice([n, n, chance.randrange(len(pages))])})
        body.append(f"{' '.join(drawn)[:-1]}{f' {cited}' * (not body or chance.random() < 0.7)}.")
    paragraphs = [" ".join(body[start : start + 5]) for start in range(0, len(body), 5)]
    entries = "\n".join(f"{n}. {site}/{file}" for n, (file, _) in enumerate(pages, 1))
    return "\n\n".join(["# Report", *paragraphs, "## Sources", entries])


def cpu_seconds(shell):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    used, pid = resource.getrusage(resource.RUSAGE_CHILDREN), server_pid(shell.config)
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] if pid else []
    return used.ru_utime + used.ru_stime, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def measure(shell, text):
    (shell.folder / "report.md").write_text(text)
    before = cpu_seconds(shell)
    out, err = shell.start("check", "report.md", "--model", "none", "--json").communicate()
    result = json.loads(out) if out else sys.exit(err)
    time.sleep(1)
    command, server = (now - then for now, then in zip(cpu_seconds(shell), before, strict=True))
    return command, server, len(result["claims"]), result["sources_read"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--words", type=int, default=4000)
    parser.add_argument("--pages", type=int, default=30)
    parser.add_argument("--command", nargs="+", help="Another version's `longdive`.")
    options = parser.parse_args()
    rows = map(json.loads, (options.folder / "expected.jsonl").read_text().splitlines())
    pages = [
        (Path(row["file"]).name, re.findall(r"[A-Z][ -\-/-~]{60,300}\.(?=\s)", row["text"])) for row in rows
    ]
    pages = random.Random(0).sample([page for page in pages if len(page[1]) >= 8], options.pages)
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1, 0, 0, 0)

    def respond(request):
        path = options.folder / request.path.rpartition("/")[2]
        if path.suffix != ".gz":
            return Response("", 404)
        return Response(gzip.decompress(path.read_bytes()), headers={"Content-Type": "text/html"})

    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        Web() as web,
        Loopback(respond) as site,
        Shell(model, web, Path(folder)) as shell,
    ):
        shell.program = options.command or shell.program
        measure(shell, report(pages, 1, f"{site.url}/first"))  # It starts the server and makes the database.
        for name, words in ("start-up", 1), (f"{options.words} words", options.words):
            # Each round has addresses of its own, so no page comes from the cache.
            rounds = [measure(shell, report(pages, words, f"{site.url}/{words}/{n}")) for n in range(ROUNDS)]
            command, server, claims, read = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"{name}: {command:.1f} CPU s, and {server:.1f} in the server; {claims} claims, {read} pages"
            )


if __name__ == "__main__":
    main()
