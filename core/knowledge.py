"""Knowledge bases as their users see them."""

import mimetypes
import re
import unicodedata
from datetime import date, datetime
from pathlib import PurePath, PurePosixPath
from typing import Literal, NamedTuple, Self
from urllib.parse import quote

from pydantic import BaseModel, Field

from longdive.core.errors import UsageError
from longdive.core.evidence import Snapshot, Span, Unread
from longdive.core.report.read_by import read_by
from longdive.core.report.types import ReadBy
from longdive.core.text.sanitize import one_line
from longdive.core.text.sentences import place_of
from longdive.core.text.table_headers import table_header
from longdive.core.text.words import detect_language

UPLOADED = "upload:///"  # How the URL of a file that came from memory begins.
PASSED_OVER = "its name shows no known format"
_TEXT_LINE = re.compile(r"^(?!#{1,6}[ \t]).*\w", re.MULTILINE)
_MEDIA = ("image/", "audio/", "video/", "font/")
_PASSED_OVER_KEPT = 200
_UNNAMED = re.compile(r"docs-[0-9a-f]{16}")
_LEADS_ELSEWHERE = re.compile(r"^/|^[A-Za-z]:/|(?:^|/)\.\.(?:/|$)")
_LONGEST_PATH = 1000

IfTaken = Literal["refuse", "replace", "keep_both"]


class NameTaken(UsageError):
    """A knowledge base has another file of this name."""


def upload_path(name: str) -> PurePosixPath:
    """What an upload is called. It keeps its folders, unless they say where it is on the sender's disk."""
    name = unicodedata.normalize("NFC", one_line(name)).replace("\\", "/")
    path = PurePosixPath(name.rpartition("/")[2] if _LEADS_ELSEWHERE.search(name) else name)
    if path.name in ("", "..") or len(str(path)) > _LONGEST_PATH:
        raise UsageError(
            f"{one_line(name, 60)!r} cannot name a file. Give up to {_LONGEST_PATH:,} characters, "
            "as in 2025/minutes.md."
        )
    return path


def upload_url(path: PurePath) -> str:
    return f"{UPLOADED}{quote(path.as_posix())}"


def unnamed(digest: str) -> str:
    """The collection for documents that were given without a name."""
    return f"docs-{digest[:16]}"


def is_unnamed(collection: str) -> bool:
    return _UNNAMED.fullmatch(collection) is not None


class KnowledgeBase(BaseModel):
    name: str
    files: int
    passages: int


class ListedFile(BaseModel):
    id: str
    url: str
    path: str = Field(description="Its folders and name.")
    title: str
    uploaded: bool = Field(description="Or else it was added from a disk.")
    size: int = 0
    pages: int | None = None
    published: date | None = None
    changed_at: datetime | None = Field(
        None, description="When it was uploaded, or last changed on its disk."
    )
    parts: int = Field(0, description="How many documents it holds. A mailbox has many.")
    snapshot_id: str | None = Field(None, description="Of its text, if it is one document.")
    unread: str = Field("", description="Why it, or some part of it, could not be read.")


class FileList(BaseModel):
    """One page of a knowledge base's files. The counts are of all pages."""

    held: int
    unread: int
    matching: int
    files: list[ListedFile]


class AddedFile(BaseModel):
    path: str = Field(description="It has a number if it was kept beside another of its name.")
    outcome: Literal["added", "replaced", "unchanged"]
    unread: str = Field("", description="The parts that could not be read.")


class Skipped(BaseModel):
    path: str
    reason: str


class PartlyRead(BaseModel):
    path: str  # For an attachment or a record, with its name after a "#".
    unread: list[Unread]


class Indexed(BaseModel):
    """What adding documents did. The counts are of files."""

    name: str
    read: int = 0
    unchanged: int = 0
    removed: int = 0
    replaced: list[str] = []  # The uploads that took the place of others of their names.
    skipped: list[Skipped] = []
    partly_read: list[PartlyRead] = []  # Among those read or unchanged.
    passed_over: list[str] = []  # The paths of files in a folder whose names show no known format.

    @property
    def unread(self) -> list[Skipped]:
        """The documents among those, as a run keeps them. A folder of code has thousands, and a few make the point."""
        others = [
            Skipped(path=path, reason=PASSED_OVER)
            for path in self.passed_over
            if not (mimetypes.guess_type(PurePath(path).name)[0] or "").startswith(_MEDIA)
        ]
        return [*self.skipped, *others[:_PASSED_OVER_KEPT]]

    @property
    def files(self) -> int:
        return self.read + self.unchanged


class Description(BaseModel):
    """What a list of documents says of one."""

    snapshot_id: str
    url: str
    title: str
    published: date | None = None
    chars: int  # 0 if it has only headings, since those cannot be quoted.
    language: str
    opening: str
    pages: int | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        text = snapshot.text
        pages = [*(mark.page for mark in snapshot.marks), *(part.page for part in snapshot.unread)]
        return cls(
            **snapshot.model_dump(include={"url", "title", "published"}),
            snapshot_id=snapshot.id,
            chars=len(text) if _TEXT_LINE.search(text) else 0,
            # A long document may begin with a cover, or with an abstract in another language.
            language=detect_language(text[max(0, len(text) // 3 - 750) :][:1500]),
            opening=one_line(text[:1000], 200),
            pages=max(filter(None, pages), default=None),
        )


class Match(NamedTuple):
    """A passage that a search found."""

    snapshot_id: str
    span: Span
    score: float


class Extract(BaseModel):
    """A passage or a numbered item. Its URL leads to the page or heading, where the document has those."""

    url: str
    title: str
    text: str
    score: float = 1.0
    heading: str = ""
    page: int | None = None
    snapshot_id: str
    span: Span
    table_header: str = ""  # The lines that go above text from a table: its scale, and its header.
    read_by: ReadBy = "code"  # With `ocr`, some or all of the text was recognised in a scan.

    @classmethod
    def cut(cls, snapshot: Snapshot, span: Span) -> Self:
        return cls.found(snapshot, Match(snapshot.id, span, 1.0), span.start, table_header(snapshot, span))

    @classmethod
    def found(cls, snapshot: Snapshot, match: Match, offset: int, header: str) -> Self:
        """It takes the page that `offset` is on."""
        (id, span, score), place = match, place_of(snapshot, offset)
        fragment = f"page={place.page}" if place.page else quote(place.anchor)
        return cls(
            url=f"{snapshot.url}#{fragment}" if fragment and "#" not in snapshot.url else snapshot.url,
            title=snapshot.title,
            text=span.cut(snapshot.text),
            score=score,
            heading=place.heading,
            page=place.page,
            snapshot_id=id,
            span=span,
            table_header=header,
            read_by=read_by(snapshot, span),
        )
