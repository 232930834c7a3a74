"""E-mail as the Internet carries it: one message, or a mailbox of them."""

import mimetypes
import re
from contextlib import suppress
from email import message_from_bytes, policy
from email.errors import MessageError
from email.message import Message
from email.utils import parsedate_to_datetime

from longdive.adapters.documents.builder import RawDocument
from longdive.adapters.documents.letters import Attachment, Body, Letter, part_url, read_letter
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document, Unread
from longdive.core.text.decoding import decode_text

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_SEPARATOR = re.compile(rb"^From [^\n]*\n(?=[!-9;-~]+:)", re.MULTILINE)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)
_SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_DAMAGE = (MessageError, ValueError, LookupError, AttributeError, TypeError, RecursionError)


def read(document: RawDocument) -> list[Document]:
    data = document.data
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # Saved again by an editor.
        data = document.decode().encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    messages = (
        [_ESCAPED.sub(rb"\1", found) for found in _SEPARATOR.split(data)[1:]]
        if _SEPARATOR.match(data)
        else [data]
    )
    if len(messages) == 1:
        return read_letter(_letter(messages[0]), document)
    found: list[Document] = []
    unread = []
    for number, message in enumerate(messages, 1):
        try:
            one = RawDocument(message, part_url(document.url, str(number)), progress=document.progress)
            found += read_letter(_letter(message), one)
        except StepFailed as error:
            unread.append(Unread(reason=f"message {number} of the mailbox was not read: {error}"))
    if not found:
        raise StepFailed(unread[0].reason)
    return [found[0].model_copy(update={"unread": found[0].unread + unread}), *found[1:]]


def _letter(data: bytes) -> Letter:
    try:
        message = message_from_bytes(data)
        headers = {name: text for name in _HEADERS if (text := _header(message, name))}
        if not headers:
            raise StepFailed("it is not an e-mail: it has no sender, recipient, date or subject")
        letter = Letter(headers)
        _collect(message, letter)
    except _DAMAGE:
        raise StepFailed("it is a damaged e-mail") from None
    with suppress(ValueError, OverflowError):
        letter.sent = parsedate_to_datetime(headers.get("Date", "")).date()
    return letter


def _header(message: Message, name: str) -> str:
    """As it is written. The parser of addresses drops what it finds malformed."""
    values = [value for key, value in message.raw_items() if key.lower() == name.lower()]
    return ", ".join(map(_decoded, values))


def _decoded(value: str) -> str:
    text = value if value.isascii() else decode_text(value.encode(errors="surrogateescape"))
    return " ".join(str(policy.default.header_factory("subject", " ".join(text.split()))).split())


def _collect(part: Message, letter: Letter) -> None:
    kind = part.get_content_type()
    inner = (
        [child for child in part.get_payload() if isinstance(child, Message)] if part.is_multipart() else []
    )
    if kind == "multipart/alternative" and inner:
        # The last is the richest: only HTML has tables, and shows what is struck out.
        shown = [
            child
            for child in inner
            if child.get_content_type().startswith(("text/plain", "text/html", "multipart/"))
            and str(child.get_payload()).strip()
        ]
        letter.attachments += [
            _attachment(child) for child in inner if child.get_content_type() == "text/calendar"
        ]
        inner = shown[-1:]
    if part.is_multipart() and kind not in ("message/rfc822", "message/global"):
        for child in inner:
            _collect(child, letter)
    elif inner:
        name = _file_name(part) or _header(inner[0], "Subject") or "message"
        letter.attachments.append(Attachment(f"{name.removesuffix('.eml')}.eml", inner[0].as_bytes()))
    elif kind.startswith(("text/plain", "text/html", "multipart/")) and not (
        _file_name(part) or part.get_content_disposition() == "attachment"
    ):
        letter.bodies.append(Body(_text(part), is_html=kind == "text/html"))
    elif kind not in _SIGNATURES:
        letter.attachments.append(_attachment(part))
    if any(type(defect).__name__ == "CloseBoundaryNotFoundDefect" for defect in part.defects):
        letter.unread.append("the message is cut off before its end")


def _bytes(part: Message) -> bytes:
    if encoding := part.get("Content-Transfer-Encoding"):  # With a space after its name, it is not undone.
        part.replace_header("Content-Transfer-Encoding", str(encoding).strip())
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _text(part: Message) -> str:
    text = decode_text(_bytes(part), part.get_content_charset())
    if str(part.get_param("format")).lower() != "flowed":
        return text
    # A line that ends in a space goes on in the next, if that is quoted as deeply.
    joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
    lines: list[tuple[str, list[str]]] = []
    for line in text.split("\n"):
        words = line.lstrip(">")
        depth, words = line[: len(line) - len(words)], words.removeprefix(" ")
        if (
            lines
            and words
            and lines[-1][0] == depth
            and lines[-1][1][-1].endswith(" ")
            and lines[-1][1] != ["-- "]
        ):
            lines[-1][1][-1] = lines[-1][1][-1][:-1]
            lines[-1][1].append(words)
        else:
            lines.append((depth, [words]))
    return "\n".join(depth + joint.join(pieces) for depth, pieces in lines)


def _file_name(part: Message) -> str:
    return _decoded(part.get_filename(""))


def _attachment(part: Message) -> Attachment:
    kind = part.get_content_type()
    charset = part.get_content_charset()
    return Attachment(
        _file_name(part) or f"attachment{mimetypes.guess_extension(kind) or ''}",
        _bytes(part),
        f"{kind}; charset={charset}" if charset else kind,
        is_inline=part.get_content_disposition() != "attachment" and "Content-ID" in part,
    )
