"""Evidence that is not a file's own text is marked wherever it is shown."""

import io

import docx
import lxml.html
import pypdfium2
import pytest

from longdive.client.exports.bibtex import report_bibtex
from longdive.client.exports.layout import Paper
from longdive.client.exports.pdf import report_pdf
from longdive.client.exports.word import report_docx
from longdive.client.web.reader import report_html
from longdive.core.evidence import Box, Figure, PageImage, Position, Snapshot, Span
from longdive.core.i18n import catalogue, phrase
from longdive.core.knowledge import Extract
from longdive.core.reading.figures import image_reading
from longdive.core.report.citations import build_report
from longdive.core.report.read_by import mark_image_claims, read_by
from longdive.core.report.types import Claim
from longdive.core.research.note_selection import note_on

BOX = Box(0.1, 0.2, 0.9, 0.6)
LEASE = Snapshot(
    url="https://example.org/lease.pdf",
    title="Lease",
    text="The term is five years.\n\nThe rent is 1,150.",
    marks=[Position(offset=0, page=1), Position(offset=25, page=2)],
    figures=[Figure(page=3, box=BOX, offset=43, caption="Figure 1. Rents")],
    ocr_pages=[2],
)
SEEN = image_reading(
    LEASE,
    PageImage(document_id=LEASE.id, page=3, box=BOX, most_pixels=1),
    b"\x89PNG",
    "Rents rose to about 900.",
)


def report(language="en"):
    places = {"E1": (LEASE, Span(0, 23)), "E2": (LEASE, Span(25, 43)), "E3": (SEEN, Span(0, 24))}
    return build_report(
        title="Rent",
        body="Five years [E1]. It is 1,150 [E2]. It rose [E3].",
        notes={label: note_on(*place, topic_id="t", point="") for label, place in places.items()},
        snapshots={LEASE.id: LEASE, SEEN.id: SEEN},
        language=language,
    )


def test_an_image_is_cited_under_a_number_of_its_own():
    made = report()
    assert "Five years [1] (p. 1). It is 1,150 [1] (p. 2). It rose [2] (p. 3)." in made.markdown
    assert made.markdown.endswith(
        "1. [Lease](https://example.org/lease.pdf) · pp. 1, 2 · p. 2 (read by OCR)\n"
        "2. [Lease](https://example.org/lease.pdf) · p. 3 (read from an image by a model)\n"
    )
    assert [(e.read_by, e.page, e.box) for e in made.evidence] == [
        ("code", 1, None),
        ("ocr", 2, None),
        ("model", 3, BOX),
    ]
    assert report_bibtex(made).count("@") == 1


def test_a_quote_that_runs_on_into_a_scan_is_marked_too():
    assert [read_by(LEASE, Span(0, end)) for end in (25, 30)] == ["code", "ocr"]


def test_a_passage_that_a_search_finds_in_a_scan_is_marked():
    assert [Extract.cut(LEASE, span).read_by for span in (Span(0, 23), Span(25, 43))] == ["code", "ocr"]


@pytest.mark.parametrize("language", catalogue())
def test_markdown_and_pop_ups_have_the_marks_in_the_language_of_the_report(language):
    made, marks = report(language), [phrase(language, "read_by_ocr"), phrase(language, "read_by_model")]
    page = lxml.html.fromstring(report_html(made, {}, images={"E3": "data:image/png;base64,AAAA"}))
    assert page.xpath("//aside//*[@class='read-by']/text()") == marks
    assert page.xpath("//aside//img/@alt") == ["Figure 1. Rents"]
    assert all(mark in made.markdown and mark in page.find(".//article").text_content() for mark in marks)


def test_word_and_pdf_mark_each_quote():
    word = docx.Document(io.BytesIO(report_docx(report(), [], print, Paper(quotes=True))))
    pdf = pypdfium2.PdfDocument(report_pdf(report(), [], print, Paper(quotes=True)))
    for text in "\n".join(p.text for p in word.paragraphs), pdf[1].get_textpage().get_text_bounded():
        assert "The term is five years. (p. 1)" in text
        assert "The rent is 1,150. (p. 2, read by OCR)" in text
        assert "Rents rose to about 900. (p. 3, read from an image by a model)" in text


@pytest.mark.parametrize(("digest", "verdict"), [(False, "supported"), (True, "unchecked")])
def test_a_models_reading_never_passes_for_the_words_of_the_source(digest, verdict):
    said = {"text": "It rose.", "verdict": "supported", "reason": "The source says this word for word."}
    claims = [Claim(**said, evidence=[label]) for label in ("E1", "E3")]
    quoted, seen = mark_image_claims(claims, {"E1": LEASE, "E3": SEEN}, "en", digest=digest)
    assert quoted == claims[0]
    assert (seen.from_image, seen.verdict, seen.reason) == (True, verdict, phrase("en", "image_unchecked"))


def test_a_reading_is_as_private_as_its_document():
    behind_a_token = LEASE.model_copy(update={"restricted": True})
    assert [image_reading(page, SEEN.image, b"", "A.").private for page in (LEASE, behind_a_token)] == [
        False,
        True,
    ]
