"""No row of a table is shown, quoted or exported without its header and scale."""

import json
import re
from io import BytesIO

import docx
import lxml.html
import pypdfium2
import pytest
from openpyxl import Workbook
from sqlalchemy import text as sql

from longdive.adapters.documents.formats import read_document
from longdive.client.cli.commands.knowledge import _shown
from longdive.client.exports import exported
from longdive.client.output_files.claims import evidence_lines
from longdive.client.web.reader import report_html
from longdive.client.web.report_html import render_extract
from longdive.core.evidence import Snapshot, Span
from longdive.core.knowledge import Extract
from longdive.core.no_model.digest import write_digest
from longdive.core.refresh.quote_match import Versions
from longdive.core.report.citations import build_report
from longdive.core.report.types import LAYOUT
from longdive.core.research.note_selection import merge_notes, note_on
from longdive.core.research.ranking import rank_passages
from longdive.core.text.sentences import split_sentences
from longdive.core.text.table_headers import table_header
from longdive.core.verification.comparison import ClaimComparison
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.passage_search import IndexedPage, Quote
from longdive.store.knowledge.index import IndexedFile
from tests.support.earlier_runs import finished
from tests.support.scripts.research import topic

QUESTION = "How many passengers did Orvik carry in 2024?"
HEADER, ROW = "| Route | 2025 | 2024 |", "| Orvik | 412 | 388 |"
TABLE = f"{HEADER}\n|---|---|---|\n| Sunde | 98 | 91 |\n{ROW}"
FLEET = "| Vessel | Crew | Built |\n|---|---|---|\n| Skarven | 14 | 1998 |"
TRAFFIC = f"# Traffic\n\nThe ferry publishes its passengers every spring, in thousands.\n\n{TABLE}\n"
HEAD = f"(in thousands)\n{HEADER}"


def page(text, name="a"):
    return Snapshot(url=f"https://{name}.test/", title="Traffic", text=text)


def read(data, name):
    return read_document(data.encode() if isinstance(data, str) else data, url=f"file:///{name}")[0]


def span_of(snapshot, quote):
    return Span(start := snapshot.text.index(quote), start + len(quote))


def note(snapshot, quote=ROW, label="E1"):
    made = note_on(snapshot, span_of(snapshot, quote), topic_id="t", point=quote)
    return made.model_copy(update={"label": label})


def header_of(snapshot, quote=ROW):
    notes, snapshots = {"E1": note(snapshot, quote)}, {snapshot.id: snapshot}
    report = build_report(title="T", body="So [E1].", notes=notes, snapshots=snapshots, language="en")
    assert report.evidence[0].quote == quote
    return report.evidence[0].table_header


def digest(snapshot, quote=ROW):
    return write_digest(QUESTION, [note(snapshot, quote)], {snapshot.id: snapshot}, words=900, topics={})


def notes_the_row(model, first=None):
    """The researcher copies the row as its point, as small models do."""

    def take(call, reply):
        lines = {line: int(number) for number, line in re.findall(r"^(\d+): (.*)", call.prompt, re.M)}
        row = next((line for line in lines if line.startswith("| Orvik")), None)
        said = {"first": first or lines[row], "last": lines[row], "point": row} if row else None
        return reply | {"notes": [said] if said else []}

    model.on("plan", lambda _, reply: reply | {"topics": [topic("Orvik passengers", "traffic", 1)]})
    model.on("read", take)


def assert_rows_are_headed(calls, kinds):
    """In what the model is given to read, that is; its own draft comes back as it was written."""
    shown = set()
    for call in calls:
        prompt = re.sub(r"<report>.*?</report>|- Outdated: [^\n]*", "", call.prompt, flags=re.S)
        for above in re.split(r"\| Orvik \| \d+ \| \d+ \|", prompt)[:-1][-1:]:
            shown.add(call.kind)
            assert HEADER in above, call.prompt
            assert re.search("in (thousands|millions)", above), call.prompt
    assert shown >= set(kinds)


@pytest.fixture
def traffic(tmp_path):
    (path := tmp_path / "traffic.md").write_text(TRAFFIC)
    return path


@pytest.mark.slow
async def test_a_row_has_its_header_in_every_prompt_file_and_export(client, model, traffic):
    notes_the_row(model)
    run = await client.start(QUESTION, docs=[traffic], search_api="none")
    result = await run.result()

    assert f"{HEADER}\n2: | Sunde" in model.asked("read")[0].prompt
    assert_rows_are_headed(model.calls, ["read", "supervise", "write", "judge", "review"])
    assert [(item.quote, item.table_header) for item in result.evidence] == [(ROW, HEAD)]
    folder = traffic.parent / "outputs" / run.id
    assert json.loads((folder / "claims.json").read_text())[0]["evidence"][0]["table_header"] == HEAD
    assert json.loads((folder / "notes.json").read_text())[0]["notes"][0]["table_header"] == HEAD

    def as_the_first_release_stored_it(store):
        with store.database.write() as db:
            for field in f',"table_header":{json.dumps(HEAD)}', f',"layout":{LAYOUT}':
                where = {"run": run.id, "new": field}
                db.execute(
                    sql("UPDATE records SET body = replace(body, :new, '') WHERE run_id = :run"), where
                )
            bodies = db.scalars(sql("SELECT body FROM records WHERE run_id = :run"), where)
            assert not any("table_header" in body for body in bodies)

    await run._session.use(as_the_first_release_stored_it)

    files = {kind: (await exported(run, kind)).data for kind in ("json", "html")}
    files |= {kind: (await exported(run, kind, quotes=True)).data for kind in ("docx", "pdf")}
    assert json.loads(files["json"])["evidence"][0]["table_header"] == HEAD
    for page in report_html(await run.report(), {}), files["html"]:
        shown = lxml.html.fromstring(page).xpath("//aside//*[self::blockquote or self::th or self::td]")
        cells = ["(in thousands)", "Route", "2025", "2024", "Orvik", "412", "388"]
        assert [part.text_content() for part in shown] == cells
    listed = "\n".join(evidence_lines(await run.result()))
    assert " ".join(f"{HEAD} {ROW}".split()) in " ".join(listed.replace("“", "").split())
    [table] = docx.Document(BytesIO(files["docx"])).tables
    assert [cell.text for row in table.rows for cell in row.cells] == cells[1:]
    printed = " ".join(sheet.get_textpage().get_text_range() for sheet in pypdfium2.PdfDocument(files["pdf"]))
    assert " ".join(cells) in " ".join(printed.split())


async def test_a_quote_runs_from_a_sentence_into_the_rows_under_it(client, model, traffic):
    notes_the_row(model, first=1)
    result = await finished(client.start(QUESTION, docs=[traffic], search_api="none", mode="quick"))
    assert re.fullmatch(r"The ferry publishes.*\| Route .*\| 388 \|", result.evidence[0].quote, re.S)


@pytest.mark.slow
async def test_a_follow_up_and_a_refresh_show_rows_with_their_headers(client, model, traffic):
    notes_the_row(model)
    first = await finished(client.start(QUESTION, docs=[traffic], search_api="none", mode="quick"))
    model.calls.clear()
    await finished(client.follow_up(first.id, "And how many passengers did Orvik carry in 2025?"))
    traffic.write_text(TRAFFIC.replace("thousands", "millions"))
    refreshed = await finished(client.refresh(first.id))

    assert_rows_are_headed(model.calls, ["follow_up", "update"])
    change = refreshed.changes.claims[0]
    assert (change.old_table_header, change.new_table_header) == (HEAD, HEAD.replace("thousands", "millions"))
    assert "(in **millions**)" in refreshed.report.partition("\n## ")[0]


def test_a_search_of_a_knowledge_base_shows_the_header_over_a_row_far_down(store):
    rows = "".join(f"| Pier {number} | 1 | 2 |\n" for number in range(90))
    snapshot = read(TRAFFIC.replace(ROW, rows + ROW), "long.md")
    store.index.put("ferries", [(IndexedFile(snapshot.url, 1, 1, "hash"), [snapshot])])

    [found] = store.index.passages(["ferries"], "Orvik", 5)
    [hit] = store.index.search(["ferries"], "Orvik", 5)

    assert HEADER not in found.text
    assert f"    (in thousands)\n    {HEADER}\n    | Pier" in _shown(found)
    assert hit.snippet.startswith(f"(in thousands) {HEADER} | Pier")


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        (f"Layoffs are planned. Sales are below, in millions of euros:\n\n{TABLE}", "(in millions of euros)"),
        (f"Table 2: Sales to Acme (USD '000)\n\n{TABLE}", "(USD '000)"),
        (f"## Routes, % of total\n\nLayoffs are planned.\n\n{TABLE}", "(% of total)"),
        (f"# Sales in €m\n\n## North\n\n{TABLE}", "(in €m)"),
        (f"{TABLE}\n\nNote: figures in thousands. Layoffs are planned.", "(in thousands)"),
        (f"{TABLE}\n| Amounts in EUR million |  |  |", "(in EUR million)"),
        (f"All amounts are in thousands of dollars.\n\n## North\n\n{TABLE}", "(in thousands of dollars)"),
        (f"## Sales in millions\n\nShares (%)\n\n{TABLE}", "(%)"),
        (f"Cars in thousands, sales in millions.\n\n{TABLE}", "(Cars in thousands) (sales in millions)"),
        (f"{TABLE}\n\nData are shown as number (%).", "(Data are shown as number (%))"),
        (f"{TABLE}\n\n^a In thousands.", "(^a In thousands)"),
        (f"Fig. 4\n\nPercentage of cars\n\n{TABLE}", ""),
        (f"Umsatz in Mio. Euro\n\n{TABLE}", "(in Mio. Euro)"),
        (f"单位：万元\n\n{TABLE}", "(单位：万元)"),
        (f"Costs in millions:\n\n{FLEET}\n\nCars in thousands:\n\n{TABLE}", "(in thousands)"),
        (f"Costs in millions:\n\n{FLEET}\n\n{TABLE}", ""),
        (f"{FLEET}\n\nNote: in millions.\n\n{TABLE}", ""),
        (f"{TABLE}\n\nCosts in millions:\n\n{FLEET}", ""),
        (f"{FLEET}\n\nTable 1: Costs (€m)\n\n{TABLE}\n\nTable 2: Cars (thousands)", "(thousands)"),
        (f"Millions of people ride. Sales rose 5% of late, to $3 million (up 2%).\n\n{TABLE}", ""),
    ],
)
def test_a_quoted_row_gets_the_words_that_give_its_scale_and_no_others(text, scale):
    assert header_of(page(text)) == f"{scale}\n{HEADER}".strip()


def workbook(title, *rows):
    book, data = Workbook(), BytesIO()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


def word_file(caption, *rows):
    document, data = docx.Document(), BytesIO()
    document.add_paragraph(caption)
    for row, cells in zip(document.add_table(len(rows), 3).rows, rows, strict=True):
        for cell, value in zip(row.cells, cells, strict=True):
            cell.text = value
    document.save(data)
    return data.getvalue()


CELLS = ["Route", "2025", "2024"], ["Sunde", "98", "91"], ["Orvik", "412", "388"]
HTML_ROWS = "".join(f"<tr><th>{a}</th><td>{b}</td><td>{c}</td></tr>" for a, b, c in CELLS)
CSV_ROWS = [",".join(row) for row in CELLS]
FILES = {
    "a.md": TRAFFIC,
    "a.html": f"<main><p>Hello.</p><table><caption>Traffic, in thousands</caption>{HTML_ROWS}</table></main>",
    "a.csv": "\n".join(["Traffic in thousands", "Draft", *CSV_ROWS]),
    "a.xlsx": workbook("Traffic in thousands", *CELLS),
    "a.docx": word_file("Table 1. Traffic in thousands", *CELLS),
    "csv.rst": f".. csv-table:: Traffic in thousands\n   :header: {CSV_ROWS[0]}\n\n   {CSV_ROWS[1]}\n   {CSV_ROWS[2]}",
    "list.rst": ".. list-table:: Traffic in thousands\n   :header-rows: 1\n\n"
    + "".join(f"   * - {a}\n     - {b}\n     - {c}\n" for a, b, c in CELLS),
    "simple.rst": ".. table:: Traffic in thousands\n\n   ===== ==== ====\n   Route 2025 2024\n   ===== ==== ====\n"
    "   Orvik 412  388\n   ===== ==== ====\n",
}


@pytest.mark.parametrize("name", FILES)
def test_a_digest_gives_a_row_its_header_and_scale_from_any_kind_of_file(name):
    assert f"> (in thousands)\n>\n> {HEADER}\n> | --- | --- | --- |\n> {ROW}" in digest(
        read(FILES[name], name)
    )


@pytest.mark.parametrize(
    ("lines", "header"),
    [
        (["Route,2025,2024", ",USD '000,USD '000"], f"{HEADER}\n|  | USD '000 | USD '000 |"),
        (["Route,2025,2024", "Unit,tonnes,%"], f"{HEADER}\n| Unit | tonnes | % |"),
        ([",2025,2024", "Route,€m,€m"], "| Route | 2025 €m | 2024 €m |"),
        (["Route,2025,2024", "Secret,closed,closed"], HEADER),
    ],
)
def test_a_second_header_row_stays_with_the_first(lines, header):
    assert header_of(read("\n".join([*lines, *CSV_ROWS[1:]]), "a.csv")) == header


def test_a_table_with_no_header_does_not_borrow_a_row_of_the_one_before():
    text = f"{FLEET}\n\n|  |  |\n|---|---|\n| Port | Orvik |"
    assert [(text[start:end], header) for start, end, header in split_sentences(text)][-1] == (
        "| Port | Orvik |",
        None,
    )
    assert "| Skarven | 14 | 1998 |" in [text[start:end] for start, end, _ in split_sentences(text)]


def test_a_piece_of_a_long_row_gets_the_rows_name_and_its_own_columns():
    years = range(1700, 2025)
    lines = [["Route", *map(str, years)], ["---"] * (len(years) + 1), ["Orvik", *(f"{y},000" for y in years)]]
    snapshot = page("\n".join(f"| {' | '.join(cells)} |" for cells in lines))
    piece = split_sentences(snapshot.text)[-1]

    header, _, row = digest(snapshot, snapshot.text[piece.start : piece.end]).split("\n")[2:5]

    assert len(row) < len(lines[2]) * 10
    assert header.replace("Route", "Orvik") == row.replace(",000", "")


def test_like_rows_under_different_headers_are_both_read_and_kept():
    pages = [page(TABLE), page(TABLE.replace("2024", "2023"), "b")]
    assert len(rank_passages(pages, ["Orvik"], chars=5000)) == 2
    assert len(merge_notes([note(one) for one in pages], {one.id: one for one in pages})) == 2


def test_a_row_whose_scale_changed_is_a_changed_quote():
    found = Versions(TRAFFIC, TRAFFIC.replace("thousands", "millions")).find(span_of(page(TRAFFIC), ROW))
    assert not found.same


@pytest.mark.parametrize("scale", ["Note: in thousands.", "Note: sales (USD '000)."])
def test_a_claim_may_use_a_scale_that_stands_far_below_its_row(scale):
    snapshot = page(TABLE + "".join(f"\n| Pier | {n} | 2 |" for n in range(30)) + f"\n\n{scale}")
    quotes = [Quote(IndexedPage(snapshot), span_of(snapshot, ROW))]
    assert not ClaimComparison(ParsedText("Orvik had 388,000 in 2024.", "en"), quotes).conflicts
    assert ClaimComparison(ParsedText("Orvik had 388 million in 2024.", "en"), quotes).conflicts


def test_the_page_of_a_knowledge_base_sets_a_row_under_its_header():
    html = render_extract(Extract.cut(page(TRAFFIC), span_of(page(TRAFFIC), ROW)))
    assert re.findall(r"<(?:p|th|td)>([^<]*)", html) == ["(in thousands)", *CELLS[0], *CELLS[2]]


@pytest.mark.parametrize(
    ("more", "header"),
    [
        ("\nVessel,Crew,Built\nSkarven,14,1998\n", "| Vessel | Crew | Built |"),
        (
            "\nAll amounts in thousands\n\nStaff\nVessel,Crew 2025,Crew 2026\n\nSkarven,14,15\n",
            "| Vessel | Crew 2025 |",
        ),
        ("\nSkarven,14,1998\n", "| Route | Passengers | Cars |"),
        ("\nHavella,n/a,n/a\nSkarven,14,1998\n", "| Route | Passengers | Cars |"),
    ],
)
def test_a_second_table_on_a_sheet_has_its_own_header_and_an_empty_row_splits_nothing(more, header):
    sheet = f"Route,Passengers,Cars\nOrvik,412000,61000\nSunde,98000,9400\n{more}"
    [snapshot] = read_document(sheet.encode(), "file:///traffic.csv")

    def header_of(name):
        start = snapshot.text.index(f"| {name}")
        return table_header(snapshot, Span(start, snapshot.text.find("|\n", start) + 1 or len(snapshot.text)))

    assert header in header_of("Skarven") and "thousands" not in header_of("Skarven")
    assert "Passengers" in header_of("Sunde") and ("thousands" in header_of("Sunde")) == ("thousands" in more)
