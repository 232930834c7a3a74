"""Calculated columns."""

import pytest

from longdive.core.errors import UsageError
from longdive.core.table.formulas import check_formulas, with_calculated
from longdive.core.table.types import Cell, Column


def found(value, unit="", **more):
    return Cell(**{"value": value, "unit": unit, "status": "found", "verdict": "supported", **more})


def calculated(formula, unit="", **cells):
    columns = [Column(name=name, type="number") for name in cells]
    columns.append(Column(name="result", type="number", formula=formula, unit=unit))
    check_formulas(columns)
    return with_calculated(columns, cells)["result"]


def test_a_calculated_cell_shows_its_figures_and_cites_its_inputs():
    profit = found(-5_349_000_000, "USD", evidence=["E1"], date="2018")
    revenue = found(32_765_000_000, "USD", evidence=["E2", "E1"], date="2018")

    cell = calculated("round([profit] / Revenue * 100, 1)", "percent", profit=profit, revenue=revenue)

    assert (cell.value, cell.unit, cell.status, cell.verdict) == (-16.3, "%", "computed", "computed")
    assert (cell.evidence, cell.date, cell.remark) == (["E1", "E2"], "2018", "")
    assert "5,349" in cell.working
    assert "32,765" in cell.working


@pytest.mark.parametrize(
    ("flow", "is_remarked"), [("FY2023", False), ("2023", False), ("FY2022", True), ("Q1 2023", True)]
)
def test_a_years_flow_goes_with_a_balance_in_that_year(flow, is_remarked):
    cell = calculated("a / b", a=found(9, date=flow), b=found(3, date="2023-06-30"))

    assert ("different dates" in cell.remark) == is_remarked


def test_a_partly_supported_input_marks_what_is_calculated_from_it():
    cell = calculated("a * b", a=found(9), b=found(3, verdict="partial"))

    assert (cell.value, cell.verdict, cell.reason) == (27, "partial", "“b” is only partly supported.")


def test_a_formula_may_use_later_calculated_columns_and_given_ones():
    columns = [
        Column(name="each", type="number", formula="[Cost [net]] / seats bought"),
        Column(name="Cost [net]", type="number", formula="[price] * 12"),
        Column(name="price", type="number"),
        Column(name="seats bought", given=True),
    ]
    cells = {c.name: Cell() for c in columns} | {
        "price": found(5),
        "seats bought": found(4, verdict="unchecked"),
    }

    filled = with_calculated(columns, cells)

    assert list(filled) == [column.name for column in columns]
    assert (filled["each"].value, filled["each"].verdict) == (15, "unchecked")


@pytest.mark.parametrize(
    ("formula", "unit", "a", "b", "expected"),
    [
        ("a - b", "", (100.1, "kg"), (100, "kg"), (0.1, "kg")),
        ("a + b", "", (2, "km"), (500, "m"), (2.5, "km")),
        ("a + b", "m", (2, "km"), (500, "m"), (2500, "m")),
        ("100 * a / b", "%", (500, "m"), (2, "km"), (25, "%")),
        ("100 * a / b", "%", (1, "m"), (200, "cm"), (50, "%")),
        ("a / b^2", "kg/m2", (80, "kg"), (200, "cm"), (20, "kg/m²")),
        ("a / (b / 100) ** 2", "kg/m2", (80, "kg"), (200, "cm"), (20, "kg/m²")),
        ("a * 12 - b", "USD/year", (10, "USD/month"), (100, "USD/year"), (20, "USD/year")),
        ("a * 12 + b", "USD", (10, "USD/month"), (100, "USD"), (220, "USD")),
        ("a * b", "USD", (10, "USD/month"), (2, "years"), (240, "USD")),
        ("a * b / 100", "USD", (7.5, "%"), (200, "USD"), (15, "USD")),
        ("a - b", "USD", (9, "EUR"), (4, "EUR"), (5, "EUR")),
        ("a - b", "USD millions", (9e6, "USD"), (4e6, "USD"), (5_000_000, "USD")),
        ("(a - b) / 1e6", "USD millions", (9e6, "USD"), (4e6, "USD"), (5_000_000, "USD")),
        ("max(a, b)", "", (1, "GB"), (1500, "MB"), (1.5, "GB")),
        ("round(a / b)", "", (5, ""), (2, ""), (3, "")),
        ("sqrt(abs(a)) + ln(exp(b))", "", (-9, ""), (2, ""), (5, "")),
    ],
)
def test_units_are_converted_once(formula, unit, a, b, expected):
    cell = calculated(formula, unit, a=found(*a), b=found(*b))

    assert (cell.value, cell.unit) == expected


@pytest.mark.parametrize(
    ("formula", "b", "status", "reason"),
    [
        ("a / b", found(0, "USD"), "not_read", "divides by zero"),
        ("a / b", found(3, "SEK"), "not_read", "USD and SEK"),
        ("a + b", found(3, "kg"), "not_read", "USD and kg"),
        ("a + b", found(3, "patients"), "not_read", "USD and patients"),
        ("a ** b ** b ** b", found(99), "not_read", "too large"),
        ("a * ln(b)", found(-1), "not_read", "logarithm"),
        ("a * b", Cell(status="not_reported"), "not_reported", "“b” is not reported"),
        ("a * b", Cell(), "not_read", "“b” has no value"),
        ("a * b", Cell(status="conflict"), "not_read", "“b” differs"),
        ("a * b", found(3, verdict="unsupported"), "not_read", "“b” is not supported"),
        ("a * b", found("<0.001"), "not_read", "“b” is no exact number"),
    ],
)
def test_a_cell_that_cannot_be_calculated_says_why(formula, b, status, reason):
    cell = calculated(formula, a=found(9, "USD"), b=b)

    assert (cell.value, cell.status) == (None, status)
    assert reason in cell.reason


def test_inputs_of_different_dates_or_things_are_remarked_on():
    cell = calculated("a + b", a=found(9, "deaths", date="2023"), b=found(3, "injuries", date="2024"))

    assert (cell.value, cell.date) == (12, "")
    assert "a (2023), b (2024)" in cell.remark
    assert "a (deaths), b (injuries)" in cell.remark


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("[a] +", "no arithmetic"),
        ("[a].real", "no arithmetic"),
        ("open([a])", "no arithmetic"),
        ("min([a])", "no arithmetic"),
        ("[a] % 2", "no arithmetic"),
        ("[c] * 2", "No column is named “c”"),
        ("[name] * 2", "does not hold numbers"),
        ("[other] * 2", "depends on itself"),
        ("1 + 1", "no column"),
        ("(" * 5000, "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_is_refused_and_breaks_no_table(formula, message):
    columns = [
        Column(name="a", type="number"),
        Column(name="name"),
        Column(name="result", formula=formula),
        Column(name="other", formula="[result] + 1"),
    ]

    with pytest.raises(UsageError, match=message):
        check_formulas(columns)
    assert message in with_calculated(columns, {"a": found(1)})["result"].reason
