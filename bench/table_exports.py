"""CPU time, memory and size of a large table's downloads.

uv run python -m bench.table_exports [ROWS COLUMNS [FORMAT]...]

Each filled cell has a quote of its own. Each format is written by `longdive export`, in a process of its own.
"""

import os
import random
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from longdive.core.evidence import Note, Position, Snapshot, Span
from longdive.core.report.citations import build_report
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunSetup
from longdive.core.table.markdown import with_table
from longdive.core.table.types import MOST_COLUMNS, MOST_ROWS, Cell, Column, Row, Table
from longdive.store import Store

_KINDS = [
    ("Patients randomised", "number", ""),
    ("Main finding", "text", ""),
    ("Budget", "number", "EUR"),
    ("Double blind", "boolean", ""),
    ("Start", "date", ""),
    ("Mortality", "number", "%"),
]
_WORDS = "the drug lowered blood pressure more than placebo in older patients after twelve weeks of treatment"


def save_table(url: str, rows: int, columns: int) -> None:
    """As the published report of the run `big`. Of its cells, 90% are filled and 3% are partly supported."""
    chance, notes, pages = random.Random(1), dict[str, Note](), dict[str, Snapshot]()
    kinds = [_KINDS[n % len(_KINDS)] for n in range(columns)]
    table = Table(
        row_heading="Trial",
        columns=[Column(name=f"{name} {n}", type=kind) for n, (name, kind, _) in enumerate(kinds, 1)],
    )

    def words(count: int) -> str:
        return " ".join(chance.choices(_WORDS.split(), k=count))

    for n in range(rows):
        quotes = [f"In arm {chance.randrange(10**6)}, {words(20)}." for _ in kinds]
        name, marks = f"Sørensen et al. {n}", [Position(offset=0, page=3)]
        page = Snapshot(url=f"file:///papers/{n}.pdf", title=name, text="\n\n".join(quotes), marks=marks)
        pages[page.id], row = page, Row(id=str(n), name=name, document=page.url)
        for column, (_, kind, unit), quote in zip(table.columns, kinds, quotes, strict=True):
            if (luck := chance.random()) < 0.1:
                row.cells[column.name] = Cell(status="not_reported")
                continue
            label, span = f"E{len(notes) + 1}", Span(at := page.text.index(quote), at + len(quote))
            notes[label] = Note(topic_id="", snapshot_id=page.id, spans=[span], quote=quote, point="")
            number = {"": chance.randrange(5000), "EUR": chance.randrange(10**8), "%": round(luck * 30, 1)}[
                unit
            ]
            value = {"number": number, "text": words(12), "boolean": luck < 0.5, "date": "2024-03-05"}[kind]
            verdict = "partial" if luck > 0.97 else "supported"
            row.cells[column.name] = Cell(
                value=value, unit=unit, status="found", verdict=verdict, evidence=[label]
            )
        table.rows.append(row)
    body, claims, span = with_table("", [], table, notes, pages, "en")
    parts = {"notes": notes, "snapshots": pages, "claims": claims, "table": table, "table_span": span}
    with closing(Store(url)) as store:
        store.runs.create("big", "table", "What did each trial find?", "none", RunSetup())
        store.snapshots.add_pages("big", {page.url: (page, "") for page in pages.values()})
        report = build_report(title="Trials", body=body, language="en", **parts)
        store.records.put("big", "report", PublishedReport(report=report))


def main(rows: int = MOST_ROWS, columns: int = MOST_COLUMNS, *formats: str) -> None:
    with TemporaryDirectory() as home:
        url = f"sqlite:///{home}/store.db"
        # A child's peak memory counts from what its parent held.
        save = f"from bench.table_exports import save_table; save_table({url!r}, {rows}, {columns})"
        subprocess.run([sys.executable, "-c", save], check=True)
        for format in formats or ("csv", "xlsx"):
            path = Path(home, f"table.{format}")
            command = [
                sys.executable,
                "-P",
                "-m",
                "longdive",
                "export",
                "big",
                "--format",
                format,
                "--out",
                path,
            ]
            environment = os.environ | {"LONGDIVE_HOME": home, "LONGDIVE_DATABASE_URL": url}
            usage = os.wait4(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL).pid, 0)[2]
            print(
                f"{format}, {rows:,} rows by {columns} columns: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
                f"{usage.ru_maxrss / 1024:.0f} MB of memory, a file of {path.stat().st_size / 1e6:.1f} MB"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
