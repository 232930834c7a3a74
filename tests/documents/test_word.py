import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from longdive.adapters.documents.formats import read_document
from tests.documents.test_documents import read
from tests.support.office_files import blocks, docx, paragraph, parts_of, reasons, run, zipped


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


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{text if text.startswith('<') else paragraph(text)}</w:tc>"


def table(*rows):
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def test_struck_text_is_left_out_however_it_was_struck():
    note = '<w:r><w:rPr><w:strike/></w:rPr><w:footnoteReference w:id="1"/></w:r>'
    data = docx(
        paragraph(run("The tenant ") + run("may ", "<w:strike/>") + run("may not keep goats.") + note)
        + paragraph(run("Hens are allowed.", "<w:dstrike/>"))
        + paragraph(
            run("Rent is 900.") + run("Rent is 750.", '<w:strike w:val="0"/>'), '<w:pStyle w:val="B"/>'
        ),
        styles='<w:style w:styleId="A"><w:rPr><w:strike/></w:rPr></w:style>'
        '<w:style w:styleId="B"><w:basedOn w:val="A"/></w:style>',
        footnotes=f'<w:footnote w:id="1">{paragraph("Up to three.")}</w:footnote>',
    )
    assert blocks(read(data, "a.docx")) == ["The tenant may not keep goats.", "Rent is 750."]


def test_signs_from_a_font_of_symbols_are_kept():
    def sign(font, code):
        return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'

    text = (
        f"{sign('Wingdings', 'F0FE')}{run(' Give ')}{sign('Symbol', 'F0A3')}{run('5 ')}"
        + run("m", '<w:rFonts w:ascii="Symbol"/>')
        + f"{run('g at ')}{sign('Symbol', 'F02D')}{run('4')}{sign('Webdings', 'F061')}"
    )
    assert read(docx(paragraph(text)), "a.docx").text == "☒ Give ≤5 μg at −4\uf061"


def test_clauses_have_the_numbers_that_word_shows():
    def level(depth, series, text, more=""):
        return (
            f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{series}"/>{more}'
            f'<w:lvlText w:val="{text}"/></w:lvl>'
        )

    def clause(text, list_id, depth=0):
        return paragraph(text, f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>')

    from_nine = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>'
    levels = level(0, "upperRoman", "Article %1") + level(1, "decimalZero", "%1.%2", "<w:isLgl/>")
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{list_id}"><w:abstractNumId w:val="0"/>{override}</w:num>'
        for list_id, override in enumerate(["", "", from_nine], 1)
    )
    clauses = [("Rent", 1), ("Due", 1, 1), (run("Pets", "<w:strike/>"), 1), ("Term", 2), ("End", 2, 1)]
    body = "".join(clause(*one) for one in [*clauses, ("Law", 3), ("Court", 3)])
    assert blocks(read(docx(body, numbering=numbering), "a.docx")) == [
        *("Article I Rent", "1.01 Due", "Article III Term", "3.01 End", "Article IX Law", "Article X Court")
    ]


def test_a_table_has_each_value_under_its_whole_name():
    inner = table(cell("Day") + cell("Night"), cell("3") + cell("4"))
    body = table(
        cell("Port", '<w:vMerge w:val="restart"/>') + cell("2024", '<w:gridSpan w:val="2"/>'),
        cell("", "<w:vMerge/>") + cell("In") + cell("Out"),
        cell(paragraph("Orvik") + paragraph("North")) + cell(paragraph(run("9", "<w:strike/>"))) + cell("2"),
        '<w:trPr><w:gridBefore w:val="2"/></w:trPr>' + cell(inner),
    )
    assert blocks(read(docx(body), "a.docx")) == [
        "Port,2024 In,2024 Out/Orvik; North,,2/,,(Day: 3, Night: 4)"
    ]


def test_a_text_box_is_read_once():
    box = f"<w:drawing><w:txbxContent>{paragraph('Shut in May.')}</w:txbxContent></w:drawing>"
    body = paragraph(
        f"{run('Open daily.')}<w:r><w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:r>"
    )
    assert blocks(read(docx(body), "a.docx")) == ["Open daily.", "Shut in May."]


def with_drawing(drawing, part):
    parts = parts_of(docx(paragraph(f"{run('See below.')}<w:r><w:drawing>{drawing}</w:drawing></w:r>")))
    relations = '<Relationships><Relationship Id="a" Target="drawn.xml"/></Relationships>'
    return read(zipped(parts | {"word/_rels/document.xml.rels": relations, "word/drawn.xml": part}), "a.docx")


def test_a_chart_is_read_as_a_table():
    data = CategoryChartData(number_format="0%")
    data.categories = ["Orvik", "Nes"]
    data.add_series("2023", [0.25, None])
    data.add_series("2024", [0.5, 0.75])
    document = with_drawing('<w:chart r:id="a"/>', data.xml_bytes(XL_CHART_TYPE.LINE))
    assert blocks(document) == ["See below.", "Chart", ",2023,2024/Orvik,25%,50%/Nes,,75%"]
    assert not document.unread


def test_smartart_is_read_as_an_outline():
    points = "".join(
        f'<pt modelId="{n}"><t><p><r><t>{text}</t></r></p></t></pt>'
        for n, text in enumerate(["Mate", "Captain"])
    )
    data = f'<data><ptLst>{points}</ptLst><cxnLst><cxn srcId="1" destId="0"/></cxnLst></data>'
    assert blocks(with_drawing('<w:relIds r:dm="a"/>', data)) == ["See below.", "- Captain\n  - Mate"]


@pytest.mark.parametrize(
    ("drawing", "reason"),
    [
        ('<w:chart r:id="a"/>', 'the chart "Fares" has no saved data'),
        (
            '<w:OLEObject ProgID="Excel.Sheet.12"/>',
            "an embedded object (Excel.Sheet.12) is not read; save it as a file of its own",
        ),
    ],
    ids=["chart", "object"],
)
def test_what_cannot_be_read_is_named(drawing, reason):
    chart = "<chartSpace><chart><title><p><t>Fares</t></p></title></chart></chartSpace>"
    assert reasons(with_drawing(drawing, chart)) == [reason]
