"""Which calculations still hold once their inputs' sources have been read again."""

from collections.abc import Mapping, Sequence

from longdive.core.evidence import CheckedInput, Note, Snapshot
from longdive.core.refresh.types import RecheckedSources
from longdive.core.solve.input_notes import InputNotes
from longdive.core.solve.quoted_values import ValueNotFound, find_value


def recheck_inputs(
    earlier: Sequence[Note], reread: RecheckedSources, snapshots: Mapping[str, Snapshot]
) -> None:
    """A calculation follows its inputs to their new places, or vanishes if one of them is not what it was."""
    inputs = InputNotes(earlier)
    # One that builds on another has more behind it, and so comes after it.
    for note in sorted(earlier, key=lambda note: len(inputs.behind([note]))):
        if not note.working or note.label not in reread.notes:
            continue
        working, broken = note.working.model_copy(deep=True), []
        for given in working.inputs:
            if not (old := inputs.of(given)):
                continue
            new = reread.notes.get(old.label)
            if new and _still_says(
                given, snapshots[new.snapshot_id], new, is_changed=old.label in reread.changed
            ):
                given.snapshot_id, given.span = new.snapshot_id, new.span
            else:
                broken += reread.broken_inputs.get(old.label, [old.label])
        if broken:
            reread.broken_inputs[note.label] = list(dict.fromkeys(broken))
            del reread.notes[note.label]
        else:
            reread.notes[note.label] = note.model_copy(update={"working": working})


def _still_says(given: CheckedInput, snapshot: Snapshot, note: Note, *, is_changed: bool) -> bool:
    """A changed sentence may keep a figure and give it to another year. A cell keeps it with its row and column."""
    if note.snapshot_id == given.snapshot_id:
        return True
    try:
        found = find_value(given.value, snapshot, note.span)
    except ValueNotFound:
        return False
    return (found.number, found.cell) == (given.number, given.cell) and bool(given.cell or not is_changed)
