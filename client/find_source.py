"""The ways to a source. A snapshot opens only through a run or a knowledge base that holds it."""

from collections.abc import Iterable, Mapping, Sequence

from longdive.client.open_source import OpenSource
from longdive.client.output_files.claims import load_report
from longdive.core.errors import SourceNotFound, UsageError
from longdive.core.evidence import Note, Reference, Snapshot, Span
from longdive.core.knowledge import Extract
from longdive.core.report.calculations import with_their_inputs
from longdive.core.report.citations import build_report
from longdive.core.report.cited_pages import pages_of
from longdive.core.report.types import Evidence, Report, Source
from longdive.core.text.sanitize import counted, one_line
from longdive.store import Store


def source_of_run(store: Store, run_id: str, n: int | None, quote: str | None) -> OpenSource:
    """With no `n`, the source of any of the run's notes, cited or not."""
    report = load_report(store, run_id)
    if n is None:
        if quote is None:
            raise UsageError("Give the number of a source, or a quote such as E3.")
        cited = next((item for item in report.evidence if item.id == quote), None) if report else None
        return _opened(store, report, cited) if report and cited else _of_note(store, run_id, quote)
    if not report:
        raise SourceNotFound("The run has no report, so its sources have no numbers. Open one of its notes.")
    if not (source := next((source for source in report.sources if source.n == n), None)):
        raise SourceNotFound(
            f"There is no source {n}: the report has {counted(len(report.sources), 'source')}."
        )
    own = _in_order(item for item in report.evidence if item.source == n)
    if item := next((item for item in own if quote in (None, item.id)), None):
        return _opened(store, report, item)
    if quote is not None:
        some = one_line(", ".join(item.id for item in own), 200) or "none"
        raise SourceNotFound(f"Source {n} has no quote {one_line(quote, 40)!r}. It has {some}.")
    read = store.snapshots.pages(run_id, [source.url]).get(source.url)
    if not (read and read.snapshot_id):
        raise SourceNotFound(f"No text of source {n} was saved. {source.failure}".strip())
    return OpenSource(store, source, _snapshot(store, read.snapshot_id), report=report)


def document_of_base(
    store: Store, name: str, snapshot_id: str, start: int | None, end: int | None
) -> OpenSource:
    """`start` and `end` are those of a search hit's span."""
    if not store.index.holds(name, one_line(snapshot_id, 100)):
        raise SourceNotFound("The knowledge base has no such document. It may have been changed or removed.")
    document = _snapshot(store, snapshot_id)
    source = Source(n=0, **document.model_dump(include={*Reference.model_fields, "extent"}))
    if start is None and end is None:
        return OpenSource(store, source, document)
    if start is None or end is None or not 0 <= start < end <= len(document.text):
        raise UsageError(f"Give both start and end, in this order, from 0 to {len(document.text)}.")
    hit = Extract.cut(document, Span(start, end))
    shared = hit.model_dump(include=set(Evidence.model_fields)) | pages_of(document, hit.span)
    return OpenSource(
        store, source, document, Evidence(id="", source=0, quote=hit.text, start=start, end=end, **shared)
    )


def quoting(store: Store, notes: Mapping[str, Note], labels: Iterable[str]) -> Report:
    """A report that only cites these notes, for their quotes and sources."""
    snapshots = store.snapshots.on_demand(note.snapshot_id for note in notes.values())
    body = "\n\n".join(f"[{label}]" for label in labels)
    return build_report(title="", body=body, notes=notes, snapshots=snapshots, language="en")


def _of_note(store: Store, run_id: str, label: str) -> OpenSource:
    notes = store.notes.all(run_id)
    if label not in notes:
        raise SourceNotFound(f"The run has no note {one_line(label, 40)!r}.")
    report = quoting(
        store, notes, (n.label for n in notes.values() if n.snapshot_id == notes[label].snapshot_id)
    )
    opened = _opened(store, report, next(item for item in report.evidence if item.id == label))
    opened.source = opened.source.model_copy(update={"n": 0})
    return opened


def _opened(store: Store, report: Report, quote: Evidence) -> OpenSource:
    """Notes that make different points may share their words, and those are one quote here."""
    own = _in_order(item for item in report.evidence if item.source == quote.source)
    places = {_place(item): item for item in own} | {_place(quote): quote}
    same = {item.id for item in own if _place(item) == _place(quote)}
    by_id = {item.id: item for item in report.evidence}
    for item in filter(lambda item: item.calculation, report.evidence):
        same |= {item.id} if same & {used.id for used in with_their_inputs([item], by_id)} else set()
    snapshot = _snapshot(store, quote.snapshot_id)
    return OpenSource(
        store,
        next(source for source in report.sources if source.n == quote.source),
        store.snapshots.get([snapshot.document_id]).get(snapshot.document_id, snapshot),
        quote,
        list(places.values()),
        [claim for claim in report.claims if not same.isdisjoint(claim.evidence)],
        report,
    )


def _place(item: Evidence) -> tuple[str, int, int]:
    return item.snapshot_id, item.start, item.end


def _in_order(items: Iterable[Evidence]) -> Sequence[Evidence]:
    return sorted(items, key=_place)


def _snapshot(store: Store, id: str) -> Snapshot:
    if not (snapshot := store.snapshots.get([id]).get(id)):
        raise SourceNotFound("The saved text of this source is no longer in the store.")
    return snapshot
