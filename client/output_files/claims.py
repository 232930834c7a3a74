"""A report's claims with their quotes, for `claims.json` and `show --evidence`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from longdive.core.evidence import Span, Working
from longdive.core.i18n import phrase
from longdive.core.refresh.changes import DeadLink, WhatChanged
from longdive.core.report.calculations import assumption_lines, how_computed, input_origin, with_their_inputs
from longdive.core.report.cited_pages import cited_pages, pages_of
from longdive.core.report.report_markdown import report_markdown
from longdive.core.report.source_names import tell_apart
from longdive.core.report.types import LAYOUT, Evidence, Report
from longdive.core.research.types import PublishedReport
from longdive.core.runs import RunRecord, RunResult
from longdive.core.text.sanitize import one_line, printable
from longdive.core.text.table_headers import quote_lines, table_header
from longdive.store import Store


class _DeadLinks(BaseModel):
    dead_links: list[DeadLink] = []


def load_report(store: Store, run_id: str) -> Report | None:
    """One of an earlier release is brought up to date as it is read. What is stored does not change."""
    if not (published := store.records.get(run_id, "report", PublishedReport)):
        return None
    report = published.report
    if report.layout < LAYOUT and report.evidence:
        _lay_out_again(store, report)
    changes = store.records.part(run_id, "report", WhatChanged, _DeadLinks)
    dead = {link.url: link for link in changes.dead_links} if changes else {}
    for source in report.sources:
        if link := dead.get(source.url):
            source.unreadable, source.gone = link.reason, link.gone
    return report


def _lay_out_again(store: Store, report: Report) -> None:
    snapshots = store.snapshots.get(item.snapshot_id for item in report.evidence)
    sources = {source.n: source for source in report.sources}
    for item in (item for item in report.evidence if item.snapshot_id in snapshots):
        snapshot, span = snapshots[item.snapshot_id], Span(item.start, item.end)
        if "table_header" not in item.model_fields_set:
            item.table_header = table_header(snapshot, span)
        for field, value in pages_of(snapshot, span).items():
            setattr(item, field, getattr(item, field) or value)
        if sources[item.source].title.endswith(f": {snapshot.title}"):
            sources[item.source].title = snapshot.title
    tell_apart(report.sources, report.evidence, snapshots)
    report.markdown, report.layout = report_markdown(report), LAYOUT


def claims_file(store: Store, run: RunRecord) -> Iterator[dict[str, Any]] | None:
    if not (report := load_report(store, run.id)):
        return None
    sources = {source.n: source for source in report.sources}
    quotes = {item.id: item for item in report.evidence}

    def quoted(item: Evidence) -> dict[str, Any]:
        return item.model_dump() | sources[item.source].model_dump(include={"url", "title", "extent"})

    return (
        claim.model_dump(exclude={"start", "end"})
        | {"dropped": dropped, "evidence": [quoted(quotes[id]) for id in claim.evidence]}
        for dropped, claims in [(False, report.claims), (True, report.dropped)]
        for claim in claims
    )


def evidence_lines(result: RunResult) -> Iterator[str]:
    sources, quotes = {s.n: s for s in result.sources}, {item.id: item for item in result.evidence}
    shown: dict[str, int] = {}  # By calculation, the claim that it is printed under, with its inputs' quotes.
    if not result.claims:
        yield "The report has no claims."
    for number, claim in enumerate(result.claims, 1):
        yield f"{number}. [{claim.verdict}] {one_line(claim.text)}"
        remarks = {
            "Where": claim.place,
            "Why": claim.reason,
            "Conflict": claim.conflict,
            "Repaired from": claim.original,
        }
        yield from (f"   {name}: {one_line(text)}" for name, text in remarks.items() if text)
        items = [quotes[id] for id in claim.evidence]
        again = [item for item in items if item.calculation and shown.setdefault(item.id, number) != number]
        for item in again:
            yield f"   [{item.source}] {one_line(sources[item.source].title)}, as under claim {shown[item.id]}"
        known = with_their_inputs(again, quotes)
        for item in (item for item in items if item not in known):
            source = sources[item.source]
            if source.computed:
                yield f"   [{source.n}] {one_line(source.title)}, {one_line(how_computed(source, 'en'))}"
                yield from (f"     {line}" for line in printable(item.quote).splitlines())
                yield from _working_lines(item.calculation, quotes) if item.calculation else ()
                continue
            place = [
                source.url,
                item.heading,
                cited_pages([item], "en").replace("pp. ", "pages ").replace("p. ", "page "),
                "" if item.read_by == "model" else f"characters {item.start} to {item.end}",
                "" if item.read_by == "code" else phrase("en", f"read_by_{item.read_by}"),
                "" if source.extent == "full" else f"{source.extent} only",
            ]
            yield from (f"    {line}" for line in map(one_line, item.table_header.split("\n")) if line)
            words = _rows_apart(item.quote)
            yield from (f"    {words}" if item.read_by == "model" else f"   “{words}”").split("\n")
            yield f"     [{source.n}] {one_line(', '.join(filter(None, place)))}"
        for source in map(sources.__getitem__, claim.sources):
            if source.failure:
                yield f"     [{source.n}] {one_line(source.url)}, not read: {one_line(source.failure)}"
        yield ""


def _working_lines(working: Working, quotes: Mapping[str, Evidence]) -> Iterator[str]:
    parts = {
        "inputs": [
            one_line(f"{one.name} = {one.value} · {input_origin(one, quotes, 'en')}")
            for one in working.inputs
        ],
        "assumed": list(map(one_line, assumption_lines(working))),
        "formula": printable(working.formula).splitlines(),
    }
    for key, lines in parts.items():
        if lines:
            yield from [f"     {phrase('en', key)}:", *(f"       {line}" for line in lines)]


def _rows_apart(quote: str) -> str:
    return "\n    ".join(quote_lines(quote))
