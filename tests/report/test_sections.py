"""A report as sections: splitting, placing what is written anew, and what stays word for word."""

from functools import partial

import pytest

from longdive.activities.report.write import _placed
from longdive.core.errors import UnusableReply
from longdive.core.report.clean_draft import clean_draft
from longdive.core.report.sections import Assignment, Edit, ReportDraft, apply_edits, split_sections
from longdive.core.report.types import Claim

BODY = "Opening.\n\n## 1. Costs in 2023\n\n```\n## code\n```\n\n## Conclusion\n\nEnd [E1]."


def rewritten(base, reply, template="rewrite", **more):
    assignment = Assignment(template=template, places=[0, 1, 2], notes=[], output_tokens=1, **more)
    clean = partial(clean_draft, labels=["E1", "E2"])
    return apply_edits(base, [Edit(sections=_placed(base.sections, assignment, reply, clean))])


@pytest.fixture
def draft():
    return ReportDraft(sections=split_sections(BODY))


@pytest.fixture
def verified(draft):
    for section in draft.sections:
        section.claims = []
    start = draft.sections[2].text.index("End")
    draft.sections[2].claims = [Claim(text="End.", start=start, end=start + 9, verdict="supported")]
    return draft


def test_sections_join_to_the_body(draft):
    assert [section.heading for section in draft.sections] == ["", "1. Costs in 2023", "Conclusion"]
    assert draft.body == BODY


def test_rewritten_sections_take_their_place_and_new_ones_precede_the_conclusion(draft):
    assert rewritten(draft, "## Costs in 2024\n\nNew.\n\n## **costs in 2023**\n\nBetter.").body == (
        "Opening.\n\n## **costs in 2023**\n\nBetter.\n\n## Costs in 2024\n\nNew.\n\n## Conclusion\n\nEnd [E1]."
    )
    assert rewritten(draft, "Answer.").body == BODY.replace("Opening", "Answer")


def test_a_claim_follows_its_section_when_an_earlier_one_changes(verified):
    after = rewritten(verified, "A much longer opening [E2].", "update", news=["E2"])

    assert [section.claims is None for section in after.sections] == [True, False, False]
    assert [after.body[claim.start : claim.end] for claim in after.claims] == ["End [E1]."]


def test_an_update_changes_a_verified_section_only_to_cite_something_new(verified):
    reply = "## Conclusion\n\nIn other words [E1].\n\n## Another\n\nMore [E2]."
    assert rewritten(verified, reply, "update", news=["E2"]) == verified


def test_an_outdated_opening_is_not_replaced_by_the_word_for_no_change(draft):
    assert rewritten(draft, "NONE", "update") == draft
    with pytest.raises(UnusableReply, match="The opening"):
        rewritten(draft, "NONE", "update", required=[0])


def test_an_update_may_correct_a_figure_in_a_heading(draft):
    corrected = rewritten(draft, "## 1. Costs in 2024\n\nNew.", "update", required=[1])
    assert [section.heading for section in corrected.sections] == ["", "1. Costs in 2024", "Conclusion"]
