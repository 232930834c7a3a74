"""Drafts that break off, are in another language, or come wrapped in chat."""

import re

import pytest

from longdive.core.report.draft_flaws import flaw_gaps, is_in_other_language, unfinished_end
from longdive.core.report.sections import Edit, ReportDraft, apply_edits, split_sections
from tests.support.runs import QUESTION

START = "It carried 412,000 passengers [E1].\n\n## Mechanism\n\n"
TEXTS = {
    "English": "The ferry carried more passengers than in the year before [E1], and that is why its fares have "
    "not risen. Most of them travel to work.",
    "Vietnamese": "Phà Orvik đã chở nhiều hành khách hơn trong năm 2025 [E1], và đó là lý do giá vé không tăng.",
    "Deutsch": "Die Fähre hat mehr Fahrgäste befördert als im Vorjahr [E1], und die Preise sind nicht gestiegen.",
    "fr-CA": "Le ferry a transporté plus de passagers que l’an dernier [E1], et les prix ne sont pas montés.",
    "Simplified Chinese": "这艘渡轮运送的乘客比上一年更多[E1]，因此票价没有上涨，多数乘客是为了上班而乘船。",
    "ko": "이 여객선은 작년보다 더 많은 승객을 실어 날랐으며 [E1] 그래서 요금은 오르지 않았고 대개 출근을 한다.",
    "Russian": "Паром перевёз больше пассажиров, чем годом раньше [E1], и поэтому цены на билеты не выросли.",
}


@pytest.mark.parametrize(
    "end",
    ["The main reason for the rise in", "Fares fell. Demand then rose by about 12", "It rose because of the",
     "- One [E1].\n- Two, and", "It rose by a tenth [E", "It rose,", "票价上涨的主要原因是乘客的数量",
     "Yes.\n\n## Outlook"],
)  # fmt: skip
def test_a_draft_that_breaks_off_is_noticed(end):
    assert unfinished_end(START + end)


@pytest.mark.parametrize(
    "end",
    ["It rose.", "It rose by a tenth in the year to May [E1]", "It rose. [E1]", "They said “it rose.”", "涨了。",
     "| a | b |\n|-|-|\n| the fare of | the |", "- the fare for a car and its driver\n- the fare for a child",
     "**What this means for the island**", "Bottom line", "It rose by a tenth in the year.12",
     "Table 2: the fares of all the routes",
     "The mean is then given by $$x = \\frac{a}{b}$$", "$$\nx = 1\n$$", "To list them all, you can run `ls -a`",
     "```\nls the\n```", "> to be or not to be, that is the question", "It is at [the page](https://a.test/x)"],
)  # fmt: skip
def test_a_draft_may_end_without_a_stop(end):
    assert not unfinished_end(START + end)


def test_a_language_without_full_stops_does_not_break_off():
    assert not unfinished_end(
        "เรือข้ามฟากบรรทุกผู้โดยสาร [E1]\n\nค่าโดยสารไม่ได้เพิ่มขึ้นจากปีก่อนและคนส่วนใหญ่เดินทางไปทำงาน"
    )


@pytest.mark.parametrize("asked", TEXTS)
def test_each_language_is_told_from_english_and_from_other_scripts(asked):
    assert not is_in_other_language(TEXTS[asked], asked)
    for other in {"English", "Russian", "Simplified Chinese"} - {asked}:
        assert is_in_other_language(TEXTS[other], asked)
    assert is_in_other_language(TEXTS[asked], "English") == (asked != "English")


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("It is the ferry [E1].", "German"),
        (TEXTS["English"], "Klingon"),
        (TEXTS["English"], "Englisch"),
        (TEXTS["English"], "German with English terms"),
        (TEXTS["Russian"], "Bulgarian"),
        (
            "Fergen har fraktet flere enn i fjor, og det er av den grunn at de ikke kan sette opp prisen.",
            "Norwegian",
        ),
        (
            f"Sie schreibt: “{TEXTS['English']}”\n\n> {TEXTS['English']}\n\n```\n{TEXTS['English']}\n```",
            "German",
        ),
        (
            "用 Python、NumPy、Bank of America API 和 The Lord of the Rings 的 `for x in the_list` 做测试。",
            "Chinese",
        ),
        (
            "Rio de Janeiro, Banco de la Nación, and Tour de France, Los Angeles, El Paso, La Paz, Le Mans.",
            "English",
        ),
    ],
)
def test_what_cannot_be_told_raises_no_alarm(text, asked):
    assert not is_in_other_language(text, asked)


def test_a_report_names_a_flawed_section_until_it_is_written_anew():
    body = f"{TEXTS['Deutsch'] * 3}\n\n## Preise\n\n{TEXTS['English']}\n\n## Grund\n\nDer Grund für […]"
    draft = ReportDraft(sections=split_sections(body), cut_off=["Grund"])
    assert flaw_gaps(draft, "German") == [
        "Der Abschnitt „Grund“ bricht unvollendet ab.",
        "Der Abschnitt „Preise“ ist nicht in der gewünschten Sprache (German) verfasst.",
    ]
    new = {1: split_sections(f"## Preise\n\n{TEXTS['Deutsch']}"), 2: split_sections("## Grund\n\nKeiner.")}
    assert flaw_gaps(apply_edits(draft, [Edit(sections=new)]), "German") == []


@pytest.mark.usefixtures("one_topic")
@pytest.mark.slow
async def test_a_draft_that_stays_flawed_is_published_and_says_so(client, model):
    model.on(
        "write", lambda _, reply: f"Here it is:\n\n```markdown\n{reply}\n\n## Why\n\nThe rise of the\n```"
    )
    result = await (await client.start(QUESTION, mode="quick", output_language="Vietnamese")).result()

    _, again = model.asked("write")
    assert "It breaks off after “The rise of the”" in again.prompt and "not in Vietnamese" in again.prompt
    assert result.status == "partial" and "Here it is" not in result.report
    assert result.gaps == [
        "The section “Why” breaks off unfinished.",
        "The report is not in the language that was asked for (Vietnamese).",
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
@pytest.mark.parametrize(("second", "status"), [(None, "complete"), ("No labels.", "partial")])
async def test_a_draft_that_breaks_off_is_asked_for_again_and_kept_in_case(client, model, second, status):
    model.on(
        "write", lambda call, reply: second if "earlier reply" in call.prompt else f"{reply} It rose and"
    )
    result = await (await client.start(QUESTION, mode="quick")).result()

    assert (result.status, "It rose and […]" in result.report) == (status, status == "partial")


@pytest.mark.slow
@pytest.mark.usefixtures("one_topic")
async def test_a_link_to_a_cited_page_is_published(client, model):
    def with_links(call, reply):
        url, label = re.search(r"^From .* \| (\S*/\S*).*\n(\[E\d+\])", call.tag("notes"), re.M).groups()
        url = url if "://" in url else f"http://{url}"
        return f"{reply}\n\nSee [the survey]({url}) and [another]({url}x) {label}."

    model.on("write", with_links)
    result = await (await client.start(QUESTION, mode="quick")).result()

    linked = re.search(r"See \[the survey\]\((\S+)\) and another \(link removed\)", result.report)
    assert linked[1] in [source.url for source in result.sources]
