"""What code alone can tell of a claim."""

import pytest

from longdive.core.claims import cite, split_statements
from longdive.core.evidence import Snapshot
from longdive.core.facts import Wording
from longdive.core.marks import mark_claims
from longdive.core.report import Claim
from longdive.core.support import Comparison, Page, Quote
from longdive.core.text import detect_language

TABLE = "Sales of the firm (in millions)\n\n| Year | Sales |\n|---|---|\n| 2021 | 1,250 |"


def compare(claim, source):
    page, wording = Page(Snapshot(url="https://a.test/", text=source)), Wording(claim, detect_language(claim))
    return Comparison(wording, [Quote(page, span) for span in page.locate(wording, 4)])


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
        ("It was built by Siemens.", "It was built by Bosch.", "Siemens"),
        ("It beat GPT-4.", "It beat GPT-3.", "GPT-4"),
        ("She called it “the best pump ever made”.", "She called it a good pump.", "the best pump ever made"),
        ("Sales rose 35%, from 80 to 100.", "Sales rose from 80 to 100.", "35%"),
        ("销量为120亿台。", "销量为120万台。", "120亿"),
    ],
)
def test_a_changed_fact_bars_support(claim, source, lacking):
    assert [fact.text for fact in compare(claim, source).firm] == [lacking]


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


BODY = """Dr. Ames sold **3** pumps. [E1] Was it enough? You should ask.

## More

- One item [E2].
- 销量上升[E3]。价格下降。[E4]

| Make | Price |
|---|---|
| Harlow | $900 [E5] |

```
print(1)
```"""


def test_sentences_items_and_rows_are_statements_and_code_is_not():
    assert [(s.text, s.labels) for s in split_statements(BODY) if s.asserts] == [
        ("Dr. Ames sold 3 pumps.", ["E1"]),
        ("One item.", ["E2"]),
        ("销量上升。", ["E3"]),
        ("价格下降。", ["E4"]),
        ("Harlow | $900", ["E5"]),
    ]


def test_a_new_citation_goes_where_a_writer_would_put_it():
    assert cite("It rose [E1][E2].", ["E2", "E3"]) == "It rose [E2][E3]."
    assert cite("| a | b |", ["E3"]) == "| a | b [E3] |"


def test_marking_and_dropping_keep_lists_and_tables_whole():
    claims = [
        Claim(
            text=s.text,
            start=s.start,
            end=s.end,
            verdict="partial" if s.labels[0] in "E1 E2 E5" else "supported",
        )
        for s in split_statements(BODY)
        if s.labels
    ]
    assert "| Harlow | $900 [E5] ⚠ (partly supported) |" in mark_claims(BODY, claims, "en", strict=False)[0]
    body, kept, dropped = mark_claims(BODY, claims, "en", strict=True)
    assert (
        body.startswith("Was it enough? You should ask.\n\n## More\n\n- 销量") and "|---|---|\n\n```" in body
    )
    assert ([body[c.start : c.end] for c in kept], len(dropped)) == (["销量上升[E3]。", "价格下降。[E4]"], 3)
