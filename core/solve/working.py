"""A checked calculation as a program and as a source, and the notes that it rests on."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from longdive.core.evidence import COMPUTED, CheckedInput, Note, Snapshot, Span, Working
from longdive.core.report.read_by import read_by
from longdive.core.report.source_names import file_words
from longdive.core.solve.quoted_values import find_value
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import place_of
from longdive.core.text.table_headers import headed, quote_lines

_HOW_READ = {"code": "", "ocr": "read by OCR", "model": "what a model read in an image"}


def program_of(working: Working) -> str:
    """What the sandbox runs."""
    bindings = "; ".join(f"{one.name} = {one.number!r}" for one in working.inputs)
    return f"{bindings}\n{working.formula}" if bindings else working.formula


def described(title: str, working: Working) -> str:
    """What a writer is told of it."""
    parts = {
        "Inputs": "; ".join(f"{one.name} is {one.value}" for one in working.inputs),
        "Assumptions": working.assumptions.rstrip("."),
        "Figures in its code that no source gives": "; ".join(assumed_figures(working)),
    }
    return ". ".join([title, *(f"{name}: {text}" for name, text in parts.items() if text)])


def assumed_figures(working: Working) -> list[str]:
    return list(dict.fromkeys(one.figure for one in working.assumed))


def snapshot_of(
    id: str, title: str, working: Working, sources: Mapping[str, Snapshot], output: str
) -> tuple[Snapshot, Span]:
    """All that a judge needs to know of it as a source, and where the output stands in that."""
    parts = []
    if working.inputs:
        parts.append("\n".join(["Inputs, each found in its quote:", *_input_lines(working.inputs, sources)]))
    if working.assumed or working.assumptions:
        lines = [working.assumptions, *(f"{one.figure}, in: {one.line}" for one in working.assumed)]
        opening = "Assumed. No source gives these and the code did not work them out, so they are no facts:"
        parts.append("\n".join([opening, *(f"- {line}" for line in lines if line)]))
    ticks = re.findall(r"`+", f"{working.formula} {output}")
    fence = "`" * max([3, *(len(run) + 1 for run in ticks)])
    head = "\n\n".join([*parts, f"{fence}python\n{working.formula}\n{fence}", f"{fence}\n"])
    snapshot = Snapshot(url=f"{COMPUTED}{id}", title=title, text=f"{head}{output}\n{fence}")
    return snapshot, Span(len(head), len(head) + len(output))


def _input_lines(inputs: Sequence[CheckedInput], sources: Mapping[str, Snapshot]) -> Iterator[str]:
    """Each quote once, under the inputs that it gives. Of a table, only their rows."""
    by_quote: dict[tuple[str, Span | None], list[CheckedInput]] = {}
    for one in inputs:
        span = one.span and find_value(one.value, sources[one.snapshot_id], one.span).span
        by_quote.setdefault((one.snapshot_id, span), []).append(one)
    for (id, span), given in by_quote.items():
        yield from (
            f"- {one.name} = {one.number}, from {one.value}{one.cell and f' ({one.cell})'}" for one in given
        )
        if not span:
            yield "  In the user's question."
            continue
        source = sources[id]
        page = place_of(source, span.start).page
        about = [
            source.title,
            file_words(source.url),
            page and f"page {page}",
            _HOW_READ[read_by(source, span)],
        ]
        about.append("an earlier calculation" if source.computed else "")
        yield f"  In {', '.join(one_line(part, 120) for part in about if part) or 'a source'}:"
        yield from (f"  > {line}" for line in quote_lines(headed(source, span, span.cut(source.text))))


class InputNotes:
    """Finds the notes that calculations took their inputs from."""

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
