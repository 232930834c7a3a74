"""A run's tables as CSV and as a workbook, each read back by another library."""

import csv
import json
from datetime import datetime
from functools import partial
from io import BytesIO, StringIO
from pathlib import Path

import docx
import openpyxl
import pytest

from longdive.activities.report.publish import PublishInput, checked_report
from longdive.client.exports.formats import NoReport, NoTable, export_report
from longdive.client.exports.sheets import workbook
from longdive.client.output_files.folder import check_outputs, export_outputs
from longdive.client.web.downloads import offered_formats
from longdive.core.errors import UsageError
from longdive.core.evidence import Position, Snapshot
from longdive.core.report.sections import Section, VerifiedDraft
from longdive.core.report.types import Report
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunSetup
from longdive.core.table.plan import CONDITION
from longdive.core.table.types import Cell, Column
from tests.support.commands import Commands
from tests.support.table_runs import RUN, TableRun, services_in
from tests.support.web_app import served

PATIENTS = Column(name="Patients", type="number", description="How many were randomised")
DOSE = Column(name="Dose", type="number")
RESULT = Column(name="Result")


@pytest.fixture
async def new_run(tmp_path):
    async with services_in(tmp_path, {}) as services:
        yield partial(TableRun, services)


def publish(run, text="", gaps=()):
    draft = VerifiedDraft(sections=[Section(heading="", text=text)] if text else [])
    report = checked_report(run.ctx, PublishInput(run_id=RUN), draft, list(gaps), [])
    run.put("report", PublishedReport(report=report))


def lines(run):
    return list(
        csv.reader(StringIO(export_report(run.store, RUN, "csv").data.decode("utf-8-sig"), newline=""))
    )


def book(run):
    return openpyxl.load_workbook(BytesIO(export_report(run.store, RUN, "xlsx").data))


def records(sheet):
    header, *rows = sheet.values
    return [dict(zip(header, row, strict=True)) for row in rows]


async def test_values_have_their_types_and_keep_their_units_and_dates(new_run):
    start, blind = Column(name="Start", type="date"), Column(name="Blind", type="boolean")
    run = new_run([Column(name="Cost", type="number"), DOSE, start, blind])
    for name, cost, dose, unit, year, day in [
        ("Zürich", -1234.5, 5, "mg", "2023", "2024-03-05"),
        ("東京", 2e12, 0.1 + 0.2, "g", "2024", "2024-03"),
    ]:
        cells = {
            "Cost": run.found(cost, "It cost.", unit="EUR", date="FY2024"),
            "Dose": run.found(dose, "They had.", unit=unit, date=year),
            "Start": run.found(day, "It began."),
            "Blind": run.found(cost < 0, "Nobody knew."),
        }
        run.row(name, cells)
    publish(run)

    header = ["Trial", "Cost (EUR; FY2024)", "Dose", "Start", "Blind", "Dose: Period", "Dose: Unit"]
    assert export_report(run.store, RUN, "csv").data.startswith(b"\xef\xbb\xbfTrial,")
    assert lines(run) == [
        header,
        ["Zürich", "-1234.5", "5", "2024-03-05", "TRUE", "2023", "mg"],
        ["東京", "2000000000000", "0.3", "2024-03", "FALSE", "2024", "g"],
    ]
    sheet = book(run).worksheets[0]
    assert list(sheet.values) == [
        tuple(header),
        ("Zürich", -1234.5, 5, datetime(2024, 3, 5), True, "2023", "mg"),
        ("東京", 2e12, 0.3, "2024-03", False, "2024", "g"),
    ]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", "A1:G3")


async def test_each_kind_of_cell_is_told_apart_and_the_column_holds_only_numbers(new_run):
    run = new_run([PATIENTS, Column(name="Half", type="number", formula="[Patients] / 2")])
    sides = [run.found(120, "We took 120."), run.found(130, "It had 130.", verdict="partial")]
    cells = [
        run.found(10, "Ten.", values=[run.found(8, "Eight then.", date="2020")]),
        Cell(status="not_reported", reason="It is in Figure 2."),
        Cell(),
        Cell(status="conflict", values=sides),
        run.found(30, "10 and 20.", status="computed", verdict="computed", working="10 + 20"),
        run.found(40, "Forty.", verdict="partial", reason="Only one arm", remark="at most"),
        run.found(50, "Fifty.", verdict="unsupported"),
        run.found(60, "Sixty.", verdict="unchecked"),
    ]
    for name, cell in zip("ABCDEFGH", cells, strict=True):
        run.row(name, {"Patients": cell})
    publish(run)

    assert [line[1:] for line in lines(run)] == [
        ["Patients", "Half (computed)", "Notes"],
        ["10", "5", "Patients: also 8 (2020)"],
        [
            "",
            "",
            "Patients: not reported (It is in Figure 2)\nHalf: not calculable (“Patients” is not reported)",
        ],
        ["", "", "Patients: not read\nHalf: not calculable (“Patients” has no value)"],
        [
            "",
            "",
            "Patients: sources disagree: 120 / 130 (partly supported)\n"
            "Half: not calculable (“Patients” differs between its sources)",
        ],
        ["30", "15", "Patients: computed"],
        [
            "40",
            "20",
            "Patients: partly supported (Only one arm); at most\n"
            "Half: partly supported (“Patients” is only partly supported)",
        ],
        ["50", "", "Patients: unsupported\nHalf: not calculable (“Patients” is not supported)"],
        ["60", "30", "Patients, Half: unchecked"],
    ]
    table, evidence, about = book(run)
    assert len({table[f"B{n}"].fill.fgColor.rgb for n in (2, 3, 7, 8)}) == 4
    own = [line for line in records(evidence) if line["Column"] == "Patients"]
    assert [(line["Row"], line["Value"], line["Status"], line["Quote"]) for line in own[:6]] == [
        ("A", 10, "found", "Ten."),
        ("A", 8, "earlier value", "Eight then."),
        ("B", None, "not reported", None),
        ("C", None, "not read", None),
        ("D", 120, "sources disagree", "We took 120."),
        ("D", 130, "sources disagree", "It had 130."),
    ]
    assert (own[6]["Working"], own[7]["Reason"], own[7]["Remark"]) == ("10 + 20", "Only one arm", "at most")
    for row in table.iter_rows(min_row=2):
        for cell, column in (row[1], "Patients"), (row[2], "Half"):
            if cell.value is None:
                assert not cell.hyperlink
                continue
            line = evidence[int(cell.hyperlink.location.removeprefix("'Evidence'!A"))]
            assert (line[0].value, line[1].value) == (row[0].value, column)
    assert "[Patients] / 2" in dict(about.values)["Half"]


async def test_a_quote_has_its_source_page_and_table_header_and_no_folder(new_run):
    run = new_run([PATIENTS], condition="It is randomised")
    text = "| Arm | Patients |\n| --- | --- |\n| Drug | 120 |\n\nBy lot. The nurse was ill."
    page = Snapshot(
        url="file:///home/ada/a.pdf", title="Alpha", text=text, marks=[Position(offset=0, page=3)]
    )
    run.store.snapshots.add_pages(RUN, {page.url: (page, "")})
    cell = Cell(value=120, status="found", verdict="supported", evidence=[run.cite(page, "| Drug | 120 |")])
    belongs = Cell(value=True, verdict="supported", remark="Lots", evidence=[run.cite(page, "By lot.")])
    run.row("Alpha", {"Patients": cell, CONDITION: belongs}, document=page.url)
    run.row("Beta", {CONDITION: run.found(False, "Doctors chose.", remark="A cohort study")})
    run.row("Gamma", document="file:///home/ada/uncited.pdf")
    publish(run, gaps=[f"Could not read all of {page.url}"])

    _, evidence, rows, about = sheets = book(run)
    line = records(evidence)[0]
    assert (line["Source"], line["Page"], line["Address"]) == ("Alpha", 3, "a.pdf")
    assert (line["Quote"], line["Header of the quoted row"]) == ("| Drug | 120 |", "| Arm | Patients |")
    assert [(row["Row"], row["Status"], row["Reason"], row["Quote"]) for row in records(rows)] == [
        ("Alpha", "included", "Lots", "By lot."),
        ("Gamma", "not confirmed", None, None),
        ("Beta", "Left out", "A cohort study", "Doctors chose."),
    ]
    said = dict(about.values)
    assert (said["Question"], said["Condition for a row"]) == (run.question, "It is randomised")
    assert said["This report is incomplete"] == "Could not read all of a.pdf"
    result = export_report(run.store, RUN, "json").data.decode()
    assert [row["document"] for row in json.loads(result)["table"]["rows"]] == ["a.pdf", "uncited.pdf"]
    assert "/home" not in (everything := str([list(sheet.values) for sheet in sheets]) + result)
    assert "nurse" not in everything


async def test_text_is_never_a_formula(new_run):
    texts = [
        "=1+1",
        "+1",
        "-2+3",
        "@SUM(A1)",
        "\t=1",
        "\r=1",
        "  =1",
        "\u200b=1",
        "\x00=1",
        "＝1",
        "{=1}",
        "#N/A",
    ]
    run = new_run([Column(name="=A1", description="=B2"), DOSE])
    for text in texts:
        run.row(text, {"=A1": run.found(text, "=cmd|x", remark=text), "Dose": run.found(-5, "-5 it was.")})
    publish(run)

    header, *rows = lines(run)
    assert header == ["Trial", "'=A1", "Dose", "Notes"]
    assert all(field.startswith("'") for row in rows[:-2] for field in [*row[:2], row[3]])
    assert {row[2] for row in rows} == {"-5"}
    cells = [cell for sheet in book(run) for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {"=1+1", "@SUM(A1)", "=cmd|x", "=A1", -5} <= {cell.value for cell in cells}
    assert all(cell.quotePrefix for cell in cells if str(cell.value).startswith("="))


async def test_what_excel_cannot_hold_is_text_or_is_cut_with_a_warning(new_run):
    run = new_run([DOSE, Column(name="Start", type="date"), RESULT])
    cells = {"Dose": 12345678901234567, "Start": "1871-05-02", "Result": "a\x07\ufffe" + "😀" * 17_000}
    run.row("Alpha", {name: run.found(value, "So.") for name, value in cells.items()})
    publish(run)

    _, number, day, text = list(book(run).worksheets[0].values)[1]
    assert (number, day, text) == ("12345678901234567", "1871-05-02", "a" + "😀" * 16_382 + "…")
    assert "is cut" in export_report(run.store, RUN, "xlsx").warnings[0]
    assert lines(run)[1][1:] == [number, day, "a" + "😀" * 17_000]


async def test_where_cells_are_too_many_to_link_the_names_of_rows_do(new_run, monkeypatch):
    monkeypatch.setattr(workbook, "_MOST_LINKS", 5)
    run = new_run([PATIENTS, DOSE])
    run.row("Alpha")
    run.row("Beta")

    cells = [cell for row in book(run).worksheets[0].iter_rows() for cell in row if cell.hyperlink]
    assert [cell.hyperlink.location for cell in cells] == ["'Evidence'!A2", "'Evidence'!A4"]
    assert [cell.value for cell in cells] == ["Alpha", "Beta"]


async def test_quotes_that_no_model_read_are_labelled_so(new_run):
    run = new_run([Column(name="Id", given=True), PATIENTS], quotes_only=True, language="German")
    run.row("Alpha", {"Patients": run.found("120", "120", verdict="unchecked")}, values={"Id": "007"})
    publish(run)

    assert lines(run) == [["Trial", "Id", "Patients (Zitat; ungeprüft)"], ["Alpha", "007", "120"]]
    assert book(run).sheetnames == ["Tabelle", "Belege", "Info"]


async def test_an_unfinished_run_gives_the_rows_that_it_has_and_says_so(new_run):
    run = new_run([PATIENTS])
    with pytest.raises(NoReport):
        lines(run)
    run.row("Alpha", {"Patients": run.found(120, "We took 120.")})
    run.row("Beta", ending="")

    assert lines(run) == [
        ["Trial (unfinished run)", "Patients", "Notes"],
        ["Alpha", "120", ""],
        ["Beta", "", "not finished\nPatients: not read"],
    ]
    assert "1 of 2 rows" in export_report(run.store, RUN, "csv").warnings[0]
    line = records(book(run)["Evidence"])[0]
    assert (line["Quote"], line["Address"]) == ("We took 120.", "page0.md")


async def test_the_evidence_table_comes_once_and_before_the_tables_of_the_text(new_run):
    run = new_run([PATIENTS], mode="deep")
    run.row("Alpha", {"Patients": run.found(120, "We took 120.")})
    publish(run, "## Evidence\n\n| Arm | Share |\n|---|---|\n| Drug | 7.5% [E1] |\n")

    assert lines(run) == [
        ["Trial", "Patients"],
        ["Alpha", "120"],
        ["", ""],
        ["Evidence", ""],
        ["Arm", "Share (%)"],
        ["Drug", "7.5"],
    ]
    assert book(run).sheetnames == ["Table", "Evidence", "Evidence 2", "About"]
    assert [line["Table"] for line in records(book(run)["Evidence"])] == ["Table", "Evidence 2"]


async def test_on_paper_a_wide_table_is_split_and_each_part_names_its_rows(new_run):
    names = [f"Outcome {n}" for n in range(1, 21)]
    run = new_run([Column(name=name) for name in names], mode="deep")
    cell = run.found("Fewer strokes in the first year", "Fewer.")
    run.row("Alpha", dict.fromkeys(names, cell))
    publish(run, f"{'| Wide cell of text ' * 12}|\n{'|-' * 12}|\n{'| x ' * 12}|\n")

    written, *parts = docx.Document(BytesIO(export_report(run.store, RUN, "docx").data)).tables
    headers = [[cell.text for cell in part.rows[0].cells] for part in parts]
    assert len(written.columns) == 12 and list(map(len, headers)) == [11, 11]
    assert [name for header in headers for name in header[1:]] == names
    assert {part.cell(1, 0).text for part in parts} == {"Alpha"}


async def test_a_report_with_no_table_says_so_and_offers_no_spreadsheet(new_run):
    run, text = new_run([]), "# Why\n\n```\n| a |\n|---|\n```\n"
    report = run.put(
        "report", PublishedReport(report=Report(title="Why", markdown=text, labelled=text))
    ).report

    with pytest.raises(NoTable, match="has no table"):
        lines(run)
    assert "csv" not in offered_formats(report)
    assert "csv" in offered_formats(report.model_copy(update={"labelled": "| a |\n|---|\n| 1 |"}))


async def test_the_runs_folder_gets_both_files_and_an_edited_one_is_left_alone(new_run, tmp_path):
    run, folder = new_run([PATIENTS]), tmp_path / "out"
    run.row("Alpha", {"Patients": run.found(120, "We took 120.")})
    publish(run)
    write = partial(export_outputs, run.store, run.store.runs.get(RUN), folder, calls=False)

    assert {"report.md", "table.csv", "table.xlsx"} <= {path.name for path in write() + write()}
    assert (folder / "table.csv").read_text("utf-8-sig") == "Trial,Patients\nAlpha,120\n"
    assert openpyxl.load_workbook(folder / "table.xlsx")["Evidence"]["J2"].value == "We took 120."
    (folder / "table.csv").write_text("mine")
    with pytest.raises(UsageError, match=r"table\.csv is left as it is"):
        write()
    with pytest.raises(UsageError, match=r"table\.csv is left as it is"):
        check_outputs(run.store, "table", RunSetup(output_dir=str(folder)))
    check_outputs(run.store, "deep", RunSetup(output_dir=str(folder)))
    assert Path(folder, "table.csv").read_text() == "mine"


@pytest.mark.slow
async def test_a_table_run_gives_the_same_files_in_its_folder_by_command_and_over_http(client, environment):
    Path("papers").mkdir()
    for name, staff in ("Malmö", 120), ("Leeds", 45):
        Path("papers", f"{name}.md").write_text(f"The {name} plant employs {staff} people.", "utf-8")
    run = await client.table(
        "How large is each plant?",
        columns=["Staff:number:how many people it employs"],
        row_per_document=True,
        docs=["papers"],
        search_api="none",
        out="out",
    )
    assert (await run.result()).status == "complete"

    with Commands(environment) as longdive:
        longdive("export", run.id, "--format", "xlsx", "--out", "mine.xlsx")
    async with served(client) as http:
        reply = await http.get(f"runs/{run.id}/export", params={"format": "csv"})

    assert Path("mine.xlsx").read_bytes() == Path("out/table.xlsx").read_bytes()
    assert reply.content == Path("out/table.csv").read_bytes()
    table, evidence, _ = openpyxl.load_workbook("mine.xlsx")
    assert sorted(row[1] for row in list(table.values)[1:]) == [45, 120]
    assert {line["Address"] for line in records(evidence)} == {"Malmö.md", "Leeds.md"}
