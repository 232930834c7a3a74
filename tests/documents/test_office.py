import zipfile
from datetime import datetime
from io import BytesIO

import pytest
from openpyxl import Workbook

from longdive.adapters.documents import office, sheets
from longdive.adapters.documents.formats import read_document
from longdive.core.errors import StepFailed
from longdive.core.text.sentences import place_of, split_passages
from tests.documents.test_documents import read

SPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
PRICES = "| Model | Price |\n| --- | --- |\n| Café, large | 1,5 |\n| Mini | 2 |"


def docx(body, **parts):
    with zipfile.ZipFile(data := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            archive.writestr(f"word/{name}.xml", f"<w:{name} {SPACES}>{xml}</w:{name}>")
    return data.getvalue()


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{text if text.startswith('<') else run(text)}</w:p>"


def xlsx(book):
    book.save(data := BytesIO())
    return data.getvalue()


def test_word_keeps_headings_numbers_tables_and_footnotes():
    def row(*cells):
        return f"<w:tr>{''.join(f'<w:tc>{cell}</w:tc>' for cell in cells)}</w:tr>"

    numbered = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="7"/></w:numPr>'
    table = [
        row(paragraph("Model"), paragraph("Watts")),
        row(f'<w:tcPr><w:vMerge w:val="restart"/></w:tcPr>{paragraph("Mini")}', paragraph("900")),
        row("<w:tcPr><w:vMerge/></w:tcPr><w:p/>", paragraph("950")),
    ]
    data = docx(
        paragraph("Wärmepumpen 3", '<w:pStyle w:val="TOC1"/>')
        + paragraph("Wärmepumpen", '<w:pStyle w:val="berschrift1"/>')
        + f"<w:sdt><w:sdtContent>{paragraph('Drain it.', numbered)}</w:sdtContent></w:sdt>"
        + paragraph("Fill it.", numbered)
        + f"<w:tbl>{''.join(table)}</w:tbl>",
        styles='<w:style w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>',
        numbering='<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="4"/>'
        '<w:lvlText w:val="%1."/></w:lvl></w:abstractNum>'
        '<w:num w:numId="7"><w:abstractNumId w:val="0"/></w:num>',
        footnotes=f"<w:footnote>{paragraph('At 7 °C.')}</w:footnote>",
    )
    snapshot = read(data, "Plan.DOCX")
    assert snapshot.title == "Wärmepumpen"
    assert snapshot.text.split("\n\n") == [
        "# Wärmepumpen",
        "4. Drain it.\n5. Fill it.",
        "| Model | Watts |\n| --- | --- |\n| Mini | 900 |\n| Mini | 950 |",
        "## Footnotes",
        "At 7 °C.",
    ]
    assert read_document(data, "https://example.org/download?id=1")[0].text == snapshot.text


def test_word_reads_as_it_shows_with_changes_accepted():
    x, two = (f"<m:r><m:t>{text}</m:t></m:r>" for text in "x2")
    square = f"<m:sSup><m:e>{x}</m:e><m:sup>{two}</m:sup></m:sSup>"
    text = (
        f"{run('It is ')}<w:del>{run('not ')}</w:del><w:ins>{run('now ')}</w:ins>{run('secret', '<w:vanish/>')}"
        + run("10")
        + run("3", '<w:vertAlign w:val="superscript"/>')
        + f"{run(' or ')}<m:oMath><m:f><m:num>{square}</m:num><m:den>{two}</m:den></m:f></m:oMath>"
    )
    assert read(docx(paragraph(text)), "a.docx").text == "It is now 10^3 or (x^2)/2"


def test_excel_shows_each_visible_sheet_with_its_units():
    book = Workbook()
    sheet = book.active
    sheet.title = "Costs"
    for row in ["Survey of 2024"], [], [None, "Date", "Share", "Price", "Zip"]:
        sheet.append(row)
    sheet.append([None, datetime(2024, 3, 5), 0.07, 0.1 + 0.2, 1067])
    sheet["C4"].number_format, sheet["D4"].number_format, sheet["E4"].number_format = "0%", '"€"0.00', "00000"
    hidden = book.create_sheet("Old")
    hidden.append(["Secret"])
    hidden.sheet_state = "hidden"
    snapshot = read(xlsx(book), "costs.xlsx")
    assert (snapshot.title, snapshot.authors) == ("costs.xlsx", [])
    assert snapshot.text == (
        "## Costs\n\nSurvey of 2024\n\n| Date | Share | Price | Zip |\n| --- | --- | --- | --- |\n"
        "| 2024-03-05 | 7% | €0.30 | 01067 |"
    )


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


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "a.docx", "encrypted"),
        (b"\xd0\xcf\x11\xe0 and so on", "a.xlsx", r"old Excel format; save it as \.xlsx"),
        (b"\xd0\xcf\x11\xe0 and so on", "a.doc", r"save it as \.docx"),
        (docx(paragraph("Cut short."))[:100], "a.docx", "damaged"),
        (docx("<w:p>"), "a.docx", "damaged"),
        (b"a,b", "a.xlsx", "damaged"),
        (docx(""), "a.docx", "no text"),
        (xlsx(Workbook()), "a.xlsx", "empty"),
        (b'a,b\n1,"open\n2,shut\n3,4', "a.csv", "quote on line 2"),
    ],
    ids=range(9),
)
def test_an_unreadable_file_is_refused_with_the_cause(data, name, cause):
    with pytest.raises(StepFailed, match=cause):
        read(data, name)


def test_a_row_that_groups_columns_is_not_taken_for_the_header():
    text = read("Details,Values,\nModel,Price,Watts\nMini,2,900", "a.csv").text
    assert text.startswith("Details Values\n\n| Model | Price | Watts |")


def test_a_file_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(office, "MAX_UNPACKED_MEGABYTES", 1)
    monkeypatch.setattr(sheets, "MAX_CELLS", 10)
    with pytest.raises(StepFailed, match="unpacks to more than 1 MB"):
        read(docx(paragraph("a" * 1_000_000)), "a.docx")
    with pytest.raises(StepFailed, match="more than 10 cells"):
        read("a,b\n" * 6, "a.csv")


def test_restructured_text_keeps_what_sphinx_directives_hold():
    source = """
=====
Pumps
=====

.. toctree::
   hidden

Use :func:`~pumps.start` or **stop** ``a*b``, as
`the maker <https://example.org>`_ says::

    start(now)

.. function:: start(when)
   :noindex:

   Starts it.

   .. versionadded:: 2.0

Sizes
-----

* Small, and
  quiet
* Large

====== =====
Model  Watts
====== =====
Mini   900
====== =====

+-------+-------+
| Model | Use   |
+=======+=======+
| Maxi  | Big   |
|       | halls |
+-------+-------+
"""
    assert read(source, "a.rst").text.split("\n\n") == [
        "# Pumps",
        "Use start or stop `a*b`, as the maker says:",
        "```\nstart(now)\n```",
        "`start(when)`",
        "Starts it.",
        "Added in version 2.0",
        "## Sizes",
        "- Small, and quiet\n- Large",
        "| Model | Watts |\n| --- | --- |\n| Mini | 900 |",
        "| Model | Use |\n| --- | --- |\n| Maxi | Big halls |",
    ]


def test_text_after_a_reference_entry_stands_under_its_own_heading_again():
    page = read(
        """<main><h1 id="groups">Groups</h1>
        <dl><dt class="sig" id="a.Group">class Group</dt><dd><p>Holds tasks.</p>
        <dl><dt class="sig" id="a.Group.add">add(task)</dt><dd>Adds one.</dd></dl><p>Is reusable.</p></dd></dl>
        <p>All are awaited.</p><dl><dt class="sig" id="cmdoption-a-arg-infile">infile</dt><dd>A file.</dd></dl>
        </main>""",
        "a.html",
    )
    assert [passage.heading for passage in split_passages(page)] == [
        f"Groups{entry}" for entry in (" > a.Group", " > a.Group.add", " > a.Group", "", " > infile")
    ]
    assert place_of(page, page.text.index("All are")).anchor == "groups"


@pytest.mark.parametrize(
    ("name", "source"),
    [("a.RST.txt", b"Pumps\n=====\n\nSee :ref:`it`."), ("a.md.txt", b"---\nx: 1\n---\n# Pumps")],
)
def test_the_sources_that_sphinx_publishes_keep_their_format(name, source):
    assert (
        read(source, name).text == read(source, name.removesuffix(".txt")).text != read(source, "a.txt").text
    )
