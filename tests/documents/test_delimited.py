"""CSV and TSV."""

import pytest

from tests.documents.test_documents import read
from tests.support.office_files import blocks

PRICES = "| Model | Price |\n| --- | --- |\n| Café, large | 1,5 |\n| Mini | 2 |"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        'Model,Price\n"Café, large","1,5"\nMini,2',
        'Model, Price\n"Café, large", "1,5"\nMini, 2\n',
        "Model;Price;\r\n;;\r\nCafé, large;1,5;\r\nMini;2;\r\n\r\n",
        "sep=;\nModel;Price\nCafé, large;1,5\nMini;2",
        "Model\tPrice\rCafé, large\t1,5\rMini\t2",
    ],
    ids=["commas", "spaces", "semicolons", "stated", "tabs"],
)
def test_csv_reads_the_same_however_it_was_saved(text, encoding):
    assert read(text.encode(encoding), "PRICES.CSV").text == PRICES


def test_a_title_above_a_csv_header_is_not_taken_for_the_header():
    assert (
        read("Prices, net\n\nModel;Price\nCafé, large;1,5\nMini;2", "a.csv").text
        == f"Prices, net\n\n{PRICES}"
    )


def test_a_row_that_groups_columns_is_not_taken_for_the_header():
    text = read("Details,Values,\nModel,Price,Watts\nMini,2,900", "a.csv").text
    assert text.startswith("Details Values\n\n| Model | Price | Watts |")


@pytest.mark.parametrize("delimiter", "\t,;")
def test_an_inch_mark_does_not_join_rows(delimiter):
    text = 'part,size,qty\npipe,"12 inch,4\nrod,3" wide,9\nbar,5,1\n'.replace(",", delimiter)
    assert blocks(read(text, "a.tsv")) == ['part,size,qty/pipe,"12 inch,4/rod,3" wide,9/bar,5,1']


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("Port,Fare\nOrvik,12\nNes,7,a,b,c\nEik,3", "Port,Fare,,,/Orvik,12,,,/Nes,7,a,b,c/Eik,3,,,"),
        ('Port,Note\nOrvik,"Shut\nin ""May"""\nNes,Open', 'Port,Note/Orvik,Shut in "May"/Nes,Open'),
        ("Port,Fare\nOrvik,12\nVik,\nNes,Closed\nEik,3", "Port,Fare/Orvik,12/Vik,/Nes,Closed/Eik,3"),
        ("Id;Day\n007;01/02/2024\n1.234;31.01.24", "Id,Day/007,01/02/2024/1.234,31.01.24"),
        ("Port,Note\nOrvik,a|b", r"Port,Note/Orvik,a\|b"),
        ("Fare\n1,5\n2,25\n3\n", "Fare/1,5/2,25/3"),
    ],
    ids=["a long row", "a line break", "missing values", "as typed", "a bar", "one column"],
)
def test_each_value_stays_under_its_name(text, table):
    assert blocks(read(text, "a.csv")) == [table]
