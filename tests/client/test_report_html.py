"""A report as one HTML file."""

import lxml.html
import pytest

from longdive.client.web.formulas import formula_html
from longdive.client.web.reader import report_html
from longdive.client.web.report_html import render_markdown
from longdive.core.artifacts import Artifact
from longdive.core.report.types import Claim, Evidence, Report, Source, Surroundings
from longdive.core.solve.computation import ChartFile

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(1)> {{ 7*7 }} {% raw %} #panic()"


def page(body, *, claims=(), artifacts=(), text="Plain", url="https://example.org/a"):
    """E1 and E2 quote the first source, and E3 the second. A claim is its text and its verdict."""
    labelled = f"# Title\n\n{body}\n"
    evidence = [
        Evidence(
            id=f"E{n}",
            source=source,
            quote=f"{text} {n}",
            snapshot_id="s",
            start=0,
            end=1,
            heading=f"{text}!",
        )
        for n, source in [(1, 1), (2, 1), (3, 2)]
    ]
    report = Report(
        title=text,
        markdown="",
        labelled=labelled,
        sources=[Source(n=n, url=url, title=text, authors=[text]) for n in (1, 2)],
        evidence=evidence,
        claims=[
            Claim(
                text=said,
                verdict=verdict,
                reason=text,
                start=(at := labelled.index(said)),
                end=at + len(said),
            )
            for said, verdict in claims
        ],
    )
    around = {item.id: Surroundings(before=f"{text} <", quote=item.quote, after="> end") for item in evidence}
    return lxml.html.fromstring(report_html(report, around, artifacts))


def opened_by(document, button):
    return document.get_element_by_id(button.get("popovertarget"))


def test_a_citation_opens_its_own_quotes_in_their_passage():
    document = page("One [E2]. Two [E1][E2][E3]. Not in `code [E1]`.")

    buttons = document.xpath("//article//button")
    assert [button.text for button in buttons] == ["1", "1", "2"]
    quotes = [opened_by(document, button).xpath(".//mark/text()") for button in buttons]
    assert quotes == [["Plain 2"], ["Plain 1", "Plain 2"], ["Plain 3"]]
    first = opened_by(document, buttons[0])
    assert first.find(".//blockquote").text_content() == "Plain < Plain 2 > end"
    assert first.xpath(".//a/@href") == ["https://example.org/a"]
    assert document.xpath("//code/text()") == ["code [E1]"]


def test_contents_tables_formulas_and_prices_are_set_as_meant():
    document = page(
        "## 成本 $x_1$\n\n| A | B |\n|---|--:|\n| $|x|$ | 2 [E1] |\n\nFrom $5 to $6 [E1].\n\n$$\\frac{a}{b}$$"
    )

    link = document.xpath("//nav//a")[0]
    assert document.get_element_by_id(link.get("href")[1:]).text_content() == link.text_content() == "成本 x1"
    assert [cell.get("class") for cell in document.xpath("//td")] == [None, "right"]
    assert document.xpath("//td/math") and document.xpath("//math[@display='block']//mfrac")
    assert "From $5 to $6" in document.text_content()


def test_dollars_and_brackets_make_no_formula_and_break_no_table():
    table = "| Route | Passenger ($/trip) | Car ($/trip) |\n|---|---|---|\n| Orvik | 12 | 30 [E2] |"
    said = "Fares ($) are 12 for passengers and car fares ($) are 30"
    document = page(f"{table}\n\n{said} [E2].\n\n> The ferry \\[the old boat\\] is \\[7\\] \\[sic\\].")

    assert document.xpath("//th/text()") == ["Route", "Passenger ($/trip)", "Car ($/trip)"]
    assert said in document.text_content() and "[the old boat] is [7] [sic]." in document.text_content()
    assert not document.xpath("//math")


def test_a_link_of_a_report_can_be_followed_but_not_one_of_a_passage():
    text = "## On [it](https://example.org/b)"
    assert page(text).xpath("//a[@href='https://example.org/b']/../@id") == ["section-1"]
    assert "href" not in render_markdown(text)


def test_a_doubted_claim_is_marked_across_emphasis_lists_and_tables():
    claims = [
        ("It **holds [E1].", "partial"),
        ("Fine [E2].", "supported"),
        ("- Wrong [E3]. ⚠ (unsupported)", "unsupported"),
        ("| c | d [E1] |", "unsupported"),
    ]
    body = "It **holds [E1]. Bold** ends. Fine [E2].\n\n- Wrong [E3]. ⚠ (unsupported)"
    document = page(f"{body}\n\n| a | b |\n|-|-|\n| c | d [E1] |", claims=claims)

    assert "".join(document.xpath("//span[@class='claim partial']/text()")) == "It holds"
    assert "".join(document.xpath("//li/span[@class='claim unsupported']/text()")) == "Wrong."
    marks = document.find_class("verdict")
    assert [mark.text for mark in marks] == ["partly supported", "unsupported", "unsupported"]
    assert marks[2].getparent().tag == "td"
    assert (
        "Supported" in opened_by(document, document.xpath("//*[@class='cite supported']")[0]).text_content()
    )


def test_markup_from_anywhere_stays_text_and_nothing_remote_is_loaded():
    body = f"## {MARKUP}\n\nSaid {MARKUP} [E1].\n\n[a](javascript:alert(1)) ![b](https://example.org/c.png)"
    document = page(body, text=MARKUP, url="javascript:alert(1)", claims=[("Said", "partial")])

    assert not document.xpath("//script | //img | //link | //@onerror | //@style")
    assert all(href.startswith("#") for href in document.xpath("//@href"))
    for part in "title", "nav", "article/p", "mark", "figcaption", "aside/h3", "aside/p":
        assert MARKUP in document.xpath(f"//{part}")[0].text_content()


@pytest.mark.parametrize("caption", ["Output [y]", "a[0] and b[E1]", "[x \\", "\\[y\\] in $ or $ &#91;"])
def test_a_caption_keeps_its_brackets(caption):
    figure = ChartFile(name="a.png", caption=caption, is_image=True)
    document = page(figure.markdown, artifacts=[Artifact(name="a.png", media_type="image/png", data=b"png")])

    assert document.xpath("//span[@class='figure']")[0].text_content() == caption
    assert document.xpath("//span[@class='figure']/img/@alt") == [caption]


def test_the_files_of_a_run_are_inside_the_file():
    artifacts = [
        Artifact(name="a.png", media_type="image/png", data=b"png"),
        Artifact(name="b.html", media_type="text/html", data=b"<b>"),
    ]
    document = page("![A chart](artifacts/a.png)\n\n![Data](artifacts/b.html)", artifacts=artifacts)

    assert document.xpath("//img[@alt='A chart']/@src") == ["data:image/png;base64,cG5n"]
    assert document.xpath("//a[@download='b.html']/@href") == ["data:application/octet-stream;base64,PGI+"]


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<script>alert(1)</script>}",
        r"\text{&lt;img src=x&gt;}",
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x}",
        r'\hspace{1" onclick="x}',
        r"\frac{<script>",
        "{" * 3000,
    ],
    ids=range(7),
)
def test_a_formula_cannot_carry_markup(latex):
    fragment = lxml.html.fragment_fromstring(str(formula_html(f"${latex}$")))

    harmless = {"code", "math", "mfrac", "mi", "mn", "mo", "mrow", "mspace", "mtext"}
    assert {element.tag for element in fragment.iter()} <= harmless
    assert not fragment.xpath("//@href | //@style | //@onclick")
