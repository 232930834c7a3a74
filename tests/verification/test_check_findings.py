"""The result of a check, as the reviewer of someone's report reads it."""

import lxml.html

from longdive.client.web.report_html import render_report
from longdive.core.evidence import Snapshot, Span
from longdive.core.report.citations import build_report
from longdive.core.report.types import CitationCount, Claim, Source
from longdive.core.research.note_selection import note_on
from longdive.core.verification.external.result import list_findings, note_unread_sources

ROW = "| Revenue | 4.9 | 5.2 |"
PAGE = Snapshot(url="https://a.test/", title="A", text=f"| Item | 2023 | 2024 |\n|---|---|---|\n{ROW}\n")
SOURCES = [Source(n=7, url=PAGE.url), Source(n=9, url="https://b.test/", failure="HTTP 404 Not Found")]


def page_of(*claims, sources=SOURCES):
    start = PAGE.text.index(ROW)
    note = note_on(PAGE, Span(start, start + len(ROW)), topic_id="t", point="").model_copy(
        update={"label": "E1"}
    )
    for claim in claims:
        note_unread_sources(claim, sources, "en")
    body, placed = list_findings(claims, sources, CitationCount(), {"E1": (note, PAGE, 7)}, "en")
    report = build_report(
        title="T", body=body, notes={"E1": note}, snapshots={PAGE.id: PAGE}, language="en", claims=placed
    )
    return lxml.html.fromstring(f"<div>{render_report(report).body}</div>")


def claim(verdict, *sources):
    return Claim(text="Revenue rose.", verdict=verdict, sources=list(sources), evidence=["E1"])


def test_it_opens_with_the_problems_and_a_supported_claim_with_a_dead_link_is_among_them():
    half = claim("supported", 7, 9)
    page = page_of(claim("supported", 7), half, claim("unsupported", 7))

    assert page.xpath("blockquote//li/text()") == ["Unsupported (1)", "Dead links (1)"]
    assert page.xpath("h2/text()") == ["Unsupported (1)", "Dead links (1)", "Supported (1)"]
    assert page.xpath("//strong/@class") == ["finding unsupported", "finding supported", "finding supported"]
    assert half.reason == "It also cites a dead link: [9]."
    assert half.reason in page.xpath("ol")[1].text_content()


def test_a_quoted_row_is_a_table_under_its_header():
    page = page_of(claim("supported", 7), sources=SOURCES[:1])

    assert page.xpath("blockquote")[0].text_content().strip() == "No problem was found."
    assert page.xpath("//th/text() | //td/text()") == ["Item", "2023", "2024", "Revenue", "4.9", "5.2"]
