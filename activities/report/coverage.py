"""What a report says of its own coverage: the open items, and the given documents that were not read whole."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from longdive.activities.reading.already_read import reads_whole, shares_of_given, usable_documents
from longdive.activities.report.causes import record_causes
from longdive.activities.report.findings import Findings
from longdive.activities.report.shown_table import reported_table
from longdive.activities.runtime.context import RunContext
from longdive.activities.sources.describe import unread_urls
from longdive.core.evidence import Note, Unread
from longdive.core.i18n import language_code, phrase
from longdive.core.knowledge import Description, upload_url
from longdive.core.reading.types import GIVEN, GivenDocuments, Shown
from longdive.core.refresh.types import EARLIER, EarlierRun, RecheckedSources
from longdive.core.report.coverage import checklist_coverage, describe_checklist, naming
from longdive.core.report.read_by import named_pages
from longdive.core.report.sections import ReportDraft
from longdive.core.report.source_names import shown_urls
from longdive.core.report.types import Coverage, DocumentCoverage
from longdive.core.research.types import Review, Round, Topic
from longdive.core.solve.input_notes import with_input_notes
from longdive.core.table.cell_text import table_labels
from longdive.core.text.sanitize import one_line
from longdive.core.unread import describe_unread, without_remedy
from longdive.core.urls import is_web_url

_NAMED_IF_OWED = 25
_NAMED = 12


class CoverageReport(NamedTuple):
    coverage: Coverage
    gaps: list[str]  # The question or the mode asked for each document, and these were left out.
    limits: list[str]


def report_coverage(ctx: RunContext, draft: ReportDraft, review: Review | None) -> CoverageReport:
    brief, notes = ctx.require_brief(), with_all_answers(ctx)
    growing = next((done.growing for done in reversed(ctx.all(Round))), [])
    # Neither rules nor the readers of release 0.1.0 say which item a quote answers.
    is_counted = not draft.digest and ctx.store.records.get(ctx.run_id, GIVEN, GivenDocuments) is not None
    checklist = brief.checklist if is_counted or any(note.answers for note in notes.values()) else []
    items = checklist_coverage(checklist, draft.sections, notes, review.grades if review else {}, growing)
    unmet = [demand for demand, grade in review.demands.items() if grade != "met"] if review else []

    given = report_documents(ctx, draft, notes)
    limits = describe_checklist(items, review.lacking if review else {}, unmet, brief.language)
    # With no model, the items are the question's own parts, and rules may have missed the answer to one.
    gaps, limits = ([], limits) if ctx.has_model("summarization") else (limits, [])
    coverage = Coverage(checklist=items, documents=given.coverage.documents)
    return CoverageReport(coverage, [*gaps, *given.gaps], [*limits, *given.limits])


def report_documents(ctx: RunContext, draft: ReportDraft, notes: Mapping[str, Note]) -> CoverageReport:
    return document_coverage(ctx, cited_documents(ctx, draft, notes), notes, owed=_owes_each(ctx))


def document_coverage(
    ctx: RunContext, cited: set[str], notes: Mapping[str, Note], *, owed: bool, about: set[str] | None = None
) -> CoverageReport:
    """With `owed`, what is lacking of any document is a gap. Those that the report is not `about` are only named."""
    given, shares = usable_documents(ctx), _shares(ctx)
    documents = [
        DocumentCoverage(url=d.url, title=d.title, read=shares[d.snapshot_id], cited=d.snapshot_id in cited)
        for d in given
    ]
    paths = [Path(file.path) for file in ctx.run.setup.skipped]
    failed = {p.as_uri() if p.is_absolute() else upload_url(p): p.name for p in paths}
    failed |= dict.fromkeys(unread_urls(ctx), "")
    documents += [
        DocumentCoverage(url=url, title=title, read=0, cited=False) for url, title in failed.items()
    ]
    urls = shown_urls(document.url for document in given)
    others = [one_line(unquote(urls[d.url]), 100) for d in given if about and d.snapshot_id not in about]
    given = [document for document in given if not about or document.snapshot_id in about]
    gaps, limits = _describe_documents(ctx, given, shares, cited, notes, owed=owed)
    others = [f"{len(others):,}"] if others[_NAMED:] else others
    limits += naming(ctx.require_brief().language, "documents_left_out", others, _NAMED)
    lacking = _describe_unread(ctx, _opened(ctx, given, shares), cited)
    gaps, limits = ([*gaps, *lacking], limits) if owed else (gaps, [*limits, *lacking])
    return CoverageReport(Coverage(documents=documents), gaps, limits)


def skipped_files(ctx: RunContext, *, owed: bool) -> list[str]:
    """The line on the given files that could not be read."""
    files = [Path(file.path).name for file in ctx.run.setup.skipped]
    files = files if owed or len(files) <= _NAMED else [f"{len(files):,}"]
    return naming(ctx.require_brief().language, "documents_skipped", files, _NAMED_IF_OWED)


def refreshed_coverage(ctx: RunContext, draft: ReportDraft, earlier: Coverage) -> CoverageReport:
    """The earlier run's grades and shares, with the sections, the citations and the documents as they are now."""
    notes, grades = with_all_answers(ctx), {entry.item: entry.status for entry in earlier.checklist}
    cited = cited_documents(ctx, draft, notes)
    urls = {snapshot.url for snapshot in ctx.store.snapshots.get(cited).values()}
    present = {document.url for document in ctx.store.index.descriptions(ctx.run.setup.collections)}
    new, shares = usable_documents(ctx), shares_of_given(ctx)
    replaced = {document.url for document in new}
    documents = [
        document.model_copy(update={"cited": document.url in urls})
        for document in earlier.documents
        if document.url not in replaced
        and (document.url in present or is_web_url(document.url) or not document.read)
    ]
    documents += [
        DocumentCoverage(url=d.url, title=d.title, read=shares[d.snapshot_id], cited=d.url in urls)
        for d in new
    ]
    checklist = checklist_coverage(list(grades), draft.sections, notes, grades)
    gaps: list[str] = []
    if ctx.require_brief().all_documents:
        gaps, new = (
            _describe_documents(ctx, new, shares, cited, notes, owed=True)[0],
            _opened(ctx, new, shares),
        )
    # The earlier report has said what its own sources lack.
    kept = ctx.get(EARLIER, RecheckedSources).notes.values()
    gaps += _describe_unread(ctx, new, cited - _documents_of(ctx, kept))
    return CoverageReport(Coverage(checklist=checklist, documents=documents), gaps, [])


def cited_documents(ctx: RunContext, draft: ReportDraft, notes: Mapping[str, Note]) -> set[str]:
    """By the draft, or by the table that code adds to it."""
    table = reported_table(ctx)[0]
    labels = [
        *(label for section in draft.sections for label in section.notes),
        *(table_labels(table) if table else []),
    ]
    cited = [notes[label] for label in labels]
    return _documents_of(ctx, with_input_notes(cited, notes.values()))


def _documents_of(ctx: RunContext, notes: Iterable[Note]) -> set[str]:
    """A note from a model's reading of an image counts for the document that has the image."""
    pages = ctx.store.snapshots.on_demand(note.snapshot_id for note in notes)
    return {page.document_id for page in pages.values()}


def with_all_answers(ctx: RunContext) -> dict[str, Note]:
    """By label. A writer is offered one of several like notes, which then answers for them all.

    A calculation answers for its inputs.
    """
    findings = Findings(ctx)
    notes = findings.by_label | {note.label: note for note in findings.notes}
    for label, note in notes.items():
        if note.working:
            answers = [item for one in with_input_notes([note], notes.values()) for item in one.answers]
            notes[label] = note.model_copy(update={"answers": list(dict.fromkeys(answers))})
    return notes


def _shares(ctx: RunContext) -> dict[str, float]:
    """A follow-up is written from notes of what its earlier run has read, so that counts too."""
    shares, earlier = shares_of_given(ctx), ctx.store.records.get(ctx.run_id, EARLIER, EarlierRun)
    if earlier and earlier.coverage and not any(topic.all_documents for topic in ctx.all(Topic)):
        before = {document.url: document.read for document in earlier.coverage.documents}
        for document in usable_documents(ctx):
            if document.snapshot_id in earlier.seen:
                shares[document.snapshot_id] = max(shares[document.snapshot_id], before.get(document.url, 0))
    return shares


def _owes_each(ctx: RunContext) -> bool:
    """Whether the question or the mode asks for every document, so that what one lacks is a gap."""
    brief, reads_all = ctx.require_brief(), ctx.run.kind.reads_all and ctx.has_model("summarization")
    return bool(brief.each_document or brief.all_documents or reads_all)


def _opened(ctx: RunContext, given: Sequence[Description], shares: Mapping[str, float]) -> list[Description]:
    """One that no model was shown is reported as not read, and so not also as read in part."""
    return [d for d in given if shares[d.snapshot_id] or not ctx.has_model("summarization")]


def _describe_unread(ctx: RunContext, given: Sequence[Description], cited: set[str]) -> list[str]:
    """What readers had to leave out of the sources that matter: those cited or asked for, or any of a few.

    The answer may be on the very page that is missing, and then no search has led to its document.
    """
    brief = ctx.require_brief()
    asked_for = {*brief.named_documents, *(id for topic in ctx.all(Topic) for id in topic.documents)}
    lacking = ctx.store.snapshots.unread({*cited, *(document.snapshot_id for document in given)})
    ids = [id for id in lacking if id in cited or id in asked_for]
    others = [id for id in lacking if id not in ids]
    if _owes_each(ctx) or len(given) <= _NAMED:
        ids, others = [*ids, *others], []
    urls = {document.snapshot_id: document.url for document in given}
    urls |= {id: page.url for id, page in ctx.store.snapshots.get(set(ids) - urls.keys()).items()}
    names = shown_urls(urls.values())
    ids.sort(key=lambda id: (id not in cited, urls[id]))
    said = []
    for id in ids[:_NAMED]:
        name, parts = one_line(unquote(names[urls[id]]), 100), lacking[id]
        said.append(f"{name} ({_unread_parts(parts, brief.language)})")
        if any(without_remedy(part.reason) != part.reason for part in parts):
            record_causes(ctx, f"{name}: {describe_unread(parts)}")
    if rest := len(ids[_NAMED:]) + len(others):  # Their names would only give away what the files are called.
        said.append(phrase(brief.language, "and_more", count=f"{rest:,}") if said else f"{rest:,}")
    return naming(brief.language, "parts_unread", said, len(said))


def _unread_parts(parts: Sequence[Unread], language: str) -> str:
    """The reasons are in English, so another language has only the pages, if those say enough."""
    pages = sorted({part.page or 0 for part in parts})
    if language_code(language) != "en" and all(pages) and not pages[_NAMED:]:
        return named_pages(pages, language)
    return describe_unread(
        [part.model_copy(update={"reason": without_remedy(part.reason)}) for part in parts]
    )


def _describe_documents(
    ctx: RunContext,
    given: Sequence[Description],
    shares: Mapping[str, float],
    cited: set[str],
    notes: Mapping[str, Note],
    *,
    owed: bool,
) -> tuple[list[str], list[str]]:
    """The gaps, and the limits. The documents are counted only where they may be too many to name."""
    brief, by_model = ctx.require_brief(), ctx.has_model("summarization")
    urls = shown_urls(document.url for document in given)

    def line(key: str, documents: Sequence[Description]) -> list[str]:
        """A few names out of very many would only give away what the user's files are called."""
        names = [one_line(unquote(urls[d.url]), 100) for d in documents]
        if key == "documents_partly":
            names = [
                f"{name} ({max(1, int(shares[d.snapshot_id] * 100))}%)"
                for name, d in zip(names, documents, strict=True)
            ]
        return naming(brief.language, key, names, _NAMED_IF_OWED) if owed or len(names) <= _NAMED else []

    skipped = skipped_files(ctx, owed=owed)
    absent = [d for d in given if d.snapshot_id not in cited]
    if not by_model:
        absent = [d for d in absent if d.snapshot_id in brief.named_documents or not brief.named_documents]
        return ([*skipped, *line("documents_left_out", absent)], []) if owed else ([], skipped)

    by_rules = {id for shown in ctx.all(Shown) if not shown.by_model for id in shown.spans} & cited
    unread = [d for d in given if not (shares[d.snapshot_id] or d.snapshot_id in by_rules)]
    partly = [d for d in given if 0 < shares[d.snapshot_id] < 1]
    shown_whole = {d.snapshot_id for d in given if shares[d.snapshot_id] >= 1}
    lacking = ctx.store.snapshots.unread(shown_whole)
    whole = sum(d.snapshot_id in shown_whole and d.snapshot_id not in lacking for d in given)
    counts = {"whole": whole, "partly": len(given) - len(unread) - whole, "unread": len(unread)}
    total = [
        phrase(brief.language, "documents_read", **{name: f"{count:,}" for name, count in counts.items()})
    ]
    total = total if (unread or partly) and given[_NAMED:] else []
    if not owed:
        return [], [*total, *line("documents_searched", partly), *line("documents_unread", unread), *skipped]

    # A long one is opened by its contents, and a quick run reads passages: neither has failed.
    longest = ctx.settings.short_source_chars if reads_whole(ctx) else 0
    short = [d for d in partly if ctx.run.kind.reads_all or d.chars <= longest]
    gaps = [*line("documents_unread", unread), *skipped, *line("documents_partly", short)]
    limits = [*total, *line("documents_searched", [d for d in partly if d not in short])]
    if brief.each_document:
        read, own = [d for d in absent if shares[d.snapshot_id]], shares_of_given(ctx)
        noted = _documents_of(ctx, notes.values())
        empty = [d for d in read if own[d.snapshot_id] == 1 and d.snapshot_id not in noted]
        gaps += line("documents_left_out", [d for d in read if d not in empty])
        limits += line("documents_empty", empty)
    return gaps, limits
