"""What a header or a row says once, and how a column writes its numbers, in a report and in a sheet."""

import random
from decimal import Decimal
from functools import partial

import pytest

from longdive.core.research.types import Brief
from longdive.core.table.layout import lay_out
from longdive.core.table.markdown import grid, legend
from longdive.core.table.plan import GivenRow
from longdive.core.table.row_tasks import named_rows
from longdive.core.table.types import Cell, Column, Row, Table, Value
from longdive.core.table.values import shown_value
from tests.support.table_runs import TableRun, services_in
from tests.table.test_downloads import book, lines, records

REVENUE, PROFIT = Column(name="Revenue", type="number"), Column(name="Profit ($m)", type="number")
MARGIN = Column(name="Margin", type="number", formula="[Profit ($m)] / [Revenue] * 100")


@pytest.fixture
async def new_run(tmp_path):
    async with services_in(tmp_path, {}) as services:
        yield partial(TableRun, services)


def cell(value, unit="", **more):
    return Cell(**{"value": value, "unit": unit, "status": "found", "verdict": "supported"} | more)


def table(*cells, name="X"):
    rows = [Row(id=str(n), name=f"R{n}", cells={name: one}) for n, one in enumerate(cells)]
    return Table(columns=[Column(name=name, type="number")], rows=rows)


def printed(*cells, name="X", language="en"):
    header, _, *rows = grid(table(*cells, name=name), language)[0].split("\n")
    return [line.split(" | ")[1].removesuffix(" |") for line in [header, *rows]]


@pytest.mark.parametrize(
    ("values", "unit", "shown"),
    [
        ([32_765e6, 2_290e6, -3_547e6], "USD", ["X (USD million)", "32,765", "2,290", "-3,547"]),
        ([1.5e9, 2.25e9], "EUR", ["X (EUR billion)", "1.50", "2.25"]),
        ([1_234_567e3, 45_000e3], "USD", ["X (USD million)", "1,234.567", "45.000"]),
        ([1_234_567, 2e6], "people", ["X (people)", "1,234,567", "2,000,000"]),
        ([22, 3.877], "%", ["X (%)", "22.000", "3.877"]),
        ([2e6, "<3000000"], "USD", ["X (USD)", "2,000,000", "\\<3 million"]),
        ([1998, 2024], "", ["X", "1998", "2024"]),
        ([31452104, 29970131], "", ["X", "31452104", "29970131"]),
        ([0.5, 1e-8], "", ["X", "0.5", "0.00000001"]),
    ],
)
def test_a_column_has_one_scale_and_one_number_of_decimals(values, unit, shown):
    assert printed(*(cell(value, unit) for value in values)) == shown


def test_the_scale_is_the_languages_own_and_stands_with_a_unit_that_differs():
    sales = [cell(1_234.5e6, "EUR"), cell(2e9, "EUR")]

    assert printed(*sales, name="X (EUR)", language="de") == ["X (EUR Mio.)", "1.234,5", "2.000,0"]
    assert printed(*sales[1:], cell(5e8, "EUR"), language="ja") == ["X (EUR 億)", "20", "5"]
    assert printed(cell(32_765e6, "USD"), sales[1]) == ["X", "32,765 million USD", "2,000 million EUR"]


def test_no_quoted_digit_is_lost():
    rng = random.Random(1)
    for _ in range(300):
        power = rng.randint(-4, 10)
        numbers = [Decimal(rng.randint(-99_999, 99_999)).scaleb(power + rng.randint(0, 2)) for _ in range(4)]
        cells = [cell(float(number), "USD") for number in numbers]
        [own] = lay_out([REVENUE], [[one] for one in cells[1:]], "en").columns

        shown = [Decimal(own.figure(one).replace(",", "")).scaleb(own.power) for one in cells]
        assert shown == numbers


def test_the_word_for_what_is_counted_stands_in_the_header_unless_it_is_another():
    counts = [cell(1, "patients"), cell(5, "patients"), cell(7, "embryos")]

    assert printed(*counts) == ["X (patients)", "1", "5", "7 (embryos)"]
    assert [shown_value(cell(1, unit)) for unit in ("patients", "years", "ms")] == [
        "1 (patients)",
        "1 year",
        "1 ms",
    ]


def test_a_cell_shows_its_other_dates_and_the_legend_gives_a_few_reasons():
    earlier = cell(15, date="month 2", values=[Value(value=12, date="month 1", evidence=["E1"])])
    doubted = [cell(n, verdict="partial", reason="One arm only.") for n in range(9)]
    absent = Cell(status="not_reported", reason="It is in Figure 2.")

    assert printed(earlier)[1] == "15 (month 2); also 12 (month 1) [E1]"
    said = list(legend(table(absent, *doubted), "en"))
    assert (said[1], said[3], said[9:]) == (
        "  - R0, X: It is in Figure 2.",
        "  - R1, X: One arm only.",
        ["  - and 3 more"],
    )


def test_rows_of_one_name_are_labelled_by_the_values_that_tell_them_apart():
    given = [
        ("A", "pain", "x"),
        ("A", "death", "x"),
        ("A", "death", "y"),
        ("B", "pain", "x"),
        *[("C", "", "")] * 2,
    ]
    rows = [GivenRow(name=name, values={"year": 2020, "of": of, "arm": arm}) for name, of, arm in given]

    labels = [task.label for task in named_rows(rows, [], {}, searches_web=True)]

    assert labels == ["A (pain)", "A (death; x)", "A (death; y)", "B", "C (1)", "C (2)"]


async def test_a_report_and_its_sheets_say_the_scale_and_the_period_once(new_run):
    run = new_run([REVENUE, PROFIT, MARGIN])
    run.put(
        "2",
        Brief(
            text="?",
            title="Firms",
            language="English",
            version=2,
            assumptions="Fiscal years.",
            table=run.plan,
        ),
    )
    for name, year, revenue, profit in (
        ("3M", "2018", 32_765e6, 7_207e6),
        ("Boeing", "2022", 66_608e6, -2_290e6),
    ):
        found = partial(run.found, quote="It made that.", unit="USD", date=year)
        run.row(name, {REVENUE.name: found(revenue), PROFIT.name: found(profit)}, qualifier="group")
    run.row("Acme", {REVENUE.name: run.found(5e9, "It sold.", unit="USD", date="2020")})

    report = (await run.publish())[1]

    header = ["Trial", "Period", "Revenue (USD million)", "Profit (USD million)", "Margin (%; computed)"]
    rows = report.table_span.cut(report.labelled).split("\n")
    assert rows[0] == f"| {' | '.join(header)} |"
    assert rows[3] == "| Boeing | 2022 | 66,608 [E3] | -2,290 [E4] | -3.44 [E4][E3] |"
    assert report.claims[0].text == "3M (group) | Revenue: 32,765 million USD (2018)"
    assert lines(run)[0][2:4] == ["Revenue (USD)", "Profit (USD)"] and lines(run)[1][2] == "32765000000"
    sheet, evidence, about = book(run)
    assert [one.value for one in sheet[1]] == [*header, "Notes"]
    assert [(one.value, one.number_format) for one in sheet[2][2:4]] == [
        (32_765e6, "#,##0,,_)"),
        (7_207e6, "#,##0,,_)"),
    ]
    assert sheet["E2"].number_format == "#,##0.00_)" and sheet["D4"].value is None
    assert (records(evidence)[0]["Row"], records(evidence)[-1]["Status"]) == ("3M (group)", "not calculable")
    assert dict(about.values)["Assumptions"] == "Fiscal years."


async def test_rows_with_their_own_documents_have_no_limits_on_other_documents(tmp_path, environment):
    async with services_in(tmp_path, environment) as services:
        run = TableRun(services, [REVENUE])
        own, other = run.page("alpha", "It sold 120. More.", read=0.5), run.page("beta", "Nothing.", read=0)
        run.give(own, other)
        run.row("Alpha", {"Revenue": cell(120, evidence=[run.cite(own, "It sold 120.")])}, documents=[own.id])

        report = (await run.publish())[1]

    assert report.limits == [
        "Read in the passages selected for this question, not from start to end: alpha.md.",
        "Given documents that the report leaves out: beta.md.",
    ]
    assert "*Claims: 1 supported.*" in report.markdown
