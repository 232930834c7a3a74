import pytest

from longdive.core.evidence import Link, Snapshot
from longdive.core.report.clean_draft import clean_draft
from longdive.core.report.source_addresses import SourceAddresses
from longdive.core.text.markdown import regions

LABELS = {"E1", "E2", "E3"}


def cleaned(text):
    return clean_draft(text, LABELS).body


@pytest.mark.parametrize(
    "written",
    ["[E1, E2]", "[E1-E2]", "[E1–2]", "(E1; E2)", "【E1】【E2】", "[e1][e2]", "[^E1][^E2]", "[E1], [E2]",
     "[E1](https://a.test/x)[E2](#e2)", "([E1], [E2])", "\\[E1, E2\\]", "[see E1 and E2]", "[[E1]][E02]",
     "［E1、E2］", "<sup>[E1][E2]</sup>", "[E1][E2][3]", "[E1][E9][E2]", "[E1]-[E2]"],
)  # fmt: skip
def test_citations_come_out_in_one_form(written):
    assert cleaned(f"It works {written}.") == "It works [E1][E2]."


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("It works [E1-E3].", "It works [E1][E2][E3]."),
        ("See [a `b` study](https://a.test/x_(y) 'T') now.", "See a `b` study (link removed) now."),
        ("See [a study][s].\n\n[s]: https://a.test", "See a study (link removed)."),
        ("It is known (https://a.test/x), see www.a.test.", "It is known, see (link removed)."),
        ("见https://a.test/x了解。很好[3]。", "见(link removed)了解。很好`[3]`。"),
        ("A <b>bold</b> List<T><script>x()</script>.", "A bold List\\<T>."),
        ("It works [3]. It was shown[2].", "It works `[3]`. It was shown`[2]`."),
        ("\x1b[31mRed\x1b]8;;https://a.test\x07 text.", "Red text."),
        ("Run:\n\n```sh\nls\n\n## Next\nMore [E1].", "Run:\n\n```sh\nls\n```\n\n## Next\nMore [E1]."),
        ("```markdown\n# T\n\nIt works [E1].\n```", "It works [E1]."),
        ("One [E1]. Two [E9]. Three [E2].", "One [E1]. Three [E2]."),
        ("One. [E1] Two. [E9] Three.", "One. [E1] Three."),
        ("一是这样[E1]。二是那样[E9]。", "一是这样[E1]。"),
        ("**One [E9].** Two [E1].", "Two [E1]."),
        ("- One [E9]. More [E8].\n- Two [E1].", "- Two [E1]."),
        ("|a|b|\n|-|-|\n|x|1 [E9]|\n|y|2 [E1]|", "|a|b|\n|-|-|\n|y|2 [E1]|"),
        ("So $a<b$ and $c>d$.", "So $a< b$ and $c>d$."),
    ],
)
def test_what_the_model_made_up_goes_and_its_words_stay(written, left):
    assert cleaned(written) == left


@pytest.mark.parametrize(
    "text",
    [
        "Take a[3], m[1][2] and [1, 2, 3], or MSG (E621).",
        "Call `get('https://a.test')[E9]`.\n\n```py\nx = y [3]\n\n\n# <b>[a](b)\n```",
        "So $x_{[3]} [2]$ and \\(a [1]\\).\n\n$$\n\\sqrt [3]{x} \\\\[2pt]\n$$",
        "## Sources of error\n\n- Drift [E1]\n\n## Energy sources\n\n- Wind [E2]",
        "## Sources\n\nSalmon is the richest source of vitamin D [E1].",
        "It costs $5 [E1] and $10 [E2].\n\n[E1] says more.",
    ],
)
def test_data_code_maths_and_real_sections_are_untouched(text):
    assert cleaned(text) == text


@pytest.mark.parametrize(
    "sources",
    ["## Sources\n1. A book", "**References:**\n\n- [E1] A book", "### 五、参考文献\n\n[1] 某书",
     "Quellen:\n- Ein Buch",
     "---\n\n## Sources and further reading\n\n### Web\n\n- A page",
     "[1] Smith, A book.\n[2] Jones, Another.",
     "1. [A page](https://a.test)\n2. Another: https://b.test", "[E1]: A book\n[E2]: Another book",
     "- Smith, J. (2020). A book. Press.", "Source: https://a.test"],
)  # fmt: skip
def test_the_models_own_source_list_goes(sources):
    assert cleaned(f"Yes [E1].\n\n{sources}\n\n## Next\n\nMore.") == "Yes [E1].\n\n## Next\n\nMore."


def test_the_draft_says_what_was_taken_out():
    draft = clean_draft(
        "# The **title**\r\n\r\nIt rose [E2]. Penguins did it [E99], as [a study](https://a.test/s) shows. "
        "![chart](https://a.test/c.png)\n\n## Sources\n1. https://a.test/proof\n",
        LABELS,
    )
    assert draft.model_dump() == {
        "title": "The title",
        "body": "It rose [E2].",
        "labels": ["E2"],
        "removed": ["Penguins did it [E99], as a study (link removed) shows."],
        "unknown": ["E99"],
    }


def test_prices_are_not_maths():
    text = "From $5 and $10, `a$` gives $x$ or \\[y\\]."
    found = [(kind, text[start:end]) for kind, start, end in regions(text)]
    assert found == [("code", "`a$`"), ("maths", "$x$"), ("maths", "\\[y\\]")]


@pytest.mark.parametrize(
    ("written", "left"),
    [
        *(
            (form, "[E1]")
            for form in ["[cite: E1]", "[Quelle: E1]", "[出典: E1]", "[**E1**]", "[Источник：E1]"]
        ),
        *((f"[E1{joint}E2]", "[E1][E2]") for joint in [" und ", "، ", "; see also ", ",\u00a0", "と"]),
        ("[E1: Heat pump guide]", "([E1]: Heat pump guide)"),
        ("[siehe E1 sowie E2]", "(siehe [E1] sowie [E2])"),
        ("【E1, for 2019 only】", "([E1], for 2019 only)"),
        *((text, text) for text in ["[the E1 motorway]", "[additive E621]", "(Route: E2)"]),
    ],
)
def test_a_label_is_read_among_any_words_and_they_stay(written, left):
    assert cleaned(f"It works {written}.") == f"It works {left}."


def test_an_invented_label_in_another_form_takes_its_sentence_and_is_counted():
    draft = clean_draft("One [E1]. Two [cite: E77]. Three [E78: a guide].", LABELS)
    assert (draft.body, draft.unknown, len(draft.removed)) == ("One [E1].", ["E77", "E78"], 2)


def test_labels_in_a_diagram_or_a_comment_move_below_it():
    draft = clean_draft('```mermaid\npie\n  "Passengers [E1]" : 987654\n  "Cars [E77]" : 7\n```\nOn.', LABELS)
    assert draft.body == '```mermaid\npie\n  "Passengers" : 987654\n```\n\n[E1]\n\nOn.'
    assert (draft.labels, draft.removed) == (["E1"], ['"Cars [E77]" : 7'])
    assert cleaned("- Run:\n  ```py\n  x = [E1]  # The default [E2]\n  ```") == (
        "- Run:\n  ```py\n  x = [E1]  # The default\n  ```\n\n  [E2]"
    )


@pytest.mark.parametrize(
    "title", ["## Main sources", "## Sources", "**References**", "## 主要来源", "## Links"]
)
@pytest.mark.parametrize(
    "findings",
    ["- Passenger tickets cost $12 [E2].\n- Cars cost $30 [E2].", "1. Salmon [E1]\n2. Eggs",
     "| Food | IU |\n|-|-|\n| Salmon | 526 [E1] |", "- [E2] Tickets are the largest.", "- [E2]\\: 412,000 tickets",
     "### Fish\n\nSalmon has most [E1]", "> Most is from tickets [E1].", "Most of it comes from tickets."],
)  # fmt: skip
def test_findings_stay_under_any_heading(title, findings):
    text = f"Yes [E1].\n\n{title}\n\n{findings}\n\n## Next\n\nMore."
    assert cleaned(text) == text


def test_an_uncited_list_of_main_sources_is_no_bibliography():
    assert cleaned("## Main sources\n\n- Salmon\n- Eggs") == "## Main sources\n\n- Salmon\n- Eggs"
    assert cleaned("Yes.\n\n## Main sources\n\n- [A page](https://a.test)") == "Yes."


@pytest.mark.parametrize(
    "reply",
    ["Here is the report:\n\n```markdown\n{}\n```", "Sure!\n````md\n{}\n````\n\nShall I add more?",
     "Bitte sehr.\n\n```\n{}\n```", "Here it is:\n\n~~~markdown\n{}", "Here is the report:\n\n---\n\n{}"],
)  # fmt: skip
@pytest.mark.parametrize("body", ["It carried 412,000 [E1].", "Run:\n\n```sh\nls\n```\n\nIt lists [E1]."])
def test_a_report_comes_out_of_its_fence_and_its_chat(reply, body):
    draft = clean_draft(reply.format(f"# Title\n\n{body}"), LABELS)
    assert (draft.title, draft.body) == ("Title", body)


@pytest.mark.parametrize(
    "text",
    ["An example:\n\n```markdown\n# A title\n```", "Write so [E1]:\n\n```markdown\n# A title\n\nIt is [E2].\n```"],
)  # fmt: skip
def test_an_example_of_markdown_stays_in_its_fence(text):
    assert cleaned(text) == text


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("Use List<B> or the <table> tag.", "Use List\\<B> or the \\<table> tag."),
        ("Open <script> [E1] and end </script>.", "Open \\<script> [E1] and end \\</script>."),
        ("Call handlers[i](x) [sic](2019).", "Call handlers[i]\\(x) [sic]\\(2019)."),
        ("[Note]: important", "[Note]\\: important"),
        ("The default is [7] [E1].", "The default is `[7]` [E1]."),
        ("R&amp;D &copy; &lt;b&gt; &amp;lt;&#x202e; &notation;", "R&D © \\<b\\> \\&lt; &notation;"),
        ("It is 2*3*4.", "It is 2\\*3\\*4."),
        ("|a|b|\n|-|-|\n|`x|y`|$|z|$|\n|1|2|3|", "|a|b|\n|-|-|\n|`x\\|y`|$\\vert{}z\\vert{}$|\n|1|2\\|3|"),
        ("$$\na\n- b\n=\nc\n$$", "$$\na - b =\nc\n$$"),
    ],
)
def test_text_that_a_renderer_would_swallow_is_made_literal(written, left):
    assert cleaned(written) == left


PAGE = Snapshot(
    url="https://git.test/ferry/issues/12",
    text="The base URL is https://api.orvik.example/v2. 见https://orvik.example/zh。 Or ftp://files.test/a",
    links=[Link(url="https://git.test/ferry/issues/345"), Link(url="https://wiki.test/Ferry_(boat)?a=1&b=2")],
)


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("https://api.orvik.example/v2", "`https://api.orvik.example/v2`"),
        ("<https://API.orvik.example/v2/>", "`https://API.orvik.example/v2/`"),
        ("here (https://api.orvik.example)", "here (`https://api.orvik.example`)"),
        ("https://orvik.example/zh了解", "`https://orvik.example/zh`了解"),
        ("[GitHub](https://git.test/ferry/issues/12)", "[GitHub](https://git.test/ferry/issues/12)"),
        ("[345](https://git.test/ferry/issues/345#secret 'T')", "[345](https://git.test/ferry/issues/345)"),
        ("<a href='https://git.test/ferry/issues/12'>it</a>", "[it](https://git.test/ferry/issues/12)"),
        ("![it](https://git.test/ferry/issues/12)", "[it](https://git.test/ferry/issues/12)"),
        ("[it](https://wiki.test/Ferry_(boat)?a=1&b=2)", "[it](https://wiki.test/Ferry_%28boat%29?a=1&b=2)"),
        ("[a file](ftp://files.test/a)", "a file (`ftp://files.test/a`)"),
        ("[https://git.test/ferry](https://git.test/ferry)", "`https://git.test/ferry`"),
        ("[www.bank.test](https://git.test/ferry)", "(link removed) (`https://git.test/ferry`)"),
        ("https://api.orvik.example/v3", "(link removed)"),
        ("https://api.orvik.example/v2?q=secret", "(link removed)"),
        ("https://api.orvik.ex", "(link removed)"),
        ("https://orvik.example/v2", "(link removed)"),
        ("[GitHub](https://git.test/ferry/issues/34)", "GitHub (link removed)"),
        ("[here](javascript:alert(1))", "here (link removed)"),
    ],
)
def test_an_address_stays_only_if_a_source_has_it(written, left):
    addresses = SourceAddresses([PAGE])
    body = clean_draft(f"It is {written} [E1].", LABELS, addresses).body
    assert body == f"It is {left} [E1]." == clean_draft(body, LABELS, addresses).body


def test_a_sources_own_address_is_given_without_its_secrets():
    addresses = SourceAddresses([Snapshot(url="https://me:pw@a.test/x?token=abc123", text="")])
    assert "https://a.test/x" in addresses
    assert "https://a.test/x?token=abc123" not in addresses and "https://me:pw@a.test/x" not in addresses


def test_a_list_of_links_from_the_sources_is_content():
    text = "## Links\n\n- [Crash](https://git.test/ferry/issues/12): open\n- [Leak](https://git.test/ferry/issues/345)"
    assert clean_draft(text, LABELS, SourceAddresses([PAGE])).body == text


def test_the_remark_on_a_removed_link_is_in_the_reports_language():
    assert clean_draft("Siehe https://a.test/x.", (), language="German").body == "Siehe (Link entfernt)."
