"""The notes that a calculation rests on."""

from collections.abc import Iterable, Sequence

from longdive.core.evidence import CheckedInput, Note, Span


class InputNotes:
    """Finds among these notes those that calculations took their inputs from."""

    def __init__(self, notes: Iterable[Note]) -> None:
        self._at: dict[tuple[str, Span | None], Note] = {}
        for note in notes:
            self._at.setdefault((note.snapshot_id, note.span), note)

    def of(self, given: CheckedInput) -> Note | None:
        return self._at.get((given.snapshot_id, given.span))

    def behind(self, notes: Iterable[Note]) -> list[Note]:
        """Those of their inputs, and where an input is a result, of its inputs too."""
        found: dict[str, Note] = {}
        waiting = list(notes)
        for note in waiting:
            for given in note.working.inputs if note.working else ():
                if (source := self.of(given)) and source.key not in found:
                    found[source.key] = source
                    waiting.append(source)
        return list(found.values())

    def is_whole(self, note: Note) -> bool:
        """Whether every note that it rests on is here."""
        workings = [one.working for one in [note, *self.behind([note])] if one.working]
        return all(self.of(given) for working in workings for given in working.inputs if given.span)


def with_input_notes(notes: Sequence[Note], among: Iterable[Note]) -> list[Note]:
    """These, and after them the others that their calculations rest on."""
    if not any(note.working for note in notes):
        return list(notes)
    places = {(note.snapshot_id, note.span) for note in notes}
    return [*notes, *(n for n in InputNotes(among).behind(notes) if (n.snapshot_id, n.span) not in places)]


def without_broken(notes: Sequence[Note]) -> list[Note]:
    """Less the calculations that have lost an input's note."""
    inputs = InputNotes(notes)
    return [note for note in notes if not note.working or inputs.is_whole(note)]
