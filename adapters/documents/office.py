"""What office files share: a zip archive of XML parts, and what it says of itself."""

import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree

from longdive.adapters.documents.builder import SnapshotBuilder, stated_date
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

MAX_UNPACKED_MEGABYTES = 100
ENCRYPTED = "it is encrypted; save a copy without a password"

_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"  # Encrypted files of today are kept in it too.
_NOBODY = {"openpyxl", "python-docx", "Apache POI", "Microsoft Office User", "Unknown", "Administrator"}
_NO_TITLE = re.compile(
    r"(?:powerpoint[- ]\w+|\w+ (?:\w+ )?powerpoint|word document|(?:slide|presentation) ?\d*|untitled)",
    re.IGNORECASE,
)
PICTURES_AND_OBJECTS = re.compile(r"(?:word|xl|ppt)/(?:media|embeddings|fonts)/|Pictures/|Media/")
_DATE_LINE = re.compile(
    r"^(?:Date: )?((?:[^\W\d]+,? )?[\w.-]+ [\w.]+,? \d{4}|\d{4}[-年]\d\d?[-月]\d\d?日?)$", re.MULTILINE
)
_OPENING_CHARS = 400
# What broken archives, XML and cell values come out as. The XML parsers' errors are SyntaxErrors.
DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    LookupError,
    ValueError,
    TypeError,
)


def is_encrypted(data: bytes) -> bool:
    return "EncryptedPackage".encode("utf-16-le") in data


@contextmanager
def opened(data: bytes, kind: str, suffix: str) -> Iterator[ZipFile]:
    """Damage that shows inside the block is a `StepFailed` too."""
    if data.startswith(_OLD_CONTAINER):
        if is_encrypted(data):
            raise StepFailed(ENCRYPTED)
        raise StepFailed(f"it is in the old {kind} format; save it as {suffix}")
    try:
        with ZipFile(BytesIO(data)) as archive:
            # A part is never unpacked past the size that the archive states for it.
            parts = [part for part in archive.infolist() if not PICTURES_AND_OBJECTS.match(part.filename)]
            if sum(part.file_size for part in parts) > MAX_UNPACKED_MEGABYTES * 1_000_000:
                raise StepFailed(f"it unpacks to more than {MAX_UNPACKED_MEGABYTES} MB; split it")
            yield archive
    except DAMAGE:
        raise StepFailed(f"it is damaged, or was not saved by {kind} as {suffix}") from None


def part(archive: ZipFile, name: str) -> etree._Element:
    """An empty element if there is no such part."""
    if name not in archive.NameToInfo:
        return etree.Element("missing")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(archive.read(name), parser)


class Relation(NamedTuple):
    kind: str  # The last word of its type, such as "chart".
    target: str  # The name of a part.


def relations(archive: ZipFile, name: str) -> dict[str, Relation]:
    """The parts that a part refers to, by their ids. The archive's own have the name ""."""
    folder, file = posixpath.split(name)
    return {
        item.get("Id", ""): Relation(
            item.get("Type", "").rpartition("/")[2],
            posixpath.normpath(posixpath.join("/", folder, unquote(item.get("Target", "")))).lstrip("/"),
        )
        for item in part(archive, posixpath.join(folder, "_rels", f"{file}.rels"))
    }


def name_of(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: etree._Element | None, name: str = "val") -> str | None:
    """One with a prefix, by its name alone, since strict and transitional files use different namespaces."""
    pairs = [] if element is None else element.items()
    return next((value for key, value in pairs if key.endswith(f"}}{name}")), None)


def describe(archive: ZipFile, url: str) -> Reference:
    stated = part(archive, "docProps/core.xml")
    return reference(url, stated.findtext("{*}title") or "", stated.findtext("{*}creator") or "")


def reference(url: str, title: str, authors: str) -> Reference:
    """Without what programs fill in by themselves."""
    return Reference(
        url=url,
        title="" if _NO_TITLE.fullmatch(title.strip()) else title,
        authors=[name for name in authors.split(";") if name not in _NOBODY],
    )


def finish(builder: SnapshotBuilder, about: Reference) -> Document:
    """Dated only by a line of its opening that is a date. A file's own dates are of its template or last save."""
    document = builder.finish(about)
    opening = document.text[: document.text.find("\n", _OPENING_CHARS) + 1 or None]
    lines = _DATE_LINE.findall(opening)
    return document.model_copy(update={"published": stated_date(lines[0])}) if len(lines) == 1 else document


def finish_workbook(builder: SnapshotBuilder, about: Reference) -> Document:
    """A sheet's name is no title for the whole."""
    if not builder.length and not builder.unread:
        raise StepFailed("its sheets are empty")
    return builder.finish(about.model_copy(update={"title": about.title or builder.file_name}))
