import pytest

from longdive.core.report.clean_draft import clean_draft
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
