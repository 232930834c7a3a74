"""Hands a run's evidence on to a later run, which holds it from then on."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import func, select

from longdive.core.artifacts import Artifact
from longdive.core.errors import RunNotFound, StepFailed
from longdive.core.evidence import Hit, Note, Snapshot
from longdive.core.i18n import phrase
from longdive.core.privacy import has_credentials
from longdive.core.reading.types import Shown
from longdive.core.records import Record
from longdive.core.refresh.types import EARLIER, EarlierRow, EarlierRun, RecheckedSources
from longdive.core.report.calculations import DOUBTS
from longdive.core.report.sections import VerifiedDraft
from longdive.core.research.types import Brief, PublishedReport, SearchResults, Step, StepSources, Topic
from longdive.core.run_kinds import RunKind
from longdive.core.runs import DOCUMENTS, RunRecord
from longdive.core.solve.computation import Computation
from longdive.core.solve.input_notes import with_input_notes, without_broken
from longdive.core.sources.filters import is_excluded
from longdive.core.sources.question_limits import SourceLimits
from longdive.core.table.cell_claims import CELL_LIMITS
from longdive.core.table.figures import FIGURES_TOPIC
from longdive.core.table.plan import row_of
from longdive.core.table.types import Table
from longdive.core.urls import canonical_url
from longdive.core.verification.types import Judgments
from longdive.store import Store
from longdive.store.database import to_json
from longdive.store.evidence_tables import current_table
from longdive.store.inherit_revision import copy_reading, copy_table
from longdive.store.inherit_table import copy_rows, listing_labels, notes_of_table, table_records
from longdive.store.knowledge.index_tables import documents, holdings
from longdive.store.runs import lock_run
from longdive.store.tables import notes, origins, records, snapshots, unread_parts

_NUMBERED = 2000  # Quotes, which are enough for the rows of a table that a planner is shown.
_MAX_NOTES = 2000  # For a follow-up to choose from, beside those of a table.


def take_over(store: Store, run: RunRecord) -> EarlierRun:
    """Safe to repeat. Raises StepFailed if the earlier run was deleted before the first time."""
    if saved := store.records.get(run.id, EARLIER, EarlierRun):
        return saved
    try:
        parent = store.runs.get(run.parent_id or "")
        own, published = store.notes.all(parent.id), store.records.get(parent.id, "report", PublishedReport)
        earlier = _copy(store, parent, own, published, run.kind)
        rows, of_table = list[EarlierRow](), dict[str, Record]()
        if earlier.brief and earlier.brief.table:
            table = (
                (published and published.report.table) or current_table(store.records, parent.id) or Table()
            )
            if run.kind.keeps_report:
                plan = earlier.brief.table
                plan.quotes_only |= table.quotes_only
                rows = copy_rows(store, parent, run, plan, own)
                of_table = table_records(store, parent.id, table, rows, plan)
                plan.asked_in, plan.void = 1, []
            else:
                of_cells = notes_of_table(store, run, table, own, earlier.brief.language)
                earlier.notes = list({note.key: note for note in [*earlier.notes, *of_cells]}.values())
        earlier.created_at = run.local_time(earlier.created_at)  # Prompts and reports give its day.
        if not run.kind.keeps_report:  # A new version needs them to find the claims that must go.
            pages = store.snapshots.on_demand(note.snapshot_id for note in earlier.notes)
            limits = earlier.brief.limits if earlier.brief else SourceLimits()
            out = {
                id for id, page in pages.items() if is_excluded(run.settings, page) or limits.drops(page.url)
            }
            earlier.notes = without_broken([note for note in earlier.notes if note.snapshot_id not in out])
        judged = reversed(store.records.all(earlier.run_id, Judgments))
        judgments = Judgments(
            rulings={key: judgment for some in judged for key, judgment in some.rulings.items()}
        )
        kept = {note.label for note in earlier.notes} if run.kind.keeps_report else set()
        if run.kind.revises:
            kept, topics = set(own), _topics_of(store, parent, run.kind)[1]
            keep_labels(store, run.id, _under(topics, own.values()))
            copy_reading(store, parent, run, own)
        for computation in store.records.all(earlier.run_id, Computation):
            if computation.label in kept:  # Its figures follow its label, which a new version keeps.
                store.records.put(run.id, computation.id, computation)
        with store.database.write() as db:
            lock_run(db, earlier.run_id)  # It still exists, so what was read of it was whole.
            of_run = select(records).where(
                records.c.run_id == earlier.run_id, records.c.kind == Artifact.kind
            )
            files = db.execute(of_run).mappings().all() if run.kind.keeps_report else []
            store.database.insert_new(db, records, [{**row, "run_id": run.id} for row in files])
        given = {id for row in rows for id in row.task.documents}
        quoted = {n.snapshot_id for some in [earlier.notes, *(row.notes for row in rows)] for n in some}
        noted = store.snapshots.on_demand(quoted - given)
        store.snapshots.hold(run.id, {*given, *noted, *(page.document_id for page in noted.values())})
        store.records.put_all(run.id, of_table)
        if run.kind.revises and earlier.brief and earlier.brief.table:
            copy_table(store, run.id, earlier.brief.table, rows)
    except RunNotFound:
        raise StepFailed(
            f"The run {run.parent_id} was deleted before this one could start from it."
        ) from None
    store.records.put(
        run.id, EARLIER, judgments
    )  # A claim that is made again on the same words is not judged again.
    return store.records.put(run.id, EARLIER, earlier)


def keep_labels(store: Store, run_id: str, kept: Collection[Note]) -> None:
    """Saves a run's first notes under the labels that they have, so that text which cites them stays as it is."""
    rows: dict[str, dict[str, Any]] = {}
    for note in kept:
        key = f"{note.key}:{note.label}" if note.key in rows else note.key
        rows[key] = {"run_id": run_id, "number": int(note.label[1:]), "key": key, "body": to_json(note)}
    with store.database.write() as db:
        lock_run(db, run_id)
        store.database.insert_new(db, notes, list(rows.values()))


def present_document(store: Store, collections: Sequence[str], old: Snapshot) -> Snapshot | None:
    """What the collections now hold under this snapshot's URL."""
    held = select(holdings.c.snapshot_id).join(documents).where(documents.c.collection.in_(collections))
    # A snapshot's JSON begins with its URL. A record in a file of many has a URL that is not the file's.
    opening = f'{{"url":{json.dumps(old.url, ensure_ascii=False)},'
    by_url = select(snapshots.c.id).where(
        snapshots.c.id.in_(held), func.substr(snapshots.c.body, 1, len(opening)) == opening
    )
    with store.database.read() as db:
        id = db.scalar(held.where(holdings.c.snapshot_id == old.id).limit(1)) or db.scalar(by_url.limit(1))
    return store.snapshots.get([id]).get(id) if id else None


def read_again(store: Store, collections: Sequence[str], seen: Collection[str]) -> list[str]:
    """The collections' snapshots that are only a later reading of a file that was seen whole.

    A file of several snapshots is left out, since its original does not tell which of them were seen.
    """
    alone = (
        select(documents.c.content_hash, func.min(holdings.c.snapshot_id).label("id"))
        .join(holdings)
        .where(documents.c.collection.in_(collections))
        .group_by(documents.c.key)
        .having(func.count() == 1)
        .subquery()
    )
    readings = (
        select(origins.c.snapshot_id, alone.c.id)
        .join(alone, alone.c.content_hash == origins.c.original_id)
        .where(origins.c.snapshot_id != alone.c.id)
        .where(origins.c.snapshot_id.not_in(select(unread_parts.c.snapshot_id)))
    )
    with store.database.read() as db:
        return [new for old, new in db.execute(readings) if old in seen]


def _copy(
    store: Store,
    run: RunRecord,
    own: Mapping[str, Note],
    published: PublishedReport | None,
    heir: RunKind,
) -> EarlierRun:
    """With what the run had itself taken over, so that a chain loses nothing."""
    before = store.records.get(run.id, EARLIER, EarlierRun)
    before = before or EarlierRun(run_id="", created_at=run.created_at, questions=[])
    results, reread = (
        store.records.all(run.id, SearchResults),
        store.records.get(run.id, EARLIER, RecheckedSources),
    )
    read = {(step.topic_id, step.number) for step in store.records.all(run.id, Step)}
    hits = [hit for found in results if (found.topic_id, found.step) in read for hit in found.hits]
    opened = [step for step in store.records.all(run.id, StepSources) if (step.topic_id, step.step) in read]
    seen = {hit.snapshot_id or canonical_url(hit.url) for hit in hits}
    seen |= {id for shown in store.records.all(run.id, Shown) for id in shown.spans}
    own_files = {hit.url for found in results if found.backend == DOCUMENTS for hit in found.hits}
    topics, ids = _topics_of(store, run, heir)
    earlier = EarlierRun(
        run_id=run.id,
        created_at=run.created_at,
        questions=list(dict.fromkeys([*before.questions, run.question])),
        brief=max(store.records.all(run.id, Brief), key=lambda brief: brief.version, default=None),
        topics=topics,
        seen=sorted(seen.union(before.seen, *(step.snapshot_ids for step in opened))),
        documents=sorted({*before.documents, *own_files}),
        validators=reread.validators if reread else {},
        addresses=before.addresses | _addresses(store, run, [h for found in results for h in found.hits]),
        dead=[link.url for link in reread.dead if link.gone] if reread else [],
        tabulates=run.kind.tabulates or (run.kind.keeps_report and before.tabulates),
    )
    _add_report(store, run, published, earlier)
    if run.kind.repeats_parent:  # Its own gaps were about that refresh alone.
        earlier.gaps, earlier.limits = before.gaps, before.limits

    cited = {label for section in earlier.draft.sections for label in section.notes}
    if heir.revises and published:
        earlier.sources = published.report.sources
        earlier.source_numbers = {
            one.id: one.source
            for place, one in enumerate(published.report.evidence)
            if one.id in cited or place < _NUMBERED
        }
    if heir.keeps_report:
        cited |= listing_labels(store, run.id)
        pool = with_input_notes([note for note in own.values() if note.label in cited], own.values())
    else:  # Those of its own table are added by what the cells say.
        is_tabled = bool(earlier.brief and earlier.brief.table)
        pool = [note for note in own.values() if not (is_tabled and _is_of_a_table(note))]
        keys = {note.key for note in pool}
        inherited = [] if run.kind.repeats_parent else [n for n in before.notes if n.key not in keys]
        others = [*pool, *(note for note in inherited if not _is_of_a_table(note))]
        pool = [*others[:_MAX_NOTES], *filter(_is_of_a_table, inherited)]
    earlier.notes = _under(ids, pool)
    return earlier


def _under(topics: Mapping[str, str], found: Iterable[Note]) -> list[Note]:
    """With the new ids of their topics."""
    return [
        n if _is_of_a_table(n) else n.model_copy(update={"topic_id": topics.get(n.topic_id, EARLIER)})
        for n in found
    ]


def _is_of_a_table(note: Note) -> bool:
    return bool(row_of(note.topic_id)) or note.topic_id == FIGURES_TOPIC


def _addresses(store: Store, run: RunRecord, hits: Sequence[Hit]) -> dict[str, str]:
    urls = filter(has_credentials, [*run.given_urls, *(hit.full_text_url or hit.url for hit in hits)])
    by_key = {canonical_url(url): url for url in urls}
    ids = {key: page.snapshot_id or "" for key, page in store.snapshots.pages(run.id, by_key).items()}
    pages = store.snapshots.get(ids.values())
    return {pages[id].url: by_key[key] for key, id in ids.items() if id in pages}


def _topics_of(store: Store, run: RunRecord, heir: RunKind) -> tuple[list[Topic], dict[str, str]]:
    """Each topic once, numbered anew, and the new id for each old one."""
    own = [topic for topic in store.records.all(run.id, Topic) if not topic.is_row]
    results, before = store.records.all(run.id, SearchResults), store.records.get(run.id, EARLIER, EarlierRun)
    # A follow-up's report does not rest on the topics before it, and a refresh has made them its own.
    inherited = before.topics if before and (run.kind.revises or not heir.keeps_report) else []
    by_question: dict[str, Topic] = {}
    ids: dict[str, str] = {}
    for topic in [*sorted(own, key=lambda topic: (len(topic.id), topic.id)), *inherited]:
        asked = [found.query for found in results if found.topic_id == topic.id] if topic in own else []
        # The documents that it named may have changed since, so a later run finds them by its queries.
        fresh = Topic(
            id=f"{EARLIER}-{len(by_question) + 1}",
            title=topic.title,
            question=topic.question,
            queries=[],
            items=topic.items,
            by_document=topic.by_document,
        )
        kept = by_question.setdefault(topic.question, fresh)
        kept.queries = list(dict.fromkeys([*kept.queries, *topic.queries, *asked]))
        ids.setdefault(topic.id, kept.id)
    return list(by_question.values()), ids


def _add_report(store: Store, run: RunRecord, published: PublishedReport | None, earlier: EarlierRun) -> None:
    if published and (draft := store.records.get(run.id, "report", VerifiedDraft)):
        report = published.report
        earlier.draft = draft.model_copy(update={"title": report.title})
        of_rows = tuple(phrase(report.language, key) for key in ("rows_lost", "rows_unfinished"))
        earlier.gaps = [gap for gap in report.gaps if not gap.startswith(of_rows)]  # They get another turn.
        earlier.coverage = report.coverage
        # What the claims' verdicts add to the limits is worked out anew each time.
        by_claims = tuple(
            phrase(report.language, key) for key in ("conflict", "excerpt", "dropped", *DOUBTS, *CELL_LIMITS)
        )
        earlier.limits = [limit for limit in report.limits if not limit.startswith(by_claims)]
