"""Reports that are put into a store by hand, so that a test chooses every word, source and verdict."""

import re
from datetime import UTC, datetime

from longdive.core.evidence import Note, Snapshot, Span
from longdive.core.report.citations import build_report
from longdive.core.report.types import Claim
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunSetup
from longdive.core.versions.diff import diff_reports
from longdive.core.versions.family import Relative

PAGES = {
    f"E{n}": Snapshot(url=f"https://site{n}.example/", title=f"Page {n}", text=f"What page {n} says.")
    for n in range(1, 10)
}


def report(body, verdicts=(), title="Ferries", language="en", **more):
    """The label E3 cites page 3. `verdicts` has, by its words, each claim's."""
    notes = {
        label: Note(
            topic_id="t", snapshot_id=page.id, spans=[Span(0, len(page.text))], quote=page.text, point=""
        )
        for label, page in PAGES.items()
    }
    claims = [
        Claim(text=text, verdict=verdict, start=body.index(text), end=body.index(text) + len(text))
        for text, verdict in dict(verdicts).items()
    ]
    snapshots = {page.id: page for page in PAGES.values()}
    return build_report(
        title=title, body=body, notes=notes, snapshots=snapshots, language=language, claims=claims, **more
    )


def compared(old, new):
    """Each is a report or a body."""
    run = Relative(id="run", mode="deep", question="", status="complete", created_at=datetime.now(UTC))
    return diff_reports(*(report(one) if isinstance(one, str) else one for one in (old, new)), run, run)


def stored_run(store, id, mode="deep", parent=None, status="complete", body="Text [E1].", asked="", **more):
    """`asked` is a revision's instruction, or any other run's question."""
    question = "How do the ferries do?" if mode == "revise" or not asked else asked
    setup = RunSetup(instruction=asked if mode == "revise" else "")
    store.runs.create(id, mode, question, f"nobody-{id}", setup, parent_id=parent)
    if status in ("complete", "partial"):
        cited = [PAGES[label] for label in re.findall(r"\[(E\d)\]", body)]
        store.snapshots.add_pages(id, {page.url: (page, "") for page in cited})
        store.records.put(id, "report", PublishedReport(report=report(body, **more)))
    if status != "running":
        store.events.change_status(id, "ended", status)
