"""A row that cites both a source and a calculation."""

from longdive.core.evidence import Snapshot, Span
from longdive.core.research.note_selection import note_on
from longdive.core.verification.prepare_claims import ClaimPreparer
from longdive.core.verification.statements import split_statements
from longdive.core.verification.types import Judgment

ROWS = "| Sales | 177,866 |\n| Employees in retail | 93,516 |"
FILING = Snapshot(
    url="https://a.test/", text=f"(in $ millions)\n\n| Item | 2017 |\n| --- | --- |\n{ROWS}\n| Tax | 1.7% |"
)
RESULT = Snapshot(url="computed:1", text="In 2017, with 93,516 staff, the margin is 1.7%, the lowest.")
BODY = """| Company | Year | Sales ($ million) | Employees | Trade | Rank | Margin |
|---|---|---|---|---|---|---|
| 3M | 2017 | 177,866 | 93,516 | Retail | Lowest | 1.7% [E1][E2] |
"""


def test_only_the_cells_that_no_quote_has_are_computed():
    start = FILING.text.index(ROWS)
    quotes = {"E1": (FILING, Span(start, start + len(ROWS))), "E2": (RESULT, Span(0, len(RESULT.text)))}
    notes = {
        label: note_on(*quote, topic_id="", point="").model_copy(update={"label": label})
        for label, quote in quotes.items()
    }
    preparer = ClaimPreparer(notes, {FILING.id: FILING, RESULT.id: RESULT}, list, judged=True)

    cases = [case for case in preparer.cases(BODY, split_statements(BODY)) if case.subject]
    claims = [case.claim(case.outcome(Judgment(verdict="supported"))) for case in cases]

    assert [(claim.verdict, claim.evidence) for claim in claims] == [
        *[("supported", ["E1"])] * 4,
        *[("computed", ["E1", "E2"])] * 2,
    ]
