"""What a reader says of a cell becomes a typed value only where its quotes bear it out."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdive.core.evidence import Snapshot, Span
from longdive.core.solve.quoted_values import ValueNotFound
from longdive.core.table.cell_units import cell_unit
from longdive.core.table.types import Column, Value
from longdive.core.table.values import NoValue, Said, are_alike, read_value, shown_value

TEXT = """It has more than 500 clients, about 1,200 staff and up to 20 seats, at $10 a month or C$96.

It owes SEK 4,210 million, R$300 and $75.

# Accounts

(in millions, except per share data)

| | 2023 | 2024 |
|---|---|---|
| Net sales | $31,657 | $32,765 |
| Cost of sales | 16,055 | 16,682 |
| Purchases of equipment | (1,373) | (1,577) |
| Gross margin | 15,602 | 16,083 |
| Earnings per share | $7.93 | $8.89 |
| Impairment | — | 14 |
| Notes, 1.95%, due 2030 | 0.3 | 6.25 |
| Depots | 1,355 | 1,950 |

The backlog was $4,120 at the end of the year.

We have 93,516 employees.

# Note 4

| | 2024 |
|---|---|
| Receivables | $858 |

# Umsatz

| in Mio. € | 2024 | 2025 |
|---|---|---|
| Nord | 1.234 | 1.310,5 |

# Trial

| Outcome | Drug (n = 40) | Placebo (n = 412) | p |
|---|---|---|---|
| Relapse | 12/40 (30%) | 97 (23.5%) | <0.001 |
| Response | 62.5% | 41% | .04 |
| Stay (days) | 47.5 ± 38.9 | 26.5 (27.4) | 0·03 |
| Change (kg) | − 1.8 | 2.1±0.4b | ⩾0.05 |

| Score, n (%) | Total | Improved |
|---|---|---|
| Arm A | 48 | (25) 12 |

| Pain (% of peak) | Mean | (SD) |
|---|---|---|
| Arm B | 5.5 | (1.9) |

Twelve patients of group I (120 people) withdrew, and there were no deaths.

Weight fell by 3.2 kg among 12\u2009345 adults on 5 mg/day.

Sales reached €2.4 billion in a tower of 90 m.

Enrolment ran from Jan–Mar 2019, with visits on 5–7 May 2020 and 3/4/2021.

It opened on 9 June, as it did last year.
"""
PAGE = Snapshot(url="https://example.test/page", text=TEXT, published=date(2024, 7, 1))


def read(line, *said, type="number", name="x"):
    spans = []
    for words in line.split("&"):
        start = TEXT.rfind("\n", 0, TEXT.index(words)) + 1
        spans.append(Span(start, TEXT.index("\n", start)))
    return read_value(Column(name=name, type=type), Said(*said), PAGE, spans)


@pytest.mark.parametrize(
    ("line", "said", "value", "unit"),
    [
        ("Net sales", ["32,765", "USD"], 32_765_000_000, "USD"),
        ("Net sales", ["$32,765"], 32_765_000_000, "USD"),
        ("Net sales", ["32765", "$ millions"], 32_765_000_000, "USD"),
        ("Net sales", ["$32,765 million", "USD millions"], 32_765_000_000, "USD"),
        ("Net sales", ["32.765 billion", "US dollars"], 32_765_000_000, "USD"),
        ("Net sales", ["32765000000", "usd"], 32_765_000_000, "USD"),
        ("Purchases", ["(1,577)", "USD"], -1_577_000_000, "USD"),
        ("Purchases", ["-$1,577 million", "USD"], -1_577_000_000, "USD"),
        ("Gross margin", ["16,083", "USD"], 16_083_000_000, "USD"),
        ("Receivables", ["858 million", "USD"], 858_000_000, "USD"),
        ("Earnings", ["8.89", "USD per share"], 8.89, "USD/share"),
        ("Notes", ["0.3", "USD"], 300_000, "USD"),
        ("It owes", ["SEK 4,210 million"], 4_210_000_000, "SEK"),
        ("It owes", ["300", "R$"], 300, "BRL"),
        ("Impairment", ["0", "USD"], 0, "USD"),
        ("Depots", ["1,355 unscaled", "depots"], 1355, "depots"),
        ("Depots", ["2024", "year"], 2024, ""),
        ("We have", ["93,516", "Employees"], 93516, "employees"),
        ("Nord", ["1.234", "€"], 1_234_000_000, "EUR"),
        ("Nord", ["1.310,5", "Mio. EUR"], 1_310_500_000, "EUR"),
        ("Nord", ["1,310.5 million", "EUR"], 1_310_500_000, "EUR"),
        ("Relapse", ["12", "patients"], 12, "patients"),
        ("Relapse", ["n = 412", "patients"], 412, "patients"),
        ("Relapse", ["12/40 (30%)", "percent"], 30, "%"),
        ("Relapse", ["97 (23.5%)", "patients"], 97, "patients"),
        ("Relapse", ["<0.001"], "<0.001", ""),
        ("Relapse", ["0.001"], "<0.001", ""),
        ("Response", ["62.5"], 62.5, "%"),
        ("Response", ["0.04"], 0.04, ""),
        ("Stay", ["47.5 ± 38.9", "days"], 47.5, "days"),
        ("Stay", ["38.9", "day"], 38.9, "days"),
        ("Stay", ["(27.4)", "days"], 27.4, "days"),
        ("Stay", ["0·03"], 0.03, ""),
        ("Change", ["-1.8", "kilograms"], -1.8, "kg"),
        ("Change", ["0.4", "kg"], 0.4, "kg"),
        ("Change", [">=0.05"], "≥0.05", ""),
        ("Arm B", ["1.9"], 1.9, ""),
        ("Twelve", ["12", "patients"], 12, "patients"),
        ("Twelve", ["twelve"], 12, ""),
        ("Twelve", ["no deaths"], 0, ""),
        ("Twelve", ["None", "deaths"], 0, "deaths"),
        ("Weight fell", ["12,345", "adults"], 12345, "adults"),
        ("Weight fell", ["5", "mg"], 5, "mg/day"),
        ("It has", ["500", "clients"], ">500", "clients"),
        ("It has", ["20", "seats"], 20, "seats"),
        ("It has", ["$10", "USD per seat per month"], 10, "USD/seat/month"),
        ("It has", ["$10", "USD"], 10, "USD/month"),
        ("It has", ["96", "CAD"], 96, "CAD"),
        ("Sales reached", ["2.4", "EUR"], 2_400_000_000, "EUR"),
        ("Sales reached", ["90", "metres"], 90, "m"),
        ("Purchases", ["1,577 million", "USD", "abs(-1,577)"], 1_577_000_000, "USD"),
        ("Purchases", ["1577", "USD", "-(-1577)"], 1_577_000_000, "USD"),
        ("Purchases", ["1577000000", "USD", "1577 * 1000000"], 1_577_000_000, "USD"),
        ("Purchases", ["$1,577 million", "USD", "-(-$1,577 million)"], 1_577_000_000, "USD"),
        ("Net sales&Cost", ["16.1 billion", "USD", "32,765 − 16,682"], 16_100_000_000, "USD"),
        ("Net sales&Gross", ["49.1%", "%", "16083 / 32765 * 100 = 49.09"], 49.1, "%"),
        ("Nord", ["76,5", "EUR", "1.310,5 - 1.234"], 76_500_000, "EUR"),
        ("Response", ["25", "patients", "40 * 62.5 / 100"], 25, "patients"),
        ("Response", ["25", "", "62.5% of 40 patients"], 25, ""),
        ("Response", ["15", "patients", "40 x (1 - 0.625)"], 15, "patients"),
        ("Response", ["21.5", "pp", "62.5% - 41%"], 21.5, "percentage points"),
        ("Arm A", ["12", "", "48 * 25 / 100"], 12, ""),
        ("Arm A", ["36", "patients", "48 - 12"], 36, "patients"),
        ("Relapse", ["452", "patients", "40 + 412"], 452, "patients"),
        ("Relapse", ["12", "patients", "as printed in table 2"], 12, "patients"),
        ("Weight fell", ["-3.2", "kg", "-3.2"], -3.2, "kg"),
        ("It has", ["120", "USD/year", "$10 * 12"], 120, "USD/year"),
    ],
)
def test_a_number_is_taken_in_any_form_that_its_quote_bears_out(line, said, value, unit):
    found = read(line, *said)

    assert (found.value, type(found.value), found.unit) == (value, type(value), unit)


@pytest.mark.parametrize(
    ("line", "said", "message"),
    [
        ("Net sales", ["32,756", "USD"], "32,765 million"),
        ("Net sales", ["32.8 billion", "USD"], "32,765 million"),
        ("Net sales", ["32,765", "USD thousands"], "32,765 million"),
        ("Net sales", ["32,765 million", "USD billions"], "different scales"),
        ("Net sales", ["32,765", "EUR"], "currency"),
        ("Net sales", ["$32,765", "EUR"], "different units"),
        ("Cost", ["16,682", "SEK"], "currency"),
        ("Purchases", ["1,577", "USD"], "`working`"),
        ("Receivables", ["858", "USD"], "per share data). Write “858 unscaled” or “858 million”"),
        ("Twelve", ["-120", "people"], "120"),
        ("Depots", ["1,355", "depots"], "not certain"),
        ("Notes", ["6.25", "USD"], "not certain"),
        ("It owes", ["4,210 million", "USD"], "currency"),
        ("It owes", ["300", "USD"], "currency"),
        ("Weight fell", ["345", "adults"], "12345"),
        ("The backlog", ["$4,120", "USD"], "not certain"),
        ("Relapse", ["30", "patients"], "30%"),
        ("Relapse", ["12/40 (30%)", "patients"], "one figure"),
        ("Relapse", [">0.001"], "< 0.001"),
        ("Relapse", ["0"], "holds"),
        ("Stay", ["-27.4"], "27.4"),
        ("Stay", ["26.5-47.5"], "one figure"),
        ("Change", ["-1.8", "lb"], "unit"),
        ("Change", ["1.8", "kg"], "-1.8"),
        ("Weight fell", ["5", "mg/week"], "5 mg/day"),
        ("It has", ["96", "USD"], "currency"),
        ("It has", ["10", "USD/year"], "a month"),
        ("Response", ["26", "patients", "40 * 62.5 / 100"], "gives 25"),
        ("Response", ["169", "patients", "412 * 41 / 100"], "from 167 to 170"),
        ("Response", ["16", "patients", "40 * 41 / 100"], "no whole number"),
        ("Response", ["30", "patients", "48 * 62.5 / 100"], "uses 48"),
        ("Response", ["15", "patients", "24 * 62.5 / 100"], "total"),
        ("Response", ["52", "patients", "40 + 12"], "uses 12"),
        ("Response", ["24", "patients", "2 * 12"], "no figure of the quotes"),
        ("Response", ["7", "", "40 ** 412 ** 412"], "too large"),
        ("Response", ["7", "", "40 / (40 - 40)"], "zero"),
        ("Response", ["7", "", "size * 40"], "no figure"),
        ("Net sales&Cost", ["16,083 thousand", "USD", "32765 - 16682"], "16,083,000,000"),
        ("Net sales&Cost", ["16,083 million", "EUR", "32765 - 16682"], "currency"),
        ("Net sales&Gross", ["50", "%", "16083 / 32765 * 100"], "49.08"),
    ],
)
def test_any_other_number_is_refused_with_what_to_mend(line, said, message):
    with pytest.raises(ValueNotFound) as refusal:
        read(line, *said)

    assert message in str(refusal.value)
    assert not isinstance(refusal.value, NoValue)


def test_the_first_of_two_figures_is_not_taken_for_a_column_about_the_second():
    with pytest.raises(ValueNotFound, match="one figure"):
        read("Stay", "47.5 ± 38.9", name="stay_sd")


def test_a_number_keeps_its_place_its_hedge_and_its_working():
    outflow = read("Purchases", "1,577", "USD", "abs(-1,577)")

    assert read("Net sales", "32,765").place == "Net sales · 2024"
    assert read("It has", "1,200").remark == "“about 1,200”"
    assert (outflow.value, outflow.working) == (1_577_000_000, "")
    assert outflow.place.endswith("printed as -1,577 million")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    *[st.lists(st.sampled_from([*"()-+*/%$<=., e^", "40", "62.5", "0", "9" * 40, "max"])).map("".join)] * 3
)
def test_whatever_is_said_gives_a_value_or_a_refusal(value, unit, working):
    for kind in ("number", "date"):
        try:
            assert read("Response", value, unit, working, type=kind).value is not None
        except ValueNotFound as refusal:
            assert str(refusal)


@pytest.mark.parametrize(
    ("line", "said", "value", "remark"),
    [
        ("Enrolment", "2019-01", "2019-01", ""),
        ("Enrolment", "March 2019", "2019-03", ""),
        ("Enrolment", "2020-05-05", "2020-05-05", ""),
        ("Enrolment", "2020", "2020", ""),
        ("Enrolment", "2021-04-03", "2021-04-03", "“3/4/2021” may have its day or its month first."),
        ("Net sales", "FY2023", "2023", ""),
        ("It opened", "2024-06-09", "2024-06-09", "The year is that of the source itself."),
        ("It opened", "2024-07", "2024-07", "It is the date of the source itself."),
    ],
)
def test_a_date_is_in_its_quotes_or_is_that_of_its_source(line, said, value, remark):
    found = read(line, said, type="date")

    assert (found.value, found.remark) == (value, remark)


@pytest.mark.parametrize(
    "said",
    ["2019-03-01", "2019-02", "2020-05-06", "2020-02-30", "2020-13", "2018", "2019 to 2020", "3/4/2021"],
)
def test_a_date_that_is_implied_invented_or_unclear_is_refused(said):
    with pytest.raises(ValueNotFound, match="date"):
        read("Enrolment", said, type="date")


def test_words_become_a_boolean_a_choice_or_one_line():
    assert read("It has", "Yes, with a plugin", type="boolean")[::4] == (True, "Yes, with a plugin")
    assert read("It has", "Nein.", type="boolean").value is False
    assert read("It has", "Open Source", type="choice(open-source,closed)").value == "open-source"
    assert read("It has", "unclear", type="choice(low,high,Unclear)").value == "Unclear"
    assert read("It has", "a\n b\x1b", type="text").value == "a b"
    assert read("Twelve", "None", type="text").value == "None"
    assert len(read("It has", "word " * 500, type="text").value) <= 1000
    for kind, message in (("boolean", "yes or no"), ("choice(a,b)", "a, b")):
        with pytest.raises(ValueNotFound, match=message):
            read("It has", "partly", type=kind)


@pytest.mark.parametrize("kind", ["text", "number", "date", "boolean", "choice(a,b)"])
def test_saying_that_there_is_no_value_is_none(kind):
    for said in [
        "",
        "N/A",
        "Not reported.",
        "not stated in the text",
        "—",
        "None",
        "No data",
        "keine Angabe",
    ]:
        with pytest.raises(NoValue):
            read("It has", said, type=kind)


@pytest.mark.parametrize(
    ("spellings", "name", "scale"),
    [
        (["$m", "USD (millions)", "in millions of US dollars", "US$ mn"], "USD", 1e6),
        (["£'000", "GBP thousands"], "GBP", 1e3),
        (["mg/dl", "mg / dL", "milligrams per deciliter"], "mg/dL", 1),
        (["$/mo", "dollars a month", "USD per month"], "USD/month", 1),
        (["kg/m2", "kg/m^2", "kg/m²"], "kg/m²", 1),
        (["per cent", "Percentage", "%"], "%", 1),
        (["mmol/l"], "mmol/L", 1),
        (["deaths per 100,000"], "deaths per 100,000", 1),
        (["parts per million", "ppm"], "ppm", 1),
        (["cases per million"], "cases per million", 1),
        (["亿元"], "CNY", 1e8),
        (["million"], "", 1e6),
    ],
)
def test_a_unit_has_one_spelling_and_no_scale(spellings, name, scale):
    assert {cell_unit(spelling) for spelling in spellings} == {(name, scale)}


@pytest.mark.parametrize(
    ("kind", "one", "other", "alike"),
    [
        ("number", (32_800_000_000, "USD"), (32_765_000_000, "USD"), True),
        ("number", (32_700_000_000, "USD"), (32_765_000_000, "USD"), False),
        ("number", (1_000_000_000, "USD"), (1_400_000_000, "USD"), False),
        ("number", (5, "USD"), (5, "EUR"), False),
        ("number", (10, "USD"), (9.6, "USD"), False),
        ("number", (40, "patients"), (41, "patients"), False),
        ("number", (40, "patients"), (40, "participants"), True),
        ("number", (40, "patients"), (40, "%"), False),
        ("number", (1200, "staff"), (1249, "staff"), False),
        ("number", (1200, "staff", "“about 1,200”"), (1249, "staff"), True),
        ("number", (7.5, "%"), (7.46, ""), True),
        ("number", (10, "km"), (6.2, "mi"), True),
        ("number", (10, "km"), (10, "mi"), False),
        ("number", (37, "°C"), (98.6, "°F"), True),
        ("number", (10, "USD/seat/month"), (120, "USD/user/year"), True),
        ("number", (10, "USD/seat/month"), (10, "USD/seat/year"), False),
        ("number", ("<0.001", ""), (0.0004, ""), True),
        ("number", ("<0.001", ""), (0.001, ""), False),
        ("date", ("2024", ""), ("2024-03", ""), True),
        ("date", ("2024-04", ""), ("2024-03-05", ""), False),
        ("text", ("Apache  2.0.", ""), ("apache 2.0", ""), True),
        ("text", ("C", ""), ("C++", ""), False),
        ("boolean", (True, ""), (False, ""), False),
    ],
)
def test_values_are_alike_only_if_they_say_the_same(kind, one, other, alike):
    column = Column(name="x", type=kind)
    one, other = (Value(**dict(zip(["value", "unit", "remark"], v, strict=False))) for v in (one, other))

    assert are_alike(column, one, other) == are_alike(column, other, one) == alike


@pytest.mark.parametrize(
    ("value", "unit", "language", "shown"),
    [
        (32_765_000_000, "USD", "en", "32,765 million USD"),
        (-32_800_000_000, "USD", "en", "-32.8 billion USD"),
        (1_234_567, "people", "en", "1,234,567 people"),
        (1_310_500_000, "EUR", "de", "1.310,5 Mio. EUR"),
        (32_765_000_000, "USD", "zh", "327.65亿 USD"),
        (0.1 + 0.2, "%", "en", "0.3%"),
        (0.00001, "", "en", "0.00001"),
        (">10000", "stars", "en", ">10,000 stars"),
        (2024, "", "en", "2024"),
        (31_452_104, "", "en", "31452104"),
        (True, "", "fr", "oui"),
        (None, "USD", "en", ""),
    ],
)
def test_a_value_is_shown_with_no_digit_lost(value, unit, language, shown):
    assert shown_value(Value(value=value, unit=unit), language) == shown


def alone(value, text):
    page = Snapshot(url="file:///limits.md", text=text)
    return read_value(Column(name="most", type="number"), Said(value), page, [Span(0, len(text))]).value


@pytest.mark.parametrize(
    ("printed", "value", "shown"),
    [
        ("1E+308", 1e308, "1e+308"),
        ("1E+37", 1e37, "1e+37"),
        ("4e-120", 4e-120, "4e-120"),
        ("+9223372036854775807", 2**63 - 1, "9223372036854775807"),
        ("-9,223,372,036,854,775,807", 1 - 2**63, "-9223372036854775807"),
    ],
)
def test_a_vast_or_tiny_number_keeps_every_digit(printed, value, shown):
    found = alone(printed, f"Its limit is {printed} in all.")

    assert (found, shown_value(Value(value=found))) == (value, shown)


@pytest.mark.parametrize(
    ("said", "printed"),
    [
        ("9223372036854775806", "9223372036854775807"),
        ("0x7FFF", "0x7FFF"),
        ("1e999", "1e999"),
        ("9e308", "9e308"),
    ],
)
def test_a_number_that_code_would_change_is_refused(said, printed):
    with pytest.raises(ValueNotFound):
        alone(said, f"Its limit is {printed} in all.")
