"""Passages as a reader sees them: by source, with a number on every sentence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from longdive.core.evidence import Passage, Sentence, Snapshot, Span

MAX_QUOTE_SENTENCES = 6


class Excerpt(NamedTuple):
    source: int
    snapshot: Snapshot
    heading: str
    header: str  # Of the table that the passage begins inside.
    first: int
    lines: list[str]


class Excerpts:
    """The numbers do not depend on how many passages a prompt has room for."""

    def __init__(self, passages: Sequence[Passage], snapshots: Mapping[str, Snapshot]) -> None:
        ids = dict.fromkeys(passage.snapshot_id for passage in passages)
        self.sources = {number: snapshots[id] for number, id in enumerate(ids, 1)}
        numbers = {id: number for number, id in enumerate(ids, 1)}
        self._sentences: dict[int, tuple[Snapshot, Sentence]] = {}
        made = {}
        for index, passage in sorted(
            enumerate(passages), key=lambda p: (numbers[p[1].snapshot_id], p[1].span)
        ):
            snapshot, first = snapshots[passage.snapshot_id], len(self._sentences) + 1
            self._sentences |= {
                n: (snapshot, sentence) for n, sentence in enumerate(passage.sentences, first)
            }
            header = passage.sentences[0].header
            made[index] = Excerpt(
                source=numbers[passage.snapshot_id],
                snapshot=snapshot,
                heading=passage.heading,
                header=header.cut(snapshot.text) if header and header.start < passage.span.start else "",
                first=first,
                lines=[snapshot.text[sentence.start : sentence.end] for sentence in passage.sentences],
            )
        self.best_first = [made[index] for index in range(len(passages))]

    def quote(self, first: int, last: int) -> tuple[Snapshot, Span] | None:
        """The span from one sentence to another, ending early where the reader saw a gap between them."""
        if first not in self._sentences:
            return None
        snapshot, (start, end, _) = self._sentences[first]
        for number in range(first + 1, min(last, first + MAX_QUOTE_SENTENCES - 1, len(self._sentences)) + 1):
            other, sentence = self._sentences[number]
            if other is not snapshot or any(map(str.isalpha, snapshot.text[end : sentence.start])):
                break
            end = sentence.end
        return snapshot, Span(start, end)
