"""The things that researchers list as a table's rows, and what is decided about each."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from longdive.core.evidence import Link, Note, Snapshot
from longdive.core.records import Record
from longdive.core.research.checklist import entry_key

_NUMBERING = re.compile(r"^(?:\w\.)?[\d.]*\d[.)]\s+")
_MOST_QUOTES = 3
_MOST_PAGES = 2


class DiscoveryBudget(Record, kind="discovery_budget"):
    share: float  # Of the run's caps, at which the search for rows ends.


class Decision(BaseModel):
    name: str  # The usual one, or that of the row which it is already.
    listed_as: list[str]
    rejected: str = ""  # Why it is not such a thing.


class MergedBatch(Record, kind="merged_batch"):
    things: str  # What the table was about. A steer that widens that gives the rejected another hearing.
    decisions: list[Decision]


class Rejected(Record, kind="rejected"):
    """A candidate that is not such a thing as the table lists, under its id."""

    id: str
    name: str
    other_names: list[str] = []
    reason: str
    evidence: list[str] = []


@dataclass
class Candidate:
    names: list[str] = field(default_factory=list)  # The usual one first.
    notes: list[Note] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def keys(self) -> set[str]:
        return set(map(entry_key, self.names))

    @property
    def sources(self) -> int:
        return len({note.snapshot_id for note in self.notes})

    @property
    def best_notes(self) -> list[Note]:
        """One from each of a few sources. Those whose quote names it come first."""

        def worth(note: Note) -> tuple[bool, float]:
            return entry_key(note.entry) in entry_key(note.quote), note.confidence * note.relevance

        best: dict[str, Note] = {}
        for note in sorted(self.notes, key=worth, reverse=True):
            best.setdefault(note.snapshot_id, note)
        return list(best.values())[:_MOST_QUOTES]


def candidates_in(notes: Iterable[Note]) -> dict[str, Candidate]:
    """By `entry_key`, those that most sources name first."""
    found: dict[str, Candidate] = {}
    for note in notes:
        found.setdefault(entry_key(note.entry), Candidate([note.entry])).notes.append(note)
    return dict(sorted(found.items(), key=lambda pair: -pair[1].sources))


def merged(decisions: Iterable[Decision], listed: dict[str, Candidate]) -> dict[str, Candidate]:
    """By `entry_key` of its usual name, each thing with all its names and notes."""
    things: dict[str, Candidate] = {}
    for decision in decisions:
        for name in decision.listed_as:
            if candidate := listed.get(entry_key(name)):
                thing = things.setdefault(entry_key(decision.name), Candidate([decision.name]))
                thing.names += [name] * (entry_key(name) not in thing.keys)
                thing.notes += candidate.notes
    return things


def own_pages(thing: Candidate, sources: Sequence[Snapshot]) -> list[str]:
    """Those of its sources, and of their links, that bear its name."""
    links = [Link(url=page.url, text=page.title) for page in sources]
    links += [link for page in sources for link in page.links]
    keys = thing.keys
    own = [
        link.url for link in links if keys & {entry_key(link.text), entry_key(_NUMBERING.sub("", link.text))}
    ]
    return list(dict.fromkeys(own))[:_MOST_PAGES]
