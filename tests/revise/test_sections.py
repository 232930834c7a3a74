"""How an instruction's sections are named, and how a writer's reply is read."""

from datetime import UTC, datetime

import pytest

from longdive.core.errors import UsageError
from longdive.core.refresh.types import EarlierRun
from longdive.core.report.coverage import naming
from longdive.core.report.sections import ReportDraft, split_sections
from longdive.core.research.types import Brief
from longdive.core.revise.earlier_limits import EarlierLimits
from longdive.core.revise.replies import revision_flaws, split_not_done
from longdive.core.revise.sections import TABLE_PLACE, NumberedSections

BODY = """It pays [E1].

## Costs in 2023

Low [E1].

### Grants

Some [E2].

## Costs in *2024* [E2]

High [E2].

## 2025

Unknown.

## R&D

Little [E3]."""


def numbered(table=""):
    return NumberedSections.of(ReportDraft(title="Heat pumps", sections=split_sections(BODY)), table)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("Costs in 2024", 2),
        ("## COSTS IN 2023", 1),
        ("in 2024", 2),
        ("grants", 1),
        ("2025", 3),
        ("R and D", 4),
        ("2", 2),
        ("Opening", 0),
        ("Heat pumps", 0),
    ],
)
def test_a_section_is_found_as_a_reader_would_name_it(name, place):
    assert numbered().named([name]) == [place]


def test_the_table_counts_as_the_first_section():
    assert numbered("Table").named(["1", "2", "table"]) == [TABLE_PLACE, 1]


@pytest.mark.parametrize(
    ("name", "said"),
    [("Costs", "could be any of"), ("Sources", "no section"), ("", "no section"), ("7", "no section")],
)
def test_a_name_that_fits_none_or_several_is_refused(name, said):
    with pytest.raises(UsageError, match=said):
        numbered().named([name])


@pytest.mark.parametrize(
    ("reply", "text", "said"),
    [
        ("Low [E1].\n\nNOT DONE: No note has 2026 [E2].", "Low [E1].", ["No note has 2026."]),
        ("Low [E1].\n**NOT DONE:** none", "Low [E1].", []),
        ("NOT DONE：没有数据", "NONE", ["没有数据"]),
        ("NONE.", "NONE", []),
        ("The work is not done: it goes on [E1].", "The work is not done: it goes on [E1].", []),
    ],
)
def test_what_a_writer_could_not_do_never_reaches_the_text(reply, text, said):
    assert split_not_done(reply) == (text, said)


def test_a_text_that_is_no_shorter_or_has_lost_its_citations_goes_back():
    before = "One two three four [E1]. Five six seven eight [E2]."

    assert revision_flaws(before, "One two three four [E1].", 4) == []
    assert revision_flaws(before, before, 4) == ["It has 8 words. Cut it to about 4."]
    assert "lost its labels" in revision_flaws(before, "One two.", 0)[0]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_source_that_is_no_longer_cited_leaves_the_list_of_unseen_images(language):
    def line(*names):
        return naming(language, "images_unseen", [f"{name} (p. 2)" for name in names])

    brief, limits = Brief(text="", title="", language=language), [*line("a.pdf", "b.pdf"), "Another."]
    kept = EarlierLimits(
        EarlierRun(run_id="", created_at=datetime.now(UTC), questions=[], brief=brief, limits=limits)
    )

    kept.remove_images_of(["file:///papers/a.pdf"])
    assert kept.limits == [*line("b.pdf"), "Another."]
    kept.remove_images_of(["upload:///b.pdf"])
    assert kept.limits == ["Another."]
