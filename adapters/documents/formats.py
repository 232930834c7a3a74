"""The file formats that can be read, and which reader a file goes to."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from longdive.adapters.documents.builder import RawDocument
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document


class Format(NamedTuple):
    """The module, in this package, has `read(document: RawDocument) -> list[Document]`."""

    module: str
    suffixes: tuple[str, ...]
    media_types: tuple[str, ...]
    max_megabytes: int
    version: int = 1  # Raise it when the reader improves, and knowledge bases read their files again.


HTML = Format("html", (".html", ".htm", ".xhtml"), ("text/html", "application/xhtml+xml"), 20, version=2)
PDF = Format("pdf", (".pdf",), ("application/pdf", "application/x-pdf"), 100, version=3)
TEXT = Format("text", (".txt", ".text"), ("text/plain",), 20)
_OFFICE = "application/vnd.openxmlformats-officedocument"
WORD = Format("word", (".docx", ".docm"), (f"{_OFFICE}.wordprocessingml.document",), 100, version=3)
EXCEL = Format("excel", (".xlsx", ".xlsm"), (f"{_OFFICE}.spreadsheetml.sheet",), 20, version=2)
JATS = Format("jats", (".nxml", ".jats", ".xml"), ("application/jats+xml", "application/xml"), 50)
_OPEN = "application/vnd.oasis.opendocument"
FORMATS = (
    HTML,
    PDF,
    TEXT,
    WORD,
    EXCEL,
    JATS,
    Format("excel_97", (".xls",), (), 20),
    Format(
        "powerpoint",
        (".pptx", ".pptm", ".ppsx"),
        (
            f"{_OFFICE}.presentationml.presentation",
            f"{_OFFICE}.presentationml.slideshow",
            "application/vnd.ms-powerpoint.presentation.macroenabled.12",
        ),
        100,
    ),
    Format(
        "opendocument",
        (".odt", ".ods", ".odp"),
        (f"{_OPEN}.text", f"{_OPEN}.spreadsheet", f"{_OPEN}.presentation"),
        100,
    ),
    Format(
        "delimited",
        (".csv", ".tsv"),
        ("text/csv", "application/csv", "text/tab-separated-values"),
        20,
        version=2,
    ),
    Format("rst", (".rst",), ("text/x-rst", "text/prs.fallenstein.rst"), 20, version=2),
    Format("markdown", (".md", ".markdown"), ("text/markdown", "text/x-markdown"), 20, version=2),
    Format("jsonl", (".jsonl", ".ndjson"), ("application/jsonl", "application/x-ndjson"), 200),
    Format("json_data", (".json",), ("application/json", "application/ld+json", "text/json"), 20),
    Format("notebook", (".ipynb",), ("application/x-ipynb+json",), 100),
    Format(
        "latex", (".tex", ".ltx", ".latex"), ("application/x-tex", "application/x-latex", "text/x-tex"), 5
    ),
    Format("epub", (".epub",), ("application/epub+zip",), 100),
    Format("mail", (".eml", ".mbox"), ("message/rfc822", "application/mbox"), 200),
    Format("outlook", (".msg",), ("application/vnd.ms-outlook",), 100),
)
_BY_SUFFIX = {suffix: row for row in FORMATS for suffix in row.suffixes}
_BY_MEDIA_TYPE = {media_type: row for row in FORMATS for media_type in row.media_types}
SUFFIXES = frozenset(_BY_SUFFIX)
# People keep documents in these, so leaving one out deserves a word, as leaving out an image does not.
SAVE_AS = {
    **dict.fromkeys((".doc", ".rtf", ".pages"), ".docx"),
    **dict.fromkeys((".xlsb", ".numbers"), ".xlsx"),
    **dict.fromkeys((".ppt", ".pps"), ".pptx"),
    **dict.fromkeys((".mobi", ".azw3", ".djvu", ".xps"), ".pdf"),
    **dict.fromkeys((".pst", ".ost", ".olm"), ".mbox"),
}

# What servers say when they do not know: the file's name or content is the better guide.
_VAGUE_TYPES = {
    *("", "text/plain", "application/octet-stream", "binary/octet-stream", "application/download"),
    *("application/vnd.ms-excel", "application/msword"),  # Also said of CSV, and of today's Office files.
}
_ALSO_JSON = (".ipynb", ".jsonl", ".ndjson")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
SIGNATURE_BYTES = 4096
_JATS_START = re.compile(rb"<pmc-articleset\b|//NLM//DTD (?:JATS|Journal)|<article\b.*<front\b", re.DOTALL)
_HTML_START = re.compile(rb"<(!doctype html|html|head|body)\b", re.IGNORECASE)


def read_document(
    data: bytes, url: str, *, content_type: str = "", progress: Callable[[str], None] = lambda _: None
) -> list[Document]:
    """One snapshot, or one for each record, message or attachment. Safe to call from several threads.

    A `StepFailed` gives the cause alone; the caller says which document it was.
    """
    if not data or data.isspace():
        raise StepFailed("it is empty")
    row = format_of(data, url, _media_type(content_type))
    _check_size(len(data), row)
    charset = re.search(r"charset\s*=\s*[\"']?([\w.:-]+)", content_type, re.IGNORECASE)
    document = RawDocument(data, url, charset[1] if charset else None, progress)
    snapshots: list[Document] = import_module(f"{__package__}.{row.module}").read(document)
    # An attachment comes with its own bytes.
    return [found if found.original else found.model_copy(update={"original": data}) for found in snapshots]


def reader_version(url: str) -> int:
    """Of the reader that a file of this name goes to. Mail may have an attachment for any reader."""
    row = _BY_SUFFIX.get(_suffix(url), TEXT)
    return sum(other.version for other in FORMATS) if row.module in ("mail", "outlook") else row.version


def check_size(size: int, url: str) -> None:
    """Refuses a file that is too large for its kind, before it is loaded."""
    _check_size(size, _BY_SUFFIX.get(_suffix(url), PDF))


def unread_format(suffix: str) -> str:
    return f"{suffix} files cannot be read; save it as {SAVE_AS[suffix]}"


def can_read(content_type: str) -> bool:
    """Whether a body of this type is worth downloading."""
    media_type = _media_type(content_type)
    return media_type in _BY_MEDIA_TYPE or media_type in _VAGUE_TYPES or media_type.startswith("text/")


def format_by_content(data: bytes) -> Format | None:
    """PDF, Word or Excel: the formats whose first bytes leave no doubt."""
    import chardet

    found = chardet.detect(
        data[:SIGNATURE_BYTES].lstrip(), include_encodings=["utf-8"], no_match_encoding=None
    )
    row = _BY_MEDIA_TYPE.get(found["mime_type"] or "")
    return row if row in (PDF, WORD, EXCEL) else None


def is_jats(data: bytes) -> bool:
    """Whether XML that begins so is an article. Most XML is something else."""
    return _JATS_START.search(data[:SIGNATURE_BYTES].replace(b"\0", b"")) is not None


def _check_size(size: int, row: Format) -> None:
    if size > row.max_megabytes * 1_000_000:
        raise StepFailed(f"it is larger than {row.max_megabytes} MB; split it")


def _suffix(url: str) -> str:
    path = PurePosixPath(unquote(urlsplit(url).path).lower())
    if path.name.endswith((".rst.txt", ".md.txt")):  # As Sphinx publishes its sources.
        return "." + path.name.split(".")[-2]
    return path.suffix


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def format_of(data: bytes, url: str, media_type: str = "") -> Format:
    if (by_content := format_by_content(data)) is PDF:
        return PDF
    suffix = _suffix(url)
    if media_type.endswith("/xml") and is_jats(data):
        return JATS
    is_vague = media_type in _VAGUE_TYPES or (media_type == "application/json" and suffix in _ALSO_JSON)
    if not is_vague and media_type in _BY_MEDIA_TYPE:
        return _BY_MEDIA_TYPE[media_type]
    if by_content:
        return by_content
    if suffix == ".xml" and media_type.startswith("text/") and not is_jats(data):
        return TEXT
    if suffix == ".xls" and not data.startswith(_OLD_OFFICE) and b"<table" in data[:100_000].lower():
        return HTML  # As many web programs export it.
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if media_type == "application/vnd.ms-excel" and data.startswith(_OLD_OFFICE):
        return _BY_SUFFIX[".xls"]
    if suffix in SAVE_AS:
        raise StepFailed(unread_format(suffix))
    if _HTML_START.search(data[:1024]):
        return HTML
    if media_type.startswith("text/") or not (media_type or suffix):
        return TEXT
    raise StepFailed(f"its format ({media_type or suffix}) cannot be read")
