import re

import pytest

from longdive.core.evidence import Snapshot
from longdive.core.no_model.document_quotes import quote_documents
from longdive.core.research.types import ByDocument, Topic

ACME = """# Acme offer

Acme proposes managed hosting in Frankfurt.

The price is 400 euros a month. Backups are made nightly and kept for 14 days. The contract runs for a year.
"""
BOREALIS = """# Borealis proposal

Borealis rents out dedicated servers in Oslo.

Our plan costs 650 euros a month. Backups are taken hourly and kept for 90 days. Engineers answer the phone.
"""
TRIAL = "\n\n".join(
    [
        "Copyright 2020 by the authors.",
        "Frost ruins apricot blossom in most valley orchards.",
        "Methods:",
        *(f"Plot {name} was walked at dawn by a different volunteer." for name in "ABCDEFGHIJKLMNOP" * 3),
        "Conclusion:",
        "Sprinklers saved 80% of the apricot blossom from frost.",
        "References",
        "Frost and apricot blossom in valley orchards, a review of 20 sprinklers.",
    ]
)


def quoted(*texts, words=400, **task):
    snapshots = [Snapshot(url=f"file:///{n}.md", title="Text", text=text) for n, text in enumerate(texts)]
    topic = Topic(id="t", title="", question="", queries=[])
    return [
        (note.why, note.quote) for note in quote_documents(topic, ByDocument(words=words, **task), snapshots)
    ]


def test_a_short_summary_has_the_lead_and_the_conclusion():
    assert [quote for _, quote in quoted(TRIAL, words=24)] == [
        "Frost ruins apricot blossom in most valley orchards.",
        "Sprinklers saved 80% of the apricot blossom from frost.",
    ]


def test_a_document_without_sentences_is_summed_up_by_its_first_rows_or_lines():
    table = "| Port | Fare |\n|---|---|\n" + "".join(f"| Port {n} | {n} |\n" for n in range(99))
    (_, rows), (_, lines) = quoted(table, "Packing list\n\n" + "06/30/2015\n\n" * 99)
    assert (rows.count("\n"), lines) == (4, "Packing list")


def test_two_versions_are_compared_where_they_differ():
    found = quoted(ACME, ACME.replace("400", "450"), compares=True)
    assert [quote for _, quote in found] == [
        "The price is 400 euros a month.",
        "The price is 450 euros a month.",
    ]


def test_a_document_that_puts_the_subject_in_other_words_is_still_quoted():
    other = BOREALIS.replace("Backups", "Copies")
    assert quoted(ACME, other, subjects=["backups"])[1][1] == "Copies are taken hourly and kept for 90 days."


def test_a_summary_on_a_subject_that_none_has_sums_each_up():
    assert quoted(ACME, subjects=["warranty"]) == []
    assert quoted(ACME, subjects=["warranty"], sums_up=True) == quoted(ACME)


@pytest.fixture
def ask(new_client, tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "acme.md").write_text(ACME)
    (folder / "borealis.md").write_text(BOREALIS)
    client = new_client(model="none", search_api="none")

    async def run(question, files=()):
        for name, text in dict(files).items():
            (folder / name).write_text(text)
        result = await (await client.start(question, docs=folder)).result()
        return result, dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", result.report, re.MULTILINE))

    return run


async def test_a_comparison_sets_the_named_documents_side_by_side(ask):
    result, sections = await ask("Compare Acme and Borealis", {"frost.txt": TRIAL})
    assert result.status == "complete"
    assert any("kept for 14 days" in text and "kept for 90 days" in text for text in sections.values())
    assert "Frankfurt" in sections["Acme offer"]
    assert "apricot" not in result.report


async def test_a_document_with_nothing_on_the_subject_is_named(ask):
    result, sections = await ask("What does each say about the price?", {"frost.txt": TRIAL})
    assert "400 euros" in sections["Acme offer"]
    assert "650 euros" in sections["Borealis proposal"]
    assert result.status == "partial"
    assert "leaves out: frost.txt." in result.report


@pytest.mark.slow
async def test_each_part_gets_its_answer_or_is_said_to_have_none(ask):
    staff = {"staff.csv": "name,salary\nAlice Moreau,91000\nBob Tan,64000\n"}
    question = (
        "Where does Borealis rent out servers, and what do they cost? What does Bob Tan earn? Is there a zoo?"
    )
    _, sections = await ask(question, staff)
    assert "Oslo" in sections["Where does Borealis rent out servers?"]
    assert "650 euros" in sections["What do they cost (Borealis)?"]
    assert "400 euros" not in sections["What do they cost (Borealis)?"]
    assert "64000" in sections["What does Bob Tan earn?"]
    assert "Nothing usable was found" in sections["Is there a zoo?"]
