"""What a run was given to read, the parts that it reads them in, and what its readers were shown."""

from pydantic import BaseModel

from longdive.core.evidence import Box, Hit, Link, Span
from longdive.core.hashing import key_of
from longdive.core.knowledge import Description
from longdive.core.records import Record

GIVEN = "given"  # The key of a run's `GivenDocuments` and `FirstSearch`.

Spans = dict[str, list[Span]]  # By snapshot.


class GivenDocuments(Record, kind="given_documents"):
    """The user's documents and pages as the run began. Prompts number them in this order, from 1."""

    documents: list[Description] = []

    def ids(self, numbers: list[int]) -> list[str]:
        known = (number for number in dict.fromkeys(numbers) if 0 < number <= len(self.documents))
        return [self.documents[number - 1].snapshot_id for number in known]


class FirstSearch(Record, kind="first_search"):
    """What the question itself finds, for the planner."""

    hits: list[Hit] = []


class Look(BaseModel):
    """A figure, or a whole page, that a reader has asked to see."""

    snapshot_id: str
    page: int
    box: Box

    @property
    def key(self) -> str:
        return key_of(self.snapshot_id, self.page, self.box)


class LookTaken(Record, kind="look_taken"):
    """One of the run's `max_figures`."""

    look: Look


class ImageRead(Record, kind="image_read"):
    """What came of a look."""

    look: Look
    spans: Spans = {}  # All of what the model read there.
    failure: str = ""
    model: str = ""  # The one that was sent the image, if it answered or refused.
    refused: bool = False


class Part(BaseModel):
    """What a reader is shown: some text, the contents of a long source, or what a model reads in an image."""

    key: str
    spans: Spans = {}
    contents_of: str = ""  # A snapshot's id.
    look: Look | None = None
    turn: int = 1  # Of its contents, or of reading this text.
    noted: list[str] = []  # The labels of the notes that earlier turns took from this text.


class ReadingList(Record, kind="reading_list"):
    """All that a researcher is to read at one step, the most useful first. It is cut by length alone."""

    parts: list[Part]
    part_chars: int


class Batch(Record, kind="reading_batch"):
    """Some of a reading list, cut at headings and without what has been read."""

    parts: list[Part]


class PartRead(Record, kind="part_read"):
    """What came of one part, and what is to be read next because of it."""

    notes: int = 0
    parts: list[Part] = []  # The rest of its text and the figures to see, or the sections that were chosen.
    then: Part | None = None  # For when those are read.
    elsewhere: str = ""  # Where in its source the reader was pointed to.
    queries: list[str] = []  # For the works that it cites.
    urls: list[str] = []
    failure: str = ""


class OfferedLinks(Record, kind="offered_links"):
    links: list[Link]


class OfferedContents(Record, kind="offered_contents"):
    entries: int  # At most.


class Shown(Record, kind="shown"):
    """The text that one reader had before it. Each span reaches its neighbours, so all together tile a text."""

    topic_id: str
    spans: Spans
    items: list[str] = []  # Of the checklist. For these, no other researcher needs to read the text.
    by_model: bool = True


class Claimed(Record, kind="claimed"):
    """The researcher who reads a page that several have found."""

    topic_id: str
