from io import BytesIO

from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from longdive.core.text.sentences import place_of
from tests.documents.test_documents import read
from tests.support.office_files import blocks, reasons, saved

BOX = (0, 0, 100, 100)
WITH_BULLETS, TITLE_ONLY = 1, 5


def add_slide(deck, title, layout=TITLE_ONLY):
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    slide.shapes.title.text = title
    return slide


def test_a_slide_is_a_page_with_its_title_text_and_notes():
    deck = Presentation()
    first = add_slide(deck, "Ferries", WITH_BULLETS)
    body = first.placeholders[1].text_frame
    body.text = "Routes\nOrvik\nSunde"
    body.paragraphs[1].level = 1
    body.paragraphs[2].runs[0].font._element.set("strike", "sngStrike")
    first.notes_slide.notes_text_frame.text = "Orvik loses money."
    add_slide(deck, "Draft").element.set("show", "0")
    add_slide(deck, "").shapes.add_group_shape().shapes.add_textbox(*BOX).text = "Fares rise in May."
    document = read(saved(deck), "a.pptx")

    assert document.title == "Ferries"
    assert blocks(document) == [
        *("## Ferries", "- Routes\n  - Orvik", "### Speaker notes", "Orvik loses money."),
        *("## Slide 3", "Fares rise in May."),
    ]
    assert [place_of(document, document.text.index(word)).page for word in ("loses", "Fares")] == [1, 3]
    assert reasons(document) == ["slide 2 is hidden, so it is left out; unhide it to have it read"]


def test_a_table_has_its_merged_labels_in_each_row_and_column():
    deck = Presentation()
    table = add_slide(deck, "Traffic").shapes.add_table(4, 3, *BOX).table
    texts = ["Port", "2024", "", "", "In", "Out", "Nes", "1", "2", "", "3", "4"]
    for cell, text in zip(table.iter_cells(), texts, strict=True):
        cell.text = text
    for first, last in ((0, 0), (1, 0)), ((0, 1), (0, 2)), ((2, 0), (3, 0)):
        table.cell(*first).merge(table.cell(*last))
    assert blocks(read(saved(deck), "a.pptx"))[1:] == ["Port,2024 In,2024 Out/Nes,1,2/Nes,3,4"]


def test_charts_are_tables_with_each_value_by_its_own_label():
    bars, dots, deck = CategoryChartData(), XyChartData(), Presentation()
    for year in "2023", "2024":
        group = bars.add_category(year)
        group.add_sub_category("H1")
        group.add_sub_category("H2")
    bars.add_series("Cars", [1, 2, None, 4])
    dots.add_series("Terna").add_data_point(10, 5)
    dots.add_series("Lomvi").add_data_point(12, 7)
    shapes = add_slide(deck, "Traffic").shapes
    shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, *BOX, bars).chart.chart_title.text_frame.text = "By half"
    chart = shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *BOX, dots).chart
    chart.category_axis.axis_title.text_frame.text = "Knots"
    assert blocks(read(saved(deck), "a.pptx"))[1:] == [
        *("Chart: By half", ",Cars/2023 H1,1/2023 H2,2/2024 H1,/2024 H2,4"),
        *("Chart", "Knots,Terna,Lomvi/10,5,/12,,7"),
    ]


def test_a_slide_that_is_only_a_picture_is_named():
    deck = Presentation()
    Image.new("RGB", (2, 2)).save(picture := BytesIO(), "png")
    add_slide(deck, "Results").shapes.add_picture(picture, *BOX)
    [part] = read(saved(deck), "a.pptx").unread
    assert (part.page, part.reason) == (1, "slide 1 shows a picture in place of text, which is not read")
