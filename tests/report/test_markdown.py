"""What the one parser takes for code, a formula, a link and a cell."""

import pytest

from longdive.core.text.markdown import escape, parse, plain_text, regions


def formulas(text):
    return [text[start:end] for kind, start, end in regions(text) if kind == "maths"]


def cells(text):
    return [text[start:end] for start, end in parse(text).cells]


@pytest.mark.parametrize(
    "text",
    ["Fares ($) are 12 for passengers and car fares ($) are 30.", "Passenger ($/trip) and car ($/trip).",
     "| Route | Passenger ($/trip) | Car ($/trip) |\n|---|---|---|\n| Orvik | 12 | 30 |",
     "| $a | b$ |\n|-|-|\n|$x|y$|", "From $5 to $6, or $5-$10, or $5/$6.", "It is $5 here and 7 CA$ there.",
     "It is $5 (US$).", "In $m, or in $/kWh or €/$.", "Set $HOME/$USER and $PATH.", "Rated $$ and $$, not $$$.",
     "票价为$5，约合7 CA$。", "It is $5 [E1], x=2$.", "- $a\n- b$", "Cost ($) = price ($).", "$5-US$ six",
     "$1,200 [sic] 7$", "In $m 7$", "It is $5 if n=2, or else 7$.",
     r"The ferry \[the old boat\] carried them \[sic\].", r"As shown \[7\], \[1, 2\] and \[…\].",
     r"\[T\]he value a\[i\] is \(as they say\) low.", r"\[citation needed\]", r"\[7\]",
     escape(r"In [x = 1], \[y^2\], \(z\) or $w$.")],
)  # fmt: skip
def test_prices_and_escaped_brackets_are_not_formulas(text):
    assert formulas(text) == []


@pytest.mark.parametrize(
    "formula",
    ["$x$", "$2$", "$x_1$", "$mx + b$", "$O(n log n)$", "$[0, 1)$", r"$5 \text{ per day}$", "$f(x) dx$",
     "$x mod 2$", "$n > 1$", "$$x$$",
     "$$ a + b $$", r"\(a\)", r"\( n \)", r"\[ x \]", r"\[E = mc^2\]", r"\[a+b\]", r"\[\frac{a}{b}\]",
     "\\[\nx\n\\]", "$$\na\n- b\n=\nc\n$$", r"$a*b*c$", r"\[ a \\[2pt] b^2 \]"],
)  # fmt: skip
@pytest.mark.parametrize("around", ["{}", "So {} holds, at $5.", "Then:\n{}\nand on."])
def test_formulas_are_found_whole(formula, around):
    assert formulas(around.format(formula)) == [formula]


def test_a_formula_between_two_prices_stands_alone():
    assert formulas(r"From $5 \(n^2\) 7$.") == [r"\(n^2\)"]


def test_offsets_hold_in_quotes_lists_headings_and_cells():
    text = (
        "## A `b` ##\r\n\r\n> 1. c [d\n>    e](f) $g$\n\n"
        "- x\n\n  | `h\\|i` | ![j `k`](l) |\n  |-|-|\n  | | $\\|m\\|$"
    )
    assert [(found.kind, text[found.start : found.end], found.content) for found in parse(text).inlines] == [
        ("code", "`b`", "b"),
        ("link", "[d\n>    e](f)", "f"),
        ("maths", "$g$", "$g$"),
        ("code", "`h\\|i`", "h|i"),
        ("image", "![j `k`](l)", "l"),
        ("code", "`k`", "k"),
        ("maths", "$\\|m\\|$", "$\\|m\\|$"),
    ]


def test_a_row_with_too_many_pipes_loses_nothing():
    table = "| $|x|$ | b |\n|-|-|\n| `a|b` | $P(a|b)$ |\n| 1 | 2 | 3 |\n| 4 |"
    assert cells(table) == ["$|x|$", "b", "`a|b`", "$P(a|b)$", "1", "2 | 3", "4", ""]


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        (r"So $\sum_{n=1}^{9} a_n*b_n$ is **large** [E1].", r"So $\sum_{n=1}^{9} a_n*b_n$ is large [E1]."),
        (
            r"Call `__init__(*a, &amp;)` on \_x &amp; snake_case.",
            "Call __init__(*a, &amp;) on _x & snake_case.",
        ),
        ("See [the *guide*](https://a.test/x_y)\n> for List<T>.", "See the guide for List<T>."),
        ("**It holds.", "It holds."),
        ("1. A* ends here.**", "1. A* ends here."),
    ],
)
def test_plain_text_has_the_words_with_code_and_formulas_as_written(markdown, words):
    assert plain_text(markdown) == words
