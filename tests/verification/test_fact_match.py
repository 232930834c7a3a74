"""What code alone can tell of a claim."""

import pytest

from longdive.core.evidence import Snapshot
from longdive.core.text.words import detect_language
from longdive.core.verification.comparison import ClaimComparison
from longdive.core.verification.fact_match import ParsedText
from longdive.core.verification.passage_search import IndexedPage, Quote

TABLE = "Sales of the firm (in millions)\n\n| Year | Sales |\n|---|---|\n| 2021 | 1,250 |"


DAILY = "| Case | Billion a day |\n|---|---|\n| Low | 0.78 |"


def compare(claim, source, *, header="", before="", **about):
    page = IndexedPage(Snapshot(**{"url": "https://a.test/", "text": source} | about))
    wording = ParsedText(claim, detect_language(claim), header)
    return ClaimComparison(wording, [Quote(page, span) for span in page.locate(wording, 4)], before=before)


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("It sold 1.2 million pumps.", "It sold 1,200,000 pumps."),
        ("It sold about 1.2m pumps.", "It sold 1,234,567 pumps."),
        ("It sold over 260,000 pumps.", "It sold 268,400 pumps."),
        ("It sold about 1,300 pumps.", "It sold 1260 pumps."),
        ("It sold twenty-five pumps.", "It sold 25 pumps."),
        ("Sales rose 45%.", "Sales rose 45.3 percent."),
        ("Sales fell by 3%.", "The change in sales was -3%."),
        ("Sales were $3 million.", "Sales were 3 to 5 million dollars."),
        ("Sales were $4.5bn.", "Sales were USD 4,500 million."),
        ("The plant gives 2 GW.", "The plant gives 2,000 megawatts."),
        ("Sales were 1.25 billion in 2021.", TABLE),
        ("It opened on March 5, 2020.", "It opened on 2020-03-05."),
        ("It opened in the 1990s.", "It opened in 1994."),
        ("It was shut from 2019 to 2020.", "It was shut in 2019–20."),
        ("It opened in the US.", "It opened in the United States."),
        ("Sales rose 25%, from 80 to 100.", "Sales rose from 80 to 100."),
        ("The low case is 0.78 billion a day.", DAILY),
        ("It ran for 2 years.", "It ran for 24 months."),
        ("It ran for 11 years, from 2009 to 2020.", "It ran from 2009 to 2020."),
        ("It ran on 3–5 March.", "It ran from March 3 to March 5."),
        ("Sales were ¥45 million.", "Sales were 45 million yuan."),
        ("Sales rose 3 percentage points, from 5 to 8%.", "Sales rose from 5% to 8%."),
        ("It has 40 plants, 10 of them (25%) new.", "It has 40 plants, 10 of them new."),
        ("工厂于2020年建成。", "工厂于2020年3月建成。"),
        ("销量为120万台。", "销量为1,200,000台。"),
        ("销量增长了45%。", "销量增长了百分之四十五。"),
        ("销量为35000台。", "销量为三万五千台。"),
        ("哈洛公司在2020年3月的收入为3.5亿美元。", "In March 2020 the revenue of Harlow was $350 million."),
        ("Munich sold 1.5 million of them.", "In München sind es 1,5 Millionen, und das ist nicht wenig."),
    ],
)
def test_a_faithful_rewording_lacks_nothing(claim, source):
    comparison = compare(claim, source)
    assert comparison.quotes and comparison.lacks == []


@pytest.mark.parametrize(
    ("claim", "source", "lacking"),
    [
        ("It sold 1.2 billion pumps.", "It sold 1.2 million pumps.", "1.2 billion"),
        ("It sold 40 pumps.", "It sold 42 pumps.", "40"),
        ("It sold over 300 pumps.", "It sold 290 pumps.", "300"),
        ("The plant gives 5 GW.", "The plant gives 5 MW.", "5 GW"),
        ("It costs €500.", "It costs $500.", "€500"),
        ("It works at 20 degrees.", "It works at -20 degrees.", "20"),
        ("It opened in 2000.", "It opened in 2001.", "2000"),
        ("It opened on 6 March 2020.", "It opened on March 5, 2020.", "6 March 2020"),
        ("It needs version 3.11.2.", "It needs version 3.11.4.", "3.11.2"),
        ("Sales rose 35%, from 80 to 100.", "Sales rose from 80 to 100.", "35%"),
        ("The fire killed 2,000 people.", "The fire of 1987 killed 31 people.", "2,000"),
        ("The fire killed 15 people.", "The fire of 15 March killed 31 people.", "15"),
        ("It killed about 2,000.", "The 1987 floods killed 31.", "2,000"),
        ("It pays $2,024.", "In 2024 it pays $7,500.", "$2,024"),
        ("Sales were 2 billion in 2021.", TABLE, "2 billion"),
        ("The low case is 0.78 million a day.", DAILY, "0.78 million"),
        (
            "It has 30 plants, 20 new, and a margin of 50%.",
            "It has 30 plants, 20 new. Its margin is 8%.",
            "50%",
        ),
        ("It has 30 plants, 20 new, and pays $50.", "It has 30 plants, 20 new, and pays $8.", "$50"),
        ("It lasts 12 years.", "It lasts 12 weeks.", "12 years"),
        ("It cost $45 million.", "It cost ¥45 million.", "$45 million"),
        ("It cost US$45.", "It cost C$45.", "US$45"),
        ("It draws 5 MW.", "It draws 5 mW.", "5 MW"),
        ("It holds 102 cells.", "It holds 10² cells.", "102"),
        ("销量为120亿台。", "销量为120万台。", "120亿"),
    ],
)
def test_a_changed_fact_rules_out_support(claim, source, lacking):
    assert [fact.text for fact in compare(claim, source).conflicts] == [lacking]


@pytest.mark.parametrize(
    ("claim", "source", "verdict"),
    [
        ("Heat pumps work in winter.", "It is cold. Heat pumps work in winter!", "supported"),
        ("Heat pumps fail in winter.", "It is a myth that heat pumps fail in winter.", "unchecked"),
        ("Heat pumps do not work in winter.", "Heat pumps work in winter.", "partial"),
        ("Heat pumps work in winter.", "Heat pumps do not work in winter.", "partial"),
        ("热泵在冬季不能工作。", "热泵在冬季能工作。", "partial"),
        ("Penguins wrote the compiler.", "Heat pumps work in winter.", "unsupported"),
    ],
)
def test_without_a_model_only_a_whole_sentence_word_for_word_is_supported(claim, source, verdict):
    assert compare(claim, source).verdict()[0] == verdict


@pytest.mark.parametrize(
    ("claim", "source", "lacking"),
    [
        ("The grant pays $2,000.", "The grant pays $7,500.", ["$2,000"]),
        ("Sales rose by 15%.", "Sales rose by 40%.", ["15%"]),
        ("The plant opened in 2024.", "The plant opened in 2009.", ["2024"]),
        ("The plant opened on 15 March 2024.", "The plant opened on 2 May.", ["15 March 2024"]),
        ("The plant opened on 2 May 2024.", "The plant opened on 2 May.", []),
        ("The plant opened in March 2024.", "The plant opened today.", []),
    ],
)
def test_a_publication_date_bears_out_only_a_date_that_the_passage_leaves_unsaid(claim, source, lacking):
    assert [fact.text for fact in compare(claim, source, published="2024-03-15").conflicts] == lacking


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("✓", "✗"),
        ("x != 0", "x = 0"),
        ("AA+", "AA-"),
        ("C++", "C"),
        ("₹5", "₩5"),
        ("102", "10²"),
        ("MW", "mW"),
    ],
)
def test_a_changed_sign_is_not_word_for_word(mine, theirs):
    source = f"The **final** answer,\u200b we hear, is “{theirs}”.[3]"
    assert not compare(f"The final answer we hear is {mine}.", source).verbatim
    assert compare(f"The final answer we hear is {theirs}.", source).verbatim


def test_a_row_is_word_for_word_only_under_the_same_header():
    source = "| Make | Price | Fee |\n|---|---|---|\n| Harlow | $900 | $40 |"
    for header, verdict in [("Make | Price | Fee", "supported"), ("Make | Fee | Price", "unchecked")]:
        assert compare("Harlow | $900 | $40", source, header=header).verdict()[0] == verdict


def test_a_pronoun_is_word_for_word_only_after_the_same_sentence():
    source = "Harlow makes pumps. It went bankrupt."
    for before, verdict in [("Harlow makes pumps.", "supported"), ("Bosch makes pumps.", "unchecked")]:
        assert compare("It went bankrupt.", source, before=before).verdict()[0] == verdict
