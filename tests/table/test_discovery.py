"""Rows that researchers find."""

import pytest

QUESTION = "Which open-source vector databases exist, and how do they compare?"


@pytest.mark.slow
async def test_a_question_alone_gives_filled_rows_that_cite_why_they_belong(client, model):
    result = await (await client.table(QUESTION)).result()

    quotes = {item.id: item.quote for item in result.evidence}
    assert (result.status, len(result.table.rows)) == ("complete", 5)
    for row in result.table.rows:
        assert row.name.lower() in quotes[row.evidence[0]]
        assert {cell.status for cell in row.cells.values()} == {"found"}
