"""Pages of citations, citation styles and RIS, and `check` on what they give."""

import json
import re
from datetime import UTC, date, datetime
from io import BytesIO
from pathlib import Path

import docx
import lxml.html
import openpyxl
import pytest
import rispy
from mcp import Client as Agent

from longdive.adapters.documents.formats import read_document
from longdive.adapters.documents.with_links import read_linked
from longdive.client.exports import csl_styles, exported
from longdive.client.exports.csl_items import csl_item
from longdive.client.exports.csl_styles import load_style
from longdive.client.exports.layout import Paper
from longdive.client.exports.pdf import report_pdf
from longdive.client.exports.references import numbered_references
from longdive.client.exports.ris import report_ris
from longdive.client.exports.styled_markdown import styled_markdown
from longdive.client.exports.styled_references import styled_references
from longdive.client.exports.word import report_docx
from longdive.client.mcp.server import create_server
from longdive.client.start.external_report import read_submission
from longdive.client.web.reader import report_html
from longdive.core.config import load_config
from longdive.core.errors import UsageError
from longdive.core.evidence import Position, Snapshot, Span
from longdive.core.i18n import catalogue
from longdive.core.report.citations import build_report
from longdive.core.report.types import Claim, Report, Source
from longdive.core.research.note_selection import note_on
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunSetup
from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.statements import split_statements
from longdive.core.verification.verdict_marks import count_claims
from tests.support import pdfs
from tests.support.web_app import served

TEXT = "Sales rose. Costs fell. Staff left."
READ = {"text": TEXT, "retrieved_at": datetime(2025, 6, 7, tzinfo=UTC)}
PAPER = {
    "authors": ["Ada Lindqvist", "Ole van Berg"],
    "venue": "Energy Policy",
    "published": date(2021, 1, 1),
}


def pages(*numbers, printed=(None,) * 3):
    return [Position(offset=12 * at, page=page, printed_page=printed[at]) for at, page in enumerate(numbers)]


SOURCES = [
    Snapshot(
        url="https://a.test/1.pdf", title="Pumps", doi="10.1/a", marks=pages(55, 56, 59), **PAPER, **READ
    ),
    Snapshot(url="https://a.test/2", title="Boilers", doi="10.1/b", **PAPER, **READ),
    Snapshot(url="https://b.test/", title="Cold [1] <b> *homes*", **READ),
    Snapshot(url="https://c.test/", title="Air", authors=["World Health Organization"], **READ),
    Snapshot(
        url="file:///home/ada/a-b.pdf", title="Accounts", marks=pages(7, 8, printed=["5", "F-1"]), **READ
    ),
    Snapshot(url="file:///home/ada/talk.pptx", title="Talk", marks=pages(3), **READ),
]
# Each label's source and quote.
QUOTES = [
    (0, 0, 11),
    (0, 0, 23),
    (0, 24, 35),
    (1, 0, 11),
    (2, 0, 11),
    (3, 0, 11),
    (4, 0, 11),
    (4, 12, 23),
    (5, 0, 11),
]
BODY = """## Findings

Sales rose by 4% [E1]. Both moved in 2020 [E2][E3][E4]. All three agree![E4][E5][E6] The books agree (mostly) [E7].

| Firm | Cost | Source |
|---|---|---|
| Acme | 12 [E8][E9] | [E1] |
"""


def report(language="en", body=BODY, sources=SOURCES, quotes=QUOTES):
    claims = [
        Claim(text=s.text, start=s.start, end=s.end, evidence=s.labels, verdict="supported")
        for s in split_statements(body)
    ]
    return build_report(
        title="Heat",
        body=body,
        notes={
            f"E{n}": note_on(sources[at], Span(*span), topic_id="", point="")
            for n, (at, *span) in enumerate(quotes, 1)
        },
        snapshots={source.id: source for source in sources},
        language=language,
        claims=claims,
        notices=[count_claims(claims, {}, language)],
    )


def download(made, format, style=None, quotes=False):
    references = styled_references(made, load_style(style)) if style else None
    if format == "md":
        return (styled_markdown(made, references) if style else made.markdown).encode()
    if format == "html":
        return report_html(made, {}, [], {}, references).encode()
    write = report_docx if format == "docx" else report_pdf
    return write(made, [], print, Paper("Why?", date(2025, 6, 7), references, quotes))


def words(pieces):
    return "".join(piece.text for piece in pieces).strip()


def test_each_citation_in_markdown_has_its_own_pages_after_its_whole_mark():
    markdown = report().markdown

    assert (
        "4% [1] (p. 55). Both moved in 2020 [1] (pp. 55–56, 59) [2]. All three agree![2][3][4] " in markdown
    )
    assert "[5] (p. 5, PDF p. 7).\n" in markdown
    assert "| 12 [5] (p. F-1, PDF p. 8) [6] (slide 3) |" in markdown
    assert "5. Accounts · a-b.pdf · pp. 5, F-1, PDF pp. 7, 8\n" in markdown and "/home" not in markdown


def test_a_page_with_no_number_is_cited_by_its_place_in_the_file():
    source = Snapshot(url="file:///a.pdf", marks=pages(1, 2, 9, printed=["", None, "4"]), **READ)
    made = report(
        "en", "Sales rose [E1]. All moved [E1][E2][E3].", [source], [(0, 0, 5), (0, 12, 17), (0, 24, 29)]
    )

    assert "rose [1] (PDF p. 1). All moved [1] (PDF pp. 1, 2, 9)." in made.markdown
    assert "Sales rose [E1]. All moved [E1]." in read_citations(made.markdown, "file:///r.md").body


def test_html_and_word_have_the_page_inside_the_mark():
    page = lxml.html.fromstring(download(report(), "html"))
    text = " ".join(p.text for p in docx.Document(BytesIO(download(report(), "docx"))).paragraphs)

    assert [button.text for button in page.find_class("cite")][:3] == ["1, p. 55", "1, pp. 55–56, 59", "2"]
    assert "4% [1, p. 55]. Both moved in 2020 [1, pp. 55–56, 59][2]." in " ".join(text.split())
    assert words(numbered_references(report()).entries[0].pieces) == (
        "Ada Lindqvist, Ole van Berg. Pumps. Energy Policy, 2021. https://doi.org/10.1/a https://a.test/1.pdf"
    )


def assert_check_reads(made, format, style=None, quotes=False):
    url = f"file:///r.{format}"
    read = read_citations(read_linked(download(made, format, style, quotes), url).text, url)
    names = [source.url.rpartition("/ada/")[2] for source in SOURCES]

    def source_of(reference):
        [name] = [name for name in names if name == reference or (name in reference and "/" not in name)]
        return name

    assert [
        (s.text, {source_of(read.references[int(label[1:]) - 1]) for label in s.labels})
        for s in split_statements(read.body)
    ] == [
        (s.text, {names[QUOTES[int(label[1:]) - 1][0]] for label in s.labels}) for s in split_statements(BODY)
    ]
    if quotes or format == "html":
        assert {source_of(url): found[0][:11] for url, found in read.quotes.items()} == dict.fromkeys(
            names, "Sales rose."
        )


@pytest.mark.parametrize("language", catalogue())
def test_check_takes_no_page_for_a_figure_in_any_language(language):
    assert_check_reads(report(language), "md")


@pytest.mark.parametrize("format", ["html", "docx", "pdf"])
def test_check_places_the_citations_that_have_pages(format):
    assert_check_reads(report(), format)


@pytest.mark.slow
@pytest.mark.parametrize("style", ["apa", "vancouver", "nature", "chicago-notes-bibliography"])
def test_check_places_every_citation_in_any_style(style):
    for format, quotes in ("md", False), ("html", False), ("docx", True), ("pdf", style != "nature"):
        assert_check_reads(report(), format, style, quotes)


@pytest.mark.slow
def test_apa_tells_works_of_one_year_apart_and_cites_one_with_no_author_by_its_title():
    references = styled_references(report(), load_style("apa"))

    assert [words(references.citation(labels.split())) for labels in ("E2 E3 E4", "E7", "E8 E9")] == [
        "(Lindqvist & van Berg, 2021b, pp. 55–56, 59; 2021a)",
        "(Accounts, n.d., p. 5, PDF p. 7)",
        "(Accounts, n.d., p. F-1, PDF p. 8; Talk, n.d., slide 3)",
    ]
    assert [words(entry.pieces) for entry in references.entries] == [
        "Accounts. (n.d.). [file:///home/ada/a-b.pdf]",
        "Cold [1] <b> *homes*. (n.d.). Retrieved June 7, 2025, from https://b.test/",
        "Lindqvist, A., & van Berg, O. (2021a). Boilers. Energy Policy. https://doi.org/10.1/b",
        "Lindqvist, A., & van Berg, O. (2021b). Pumps. Energy Policy. https://doi.org/10.1/a",
        "Talk. (n.d.). [file:///home/ada/talk.pptx]",
        "World Health Organization. (n.d.). Air. Retrieved June 7, 2025, from https://c.test/",
    ]


@pytest.mark.slow
def test_vancouver_joins_a_range_and_still_gives_pages():
    references = styled_references(report(), load_style("vancouver"))
    first = references.entries[0]

    assert words(references.citation(["E4", "E5", "E6"])) == "(2–4)"
    assert words(references.citation(["E2", "E3", "E4"])) == "(1, pp. 55–56, 59) (2)"
    assert (first.label, words(first.pieces)) == (
        "1.",
        "Lindqvist A, van Berg O. Pumps. Energy Policy. 2021. doi:10.1/a",
    )


def csl(citation='<text variable="title"/>', before=""):
    layout = f'<layout prefix="«" suffix="»">{citation}</layout>'
    return (
        f'<style xmlns="http://purl.org/net/xbiblio/csl" version="1.0" class="in-text">{before}'
        f'<citation>{layout}</citation><bibliography><layout><text variable="title"/></layout></bibliography></style>'
    )


@pytest.fixture
async def run(client, tmp_path):
    """Its report is stored as release 0.1.0 did."""
    old = report().model_dump(mode="json")
    del old["layout"]
    old["markdown"] = re.sub(r" \((?:pp?\.|slide) [^()]*\)", "", old["markdown"])
    old["evidence"] = [dict(list(item.items())[:8]) for item in old["evidence"]]

    class Stored(PublishedReport, kind=PublishedReport.kind):
        report: dict

    def save(store):
        store.runs.create(tmp_path.name, "deep", "Why?", "none", RunSetup())
        store.snapshots.add_pages(tmp_path.name, {source.url: (source, "") for source in SOURCES})
        store.records.put(tmp_path.name, "report", Stored(report=old))

    await client._session.use(save)
    return await client.attach(tmp_path.name)


async def test_a_report_of_an_earlier_release_gets_its_pages_and_is_not_changed(run):
    result = json.loads((await exported(run, "json")).data)
    book = openpyxl.load_workbook(BytesIO((await exported(run, "xlsx")).data))
    stored = await run._session.use(lambda store: store.records.get(run.id, "report", PublishedReport))

    assert result["report"] == report().markdown and "(p. 55)" not in stored.report.markdown
    assert [(e["page"], e["printed_page"], e["last_page"]) for e in result["evidence"]][1::5] == [
        (55, None, 56),
        (7, "5", None),
    ]
    assert {"p. F-1, PDF p. 8", 3, "Pumps, p. 55"} <= {
        cell for row in book["Evidence"].values for cell in row
    }


@pytest.mark.slow
async def test_a_csl_file_is_a_path_only_for_the_owner_of_the_machine(run, client):
    Path("mine.csl").write_text(csl())
    [file] = await run.export("a.md", format="md", style="mine.csl")
    async with served(client) as http:
        address = f"runs/{run.id}/export"
        sent = await http.post(address, json={"style": csl()})
        named = await http.get(address, params={"format": "docx", "style": "apa", "quotes": True})
        refused = [
            await http.get(address, params={"style": path})
            for path in ("mine.csl", str(Path("mine.csl").absolute()), "../styles/apa")
        ]

    assert "4% [«Pumps, p. 55»](#source-1)." in sent.text and sent.content == file.read_bytes()
    text = " ".join(p.text for p in docx.Document(BytesIO(named.content)).paragraphs)
    assert "Accounts. (n.d.). [a-b.pdf]" in text and "Costs fell." in text and "/home" not in text
    assert all("no citation style" in reply.json()["detail"] for reply in refused)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("style", "why"),
    [
        (csl()[:-3], "not well-formed"),
        ("<html/>", "not a CSL style"),
        (f'<!DOCTYPE style [<!ENTITY a "b">]>{csl()}', "not a CSL style"),
        (re.sub("<bibliography.*bibliography>", "", csl()), "a bibliography"),
        (csl('<text macro="lost"/>'), "cannot be used"),
        (csl('<text macro="a"/>', '<macro name="a"><text macro="a"/></macro>'), "calls itself"),
        (
            csl(before='<info><link rel="independent-parent" href="http://127.0.0.1:9/lost"/></info>'),
            "'lost'",
        ),
        (csl(before=" " * 1_000_000), "1 MB"),
    ],
    ids=range(8),
)
def test_a_bad_style_is_refused_with_the_reason(style, why):
    with pytest.raises(UsageError, match=why):
        styled_references(report(), load_style(style))


async def test_an_option_that_cannot_apply_is_refused(run, monkeypatch):
    monkeypatch.setattr(csl_styles, "has_styles", lambda: False)
    for options, why in [
        ({"format": "md", "style": "apa"}, r"longdive\[styles\]"),
        ({"format": "md", "style": "lost.csl"}, "Cannot read the style lost.csl"),
        ({"format": "ris", "style": "apa"}, "not for ris"),
        ({"format": "md", "quotes": True}, "not for md"),
        ({"style": "apa"}, "Add --format"),
    ]:
        with pytest.raises(UsageError, match=why):
            await run.export("here", **options)


@pytest.mark.slow
async def test_an_agent_gets_a_style_by_name_and_never_by_path(run, client):
    Path("mine.csl").write_text(csl())
    async with Agent(create_server(client)) as agent:
        styled, refused = [
            await agent.call_tool("export", {"run_id": run.id, "style": style})
            for style in ("apa", "mine.csl")
        ]

    assert "(Lindqvist & van Berg, 2021b, p. 55)" in styled.structured_content["text"]
    assert refused.is_error and "no citation style" in refused.content[0].text


def test_ris_is_read_back_by_another_parser():
    made = report()
    made.sources[2].title = "热泵\nER  - \nTY  - BOOK"
    made.sources.append(Source(n=7, url="computed:1"))

    paper, _, page, body, file, _ = rispy.loads(report_ris(made))

    assert paper == {
        "type_of_reference": "JOUR",
        "id": "1",
        "authors": ["Lindqvist, Ada", "van Berg, Ole"],
        "title": "Pumps",
        "secondary_title": "Energy Policy",
        "year": "2021",
        "doi": "10.1/a",
        "urls": ["https://a.test/1.pdf"],
        "access_date": "2025/06/07",
    }
    assert (page["type_of_reference"], page["title"]) == ("ELEC", "热泵 ER - TY - BOOK")
    assert body["authors"] == ["World Health Organization"] and file["type_of_reference"] == "RPRT"


def test_a_name_is_split_only_if_it_is_a_persons():
    names = ["Berg, Ada K.", "Berg AK", "Ada K. Berg", "Bank of England", "王小明", "Acme, Inc."]

    assert [list(name.values()) for name in csl_item(Source(n=1, url="a", authors=names))["author"]] == [
        ["Berg", "Ada K."],
        ["Berg", "A. K."],
        ["Berg", "Ada K."],
        *([name] for name in names[3:]),
    ]


def titles(*files, **about):
    sources = [
        Snapshot(
            url=f"file:///{name}", title=title, text="Form 10-K of Acme Tools, 2023.", marks=pages(1), **about
        )
        for name, title in files
    ]
    body = "It is so " + "".join(f"[E{n + 1}]" for n in range(len(files)))
    made: Report = report("en", body, sources, [(n, 0, 5) for n in range(len(files))])
    return [source.title for source in made.sources]


def test_a_title_that_does_not_say_which_document_it_is_gets_the_files_name():
    assert titles(("ACMETOOLS_2023_10K.pdf", "THE OFFICE")) == ["ACMETOOLS_2023_10K.pdf"]
    assert titles(("ACME_2023.pdf", "THE OFFICE"), ("b.pdf", "THE OFFICE")) == ["ACME_2023.pdf", "b.pdf"]
    assert titles(("may.pdf", "Minutes"), ("june.pdf", "MINUTES")) == ["may: Minutes", "june: MINUTES"]
    assert titles(("ACME_2023_10K.pdf", "Acme's year"), ("scan_0042.pdf", "Lease")) == [
        "Acme's year",
        "Lease",
    ]
    assert titles(("tools_2023.pdf", "On hammers"), authors=["Ada Tools"]) == ["On hammers"]


def test_check_finds_the_record_of_a_file_that_is_named_without_a_link(tmp_path):
    file = tmp_path / "my notes.jsonl"
    file.write_text("\n".join(json.dumps({"id": id, "text": TEXT}) for id in ("a", "a b", "ab")))
    record = read_document(file.read_bytes(), file.as_uri())[1]
    (draft := tmp_path / "r.md").write_text(report("en", "Sales rose [E1].", [record], [(0, 0, 11)]).markdown)

    assert read_submission(draft, [file], load_config(environment={})).report.references == [record.url]


def printed_pages(feet, catalog=""):
    prose = "is a line of the text that stands on this page"
    data = pdfs.drawn(
        *(
            pdfs.lines(72, 200, f"{word} {prose}.", f"{word} again {prose}.") + pdfs.text(290, 760, foot)
            for word, foot in zip(["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak", "Pine"], feet, strict=False)
        )
    )
    document = read_document(data.replace(b"/Catalog", f"/Catalog {catalog}".encode()), "file:///a.pdf")[0]
    return [mark.printed_page for mark in document.marks if mark.page]


@pytest.mark.parametrize(
    ("feet", "printed"),
    [
        (["", "", "1", "2", "", "4"], ["", "", "1", "2", "3", "4"]),
        (["", "i", "ii", "iii", "F-1", "F-2", "F-3"], ["", "i", "ii", "iii", "F-1", "F-2", "F-3"]),
        ([f"Acme | {n}" for n in (417, 418, 419)], ["417", "418", "419"]),
        (["1", "2", "3"], [None] * 3),
        (["", "1", "", "7"], [None] * 4),
        ([f"Invoice {n}" for n in (417, 418, 419)], [None] * 3),
    ],
)
def test_a_steady_run_of_folios_gives_the_printed_pages(feet, printed):
    assert printed_pages(feet) == printed


def test_page_labels_go_before_folios():
    labels = "/PageLabels << /Nums [0 << /P (Cover) >> 1 << /S /r >> 2 << /S /D /St 11 >>] >>"
    assert printed_pages(["", "1", "2", "3"], labels) == ["", "i", "11", "12"]


@pytest.mark.parametrize(
    ("title", "short"),
    [
        ("Orvik reports results and provides its outlook for 2024", "Orvik reports results"),
        ("Heat pumps: a guide for owners", "Heat pumps"),
        ("Heat pumps in cold places", None),
    ],
)
def test_a_source_with_no_author_is_cited_by_the_first_words_of_its_title(title, short):
    assert csl_item(Source(n=1, url="upload:///a.pdf", title=title)).get("title-short") == short
