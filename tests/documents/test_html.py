from datetime import date

import pytest

from longdive.adapters.documents.builder import stated_date
from longdive.adapters.documents.formats import read_document

PROSE = "The trial followed four hundred houses through two cold winters, and it measured every one. " * 4
MENU = "".join(f"<li><a href='/{n}'>Another part of the site, number {n}</a></li>" for n in range(8))


def read(html, content_type="text/html"):
    data = html.encode() if isinstance(html, str) else html
    [snapshot] = read_document(data, "https://example.org/a/page", content_type=content_type)
    return snapshot


def test_reference_pages_keep_signatures_and_code_and_lose_navigation():
    snapshot = read(f"""<title>pump — Heat — Manual 1.0</title><div role=navigation>{MENU}</div>
        <div role=main><section id=pump><h1><code>pump</code> — Heat<a class=headerlink href=#pump>¶</a></h1>
        <dl><dt class="sig py" id=pump.run><span>run</span>(<em>fast=True</em>)<a href=#pump.run>¶</a></dt>
        <dd><p>Starts the <a href="../motor.html#m"><code>Motor</code></a>
        at once.</p><pre>if on:\n    <span class=comment># go</span></pre></dd></dl>
        <section id=comments><h2>Comments</h2><p>They start with a hash.</p></section></section></div>""")

    assert snapshot.title == "pump — Heat"
    assert snapshot.text.split("\n\n") == [
        "# pump — Heat",
        "`run(fast=True)`",
        "Starts the `Motor` at once.",
        "```\nif on:\n    # go\n```",
        "## Comments",
        "They start with a hash.",
    ]
    marks = [(mark.anchor, snapshot.text[mark.offset :][:4]) for mark in snapshot.marks]
    assert marks == [("pump", "# pu"), ("pump.run", "`run"), ("comments", "## C")]
    assert [(link.url, link.text) for link in snapshot.links] == [("https://example.org/motor.html", "Motor")]


def test_content_is_found_on_a_page_that_does_not_mark_it():
    snapshot = read(f"""<html><body><div class=menu><ul>{MENU}</ul></div><div class=post><p>{PROSE}</p>
        <h2 id=costs>Costs</h2><p>See <a href=data>the data</a>. {PROSE}</p></div></body></html>""")

    assert snapshot.text == f"{PROSE.strip()}\n\n## Costs\n\nSee the data. {PROSE.strip()}"
    assert [mark.anchor for mark in snapshot.marks] == ["costs"]
    assert [link.url for link in snapshot.links] == ["https://example.org/a/data"]


def test_every_post_of_a_thread_is_kept():
    text = read(f"<main><article>Asked. {PROSE}</article><article>Answered. {PROSE}</article></main>").text
    assert "Asked." in text and "Answered." in text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<title>T</title><article>No body tag.</article>", "No body tag."),
        ("<body><p>One.</p></body></html><p>Two.</p>", "One.\n\nTwo."),
        ("<p>Seen<span hidden>no</span><span style='display: none'>no</span>.</p>", "Seen."),
        ("<p>10<sup>6</sup> on the 4<sup>th</sup><sup><a href=#n>2</a></sup></p>", "10^6 on the 4th"),
        ("<p>So <math alttext='a^2'><mi>a</mi><mn>2</mn></math>.</p>", "So $a^2$."),
        ("<p>Wär&shy;me&nbsp;pumpe&#27;</p>", "Wärme pumpe"),
        ("<pre>```\na<br>b</pre>", "````\n```\na\nb\n````"),
        ("<table><tr><td><p>Only</p><td><p>layout</p></table>", "Only\n\nlayout"),
        ("<div>" * 400 + "Deep.", "Deep."),
        (
            "<table><tr><th>Make<th colspan=2>COP<tr><td rowspan=2>A<td>3<td>4<tr><td>5<td>6</table>",
            "| Make | COP | COP |\n| --- | --- | --- |\n| A | 3 | 4 |\n| A | 5 | 6 |",
        ),
        (
            "<table><tr><th rowspan=2>Event<th colspan=2>Dose<tr><th>0.2<th>1<tr><td>Pain<td>0<td>3</table>",
            "| Event | Dose 0.2 | Dose 1 |\n| --- | --- | --- |\n| Pain | 0 | 3 |",
        ),
        (
            "<table><tr><th>Event<th colspan=2>Dose<tr><th>Mild<td><td><tr><td>Pain<td>0<td>3</table>",
            "| Event | Dose | Dose |\n| --- | --- | --- |\n| Mild |  |  |\n| Pain | 0 | 3 |",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_text_reads_as_a_browser_shows_it(html, text):
    assert read(html).text == text


def test_stated_date_and_authors_are_kept():
    snapshot = read("""<meta property=og:title content="The trial"><script type=application/ld+json>
        {"@graph": [{"datePublished": "2024-03-05T10:00:00Z", "author": [{"name": "A. Frost"}]}]}</script>
        <p>Updated 2025-01-01.</p>""")
    assert (snapshot.title, snapshot.authors) == ("The trial", ["A. Frost"])
    assert snapshot.published == date(2024, 3, 5)


@pytest.mark.parametrize(
    ("text", "encoding", "claim"),
    [
        ("Die Wärmepumpe heizt größere Häuser.", "cp1252", "utf-8"),
        ("Die Wärmepumpe heizt größere Häuser.", "utf-8", "iso-8859-1"),
        ("热泵把室外空气中的热量转移到室内。", "gb2312", "gb2312"),
    ],
)
def test_a_false_charset_does_not_garble_the_text(text, encoding, claim):
    html = f"<meta charset={claim}><p>{text}</p>".encode(encoding)
    assert read(html, "text/html; charset=iso-8859-1").text == text


def test_the_servers_charset_outranks_the_pages():
    html = "<meta charset=iso-8859-1><p>да</p>".encode("koi8-r")
    assert read(html, 'text/html; Charset="KOI8-R"').text == "да"


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("2019-11-19T23:31:39.000-06:00", 19),
        ("Mon, 18 Nov 2019 23:07:38 -0600", 18),
        ("November 20, 2019 13:42", 20),
        ("Tue Nov 19 2019 03:05:46 GMT+0000", 19),
        ("21st November 2019", 21),
        ("2019-11-31", None),
    ],
)
def test_a_date_is_the_day_that_the_page_states_whatever_its_zone(text, day):
    assert stated_date(text) == (day and date(2019, 11, day))
