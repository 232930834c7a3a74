"""Word and PDF files that can be sent as they are."""

import re
from datetime import date
from io import BytesIO

import docx
import lxml.html
import pypdfium2
import pytest

from longdive.client.exports import pdf
from longdive.client.exports.layout import Paper
from longdive.client.exports.word import report_docx
from longdive.client.web.reader import report_html
from longdive.core.evidence import Snapshot, Span
from longdive.core.i18n import phrase
from longdive.core.report.citations import build_report
from longdive.core.report.types import Claim
from longdive.core.research.note_selection import note_on
from longdive.core.verification.statements import split_statements
from longdive.core.verification.verdict_marks import count_claims, mark_claims
from tests.client.test_exports import pdf_text, word_text

ROWS = (
    "| Item | FY2025 | FY2024 |\n| --- | --- | --- |\n| Revenue | 5,200 | 4,900 |\n| Costs | 3,100 | 3,050 |"
)
PAGE = Snapshot(url="https://a.test/ferry", title="The ferry", text="The ferry carries 40 cars.")
FILING = Snapshot(url="https://a.test/filing", title="Annual report", text=f"(in millions)\n\n{ROWS}")
ASKED = Paper("Is the ferry worth it?", date(2025, 3, 4))
LONG = "\n\n".join(f"## Part {name}\n\n{'The ferry carries many cars. ' * 90}[E1]" for name in "ABCD")
ARABIC = "نقلت عبّارة Orvik Line 412,000 راكب منذ 2024-03-05 بتغير -3.5% بحسب DNV [E1]."


def report(body, verdicts=(), language="en", title="Ferries"):
    def row(label):
        start = FILING.text.index(f"| {label}")
        return note_on(FILING, Span(start, f"{FILING.text}\n".index("\n", start)), topic_id="", point="")

    notes = {
        "E1": note_on(PAGE, Span(0, 26), topic_id="", point=""),
        "E2": row("Revenue"),
        "E3": row("Costs"),
    }
    claims = [
        Claim(text=said.text, start=said.start, end=said.end, evidence=said.labels, **found)
        for said, found in zip(split_statements(body), verdicts, strict=False)
    ]
    body, claims, _ = mark_claims(body, claims, language, strict=False)
    return build_report(
        title=title,
        body=body,
        notes=notes,
        snapshots={PAGE.id: PAGE, FILING.id: FILING},
        language=language,
        claims=claims,
        notices=[count_claims(claims, {}, language)],
        gaps=["Prices were not found."] if claims else [],
    )


def word(made, paper=ASKED):
    return docx.Document(BytesIO(report_docx(made, [], pytest.fail, paper)))


def text_of(format, made, paper=ASKED):
    if format == "html":
        text = lxml.html.fromstring(report_html(made, {})).find(".//article").text_content()
    else:
        write, read = (report_docx, word_text) if format == "docx" else (pdf.report_pdf, pdf_text)
        text = read(write(made, [], pytest.fail, paper))
    return " ".join(text.split())


def table(*rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


@pytest.mark.parametrize("format", ["docx", pytest.param("pdf", marks=pytest.mark.slow), "html"])
def test_only_claims_with_a_problem_are_marked(format):
    names = "supported", "inferred", "computed", "partial", "unsupported", "unchecked"
    verdicts = [*({"verdict": name} for name in names), {"verdict": "supported", "conflict": "40 or 44"}]
    text = text_of(format, report("The ferry carries 40 cars [E1]. " * 7, verdicts)).partition("About")[0]

    marks = re.findall(r"inferred|computed|partly supported|unsupported|unchecked|sources disagree", text)
    assert marks == ["partly supported", "unsupported", "unchecked", "sources disagree"]


@pytest.mark.parametrize("format", ["docx", "pdf"])
@pytest.mark.slow
def test_it_opens_with_what_is_missing_and_its_answer_and_says_at_the_end_what_was_checked(format):
    text = text_of(format, report("It carries cars [E1].", [{"verdict": "supported"}]))

    assert text.replace("• ", "").startswith(
        "Ferries 4 March 2025 This report is incomplete: Prices were not found. It carries cars [1]. "
        "About this report Question: Is the ferry worth it? Claims: 1 supported."
    )
    assert text.count("Prices were not found.") == 1 and "40 cars" not in text


@pytest.mark.slow
def test_a_check_or_a_solution_opens_with_its_verdicts_and_has_its_quotes():
    made = report("It carries cars [E1].", [{"verdict": "supported"}])
    text = text_of("docx", made, Paper(shows_workings=True))

    assert text.startswith("Ferries Claims: 1 supported.") and "The ferry carries 40 cars." in text


@pytest.mark.slow
def test_a_long_question_is_whole_at_the_end():
    question = f"1. {'Is it worth it? ' * 60}Or not?"
    opening, _, about = text_of("docx", report("It is [E1]."), Paper(question)).partition("About this report")

    assert "Is it" not in opening and f"Question: {question}" in about


@pytest.mark.slow
def test_the_contents_of_a_pdf_name_the_right_pages():
    file = pypdfium2.PdfDocument(pdf.report_pdf(report(LONG), [], pytest.fail, ASKED))

    pages = [page.get_textpage().get_text_bounded() for page in file]
    listed = dict(re.findall(r"(Part \w|Sources)[ .]+(\d+)", pages[0]))
    assert len(listed) == 5 and len(set(listed.values())) > 2
    assert all(heading in pages[int(number) - 1].splitlines() for heading, number in listed.items())
    assert [file.get_metadata_value(key) for key in ("Title", "Subject")] == ["Ferries", ASKED.question]


@pytest.mark.slow
def test_the_contents_of_a_word_file_are_a_filled_field_that_asks_nothing():
    document = word(report(LONG))

    body, lines = document.element.body, [p for p in document.paragraphs if p.style.name == "toc 1"]
    assert [line.text.strip() for line in lines] == [
        *(f"Part {name}" for name in "ABCD"),
        "About this report",
        "Sources",
    ]
    assert body.xpath("//w:instrText")[0].text.split()[0] == "TOC"
    assert set(body.xpath("//w:hyperlink/@w:anchor")) == set(body.xpath("//w:bookmarkStart/@w:name"))
    edges = body.xpath("//w:fldChar/@w:fldCharType")
    assert edges.count("begin") == edges.count("end") and not body.xpath("//@w:dirty")
    assert not document.settings.element.xpath("w:updateFields")


@pytest.mark.slow
def test_the_appendix_sets_quoted_rows_under_their_header_and_citations_lead_to_it():
    made = report("Revenue rose [E2]. So did costs [E3].")
    document = word(made, Paper(quotes=True))

    [quoted] = document.tables
    assert [[cell.text for cell in row.cells] for row in quoted.rows] == [
        ["Item", "FY2025", "FY2024"],
        ["Revenue", "5,200", "4,900"],
        ["Costs", "3,100", "3,050"],
    ]
    target = "//w:p[w:bookmarkStart/@w:name='source_1']/w:pPr/w:pStyle/@w:val"
    assert [one.element.xpath(target) for one in (document, word(made))] == [
        ["QuotedSource"],
        ["Bibliography"],
    ]
    assert "(in millions) Item FY2025 FY2024 Revenue 5,200 4,900" in text_of("pdf", made, Paper(quotes=True))


@pytest.mark.slow
def test_a_short_table_stays_whole_a_long_one_repeats_its_header_and_figures_stand_right():
    row = ["Orvik", "1,200.5", "2024-03-05"]
    short, long = word(
        report("\n\n".join(table(["Port", "Fare", "Day"], *[row] * n) for n in (4, 40)))
    ).tables

    kept = [
        [row.cells[0].paragraphs[0].paragraph_format.keep_with_next for row in t.rows] for t in (short, long)
    ]
    assert all(kept[0][:-1]) and not any(kept[1][2:-2])
    assert [len(long._tbl.xpath(f".//w:{flag}")) for flag in ("tblHeader", "cantSplit")] == [1, 41]
    assert [cell._tc.xpath(".//w:jc/@w:val") for cell in short.rows[1].cells] == [[], ["right"], []]


@pytest.mark.slow
def test_a_wide_table_gets_a_turned_page_and_no_word_of_it_breaks():
    words = ["Kristiansand", "Telecommunications", "1,234,567,890", "Electrification"] * 2
    made = report(f"Before.\n\n## Wide\n\n{table(words, words)}\n\n## After\n\nIt ends [E1].")

    pages = pypdfium2.PdfDocument(pdf.report_pdf(made, [], pytest.fail))
    assert [page.get_width() > page.get_height() for page in pages] == [False, True, False]
    assert pages[1].get_textpage().get_text_bounded().split() == ["Wide", *words, *words, "2"]
    assert [part.page_width > part.page_height for part in word(made).sections] == [False, True, False]


@pytest.mark.slow
def test_each_part_of_a_split_row_keeps_the_rows_citation():
    names = ["Port", *["Telecommunications"] * 10]
    parts = word(report(table(names, ["Orvik", *["yes"] * 9, "no [E1]"]))).tables

    assert len(parts) == 2 and all("[1]" in part.rows[1].cells[-1].text for part in parts)


@pytest.mark.parametrize("stored_as", ["Arabic", "en"])
def test_arabic_runs_from_the_right_in_word_and_html(stored_as):
    made = report(
        f"{ARABIC}\n\n{table(['المشغل', 'الركاب'], ['أورفيك', '12'])}", (), stored_as, "عبّارة أورفيك"
    )
    document, page = word(made), lxml.html.fromstring(report_html(made, {}))

    [said] = [paragraph for paragraph in document.paragraphs if "DNV" in paragraph.text]
    latin = [run.text.strip("\u200e") for run in said.runs if not run.font.rtl]
    assert latin == ["Orvik Line", "2024-03-05", "-3.5%", "DNV"] == page.xpath("//article/p/bdi/text()")
    assert said._p.xpath("w:pPr/w:bidi") and document.tables[0]._tbl.xpath("w:tblPr/w:bidiVisual")
    assert (page.get("lang"), page.get("dir"), page.find(".//article").get("dir")) == ("ar", "rtl", "rtl")
    assert phrase(stored_as, "sources") in word_text(report_docx(made, [], print))


@pytest.mark.slow
def test_hebrew_runs_from_the_right_in_a_pdf():
    made = report("המעבורת Orvik Line הסיעה 412,000 נוסעים מאז 2024-03-05 לפי DNV [E1].", (), "Hebrew")
    layer = pypdfium2.PdfDocument(pdf.report_pdf(made, [], pytest.fail))[0].get_textpage()

    def place(words):
        return layer.get_charbox(layer.search(words).get_next()[0])[0]

    from_the_right = ["Line", "Orvik", "412,000", "05", "2024", "DNV"]
    assert sorted(from_the_right, key=place, reverse=True) == from_the_right
