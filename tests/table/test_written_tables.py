"""The tables that a model wrote in a report, as they reach a spreadsheet."""

import csv
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from io import BytesIO, StringIO

import openpyxl
import pytest

from longdive.client.exports.sheets.csv_file import tables_csv
from longdive.client.exports.sheets.workbook import tables_xlsx
from longdive.client.exports.sheets.written_tables import written_grids
from longdive.core.report.types import Claim, Evidence, Report, Source


def report(text, language="en", claims=()):
    return Report(
        title="Firms",
        language=language,
        markdown=text,
        labelled=text,
        sources=[Source(n=n, url=f"https://a.test/{n}", title=f"Filing {n}") for n in (1, 2)],
        evidence=[
            Evidence(id=f"E{n}", source=n, quote=f"Quote {n}", snapshot_id="s", start=0, end=1, page=n)
            for n in (1, 2)
        ],
        claims=[
            Claim(text=said, start=(at := text.index(said)), end=at + len(said), **more)
            for said, more in claims
        ],
    )


def column(*cells, header="Figure", language="en", caption=""):
    rows = "".join(f"| Firm | {cell} |\n" for cell in cells)
    [grid] = written_grids(report(f"{caption}\n\n| Name | {header} |\n|---|---|\n{rows}", language))
    return [row[1] for row in grid.rows]


def lines(made):
    return list(csv.reader(StringIO(tables_csv(written_grids(made), made.language).decode("utf-8-sig"))))


def book(made):
    data = tables_xlsx(made, written_grids(made), "Why?", datetime.now(UTC), print, unfinished=False)
    return openpyxl.load_workbook(BytesIO(data))


@pytest.mark.parametrize(
    ("language", "text", "number", "unit"),
    [
        ("en", "$1,234.5 million [E1]", "1234500000", "$"),
        ("en", "(10,058)", "-10058", ""),
        ("en", "$(1.2) billion", "-1200000000", "$"),
        ("en", "(3.1)%", "-3.1", "%"),
        ("en", "**7.5%**", "7.5", "%"),
        ("en", "−0.25", "-0.25", ""),
        ("en", "-$5m", "-5000000", "$"),
        ("en", "+12 kWh", "12", "kWh"),
        ("en", "EUR 4.1bn", "4100000000", "EUR"),
        ("en", "$20/user/month", "20", "$/user/month"),
        ("en", "23.5k", "23500", ""),
        ("en", "1.5 × 10^-3", "0.0015", ""),
        ("en", "₹1,23,456", "123456", "₹"),
        ("en", "1.234", "1.234", ""),
        ("de", "1.234", "1234", ""),
        ("de", "1,234", "1.234", ""),
        ("de", "1.234,5 Mio. €", "1234500000", "€"),
        ("fr", "1\u202f234,5 millions d’euros", "1234500000", "euros"),
        ("es", "5 mil millones de euros", "5000000000", "euros"),
        ("pt", "R$ 2,5 milhões", "2500000", "R$"),
        ("ru", "7,5 млрд рублей", "7500000000", "рублей"),
        ("zh", "3.5亿元", "350000000", "元"),
        ("ja", "１，２００億円", "120000000000", "円"),
        ("ko", "3.2조 원", "3200000000000", "원"),
    ],
)
def test_a_figure_is_a_number_with_its_unit(language, text, number, unit):
    [cell] = column(text, language=language)
    assert (cell.typed, cell.unit) == (Decimal(number), unit)


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        (
            "en",
            "about 40|~5|<0.001|≥3|5+|3–5|3-5|3 to 5|5 ± 1|5 max|$5 or more|up to $5|12/50|1:2|10²|5*|(2019)",
        ),
        (
            "en",
            "007|1.2.3|1,23,4|1990s|4K|3M|5m|5G|2nd|555 1234|3/4/2020|March 2024|30 February 2024|(-5)|5 (million)",
        ),
        ("de", "rund 5|1 Billion|5 bis 7 Mio."),
        ("zh", "约5亿|3万多|1兆2000億円"),
        ("fi", "1,234"),
    ],
)
def test_words_that_are_more_than_one_sure_value_stay_as_they_are(language, texts):
    for text in texts.split("|"):
        assert column(text, language=language)[0].typed == text


def test_a_number_reads_back_in_each_way_of_writing_it():
    chance = random.Random(18)
    for language, group, point in [("en", ",", "."), ("de", ".", ","), ("fr", " ", ","), ("ja", ",", ".")]:
        numbers = [
            Decimal(chance.randrange(-(10**9), 10**9) // 10 ** chance.randrange(9)).scaleb(
                -chance.randrange(5)
            )
            for _ in range(40)
        ]
        texts = [f"{number:,f}".translate({ord(","): group, ord("."): point}) for number in numbers]
        assert [cell.typed for cell in column(*texts, language=language)] == numbers


def test_the_rest_of_its_table_decides_what_a_cell_is():
    def typed(*cells, **more):
        return [cell.typed for cell in column(*cells, **more)]

    assert typed("1,234", "5.25", language="de") == ["1,234", Decimal("5.25")]
    assert typed("950", "$1.2 billion", header="Revenue (\\$m)") == [950, 1200]
    assert typed("950", "1,2 Mrd. €", header="Umsatz in Mio. €", language="de") == [950, 1200]
    assert typed("2.5 million", header="Cases per 1 million") == [2_500_000]
    assert typed("0.5", "(0.03)", header="Effect (SE)") == [Decimal("0.5"), "(0.03)"]
    assert typed("3.9", "3.10", header="Latest version") == ["3.9", "3.10"]
    assert typed("(0.03)", "(0.12)") == ["(0.03)", "(0.12)"]
    assert typed("120 patients", "80 patients") == [120, 80]
    assert typed("Yes", "no", "—") == [True, False, None]
    assert typed("Yes", "Partly") == ["Yes", "Partly"]
    assert typed("5 March 2024", "2024-03-05", "05.03.2024", "2024年3月5日") == [date(2024, 3, 5)] * 4


def test_a_scale_that_may_be_of_another_column_or_a_name_changes_no_value():
    [cell] = column("$1.2 billion", header="Market value", caption="Revenue in millions, and market value:")
    assert (cell.typed, cell.unit) == (Decimal("1.2"), "$ billion")
    assert lines(report("| 公司 | 营收 |\n|-|-|\n| 万科 | 3.5亿元 |", "zh"))[1] == ["万科", "350000000"]


def test_units_dates_asides_and_the_captions_scale_are_kept():
    text = """It grew. Sales in millions:

| Firm | Sales | Margin | Staff | Source |
|---|---|---|---|---|
| 3M | 1,200 (2023) | 7.50% | 45 (estimated) | [E1] |
| Acme | 900 (FY2024) | about 8% | 50 | [E2] |
| Bolt | — | 9% | 20–30 |
"""
    assert lines(report(text)) == [
        ["Firm (Sales in millions)", "Sales", "Margin (%)", "Staff", "Source", "Sales: Period", "Notes"],
        ["3M", "1200", "7.50", "45", "Filing 1, p. 1", "2023", "Staff: estimated"],
        ["Acme", "900", "about 8%", "50", "Filing 2, p. 2", "FY2024", ""],
        ["Bolt", "", "9", "20–30", "", "", ""],
    ]


@pytest.mark.parametrize(
    ("claims", "verdicts"),
    [
        ({"$5 [E1]": "supported", "9% [E2] ⚠ (unsupported)": "unsupported"}, ["supported", "unsupported"]),
        ({"| Acme | $5 [E1] | 9% [E2] ⚠ (unsupported) |": "unsupported"}, ["unsupported"] * 2),
    ],
    ids=["a claim for each cell", "a claim for the row, as in release 0.1.0"],
)
def test_a_cell_has_the_verdict_and_the_quotes_of_its_claim(claims, verdicts):
    text = "| Firm | Price | Margin |\n|---|---|---|\n| Acme | $5 [E1] | 9% [E2] ⚠ (unsupported) |\n"
    claims = [
        (said, {"verdict": verdict, "evidence": [id for id in ("E1", "E2") if id in said]})
        for said, verdict in claims.items()
    ]
    made = report(text, claims=claims)

    assert lines(made)[1][-2] == "9" and lines(made)[1][-1].endswith("Margin: unsupported")
    header, *rows = book(made)["Evidence"].values
    named = ("Row", "Column", "Value", "Verdict", "Page", "Quote", "As written", "Address")
    assert [[row[header.index(name)] for name in named] for row in rows] == [
        ["Acme", "Price", 5, verdicts[0], 1, "Quote 1", "$5", "https://a.test/1"],
        ["Acme", "Margin", 9, verdicts[1], 2, "Quote 2", "9%", "https://a.test/2"],
    ]


def test_each_table_has_a_sheet_whose_name_excel_accepts():
    headings = [
        "=Costs: a/b?",
        "'History'",
        "A long heading that goes on and on",
        "a long heading that goes on and off",
    ]
    made = report(
        "".join(f"## {text}\n\n> | Year | n | n |\n> |-|-|-|\n> | 2024 | 1 |\n\n" for text in headings)
    )

    sheets = book(made)
    assert sheets.sheetnames == [
        "Costs a b",
        "Evidence",
        "History 2",
        "A long heading that goes on an…",
        "a long heading that goes on … 2",
        "About",
    ]
    assert list(sheets["History 2"].values) == [("Year", "n", "n (2)"), (2024, 1, None)]
    assert lines(made)[0][0] == "'=Costs: a/b?"
