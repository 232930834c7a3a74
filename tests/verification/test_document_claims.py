"""Claims on raised text, on a table's cells, and on documents that were read in part."""

from pathlib import Path
from zipfile import ZipFile

import pytest

from longdive.core.evidence import Position, Snapshot, Unread
from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.external.report import quoted_cases
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.types import Judgment

URL = "https://x.test/lease.pdf"
SCANNED = Unread(reason="page 2 is a scan", page=2)
COSTS = """# Costs of the cooperative

| (Thousands of euros) | 2023 | 2022 |
| --- | --- | --- |
| Harbour rent | (437) | (341) |
| Brewery freight and storage costs^2 | (1473) | (1950) |
| Brewery rent | (585) |  |"""
RESULTS = """Amounts are in millions of dollars.

| Item | 2023 | 2022 |
| --- | --- | --- |
| Income | (12) | 30^a |
| Margin (%) | 4.5 | 6 |
| Other | 7 | 8 |
| Other | 9 | 8 |"""
SHEET = "| Item | Units | Price | Total |\n| --- | --- | --- | --- |\n| Paint | 10 | 55 | {} |"


def case_of(report, text, **about):
    snapshot, saved = Snapshot(url=URL, title="Lease", text=text, **about), []

    def save(notes):
        new = [note.model_copy(update={"label": f"E{len(saved) + n}"}) for n, note in enumerate(notes, 1)]
        saved.extend(new)
        return new

    submitted = read_citations(report if URL in report else f"{report} [1]({URL})", "file:///r.md")
    files = ClaimPreparer({}, {snapshot.id: snapshot}, save, judged=False)
    return quoted_cases(submitted, dict.fromkeys(submitted.references, snapshot), files)[0]


def verdict(claim, text, **about):
    return case_of(claim, text, **about).outcome(None).verdict


@pytest.mark.parametrize(
    ("source", "claim", "right"),
    [
        ("4,210^3 residents", "4,210 residents", "supported"),
        ("4,210³ residents^a", "4,210 residents", "supported"),
        ("57^1,2 residents.^12", "57 residents", "supported"),
        ("57 residents.^12 It is old.", "57 residents", "supported"),
        ("4,210^3 residents", "4,2103 residents", "unsupported"),
        ("4,210^3 residents", "74,618,461,000 residents", "unsupported"),
        ("4,210^3 residents", "3 residents", "unsupported"),
        ("many residents.^12", "12 residents", "unsupported"),
        ("10^6 residents", "10⁶ residents", "supported"),
        ("10^6 residents", "a million residents", "unchecked"),
        ("1,000,000 residents", "10^6 residents", "unchecked"),
        ("10^6 residents", "106 residents", "unsupported"),
        ("10^6 residents", "10 residents", "unsupported"),
        ("10^6 residents", "6 residents", "unsupported"),
        ("10^600 residents", "10^601 residents", "unsupported"),
        ("3.84 × 10^-9 residents", "3.84 × 10⁻⁹ residents", "supported"),
        ("3.84 × 10^−9 residents", "3.84e-9 residents", "unchecked"),
        ("3.84 × 10^-9 residents", "3.84 residents", "unsupported"),
        ("3.84 × 10^-9 residents", "3.84 × 10^9 residents", "unsupported"),
        ("3^2 residents", "3 residents", "unchecked"),
        ("3^2 residents", "9 residents", "unchecked"),
        ("40 m^2 of parks", "40 m² of parks", "supported"),
        ("40 m^2 of parks", "40 square metres of parks", "unchecked"),
        ("40 m^2 of parks", "40 m of parks", "unsupported"),
        ("40 kg^2 of pears", "40 kg of pears", "supported"),
        ("x^2 parks", "x parks", "unchecked"),
    ],
)
def test_a_note_mark_is_no_part_of_a_figure_and_an_exponent_is(source, claim, right):
    assert verdict(f"The harbour town had {claim}.", f"The harbour town had {source}") == right


@pytest.mark.parametrize(
    ("claim", "table"),
    [
        ("Brewery freight and storage costs were 1,473 thousand euros in 2023.", COSTS),
        ("In 2022 the cooperative's brewery freight and storage costs came to €1.95 million.", COSTS),
        ("Income was $30 million in 2022.", RESULTS),
        ("The margin was 4.5% in 2023.", RESULTS),
        ("The price of paint is 55.", SHEET.format("")),
        ("Income was $30 million in 2022.", RESULTS.replace("dollars", "dollars, except rates")),
    ],
)
def test_a_cell_in_words_is_supported(claim, table):
    case = case_of(claim, table)
    assert (case.outcome(None).verdict, case.bar) == ("supported", "")


@pytest.mark.parametrize(
    ("claim", "table"),
    [
        ("Brewery freight and storage costs were 1,473 thousand euros in 2022.", COSTS),
        ("Brewery freight and storage costs were 1,473 euros in 2023.", COSTS),
        ("Brewery freight and storage costs were 1,473 thousand dollars in 2023.", COSTS),
        ("Brewery freight and storage costs were not 1,473 thousand euros in 2023.", COSTS),
        ("Brewery freight and storage costs rose by 1,473 thousand euros in 2023.", COSTS),
        ("Brewery freight costs were 1,473 thousand euros in 2023.", COSTS),
        ("Brewery rent was 437 thousand euros in 2023.", COSTS),
        ("Brewery rent was 585 thousand euros in 2022.", COSTS),
        ("Brewery rent was 585 thousand euros in 2023 and 2022.", COSTS),
        ("Income was $12 million in 2023.", RESULTS),
        ("The margin was $4.5 million in 2023.", RESULTS),
        ("Other was $7 million in 2023.", RESULTS),
        ("The total for paint is 55.", SHEET.format("")),
        ("The total for paint is $5.", SHEET.format(5).replace("Total", "Total (USD m)")),
        (
            "Rates were $8 million in 2022.",
            RESULTS.replace("dollars", "dollars, except rates").replace("Other", "Rates"),
        ),
    ],
)
def test_another_cell_scale_sign_or_sense_is_not(claim, table):
    assert verdict(claim, table) != "supported"


@pytest.mark.parametrize(
    ("claim", "text", "right"),
    [
        ("From March the monthly rent is 1,150 euros.", "The monthly rent is 900 euros.", "unchecked"),
        ("Pets are welcome.", "The monthly rent is 900 euros.", "unchecked"),
        ("The rent was 950 euros in 2021.", "The rent was 900 euros in 2020.", "unchecked"),
        ("The monthly rent is 1,150 euros.", "The monthly rent is due on day 3.", "unchecked"),
        ("The total for paint is 550.", SHEET.format(""), "unchecked"),
        ("The total for paint is 550.", SHEET.format("=B3*2"), "unchecked"),
        ("The monthly rent is 900 euros.", "The monthly rent is 900 euros.", "supported"),
        ("The monthly rent is 1,150 euros.", "The monthly rent is 900 euros.", "unsupported"),
        ("The shed was built in 1880.", "The shed was built in 1871.", "unsupported"),
        ("The price of paint is 70.", SHEET.format(""), "unsupported"),
        ("The deposit is refundable.", "The deposit is not refundable.", "partial"),
    ],
)
def test_what_was_not_read_may_hold_a_claim_unless_the_rest_contradicts_it(claim, text, right):
    found = case_of(claim, text, unread=[SCANNED]).outcome(None)
    assert (found.verdict, "page 2 is a scan" in found.reason) == (right, right == "unchecked")


@pytest.mark.parametrize(("page", "right"), [(1, "unsupported"), (2, "unchecked"), (9, "unchecked")])
def test_a_citation_of_a_page_that_was_read_is_held_to_it(page, right):
    claim, marks = f"Pets are welcome [1]({URL}#page={page}).", [Position(offset=0, page=1)]
    assert verdict(claim, "The rent is 900 euros.", unread=[SCANNED], marks=marks) == right


@pytest.mark.parametrize(
    ("judged", "right"),
    [
        (Judgment(verdict="unsupported"), "unchecked"),
        (Judgment(verdict="supported"), "unchecked"),
        (Judgment(verdict="unsupported", contradicted=True), "unsupported"),
    ],
)
def test_a_judge_fails_it_only_for_a_contradiction(judged, right):
    case = case_of("From March the rent is 1,150 euros.", "The rent is 900 euros.", unread=[SCANNED])
    assert case.outcome(judged).verdict == right


async def test_the_judge_is_told_of_unread_parts_and_of_credited_authors(client, model, monkeypatch):
    page = Snapshot(url=Path("lease.txt").resolve().as_uri(), text="The shed is red.", unread=[SCANNED])
    monkeypatch.setattr("longdive.client.start.external_report.parse_document", lambda *_: [page])
    Path("lease.txt").write_text(page.text)
    Path("report.md").write_text(
        "The shed is blue (Birch & Cedar, 2021). The shed has a loft (Birch & Cedar, 2021). "
        "As Birch and Cedar (2021) say, the shed is red.\n\n"
        "## References\n\nBirch, B., & Cedar, C. (2021). [Lease](lease.txt)."
    )
    verdicts = [("unsupported", True), ("unsupported", False), ("supported", False)]
    replies = [{"claim": n, "verdict": v, "contradicted": c} for n, (v, c) in enumerate(verdicts, 1)]
    model.on("judge", lambda *_: {"verdicts": replies})
    result = await (await client.check("report.md", docs="lease.txt")).result()

    assert [claim.verdict for claim in result.claims] == ["unsupported", "unchecked", "supported"]
    assert "page 2 is a scan" in result.claims[1].reason
    assert "by Birch and Cedar" in model.calls[0].prompt and "not be read: 1, 2, 3." in model.calls[0].prompt


@pytest.mark.slow
async def test_a_part_of_the_report_itself_that_was_not_read_is_named(new_client):
    Path("lease.txt").write_text("The shed is red.")
    body = "<w:p><w:r><w:t>The shed is red. [1](lease.txt)</w:t></w:r></w:p><w:altChunk/>"
    with ZipFile("report.docx", "w") as file:
        names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
        file.writestr("word/document.xml", f"<w:document {names}><w:body>{body}</w:body></w:document>")
    run = await new_client(model="none").check("report.docx", docs="lease.txt", strict=True)
    result = await run.result()

    assert ([claim.verdict for claim in result.claims], result.status) == (["supported"], "partial")
    assert result.gaps[0].startswith("Part of the report was not read") and result.gaps[0] in result.report
