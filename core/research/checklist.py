"""The checklist is a run's contract. This counts what the notes hold for each item."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from longdive.core.evidence import Note
from longdive.core.text.words import terms

MOST_ITEMS = 100

_DECORATION = re.compile(r"[™®©`\"“”„«»'‘’]")
# Between two digits, a space or a hyphen parts two numbers.
_JOINT = re.compile(r"((?<=\d)[\s_‐–-]+(?=\d))|(?<=\w)[\s_‐–-]+(?=\w)|\s+")


class Tally(NamedTuple):
    item: str
    notes: list[Note]
    sources: int
    entries: list[str]  # Of a list, each once.


def numbered_items(checklist: Sequence[str], numbers: Collection[int]) -> list[str]:
    """A prompt numbers them from 1."""
    return [item for number, item in enumerate(checklist, 1) if number in numbers]


def tally(checklist: Sequence[str], notes: Iterable[Note]) -> list[Tally]:
    by_item: dict[str, list[Note]] = {item: [] for item in checklist}
    for note in notes:
        for item in by_item.keys() & note.answers:
            by_item[item].append(note)
    return [
        Tally(item, own, len({note.snapshot_id for note in own}), entries_of(own))
        for item, own in by_item.items()
    ]


def entry_key(name: str) -> str:
    """The same for names that differ only in case, spacing or decoration. C, C# and C++ stay three."""
    plain = unicodedata.normalize("NFKC", _DECORATION.sub("", name)).casefold().strip()
    return _JOINT.sub(lambda joint: "-" * bool(joint[1]), plain)


def entries_of(notes: Iterable[Note]) -> list[str]:
    found: dict[str, str] = {}
    for note in notes:
        if key := entry_key(note.entry):
            found.setdefault(key, note.entry)
    return list(found.values())


def in_earlier_words(items: Sequence[str], earlier: Sequence[str]) -> list[str]:
    """Notes name an item by its text, so one that a model has only respelt keeps its old spelling."""
    spellings = {tuple(terms(item)): item for item in earlier}
    return [item if item in earlier else spellings.get(tuple(terms(item)), item) for item in items]
