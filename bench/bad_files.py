"""Files that hang or swell their parser, among good ones: `kb add` must name them, and read the rest.

uv run python -m bench.bad_files [--good FOLDER]

The limits are the real ones, so it takes over a minute and about 3 GB. `--good` adds the files of a folder.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.w1 import LONGDIVE
from tests.documents.test_documents import pdf
from tests.support.bad_files import hanging_pdf, swelling_pdf
from tests.support.runs import process_variables

GOOD_OF_A_KIND = 20
BAD = {"00-hangs.pdf": hanging_pdf, "10-swells.pdf": swelling_pdf}


def write_files(folder):
    for number in range(GOOD_OF_A_KIND):
        fact = f"Pump {number} costs {4000 + number} euros."
        (folder / f"{number:02}.pdf").write_bytes(pdf([fact]))
        (folder / f"{number:02}.html").write_text(f"<p>{fact}</p>")
        (folder / f"{number:02}.md").write_text(fact)
    for name, make in BAD.items():
        (folder / name).write_bytes(make())


def add(folder):
    """The result, the peak megabytes of the command, and those of each child."""
    variables = {"LONGDIVE_HOME": str(folder / "home"), "LONGDIVE_EMBEDDING_MODEL": "none"}
    command = [LONGDIVE, "kb", "add", "bench", folder / "docs", "--json"]
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            command, env=process_variables(variables), stdout=output, stdin=subprocess.DEVNULL
        )
        peaks = {}
        while process.poll() is None:
            with suppress(psutil.Error):
                for one in process, *process.children():
                    peaks[one] = max(peaks.get(one, 0), one.memory_info().rss / 1e6)
            time.sleep(0.1)
        output.seek(0)
        return json.load(output), peaks.pop(process), peaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--good", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (docs := Path(name, "docs")).mkdir()
        write_files(docs)
        if options.good:
            shutil.copytree(options.good, docs / "given")
        result, own, children = add(Path(name))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    skipped = {Path(file["path"]).name for file in result["skipped"]}
    left = [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    for figure, value in {
        "files read": result["read"],
        "bad files named": len(skipped & BAD.keys()),
        "other files skipped": len(skipped - BAD.keys()),
        "CPU seconds, with the parsers": used.ru_utime + used.ru_stime,
        "peak megabytes of the command": own,
        "peak megabytes of a parser": max(children.values()),
        "processes left": len(left),
    }.items():
        print(f"{figure:32} {value:8,.0f}")
    sys.exit(int(bool(left or BAD.keys() - skipped or result["read"] < 3 * GOOD_OF_A_KIND)))


if __name__ == "__main__":
    main()
