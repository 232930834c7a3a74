"""A calculation's input is the figure that its quote prints, with its sign, scale and unit."""

import pytest

from longdive.core.evidence import Snapshot, Span
from longdive.core.solve.quoted_values import ValueNotFound, find_value

ACCOUNTS = """# Cash flows

(in millions, except per share data)

| | 2016 | 2017 |
|---|---|---|
| Purchases of equipment | (6,737) | (10,058) |
| Net sales | $135,987 | $177,866.4 |
| Earnings per share | $4.90 | $(0.52) |
| Margin | 3.1% | (2.3)% |
| Depots | 1,355 | 1,950 |

# Fleet

| ($ million) | Ferries | Load (tonnes) |
|---|---|---|
| Orvik | 412 | 75 |

# Umsatz

| in Mio. € | 2024 | 2025 |
|---|---|---|
| Nord | 1.234 | 1.310,5 |

# Notes

The dose was 5 mg on 3 March 2021, for 1.2 million people, and the balance fell to –$40.

A 2D scan at 37 °C allows 8 mg a day.
"""
PAGE = Snapshot(url="https://example.test/accounts", text=ACCOUNTS)


def find(value, line):
    start = ACCOUNTS.rfind("\n", 0, ACCOUNTS.index(line)) + 1
    return find_value(value, PAGE, Span(start, ACCOUNTS.index("\n", start)))


@pytest.mark.parametrize(
    ("value", "line", "number"),
    [
        ("(10,058) million", "Purchases", -10_058_000_000),
        ("$(10,058) million", "Purchases", -10_058_000_000),
        ("-$10.058 billion", "Purchases", -10_058_000_000),
        ("-10058000000", "Purchases", -10_058_000_000),
        ("$177,866.4 million", "Net sales", 177_866_400_000),
        ("$4.90", "Earnings", 4.9),
        ("$(0.52)", "Earnings", -0.52),
        ("3.1%", "Margin", 3.1),
        ("(2.3)%", "Margin", -2.3),
        ("1,355 unscaled", "Depots", 1355),
        ("$412 million", "Orvik", 412_000_000),
        ("1.234 Mio. €", "Nord", 1_234_000_000),
        ("1310.5 million", "Nord", 1_310_500_000),
        ("5 mg", "dose", 5),
        ("1,200,000", "dose", 1_200_000),
        ("8 mg", "scan", 8),
        ("8 mg/day", "scan", 8),
        ("$4.90 per share", "Earnings", 4.9),
        ("2021", "dose", 2021),
        ("-40 dollars", "dose", -40),
    ],
)
def test_a_true_value_becomes_a_number_in_ones(value, line, number):
    assert find(value, line).number == number


@pytest.mark.parametrize(
    ("value", "line", "holds"),
    [
        ("(1058) million", "Purchases", "holds -6,737 million; -10,058 million."),
        ("(10,085) million", "Purchases", "-10,058 million"),
        ("-10.1 billion", "Purchases", "-10,058 million"),
        ("10,058 million", "Purchases", "gives it as -10,058 million"),
        ("(10,058)", "Purchases", "gives it as -10,058 million"),
        ("(10,058) thousand", "Purchases", "gives it as -10,058 million"),
        ("135,987 million", "Purchases", "-10,058 million"),
        ("2017", "Purchases", "-10,058 million"),
        ("€135,987 million", "Net sales", "$135,987 million"),
        ("0.031", "Margin", "3.1%"),
        ("412", "Orvik", "412 million"),
        ("5 g", "dose", "5 mg"),
        ("8 mg a week", "scan", "8 mg a day"),
        ("37 K", "scan", "37 °C"),
        ("2", "scan", "37 °C"),
        ("5 kg", "dose", "5 mg"),
        ("3", "dose", "5 mg"),
        ("1.2", "dose", "1.2 million"),
        ("$40", "dose", "-40"),
        ("5 mg or 1.2 million", "dose", "one figure"),
        ("unknown", "dose", "one figure"),
        ("7", "Cash flows", "no figure"),
    ],
)
def test_any_other_is_refused_with_what_the_quote_holds(value, line, holds):
    with pytest.raises(ValueNotFound) as refusal:
        find(value, line)
    assert holds in str(refusal.value)


def test_a_value_from_a_table_names_its_row_and_column():
    found = find("(6,737) million", "Purchases")

    assert (found.cell, found.scale) == ("Purchases of equipment · 2016", 1e6)
