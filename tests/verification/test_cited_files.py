"""`check` on claims that cite mail, mailboxes and reports with a cover."""

from email.message import EmailMessage
from pathlib import Path

import docx
import pytest

from longdive.activities.llm.templates import fill
from longdive.activities.report.findings import NoteWithContext
from longdive.activities.verification.judge import show
from longdive.adapters.documents.formats import read_document
from longdive.client.start import external_report
from longdive.core.config import load_config
from longdive.core.evidence import Position, Snapshot, Span
from longdive.core.research.excerpts import Excerpts
from longdive.core.research.note_selection import note_on
from longdive.core.sources.editions import Editions
from longdive.core.text.sentences import split_passages
from longdive.core.verification.passage_search import IndexedPage, Quote
from tests.support.charts import pdf_of

MOVED, OLD = "The hearing has moved to 14 September 2025.", "The hearing is on 3 June 2025."
DAMAGES, RENT = "The carrier claims damages of EUR 1,150,000.", "The rent of the quay is EUR 900."
ACCOUNTS = """Alder Marine AS - Annual Report 2024

The board met in spring. It thanks the crews.

| EUR '000 | 2024 | 2023 |
| --- | --- | --- |
| Revenue | 48,213 | 41,907 |
| Direct operating costs | | |
| Wages | 9,100 | 8,700 |

Revenue comes from winches. Revenue is booked on delivery."""


def mail(body, attached="", subtype="plain"):
    message = EmailMessage()
    message["From"], message["Subject"] = "jo@example.org", "Litigation"
    message.set_content(body, subtype=subtype)
    if attached:
        message.add_attachment(attached, filename="the letter.txt")
    return message.as_bytes()


@pytest.fixture
def docs(environment):
    folder, reply = Path("docs"), mail(f"{MOVED}\n\n> {OLD}", DAMAGES)
    folder.mkdir()
    (folder / "re.eml").write_bytes(reply)
    (folder / "box.mbox").write_bytes(b"".join(b"From jo\n" + one + b"\n" for one in (mail(RENT), reply)))
    (folder / "scan1.md").write_text(ACCOUNTS)
    return folder


def memo(*claims):
    Path("memo.md").write_text("\n\n".join(f"{text} [1](docs/{cited})" for text, cited in claims))
    return Path("memo.md")


@pytest.mark.slow
async def test_a_claim_is_shown_with_the_words_that_bear_on_it(new_client, docs):
    claims = [
        (DAMAGES, "re.eml#the%20letter.txt", "supported", DAMAGES),
        (DAMAGES, "re.eml", "supported", DAMAGES),
        (MOVED, "re.eml", "supported", MOVED),
        (OLD, "re.eml", "supported", OLD),
        (DAMAGES, "box.mbox#2/the%20letter.txt#page=1", "supported", DAMAGES),
        (DAMAGES, "box.mbox#2", "supported", DAMAGES),
        (RENT, "box.mbox#1", "supported", RENT),
        (RENT, "box.mbox", "supported", RENT),
        (MOVED, "box.mbox#1", "unsupported", ""),
        (MOVED, "re.eml#the%20letter.txt", "unsupported", ""),
        (MOVED, "re.eml#other.pdf", "unchecked", ""),
        ("Alder's revenue was EUR 48.2 million in 2024.", "scan1.md", "unchecked", "| Revenue | 48,213"),
        ("Alder Marine's wages were EUR 7 million in 2024.", "scan1.md", "unsupported", "| Wages | 9,100"),
        ("Direct operating wages were EUR 7 million.", "scan1.md", "unsupported", "| Wages | 9,100"),
    ]
    run = await new_client(model="none").check(memo(*(claim[:2] for claim in claims)), docs=docs)
    result = await run.result()

    quotes = {item.id: item.quote for item in result.evidence}
    for (*_, verdict, opening), claim in zip(claims, result.claims, strict=True):
        assert claim.verdict == verdict, claim
        assert not opening or quotes[claim.evidence[0]].startswith(opening), claim
    assert f"> (Quoted from earlier mail) {OLD}" in result.report and f"> {MOVED}" in result.report


def test_a_link_to_a_large_mailbox_is_told_to_name_a_message(docs, monkeypatch):
    monkeypatch.setattr(external_report, "MAX_PARTS", 2)
    submission = external_report.read_submission(memo((RENT, "box.mbox")), [docs], load_config())

    assert list(submission.local.values()) == [
        (None, "it holds more than 2 messages or records; cite one, as with #2")
    ]


def prompts(snapshot, words):
    """What the reader is shown of a snapshot, and the writer and the judge of these words in it."""
    span = Span(start := snapshot.text.index(words), start + len(words))
    excerpts = Excerpts(split_passages(snapshot), {snapshot.id: snapshot}, Editions([]))
    note = NoteWithContext(note_on(snapshot, span, topic_id="", point=words), snapshot, "", "", "")
    return (
        fill(None, "_excerpts.md", {"material": excerpts.best_first, "figures": []}),
        fill(None, "_notes.md", {"material": [note]}),
        show("E1", Quote(IndexedPage(snapshot), span)).source,
    )


@pytest.mark.parametrize("heading", ["", "<h1>Dates</h1>"])
def test_models_are_told_what_is_earlier_mail(heading):
    body = f"<blockquote type=cite>{heading}<p>{OLD}</p></blockquote><p>{MOVED}</p>"
    [snapshot] = read_document(mail(body, subtype="html"), "file:///re.eml")
    reader, _, judge = prompts(snapshot, OLD)

    assert "Quoted from earlier mail" in judge and "Quoted from earlier mail" in reader.partition(OLD)[0]
    assert "earlier mail" not in prompts(snapshot, MOVED)[2] + reader.partition(OLD)[2]


def test_models_are_told_what_ocr_has_read():
    marks = [Position(offset=0, page=1), Position(offset=len(RENT) + 2, page=2)]
    snapshot = Snapshot(url="file:///a.pdf", text=f"{RENT}\n\n{DAMAGES}", marks=marks, ocr_pages=[2])
    reader, writer, judge = prompts(snapshot, DAMAGES)

    assert f"1: {RENT}\n(Read by OCR:)\n2: {DAMAGES}" in reader
    assert "read by OCR" in writer and "read by OCR" in judge
    assert "OCR" not in "".join(prompts(snapshot, RENT)[1:])


@pytest.mark.slow
async def test_raised_and_struck_text_of_a_cited_file_is_not_taken_for_its_words(new_client, docs):
    raised = "BT /F 12 Tf 50 {} Td ({}) Tj /F 7 Tf 5 Ts ({}) Tj /F 12 Tf 0 Ts ( {}) Tj ET\n"
    lines = [
        (700, "The town had 4,210", "3", "residents at the last count."),
        (670, "The orchard sold 57", "2", "crates of pears."),
        (640, "The pond held 10", "6", "cells in a litre."),
    ]
    (docs / "raised.pdf").write_bytes(pdf_of("".join(raised.format(*line) for line in lines)))
    (docs / "lease.html").write_text(
        "<p>The board has <del>approved</del> rejected the sale. The rent is <s>900</s> 750 euros a month.</p>"
    )
    lease = docx.Document()
    lease.add_paragraph("The tenant pays a deposit. ").add_run(
        "It is refundable at any time."
    ).font.strike = True
    lease.save(str(docs / "lease.docx"))
    claims = {
        ("The town had 4,210 residents at the last count.", "raised.pdf"): True,
        ("The orchard sold 57 crates of pears.", "raised.pdf"): True,
        ("The orchard sold 572 crates of pears.", "raised.pdf"): False,
        ("The pond held 106 cells in a litre.", "raised.pdf"): False,
        ("The rent is 750 euros a month.", "lease.html"): True,
        ("The rent is 900 euros a month.", "lease.html"): False,
        ("The board has approved the sale.", "lease.html"): False,
        ("It is refundable at any time.", "lease.docx"): False,
    }
    result = await (await new_client(model="none").check(memo(*claims), docs=docs)).result()

    assert [claim.verdict == "supported" for claim in result.claims] == list(claims.values())
