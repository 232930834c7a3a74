"""A quote from a table, as words and as cells."""

import pytest

from longdive.core.evidence import Snapshot
from longdive.core.table.plan import CONDITION
from longdive.core.table.types import Cell, Column
from longdive.core.text.quoted_rows import quote_parts, readable_quote
from longdive.core.text.table_headers import table_header
from tests.support.stored_sources import span_of
from tests.support.stored_tables import StoredTable

RESULTS = Snapshot(
    url="file:///results.md",
    text="All went well.\n\nResults (in millions):\n\n| Item | FY24 | FY23 | 2022 |\n| --- | --- | --- | --- |\n"
    "| Revenue | 5,200 | 4,900 |\n| Costs \\| net |  | 3,100 | 2,950 |\n\nIt ends here.",
)


@pytest.mark.parametrize(
    ("first", "last", "said"),
    [
        ("| Revenue", "4,900 |", "Revenue: FY24 5,200; FY23 4,900 (in millions)"),
        ("| Costs", "2,950 |", "Costs | net: FY23 3,100; 2022 = 2,950 (in millions)"),
        ("| 3,100", "3,100", "Costs | net: FY23 3,100 (in millions)"),
        (
            "| 4,900",
            "2,950 |",
            "Revenue: FY23 4,900 · Costs | net: FY23 3,100; 2022 = 2,950 (in millions)",
        ),
        ("Results", "4,900 |", "Results (in millions): Revenue: FY24 5,200; FY23 4,900"),
        ("| Costs", "here.", "Costs | net: FY23 3,100; 2022 = 2,950 It ends here. (in millions)"),
        ("All went", "well.", "All went well."),
    ],
)
def test_each_figure_stands_beside_the_name_of_its_column(first, last, said):
    span = span_of(RESULTS, first, last)
    assert readable_quote(span.cut(RESULTS.text), table_header(RESULTS, span)) == said


def test_rows_with_no_header_lose_their_pipes_and_code_keeps_its_own():
    assert readable_quote("| Orvik | 412 | 388 |") == "Orvik: 412; 388"
    assert quote_parts("```\n| not | a row |\n```").blocks == ["```\n| not | a row |\n```"]


def test_a_row_that_is_left_out_is_listed_with_a_readable_quote(store):
    run = StoredTable(store, "rows", [Column(name="size")], ["Alpha", "Mice"], condition="It is large")
    run.fill("Alpha", {"size": Cell(status="not_reported"), CONDITION: run.found("Alpha", True)})
    run.fill("Mice", {CONDITION: run.found("Mice", False, "| All | 12 |")})
    assert "“All: Randomised 12”" in run.publish().markdown
