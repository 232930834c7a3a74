"""The columns and rows that a table is asked with."""

import re
from datetime import date
from io import BytesIO

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from longdive.adapters.documents.row_list import read_row_list
from longdive.client import Column, UsageError
from longdive.client.start.table_request import table_request
from longdive.core.config import load_config
from longdive.core.errors import StepFailed
from longdive.core.runs import RunSetup
from longdive.core.table.columns import asked_columns, parse_column
from longdive.core.table.given_values import decimal_marks, typed_column
from longdive.core.table.plan import TABLE, TableRequest
from longdive.core.table.row_list import request_from

VENDORS = [("Müller", {"Country": "DE", "Staff": 12}), ("Société Café", {"Country": "FR", "Staff": 7})]
CSV = "Vendor,Country,Staff\nMüller,DE,12\nSociété Café,FR,7\n"


def read(content, name="rows.csv", question="How do they compare?"):
    data = content.encode() if isinstance(content, str) else content
    return request_from(read_row_list(data, f"file:///{name}", question))


def rows_of(request):
    return [(row.name, row.values) for row in request.rows]


def asked(content=None, *, file=None, columns=(), rows=(), said=None):
    notify, config = ([] if said is None else said).append, load_config(environment={})
    given = {"columns": columns, "rows": rows, "file": file, "content": content}
    return table_request(config, notify, "How do they compare?", row_per_document=False, **given)


def workbook(change=lambda _: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    change(book)
    book.save(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("price", ("price", "text", "", "")),
        (" Price : NUMBER ", ("Price", "number", "", "")),
        ("ratio::as in 2:1", ("ratio", "text", "as in 2:1", "")),
        (
            "split: Choice( 1:1 , 2:1 (about) ) : how (if at all): say",
            ("split", "choice(1:1,2:1 (about))", "how (if at all): say", ""),
        ),
        ("margin:number:=[profit] / [revenue]", ("margin", "number", "", "[profit] / [revenue]")),
        ("margin::=[profit] / [revenue]", ("margin", "number", "", "[profit] / [revenue]")),
        ("margin:=[profit] / [revenue]", ("margin", "number", "", "[profit] / [revenue]")),
    ],
)
def test_a_column_is_read_however_it_is_typed(text, parts):
    column = parse_column(text)
    assert (column.name, column.type, column.description, column.formula) == parts


def test_columns_may_be_strings_objects_or_dicts():
    columns = asked_columns(["a:date", Column(name="b", type="Number"), {"name": "c", "description": "why"}])
    assert [(c.name, c.type) for c in columns] == [("a", "date"), ("b", "number"), ("c", "text")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"columns": ["price:nubmer"]}, "'nubmer' is not a type"),
        ({"columns": ["risk:choice"]}, "'choice' is not a type"),
        ({"columns": ["risk:choice(low)"]}, "A choice needs 2"),
        ({"columns": ["risk:choice(low,Low)"]}, "twice"),
        ({"columns": [":number"]}, "has no name"),
        ({"columns": ["price", "Price:number"]}, "Two columns are named 'Price'"),
        ({"columns": [{"name": "a", "kind": "date"}]}, "kind"),
        ({"columns": ["a" * 201]}, "over 200 characters"),
        ({"columns": ["a::" + "b" * 2001]}, "over 2,000 characters"),
        ({"columns": ["margin:number:=[profit] / 2"]}, "formula of the column “margin”"),
        ({"columns": [f"c{n}" for n in range(51)]}, "at most 50 columns"),
        ({"columns": [f"c{n}" for n in range(49)], "rows_content": CSV.encode()}, "would have 51"),
        ({"columns": ["staff:number"], "rows_content": CSV.encode()}, "already has values under 'staff'"),
        ({"rows": [f"r{n}" for n in range(2001)]}, "at most 2,000 rows"),
        ({"rows": [f"r{n}" for n in range(1999)], "rows_content": CSV.encode()}, "would have 2,001"),
        ({"rows": [" "]}, "A row has no name"),
        ({"rows": ["r" * 501]}, "over 500 characters"),
        ({"rows_content": b"Acme\n" * 900_000}, "more than 2,000 rows"),
        ({"rows_content": b"a" * 5_000_001}, "larger than 5 MB"),
        ({"rows_file": "absent.csv"}, "absent.csv: No such file"),
        ({"rows": ["a"], "row_per_document": True}, "neither --row nor --rows"),
        ({"row_per_document": True}, "needs documents"),
        ({"mode": "fast"}, "The mode must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_table_is_refused_before_anything_starts(new_client, own_home, model, given, cause):
    client = new_client(LONGDIVE_HOME=str(own_home))
    with pytest.raises(UsageError, match=re.escape(cause)):
        await client.table("How do they compare?", **given)
    assert not list(own_home.rglob("*temporal*"))


async def test_too_many_documents_are_refused_before_any_is_read(new_client, own_home, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    for number in range(2001):
        (folder / f"{number}.txt").touch()
    client = new_client(LONGDIVE_HOME=str(own_home))
    with pytest.raises(UsageError, match="would have 2,001"):
        await client.table("What did each find?", docs=folder, row_per_document=True)
    assert await client.kb.list(unnamed=True) == []


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode("utf-8-sig"),
        CSV.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace(",", ", "),
        f"Our suppliers, 2024\n\n{CSV}\nSource: purchasing\n",
        f"Our suppliers,,\n{CSV},,\n",
        "\n,Vendor,,Country,Staff,\n,Müller,,DE,12,\n,,,,,\n,Société Café,,FR,7,\n",
        ",Vendor,Country,Staff\n0,Müller,DE,12\n1,Société Café,FR,7\n",
        f"```csv\n{CSV}```\n",
        f"{CSV}Total,,19\n",
        CSV.replace("12\n", "12\nVendor,Country,Staff\n"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(content):
    request = read(content)
    assert (request.row_heading, rows_of(request)) == ("Vendor", VENDORS)


@pytest.mark.parametrize(
    ("content", "heading", "names"),
    [
        ("Company name\nAcme\nBeta\n", "Company name", ["Acme", "Beta"]),
        ("Acme\nBeta\nGamma", "", ["Acme", "Beta", "Gamma"]),
        ("Acme", "", ["Acme"]),
        ("Vector database\nQdrant\nMilvus\n", "Vector database", ["Qdrant", "Milvus"]),
        ("Oracle Database\nQdrant\nMilvus\n", "", ["Oracle Database", "Qdrant", "Milvus"]),
        ("Glacier\nAletsch\nRhône\n", "Glacier", ["Aletsch", "Rhône"]),
        ("To review\n\nVendors\nAcme\nBeta\n", "Vendors", ["Acme", "Beta"]),
        ("Acme, Inc.\nBeta\nGamma, LLC\n", "", ["Acme, Inc.", "Beta", "Gamma, LLC"]),
        ("Author\nSmith, Jo\nDoe, Al\n", "Author", ["Smith, Jo", "Doe, Al"]),
        ("Company\nAcme\nBeta,ask Jo\nGamma\nDelta\n", "Company", ["Acme", "Beta", "Gamma", "Delta"]),
        ("Acme,DE,12\nBeta,FR,7\n", "", ["Acme", "Beta"]),
        ("Acme,1998\nBeta,2004\n", "", ["Acme", "Beta"]),
        ("Fund,2023,2024\nAcme,1.5,2\nBeta,7,8\n", "Fund", ["Acme", "Beta"]),
        ("No.,Vendor\n1,Acme\n2,Beta\n3,\n", "Vendor", ["Acme", "Beta"]),
        ("Year,Host\n2016,Rio\n2021,Tokyo\n", "Year", ["2016", "2021"]),
        ("Company,Staff\nShell,3\nBP,4\nTotal,5\n", "Company", ["Shell", "BP", "Total"]),
        ("3M\nAcme\nBeta\n", "", ["3M", "Acme", "Beta"]),
        ("Acme\n3M\n23andMe\n", "", ["Acme", "3M", "23andMe"]),
    ],
)
def test_a_header_is_told_from_the_first_row(content, heading, names):
    request = read(content, question="How long is each glacier?")
    assert (request.row_heading, [row.name for row in request.rows]) == (heading, names)


def test_blank_and_repeated_headings_lose_no_column():
    request = read("Name,Note,,note,Name\nAcme,a,b,c,d\nBeta,e,f,g,h\n")
    assert request.rows[0].values == {"Note": "a", "Column 3": "b", "note (2)": "c", "Name (2)": "d"}


@pytest.mark.parametrize(
    ("texts", "delimiter", "kind", "values"),
    [
        (["12", "-3.50", "1,200"], ",", "number", [12, -3.5, 1200]),
        (["1,5", "1.200,25"], ";", "number", [1.5, 1200.25]),
        (["1.200", "3.400"], ";", "text", None),
        (["007", "12"], ",", "text", None),
        (["12345678901234567890"], ",", "text", None),
        (["3.1", "3.10"], ",", "text", None),
        (["12", "n/a"], ",", "text", None),
        (["$5", "€6"], ",", "text", None),
        (["7.5%", "12 %"], ",", "number", [7.5, 12]),
        (["2024-03-05", "2023-12-31"], ",", "date", None),
        (["31/12/2023", "05/03/2024"], ",", "date", ["2023-12-31", "2024-03-05"]),
        (["01/02/2024", "05/03/2024"], ",", "text", None),
        (["5 March 2024", "1 May 2023"], ",", "date", ["2024-03-05", "2023-05-01"]),
        (["Yes", "no", "TRUE"], ",", "boolean", [True, False, True]),
    ],
)
def test_a_kept_column_gets_a_type_only_if_nothing_is_lost(texts, delimiter, kind, values):
    column, found = typed_column("Figure", texts, decimal_marks([texts], delimiter))
    assert (column.type, [found[text] for text in texts]) == (kind, values or texts)


def test_one_clear_column_settles_the_decimal_mark_of_the_others():
    assert read("Name;Staff;Price\nAcme;1.200;2,5\nBeta;7;3\n").rows[0].values == {
        "Staff": 1200,
        "Price": 2.5,
    }


def test_digits_that_name_something_stay_text():
    assert read("Name,Account number,Version\nAcme,4410023,3.10\nBeta,4410024,3.12\n").rows[0].values == {
        "Account number": "4410023",
        "Version": "3.10",
    }


def test_a_workbook_is_read_past_its_cover_and_says_what_it_used():
    def change(book):
        book["List"].row_dimensions[5].hidden = True

    lines = [
        ["Suppliers"],
        [],
        ["Vendor", "Since", "Active"],
        ["Acme", date(2020, 3, 5), True],
        ["Gone"],
        ["Beta"],
    ]
    content = workbook(change, About=[["Please fill in the next sheet by Friday."]], List=lines)
    request = asked(content, file="v.xlsx", said=(said := []))
    assert rows_of(request) == [("Acme", {"Since": "2020-03-05", "Active": True}), ("Beta", {})]
    assert "sheet 'List': 2 rows under 'Vendor'" in said[0]
    assert "1 hidden row" in said[0]


def test_a_bold_first_cell_heads_a_list():
    def change(book):
        book["A"]["A1"].font = Font(bold=True)

    request = read(workbook(change, A=[["Glacier"], ["Aletsch"], ["Rhône"]]), "rows.xlsx")
    assert (request.row_heading, len(request.rows)) == ("Glacier", 2)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("\n", "a.csv", "it is empty"),
        ("Name,Staff\n", "a.csv", "a header and no rows"),
        ("Name,Staff\nAcme,1\n,2\n", "a.csv", "the row with '2' has no name in 'Name'"),
        ("%PDF-1.7\n", "a.pdf", "not a CSV"),
        ("no zip", "a.xlsx", "Excel"),
    ],
)
def test_a_file_with_no_usable_list_names_the_cause(content, name, cause):
    with pytest.raises(StepFailed, match=cause):
        read(content, name)


def test_named_rows_add_to_a_file_whose_empty_column_is_filled():
    content = b"Vendor,Price,Country\nAcme,,DE\nAcme,,FR\nAcme,,DE\n"
    request = asked(content, columns=["price:number"], rows=["Beta", "Acme", "Beta"])
    assert rows_of(request) == [("Acme", {"Country": "DE"}), ("Acme", {"Country": "FR"}), ("Beta", {})]
    assert [(column.name, column.given) for column in request.columns] == [
        ("price", False),
        ("Country", True),
    ]


def test_with_no_column_asked_for_the_empty_ones_of_a_file_are_filled():
    request = asked(b"Vendor,Price,Country,Notes\nAcme,,DE,\nBeta,,FR,\n")
    assert [column.name for column in request.columns if not column.given] == ["Price"]


def test_a_run_is_saved_with_its_request_and_keeps_the_first(store):
    for heading in "first", "second":
        request = TableRequest(row_heading=heading)
        store.runs.create("a", "table", "Which?", "queue", RunSetup(), asked={TABLE: request})
    assert store.records.require("a", TABLE, TableRequest).row_heading == "first"
