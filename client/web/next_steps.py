"""What the reader has around a report: how it was asked for, its versions, and the forms that go on from it."""

import re
from typing import NamedTuple

from longdive.adapters.documents.formats import SUFFIXES
from longdive.client.progress import Tally
from longdive.client.start.request_limits import offer
from longdive.client.versions import versions_of
from longdive.client.web.report_html import RenderedReport
from longdive.client.web.schemas import MAX_UPLOAD_MEGABYTES
from longdive.core.config import Config
from longdive.core.i18n import phrase
from longdive.core.report.types import Report
from longdive.core.revise.types import REVISION, Revision
from longdive.core.runs import RunStatus, Steer
from longdive.core.table.types import MOST_COLUMNS
from longdive.core.text.markdown import blocks, splice
from longdive.core.verification.statements import plain
from longdive.core.versions.family import Versions
from longdive.store import Store

_MARK = re.compile(r" ⚠ \([^()]*\)")  # Of a verdict.


class Revisable(NamedTuple):
    sections: dict[str, str]  # By the id of its heading on the page, the heading as a request names it.
    table: str  # The id of the evidence table's heading.


def next_steps(
    store: Store, config: Config, run_id: str, report: Report, rendered: RenderedReport
) -> dict[str, object]:
    """What the templates `reader.html` and `_revise.html` are given."""
    run, revision = store.runs.get(run_id), store.records.get(run_id, REVISION, Revision)
    versions = versions_of(store, run_id)
    return {
        "steers": _steers(store, versions),
        "versions": versions,
        "not_followed": revision.not_followed if revision else [],
        "revisable": _revisable(report, rendered),
        # What starts from a private run searches the web only if its own request says so.
        "private": run.private,
        "backends": [name for name in offer(config).search_apis if name != "none"],
        "suffixes": sorted(SUFFIXES),
        "megabytes": MAX_UPLOAD_MEGABYTES,
        "most_columns": MOST_COLUMNS,
    }


def _steers(store: Store, versions: Versions) -> list[Steer]:
    """Those that were applied, to this run or to a version that it was made from."""
    steers, known, at = list[Steer](), versions.by_id, versions.id
    while run := known.get(at):
        status, tally, at = RunStatus(**dict(run)), Tally(), run.earlier or ""
        for event in store.events.after(run.id, kinds=["brief", "command"]):
            tally.add(event)
        tally.add_to(status)
        steers[:0] = [steer for steer in status.steering_history if steer.brief_after]
    return steers


def _revisable(report: Report, rendered: RenderedReport) -> Revisable:
    """Code writes the table's section and the limits, so neither is a section to revise."""
    span = report.table_span
    text = splice(report.labelled, [(span.start, span.end, "")] if span else [])
    written = [block.content for block in blocks(text) if block.rank == 2 and not block.depth]
    ids = [heading.id for heading in rendered.headings if heading.rank == 2]
    headings = {id: plain(_MARK.sub("", one)) for id, one in zip(ids, written, strict=False)}
    if report.limits and headings:
        headings.popitem()
    own = phrase(report.language, "table_heading") if report.table else None
    table = next((id for id, heading in headings.items() if heading == own), "")
    return Revisable({id: heading for id, heading in headings.items() if id != table}, table)
