"""`check` on the downloads of our own reports."""

import re
from datetime import date
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import docx
import pypdfium2
import pytest

from longdive.adapters.documents.with_links import read_linked
from longdive.client.exports.layout import Paper
from longdive.client.exports.pdf import report_pdf
from longdive.client.exports.word import report_docx
from longdive.client.web.reader import report_html
from longdive.core.evidence import Snapshot, Span
from longdive.core.i18n import catalogue, phrase
from longdive.core.report.citations import build_report
from longdive.core.report.types import Claim
from longdive.core.research.note_selection import note_on
from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.statements import split_statements
from longdive.core.verification.verdict_marks import count_claims, mark_claims
from tests.support.charts import pdf_of
from tests.support.filings import QUESTION, compares_them, filings, inputs_for
from tests.support.scripts.research import sentences, topic
from tests.verification.test_check import case_of
from tests.verification.test_pdf_reports import line

NEEDS_TYPST = pytest.mark.skipif(not find_spec("typst"), reason="needs the extra pdf")
FORMATS = ["md", "html", "docx", pytest.param("pdf", marks=NEEDS_TYPST)]
URL = "https://a.test/an-address-that-is-far-too-long-for-one-line/of-a-page/so-that-it-is-broken/in-the-middle.html"
PAPER = Paper("How many cars fit on 1 ferry?", date(2025, 3, 4), quotes=True)
FERRY, PIER = "The ferry carries 40 cars.", "The pier was built in 1871."
PAGE = Snapshot(url=URL, title="Ferry [old]", text=f"{FERRY} It is long.")
FILE = Snapshot(url="file:///home/my%20notes.md", title="Notes", text=PIER)
BODY = (
    """## The harbour

The **ferry** [the old boat] carries 40 cars [E1][E2]. It costs \\$5 [sic] [E1], as `fare[1]` says.
The mayor wrote "see \\[2] for 3 more" [E1]. It is granite.1

- The pier is 3 km long [E2].
  - Its end is 4 m high [E2].

| Port | Fare | Services | Tide | Berths | Cranes | Staff |
|---|---|---|---|---|---|---|
| Orvik | 12 [E1] | internationalisation notwithstanding telecommunications | | 3 | 4 [E2] | 5 |

| Setting | Was | Is | Address | A | B | C |
|---|---|---|---|---|---|---|
| `harbour_crane_lifting_limit` | no HARBOUR_MAXIMUM_LOAD or SO | 9f86d081884c7d659a2feaa0c55ad0 [E1] | """
    """berth-4.harbour.test/cranes/limit | 1 | 2 | 3 |

```
fare[1] = 7
```

""" + "The long-lived ferry carries 40 cars on each of its crossings [E1]. " * 60
)


def download(format, language="en"):
    notes = {
        "E1": note_on(PAGE, Span(0, len(FERRY)), topic_id="", point=""),
        "E2": note_on(FILE, Span(0, len(PIER)), topic_id="", point=""),
    }
    verdicts = ["supported", "partial", "inferred", "unchecked", "unsupported"]
    claims = [
        Claim(text=s.text, start=s.start, end=s.end, evidence=s.labels, verdict=verdicts[index % 5])
        for index, s in enumerate(split_statements(BODY))
    ]
    body, claims, _ = mark_claims(BODY, claims, language, strict=False)
    report = build_report(
        title="Ferries",
        body=body,
        notes=notes,
        snapshots={PAGE.id: PAGE, FILE.id: FILE},
        language=language,
        claims=claims,
        notices=[phrase(language, "assumptions", text="It is 2025."), count_claims(claims, {}, language)],
        gaps=["Topic 3 failed."],
        limits=["Section 4 is weak.", f"{phrase(language, 'excerpt')}: 2 [E1]."],
    )
    if format in ("md", "html"):
        return (report.markdown if format == "md" else report_html(report, {}, [], {})).encode()
    return (report_docx if format == "docx" else report_pdf)(report, [], print, PAPER)


def read(data, format):
    return read_citations(read_linked(data, f"file:///r.{format}").text, f"file:///r.{format}")


def said(body):
    return [(s.text, s.header, s.labels) for s in split_statements(body)]


@pytest.mark.parametrize("format", FORMATS)
def test_a_download_has_the_statements_of_its_draft_and_no_others(format):
    report = read(download(format), format)

    assert said(report.body) == said(BODY)
    assert (report.title, report.printed, report.references[0]) == ("Ferries", ["1", "2"], URL)
    assert "my notes.md" in report.references[1].replace("%20", " ")
    assert list(report.quotes.values()) == ([] if format == "md" else [[FERRY], [PIER]])


@pytest.mark.parametrize("language", catalogue())
def test_what_a_report_says_of_itself_is_known_in_each_language(language):
    assert said(read(download("md", language), "md").body) == said(BODY)


def planted(data, format, sentence):
    """At the very end, where the quotes and the pop-ups are."""
    if format == "md":
        return data + f"\n{sentence}\n".encode()
    if format == "html":
        return data.replace(b"</main>", f"<p>{sentence}</p></main>".encode())
    if format == "docx":
        document = docx.Document(BytesIO(data))
        document.add_paragraph(sentence)
    else:
        document = pypdfium2.PdfDocument(data)
        document.import_pages(pypdfium2.PdfDocument(pdf_of(line(700, sentence))))
    document.save(changed := BytesIO())
    return changed.getvalue()


@pytest.mark.parametrize("format", FORMATS)
def test_a_sentence_that_someone_added_is_a_statement(format):
    report = read(planted(download(format), format, "The pier sank in 1999 [2]."), format)
    assert said(report.body) == [*said(BODY), ("The pier sank in 1999.", "", ["E2"])]


@pytest.mark.parametrize("before", ["*Claims:", "## Limits", "- Section 4"])
def test_a_sentence_cannot_hide_among_what_a_report_says_of_itself(before):
    added = "- The pier sank in 1999 [2].\n" if before[0] == "-" else "The pier sank in 1999 [2].\n\n"
    report = read(download("md").replace(before.encode(), (added + before).encode()), "md")
    assert "The pier sank in 1999." in [text for text, _, labels in said(report.body) if labels]


def test_a_quote_leads_to_its_passage_only_if_the_source_still_has_it():
    report = "# Fähren\n\nClaims: 1 supported.\n\nThe boat is never late [1].\n\n# Sources\n\n[1] {url}\n\n> "
    page = "Die Fähre ist immer pünktlich. Der Hafen ist klein, und die Stadt ist es auch."

    assert case_of(report + "Die Fähre ist immer pünktlich. (p. 2)", page)[1] == [page[:30]]
    assert case_of(report + "The boat is never late.", page)[1] == []


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
async def test_a_download_gives_the_verdicts_of_its_run_and_a_planted_sentence_fails(client, model, format):
    def write(call, _):
        found = sentences(call)
        own, web = (max(found, key=lambda text: word in text) for word in ("Orvik", "survey"))
        label, figure = re.search(r"\[E\d+\]", own)[0], re.search(r"\d+", own)[0]
        rows = [f"| Heat pump cost in Orvik | {cost} euros {label} |" for cost in (figure, "9,917")]
        parts = [
            "# Pumps",
            f"{web} {own.replace(figure, '999')} {own}",
            f"## Costs\n\n- {web}\n- {own}",
            "\n".join(["| Item | Cost |", "|---|---|", *rows]),
            *(" ".join(found) for _ in range(20)),
        ]
        return "\n\n".join(parts)

    Path("docs").mkdir()
    Path("docs/my costs.md").write_text("# Costs\n\nThe heat pump cost in Orvik was 412 euros.")
    model.on("plan", lambda _, reply: reply | {"topics": [topic("heat pump", "cost", 1)]})
    model.on("write", write)
    run = await client.start("What does a heat pump cost?", mode="quick", docs="docs", search_api="searxng")
    result = await run.result()
    [file] = await run.export(f"pumps.{format}", format=format)
    file.write_bytes(planted(file.read_bytes(), format, "A survey counted 48,213,977 cases [1]."))
    checked = await (await client.check(file, docs="docs")).result()

    *claims, added = checked.claims
    assert {source.url[:4] for source in result.sources} == {"file", "http"}
    assert {claim.verdict for claim in result.claims} == {"supported", "partial"}
    assert [(c.text, c.verdict, c.sources) for c in claims] == [
        (c.text, c.verdict, c.sources) for c in result.claims
    ]
    assert added.verdict in ("partial", "unsupported") and checked.citations.unplaced == []
    assert [source.url for source in checked.sources] == [source.url for source in result.sources]


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
async def test_a_digest_is_borne_out_word_for_word(new_client, format):
    client = new_client(model="none")
    run = await client.start("What does a heat pump cost?", mode="quick")
    result = await run.result()
    [file] = await run.export(f"pumps.{format}", format=format)
    checked = await (await client.check(file, strict=True)).result()

    assert checked.status == "complete" and len(checked.claims) >= len(result.claims)


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
async def test_a_computed_claim_is_not_believed_and_its_code_is_not_run(new_client, model, tmp_path, format):
    client = new_client(sandbox="monty", max_react_tool_calls=1)
    docs = filings(tmp_path / "filings")
    compares_them(model, lambda call: {"inputs": inputs_for(call)})
    run = await client.start(QUESTION, docs=docs)
    [computed] = (await run.result()).claims
    [file] = await run.export(f"shares.{format}", format=format)
    checked = await (await client.check(file, docs=docs)).result()

    [claim] = checked.claims
    assert (computed.verdict, claim.verdict, claim.text) == ("computed", "unchecked", computed.text)
    assert "calculation" in claim.reason and checked.status == "complete"
