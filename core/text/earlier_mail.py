"""Tells what a message quotes of earlier mail from what its sender wrote, by the headings that its reader set."""

from longdive.core.evidence import Snapshot
from longdive.core.text.sentences import HEADING_JOINT, place_of

QUOTED = "Quoted from earlier mail"
WRITTEN_BY = "Written by "


def is_earlier_mail(snapshot: Snapshot, offset: int) -> bool:
    """The quoted mail may have headings of its own, of any level."""
    start = snapshot.text.rfind(f"\n## {QUOTED}\n", 0, offset)
    return start >= 0 and f"\n## {WRITTEN_BY}" not in snapshot.text[start:offset]


def heading_at(snapshot: Snapshot, offset: int) -> str:
    """The nearest heading, which in earlier mail always says that it is that."""
    heading = place_of(snapshot, offset).heading
    is_hidden = heading != QUOTED and is_earlier_mail(snapshot, offset)
    return f"{QUOTED}{HEADING_JOINT}{heading}" if is_hidden else heading
