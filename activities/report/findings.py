"""All that a run has found, arranged for those who supervise, write and review."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

from longdive.activities.llm.calls import limits
from longdive.activities.reading.already_read import is_all_read, usable_documents
from longdive.activities.report.shown_table import reported_table
from longdive.activities.research.topics_from_reply import has_other_sources
from longdive.activities.runtime.context import RunContext
from longdive.core.evidence import Note, Origin, Snapshot
from longdive.core.llm.types import Stage
from longdive.core.report.citation_forms import normalise_citations
from longdive.core.report.read_by import ocr_pages_of
from longdive.core.report.section_plan import place_notes
from longdive.core.report.source_addresses import SourceAddresses
from longdive.core.research.note_selection import merge_notes, standalone_point, with_points_alone
from longdive.core.research.types import Brief, Round, Topic
from longdive.core.solve.input_notes import without_broken
from longdive.core.sources.filters import why_filtered
from longdive.core.sources.question_limits import SourceLimits
from longdive.core.table.markdown import Excerpt, excerpt
from longdive.core.text.earlier_mail import heading_at
from longdive.core.text.markdown import LABEL
from longdive.core.text.table_headers import headed_context
from longdive.core.urls import is_web_url

CONTEXT_CHARS = 200
_TABLE_TOKENS = 4000
_SEE_THE_TABLE: list[Stage] = ["final_report", "review"]


class NoteWithContext(NamedTuple):
    """A note as a prompt shows it."""

    note: Note
    snapshot: Snapshot
    heading: str
    before: str
    after: str

    @property
    def origin(self) -> Origin:
        return Origin(self.note.snapshot_id, self.note.span)

    @property
    def point_alone(self) -> str:
        return standalone_point(self.note, self.snapshot)

    @property
    def computed(self) -> bool:
        return self.snapshot.computed

    @property
    def is_scanned(self) -> bool:
        return bool(ocr_pages_of(self.snapshot, self.note.span))


def points_by_label(ctx: RunContext) -> dict[str, Note]:
    """The run's notes, for prompts that show their points and not their quotes."""
    notes = list(ctx.store.notes.all(ctx.run_id).values())
    snapshots = ctx.store.snapshots.get(note.snapshot_id for note in notes)
    return {note.label: note for note in with_points_alone(notes, snapshots)}


def barred_sources(
    ctx: RunContext, snapshots: Mapping[str, Snapshot], limits: SourceLimits | None = None
) -> set[str]:
    """Those that the run's limits leave out, though they were read before. `limits` are about to replace these."""
    run = ctx.run if limits is None else ctx.run.with_limits(limits)
    if (limits := run.setup.limits) == SourceLimits():
        return set()
    given = {document.snapshot_id for document in usable_documents(ctx)}
    return {
        id
        for id, page in snapshots.items()
        if limits.drops(page.url)
        or (is_web_url(page.url) and id not in given and why_filtered(run.settings, page, read=True))
    }


class Findings:
    def __init__(self, ctx: RunContext) -> None:
        self._work = ctx
        self.by_label = ctx.store.notes.all(ctx.run_id)
        self._briefs = ctx.all(Brief)
        self.brief = max(self._briefs, key=lambda brief: brief.version)
        # What the supervisor said before the last steer was about another brief.
        rounds = [done for done in ctx.all(Round) if done.brief_version == self.brief.version]
        self.outline = (rounds and rounds[-1].outline) or self.brief.outline
        self.thesis = rounds[-1].thesis if rounds else ""
        # Research that the reviewer ordered comes after the last round.
        found = {
            item
            for note in self.by_label.values()
            if note.topic_id.startswith("review")
            for item in note.answers
        }
        self.open = [item for item in rounds[-1].open if item not in found] if rounds else []

    @cached_property
    def topics(self) -> dict[str, str]:
        return {topic.id: topic.title for topic in sorted(self._work.all(Topic), key=lambda topic: topic.id)}

    @cached_property
    def all_read(self) -> bool:
        """Whether the given documents are the only sources, and were all read whole for the checklist."""
        return not has_other_sources(self._work) and is_all_read(self._work, self.brief.checklist)

    @cached_property
    def table(self) -> Excerpt | None:
        """The evidence table that code adds to the report."""
        if not (self.brief.table and (table := reported_table(self._work)[0]) and table.rows):
            return None
        windows = [
            limits(self._work, stage).window_tokens for stage in _SEE_THE_TABLE if self._work.has_model(stage)
        ]
        return excerpt(table, self.brief.language, min([_TABLE_TOKENS, *(size // 8 for size in windows)]))

    @cached_property
    def allowed(self) -> list[Note]:
        barred = barred_sources(self._work, self.snapshots)
        return without_broken([note for note in self.by_label.values() if note.snapshot_id not in barred])

    @cached_property
    def notes(self) -> list[Note]:
        """Each statement once: every topic's best, then every topic's second, and off-topic ones last."""
        by_topic: dict[str, list[Note]] = {}
        for note in sorted(
            merge_notes(
                self.allowed, self.snapshots, by_source=self.brief.all_documents or self.brief.each_document
            ),
            key=lambda n: -n.confidence * n.relevance,
        ):
            by_topic.setdefault(note.topic_id, []).append(note)
        turns = [note for note in chain.from_iterable(zip_longest(*by_topic.values())) if note]
        dropped = {id for brief in self._briefs for id in brief.dropped}
        return sorted(turns, key=lambda note: note.topic_id in dropped)

    @cached_property
    def snapshots(self) -> dict[str, Snapshot]:
        return self._work.store.snapshots.get(note.snapshot_id for note in self.by_label.values())

    def addresses_cited_in(self, text: str) -> SourceAddresses:
        """Those of the sources that a model's reply cites, in whatever form it writes the labels."""
        labels = LABEL.findall(normalise_citations(text, self.by_label))
        cited = {self.by_label[label].snapshot_id for label in labels if label in self.by_label}
        return SourceAddresses(self._work.store.snapshots.get(cited).values())

    def with_context(
        self, notes: Iterable[Note], context_chars: int = CONTEXT_CHARS
    ) -> list[NoteWithContext]:
        def note_with_context(note: Note) -> NoteWithContext:
            snapshot = self.snapshots[note.snapshot_id]
            heading = heading_at(snapshot, note.span.start)
            return NoteWithContext(
                note, snapshot, heading, *headed_context(snapshot, note.span, context_chars)
            )

        return list(map(note_with_context, notes))

    @cached_property
    def notes_by_section(self) -> list[list[Note]]:
        """For each section of the outline."""
        titles = {id: snapshot.title for id, snapshot in self.snapshots.items()}
        topics = {topic.id: topic for topic in self._work.all(Topic)}
        return place_notes(self.outline, self.notes, topics, titles) if self.outline else []
