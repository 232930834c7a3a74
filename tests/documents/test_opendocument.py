import pytest

from longdive.core.errors import StepFailed
from longdive.core.text.sentences import place_of
from tests.documents.test_documents import read
from tests.support.office_files import blocks, reasons, zipped

PREFIXES = {
    name: name for name in ("office", "text", "table", "style", "form", "chart", "presentation", "meta")
}
SPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in (PREFIXES | {"draw": "drawing", "number": "datastyle"}).items()
)


def content(kind, body, styles=""):
    return (
        f"<office:document-content {SPACES}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )


def style(family, name, properties):
    return (
        f'<style:style style:family="{family}" style:name="{name}">'
        f"<style:properties {properties}/></style:style>"
    )


def line(text):
    return f"<text:p>{text}</text:p>"


def cell(text, attributes=""):
    return f"<table:table-cell {attributes}>{text and line(text)}</table:table-cell>"


def row(*cells, attributes=""):
    cells = (one if one.startswith("<") else cell(one) for one in cells)
    return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"


def table(*rows, attributes='table:name="Fares"'):
    return f"<table:table {attributes}>{''.join(rows)}</table:table>"


def test_a_text_reads_as_it_shows_with_changes_accepted():
    styles = (
        style("text", "struck", 'style:text-line-through-style="solid"')
        + style("text", "raised", 'style:text-position="super 58%"')
        + '<text:list-style style:name="steps"><text:list-level-style-number text:level="1" '
        'text:start-value="4" style:num-format="1" style:num-suffix="."/></text:list-style>'
    )
    note = f"<text:note><text:note-citation>1</text:note-citation>{line('Net.')}</text:note>"
    steps = "".join(f"<text:list-item>{line(text)}</text:list-item>" for text in ("Sign.", "Pay."))
    body = (
        f"<text:tracked-changes>{line('Deleted.')}</text:tracked-changes><text:h>Lease</text:h>"
        + line(
            f'Rent is <text:span text:style-name="struck">900 </text:span>750{note} a<text:s/>m'
            f'<text:span text:style-name="raised">2</text:span>.<office:annotation>{line("Hm")}</office:annotation>'
        )
        + f'<text:list text:style-name="steps">{steps}</text:list>'
        + table(row("Room", "Size"), row("Hall", "12"))
    )
    meta = (
        f"<office:document-meta {SPACES}><office:meta><title>The lease</title>"
        "<meta:initial-creator>A. Frost</meta:initial-creator></office:meta></office:document-meta>"
    )
    document = read(zipped({"content.xml": content("text", body, styles), "meta.xml": meta}), "a.odt")
    assert (document.title, document.authors) == ("The lease", ["A. Frost"])
    assert blocks(document) == [
        *("# Lease", "Rent is 750 a m^2.", "4. Sign.\n5. Pay.", "Room,Size/Hall,12", "## Footnotes", "Net.")
    ]


def test_a_form_gives_what_was_entered():
    def control(name, anchor="as-char"):
        return f'<draw:control text:anchor-type="{anchor}" draw:control="{name}"/>'

    body = (
        '<office:forms><form:text form:id="a" form:name="Text 1" form:current-value="Terna"/>'
        '<form:text form:id="b" form:name="Length" form:current-value="11.5"/>'
        '<form:checkbox form:id="c" form:label="Insured" form:current-state="checked"/></office:forms>'
        + line(f"Boat {control('a')}{control('b', 'paragraph')}{control('c')}")
    )
    data = zipped({"content.xml": content("text", body)})
    assert read(data, "a.odt").text == "Boat Terna (Length: 11.5) ☒ Insured"


def test_a_sheet_has_its_merged_repeated_and_hidden_cells():
    rest = cell("", 'table:number-columns-repeated="16000"')
    body = table(
        row("Region", "Port", "Day", "Night", rest),
        row(
            cell("North", 'table:number-rows-spanned="2"'),
            "Orvik",
            cell("5", 'table:number-columns-repeated="2"'),
        ),
        row("<table:covered-table-cell/>", "Nes", "", cell("", 'table:formula="of:=[.C2]*2"')),
        row("Secret", attributes='table:visibility="collapse"'),
        row(rest, attributes='table:number-rows-repeated="1000000"'),
    ) + table(row("Secret"), attributes='table:name="Draft" table:style-name="off"')
    styles = style("table", "off", 'table:display="false"')
    document = read(zipped({"content.xml": content("spreadsheet", body, styles)}), "a.ods")
    assert blocks(document) == ["## Fares", "Region,Port,Day,Night/North,Orvik,5,5/North,Nes,,=C2*2"]
    assert [reason.partition(";")[0] for reason in reasons(document)] == [
        'the sheet "Fares" is read without its 1 hidden row',
        'the sheet "Fares" has 1 formula with no saved value',
        'the sheet "Draft" is hidden, so it is left out',
    ]


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ('<number:number number:grouping="true"/><number:text> kg</number:text>', "-1,234.5 kg"),
        ("<number:currency-symbol>R$</number:currency-symbol><number:number/>", "-R$1234.5"),
        ("<number:currency-symbol/><number:number/>", "-NOK 1234.5"),
        ('<number:number number:display-factor="1000"/>', "-1.2345 (in full -1,234.5)"),
        (
            '<number:number number:min-integer-digits="5">'
            '<number:embedded-text number:position="2">/</number:embedded-text></number:number>',
            "-012/34.5",
        ),
    ],
    ids=["unit", "currency", "local currency", "thousands", "signs between digits"],
)
def test_a_number_has_its_unit_and_not_its_writers_decimal_mark(form, text):
    styles = (
        f'<number:number-style style:name="form">{form}</number:number-style>'
        '<style:style style:family="table-cell" style:name="own" style:data-style-name="form"/>'
    )
    amount = (
        'table:style-name="own" office:value-type="currency" office:currency="NOK" office:value="-1234.5"'
    )
    data = zipped({"content.xml": content("spreadsheet", table(row(cell("-1.235", amount))), styles)})
    assert blocks(read(data, "a.ods")) == ["## Fares", text]


def test_a_currency_that_only_the_text_names_is_kept():
    amount = cell("($5.50)", 'office:value-type="currency" office:value="-5.5"')
    data = zipped({"content.xml": content("spreadsheet", table(row(amount)))})
    assert blocks(read(data, "a.ods")) == ["## Fares", "-5.5 $"]


def test_slides_have_their_pages_charts_and_notes():
    def frame(role, text):
        return f'<draw:frame presentation:class="{role}"><draw:text-box>{line(text)}</draw:text-box></draw:frame>'

    body = (
        f'<draw:page draw:style-name="off">{frame("title", "Draft")}</draw:page>'
        f"<draw:page>{frame('page-number', '2')}{frame('title', 'Traffic')}"
        '<draw:frame><draw:object draw:href="./Object 1"/></draw:frame>'
        f"<presentation:notes>{frame('notes', 'Estimates.')}</presentation:notes></draw:page>"
    )
    data = table(row("", "Cars"), row("Nes", "8"))
    parts = {
        "content.xml": content(
            "presentation", body, style("drawing-page", "off", 'draw:visibility="hidden"')
        ),
        "Object 1/content.xml": content(
            "chart", f"<chart:chart><chart:title>{line('By port')}</chart:title>{data}</chart:chart>"
        ),
    }
    document = read(zipped(parts), "a.odp")
    assert blocks(document) == [
        "## Traffic",
        "Chart: By port",
        ",Cars/Nes,8",
        "### Speaker notes",
        "Estimates.",
    ]
    assert place_of(document, document.text.index("Nes")).page == 2
    assert reasons(document) == ["slide 1 is hidden, so it is left out; unhide it to have it read"]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"META-INF/manifest.xml": "<manifest><entry><encryption-data/></entry></manifest>"}, "encrypted"),
        ({"content.xml": "<cut"}, "damaged"),
        ({"other.xml": "<a/>"}, "damaged"),
        (
            {
                "content.xml": content(
                    "spreadsheet", table(row("1", attributes='table:number-rows-repeated="9000000"'))
                )
            },
            "more than 2,000,000 cells",
        ),
    ],
    ids=["encrypted", "cut short", "no content", "too many cells"],
)
def test_an_unreadable_file_is_refused_with_the_cause(parts, cause):
    with pytest.raises(StepFailed, match=cause):
        read(zipped(parts), "a.ods")
