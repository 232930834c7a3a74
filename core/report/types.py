"""A finished report and the parts that let a reader open each claim."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from longdive.core.evidence import Box, Extent, Reference, Span, Working
from longdive.core.table.types import Table
from longdive.core.verdicts import Verdict

ClaimKind = Literal["sentence", "cell", "heading"]
ItemStatus = Literal["answered", "partly", "open"]
# Where a quote's words come from: the file's own text, text recognised in a scan, or a model's reading of an image.
ReadBy = Literal["code", "ocr", "model"]
# Stored reports tell advice from a claim that could not be checked by these words alone.
ADVICE = "The judge took it for advice or an assumption."
LAYOUT = 1  # Raised when sources or pages are named otherwise, so that stored reports are laid out again.


class Source(Reference):
    n: int
    extent: Extent = "full"
    accessed: date | None = None  # When a web page was read.
    failure: str = ""  # Why `check` could not read it.
    unreadable: str = ""  # Why a refresh could not read it again. The report cites the saved copy.
    gone: bool = False  # That is for good, as after a 404.
    image_page: int | None = None  # Set where what is cited is a model's reading of an image on this page.
    ocr_pages: list[int] = []  # Those of its cited pages that were read by OCR.
    # Of a run of code: the numbers of the sources of its inputs, or None if they were not checked.
    inputs_from: list[int] | None = None
    assumed: list[str] = []  # The figures in its code that are no inputs.


class Evidence(BaseModel):
    """A quote, and where it stands in the saved text of its source."""

    id: str
    source: int
    quote: str
    snapshot_id: str
    start: int
    end: int
    heading: str = ""
    page: int | None = None  # Counted from the start of the file.
    printed_page: str | None = (
        None  # The number that the page carries, if that is another; "" if it has none.
    )
    last_page: int | None = None  # Set where the quote runs on to a later page.
    last_printed_page: str | None = None
    slide: bool = False  # Its pages are slides.
    table_header: str = ""  # The lines that go above a quote from a table: its scale, and its header.
    read_by: ReadBy = "code"  # With `model`, the quote is the model's words and not the source's.
    box: Box | None = None  # Of the image that the model read, on its page.
    calculation: Working | None = None  # Where the quote is the output of code whose inputs were checked.


class Surroundings(BaseModel):
    """A quote with the saved text on either side."""

    before: str
    quote: str
    after: str
    live_url: str = ""  # It leads to the quote's words on the web. A private source has none.


class Claim(BaseModel):
    text: str  # That of a cell names its row and its column.
    kind: ClaimKind = "sentence"
    sources: list[int] = []
    evidence: list[str] = []
    verdict: Verdict = "unchecked"
    reason: str = ""
    start: int = 0  # Offsets into `Report.labelled`, with the claim's citations and its mark.
    end: int = 0
    original: str = ""  # Its words before a repair changed them.
    conflict: str = ""  # How sources disagree on it.
    background: bool = False  # The writer's general knowledge. It is `unchecked`, and has no evidence.
    from_image: bool = False  # It cites a model's reading of an image.
    place: str = ""  # Where it stands in the report that `check` was given.

    @property
    def is_advice(self) -> bool:
        """Or an assumption: it states no finding, so there was nothing to check."""
        return self.verdict == "unchecked" and self.reason.startswith(ADVICE)

    def moved(self, by: int) -> "Claim":
        return self.model_copy(update={"start": self.start + by, "end": self.end + by})


class ItemCoverage(BaseModel):
    item: str
    status: ItemStatus
    sections: list[str] = []  # The headings of those that cite evidence for it.


class DocumentCoverage(BaseModel):
    url: str
    title: str
    read: float  # The share of its text that a model was shown.
    cited: bool


class Coverage(BaseModel):
    """What was asked and given, and how much of it the report covers."""

    checklist: list[ItemCoverage] = []
    documents: list[DocumentCoverage] = []


class Unplaced(BaseModel):
    """A citation that `check` could not tie to both a sentence and an address."""

    mark: str  # As the report has it.
    reason: Literal["no_entry", "no_address", "no_sentence"]
    place: str = ""


class CitationCount(BaseModel):
    placed: int = 0
    unplaced: list[Unplaced] = []


class Report(BaseModel):
    title: str
    language: str = "en"
    markdown: str  # The whole report, citing sources as [1], with the Sources section.
    labelled: str  # The same without the Sources section, citing evidence as [E1].
    layout: int = 0  # The `LAYOUT` of its sources and of `markdown`.
    digest: bool = False
    gaps: list[str] = []
    limits: list[str] = []
    coverage: Coverage | None = None
    table: Table | None = None
    # Where `labelled` has that table, from its header to the end of its last row. None if it has no row.
    table_span: Span | None = None
    citations: CitationCount | None = None  # Of the report that `check` was given.
    sources: list[Source] = []
    evidence: list[Evidence] = []
    claims: list[Claim] = []
    dropped: list[Claim] = []  # By `strict`. They have no place in the text, and no evidence.
