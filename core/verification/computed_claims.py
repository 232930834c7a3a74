"""A computed claim is only as sound as its calculation's inputs, so it cites them and takes on their doubts."""

import re
from collections.abc import Iterator, Mapping, Sequence

from longdive.core.evidence import Note, Snapshot
from longdive.core.i18n import language_code, phrase
from longdive.core.report.calculations import listed_figures
from longdive.core.report.read_by import read_by
from longdive.core.report.types import Claim
from longdive.core.solve.code_figures import SMALL_COUNT
from longdive.core.solve.input_notes import InputNotes
from longdive.core.text.sanitize import one_line
from longdive.core.text.table_headers import headed
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.quantities import Quantity, find_quantities, same_quantity

_WHY_CHARS = 300
_NAME = re.compile(r"\d+-?[A-Z]")  # As 3M and 10-K are.


def with_inputs(
    claims: Sequence[Claim], notes: Mapping[str, Note], snapshots: Mapping[str, Snapshot], language: str
) -> tuple[list[Claim], list[str]]:
    """The claims, and the limits that their calculations add to the report."""
    inputs, limits = InputNotes(notes.values()), list[str]()

    def is_run(note: Note) -> bool:
        return snapshots[note.snapshot_id].computed

    def traced(claim: Claim) -> Claim:
        cited = [notes[label] for label in claim.evidence if label in notes]
        if not any(note.snapshot_id in snapshots and is_run(note) for note in cited):
            return claim
        cited = [note for note in cited if note.snapshot_id in snapshots]
        behind = inputs.behind(cited)
        runs = list(filter(is_run, [*cited, *behind]))
        doubts = list(dict.fromkeys(d for run in runs for d in _doubts(run, inputs, snapshots, language)))
        limits.extend(doubts)
        if claim.verdict == "computed" and _only_assumes(claim, runs, [*cited, *behind], snapshots, language):
            evidence = [note.label for note in cited if not is_run(note)]
            reason = phrase(language, "only_assumed")
            return claim.model_copy(update={"verdict": "unchecked", "evidence": evidence, "reason": reason})
        evidence = list(dict.fromkeys([*claim.evidence, *(note.label for note in behind)]))
        return claim.model_copy(
            update={"evidence": evidence, "reason": " ".join([claim.reason, *doubts]).strip()}
        )

    return list(map(traced, claims)), list(dict.fromkeys(limits))


def _doubts(run: Note, inputs: InputNotes, snapshots: Mapping[str, Snapshot], language: str) -> Iterator[str]:
    def said(key: str, detail: str = "") -> str:
        value = f"“{snapshots[run.snapshot_id].title}”" + (f" ({detail})" if detail else "")
        return phrase(language, "label_and_value", label=phrase(language, key), value=value)

    if snapshots[run.snapshot_id].sums_up_table:  # Its inputs are the cells, each of which is a claim.
        return
    if not run.working:
        yield said("unchecked_input")
        return
    weak: dict[str, list[str]] = {}
    for given in run.working.inputs:
        if note := inputs.of(given):
            for weakness in _weaknesses(note, snapshots[note.snapshot_id], language):
                weak.setdefault(weakness, []).append(given.name)
    if weak:
        yield said("weak_input", "; ".join(f"{', '.join(names)}: {why}" for why, names in weak.items()))
    # The 4 and the 2 of a formula in plain mathematics are no limit of a solution. Its source still lists them.
    is_sourced = any(given.span for given in run.working.inputs)
    assumed = [f.figure for f in run.working.assumed if is_sourced or f.number % 1 or f.number > SMALL_COUNT]
    if assumed:
        figures = listed_figures(list(dict.fromkeys(assumed)), language)
        why = one_line(run.working.assumptions, _WHY_CHARS).rstrip(".。")
        yield said("assumed_input", f"{figures}: {why}" if why else figures)


def _weaknesses(note: Note, snapshot: Snapshot, language: str) -> Iterator[str]:
    if (how := read_by(snapshot, note.span)) != "code":
        yield phrase(language, f"read_by_{how}")
    if snapshot.extent != "full":
        yield phrase(language, f"{snapshot.extent}_only")
    if note.superseded:
        yield phrase(language, "superseded", date=note.superseded).rstrip(".。")


def _only_assumes(
    claim: Claim,
    runs: Sequence[Note],
    quoted: Sequence[Note],
    snapshots: Mapping[str, Snapshot],
    language: str,
) -> bool:
    """Whether it states a figure that was typed into the code, and none that the code worked out."""

    def has(figure: Quantity, sizes: Sequence[float]) -> bool:
        """In any sign and scale, since code prints its figures in whichever it likes."""
        mine = figure._replace(value=abs(figure.value))
        return any(same_quantity(mine, Quantity("", s * 1000**n, 1)) for s in sizes for n in range(5))

    def sizes_in(text: str) -> list[float]:
        return [abs(figure.value) for figure in find_quantities(text, "en")]

    workings = [run.working for run in runs if run.working]
    if not (assumed := [figure for working in workings for figure in working.assumed]):
        return False
    typed = [figure.number for figure in assumed]
    given = [abs(one.number) for working in workings for one in working.inputs]
    given += [
        size
        for note in quoted
        if note not in runs
        for size in sizes_in(headed(snapshots[note.snapshot_id], note.span, note.quote))
    ]
    echoed = [figure.number for figure in assumed if not figure.is_operand]
    printed = [size for run in runs for size in sizes_in(run.quote)]
    figures = [
        f for f in ParsedText(claim.text, language_code(language)).figures if not _NAME.fullmatch(f.text)
    ]
    own = [f for f in figures if f.measure not in ("year", "version") and not f.loose and not has(f, given)]
    is_result = [has(figure, printed) and not has(figure, echoed) for figure in own]
    return not any(is_result) and any(has(figure, typed) for figure in own)
