"""A page that could not be read for now is not dead, and nothing is known of whether it has changed."""

from datetime import UTC, datetime

import pytest

from longdive.core.refresh.change_summary import with_changes
from longdive.core.refresh.changes import DeadLink, WhatChanged
from longdive.core.report.types import Report
from tests.support.earlier_runs import finished, first_run
from tests.support.loopback import Response


@pytest.mark.parametrize(
    ("read", "opening"),
    [(0, "None of the cited sources could be read"), (2, "Nothing has changed in the sources that could be")],
)
def test_the_list_of_changes_says_no_more_than_was_seen(read, opening):
    busy = DeadLink(url="https://example.com/a", reason="HTTP 503", gone=False)
    changes = WhatChanged(earlier="a", since=datetime.now(UTC), dead_links=[busy], sources_read=read)
    text = with_changes(Report(title="T", markdown="# T\n\nIt", labelled="# T\n\nIt"), changes).markdown
    assert opening in text and "Could not be read this time" in text and "Dead" not in text


@pytest.mark.slow
async def test_a_refresh_that_could_read_nothing_says_so(client, model, web):
    first = await first_run(client, model, web)
    paths = [source.url.removeprefix(web.url) for source in first.sources]
    web.hooks.append(lambda request: Response("Busy", 503) if request.path in paths else None)

    second = await finished(client.refresh(first.id))

    assert (second.status, second.changes.sources_read) == ("partial", 0)
    assert second.message.startswith("None of the cited sources could be read again")
    assert "None of the cited sources could be read again" in second.report.partition("\n## ")[0]
    assert "Nothing has changed" not in second.report and "dead link" not in second.report.lower()
