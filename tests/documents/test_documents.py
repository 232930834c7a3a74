import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdive.adapters.documents.formats import SUFFIXES, read_document
from longdive.core.errors import StepFailed


def read(data, name):
    [snapshot] = read_document(data.encode() if isinstance(data, str) else data, f"file:///docs/{name}")
    return snapshot


def pdf(*pages, trailer=""):
    """A PDF whose pages hold these lines."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Title (Heat pumps) /Author (A. Frost; B. Winter) /CreationDate (D:20240305120000Z) "
        "/Producer (pdfTeX) >>",
    ]
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    for lines in pages:
        stream = "BT /F 10 Tf 14 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Resources {font} {contents} >>"
        )
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R /Info 3 0 R {trailer} >>\n%%EOF".encode()


def test_pdf_lines_become_paragraphs_on_numbered_pages():
    first = [
        "A heat pump moves heat from the outdoor air into a house, and its effi-",
        "ciency falls as the air gets colder. Field trials that were held across",
        "Norway measured this.",
        "Costs",
    ]
    snapshot = read(pdf(first, [], ["Page three."]), "a.pdf")

    assert snapshot.text == (
        "A heat pump moves heat from the outdoor air into a house, and its efficiency falls as the air gets "
        "colder. Field trials that were held across Norway measured this.\n\nCosts\n\nPage three."
    )
    assert [(m.page, snapshot.text[m.offset :][:6]) for m in snapshot.marks] == [(1, "A heat"), (3, "Page t")]
    assert (snapshot.title, snapshot.authors) == ("Heat pumps", ["A. Frost", "B. Winter"])
    assert snapshot.published is None  # It states only when the file was made.


def test_pdf_loses_its_running_lines_but_not_its_figures():
    totals = [f"Total: {total}" for total in (40, 17, 93)]
    pages = [[f"Annual report, page {number}", "Sales", total] for number, total in enumerate(totals, 7)]
    assert read(pdf(*pages), "a.pdf").text == "\n\n".join(f"Sales\n\n{total}" for total in totals)


def test_pdfs_are_read_from_several_threads_whatever_their_name():
    texts = [f"Document {number}." for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: read(pdf([text]), "download.php").text, texts)) == texts


MARKDOWN = """\
---
title: "Heat pumps"
date: 2024-03-05
authors:
  - A. Frost
  - Zoë Winter
---
Running costs
=============

A **modern** pump, says [the trial](https://example.org/trial#top),
returns a List<Reading> from `read()`. ![chart](chart.png)

1. First
   item
   - Inner

| Model | COP |
|---|--:|
| A \\| B | 3.1 |

## Running costs

```html
<b>  # kept
```
"""


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_markdown_is_made_plain_however_it_was_saved(encoding, end):
    snapshot = read(MARKDOWN.replace("\n", end).encode(encoding), "A.MD")

    assert snapshot.text.split("\n\n") == [
        "# Running costs",
        "- date: 2024-03-05\n- authors: A. Frost, Zoë Winter",
        "A modern pump, says the trial, returns a List<Reading> from `read()`.",
        "1. First item\n  - Inner",
        "| Model | COP |\n| --- | --- |\n| A \\| B | 3.1 |",
        "## Running costs",
        "```\n<b>  # kept\n```",
    ]
    assert [mark.anchor for mark in snapshot.marks] == ["running-costs", "running-costs-1"]
    assert (snapshot.title, snapshot.authors) == ("Heat pumps", ["A. Frost", "Zoë Winter"])
    assert snapshot.published == date(2024, 3, 5)
    assert [link.url for link in snapshot.links] == ["https://example.org/trial"]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("front", "title", "authors"),
    [
        ("+++\ntitle = 'Pumps'\nauthors = ['Frost, A.', 'Winter']\n+++", "Pumps", ["Frost, A.", "Winter"]),
        ("---\nTitle: >\n  Heat\n  pumps\nauthor: No # A name.\n---", "Heat pumps", ["No"]),
        ("---\ntitle: Memo: heat pumps\nauthor: @anna\n---", "Memo: heat pumps", ["@anna"]),
        (f"---\n{ALIAS_BOMB}title: *a30\nauthors: *a30\ndate: *a30\n---", "Heading", []),
        ("---\ntitle: !!python/object/apply:os.getcwd []\n---", "Heading", []),
        (f"---\ntitle: {'[' * 2000}\n---", "Heading", []),
        ("---\ntitle: 'open\n---", "Heading", []),
    ],
    ids=["TOML", "YAML", "unquoted", "alias bomb", "code", "nested", "broken"],
)
def test_front_matter_gives_only_plain_values_and_never_costs_the_text(front, title, authors):
    snapshot = read(f"{front}\n# Heading\n", "a.md")
    heading, *properties = snapshot.text.split("\n\n")
    assert (snapshot.title, snapshot.authors, heading) == (title, authors, "# Heading")
    assert len(properties) == bool(authors) and all(name in properties[0] for name in authors)


def test_text_is_unwrapped_but_keeps_its_lists_and_columns():
    columns = "Model     COP\nAlpha     3.1"
    text = (
        "Trial\n=====\n\nThe trial ran for two winters in houses all across the north of\n"
        f"Norway\x07 and Sweden.\n\n* one\n* two\n\n{columns}\n"
    )
    snapshot = read(text, "a.txt")

    assert snapshot.title == "Trial"
    assert snapshot.text.split("\n\n")[1:] == [
        "The trial ran for two winters in houses all across the north of Norway and Sweden.",
        "- one\n- two",
        f"```\n{columns}\n```",
    ]


def test_wrapped_chinese_is_joined_without_spaces():
    lines = ["热泵把室外空气中的热量转移到室内，它的效率随着气", "温下降而降低。"]
    assert read("\n".join(lines), "a.txt").text == "".join(lines)


def test_each_json_line_is_a_document():
    records = [{"id": 0, "title": "Zero", "text": "One."}, {"id": "a b", "text": "Two\ud800."}, {"text": " "}]
    snapshots = read_document("\n\n".join(map(json.dumps, records)).encode(), "file:///c.jsonl")
    assert [(s.url, s.title, s.text) for s in snapshots] == [
        ("file:///c.jsonl#0", "Zero", "One."),
        ("file:///c.jsonl#a%20b", "a b", "Two."),
    ]


LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ({'o' * 32}) /U ({'u' * 32}) >>"
UNREADABLE = {
    "empty": ("a.md", b" \n"),
    "no text": ("a.html", b"<!-- nothing -->"),
    "JavaScript": ("a.html", b"<div id=app></div><script src=app.js></script>"),
    "nested too deeply": ("a.html", b"<div>" * 1500 + b"Deep."),
    "binary": ("a.txt", bytes(range(128)) * 8),
    "larger than 20 MB": ("a.txt", b"a" * 20_000_001),
    "format": ("a.png", b"\x89PNG"),
    "damaged": ("a.pdf", b"%PDF-1.4 cut off"),
    "encrypted": ("a.pdf", pdf(["Secret"], trailer=LOCK)),
    "line 2 is not JSON": ("a.jsonl", b'{"text": "a"}\n{"te'),
    'line 1 has no "text"': ("a.jsonl", b'{"body": "a"}'),
    "line 2 repeats the id of line 1": ("a.jsonl", b'{"id": 1, "text": "a"}\n{"id": 1, "text": "b"}'),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_document_names_the_cause(cause):
    name, data = UNREADABLE[cause]
    with pytest.raises(StepFailed, match=cause):
        read(data, name)


PIECES = [
    *(f"<{tag}>" for tag in ("p", "h2 id=a", "pre", "ol", "li", "table", "tr", "td rowspan=2", "th", "br")),
    *("</table>", "</pre>", "<dt id=b>", "<main>", "&#1;", "\x1b", "\x0c", "\xad", "\u202e", "\n", "\n\n"),
    *("word ", "字", "# ", "- ", "```", "===", "|", "    "),
]


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25),
    st.sampled_from(sorted(SUFFIXES - {".pdf", ".jsonl", ".ndjson"})),
)
def test_any_jumble_gives_clean_text_or_a_refusal(pieces, suffix):
    try:
        snapshot = read("".join(pieces), f"a{suffix}")
    except StepFailed:
        return
    assert snapshot.text.replace("\n", "").isprintable()
    assert all(mark.offset == 0 or snapshot.text[: mark.offset].endswith("\n\n") for mark in snapshot.marks)
