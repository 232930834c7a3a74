"""How well `check` tells supported claims from the rest.

    uv run python -m bench.claims CLAIMS.jsonl [--model none] [--limit N] [--corrupt]

Each line has `claim`, `evidence` (the cited page's text) and `label`, which is `supported` or not. The pages are
served on loopback, and one report that cites them all goes through `Client.check`. The rules were tuned on the
even lines, so the odd ones are held out. `--corrupt` measures seeded corruptions of the supported claims instead.
"""

import argparse
import asyncio
import json
import math
import random
import re
import tempfile
from pathlib import Path

from longdive.client import Client
from longdive.core.config import load_config
from longdive.core.text.markdown import escape
from longdive.core.verification.types import FAILED
from tests.support.loopback import Loopback, Response
from tests.support.runs import kill_server

MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
YEAR = r"\b(?:1[89]|20)\d\d\b"
NAME = rf"(?<=[a-z,] )(?!{MONTHS})[A-Z][a-z]{{3,}}\b"
NO_DAY = "".join(f"(?<!{month} )" for month in MONTHS.split("|"))
FIGURE = (
    rf"{NO_DAY}(?<![\w.,:/-])(?!{YEAR})\d[\d,]*(?:\.\d+)?(?<!,)(?![\w:/-]|[.,]\d| (?:{MONTHS})|, \d{{4}})"
)
SMALL = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


def change(pattern, replace, claim, chance):
    if found := list(re.finditer(pattern, claim)):
        match = chance.choice(found)
        return claim[: match.start()] + replace(match[0]) + claim[match.end() :]
    return None


def rewordings(figure):
    if figure in SMALL:
        return [str(SMALL.index(figure) + 2)]
    value = float(figure.replace(",", ""))
    if value in range(2, 13):
        return [SMALL[int(value) - 2]]
    if value >= 1000:
        scale, name = (1e6, "million") if value >= 1e6 else (1e3, "thousand")
        return [f"{value:.10g}", f"{value / scale:.10g} {name}", f"about {float(f'{value:.2g}'):,.0f}"]
    return [f"about {value:.0f}"] if value > 12 else []


def corruptions(rows, seed=0):
    """Rows whose label is the kind of change. Those of `reworded` are still true."""
    chance = random.Random(seed)
    names = [name for row in rows for name in re.findall(NAME, row["claim"])]

    def other_digit(figure):
        return str((int(figure[0]) + chance.randint(1, 7)) % 9 + 1) + figure[1:]

    changes = {
        "figure": (FIGURE, other_digit),
        "date": (YEAR, lambda year: str(int(year) + chance.choice([-7, -3, -2, -1, 1, 2, 3, 7]))),
        "name": (NAME, lambda name: chance.choice([other for other in names if other != name])),
        "negation": (r"\b(?:was|were|is|are|has|have|had|would|will)\b(?! not)", lambda verb: f"{verb} not"),
    }
    for index, row in enumerate(rows):
        yield row | {"label": "unchanged", "of": index}
        yield row | {"label": "citation", "of": index, "evidence": rows[index - len(rows) // 2]["evidence"]}
        for kind, (pattern, replace) in changes.items():
            if (claim := change(pattern, replace, row["claim"], chance)) and claim != row["claim"]:
                yield row | {"claim": claim, "label": kind, "of": index}
        for match in re.finditer(rf"{FIGURE}|(?<![\w-])(?:{'|'.join(SMALL)})(?![\w-])", row["claim"]):
            for words in rewordings(match[0]):
                claim = row["claim"][: match.start()] + words + row["claim"][match.end() :]
                if claim != row["claim"]:
                    yield row | {"claim": claim, "label": "reworded", "of": index}


async def check(rows, settings):
    """For each row, the claim that `check` makes of it."""
    pages = list(dict.fromkeys(row["evidence"] for row in rows))

    def respond(request):
        if not request.path[1:].isdigit():
            return Response("Not found", 404)
        text = pages[int(request.path[1:])].replace("\n", "\n\n")
        return Response(text, headers={"Content-Type": "text/plain; charset=utf-8"})

    with tempfile.TemporaryDirectory() as folder, Loopback(respond) as site:
        # As a table row, a claim stays whole however many sentences it has.
        lines = [f"| {escape(row['claim'])} [1]({site.url}/{pages.index(row['evidence'])}) |" for row in rows]
        (file := Path(folder) / "claims.md").write_text("\n".join(["| Claim |", "|---|", *lines]))
        config = load_config(home=Path(folder) / "home", allow_hosts="127.0.0.1", **settings)
        try:
            async with Client(config) as client:
                result = await (await client.check(file, out=False)).result()
        finally:
            kill_server(config)
    if len(result.claims) != len(rows):
        raise SystemExit(f"{len(result.claims)} claims came of {len(rows)}. {result.message}")
    print(f"{result.message} {result.usage.calls} model calls.")
    return result.claims


def rate(values):
    share = sum(values) / len(values) if values else math.nan
    return share, math.sqrt(share * (1 - share) / max(len(values), 1))


def print_accuracy(rows, claims):
    pairs = [(row, claim.verdict in FAILED) for row, claim in zip(rows, claims, strict=True)]
    for name, part in [("tuned half", pairs[::2]), ("held-out half", pairs[1::2]), ("all", pairs)]:
        caught, caught_error = rate([flag for row, flag in part if row["label"] != "supported"])
        passed, passed_error = rate([not flag for row, flag in part if row["label"] == "supported"])
        print(
            f"{name:14} n={len(part):<4} balanced accuracy {(caught + passed) / 2:.3f} "
            f"± {math.hypot(caught_error, passed_error) / 2:.3f}   caught {caught:.3f}, passed {passed:.3f}"
        )


def print_corruptions(rows, claims):
    """A claim that is flagged even unchanged would count as caught for nothing, so it is left out."""
    pairs = [(row, claim.verdict in FAILED) for row, claim in zip(rows, claims, strict=True)]
    clean = {row["of"] for row, flag in pairs if row["label"] == "unchanged" and not flag}
    kinds = ["figure", "date", "name", "negation", "citation"]
    for name, wanted in [
        *((kind, [kind]) for kind in kinds),
        ("all five", kinds),
        ("reworded", ["reworded"]),
    ]:
        found = [flag for row, flag in pairs if row["label"] in wanted and row["of"] in clean]
        print("{:10} n={:<4} flagged {:.3f} ± {:.3f}".format(name, len(found), *rate(found)))
    # Of all true claims: one that was flagged already counts if its reason now names one more figure or date.
    faults = [
        (c.verdict in FAILED, len(re.findall("the (?:figure|date) “|, not ", c.reason))) for c in claims
    ]
    before = {
        row["of"]: fault for row, fault in zip(rows, faults, strict=True) if row["label"] == "unchanged"
    }
    worse = [
        fault > before[row["of"]]
        for row, fault in zip(rows, faults, strict=True)
        if row["label"] == "reworded"
    ]
    print("reworded, of all true claims: n={} newly flagged {:.3f} ± {:.3f}".format(len(worse), *rate(worse)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("claims", type=Path)
    parser.add_argument("--model", default="none")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--corrupt", action="store_true")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.claims.read_text().split("\n") if line][: options.limit]
    if options.corrupt:
        rows = list(corruptions([row for row in rows if row["label"] == "supported"]))
    claims = asyncio.run(check(rows, {"model": options.model}))
    (print_corruptions if options.corrupt else print_accuracy)(rows, claims)


if __name__ == "__main__":
    main()
