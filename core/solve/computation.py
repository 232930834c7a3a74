"""Runs of code as evidence, and their files in a report."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from longdive.core.evidence import AssumedFigure, CheckedInput
from longdive.core.records import Record
from longdive.core.report.types import Claim
from longdive.core.text.markdown import blocks, cited_labels, link_text, splice


class ChartFile(BaseModel):
    """An artifact that a run of code made."""

    name: str
    caption: str
    is_image: bool

    @property
    def markdown(self) -> str:
        return f"{'!' if self.is_image else ''}[{link_text(self.caption)}](artifacts/{self.name})"


class Computation(Record, kind="computation"):
    """One run of code. If it worked, `label` is that of the note which quotes its output."""

    id: str
    title: str
    code: str
    sandbox: str
    output: str = ""
    error: str = ""
    label: str = ""
    inputs: list[CheckedInput] = []
    assumed: list[AssumedFigure] = []
    figures: list[ChartFile] = []


class Calculation(Record, kind="calculation"):
    """What the supervisor ordered, and what came of it."""

    order: str
    inputs: list[str] = []  # Labels.
    assumptions: str = ""
    runs: list[Computation] = []
    failure: str = ""
    is_gap: bool = False  # Its figures were at hand, and it never came right.


def show_figures(
    body: str, claims: Sequence[Claim], computations: Sequence[Computation]
) -> tuple[str, list[Claim]]:
    """Puts each figure below the first text that cites its run, and moves the claims' offsets to match.

    The opening answer stays bare, unless nothing else cites the run.
    """
    if not any(run.figures for run in computations):
        return body, list(claims)
    outermost = [block for block in blocks(body) if block.depth == 0]
    opening = next((index for index, block in enumerate(outermost) if block.rank), 0)
    waiting = {run.label: run.figures for run in computations if run.figures}
    added: dict[int, str] = {}
    for block in [*outermost[opening:], *outermost[:opening]]:
        text = body[block.start : block.end].rstrip()
        if figures := [figure for label in cited_labels(text) for figure in waiting.pop(label, [])]:
            end = block.start + len(text)
            ends_paragraph = body[end : end + 2] in ("\n\n", "")
            added[end] = "".join(f"\n\n{f.markdown}" for f in figures) + ("" if ends_paragraph else "\n")
    return with_added(body, claims, added)


def with_added(body: str, claims: Sequence[Claim], added: Mapping[int, str]) -> tuple[str, list[Claim]]:
    """`added` has the text to put in at each offset."""
    shifts = [sum(len(text) for place, text in added.items() if place <= claim.start) for claim in claims]
    illustrated = splice(body, ((place, place, text) for place, text in added.items()))
    return illustrated, list(map(Claim.moved, claims, shifts))
