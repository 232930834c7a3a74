"""Which sentence of a report cites which source, and which numbers and years cite nothing."""

import pytest

from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.external.numbers import source_numbers
from longdive.core.verification.statements import split_statements

SITE = "https://x.test/"
NUMBERED = "\n\n#### **Works cited**\n\n" + "".join(
    f"{n}. Page, [{SITE}{n}]({SITE}{n})  \n" for n in range(1, 13)
)
BY_AUTHOR = [
    f"Alder, A. (2019). Lights. {SITE}alder",
    f"Alder, A. (2020a). Piers. {SITE}a",
    f"Alder, A. (2020b). Quays. {SITE}b",
    f"Birch, B., & Cedar, C. (2021). Ferries. {SITE}birch",
    f"Cedar, C. (2021). Boats. {SITE}cedar",
    f"Elm, E., Fir, F., & Gum, G. (2018). Tides. {SITE}elm",
    f"van der Berg, Ö. (n.d.). Dykes. {SITE}berg",
    f"World Harbour Organization. (2022). Ports. {SITE}who",
]


def read(text):
    """Each statement, with the last part of each address that it cites."""
    report = read_citations(text, "file:///r.md")
    names = [reference.removeprefix(SITE) for reference in report.references]
    return " ".join(
        s.text + "".join(f"<{names[int(label[1:]) - 1]}>" for label in s.labels)
        for s in split_statements(report.body)
    )


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("It is granite1. It has 40 cars2.", "It is granite.<1> It has 40 cars.<2>"),
        ("It is granite1,3, and old4. It floats2.", "It is granite, and old.<1><3><4> It floats.<2>"),
        (
            "It is granite1 and old (or so)2-3. It floats4.",
            "It is granite and old (or so).<1><2><3> It floats.<4>",
        ),
        ("It is granite 1, and it floats.2", "It is granite, and it floats.<1><2>"),
        ('It is "old" 3—and granite 1 and it floats.2', 'It is "old"—and granite and it floats.<3><1><2>'),
        ("It is granite 1. It floats on water 2.", "It is granite.<1> It floats on water.<2>"),
        (
            "It is granite.1, 2 It rose 4%.3 It is 10.5.4 Boats pass.",
            "It is granite.<1><2> It rose 4%.<3> It is 10.5.<4> Boats pass.",
        ),
        ("It is old.1 It carries 40.2 The end is near.", "It is old.<1> It carries 40.<2> The end is near."),
        ("It is old.1\n\n| A | B |\n|-|-|\n| Low (8) 5 | 3 |", "It is old.<1> Low (8) | 3<5>"),
        ("It is granite.1 It takes O(N^2) steps.", "It is granite.<1> It takes O(N^2) steps."),
        ("It is granite.¹⁻³ It has 4,210^4 cars.", "It is granite.<1><2><3> It has 4,210 cars.<4>"),
        (
            "It is granite^1,2^. It is 5 m<sup>2</sup>.<sup>3, 4</sup>",
            "It is granite.<1><2> It is 5 m^2.<3><4>",
        ),
        ("It is old [1, p. 4]. It is Former² [2].", "It is old.<1> It is Former².<2>"),
        ("灯塔建于花岗岩上1。渡轮载车2。它很旧3。", "灯塔建于花岗岩上。<1> 渡轮载车。<2> 它很旧。<3>"),
    ],
)
def test_bare_and_raised_numbers_cite_their_entries(text, right):
    assert read(text + NUMBERED) == right


@pytest.mark.parametrize(
    "habit", ["It is old.1 It floats.2", "It is old1. It floats2.", "It is old [1]. It floats [2]."]
)
@pytest.mark.parametrize(
    "text",
    [
        "In Phase 5, it rose by 2, and in step 3, it reached 4.",
        "It emits CO2, H2O and vitamin B12.",
        "It runs on Windows 11, Python 3.11 and Web3, with log2.",
        "See Fig.2 and p.12 for version 1.2.3 of it.",
        "It holds 10^6 cells in 5 m^2, or 10⁶ in 5 km², as E = mc^2 and (a+b)^2 and R² say.",
        "The ferry carries 2, and the barge 1, on May 3, 2020.",
        "It won 3-1, at 2:1 odds, with 1,200 fans and a mean of 4.2",
        "It has rooms 1, 2 and 3.",
        "It is granite99.",
    ],
)
def test_ordinary_numbers_cite_nothing(habit, text):
    assert read(f"{habit}\n\n{text}{NUMBERED}") == f"It is old.<1> It floats.<2> {text}"


@pytest.mark.parametrize(
    "lists",
    [
        f"#### Works cited\n\n> 1. One, {SITE}1\n> 2. Two, {SITE}2",
        f"> **Sources**\n> [1] {SITE}1\n> [2] {SITE}2",
        f"## Links\n\n* Ferry: {SITE}9\n\n#### Works cited\n\n1. {SITE}1\n2. {SITE}2",
        f"## Further reading\n\n1. {SITE}9\n\n## References\n\n1. {SITE}1\n2. {SITE}2",
        f"## Sources\n\nWe used these:\n\n1. {SITE}1\n1. {SITE}2\n\n## Links\n\n- {SITE}9",
    ],
)
def test_numbers_point_to_the_numbered_list_of_sources(lists):
    assert read(f"It is old.1 It floats.2\n\n{lists}") == "It is old.<1> It floats.<2>"


def test_each_chapter_may_have_its_own_list():
    chapters = [
        f"## Part\n\nIt is {name} [1].\n\n### Sources\n\n1. {SITE}{name}\n\n" for name in ("old", "new")
    ]
    assert read("".join(chapters)) == "It is old.<old> It is new.<new>"


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("It is old (Alder, 2019).", "It is old.<alder>"),
        ("It is old [Alder 2019: 33].", "It is old.<alder>"),
        ("It is old (see Alder, 2019, pp. 4–5; Birch & Cedar, 2021).", "It is old.<alder><birch>"),
        ("It is old (e.g., Elm et al. 2018, Cedar 2021).", "It is old.<elm><cedar>"),
        (
            "It is old (Alder, 2020b). So is that (Alder, 2019, 2020a, b).",
            "It is old.<b> So is that.<alder><a><b>",
        ),
        ("It is old (Alder, 2020).", "It is old.<a><b>"),
        ("It is old (by 40 years; Alder, 2019).", "It is old (by 40 years).<alder>"),
        ("It is old (van der Berg, n.d.; WHO, 2022).", "It is old.<berg><who>"),
        ("In Norway, Birch and Cedar (2021) saw it.", "In Norway, Birch and Cedar saw it.<birch>"),
        ("Alder (2019, p. 4) and Cedar (2021) saw it.", "Alder and Cedar saw it.<alder><cedar>"),
        (
            "Elm *et al.* (2018) saw it. Alder's (2020a) study did.",
            "Elm et al. saw it.<elm> Alder's study did.<a>",
        ),
        ("As Elm et al., 2018 say, it is old.", "As Elm et al. say, it is old.<elm>"),
        ("The World Harbour Organization (2022) saw it.", "The World Harbour Organization saw it.<who>"),
        ("It is old (Oak et al., 2001; Alder, 1999).", "It is old.<[Oak et al., 2001]><[Alder, 1999]>"),
        (
            "It met (Paris, 2019) after the Games (2021) ended (March 2019).",
            "It met (Paris, 2019) after the Games (2021) ended (March 2019).",
        ),
    ],
)
def test_authors_and_years_cite_their_entries(text, right):
    assert read(f"{text}\n\n## References\n\n" + "\n\n".join(BY_AUTHOR)) == right


@pytest.mark.parametrize(
    "entries",
    [
        "\n".join(BY_AUTHOR),
        " ".join(BY_AUTHOR),
        "\n".join(f"- {entry}" for entry in BY_AUTHOR),
        "\n".join(f"{n}. {entry}" for n, entry in enumerate(BY_AUTHOR, 1)),
        f"Alder, Anne. 2019. *Lights*.\n{SITE}alder\nBirch, Bo, and Cy Cedar. 2021. “Ferries.” {SITE}birch",
        f"Anne Alder. Lights. Quay Press, 2019. {SITE}alder\n\nBirch B, Cedar C. [Ferries]({SITE}birch). 2021;4:1.",
    ],
)
def test_a_list_by_author_may_have_any_layout(entries):
    text = f"It is old (Alder, 2019). It floats (Birch and Cedar 2021).\n\n# Bibliography\n\n{entries}"
    assert read(text) == "It is old.<alder> It floats.<birch>"


def test_a_footnote_may_point_to_the_list_or_to_the_note_before():
    notes = "[^1]: Alder (2019), p. 4.\n[^2]: Ibid., p. 5."
    text = f"It is old.[^1] It floats.[^2]\n\n{notes}\n\n## References\n\n{BY_AUTHOR[0]}"
    assert read(text) == "It is old.<alder> It floats.<alder>"


def test_what_a_reader_does_not_see_is_no_statement():
    text = (
        "It is <b>old</b> <del>new</del> ~~red~~ stone.[^1_1] It has a List<String>.\n\n"
        '<span style="display:none"><span>Hidden</span> [^1_2]</span>\n\n<p hidden>It sank.[^1_2]</p>\n\n'
        f'<div style="text-align: center">⁂</div>\n\n[^1_1]: {SITE}1\n\n[^1_2]: {SITE}2'
    )
    assert read(text) == "It is old stone.<1> It has a List<String>."
    assert read_citations(text, "file:///r.md").references == [f"{SITE}1"]


HABIT = "It is old.1 It floats.2 It is red.3 It is long.3 It is wide.2\n\n"


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("Some eat one plant (such as eucalyptus 4).", "Some eat one plant (such as eucalyptus).<4>"),
        ("It feeds the Hole Pupfish 2, a fish.", "It feeds the Hole Pupfish, a fish.<2>"),
        ("It is debated 3, as ever.", "It is debated, as ever.<3>"),
        ("It runs on Windows 11, as ever.", "It runs on Windows 11, as ever."),
        ("Llama 3 is new. It beats Llama 2, as ever.", "Llama 3 is new. It beats Llama 2, as ever."),
        ("In Phase 2, it rose by 3, as ever.", "In Phase 2, it rose by 3, as ever."),
        ("It sank.40", "It sank.<[40]>"),
    ],
)
def test_a_strong_habit_vouches_for_doubtful_numbers(text, right):
    assert read(HABIT + text + NUMBERED).endswith(f"It is wide.<2> {right}")


def test_one_name_with_a_digit_does_not_hide_the_reports_habit():
    text = "It has a bow 1. It has a stern 2. It has a Keel 2. It has a mast 3. It has a sail 4. It has a flag 4."
    assert "Keel.<2> It has a mast.<3>" in read(f"{text} It uses conv9.{NUMBERED}")


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("It is old [sic][1].", "It is old [sic].<1>"),
        ("It is old.[web:1][web:2] It floats [cite: 3, 4].", "It is old.<1><2> It floats.<3><4>"),
        ("It is old.\n\n[1][2]", "It is old.<1><2>"),
        ('It has { "$schema": "https://x.test/9" } [1].', 'It has { "$schema": "https://x.test/9" }.<1>'),
        (
            "Former² is old.¹ Former² floats.³ So does Former².",
            "Former² is old.<1> Former² floats.<3> So does Former².",
        ),
        ("| Port | Fare | Source |\n|-|-|-|\n| Orvik | 12 | 3, 4 |", "Orvik | 12<3><4>"),
        (f"| Port | Ref. | Fare |\n|-|-|-|\n| Orvik | [Port Office]({SITE}3) | 12 |", "Orvik | 12<3>"),
        ("| Port | Source |\n|-|-|\n| Orvik | A spring |\n\nIt is [1].", "Orvik | A spring It is.<1>"),
        (
            "| Port | Fare |\n|-|-|\n| Orvik | 12 |\n| Ness | 9 |\n\n*Source: [2]*",
            "Orvik | 12<2> Ness | 9<2>",
        ),
    ],
)
def test_a_citation_is_tied_to_what_it_backs_wherever_it_stands(text, right):
    assert read(text + NUMBERED) == right


@pytest.mark.parametrize(
    ("text", "lists"),
    [
        ("It is granite1. It has 40 cars2.", NUMBERED),
        ("It is granite.1 It has 40 cars.2\n\nSorting takes O(N^2) steps.", NUMBERED),
        ("It is granite.1 It has 40 cars.2", f"\n\n## Links\n\n* Ferry: {SITE}2\n\n## Summary{NUMBERED}"),
    ],
)
def test_a_short_report_with_level_numbers_is_read(text, lists):
    assert (
        read(text + lists).removesuffix(" Sorting takes O(N^2) steps.")
        == "It is granite.<1> It has 40 cars.<2>"
    )


def test_the_sources_of_a_report_with_no_numbers_are_numbered_from_one():
    entries = "Alder, A. (2019). Lights. https://a.test/1\n\nBirch, B. (2021). Ferries. https://a.test/2"
    text = (
        f"It was built in 1871 (Alder, 2019). It holds 40 cars (Birch, 2021).\n\n## References\n\n{entries}\n"
    )
    assert source_numbers(read_citations(text, "file:///report.md")) == [1, 2]
