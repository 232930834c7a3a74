"""The bench of true claims, which needs outside documents, on a page of its own."""

from pathlib import Path

import pytest

from bench import true_claims
from bench.true_claims import documents
from bench.true_claims.__main__ import Report, input_outcomes, outcomes
from bench.true_claims.claims import MARK, Claim, read_claims, unmarked
from bench.true_claims.corruptions import CHANGES, corrupted, is_false
from bench.true_claims.documents import Pointer, digest

SENTENCE = "The ferry carried 41,250 passengers last winter."


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "CACHE", tmp_path / "cache")
    (tmp_path / "ferry.md").write_text(f"# Ferry\n\nThe harbour is old. {SENTENCE}\n")
    return tmp_path


def claim_on(sentence):
    return Claim(
        form="reworded",
        question="How busy is the ferry?",
        text="Last winter the ferry carried {figure 41,250} passengers [1].",
        quotes=[Pointer(document="ferry.md", first=digest(sentence))],
        inputs=[("41250", 0)],
    )


def test_a_true_claim_passes_and_its_changes_are_caught(data):
    report = Report([claim_on(SENTENCE)], data)

    found = [*outcomes(report, "supported", show=False), *input_outcomes(report, show=False)]

    objects = {kind: objected for kind, _, objected in found}
    assert objects == {"true": False, "figure": True, "true input": False, "input": True}


def test_a_quote_that_is_gone_stops_the_bench(data):
    with pytest.raises(SystemExit, match="not in its document"):
        Report([claim_on("The ferry sank.")], data)


@pytest.mark.parametrize(
    ("old", "new", "before", "false"),
    [
        ("32.8", "32.7", "", False),
        ("32.8", "38.2", "", True),
        ("740", "750", "about $", False),
        ("200", "100", "more than ", False),
        ("200", "900", "more than ", True),
        ("200", "900", "under ", False),
    ],
)
def test_a_change_counts_only_if_it_makes_the_claim_false(old, new, before, false):
    assert is_false(old, new, before) == false


def test_every_mark_of_the_set_can_be_changed():
    files = Path(true_claims.__file__).parent.glob("*.jsonl")
    claims = [claim for file in files for claim in read_claims(file)]

    assert {mark["kind"] for claim in claims for mark in MARK.finditer(claim.text)} == set(CHANGES)
    for claim in claims:
        for false in filter(None, (corrupted(claim, kind, "") for kind in CHANGES)):
            assert unmarked(false.text) != unmarked(claim.text)
