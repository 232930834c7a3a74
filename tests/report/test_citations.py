import re
from datetime import date

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from longdive.core.evidence import Note, Position, Snapshot, Span
from longdive.core.i18n import language_code, phrase
from longdive.core.report.citations import build_report
from longdive.core.report.clean_draft import clean_draft
from longdive.core.text.markdown import cited_labels, escape

PAPER = Snapshot(
    url="https://real.test/a (1).pdf",
    title="[PDF] A *paper*",
    text="First fact. Second fact.",
    authors=["Ada"],
    published=date(2024, 5, 1),
    marks=[Position(offset=0, page=1), Position(offset=12, page=4)],
)
SNIPPET = Snapshot(url="javascript:alert(1)", title="A hit", text="Third fact.", extent="snippet")
SNAPSHOTS = {snapshot.id: snapshot for snapshot in (PAPER, SNIPPET)}
NOTES = {
    label: Note(label=label, topic_id="t", snapshot_id=snapshot.id, spans=[span], quote="stale", point="p")
    for label, snapshot, span in [
        ("E1", PAPER, Span(0, 11)),
        ("E2", PAPER, Span(12, 24)),
        ("E3", SNIPPET, Span(0, 11)),
    ]
}
RENDERER = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])


def report_of(body, **more):
    return build_report(
        **{"title": "T", "language": "en", **more}, body=body, notes=NOTES, snapshots=SNAPSHOTS
    )


def tokens_of(markdown):
    return [token for block in RENDERER.parse(markdown) for token in [block, *(block.children or [])]]


def test_a_report_numbers_its_sources_and_says_what_is_missing():
    report = report_of(
        "Yes [E3]. Also [E1][E2](twice), `[E1]`.",
        notices=["Assumed <b>"],
        gaps=["Lost https://a.test/x"],
        limits=["Thin [E2, E7], see [this](https://a.test)."],
    )
    assert report.markdown.split("\n\n") == [
        "# T",
        "*Assumed \\<b>*",
        "> **This report is incomplete:**\n> - Lost `https://a.test/x`",
        "Yes [1]. Also [2] (pp. 1, 4) (twice), `[E1]`.",
        "## Limits",
        "- Thin [2] (p. 4), see this.",
        "## Sources",
        "1. A hit · javascript:alert(1) · search snippet only\n"
        "2. [&#91;PDF&#93; A \\*paper\\*](https://real.test/a%20\\(1\\).pdf) · Ada · 2024-05-01 · pp. 1, 4\n",
    ]
    assert [source.url for source in report.sources] == [SNIPPET.url, PAPER.url]
    assert [(item.id, item.source, item.quote) for item in report.evidence] == [
        ("E3", 1, "Third fact."),
        ("E1", 2, "First fact."),
        ("E2", 2, "Second fact."),
    ]
    assert report.limits == ["Thin [2] (p. 4), see this."]
    assert report.labelled.endswith("- Thin [E2], see this.\n")


def test_a_limit_cannot_cite_what_the_body_does_not():
    assert report_of("Yes [E1].", limits=["Thin [E3] [2]."]).limits == ["Thin."]


@pytest.mark.parametrize("name", ["zh", "zh-CN", "Simplified Chinese", "中文"])
def test_fixed_words_are_in_the_reports_language(name):
    assert "\n## 来源\n" in report_of("是[E1]。", language=name).markdown


def test_a_language_without_phrases_gets_english_ones():
    assert (language_code("it-IT"), language_code("Deutsch")) == ("it", "de")
    assert phrase("Klingon", "assumptions", text="{x}") == "Assumptions: {x}"


PIECES = [
    *"[]()<>!`$\\*_|:#-&@. \n\t", "\n\n", "    ", "```", "~~~", "$$", "\\(", "\\)", "\\[", "\\]", "](",
    "]: ", "> ", "- ", "1. ", "# ", "## ", "\n|-|-|\n", "|a|b|", "word", "Word. ", "中文。", "[E1]",
    "[E2]", "[E3]", "[E9]", "E1", " [7]", "[x]", "[x](/y)", "![x](y)", "https://a.test/x",
    "www.a.test", "http", "://", "&#58;", "me@a.test", "<b>", "<a href='", "<x ", "<!--", "-->",
    "\n## Sources\n", "\x1b[0m", "\r",
]  # fmt: skip
WRITTEN = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def check_report(written, other):
    draft = clean_draft(written, NOTES)
    report = report_of(draft.body, title=other, notices=[other], gaps=[other], limits=[other])
    above = report.markdown.rpartition("\n## Sources\n")[0] if report.sources else report.markdown
    for token in tokens_of(above):
        assert token.type not in ("link_open", "image", "html_inline", "html_block")
        assert token.type != "text" or not re.search(r"https?://[^\W_]|\bwww\.\w|\w@a\.test", token.content)
    assert cited_labels(report.labelled) == [item.id for item in report.evidence] == draft.labels
    assert cited_labels(report.markdown) == []
    links = [token for token in tokens_of(report.markdown) if token.type == "link_open"]
    assert len(links) == sum(source.url == PAPER.url for source in report.sources)
    assert all(f"[{item.source}]" in above for item in report.evidence)


@example("", "[E1[E2]](")
@example("$$$$\n# $$\n<b>$$\n", "")
@example("a```\n<!--```", "\\[E9]")
@settings(derandomize=True, max_examples=500, deadline=None)
@given(WRITTEN, WRITTEN)
@pytest.mark.slow
def test_whatever_the_model_writes_only_sources_are_links_and_citations_resolve(written, other):
    check_report(written, other)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(WRITTEN)
def test_escaped_text_renders_as_itself(text):
    tokens = tokens_of(escape(text))
    shown = [token for token in tokens if token.type not in ("paragraph_open", "inline", "paragraph_close")]
    assert {token.type for token in shown} <= {"text", "code_inline"}
    assert "".join(token.content for token in shown) == " ".join(text.split())
