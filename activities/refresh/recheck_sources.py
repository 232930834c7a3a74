"""The first part of a refresh: read the cited sources again, and find each quote in them."""

from collections.abc import Sequence

from longdive.activities.reading.already_read import reads_whole
from longdive.activities.reading.recheck_figures import recheck_figure
from longdive.activities.refresh.rows import open_rows, recheck_rows
from longdive.activities.research.plan import PlanResult, announce, saved_plan
from longdive.activities.research.source_limits import apply_limits
from longdive.activities.research.survey import list_given
from longdive.activities.research.topics_from_reply import all_documents_topic
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.cache import keep_pages
from longdive.activities.sources.fetch import read_page
from longdive.activities.sources.time_limit import OUT_OF_TIME, each_in_time
from longdive.core.errors import PageExcluded, PageGone, StepFailed
from longdive.core.evidence import Note, Snapshot
from longdive.core.knowledge import UPLOADED, Description
from longdive.core.reading.types import GIVEN, GivenDocuments
from longdive.core.records import Record
from longdive.core.refresh.calculations import recheck_inputs
from longdive.core.refresh.changes import DeadLink
from longdive.core.refresh.quote_match import Versions, has_misread_number, has_same_letters
from longdive.core.refresh.types import EARLIER, EarlierRow, EarlierRun, RecheckedRows, RecheckedSources
from longdive.core.research.note_selection import moved
from longdive.core.sources.filters import is_excluded
from longdive.core.table.readings import RowPass
from longdive.core.text.sanitize import counted
from longdive.core.urls import canonical_url, is_web_url
from longdive.store.inherit import keep_labels, present_document, read_again, take_over

_ROWS = "rows"
_QUERIES_A_TOPIC = 12
_KNOWN_OF_A_PAGE = ("title", "published", "authors", "venue", "doi")


class RefreshPlan(PlanResult):
    tabulates: bool = False
    first_search: tuple[str, str] | None = None  # Of a table's rows: the topic's id, and the query.


@run_activity
def plan_refresh(ctx: RunContext, request: ActivityInput) -> RefreshPlan:
    """The earlier brief, and the earlier topics with the queries that were asked for them."""
    earlier = take_over(ctx.store, ctx.run)
    if not (earlier.brief and (earlier.draft.sections or earlier.brief.table)):
        raise StepFailed(f"The run {earlier.run_id} has no report to refresh.")
    topics = [t.model_copy(update={"queries": t.queries[:_QUERIES_A_TOPIC]}) for t in earlier.topics]
    if (
        not earlier.tabulates
        and _new_documents(ctx, earlier)
        and earlier.brief.all_documents
        and reads_whole(ctx)
    ):
        queries = [query for topic in topics for query in topic.queries]
        topics.append(all_documents_topic("new", earlier.brief.text, queries))
    changes = {"version": 1, "topics": topics, "dropped": []}
    brief = earlier.brief.model_copy(update=changes, deep=True)
    brief = ctx.store.records.put(ctx.run_id, "plan", brief)
    apply_limits(ctx)
    # A table is announced once it is known which rows it has.
    is_only_table = brief.table and not brief.topics
    plan = saved_plan(ctx) if is_only_table else announce(ctx, brief.model_copy(update={"table": None}))
    rows = (row for row in ctx.all(EarlierRow) if row.queries and row.splits)
    first = next(((RowPass(row=row.task.id, version=1, columns=[]).id, row.queries[0]) for row in rows), None)
    return RefreshPlan(**dict(plan), tabulates=earlier.tabulates, first_search=first)


def _new_documents(ctx: RunContext, earlier: EarlierRun) -> list[Description]:
    """These are all that a refresh is given to read. What has changed in the others is found beside their quotes."""

    def find() -> GivenDocuments:
        present = ctx.store.index.descriptions(ctx.run.setup.collections) if earlier.coverage else []
        known = {document.url for document in earlier.coverage.documents} if earlier.coverage else set()
        return GivenDocuments(documents=[document for document in present if document.url not in known])

    return ctx.get_or_create(GIVEN, GivenDocuments, find).documents


@run_activity
def reread_sources(ctx: RunContext, request: ActivityInput) -> None:
    earlier = ctx.get(EARLIER, EarlierRun)
    if not ctx.store.records.get(ctx.run_id, EARLIER, RecheckedSources):
        ctx.store.records.put_all(ctx.run_id, _recheck(ctx, earlier))
    reread, rows = ctx.get(EARLIER, RecheckedSources), ctx.store.records.get(ctx.run_id, _ROWS, RecheckedRows)
    notes = {note.label: note for note in rows.notes} | reread.notes if rows else reread.notes
    keep_labels(ctx.store, ctx.run_id, notes.values())
    sources = ctx.store.snapshots.on_demand(note.snapshot_id for note in notes.values()).values()
    unread = {link.url: link.reason for link in reread.dead}
    read = {page.url: page.title for page in sources if page.url not in {*unread, *reread.skipped}}
    dead = sum(link.gone for link in reread.dead)
    text = (
        f"Read {counted(len(read), 'cited source')} again: {counted(len(reread.changed), 'quote')} changed, "
        f"{reread.vanished:,} vanished, {counted(dead, 'dead link')}"
    )
    if away := len(reread.dead) - dead:
        text += f"; {counted(away, 'source')} could not be read for now"
    ctx.emit(EARLIER, "pages", text, sources=read, unread=unread)
    if rows:
        open_rows(ctx, rows, reread)


def _recheck(ctx: RunContext, earlier: EarlierRun) -> dict[str, Record]:
    """By key. The notes of a table's cells are kept apart from the others, which many steps load."""
    rows = ctx.all(EarlierRow)
    notes = {note.label: note for some in [earlier.notes, *(row.notes for row in rows)] for note in some}
    reread = _reread(ctx, earlier, list(notes.values()), [id for row in rows for id in row.task.documents])
    if not ctx.require_brief().table:
        return {EARLIER: reread}
    if earlier.tabulates:
        ctx.get_or_create(GIVEN, GivenDocuments, lambda: list_given(ctx))
    rechecked = recheck_rows(ctx, rows, reread)
    reread.notes = {note.label: now for note in earlier.notes if (now := reread.notes.get(note.label))}
    if earlier.tabulates:  # Nothing cites them any more.
        reread.dead = [link for link in reread.dead if link.url not in rechecked.gone]
    return {EARLIER: reread, _ROWS: rechecked}


def _reread(
    ctx: RunContext, earlier: EarlierRun, quotes: Sequence[Note], documents: Sequence[str]
) -> RecheckedSources:
    """`documents` are those of a table's rows, which count though nothing may be quoted from them."""
    by_source: dict[str, list[Note]] = {}
    for note in quotes:
        by_source.setdefault(note.snapshot_id, []).append(note)
    noted = ctx.store.snapshots.on_demand(by_source).values()
    readings = [page for page in noted if page.image]
    ids = {reading.id: reading.document_id for reading in readings}
    cited = ctx.store.snapshots.on_demand([*(ids.get(id, id) for id in by_source), *documents]).values()
    own = {*earlier.documents, *(one.url for one in ctx.store.index.descriptions(ctx.run.setup.collections))}
    pages = [p for p in cited if p.url not in own and p.extent == "full" and is_web_url(p.url)]
    now = _pages(ctx, earlier, pages)
    no_news = read_again(ctx.store, ctx.run.setup.collections, set(earlier.seen))
    reread = RecheckedSources(validators={id: {} for id in no_news})
    sources_read = 0
    for old in cited:
        is_file = old.url in own or old.url.startswith(("file:", UPLOADED))
        notes, new = by_source.get(old.id, []), _document(ctx, old) if is_file else now.get(old.id)
        if new and old.id in ids.values():
            now[old.id] = new
        if isinstance(new, PageExcluded) or is_excluded(ctx.settings, old):
            reread.excluded.append(old.id)
            continue
        if isinstance(new, Snapshot) and new.text != old.text:
            _requote(ctx, reread, notes, old, new)
        else:
            reread.notes |= {note.label: note for note in notes}
        if isinstance(new, Snapshot):
            sources_read += 1
            # Its keys are also the snapshots that are no news, and a note may have stayed with the old one.
            stayed = any(reread.notes.get(note.label) is note for note in notes)
            reread.validators |= dict.fromkeys([new.id, old.id] if stayed else [new.id], new.validators)
        elif new:
            gone, known = isinstance(new, PageGone), old.url in earlier.dead
            reread.dead.append(DeadLink(url=old.url, reason=str(new), gone=gone, new=not known))
        elif not old.computed:
            reread.skipped.append(old.url)
    for reading in readings:
        if reading.image:
            notes = by_source[reading.id]
            recheck_figure(ctx, reread, notes, reading, reading.image, now.get(reading.document_id))
    reread.sources_read = sources_read
    reread.vanished = sum(note.snapshot_id not in reread.excluded for note in quotes) - len(reread.notes)
    recheck_inputs(
        earlier.notes, reread, ctx.store.snapshots.on_demand(n.snapshot_id for n in reread.notes.values())
    )
    return reread


def _document(ctx: RunContext, old: Snapshot) -> Snapshot | StepFailed:
    if not (new := present_document(ctx.store, ctx.run.setup.collections, old)):
        return PageGone("it is no longer among the documents")
    if new.id != old.id:
        ctx.store.snapshots.hold(ctx.run_id, [new.id])
    return new


def _pages(
    ctx: RunContext, earlier: EarlierRun, cited: Sequence[Snapshot]
) -> dict[str, Snapshot | StepFailed]:
    async def read(old: Snapshot) -> Snapshot | StepFailed:
        known = old.model_copy(update={"validators": earlier.validators.get(old.id, old.validators)})
        try:
            url = earlier.addresses.get(old.url, old.url)
            new = await read_page(ctx.services.pages, url, ctx.settings, known)
        except StepFailed as error:
            return error
        kept = {name: getattr(old, name) for name in _KNOWN_OF_A_PAGE if not getattr(new, name)}
        return new.model_copy(update=kept)

    in_time = each_in_time(ctx, map(read, cited))
    now = [(old, new or StepFailed(OUT_OF_TIME)) for old, new in zip(cited, in_time, strict=True)]
    by_url = {old.url: new for old, new in now if isinstance(new, Snapshot)}
    # Under its id too, because an earlier attempt may have saved another version under its URL.
    saved = {key: (new, "") for url, new in by_url.items() for key in (canonical_url(url), new.id)}
    ctx.store.snapshots.add_pages(ctx.run_id, saved)
    keep_pages(ctx, {url: page for url, page in by_url.items() if url not in earlier.addresses})
    return {old.id: by_url.get(old.url, new) for old, new in now}


def _requote(
    ctx: RunContext, reread: RecheckedSources, notes: Sequence[Note], old: Snapshot, new: Snapshot
) -> None:
    versions, quoted = Versions(old.text, new.text), []
    is_same_file = ctx.store.snapshots.are_of_one_file(old, new)
    # Release 0.1.0 kept no hash of a PDF, and laid its text out otherwise.
    may_be_same_file = not old.content_hash and any(mark.page for mark in old.marks)
    unmatched = 0
    for note in notes:
        found = versions.find(note.span)
        if found:
            quoted.append(found.span)
        if not (found and found.same):
            is_there = (is_same_file or may_be_same_file) and has_same_letters(note.quote, new.text)
            if is_there or (is_same_file and not (found and has_misread_number(note.quote, new.text))):
                reread.notes[note.label] = note  # Only its reading has changed, which is no news.
                unmatched += not is_there
                continue
        if found:
            reread.notes[note.label] = now = moved(note, new, found.span)
            if not found.same:
                now.point = now.quote  # The old point may hold the old figure.
                reread.changed.append(note.label)
    if unmatched:
        text = (
            f"{new.title} has not changed, but is read otherwise now. The report keeps "
            f"{counted(unmatched, 'quote')} from the earlier reading; ask again to quote the new one."
        )
        ctx.emit(f"reading/{old.id}", "warning", text)
    reread.successors[old.id] = new.id
    # What a better reading adds is news only where the earlier one had left something out.
    has_news = not is_same_file or old.unread or len(new.ocr_pages) > len(old.ocr_pages)
    reread.added[new.id] = [
        sentence
        for sentence in (versions.added if has_news else [])
        if not any(span.start <= sentence.start < span.end for span in quoted)
    ]
