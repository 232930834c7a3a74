"""What in a report is a claim, where its mark goes, and what is left when it is dropped."""

import pytest

from longdive.core.report.types import Claim
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.statements import cite, split_statements
from longdive.core.verification.verdict_marks import mark_claims

BODY = """Dr. Ames sold **3** pumps. [E1] If you buy 8, you need 16 kW.

## 2. More

### Sales rose 45%

- One item [E2].
- 销量上升[E3]。价格下降。[E4]

Prices, in thousands of euros:

| Make | Price | Fee | Source |
|---|---|---|---|
| Harlow | 900 | 40 | [E5] |
| | 800 [E6] | — | |

```
print(1)
```"""
MARK = " ⚠ (unsupported)"


def marked(body, *failing, strict=False):
    """`failing` are the ends of those claims' words."""
    claims = [
        Claim(
            **s.model_dump(include={"start", "end", "kind"}),
            text=s.said,
            evidence=s.labels,
            verdict="unsupported" if s.text.endswith(failing) else "supported",
        )
        for s in split_statements(body)
    ]
    return mark_claims(body, claims, "en", strict=strict)


def test_sentences_items_cells_and_headings_with_figures_are_statements_and_code_is_not():
    assert [(s.said, s.labels) for s in split_statements(BODY)] == [
        ("Dr. Ames sold 3 pumps.", ["E1"]),
        ("If you buy 8, you need 16 kW.", []),
        ("Sales rose 45%", []),
        ("One item.", ["E2"]),
        ("销量上升。", ["E3"]),
        ("价格下降。", ["E4"]),
        ("Prices, in thousands of euros:", []),
        ("Harlow | Price (in thousands of euros): 900", ["E5"]),
        ("Harlow | Fee (in thousands of euros): 40", ["E5"]),
        ("Harlow | Price (in thousands of euros): 800", ["E6"]),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "| Make | Price | Sold |\n|---|---|---|\n| A \\| B | $9 [E1] | ✓ [E2] |",
        "Make | Price | Sold\n---|---|---\nA \\| B | $9 [E1] | ✓ [E2]",
        "> |Make|Price|Sold|\n> |-|-|-|\n> |A \\| B|$9 [E1]|✓ [E2]|",
    ],
)
def test_a_cell_is_found_however_its_table_is_written(table):
    assert [(table[s.start : s.end], s.said) for s in split_statements(table)] == [
        ("$9 [E1]", "A | B | Price: $9"),
        ("✓ [E2]", "A | B | Sold: ✓"),
    ]


def test_a_list_item_knows_the_sentence_that_opens_its_list():
    found = split_statements("Two firms left:\n\n- Harlow [E1]\n- Bosch [E1]\n\nOthers stayed [E2].")
    assert [s.lead_in for s in found] == ["", "Two firms left:", "Two firms left:", ""]


def test_a_new_citation_goes_where_a_writer_would_put_it():
    assert cite("It rose [E1][E2].", ["E2", "E3"]) == "It rose [E2][E3]."
    assert cite("**It rose.**", ["E3"]) == "**It rose [E3].**"
    assert cite("It rose in the U.S.", ["E3"]) == "It rose in the U.S. [E3]"


@pytest.mark.parametrize(
    ("body", "failing", "expected"),
    [
        ("It rose [E1]. It fell [E2].", "rose.", f"It rose [E1]{MARK}. It fell [E2]."),
        ("It rose. [E1] It fell. [E2]", "rose.", f"It rose{MARK}. [E1] It fell. [E2]"),
        ("**It rose [E1].** It fell.", "rose.", f"**It rose [E1]{MARK}.** It fell."),
        ("销量上升[E3]。价格下降。", "上升。", f"销量上升[E3]{MARK}。价格下降。"),
        ("## Sales rose 45%\n\nThey did.", "45%", f"## Sales rose 45%{MARK}\n\nThey did."),
        ("|a|b|c|\n|-|-|-|\n| x | 9 | 4 [E1] |", "9", f"|a|b|c|\n|-|-|-|\n| x | 9{MARK} | 4 [E1] |"),
    ],
)
def test_a_mark_stands_inside_its_own_sentence_cell_or_heading(body, failing, expected):
    text, claims, _ = marked(body, failing)
    assert text == expected
    assert [MARK in text[c.start : c.end] for c in claims] == [c.verdict == "unsupported" for c in claims]


def test_dropping_keeps_lists_and_tables_whole_and_a_heading_is_marked_instead():
    body, kept, dropped = marked(BODY, "pumps.", "45%", "item.", "900", "800", strict=True)

    assert body.startswith(
        f"If you buy 8, you need 16 kW.\n\n## 2. More\n\n### Sales rose 45%{MARK}\n\n- 销量"
    )
    assert "|---|\n| Harlow | — | 40 | [E5] |\n\n```" in body
    assert ([body[c.start : c.end] for c in kept][-3:], len(dropped)) == (
        ["价格下降。[E4]", "Prices, in thousands of euros:", "40"],
        4,
    )


def test_a_dropped_cell_leaves_the_citation_that_the_rest_of_its_row_rests_on():
    body = marked("|a|b|c|\n|-|-|-|\n| x | 9 | 4 [E1] |", "4", strict=True)[0]
    assert body.endswith("| x | 9 | — [E1] |")


def test_a_paragraph_whose_sentences_are_all_dropped_leaves_no_gap():
    body = marked("Kept.\n\nIt rose [E1]. It fell [E2].\n\nKept too.", "rose.", "fell.", strict=True)[0]
    assert body == "Kept.\n\nKept too."


@pytest.mark.parametrize(
    ("heading", "is_claim"),
    [
        ("Part 1: Costs", False),
        ("What Python 3.14 changes", False),
        ("Costs in 2024", False),
        ("Sales Rose 45%", True),
        ("Just under 12 pumps are left", True),
        ("The cache needs 16 GB", True),
    ],
)
def test_with_no_judge_a_heading_is_a_claim_if_its_figure_is_more_than_a_name(heading, is_claim):
    body = f"## {heading}"
    assert bool(ClaimPreparer({}, {}, list, judged=False).cases(body, split_statements(body))) == is_claim
