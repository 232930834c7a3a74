"""A report that is still being written, as its reader sees it."""

from typing import Literal

from pydantic import BaseModel

from longdive.core.report.types import Claim, Evidence, Source

SectionState = Literal["planned", "draft", "checked"]


class SectionProgress(BaseModel):
    heading: str  # The opening has none.
    state: SectionState
    writing: bool = False  # Its text, more of it or a new one is being written now.
    version: str = ""  # It changes with its text and its verdicts. A planned one has none.


class DraftSection(SectionProgress):
    text: str = ""  # With its heading line. It cites evidence as [E1].
    claims: list[Claim] = []  # Their offsets are into `text`.


class Draft(BaseModel):
    """A source keeps its number while the run goes on. The report numbers them anew."""

    title: str
    language: str
    markdown: str  # All of it, marked as a draft, citing sources as [1], with the Sources section.
    sections: list[DraftSection]
    sources: list[Source]
    evidence: list[Evidence]
