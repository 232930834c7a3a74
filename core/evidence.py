"""What was found: hits, snapshots of their text, and notes that point into them."""

import hashlib
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from longdive.core.hashing import key_of
from longdive.core.urls import is_web_url

COMPUTED = "computed:"  # How the URL of a code run's snapshot begins.
TABLE_FIGURES = f"{COMPUTED}table/"  # And that of the counts and ranges of a report's own table.
# What a page may be called: 12, xiv, F-3, S12 or 4.17.
PAGE_LABEL = re.compile(r"(?:[A-Za-z]{1,4}[-.]?)?[0-9]{1,6}(?:[-.][0-9]{1,4})?|[ivxlc]{1,8}\b|[IVXLC]{1,8}\b")


class Span(NamedTuple):
    """Character offsets into a snapshot's text; the end is exclusive."""

    start: int
    end: int

    def cut(self, text: str) -> str:
        return text[self.start : self.end]

    def moved(self, by: int) -> "Span":
        return Span(self.start + by, self.end + by)


class Origin(NamedTuple):
    """The text of a source that an item of a prompt shows or tells of."""

    snapshot_id: str
    span: Span


class Sentence(NamedTuple):
    """The smallest unit that can be quoted. A table row also knows its header row."""

    start: int
    end: int
    header: Span | None = None

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


class Passage(BaseModel):
    """Neighbouring sentences of one snapshot, ranked and shown together."""

    snapshot_id: str
    sentences: list[Sentence]
    heading: str = ""
    score: float = 0.0

    @property
    def span(self) -> Span:
        return Span(self.sentences[0].start, self.sentences[-1].end)


class Position(BaseModel):
    """Where a heading or a page begins in a snapshot's text."""

    offset: int
    heading: str = ""
    anchor: str = ""
    page: int | None = None
    printed_page: str | None = (
        None  # The number that the page carries, if that is not `page`; "" if it has none.
    )


class Box(NamedTuple):
    """A rectangle on a page as it is shown, in shares of its width and height from the top left."""

    left: float
    top: float
    right: float
    bottom: float


class Place(NamedTuple):
    """Where a line or a cell of a snapshot's text is printed."""

    start: int
    end: int
    page: int
    box: Box


class Figure(BaseModel):
    """A chart or a picture on a page of the original."""

    page: int
    box: Box
    offset: int  # Where it stands in the snapshot's text.
    caption: str = ""


class PageImage(BaseModel):
    """A figure or a whole page of a document, as a model was shown it."""

    document_id: str  # The document's snapshot.
    page: int
    box: Box
    most_pixels: int


class Unread(BaseModel):
    """A part of a document that its snapshot lacks."""

    reason: str  # A whole clause that names the part, and the remedy if there is one.
    page: int | None = None


class Link(BaseModel):
    url: str
    text: str = ""


class Reference(BaseModel):
    """What a list of sources says of a page or document."""

    url: str
    title: str = ""
    published: date | None = None
    authors: list[str] = []
    venue: str = ""
    doi: str = ""

    @property
    def computed(self) -> bool:
        return self.url.startswith(COMPUTED)

    @property
    def sums_up_table(self) -> bool:
        return self.url.startswith(TABLE_FIGURES)


class Hit(Reference):
    """One search result. A hit in the user's documents already has its snapshot and best passages."""

    snippet: str = ""
    abstract: str = ""  # Of a paper. It is the evidence when the full text cannot be read.
    full_text_url: str = ""  # An open copy of a paper.
    backend: str = ""
    snapshot_id: str | None = None
    spans: list[Span] = []


Extent = Literal["full", "snippet", "abstract"]


class Snapshot(Reference):
    """A page or document as it was read. It never changes.

    The text is plain Markdown: blocks apart by a blank line, `#` headings, `-` list items, pipe tables and
    fenced code, with no inline links, images or emphasis.
    """

    model_config = ConfigDict(frozen=True)

    text: str
    extent: Extent = "full"
    marks: list[Position] = []
    links: list[Link] = []
    figures: list[Figure] = []
    unread: list[Unread] = []
    ocr_pages: list[int] = []  # Their text was recognised from a picture, so it may have misread letters.
    validators: dict[str, str] = {}  # The headers that ask its server whether it has changed since.
    retrieved_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    restricted: bool = False  # A web page that not everyone can open.
    content_hash: str = ""  # Of the bytes that it was read from.
    # A digest of what was read beside the text, so that two readings with one text are two snapshots.
    # It is kept, not worked out, since an id must stay as it is when a later release adds a field.
    reading: str = ""
    # Set where the text is not the document's, but what a model read in this image. The image is its original.
    image: PageImage | None = None

    @property
    def document_id(self) -> str:
        """The snapshot of the document that a citation of this one cites."""
        return self.image.document_id if self.image else self.id

    @property
    def private(self) -> bool:
        """The rule is in `core.privacy`."""
        return self.restricted or not is_web_url(self.url)

    @cached_property
    def id(self) -> str:
        parts = [self.url, self.title, self.extent, self.text, *filter(None, [self.reading])]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy.__dict__.pop("id", None)  # Pydantic copies cached properties too.
        return copy


class Document(Snapshot):
    """A snapshot that has just been read, with what the store keeps beside it."""

    original: bytes = Field(default=b"", exclude=True, repr=False)
    places: list[Place] = Field(default=[], exclude=True, repr=False)


class CheckedInput(BaseModel):
    """A figure that code read in a quote, or in the user's own words, and bound to a name."""

    name: str
    value: str  # As the model gave it, with its scale and unit.
    number: int | float  # What the name held.
    cell: str = ""  # Its row and column, if it is from a table.
    # Where its note's quote is, since labels differ from run to run. A figure of the user's has none.
    snapshot_id: str = ""
    span: Span | None = None
    evidence: str = ""  # In a report, the id of that quote.


class AssumedFigure(BaseModel):
    """A figure in the code that is no input."""

    figure: str
    number: float
    line: str
    is_operand: bool = False  # Otherwise the code may print it as it is.


class Working(BaseModel):
    """How a run of code came to its output."""

    formula: str  # The code, which finds the inputs under their names.
    inputs: list[CheckedInput] = []
    assumed: list[AssumedFigure] = []
    assumptions: str = ""  # In the model's words.

    @property
    def assumed_figures(self) -> list[str]:
        return list(dict.fromkeys(one.figure for one in self.assumed))


class Note(BaseModel):
    """A key point, the spans of a snapshot that prove it, and what it answers.

    Code cuts the quote, never a model.
    """

    label: str = ""  # E1, E2, ...: given by the store, and fixed for the run.
    topic_id: str
    answers: list[str] = []  # Items of the checklist. They are kept as text, since a steer renumbers them.
    snapshot_id: str
    spans: list[Span] = Field(min_length=1)  # The quote, then what it needs: the header rows of its table.
    quote: str
    point: str
    why: str = ""
    entry: str = ""  # The thing that it adds to a list which the checklist asks for.
    cut_short: bool = False  # The reader pointed at more text than is quoted.
    confidence: float = 0.5
    relevance: float = 1.0  # The source's score times its weight.
    superseded: date | None = None  # The date of a later edition of its source that does not say all of it.
    working: Working | None = (
        None  # Of a run of code, unless it is of release 0.1.0, which checked no inputs.
    )

    @property
    def span(self) -> Span:
        """Where the quote is."""
        return self.spans[0]

    def overlaps(self, other: "Note") -> bool:
        mine, theirs = self.span, other.span
        return self.snapshot_id == other.snapshot_id and mine.start < theirs.end and theirs.start < mine.end

    @property
    def key(self) -> str:
        """The same for a retry. Another point or another answer from the same words is another note."""
        said = key_of(self.point + self.entry, sorted(self.answers))
        return f"{self.snapshot_id}:{self.span.start}:{self.span.end}:{said}"
