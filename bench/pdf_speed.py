"""The CPU time that a page of PDF costs, here and in another checkout, by turns.

uv run python -m bench.pdf_speed FOLDER --against CHECKOUT [--runs 3]

"reading" is the reader alone. "adding" is `kb add` with its child processes, less the time to add one short
file: it covers reading, indexing and saving. The checkout needs `uv sync`.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import pypdfium2

from tests.documents.test_documents import pdf

READ_ALONE = """
import gc, pathlib, sys, time
from longdive.adapters import documents
if not hasattr(documents, "read_document"):
    from longdive.adapters.documents import formats as documents
    gc.set_threshold(50_000)  # As its parser's process does.
paths = sorted(pathlib.Path(sys.argv[1]).glob("*.pdf"))
documents.read_document(pathlib.Path(sys.argv[2]).read_bytes(), "file:///a.pdf")
start = time.process_time()
for path in paths:
    documents.read_document(path.read_bytes(), path.as_uri())
print(time.process_time() - start)
"""


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def add_seconds(checkout, folder):
    with tempfile.TemporaryDirectory() as home:
        variables = os.environ | {"LONGDIVE_HOME": home, "LONGDIVE_EMBEDDING_MODEL": "none"}
        command, before = [checkout / ".venv/bin/longdive", "kb", "add", "bench", folder], children_seconds()
        subprocess.run(command, cwd=home, env=variables, check=True, capture_output=True)
        return children_seconds() - before


def measure(checkout, folder, short):
    command = [checkout / ".venv/bin/python", "-c", READ_ALONE, folder, short]
    reading = subprocess.run(command, cwd=short.parent, check=True, capture_output=True).stdout
    return {
        "reading": float(reading),
        "adding": add_seconds(checkout, folder) - add_seconds(checkout, short.parent),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--against", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    pages = sum(len(pypdfium2.PdfDocument(path)) for path in options.folder.glob("*.pdf"))
    checkouts = Path(__file__).resolve().parents[1], options.against
    with tempfile.TemporaryDirectory() as scratch:
        (short := Path(scratch, "short.pdf")).write_bytes(pdf(["One line."]))
        runs = [
            [measure(checkout, options.folder, short) for checkout in checkouts] for _ in range(options.runs)
        ]
    for step in "reading", "adding":
        here, there = (median(run[side][step] for run in runs) * 1000 / pages for side in (0, 1))
        figures = {"ms_here": here, "ms_there": there, "ratio": here / there}
        print(json.dumps({"step": step, "pages": pages} | {name: round(n, 2) for name, n in figures.items()}))


if __name__ == "__main__":
    main()
