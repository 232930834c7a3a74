"""Workbooks as people make them."""

from datetime import datetime

import pytest
import xlwt
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

from longdive.adapters.documents import sheets
from longdive.adapters.documents.number_formats import shown
from longdive.core.errors import StepFailed
from tests.documents.test_documents import read
from tests.support.office_files import blocks, parts_of, reasons, saved, workbook, zipped

SHEET = "xl/worksheets/sheet1.xml"


def read_book(book):
    return read(saved(book), "a.xlsx")


def with_cells(xml):
    """For what openpyxl does not write."""
    return zipped(
        parts_of(saved(Workbook())) | {SHEET: f"<worksheet><sheetData>{xml}</sheetData></worksheet>"}
    )


def test_excel_shows_each_visible_sheet_with_its_units():
    book = Workbook()
    sheet = book.active
    sheet.title = "Costs"
    for row in ["Survey of 2024"], [], [None, "Date", "Share", "Price", "Zip"]:
        sheet.append(row)
    sheet.append([None, datetime(2024, 3, 5), 0.07, 0.1 + 0.2, 1067])
    sheet["C4"].number_format, sheet["D4"].number_format, sheet["E4"].number_format = "0%", '"€"0.00', "00000"
    hidden = book.create_sheet("Old")
    hidden.append(["Secret"])
    hidden.sheet_state = "hidden"
    snapshot = read(saved(book), "costs.xlsx")
    assert (snapshot.title, snapshot.authors) == ("costs.xlsx", [])
    assert snapshot.text == (
        "## Costs\n\nSurvey of 2024\n\n| Date | Share | Price | Zip |\n| --- | --- | --- | --- |\n"
        "| 2024-03-05 | 7% | €0.30 | 01067 |"
    )


@pytest.mark.parametrize(
    ("rows", "merged", "table"),
    [
        (
            "Route,Month,2024,,2025/,,People,Cars,People,Cars/Orvik,June,38,5,41,6/,July,52,7,56,8",
            "A1:A2 B1:B2 C1:D1 E1:F1 A3:A4",
            "Route,Month,2024 People,2024 Cars,2025 People,2025 Cars/Orvik,June,38,5,41,6/Orvik,July,52,7,56,8",
        ),
        (
            ",2024,,,,2025/,H1,,H2,,H1,,H2/Port,In,Out,In,Out,In,Out,In,Out/Nes,1,2,3,4,5,6,7,8",
            "",
            "Port,2024 H1 In,2024 H1 Out,2024 H2 In,2024 H2 Out,2025 H1 In,2025 H1 Out,2025 H2 In,2025 H2 Out/"
            "Nes,1,2,3,4,5,6,7,8",
        ),
        (",Cars,,Total/Port,In,Out/Nes,4,5,9", "B1:C1 D1:D2", "Port,Cars In,Cars Out,Total/Nes,4,5,9"),
        ("Port,Depth,Quay/,m,m/Nes,9,120", "", "Port,Depth m,Quay m/Nes,9,120"),
        ("Port,Cars,Vans/Eik,1,2/Nes,closed", "B3:C3", "Port,Cars,Vans/Eik,1,2/Nes,closed,closed"),
        (",,2023,,2024/Sales,,10,,20/Cost,,4,,5", "", ",2023,2024/Sales,10,20/Cost,4,5"),
        ("Owner:,Orvik AS/Port:,Nes", "", ",/Owner:,Orvik AS/Port:,Nes"),
    ],
    ids=["merged", "unmerged", "total", "units", "merged value", "spaced out", "no header"],
)
def test_each_cell_stands_under_its_full_labels(rows, merged, table):
    assert blocks(read_book(workbook(rows, merged))) == ["## Sheet", table]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Route,People,Cars/Orvik,412,61/Sunde,98,9", "Vessel,Crew,Built/Skarven,14,1998/Havella,9,2011"),
        ("Route,Cars/Orvik,61", "Vessel,Crew/Skarven,14"),
        ("Cars,2021,2022/Orvik,4,5", "Vans,2023,2024/Orvik,8,9"),
        (",Jan,Feb/Cars,1,2", ",Mar,Apr/Cars,7,8"),
        ("Route,People,Cars/Orvik,412,61", "Age,0-15,16-66/Single,40,80"),
        ("!Name,Role/Anna,Captain", "!Vessel,Port/Skarven,Orvik"),
    ],
    ids=["names", "short", "years", "months", "bands", "bold"],
)
def test_a_second_table_has_its_own_header(first, second):
    assert blocks(read_book(workbook(f"{first}//{second}")))[1:] == [first.lstrip("!"), second.lstrip("!")]


@pytest.mark.parametrize(
    "rows",
    [
        "Route,Cars/Orvik,61//Sunde,9/Eik,3//Total,73",
        "Year,Cars/2020,4/2021,5//2022,6/2023,7",
        ",2023,2024/Tickets,1950,2010/Freight,300,320//Costs,,/Fuel,2000,2001/Wages,800,850",
        ",Jan,Feb/Tickets,30,40//Rent,2000,2000/Wages,800,850",
        "Port,Cars,Vans/Eik,1,2//Nes,closed,closed/Vik,3,4",
    ],
    ids=["figures", "years as labels", "amounts like years", "equal amounts", "words for amounts"],
)
def test_an_empty_row_does_not_split_a_table(rows):
    assert blocks(read_book(workbook(rows)))[1:] == [rows.replace("//", "/")]


def test_tables_side_by_side_are_apart():
    book = workbook("Route,Cars/Orvik,61,,Vessel,Crew/Sunde,94,,Skarven,14/Eik,3,,Havella,9")
    assert blocks(read_book(book))[1:] == [
        "Route,Cars/Orvik,61/Sunde,94/Eik,3",
        "Vessel,Crew/Skarven,14/Havella,9",
    ]


def test_each_table_stands_under_its_own_title():
    book = workbook("Traffic/In thousands/Route,Cars/Orvik,61//Fleet/Vessel,Crew/Skarven,14", "A1:B1")
    assert blocks(read_book(book))[1:] == [
        *("### Traffic", "In thousands", "Route,Cars/Orvik,61", "### Fleet", "Vessel,Crew/Skarven,14")
    ]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (1200, '#,##0 "kr"', "1,200 kr"),
        (5, "[$R$-416] #,##0.00", "R$ 5.00"),
        (5, '"C$"0', "C$5"),
        (-5, '"$"#,##0.00_);[Red]("$"#,##0.00)', "-$5.00"),
        (0, '_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"_);_(@_)', "$0"),
        (0, '[>0]"$"0;[<0]("$"0);"$-"', "$0"),
        (-3, "0;[Red]0", "-3"),
        (0.07549, "0%", "7.549%"),
        (5, '0"%"', "5%"),
        (48e6, '0.0,,"M"', "48.0M (in full 48,000,000)"),
        (900, '[>=1000]0.0,"k";0', "900"),
        (1.5e-12, "0.00E+00", "1.5e-12"),
        (0.75, "# ?/?", "0.75"),
        (2.5, "0.0 ms", "2.5 ms"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (1, '"Yes";;"No"', "Yes (1)"),
        (7, ";;;", ""),
        (45717, "mmm yyyy", "Mar 2025"),
        (45720, "dd/mm/yy", "2025-03-04"),
        (45720.5, "m/d/yy h:mm", "2025-03-04 12:00:00"),
        (1.5625, "[h]:mm", "37:30"),
        (125 / 86_400, "mm:ss", "0:02:05"),
        (1e12, "yyyy-mm-dd", "1000000000000"),
    ],
)
def test_a_number_has_the_unit_of_its_format_and_all_its_digits(value, code, text):
    assert shown(value, code) == text


def test_dates_of_an_old_mac_workbook_are_not_four_years_off():
    book = workbook("Port,Opened/Nes")
    book.epoch, book.active["B2"] = MAC_EPOCH, datetime(2024, 3, 5)
    assert blocks(read_book(book))[1] == "Port,Opened/Nes,2024-03-05"


def test_what_is_hidden_or_struck_out_is_left_out():
    book = workbook("Port,Old,Cars/Orvik,1,2/Gone,3,4/Secret,5,6/Nes,7,8")
    sheet = book.active
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[4].hidden = True
    for cell in sheet[3]:
        cell.font = Font(strike=True)
    sheet["A5"] = CellRichText(
        TextBlock(InlineFont(strike=True), "Old "), "Nes", TextBlock(InlineFont(vertAlign="superscript"), "2")
    )
    book.create_sheet("Draft").sheet_state = "hidden"
    document = read_book(book)
    assert blocks(document)[1:] == ["Port,Cars/Orvik,2/Nes^2,8"]
    assert reasons(document) == [
        'the sheet "Draft" is hidden, so it is left out; unhide it to have it read',
        'the sheet "Sheet" is read without its 1 hidden row and 1 hidden column; unhide what should be read',
    ]


@pytest.mark.parametrize(
    ("value", "totals", "is_named"),
    [("", "=A2*2/3,=A3*2", True), ("<v>0</v>", "=A2*2/3,=A3*2", True), ("<v>6</v>", "6/3,6", False)],
    ids=["none", "a script's zero", "saved"],
)
def test_a_formula_with_no_saved_value_is_shown_and_named(value, totals, is_named):
    data = with_cells(
        '<row><c t="str"><v>Units</v></c><c t="str"><v>Total</v></c></row>'
        f'<row><c><v>3</v></c><c><f t="shared" si="0">A2*2</f>{value}</c></row>'
        f'<row><c><v>3</v></c><c><f t="shared" si="0"/>{value}</c></row>'
    )
    document = read(data, "a.xlsx")
    assert blocks(document)[1] == f"Units,Total/3,{totals}"
    assert ["2 formulas with no saved value" in reason for reason in reasons(document)] == [True] * is_named


def test_a_chart_gets_its_values_from_the_cells():
    book, chart = workbook("Port,Cars/Orvik,2/Nes,8"), BarChart()
    chart.title, chart.y_axis.title = "Traffic", "thousands"
    chart.add_data(Reference(book.active, 2, 1, 2, 3), titles_from_data=True)
    chart.set_categories(Reference(book.active, 1, 2, 1, 3))
    book.create_chartsheet("Plot").add_chart(chart)
    assert blocks(read_book(book))[2:] == ["## Plot", "Chart: Traffic", ",Cars (thousands)/Orvik,2/Nes,8"]


def test_too_many_cells_are_refused_before_any_is_parsed(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_CELLS", 10)
    with pytest.raises(StepFailed, match="more than 10 cells"):
        read(with_cells("<broken" + "<c><v>1</v></c>" * 11), "a.xlsx")


def test_the_old_format_reads_as_the_new():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Fares")
    for row, cells in enumerate([("Region", "Port", "Fare"), ("", "Orvik"), ("", "Nes"), ("Secret",)]):
        for column, text in enumerate(cells):
            if text:
                sheet.write(row, column, text)
    sheet.write_merge(1, 2, 0, 0, "North")
    sheet.write(1, 2, 1200, xlwt.easyxf(num_format_str='#,##0 "kr"'))
    sheet.write(2, 2, 900, xlwt.easyxf("font: struck_out on"))
    sheet.row(3).hidden = True
    book.add_sheet("Draft").visibility = 1
    document = read(saved(book), "a.xls")
    assert blocks(document) == ["## Fares", "Region,Port,Fare/North,Orvik,1,200 kr/North,Nes,"]
    assert [reason.partition(";")[0] for reason in reasons(document)] == [
        'the sheet "Fares" is read without its 1 hidden row',
        'the sheet "Draft" is hidden, so it is left out',
    ]
    with pytest.raises(StepFailed, match="damaged"):
        read(saved(book)[:700], "a.xls")


def test_a_formula_that_a_script_wrote_in_the_old_format_is_named():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Fares")
    sheet.write(0, 0, 55)
    sheet.write(0, 1, xlwt.Formula("A1*10"))
    assert "1 formula with no saved value" in "".join(reasons(read(saved(book), "a.xls")))
