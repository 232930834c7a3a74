"""The commands of LaTeX that a browser does not draw by itself."""

import lxml.html
import pytest

from longdive.client.web.formulas import formula_html
from longdive.client.web.reader import report_html
from longdive.core.report.citations import build_report


def parsed(formula):
    return lxml.html.fragment_fromstring(str(formula_html(formula)), create_parent="p")


def report(body="Text.", title="Title", **parts):
    return build_report(title=title, body=body, notes={}, snapshots={}, language="en", **parts)


@pytest.mark.parametrize(
    ("latex", "lines"),
    [
        (r"\tag{3} x=2", ["x=2   (3)"]),
        (r"\begin{align}a&=b\tag{1}\label{x}\\c&=d\notag\end{align}", ["a=b   (1)", "c=d"]),
        (r"a=1 \\ b=2", ["a=1", "b=2"]),
        (r"\mathbf{Ax}\in\mathbb{RP}", ["𝐀𝐱∈ℝℙ"]),
        (r"a\not=\SI{3}{m}", ["a≠3m"]),
    ],
)
def test_a_formula_reads_as_it_was_meant(latex, lines):
    math = parsed(f"$${latex}$$")
    assert [line.text_content().replace("\u2003", " ") for line in math.xpath("//mtr") or [math]] == lines


def test_a_title_and_its_warnings_keep_their_formulas_and_prices():
    made = report(title=r"Is $x^2$ **worth** $5 or $10?", gaps=["$a<b$ <i>"], limits=[r"$\sqrt{2}$ [a](b)"])
    page = lxml.html.fromstring(report_html(made, {}))

    assert page.xpath("//title/text()") == ["Is x² worth $5 or $10?"]
    assert page.xpath("//h1/math//msup") and page.xpath("//h1")[0].text_content().endswith("worth $5 or $10?")
    assert page.xpath("//blockquote//math") and page.xpath("//li//msqrt")
    assert not page.xpath("//i | //article//a") and "$a< b$" in made.markdown


@pytest.mark.browser
async def test_boxes_and_strokes_are_drawn_and_no_formula_widens_a_phone():
    from tests.support.browser import browser_page

    long = "+".join(f"a_{n}x^{n}" for n in range(30))
    body = rf"So $\boxed{{1}}$, $\cancel{{2}}$, $\overline{{AB}}$, ${long}$ and $\frac{{{long}}}{{2}}$."
    async with browser_page() as page:
        await page.set_viewport_size({"width": 375, "height": 700})
        await page.set_content(report_html(report(body), {}))

        async def style(selector, name):
            return await page.locator(selector).evaluate("(one, name) => getComputedStyle(one)[name]", name)

        assert await page.evaluate("document.documentElement.scrollWidth") == 375
        assert await style("[notation=box]", "borderTopWidth") == "1px"
        assert await style("mover > mrow", "borderTopWidth") == "1px"
        assert "gradient" in await style("[notation=updiagonalstrike]", "backgroundImage")
