"""What a page or a note says is what is read: no word is lost, and none that it takes back is kept."""

import logging

import pytest

from longdive.adapters.documents.formats import read_document

PROSE = "The trial followed four hundred houses through two cold winters, and it measured every one. "
MENU = (
    "<ul>"
    + "".join(f"<li><a href='/{n}'>Another part of the site, number {n}</a></li>" for n in range(8))
    + "</ul>"
)


def read(text, name="a.html"):
    [document] = read_document(text.encode(), f"file:///docs/{name}")
    return document


def in_a_site(content):
    post = f"<p>First. {PROSE * 3}</p>{content}<p>{PROSE * 3} Last.</p>"
    return f"<html><body><div>{MENU}</div><div class=post>{post}</div>"


@pytest.mark.parametrize("page", [str, in_a_site], ids=["bare", "in a site"])
@pytest.mark.parametrize(
    "rent",
    [
        "<s>900</s>",
        "<del><b>9</b>00</del>",
        "<strike>900</strike>",
        "<span style='TEXT-DECORATION: red line-through'>900</span>",
        "<style>/* a */ @media screen { h1, p > .old { text-decoration-line: line-through } }</style>"
        "<i class=old>900</i>",
    ],
)
def test_struck_text_is_left_out(page, rent):
    assert "The rent is 750 euros." in read(page(f"<p>The rent is {rent} <ins>750</ins> euros.</p>")).text


def test_a_rule_that_strikes_nothing_now_costs_no_text():
    strike = "{ text-decoration: line-through }"
    sheet = f"b:hover, b::after, .done b, b[ {strike} @media print {{ b {strike} }} /* b {strike} */"
    assert read(f"<style>{sheet}</style><p>It is <b>750</b>.</p>").text == "It is 750."


def test_struck_cells_and_items_leave_the_others_in_place():
    style = "style='text-decoration:line-through'"
    html = f"<table><tr><th>Old<th>New<tr><td {style}>9<td>7</table><ol><li {style}>Gone<li>Kept</ol>"
    assert read(html).text == "| Old | New |\n| --- | --- |\n|  | 7 |\n\n2. Kept"


@pytest.mark.parametrize("page", [str, in_a_site], ids=["bare", "in a site"])
def test_a_cell_with_only_an_icon_takes_its_label(page):
    html = """<table><tr><th>Pass<th>Car<th>Dog<th>Cabin<th>Meal<th>Bike<tr><td>Day <img alt=Sun>
        <td><img alt=Included><td><svg aria-hidden=true></svg><span class=sr-only>Not included</span>
        <td><svg role=img aria-label=No></svg><td><s><img alt=Included></s><td><img alt=""></table>"""
    assert "| Day | Included | Not included | No |  |  |" in read(page(html)).text


def test_a_short_page_of_a_manual_is_read_whole():
    bar = "<div class=navheader><a href=a.html>Previous page</a> <a href=b.html>Next page</a></div>"
    part = (
        "<div><h2>STOP</h2><p>STOP — halt a pump</p></div><div><h2>Synopsis</h2><pre>STOP name</pre></div>"
        f"<div><h2>Description</h2><p>{PROSE * 3}</p><p>{PROSE * 2}</p></div>"
    )
    text = read(f"<body>{bar}<div>{part}</div>{bar}").text
    assert text.startswith("## STOP\n\nSTOP — halt a pump\n\n## Synopsis\n\n```\nSTOP name\n```")
    assert "Next page" not in text


def test_unmarked_content_keeps_every_word_and_no_library_speaks(caplog):
    item = "Resolve old transactions. Check <a href=v.html><code>pg_xacts</code></a> for rows where <code>age</code> is"
    content = (
        f"<div><div><h3>Steps</h3></div></div><div><ol><li class=listitem>{item} over 10<sup>6</sup>.</li>"
        "<li><a name=x>End</a> them.</li></ol></div>"
    )
    with caplog.at_level(logging.WARNING):
        text = read(in_a_site(content)).text
    assert text.split("\n\n")[1:3] == [
        "### Steps",
        "1. Resolve old transactions. Check `pg_xacts` for rows where `age` is over 10^6.\n2. End them.",
    ]
    assert "Another part" not in text
    assert not caplog.records


@pytest.mark.parametrize("page", [str, in_a_site], ids=["bare", "in a site"])
@pytest.mark.parametrize(
    "chart",
    [
        "<svg><title>Sales</title><text>2021</text><text>2022</text><text>40</text></svg>",
        "<figure><canvas id=salesChart></canvas><figcaption>Sales</figcaption></figure>",
        "<div class=plotly-graph-div aria-label=Sales></div>",
        "<iframe src=https://example.org/chart/1 title=Sales></iframe>",
    ],
)
def test_a_drawn_chart_is_named(page, chart):
    document = read(page(f"<p>See below. <svg><path/></svg></p>{chart}"))
    assert [part.reason for part in document.unread] == [
        'the chart "Sales" is drawn, so its values were not read'
    ]


def test_the_table_behind_a_chart_is_read():
    document = read("<canvas id=chart><table><tr><th>Year<th>Sales<tr><td>2022<td>40</table></canvas>")
    assert (document.text, document.unread) == ("| Year | Sales |\n| --- | --- |\n| 2022 | 40 |", [])


def test_a_formula_without_its_source_keeps_its_shape():
    html = "<p>It is <math><mfrac><mn>1</mn><msup><mn>10</mn><mn>3</mn></msup></mfrac></math>.</p>"
    assert read(html).text == "It is $\\frac{1}{10^{3}}$."


NOTE = """\
---
aliases: [Old Grey]
capacity: 240
home port: "[[Ports/Orvik|Orvik]]"
sister: [[Terna]]
engine:
  power: 0900 kW
---
"""
PROPERTIES = (
    "- aliases: Old Grey\n- capacity: 240\n- home port: Orvik\n- sister: Terna\n- engine > power: 0900 kW"
)


def test_a_notes_properties_are_text_under_its_heading():
    body = "# Skarven\n\nShe works the [[Routes/Orvik|Orvik route]] in summer. %%Sold in 2019?%%"
    assert (
        read(NOTE + body, "Skarven.md").text
        == f"# Skarven\n\n{PROPERTIES}\n\nShe works the Orvik route in summer."
    )


def test_a_note_of_properties_alone_is_read():
    note = read(NOTE, "Skarven.md")
    assert (note.title, note.text) == ("Skarven.md", PROPERTIES)


def test_a_notes_author_and_date_can_be_quoted():
    note = read("---\ntitle: Boats\nauthor: A. Frost\ndate: 2024-03-05\n---\nA good book.", "a.md")
    assert (note.title, note.text) == ("Boats", "- author: A. Frost\n- date: 2024-03-05\n\nA good book.")


def test_broken_properties_are_named():
    assert "properties" in read("---\nsize: 'open\n---\nText.", "a.md").unread[0].reason


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("It is ~~900~~ 750, or ~5 to ~6.", "It is 750, or ~5 to ~6."),
        ("A.\n\n%%\nOne.\n\n# Two\n%%\n\nB.", "A.\n\nB."),
        ("Run %%time, or `%%a%%` and `[[b]]`.", "Run %%time, or `%%a%%` and `[[b]]`."),
        (
            "See [[Boats#Crew]], x[[1]] and ![[Plan]]![[a.png]].",
            "See Boats > Crew, x[[1]] and (embedded: Plan).",
        ),
        ("The <s> token opens it.", "The <s> token opens it."),
        (r"So $2*a*b \{c\}$ costs $5 *or* $6.", r"So $2*a*b \{c\}$ costs $5 or $6."),
        ("$$\na\n- b*c*d\n$$", "$$ a - b*c*d $$"),
        ("It holds 240[^1].\n\n[^1]: Seated.", "It holds 240[^1].\n\n[^1]: Seated."),
        ("---\nDear all: see\nthis.\n\n---\nEnd.", "Dear all: see this.\n\nEnd."),
    ],
)
def test_markdown_reads_as_its_writer_meant_it(markdown, text):
    assert read(markdown, "a.md").text == text
