"""A row whose columns name no period is quoted with the one that the rows around it give."""

import pytest

from longdive.core.evidence import Snapshot, Span
from longdive.core.text.table_headers import head_of

ROW = "| Sold | 6 | 2 |"


def period_of(*rows, header="|  | Boats | Vans |"):
    text = "\n".join(
        [header, "| --- | --- | --- |", *(r if r == ROW or "|" in r else f"| {r} | 1 | 1 |" for r in rows)]
    )
    start = text.index(ROW)
    return head_of(Snapshot(id="s", url="file:///a.md", text=text), Span(start, start + len(ROW))).scale_line


@pytest.mark.parametrize("day", ["June 30, {}", "30 June {}", "30.06.{}", "30. Juni {}"])
def test_a_change_stands_between_two_balances(day):
    first, second, third = (f"Fleet at {day.format(year)}" for year in (2021, 2022, 2023))
    assert period_of(first, "Bought", second, ROW, "Lost", third) == f"({second} → {third})"


def test_a_row_has_the_year_of_its_part():
    assert period_of("| 2023 |  |  |", "Bought", "| Fiscal 2022: |  |  |", "Bought", ROW) == "(Fiscal 2022)"


def test_no_period_is_made_up():
    assert period_of("Fleet at June 30, 2022", ROW) == ""
    assert period_of("Loan due 2025", ROW, "Loan due 2030") == ""
    assert period_of("| 2018 refit programme |  |  |", ROW) == ""
    assert period_of("Fleet at May 1, 2021", ROW, "Fleet at May 1, 2022", header="|  | 2022 | 2023 |") == ""
