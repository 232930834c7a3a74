"""An e-mail as documents, whatever file it came in: one for the message, and one for each attachment."""

import re
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date
from email.utils import parseaddr
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote, unquote

from longdive.adapters.documents import quoted_mail
from longdive.adapters.documents.builder import RawDocument, SnapshotBuilder
from longdive.adapters.documents.formats import SUFFIXES, read_document
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Reference

MAX_DEPTH = 3
MAX_ATTACHMENTS = 100
MAX_ATTACHED_CHARS = 20_000_000
_LOGO_BYTES = 20_000

_depth: ContextVar[int] = ContextVar("attachment depth", default=0)


class Body(NamedTuple):
    text: str
    is_html: bool


class Attachment(NamedTuple):
    name: str
    data: bytes
    content_type: str = ""
    is_inline: bool = False


@dataclass
class Letter:
    headers: dict[str, str]
    sent: date | None = None
    bodies: list[Body] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def part_url(url: str, name: str) -> str:
    """`mail.eml#name.pdf`, and further in, `box.mbox#3/name.pdf`."""
    return f"{url}{'/' if '#' in url else '#'}{quote(name, errors='replace')}"


def read_letter(letter: Letter, document: RawDocument) -> list[Document]:
    builder = SnapshotBuilder(document.url)
    subject, sender = letter.headers.get("Subject", ""), letter.headers.get("From", "")
    attachments = _named([one for one in letter.attachments if not _is_a_logo(one)])
    builder.heading(subject or "(No subject)", 1)
    for name, text in (letter.headers | {"Attachments": ", ".join(attachments)}).items():
        if text:
            builder.item(f"{name}: {text}")
    for body in letter.bodies:
        (quoted_mail.write_html if body.is_html else quoted_mail.write_plain)(body.text, sender, builder)
    for reason in letter.unread:
        builder.leave_unread(reason)
    attached: list[Document] = []
    for number, (name, attachment) in enumerate(attachments.items()):
        if number == MAX_ATTACHMENTS or sum(len(one.text) for one in attached) > MAX_ATTACHED_CHARS:
            builder.leave_unread(
                f"the attachments from {name} on were not read: there is too much; save them as files"
            )
            break
        try:
            attached += _read_attachment(name, attachment, document)
        except StepFailed as error:
            builder.leave_unread(f"the attachment {name} was not read: {error}")
    author = sender.partition("<")[0].strip(' "') if "<" in sender else parseaddr(sender)[0]
    about = Reference(
        url=document.url,
        title=subject or builder.file_name,
        authors=[author or sender.strip("<>")],
        published=letter.sent,
    )
    return [builder.finish(about).model_copy(update={"original": document.data}), *attached]


def _is_a_logo(attachment: Attachment) -> bool:
    return (
        attachment.is_inline
        and attachment.content_type.startswith("image/")
        and len(attachment.data) < _LOGO_BYTES
    )


def _named(attachments: list[Attachment]) -> dict[str, Attachment]:
    """By names that differ, and that hold no folder."""
    named: dict[str, Attachment] = {}
    for number, attachment in enumerate(attachments, 1):
        name = re.sub(r"[/\\]", "_", " ".join(attachment.name.split()))[-200:]
        while name in named:
            name = f"{number}-{name}"
        named[name] = attachment
    return named


def _read_attachment(name: str, attachment: Attachment, mail: RawDocument) -> list[Document]:
    if _depth.get() >= MAX_DEPTH:
        raise StepFailed(f"it lies more than {MAX_DEPTH} messages deep; save it as a file")
    content_type = attachment.content_type
    if PurePosixPath(name).suffix.lower() in SUFFIXES:  # Mail programs often guess the type wrong.
        content_type = f";{content_type.partition(';')[2]}"
    token = _depth.set(_depth.get() + 1)
    try:
        # A reader goes by the ending of a URL's path, so it is given the name alone.
        found = read_document(
            attachment.data,
            f"attachment:/{quote(name, errors='replace')}",
            content_type=content_type,
            progress=mail.progress,
        )
    finally:
        _depth.reset(token)
    paths = ("/".join(filter(None, (name, unquote(one.url.partition("#")[2])))) for one in found)
    return [
        one.model_copy(update={"url": part_url(mail.url, path)})
        for one, path in zip(found, paths, strict=True)
    ]
