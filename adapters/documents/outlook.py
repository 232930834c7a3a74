"""A message that Outlook saved as .msg."""

import struct

from oxmsg import Message
from oxmsg.domain import constants

from longdive.adapters.documents.builder import RawDocument
from longdive.adapters.documents.letters import Attachment, Body, Letter, read_letter
from longdive.core.errors import StepFailed
from longdive.core.evidence import Document
from longdive.core.text.decoding import decode_text

# Numbers of properties, from Microsoft's [MS-OXPROPS].
_RECIPIENT_TYPE, _SENDER_NAME, _DISPLAY_NAME, _SHORT_FILE_NAME = 0x0C15, 0x0C1A, 0x3001, 0x3704
_SENDER_ADDRESSES, _CONTENT_ID, _RICH_TEXT, _DELIVERED = (0x5D01, 0x0C1F), 0x3712, 0x1009, 0x0E06
_RECIPIENTS = {1: "To", 2: "Cc", 3: "Bcc"}
_DAMAGE = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AssertionError,
    OverflowError,
    RecursionError,
    struct.error,
)


def read(document: RawDocument) -> list[Document]:
    try:
        letter = _letter(Message.load(document.data))
    except _DAMAGE:
        raise StepFailed("it is damaged, or was not saved by Outlook as .msg") from None
    return read_letter(letter, document)


def _letter(message: Message) -> Letter:
    stated = message.properties
    address = next(filter(None, map(stated.str_prop_value, _SENDER_ADDRESSES)), "")
    headers = {"From": _person(stated.str_prop_value(_SENDER_NAME) or "", address) or message.sender or ""}
    for kind, name in _RECIPIENTS.items():
        people = [
            one
            for one in message.recipients
            if (one.properties.int_prop_value(_RECIPIENT_TYPE) or 1) & 3 == kind
        ]
        headers[name] = ", ".join(_person(one.name, one.email_address) for one in people)
    sent = message.sent_date or stated.date_prop_value(_DELIVERED)
    headers |= {"Date": f"{sent:%Y-%m-%d %H:%M} UTC" if sent else "", "Subject": message.subject}
    letter = Letter({name: text for name, text in headers.items() if text}, sent.date() if sent else None)
    if html := stated.binary_prop_value(constants.PID_HTML):
        letter.bodies.append(Body(decode_text(html, stated.body_encoding), is_html=True))
    elif text := message.html_body or message.body:
        letter.bodies.append(Body(text.replace("\r\n", "\n"), is_html=bool(message.html_body)))
    elif stated.binary_prop_value(_RICH_TEXT):
        letter.unread.append("its text is kept only as RTF; save the message as .eml")
    for attached in message.attachments:
        names = map(attached.properties.str_prop_value, (_DISPLAY_NAME, _SHORT_FILE_NAME))
        name = attached.file_name or next(filter(None, names), "attachment")
        if data := attached.file_bytes:
            is_inline = bool(attached.properties.str_prop_value(_CONTENT_ID))
            letter.attachments.append(Attachment(name, data, attached.mime_type or "", is_inline))
        else:
            letter.unread.append(
                f"the attachment {name} is a link or an Outlook item; save it as a file of its own"
            )
    return letter


def _person(name: str, address: str) -> str:
    """Inside a company, the address may be a path in its directory."""
    return f"{name} <{address}>".strip() if "@" in address and name != address else name
