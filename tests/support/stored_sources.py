"""Runs that are put into a store by hand, so that a test chooses every quote."""

from longdive.core.evidence import Note, Span
from longdive.core.report.citations import build_report
from longdive.core.report.types import Claim
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunSetup


def span_of(snapshot, first, last=""):
    """From these words to those."""
    start = snapshot.text.index(first)
    return Span(start, snapshot.text.index(last or first, start) + len(last or first))


def noted(store, id, *quotes):
    """A live run with a note for each pair of a snapshot and a span."""
    store.runs.create(id, "deep", "What do the documents say?", f"nobody-{id}", RunSetup())
    store.snapshots.add_pages(id, {snapshot.url: (snapshot, "") for snapshot, _ in quotes})
    notes = [
        Note(topic_id="t", snapshot_id=one.id, spans=[span], quote=span.cut(one.text), point=f"Point {n}")
        for n, (one, span) in enumerate(quotes, 1)
    ]
    return store.notes.add(id, notes)


def published(store, id, *quotes):
    """Each note is cited by one claim, and the first by another at the end."""
    notes, body, claims = noted(store, id, *quotes), "", []
    for number, note in enumerate([*notes, notes[0]], 1):
        text, start = f"Finding {number} holds.", len(body)
        body += f"{text[:-1]} [{note.label}].\n\n"
        claims.append(
            Claim(text=text, evidence=[note.label], verdict="supported", start=start, end=len(body) - 2)
        )
    report = build_report(
        title="Findings",
        body=body,
        notes={note.label: note for note in notes},
        snapshots={snapshot.id: snapshot for snapshot, _ in quotes},
        language="en",
        claims=claims,
    )
    store.records.put(id, "report", PublishedReport(report=report))
    store.events.change_status(id, "ended", "complete")
    return report
