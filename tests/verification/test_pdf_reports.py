"""The footnotes and references of a report that comes as a PDF."""

import pytest

from tests.support.charts import pdf_of
from tests.verification.test_check import FIRST, SECOND, citations

A, B = "https://a.test/one", "https://b.test/two"
PROSE = "The committee met again in the spring and went through the figures line by line."
BOTH = [(FIRST, [A]), (SECOND, [B])]


def line(y, text, x=50, size=12):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def marked(y, text, mark):
    return f"BT /F 12 Tf 50 {y} Td ({text}) Tj /F 7 Tf 5 Ts ({mark}) Tj 0 Ts ET\n"


def body(first, second):
    prose = "".join(line(y, PROSE) for y in (660, 630, 600))
    return marked(720, FIRST, first) + marked(690, SECOND, second) + prose


def note(y, number, text, *, raised=False):
    mark = line(y + 4, number, size=6) if raised else line(y, number, size=10)
    return mark + line(y, text, x=68, size=10)


def cited(*pages):
    return [claim for claim in citations(pdf_of(*pages), "r.pdf") if claim != (PROSE, [])]


@pytest.mark.parametrize("raised", [True, False])
@pytest.mark.parametrize(("first", "second"), [("1", "2"), ("iv", "v")])
@pytest.mark.parametrize("at_the_end", [True, False])
def test_each_sentence_cites_the_address_in_its_note(raised, first, second, at_the_end):
    notes = note(130, first, f"Alder, Sales, {A}", raised=raised)
    notes += note(118, second, f"Birch, Prices, {B}", raised=raised)
    pages = [body(first, second), notes] if at_the_end else [body(first, second) + notes]
    assert cited(*pages) == BOTH


def test_notes_may_be_numbered_anew_on_each_page():
    pages = [marked(720, text, "1") + line(690, PROSE) + note(130, "1", f"See {url}") for text, [url] in BOTH]
    assert cited(*pages) == BOTH


def test_a_numbered_row_of_a_table_is_no_note():
    rows = "".join(
        note(y, number, port) + line(y, "480", x=300, size=10)
        for y, number, port in [(560, "1", "Northfield"), (546, "2", "Southmere")]
    )
    found = cited(body("1", "2") + rows + note(130, "1", A) + note(118, "2", B))
    assert found[:2] == BOTH and any("Southmere" in text for text, _ in found[2:])


@pytest.mark.parametrize(
    ("start", "rest"),
    [
        ("https://a.test/household-survey-of-the-owners-of-heat-pumps-in-", "norway-2025.html"),
        ("https://a.test/household/survey/of/the/owners/of/heat/pumps/re", "sults/2025"),
        ("https://a.test/household_survey_of_the_owners_of_heat_pumps_in_nor", "way"),
        (f"https://a.test/{'a1B2c3D4e5' * 6}", "f6G7h8"),
    ],
)
def test_an_address_that_a_line_broke_is_whole(start, rest):
    page = line(720, "Sales rose in 2020 [1]. Prices fell [2].") + line(680, "References")
    page += line(660, "1. Alder, Sales.") + line(646, start, x=64) + line(632, rest, x=64)
    assert cited(page + line(618, f"2. Birch, Prices. {B}")) == [(FIRST, [start + rest]), (SECOND, [B])]


def test_an_entry_keeps_the_address_that_hangs_under_it():
    page = line(720, "Sales rose in 2020 (Alder, 2021). Prices fell (Birch, 2022).") + line(680, "References")
    page += line(660, "Alder, A. (2021). Sales.") + line(646, A, x=74)
    page += line(632, "Ash, C. (2019). A book.") + line(618, "Birch, B. (2022). Prices.")
    assert cited(page + line(604, f"Retrieved May 3, 2025, from {B}", x=74)) == BOTH


def test_a_notes_address_may_begin_beside_its_title_and_run_over_three_lines():
    parts = [
        "https://a.test/households-",
        "and_the_heat_pumps_that_they_own_" * 2 + "in_the_north_of_Nor",
        "way_2025",
    ]
    notes = note(142, "1", f"Alder, Sales, {parts[0]}") + line(130, parts[1], x=68, size=10)
    notes += line(118, parts[2], x=68, size=10) + note(106, "2", B)
    assert cited(body("1", "2") + notes) == [(FIRST, ["".join(parts)]), (SECOND, [B])]


def test_a_raised_number_cites_its_entry_in_the_list():
    references = line(560, "References") + line(540, f"1. Alder, Sales. {A}") + line(526, f"2. Birch. {B}")
    assert cited(body("1", "2") + references) == BOTH


def test_a_long_number_may_touch_its_note():
    notes = line(130, f"100Alder, Sales, {A}", size=10) + line(118, f"101{B}", size=10)
    assert cited(body("100", "101") + notes) == BOTH
