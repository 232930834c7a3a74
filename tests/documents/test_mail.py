import struct
from datetime import date
from email.message import EmailMessage

import pytest

from longdive.adapters.documents import formats
from longdive.adapters.documents.formats import read_document
from longdive.core.errors import StepFailed


def mail(text="The rent is 750.", subject="Lease", **options):
    message = EmailMessage()
    message["From"], message["To"] = "Zoë Winter <zoe@example.org>", "anna@example.org"
    message["Date"], message["Subject"] = "Tue, 05 Mar 2024 23:30:00 -0800", subject
    message.set_content(text, **options)
    return message


def read(message, name="mail.eml"):
    return read_document(bytes(message), f"file:///docs/{name}")


def body(message):
    return read(message)[0].text.split("\n\n")[2:]


def test_who_wrote_to_whom_and_when_is_text():
    [document] = read(mail("Die Miete für März.", subject="Größe", charset="iso-8859-1"))
    assert document.text == (
        "# Größe\n\n- From: Zoë Winter <zoe@example.org>\n- To: anna@example.org\n"
        "- Date: Tue, 05 Mar 2024 23:30:00 -0800\n- Subject: Größe\n\nDie Miete für März."
    )
    assert (document.title, document.authors, document.published) == (
        "Größe",
        ["Zoë Winter"],
        date(2024, 3, 5),
    )


@pytest.mark.parametrize("charset", ["iso-2022-jp", "gb18030", "utf-8"])
def test_a_stated_charset_is_followed(charset):
    assert body(mail("家賃は七百五十円です。", charset=charset)) == ["家賃は七百五十円です。"]


QUOTED, OWN = "## Quoted from earlier mail", "## Written by Zoë Winter <zoe@example.org>"


@pytest.mark.parametrize(
    ("text", "subtype", "blocks"),
    [
        ("> It is 900.\nNo, 750.", "plain", [QUOTED, "It is 900.", OWN, "No, 750."]),
        (
            "No.\n\nFrom: Anna\nSent: Monday\n\n900.",
            "plain",
            ["No.", QUOTED, "From: Anna", "Sent: Monday", "900."],
        ),
        ("<blockquote type=cite>900.</blockquote>No.", "html", [QUOTED, "900.", OWN, "No."]),
        (
            "No.<div class=gmail_quote><blockquote class=gmail_quote>900.</blockquote></div>",
            "html",
            ["No.", QUOTED, "900."],
        ),
        (
            "<p>No.<p><b>From:</b> Anna<br><b>Sent:</b>\nMonday<p>900.",
            "html",
            ["No.", QUOTED, "From: Anna", "Sent: Monday", "900."],
        ),
    ],
)
def test_quoted_earlier_mail_is_marked(text, subtype, blocks):
    assert body(mail(text, subtype=subtype)) == blocks


def test_of_two_forms_the_richer_is_read_once():
    message = mail("It is 900 750.")
    message.add_alternative("<p>It is <s>900</s> 750.</p>", subtype="html")
    assert body(message) == ["It is 750."]


def test_a_space_after_the_name_of_an_encoding_is_no_matter():
    assert body(bytes(mail(cte="base64")).replace(b"base64", b"base64 ")) == ["The rent is 750."]


def test_mail_is_read_again_when_the_reader_of_an_attachment_improves(monkeypatch):
    before = formats.reader_version("file:///a.eml")
    better = [row._replace(version=row.version + (row is formats.PDF)) for row in formats.FORMATS]
    monkeypatch.setattr(formats, "FORMATS", better)
    assert formats.reader_version("file:///a.eml") > before


def test_flowed_lines_are_joined():
    assert body(mail("It is se \nven.\nYes.", params={"format": "flowed", "delsp": "yes"})) == [
        "It is seven.",
        "Yes.",
    ]


def test_each_attachment_is_a_document_or_is_named():
    message, earlier = mail(), mail("Forwarded.", subject="Old")
    earlier.add_attachment("Deep.", filename="deep.txt")
    message.add_attachment(b"Port,Fare\nOrvik,12\n", "application", "vnd.ms-excel", filename="fares 1.csv")
    message.add_attachment("One.", filename="../a.txt")
    message.add_attachment("Two.", filename="../a.txt")
    message.add_attachment(b"\x00\x01", "application", "zip", filename="all.zip")
    message.add_attachment(earlier)
    first, *attached = read(message)

    assert [(one.url.partition("#")[2], one.text.rpartition("\n")[2]) for one in attached] == [
        ("fares%201.csv", "| Orvik | 12 |"),
        (".._a.txt", "One."),
        ("3-.._a.txt", "Two."),
        ("Old.eml", "Forwarded."),
        ("Old.eml/deep.txt", "Deep."),
    ]
    assert attached[0].original == b"Port,Fare\nOrvik,12\n"
    assert [part.reason.partition(":")[0] for part in first.unread] == ["the attachment all.zip was not read"]


def test_mail_in_mail_is_followed_only_so_far():
    message = mail()
    for _ in range(6):
        inner, message = message, mail()
        message.add_attachment(inner)
    documents = read(message)
    assert len(documents) == 4
    assert "more than 3 messages deep" in documents[-1].unread[0].reason


def test_a_mailbox_is_a_document_for_each_message():
    messages = [
        bytes(mail("One.\n\nFrom here on.\n\n>From there.")),
        b"X-Nothing: 1\n\n",
        bytes(mail("Three.")),
    ]
    box = b"".join(b"From zoe Tue Mar  5 23:30:00 2024\n" + message + b"\n" for message in messages)
    one, three = read(box, "box.mbox")

    assert one.text.endswith("One.\n\nFrom here on.\n\nFrom there.")
    assert "message 2" in one.unread[0].reason
    assert (three.url, three.original.strip()) == ("file:///docs/box.mbox#3", messages[2].strip())


def compound_file(tree):
    """Microsoft's container, for a few small streams. A dict is a folder."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, small, chain = [["Root Entry", 5, free, free, 0, 0]], b"", []

    def add(folder, parent):
        nonlocal small
        for name, value in folder.items():
            entry = [name, 1, entries[parent][3], free, 0, 0]
            entries[parent][3] = len(entries)
            entries.append(entry)
            if isinstance(value, dict):
                add(value, len(entries) - 1)
            else:
                count = -(-len(value) // 64)
                entry[1], entry[4:] = 2, (len(chain), len(value))
                chain.extend([*range(len(chain) + 1, len(chain) + count), end])
                small += value.ljust(count * 64, b"\0")

    def sector(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers).ljust(512, b"\xff")

    add(tree, 0)
    entries[0][4:] = 18, len(small)
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ",
            name.encode("utf-16-le"),
            2 * len(name) + 2,
            kind,
            1,
            free,
            right,
            child,
            at,
            size,
        )
        for name, kind, right, child, at, size in entries
    )
    table = [0xFFFFFFFD, end, *range(3, 18), end, *range(19, 34), end]
    header = struct.pack(
        "<8s16x5H10x8I", bytes.fromhex("d0cf11e0a1b11ae1"), 62, 3, 0xFFFE, 9, 6, 1, 2, 0, 4096, 1, 1, end, 0
    )
    parts = [header, sector([0])[:436], sector(table), sector(chain), directory.ljust(8192, b"\0")]
    return b"".join(parts) + small.ljust(8192, b"\0")


def properties(header_bytes, values):
    streams, table = {}, bytes(header_bytes)
    for number, value in values.items():
        kind = {str: 0x1F, bytes: 0x102, int: 0x40 if number == 0x39 else 3}[type(value)]
        if not isinstance(value, int):
            streams[f"__substg1.0_{number:04X}{kind:04X}"] = (
                value.encode("utf-16-le") if kind == 0x1F else value
            )
        table += struct.pack("<HHIQ", kind, number, 6, value if isinstance(value, int) else 0)
    return streams | {"__properties_version1.0": table}


def test_outlooks_own_format_reads_the_same():
    sent = (1709640000 + 11644473600) * 10**7
    message = {
        0x37: "Lease",
        0x39: sent,
        0xC1A: "Zoë",
        0xC1F: "zoe@example.org",
        0x1000: "It is 750.\r\n> 900?",
    }
    tree = properties(32, message) | {
        "__recip_version1.0_#00000000": properties(8, {0xC15: 2, 0x3001: "Anna", 0x39FE: "anna@example.org"}),
        "__attach_version1.0_#00000000": properties(8, {0x3707: "a.txt", 0x3701: b"Attached."}),
        "__attach_version1.0_#00000001": properties(8, {0x3001: "Old mail"}),
    }
    first, attached = read(compound_file(tree), "mail.msg")

    assert first.text == (
        "# Lease\n\n- From: Zoë <zoe@example.org>\n- Cc: Anna <anna@example.org>\n- Date: 2024-03-05 12:00 UTC\n"
        f"- Subject: Lease\n- Attachments: a.txt\n\nIt is 750.\n\n{QUOTED}\n\n900?"
    )
    assert (attached.url, attached.text) == ("file:///docs/mail.msg#a.txt", "Attached.")
    assert "Old mail" in first.unread[0].reason


@pytest.mark.parametrize(("name", "cause"), [("a.eml", "not an e-mail"), ("a.msg", "not saved by Outlook")])
def test_what_is_no_mail_is_refused(name, cause):
    with pytest.raises(StepFailed, match=cause):
        read(b"Only words.", name)
