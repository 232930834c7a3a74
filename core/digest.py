"""The report that needs no model: the best quotes, in the order a reader wants them."""

from collections.abc import Mapping, Sequence

from longdive.core.evidence import Note, Snapshot
from longdive.core.text import one_line


def write_digest(
    question: str,
    notes: Sequence[Note],
    snapshots: Mapping[str, Snapshot],
    *,
    words: int,
    topics: Mapping[str, str],
) -> str:
    """Markdown with no title: each quote is followed by its note's label."""
    best = sorted(notes, key=lambda note: -note.confidence)[: max(1, words // 100)]
    escaped = ["".join(f"\\{c}" if c in "\\[]<>*_`#" else c for c in one_line(note.quote)) for note in best]
    return "\n\n".join(f"> {quote} [{note.label}]" for quote, note in zip(escaped, best, strict=True))
