"""A draft keeps its words, figures, cells and code through publishing and each download.

What must be seen comes from the generator, and each file is read back without Longdive's own readers.
"""

import re
import unicodedata
from collections import Counter
from io import BytesIO
from zipfile import ZipFile

import lxml.html
import pypdfium2
import pytest
from lxml import etree
from markdown_it import MarkdownIt

from longdive.client.exports.pdf import report_pdf
from longdive.client.exports.word import report_docx
from longdive.client.web.reader import report_html
from longdive.core.evidence import Link, Note, Snapshot, Span
from longdive.core.report.citations import build_report
from longdive.core.report.clean_draft import clean_draft
from longdive.core.report.source_addresses import SourceAddresses
from longdive.core.report.types import Claim
from longdive.core.verification.statements import split_statements
from tests.support.drafts import ADDRESS, LINKED, draft

PAGE = Snapshot(url="https://ferry.test/", title="Ferry", text=f"Ask {ADDRESS}", links=[Link(url=LINKED)])
NOTES = {
    label: Note(label=label, topic_id="t", snapshot_id=PAGE.id, spans=[Span(0, 3)], quote="Ask", point="p")
    for label in ("E1", "E2")
}
GITHUB = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
END = "Finis."


def published(text):
    """Each statement has a verdict that the downloads show, so their marks are put among its words."""
    cleaned = clean_draft(f"{text}\n\n## {END}", NOTES, SourceAddresses([PAGE]))
    assert not cleaned.removed
    assert clean_draft(cleaned.body, NOTES, SourceAddresses([PAGE])).body == cleaned.body
    claims = [
        Claim(text=said.text, start=said.start, end=said.end, kind=said.kind, verdict="inferred")
        for said in split_statements(cleaned.body)
    ]
    shared = {"notes": NOTES, "snapshots": {PAGE.id: PAGE}, "language": "en"}
    return build_report(title="Title", body=cleaned.body, claims=claims, **shared)


def squeezed(text):
    return re.sub(r"[\s\u2060]|inferred", "", text.replace(" (inferred)", ""))


def body_of(text):
    return squeezed(text).removeprefix("Title").partition(END[:-1])[0]


def from_html(page):
    for button in page.xpath(".//button[contains(@class, 'cite')]"):
        button.text = f"[{button.text}]"
    cells = [cell.text_content() for cell in page.iter("th", "td")]
    listings = [code.text_content().rstrip("\n") for code in page.iter("pre")]
    return page.text_content(), cells, listings, page.xpath(".//a/@href").count(LINKED)


def from_markdown(report):
    return from_html(lxml.html.fromstring(GITHUB.render(report.markdown)))


def from_web_page(report):
    return from_html(lxml.html.fromstring(report_html(report, {}, ())).find(".//article"))


def from_word(report):
    def text(element):
        return "".join(part.text or "\n" for part in element.iter("{*}t", "{*}br"))

    file = ZipFile(BytesIO(report_docx(report, (), pytest.fail)))
    body = etree.fromstring(file.read("word/document.xml"))
    listings = [text(p) for p in body.xpath("//*[local-name()='p'][*/*[@*='Code']]")]
    ids = etree.fromstring(file.read("word/_rels/document.xml.rels")).xpath(f"*[@Target='{LINKED}']/@Id")
    links = sum(not set(ids).isdisjoint(link.values()) for link in body.iter("{*}hyperlink"))
    return text(body), [text(cell) for cell in body.iter("{*}tc")], listings, links


def check(seed, read):
    written = draft(seed)
    text, cells, listings, links = read(published(written.text))

    def expected(pieces):
        return squeezed("".join(piece.shown if read is from_markdown else piece.typeset for piece in pieces))

    assert body_of(text) == expected(written.pieces), written.text
    assert list(map(squeezed, cells)) == list(map(expected, written.cells)), written.text
    assert listings == written.listings, written.text
    assert links == written.text.count(LINKED), written.text


def check_pdf(seed):
    """A page has no cells or order to read back, so it must have each character as often, and each word."""
    written, warnings = draft(seed), []
    data = report_pdf(published(written.text), (), warnings.append)
    pages = [page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(data)]

    def plain(text):
        text = re.sub(r"[\u2e80-\uffef]", "", text) if warnings else text  # The machine has no font for them.
        return re.sub(r"[\s\u2060\x02\xad\ufffe]", "", unicodedata.normalize("NFKC", text))

    text = plain("".join(pages))
    assert not Counter(plain("".join(p.typeset for p in written.pieces)).replace("-", "")) - Counter(text), (
        seed
    )
    words = [word for p in written.pieces if p.shown == p.typeset for word in re.findall(r"\w+", p.typeset)]
    assert [word for word in words if plain(word) not in text.replace("-", "")] == [], seed
    assert (LINKED.encode() in data) == (LINKED in written.text), seed


@pytest.mark.slow
@pytest.mark.parametrize(("read", "count"), [(from_markdown, 40), (from_web_page, 25), (from_word, 8)])
def test_a_download_has_all_of_the_draft(read, count):
    for seed in range(count):
        check(seed, read)


@pytest.mark.slow
@pytest.mark.parametrize("read", [from_markdown, from_web_page, from_word])
def test_a_download_has_all_of_many_more_drafts(read):
    for seed in range(100, 400):
        check(seed, read)


@pytest.mark.slow
def test_a_pdf_has_all_of_the_draft():
    for seed in range(30):
        check_pdf(seed)
