"""A checked calculation as a program and as a source."""

import re
from collections.abc import Iterator, Mapping, Sequence

from longdive.core.evidence import COMPUTED, CheckedInput, Snapshot, Span, Working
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
        "Figures in its code that no source gives": "; ".join(working.assumed_figures),
    }
    return ". ".join([title, *(f"{name}: {text}" for name, text in parts.items() if text)])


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
