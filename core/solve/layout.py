"""What code adds to a solution's text: the problem as it was solved, a label on the answer, and each step's code."""

import re
from collections.abc import Sequence
from itertools import pairwise

from longdive.core.i18n import phrase
from longdive.core.report.types import Claim
from longdive.core.research.types import Brief
from longdive.core.solve.computation import Computation, with_added
from longdive.core.text.inline import escape_inline
from longdive.core.text.markdown import blocks, cited_labels
from longdive.core.text.sanitize import one_line, printable

_CODE_BLOCK = re.compile(r"^```\w*\n(.+?)\n```$", re.DOTALL | re.MULTILINE)
_LINE = re.compile(r"(?:\$\$[^$]+\$\$|\\\[(?:(?!\\\[).)+?\\\]|[^\n])+", re.DOTALL)


def lay_out_solution(
    brief: Brief, runs: Sequence[Computation], body: str, claims: Sequence[Claim]
) -> tuple[str, list[Claim]]:
    """A run is shown once, at the end of the first step that cites it."""
    language, waiting = brief.language, {run.label: run for run in runs if run.label}
    starts = [block.start for block in blocks(body) if block.rank == 2 and block.depth == 0]
    heading = phrase(language, "problem_revised" if brief.version > 1 else "problem")
    added = {0: f"## {heading}\n\n{_problem(brief.text)}\n\n"}
    if body[: min(starts, default=len(body))].strip():
        added[0] += f"## {phrase(language, 'short_answer')}\n\n"
    for start, end in pairwise([*starts, len(body)]):
        step = body[start:end].rstrip()
        if own := [waiting.pop(label) for label in cited_labels(step) if label in waiting]:
            added[start + len(step)] = "".join(_shown(run, language) for run in own)
    return with_added(body, claims, added)


def _problem(text: str) -> str:
    """Each of its lines is a paragraph, except inside a formula or a block of code."""
    paragraphs: list[str] = []
    for index, part in enumerate(_CODE_BLOCK.split(text)):
        lines = [] if index % 2 else _LINE.findall(part)
        paragraphs += [_fenced(part)] if index % 2 else map(escape_inline, lines)
    return "\n\n".join(filter(None, paragraphs))


def _shown(run: Computation, language: str) -> str:
    inputs = [f"{one.name} = {one.number!r}" for one in run.inputs]
    code = _fenced("\n".join([f"# {one_line(run.title)}", *inputs, run.code]), "python")
    output = (
        f"\n\n**{phrase(language, 'code_output')}**\n\n{_fenced(run.output)}" if run.output.strip() else ""
    )
    return f"\n\n**{phrase(language, 'code_run')}**\n\n{code}{output}"


def _fenced(text: str, language: str = "") -> str:
    text = printable(text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
