"""How a writer's mark for background is read, and how a report shows it."""

from io import BytesIO

import docx
import pypdfium2
import pytest

from longdive.client.exports.pdf import report_pdf
from longdive.client.exports.word import report_docx
from longdive.client.web.report_html import render_report
from longdive.core.i18n import catalogue, phrase
from longdive.core.report.background import background_spans
from longdive.core.report.citations import build_report
from longdive.core.report.clean_draft import clean_draft
from longdive.core.verification.patches import patched
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.statements import split_statements
from longdive.core.verification.verdict_marks import mark_claims

TEXT = "A pump moves heat."
BLOCK = f"> [!BACKGROUND]\n>\n> {TEXT}"


def cleaned(text):
    body = clean_draft(text, ["E1"]).body
    assert clean_draft(body, ["E1"]).body == body
    return body


def published(body, language="en", *, strict=False):
    cases = ClaimPreparer({}, {}, list, judged=False).cases(body, split_statements(body))
    claims = [c.claim(c.by_code).model_copy(update={"start": c.start, "end": c.end}) for c in cases]
    body, claims, _ = mark_claims(body, claims, language, strict=strict)
    return build_report(title="Pumps", body=body, notes={}, snapshots={}, language=language, claims=claims)


@pytest.mark.parametrize(
    "mark",
    ["> [!BACKGROUND] ", "> [!BACKGROUND]\n> ", ">[!background]\n>\n> ", "> [!BACKGROUND]\n", "[!BACKGROUND] ",
     "[!BACKGROUND]\n", "> [!BACKGROUND]\n\n", "> [!BACKGROUND]\n\n> ", "> **[!Background]** ", "[Background]: ",
     "> \\[!BACKGROUND\\] ", "> ![BACKGROUND] ", "> [!BACKGROUND] - ", "> 【！背景】", "> [!Hintergrund] ",
     "> [!BACKGROUND KNOWLEDGE] ", "> **Background:** ", "> **Background**\n> ", "> [!BACKGROUND] [!BACKGROUND] ",
     "> [!BACKGROUND]\n> [!BACKGROUND]\n> ", "> [!BACKGROUND] **Background:** ", "`> [!BACKGROUND]` ",
     f"> **{phrase('fr', 'background_label')}**\n>\n> "],
)  # fmt: skip
def test_near_spellings_of_the_mark_read_the_same(mark):
    assert cleaned(f"Yes [E1].\n\n{mark}{TEXT}\n\nNo [E1].") == f"Yes [E1].\n\n{BLOCK}\n\nNo [E1]."


def test_background_is_parted_from_the_text_that_it_touches():
    assert cleaned(f"> Yes [E1].\n> [!BACKGROUND] {TEXT} [/BACKGROUND]\n## Next") == (
        f"> Yes [E1].\n\n{BLOCK}\n\n## Next"
    )
    assert cleaned("[!BACKGROUND]: 热泵搬运热量。") == "> [!BACKGROUND]\n>\n> 热泵搬运热量。"


@pytest.mark.parametrize(
    "text",
    [f"## Background\n\n{TEXT}", "Background: it is low [E1].", f"**Background:** {TEXT}",
     "> Background noise is low.", "> **Background:** we studied pumps [E1].", "> **Background noise** is low.",
     "```\n> [!BACKGROUND] code\n```", "Write `[!BACKGROUND]` there.", "Set the [background] option."],
)  # fmt: skip
def test_the_word_alone_marks_nothing(text):
    assert (cleaned(text), background_spans(text)) == (text, [])


@pytest.mark.parametrize(
    ("marked", "ordinary"),
    [
        (f"> [!BACKGROUND] {TEXT} Sales rose (E1).", f"{TEXT} Sales rose [E1]."),
        (f"> [!BACKGROUND] {TEXT}\nSales rose [E1].", f"{TEXT}\nSales rose [E1]."),
        (f"> [!BACKGROUND] {TEXT} Sales rose [E9].", TEXT),
        (f"> [!BACKGROUND] {TEXT * 80}", TEXT * 80),
        ("> [!BACKGROUND]\n> | a |\n> |---|\n> | 1 |", "| a |\n|---|\n| 1 |"),
        (f"- [!BACKGROUND] {TEXT}", f"- {TEXT}"),
        ("> [!BACKGROUND]\n\n## Next", "## Next"),
    ],
    ids=["cited", "runs-on", "invented", "long", "table", "list", "empty"],
)
def test_what_cannot_be_background_becomes_ordinary_text(marked, ordinary):
    assert cleaned(marked) == ordinary


def test_a_repair_cannot_turn_a_claim_into_background():
    assert patched("It rose [E1].", "[!BACKGROUND] It fell.", ["E1"]) == ""
    assert patched("b [E1]", "> [!BACKGROUND] c", ["E1"]) == ""


@pytest.mark.parametrize("language", catalogue())
def test_each_block_is_labelled_in_the_reports_language_or_dropped(language):
    body = cleaned(
        f"{BLOCK}\n\nIt made 12 pumps.\n\n> [!BACKGROUND] Terms:\n> - One\n> - Two\n\nIt sold 7 pumps."
    )
    report, strict = published(body, language), published(body, language, strict=True)

    assert report.markdown.count(f"> **{phrase(language, 'background_label')}**\n>\n> ") == 2
    assert [claim.background for claim in report.claims] == [True, False, True, True, True, False]
    assert strict.markdown == "# Pumps\n\nIt made 12 pumps.\n\nIt sold 7 pumps.\n"
    assert all(r.labelled[c.start : c.end] == c.text for r in (report, strict) for c in r.claims)


def test_the_reader_and_the_exports_set_it_apart_from_a_quotation():
    report, label = published(f"{BLOCK}\n\n> A remark."), phrase("en", "background_label")
    report.claims.append(report.claims[0].model_copy(update={"verdict": "supported", "end": 0}))

    html = render_report(report).body
    assert f'<blockquote class="background">\n<p><strong>{label}</strong></p>\n<p>{TEXT}</p>' in html
    assert "<blockquote>\n<p>A remark." in html
    paragraphs = docx.Document(BytesIO(report_docx(report, [], print))).paragraphs
    assert [p.text for p in paragraphs if p.style.name == "Background"] == [label, TEXT]
    page = pypdfium2.PdfDocument(report_pdf(report, [], print))[0]
    assert label in page.get_textpage().get_text_range()
