"""A report as it is handed on: of a private source it has the name and the cited words, and nothing else."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any
from urllib.parse import unquote

from longdive.client.draft import draft_as_report
from longdive.client.output_files.claims import load_report
from longdive.client.status import result_of
from longdive.core.evidence import Span
from longdive.core.refresh.changes import WhatChanged
from longdive.core.report.report_markdown import link_destination
from longdive.core.report.source_names import is_file_url, shown_title, shown_urls
from longdive.core.report.types import Report
from longdive.core.research.types import Brief
from longdive.core.runs import RunRecord
from longdive.core.table.types import Table
from longdive.core.text.markdown import escape
from longdive.core.text.sanitize import one_line
from longdive.store import Store


@dataclass(frozen=True)
class Handout:
    report: Report
    question: str  # Empty if the report may no longer answer it.
    private: set[str]  # The ids of the evidence whose surroundings stay at home.
    urls: dict[str, str]  # What stands in the place of each URL that is not shown whole.
    renamed: Callable[[str], str]  # Makes those changes in any text.


def handout(store: Store, run: RunRecord) -> Handout | None:
    return redacted(store, run, report) if (report := load_report(store, run.id)) else None


def draft_handout(store: Store, run: RunRecord) -> Handout | None:
    """What a run that has no report has written."""
    return redacted(store, run, report) if (report := draft_as_report(store, run.id)) else None


def redacted(store: Store, run: RunRecord, report: Report) -> Handout:
    """It changes the report in place."""
    pages = store.snapshots.on_demand(item.snapshot_id for item in report.evidence)
    # A program is the evidence for what it printed, so all of it is cited.
    hidden = {id for id, page in pages.items() if page.private and not page.computed}
    private = {item.id for item in report.evidence if item.snapshot_id in hidden}
    urls = _shown(store, run, report)
    renamed = _UrlReplacer(urls)

    for item in report.evidence:
        item.heading = "" if item.id in private else item.heading
    moved = renamed.offsets_in(report.labelled)
    for claim in report.claims:
        claim.start, claim.end = moved(claim.start), moved(claim.end)
    report.table_span = report.table_span and Span(*map(moved, report.table_span))
    if report.table:
        _rename_in_table(report.table, urls, renamed)
    for source in report.sources:
        if (title := shown_title(source)) != source.title:
            report.markdown = report.markdown.replace(escape(one_line(source.title)), escape(title))
        source.title, source.url = renamed(title), _readable(source.url, urls)
    report.markdown, report.labelled = renamed(report.markdown), renamed(report.labelled)
    report.gaps, report.limits = list(map(renamed, report.gaps)), list(map(renamed, report.limits))
    if report.coverage:
        names = shown_urls(document.url for document in report.coverage.documents)
        names |= urls
        for document in report.coverage.documents:  # A title is a document's own words.
            document.url = _readable(document.url, names)
            document.title = renamed(document.title) if document.cited else ""
        said = "\n".join([*report.gaps, *report.limits])
        report.coverage.documents = [d for d in report.coverage.documents if d.cited or d.url in said]
    question = renamed(run.question) if _answers_as_asked(store, run) else ""
    return Handout(report, question, private, urls, renamed)


def _answers_as_asked(store: Store, run: RunRecord) -> bool:
    """No version up to this one was revised or steered. Of a deleted one that cannot be known."""
    while not run.kind.revises and all(brief.version == 1 for brief in store.records.all(run.id, Brief)):
        if not run.kind.keeps_report:
            return True
        if run.setup.deleted_parent or not run.parent_id:
            break
        run = store.runs.get(run.parent_id)
    return False


def handout_json(store: Store, run: RunRecord, made: Handout) -> dict[str, Any]:
    """The run's result around a handout's report."""
    result, report = result_of(store, run.id), made.report
    result.report, result.output_dir = report.markdown, None
    result.sources, result.evidence, result.claims = report.sources, report.evidence, report.claims
    result.coverage, result.table = report.coverage, report.table
    if run.private:  # Plans and queries are made from all that was read.
        result.brief, result.researchers, result.steering_history = None, [], []
        result.steering_warnings, result.retrying = [], []
        if result.revision:  # They may name a file that was dropped, or words that were cut.
            result.revision, result.instruction, result.message = None, "", ""
    parsed: dict[str, Any] = json.loads(made.renamed(result.model_dump_json()))
    return parsed


def _shown(store: Store, run: RunRecord, report: Report) -> dict[str, str]:
    urls = [source.url for source in report.sources]
    if table := report.table:
        urls += [row.document for row in [*table.rows, *table.left_out] if row.document]
    if changes := store.records.get(run.id, "report", WhatChanged):
        urls += [*changes.skipped, *(x.url for x in changes.claims), *(x.url for x in changes.new_findings)]
        urls += [link.url for link in changes.dead_links]
        urls += [url for cell in changes.cells for url in [*cell.old_urls, *cell.new_urls]]
    return {
        url: shown
        for url, shown in shown_urls([*urls, *run.settings.url, *run.links]).items()
        if shown != url
    }


def _readable(url: str, urls: Mapping[str, str]) -> str:
    return unquote(urls[url]) if is_file_url(url) else urls.get(url, url)


def _rename_in_table(table: Table, urls: Mapping[str, str], renamed: Callable[[str], str]) -> None:
    for row in [*table.rows, *table.left_out]:
        row.name, row.qualifier, row.reason = map(renamed, (row.name, row.qualifier, row.reason))
        row.document = _readable(row.document, urls)
        for value in (value for cell in row.cells.values() for value in (cell, *cell.values)):
            if value.reason or value.remark:
                value.reason, value.remark = renamed(value.reason), renamed(value.remark)


class _UrlReplacer:
    """Only the run's own sources are renamed, so an address that a quote mentions stays as it is."""

    def __init__(self, urls: Mapping[str, str]) -> None:
        self._shown = {
            spell(url): spell(urls[url]) for url in urls for spell in (link_destination, escape, str)
        }
        longest_first = sorted(self._shown, key=len, reverse=True)
        # The first letters spare most of a text the trial of thousands of addresses.
        opening = "|".join({re.escape(url[:5]) for url in longest_first})
        self._pattern = re.compile(
            f"(?={opening})(?:{'|'.join(map(re.escape, longest_first))})" if urls else "(?!)"
        )

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._shown[match[0]], text)

    def offsets_in(self, text: str) -> Callable[[int], int]:
        """Where an offset into the text is once it is renamed."""
        found = list(self._pattern.finditer(text))
        ends = [match.end() for match in found]
        shifts = [0, *accumulate(len(self._shown[match[0]]) - len(match[0]) for match in found)]
        return lambda offset: offset + shifts[bisect_right(ends, offset)]
