"""How often code overrules a true claim, and how often it catches a false one, if the judge accepts everything.

    uv run python -m bench.true_claims DATA [--half dev|held-out] [--file FILE] [--verdict inferred] [--show]

The claims are model-written and model-labelled, and cite the documents under DATA. No quote is in both halves.
Each false claim is a true one with one seeded change. `--show` prints every wrong outcome with its quotes.
"""

import argparse
from collections import defaultdict
from pathlib import Path

from bench.claims import rate
from bench.true_claims.claims import FORMS, read_claims, unmarked
from bench.true_claims.corruptions import CHANGES, NEIGHBOUR, corrupted, mistyped
from longdive.core.evidence import Span
from longdive.core.research.note_selection import note_on
from longdive.core.solve.quoted_values import ValueNotFound, find_value
from longdive.core.text.table_headers import headed
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.statements import split_statements
from longdive.core.verification.types import SOUND, Judgment


class Report:
    """The claims that answer one question, and the notes that they cite."""

    def __init__(self, claims, data):
        self.claims = sorted(claims, key=lambda claim: claim.heading)
        self.notes, self.snapshots, self.labels = {}, {}, {}
        for pointer in dict.fromkeys(pointer for claim in claims for pointer in claim.quotes):
            snapshot, span = pointer.find(data)
            [note] = _add(self.notes, [note_on(snapshot, span, topic_id="", point=span.cut(snapshot.text))])
            self.snapshots[snapshot.id], self.labels[pointer] = snapshot, note.label

    def cited(self, claim):
        return [self.notes[self.labels[pointer]] for pointer in claim.quotes]

    def objections(self, claims, verdict):
        """For each claim of a draft, why code overrules the judge, or None."""
        body, spans = "", []
        for claim in claims:
            body += f"## {claim.heading}\n\n" if claim.heading else ""
            markdown = claim.markdown([note.label for note in self.cited(claim)])
            spans.append(Span(len(body), len(body) + len(markdown)))
            body += f"{markdown}\n\n"
        notes = dict(self.notes)
        preparer = ClaimPreparer(
            notes, self.snapshots, lambda new: _add(notes, new), judged=True, given=claims[0].question
        )
        cases = preparer.cases(body, split_statements(body))
        for claim, (start, end) in zip(claims, spans, strict=True):
            outcomes = [
                case.outcome(Judgment(verdict=verdict)) for case in cases if start <= case.start < end
            ]
            if not outcomes:
                raise SystemExit(f"This was not taken for a claim: {claim.text}")
            yield next((outcome.reason for outcome in outcomes if outcome.verdict not in SOUND), None)

    def show(self, title, claim, detail):
        print(f"{title} ({claim.form}): {unmarked(claim.text)}\n    {detail}")
        for note in self.cited(claim):
            print(
                "    >",
                headed(self.snapshots[note.snapshot_id], note.span, note.quote).replace("\n", "\n    > "),
            )


def _add(notes, new):
    labelled = [note.model_copy(update={"label": f"E{n}"}) for n, note in enumerate(new, len(notes) + 1)]
    notes.update({note.label: note for note in labelled})
    return labelled


def outcomes(report, verdict, show):
    """The kind of each true or changed claim, its form, and whether code objects to it.

    A claim that is overruled even unchanged would be caught for nothing, so it is not changed.
    """
    passed = []
    for claim, objection in zip(report.claims, report.objections(report.claims, verdict), strict=True):
        yield "true", claim.form, objection is not None
        if objection is None:
            passed.append(claim)
        elif show:
            report.show("OVERRULED", claim, objection)
    for kind in [*CHANGES, NEIGHBOUR]:
        false = {
            claim.text: corrupted(claim, kind, " ".join(note.quote for note in report.cited(claim)))
            for claim in passed
        }
        draft = [false.get(claim.text) or claim for claim in report.claims]
        for claim, changed, objection in zip(
            report.claims, draft, report.objections(draft, verdict), strict=True
        ):
            if changed is not claim:
                yield kind, claim.form, objection is not None
                if show and objection is None:
                    report.show(f"MISSED {kind}", changed, f"True: {unmarked(claim.text)!r}")


def input_outcomes(report, show):
    """The same for a calculation's inputs, as they stand in their quotes and mistyped."""

    def objection(value, note):
        try:
            find_value(value, report.snapshots[note.snapshot_id], note.span)
        except ValueNotFound as error:
            return str(error)
        return None

    for claim in report.claims:
        for value, index in claim.inputs:
            note, typed = report.cited(claim)[index], mistyped(value)
            refusal = objection(value, note)
            yield "true input", claim.form, refusal is not None
            if refusal is None:
                yield "input", claim.form, (caught := objection(typed, note) is not None)
            if show and refusal:
                report.show(f"REFUSED input {value}", claim, refusal)
            elif show and not caught:
                report.show(f"MISSED input {typed}", claim, f"True: {value}")


def print_rates(results):
    def line(name, *kinds):
        found = [(form, objects) for kind, form, objects in results if kind in kinds]
        by_form = [[objects for own, objects in found if own == form] for form in FORMS]
        if not found:
            return
        share, error = rate([objects for _, objects in found])
        counts = "".join(f"{f'{sum(part)}/{len(part)}':>11}" for part in by_form)
        print(f"{name:32}{len(found):5}{share:8.1%} ± {error:<6.1%}{counts}")

    print(f"{'':32}{'n':>5}{'':17}" + "".join(f"{form:>11}" for form in FORMS))
    line("True claims overruled", "true")
    line("True inputs refused", "true input")
    line("Changes caught", *CHANGES, "input")
    line("  figure, stated or converted", "figure")
    line("  figure, derived", "derived")
    line("  unit", "unit")
    line("  currency", "currency")
    line("  date", "date")
    line("  date, derived", "derived-date")
    line("  calculation input", "input")
    line("Another figure of the quote", NEIGHBOUR)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=["dev", "held-out"])
    parser.add_argument("--file", type=Path)
    parser.add_argument("--verdict", choices=["supported", "inferred"], default="supported")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    files = (
        [options.file] if options.file else sorted(Path(__file__).parent.glob(f"{options.half or '*'}.jsonl"))
    )
    if not files:
        parser.error(f"there is no {options.half}.jsonl")
    by_question = defaultdict(list)
    for claim in (claim for file in files for claim in read_claims(file)):
        by_question[claim.question].append(claim)
    reports = [Report(claims, options.data) for claims in by_question.values()]
    results = []
    for report in reports:
        results += [*outcomes(report, options.verdict, options.show), *input_outcomes(report, options.show)]
    print_rates(results)


if __name__ == "__main__":
    main()
