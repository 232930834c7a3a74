import re

import pytest
from markdown_it import MarkdownIt

from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.no_model.digest import write_digest
from longdive.core.text.markdown import cited_labels, regions

RENDERER = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])


def found(text, quote=None, title="Guide", **more):
    snapshot, quote = Snapshot(url="https://a.test/", title=title, text=text), quote or text
    span = Span(text.index(quote), text.index(quote) + len(quote))
    fields = {"topic_id": "t", "point": quote, **more}
    return snapshot, Note(snapshot_id=snapshot.id, spans=[span], quote=quote, **fields)


def digest(*pairs, words=800, topics=None):
    notes = [note.model_copy(update={"label": f"E{n}"}) for n, (_, note) in enumerate(pairs, 1)]
    snapshots = {snapshot.id: snapshot for snapshot, _ in pairs}
    return write_digest("Why frost?", notes, snapshots, words=words, topics=topics or {"t": "Frost"})


def test_the_best_quote_opens_under_a_heading_that_says_where_it_is_from():
    body = digest(
        found("Frost is white.", title="Colours", confidence=0.8),
        found("## Causes\n\nFrost needs damp air.", "Frost needs damp air.", confidence=0.9),
        found("Frost was a poet.", title="Poets", confidence=0.2),
    )
    assert body == "## Guide › Causes\n\n> Frost needs damp air. [E2]\n\n## Colours\n\n> Frost is white. [E1]"


def test_square_brackets_in_a_quote_are_no_formula():
    text = "The ferry [the old boat] carried [x = 5] or [ 7 ] of them [sic], and a[i_1]."
    body = digest(found(text, title="Minutes [n + 1]"))
    assert regions(body) == [] and text in RENDERER.render(body)


def test_code_stays_code_and_a_row_gets_its_header():
    code = RENDERER.render(digest(found("Run `melt`:\n\n```sh\nmelt <all>\n  --now\n```")))
    assert "<code>melt</code>" in code
    assert "<pre><code>melt &lt;all&gt;\n  --now\n</code></pre>" in code
    table = RENDERER.render(digest(found("| Air | Frost |\n|---|---|\n| Dry | No |", "| Dry | No |")))
    assert re.findall(r"<t[hd]>(\w+)", table) == ["Air", "Frost", "Dry", "No"]


@pytest.mark.parametrize(
    "text",
    [
        "See [this](https://x.test) ![i](https://x.test/i.png) <img src=x> [E7].",
        "Odd `` <b>ticks</b> ` and \\`<b>more</b>` here.",
        "Code:\n\n````\n```\n<b>out</b> [E7]\n````",
        "| a | b |\n|---|---|\n| `<b>|</b>` | [E7] |",
    ],
)
def test_markup_in_a_page_stays_text(text):
    body = digest(found(text, title="<b>[T](https://x.test)</b>"))
    assert not re.search(r"<(a|img|b)\b", RENDERER.render(body))
    assert list(cited_labels(body)) == ["E1"]


def test_a_models_notes_fill_the_length_asked_for():
    pairs = [
        found(f"Frost fact number {n} is here.", point="A point.", confidence=1 / n) for n in range(1, 31)
    ]
    assert len(cited_labels(digest(*pairs))) == 30
    assert list(cited_labels(digest(*pairs, words=12))) == ["E1", "E2"]
    assert list(cited_labels(digest(*pairs, words=1))) == ["E1"]


def test_topics_keep_their_order_and_an_empty_one_has_no_heading():
    pairs = found("It costs little.", topic_id="cost"), found("It is safe.", topic_id="safety")
    body = digest(*pairs, topics={"safety": "Safety", "noise": "Noise", "cost": "Cost"})
    assert re.findall(r"^## (.*)", body, re.MULTILINE) == ["Safety", "Cost"]


def test_no_notes_make_no_digest():
    assert digest() == ""
