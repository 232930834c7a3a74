"""How often a random quote of a PDF gets a highlight that covers its words, and how long its page takes.

python -m bench.highlights FILE.pdf...

A quote is one to three sentences or rows. What lies under its boxes is read back by Poppler's `pdftotext`, which
shares no code with the renderer.
"""

import asyncio
import random
import subprocess
import sys
import time
import unicodedata
from collections import Counter
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import lxml.html

from longdive.client import Client
from longdive.core.text.sentences import layout_of

QUOTES_A_FILE = 25
ENOUGH = 0.95


def letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, unicodedata.normalize("NFKC", text)))


def words_under(file: Path, drawn) -> str:
    command = ["pdftotext", "-bbox", "-cropbox", "-f", str(drawn.number), "-l", str(drawn.number), file, "-"]
    listed = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    page = lxml.html.fromstring(listed).find(".//page")
    width, height = sorted(
        (float(page.get("width")), float(page.get("height"))), reverse=drawn.width > drawn.height
    )
    boxes, found = [one.box for one in drawn.highlights if one.role == "quote"], []
    for word in page.iter("word"):
        x = (float(word.get("xmin")) + float(word.get("xmax"))) / 2 / width
        y = (float(word.get("ymin")) + float(word.get("ymax"))) / 2 / height
        if any(box.left <= x <= box.right and box.top <= y <= box.bottom for box in boxes):
            found.append(word.text or "")
    return " ".join(found)


async def main(files: list[Path]) -> None:
    chance, seconds, total = random.Random(1), [], Counter[str]()
    with TemporaryDirectory() as home:
        async with Client(database_url=f"sqlite:///{home}/store.db", embedding_model="none") as client:
            for number, file in enumerate(files):
                await client.kb.add(name := f"file-{number}", file)
                store, own = await client._session.store(), Counter[str]()
                id = store.index.descriptions([name])[0].snapshot_id
                sentences = layout_of(snapshot := store.snapshots.get([id])[id]).sentences
                for index in chance.sample(range(len(sentences)), min(QUOTES_A_FILE, len(sentences))):
                    some, under = sentences[index : index + chance.randint(1, 3)], ""
                    opened = await client.kb.document(name, id, start=some[0].start, end=some[-1].end)
                    for page in opened.quoted_pages:
                        began, drawn = time.perf_counter(), await opened.draw(page)
                        seconds.append(time.perf_counter() - began)
                        under += words_under(file, drawn)
                    quote, shown = letters(snapshot.text[some[0].start : some[-1].end]), letters(under)
                    covers = (quote & shown).total() >= ENOUGH * quote.total()
                    tight = (quote & shown).total() >= ENOUGH * shown.total()
                    own.update(quotes=1, covered=covers, exact=covers and tight)
                    if not (covers and tight):
                        print(
                            f"  p. {page}: {opened.quote.quote[:700]!r}\n    under: {under[:700]!r}",
                            file=sys.stderr,
                        )
                print(file.name, dict(own))
                total += own
    print(dict(total), f"A page: median {median(seconds):.2f} s, 95% {quantiles(seconds, n=20)[-1]:.2f} s")


if __name__ == "__main__":
    asyncio.run(main([Path(name) for name in sys.argv[1:]]))
