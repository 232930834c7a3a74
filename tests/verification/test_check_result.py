"""What `check` gives an auditor: the author's numbers, the problems first, and what it could not place."""

import re
from pathlib import Path

import docx
import pytest

from longdive.client.output_files.claims import evidence_lines
from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.external.numbers import source_numbers
from longdive.core.verification.external.result import result_language
from tests.support.loopback import Loopback, Response

LIGHT, FERRY = "The lighthouse was built in 1871 of granite", "The ferry carries 40 cars on each crossing"
A, B, C = (f"https://x.test/{name}" for name in "abc")


@pytest.fixture
def check(new_client):
    def respond(request):
        text = {"/p1": LIGHT, "/p2": FERRY}.get(request.path)
        return Response(f"{text}. Visitors come.", 200 if text else 404, {"Content-Type": "text/plain"})

    async def run(text, **options):
        Path("report.md").write_text(text.replace("SITE", site.url))
        return await new_client(model="none").check("report.md", **options)

    with Loopback(respond) as site:
        yield run


AUDITED = f"""# Harbour

{LIGHT} [7]. {LIGHT} [12].

## Boats

It has 3 piers [4]. It has 9 cranes [30].

{FERRY} [2]. The ferry carries 90 cars on each crossing [2][4]. The ferry carries 70 cars on each crossing [2].

It has 5 tugs [5]. {FERRY} ([source](SITE/p2)).

## Sources

[2] SITE/p2
[4] SITE/gone
[5] Alder, A. A book of tugs.
[7] SITE/p1
[12] SITE/p1
[13] SITE/uncited
"""


async def test_the_result_has_the_authors_numbers_and_puts_problems_first(check):
    run = await check(AUDITED)
    result = await run.result()

    assert [claim.sources for claim in result.claims] == [[7], [12], [4], [30], [2], [2, 4], [2], [5], [2]]
    assert [source.n for source in result.sources] == [2, 4, 5, 7, 12, 30]
    numbers = {item.id: item.source for item in result.evidence}
    assert [numbers[claim.evidence[0]] for claim in result.claims[:2]] == [7, 12]
    assert [line for line in result.report.split("\n") if line.startswith("## ")] == [
        "## Unsupported (1)",
        "## Dead links (1)",
        "## Citations that could not be placed (2)",
        "## Unchecked (2)",
        "## Supported (4)",
        "## Sources",
    ]
    first = "1. **unsupported** · The ferry carries 70 cars on each crossing. [2]\n\n   *Boats, paragraph 2*"
    assert first in result.report and "It has 3 piers. [4]" in result.report and "\n- [12] " in result.report
    assert "   Where: Boats, paragraph 2" in evidence_lines(result)
    assert [(lost.mark, lost.reason, lost.place) for lost in result.citations.unplaced] == [
        ("[30]", "no_entry", "Boats, paragraph 1"),
        ("[5] Alder, A. A book of tugs.", "no_address", "Boats, paragraph 3"),
    ]
    assert all("an address: 8 of 10." in text for text in (result.message, result.report))
    report = await run.report()
    assert all(report.labelled[claim.start : claim.end].startswith(claim.text) for claim in report.claims)

    [word], [page] = [await run.export(f"audit.{format}", format=format) for format in ("docx", "html")]
    text = "\n".join(paragraph.text for paragraph in docx.Document(str(word)).paragraphs)
    assert (
        re.search(r"granite\.\W*\[12\]", text)
        and "\n[12]\t" in text
        and '<li value="12">' in page.read_text()
    )


async def test_a_check_that_placed_few_citations_does_not_pass(check):
    text = f"{LIGHT} [1]. It is old [web:2]. It is tall \ue200cite\ue202turn0search3\ue201.\n\n[1] SITE/p1"
    result = await (await check(text)).result()

    assert (result.status, result.gaps) == ("partial", ["Found 2 citations that could not be placed."])
    assert [lost.mark for lost in result.citations.unplaced] == ["[2]", "[turn0search3]"]


async def test_a_terse_english_report_gets_english_verdicts(check):
    text = (
        "First survey counted 7220 cases [1][2]. Second survey counted 12 [1][2].\n\n[1] SITE/p1\n[2] SITE/p2"
    )
    assert "**unsupported**" in (await (await check(text)).result()).report


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Plan E: no data. Do Los Angeles, La Paz.", "en"),
        ("Die Fähre ist alt, und der Hafen ist es auch.", "de"),
        ("渡轮载四十辆车。", "zh"),
        ("Паром перевозит сорок машин.", "ru"),
    ],
)
def test_a_few_words_do_not_decide_the_language(text, language):
    assert result_language([text]) == language


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (f"It is old [3]. It is [new]({B}).\n\n[3] {A}\n[9] {C}", {A: 3, B: 10}),
        (f"It is old [3]. It is [new]({C}).\n\n[3] {A}\n[9] {C}", {A: 3, C: 9}),
        (f"It is old [[8]]({A}). It is new [4]({B}).", {A: 8, B: 4}),
        (f"It is old ([Ferries][2]). It is [new][5].\n\n[2]: {A}\n[5]: {B}", {A: 2, B: 5}),
        (f"It is old.[^1_6] It is new.[^4]\n\n[^1_6]: {A}\n[^4]: {B}", {A: 6, B: 4}),
        (f"It is old.[^z] It is new.[^a]\n\n[^a]: {B}\n[^z]: {A}", {A: 1, B: 2}),
    ],
)
def test_a_source_keeps_its_number_and_one_without_takes_none_of_the_authors(text, numbers):
    report = read_citations(text, "file:///r.md")
    assert dict(zip(report.references, source_numbers(report), strict=True)) == numbers


@pytest.mark.slow
async def test_a_number_that_two_chapters_use_is_told_apart(check):
    parts = [
        f"## Part {'I' * n}\n\n{text} [1].\n\n### Sources\n\n1. SITE/p{n}\n\n"
        for n, text in [(1, LIGHT), (2, FERRY)]
    ]
    result = await (await check("".join(parts))).result()

    assert [(claim.verdict, claim.sources, claim.place) for claim in result.claims] == [
        ("supported", [1], "Part I, paragraph 1"),
        ("supported", [2], "Part II, paragraph 1, cited there as [1]"),
    ]


async def test_a_source_that_is_listed_as_a_path_is_read_from_the_given_folder(check):
    for name, text in {"old/my notes.md": LIGHT, "new/my notes.md": FERRY, "ferry_1.txt": FERRY}.items():
        Path("docs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("docs", name).write_text(f"{text}.")
    Path("private.txt").write_text(f"{FERRY}.")
    entries = [
        "docs/old/my notes.md",
        "Ferries, ferry_1.txt.",
        "private.txt",
        "other/ferry_1.txt",
        "my notes.md",
    ]
    text = f"{LIGHT} [1]. " + " ".join(f"{FERRY} [{n}]." for n in range(2, 6)) + "\n\n## Sources\n\n"
    text += "".join(f"{n}. {entry}\n" for n, entry in enumerate(entries, 1))
    result = await (await check(text, docs="docs")).result()

    assert [claim.verdict for claim in result.claims] == ["supported"] * 2 + ["unchecked"] * 3
    assert all("--docs" in claim.reason for claim in result.claims[2:])
