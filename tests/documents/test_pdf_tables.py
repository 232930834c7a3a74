"""Each figure of a PDF's table stays in its row, under its column's name."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.table_headers import cells_of, table_header
from tests.documents.test_documents import read
from tests.support.pdfs import box, drawn, lines, raised, rows, rule, text, typeset

YEARS = ["", "2021", "2022", "2023"]


def table_in(data):
    found = [line for line in read(data, "a.pdf").text.splitlines() if line.startswith("|")]
    return [cells_of(line) for line in found if not line.startswith("| --- ")]


def test_a_figure_beside_empty_cells_stays_under_its_year():
    cells = [YEARS, ["Northfield", "", "", "480"], ["Southmere", "310", "", ""], ["Westby", "12", "14", "15"]]
    assert table_in(drawn(rows(100, *cells))) == cells


AMOUNTS = st.one_of(
    st.just(""), st.integers(-99_999, 999_999).map(lambda n: f"({-n:,})" if n < 0 else f"{n:,}")
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(AMOUNTS, min_size=3, max_size=3).filter(any), min_size=1, max_size=8))
def test_any_figures_and_gaps_come_back_as_they_were_printed(amounts):
    cells = [YEARS, ["Opening", "1,200", "1,350", "1,410"]]
    cells += [[f"Harbour {chr(65 + index)}", *row] for index, row in enumerate(amounts)]
    assert table_in(drawn(rows(100, *cells))) == cells


def test_a_row_on_a_later_page_is_quoted_with_its_years_its_scale_and_its_page():
    body = [[f"Route {chr(65 + n)}", f"{100 + n}", f"{200 + n}", f"{300 + n}"] for n in range(20)]
    first = text(50, 560, "Passengers (in thousands)") + rows(590, YEARS, *body[:10])
    document = read(drawn(first, rows(60, *body[10:])), "a.pdf")
    snapshot = Snapshot(id="s", **document.model_dump(include=set(Snapshot.model_fields)))

    start = snapshot.text.index(row := "| Route P | 115 | 215 | 315 |")
    assert (
        table_header(snapshot, Span(start, start + len(row))) == "(in thousands)\n|  | 2021 | 2022 | 2023 |"
    )
    assert [mark.page for mark in snapshot.marks if mark.offset <= start][-1] == 2


def test_a_header_that_is_printed_on_each_page_is_read_once():
    cells = [YEARS, *([f"Route {n}", f"1{n}", f"2{n}", f"3{n}"] for n in range(60))]
    source = ", ".join(f"[{cell}]" for row in cells[1:] for cell in row)
    header = "table.header([], [2021], [2022], [2023])"
    for stroke in "none", "0.5pt":
        assert (
            table_in(typeset(f"#table(columns: 4, inset: 7pt, stroke: {stroke}, {header}, {source})"))
            == cells
        )


def test_a_second_table_with_other_years_keeps_its_own_header():
    first = [YEARS, ["Fares", "10", "11", "12"], ["Freight", "20", "21", "22"]]
    second = [["", "2018", "2019", "2020"], ["Fares", "7", "8", "9"], ["Freight", "17", "18", "19"]]
    assert read(drawn(rows(100, *first) + rows(156, *second)), "a.pdf").text.count("| --- |\n") == 2


def test_a_name_over_several_columns_goes_to_each():
    page = text(262, 86, "Summer") + rule(230, 89, 320, 89) + text(405, 86, "Winter") + rule(370, 89, 460, 89)
    cells = [
        ["", "2022", "2023", "2022", "2023"],
        ["Cars", "41", "44", "12", "15"],
        ["Vans", "9", "8", "5", "6"],
    ]
    header, *body = table_in(drawn(page + rows(100, *cells, rights=(260, 320, 400, 460))))
    assert header == ["", "Summer 2022", "Summer 2023", "Winter 2022", "Winter 2023"]
    assert body == cells[1:]


def test_numbers_can_name_columns():
    header = ["", "210", "340", "Total"]
    body = [["Built", "8", "5", "13"], ["Sold", "7", "2", "9"]]
    assert table_in(drawn(rows(100, header, font="bold") + rows(114, *body))) == [header, *body]


def test_a_lone_name_above_the_label_of_a_part_is_the_header():
    body = [["Boats:", ""], ["At the start", "38"], ["Sold", "(6)"], ["At the end", "32"]]
    assert table_in(drawn(rows(100, ["", "Fleet"], *body))) == [["", "Fleet"], *body]


def test_signs_that_stand_apart_and_footnote_marks_stay_with_their_figure():
    page = rows(100, YEARS[:3], ["Fares", "4,210", "3,980"]) + text(250, 114, "$") + text(330, 114, "$")
    page += text(50, 128, "Fuel " + "." * 50) + raised(289, 128, "57", "2") + text(366, 128, "(61)")
    assert table_in(drawn(page))[1:] == [["Fares", "$4,210", "$3,980"], ["Fuel", "57^2", "(61)"]]


def test_a_wrapped_label_is_one_cell_and_the_label_of_a_part_is_a_row():
    cells = [
        YEARS,
        ["Costs:"],
        ["Repairs to hulls, engines and", None],
        ["landing stages", "70", "75", "81"],
        ["Wages", "300", "310", "325"],
    ]
    assert table_in(drawn(rows(100, *cells)))[1:] == [
        ["Costs:", "", "", ""],
        ["Repairs to hulls, engines and landing stages", "70", "75", "81"],
        ["Wages", "300", "310", "325"],
    ]


def test_a_centred_title_or_label_of_a_part_names_no_column_and_a_dash_makes_none():
    page = text(273, 88, "Ferry accounts") + rows(100, YEARS) + text(130, 114, "ASSETS")
    page += rows(128, ["Boats", "70", "75", "81"], ["Land", None, "12", "12"], ["Cash", "5", "6", "7"])
    assert table_in(drawn(page + text(300.5, 142, "-"))) == [
        YEARS,
        ["ASSETS", "", "", ""],
        ["Boats", "70", "75", "81"],
        ["Land", "-", "12", "12"],
        ["Cash", "5", "6", "7"],
    ]


def test_small_years_stay_the_header_over_a_long_label_of_a_part():
    page = "".join(text(286 + 80 * n, 100, year, 6) for n, year in enumerate(YEARS[1:]))
    body = [["Earnings that are free for the costs of the fleet:", "", "", ""], ["Fares", "10", "11", "12"]]
    body.append(["Freight", "20", "21", "22"])
    assert table_in(drawn(page + rows(114, *body, rights=(300, 380, 460)))) == [YEARS, *body]


def test_names_and_values_that_are_wrapped_at_a_number_stay_one_cell():
    cells = [
        ["Outcome", "Treated (n = 37)", "Control (n = 40)"],
        ["Pain", "4.1", "5.2"],
        ["Change", "0.9 (0.1, 2.6)", "1.25 (0.3, 3.1)"],
        ["Sleep", "6.0", "5.5"],
    ]
    source = ", ".join(
        f"[{cell}]" if index else f"[*{cell}*]" for index, row in enumerate(cells) for cell in row
    )
    assert (
        table_in(
            typeset(f"#table(columns: (80pt, 74pt, 74pt), inset: (x: 7pt, y: 6pt), stroke: none, {source})")
        )
        == cells
    )


def test_the_shaded_labels_of_several_tables_are_no_bar_chart():
    cells = [YEARS, ["Fares", "10", "11", "12"], ["Mail", "3", "4", "5"]]
    page = "".join(
        f"0.9 g {box(48, y + 5, right, y + 17)} 0 g " + rows(y, *cells)
        for y, right in ((100, 200), (190, 230), (400, 260))
    )
    assert table_in(drawn(page)) == cells * 3


def test_numbered_clauses_are_no_table():
    clause = "The tenant pays the rent on the first day of each month, into the account that the"
    page = "".join(
        text(50, y, f"2.{n}.") + text(120, y, clause) + text(50, y + 12, "landlord names.")
        for n, y in enumerate((100, 130, 160), 1)
    )
    assert read(drawn(page), "a.pdf").text.split("\n\n") == [
        f"2.{n}. {clause} landlord names." for n in (1, 2, 3)
    ]


def test_a_frame_around_some_columns_does_not_part_them_from_their_labels():
    cells = [YEARS, ["Fares", "10", "11", "12"], ["Freight", "20", "21", "22"], ["Mail", "3", "4", "5"]]
    grid = "".join(rule(x, 104, x, 146) for x in (240, 310, 390, 470))
    grid += "".join(rule(240, y, 470, y) for y in (104, 118, 132, 146))
    assert table_in(drawn(grid + rows(100, *cells))) == cells


def test_merged_and_wrapped_cells_of_a_ruled_table_are_under_their_full_labels():
    source = """#table(columns: (60pt, 90pt, 50pt, 50pt),
        table.cell(rowspan: 2)[Region], table.cell(rowspan: 2)[Port], table.cell(colspan: 2)[Calls], [2022], [2023],
        table.cell(rowspan: 2)[North], [Orvik inner harbour and quay], [41], [44], [Nes], [], [15],
        [South], [Vik], [7], [9])"""
    assert table_in(typeset(source)) == [
        ["Region", "Port", "Calls 2022", "Calls 2023"],
        ["North", "Orvik inner harbour and quay", "41", "44"],
        ["North", "Nes", "", "15"],
        ["South", "Vik", "7", "9"],
    ]


def test_prose_and_a_starred_note_around_a_table_stay_out_of_it():
    lead = "The company carried more passengers in each year than it had done in the year before it."
    cells = [YEARS, ["Fares*", "10", "11", "12"], ["Freight", "20", "21", "22"]]
    page = text(50, 80, lead) + rows(100, *cells) + lines(50, 146, "* Before tax.", "", lead)
    before, _, note, after = read(drawn(page), "a.pdf").text.split("\n\n")
    assert (before, note, after) == (lead, "* Before tax.", lead)


@pytest.mark.parametrize("setting", ["#set page(flipped: true)", "#show: rotate.with(-90deg, reflow: true)"])
def test_a_table_on_its_side_is_read_upright(setting):
    cells = [YEARS, ["Fares", "10", "11", "12"], ["Freight", "20", "21", "22"]]
    source = ", ".join(f"[{cell}]" for row in cells for cell in row)
    assert table_in(typeset(f"{setting}\n#table(columns: 4, inset: 8pt, stroke: none, {source})")) == cells
