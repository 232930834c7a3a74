"""A PDF's text reads as it is printed."""

from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdive.adapters.documents import ocr
from longdive.adapters.documents.builder import RawDocument
from longdive.adapters.documents.pdf import read as read_pdf
from longdive.adapters.documents.pdf.page import Run
from longdive.adapters.documents.pdf.right_to_left import glyph_text
from longdive.adapters.documents.pdf.scripts import text_of
from longdive.adapters.documents.pdf.symbol_fonts import sign_of
from longdive.adapters.documents.pdf.tex_symbols import tex_symbol
from longdive.core.errors import StepFailed
from tests.documents.test_documents import read
from tests.support.pdfs import box, drawn, lines, picture, raised, rows, rule, scanned, text, typeset

PROSE = "The ferry to the outer islands sails twice a day in summer, and the harbour board pays for it."


def text_in(data):
    return read(data, "a.pdf").text


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (("It carried 4,210", "3", " cars."), "It carried 4,210^3 cars."),
        (("About 10", "6", " cells grew."), "About 10^6 cells grew."),
        (("It is 3.84 × 10", "-9", " metres."), "It is 3.84 × 10^-9 metres."),
        (("It sailed on the 21", "st", " of May."), "It sailed on the 21st of May."),
        (("It is late.", "12,13", " Nobody waits."), "It is late.^12,13 Nobody waits."),
    ],
)
def test_raised_text_never_becomes_a_digit_of_the_number_before_it(parts, expected):
    assert text_in(drawn(raised(50, 100, *parts))) == expected


@pytest.mark.parametrize("typographic", ["true", "false"])
@pytest.mark.parametrize("turn", [0, 90])
def test_the_raised_digits_that_a_font_has_of_its_own_are_raised_too(typographic, turn):
    source = f"#set super(typographic: {typographic})\n#show: rotate.with({turn}deg, reflow: true)\n"
    source += (
        "Debt of 45#super[4] and 1,480#super[12] at 7#super[a] or 10#super[−9] (CO#sub[2]), in 2019-2020."
    )
    assert text_in(typeset(source)) == "Debt of 45^4 and 1,480^12 at 7^a or 10^-9 (CO2), in 2019-2020."


def test_columns_are_read_in_turn_and_no_running_head_or_footnote_parts_a_sentence():
    paragraphs = [
        " ".join(
            f"Crossing {n}{part} was slow, since the wind blew hard from the west." for part in "abcdefg"
        )
        for n in range(24)
    ]
    source = (
        '#set page("a5", columns: 2, numbering: "1", header: context [#here().page() #h(1fr) CHAPTER 3. FERRIES])\n'
        "#set par(justify: true)\n#lorem(0)#footnote[Logs of the harbour board.]\n\n"
    )
    found = text_in(typeset(source + "\n\n".join(paragraphs)))
    assert "CHAPTER" not in found
    assert "Logs of the harbour board." in found
    assert " ".join(paragraphs) in " ".join(block for block in found.split("\n\n") if "Crossing" in block)


def test_a_sentence_goes_on_over_the_page_and_its_number_even_before_a_capital():
    first = lines(50, 680, PROSE.replace(".", ","), "as was agreed with the")
    pages = [first, text(50, 60, "County Council in 2019."), text(50, 60, PROSE), text(50, 60, "The end.")]
    numbered = [page + text(300, 730, str(number), size=13) for number, page in enumerate(pages, 41)]
    assert text_in(drawn(*numbered)).split("\n\n") == [
        PROSE.replace(".", ", as was agreed with the County Council in 2019."),
        PROSE,
        "The end.",
    ]


def test_a_hyphen_at_the_end_of_a_line_stays_unless_it_only_broke_a_word():
    page = lines(
        50,
        100,
        "The harbour board has asked each of the tenants on the quay to take a long-",
        "term lease, and the board has asked those who already have one to re-",
        "sign it. The tenants say that they have had no word of any such agree-",
        "ment so far.",
    )
    found = text_in(drawn(page))
    assert all(word in found for word in (" long-term ", " re-sign ", " agreement "))


def test_a_command_between_lines_of_prose_stands_alone_and_code_keeps_its_indent():
    page = (
        text(50, 100, PROSE) + text(50, 112, "To list them, type") + text(80, 124, "ls boats", font="fixed")
    )
    page += text(50, 136, "and read the names.") + text(50, 170, "if late:", font="fixed")
    page += text(74, 182, "wait()", font="fixed")
    assert text_in(drawn(page)).split("\n\n")[1:] == [
        "ls boats",
        "and read the names.",
        "```\nif late:\n    wait()\n```",
    ]


def test_a_bold_line_is_a_heading_unless_it_states_something():
    page = text(50, 80, "Timetable", 16, "bold") + text(50, 110, PROSE)
    page += text(50, 140, "Fares rose 4.5%", font="bold") + text(50, 170, PROSE)
    assert text_in(drawn(page)).split("\n\n") == ["# Timetable", PROSE, "Fares rose 4.5%", PROSE]


def test_struck_words_are_left_out_and_underlined_ones_are_not():
    source = "The tenant #strike[may] may not sublet. The rent is #strike[900] #underline[750] euros."
    assert text_in(typeset(source)) == "The tenant may not sublet. The rent is 750 euros."


def test_a_correction_that_touches_the_struck_figure_keeps_all_its_digits():
    source = "The cap is EUR #strike[1,000,000]2,500,000 until 202#strike[3]4, for #strike[9]1 year."
    assert text_in(typeset(source)) == "The cap is EUR 2,500,000 until 2024, for 1 year."


def test_the_title_stays_though_the_running_heads_repeat_it():
    pages = [text(50, 40, "Ferries of the North", 9 if n else 22) + text(50, 200, PROSE) for n in range(4)]
    assert text_in(drawn(*pages)).startswith("# Ferries of the North")


def test_the_values_of_a_form_stand_beside_their_labels():
    fields = [
        "/Subtype /Widget /FT /Tx /T (a) /V (11.5) /Rect [110 688 200 702]",
        "/Subtype /Widget /FT /Tx /T (b) /V (hidden) /F 2 /Rect [300 688 400 702]",
    ]
    found = text_in(drawn(text(50, 100, "Length") + text(50, 140, PROSE), annotations=fields))
    assert found.split("\n\n") == ["Length 11.5", PROSE]


def test_boxes_in_a_font_of_signs_show_which_is_ticked():
    page = text(50, 100, "Insured: Yes") + text(110, 100, "x", font="dingbats")
    page += text(124, 100, "No") + text(140, 100, "o", font="dingbats")
    assert text_in(drawn(page)) == "Insured: Yes ☒ No ☐"


def test_symbol_and_tex_fonts_give_their_signs():
    assert "".join(sign_of("SymbolMT", code) for code in "\uf06d\uf0b3\uf0b1\uf0b4\uf0a3\uf0e5a") == "μ≥±×≤∑a"
    assert [tex_symbol("CMEX10", ord(code)) for code in "XY"] == ["∑", "∏"]
    assert [tex_symbol("CMSY10", ord(code)) for code in "hi>"] == ["⟨", "⟩", "⊤"]
    assert tex_symbol("EUFM10", 200) == "\ufffd"


def test_a_formula_is_written_on_one_line():
    found = text_in(typeset(f"{PROSE}\n$ y = (a + b) / c + x^2 $\n{PROSE}"))
    assert "𝑦 = ((𝑎 + 𝑏)/𝑐) + 𝑥^2" in found


def test_arabic_is_in_the_order_of_reading_with_its_ligatures_and_vowel_signs():
    assert glyph_text("خالل", [30, 20, 20, 10], [40, 30, 30, 20]) == "خلال"
    assert glyph_text("أي\u064bضا", [40, 30, 22, 20, 10], [44, 40, 25, 30, 20]) == "أيض\u064bا"
    printed = ["سنة", "New", "York", "في", "2019"][::-1]
    printed[2:4] = "New", "York"
    runs = [Run(word, 40 * index, 40 * index + 36, 100, 10) for index, word in enumerate(printed)]
    assert text_of(runs) == "سنة New York في 2019"


def test_each_line_and_cell_has_its_place_on_the_page():
    table = rows(396, ["", "2022", "2023"], ["Fares", "410", "520"], ["Mail", "3", "4"])
    document = read(drawn(text(50, 100, PROSE), table), "a.pdf")
    places = {document.text[place.start : place.end]: place for place in document.places}
    assert (places[PROSE].page, places["520"].page) == (1, 2)
    left, top, right, bottom = places["520"].box
    assert left < 372 / 612 < right < 382 / 612
    assert 396 / 792 < top < 406 / 792 < bottom


def test_a_chart_is_a_figure_whose_labels_form_no_row():
    bars = "".join(
        box(100 + 60 * n, 300 - height, 140 + 60 * n, 300) for n, height in enumerate((60, 110, 150))
    )
    labels = "".join(text(108 + 60 * n, 318, str(2021 + n)) for n in range(3)) + text(230, 144, "150")
    page = bars + rule(90, 300, 280, 300) + labels + text(90, 335, "Figure 1: Crossings")
    document = read(drawn(page), "a.pdf")
    assert [(figure.page, figure.caption) for figure in document.figures] == [(1, "Figure 1: Crossings")]
    assert "[Labels in a figure, in no order: 150; 2021; 2022; 2023]" in document.text


X, Y = st.integers(0, 9).map(lambda n: 50 + 50 * n), st.integers(0, 30).map(lambda n: 200 + 7 * n)
WORDS = st.sampled_from(
    ["{}", "({})", "${}", "Port {}", "and the {} boats that sail from the", "{} 2023", "* {}"]
)
PRINTED = st.tuples(
    X, Y, WORDS, st.sampled_from([6, 10, 10, 10, 16]), st.sampled_from(["plain", "bold", "fixed"])
)
RULES = st.builds(
    lambda x, y, is_level: rule(50, y + 3, 550, y + 3) if is_level else rule(x - 3, 190, x - 3, 420),
    X,
    Y,
    st.booleans(),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(PRINTED, min_size=1, max_size=40, unique_by=lambda item: item[:2]), st.lists(RULES, max_size=8)
)
def test_no_layout_loses_a_figure(printed, rules):
    """Rules may strike words out, so they only have to be survived."""
    figures = [str(7100 + index) for index in range(len(printed))]
    page = "".join(
        text(x, y, words.format(figure), size, font)
        for (x, y, words, size, font), figure in zip(printed, figures, strict=True)
    )
    found = text_in(drawn(page))
    assert [figure for figure in figures if figure not in found] == []
    assert PROSE in text_in(drawn(text(50, 100, PROSE) + page + "".join(rules)))


COVER = text(50, 80, "Ferries of the North", 20, "bold") + text(50, 110, "By Ada Frost and Ben Winter")


@pytest.mark.parametrize(
    "stated", ["(anonymous)", "PowerPoint Presentation", "draft3.docx", "Last year's template"]
)
def test_the_title_and_authors_are_those_on_the_first_page(stated):
    document = read(drawn(COVER + text(50, 170, PROSE), info=f"/Title ({stated}) /Author (admin)"), "a.pdf")
    assert (document.title, document.authors) == ("Ferries of the North", ["Ada Frost", "Ben Winter"])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Published 5 March 2019", date(2019, 3, 5)),
        ("For the year ended December 31, 2018", None),
        ("The board met on May 20, 2023 and agreed.", date(2023, 6, 1)),
    ],
)
def test_the_day_that_the_file_was_made_counts_only_if_the_text_bears_it_out(line, expected):
    page = COVER + text(50, 140, line) + text(50, 170, PROSE)
    assert read(drawn(page, info="/CreationDate (D:20230601120000Z)"), "a.pdf").published == expected


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


@pytest.mark.usefixtures("without_ocr")
def test_without_ocr_a_scanned_page_is_named_and_a_blank_one_is_not():
    document = read(drawn(text(50, 100, PROSE), picture(), ""), "a.pdf")
    assert [part.page for part in document.unread] == [2]
    assert "longdive[ocr]" in document.unread[0].reason


@pytest.mark.usefixtures("without_ocr")
def test_a_stamp_does_not_make_a_scan_read():
    with pytest.raises(StepFailed, match="is a scan"):
        read(drawn(picture() + text(50, 30, "Scanned at the registry")), "a.pdf")


@pytest.mark.slow
@pytest.mark.parametrize("turn", [0, 90, 180])
def test_ocr_reads_only_the_scanned_page_whichever_way_up_it_lay(turn):
    lease = text(50, 100, "The rent is 1,150 euros a month, and it is due on the first day.", 12)
    lease += rows(
        160, ["", "2022", "2023"], ["Rent", "", "1,150"], ["Heating", "80", "95"], ["Water", "21", "24"]
    )
    said = []
    data = scanned(drawn(text(50, 100, PROSE), lease), {2}, turn)
    [document] = read_pdf(RawDocument(data, "file:///lease.pdf", progress=said.append))
    assert "The rent is 1,150 euros a month" in document.text
    assert "| Rent |  | 1,150 |" in document.text
    assert (document.ocr_pages, document.unread) == ([2], [])
    assert said == ["OCR of page 1 of 1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "Арендная плата составляет 1150 рублей в месяц и вносится первого числа каждого месяца.",
        "Το ενοίκιο είναι 1150 ευρώ το μήνα και καταβάλλεται την πρώτη ημέρα.",
    ],
    ids=["Russian", "Greek"],
)
def test_a_scan_in_a_script_that_ocr_does_not_know_is_named_and_gives_no_fragments(line):
    document = read(scanned(typeset(f"{PROSE}\n#pagebreak()\n{line}\n\n{line}\n\n1150"), {2}), "a.pdf")
    assert document.text == PROSE
    assert [part.page for part in document.unread] == [2]
