"""How often a search finds the right document first and the right page soon, and what it costs.

uv run python -m bench.find_documents FOLDER [--documents FOLDER] [--copies 60] [--embedding-model NAME]

The folder holds `questions.jsonl` of `{question, file, pages}`, and the documents at any depth. `pages` may be
left out. Questions are asked as typed: of the files under their names, renamed to numbers, and among copies.
A copy has its years moved and its other figures changed, as another year's edition would.
Figures are for all questions, and for the odd and the even lines, so that one half can be kept out of tuning.
"""

import argparse
import gc
import json
import random
import re
import statistics
import tempfile
import time
from datetime import timedelta
from itertools import count, islice
from pathlib import Path
from urllib.parse import unquote

from longdive.activities.sources.embeddings import embed_collection, nearest
from longdive.adapters.documents.formats import SUFFIXES, read_document
from longdive.adapters.embeddings import load_embedder
from longdive.core.config import load_config
from longdive.core.errors import StepFailed
from longdive.core.evidence import Snapshot
from longdive.core.research.ranking import rank_passages
from longdive.core.sources.editions import drop_mirrors
from longdive.core.text.sentences import layout_of
from longdive.store import Store
from longdive.store.knowledge.index import IndexedFile

FIRST_PASSAGES = 10
HITS = 5
READING_CHARS = 26_000
NUMBER = re.compile(r"\d+")
YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")


def read(folder):
    """Snapshots by the path of their file."""
    found = {}
    for path in sorted(folder.rglob("*")):
        if path.suffix in SUFFIXES and path.name != "questions.jsonl":
            try:
                [first, *_] = read_document(path.read_bytes(), path.absolute().as_uri())
                found[path.relative_to(folder)] = first
            except StepFailed as error:
                print(f"Skipped {path.name}: {error}")
    return found


def changed(snapshot, **changes):
    return Snapshot(**{name: getattr(snapshot, name) for name in Snapshot.model_fields} | changes)


def another_year(path, snapshot, years):
    """Digits keep their number, so that pages begin where they did."""
    chance = random.Random(f"{path}{years}")

    def moved(text):
        return YEAR.sub(lambda year: str(int(year[0]) + years), text)

    def figure(found):
        is_kept = len(found[0]) < 3 or YEAR.fullmatch(found[0]) or found[0].startswith("19")
        return found[0] if is_kept else "".join(chance.choices("3456789", k=len(found[0])))

    name = moved(path.name) if YEAR.search(path.name) else f"{path.stem}{years:+}{path.suffix}"
    return Path(f"{path.parent}/{name}"), changed(
        snapshot,
        text=NUMBER.sub(figure, moved(snapshot.text)),
        title=name if snapshot.title == path.name else moved(snapshot.title),
        published=snapshot.published and snapshot.published + timedelta(days=365 * years),
    )


def with_copies(documents, total):
    shifts = (years * sign for years in count(1) for sign in (-1, 1))
    copies = (another_year(path, one, years) for years in shifts for path, one in documents.items())
    return dict(islice(copies, max(0, total - len(documents)))) | documents


def named(documents):
    return {path: changed(one, url=f"file:///documents/{path.as_posix()}") for path, one in documents.items()}


def numbered(documents):
    paths = random.Random(0).sample(sorted(documents), len(documents))
    names = {path: f"{number}{path.suffix}" for number, path in enumerate(paths, 1)}
    return {
        path: changed(
            one,
            url=f"file:///documents/{names[path]}",
            title=names[path] if one.title == path.name else one.title,
        )
        for path, one in documents.items()
    }


def cold(store, search, *arguments):
    store.snapshots.clear_cache()
    layout_of.cache_clear()
    began = time.process_time()
    return search(*arguments), time.process_time() - began


def pages_of(snapshot, span):
    marks = [mark for mark in snapshot.marks if mark.page and mark.offset < span.end]
    return {mark.page for mark in marks if mark.offset > span.start} | {
        mark.page for mark in [mark for mark in marks if mark.offset <= span.start][-1:]
    }


def share(name, rows):
    values = [figures[name] for figures, _ in rows if figures.get(name) is not None]
    return f"{sum(values)} of {len(values)}, {statistics.mean(values):.0%}" if values else "-"


def measure(store, config, documents, questions, options):
    for snapshot in documents.values():
        store.index.put("kb", [(IndexedFile(snapshot.url, 0, 0, ""), [snapshot])])
    if embedder := load_embedder(config.deployment.embedding_model, print):
        embed_collection(store, embedder, "kb", print)
    gc.collect()
    gc.freeze()  # The collector is not to be timed on the documents that this script holds.
    rows = []
    for row in questions:
        question, pages = row["question"], set(row.get("pages", []))
        right = next(one for path, one in documents.items() if row["file"] in (path.name, path.stem))
        near = nearest(store, config, ["kb"], question, print)
        extracts, kb_seconds = cold(store, store.index.passages, ["kb"], question, FIRST_PASSAGES, near)
        hits, run_seconds = cold(store, store.index.search, ["kb"], question, HITS, near)
        own = [extract for extract in extracts if extract.snapshot_id == right.id]
        figures = {
            "kb search: right file first": bool(own) and own[0] is extracts[0],
            "kb search: evidence page in the top 10": any(e.page in pages for e in own) if pages else None,
            "run: right file first": bool(hits) and hits[0].snapshot_id == right.id,
            "run: right file among the hits": any(hit.snapshot_id == right.id for hit in hits),
        }
        if options.reading and pages:
            found = list(store.snapshots.get(hit.snapshot_id for hit in hits).values())
            hinted = {hit.snapshot_id: hit.spans for hit in hits}
            shown = rank_passages(drop_mirrors(found), [question], chars=READING_CHARS, hinted=hinted)
            figures["run: evidence page shown to the reader"] = any(
                pages & pages_of(right, passage.span) for passage in shown if passage.snapshot_id == right.id
            )
        if options.misses and False in figures.values():
            first = [f"{unquote(extract.url).rpartition('/')[2]}" for extract in extracts[:3]]
            print([int(bool(value)) for value in figures.values()], row["file"], first, question[:150])
        rows.append((figures, {"kb search": kb_seconds, "run": run_seconds}))
    for name in dict.fromkeys(name for figures, _ in rows for name in figures):
        parts = {"all": rows, "odd": rows[::2], "even": rows[1::2]}
        print(f"  {name:42}" + "".join(f"{part} {share(name, some):20}" for part, some in parts.items()))
    for name in rows[0][1]:
        seconds = [times[name] for _, times in rows]
        print(f"  {name + ': CPU s, cold':42}mean {statistics.mean(seconds):.3f}, most {max(seconds):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--documents", type=Path, help="where the documents are, if not in the folder")
    parser.add_argument("--copies", type=int, default=60, help="fill up to so many documents with copies")
    parser.add_argument("--embedding-model", default="none", help="as the setting")
    parser.add_argument("--reading", action="store_true", help="also rank the hits' passages, as a run does")
    parser.add_argument("--misses", action="store_true", help="print each question that is missed")
    options = parser.parse_args()
    questions = list(map(json.loads, (options.folder / "questions.jsonl").read_bytes().splitlines()))
    documents = read(options.documents or options.folder)
    sets = [documents, *[with_copies(documents, options.copies)] * (options.copies > len(documents))]
    for some in sets:
        for naming in named, numbered:
            print(f"{len(some)} documents, {naming.__name__}", flush=True)
            with tempfile.TemporaryDirectory() as home:
                config = load_config(environment={}, home=home, embedding_model=options.embedding_model)
                store = Store(f"sqlite:///{home}/store.db")
                measure(store, config, naming(some), questions, options)
                store.close()


if __name__ == "__main__":
    main()
