"""The documents that the claims cite, and the pointers to their quotes."""

import gzip
import hashlib
import re
import tempfile
from functools import cache
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from longdive.adapters.documents.formats import read_document, reader_version
from longdive.core.evidence import Snapshot, Span
from longdive.core.text.sentences import split_sentences

CACHE = Path(tempfile.gettempdir()) / "longdive-true-claims"
SNAPSHOTS = TypeAdapter(list[Snapshot])


class Pointer(BaseModel, frozen=True):
    """A quote, named without its words."""

    document: str  # Its path under the data folder.
    first: str  # The digest of its first sentence or row.
    repeat: int = 0  # How many with that digest come before it.
    sentences: int = 1

    def find(self, data):
        """The snapshot and the span."""
        found = sentences_by_digest(data / self.document).get(self.first, [])
        if len(found) <= self.repeat:
            raise SystemExit(f"This quote is not in its document: {self}")
        snapshot, sentences, index = found[self.repeat]
        return snapshot, Span(sentences[index].start, sentences[index + self.sentences - 1].end)


def digest(sentence):
    """Of the letters and digits alone, so that it outlasts a change in a reader's spacing or markup."""
    return hashlib.sha256(re.sub(r"[\W_]", "", sentence.lower()).encode()).hexdigest()[:10]


def snapshots(path):
    """One, or one for each record of the file."""
    content, url = path.read_bytes(), f"file:///{path.parent.name}/{path.name.removesuffix('.gz')}"
    saved = CACHE / hashlib.sha256(f"{url} {reader_version(url)}".encode() + content).hexdigest()
    if not saved.exists():
        CACHE.mkdir(exist_ok=True)
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        saved.write_bytes(SNAPSHOTS.dump_json(read_document(content, url)))
    return SNAPSHOTS.validate_json(saved.read_bytes())


@cache
def sentences_by_digest(path):
    found = {}
    for snapshot in snapshots(path):
        sentences = split_sentences(snapshot.text)
        for index, sentence in enumerate(sentences):
            found.setdefault(digest(sentence.span.cut(snapshot.text)), []).append(
                (snapshot, sentences, index)
            )
    return found
