"""Questions, titles and warnings, which may hold Markdown and formulas or only look as if they did."""

import lxml.html
import pytest

from longdive.client.web.inline_text import inline_html, inline_plain


@pytest.mark.parametrize(
    "text",
    [
        "Is it $5 or $10, and US$7-$9?",
        "What is 2*3*4, a * b * c or x**2 + y**2?",
        "Find *.py and *.md in __init__ and my_file_name",
        r"Open C:\Users\me and \\server\share",
        "<script>alert(1)</script> &amp; [a](javascript:alert(1))",
        "# 1. Not a heading",
    ],
)
def test_what_only_looks_like_markup_stays_as_typed(text):
    shown = lxml.html.fragment_fromstring(str(inline_html(text)), create_parent="p")
    assert (shown.text, len(shown), inline_plain(text)) == (text, 0, text)


def test_formulas_emphasis_and_code_are_set():
    text = "Solve **all of $x^2=4$**, *then*\n$$a*b*c=1$$ with `<b>`"
    shown = lxml.html.fragment_fromstring(str(inline_html(text)), create_parent="p")
    assert shown.xpath("//strong/math//msup") and shown.xpath("//em/text()") == ["then"]
    assert shown.xpath("//code/text()") == ["<b>"] and shown.xpath("//math/@display") == ["inline"] * 2


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (r"**Solve** $x^2=\frac{a+b}{2}$", "Solve x²=(a+b)/2"),
        (r"\(\sqrt{\alpha_1} \le e^{2x}\) in `f`", "√(α₁)≤e^(2x) in f"),
        ("$2^{10}$ for\n" + r"\$5", "2¹⁰ for $5"),
    ],
)
def test_a_title_has_its_formula_as_one_would_type_it(text, plain):
    assert inline_plain(text) == plain


def test_shortening_cuts_neither_a_formula_nor_a_word():
    assert inline_html(r"Show that $\frac{a}{b}=c$ holds", 15) == "Show that …"
    assert inline_plain("Which heat pump is best?", 13) == "Which heat…"
    assert inline_html("Short", 5) == "Short"
