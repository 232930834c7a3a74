"""How well a table takes the results of trials from their reports, with the model that your settings name.

uv run python -m bench.table_scores RECORDS REPORTS [--report NAME]... [--limit N] [--binary] [--show-misses]
uv run python -m bench.table_scores RECORDS --run ID [--binary] [--show-misses]

Each line of RECORDS has `source`, `outcome`, `intervention`, `comparator` and `outcome_type`, and for each of
`intervention_` and `comparator_`: `events`, `group_size`, `mean` and `standard_deviation`. An empty field means that
the report does not give it. REPORTS is a folder with a file named after each source. No recorded number is printed
without `--show-misses`, or shown to the model.
"""

import argparse
import asyncio
import csv
import io
import json
import math
import random
import sys
from pathlib import Path

from longdive.client import Client
from longdive.core.config import load_config
from longdive.core.errors import LongdiveError
from longdive.core.text.sanitize import one_line

QUESTION = "What did each trial find for this outcome, in the intervention group and in the comparator group?"
KEPT = ("source", "outcome", "intervention", "comparator")
GROUPS = ("intervention", "comparator")
MEASURES = {
    "events": "for a binary outcome, how many participants of the {} group had it: a count, not a percentage",
    "group_size": "how many participants of the {} group were analysed for this outcome",
    "mean": "for a continuous outcome, its mean in the {} group, not a median",
    "standard_deviation": "the standard deviation of that mean in the {} group, not a standard error",
}
OF_TYPE = {"binary": ("events", "group_size"), "continuous": ("group_size", "mean", "standard_deviation")}


def fields_of(*types):
    measures = [measure for measure in MEASURES if any(measure in OF_TYPE[kind] for kind in types)]
    return {f"{group}_{measure}": MEASURES[measure].format(group) for group in GROUPS for measure in measures}


def chosen(records, names, limit, seed):
    sources = sorted({record["source"] for record in records})
    if unknown := set(names) - set(sources):
        raise SystemExit(f"There is no record to score for {', '.join(sorted(unknown))}.")
    sources = names or sources
    drawn = random.Random(seed).sample(sources, min(limit, len(sources))) if limit else sources
    return [record for record in records if record["source"] in drawn]


async def start(client, records, folder):
    files = {path.stem: path for path in folder.iterdir()}
    sources = list(dict.fromkeys(record["source"] for record in records))
    if missing := [source for source in sources if source not in files]:
        raise SystemExit(f"{folder} has no file for {', '.join(missing)}.")
    rows = io.StringIO()
    csv.writer(rows).writerows([KEPT, *([record[name] for name in KEPT] for record in records)])
    fields = fields_of(*{record["outcome_type"] for record in records})
    return await client.table(
        QUESTION,
        columns=[f"{name}:number:{description}" for name, description in fields.items()],
        rows_file="outcomes.csv",
        rows_content=rows.getvalue().encode(),
        docs=[files[source] for source in sources],
        search_api="none",
        out=False,
    )


def paired(records, table):
    """Each record of a report that the table has, with its cells. A row that was lost has none."""

    def key(values):
        return tuple(one_line(str(value)).casefold() for value in values)

    rows = {
        key([row.name, *(row.cells[name].value or "" for name in KEPT[1:])]): row.cells for row in table.rows
    }
    sources, asked = {row.name for row in [*table.rows, *table.left_out]}, {c.name for c in table.columns}
    return [
        (record, rows.get(key(record[name] for name in KEPT), {}))
        for record in records
        if record["source"] in sources and asked >= fields_of(record["outcome_type"]).keys()
    ]


def outcome_of(recorded, cell):
    is_given = cell is not None and (cell.value is not None or cell.status == "conflict")
    if recorded in ("", None):
        return "extra" if is_given else "right"
    if not is_given:
        return "empty"
    is_right = isinstance(cell.value, int | float) and math.isclose(cell.value, float(recorded))
    return "right" if is_right else "wrong"


def share(hits):
    rate = sum(hits) / len(hits)
    return f"{rate:.1%} ± {math.sqrt(rate * (1 - rate) / len(hits)):.1%} ({sum(hits)} of {len(hits)})"


def scores(pairs, *, show_misses=False):
    """The lines to print."""
    for kind in OF_TYPE:
        own, fields = [pair for pair in pairs if pair[0]["outcome_type"] == kind], fields_of(kind)
        if not own:
            continue
        found = [
            {name: outcome_of(record[name], cells.get(name)) for name in fields} for record, cells in own
        ]
        whole = [set(row.values()) == {"right"} for row in found]
        yield f"{kind.capitalize()} records with all {len(fields)} numbers right: {share(whole)}"
        for name in fields:
            column = [row[name] for row in found]
            misses = ", ".join(f"{column.count(miss)} {miss}" for miss in ("wrong", "empty", "extra"))
            yield f"  {name:32} {share([one == 'right' for one in column])}; {misses}"
    every = [(record, name, cells.get(name)) for record, cells in pairs for name in fields_of(*OF_TYPE)]
    blank = [outcome_of("", cell) for record, name, cell in every if cell and record[name] in ("", None)]
    yield f"Values given where the record has none: {blank.count('extra')} of {len(blank)} empty fields"
    for record, name, cell in every if show_misses else ():
        if (miss := outcome_of(record[name], cell)) != "right":
            given = cell and cell.model_dump(exclude_defaults=True)
            where = {key: record[key] for key in KEPT} | {"field": name, "miss": miss}
            yield json.dumps(where | {"recorded": record[name], "cell": given}, ensure_ascii=False)


async def result_of(options, records):
    async with Client(load_config(), notify=lambda line: print(line, file=sys.stderr)) as client:
        run = await (client.attach(options.run) if options.run else start(client, records, options.reports))
        print(f"Run {run.id}. Score it again with --run {run.id}", file=sys.stderr, flush=True)
        return await run.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("reports", type=Path, nargs="?")
    parser.add_argument("--run", help="score this earlier run, and start none")
    parser.add_argument("--report", action="append", default=[], help="take only this source")
    parser.add_argument("--limit", type=int, help="draw this many reports at random")
    parser.add_argument("--seed", type=int, default=0, help="of that draw")
    parser.add_argument("--binary", action="store_true", help="take only the binary outcomes")
    parser.add_argument(
        "--show-misses", action="store_true", help="print each miss, with the recorded number"
    )
    options = parser.parse_args()
    if not (options.reports or options.run):
        parser.error("give the folder of reports, or --run")
    records = [json.loads(line) for line in options.records.read_bytes().splitlines() if line.strip()]
    records = [record for record in records if not options.binary or record["outcome_type"] == "binary"]
    records = chosen(records, options.report, options.limit, options.seed)
    try:
        result = asyncio.run(result_of(options, records))
    except LongdiveError as error:
        raise SystemExit(str(error)) from None
    if not result.table or not {*KEPT[1:]} <= {column.name for column in result.table.columns}:
        raise SystemExit(f"The run is {result.status}, with no table of outcomes. {result.message}")
    pairs, usage = paired(records, result.table), result.usage
    unfilled = sum(not row.filled for row in result.table.rows) + sum(not cells for _, cells in pairs)
    reports = len({record["source"] for record, _ in pairs})
    print(
        f"{len(pairs)} records of {reports} reports. The run is {result.status}, with {unfilled} rows unfilled."
    )
    print(*scores(pairs, show_misses=options.show_misses), sep="\n")
    cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.2f}"
    print(
        f"Cost: {cost}, for {usage.calls:,} calls, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    )


if __name__ == "__main__":
    main()
