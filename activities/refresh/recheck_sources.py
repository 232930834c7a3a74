"""The first part of a refresh: read the cited sources again, and find each quote in them."""

import asyncio
from collections.abc import Sequence

from longdive.activities.reading.already_read import reads_whole
from longdive.activities.reading.recheck_figures import recheck_figure
from longdive.activities.research.plan import PlanResult, announce
from longdive.activities.research.topics_from_reply import all_documents_topic
from longdive.activities.runtime.context import ActivityInput, RunContext
from longdive.activities.runtime.definition import run_activity
from longdive.activities.sources.cache import keep_pages
from longdive.activities.sources.fetch import read_page
from longdive.core.errors import PageExcluded, PageGone, StepFailed
from longdive.core.evidence import Note, Snapshot
from longdive.core.knowledge import Description
from longdive.core.reading.types import GIVEN, GivenDocuments
from longdive.core.refresh.calculations import recheck_inputs
from longdive.core.refresh.changes import DeadLink
from longdive.core.refresh.quote_match import Versions, has_misread_number, has_same_letters
from longdive.core.refresh.types import EARLIER, EarlierRun, RecheckedSources
from longdive.core.research.note_selection import moved
from longdive.core.research.types import Brief
from longdive.core.sources.filters import is_excluded
from longdive.core.text.sanitize import counted
from longdive.core.urls import canonical_url, is_web_url
from longdive.store.inherit import keep_labels, present_document, read_again, take_over

_QUERIES_A_TOPIC = 12
_KNOWN_OF_A_PAGE = ("title", "published", "authors", "venue", "doi")


@run_activity
def plan_refresh(ctx: RunContext, request: ActivityInput) -> PlanResult:
    """The earlier brief, and the earlier topics with the queries that were asked for them."""
    earlier = take_over(ctx.store, ctx.run)
    if not (earlier.brief and earlier.draft.sections):
        raise StepFailed(f"The run {earlier.run_id} has no report to refresh.")
    topics = [t.model_copy(update={"queries": t.queries[:_QUERIES_A_TOPIC]}) for t in earlier.topics]
    if _new_documents(ctx, earlier) and earlier.brief.all_documents and reads_whole(ctx):
        queries = [query for topic in topics for query in topic.queries]
        topics.append(all_documents_topic("new", earlier.brief.text, queries))
    changes = {"version": 1, "topics": topics, "dropped": []}
    return announce(
        ctx,
        ctx.get_or_create("plan", Brief, lambda: Brief.model_validate(dict(earlier.brief or {}) | changes)),
    )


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
    reread = ctx.get_or_create(EARLIER, RecheckedSources, lambda: _reread(ctx, earlier))
    keep_labels(ctx.store, ctx.run_id, reread.notes.values())
    sources = ctx.store.snapshots.get(note.snapshot_id for note in reread.notes.values()).values()
    unread = {link.url: link.reason for link in reread.dead}
    read = {page.url: page.title for page in sources if page.url not in {*unread, *reread.skipped}}
    vanished = sum(note.snapshot_id not in reread.excluded for note in earlier.notes) - len(reread.notes)
    vanished -= len(reread.broken_inputs)
    text = (
        f"Read {counted(len(read), 'cited source')} again: {counted(len(reread.changed), 'quote')} changed, "
        f"{vanished:,} vanished, {counted(len(unread), 'dead link')}"
    )
    ctx.emit(EARLIER, "pages", text, sources=read, unread=unread)


def _reread(ctx: RunContext, earlier: EarlierRun) -> RecheckedSources:
    noted = ctx.store.snapshots.get(note.snapshot_id for note in earlier.notes).values()
    cited = ctx.store.snapshots.get(page.document_id for page in noted).values()
    files = [page for page in cited if page.url in earlier.documents or page.url.startswith("file:")]
    pages = [page for page in cited if page not in files and page.extent == "full" and is_web_url(page.url)]
    now = {page.id: _document(ctx, page) for page in files} | _pages(ctx, earlier, pages)
    no_news = read_again(ctx.store, ctx.run.setup.collections, set(earlier.seen))
    reread = RecheckedSources(validators={id: {} for id in no_news})
    for old in cited:
        notes, new = [note for note in earlier.notes if note.snapshot_id == old.id], now.get(old.id)
        if isinstance(new, PageExcluded) or is_excluded(ctx.settings, old):
            reread.excluded.append(old.id)
            continue
        if isinstance(new, Snapshot) and new.text != old.text:
            _requote(ctx, reread, notes, old, new)
        else:
            reread.notes |= {note.label: note for note in notes}
        if isinstance(new, Snapshot):
            # Its keys are also the snapshots that are no news, and a note may have stayed with the old one.
            stayed = any(note.snapshot_id == old.id for note in reread.notes.values())
            reread.validators |= dict.fromkeys([new.id, old.id] if stayed else [new.id], new.validators)
        elif new:
            gone, known = isinstance(new, PageGone), old.url in earlier.dead
            reread.dead.append(DeadLink(url=old.url, reason=str(new), gone=gone, new=not known))
        elif not old.computed:
            reread.skipped.append(old.url)
    for reading in noted:
        if reading.image:
            notes = [note for note in earlier.notes if note.snapshot_id == reading.id]
            recheck_figure(ctx, reread, notes, reading, reading.image, now.get(reading.document_id))
    recheck_inputs(
        earlier.notes, reread, ctx.store.snapshots.get(n.snapshot_id for n in reread.notes.values())
    )
    return reread


def _document(ctx: RunContext, old: Snapshot) -> Snapshot | StepFailed:
    if not (new := present_document(ctx.store, ctx.run.setup.collections, old)):
        return PageGone("it is no longer among the documents")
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

    async def read_all() -> list[Snapshot | StepFailed]:
        return await asyncio.gather(*map(read, cited))

    now = list(zip(cited, ctx.run_async(read_all()), strict=True))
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
