"""Whether the rows of a PDF's tables reach a model whole, with their years and their scale.

uv run python -m bench.pdf_rows FOLDER --titled REGEX [--show]

It takes the pages that have a line matching REGEX near their top. `pdftotext -layout` gives their rows, so a row that
Longdive loses counts against it. `--show` prints each drawn row with what a model is shown, for labelling.
"""

import argparse
import json
import random
import re
import subprocess
from pathlib import Path

from longdive.adapters.documents.formats import read_document
from longdive.core.evidence import Snapshot, Span
from longdive.core.text.table_headers import cells_of, head_of
from longdive.core.text.table_scales import multiplies

DRAWN, TITLE_LINES = 200, 8
FIGURE = re.compile(r"\d[\d,.]*\d|\d")
YEAR = re.compile(r"\b(?:19|20)\d\d\b")
ROW = re.compile(
    r"\s*(?P<label>\S.*?[a-z].*?)(?P<figures>(?:\s{2,}[$(\s]*(?:\d[\d,.]*|—|-)[\s%)]{0,3}?){2,})\s*"
)


def printed_rows(path, title):
    printed = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, text=True, check=True)
    for number, page in enumerate(printed.stdout.split("\f"), 1):
        lines = [line for line in page.splitlines() if line.strip()]
        if any(re.fullmatch(title, line.strip(), re.IGNORECASE) for line in lines[:TITLE_LINES]):
            for row in filter(None, map(ROW.fullmatch, lines)):
                figures = FIGURE.findall(row["figures"])
                if figures and not all(map(YEAR.fullmatch, figures)):
                    yield path, number, row["label"], figures


def shown_row(snapshot, places, page, label, figures):
    """The row with these figures and the end of this label, and what stands above it when it is quoted."""
    offsets = [place.start for place in places if place.page == page]
    ending = re.findall(r"[a-z]{2,}", label.lower())[-1:]
    for row in re.finditer(r"(?m)^\|.*", snapshot.text):
        first, *cells = cells_of(re.sub(r"\^\S+", "", row[0]))
        is_on_page = offsets and offsets[0] <= row.end() and row.start() <= offsets[-1]
        if is_on_page and FIGURE.findall(" ".join(cells)) == figures and "".join(ending) in first.lower():
            return row[0], head_of(snapshot, Span(*row.span()))
    return None


def has_years(row, head):
    """For the whole row, or above each of its figures."""
    (label, *cells), header = cells_of(row), [cells_of(line) for line in head.header]
    names = [" ".join(line[n] for line in header) for n, cell in enumerate(cells, 1) if FIGURE.search(cell)]
    for_all = " ".join([label, head.scale_line, *(line[0] for line in header)])
    return all(names) and bool(YEAR.search(for_all) or all(map(YEAR.search, names)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--titled", required=True)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    rows = [
        row for path in sorted(options.folder.glob("*.pdf")) for row in printed_rows(path, options.titled)
    ]
    drawn = [
        rows[index] for index in sorted(random.Random(0).sample(range(len(rows)), min(DRAWN, len(rows))))
    ]
    counts = {"rows": len(rows), "drawn": len(drawn), "whole": 0, "years": 0, "scale": 0, "both": 0}
    for path in dict.fromkeys(row[0] for row in drawn):
        [document] = read_document(path.read_bytes(), path.resolve().as_uri())
        snapshot = Snapshot(id=path.name, **document.model_dump(include=set(Snapshot.model_fields)))
        for _, page, label, figures in (row for row in drawn if row[0] == path):
            found = shown_row(snapshot, document.places, page, label, figures)
            years, scale = (has_years(*found), multiplies(found[1].text)) if found else (False, False)
            for name, holds in (
                ("whole", found),
                ("years", years),
                ("scale", scale),
                ("both", years and scale),
            ):
                counts[name] += bool(holds)
            if options.show:
                shown = {"head": found[1].text, "row": found[0]} if found else {}
                where = {"file": path.name, "page": page, "printed": [label, *figures]}
                print(json.dumps(where | shown | {"both": years and scale}, ensure_ascii=False))
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
