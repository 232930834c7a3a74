import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdive.core.evidence import Position, Snapshot, Span
from longdive.core.text.sentences import LONGEST_BLOCK, place_of, split_passages, split_sentences
from longdive.core.text.table_headers import headed_context


def units(text):
    return [text[unit.start : unit.end] for unit in split_sentences(text)]


def span_of(snapshot, words):
    start = snapshot.text.index(words)
    return Span(start, start + len(words))


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Wu met J. K. Rowling in the U.S. last May.", "It cost $3.50, e.g. for tea.", "Why?"],
        ['She said "Stop."', "He did.[12]", "See Fig. 3 and No. 5."],
        ["It has 400 residents.^12", "Some left.^3,5–7", "Why?^a", "“Work.”^(2)", "Or rent.[^n1]", "Yes."],
        ["Wu et al.^4 found 10^6 cells in 3 sq. ft.^2 of it.", "效率高。^12", "是的。"],
        ["Call os.path.join for that.", "os.path.split() undoes it."],
        ["Am 3. Oktober kam er.", "Das war z. B. gut."],
        ["Это первое.", "Это второе!"],
        ["यह पहला है।", "यह दूसरा है।"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(sentences):
    assert units(" ".join(sentences)) == sentences


def test_chinese_needs_no_spaces_and_keeps_its_closing_marks():
    sentences = ["效率是3.5倍。", "他说：“真的吗？”", "是的！"]
    assert units("".join(sentences)) == sentences


def test_a_table_row_is_one_unit_that_knows_its_header():
    text = "| Fuel | Cost |\n|---|---|\n| Gas | High. Rising. |\n| Sun | None |\n\nAfter."
    assert units(text) == ["| Gas | High. Rising. |", "| Sun | None |", "After."]
    headers = [unit.header and unit.header.cut(text) for unit in split_sentences(text)]
    assert headers == ["| Fuel | Cost |", "| Fuel | Cost |", None]


@pytest.mark.parametrize(
    "block",
    ["```python\n# Not a heading. Really.\n\nx = 1\n```", "````\n```\n````", "$$\na. B = c\n$$", "$$a. B$$"],
)
def test_code_and_formulas_stay_whole(block):
    assert units(f"# Title\n\nBefore:\n\n{block}\n\nAfter.") == ["Before:", block, "After."]


PIECES = [
    "Word",
    "e.g.",
    ". ",
    "? ",
    "。",
    "中文",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "\t",
    "\xa0",
    "# ",
    "- ",
    "1. ",
]
PIECES += ["|", "|---|", "```", "~~~", "$$", '"', ":", "x" * 900]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_spans_are_in_order_inside_the_text_and_each_in_one_passage(text):
    sentences, end = split_sentences(text), 0
    for unit in sentences:
        assert end <= unit.start < unit.end <= len(text)
        cut = text[unit.start : unit.end]
        assert cut == cut.strip()
        assert len(cut) <= LONGEST_BLOCK
        end = unit.end
    passages = split_passages(Snapshot(url="u", text=text))
    assert [unit for passage in passages for unit in passage.sentences] == sentences


GUIDE = Snapshot(url="u", text="# Guide\n\nIntro.\n\n## Setup\n\nOne. Two. Three.\n\n## Use\n\nFour.")


def test_a_passage_stays_under_its_heading():
    assert [(passage.heading, passage.span.cut(GUIDE.text)) for passage in split_passages(GUIDE)] == [
        ("Guide", "Intro."),
        ("Guide > Setup", "One. Two. Three."),
        ("Guide > Use", "Four."),
    ]


def test_context_is_whole_sentences_of_the_same_section():
    assert headed_context(GUIDE, span_of(GUIDE, "Two."), 500) == ("One.", "Three.")
    assert headed_context(GUIDE, span_of(GUIDE, "Two."), 5) == ("One.", "")


def test_a_place_has_its_heading_and_page():
    paged = Snapshot(
        url="u", text=GUIDE.text, marks=[Position(offset=0, page=1), Position(offset=30, page=2)]
    )
    place = place_of(paged, paged.text.index("Four"))
    assert (place.heading, place.page) == ("Use", 2)
